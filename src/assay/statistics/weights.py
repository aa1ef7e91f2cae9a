"""What uneven weights and cluster sizes say of the rows that a sample lacks."""

import numpy as np

from assay.base.arrays import Floats
from assay.statistics.bounds import effective_count
from assay.statistics.constants import (
    FEW_HEAVY_UNITS,
    FEW_HEAVY_UNITS_SHARE,
)


def typical_weights(totals: Floats, squares: Floats) -> Floats:
    """By class, the weight of the row or cluster that a random bit of weight belongs to."""
    overall = np.full(len(totals), squares.sum() / totals.sum())
    return np.asarray(np.divide(squares, totals, out=overall, where=totals > 0))


def unseen_miss_weights(totals: Floats, squares: Floats, right: Floats) -> Floats:
    """By class, the weight that a missed row would have. The arguments are of TP and FN.

    Rows sampled by their true class weigh what that class's right rows do. Rows sampled by their
    prediction, as when all that are flagged are labelled and few of the rest, weigh what the
    other classes' right rows do. Those classes' own misses show which it is. If they have none,
    the heavier is assumed, unless the class has misses of its own to show their weight.
    """
    with np.errstate(all="ignore"):
        rest_totals, rest_squares = (x.sum(axis=1, keepdims=True) - x for x in (totals, squares))
        rest_right, rest_missed = np.where(rest_totals > 0, rest_squares / rest_totals, np.nan)
        lighter, heavier = np.fmin(right, rest_right), np.fmax(right, rest_right)
        shown = np.clip(right * rest_right / rest_missed, lighter, heavier)
    assumed = np.where(totals[1] > 0, lighter, heavier)
    return np.asarray(np.where(np.isnan(shown), assumed, shown))


def few_are_heavy(weights: Floats) -> bool:
    """Where several share the top weight, it was set by design and none is heavier."""
    heavy, largest = effective_count((weights / weights.max()) ** 2), weights == weights.max()
    few = min(FEW_HEAVY_UNITS, FEW_HEAVY_UNITS_SHARE * len(weights))
    return bool(heavy < few and np.count_nonzero(largest) <= 2)


def go_together(weights: Floats, losses: Floats, precision: Floats) -> bool:
    """Whether heavier units have other mean losses, by two standard errors.

    Units much heavier than the rest are rare, so a sample mostly lacks the heaviest. That
    biases it only where heavy units fare differently.
    """
    kept = weights > 0
    sizes, losses, precision = np.log(weights[kept]), losses[kept], precision[kept]
    sizes, losses = (each - np.average(each, weights=precision) for each in (sizes, losses))
    products = precision * sizes * losses
    return bool(abs(products.sum()) > 2 * np.linalg.norm(products))
