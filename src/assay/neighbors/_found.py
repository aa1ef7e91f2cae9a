"""The neighbours of many queries, end to end, and what is made from them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.options.declaration import check_choice


class Found(NamedTuple):
    """Query i has those from `offsets[i]` to `offsets[i + 1]`, by distance and then row."""

    distances: Floats
    indices: Ints
    offsets: Ints

    @classmethod
    def of_table(cls, distances: Floats, indices: Ints) -> Found:
        queries, k = indices.shape
        return cls(distances.ravel(), indices.ravel(), np.arange(queries + 1) * k)

    @classmethod
    def of_pairs(cls, queries: int, owners: Ints, indices: Ints, distances: Floats) -> Found:
        order = np.lexsort((indices, distances, owners))
        offsets = _offsets(np.bincount(owners, minlength=queries))
        return cls(distances[order].astype(np.float64), indices[order].astype(np.intp), offsets)

    @classmethod
    def joined(cls, parts: Iterable[Found]) -> Found:
        distances, indices, offsets = zip(*parts, strict=True)
        counts = np.concatenate([np.diff(each) for each in offsets])
        return cls(np.concatenate(distances), np.concatenate(indices), _offsets(counts))

    @property
    def queries(self) -> int:
        return len(self.offsets) - 1

    def owners(self) -> Ints:
        return np.repeat(np.arange(self.queries), np.diff(self.offsets))

    def where(self, kept: Bools) -> Found:
        return Found(self.distances[kept], self.indices[kept], _offsets(kept)[self.offsets])

    def first(self, k: int) -> Found:
        return self.where(np.arange(len(self.indices)) - self.offsets[self.owners()] < k)

    def without_selves(self) -> Found:
        return self.where(self.indices != self.owners())

    def ragged(self, values: Array) -> Array:
        """An array of each query's own array."""
        return np.fromiter(np.split(values, self.offsets[1:-1]), object, self.queries)

    def graph(self, mode: str, rows: int) -> Any:
        check_choice("mode", mode, "connectivity", "distance")
        values = self.distances if mode == "distance" else np.ones(len(self.indices))
        holder = csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix
        # Many consumers of graphs take only 32-bit indices.
        index = np.int32 if max(rows, len(values)) < 2**31 else np.int64
        layout = (values, self.indices.astype(index), self.offsets.astype(index))
        return holder(layout, shape=(self.queries, rows))

    def inverse_distances(self) -> Floats:
        """Rows identical to the query share its whole vote."""
        nearest = self.distances[self.offsets[self.owners()]]
        # As a share of the nearest row's weight, which cannot overflow.
        same = self.distances == nearest
        return np.divide(nearest, self.distances, out=np.ones(len(same)), where=~same)


def _offsets(counts: Array) -> Ints:
    return np.concatenate([[0], np.cumsum(counts)])
