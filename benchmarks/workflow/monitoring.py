"""Years of 200 positive cases a week at a recall of 0.9, with and without a fall to 0.84."""

import numpy as np

import assay
from assay.statistics.changes import FalseAlarms, Series
from assay.statistics.constants import FULL_PERIOD
from assay.statistics.evidence import Settings
from assay.statistics.labels import LabelEvidence
from assay.statistics.measured import Measured
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally

PAGE, TRIALS = "monitoring.md", 400
HEAD = ("World", "Years with a false alarm", "Weeks to ring: fall at once", "After half a year")
_CASES, _WEEKS, _FOLLOWED = 200, 52, 12
_RECALL = assay.from_counts(tp=9, fn=1, fp=1, tn=9).catalogue["recall"]


def _rows(rng, recalls, size=1):
    """A positive case for each recall, and a quarter as many negative ones."""
    if size > 1:
        # Beta-binomial, with an ICC of 0.1.
        own = recalls[::size]
        recalls = np.repeat(rng.beta(9 * own, 9 * (1 - own)), size)
    place = np.arange(len(recalls))
    place = np.append(place, place[::4])
    truth = np.arange(len(place)) < len(recalls)
    pred = rng.random(len(place)) < np.where(truth, recalls[place], 0.1)
    table = {"truth": truth * 1.0, "pred": pred * 1, "week": place // _CASES + 1}
    return table | ({"site": place // size} if size > 1 else {})


def _world(reference, size=1, late=False):
    def alarm(rng, recalls):
        log = _rows(rng, np.repeat(recalls, _CASES), size)
        if late:
            waiting = (log["week"] > len(recalls) - 6) & (log["pred"] == 1)
            log["truth"][waiting & (rng.random(len(waiting)) < 0.8)] = np.nan
        launch = _rows(rng, np.full(reference, 0.9), size)
        asked = {"metric": "recall", "cluster": "site" if size > 1 else None}
        return assay.monitor(log, time="week", reference=launch, **asked).alarm

    def delay(rng, steady, trials):
        rung = (alarm(rng, [0.9] * steady + [0.84] * _FOLLOWED) for _ in range(trials))
        weeks = np.median([x - steady for x in (each or np.inf for each in rung) if x > steady])
        return f"{weeks:g}" if weeks <= _FOLLOWED else f"over {_FOLLOWED}"

    def run(rng, trials):
        false = np.mean([alarm(rng, [0.9] * _WEEKS) is not None for _ in range(trials)])
        return float(false), *(("", "") if late else (delay(rng, x, trials // 4) for x in (0, 26)))

    return run


def _counted(caught, cases):
    keys = {"truth": np.zeros(2, int), "pred": np.arange(2)}
    pairs = Tally(keys, {"weight": np.array([caught, cases - caught], float)})
    summary = Summary((1, 0), int(cases), float(cases), None, False, ({"labels": pairs},))
    return Measured(LabelEvidence(summary, pairs, Settings()), _RECALL)


def _daily(rng, trials):
    """The monitor's own test on bare counts, since 364 whole runs a year would take hours."""
    allowed, rung = FalseAlarms(0.05, _WEEKS), 0
    for _ in range(trials):
        reference = _counted(rng.binomial(5000, 0.9), 5000)
        cases = rng.poisson(_CASES / 7, (_WEEKS, 7))
        days = np.stack([rng.binomial(cases, 0.9), cases], axis=-1).cumsum(axis=1)
        weeks = [_counted(*each[-1]) for each in days]
        estimates = [each.estimate() for each in weeks]
        for week, day in np.ndindex(_WEEKS, 7):
            counts = np.vstack([days[:week, -1], days[week, day]])
            series = Series(
                reference,
                [*weeks[:week], _counted(*counts[-1])],
                [*estimates[:week], None],
                lambda places, counts=counts: _counted(*counts[list(places)].sum(axis=0)),
            )
            if series.first_change((-1,), allowed, [week], counts[-1, 1] < FULL_PERIOD * _CASES):
                rung += 1
                break
    return rung / trials, "", ""


def _weekly_gate(rng, trials):
    def fails(caught):
        counts = {"tp": caught, "fn": _CASES - caught, "fp": 5, "tn": 45}
        return assay.from_counts(**counts, require="recall>=0.9").verdict == "fail"

    most = max(filter(fails, range(160, 181)))
    return float(np.mean(rng.binomial(_CASES, 0.9, (trials, _WEEKS)).min(axis=1) <= most)), "", ""


WORLDS = {
    "A reference of 200 positive cases": _world(200),
    "Of 500": _world(500),
    "Of 1,000": _world(1000),
    "Of 5,000": _world(5000),
    "Of 5,000, in clusters of 10 with an ICC of 0.1": _world(5000, size=10),
    "Of 5,000, with most flagged rows' labels six weeks late": _world(5000, late=True),
    "Of 5,000, run every day": _daily,
    "*A weekly gate on `recall>=0.9`, in place of a monitor*": _weekly_gate,
}
