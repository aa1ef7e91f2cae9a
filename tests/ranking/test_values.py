"""The metrics of rankings, their intervals and their baseline, against outside references."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from scipy import stats

import assay
from assay.tables import stable_hashes
from tests.ranking.worlds import assert_equals_trec_eval, by_trec_eval, codes, world


def ranked(run, truth, **options):
    return assay.evaluate(run, truth_file=truth, task="ranking", **options)


@pytest.mark.parametrize("seed", range(6))
def test_every_metric_at_any_cutoff_is_trec_evals(seed):
    run, truth = world(seed, text=seed % 2)
    result = ranked(run, truth)
    assert_equals_trec_eval(result, run, truth)
    assert result.rows.used == truth["query"].n_unique()
    assert {"no-results", "nothing-relevant", "queries-unjudged"} <= {*codes(result)}
    assert seed % 3 or "ties-by-id" in codes(result)


def test_relevance_in_the_same_table():
    run, truth = world(1)
    table = run.join(truth, on=["query", "item"], how="left").fill_null(0)
    assert_equals_trec_eval(assay.evaluate(table, task="ranking"), run, table.drop("score"))
    arrays = assay.evaluate(**dict(zip(("query", "item", "score", "truth"), table, strict=True)))
    assert_equals_trec_eval(arrays, run, table.drop("score"))


def test_an_outer_join_is_read_once_blanks_are_allowed():
    run, truth = world(2)
    truth = truth.filter(pl.col("relevance") > 0)
    run = run.join(truth, on="query", how="semi")
    table = run.join(truth, on=["query", "item"], how="full", coalesce=True)
    with pytest.raises(assay.InputError, match=r"row \d+, column 'relevance' has no value"):
        assay.evaluate(table, task="ranking")
    result = assay.evaluate(table, task="ranking", drop_missing=True)
    assert_equals_trec_eval(result, run, truth)
    assert "blanks-in-ranking" in codes(result)


def test_the_order_of_the_rows_changes_nothing():
    run, truth = world(0)
    first, second = ranked(run, truth), ranked(run.reverse(), truth.sort("item"))
    for name, estimate in first.metrics.items():
        assert vars(second[name]) == pytest.approx(vars(estimate))
    assert first.baseline == pytest.approx(second.baseline)


def test_scores_keep_every_digit_and_zero_has_one_sign():
    def first_hit(scores):
        return assay.evaluate(query=[1] * 3, item=[*"abc"], score=scores, truth=[1, 0, 0])["mrr"]

    assert first_hit([np.nextafter(1, 2), 1, 1]).value == 1
    assert first_hit([-1, np.nextafter(-1, 0), -1e300]).value == 1 / 2
    assert first_hit([0.0, -0.0, -0.0]).value == 1 / 3


def test_fractional_relevance_is_its_own_gain():
    result = assay.evaluate(query=[1, 1], item=[1, 2], score=[2, 1], truth=[0.25, 0.5])
    ideal = 0.5 + 0.25 / np.log2(3)
    assert result["ndcg@10"].value == pytest.approx((0.25 + 0.5 / np.log2(3)) / ideal)


def test_with_no_items_ties_go_against_the_model():
    for truth in ([2, 0, 1], [0, 1, 2]):
        result = assay.evaluate(query=[1] * 3, score=[5] * 3, truth=truth)
        assert result["ndcg@10"].value == pytest.approx((1 / np.log2(3) + 1) / (2 + 1 / np.log2(3)))
        assert not result.baseline


def test_perfect_lists_score_one_and_are_not_certain():
    query, item = np.divmod(np.arange(200), 10)
    result = assay.evaluate(query=query, item=item, score=item, truth=item + 1)
    assert {each.value for each in result.metrics.values()} == {1}
    assert all(0.75 < each.low < 0.9 for each in result.metrics.values())


def test_the_query_is_the_unit():
    run, truth = world(4, queries=80)
    values = by_trec_eval(run, truth)
    result = ranked(run, truth, interval="published")
    ndcg, hits = values["ndcg@10"], values["hit_rate@3"]
    expected = stats.ttest_1samp(ndcg, 0).confidence_interval()
    assert (result["ndcg@10"].low, result["ndcg@10"].high) == pytest.approx(expected)
    wilson = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    assert (result["hit_rate@3"].low, result["hit_rate@3"].high) == pytest.approx(wilson)


@pytest.mark.parametrize(("queries", "verdict"), [(58, "unproven"), (59, "pass")])
def test_hit_rate_is_gated_as_a_proportion(queries, verdict):
    query, item = np.divmod(np.arange(2 * queries), 2)
    result = assay.evaluate(
        query=query, item=item, score=item, truth=item, require="hit_rate@1>=0.95"
    )
    assert result.verdict == verdict


@pytest.mark.parametrize("kind", ["sampling", "counts"])
def test_weights_and_subgroups_are_of_queries(kind):
    run, truth = world(5)
    truth = truth.with_columns(w=pl.col("query") % 4, half=pl.col("query") % 2)
    result = ranked(run, truth, weight="w", weight_kind=kind, by="half")
    ids = truth["query"].unique().sort().to_numpy()
    assert_equals_trec_eval(result, run, truth, ids % 4)
    expected = np.average(by_trec_eval(run, truth)["ndcg@3"], weights=ids % 4 * (ids % 2))
    assert result["ndcg@3[half=1]"].value == pytest.approx(expected)


def test_queries_of_one_user_are_one_case():
    query = np.repeat(np.arange(200), 2)
    table = pl.DataFrame({"query": query, "item": [0, 1] * 200, "score": [1, 0] * 200})
    table = table.with_columns(user=pl.col("query") // 20).with_columns(
        relevance=(pl.col("item") == (pl.col("user") < 2)).cast(int)
    )
    asked = {"task": "ranking", "require": ["mrr>=0.85", "hit_rate@1>=0.7"]}
    assert assay.evaluate(table.drop("user"), **asked).verdict == "pass"
    assert assay.evaluate(table, cluster="user", **asked).verdict == "unproven"
    assert codes(assay.evaluate(table, **asked))["rows-repeat"].withholds


def test_a_comparison_pairs_the_queries(tmp_path):
    (run, truth), (other, _) = world(3), world(4)
    gaps = by_trec_eval(run, truth)["ndcg@3"] - by_trec_eval(other, truth)["ndcg@3"]
    run.write_csv(tmp_path / "a.csv")
    other.write_parquet(tmp_path / "b.parquet")
    stacked = pl.concat([run.with_columns(m=pl.lit("a")), other.with_columns(m=pl.lit("b"))])
    for data, more in ((sorted(tmp_path.iterdir()), {}), (stacked, {"model": "m"})):
        result = assay.compare(
            data, truth_file=truth, query="query", metric="ndcg@3", interval="published", **more
        )
        assert [each.name for each in result.models] == ["a", "b"]
        assert result["difference"].value == pytest.approx(gaps.mean())
        assert result.pairs[0].p_value == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue, rel=1e-3)


def test_models_side_by_side_each_have_their_own_direction():
    run, truth = world(2, queries=60)
    run = run.with_columns(distance=-pl.col("score"), worse=-pl.col("score"))
    asked = {"truth_file": truth, "query": "query"}
    assert assay.compare(run, score=["score", "distance"], **asked)["difference"].value == 0
    result = assay.compare(run, score=["score", "worse"], metric="hit_rate@3", **asked)
    assert (result.winner, result.pairs[0].test) == ("score", "exact mcnemar")
    assert "scores-inverted" in codes(result.models[1].evaluation)
    assert "scores-inverted" not in codes(result.models[0].evaluation)


def test_each_model_answers_for_what_only_another_found():
    rows = [("a", 1, "x", 1, 1), ("b", 1, "x", 1, 1), ("b", 1, "y", 0, 1), ("b", 2, "x", 1, 1)]
    table = pl.DataFrame(rows, ["m", "query", "item", "score", "relevance"], orient="row")
    result = assay.compare(table, model="m", task="ranking")
    assert [each.evaluation["recall@10"].value for each in result.models] == [0.25, 1]
    with pytest.raises(assay.InputError, match="disagree on the item 'x' of the query 1"):
        assay.compare(table.with_columns(relevance=pl.int_range(4)), model="m", task="ranking")


@pytest.mark.parametrize("depth", [4, 25, 90])
def test_the_baseline_lists_what_is_relevant_to_the_most_other_queries(depth):
    run, truth = world(7)
    run, liked = run.group_by("query").head(depth), truth.filter(pl.col("relevance") > 0)
    hashes, lists = stable_hashes(pl.int_range(120, eager=True)), []
    for query in truth["query"].unique():
        votes = Counter(liked.filter(pl.col("query") != query)["item"])
        order = sorted(votes, key=lambda item, votes=votes: (-votes[item], hashes[item]))
        lists += [(query, item, -float(at)) for at, item in enumerate(order[:depth])]
    expected = by_trec_eval(pl.DataFrame(lists, orient="row"), truth)
    result = ranked(run, truth)
    assert result.baseline == pytest.approx({n: expected[n].mean() for n in result.metrics})
    model, popular = result.curves["ndcg@K"]
    assert popular.y[2] == pytest.approx(expected["ndcg@3"].mean())
    assert model.y[2] == pytest.approx(result["ndcg@3"].value)


def test_ids_that_give_the_answer_away_earn_no_pass():
    query, item = np.divmod(np.arange(800), 8)
    asked = {"query": query, "item": item, "score": 0 * item}
    flattered = assay.evaluate(**asked, truth=item == 7, require="mrr>=0.5")
    assert (flattered["mrr"].value, flattered.verdict) == (1, "unproven")
    assert "the other way round, MRR is 0.125" in codes(flattered)["ties-by-id"].message
    assert assay.evaluate(**asked, truth=item == 7, require="mrr>=0.05").verdict == "pass"
    assert assay.evaluate(**asked, truth=item == query % 8, require="mrr>=0.25").verdict == "pass"


def test_a_dropped_query_is_taken_to_have_gone_badly():
    query, item = np.divmod(np.arange(400), 2)
    score = np.where((query < 60) & (item == 0), np.nan, item)
    asked = {"query": query, "item": item, "truth": item, "drop_missing": True}
    result = assay.evaluate(**asked, score=score, require=["mrr>=0.8", "hit_rate@1>=0.8"])
    assert (result.rows.dropped, result["mrr"].value) == (60, 1)
    assert [each.verdict for each in result.requirements] == ["unproven"] * 2


def test_many_mild_losses_do_not_rule_out_a_rare_zero():
    """Were one query in fifty to score 0, six samples in ten of 25 would show none."""
    query, item = np.divmod(np.arange(25 * 20), 20)
    found = np.random.default_rng(0).integers(17, 21, 25)[query] > item
    run = {"query": query[found], "item": item[found], "score": -item[found]}
    result = ranked(run, {"query": query, "item": item})
    recall = result["recall@20"]
    assert recall.low < recall.value * 0.05 ** (1 / 25) + 0.02
