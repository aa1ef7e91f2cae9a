"""The screen's search: score each block that is within reach, and pick out the survivors."""

from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Floats
from assay.search.codes import Blocks, encode_manhattan_query, encode_query, gap_for, highest_score
from assay.search.coordinates import Bound, reach
from assay.search.declaring import bare_kernel, inlined
from assay.search.exact import Space
from assay.search.nearest import finish
from assay.search.partition import box_gap, gap_limit
from assay.search.rows import Array
from assay.search.sketch import Sketches
from assay.search.survivors import FULL_QUEUE, Lists, admit, drain, thin_out
from assay.search.tiles import SLOTS, Tiling
from assay.search.vectors import address_of, any_up_to, at, call, count_bits, lowest_bit, mask_up_to

KEYS = 8  # The columns by which rows are split into blocks.


class Places(NamedTuple):
    """For each query: its coordinates, the key ones among them, and the block it falls in."""

    points: Floats
    keys: Floats
    homes: Array


class Bench(NamedTuple):
    """Room for the queries being scored, one in each slot."""

    owners: Array
    codes: Array
    terms: Array
    views: Floats
    scores: Array
    words: Array  # The start of each run of 64 scores that has a survivor.
    masks: Array  # The survivors in each such run, as bits.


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
        np.empty(stride // 64, np.int64),
    )


def aligned(size: int, dtype: Any) -> Array:
    """Zeros that start on a cache line."""
    room = np.zeros(size + 64, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + size]


@bare_kernel
def sift(
    space: Space,
    bound: Bound,
    sketches: Sketches,
    tiles: Tiling,
    blocks: Blocks,
    visits: Array,
    places: Places,
    lists: Lists,
    bench: Bench,
) -> None:
    """Search each query's home block, for a short reach early on, and then the others."""
    count, k = lists.rows.shape
    for i in range(count):
        lists.reaches[i] = reach(bound, lists.distances[i, 0], lists.slacks[i])
    zero = np.int64(0)  # A plain 0 would have Numba compile each helper a second time.
    for visit in range(2 * visits.size):
        at_home = visit < visits.size
        block, first, queued = visits[visit if at_home else visit - visits.size], zero, zero
        size = blocks.spans[block, 1]
        if blocks.identical[block] and size > k:
            size = k  # A block's rows are in order, and ties go to the first.
        while first < count:
            first, slots = _seat(bound, tiles, blocks, places, lists, bench, block, at_home, first)
            if slots:
                _score(tiles, blocks, bench, block, size, slots)
            slot, done = zero, zero - 1
            while slot < slots:
                done, queued = _pick(
                    bound, tiles, blocks, lists, bench, block, size, slot, done, queued
                )
                if done >= 0 or queued >= FULL_QUEUE:
                    drain(space, bound, sketches, lists, queued)
                    queued = zero
                slot += done < 0
        if queued:
            drain(space, bound, sketches, lists, queued)
    for i in range(count):
        drain(space, bound, sketches, lists, thin_out(lists, i, zero, zero))
        finish(at(lists.distances, i * k), at(lists.rows, i * k), k)


@inlined
def _seat(
    bound: Bound,
    tiles: Tiling,
    blocks: Blocks,
    places: Places,
    lists: Lists,
    bench: Bench,
    block: int,
    at_home: bool,
    first: int,
) -> tuple[int, int]:
    """Seat the next queries that can reach the block. Return where to go on, and how many sit."""
    width, slot = places.points.shape[1], 0
    box, facts = at(blocks.boxes, block * 2 * KEYS), at(blocks.facts, 4 * block)
    centre = at(blocks.centres, block * width)
    for i in range(first, places.homes.size):
        if (places.homes[i] == block) != at_home:
            continue
        far = lists.reaches[i]
        gap = box_gap(box, at(box, KEYS), at(places.keys, i * KEYS), KEYS, bound.norm)
        if gap > gap_limit(far, bound.norm):
            continue
        point, view = at(places.points, i * width), at(bench.views, 5 * slot)
        out = at(bench.codes, slot * bench.codes.shape[1])
        terms = at(bench.terms, slot * bench.terms.shape[1])
        bench.owners[slot] = i
        if bound.norm == 1:
            slot += encode_manhattan_query(point, centre, facts, tiles, far, out, view)
        else:
            slot += encode_query(point, centre, facts, tiles, far, out, terms, view)
        if slot == SLOTS:
            return i + 1, slot
    return places.homes.size, slot


@inlined
def _score(tiles: Tiling, blocks: Blocks, bench: Bench, block: int, size: int, slots: int) -> None:
    first = blocks.spans[block, 2]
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
def _pick(
    bound: Bound,
    tiles: Tiling,
    blocks: Blocks,
    lists: Lists,
    bench: Bench,
    block: int,
    size: int,
    slot: int,
    done: int,
    queued: int,
) -> tuple[int, int]:
    """Admit the slot's survivors that score above `done`.

    Return the score reached if some are left for a second call, or else -1; and the queue's length.
    """
    i, view, facts = bench.owners[slot], at(bench.views, 5 * slot), at(blocks.facts, 4 * block)
    scores = at(bench.scores, slot * bench.scores.shape[1])
    top = highest_score(facts, view, tiles.shift, bound.norm, lists.reaches[i])
    live, start = np.int64(0), 0
    while start < size and top > done:
        bench.words[live] = start
        live += any_up_to(at(scores, start), top)
        start += 64
    if live == 0:
        return -1, queued
    capacity, order = lists.waiting_rows.shape[1], at(blocks.order, blocks.spans[block, 0])
    if 4 * lists.waiting_counts[i] > 3 * capacity:
        queued = thin_out(lists, i, capacity // 2, queued)
    upto = _mark_lowest(scores, size, bench, live, done, top, lists.rows.shape[1])
    for word in range(live):
        mask = bench.masks[word]
        while mask:
            place = bench.words[word] + lowest_bit(mask)
            mask &= mask - 1
            estimate, gap = gap_for(facts, view, tiles.shift, bound.norm, scores[place])
            queued = admit(lists, i, order[place], estimate, gap, queued)
    return -1 if upto == top else upto, queued


@inlined
def _mark_lowest(
    scores: Any, size: int, bench: Bench, live: int, done: int, top: int, k: int
) -> int:
    """Mark the scores above `done` and up to `top`, and return the highest that may be marked.

    Of a first crowd, mark only about the lowest k, whose distances will rule out most of the rest.
    """
    low, high, upto = done, top, top
    while True:
        count = 0
        for word in range(live):
            mask = mask_up_to(at(scores, bench.words[word]), done + 1, upto - done - 1)
            left = size - bench.words[word]
            bench.masks[word] = mask if left >= 64 else mask & ((1 << left) - 1)
            count += count_bits(bench.masks[word])
        if upto == top and (done >= 0 or count <= 2 * k + 16):
            return top
        if count < k:
            low = upto
        elif count <= k + k // 2 + 2 or upto - low <= 1:
            return upto
        else:
            high = upto
        upto = (low + high + 1) >> 1
