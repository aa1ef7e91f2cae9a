"""How rows become points: blanks filled, columns scaled and weighted, categories compared."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.base.errors import InputError
from assay.base.jit import kernel
from assay.base.messages import Message
from assay.base.threads import run_on_threads
from assay.knn.encoding.rows import UNSEEN, Schema, blocks
from assay.knn.small_jobs import unless_small
from assay.options.knn import INNER_PRODUCT

_QUANTILES = 65
_EPSILON = float(np.finfo(np.float64).eps)
_POWERS = {"euclidean": 2.0, "cosine": 2.0, "chebyshev": np.inf}
# Up to here a product spreads its categories over a coordinate each, which screens rows better.
_MOST_SPREAD = 128


class ColumnStatistics(NamedTuple):
    """By column, after blanks have become the median. `quantiles` run from lowest to highest."""

    median: Floats
    mean: Floats
    deviation: Floats
    quantiles: Floats
    whole: Bools

    @classmethod
    def of(cls, values: Array, threads: int | None) -> ColumnStatistics:
        runs = blocks(values.shape[1], len(values), 1 << 21)
        parts = run_on_threads(lambda run: _describe(values[:, run]), runs, threads)
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def ranks(self, column: int, values: Floats) -> Floats:
        """The share of training rows below each value, counting equal ones half."""
        knots, first, count = np.unique(
            self.quantiles[column], return_index=True, return_counts=True
        )
        return np.interp(values, knots, (first + (count - 1) / 2) / (_QUANTILES - 1))


def _describe(values: Array) -> ColumnStatistics:
    columns: Array = np.empty(values.shape[::-1], values.dtype)
    for part in blocks(len(values), values.shape[1], 1 << 15):
        columns[:, part] = values[part].T
    # The stable sort is a radix sort for single bytes, and far slower for anything wider.
    columns.sort(kind="stable" if columns.itemsize == 1 else None)
    count, each = columns.shape[1], np.arange(len(columns))
    gappy = np.flatnonzero(np.isnan(columns[:, -1]))
    known = np.full(len(columns), count)
    known[gappy] = (~np.isnan(columns[gappy])).sum(axis=1)
    whole = values.dtype.kind in "iu" or ~(np.floor(columns) < columns).any(axis=1)
    middle = columns[each, [(known - 1) // 2, known // 2]].astype(np.float64)
    median = np.nan_to_num(middle[0] / 2 + middle[1] / 2)
    if len(gappy):
        columns = columns.astype(np.float64, copy=False)
        filled = np.where(np.isnan(columns[gappy]), median[gappy, None], columns[gappy])
        columns[gappy] = np.sort(filled)
    places = np.linspace(0, count - 1, _QUANTILES).round().astype(int)
    quantiles = columns[:, places].astype(np.float64)
    # A power of two near the spread keeps the squares clear of overflow and underflow.
    size = np.ldexp(1.0, np.frexp(quantiles[:, -1] / 2 - quantiles[:, 0] / 2)[1] - 1)
    shift, variance = np.empty((2, len(columns)))
    for part in blocks(len(columns), count, 1 << 15):
        apart = np.divide(columns[part], size[part, None], dtype=np.float64)
        apart -= (median / size)[part, None]
        shift[part] = apart.mean(axis=1)
        apart -= shift[part, None]
        variance[part] = np.square(apart, out=apart).mean(axis=1)
    mean, deviation = median + shift * size, np.sqrt(variance) * size
    return ColumnStatistics(median, mean, deviation, quantiles, np.full(len(each), whole))


@dataclass(frozen=True, eq=False)
class Queries:
    """Encoded rows. `slack` bounds how far rounding can have moved each one's distances."""

    points: Floats
    slack: Floats
    # Training rows of a query's own unit (see `TrainingRows.units`) are hidden from it.
    units: Ints | None = None
    # In a pass over all the training rows, the index of the first of this run of them.
    first_row: int | None = None

    def __len__(self) -> int:
        return len(self.points)

    def take(self, which: Ints | slice) -> Queries:
        if isinstance(which, slice) and which == slice(None):
            return self
        units = None if self.units is None else self.units[which]
        return Queries(self.points[which], self.slack[which], units)


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """A distance between rows. Two different categories are `weights[column]` apart."""

    schema: Schema
    statistics: ColumnStatistics
    distance: str
    p: float | None
    scale: str
    # By column; 0 leaves it out.
    weights: Floats
    # Orthonormal directions (numeric columns x components) that stand in for those columns.
    projection: Floats | None = None

    @cached_property
    def numeric(self) -> Ints:
        return np.flatnonzero((self.weights > 0) & ~self.schema.categorical)

    @cached_property
    def categorical(self) -> Ints:
        return np.flatnonzero((self.weights > 0) & self.schema.categorical)

    @property
    def active(self) -> Ints:
        return np.flatnonzero(self.weights)

    @property
    def feature_count(self) -> int:
        """How many columns count, a vector being one."""
        columns = (self.schema.columns[at] for at in self.active)
        return len({column.vector or column.name for column in columns})

    @property
    def power(self) -> float:
        return self.p or _POWERS.get(self.distance, 1.0)

    @property
    def tolerance(self) -> float:
        """The relative rounding error of a sum over the columns. A product's is all slack."""
        return 0.0 if self.distance == INNER_PRODUCT else (len(self.active) + 16) * _EPSILON

    @cached_property
    def origin_and_unit(self) -> tuple[Floats, Floats]:
        """By column: what is taken from a value (or its rank), and what the rest is divided by."""
        statistics = self.statistics
        low, high = statistics.quantiles[:, 0], statistics.quantiles[:, -1]
        if self.scale == "standard":
            origin, unit = statistics.mean, statistics.deviation
        elif self.scale == "range":
            origin, unit = low, high - low
        elif self.scale == "rank":
            # Ranks spread evenly over 0..1 then have a standard deviation of 1.
            origin, unit = np.full(len(low), 0.5), np.full(len(low), 12**-0.5)
        else:
            return np.zeros(len(low)), np.ones(len(low))
        origin, unit = origin.copy(), unit.copy()
        for at in self.schema.vectors.values():
            # One unit for all of a vector, which as a whole then spreads as far as one column.
            if self.scale == "rank":
                origin[at], unit[at] = statistics.mean[at], statistics.deviation[at]
            if largest := unit[at].max():
                unit[at] = largest * np.linalg.norm(unit[at] / largest, self.power)
        return origin, np.where(unit > 0, unit, 1.0)

    @cached_property
    def _spread(self) -> dict[int, int]:
        """In a product each category is an axis. Those that get a coordinate each, by column."""
        sizes = {int(at): len(self.schema.columns[at].categories) for at in self.categorical}
        is_product = self.distance in ("cosine", INNER_PRODUCT)
        return sizes if is_product and sum(sizes.values()) <= _MOST_SPREAD else {}

    @cached_property
    def mismatch(self) -> Floats:
        """By coordinate: 0 for a number, or how far apart two category codes are."""
        numbers = len(self.numeric) if self.projection is None else self.projection.shape[1]
        if self._spread:
            return np.zeros(numbers + sum(size + 1 for size in self._spread.values()))
        return np.concatenate([np.zeros(numbers), self.weights[self.categorical]])

    def scaled(self, values: Array) -> Floats:
        """The numeric columns in use: filled, scaled and weighted."""
        at = self.numeric
        chosen = values if len(at) == values.shape[1] else np.take(values, at, axis=1)
        numbers = chosen.astype(np.float64, order="C")
        if values.dtype.kind == "f":
            np.copyto(numbers, self.statistics.median[at], where=np.isnan(numbers))
        if self.scale == "rank":
            for place, column in enumerate(at):
                if self.schema.columns[column].vector is None:
                    numbers[:, place] = self.statistics.ranks(column, numbers[:, place])
        if self.scale != "none" or (self.weights[at] != 1).any():
            origin, unit = self.origin_and_unit
            with np.errstate(over="call", call=_refuse_overflow):
                numbers -= origin[at]
                numbers /= unit[at] / self.weights[at]
        return numbers

    def points(self, values: Array) -> Array:
        """Coordinates whose plain distance is the distance between the rows."""
        untouched = self.scale == "none" and self.projection is None and not self._spread
        if untouched and values.dtype.kind in "iu" and np.isin(self.weights, (0, 1)).all():
            order = np.concatenate([self.numeric, self.categorical])
            in_order = np.array_equal(order, np.arange(values.shape[1]))
            return values if in_order else np.take(values, order, axis=1)
        points = np.empty((len(values), len(self.mismatch)))
        for part in blocks(len(values), values.shape[1], 1 << 17):
            self._place(values[part], self.scaled(values[part]), points[part])
        return points

    def encode(self, values: Array, units: Ints | None = None) -> Queries:
        points, slack = np.empty((len(values), len(self.mismatch))), np.empty(len(values))
        for part in blocks(len(values), values.shape[1], 1 << 17):
            numbers = self.scaled(values[part])
            self._place(values[part], numbers, points[part])
            slack[part] = self._slack(numbers)
        return Queries(points, slack, units)

    def products(self, query: Array, others: Array) -> Floats:
        """Each column's part in the inner product of `query` with each of `others`."""
        both, products, at = np.vstack([query, others]), np.zeros(others.shape), self.categorical
        numbers = self.scaled(both)
        products[:, self.numeric] = numbers[1:] * numbers[0]
        products[:, at] = (both[1:, at] == both[0, at]) * self.weights[at] ** 2
        return products

    def gaps(self, query: Array, others: Array) -> Floats:
        """How far each of `others` is from `query` in each column, as the distance sees it."""
        both = np.vstack([query, others])
        numbers, height = self.scaled(both), np.ones((len(both), 1))
        if self.distance == "cosine":
            amounts = np.tile(self.weights[self.categorical], (len(both), 1))
            lengths = np.linalg.norm(np.hstack([numbers, amounts]), axis=1, keepdims=True)
            height = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
            numbers *= height
        apart = numbers[1:] - numbers[0]
        if self.projection is not None:
            apart = apart @ self.projection @ self.projection.T
        gaps, at = np.zeros(others.shape), self.categorical
        gaps[:, self.numeric] = apart != 0 if self.distance == "hamming" else np.abs(apart)
        unlike = np.hypot(height[1:], height[0]) if self.distance == "cosine" else 1.0
        differs = both[1:, at] != both[0, at]
        gaps[:, at] = np.where(differs, unlike, np.abs(height[1:] - height[0])) * self.weights[at]
        return gaps

    def plain(self) -> FeatureSpace:
        """Without what tuning did: weights, components and ranks all hide some differences."""
        scale = self.scale if self.scale in ("range", "none") else "standard"
        schema = self.schema
        # By a product, a long row is near to all and a short one is not even near itself.
        distance = "euclidean" if self.distance == INNER_PRODUCT else self.distance
        return FeatureSpace(schema, self.statistics, distance, self.p, scale, schema.even_weights)

    def with_components(self, values: Array, share: float) -> FeatureSpace:
        """With the fewest principal components that keep this share of the variance."""
        numbers = self.scaled(values)
        numbers -= numbers.mean(axis=0)
        if len(numbers) < numbers.shape[1]:
            _, sizes, rows = np.linalg.svd(numbers, full_matrices=False)
            variances, directions = sizes**2, rows.T
        else:
            variances, directions = (a[..., ::-1] for a in np.linalg.eigh(numbers.T @ numbers))
        count = np.searchsorted(np.cumsum(variances.clip(0)), share * variances.sum()) + 1
        return replace(self, projection=np.ascontiguousarray(directions[:, :count]))

    def _place(self, values: Array, numbers: Floats, points: Floats) -> None:
        if self.projection is not None:
            numbers = _project(numbers, self.projection)
        start = numbers.shape[1]
        points[:, :start] = numbers
        if not self._spread:
            points[:, start:] = values[:, self.categorical]
        for at, size in self._spread.items():
            is_value = values[:, at, None] == np.arange(UNSEEN, size)
            points[:, start : start + size + 1] = is_value * self.weights[at]
            start += size + 1

    def _slack(self, numbers: Floats) -> Floats:
        if self.distance == "hamming":
            return np.zeros(len(numbers))
        at, (origin, unit) = self.numeric, self.origin_and_unit
        if self.distance == INNER_PRODUCT:
            largest = np.abs(self.statistics.quantiles[at]).max(axis=1, initial=0)
            return np.asarray((len(at) + 16) * _EPSILON * (np.abs(numbers) * largest).sum(axis=1))
        fractional = ~self.statistics.whole[at]
        if self.scale == "rank":
            origin, unit = self.statistics.mean, np.maximum(self.statistics.deviation, 1e-300)
        # A decimal was rounded when it was read, at its own size; scaling rounds at the new size.
        # Whole numbers that are left as they are were never rounded.
        read = (np.abs(origin[at]) / unit[at] * self.weights[at])[fractional].sum()
        rounded = fractional | (self.scale != "none") | (self.weights[at] != 1)
        rounded |= self.projection is not None
        error = 8 * _EPSILON * (read + (np.abs(numbers) * rounded).sum(axis=1))
        if self.distance != "cosine":
            return np.asarray(error)
        size = np.abs(numbers).max(axis=1, initial=0)
        return np.asarray(error / np.maximum(size, 1e9 * error + 1e-300) + self.tolerance)


def _refuse_overflow(*_: object) -> None:
    raise InputError(
        "A value is too far from the training rows to be scaled: over 1e308 times its column's "
        + Message("spread. Correct it, or use {--scale rank}.")
    )


def _project_in_numpy(numbers: Floats, projection: Floats) -> Floats:
    points = np.zeros((len(numbers), projection.shape[1]))
    with np.errstate(all="ignore"):
        for column, direction in zip(numbers.T, projection, strict=True):
            points += column[:, None] * direction
    return points


@unless_small(_project_in_numpy, lambda numbers, by: (2 * len(numbers) + 500) * by.size)
@kernel
def _project(numbers: Floats, projection: Floats) -> Floats:
    # Not BLAS, whose sums depend on the batch: equal rows must land on exactly equal points.
    points = np.zeros((numbers.shape[0], projection.shape[1]))
    for row in range(numbers.shape[0]):
        point = points[row]
        for column in range(numbers.shape[1]):
            value, direction = numbers[row, column], projection[column]
            for component in range(len(point)):
                point[component] += value * direction[component]
    return points
