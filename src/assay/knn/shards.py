"""Searching the training rows, whole or a shard at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.base.jit import kernel
from assay.knn.neighborhood import Entries, Neighborhood, Reach, interleave, merge
from assay.knn.options import Resources
from assay.knn.rows import Rows, blocks
from assay.knn.space import Queries, Space
from assay.knn.sums import add, run_totals
from assay.knn.twins import first_twins
from assay.search import Index

if TYPE_CHECKING:
    from assay.distributed.searching import Remote

# What a searchable row costs besides its coordinates, in float64 cells.
_ROW_OVERHEAD = 12
_BLOCK_ENTRIES = 1 << 20
_BATCH_WORK, _LEAST_BATCH = 250_000_000_000, 1024


class _Bundles(NamedTuple):
    """The rows at point g are bundles `starts[g]` to `starts[g + 1]`, with their target totals.

    Likewise bundle b is parts `parts[b]` to `parts[b + 1]`: its rows by rising unit, ready to
    be taken away from it.
    """

    starts: Ints
    rows: Ints
    counts: Ints
    totals: Floats
    parts: Ints
    part_units: Ints
    part_counts: Ints
    part_totals: Floats


class Shard:
    """Consecutive training rows, from index `start`. Identical rows are searched as one point."""

    def __init__(self, space: Space, rows: Rows, start: int, resources: Resources) -> None:
        self._rows, self._start = rows, start
        self._divisor = len(space.active) if space.distance == "gower" else 1
        active = None if len(space.active) == rows.values.shape[1] else space.active
        firsts, self._point_of = np.unique(first_twins(rows.values, active), return_inverse=True)
        self._points = len(firsts)
        self._index = Index(
            space.points(rows.values if len(firsts) == len(rows) else rows.values[firsts]),
            "manhattan" if space.distance == "gower" else space.distance,
            p=space.p or 2.0,
            mismatch=space.mismatch if space.mismatch.any() else None,
            copy=False,
            engine=resources.engine,
            threads=resources.threads,
        )
        self._bundles: dict[tuple[bool, bool], _Bundles] = {}

    def find(self, queries: Queries, reach: Reach) -> Neighborhood:
        """Search, and search again more widely for queries whose ties may run past the end."""
        pieces: list[tuple[Ints, Neighborhood]] = []
        pending = np.arange(len(queries))
        width = reach.depth + 1 + reach.depth // 8 + (queries.units is not None)
        while len(pending) or not pieces:
            width, unfinished = min(width, self._points), []
            for part in blocks(len(pending), width, _BLOCK_ENTRIES) or [slice(0)]:
                asked = pending[part]
                some = queries if len(asked) == len(queries) else queries.take(asked)
                near, whole = self._search(some, reach, width)
                pieces.append((asked, near))
                unfinished.append(asked[~whole])
            pending, width = np.concatenate(unfinished), width * 3 + 8
        return interleave(pieces, queries.slack)

    def within(self, queries: Queries, radius: float, reach: Reach) -> Neighborhood:
        """Every row at `radius` or nearer, give or take rounding. `reach` must be listed."""
        radii = (radius * (1 + reach.tolerance) + queries.slack) * self._divisor
        distances, points, offsets = self._index.query_radius(queries.points, radii)
        bundles = self._bundled(reach)
        sizes = bundles.starts[points + 1] - bundles.starts[points]
        found = np.repeat(np.arange(len(points)), sizes)
        at = np.arange(len(found)) + (bundles.starts[points] - np.cumsum(sizes) + sizes)[found]
        owners = np.searchsorted(offsets, found, side="right") - 1
        if queries.units is not None:
            shown = bundles.part_units[at] != queries.units[owners]
            found, at, owners = found[shown], at[shown], owners[shown]
        apart = distances[found] / self._divisor
        targets, totals = bundles.totals[at, 0], np.empty((len(at), 0))
        entries = Entries(apart, bundles.rows[at], bundles.counts[at], targets, totals)
        offsets = np.searchsorted(owners, np.arange(len(queries) + 1))
        order = np.lexsort((entries.rows, apart, owners))
        return Neighborhood(reach, queries.slack, offsets, entries.take(order))

    def _search(self, queries: Queries, reach: Reach, width: int) -> tuple[Neighborhood, Bools]:
        distances, points = self._index.query(queries.points, width)
        distances /= self._divisor
        bundles = self._bundled(reach)
        sizes = bundles.starts[points + 1] - bundles.starts[points]
        most = int((sizes.clip(max=reach.depth) if reach.listed else sizes).sum())
        entries = Entries.empty(most, reach)
        offsets, whole = np.zeros(len(queries) + 1, np.int64), np.empty(len(queries), bool)
        units = np.empty(0, np.int64) if queries.units is None else queries.units
        rule = (reach.depth, reach.listed, reach.tolerance, width == self._points)
        _gather(distances, points, queries.slack, units, bundles, *rule, offsets, entries, whole)
        near = Neighborhood(reach, queries.slack, offsets, entries.take(slice(offsets[-1])))
        return near.compacted(), whole

    def _bundled(self, reach: Reach) -> _Bundles:
        if (key := (reach.listed, reach.classes)) not in self._bundles:
            self._bundles[key] = self._bundle(reach)
        return self._bundles[key]

    def _bundle(self, reach: Reach) -> _Bundles:
        truth, units, count = self._rows.truth, self._rows.units, len(self._rows)
        kinds = np.arange(count) if reach.listed else truth if reach.classes else np.zeros(count)
        if self._points == count:
            order = np.arange(count)
        else:
            order = np.lexsort((truth, units, kinds, self._point_of))
        points, truth, units = self._point_of[order], truth[order], units[order]
        opens_bundle = _changes(points) | _changes(kinds[order])
        bundles, parts = map(np.flatnonzero, (opens_bundle, opens_bundle | _changes(units)))
        totals = run_totals(truth, bundles)
        return _Bundles(
            np.searchsorted(points[bundles], np.arange(self._points + 1)),
            order[bundles] + self._start,
            np.diff(bundles, append=count),
            totals,
            np.searchsorted(parts, np.append(bundles, count)),
            units[parts],
            np.diff(parts, append=count),
            totals if len(parts) == len(bundles) else run_totals(truth, parts),
        )


@dataclass(frozen=True, eq=False)
class Finder:
    """All the training rows. Those that fit in the memory allowed stay ready between searches.

    Past that, each search encodes one shard after another and merges what they find.
    """

    space: Space
    rows: Rows
    resources: Resources

    def reach(self, depth: int, listed: bool) -> Reach:
        classes = self.space.schema.task == "classification"
        return Reach(depth, listed, classes, self.space.tolerance)

    def find(self, queries: Queries, reach: Reach) -> Neighborhood:
        if self._remote is not None:
            return self._remote.find(queries, reach)
        return self._merged(lambda shard: shard.find(queries, reach))

    def within(self, queries: Queries, radius: float) -> Neighborhood:
        reach = self.reach(len(self.rows), listed=True)
        if self._remote is not None:
            return self._remote.within(queries, radius, reach)
        return self._merged(lambda shard: shard.within(queries, radius, reach))

    @property
    def resident(self) -> bool:
        return len(self.rows) * self.row_bytes <= self.resources.memory * 2**20

    @property
    def row_bytes(self) -> int:
        """What a row takes once it is ready to be searched."""
        return self._row_cells * 8

    def batches(self, count: int, depth: int) -> Iterable[slice]:
        """Runs of queries small enough to encode and answer at once."""
        cells = max(self._row_cells, self.rows.values.shape[1]) + 4 * depth
        most = min(max(self._working_cells, 1 << 16), 1 << 23) // cells
        if self.resident:
            # Short enough for progress to show. Shards are encoded anew for each, so want few.
            most = min(most, max(_LEAST_BATCH, _BATCH_WORK // self.rows.values.size))
        return blocks(count, 1, most)

    @property
    def _working_cells(self) -> int:
        """An eighth of the memory allowed, which leaves room for the copies that a search makes."""
        return int(self.resources.memory * 2**20 / 8 / 8)

    @property
    def _row_cells(self) -> int:
        return len(self.space.mismatch) + _ROW_OVERHEAD

    @cached_property
    def _remote(self) -> Remote | None:
        workers = self.resources.workers
        return None if workers is None else workers.hold(self)

    @cached_property
    def _whole(self) -> Shard:
        return Shard(self.space, self.rows, 0, self.resources)

    def _merged(self, search: Callable[[Shard], Neighborhood]) -> Neighborhood:
        if self.resident:
            return search(self._whole)
        found: list[Neighborhood] = []
        for part in blocks(len(self.rows), self._row_cells, self._working_cells):
            near = search(Shard(self.space, self.rows.take(part), part.start, self.resources))
            found = [merge([*found, near])]
        return found[0]


def _changes(values: Floats | Ints) -> Bools:
    return np.concatenate([[True], values[1:] != values[:-1]])


@kernel
def _gather(
    distances: Floats,
    points: Ints,
    slack: Floats,
    units: Ints,
    bundles: _Bundles,
    depth: int,
    listed: bool,
    tolerance: float,
    exhaustive: bool,
    offsets: Ints,
    entries: Entries,
    whole: Bools,
) -> None:
    """Turn points into entries. A query that is not `whole` gets none."""
    size = 0
    for query in range(len(distances)):
        seen, limit = 0, np.inf
        for place in range(distances.shape[1]):
            distance, point, before = distances[query, place], points[query, place], size
            if distance > limit:
                break
            for bundle in range(bundles.starts[point], bundles.starts[point + 1]):
                count = bundles.counts[bundle]
                total, rest = bundles.totals[bundle, 0], bundles.totals[bundle, 1]
                if len(units):
                    part = _part_of(bundles.parts, bundles.part_units, bundle, units[query])
                    if part >= 0:
                        count -= bundles.part_counts[part]
                        own, own_rest = bundles.part_totals[part, 0], bundles.part_totals[part, 1]
                        total, rest = add(total, rest, -own, -own_rest)
                if count:
                    entries.distances[size], entries.rows[size] = distance, bundles.rows[bundle]
                    entries.counts[size], entries.targets[size] = count, total / count
                    if entries.totals.shape[1]:
                        entries.totals[size, 0], entries.totals[size, 1] = total, rest
                    size, seen = size + 1, seen + count
                if listed and size - before == depth:
                    break
            if seen >= depth and limit == np.inf:
                limit = distance * (1 + tolerance) + slack[query]
        whole[query] = exhaustive or distances[query, -1] > limit
        if not whole[query]:
            size = offsets[query]
        offsets[query + 1] = size


@kernel
def _part_of(parts: Ints, part_units: Ints, bundle: int, unit: int) -> int:
    low, high = parts[bundle], parts[bundle + 1] - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if part_units[middle] < unit else (low, middle)
    return int(low) if part_units[low] == unit else -1
