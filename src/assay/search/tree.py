"""The engine for few columns: a k-d tree, with its points stored leaf by leaf."""

import math
from typing import Any

import numpy as np

from assay.base.arrays import Floats
from assay.base.jit import kernel
from assay.search.coordinates import Bound, Coordinates, reach
from assay.search.exact import Space, measure, space_of
from assay.search.nearest import finish, offer
from assay.search.partition import (
    CHILD,
    COLUMN,
    IDENTICAL,
    START,
    STOP,
    Partition,
    box_gap,
    gap_limit,
    homes,
    partition,
)
from assay.search.rows import Array, Distance
from assay.search.vectors import at, inlined

_LEAF_SIZE = 32


class Tree:
    def __init__(self, rows: Array, distance: Distance, threads: int | None) -> None:
        columns = rows.shape[1]
        norm = 1.0 if distance.p < 1.5 else 2.0 if distance.p < 4 else math.inf
        self._coordinates = Coordinates(distance, columns, norm, -(-columns // 4) * 4)
        self._points = self._coordinates.of(rows)[0]
        self._parts = parts = partition(self._points, _LEAF_SIZE, threads)
        self._space = space_of(rows, distance)
        self._points_are_rows = distance.mismatch is None and distance.name != "cosine"
        if self._points_are_rows:
            self._space = space_of(self._points, distance)._replace(width=columns)
        large = parts.nodes[:, STOP] - parts.nodes[:, START] > _LEAF_SIZE
        for start, stop, _, _ in parts.nodes[large & (parts.nodes[:, COLUMN] == IDENTICAL)]:
            parts.order[start:stop].sort()
        visited = min(len(rows), _LEAF_SIZE << min(columns, 40))
        self.batch = max(1, min(4096, 200_000_000 // (visited * (columns + 8))))

    def homes(self, queries: Floats) -> Array:
        starts: Array = self._parts.nodes[:, START]
        return starts[homes(self._parts, self._coordinates.leading(queries))]

    def search(self, queries: Floats, distances: Floats, rows: Array) -> None:
        tree = self._space, self._coordinates.bound, self._parts, self._points
        stack = np.empty(self._parts.depth + 1, np.int64), np.empty(self._parts.depth + 1)
        placed = self._coordinates.of(queries)
        _search(*tree, self._points_are_rows, queries, *placed, distances, rows, *stack)


@kernel(_nrt=False)
def _search(
    space: Space,
    bound: Bound,
    parts: Partition,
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
            box = at(parts.boxes, leaf[4] * 2 * width)
            if box_gap(box, at(box, width), place, width, norm) > limit:
                continue
            for position in range(leaf[START], leaf[STOP]):
                point = at(points, position * width)
                if box_gap(point, point, place, width, norm) > limit:
                    continue
                row = parts.order[position]
                distance = measure(space, position if points_are_rows else row, query)
                if offer(best, best_rows, k, distance, row):
                    limit = gap_limit(reach(bound, best[0], slacks[i]), norm)
                elif points_are_rows and leaf[COLUMN] == IDENTICAL:
                    if leaf[STOP] - leaf[START] > _LEAF_SIZE:
                        break  # The rest are as far, and later.
        finish(best, best_rows, k)


@inlined
def _go_down(parts: Partition, place: Any, norm: float, stack: Any, gaps: Any, height: int) -> Any:
    """From the node on top of the stack to its nearest leaf, stacking the branches passed by."""
    number = stack[height]
    node = at(parts.nodes, 4 * number)
    while node[CHILD]:
        gap = place[node[COLUMN]] - parts.splits[number]
        number = node[CHILD] + (gap > 0)
        stack[height], gaps[height] = node[CHILD] + (gap <= 0), gap * gap if norm == 2 else abs(gap)
        height += 1
        node = at(parts.nodes, 4 * number)
    return (node[START], node[STOP], 0, node[COLUMN], number), height
