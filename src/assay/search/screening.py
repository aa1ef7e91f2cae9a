"""The screen's search: score each block that is within reach, and pick out the survivors."""

from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Array, Floats
from assay.search.codes import (
    Blocks,
    encode_manhattan_query,
    encode_query,
    gap_for,
    gap_line,
    highest_score,
    likely_score,
    row_term,
    score_line,
)
from assay.search.coordinates import Bound, reach
from assay.search.decorators import bare_kernel, inlined
from assay.search.exact import MetricSpace, is_among
from assay.search.partition import box_gap, gap_limit
from assay.search.rows import round_up
from assay.search.sketch import Sketches
from assay.search.survivors import (
    FULL_QUEUE,
    NearestLists,
    Survivors,
    admit,
    measure_queued,
    prune_waiting,
)
from assay.search.tiles import SLOTS, Tiling
from assay.search.vectors import (
    address_of,
    any_up_to,
    at,
    call,
    count_bits,
    larger,
    lowest_bit,
    mask_under_line,
    mask_up_to,
)

KEYS = 8  # The columns by which rows are split into blocks.
LARGEST_BLOCK = 64 * 64  # Its words, the runs of 64 scores, are the bits of one integer.


class LocatedQueries(NamedTuple):
    """For each query: its coordinates, the key ones among them, and the block it falls in."""

    points: Floats
    keys: Floats
    blocks: Array


class Scratch(NamedTuple):
    """Room for the queries being scored, one in each slot."""

    owners: Array
    codes: Array
    terms: Array
    views: Floats
    scores: Array
    masks: Array  # The survivors in each run of 64 scores, as bits.
    places: Array  # The same survivors, listed.
    row_terms: Array  # In a mutual search, those of the block's rows.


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
        np.empty(stride + 2, np.int64),
        aligned(stride, np.float32),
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
    found: Survivors,
    scratch: Scratch,
) -> int:
    """Search each query's own block, for a short reach early on, and then the others.

    Return how many pairs were scored.
    """
    count, k, mutual = found.reaches.size, lists.rows.shape[1], lists.locks.size > 0
    for line in range(found.first, found.first + (0 if mutual else count)):
        lists.reaches[line] = reach(bound, lists.distances[line, 0], lists.slacks[line])
    zero = scored = np.int64(0)  # A plain 0 would have Numba compile each helper a second time.
    for visit in range(visits.size if mutual else 0, 2 * visits.size):
        own_block = visit < visits.size
        block, first, queued = visits[visit if own_block else visit - visits.size], zero, zero
        size = blocks.spans[block, 1]
        if blocks.identical[block] and not space.among and not mutual and size > k:
            size = k  # A block's rows are in order, and ties go to the first.
        farthest = _note_reaches(bound, blocks, lists, scratch, block) if mutual else 0.0
        while first < count:
            first, slots = _fill_slots(
                bound,
                tiles,
                blocks,
                located,
                found.reaches,
                farthest,
                scratch,
                block,
                own_block,
                first,
            )
            if slots:
                _score(tiles, blocks, scratch, block, size, slots)
            slot, done, scored = zero, zero - 1, scored + slots * size
            while slot < slots:
                done, queued = _pick_survivors(
                    space,
                    bound,
                    tiles,
                    blocks,
                    lists,
                    found,
                    scratch,
                    block,
                    size,
                    slot,
                    done,
                    queued,
                )
                if done >= 0 or queued >= FULL_QUEUE:
                    measure_queued(space, bound, sketches, blocks.order, lists, found, queued)
                    queued = zero
                slot += done < 0
        if queued:
            measure_queued(space, bound, sketches, blocks.order, lists, found, queued)
    for i in range(count):
        queued = prune_waiting(found, i, zero, zero)
        measure_queued(space, bound, sketches, blocks.order, lists, found, queued)
    return int(scored)


@inlined
def _note_reaches(
    bound: Bound, blocks: Blocks, lists: NearestLists, scratch: Scratch, block: int
) -> float:
    """Set the terms of the block's rows, and return the longest of their reaches."""
    reaches, farthest = at(lists.reaches, blocks.spans[block, 0]), 0.0
    for place in range(blocks.spans[block, 1]):
        scratch.row_terms[place] = row_term(at(blocks.facts, 4 * block), bound.norm, reaches[place])
        farthest = larger(farthest, reaches[place])
    return farthest


@inlined
def _fill_slots(
    bound: Bound,
    tiles: Tiling,
    blocks: Blocks,
    located: LocatedQueries,
    reaches: Floats,
    least_reach: float,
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
        far = larger(reaches[i], least_reach)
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
    found: Survivors,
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
    scores, mutual = at(scratch.scores, slot * scratch.scores.shape[1]), lists.locks.size > 0
    far, terms = found.reaches[i], at(scratch.row_terms, 0)
    upto = top = highest_score(facts, view, tiles.shift, bound.norm, far)
    slope = base = -1.0
    if mutual:
        slope, base = score_line(facts, view, tiles.shift, bound.norm, far)
        words = _mark_under_line(scores, size, scratch, slope, base, top)
    else:
        words = _words_up_to(scores, size if top > done else 0, top)
    if words == 0:
        return -1, queued
    capacity = found.waiting.shape[1]
    if 4 * found.waiting_counts[i] > 3 * capacity:
        queued = prune_waiting(found, i, capacity // 2, queued)
    if not mutual:
        upto = _mark_lowest(scores, size, scratch, words, done, top, lists.rows.shape[1])
    line, first = gap_line(facts, view, tiles.shift, bound.norm), blocks.spans[block, 0]
    promising, waiting = likely_score(line, bound.norm, far), found.waiting_counts[i]
    for listed in range(_list_marked(scratch, words)):
        place = at(scratch.places, listed)[0]
        if space.among == 0 or is_among(space, blocks.order[first + place]):
            soon = scores[place] <= promising
            if mutual:
                soon |= scores[place] <= slope * terms[place] + base
            gap = gap_for(line, bound.norm, scores[place])
            queued, waiting = admit(found, i, first + place, gap, soon, queued, waiting)
    found.waiting_counts[i] = waiting
    return -1 if upto == top else upto, queued


@inlined
def _words_up_to(scores: Any, size: int, top: int) -> int:
    """A bit for each word, a run of 64 scores, that has one up to `top`."""
    words = np.int64(0)
    for word in range((size + 63) >> 6):
        words |= np.int64(any_up_to(at(scores, 64 * word), top)) << word
    return int(words)


@inlined
def _mark_under_line(
    scores: Any, size: int, scratch: Scratch, slope: float, base: float, top: int
) -> int:
    """Mark the scores that the query or the row may need. Return a bit for each word with one."""
    words = np.int64(0)
    for word in range((size + 63) >> 6):
        terms = at(scratch.row_terms, 64 * word)
        mask = mask_under_line(at(scores, 64 * word), terms, slope, base, top)
        at(scratch.masks, word)[0] = _first_bits(mask, size - 64 * word)
        words |= np.int64(mask != 0) << word
    return int(words)


@inlined
def _list_marked(scratch: Scratch, words: int) -> int:
    """List the places of the marked scores. Two a word are written whether marked or not, since
    a loop of unknown length would cost a misprediction for each word.
    """
    out, count = at(scratch.places, 0), 0
    while words:
        word, words = lowest_bit(words), words & (words - 1)
        start, mask = 64 * word, at(scratch.masks, word)[0]
        place, count = count, count + count_bits(mask)
        while True:
            out[place], mask = start + lowest_bit(mask), mask & (mask - 1)
            out[place + 1], mask = start + lowest_bit(mask), mask & (mask - 1)
            place += 2
            if not mask:
                break
    return count


@inlined
def _first_bits(mask: int, count: int) -> int:
    return mask if count >= 64 else mask & ((1 << count) - 1)


@inlined
def _mark_lowest(
    scores: Any, size: int, scratch: Scratch, words: int, done: int, top: int, k: int
) -> int:
    """Mark the scores above `done` and up to `top`, and return the highest that may be marked.

    Of many at first, mark only about the lowest k, whose distances will rule out most of the rest.
    """
    low, high, upto = done, top, top
    while True:
        count, left = 0, words
        while left:
            word, left = lowest_bit(left), left & (left - 1)
            mask = mask_up_to(at(scores, 64 * word), done + 1, upto - done - 1)
            at(scratch.masks, word)[0] = mask = _first_bits(mask, size - 64 * word)
            count += count_bits(mask)
        if upto == top and (done >= 0 or count <= 2 * k + 16):
            return top
        if count < k:
            low = upto
        elif count <= k + k // 2 + 2 or upto - low <= 1:
            return upto
        else:
            high = upto
        upto = (low + high + 1) >> 1
