"""Sums that come out the same in any order. A total is a pair: the nearest float, and the rest.

Its 106 bits hold the sum exactly unless the largest total is some 1e15 times the smallest target,
so rows and shards add in any order, and a held-out row is taken away without trace.
"""

from typing import TypeVar

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.base.jit import kernel
from assay.knn.small_jobs import unless_small

Number = TypeVar("Number", float, Floats)


def _add(total: Number, rest: Number, other: Number, other_rest: Number) -> tuple[Number, Number]:
    # Knuth's two-sum, twice: the rounded sum, and exactly what the rounding lost.
    rounded = total + other
    part = rounded - total
    lost = ((total - (rounded - part)) + (other - part)) + (rest + other_rest)
    whole = rounded + lost
    part = whole - rounded
    return whole, (rounded - (whole - part)) + (lost - part)


add = kernel(_add)


def added(these: Floats, those: Floats) -> Floats:
    """`add` in NumPy, of each pair of columns."""
    sums = np.empty_like(these)
    with np.errstate(all="ignore"):
        pairs = _add(these[:, ::2], these[:, 1::2], those[:, ::2], those[:, 1::2])
    sums[:, ::2], sums[:, 1::2] = pairs
    return sums


def added_by_run(totals: Floats, starts: Ints) -> Floats:
    """The sum of each run of totals from one of `starts` to the next, in NumPy."""
    sums, sizes = totals[starts], np.diff(starts, append=len(totals))
    for place in range(1, sizes.max(initial=0) if totals.size else 0):
        runs = np.flatnonzero(sizes > place)
        sums[runs] = added(totals[starts[runs] + place], sums[runs])
    return sums


def _run_totals_in_numpy(values: Floats, starts: Ints) -> Floats:
    return added_by_run(np.column_stack([values + 0.0, np.zeros(len(values))]), starts)


def _nanoseconds(values: Floats, starts: Ints) -> float:
    return 30 * len(values) + 20_000 * float(np.diff(starts, append=len(values)).max(initial=0))


@unless_small(_run_totals_in_numpy, _nanoseconds)
@kernel
def run_totals(values: Floats, starts: Ints) -> Floats:
    """The total (runs x 2) of each run of values from one of `starts` to the next."""
    totals = np.empty((len(starts), 2))
    for run in range(len(starts)):
        total, rest = 0.0, 0.0
        for at in range(starts[run], starts[run + 1] if run + 1 < len(starts) else len(values)):
            total, rest = add(total, rest, values[at], 0.0)
        totals[run, 0], totals[run, 1] = total, rest
    return totals
