"""Searching one run of the training rows, ties included."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from typing import TypeAlias

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.knn.encoding.hashing import first_duplicates, rows_beside_largest_unit
from assay.knn.encoding.rows import TrainingRows, blocks
from assay.knn.encoding.space import FeatureSpace, Queries
from assay.knn.voting.gathering import RowGroups, gather, members
from assay.knn.voting.neighborhood import (
    Entries,
    Neighborhood,
    SearchDepth,
    interleave,
)
from assay.options.knn import Resources
from assay.search import Index

_BLOCK_ENTRIES = 1 << 20
# A crowd is one in this many of the queries or points. A few queries are probed for its size.
_CROWD, _PROBES = 16, 8
# A tally reads its distances several times, so its blocks are this much smaller and stay in cache.
_TALLY_BLOCKS = 8


class Shard:
    """Consecutive training rows, from index `start`. Identical rows are searched as one point."""

    def __init__(
        self, space: FeatureSpace, rows: TrainingRows, start: int, resources: Resources
    ) -> None:
        self._rows, self._start = rows, start
        self._divisor = space.feature_count if space.distance == "gower" else 1
        active = None if len(space.active) == rows.values.shape[1] else space.active
        firsts, self._point_of = np.unique(
            first_duplicates(rows.values, active), return_inverse=True
        )
        self._points, self._kinds = len(firsts), max(len(space.schema.labels), 1)
        self._mismatch = space.mismatch if space.mismatch.any() else None
        self._indexed = partial(
            Index,
            distance="manhattan" if space.distance == "gower" else space.distance,
            p=space.p or 2.0,
            mismatch=self._mismatch,
            copy=False,
            engine=resources.engine,
            threads=resources.threads,
        )
        distinct = rows.values if len(firsts) == len(rows) else rows.values[firsts]
        self._coordinates = np.ascontiguousarray(space.points(distinct))
        self._index = self._indexed(self._coordinates)
        self._groups: dict[tuple[bool, bool], RowGroups] = {}
        self._around_points: tuple[Floats, Ints] | None = None

    def find(self, queries: Queries, reach: SearchDepth) -> Neighborhood:
        """Search, and search again for the queries whose ties may run past the end.

        Where a large share of the rows tie, as with categories, they are tallied in one pass.
        """
        pieces: list[tuple[Ints, Neighborhood]] = []
        pending, width = np.arange(len(queries)), reach.depth + 1 + reach.depth // 8
        if queries.units is not None:
            # Room for the query's own row, which is hidden from it.
            width += 1
        while len(pending) or not pieces:
            tied = bool(pieces)
            many = len(pending) >= max(_PROBES * _CROWD, len(queries) // _CROWD)
            if many and (tied or self._mismatch is not None):
                probes = queries.take(pending[:: len(pending) // _PROBES])
                distances = self._distances(probes)
                edges = self._edges(distances, probes, reach)
                if (reached := int(np.median((distances <= edges[:, None]).sum(axis=1)))) > width:
                    tied, width = True, 2 * reached
            tallies = tied and (width * _CROWD >= self._points or self._by_pattern is not None)
            width, unfinished = min(width, self._points), [pending[:0]]
            room = len(self._grouped(reach).rows) * _TALLY_BLOCKS if tallies else width
            known = None if tied else self._from_one_search(queries, width)
            for part in blocks(len(pending), room, _BLOCK_ENTRIES) or [slice(0)]:
                asked = pending[part]
                some = queries if len(asked) == len(queries) else queries.take(asked)
                if tallies:
                    near = self._tally(some, reach)
                elif known is None:
                    near = self._among(some, reach, *self._index.query(some.points, width))
                else:
                    near = self._among(some, reach, known[0][asked], known[1][asked])
                pieces.append((asked, near))
                if not tallies and width < self._points:
                    unfinished.append(asked[np.diff(near.offsets) == 0])
            pending, width = np.concatenate(unfinished), width * 3 + 8
        return interleave(pieces, queries.slack)

    def within(self, queries: Queries, radius: float, reach: SearchDepth) -> Neighborhood:
        """Every row at `radius` or nearer, give or take rounding. `reach` must be listed."""
        radii = (radius * (1 + reach.tolerance) + queries.slack) * self._divisor
        distances, points, offsets = self._index.query_radius(queries.points, radii)
        groups = self._grouped(reach)
        found, at = members(groups.starts, points)
        owners = np.searchsorted(offsets, found, side="right") - 1
        if queries.units is not None:
            shown = groups.part_units[at] != queries.units[owners]
            found, at, owners = found[shown], at[shown], owners[shown]
        apart = distances[found] / self._divisor
        totals = groups.totals[at] if reach.weighted else np.empty((len(at), 0))
        entries = Entries(apart, groups.rows[at], groups.counts[at], groups.targets[at], totals)
        offsets = np.searchsorted(owners, np.arange(len(queries) + 1))
        order = np.lexsort((entries.rows, apart, owners))
        return Neighborhood(reach, queries.slack, offsets, entries.take(order))

    def _from_one_search(self, queries: Queries, width: int) -> tuple[Floats, Ints] | None:
        """The nearest points to a run of the training rows. The first run searches for them all,
        which compares each pair once, and the answer is kept until the last.
        """
        if queries.first_row is None or self._index.engine != "screen":
            return None
        end = queries.first_row + len(queries)
        points, table = self._point_of[queries.first_row : end], self._around_points
        if not np.array_equal(queries.points, self._coordinates[points]):
            return None
        if queries.first_row == 0:
            table = self._index.query(self._coordinates, width)
        if table is None or table[1].shape[1] != width:
            return None
        self._around_points = table if end < len(self._rows) else None
        return table[0][points], table[1][points]

    def _among(
        self, queries: Queries, reach: SearchDepth, distances: Floats, points: Ints
    ) -> Neighborhood:
        """Among each query's nearest points. A query that needs more gets no entries."""
        distances /= self._divisor
        starts = self._grouped(reach).starts
        sizes = starts[points + 1] - starts[points]
        most = int((sizes.clip(max=reach.depth) if reach.listed else sizes).sum())
        return self._gathered(queries, reach, distances, points, np.empty(0), most).compacted()

    def _tally(self, queries: Queries, reach: SearchDepth) -> Neighborhood:
        distances, unranked = self._distances(queries), np.empty((0, 0), np.int64)
        edges = self._edges(distances, queries, reach)
        # Little of this room is ever written to.
        most = len(queries) * len(self._grouped(reach).rows)
        near = self._gathered(queries, reach, distances, unranked, edges, most)
        order = np.lexsort((near.entries.rows, near.entries.distances, near.owners))
        return replace(near, entries=near.entries.take(order)).compacted()

    def _edges(self, distances: Floats, queries: Queries, reach: SearchDepth) -> Floats:
        """For each query, a distance that takes in `depth` rows, whichever are hidden from it."""
        hidden = 0 if queries.units is None else self._largest_unit
        place = min(reach.depth + hidden, self._points) - 1
        return np.ascontiguousarray(np.partition(distances, place, axis=1)[:, place])

    @cached_property
    def _largest_unit(self) -> int:
        return len(self._rows) - rows_beside_largest_unit(self._rows)

    def _distances(self, queries: Queries) -> Floats:
        """To every point."""
        if self._by_pattern is None:
            return self._index.pairwise(queries.points) / self._divisor
        patterns = np.zeros((len(queries), self._points), np.uint8)
        for ours, theirs in zip(queries.points.T, self._coordinates.T, strict=True):
            patterns += patterns
            patterns += ours[:, None] != np.ascontiguousarray(theirs, np.float64)
        return self._by_pattern.take(patterns)

    @cached_property
    def _by_pattern(self) -> Floats | None:
        """With a few categories and nothing else, the distance for each set that may differ."""
        if self._mismatch is None or not self._mismatch.all() or len(self._mismatch) > 8:
            return None
        patterns = np.array(list(product((0, 1), repeat=len(self._mismatch))))
        return np.asarray(self._indexed(patterns).pairwise(patterns[:1])[0] / self._divisor)

    def _gathered(
        self,
        queries: Queries,
        reach: SearchDepth,
        distances: Floats,
        points: Ints,
        edges: Floats,
        most: int,
    ) -> Neighborhood:
        entries, offsets = Entries.empty(most, reach), np.zeros(len(queries) + 1, np.int64)
        units = np.empty(0, np.int64) if queries.units is None else queries.units
        found = (distances, points, queries.slack, units, self._grouped(reach))
        rule = (reach.depth, reach.listed, reach.classes, reach.tolerance)
        exhaustive, slots = distances.shape[1] == self._points, np.full(self._kinds, -1)
        gather(*found, rule, exhaustive, edges, offsets, entries, slots)
        return Neighborhood(reach, queries.slack, offsets, entries.take(slice(offsets[-1])))

    def _grouped(self, reach: SearchDepth) -> RowGroups:
        if (key := (reach.listed, reach.classes)) not in self._groups:
            self._groups[key] = RowGroups.of(self._rows, self._point_of, self._start, reach)
        return self._groups[key]


ShardSearch: TypeAlias = Callable[[Shard, Queries], Neighborhood]
