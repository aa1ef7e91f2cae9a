"""Searching all the training rows: at once, a shard at a time, or on Dask's workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from assay.base.arrays import Array, Floats, Ints
from assay.base.progress import progress
from assay.knn.encoding.rows import TrainingRows, blocks
from assay.knn.encoding.space import FeatureSpace, Queries
from assay.knn.voting.neighborhood import Neighborhood, SearchDepth, merge
from assay.knn.voting.shards import Shard, ShardSearch
from assay.options.knn import Resources

# What a searchable row costs besides its coordinates, in float64 cells.
_ROW_OVERHEAD = 12
_BATCH_WORK, _LEAST_BATCH = 250_000_000_000, 1024
# A search of all the rows at once shows no progress, so it is held to some seconds.
_MOST_WORK_AT_ONCE = 16 * _BATCH_WORK


@dataclass(frozen=True, eq=False)
class NeighborFinder:
    """All the training rows. Those that fit in the memory allowed stay ready between searches.

    Past that, each search encodes one shard after another and merges what they find.
    """

    space: FeatureSpace
    rows: TrainingRows
    resources: Resources

    def reach(self, depth: int, listed: bool) -> SearchDepth:
        classes, weighted = self.space.schema.has_classes, self.rows.weights is not None
        return SearchDepth(depth, listed, classes, self.space.tolerance, weighted)

    def find(self, queries: Queries, reach: SearchDepth) -> Neighborhood:
        if self._asks_of_all(len(queries), queries.units, reach.depth):
            queries = replace(queries, first_row=0)
        return self._searched(queries, partial(Shard.find, reach=reach))

    def within(self, queries: Queries, radius: float) -> Neighborhood:
        reach = self.reach(len(self.rows), listed=True)
        return self._searched(queries, partial(Shard.within, radius=radius, reach=reach))

    def batches(
        self, values: Array, depth: int, units: Ints | None
    ) -> Iterator[tuple[slice, Queries]]:
        """The rows as queries, in runs small enough to answer at once, with progress shown."""
        cells = max(self._row_cells, self.rows.values.shape[1]) + 4 * depth
        most = min(max(self._working_cells, 1 << 16), 1 << 23) // cells
        if self.resident:
            # Short enough for progress to show. Shards are encoded anew for each, so want few.
            most = min(most, max(_LEAST_BATCH, _BATCH_WORK // self.rows.values.size))
        own = self._asks_of_all(len(values), units, depth)
        with progress("Searching", len(values)) as advance:
            for part in blocks(len(values), 1, most):
                queries = self.space.encode(values[part], None if units is None else units[part])
                yield part, replace(queries, first_row=part.start if own else None)
                advance(part.stop - part.start)

    def nearest(self, values: Array, k: int, units: Ints | None = None) -> tuple[Floats, Ints]:
        """The distances and indexes of exactly k rows for each row; ties go to the earlier."""
        distances, indexes = np.empty((len(values), k)), np.empty((len(values), k), np.int64)
        for part, queries in self.batches(values, k, units):
            near = self.find(queries, self.reach(k, listed=True)).settled()
            at = near.offsets[:-1, None] + np.arange(k)
            distances[part], indexes[part] = near.entries.distances[at], near.entries.rows[at]
        return distances, indexes

    def _asks_of_all(self, count: int, units: Ints | None, depth: int) -> bool:
        """Whether the queries seem to be the training rows, and one search of all is affordable."""
        return (
            units is not None
            and count == len(self.rows)
            and self.resident
            and self.resources.workers is None
            and 4 * count * depth <= self._working_cells
            and count * self.rows.values.size <= _MOST_WORK_AT_ONCE
        )

    @property
    def resident(self) -> bool:
        return len(self.rows) * self.row_bytes <= self.resources.memory * 2**20

    @property
    def row_bytes(self) -> int:
        """What a row takes once it is ready to be searched."""
        return self._row_cells * 8

    @property
    def _working_cells(self) -> int:
        """An eighth of the memory allowed, which leaves room for the copies that a search makes."""
        return int(self.resources.memory * 2**20 / 8 / 8)

    @property
    def _row_cells(self) -> int:
        return len(self.space.mismatch) + _ROW_OVERHEAD

    @cached_property
    def _on_workers(self) -> Callable[[Queries, ShardSearch], Neighborhood]:
        from assay.knn.voting.workers import RemoteShards

        return RemoteShards(self.space, self.rows, self.resources, self.row_bytes).search

    @cached_property
    def _whole(self) -> Shard:
        return Shard(self.space, self.rows, 0, self.resources)

    def _searched(self, queries: Queries, search: ShardSearch) -> Neighborhood:
        if self.resources.workers is not None:
            return self._on_workers(queries, search)
        if self.resident:
            return search(self._whole, queries)
        found: list[Neighborhood] = []
        for part in blocks(len(self.rows), self._row_cells, self._working_cells):
            shard = Shard(self.space, self.rows.take(part), part.start, self.resources)
            found = [merge(*found, search(shard, queries))]
            del shard  # Or two would be in memory at once.
        return found[0]
