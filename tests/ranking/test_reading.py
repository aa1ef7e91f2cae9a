"""The files that rankings come in, the ways to split them, and what is refused."""

import gzip
import json

import numpy as np
import openpyxl
import polars as pl
import pytest

import assay
from assay.cli import main
from assay.streaming import accumulator
from assay.tables.rankings.items import lasting_hashes
from tests.ranking.worlds import assert_equals_trec_eval, by_trec_eval, world

RUN = {"query": [1, 1, 2], "item": ["a", "b", "a"], "score": [0.9, 0.1, 0.5]}
TRUTH = {"query": [1, 2], "item": ["b", "a"]}


@pytest.mark.parametrize("gap", [" ", "\t", "  "])
def test_trec_files_need_no_flags(gap, tmp_path, capsys):
    run, truth = world(0, text=gap != " ")
    lines = (gap.join(map(str, (q, "Q0", d, 1, s, "mine"))) for q, d, s in run.iter_rows())
    (tmp_path / "run.gz").write_bytes(gzip.compress("\r\n".join(lines).encode()))
    (tmp_path / "qrels").write_text(
        "".join(f"{q} 0{gap}{d} {r}\n" for q, d, r in truth.iter_rows())
    )
    result = assay.evaluate(tmp_path / "run.gz", truth_file=tmp_path / "qrels")
    assert_equals_trec_eval(result, run, truth)
    words = ["report", str(tmp_path / "run.gz"), "--truth-file", str(tmp_path / "qrels")]
    assert main([*words, "--require", "P@3>=0.99"]) == 1
    assert "required precision@3" in capsys.readouterr().out


def test_a_file_that_only_lists_the_relevant_items():
    run, truth = world(1)
    liked = truth.filter(pl.col("relevance") > 0).with_columns(relevance=1)
    for names in (["query", "item"], ["user_id", "movieId"], ["who", "what"]):
        listed = pl.DataFrame(dict(zip(names, liked, strict=False)))
        result = assay.evaluate(run, truth_file=listed, task="ranking")
        assert_equals_trec_eval(result, run, liked)
    assert result.origin.guesses == tuple(
        f"Guessed that {name!r} is the {role} in the data."
        for name, role in (("who", "query"), ("what", "item"))
    )


def test_neighbours_go_straight_in(tmp_path):
    stock = pl.DataFrame({"sku": [*"abcde"], "x": [0.0, 1, 3, 7, 20], "y": [*"ppqqq"]})
    model = assay.KNN(k=2, scale="none").fit(stock, target="y", id="sku")
    lines = pl.concat(model.neighbor_batches(k=2))
    lines.write_csv(path := tmp_path / "similar.csv")
    truth = {"sku": [*"abce"], "bought_with": [*"bcad"]}
    for more in ({}, {"query": "sku", "item": "neighbor_id", "score": "distance"}):
        assert assay.evaluate(path, truth_file=truth, **more)["mrr"].value == 0.75
    model.save(saved := tmp_path / "stock.knn")
    assert main(["knn", "neighbors", str(saved), "-o", str(tmp_path / "similar.json")]) == 0
    for data in (lines, tmp_path / "similar.json"):
        assert assay.evaluate(data, truth_file=truth)["mrr"].value == 0.75
    with pytest.raises(assay.InputError, match="which items are relevant"):
        assay.evaluate(lines, task="ranking")


def test_better_says_which_score_comes_first():
    def mrr(name, **more):
        run = pl.DataFrame(RUN).rename({"score": name})
        return assay.evaluate(run, truth_file=TRUTH, query="query", score=name, **more)["mrr"].value

    assert mrr("x") == mrr("rank_score") == mrr("rank", better="higher") == 0.75
    assert mrr("x", better="lower") == mrr("cost") == mrr("rank") == mrr("cosine_distance") == 1


@pytest.mark.parametrize(
    ("run", "truth", "more", "said"),
    [
        ({"item": [*"aaa"]}, {}, {}, "row 2, column 'item' repeats the item 'a' in the query '1'"),
        ({"item": ["7", " 7.0", "b"]}, {}, {}, "repeats the item '7'"),
        ({}, {"query": [1, 1], "item": [*"bb"]}, {}, "repeats the item 'b'"),
        ({}, {"query": [8, 9]}, {}, "No query id of the data is in"),
        ({}, {"item": [5, 6]}, {}, "No item id .* has 'a', 'b', and the other '5', '6'"),
        ({}, {"item": [*"Ba"]}, {}, "spelled differently, as in 'b' and 'B'"),
        ({}, {"query": ["01", "2"]}, {}, "spelled differently, as in '1' and '01'"),
        ({"score": [1, None, 2]}, {}, {}, "row 2, column 'score' has no value"),
        ({}, {"rating": [1, np.inf]}, {}, "row 2, column 'rating' is infinite"),
        ({"query": [1, None, 2]}, {}, {"drop_missing": True}, "row 2, .* names no query"),
        ({"item": ["a", None, "b"]}, {}, {}, "row 2, column 'item' has no value"),
        ({}, {"rating": ["good", "1"]}, {}, "'good' is not a number"),
        ({}, {"clicked": [1, 0]}, {}, "'clicked' .* may say how relevant"),
        ({}, {"liked": ["yes", "no"]}, {}, "'liked' .* may say how relevant"),
        ({"site": [*"xyx"]}, {}, {"by": "site"}, "both are of the query '1'"),
        ({"w": [1, 1, 2]}, {"query": [1, 3]}, {"weight": "w"}, "a value for 1 query: 3"),
        ({}, {}, {"id": "item"}, "id.* is not for rankings"),
        ({}, {}, {"threshold": 0.5}, "threshold.* is for two classes"),
        ({}, {}, {"require": "ndcg>=0.5"}, "as in ndcg@10"),
        ({}, {}, {"require": "accuracy>=0.5"}, "does not measure rankings"),
        ({key: [] for key in RUN}, {}, {}, "no rows of data"),
        ({}, {key: [] for key in TRUTH}, {}, "no rows of data"),
    ],
)
def test_bad_input_is_named(run, truth, more, said):
    with pytest.raises(assay.InputError, match=said):
        assay.evaluate(RUN | run, truth_file=TRUTH | truth, task="ranking", **more)


def test_finding_nothing_is_no_mismatch():
    result = assay.evaluate(RUN, truth_file=TRUTH | {"item": [*"yz"]}, task="ranking")
    assert {each.value for each in result.metrics.values()} == {0}


def test_a_query_may_be_split_between_files(tmp_path):
    run, truth = world(2)
    for at, rows in enumerate(run.iter_slices(len(run) // 3)):
        rows.write_csv(tmp_path / f"{at}.csv")
    result = assay.evaluate(tmp_path / "*.csv", truth_file=truth, task="ranking")
    assert_equals_trec_eval(result, run, truth)


@pytest.mark.parametrize("held", [50_000, 5])
def test_batches_and_summaries_of_whole_queries_add_up(held, tmp_path, monkeypatch):
    monkeypatch.setattr("assay.streaming.run.HELD_ROWS", held)
    monkeypatch.setattr(accumulator, "HELD_ROWS", held)
    run, truth = world(3, queries=60, text=True)
    truth = truth.with_columns(long=pl.col("query").str.len_chars() > 2)
    whole = assay.evaluate(run, truth_file=truth, task="ranking", by="long")
    streamed, merged = (assay.Evaluator(query="query", by="long") for _ in range(2))
    for lot in range(3):
        ours, theirs = (x.filter(pl.col("query").hash() % 3 == lot) for x in (run, truth))
        streamed.update(ours, truth_file=theirs)
        path = tmp_path / f"{lot}.summary"
        assay.evaluate(ours, truth_file=theirs, task="ranking", by="long", save_summary=path)
        merged = merged.merge(assay.Evaluator.load(path)) if lot else assay.Evaluator.load(path)
    for result in (streamed.result(), merged.result()):
        assert_equals_trec_eval(result, run, truth)
        for name in ("ndcg@7", "hit_rate@2[long=True]"):
            assert vars(result[name]) == pytest.approx(vars(whole[name]))
        assert result.baseline == pytest.approx(whole.baseline)
        assert {each.message for each in result.findings} == {f.message for f in whole.findings}
    with pytest.raises(assay.InputError, match="cannot be judged in pieces"):
        merged.merge(assay.Evaluator.load(path))
    with pytest.raises(assay.InputError, match="under another better"):
        merged.result(better="lower")


def test_a_query_split_between_batches_is_refused():
    evaluator = assay.Evaluator().update(query=[1, 2], item=[1, 1], score=[1, 1], truth=[1, 1])
    with pytest.raises(assay.InputError, match="1 query of these rows also came"):
        evaluator.update(query=["2", "x"], item=[2, 2], score=[2, 2], truth=[0, 1])
    assert (evaluator.rows, evaluator.result()["mrr"].value) == (2, 1)


def test_every_format_has_the_metrics(tmp_path):
    run, truth = world(1, text=True)
    result = assay.evaluate(run, truth_file=truth, task="ranking", metric="hit_rate@3")
    for ending in ("html", "md", "json", "xlsx"):
        result.save(tmp_path / f"report.{ending}")
    assert "NDCG by the number of results shown" in (tmp_path / "report.html").read_text("utf-8")
    assert "Hit rate@3" in (tmp_path / "report.md").read_text("utf-8")
    saved = json.loads((tmp_path / "report.json").read_text("utf-8"))
    assert saved["metrics"]["map"]["value"] == result["map"].value
    head, *rows = openpyxl.load_workbook(tmp_path / "report.xlsx")["Data"].values
    columns = dict(zip(head, zip(*rows, strict=True), strict=True))
    expected, steps = by_trec_eval(run, truth), " ".join(result.steps().split())
    for title, name in {"NDCG@10": "ndcg@10", "Hit@3": "hit_rate@3", "AP": "map"}.items():
        np.testing.assert_allclose(columns[title], expected[name], atol=1e-12)
    for cutoff in (3, 10):
        hits = int(expected[f"hit_rate@{cutoff}"].sum())
        assert f"relevant item in the top {cutoff} / n = {hits} / {len(rows)} =" in steps


@pytest.mark.parametrize("text", [False, True])
def test_rows_that_stand_together_are_read_in_blocks(text, monkeypatch):
    for module in ("blocks", "items"):
        monkeypatch.setattr(f"assay.tables.rankings.{module}.BLOCK_ROWS", 64)
    run, truth = (each.sort(pl.col("query").hash()) for each in world(0, text=text))
    for rows in (run, pl.concat([run[1:], run[:1]])):
        result = assay.evaluate(rows, truth_file=truth, task="ranking")
        assert_equals_trec_eval(result, run, truth)
    with pytest.raises(assay.InputError, match=f"row {len(run) + 1}, column 'item' repeats"):
        assay.evaluate(pl.concat([run, run[-1:]]), truth_file=truth, task="ranking")


def test_an_item_is_one_however_its_cell_is_written():
    items = ["d1 ", "7.0", "e\u0301t\u00e92", "8", "shoe", "2024-01-05T00:00:00"]
    run = {"query": [1] * 6, "item": items, "score": range(6)}
    truth = {"query": [1] * 6, "item": ["d1", "7", "\u00e9t\u00e92", " 8", "shoe", "2024-01-05"]}
    assert assay.evaluate(run, truth_file=truth, task="ranking")["recall@10"].value == 1


def test_the_hashes_that_summaries_keep_part_ids_and_never_change():
    ids = ["7", "ab", "ba", "a", "\u00e9", *(f"doc{n}" for n in range(9999))]
    hashes = lasting_hashes(pl.Series(ids))
    assert len(set(hashes)) == len(ids)
    assert hashes[0] == lasting_hashes(pl.Series([7]))[0]
    assert hashes[1] == lasting_hashes(pl.Series(["ab"]))[0] == 17223608639790762559


@pytest.mark.parametrize("query", ["user", "user_id"])
def test_tables_that_no_id_joins_are_pointed_to_rankings(query):
    run, truth = (pl.DataFrame(each).rename({"query": query}) for each in (RUN, TRUTH))
    with pytest.raises(assay.InputError, match=r"ranked for .* task=.ranking"):
        assay.evaluate(run, truth_file=truth.with_columns(label=pl.int_range(2)))


def test_an_infinite_score_has_its_place_in_the_order():
    run, truth = world(3)
    masked = pl.when(pl.col("item") % 7 == 0).then(pl.col("score").sign() * 1e30).otherwise("score")
    run = run.with_columns(score=masked)
    endless = run.with_columns(pl.col("score").replace({1e30: np.inf, -1e30: -np.inf}))
    result = assay.evaluate(endless, truth_file=truth, task="ranking", require="mrr>=0.01")
    assert_equals_trec_eval(result, run, truth)


def test_relevance_may_be_yes_or_no():
    truth = {"query": [1, 1, 2], "item": [*"aba"], "relevant": ["No", " yes", "Y"]}
    assert assay.evaluate(RUN, truth_file=truth, task="ranking")["mrr"].value == 0.75


def test_trec_files_that_are_swapped_or_alone(tmp_path):
    (run := tmp_path / "run").write_text("1 Q0 a 1 0.9 mine\n1 Q0 b 2 0.1 mine\n")
    (qrels := tmp_path / "qrels").write_text("1 0 a 1\n1 0 b 0\n")
    with pytest.raises(assay.InputError, match="Give the run first"):
        assay.evaluate(qrels, truth_file=run)
    with pytest.raises(assay.InputError, match="truth_file"):
        assay.evaluate(run)


def test_a_metric_that_lacks_its_cutoff_is_named_with_one():
    with pytest.raises(assay.InputError, match="Require recall@"):
        assay.evaluate(RUN, truth_file=TRUTH, task="ranking", require="recall>=0.5")


def test_a_pass_that_any_order_would_get_is_withheld():
    query, item = np.divmod(np.arange(800), 8)
    rows = pl.DataFrame({"query": query, "item": item, "score": -item, "truth": item < 2})

    def withheld(data, bar, **more):
        (need,) = assay.evaluate(data, task="ranking", require=bar, **more).requirements
        assert need.verdict == ("unproven" if need.withheld_by else "pass")
        return "any-order-passes" in need.withheld_by

    assert withheld(rows, "recall@10>=0.9")
    assert withheld(rows.with_columns(truth=8 - item), "map>=0.9")
    assert not withheld(rows.with_columns(truth=8 - item), "ndcg@10>=0.9")
    assert not withheld(rows, "recall@5>=0.9")
    assert not withheld(rows.with_columns(truth=(query > 9) | (item < 5)), "precision@5>=0.9")
    liked = rows.filter("truth").select("query", "item")
    assert not withheld(rows.drop("truth"), "recall@10>=0.9", truth_file=liked)
    joined = pl.concat([rows, pl.DataFrame([(0, 9, None, True)], rows.schema, orient="row")])
    assert not withheld(joined, "recall@10>=0.9", drop_missing=True)
