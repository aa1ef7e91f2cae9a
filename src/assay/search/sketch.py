"""A second test for rows that survive a projection: all their columns, rounded to 8 bits.

A projection lets hundreds of rows through. Comparing two sketches costs a fraction of measuring.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from assay.search.decorators import inlined
from assay.search.vectors import (
    at,
    byte_products,
    convert,
    larger,
    largest,
    load,
    multiply_add,
    pointer_to,
    rounded,
    splat,
    store,
    total,
)

# Before a sketch's codes stand, as float64: their scale, their error, and its squared length.
HEADER = 32
_SCALE, _ERROR, _SQUARE = range(3)


class Sketches(NamedTuple):
    """Addresses of the sketches of the rows, in the blocks' order, and of a batch's queries."""

    rows: int
    queries: int
    width: int
    unit: float  # What 1 in a sketch is in the coordinates.


NO_SKETCHES = Sketches(0, 0, 0, 1.0)


@inlined
def encode_sketch(point: Any, width: int, length: float, address: int) -> None:
    """`point` is float32, and `length` is at least its length."""
    header, codes = pointer_to(address, np.float64), pointer_to(address + HEADER, np.int8)
    sizes, errors = splat(np.float32(1e-20), 32), splat(np.float32(0), 32)
    for j in range(0, width, 32):
        sizes = larger(sizes, abs(load(point, j, 32)))
    scale = np.float32(largest(sizes) / 127)
    shrink = splat(np.float32(1 / scale), 32)
    for j in range(0, width, 32):
        x = load(point, j, 32)
        whole = rounded(x * shrink)
        gaps = multiply_add(whole, splat(-scale, 32), x)
        errors = multiply_add(gaps, gaps, errors)
        store(at(codes, j), 0, convert(whole, np.int8))
    error = math.sqrt(np.float64(total(errors))) * (1 + 2.0**-8) + 2.0**-21 * length + 1e-15
    header[_SCALE], header[_ERROR] = scale, error if length < math.inf else math.inf
    square = byte_products(address + HEADER, address + HEADER, width)
    header[_SQUARE] = header[_SCALE] * header[_SCALE] * square


@inlined
def code_product(sketches: Sketches, position: int, query: int) -> Any:
    stride = HEADER + sketches.width
    x, q = sketches.rows + position * stride, sketches.queries + query * stride
    return byte_products(x + HEADER, q + HEADER, sketches.width)


@inlined
def least_gap(sketches: Sketches, position: int, query: int, product: float) -> Any:
    """The coordinates of a row and a query, with this `code_product`, are at least so far apart."""
    x = pointer_to(sketches.rows + position * (HEADER + sketches.width), np.float64)
    q = pointer_to(sketches.queries + query * (HEADER + sketches.width), np.float64)
    square = (x[_SQUARE] + q[_SQUARE]) * (1 - 2.0**-48) - 2 * x[_SCALE] * q[_SCALE] * product
    return (math.sqrt(larger(square, 0.0)) - x[_ERROR] - q[_ERROR]) * sketches.unit
