"""Coordinates in which rows are never much farther apart than their true distance.

The tree and the screen work in these. If a row is within distance t of a query, their coordinates
are within `reach(t)` of each other in the plain 1-, 2- or largest-value norm.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Array, Floats
from assay.options.knn import INNER_PRODUCT
from assay.search.decorators import bare_kernel, inlined, outlined
from assay.search.exact import read, read_eight
from assay.search.rows import STORED_TYPES, Distance, chunks
from assay.search.vectors import at, larger, load, multiply_add, splat, store, total

_NO_AMOUNTS = np.zeros(0)
# Below this length, the products of a row may be lost to underflow.
_SHORTEST = 1e-100


class Bound(NamedTuple):
    norm: float
    stretch: float
    chord: bool
    # Above 0 for an inner product: what rounding can add to the squared gap of its coordinates.
    product_error: float = 0.0


class RawRows(NamedTuple):
    """Stored rows, and how they become coordinates."""

    address: int
    kind: int
    columns: int
    itemsize: int
    unit: bool
    amounts: Floats


@inlined
def reach(bound: Bound, distance: float, slack: float) -> Any:
    if bound.product_error:
        # Here `slack` is 1 over the largest that the query's product can be, or 0 if unknown.
        square = 2 + 2 * distance * slack if slack else math.inf
        return bound.stretch * math.sqrt(larger(square, 0.0) + bound.product_error)
    return bound.stretch * (math.sqrt(2 * distance) if bound.chord else distance) + slack


class Coordinates:
    """The columns themselves, padded with zeros to `width`.

    Cosine rows get length 1. A category code becomes one of two values, by its parity.
    """

    def __init__(self, distance: Distance, columns: int, norm: float, width: int) -> None:
        self.width, self._distance = width, distance
        rounding = (columns + 1024) * 2.0**-40 / min(distance.p, 1)
        stretch = columns ** max(0, 1 / norm - 1 / distance.p) * (1 + rounding)
        self.bound = Bound(norm, stretch, distance.name == "cosine")
        self.slack = (columns + 8) * 2.0**-42 if self.bound.chord else 1e-300

    def of(self, rows: Array, which: Array | None = None) -> tuple[Floats, Floats]:
        """The coordinates of C-ordered rows, or of some of them, and the slack of each."""
        which = np.arange(len(rows)) if which is None else which
        points = np.empty((len(which), self.width))
        _place(self.source(rows), which, points)
        return points, np.full(len(which), self.slack)

    def source(self, rows: Array) -> RawRows:
        amounts = _NO_AMOUNTS if self._distance.mismatch is None else self._distance.mismatch
        stored = rows.ctypes.data, STORED_TYPES.index(rows.dtype), rows.shape[1], rows.itemsize
        return RawRows(*stored, self.bound.chord, amounts)

    def leading(self, rows: Array, which: Array | None = None) -> Floats:
        """At least the columns of `of` that are worth splitting the rows by."""
        return self.of(rows, which)[0]

    def of_queries(self, queries: Array) -> tuple[Floats, Floats]:
        return self.of(queries)

    def leading_of_queries(self, queries: Array) -> Floats:
        return self.leading(queries)


class ProductCoordinates(Coordinates):
    """Rows are shrunk into the unit ball, and lifted onto its surface by one more coordinate.

    A query gets length 1 and is not lifted, so the larger a product, the smaller the gap.
    """

    def __init__(self, distance: Distance, rows: Array, norm: float, width: int) -> None:
        self._columns = rows.shape[1]
        super().__init__(distance, self._columns + 1, norm, width)
        self.bound = self.bound._replace(product_error=(self._columns + 8) * 2.0**-44)
        lengths = (_lengths(self._plain(rows[part], None)).max() for part in chunks(rows))
        self._longest = max(*lengths, _SHORTEST)

    def of(self, rows: Array, which: Array | None = None) -> tuple[Floats, Floats]:
        points = self._plain(rows, which)
        points /= self._longest
        points[:, self._columns] = np.sqrt((1 - np.square(_lengths(points))).clip(0))
        return points, np.zeros(len(points))

    def of_queries(self, queries: Array) -> tuple[Floats, Floats]:
        points = self._plain(queries, None)
        lengths = _lengths(points)
        divisors = lengths.clip(_SHORTEST)
        scales = np.where(lengths > _SHORTEST, 1 / (divisors * self._longest), 0.0)
        return points / divisors[:, None], scales

    def leading_of_queries(self, queries: Array) -> Floats:
        return self.of_queries(queries)[0]

    def _plain(self, rows: Array, which: Array | None) -> Floats:
        """As if every category matched, which can only raise a product."""
        points, amounts = super().of(rows, which)[0], self._distance.mismatch
        if amounts is not None:
            points[:, np.flatnonzero(amounts)] = amounts[amounts > 0]
        return points


def coordinates_of(
    rows: Array, distance: Distance, norm: float, padded: Callable[[int], int]
) -> Coordinates:
    """`padded` gives the width that an engine wants for a number of coordinates."""
    columns = rows.shape[1]
    if distance.name == INNER_PRODUCT:
        return ProductCoordinates(distance, rows, norm, padded(columns + 1))
    return Coordinates(distance, columns, norm, padded(columns))


def _lengths(points: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", points, points)))


@bare_kernel
def _place(source: RawRows, which: Array, points: Floats) -> None:
    width = points.shape[1]
    for i in range(which.size):
        place_row(source, which[i], at(points, i * width), width)


@inlined
def place_row(source: RawRows, row: int, point: Any, width: int) -> None:
    address, kind, columns, itemsize, unit, amounts = source
    x = address + row * columns * itemsize
    for j in range(0, columns - 7, 8):
        store(point, j, read_eight(x, kind, j))
    for j in range(columns & -8, width):
        point[j] = read(x, kind, j) if j < columns else 0.0
    for j in range(amounts.size):
        if amounts[j] > 0:
            even = -amounts[j] if unit else 0.0
            point[j] = amounts[j] if np.floor(point[j] / 2) * 2 != point[j] else even
    if unit:
        _normalise(point, width)
        for j in range(amounts.size):
            # Two categories are at right angles, and not opposite.
            point[j] *= math.sqrt(0.5) if amounts[j] > 0 else 1.0


@outlined
def _normalise(point: Any, width: int) -> None:
    while True:
        many, few = splat(0.0, 16), splat(0.0, 4)
        for j in range(0, width - 15, 16):
            many = multiply_add(load(point, j, 16), load(point, j, 16), many)
        for j in range(width & -16, width, 4):
            few = multiply_add(load(point, j, 4), load(point, j, 4), few)
        squares = total(many) + total(few)
        if 1e-200 < squares < 1e200:
            factor = 1 / math.sqrt(squares)
            break
        size = 0.0
        for j in range(width):
            size = larger(size, abs(point[j]))
        if size == 0:
            return
        _scale(point, width, 2.0**-300 if size > 1 else 2.0**300)
    _scale(point, width, factor)


@inlined
def _scale(point: Any, width: int, factor: float) -> None:
    for j in range(0, width, 4):
        store(point, j, load(point, j, 4) * splat(factor, 4))
