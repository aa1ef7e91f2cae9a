"""`monitor` rings for a real fall, at the right time, and for nothing else."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import assay as library
from assay import InputError
from assay.statistics.changes import alarm_level, alarm_rate, lasting_level
from tests.workflow.worlds import LAUNCH, labelled, scored, week, weeks

STEADY = [180, 176, 184, 179, 182, 177]
FALL = weeks([*STEADY, 166, 168, 165, 167])


def watch(log, **options):
    return library.monitor(log, **{"time": "ts", "metric": "recall", "reference": LAUNCH} | options)


def without_labels(log, rows):
    return log.with_columns(truth=pl.when(~rows).then("truth"))


def test_it_rings_after_a_fall_and_dates_it():
    result = watch(FALL)
    assert (result.since, result.alarm, result.verdict) == (str(week(6)), str(week(7)), "fail")
    assert result.alarms[0].value.value == pytest.approx((166 + 168 + 165 + 167) / 800)
    assert [each["recall"].value for each in result.periods[:6]] == [x / 200 for x in STEADY]
    assert watch(FALL.filter(pl.col("ts") < week(8))).alarm == result.alarm
    assert watch(FALL.filter(pl.col("ts") < week(7))).verdict is None
    assert "Recall asks: of the cases that really are positive" in repr(result)


def test_the_level_keeps_its_rate_in_a_naive_simulation():
    sums = np.random.default_rng(0).normal(size=(3000, 105)).cumsum(axis=1)
    runs = [(sums[:, 53:] - sums[:, 53 - n : -n]).max(axis=1) / np.sqrt(n) for n in range(1, 53)]
    rung = np.mean(np.max(runs, axis=0) > alarm_level(alarm_rate(0.05, 52)))
    assert rung == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize("size", [1, 25])
def test_the_first_runs_level_keeps_its_chance_in_a_naive_simulation(size):
    rng, periods = np.random.default_rng(0), np.arange(1, 301)
    means = rng.normal(size=(4000, 300)).cumsum(axis=1) / periods
    gaps = (means - rng.normal(size=(4000, 1)) / size**0.5) / np.sqrt(1 / periods + 1 / size)
    assert 0.025 < np.mean(gaps.max(axis=1) > lasting_level(0.05, 1 / (1 + size))) < 0.05


def test_a_model_that_is_worse_from_its_first_day_rings_against_a_small_reference():
    result = watch(weeks([162] * 8), reference=labelled(180))
    assert (result.since, result.verdict) == (str(week(0)), "fail")


def test_what_does_not_ring():
    assert watch(FALL, tolerance="7%").alarm is None
    assert watch(weeks([196] * 6 + [181] * 6)).alarm is None
    assert watch(weeks([168] * 30), reference=labelled(45, 50, 5)).alarm is None
    assert watch(weeks([168] * 30)).alarm is not None


def test_clusters_count_as_the_cases():
    copied = pl.concat([weeks([180, 174, 180]).with_row_index("patient")] * 30)
    launch = pl.concat([LAUNCH.with_row_index("patient")] * 30)
    naive = watch(copied, reference=launch)
    assert naive.alarm == str(week(1))
    assert watch(copied, reference=launch, cluster="patient").alarm is None


def test_labels_that_come_early_ring_no_alarm_and_hide_no_sure_one():
    # Complaints about misses come first.
    early = without_labels(weeks(STEADY), (pl.col("ts") >= week(4)) & (pl.col("pred") == 1))
    result = watch(early)
    assert result.periods[-1]["recall"].value == 0
    assert (result.verdict, result.pending) == (None, 182 + 177 + 40)
    assert result.periods[-1]["flagged"].value == (177 + 20) / 400
    few = without_labels(FALL, pl.int_range(pl.len()) % 400 >= 390)
    assert (watch(few).verdict, watch(few).since) == ("fail", str(week(6)))


@pytest.mark.parametrize("labelled_weeks", [0, 2])
def test_outputs_are_watched_while_labels_are_pending(labelled_weeks):
    parts = [scored(1500, at).with_columns(ts=pl.lit(week(at))) for at in range(5)]
    log = without_labels(pl.concat(parts), pl.col("ts") >= week(labelled_weeks))
    launch = library.evaluate(scored(4000, 9))
    assert watch(log, reference=launch).verdict is None
    halved = log.with_columns(
        score=pl.col("score") / pl.when(pl.col("ts") >= week(3)).then(2.5).otherwise(1)
    )
    result = watch(halved, reference=launch)
    assert (result.alarm, result.verdict) == (None, "unproven")
    assert {(each.of, each.since) for each in result.drifts} == {
        (name, str(week(3))) for name in ("flagged", "score")
    }


def test_a_loss_and_a_class_of_several():
    rng = np.random.default_rng(1)
    weekly = np.repeat(np.arange(8), 300)
    truth = rng.normal(size=2400)
    pred = truth + rng.normal(size=2400) * np.where(weekly >= 5, 1.5, 1)
    assert library.monitor(truth=truth, pred=pred, time=weekly, metric="mae").since == 5
    kinds = rng.choice(["ant", "bee", "cat"], 2400)
    said = np.where((weekly >= 4) & (kinds == "bee") & (rng.random(2400) < 0.3), "ant", kinds)
    log = {"truth": kinds, "pred": said, "week": weekly}
    result = library.monitor(log, time="week", metric=["recall[ant]", "recall[bee]"])
    assert [(each.of, each.since) for each in result.alarms] == [("recall[bee]", 4)]


def test_every_route_gives_one_answer(assay):
    LAUNCH.write_csv("launch.csv")
    assay("report launch.csv --save-summary launch.summary")
    log = without_labels(FALL, pl.int_range(pl.len()) >= 3990).with_row_index("id")
    log.drop("truth").write_csv("said.csv")
    log.select("id", "truth").drop_nulls().write_csv("labels.csv")
    for folder in ("logs", "timed", "plain"):
        Path(folder).mkdir()
    for at, part in enumerate(log.iter_slices(400)):
        name = f"logs/{week(at)}.csv"
        part.write_csv(name)
        assay(f"report {name} --time ts --every week --save-summary timed/{at}.summary")
        assay(f"report {name} --drop-missing --save-summary plain/{week(at)}.summary")
    for given in (
        "logs --time ts --every week --reference launch.csv -o m.html -o m.xlsx -o m.md",
        "logs --reference launch.csv",
        "said.csv --truth-file labels.csv --id id --time ts --reference launch.summary",
        "timed --reference launch.summary",
        "'plain/*.summary' --reference launch.csv",
    ):
        run = assay(f"monitor {given} --metric recall --json")
        assert run.status == 1, run.err
        assert str(week(7)) in run.json["alarm"]
        assert str(week(6)) in run.json["since"]
    assert "Alarm: recall has got worse" in Path("m.html").read_text("utf-8")


def test_a_rule_is_watched_as_it_decides():
    rule = library.evaluate(scored(3000), calibrate="platt", threshold=0.1).rule()
    log = pl.concat(scored(500, at).with_columns(ts=at) for at in (1, 2))
    result = watch(log, reference=scored(2000, 7), rule=rule)
    decided = rule.apply(log).filter(ts=2)
    assert result.periods[1]["recall"].value == decided.filter(truth=1)["decision"].mean()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"time": None}, "column of dates"),
        ({"metric": "mae"}, "In the reference"),
        ({"metric": "recall[site=a]"}, "cannot be watched"),
        ({"tolerance": 2}, "No alarm could ring"),
        ({"false_alarms": 5}, "false_alarms="),
        ({"threshold": "auto"}, "in use"),
        ({"every": "fortnight"}, "every="),
        ({"reference": LAUNCH[2000:], "positive": 1}, "undefined in the reference"),
    ],
)
def test_what_is_refused(options, said):
    with pytest.raises(InputError, match=said):
        watch(FALL, **options)


def test_bare_counts_serve_as_the_reference():
    counts = library.from_counts(tp=1800, fn=200, fp=200, tn=1800)
    assert watch(FALL, reference=counts).alarm == watch(FALL).alarm


def test_a_percentage_is_no_tolerance_for_an_error_in_units():
    log = {"week": [1] * 100 + [2] * 100, "truth": np.arange(200) + 0.5}
    log["pred"] = log["truth"] + np.tile([30, -50], 100)
    with pytest.raises(InputError, match=r"units of MAE.* is 4\b"):
        library.monitor(log, time="week", metric="mae", tolerance="10%")
    assert library.monitor(log, time="week", metric="mae", tolerance=4).alarm is None


def test_files_are_periods_by_their_own_names(tmp_path):
    for number, caught in ((9, 180), (10, 140)):
        labelled(caught).write_csv(tmp_path / f"w{number}.csv")
    result = library.monitor(tmp_path, metric="recall", reference=LAUNCH)
    assert ([each.name for each in result.periods], result.alarm) == (
        ["w9.csv", "w10.csv"],
        "w10.csv",
    )
