"""Several tries at each question: pass@K, and pairing them between models."""

from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np
import polars as pl
import pytest
from scipy import stats

import assay
from assay import Evaluator, InputError
from assay.summaries import tries
from assay.tables import limits
from tests.streaming.worlds import assert_same_estimate


def graded(seed=0, questions=60, each=(4, 9), lead=0.0):
    """In no order. Three questions share a passage."""
    layout, rng = np.random.default_rng(0), np.random.default_rng(seed)
    question = np.repeat(np.arange(questions), layout.integers(*each, questions))
    ease = layout.normal(lead, 2, questions)[question]
    frame = pl.DataFrame({"number": question, "correct": rng.logistic(size=len(ease)) < ease})
    return frame.with_columns(
        question="q" + pl.col("number").cast(str),
        passage=pl.col("number") // 3,
        topic=pl.col("number") % 2,
        mass=1.0 + pl.col("number") % 5,
        attempt=pl.int_range(pl.len()).over("number"),
    ).drop("number")[rng.permutation(len(frame))]


def chances(frame, k):
    """By trying every choice of k tries."""
    own = frame.group_by("question").agg("correct", pl.col("mass").first()).sort("question")
    each = [np.mean([*map(any, combinations(row, k))]) for row in own["correct"].to_list()]
    return np.array(each), own["mass"].to_numpy()


FRAME = graded()
NEW, OLD = graded(1, lead=1.0), graded(2)
LONG = pl.concat([NEW.with_columns(model=pl.lit("new")), OLD.with_columns(model=pl.lit("old"))])
ASKED = {"value": "correct", "cluster": "question", "metric": "pass@3"}


@pytest.mark.parametrize("k", [1, 2, 4])
def test_it_is_the_share_of_all_choices_of_k_tries_that_hold_a_pass(k):
    each, mass = chances(FRAME, k)
    plain = assay.evaluate(FRAME, value="correct", cluster="question", by="topic")
    assert plain[f"pass@{k}"].value == pytest.approx(each.mean(), abs=1e-13)
    odd = chances(FRAME.filter(topic=1), k)[0]
    assert plain[f"pass@{k}[topic=1]"].value == pytest.approx(odd.mean(), abs=1e-13)
    weighted = assay.evaluate(FRAME, value="correct", cluster="question", weight="mass")
    assert weighted[f"pass@{k}"].value == pytest.approx(np.average(each, weights=mass), abs=1e-13)


@pytest.mark.parametrize(("n", "k"), [(5, 2), (20, 10), (200, 100), (5000, 7)])
def test_it_has_no_bias(n, k):
    passes = np.arange(n + 1.0)
    found = tries.pass_chance(np.full(n + 1, n), passes, k)
    exact = [1 - Fraction(comb(n - c, k), comb(n, k)) for c in range(n + 1)]
    np.testing.assert_allclose(found, np.array(exact, float), rtol=0, atol=1e-10)
    for p in (0.01, 0.3):
        assert stats.binom.pmf(passes, n, p) @ found == pytest.approx(1 - (1 - p) ** k)


def test_counts_are_as_many_tries():
    counted = FRAME.group_by("question", "correct").len()
    found = assay.evaluate(counted, **ASKED, weight="len", weight_kind="counts")
    assert_same_estimate(found["pass@3"], assay.evaluate(FRAME, **ASKED)["pass@3"], noise=1e-9)


def test_the_published_interval_is_students_over_the_questions():
    found = assay.evaluate(FRAME, **ASKED, interval="published")["pass@3"]
    expected = stats.ttest_1samp(chances(FRAME, 3)[0], 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)


def test_with_just_k_tries_it_is_a_binomial_share():
    frame = graded(each=(3, 4))
    found = assay.evaluate(frame, **ASKED, interval="exact")["pass@3"]
    expected = stats.binomtest(int(chances(frame, 3)[0].sum()), 60).proportion_ci()
    assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize(("questions", "verdict"), [(55, "unproven"), (62, "pass")])
def test_a_perfect_score_needs_about_59_questions_however_many_tries(questions, verdict):
    given = {"value": np.ones(questions * 20), "cluster": np.arange(questions * 20) // 20}
    assert assay.evaluate(**given, require="pass@5>=0.95").verdict == verdict


@pytest.mark.parametrize(
    ("named", "clusters"),
    [
        ({"id": "question"}, 60),
        ({"id": "attempt", "cluster": "question"}, 60),
        ({"id": "question", "cluster": "passage"}, 20),
    ],
)
def test_the_question_is_the_id_where_that_repeats_within_a_cluster(named, clusters):
    result = assay.evaluate(FRAME, value="correct", metric="pass@3", **named)
    assert result["pass@3"].value == pytest.approx(chances(FRAME, 3)[0].mean())
    assert result.rows.clusters == clusters
    assert "Each 'question' is a question: there are 60, with 4 to 8 tries" in repr(result)


def test_a_subgroup_keeps_the_question_of_the_whole():
    result = assay.evaluate(FRAME, value="correct", id="question", cluster="passage", by="attempt")
    with pytest.raises(KeyError, match="fewer at 60 of the 60"):
        result["pass@2[attempt=0]"]


def test_a_passage_is_not_taken_for_a_question_in_silence():
    asked = {"value": "correct", "cluster": "passage", "require": "pass@3>=0.4"}
    assert assay.evaluate(FRAME, **asked).requirements[0].withheld_by == ("questions-pooled",)
    unjudged = assay.evaluate(FRAME, **{**ASKED, "cluster": "passage"})
    assert unjudged.findings[0].code == "questions-pooled"
    assert assay.evaluate(FRAME, **asked, id="question").verdict == "pass"
    numbered = FRAME.with_row_index("row_id").rename({"attempt": "sample_id"})
    assert assay.evaluate(numbered, **{**asked, "cluster": "question"}).verdict == "pass"


def test_a_doubt_about_a_wider_cluster_keeps_the_questions():
    """Each document has one hard question in two, so taking it for a question would give 100%."""
    document = np.repeat(np.arange(12), 40)
    frame = {"correct": (np.arange(480) % 8 < 4) | (document > 3), "question": np.arange(480) // 4}
    asked = {"value": "correct", "cluster": "question", "require": "pass@4>=0.75"}
    assert assay.evaluate(frame, **asked).verdict == "pass"
    result = assay.evaluate({**frame, "document_id": document}, **asked)
    assert result.requirements[0].withheld_by == ("rows-repeat",)


@pytest.mark.parametrize("held", [40, 50_000])
@pytest.mark.parametrize("asked", [ASKED, {**ASKED, "metric": None}], ids=["named", "unnamed"])
def test_tries_scattered_over_batches_and_summaries_meet(asked, held, shrink, tmp_path):
    whole = assay.evaluate(FRAME, **ASKED, by="topic")
    shrink(held)
    first, second = Evaluator(**asked, by="topic"), Evaluator(**asked, by="topic")
    for at, piece in enumerate(FRAME.iter_slices(45)):
        (first if at % 2 else second).update(piece)
    first.save(tmp_path / "first")
    found = Evaluator.load(tmp_path / "first").merge(second).result()
    for name in ("pass@3", "pass@2[topic=0]"):
        assert_same_estimate(found[name], whole[name], noise=1e-9)


def test_many_questions_are_counted_only_when_asked_for(shrink):
    frame = graded(questions=tries.MOST_UNASKED + 500, each=(2, 3))
    expected = frame.group_by("question").agg(pl.col("correct").any())["correct"].mean()
    whole = assay.evaluate(frame, **{**ASKED, "metric": "pass@2"})["pass@2"]
    shrink()
    named = Evaluator(value="correct", cluster="question", metric="pass@2")
    unnamed = Evaluator(value="correct", cluster="question")
    for piece in frame.iter_slices(9000):
        named.update(piece), unnamed.update(piece)
    assert whole.value == pytest.approx(expected)
    assert_same_estimate(named.result()["pass@2"], whole, noise=0.06)
    with pytest.raises(KeyError, match="first read"):
        unnamed.result()["pass@2"]


def test_a_dropped_try_counts_as_a_failure_against_a_pass():
    blanks = FRAME.head(25).with_columns(correct=pl.lit(None, pl.Boolean))
    bound = assay.evaluate(FRAME, **ASKED, require="pass@3>=0.1").requirements[0].bound
    asked = {**ASKED, "require": f"pass@3>={bound - 0.01}"}
    assert assay.evaluate(FRAME, **asked).verdict == "pass"
    dropped = assay.evaluate(pl.concat([FRAME, blanks]), **asked, drop_missing=True)
    failed = assay.evaluate(pl.concat([FRAME, blanks.fill_null(False)]), **asked)
    assert dropped.verdict == "unproven"
    assert dropped.requirements[0].bound <= failed.requirements[0].bound


def test_tries_that_end_at_the_first_pass_prove_nothing():
    earlier = pl.col("correct").cum_sum().over("question") - pl.col("correct")
    stopped = graded(each=(8, 9)).filter(earlier == 0)
    result = assay.evaluate(stopped, value="correct", cluster="question", require="pass@1>=0.3")
    assert result.requirements[0].withheld_by == ("stopped-at-a-pass",)
    assert [each.code for each in assay.evaluate(FRAME, **ASKED).findings] == ["uneven-tries"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "pass@5"}, r"5 or more tries .* that of row \d+ has 4\. .* pass@4"),
        ({"metric": "pass@0"}, "whole number"),
        ({"metric": "pass"}, "pass@5"),
        ({"cluster": None}, "names each question as cluster="),
        ({"value": "mass"}, "all 0 or 1"),
        ({"weight": 1.0 + np.arange(len(FRAME))}, "one weight for all the tries"),
    ],
)
def test_what_cannot_give_it_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        assay.evaluate(FRAME, **{**ASKED, **options})


@pytest.mark.parametrize(
    "named", [{"id": "question"}, {"cluster": "question"}, {"id": "question", "by": "topic"}]
)
@pytest.mark.parametrize("metric", ["pass@3", "mean"])
def test_models_in_long_form_are_paired_by_question(named, metric):
    result = assay.compare(LONG, value="correct", model="model", metric=metric, **named)
    new, old = (each.sort("question") for each in (NEW, OLD))
    values = {"new": new["correct"], "old": old["correct"]}
    wide = assay.compare(value=values, cluster=new["question"], metric=metric)
    assert result["difference"].value == pytest.approx(wide["difference"].value)
    assert result.pairs[0].p_value == pytest.approx(wide.pairs[0].p_value)
    assert (result.winner, result.models[0].evaluation.rows.clusters) == ("new", 60)


def test_files_are_compared_by_the_paired_t_test_over_the_questions(tmp_path, monkeypatch):
    # A question's tries then come in several chunks.
    monkeypatch.setattr(limits, "CHUNK_ROWS", 50)
    for name, frame in (("new", NEW), ("old", OLD)):
        frame.write_parquet(tmp_path / f"{name}.parquet", row_group_size=50)
    asked = {"value": "correct", "id": "question", "require": "pass@3>=0.5"}
    files = [tmp_path / "new.parquet", tmp_path / "old.parquet"]
    result = assay.compare(files, **asked, interval="published")
    expected = stats.ttest_rel(chances(NEW, 3)[0], chances(OLD, 3)[0])
    assert (result.metric, result.pairs[0].p_value) == ("pass@3", pytest.approx(expected.pvalue))


@pytest.mark.parametrize("lacking", ["new", "old"])
@pytest.mark.parametrize(
    ("gone", "message"),
    [
        (pl.col("attempt") == 0, r"same number of tries .* 'q7' has \d in the rows of 'new'"),
        (pl.lit(True), "are not in the rows of .*'q7'"),
    ],
)
def test_a_try_or_a_question_missing_for_one_model_is_refused(lacking, gone, message):
    rest = LONG.filter(~(gone & (pl.col("question") == "q7") & (pl.col("model") == lacking)))
    with pytest.raises(InputError, match=message):
        assay.compare(rest, value="correct", model="model", id="question")


def test_tries_are_not_paired_across_questions():
    asked = {"value": "correct", "model": "model", "id": "attempt", "cluster": "question"}
    with pytest.raises(InputError, match="Check that id= names the question"):
        assay.compare(LONG, **asked)
    in_order = assay.compare(LONG.sort("model", "question"), **asked)
    expected = NEW["correct"].mean() - OLD["correct"].mean()
    assert in_order["difference"].value == pytest.approx(expected)


def test_the_report_works_it_out_and_draws_it():
    frame = {"ok": [1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0], "question": np.arange(12) // 4}
    result = assay.evaluate(frame, value="ok", cluster="question", metric="pass@2")
    assert result.conclusion.headline == "Given 2 tries, 50% of the questions get a 1 in 'ok'."
    assert "= 1.5 / 3" in result.steps()
    assert result.baseline == {"pass@2": pytest.approx(1 / 3)}
    drawn = result.plot().lines[0].get_xydata()
    np.testing.assert_allclose(drawn, [[1, 1 / 3], [2, 1 / 2], [3, 7 / 12], [4, 2 / 3]])
    bars = assay.evaluate(value=[1, 2, 2, 5]).plot().patches[:3]
    assert [each.get_height() for each in bars] == [0.25, 0.5, 0.25]


def test_a_run_goes_on_after_a_look_at_its_result(tmp_path):
    running = assay.Evaluator(value="ok", cluster="question", metric="pass@2")
    for passed in (1, 0):
        running.update({"question": [1, 1, 2, 2], "ok": [passed, 0, 0, 0]})
        found = running.result()["pass@2"].value
        running.save(tmp_path / "run.summary")
    # One pass in four tries is among two of them half the time.
    assert found == assay.Evaluator.load(tmp_path / "run.summary").result()["pass@2"].value == 0.25
