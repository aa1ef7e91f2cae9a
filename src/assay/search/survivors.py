"""What becomes of the rows that the screen cannot rule out.

One that looks nearer than the k-th row joins a queue and is measured soon, since it will tighten
the query's reach. The others wait until the end, by when the reach has ruled out most of them.
"""

from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Floats
from assay.search.coordinates import Bound, reach
from assay.search.declaring import inlined, outlined
from assay.search.exact import Space, measure
from assay.search.nearest import offer
from assay.search.rows import Array
from assay.search.sketch import HEADER, Sketches, least_gap
from assay.search.vectors import at, prefetch

FULL_QUEUE = 64
_BYTES_AHEAD = 3072


class Lists(NamedTuple):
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
) -> Lists:
    count, k = rows.shape
    capacity = min(4 * k + 256, 4096)
    longest = FULL_QUEUE + capacity + block_size
    waiting = np.empty((count, capacity), np.int64), np.empty((count, capacity))
    queue = np.empty((longest, 2), np.int64), np.empty(longest)
    counts = np.zeros(count, np.int64)
    return Lists(queries, slacks, distances, rows, np.empty(count), counts, *waiting, *queue)


@inlined
def admit(lists: Lists, i: int, row: int, estimate: float, gap: float, queued: int) -> Any:
    """Take in a survivor, and return the new length of the queue."""
    count, capacity = lists.waiting_counts[i], lists.waiting_rows.shape[1]
    if estimate <= lists.reaches[i] or count == capacity:
        lists.queue[queued, 0], lists.queue[queued, 1], lists.queue_gaps[queued] = i, row, gap
        return queued + 1
    lists.waiting_rows[i, count], lists.waiting_gaps[i, count] = row, gap
    lists.waiting_counts[i] = count + 1
    return queued


@inlined
def thin_out(lists: Lists, i: int, most: int, queued: int) -> Any:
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
def drain(space: Space, bound: Bound, sketches: Sketches, lists: Lists, queued: int) -> None:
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
