"""The task with a number for each row, and no truth."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import assay
from assay import Evaluator, InputError
from assay.cli import main
from tests.reports.test_workbook import all_text, opened
from tests.streaming import worlds
from tests.streaming.worlds import assert_same, assert_same_estimate

FRAME = worlds.table(600).select(
    "case",
    "patient",
    "site",
    "mass",
    "times",
    "ill",
    "flag",
    right=(pl.col("ill") == pl.col("flag")).cast(int),
    grade=pl.col("price") - 1000,
    other=pl.col("quote") - 1000,
)
GRADE = FRAME["grade"].to_numpy()
DESIGNS = {
    "plain": {},
    "exact": {"interval": "exact"},
    "weights": {"weight": "mass"},
    "counts": {"weight": "times", "weight_kind": "counts"},
    "clusters": {"cluster": "patient"},
    "weighted clusters": {"weight": "mass", "cluster": "patient"},
}


def fed(frame, **options):
    running = Evaluator(**options)
    for piece in frame.iter_slices(100):
        running.update(piece)
    return running


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_the_mean_is_numpys(design):
    result = assay.evaluate(FRAME, value="grade", by="site", **design)
    assert (result.task, list(result.metrics), len(result.slices)) == ("value", ["mean"], 4)
    parts = [(each.metrics, FRAME.filter(site=each.value)) for each in result.slices]
    for metrics, rows in [(result.metrics, FRAME), *parts]:
        weights = rows[design["weight"]] if "weight" in design else None
        assert metrics["mean"].value == pytest.approx(np.average(rows["grade"], weights=weights))


def test_counts_are_as_many_rows():
    counted = assay.evaluate(FRAME, value="grade", **DESIGNS["counts"])
    repeated = assay.evaluate(value=np.repeat(GRADE, FRAME["times"]))
    assert_same_estimate(counted["mean"], repeated["mean"], noise=1e-9)


def test_the_interval_is_a_little_wider_than_students():
    values = np.random.default_rng(0).normal(-3, 2, 2000)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    found = assay.evaluate(value=values)["mean"]
    assert low - (high - low) / 20 < found.low < low
    assert high < found.high < high + (high - low) / 20


def test_copies_within_a_cluster_add_nothing():
    once = assay.evaluate(value=GRADE[:60])["mean"]
    copied = assay.evaluate(value=np.tile(GRADE[:60], 9), cluster=np.tile(np.arange(60), 9))
    assert_same_estimate(copied["mean"], once, noise=1e-9)
    assert copied.rows.clusters == 60


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_ones_and_zeros_are_judged_as_accuracy_is(design):
    def judged(name, **columns):
        require = [f"{name}>={target}" for target in (0.6, 0.72, 0.9)] + [f"{name}[site=*]>=0.6"]
        result = assay.evaluate(FRAME, **columns, **design, require=require)
        estimates = [result[name], *(each.metrics[name] for each in result.slices)]
        numbers = [x for each in estimates for x in (each.value, each.low, each.high)]
        words = [(each.verdict, each.more_rows) for each in result.requirements]
        return numbers + [each.bound for each in result.requirements], words, result[name].method

    numbers, *words = judged("mean", value="right")
    expected, *expected_words = judged("accuracy", truth="ill", pred="flag")
    # An unseen row weighs what its class's rows do, and values have no classes.
    sampled = "weighted" in words[1]
    assert numbers == pytest.approx(expected, rel=0.01 if sampled else 1e-9)
    assert [verdict for verdict, _ in words[0]] == [verdict for verdict, _ in expected_words[0]]
    assert words[1] == expected_words[1] if sampled else words == expected_words


@pytest.mark.parametrize(
    "spelled",
    [
        *[(True, False), (1.0, 0.0), ("true", "false"), ("TRUE", "False"), ("1", "0")],
        *[("Pass", "FAIL"), ("right ", "wrong"), ("yes", "0")],
    ],
)
def test_every_spelling_of_right_and_wrong(spelled, tmp_path):
    values = [spelled[0]] * 80 + [spelled[1]] * 10
    (path := tmp_path / "evals.csv").write_text("\n".join(["correct", *map(str, values)]))
    for result in (assay.evaluate(value=values), assay.evaluate(path, value="correct")):
        found = result["mean"]
        assert (found.low, found.high) == pytest.approx(
            stats.binomtest(80, 90).proportion_ci(method="wilson")
        )
        assert "88.9%" in result.conclusion.headline


@pytest.mark.parametrize(("rows", "verdict"), [(58, "unproven"), (59, "pass")])
def test_a_perfect_score_needs_59_rows_to_prove_95_percent(rows, verdict):
    assert assay.evaluate(value=[1] * rows, require="mean>=0.95").verdict == verdict
    assert assay.evaluate(value=[0] * rows, better="lower", require="mean<=5%").verdict == verdict


@pytest.mark.parametrize(
    "world",
    [stats.expon(), stats.lognorm(1), stats.binom(4, 0.9, loc=1)],
    ids=lambda w: w.dist.name,
)
def test_skewed_values_are_covered_and_rarely_pass_at_their_true_mean(world):
    true, trials = world.mean(), 200
    samples = world.rvs((trials, 60), random_state=0)
    result = assay.evaluate(
        {"x": samples.ravel(), "trial": np.repeat(np.arange(trials), 60)},
        value="x",
        by="trial:*",
        require=[f"mean[trial=*]<={true}", f"mean[trial=*]>={true}"],
    )
    found = [each.metrics["mean"] for each in result.slices]
    passed = np.reshape([each.verdict == "pass" for each in result.requirements], (2, trials))
    most = stats.binom.ppf(0.99, trials, 0.05)
    assert sum(not each.low <= true <= each.high for each in found) <= most
    assert passed.sum(axis=1).max() <= most


def test_lower_is_better_turns_the_advice_round_and_no_number():
    usual, turned = (
        assay.evaluate(value=GRADE, better=better, require="mean<=200")
        for better in (None, "lower")
    )
    assert (usual["mean"], usual.verdict, turned.verdict) == (turned["mean"], "unproven", "pass")
    assert "requirement-is-backward" in [each.code for each in usual.findings]
    assert "requirement-is-backward" not in [each.code for each in turned.findings]
    assert "mean<=" in assay.evaluate(value=GRADE, better="lower").conclusion.next_step


def test_dropped_rows_count_against_a_pass():
    with pytest.raises(InputError, match="drop_missing=True"):
        assay.evaluate(value=[1.5, None, 2.5])
    values = [1] * 90 + [0] * 5 + [None] * 5
    result = assay.evaluate(value=values, drop_missing=True, require=["mean>=0.8", "mean>=0.87"])
    assert (result.rows.dropped, result["mean"].value) == (5, 90 / 95)
    assert [each.verdict for each in result.requirements] == ["pass", "unproven"]
    assert result.requirements[0].bound == pytest.approx(stats.beta.ppf(0.05, 90, 11))
    unbounded = assay.evaluate(value=[*GRADE, None], drop_missing=True, require="mean>=1")
    assert unbounded.verdict == "unproven"


@pytest.mark.parametrize("better", [None, "lower"])
def test_the_worst_rows_are_at_the_bad_end(better, shrink):
    order = np.argsort(-GRADE if better else GRADE)[:10]
    whole = assay.evaluate(FRAME, value="grade", id="case", better=better)
    shrink()
    streamed = fed(FRAME, value="grade", id="case").result(better=better)
    for result in (whole, streamed):
        assert [row.id for row in result.worst_rows] == FRAME["case"][order].to_list()
        assert [row.predicted for row in result.worst_rows] == GRADE[order].tolist()


def test_a_right_answer_is_never_among_the_worst_rows():
    assert [row.row for row in assay.evaluate(value=[1, 0, 1, 1, 0] + [1] * 30).worst_rows] == [
        2,
        5,
    ]
    assert assay.evaluate(value=[1] * 30).worst_rows == ()


def test_a_weightless_row_is_not_among_the_worst_and_hides_none_that_are():
    result = assay.evaluate(value=[-9.5, 0.5, 7.5, 99.5], weight=[0, 1, 1, 0])
    assert [row.predicted for row in result.worst_rows] == [0.5]


@pytest.mark.parametrize(("better", "weak"), [(None, "a"), ("lower", "c")])
@pytest.mark.parametrize("kind", ["grades", "ones"])
def test_the_weak_segment_is_at_the_bad_end(kind, better, weak):
    region = np.resize(list("abcdef"), 1800)
    values = np.random.default_rng(0).normal(size=1800) - (region == "a") + (region == "c")
    values = (values > 0) * 1 if kind == "ones" else values
    table = {"x": values, "region": region}
    first = assay.evaluate(table, value="x", better=better, find_weak=True).weak_segments[0]
    assert first.description == f"region = {weak}"
    means = values[region == weak].mean(), values[region != weak].mean()
    assert (first.inside, first.outside) == pytest.approx(means)


def test_models_are_compared_from_columns_arrays_and_files(tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in ("grade", "other")]
    for seed, path in enumerate(paths):
        rows = FRAME.select("case", x=path.stem)
        rows.sample(fraction=1, shuffle=True, seed=seed).write_csv(path)
    low, high = stats.ttest_rel(GRADE, FRAME["other"]).confidence_interval()
    for result in (
        assay.compare(FRAME, value=["grade", "other"]),
        assay.compare(value={"grade": GRADE, "other": FRAME["other"]}),
        assay.compare(paths, value="x", id="case"),
    ):
        gap = result["difference"]
        assert (result.metric, result.winner) == ("mean", result.models[1].name)
        assert gap.value == pytest.approx((low + high) / 2)
        assert (gap.low, gap.high) == pytest.approx((low, high), abs=(high - low) / 20)
    assert assay.compare(FRAME, value=["grade", "other"], better="lower").winner == "grade"


def test_right_and_wrong_are_compared_by_mcnemars_test():
    new, old = [1] * 15 + [0] * 4 + [1] * 60, [0] * 15 + [1] * 4 + [1] * 60
    (pair,) = assay.compare(value={"new": new, "old": old}).pairs
    assert pair.p_value == pytest.approx(stats.binomtest(4, 19).pvalue)
    truth = np.arange(79) % 2
    said = {"new": np.where(new, truth, 1 - truth), "old": np.where(old, truth, 1 - truth)}
    (same,) = assay.compare(truth=truth, pred=said, metric="accuracy").pairs
    assert (pair.test, pair.winner) == (same.test, same.winner)
    assert_same_estimate(pair.difference, same.difference, noise=1e-9)


def test_ones_and_zeros_are_compared_with_partial_credit():
    result = assay.compare(value={"strict": [1, 0] * 30, "lenient": [1, 0.5] * 30})
    assert (result["difference"].value, result.winner) == (-0.25, "lenient")


@pytest.mark.parametrize("held", [40, 50_000])
@pytest.mark.parametrize("column", ["grade", "right"])
@pytest.mark.parametrize("design", ["plain", "counts", "weighted clusters"])
def test_batches_saved_and_merged_equal_the_whole(design, column, held, shrink, tmp_path):
    options = {"value": column, "by": "site", "better": "lower", **DESIGNS[design]}
    whole = assay.evaluate(FRAME, **options)
    shrink(held)
    fed(FRAME[:400], **options).save(tmp_path / "first")
    found = Evaluator.load(tmp_path / "first").merge(fed(FRAME[400:], **options)).result()
    assert_same(found, whole, noise=1e-6)


@pytest.mark.parametrize("held", [40, 50_000])
def test_a_batch_of_ones_and_zeros_joins_one_of_grades(held, shrink, tmp_path):
    ones, grades = np.arange(500) % 3 > 0, np.linspace(0, 1, 450)
    whole = assay.evaluate(value=np.r_[ones, grades])["mean"]
    shrink(held)
    for first, second in ((ones, grades), (grades, ones)):
        Evaluator().update(value=first).save(tmp_path / "first")
        merged = Evaluator.load(tmp_path / "first").merge(Evaluator().update(value=second))
        for running in (merged, Evaluator.load(tmp_path / "first").update(value=second)):
            found = running.result()["mean"]
            assert found.method == "skew-corrected t"
            assert_same_estimate(found, whole, noise=1e-6)


def test_rows_folded_into_buckets_keep_the_mean_and_nearly_the_interval(shrink):
    values = np.random.default_rng(0).gamma(2, size=20_000)
    whole = assay.evaluate(value=values)["mean"]
    shrink()
    running = Evaluator()
    for piece in np.split(values, 4):
        running.update(value=piece)
    assert_same_estimate(running.result()["mean"], whole, noise=0.06)


@pytest.mark.parametrize(("column", "shown"), [("x", "2.5"), ("y", "75")])
def test_every_format_has_the_mean_and_no_word_of_classes(column, shown, tmp_path):
    table = {"x": [1.5, 2, 3, 3.5] * 5, "y": [1, 1, 0, 1] * 5, "site": list("ab") * 10}
    result = assay.evaluate(table, value=column, by="site", require="mean>=0.1", find_weak=True)
    texts = [repr(result), result.steps(), result._repr_html_()]
    for ending in ("md", "html", "json"):
        result.save(path := tmp_path / f"report.{ending}")
        texts.append(path.read_text("utf-8"))
    for text in texts:
        assert shown in text
    assert json.loads(texts[-1])["metrics"]["mean"]["value"] == np.mean(table[column])
    assert result.to_frame()["subgroup"].to_list() == [None, "a", "b"]
    for text in (texts[0], texts[3], *map(all_text, opened(result))):
        assert not [word for word in ("None", "Actual", "Predicted", "threshold") if word in text]
    with pytest.raises(InputError):
        result.plot("roc")


def test_the_command(tmp_path, capsys):
    FRAME.write_csv(path := tmp_path / "evals.csv")
    line = ["report", str(path), "--value", "grade", "--cluster", "patient", "--better", "lower"]
    statuses = [main([*line, "--require", f"mean<={x}"]) for x in (200, GRADE.mean() + 0.1, 50)]
    assert statuses == [0, 3, 1]
    capsys.readouterr()
    outputs = ["-o", str(tmp_path / "both.html"), "--json"]
    assert main(["compare", str(path), "--value", "grade", "--value", "other", *outputs]) == 0
    assert json.loads(capsys.readouterr().out)["winner"] == "other"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": "ill"}, "truth= is for"),
        ({"pred": "flag"}, "pred= is for"),
        ({"score": "other"}, "score= is for"),
        ({"threshold": 0.5}, "threshold="),
        ({"threshold": "auto"}, "threshold="),
        ({"positive": 1}, "positive="),
        ({"cost": "fp=1,fn=2"}, "cost="),
        ({"prevalence": 0.1}, "prevalence="),
        ({"beta": 2}, "beta="),
        ({"worse": "misses"}, "worse="),
        ({"better": "less"}, "lower"),
        ({"task": "regression"}, "value= is for"),
        ({"require": "recall>=0.5"}, "recall does not measure values. Require mean"),
        ({"require": "mae<=1"}, "mae does not measure values"),
        ({"require": "mean[1]>=0.5"}, "Drop the class"),
        ({"value": "right", "require": "mean>=80"}, "write 80%"),
        ({"value": "site"}, "not a number"),
        ({"value": "absent"}, "absent"),
        ({"value": None, "task": "value"}, "value="),
        ({"value": None, "truth": "ill", "pred": "flag", "better": "lower"}, "better= is for"),
        ({"value": None, "truth": "ill", "pred": "flag", "require": "mean>=1"}, "does not measure"),
    ],
)
def test_what_does_not_suit_values_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        assay.evaluate(FRAME, **{"value": "grade", **options})


@pytest.mark.parametrize("values", [[], [1.5, np.inf], [[1.5, 2.5], [3.5, 4.5]]], ids=str)
def test_arrays_that_are_not_a_finite_number_a_row_are_refused(values):
    with pytest.raises(InputError):
        assay.evaluate(value=np.array(values))


def test_values_and_predictions_do_not_merge():
    with pytest.raises(InputError):
        Evaluator().update(value=[0.5, 1.5]).update(truth=[0.5, 1.5], pred=[0.5, 2.5])
    with pytest.raises(InputError):
        Evaluator().update(truth=[0.5, 1.5], pred=[0.5, 2.5]).merge(Evaluator().update(value=[2.5]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[2.5], [2.5] * 3, [1e308, 1e308, -1e308]], ids=str)
def test_rows_that_show_no_spread_or_too_much_prove_nothing_close(values):
    result = assay.evaluate(value=values, require="mean>=2.4")
    assert result.verdict == "unproven"
    json.dumps(result.to_dict(), allow_nan=False)
    assert "nan" not in repr(result)
    assert "no rows" not in repr(result)


@pytest.mark.parametrize("retries", [[0, 0, 1] * 40, [0] * 120, [1] * 120])
def test_a_count_that_is_only_0_or_1_passes_once_its_scale_is_vouched_for(retries):
    options = {"value": retries, "better": "lower", "require": "mean<=2"}
    withheld = assay.evaluate(**options)
    (finding,) = (each for each in withheld.findings if each.withholds)
    assert (withheld.verdict, finding.code) == ("unproven", "scale-unseen")
    assert "write 2%" in finding.message
    accepted = assay.evaluate(**options, accept="scale-unseen")
    assert (accepted.verdict, accepted["mean"].value) == ("pass", np.mean(retries))
    assert "%" not in accepted.requirements[0].reason.partition(",")[0]


def test_a_pass_on_zeros_alone_says_what_it_assumes():
    result = assay.evaluate(value=[0] * 100, better="lower", require="mean<=0.05")
    assert result.verdict == "pass"
    assert "scale-unseen" in [each.code for each in result.findings]


def codes(result):
    return {finding.code: finding for finding in result.findings}


def test_a_given_baseline_is_shown_and_must_be_beaten(tmp_path):
    share = FRAME["right"].mean()
    beaten = assay.evaluate(FRAME, value="right", baseline="25%")
    assert beaten.baseline == {"mean": 0.25}
    assert "no-better-than-baseline" not in codes(beaten)
    level = fed(FRAME, value="right", baseline=share - 0.001).result()
    assert "may be no better" in codes(level)["no-better-than-baseline"].message
    slow = assay.evaluate(FRAME, value="grade", better="lower", baseline=GRADE.min())
    assert "is no better" in codes(slow)["no-better-than-baseline"].message
    with pytest.raises(InputError, match="25"):
        assay.evaluate(FRAME, value="right", baseline=25)
    with pytest.raises(InputError, match="is for the value task"):
        assay.evaluate(FRAME, truth="ill", pred="flag", baseline=0.5)


@pytest.mark.parametrize(
    ("name", "more", "winner"),
    [
        ("latency_ms", {}, "low"),
        ("valLoss", {}, "low"),
        ("latency_ms", {"better": "higher"}, "high"),
        ("reciprocal_rank", {}, "high"),
        ("no_error", {}, "high"),
    ],
)
def test_a_cost_is_better_lower_by_its_name(name, more, winner):
    runs = pl.concat(
        pl.DataFrame({"model": model, "id": np.arange(600), name: GRADE + shift})
        for model, shift in (("high", np.arange(600) % 3), ("low", 0))
    )
    result = assay.compare(runs, value=name, model="model", id="id", **more)
    assert result.winner == winner
    assert ("Took lower values" in " ".join(str(result).split())) == (winner == "low")


def test_a_backward_requirement_names_the_option_that_turns_it():
    result = assay.evaluate(FRAME, value="grade", require="mean<=1000")
    assert "better=" in codes(result)["requirement-is-backward"].message


@pytest.mark.parametrize(
    ("scale", "bar", "verdict"),
    [
        (100, "mean>=0.8", "unproven"),
        (100, "mean>=80%", "unproven"),
        (5, "mean>=80%", "unproven"),
        (100, "mean>=40", "pass"),
        (5, "mean>=0.8", "pass"),
        (1, "mean>=40%", "pass"),
    ],
)
def test_a_share_is_no_target_for_marks_out_of_a_hundred(scale, bar, verdict):
    marks = np.random.default_rng(0).uniform(0, scale, 200)
    result = assay.evaluate(value=marks, require=bar)
    assert (result.verdict, "target-off-scale" in codes(result)) == (verdict, verdict != "pass")
