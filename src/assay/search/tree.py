"""The engine for few columns: a k-d tree, with its points stored leaf by leaf."""

import math
from typing import Any

import numpy as np

from assay.base.arrays import Array, Bools, Floats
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
    point_gap,
)
from assay.search.rows import Distance, round_up
from assay.search.vectors import at

_LEAF_SIZE = 32


class Tree:
    def __init__(self, rows: Array, distance: Distance, threads: int | None) -> None:
        columns = rows.shape[1]
        norm = 1.0 if distance.p < 1.5 else 2.0 if distance.p < 4 else math.inf
        self._coordinates = coordinates_of(rows, distance, norm, lambda count: round_up(count, 4))
        self._points = self._coordinates.of(rows)[0]
        self._parts = parts = partition(self._points, _LEAF_SIZE, threads)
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
        room = self._parts.depth + 1 + _LEAF_SIZE
        stack = np.empty(room, np.int64), np.empty(room)
        placed = self._coordinates.of_queries(queries)
        _search(*tree, self._points_are_rows, queries, *placed, distances, rows, *stack)


@bare_kernel
def _search(
    space: MetricSpace,
    bound: Bound,
    parts: BoxTree,
    points: Floats,
    points_are_rows: bool,
    queries: Floats,
    places: Floats,
    slacks: Floats,
    distances: Floats,
    rows: Array,
    stack: Array,
    stack_gaps: Floats,
) -> None:
    k, width, norm = distances.shape[1], points.shape[1], bound.norm
    near, near_gaps = at(stack, parts.depth + 1), at(stack_gaps, parts.depth + 1)
    for i in range(queries.shape[0]):
        query, place = at(queries, i * space.width), at(places, i * width)
        best, best_rows = at(distances, i * k), at(rows, i * k)
        limit = gap_limit(reach(bound, best[0], slacks[i]), norm)
        stack[0], stack_gaps[0], height = 0, 0.0, 1
        while height:
            height -= 1
            if stack_gaps[height] > limit:
                continue
            box = at(parts.boxes, stack[height] * 2 * width)
            if box_gap(box, at(box, width), place, width, norm) > limit:
                continue
            leaf, height = _go_down(parts, place, norm, at(stack, 0), at(stack_gaps, 0), height)
            box = at(parts.boxes, leaf * 2 * width)
            if box_gap(box, at(box, width), place, width, norm) > limit:
                continue
            start, stop = parts.nodes[leaf, START], parts.nodes[leaf, STOP]
            if points_are_rows and not space.among and stop - start > _LEAF_SIZE + k:
                stop = start + k  # Only identical rows make so large a leaf, and the first k win.
            for first in range(start, stop, _LEAF_SIZE):
                count = _shortlist(points, first, stop, place, norm, limit, near, near_gaps)
                for j in range(count):
                    if near_gaps[j] <= limit and is_among(space, parts.order[near[j]]):
                        row = parts.order[near[j]]
                        distance = measure(space, near[j] if points_are_rows else row, query)
                        offer(best, best_rows, k, distance, row)
                        limit = gap_limit(reach(bound, best[0], slacks[i]), norm)
        finish(best, best_rows, k)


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
def _shortlist(
    points: Floats,
    first: int,
    stop: int,
    place: Any,
    norm: float,
    limit: float,
    near: Any,
    gaps: Any,
) -> int:
    """List the next points of a leaf that are within the limit, with no branch to mispredict."""
    count, width = 0, points.shape[1]
    for position in range(first, stop if stop < first + _LEAF_SIZE else first + _LEAF_SIZE):
        gap = point_gap(at(points, position * width), place, width, norm)
        near[count], gaps[count] = position, gap
        count += gap <= limit
    return count
