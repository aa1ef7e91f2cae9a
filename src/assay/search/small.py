"""Small searches: a scan in NumPy, which ends before Numba would have loaded."""

import math

import numpy as np

from assay.base.arrays import Array, Floats
from assay.search.rows import NO_ROW, Distance
from assay.search.uncompiled import distance_table

_MOST_VALUES = 1 << 20
_PAIRS_AT_ONCE, _VALUES_AT_ONCE = 1 << 13, 1 << 22


class Allowance:
    """The time that a process may spend on searches in NumPy, by an estimate in nanoseconds.

    The first search that does not fit loads the kernels, which are faster, and ends the allowance.
    """

    def __init__(self, each: float = 5e8, in_all: float = 1.5e9) -> None:
        self._each, self._left = each, in_all

    def covers(self, rows: Array) -> bool:
        """Whether some search of these rows may yet fit."""
        return self._left > 0 and rows.size <= _MOST_VALUES

    def spend(self, rows: Array, queries: int, distance: Distance) -> bool:
        """Take the cost of a search, if it fits."""
        uses_pow = distance.name == "minkowski" and distance.p not in (3, 4)
        width, pairs = rows.shape[1], len(rows) * queries
        return self.take(pairs * (width * (20 if uses_pow else 1.2) + 15) + 1000 * width + 50_000)

    def take(self, cost: float) -> bool:
        """Take the cost of any work that a kernel would otherwise do, if it fits."""
        self._left = self._left - cost if cost <= self._each else 0
        return self._left > 0

    def end(self) -> None:
        self._left = 0


allowance = Allowance()


class SmallScan:
    def __init__(self, rows: Array, distance: Distance) -> None:
        self._columns, self._distance = np.ascontiguousarray(rows.T, np.float64), distance
        self._step = math.ceil(min(_PAIRS_AT_ONCE / len(rows), _VALUES_AT_ONCE / rows.size))

    def pairwise(self, queries: Array) -> Floats:
        table = np.empty((len(queries), self._columns.shape[1]))
        for start in range(0, len(queries), self._step):
            asked = np.asarray(queries[start : start + self._step], np.float64)
            table[start : start + self._step] = distance_table(self._columns, asked, self._distance)
        return table

    def nearest(self, queries: Array, k: int, radii: Floats) -> tuple[Floats, Array]:
        """Rows beyond a query's radius are given as NO_ROW."""
        distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        step = 16 * self._step
        for part in (slice(start, start + step) for start in range(0, len(queries), step)):
            distances[part], rows[part] = _smallest(self.pairwise(queries[part]), k)
        return distances, np.where(distances <= radii[:, None], rows, NO_ROW)


def _smallest(table: Floats, k: int) -> tuple[Floats, Array]:
    """Each line's k smallest values and their places, ordered by value and then place."""
    edges = np.partition(table, k - 1, axis=1)[:, k - 1, None]
    lines, places = np.divmod(np.flatnonzero(table <= edges), table.shape[1])
    values = table[lines, places]
    if len(values) > len(table) * k:  # Of the ties at the edge, the first are kept.
        tied = values == edges[lines, 0]
        ties, ends = np.cumsum(tied), np.cumsum(counts := np.bincount(lines))
        kept = ~tied | (ties <= (ties[ends - 1] - (counts - k))[lines])
        values, places = values[kept], places[kept]
    values, places = values.reshape(-1, k), places.reshape(-1, k)
    order = np.argsort(values, axis=1, kind="stable")
    return np.take_along_axis(values, order, 1), np.take_along_axis(places, order, 1)
