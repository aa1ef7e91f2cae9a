"""A learned distance: each value has a vector, and a row's point is the sum of its values'."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from assay.base.arrays import Array, Floats, Ints
from assay.knn.encoding.rows import blocks
from assay.knn.encoding.space import FeatureSpace, Queries


@dataclass(frozen=True, eq=False)
class ColumnMap:
    """One column's vectors: one at each of the rising `knots`, and a last for any other value.

    A number lies on the line between the knots on either side, or at the end knot if it is past
    it, and takes the last vector if it is blank. A category takes it if its code is no knot.
    """

    knots: Floats
    vectors: Floats
    categorical: bool

    def __call__(self, values: Array) -> Floats:
        # No BLAS, whose sums depend on the batch: equal rows must land on exactly equal points.
        at, beyond = self.locate(values)
        if self.categorical:
            return self.vectors.take(at, axis=0)
        placed: Floats = self._steps.take(at, axis=0)
        placed *= beyond[:, None]
        placed += self.vectors.take(at, axis=0)
        return placed

    def locate(self, values: Array) -> tuple[Ints, Floats]:
        """The vector that each value is at or past, and its share of the way to the next."""
        values, other = values.astype(np.float64), len(self.knots)
        if not other:
            return np.zeros(len(values), np.intp), np.zeros(len(values))
        if self.categorical:
            at = np.searchsorted(self.knots, values).clip(max=other - 1)
            return np.where(self.knots[at] == values, at, other), np.zeros(len(values))
        places = np.interp(values, self.knots, np.arange(other))
        places[np.isnan(values)] = other
        at = places.astype(np.intp)
        return at, places - at

    @cached_property
    def _steps(self) -> Floats:
        return np.diff(self.vectors, axis=0, append=self.vectors[-1:])


@dataclass(frozen=True, eq=False)
class LearnedSpace(FeatureSpace):
    """Euclidean distance between sums of vectors. `weights` only tell each column's spread."""

    maps: tuple[ColumnMap, ...] = field(kw_only=True)

    @property
    def width(self) -> int:
        return int(self.maps[0].vectors.shape[1])

    @cached_property
    def mismatch(self) -> Floats:
        return np.zeros(self.width)

    @property
    def tolerance(self) -> float:
        return (self.width + 16) * float(np.finfo(np.float64).eps)

    def points(self, values: Array) -> Floats:
        points = np.zeros((len(values), self.width))
        for part in blocks(len(values), self.width, 1 << 16):
            for column in self.active.tolist():
                points[part] += self.maps[column](values[part, column])
        return points

    def encode(self, values: Array, units: Ints | None = None) -> Queries:
        return Queries(self.points(values), np.zeros(len(values)), units)

    def gaps(self, query: Array, others: Array) -> Floats:
        gaps = np.zeros(others.shape)
        for column in self.active.tolist():
            gaps[:, column] = np.linalg.norm(self._apart(column, query, others), axis=1)
        return gaps

    def terms(self, query: Array, other: Array) -> Floats:
        """Each column's part of the squared distance: its own step times the whole step.

        They add up to it exactly. One is negative where it offsets what other columns do.
        """
        steps = np.zeros((len(query), self.width))
        for column in self.active.tolist():
            steps[column] = self._apart(column, query, other[None])[0]
        return np.asarray((steps * steps.sum(axis=0)).sum(axis=1))

    def with_spreads(self, values: Array) -> LearnedSpace:
        """With `weights` measured on these rows."""
        weights = np.zeros(len(self.maps))
        for column in self.active.tolist():
            spread = np.sqrt(self.maps[column](values[:, column]).var(axis=0).sum())
            # A column in use stays so, however little it moves these rows.
            weights[column] = max(spread, 1e-12)
        return replace(self, weights=weights)

    def stretched(self, factor: float) -> LearnedSpace:
        maps = tuple(replace(each, vectors=each.vectors * factor) for each in self.maps)
        return replace(self, maps=maps)

    def _apart(self, column: int, query: Array, others: Array) -> Floats:
        vectors = self.maps[column]
        return vectors(others[:, column]) - vectors(query[column : column + 1])
