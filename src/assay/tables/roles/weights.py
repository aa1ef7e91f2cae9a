"""Sampling weights mean the same on any scale, but their squares do not fit a float on all."""

from math import log10

import numpy as np

from assay.base.arrays import Floats
from assay.tables.roles.glance import Glance

_ORDINARY = (1e-30, 1e30)
# Scales are whole steps of so many digits, so that files of like weights get the same one.
_STEP = 50


def weight_scale(glance: Glance, name: str) -> float:
    """What to multiply them by. All the rows are read only if the first are out of the ordinary."""
    first = glance.numbers(name)
    if first is None or _ORDINARY[0] <= _largest(first) <= _ORDINARY[1]:
        return 1.0
    chunks = glance.table.chunks([name], [name])
    largest = max((_largest(chunk.readable_numbers(name)[0]) for chunk in chunks), default=0.0)
    if not largest or _ORDINARY[0] <= largest <= _ORDINARY[1]:
        return 1.0
    return float(f"1e{-_STEP * round(log10(largest) / _STEP)}")


def _largest(weights: Floats) -> float:
    return float(weights[np.isfinite(weights)].max(initial=0))
