"""Splitting points into boxes of nearby ones: the tree's leaves and the screen's blocks."""

import math
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Array, Floats
from assay.base.threads import run_on_threads
from assay.search.decorators import bare_kernel, inlined
from assay.search.vectors import at, lane, larger, largest, load, smaller, splat, store, total

# The columns of BoxTree.nodes. A leaf has no CHILD (0); the second child follows the first.
START, STOP, CHILD, COLUMN = range(4)
IDENTICAL = -1  # As a leaf's COLUMN: all its points are the same.
_POINTS_PER_TASK = 1 << 16


class BoxTree(NamedTuple):
    nodes: Array
    splits: Floats  # Points up to this value, in the node's COLUMN, go to its first child.
    boxes: Floats  # For each node, the lowest and the highest value of each column.
    order: Array  # The row number of each point.
    depth: int


def partition(points: Floats, leaf_size: int, threads: int | None) -> BoxTree:
    """Reorder the points, whose width is a multiple of 4, so that each node is a run of them.

    A node splits at the mean of its most varied column, which tends to fall between clusters.
    """
    order, levels, count = np.arange(len(points)), [], 1
    edges = np.array([[0, len(points)]])
    while len(edges):
        nodes = np.zeros((len(edges), 4), np.int64)
        nodes[:, :2] = edges
        level = nodes, np.zeros(len(edges)), np.empty((len(edges), 2, points.shape[1]))
        task = np.cumsum(edges[:, 1] - edges[:, 0]) // _POINTS_PER_TASK
        firsts = [0, *(np.flatnonzero(np.diff(task)) + 1).tolist(), len(edges)]
        split = partial(_split_nodes, points, order, leaf_size, *level)
        run_on_threads(split, pairwise(firsts), threads)
        parents = np.flatnonzero(nodes[:, CHILD])
        edges = nodes[parents][:, [START, CHILD, CHILD, STOP]].reshape(-1, 2)
        nodes[parents, CHILD] = count + 2 * np.arange(len(parents))
        count += len(edges)
        levels.append(level)
    nodes, splits, boxes = map(np.concatenate, zip(*levels, strict=True))
    return BoxTree(nodes, splits, boxes, order, len(levels))


def leaves_of(parts: BoxTree, points: Floats) -> Array:
    """The leaf in which each point falls."""
    found = np.empty(len(points), np.int64)
    _descend(parts.nodes, parts.splits, np.ascontiguousarray(points), found)
    return found


@bare_kernel
def _descend(nodes: Array, splits: Floats, points: Floats, found: Array) -> None:
    for first in range(0, found.size, 16):  # Sixteen at a time, so that their waits overlap.
        last = first + 16 if first + 16 < found.size else found.size
        for i in range(first, last):
            found[i] = 0
        moving = True
        while moving:
            moving = False
            for i in range(first, last):
                node = found[i]
                if nodes[node, CHILD]:
                    found[i] = nodes[node, CHILD] + (points[i, nodes[node, COLUMN]] > splits[node])
                    moving = True


@bare_kernel
def _split_nodes(
    points: Floats,
    order: Array,
    leaf_size: int,
    nodes: Array,
    splits: Floats,
    boxes: Floats,
    span: tuple[int, int],
) -> None:
    """Find each node's box and, unless it is a leaf, leave in CHILD where it divides."""
    width = points.shape[1]
    for node in range(span[0], span[1]):
        start, count = nodes[node, START], nodes[node, STOP] - nodes[node, START]
        run = at(points, start * width)
        column, value = _box_and_split(run, count, width, at(boxes, node * 2 * width))
        nodes[node, COLUMN], splits[node] = column, value
        if count > leaf_size and column != IDENTICAL:
            nodes[node, CHILD] = start + _divide(run, at(order, start), count, width, column, value)


@inlined
def _box_and_split(points: Any, count: int, width: int, box: Any) -> tuple[int, float]:
    column, value, widest = IDENTICAL, 0.0, 0.0
    for j in range(0, width, 4):
        low = high = first = load(points, j, 4)
        sums = squares = splat(0.0, 4)
        for i in range(count):
            x = load(points, i * width + j, 4)
            low, high = smaller(low, x), larger(high, x)
            sums += x - first
            squares += (x - first) * (x - first)
        store(box, j, low)
        store(box, width + j, high)
        for c in range(4):
            lowest, highest, shift = lane(low, c), lane(high, c), lane(sums, c) / count
            # The range decides where the variance overflows or underflows.
            spread = larger(math.sqrt(lane(squares, c) / count - shift * shift), 0.0)
            spread = larger(spread, (highest - lowest) / count)
            if lowest < highest and spread >= widest:
                mean = lane(first, c) + shift
                column, value, widest = j + c, mean, spread
                if not lowest <= mean < highest:
                    middle = lowest / 2 + highest / 2
                    value = middle if lowest <= middle < highest else lowest
    return column, value


@inlined
def _divide(points: Any, order: Any, count: int, width: int, column: int, value: float) -> int:
    # Swapping every point costs less than a branch that cannot be predicted.
    edge = 0
    for i in range(count):
        goes_first = points[i * width + column] <= value
        for j in range(0, width, 4):
            moved = load(points, i * width + j, 4)
            store(points, i * width + j, load(points, edge * width + j, 4))
            store(points, edge * width + j, moved)
        order[i], order[edge] = order[edge], order[i]
        edge += goes_first
    return edge


@inlined
def box_gap(low: Any, high: Any, point: Any, width: int, norm: float) -> Any:
    """How far the point is from the box, to compare with `gap_limit`: squared in the 2-norm."""
    result = 0.0
    for j in range(0, width, 4):
        x = load(point, j, 4)
        gaps = larger(larger(load(low, j, 4) - x, x - load(high, j, 4)), splat(0.0, 4))
        result = _with_gaps(result, gaps, norm)
    return result


@inlined
def _with_gaps(result: float, gaps: Any, norm: float) -> Any:
    if norm == 2:
        return result + total(gaps * gaps)
    return result + total(gaps) if norm == 1 else larger(result, largest(gaps))


@inlined
def gap_limit(reach: float, norm: float) -> Any:
    return larger(reach * reach, 1e-280) if norm == 2 else reach
