"""The engine for few columns: a k-d tree, with its points stored leaf by leaf.

Where the gaps between points rank the rows as the distance does, a first walk goes by gaps alone,
and only its k or so nearest are measured. If their distances then give a longer reach than it kept
to, a second walk measures every row within reach.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Array, Bools, Floats
from assay.options.knn import INNER_PRODUCT
from assay.search.coordinates import Bound, coordinates_of, reach
from assay.search.decorators import bare_kernel, inlined
from assay.search.exact import MetricSpace, is_among, measure, space_of
from assay.search.nearest import finish, offer
from assay.search.partition import (
    CHILD,
    COLUMN,
    IDENTICAL,
    START,
    STOP,
    BoxTree,
    box_gap,
    gap_limit,
    leaves_of,
    partition,
)
from assay.search.rows import NO_ROW, Distance, round_up
from assay.search.vectors import (
    at,
    larger,
    load,
    lowest_bit,
    mask_at_most,
    moved_up,
    repeated,
    smaller,
    splat,
    store,
    totals_of_fours,
)

_LEAF_SIZE = 32
# For a walk by gaps: the largest k, and the most points that it notes.
_MOST_RANKED, _MOST_NOTED = 48, 512


class _WalkState(NamedTuple):
    """Each is room for numbers of nodes or positions of points, or for their gaps."""

    stack: Array
    stack_gaps: Floats
    leaf_gaps: Floats
    least_gaps: Floats
    noted: Array
    noted_gaps: Floats


class Tree:
    def __init__(self, rows: Array, distance: Distance, threads: int | None) -> None:
        columns = rows.shape[1]
        norm = 1.0 if distance.p < 1.5 else 2.0 if distance.p < 4 else math.inf
        self._coordinates = coordinates_of(rows, distance, norm, lambda count: round_up(count, 4))
        # Points are read four at a time, so the last is repeated.
        self._points = self._coordinates.of(rows, np.arange(len(rows) + 3).clip(max=len(rows) - 1))[
            0
        ]
        self._parts = parts = partition(self._points[: len(rows)], _LEAF_SIZE, threads)
        self._gaps_rank_rows = (
            distance.mismatch is None and distance.p == norm and distance.name != INNER_PRODUCT
        )
        self._space = space_of(rows, distance)
        self._points_are_rows = distance.mismatch is None and not distance.of_products
        if self._points_are_rows:
            self._space = space_of(self._points, distance)._replace(width=columns)
        large = parts.nodes[:, STOP] - parts.nodes[:, START] > _LEAF_SIZE
        for start, stop, _, _ in parts.nodes[large & (parts.nodes[:, COLUMN] == IDENTICAL)]:
            parts.order[start:stop].sort()
        visited = min(len(rows), _LEAF_SIZE << min(columns, 40))
        self.batch = max(1, min(4096, 200_000_000 // (visited * (columns + 8))))

    def locality(self, queries: Floats) -> Array:
        starts: Array = self._parts.nodes[:, START]
        return starts[leaves_of(self._parts, self._coordinates.leading_of_queries(queries))]

    def search(self, queries: Floats, distances: Floats, rows: Array, among: Bools | None) -> None:
        tree = self._space.only(among), self._coordinates.bound, self._parts, self._points
        depth, most = self._parts.depth + 1, _MOST_NOTED + _LEAF_SIZE
        stack, noted = ((np.empty(size, np.int64), np.empty(size)) for size in (depth, most))
        scratch = _WalkState(*stack, np.empty(_LEAF_SIZE), np.empty(_MOST_RANKED), *noted)
        ways = self._points_are_rows, self._gaps_rank_rows and rows.shape[1] <= _MOST_RANKED
        placed = self._coordinates.of_queries(queries)
        _search(*tree, *ways, queries, *placed, distances, rows, scratch)


@bare_kernel
def _search(
    space: MetricSpace,
    bound: Bound,
    parts: BoxTree,
    points: Floats,
    points_are_rows: bool,
    gaps_first: bool,
    queries: Floats,
    places: Floats,
    slacks: Floats,
    distances: Floats,
    rows: Array,
    scratch: _WalkState,
) -> None:
    k, width, norm = distances.shape[1], points.shape[1], bound.norm
    noted, noted_gaps, order = at(scratch.noted, 0), at(scratch.noted_gaps, 0), at(parts.order, 0)
    i, by_gaps = 0, gaps_first
    while i < queries.shape[0]:
        query, place = at(queries, i * space.width), at(places, i * width)
        best, best_rows = at(distances, i * k), at(rows, i * k)
        radius, count, height = best[0], np.int64(0), np.int64(1)
        limit = kept_to = gap_limit(reach(bound, radius, slacks[i]), norm)
        scratch.stack[0], scratch.stack_gaps[0] = 0, 0.0
        for j in range(0, k if by_gaps else 0, 4):
            store(scratch.least_gaps, j, splat(math.inf, 4))
        first = stop = np.int64(0)
        while first < stop or height:
            if first >= stop:
                first, stop, height = _next_leaf(parts, place, norm, limit, scratch, height)
                if points_are_rows and not space.among and stop - first > _LEAF_SIZE + k:
                    stop = first + k  # Only identical rows make such a leaf, and the first k win.
            before = count
            if first < stop:
                count = _note(space, parts, points, first, stop, place, norm, limit, scratch, count)
                first += _LEAF_SIZE
            if by_gaps:
                kth = _rank(at(noted_gaps, before), count - before, at(scratch.least_gaps, 0), k)
                limit = kept_to = smaller(limit, kth * (1 + 2.0**-20) + 1e-270)
                if (first < stop or height) and count < _MOST_NOTED:
                    continue
                count = _keep_within(noted, noted_gaps, count, limit)
            for j in range(count):
                if noted_gaps[j] <= limit:
                    distance = measure(
                        space, noted[j] if points_are_rows else order[noted[j]], query
                    )
                    offer(best, best_rows, k, distance, order[noted[j]])
                    if not by_gaps:
                        limit = gap_limit(reach(bound, best[0], slacks[i]), norm)
            count = np.int64(0)
        if by_gaps and gap_limit(reach(bound, best[0], slacks[i]), norm) > kept_to:
            for j in range(k):
                best[j], best_rows[j] = radius, NO_ROW
            by_gaps = False
        else:
            finish(best, best_rows, k)
            i, by_gaps = i + 1, gaps_first


@inlined
def _next_leaf(
    parts: BoxTree, place: Any, norm: float, limit: float, scratch: _WalkState, height: int
) -> tuple[int, int, int]:
    """The span of the next leaf within the limit, empty if none is left; and the stack's height."""
    width, stack, gaps = parts.boxes.shape[2], at(scratch.stack, 0), at(scratch.stack_gaps, 0)
    while height:
        height -= 1
        if gaps[height] > limit:
            continue
        box = at(parts.boxes, stack[height] * 2 * width)
        if box_gap(box, at(box, width), place, width, norm) > limit:
            continue
        leaf, height = _go_down(parts, place, norm, stack, gaps, height)
        box, node = at(parts.boxes, leaf * 2 * width), at(parts.nodes, 4 * leaf)
        if box_gap(box, at(box, width), place, width, norm) <= limit:
            return node[START], node[STOP], height
    return height, height, height


@inlined
def _go_down(parts: BoxTree, place: Any, norm: float, stack: Any, gaps: Any, height: int) -> Any:
    """From the node on top of the stack to its nearest leaf, stacking the branches passed by."""
    number = stack[height]
    node = at(parts.nodes, 4 * number)
    while node[CHILD]:
        gap = place[node[COLUMN]] - parts.splits[number]
        number = node[CHILD] + (gap > 0)
        stack[height], gaps[height] = node[CHILD] + (gap <= 0), gap * gap if norm == 2 else abs(gap)
        height += 1
        node = at(parts.nodes, 4 * number)
    return number, height


@inlined
def _note(
    space: MetricSpace,
    parts: BoxTree,
    points: Floats,
    first: int,
    stop: int,
    place: Any,
    norm: float,
    limit: float,
    scratch: _WalkState,
    count: int,
) -> int:
    """Note those of a leaf's next points that are within the limit, and return the new count."""
    width, gaps, mask = points.shape[1], at(scratch.leaf_gaps, 0), 0
    size = stop - first if stop - first < _LEAF_SIZE else _LEAF_SIZE
    if width == 4 and norm == 2:
        for j in range(0, size, 4):
            apart = load(points, 4 * (first + j), 16) - repeated(load(place, 0, 4), 4)
            squares = totals_of_fours(apart * apart)
            store(gaps, j, squares)
            mask |= mask_at_most(squares, splat(limit, 4)) << j
        mask &= (1 << size) - 1
    else:
        for j in range(size):
            point = at(points, (first + j) * width)
            gaps[j] = gap = box_gap(point, point, place, width, norm)
            mask |= (gap <= limit) << j
    while mask:
        j, mask = lowest_bit(mask), mask & (mask - 1)
        if space.among == 0 or is_among(space, parts.order[first + j]):
            at(scratch.noted, count)[0], at(scratch.noted_gaps, count)[0] = first + j, gaps[j]
            count += 1
    return count


@inlined
def _rank(gaps: Any, count: int, least: Any, k: int) -> Any:
    """Merge gaps into the k least, with no branch to mispredict, and return the k-th."""
    for i in range(count):
        gap, before = splat(gaps[i], 4), splat(0.0, 4)
        for j in range(0, k, 4):
            these = load(least, j, 4)
            store(least, j, larger(moved_up(before, these), smaller(these, gap)))
            before = these
    return least[k - 1]


@inlined
def _keep_within(noted: Any, gaps: Any, count: int, limit: float) -> Any:
    kept = np.int64(0)
    for j in range(count):
        position, gap = noted[j], gaps[j]
        noted[kept], gaps[kept] = position, gap
        kept += gap <= limit
    return kept
