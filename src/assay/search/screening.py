"""The screen's search: score each block that is within reach, and pick out the survivors.

A survivor that looks nearer than the k-th row joins a queue and is measured soon, since it will
tighten the query's reach. The others wait until the end, by when the reach has ruled out most.
"""

from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Array, Floats
from assay.search.codes import Blocks, encode_manhattan_query, encode_query, gap_for, highest_score
from assay.search.coordinates import Bound, reach
from assay.search.decorators import bare_kernel, inlined, outlined
from assay.search.exact import MetricSpace, is_among, measure
from assay.search.nearest import finish, offer
from assay.search.partition import box_gap, gap_limit
from assay.search.rows import round_up
from assay.search.sketch import HEADER, Sketches, least_gap
from assay.search.tiles import SLOTS, Tiling
from assay.search.vectors import (
    address_of,
    any_up_to,
    at,
    call,
    count_bits,
    lowest_bit,
    mask_up_to,
    prefetch,
)

KEYS = 8  # The columns by which rows are split into blocks.
_FULL_QUEUE = 64
_BYTES_AHEAD = 3072


class LocatedQueries(NamedTuple):
    """For each query: its coordinates, the key ones among them, and the block it falls in."""

    points: Floats
    keys: Floats
    blocks: Array


class NearestLists(NamedTuple):
    """For each query of a batch, its nearest rows and its waiting ones; and the shared queue.

    A gap is the least that a row's coordinates can be from the query's.
    """

    queries: Floats
    slacks: Floats
    distances: Floats
    rows: Array
    reaches: Floats
    waiting_counts: Array
    waiting_rows: Array
    waiting_gaps: Floats
    queue: Array  # Pairs of a query and a row.
    queue_gaps: Floats


def new_lists(
    queries: Floats, slacks: Floats, distances: Floats, rows: Array, block_size: int
) -> NearestLists:
    count, k = rows.shape
    capacity = min(4 * k + 256, 4096)
    longest = _FULL_QUEUE + capacity + block_size
    waiting = np.empty((count, capacity), np.int64), np.empty((count, capacity))
    queue = np.empty((longest, 2), np.int64), np.empty(longest)
    counts = np.zeros(count, np.int64)
    return NearestLists(queries, slacks, distances, rows, np.empty(count), counts, *waiting, *queue)


class Scratch(NamedTuple):
    """Room for the queries being scored, one in each slot."""

    owners: Array
    codes: Array
    terms: Array
    views: Floats
    scores: Array
    words: Array  # The start of each run of 64 scores that has a survivor.
    masks: Array  # The survivors in each such run, as bits.


def new_scratch(tiles: Tiling, block_size: int) -> Scratch:
    width = tiles.segments * tiles.segment * tiles.entry // tiles.group
    # Whole panels are scored. An odd multiple of 64 spreads the slots over the cache.
    stride = round_up(block_size, max(tiles.panel, 64)) | 64
    return Scratch(
        np.empty(SLOTS, np.int64),
        np.zeros((SLOTS, width), np.uint8),
        np.zeros((SLOTS, tiles.segments + 1), np.uint32),
        np.empty((SLOTS, 5)),
        aligned(SLOTS * stride, np.uint16).reshape(SLOTS, stride),
        np.empty(stride // 64, np.int64),
        np.empty(stride // 64, np.int64),
    )


def aligned(size: int, dtype: Any) -> Array:
    """Zeros that start on a cache line."""
    room = np.zeros(size + 64, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + size]


@bare_kernel
def screen_blocks(
    space: MetricSpace,
    bound: Bound,
    sketches: Sketches,
    tiles: Tiling,
    blocks: Blocks,
    visits: Array,
    located: LocatedQueries,
    lists: NearestLists,
    scratch: Scratch,
) -> None:
    """Search each query's own block, for a short reach early on, and then the others."""
    count, k = lists.rows.shape
    for i in range(count):
        lists.reaches[i] = reach(bound, lists.distances[i, 0], lists.slacks[i])
    zero = np.int64(0)  # A plain 0 would have Numba compile each helper a second time.
    for visit in range(2 * visits.size):
        own_block = visit < visits.size
        block, first, queued = visits[visit if own_block else visit - visits.size], zero, zero
        size = blocks.spans[block, 1]
        if blocks.identical[block] and not space.among and size > k:
            size = k  # A block's rows are in order, and ties go to the first.
        while first < count:
            first, slots = _fill_slots(
                bound, tiles, blocks, located, lists, scratch, block, own_block, first
            )
            if slots:
                _score(tiles, blocks, scratch, block, size, slots)
            slot, done = zero, zero - 1
            while slot < slots:
                done, queued = _pick_survivors(
                    space, bound, tiles, blocks, lists, scratch, block, size, slot, done, queued
                )
                if done >= 0 or queued >= _FULL_QUEUE:
                    _measure_queued(space, bound, sketches, lists, queued)
                    queued = zero
                slot += done < 0
        if queued:
            _measure_queued(space, bound, sketches, lists, queued)
    for i in range(count):
        _measure_queued(space, bound, sketches, lists, _prune_waiting(lists, i, zero, zero))
        finish(at(lists.distances, i * k), at(lists.rows, i * k), k)


@inlined
def _fill_slots(
    bound: Bound,
    tiles: Tiling,
    blocks: Blocks,
    located: LocatedQueries,
    lists: NearestLists,
    scratch: Scratch,
    block: int,
    own_block: bool,
    first: int,
) -> tuple[int, int]:
    """Encode the next queries that can reach the block. Return where to go on, and how many."""
    width, slot = located.points.shape[1], 0
    box, facts = at(blocks.boxes, block * 2 * KEYS), at(blocks.facts, 4 * block)
    centre = at(blocks.centres, block * width)
    for i in range(first, located.blocks.size):
        if (located.blocks[i] == block) != own_block:
            continue
        far = lists.reaches[i]
        gap = box_gap(box, at(box, KEYS), at(located.keys, i * KEYS), KEYS, bound.norm)
        if gap > gap_limit(far, bound.norm):
            continue
        point, view = at(located.points, i * width), at(scratch.views, 5 * slot)
        out = at(scratch.codes, slot * scratch.codes.shape[1])
        terms = at(scratch.terms, slot * scratch.terms.shape[1])
        scratch.owners[slot] = i
        if bound.norm == 1:
            slot += encode_manhattan_query(point, centre, facts, tiles, far, out, view)
        else:
            slot += encode_query(point, centre, facts, tiles, far, out, terms, view)
        if slot == SLOTS:
            return i + 1, slot
    return located.blocks.size, slot


@inlined
def _score(
    tiles: Tiling, blocks: Blocks, scratch: Scratch, block: int, size: int, slots: int
) -> None:
    first = blocks.spans[block, 2]
    arguments = (
        address_of(at(blocks.codes, first * tiles.segments * tiles.segment)),
        address_of(at(blocks.halves, first * tiles.segments)),
        address_of(at(scratch.codes, 0)),
        address_of(at(scratch.terms, 0)),
        address_of(at(scratch.scores, 0)),
        scratch.scores.shape[1],
        (size + tiles.panel - 1) // tiles.panel,
        slots,
        tiles.segments,
        tiles.segment,
        tiles.shift,
    )
    call(tiles.routine, arguments)


@inlined
def _pick_survivors(
    space: MetricSpace,
    bound: Bound,
    tiles: Tiling,
    blocks: Blocks,
    lists: NearestLists,
    scratch: Scratch,
    block: int,
    size: int,
    slot: int,
    done: int,
    queued: int,
) -> tuple[int, int]:
    """Admit the slot's survivors that score above `done`.

    Return the score reached if some are left for a second call, or else -1; and the queue's length.
    """
    i, view, facts = scratch.owners[slot], at(scratch.views, 5 * slot), at(blocks.facts, 4 * block)
    scores = at(scratch.scores, slot * scratch.scores.shape[1])
    top = highest_score(facts, view, tiles.shift, bound.norm, lists.reaches[i])
    live, start = np.int64(0), 0
    while start < size and top > done:
        scratch.words[live] = start
        live += any_up_to(at(scores, start), top)
        start += 64
    if live == 0:
        return -1, queued
    capacity, order = lists.waiting_rows.shape[1], at(blocks.order, blocks.spans[block, 0])
    if 4 * lists.waiting_counts[i] > 3 * capacity:
        queued = _prune_waiting(lists, i, capacity // 2, queued)
    upto = _mark_lowest(scores, size, scratch, live, done, top, lists.rows.shape[1])
    for word in range(live):
        mask = scratch.masks[word]
        while mask:
            place = scratch.words[word] + lowest_bit(mask)
            mask &= mask - 1
            if is_among(space, order[place]):
                estimate, gap = gap_for(facts, view, tiles.shift, bound.norm, scores[place])
                queued = _admit(lists, i, order[place], estimate, gap, queued)
    return -1 if upto == top else upto, queued


@inlined
def _mark_lowest(
    scores: Any, size: int, scratch: Scratch, live: int, done: int, top: int, k: int
) -> int:
    """Mark the scores above `done` and up to `top`, and return the highest that may be marked.

    Of many at first, mark only about the lowest k, whose distances will rule out most of the rest.
    """
    low, high, upto = done, top, top
    while True:
        count = 0
        for word in range(live):
            mask = mask_up_to(at(scores, scratch.words[word]), done + 1, upto - done - 1)
            left = size - scratch.words[word]
            scratch.masks[word] = mask if left >= 64 else mask & ((1 << left) - 1)
            count += count_bits(scratch.masks[word])
        if upto == top and (done >= 0 or count <= 2 * k + 16):
            return top
        if count < k:
            low = upto
        elif count <= k + k // 2 + 2 or upto - low <= 1:
            return upto
        else:
            high = upto
        upto = (low + high + 1) >> 1


@inlined
def _admit(lists: NearestLists, i: int, row: int, estimate: float, gap: float, queued: int) -> Any:
    """Take in a survivor, and return the new length of the queue."""
    count, capacity = lists.waiting_counts[i], lists.waiting_rows.shape[1]
    if estimate <= lists.reaches[i] or count == capacity:
        lists.queue[queued, 0], lists.queue[queued, 1], lists.queue_gaps[queued] = i, row, gap
        return queued + 1
    lists.waiting_rows[i, count], lists.waiting_gaps[i, count] = row, gap
    lists.waiting_counts[i] = count + 1
    return queued


@inlined
def _prune_waiting(lists: NearestLists, i: int, most: int, queued: int) -> Any:
    """Drop the waiting rows that are out of reach by now, and queue any beyond `most`."""
    kept, far = 0, lists.reaches[i]
    for place in range(lists.waiting_counts[i]):
        row, gap = lists.waiting_rows[i, place], lists.waiting_gaps[i, place]
        if kept < most:
            lists.waiting_rows[i, kept], lists.waiting_gaps[i, kept] = row, gap
            kept += gap <= far
        else:
            lists.queue[queued, 0], lists.queue[queued, 1], lists.queue_gaps[queued] = i, row, gap
            queued += gap <= far
    lists.waiting_counts[i] = kept
    return queued


@outlined
def _measure_queued(
    space: MetricSpace, bound: Bound, sketches: Sketches, lists: NearestLists, queued: int
) -> None:
    """Measure the queued rows, asking memory for each a little before its turn."""
    k, start, stride = lists.rows.shape[1], space.rows, space.stride
    if sketches.rows:
        start, stride = sketches.rows, HEADER + sketches.width
    ahead = _BYTES_AHEAD // (stride + 128) + 1
    wanted = stride if stride < _BYTES_AHEAD else _BYTES_AHEAD
    for place in range(-ahead, queued):
        if place + ahead < queued:
            address = start + lists.queue[place + ahead, 1] * stride
            line = address & -64
            while line < address + wanted:
                prefetch(line)
                line += 64
        if place < 0:
            continue
        i, row = lists.queue[place, 0], lists.queue[place, 1]
        if lists.queue_gaps[place] > lists.reaches[i]:
            continue
        if sketches.rows and least_gap(sketches, row, i) > lists.reaches[i]:
            continue
        distance = measure(space, row, at(lists.queries, i * space.width))
        if offer(at(lists.distances, i * k), at(lists.rows, i * k), k, distance, row):
            lists.reaches[i] = reach(bound, lists.distances[i, 0], lists.slacks[i])
