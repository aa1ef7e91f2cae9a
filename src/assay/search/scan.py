"""The plain engine: measure every row."""

import numpy as np

from assay.base.arrays import Array, Bools, Floats
from assay.search.decorators import bare_kernel
from assay.search.exact import MetricSpace, is_among, measure, space_of
from assay.search.nearest import finish, offer
from assay.search.rows import Distance
from assay.search.vectors import at

_CACHED_BYTES = 1 << 17


class Scan:
    def __init__(self, rows: Array, distance: Distance) -> None:
        self._space, self._count = space_of(rows, distance), len(rows)
        self.batch = max(1, min(256, 200_000_000 // (len(rows) * (rows.shape[1] + 16))))

    def locality(self, queries: Floats) -> Array:
        return np.zeros(len(queries), np.int64)

    def search(self, queries: Floats, distances: Floats, rows: Array, among: Bools | None) -> None:
        _scan(self._space.only(among), self._count, queries, distances, rows)


@bare_kernel
def _scan(space: MetricSpace, count: int, queries: Floats, distances: Floats, rows: Array) -> None:
    k, step = distances.shape[1], _CACHED_BYTES // space.stride + 1
    for start in range(0, count, step):
        stop = start + step if start + step < count else count
        for i in range(queries.shape[0]):
            query = at(queries, i * space.width)
            best, best_rows = at(distances, i * k), at(rows, i * k)
            for row in range(start, stop):
                if is_among(space, row):
                    offer(best, best_rows, k, measure(space, row, query), row)
            if stop == count:
                finish(best, best_rows, k)


@bare_kernel
def measure_all(space: MetricSpace, queries: Floats, distances: Floats) -> None:
    for i in range(queries.shape[0]):
        for row in range(distances.shape[1]):
            distances[i, row] = measure(space, row, at(queries, i * space.width))
