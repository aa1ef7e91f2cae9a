"""What scaling needs to know of each column. Row order does not touch a bit of it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from assay.base.arrays import Bools, Floats
from assay.knn.rows import Matrix, blocks

_QUANTILES = 65


class Profile(NamedTuple):
    """By column, after blanks have become the median. `quantiles` run from lowest to highest."""

    median: Floats
    mean: Floats
    deviation: Floats
    quantiles: Floats
    whole: Bools

    @classmethod
    def of(cls, values: Matrix) -> Profile:
        parts = [
            _describe(values[:, part]) for part in blocks(values.shape[1], len(values), 1 << 21)
        ]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def ranks(self, column: int, values: Floats) -> Floats:
        """The share of training rows below each value, counting equal ones half."""
        knots, first, count = np.unique(
            self.quantiles[column], return_index=True, return_counts=True
        )
        return np.interp(values, knots, (first + (count - 1) / 2) / (_QUANTILES - 1))


def _describe(values: Matrix) -> Profile:
    columns = np.array(values.T, order="C")
    # The stable sort is a radix sort for single bytes, and far slower for anything wider.
    columns.sort(kind="stable" if columns.itemsize == 1 else None)
    columns = columns.astype(np.float64, copy=False)
    count, each = columns.shape[1], np.arange(len(columns))
    gappy = np.flatnonzero(np.isnan(columns[:, -1]))
    known = np.full(len(columns), count)
    known[gappy] = (~np.isnan(columns[gappy])).sum(axis=1)
    whole = values.dtype.kind in "iu" or ~(np.floor(columns) < columns).any(axis=1)
    median = np.nan_to_num(columns[each, (known - 1) // 2] / 2 + columns[each, known // 2] / 2)
    columns[gappy] = np.sort(
        np.where(np.isnan(columns[gappy]), median[gappy, None], columns[gappy])
    )
    quantiles = columns[:, np.linspace(0, count - 1, _QUANTILES).round().astype(int)]
    # A power of two near the spread keeps the squares clear of overflow and underflow.
    size = np.ldexp(1.0, np.frexp(quantiles[:, -1] / 2 - quantiles[:, 0] / 2)[1] - 1)
    columns /= size[:, None]
    columns -= (median / size)[:, None]
    shift = columns.mean(axis=1)
    columns -= shift[:, None]
    deviation = np.sqrt(np.square(columns, out=columns).mean(axis=1)) * size
    return Profile(median, median + shift * size, deviation, quantiles, np.full(len(each), whole))
