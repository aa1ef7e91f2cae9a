"""Regression with a lower and an upper bound for each row."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.metrics import mean_pinball_loss

import assay
from assay.streaming import accumulator, run

NAMES = ("coverage", "interval_width", "interval_score")


def table(rows=300, seed=0, half=1.645):
    rng = np.random.default_rng(seed)
    middle, spread = rng.normal(50, 10, rows), rng.uniform(1, 4, rows)
    return pl.DataFrame(
        {
            "truth": middle + spread * rng.normal(size=rows),
            "pred": middle,
            "lower": middle - half * spread,
            "upper": middle + half * spread,
            "site": rng.choice(["a", "b"], rows),
            "w": rng.uniform(0.5, 2, rows),
        }
    )


def references(data, level=0.9, weights=None):
    truth, lower, upper = (data[name].to_numpy() for name in ("truth", "lower", "upper"))
    tail = (1 - level) / 2
    # The interval score is the two bounds' pinball losses over the share in one tail.
    pinball = sum(
        mean_pinball_loss(truth, end, alpha=alpha, sample_weight=weights)
        for end, alpha in ((lower, tail), (upper, 1 - tail))
    )
    within = np.average((lower <= truth) & (truth <= upper), weights=weights)
    return pytest.approx([within, np.average(upper - lower, weights=weights), pinball / tail])


def values(result, scope=""):
    return [result[name + scope].value for name in NAMES]


def codes(result):
    return {each.code: each for each in result.findings}


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("without", [[], ["pred"]])
def test_values_overall_and_by_subgroup(weight, without):
    data = table()
    result = assay.evaluate(data.drop(without), level=0.8, by="site", weight=weight)
    part = data.filter(site="a")
    assert values(result) == references(data, 0.8, weight and data["w"])
    assert values(result, "[site=a]") == references(part, 0.8, weight and part["w"])
    assert ("mae" in result) == (not without)
    assert result.leading[0] == "coverage"


def test_a_worked_example_with_a_value_on_its_bound():
    result = assay.evaluate(
        truth=[1, 2, 9, -1], lower=[0, 2, 3, 0], upper=[2, 4, 7, 4], level="80%"
    )
    assert values(result) == pytest.approx([2 / 4, 12 / 4, (12 + 10 * (2 + 1)) / 4])
    assert "(12 + 2 × 3 / (1 - 0.8)) / 4" in result.steps()


def test_coverage_is_bounded_as_a_proportion():
    result = assay.evaluate(table(), level=0.9, require=["coverage>=0.8", "coverage<=0.97"])
    within = round(300 * result["coverage"].value)
    wilson = binomtest(within, 300).proportion_ci(method="wilson")
    assert (result["coverage"].low, result["coverage"].high) == pytest.approx(wilson)
    exact = binomtest(within, 300).proportion_ci(0.9)
    assert [each.bound for each in result.requirements] == pytest.approx(exact)
    assert result.verdict == "pass"


def test_bounds_that_nobody_asked_for_change_nothing_else():
    data = table().select("truth", "pred", "lower", "upper")
    plain, found = assay.evaluate(data.drop("lower", "upper")), assay.evaluate(data)
    assert dict(plain.metrics).items() < dict(found.metrics).items()
    assert (plain.conclusion, plain.findings) == (found.conclusion, found.findings)
    for spoilt in (data.with_columns(lower=99.0), data.with_columns(upper=data["upper"].shift())):
        result = assay.evaluate(spoilt, drop_missing=True)
        assert (result.metrics, result.rows) == (plain.metrics, plain.rows)
        assert "Did not use 'lower'" in result.origin.notes[-1]
    classes = assay.evaluate(data.with_columns(truth=data["truth"] > 50, pred=data["pred"] > 50))
    assert (classes.task, [*classes.origin.columns]) == ("binary", ["truth", "pred"])


@pytest.mark.parametrize(
    ("low", "high", "level"),
    [
        ("yhat_lower", "yhat_upper", None),
        ("lwr", "upr", None),
        ("p05", "p95", 0.9),
        ("q0.1", "q0.9", 0.8),
        ("ARIMA-lo-80", "ARIMA-hi-80", 0.8),
    ],
)
def test_bounds_are_found_by_their_names(low, high, level):
    data = table(40).drop("pred").rename({"lower": low, "upper": high})
    data = data.with_columns(**{"ARIMA-lo-95": 0.0, "ARIMA-hi-95": 99.0})
    columns = assay.evaluate(data, level=level).origin.columns
    assert columns == {"truth": "truth", "lower": low, "upper": high}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"lower": 99.0}, {"level": 0.9}, "row 1, column 'lower' holds 99.0, which is above"),
        ({"lower": 99.0}, {"level": 0.9, "drop_missing": True}, "which is above"),
        ({"lower": np.inf, "upper": np.inf}, {"level": 0.9}, "'lower' is infinite"),
        ({"upper": None}, {"lower": "lower", "upper": "upper"}, "'upper' has no value"),
        ({}, {"lower": "lower"}, "lower= and upper= together"),
        ({}, {"lower": "lower", "upper": "lower"}, "a column of their own"),
        ({}, {"level": 90}, "takes a share"),
        ({}, {"level": 0.9, "task": "binary"}, "level= is for regression"),
        ({}, {"require": "interval_score<=9"}, "needs level="),
        ({"lower": 99.0}, {"require": "coverage>=0.5"}, "needs a lower and an upper bound"),
    ],
)
def test_bad_input(change, options, message):
    with pytest.raises(assay.InputError, match=message):
        assay.evaluate(table(40).with_columns(**change), **options)


def test_infinite_bounds_cover_and_have_no_width(tmp_path):
    data = table(100).with_columns(upper=np.inf)
    data.write_csv(tmp_path / "open.csv")
    result = assay.evaluate(tmp_path / "open.csv", level=0.9, require="interval_width<=100")
    assert result["coverage"].value == (data["truth"] >= data["lower"]).mean()
    assert result["interval_score"].undefined == "a bound is infinite in 100 rows"
    assert (result.verdict, "infinite-bounds" in codes(result)) == ("unproven", True)
    for name in ("a.html", "a.xlsx", "a.md", "a.json"):
        result.save(tmp_path / name)
    assert json.loads((tmp_path / "a.json").read_text())["level"] == 0.9


def test_coverage_is_held_against_the_level():
    narrow = assay.evaluate(table(half=1), level=0.9, require="interval_width<=9")
    assert narrow.requirements[0].withheld_by == ("coverage-below-level",)
    assert "coverage-above-level" in codes(assay.evaluate(table(half=3), level=0.9))
    uneven = pl.concat([table(900, half=2), table(100, 1, 1).with_columns(site=pl.lit("c"))])
    assert "coverage-uneven" in codes(assay.evaluate(uneven, level=0.9, by="site"))
    assert not any(
        "coverage" in code for code in codes(assay.evaluate(table(), level=0.9, by="site"))
    )


def test_dropped_rows_count_as_missed_or_covered_whichever_is_worse():
    rows = {
        "truth": [0.0] * 100,
        "lower": [None] * 30 + [-1.0] * 35 + [1.0] * 35,
        "upper": [2] * 100,
    }
    asked = ["coverage>=0.35", "coverage<=0.65"]
    result = assay.evaluate(rows, level=0.5, drop_missing=True, require=asked)
    assert [each.bound for each in result.requirements] == pytest.approx(
        [binomtest(35, 100).proportion_ci(0.9).low, binomtest(65, 100).proportion_ci(0.9).high]
    )


def test_the_baseline_is_one_range_for_every_row():
    data = table()
    low, high = np.quantile(data["truth"], [0.05, 0.95], method="inverted_cdf")
    baseline = assay.evaluate(data, level=0.9).baseline
    assert [baseline[name] for name in NAMES] == references(
        data.with_columns(lower=low, upper=high)
    )


def test_comparing_in_every_layout():
    good, wide = (table(half=half).with_row_index("id").drop("pred") for half in (1.645, 4))
    ends = {end: {"good": good[end], "wide": wide[end]} for end in ("lower", "upper")}
    side = {f"{name}_{end}": column for end in ends for name, column in ends[end].items()}
    long = pl.concat([good.with_columns(m=pl.lit("good")), wide.with_columns(m=pl.lit("wide"))])
    for result in (
        assay.compare(truth=good["truth"], **ends, level=0.9),
        assay.compare({"truth": good["truth"], **side}, level=0.9),
        assay.compare(long, model="m", id="id", lower="lower", upper="upper", level=0.9),
    ):
        assert (result.metric, result.winner) == ("interval_score", "good")
        assert values(result.models[1].evaluation) == references(wide)
    with pytest.raises(assay.InputError, match="needs level="):
        assay.compare(truth=good["truth"], **ends)


@pytest.mark.parametrize("held", [10, 10_000])
def test_a_saved_summary_takes_any_level(tmp_path, monkeypatch, held):
    monkeypatch.setattr(run, "HELD_ROWS", held)
    monkeypatch.setattr(accumulator, "HELD_ROWS", held)
    data, evaluator = table(), assay.Evaluator()
    for part in data.iter_slices(100):
        evaluator.update(truth=part["truth"], lower=part["lower"], upper=part["upper"])
    evaluator.save(tmp_path / "s")
    assert values(assay.Evaluator.load(tmp_path / "s").result(level=0.5)) == references(data, 0.5)


@pytest.mark.parametrize(("half", "verdict"), [(0.3, "unproven"), (3, "pass")])
def test_rows_without_bounds_cannot_carry_a_pass(half, verdict):
    endless = pl.int_range(pl.len()) % 5 < 4
    data = table(600, half=half).with_columns(
        lower=pl.when(endless).then(-np.inf).otherwise("lower"),
        upper=pl.when(endless).then(np.inf).otherwise("upper"),
    )
    result = assay.evaluate(data, level=0.9, require="coverage>=0.8")
    assert result["coverage"].low > 0.8
    assert result.verdict == verdict


def test_a_bar_on_one_side_alone_draws_a_caution():
    ends = {"lower": "lower", "upper": "upper"}
    narrow = assay.evaluate(table(half=0.1), require="interval_width<=2", **ends)
    assert codes(narrow)["coverage-not-required"].caution
    wide = assay.evaluate(table(half=50), level=0.9, require="coverage>=0.88")
    assert codes(wide)["no-better-than-baseline"].caution
    sound = assay.evaluate(table(), require=["coverage>=0.8", "interval_width<=10"], **ends)
    assert not {"coverage-not-required", "no-better-than-baseline"} & set(codes(sound))
