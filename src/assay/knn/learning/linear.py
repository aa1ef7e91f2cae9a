"""Kernels from a map's matrix to points, and from the points' slopes back to the matrix's.

A value lies between two knots, so its vector costs the same however many features it has.
"""

# mypy: disable-error-code="no-any-return"

import numpy as np

from assay.base.arrays import Array, Ints
from assay.knn.learning.basis import Placed
from assay.knn.learning.examples import WIDTH, Pool
from assay.search.decorators import inlined, outlined
from assay.search.vectors import load, multiply_add, splat, store


@inlined
def get(vectors: Array, at: int) -> Array:
    return load(vectors, at * WIDTH, WIDTH)


@inlined
def put(vectors: Array, at: int, vector: Array) -> None:
    store(vectors, at * WIDTH, vector)


@inlined
def every(number: float) -> Array:
    return splat(np.float32(number), WIDTH)


@outlined
def _sparse_product(out: Array, to: Ints, amounts: Array, of: Ints, vectors: Array) -> None:
    for at in range(len(out)):
        put(out, at, every(0))
    for at in range(len(amounts)):
        put(out, to[at], multiply_add(every(amounts[at]), get(vectors, of[at]), get(out, to[at])))


@outlined
def place(placed: Placed, matrix: Array, pool: Pool, size: int) -> None:
    """The points of the pool's rows, less the first, so that their squares lose few digits."""
    knots, first = pool.knots, every(0)
    _sparse_product(knots, placed.knots, placed.amounts, placed.features, matrix)
    for at in range(size):
        row, point = pool.rows[at], every(0)
        for column in range(placed.below.shape[1]):
            below = placed.below[row, column]
            low, high = get(knots, below), get(knots, below + 1)
            point += multiply_add(every(placed.beyond[row, column]), high - low, low)
        if at == 0:
            first = point
        put(pool.points, at, point - first)


@outlined
def pass_back(placed: Placed, pool: Pool, size: int, slopes: Array) -> None:
    knots = pool.knots
    for at in range(len(knots)):
        put(knots, at, every(0))
    for at in range(size):
        row, slope = pool.rows[at], get(pool.slopes, at)
        for column in range(placed.below.shape[1]):
            below, part = placed.below[row, column], every(placed.beyond[row, column]) * slope
            put(knots, below, get(knots, below) + (slope - part))
            put(knots, below + 1, get(knots, below + 1) + part)
    _sparse_product(slopes, placed.features, placed.amounts, placed.knots, knots)


@outlined
def add_products(
    out: Array, count: int, numbers: Array, step: int, terms: int, stride: int, vectors: Array
) -> None:
    """To each `out[i]`, add the sum over j of `numbers[i * step + j * stride] * vectors[j]`.

    All three are pointers, and `count` is a multiple of 4.
    """
    for at in range(0, count, 4):
        a, b, c, d = get(out, at), get(out, at + 1), get(out, at + 2), get(out, at + 3)
        for term in range(terms):
            vector, first = get(vectors, term), at * step + term * stride
            a = multiply_add(every(numbers[first]), vector, a)
            b = multiply_add(every(numbers[first + step]), vector, b)
            c = multiply_add(every(numbers[first + 2 * step]), vector, c)
            d = multiply_add(every(numbers[first + 3 * step]), vector, d)
        put(out, at, a)
        put(out, at + 1, b)
        put(out, at + 2, c)
        put(out, at + 3, d)
