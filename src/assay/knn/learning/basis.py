"""The features that a map is learnt on: ramps between a number's quantiles, and indicators.

Each is a function of one column, so any linear map of them is a vector for each value.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from assay.base.arrays import Array, Floats, Ints
from assay.knn.encoding.hashing import column_hashes
from assay.knn.encoding.learned import ColumnMap, LearnedSpace
from assay.knn.encoding.space import FeatureSpace
from assay.options.knn import LEARNED

_MOST_PIECES = 24
# Shared among the columns, so that a step of learning costs much the same on any table.
_RAMPS, _INDICATORS = 768, 1536
# The size of each kind of feature, which is how readily learning takes it up.
_RAMP, _RANK, _STANDARD_SCORE, _INDICATOR = 2.5, 1.5, 0.2, 0.7
_FURTHEST_SCORE = 5


class Placed(NamedTuple):
    """Rows' features, as where each value lies among the knots, and each knot's features."""

    # Rows x columns with features: the knot below, and the share of the way to the next.
    below: Array
    beyond: Array
    # For each feature that is not 0 at a knot: the knot, the feature and its amount.
    knots: Ints
    features: Ints
    amounts: Array
    # Each feature's place among those columns.
    columns: Ints
    knot_count: int
    # The sum of the features' variances.
    variance: float


@dataclass(frozen=True, eq=False)
class Basis:
    """By column, a map from its values to its features."""

    plain: FeatureSpace
    maps: tuple[ColumnMap, ...]
    # The columns in the order of their features, which the table's own order does not affect.
    order: Ints

    @classmethod
    def of(cls, plain: FeatureSpace, values: Array) -> Basis:
        schema = plain.schema
        numbers = int(np.count_nonzero(schema.used & ~schema.categorical))
        pieces = int(np.clip(_RAMPS // max(numbers, 1), 1, _MOST_PIECES))
        counts = {
            int(at): np.unique(values[:, at].astype(np.float64), return_counts=True)
            for at in np.flatnonzero(schema.used & schema.categorical)
        }
        least = _least_count([count for _, count in counts.values()])
        maps = []
        for at, column in enumerate(schema.columns):
            if not column.used:
                maps.append(_no_features())
            elif at in counts:
                maps.append(_indicators(*counts[at], least))
            else:
                centre, unit = plain.statistics.median[at], plain.statistics.deviation[at]
                maps.append(_ramps(values[:, at].astype(np.float64), pieces, centre, unit))
        return cls(plain, tuple(maps), np.argsort(column_hashes(values, 0), kind="stable"))

    @property
    def sizes(self) -> Ints:
        """How many features each column has, in `order`."""
        return np.array([self.maps[at].vectors.shape[1] for at in self.order])

    def place(self, values: Array) -> Placed:
        used, sizes = self.order[self.sizes > 0].tolist(), self.sizes[self.sizes > 0]
        shape = (len(values), len(used))
        below, beyond = np.empty(shape, np.int32), np.empty(shape, np.float32)
        entries, knot_count, variance = [np.empty((3, 0))], 0, 0.0
        for column, (at, start) in enumerate(zip(used, np.cumsum(sizes) - sizes, strict=True)):
            vectors = self.maps[at].vectors
            knot, beyond[:, column] = self.maps[at].locate(values[:, at])
            below[:, column] = knot_count + knot
            knots, features = np.nonzero(vectors)
            entries.append(
                np.stack([knot_count + knots, start + features, vectors[knots, features]])
            )
            shares = np.bincount(knot, minlength=len(vectors)) / len(knot)
            variance += float((shares @ np.square(vectors - shares @ vectors)).sum())
            knot_count += len(vectors)
        knots, features, amounts = np.hstack(entries)
        sparse = (knots.astype(np.int64), features.astype(np.int64), amounts.astype(np.float32))
        columns = np.repeat(np.arange(len(used)), sizes)
        return Placed(below, beyond, *sparse, columns, knot_count, variance)

    def space(self, matrix: Array) -> LearnedSpace:
        """The space of the features times `matrix`."""
        plain, maps = self.plain, list(self.maps)
        for at, own in zip(self.order, np.split(matrix, np.cumsum(self.sizes)[:-1]), strict=True):
            maps[at] = replace(maps[at], vectors=maps[at].vectors @ own.astype(np.float64))
        weights = plain.schema.used.astype(np.float64)
        return LearnedSpace(
            plain.schema, plain.statistics, "euclidean", None, LEARNED, weights, maps=tuple(maps)
        )


def _no_features() -> ColumnMap:
    return ColumnMap(np.empty(0), np.empty((1, 0)), False)


def _least_count(counts: list[Ints]) -> int:
    """The rows that a category needs to have a vector of its own."""
    falling = np.sort(np.concatenate([np.empty(0, np.int64), *counts]))[::-1]
    return int(falling[_INDICATORS]) + 1 if len(falling) > _INDICATORS else 2


def _indicators(codes: Floats, counts: Ints, least: int) -> ColumnMap:
    """A rare or unseen category is the average of the others."""
    codes, counts = codes[counts >= least], counts[counts >= least]
    vectors = np.vstack([np.eye(len(codes)), counts / max(counts.sum(), 1)])
    return ColumnMap(codes, vectors * _INDICATOR, True)


def _ramps(values: Floats, pieces: int, centre: float, unit: float) -> ColumnMap:
    """A blank is the median, with an indicator if any of these rows has one."""
    blank = np.isnan(values)
    if blank.all():
        return _no_features()
    knots = _knots(values[~blank], pieces)
    steps = len(knots) - 1
    with np.errstate(over="ignore"):
        scores = ((knots - centre) / (unit or 1)).clip(-_FURTHEST_SCORE, _FURTHEST_SCORE)
    at_knots = np.linspace(0, _RANK, len(knots))[:, None]
    if steps > 1:
        ramps = np.tri(len(knots), steps, -1) * _RAMP / np.sqrt(steps)
        at_knots = np.column_stack([at_knots, scores * _STANDARD_SCORE, ramps])
    at_centre = [np.interp(centre, knots, feature) for feature in at_knots.T]
    vectors = np.vstack([at_knots, at_centre])
    if blank.any():
        vectors = np.column_stack([vectors, np.arange(len(vectors)) == len(knots)])
    return ColumnMap(knots, vectors, False)


def _knots(values: Floats, pieces: int) -> Floats:
    """Quantiles. No value counts for more than a piece, or a mostly zero column would get one."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= pieces + 1:
        return distinct
    reached = np.cumsum(counts.clip(max=max(len(values) // pieces, 1)))
    return np.unique(distinct[np.searchsorted(reached, np.linspace(0, reached[-1], pieces + 1))])
