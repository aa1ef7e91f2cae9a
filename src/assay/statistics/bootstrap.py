"""Confusion matrices as per-class counts: random redraws of one, and its most telling cells."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.statistics.bounds import Tail
from assay.summaries.confusion import Confusion

# TP, FN and FP on the first axis, classes on the last, and anything between.
Counts: TypeAlias = Floats
Statistic: TypeAlias = Callable[[Counts], Floats]

_MOST_DENSE_CLASSES = 16
_SHORTLIST = 4
_FEWEST_BEYOND = 5


def one_row(classes: int, actual: Ints, predicted: Ints) -> Counts:
    """The counts of a single row in each of these cells."""
    counts, each, right = (
        np.zeros((3, len(actual), classes)),
        np.arange(len(actual)),
        actual == predicted,
    )
    counts[0, each, actual] = right
    counts[1, each, actual] = counts[2, each, predicted] = ~right
    return counts


def extreme_cell(
    statistic: Statistic, counts: Counts, weights: Floats, side: int, focus: int
) -> tuple[int, int]:
    """The cell where one more row moves the statistic furthest.

    `weights` has, by actual class, that of a row which is right and that of one which is missed.
    Only the rarest and the commonest classes, and the one in focus, can be that cell's.
    """
    support, flagged = counts[0] + counts[1], counts[0] + counts[2]
    rarest = np.argsort(np.where(weights[1] > 0, support, np.inf))[:_SHORTLIST]
    shortlist = np.unique([*rarest, *np.argsort(flagged)[:_SHORTLIST], flagged.argmax(), focus])
    actual, predicted = (axis.ravel() for axis in np.meshgrid(shortlist, shortlist))
    added = (
        one_row(len(support), actual, predicted) * weights[_missed(actual, predicted), actual, None]
    )
    best = np.nan_to_num(side * statistic(counts[:, None] + added), nan=-np.inf).argmax()
    return int(actual[best]), int(predicted[best])


def phantom(statistic: Statistic, counts: Counts, weights: Floats, side: int, focus: int) -> Counts:
    """The counts of one more row in the `extreme_cell`."""
    cell = extreme_cell(statistic, counts, weights, side, focus)
    actual, predicted = (np.array([code]) for code in cell)
    weight = weights[_missed(actual, predicted), actual]
    return np.asarray(one_row(counts.shape[-1], actual, predicted)[:, 0] * weight)


def _missed(actual: Ints, predicted: Ints) -> Ints:
    return np.where(actual == predicted, 0, 1)


def percentile(values: Floats, tail: Tail) -> float:
    """Further out than the draws can show, it goes on as a normal tail would."""
    values = np.sort(values[~np.isnan(values)])
    if not len(values):
        return np.nan
    shown = replace(tail, risk=max(tail.risk, min(_FEWEST_BEYOND / len(values), 0.05)))
    middle, end = values[len(values) // 2], values[int(shown.level * len(values))]
    return float(end if shown == tail else middle + (end - middle) * tail.z / shown.z)


def redraw_units(unit_counts: Counts, rng: np.random.Generator) -> Counts:
    """Bayesian bootstrap draws of whole units, with the same number of units in each."""
    units = unit_counts.shape[1]
    return np.asarray(units * rng.dirichlet(np.ones(units), 2000) @ unit_counts)


def redraw(cells: Confusion, weights: Floats, present: Floats, rng: np.random.Generator) -> Counts:
    """Bayesian bootstrap draws: a gamma for each cell, in rows of `weights` (see `extreme_cell`).

    Each class also gets half a row that is right as often as the whole table is. Without it, a
    class of one or two rows would seem to be known for certain.
    """
    tp, fn, fp = cells.class_counts()
    classes = cells.classes
    accuracy = tp.sum() / (tp + fn).sum()
    extra = present * (0.5 if classes > 2 else 0.0)
    if classes > _MOST_DENSE_CLASSES:
        # Too many cells to draw: misses and false alarms are tied only through their total.
        wrong = (1 - accuracy) * extra
        scales = weights[[0, 1, 1]]
        shapes = np.stack([tp, fn, fp]) / scales + [accuracy * extra, wrong, wrong]
        size = (3, int(np.clip(2**19 // classes, 200, 2000)), classes)
        counts = rng.gamma(shapes[:, None], scales[:, None], size)
        alarms = counts[2].sum(axis=-1, keepdims=True)
        counts[2] *= counts[1].sum(axis=-1, keepdims=True) / np.where(alarms > 0, alarms, 1.0)
        return counts
    usual = np.where(np.eye(classes), accuracy, (1 - accuracy) / max(classes - 1, 1))
    scales = np.where(np.eye(classes), weights[0, :, None], weights[1, :, None])
    shapes = cells.dense() / scales + extra[:, None] * usual
    actual, predicted = np.nonzero(shapes)
    count = 4000 if classes == 2 else 2000
    draws = rng.gamma(shapes[actual, predicted], scales[actual, predicted], (count, len(actual)))
    # Each class's draws lie together in memory, which makes sums over few classes quick.
    rows = one_row(classes, actual, predicted).swapaxes(-1, -2)
    return np.asarray(rows @ draws.T).swapaxes(-1, -2)
