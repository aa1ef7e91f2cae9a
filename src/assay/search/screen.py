"""The engine for many columns: 8-bit codes rule out nearly every row, and the rest are measured."""

import math
import tempfile

import numpy as np

from assay.base.arrays import Array, Bools, Floats
from assay.base.threads import run_on_threads
from assay.search.codes import RADIUS, Blocks, encode_block
from assay.search.coordinates import coordinates_of
from assay.search.exact import space_of
from assay.search.partition import CHILD, START, leaves_of, partition
from assay.search.projection import Projection, projected
from assay.search.rows import Distance, chunks, is_large_map, round_up
from assay.search.screening import (
    KEYS,
    LocatedQueries,
    aligned,
    new_lists,
    new_scratch,
    screen_blocks,
)
from assay.search.sketch import HEADER, NO_SKETCHES
from assay.search.tiles import SLOTS, best_layout, tiling

_SEGMENT = 128
_BLOCK_VALUES = 1 << 20
_SLAB_ROWS = 1 << 20  # Rows split into blocks at once, which bounds the memory for building.
_BATCH_PAIRS = 2e10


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
        self._block_size = int(np.clip(min(len(rows) // 16, _BLOCK_VALUES // width), 256, 4096))
        self.batch = int(np.clip(_BATCH_PAIRS / (len(rows) * width), 5, 24 * SLOTS))

        sample = self._coordinates.leading(rows, np.arange(0, len(rows), len(rows) // 256 + 1))
        spreads = np.abs(sample - sample.mean(axis=0)).mean(axis=0)
        self._keys = np.argsort(-spreads, kind="stable")[:KEYS]
        self._spread = float(spreads.max()) or 1.0
        self._blocks = self._empty_blocks(rows, *self._split(rows, threads))
        run_on_threads(lambda block: self._encode(rows, block), range(len(self._boxes)), threads)
        self._sketches = self._sketch(rows, threads)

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
        points, norm = self._coordinates.of(rows, which)[0], self._coordinates.bound.norm
        encode_block(self._blocks, block, points, self._tiles, norm, self._spread)
        if self._blocks.facts[block, RADIUS] == 0:
            self._blocks.identical[block] = (rows[which] == rows[which[0]]).all()

    def _sketch(self, rows: Array, threads: int | None) -> Array | None:
        projection = self._coordinates
        if not isinstance(projection, Projection) or rows.itemsize < 4:
            return None
        size = len(rows) * (HEADER + projection.sketch_width)
        out = _zero_bytes(rows, size).reshape(len(rows), -1)
        run_on_threads(lambda at: projection.sketch_rows(rows[at], out[at]), chunks(rows), threads)
        return out

    def locality(self, queries: Floats) -> Array:
        keys = self._coordinates.leading_of_queries(queries).take(self._keys, axis=1)
        return self._block_of_node[leaves_of(self._first_slab, keys)]

    def search(self, queries: Floats, distances: Floats, rows: Array, among: Bools | None) -> None:
        points, slacks = self._coordinates.of_queries(queries)
        keys = points.take(self._keys, axis=1)
        located = LocatedQueries(
            points, keys, self._block_of_node[leaves_of(self._first_slab, keys)]
        )
        middles = self._boxes.sum(axis=1)
        visits = np.argsort(np.abs(middles - middles[located.blocks].mean(axis=0)).sum(axis=1))
        sketches = NO_SKETCHES
        if self._sketches is not None and isinstance(self._coordinates, Projection):
            sketches, _kept_alive = self._coordinates.sketch_queries(queries, self._sketches)
        space = self._space.only(among)
        index = space, self._coordinates.bound, sketches, self._tiles, self._blocks
        lists = new_lists(queries, slacks, distances, rows, self._block_size)
        screen_blocks(*index, visits, located, lists, new_scratch(self._tiles, self._block_size))
