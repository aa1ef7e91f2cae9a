"""Totals of targets that owe nothing to the order of adding.

A total is a pair: the nearest float, and what that leaves over. Its 106 bits hold the sum exactly
unless the largest total is some 1e15 times the smallest target, so rows and shards can be added
in any order, and a held-out row taken away without trace.
"""

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.base.jit import kernel


@kernel
def _two_sum(left: float, right: float) -> tuple[float, float]:
    """Knuth's: the rounded sum, and exactly what the rounding lost."""
    total = left + right
    part = total - left
    return total, (left - (total - part)) + (right - part)


@kernel
def add(total: float, rest: float, other: float, other_rest: float) -> tuple[float, float]:
    total, lost = _two_sum(total, other)
    return _two_sum(total, lost + (rest + other_rest))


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
