"""The screen's search: score each block within reach, and measure the rows that survive.

A survivor that looks nearer than the k-th row is measured soon, since it will tighten the reach.
The others wait until the end, by when the reach has ruled out most of them.
"""

from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Floats
from assay.base.jit import kernel
from assay.search.codes import (
    Blocks,
    encode_manhattan_query,
    encode_query,
    gap_for,
    highest_score,
)
from assay.search.coordinates import Bound, reach
from assay.search.exact import Space, measure
from assay.search.nearest import finish, offer
from assay.search.partition import box_gap, gap_limit
from assay.search.rows import Array
from assay.search.tiles import SLOTS, Tiling
from assay.search.vectors import (
    address_of,
    at,
    call,
    count_bits,
    inlined,
    lowest_bit,
    mask_up_to,
    outlined,
    prefetch,
)

KEYS = 8  # The columns by which rows are split into blocks.
_QUEUE = 16
_PREFETCHED_BYTES = 2048


class Batch(NamedTuple):
    """Queries, and the state of each one's search."""

    queries: Floats
    points: Floats
    keys: Floats
    slacks: Floats
    homes: Array
    distances: Floats
    rows: Array
    reaches: Floats
    waiting_counts: Array
    waiting_rows: Array
    waiting_gaps: Floats


class Bench(NamedTuple):
    """Room for the queries being scored, one in each slot, and for rows about to be measured."""

    owners: Array
    codes: Array
    terms: Array
    views: Floats
    scores: Array
    masks: Array
    queue: Array  # Pairs of a query and a row.
    queue_gaps: Floats


def new_bench(tiles: Tiling, block_size: int) -> Bench:
    width = tiles.segments * tiles.segment * tiles.entry // tiles.group
    stride = -(-block_size // 64) * 64 | 64  # An odd multiple spreads the slots over the cache.
    return Bench(
        np.empty(SLOTS, np.int64),
        np.zeros((SLOTS, width), np.uint8),
        np.zeros((SLOTS, tiles.segments + 1), np.uint32),
        np.empty((SLOTS, 5)),
        aligned(SLOTS * stride, np.uint16).reshape(SLOTS, stride),
        np.empty(stride // 64, np.int64),
        np.empty((_QUEUE, 2), np.int64),
        np.empty(_QUEUE),
    )


def aligned(size: int, dtype: Any) -> Array:
    """An empty array that starts on a cache line."""
    room = np.empty(size + 64, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + size]


@kernel(_nrt=False)
def sift(
    space: Space,
    bound: Bound,
    tiles: Tiling,
    blocks: Blocks,
    boxes: Floats,
    visits: Array,
    batch: Batch,
    bench: Bench,
) -> None:
    """Search each query's home block, for a good reach early on, and then the others."""
    count, k = batch.distances.shape
    for i in range(count):
        batch.reaches[i] = reach(bound, batch.distances[i, 0], batch.slacks[i])
    lists = _lists(space, bound, batch, bench)
    for visit in range(2 * visits.size):
        at_home = visit < visits.size
        block, i = visits[visit if at_home else visit - visits.size], 0
        while i < count:
            i, slots = _fill_slots(bound, tiles, blocks, boxes, batch, bench, block, at_home, i)
            if slots:
                _score(tiles, blocks, bench, block, slots)
                _harvest(lists, tiles, blocks, batch, bench, block, slots)
    queued = 0
    for i in range(count):
        queued = _release(lists, i, queued)
    _drain(lists, queued)
    for i in range(count):
        finish(at(batch.distances, i * k), at(batch.rows, i * k), k)


class _Lists(NamedTuple):
    """What measuring needs, as bare pointers, which are cheap to pass."""

    space: Space
    bound: Bound
    k: int
    capacity: int
    queries: Any
    slacks: Any
    distances: Any
    rows: Any
    reaches: Any
    waiting_counts: Any
    waiting_rows: Any
    waiting_gaps: Any
    queue: Any
    queue_gaps: Any


@inlined
def _lists(space: Space, bound: Bound, batch: Batch, bench: Bench) -> _Lists:
    return _Lists(
        space,
        bound,
        batch.rows.shape[1],
        batch.waiting_rows.shape[1],
        at(batch.queries, 0),
        at(batch.slacks, 0),
        at(batch.distances, 0),
        at(batch.rows, 0),
        at(batch.reaches, 0),
        at(batch.waiting_counts, 0),
        at(batch.waiting_rows, 0),
        at(batch.waiting_gaps, 0),
        at(bench.queue, 0),
        at(bench.queue_gaps, 0),
    )


@inlined
def _fill_slots(
    bound: Bound,
    tiles: Tiling,
    blocks: Blocks,
    boxes: Floats,
    batch: Batch,
    bench: Bench,
    block: int,
    at_home: bool,
    first: int,
) -> tuple[int, int]:
    """Seat the next queries that can reach the block. Return where to go on, and how many sit."""
    width, slot = batch.points.shape[1], 0
    box, facts = at(boxes, block * 2 * KEYS), at(blocks.facts, 4 * block)
    centre = at(blocks.centres, block * width)
    for i in range(first, batch.homes.size):
        if (batch.homes[i] == block) != at_home:
            continue
        far = batch.reaches[i]
        gap = box_gap(box, at(box, KEYS), at(batch.keys, i * KEYS), KEYS, bound.norm)
        if gap > gap_limit(far, bound.norm):
            continue
        point, view = at(batch.points, i * width), at(bench.views, 5 * slot)
        out = at(bench.codes, slot * bench.codes.shape[1])
        terms = at(bench.terms, slot * bench.terms.shape[1])
        bench.owners[slot] = i
        if bound.norm == 1:
            slot += encode_manhattan_query(point, centre, facts, tiles, far, out, view)
        else:
            slot += encode_query(point, centre, facts, tiles, far, out, terms, view)
        if slot == SLOTS:
            return i + 1, slot
    return batch.homes.size, slot


@inlined
def _score(tiles: Tiling, blocks: Blocks, bench: Bench, block: int, slots: int) -> None:
    size, first = blocks.spans[block, 1], blocks.spans[block, 2]
    arguments = (
        address_of(at(blocks.codes, first * tiles.segments * tiles.segment)),
        address_of(at(blocks.halves, first * tiles.segments)),
        address_of(at(bench.codes, 0)),
        address_of(at(bench.terms, 0)),
        address_of(at(bench.scores, 0)),
        bench.scores.shape[1],
        (size + tiles.panel - 1) // tiles.panel,
        slots,
        tiles.segments,
        tiles.segment,
        tiles.shift,
    )
    call(tiles.routine, arguments)


@inlined
def _harvest(
    lists: _Lists, tiles: Tiling, blocks: Blocks, batch: Batch, bench: Bench, block: int, slots: int
) -> None:
    order, size = at(blocks.order, blocks.spans[block, 0]), blocks.spans[block, 1]
    facts, masks, norm = at(blocks.facts, 4 * block), at(bench.masks, 0), lists.bound.norm
    queued = 0
    for slot in range(slots):
        i, view = bench.owners[slot], at(bench.views, 5 * slot)
        scores, done = at(bench.scores, slot * bench.scores.shape[1]), -1
        while True:
            top = highest_score(facts, view, tiles.shift, norm, batch.reaches[i])
            if top <= done:
                break
            upto = _mark_lowest(scores, size, masks, done, top, lists.k)
            if upto < 0:
                break
            for word in range((size + 63) >> 6):
                mask = masks[word]
                while mask:
                    place = 64 * word + lowest_bit(mask)
                    mask &= mask - 1
                    estimate, least = gap_for(facts, view, tiles.shift, norm, scores[place])
                    queued = _admit(lists, i, order[place], estimate, least, queued)
            if upto == top:
                break
            queued, done = _drain(lists, queued), upto
    _drain(lists, queued)


@inlined
def _mark_lowest(scores: Any, size: int, masks: Any, done: int, top: int, k: int) -> int:
    """Mark the scores above `done` and up to `top`, and return `top`, or -1 if there are none.

    Of a first crowd, mark only about the lowest k, whose distances will thin out the rest.
    """
    low, high, upto = done, top, top
    while True:
        count = 0
        for word in range((size + 63) >> 6):
            mask = mask_up_to(at(scores, 64 * word), done + 1, upto - done - 1)
            masks[word] = mask
            count += count_bits(mask)
        if size & 63:
            beyond = masks[size >> 6] & (-1 << (size & 63))
            masks[size >> 6] ^= beyond
            count -= count_bits(beyond)
        if upto == top and (done >= 0 or count <= 2 * k + 16):
            return top if count else -1
        if count < k:
            low = upto
        elif count <= k + k // 2 + 2 or upto - low <= 1:
            return upto
        else:
            high = upto
        upto = (low + high + 1) >> 1


@inlined
def _admit(lists: _Lists, i: int, row: int, estimate: float, least: float, queued: int) -> Any:
    if estimate <= lists.reaches[i]:
        return _enqueue(lists, i, row, least, queued)
    count, start = lists.waiting_counts[i], i * lists.capacity
    lists.waiting_rows[start + count], lists.waiting_gaps[start + count] = row, least
    lists.waiting_counts[i] = count + 1
    return _make_room(lists, i, queued) if count + 1 == lists.capacity else queued


@outlined
def _make_room(lists: _Lists, i: int, queued: int) -> Any:
    rows, gaps = (
        at(lists.waiting_rows, i * lists.capacity),
        at(lists.waiting_gaps, i * lists.capacity),
    )
    kept = 0
    for place in range(lists.capacity):
        rows[kept], gaps[kept] = rows[place], gaps[place]
        kept += gaps[kept] <= lists.reaches[i]
    lists.waiting_counts[i] = kept
    return _release(lists, i, queued) if 4 * kept > 3 * lists.capacity else queued


@outlined
def _release(lists: _Lists, i: int, queued: int) -> int:
    """Queue the query's waiting rows that are still within reach."""
    for place in range(i * lists.capacity, i * lists.capacity + lists.waiting_counts[i]):
        if lists.waiting_gaps[place] <= lists.reaches[i]:
            row, least = lists.waiting_rows[place], lists.waiting_gaps[place]
            queued = _enqueue(lists, i, row, least, queued)
    lists.waiting_counts[i] = 0
    return queued


@inlined
def _enqueue(lists: _Lists, i: int, row: int, least: float, queued: int) -> Any:
    """Ask memory for the row now, and measure it a little later."""
    stride = lists.space.stride
    for offset in range(0, stride + 63 if stride < _PREFETCHED_BYTES else _PREFETCHED_BYTES, 64):
        prefetch(lists.space.rows + row * stride + offset)
    lists.queue[2 * queued], lists.queue[2 * queued + 1] = i, row
    lists.queue_gaps[queued] = least
    return _drain(lists, _QUEUE) if queued + 1 == _QUEUE else queued + 1


@outlined
def _drain(lists: _Lists, queued: int) -> int:
    k = lists.k
    for place in range(queued):
        i, row = lists.queue[2 * place], lists.queue[2 * place + 1]
        if lists.queue_gaps[place] <= lists.reaches[i]:
            distance = measure(lists.space, row, at(lists.queries, i * lists.space.width))
            best = at(lists.distances, i * k)
            if offer(best, at(lists.rows, i * k), k, distance, row):
                lists.reaches[i] = reach(lists.bound, best[0], lists.slacks[i])
    return 0
