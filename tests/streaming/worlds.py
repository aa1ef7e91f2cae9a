"""Tables of predictions with something awkward in their last rows, and how to compare results."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest

CLASSES = np.array(["ant", "bee", "cat", "dog"])


def table(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    late = np.arange(rows) >= rows - rows // 20
    patient = rng.integers(0, rows // 6, rows)
    ill = (rng.random(rows) < 0.35).astype(int)
    margin = rng.normal(size=rows) + 1.5 * ill - 1 + rng.normal(size=rows)[patient] / 2
    kind = np.where(late & (rng.random(rows) < 0.5), 3, rng.integers(0, 3, rows))
    odds = np.exp(rng.normal(size=(rows, 4)) + 2 * np.eye(4)[kind])
    price = rng.gamma(4, 25, rows) + 1000
    stars = rng.integers(1, 6, rows)
    return pl.DataFrame(
        {
            "case": rng.permutation(rows),
            "patient": [f"p{each}" for each in patient],
            "site": np.where(late, "west", rng.choice(["north", "south", "east"], rows)),
            "age": rng.integers(18, 90, rows),
            "mass": np.where(np.arange(rows) // (rows // 10) == 2, 0, rng.gamma(2, 1, rows)),
            "times": rng.integers(0, 4, rows),
            "ill": ill,
            "flag": (margin > 0).astype(int),
            "risk": 1 / (1 + np.exp(-margin)),
            "rival": 1 / (1 + np.exp(-margin - rng.normal(size=rows))),
            "margin": margin,
            "creeping": np.where(late, 3, 1) / (1 + np.exp(-margin)),
            "kind": CLASSES[kind],
            "guess": CLASSES[np.where(rng.random(rows) < 0.7, kind, rng.integers(0, 3, rows))],
            **{name: odds[:, at] / odds.sum(axis=1) for at, name in enumerate(CLASSES)},
            "price": price,
            "quote": price + rng.laplace(2, 9, rows),
            "stars": stars + late * 0.5,
            "rating": (stars + (rng.random(rows) < 0.2)).clip(max=5),
        }
    )


LABELS = {"truth": "ill", "pred": "flag"}
SCORES = {"truth": "ill", "score": "risk"}
NUMBERS = {"truth": "price", "pred": "quote"}
# Each of these can be summarised without a second look at any row.
STEADY = {
    "labels": {**LABELS, "by": "site", "id": "case"},
    "weighted labels": {**LABELS, "weight": "mass", "by": ["site", "age:30,50"]},
    "clustered labels": {**LABELS, "cluster": "patient"},
    "counted scores": {**SCORES, "weight": "times", "weight_kind": "counts"},
    "scores": {**SCORES, "by": "site", "threshold": 0.37},
    "weighted clustered scores": {**SCORES, "weight": "mass", "cluster": "patient", "by": "site"},
    "margins": {"truth": "ill", "score": "margin", "threshold": -0.3},
    "late class": {"truth": "kind", "pred": "guess", "by": "site"},
    "late class with scores": {"truth": "kind", "score": list(map(str, CLASSES))},
    "numbers": {**NUMBERS, "by": "site"},
    "weighted clustered numbers": {**NUMBERS, "weight": "mass", "cluster": "patient", "by": "site"},
}
# In these the last rows change how the first are read.
TURNING = {
    "late fractions": {"truth": "stars", "pred": "rating"},
    "late scores above 1": {"truth": "ill", "score": "creeping", "threshold": 0.5},
    "chosen ranges": {**LABELS, "by": "quote"},
}


def named_columns(frame, options):
    """Only those that the options name. Each other column is searched in every batch."""
    given = [each for v in options.values() for each in (v if isinstance(v, list) else [v])]
    names = {str(each).partition(":")[0] for each in given}
    return frame.select(name for name in frame.columns if name in names)


def split(frame, seed, pieces=7):
    """Runs of very different lengths, one of them a single row."""
    cuts = np.random.default_rng(seed).choice(np.arange(2, len(frame)), pieces - 2, replace=False)
    return [frame[start:stop] for start, stop in pairwise([0, 1, *sorted(cuts), len(frame)])]


def assert_same(found, whole, noise=0.25):
    """Counts exactly, floats to 1e-12, and limits within `noise` of the interval's width."""
    assert (found.task, found.labels, found.threshold) == (
        whole.task,
        whole.labels,
        whole.threshold,
    )
    assert (found.rows.read, found.rows.used) == (whole.rows.read, whole.rows.used)
    ours, theirs = found.to_dict()["confusion"], whole.to_dict()["confusion"]
    if whole.rows.weight is None:
        assert ours == theirs
    elif theirs is not None:
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)
    _same_metrics(found.metrics, whole.metrics, noise)
    for one, other in zip(found.classes, whole.classes, strict=True):
        _same_metrics(one.metrics, other.metrics, noise)
    for one, other in zip(found.slices, whole.slices, strict=True):
        assert (one.column, one.value, one.support) == (other.column, other.value, other.support)
        _same_metrics(one.metrics, other.metrics, 2 * noise)
    losses = [[row.loss for row in each.worst_rows] for each in (found, whole)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-12)


def _same_metrics(found, whole, noise):
    assert list(found) == list(whole)
    for name, expected in whole.items():
        assert_same_estimate(found[name], expected, noise, name)


def assert_same_estimate(found, expected, noise=0.25, name=""):
    assert found.undefined == expected.undefined, name
    if expected.undefined:
        return
    slack = found.error_bound or 0
    assert found.value == pytest.approx(expected.value, rel=1e-12, abs=1e-12 + slack), name
    if expected.low is not None and np.isfinite([expected.low, expected.high]).all():
        room = noise * (expected.high - expected.low) + slack + 1e-9
        assert found.low == pytest.approx(expected.low, abs=room), name
        assert found.high >= expected.high - room, name
        assert found.high <= expected.high + room, name
