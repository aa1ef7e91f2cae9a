"""The rows that a screen could not rule out, on their way to being measured.

A survivor that looks nearer than the k-th row joins a queue and is measured soon, since it will
tighten the query's reach. The others wait until the end, by when the reach has ruled out most.
A survivor goes by its position in the blocks' order.
"""

from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Array, Floats
from assay.search.coordinates import Bound, reach
from assay.search.decorators import bare_kernel, inlined, outlined
from assay.search.exact import MetricSpace, measure
from assay.search.nearest import finish, offer
from assay.search.sketch import HEADER, Sketches, code_product, least_gap
from assay.search.vectors import address_of, at, is_taken, larger, prefetch, release

FULL_QUEUE = 128
_BYTES_AHEAD, _SKETCHES_AHEAD = 3072, 3
NO_LOCKS = np.zeros(0, np.int32)


class NearestLists(NamedTuple):
    """A line for each query: its nearest rows so far (see `assay.search.nearest`), and its reach.

    With `locks` the search is mutual: there is a line for each position, threads share them, and
    a distance is offered to both of its rows. A reach only falls, so it is read without the lock.
    """

    distances: Floats
    rows: Array
    reaches: Floats
    slacks: Floats
    locks: Array


class Survivors(NamedTuple):
    """For each query of a batch, its waiting rows; and the queue that they share.

    A gap is the least that a row's coordinates can be from the query's.
    """

    queries: Floats
    first: int  # The line of the first query.
    reaches: Floats  # The batch's part of those of the lists.
    waiting_counts: Array
    waiting: Array
    waiting_gaps: Floats
    queue: Array  # Pairs of a query and a position.
    queue_gaps: Floats


def no_survivors(queries: Floats, lists: NearestLists, first: int, block_size: int) -> Survivors:
    count, capacity = len(queries), min(4 * lists.rows.shape[1] + 256, 4096)
    longest = FULL_QUEUE + capacity + block_size + 1
    waiting = np.empty((count, capacity), np.int64), np.empty((count, capacity))
    queue = np.empty((longest, 2), np.int64), np.empty(longest)
    reaches = lists.reaches[first : first + count]
    return Survivors(queries, first, reaches, np.zeros(count, np.int64), *waiting, *queue)


@inlined
def admit(
    found: Survivors, i: int, position: int, gap: float, soon: bool, queued: int, waiting: int
) -> tuple[int, int]:
    """Take in a survivor, with no branch to mispredict. Return the two lists' new lengths."""
    capacity = found.waiting.shape[1]
    _write(found, queued, i, position, gap)
    at(found.waiting, i * capacity)[waiting] = position
    at(found.waiting_gaps, i * capacity)[waiting] = gap
    soon |= waiting == capacity - 1
    return queued + soon, waiting + 1 - soon


@inlined
def _write(found: Survivors, place: int, i: int, position: int, gap: float) -> None:
    pair = at(found.queue, 2 * place)
    pair[0], pair[1], at(found.queue_gaps, place)[0] = i, position, gap


@inlined
def prune_waiting(found: Survivors, i: int, most: int, queued: int) -> Any:
    """Drop the waiting rows that are out of reach by now, and queue any beyond `most`."""
    kept, far = 0, found.reaches[i]
    for place in range(found.waiting_counts[i]):
        position, gap = found.waiting[i, place], found.waiting_gaps[i, place]
        if kept < most:
            found.waiting[i, kept], found.waiting_gaps[i, kept] = position, gap
            kept += gap <= far
        else:
            _write(found, queued, i, position, gap)
            queued += gap <= far
    found.waiting_counts[i] = kept
    return queued


@outlined
def measure_queued(
    space: MetricSpace,
    bound: Bound,
    sketches: Sketches,
    order: Array,
    lists: NearestLists,
    found: Survivors,
    queued: int,
) -> None:
    """Measure the queued rows, asking memory for each a little before its turn."""
    queued = _sift(lists, found, queued)
    if sketches.rows:
        _compare_sketches(sketches, found, queued)
        queued = _sift(lists, found, queued)
    k, rows, queue = lists.rows.shape[1], at(order, 0), at(found.queue, 0)
    asked = k if k < 24 else 24
    ahead = _BYTES_AHEAD // (space.stride + 128) + 1
    for place in range(-ahead, queued):
        if place + ahead < queued:
            later = queue[2 * (place + ahead) + 1]
            _ask_for(space.rows + rows[later] * space.stride, space.stride)
            if lists.locks.size and found.queue_gaps[place + ahead] <= lists.reaches[later]:
                _ask_for(address_of(at(lists.distances, later * k)), 8 * asked)
                _ask_for(address_of(at(lists.rows, later * k)), 8 * asked)
        if place < 0:
            continue
        i, position, gap = queue[2 * place], queue[2 * place + 1], found.queue_gaps[place]
        if gap > _farther_reach(lists, found, i, position):
            continue
        distance = measure(space, rows[position], at(found.queries, i * space.width))
        line, other = found.first + i, position
        for _ in range(2 if lists.locks.size else 1):
            if gap <= at(lists.reaches, line)[0]:
                _offer(bound, lists, line, distance, rows[other])
            line, other = other, line


@inlined
def _compare_sketches(sketches: Sketches, found: Survivors, queued: int) -> None:
    queue, gaps, stride = at(found.queue, 0), at(found.queue_gaps, 0), HEADER + sketches.width
    for place in range(queued):
        if place + _SKETCHES_AHEAD < queued:
            _ask_for(sketches.rows + queue[2 * (place + _SKETCHES_AHEAD) + 1] * stride, stride)
        gaps[place] = code_product(sketches, queue[2 * place + 1], queue[2 * place])
    for place in range(queued):  # In a loop of their own, the roots overlap.
        gaps[place] = least_gap(sketches, queue[2 * place + 1], queue[2 * place], gaps[place])


@inlined
def _sift(lists: NearestLists, found: Survivors, queued: int) -> int:
    """Keep the queued rows that are still within reach, and return how many."""
    kept, queue = np.int64(0), at(found.queue, 0)
    for place in range(queued):
        i, position, gap = queue[2 * place], queue[2 * place + 1], at(found.queue_gaps, place)[0]
        is_near = gap <= _farther_reach(lists, found, i, position)
        _write(found, kept, i, position, gap)
        kept += is_near
    return int(kept)


@inlined
def _farther_reach(lists: NearestLists, found: Survivors, i: int, position: int) -> Any:
    far = at(found.reaches, i)[0]
    return larger(far, at(lists.reaches, position)[0]) if lists.locks.size else far


@inlined
def _ask_for(address: int, size: int) -> None:
    line, end = address & -64, address + (size if size < _BYTES_AHEAD else _BYTES_AHEAD)
    while line < end:
        prefetch(line)
        line += 64


@inlined
def _offer(bound: Bound, lists: NearestLists, line: int, distance: float, row: int) -> None:
    k = lists.rows.shape[1]
    distances = at(lists.distances, line * k)
    if distance > distances[0]:
        return
    while lists.locks.size and is_taken(at(lists.locks, line)):
        pass
    if offer(distances, at(lists.rows, line * k), k, distance, row):
        lists.reaches[line] = reach(bound, distances[0], lists.slacks[line])
    if lists.locks.size:
        release(at(lists.locks, line))


@bare_kernel
def finish_lists(distances: Floats, rows: Array) -> None:
    count, k = rows.shape
    for i in range(count):
        finish(at(distances, i * k), at(rows, i * k), k)
