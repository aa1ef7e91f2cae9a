"""The engine for many columns: 8-bit codes rule out nearly every row, and the rest are measured."""

import math
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Array, Bools, Floats
from assay.base.threads import run_on_threads
from assay.search.codes import RADIUS, Blocks, encode_block
from assay.search.coordinates import coordinates_of
from assay.search.exact import space_of
from assay.search.partition import CHILD, START, leaves_of, partition
from assay.search.projection import Projection, projected
from assay.search.rows import NO_ROW, Distance, chunks, is_large_map, round_up
from assay.search.screening import (
    KEYS,
    LARGEST_BLOCK,
    LocatedQueries,
    aligned,
    new_scratch,
    screen_blocks,
)
from assay.search.sketch import HEADER, NO_SKETCHES, Sketches
from assay.search.survivors import NO_LOCKS, NearestLists, finish_lists, no_survivors
from assay.search.tiles import SLOTS, best_layout, tiling

_SEGMENT = 128
_FEWEST_BLOCKS, _BLOCK_VALUES = 16, 1 << 20
_SLAB_ROWS = 1 << 20  # Rows split into blocks at once, which bounds the memory for building.
_BATCH_PAIRS = 2e10
_BATCHES_A_THREAD = 6
# Sharing scores pays where a search for each row would score this share of the pairs.
_LEAST_SCORED = 0.75


class _QueryGroup(NamedTuple):
    queries: Floats
    first: int  # The line of the first query in the lists of nearest rows.
    located: LocatedQueries
    sketches: Array


def _segments(columns: int) -> tuple[int, int]:
    """How many segments of equal width, and that width."""
    count = math.ceil(columns / _SEGMENT)
    return count, round_up(math.ceil(columns / count), 8)


def _zero_bytes(rows: Array, size: int) -> Array:
    """Bytes of zeros. Rows that stay on disk get codes that can, too."""
    if not is_large_map(rows):
        return aligned(size, np.int8)
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        return np.asarray(np.memmap(file, np.int8, "r+"))


class Screen:
    def __init__(self, rows: Array, distance: Distance, size: float, threads: int | None) -> None:
        norm = 1 if distance.p < 1.5 else 2
        full = coordinates_of(rows, distance, float(norm), lambda n: math.prod(_segments(n)))
        self._coordinates = projected(full, rows, size)
        self._space, width = space_of(rows, distance), self._coordinates.width
        self._tiles = tiling(best_layout(norm), *_segments(width))
        self._block_size = int(
            np.clip(min(len(rows) // _FEWEST_BLOCKS, _BLOCK_VALUES // width), 256, LARGEST_BLOCK)
        )
        self.batch = int(np.clip(_BATCH_PAIRS / (len(rows) * width), 5, 24 * SLOTS))

        sample = self._coordinates.leading(rows, np.arange(0, len(rows), len(rows) // 256 + 1))
        spreads = np.abs(sample - sample.mean(axis=0)).mean(axis=0)
        self._keys = np.argsort(-spreads, kind="stable")[:KEYS]
        self._spread = float(spreads.max()) or 1.0
        self._blocks = self._empty_blocks(rows, *self._split(rows, threads))
        self._sketches = self._empty_sketches(rows)
        run_on_threads(lambda block: self._encode(rows, block), range(len(self._boxes)), threads)

    def _keys_of(self, rows: Array) -> Floats:
        return self._coordinates.leading(rows).take(self._keys, axis=1)

    def _split(self, rows: Array, threads: int | None) -> tuple[Array, Array]:
        """Set the blocks' boxes, and return the order of the rows and where each block starts."""
        order, boxes = np.empty(len(rows), np.int64), []
        starts: list[int] = []
        for first in range(0, len(rows), _SLAB_ROWS):
            slab = rows[first : first + _SLAB_ROWS]
            parts = partition(self._slab_keys(slab, threads), self._block_size, threads)
            order[first : first + len(slab)] = parts.order + first
            leaves = np.flatnonzero(parts.nodes[:, CHILD] == 0)
            for leaf in leaves[np.argsort(parts.nodes[leaves, START])]:
                start, stop = parts.nodes[leaf, :2] + first
                pieces = range(start, stop, self._block_size)
                starts += pieces  # Several, if the keys of too many rows are identical.
                boxes += [parts.boxes[leaf]] * len(pieces)
            if first == 0:
                self._first_slab = parts._replace(order=order[:0])
        self._boxes = np.array(boxes)
        self._block_of_node = np.searchsorted(starts, self._first_slab.nodes[:, START])
        return order, np.array(starts)

    def _slab_keys(self, slab: Array, threads: int | None) -> Floats:
        keys = np.empty((len(slab), KEYS))

        def fill(part: slice) -> None:
            keys[part] = self._keys_of(slab[part])

        run_on_threads(fill, chunks(slab), threads)
        return keys

    def _empty_blocks(self, rows: Array, order: Array, starts: Array) -> Blocks:
        width, panel = self._coordinates.width, self._tiles.panel
        sizes = np.diff(starts, append=len(rows))
        padded = round_up(sizes, panel)
        spans, count = np.column_stack([starts, sizes, np.cumsum(padded) - padded]), padded.sum()
        codes = _zero_bytes(rows, count * width)
        halves = aligned(count * self._tiles.segments, np.uint16)
        centres, facts = np.zeros((len(starts), width)), np.empty((len(starts), 4))
        return Blocks(
            codes, halves, self._boxes, centres, facts, spans, np.zeros(len(starts), bool), order
        )

    def _encode(self, rows: Array, block: int) -> None:
        start, size, _ = self._blocks.spans[block]
        which = self._blocks.order[start : start + size]
        which.sort()
        if isinstance(self._coordinates, Projection):
            points = self._coordinates.of(rows, which, self._sketches[start : start + size])[0]
        else:
            points = self._coordinates.of(rows, which)[0]
        norm = self._coordinates.bound.norm
        encode_block(self._blocks, block, points, self._tiles, norm, self._spread)
        if self._blocks.facts[block, RADIUS] == 0:
            self._blocks.identical[block] = (rows[which] == rows[which[0]]).all()

    def _empty_sketches(self, rows: Array) -> Array:
        if not isinstance(self._coordinates, Projection):
            return np.empty((0, 0), np.int8)
        size = len(rows) * (HEADER + self._coordinates.sketch_width)
        return _zero_bytes(rows, size).reshape(len(rows), -1)

    def locality(self, queries: Floats) -> Array:
        keys = self._coordinates.leading_of_queries(queries).take(self._keys, axis=1)
        return self._block_of_node[leaves_of(self._first_slab, keys)]

    def search(self, queries: Floats, distances: Floats, rows: Array, among: Bools | None) -> None:
        self._search(queries, distances, rows, among)
        finish_lists(distances, rows)

    def mutual_search(self, rows: Array, k: int, threads: int) -> tuple[Floats, Array] | None:
        """Each pair of blocks is scored once, unless a search for each row would skip many."""
        if not self._is_worth_sharing(rows, k):
            return None
        count, spans = len(rows), self._blocks.spans
        nearest = np.full((count, k), np.inf), np.full((count, k), NO_ROW)
        lists = NearestLists(*nearest, np.empty(count), np.empty(count), NO_LOCKS)
        shared = lists._replace(locks=np.zeros(count, np.int32))

        def search_own_block(block: int, first: int, last: int) -> _QueryGroup:
            queries = np.asarray(rows[self._blocks.order[first:last]], np.float64)
            batch, lists.slacks[first:last] = self._batch(queries, first, block)
            self._screen(batch, np.array([block]), lists)
            return batch

        def search_earlier_blocks(number: int, batch: _QueryGroup) -> None:
            visits = self._nearest_first(batch, batch.located.blocks[0])
            # Threads that kept step in one block would wait for each other's memory.
            self._screen(batch, np.roll(visits, -2 * (number % threads)), shared)

        starting = [
            partial(search_own_block, block, *edges)
            for block, (start, size, _) in enumerate(spans.tolist())
            for edges in pairwise(_even_edges(start, size, self.batch))
        ]
        # A row's list is shared only a round after its own block has given it a reach.
        step, started = _BATCHES_A_THREAD * threads, list[_QueryGroup]()
        for start in range(0, len(starting) + step, step):
            ending = [partial(search_earlier_blocks, *task) for task in enumerate(started[::-1])]
            tasks: list[Callable[[], Any]] = [*ending, *starting[start : start + step]]
            started = run_on_threads(lambda task: task(), tasks, threads)[len(ending) :]
        finish_lists(*nearest)
        positions = np.empty(count, np.int64)
        positions[self._blocks.order] = np.arange(count)
        return nearest[0][positions], nearest[1][positions]

    def _is_worth_sharing(self, rows: Array, k: int) -> bool:
        # An inner product places queries and rows differently, and copies are quicker one way.
        copies = self._blocks.identical & (self._blocks.spans[:, 1] > k)
        if self._coordinates.bound.product_error or copies.any():
            return False
        probes = np.array(rows[:: len(rows) // SLOTS + 1], np.float64)
        nearest = np.full((len(probes), k), np.inf), np.full((len(probes), k), NO_ROW)
        return self._search(probes, *nearest, None) >= _LEAST_SCORED * len(probes) * len(rows)

    def _search(self, queries: Floats, distances: Floats, rows: Array, among: Bools | None) -> int:
        batch, slacks = self._batch(queries)
        lists = NearestLists(distances, rows, np.empty(len(queries)), slacks, NO_LOCKS)
        return self._screen(batch, self._nearest_first(batch, len(self._boxes)), lists, among)

    def _batch(
        self, queries: Floats, first: int = 0, block: int | None = None
    ) -> tuple[_QueryGroup, Floats]:
        """The queries made ready, and their slacks."""
        sketches = np.empty((len(queries), self._sketches.shape[1]), np.int8)
        if isinstance(self._coordinates, Projection):
            points, slacks = self._coordinates.of(queries, None, sketches)
            keys = self._keys_of(queries)
        else:
            points, slacks = self._coordinates.of_queries(queries)
            keys = points.take(self._keys, axis=1)
        if block is None:
            blocks = self._block_of_node[leaves_of(self._first_slab, keys)]
        else:
            blocks = np.full(len(queries), block)
        return _QueryGroup(queries, first, LocatedQueries(points, keys, blocks), sketches), slacks

    def _nearest_first(self, batch: _QueryGroup, blocks: int) -> Array:
        """An order in which to visit that many of the first blocks."""
        middles = self._boxes.sum(axis=1)
        gaps = middles[:blocks] - middles[batch.located.blocks].mean(axis=0)
        return np.argsort(np.abs(gaps).sum(axis=1))

    def _screen(
        self, batch: _QueryGroup, visits: Array, lists: NearestLists, among: Bools | None = None
    ) -> int:
        coordinates, sketches = self._coordinates, NO_SKETCHES
        if isinstance(coordinates, Projection):
            addresses = self._sketches.ctypes.data, batch.sketches.ctypes.data
            sketches = Sketches(*addresses, coordinates.sketch_width, 1 / coordinates.zoom)
        index = self._space.only(among), coordinates.bound, sketches, self._tiles, self._blocks
        found = no_survivors(batch.queries, lists, batch.first, self._block_size)
        scratch = new_scratch(self._tiles, self._block_size)
        return screen_blocks(*index, visits, batch.located, lists, found, scratch)


def _even_edges(start: int, size: int, longest: int) -> list[int]:
    """Cut a run into even parts."""
    parts = math.ceil(size / longest)
    return [start + size * part // parts for part in range(parts + 1)]
