"""`time` and `every` give periods in order, and count the labels that are pending."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

import assay
from assay import InputError
from tests.workflow.worlds import week, weeks

DRAW = np.random.default_rng(0)
TIMES = pd.Timestamp("2023-12-20") + pd.to_timedelta(DRAW.integers(0, 40 * 86400, 300), "s")
TRUTH, PRED = DRAW.integers(2, size=(2, 300))


def by_period(result):
    return {each.value: (each.support, each.metrics["accuracy"].value) for each in result.slices}


def expected(names):
    groups = pd.Series(TRUTH == PRED).groupby(np.asarray(names))
    return {name: (len(rows), pytest.approx(rows.mean())) for name, rows in groups}


@pytest.mark.parametrize(
    ("every", "names"),
    [
        ("hour", TIMES.strftime("%Y-%m-%d %H:00")),
        ("day", TIMES.strftime("%Y-%m-%d")),
        ("week", TIMES.to_period("W").start_time.strftime("%Y-%m-%d")),
        (None, TIMES.strftime("%Y-%m")),
        ("quarter", TIMES.to_period("Q").strftime("%Y-Q%q")),
        ("year", TIMES.strftime("%Y")),
    ],
)
def test_periods_are_those_of_pandas_and_in_order(every, names):
    result = assay.evaluate(truth=TRUTH, pred=PRED, time=TIMES, every=every)
    assert list(by_period(result).items()) == list(expected(names).items())


@pytest.mark.parametrize(
    "written",
    [
        TIMES.strftime("%Y-%m-%dT%H:%M:%SZ"),
        TIMES.strftime("%d/%m/%Y %H:%M"),
        TIMES.strftime("%m/%d/%Y"),
        TIMES.strftime("%d %b %Y"),
        TIMES.strftime("%Y%m%d"),
        TIMES.strftime("%Y%m%d%H"),
        TIMES.strftime("%Y%m%dT%H%M%S"),
        TIMES.strftime("%Y-%m-%d %H:%M:%S UTC"),
        TIMES.strftime("%m/%d/%Y %I:%M %p"),
        TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        TIMES.as_unit("s").astype("int64"),
        TIMES.as_unit("ms").astype("int64"),
        TIMES.as_unit("ns").astype("int64"),
    ],
)
def test_any_way_of_writing_a_time_gives_the_same_days(written, tmp_path):
    pd.DataFrame({"ts": written, "truth": TRUTH, "pred": PRED}).to_csv(tmp_path / "a.csv")
    result = assay.evaluate(tmp_path / "a.csv", time="ts", every="day")
    assert by_period(result) == expected(TIMES.strftime("%Y-%m-%d"))


def test_the_last_instant_of_a_day_stays_in_it():
    times = ["2024-03-31 23:59:59.999999", "2024-04-01 00:00:00"] * 2
    result = assay.evaluate(truth=[1, 1, 0, 0], pred=[1, 0, 0, 1], time=times, every="day")
    assert by_period(result) == {"2024-03-31": (2, 1.0), "2024-04-01": (2, 0.0)}


@pytest.mark.parametrize(
    ("times", "names", "said"),
    [
        (["2024-03", "2024-04"], ["2024-03", "2024-04"], "as months"),
        (["2024-03-01 00:30+01:00", "2024-03-01 09:00+01:00"], ["2024-02-29", "2024-03-01"], "UTC"),
    ],
)
def test_a_reading_that_moves_rows_between_periods_is_said(times, names, said):
    result = assay.evaluate(truth=[1, 1, 0, 0], pred=[1, 0, 0, 1], time=times * 2, every="day")
    assert list(by_period(result)) == names
    assert said in " ".join(result.origin.notes)


@pytest.mark.parametrize("name", [int, "week {}".format])
def test_numbered_periods_keep_their_order(name):
    numbers = np.arange(300) % 15 + 1
    result = assay.evaluate(truth=TRUTH, pred=PRED, time=[name(each) for each in numbers])
    assert list(by_period(result)) == [name(each) for each in range(1, 16)]


@pytest.mark.parametrize(
    ("times", "said"),
    [
        (["03/04/2024", "05/04/2024"] * 2, "whether the day or the month"),
        (["Jan", "Feb"] * 2, "takes dates"),
        (["Q4 2023", "Q1 2024"] * 2, "takes dates"),
        ([0.5, 1.5] * 2, "takes dates"),
        (["2024-01-01"] * 3 + ["soon"], "row 4.*'soon'"),
        (["2024-01-01"] * 3 + ["2024-02-30"], "row 4"),
        (["2024-01-01"] * 3 + [None], "row 4.*no value"),
    ],
)
def test_a_time_that_could_mislead_is_refused(times, said):
    with pytest.raises(InputError, match=said):
        assay.evaluate({"truth": [1, 0] * 2, "pred": [1, 1, 0, 0], "t": times}, time="t")


def test_a_pass_must_survive_pending_labels_unless_their_period_has_none():
    log = weeks([195, 195, 195])
    unflagged, last = pl.col("pred") == 0, pl.col("ts") >= week(2)
    asked = {"time": "ts", "every": "week", "require": "recall>=0.9"}
    whole = assay.evaluate(log.with_columns(truth=pl.when(~last).then("truth")), **asked)
    assert (whole.verdict, whole.rows.pending, whole.rows.used) == ("pass", 400, 800)
    assert whole.to_dict()["time"]["pending"] == {"2024-01-15": 400}
    early = log.with_columns(truth=pl.when(~(last & unflagged)).then("truth"))
    assert assay.evaluate(early, **asked).verdict == "unproven"


def test_summaries_of_periods_merge(assay):
    log = weeks([180, 170, 160]).with_row_index("id")
    log = log.with_columns(truth=pl.when(pl.col("id") < 1100).then("truth"))
    log.write_parquet("all.parquet")
    for name, part in (("a", log[:500]), ("b", log[500:])):
        part.write_csv(f"{name}.csv")
        assay(f"report {name}.csv --time ts --every week --save-summary {name}.summary")
    whole = assay("report all.parquet --time ts --every week --json -o a.html -o a.xlsx").json
    merged = assay("merge a.summary b.summary --json").json
    assert (merged["slices"], merged["time"]) == (whole["slices"], whole["time"])
    assert merged["rows"]["pending"] == 100
    assay("report b.csv --time ts --every day --save-summary b.summary")
    assert "--every" in assay("merge a.summary b.summary").err


def test_an_evaluator_takes_times_as_arrays():
    running = assay.Evaluator(every="day")
    for day in (2, 1):
        running.update(truth=[1, 0], pred=[1, day - 1], time=[dt.date(2024, 5, day)] * 2)
    assert by_period(running.result()) == {"2024-05-01": (2, 1.0), "2024-05-02": (2, 0.5)}
