"""The float64 distance routines, in which every engine ends.

Columns are summed in eight lanes, which are folded by halves; columns left over are then added
one by one. Nothing is fused or reordered, so every processor gives the same bits.
`uncompiled.py` does the same in NumPy.
"""

# mypy: disable-error-code="no-untyped-call, attr-defined"

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from assay.base.arrays import Array, Bools
from assay.search.decorators import inlined, instruction, outlined, routine
from assay.search.rows import SMALL_COSINE, SMALLEST_SUM, STORED_TYPES, Distance
from assay.search.vectors import (
    I8,
    I64,
    Vector,
    call,
    larger,
    largest,
    load,
    pointer_to,
    smaller,
    splat,
    total,
    where_positive,
)


class MetricSpace(NamedTuple):
    """Rows and their distance, as kernels see them. Its maker keeps the addressed arrays alive."""

    rows: int
    stride: int
    kind: int
    width: int
    mismatch: int
    p: float
    routine: int
    # The address of a byte for each row, which is 0 where the row is left out; or else 0.
    among: int = 0

    def only(self, among: Bools | None) -> "MetricSpace":
        return self if among is None else self._replace(among=among.ctypes.data)


def space_of(rows: Array, distance: Distance) -> MetricSpace:
    width, kind = rows.shape[1], STORED_TYPES.index(rows.dtype)
    mismatch = 0 if distance.mismatch is None else distance.mismatch.ctypes.data
    address = _compiled(distance.name).address
    return MetricSpace(
        rows.ctypes.data, width * rows.itemsize, kind, width, mismatch, distance.p, address
    )


@functools.cache
def _compiled(name: str) -> Any:
    whole, real = types.int64, types.float64
    signature = real(whole, whole, types.CPointer(real), whole, whole, real)
    return routine(_ROUTINES[name], signature)


@inlined
def measure(space: MetricSpace, row: int, query: Any) -> Any:
    """The distance between a stored row and the float64 values that `query` points to."""
    x = space.rows + row * space.stride
    return call(space.routine, (x, space.kind, query, space.width, space.mismatch, space.p))


@inlined
def is_among(space: MetricSpace, row: int) -> Any:
    return space.among == 0 or pointer_to(space.among, np.uint8)[row] != 0


def _reader(count: int) -> Any:
    """Read values of any stored type as float64. A branch costs less than a kernel per type."""
    result = Vector(types.float64, count) if count > 1 else types.float64

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = context.get_value_type(result)
        cases = [builder.append_basic_block() for _ in STORED_TYPES]
        done = builder.append_basic_block()
        start = builder.inttoptr(args[0], I8.as_pointer())
        for kind in (1, 0):  # A test for each of the usual types is quicker than a jump table.
            other = builder.append_basic_block()
            builder.cbranch(builder.icmp_signed("==", args[1], I64(kind)), cases[kind], other)
            builder.position_at_end(other)
        switch = builder.switch(args[1], cases[2])
        builder.position_at_end(done)
        value = builder.phi(wide)
        for kind, (dtype, case) in enumerate(zip(STORED_TYPES, cases, strict=True)):
            if kind > 2:
                switch.add_case(I64(kind), case)
            builder.position_at_end(case)
            element = context.get_value_type(getattr(types, dtype.name))
            stored = ir.VectorType(element, count) if count > 1 else element
            place = builder.gep(start, [builder.mul(args[2], I64(dtype.itemsize))])
            raw = builder.load(builder.bitcast(place, stored.as_pointer()), align=1, typ=stored)
            widen = {"f": builder.fpext, "u": builder.uitofp, "i": builder.sitofp}[dtype.kind]
            value.add_incoming(widen(raw, wide), case)
            builder.branch(done)
        builder.position_at_end(done)
        return value

    whole = types.int64
    return instruction(lambda _, address, kind, column: (result(whole, whole, whole), emit))


read, read_eight = _reader(1), _reader(8)


@inlined
def _gap(x: int, kind: int, q: Any, mismatch: int, j: int) -> Any:
    gap = abs(read(x, kind, j) - q[j])
    if mismatch and gap > 0 and pointer_to(mismatch, np.float64)[j] > 0:
        return pointer_to(mismatch, np.float64)[j]
    return gap


@inlined
def _gaps(x: int, kind: int, q: Any, mismatch: int, j: int) -> Any:
    gaps = abs(read_eight(x, kind, j) - load(q, j, 8))
    if mismatch:
        amounts = load(pointer_to(mismatch, np.float64), j, 8)
        return where_positive(amounts, where_positive(gaps, amounts, gaps), gaps)
    return gaps


def _euclidean(x: int, kind: int, q: Any, width: int, mismatch: int, p: float) -> Any:
    lanes = splat(0.0, 8)
    for j in range(0, width - 7, 8):
        gaps = _gaps(x, kind, q, mismatch, j)
        lanes += gaps * gaps
    squares = total(lanes)
    for j in range(width & -8, width):
        gap = _gap(x, kind, q, mismatch, j)
        squares += gap * gap
    if SMALLEST_SUM < squares < math.inf:
        return math.sqrt(squares)
    return _rescaled(x, kind, q, width, mismatch, 2.0)


def _manhattan(x: int, kind: int, q: Any, width: int, mismatch: int, p: float) -> Any:
    lanes = splat(0.0, 8)
    for j in range(0, width - 7, 8):
        lanes += _gaps(x, kind, q, mismatch, j)
    result = total(lanes)
    for j in range(width & -8, width):
        result += _gap(x, kind, q, mismatch, j)
    return result


@outlined
def _chebyshev(x: int, kind: int, q: Any, width: int, mismatch: int, p: float) -> Any:
    lanes = splat(0.0, 8)
    for j in range(0, width - 7, 8):
        lanes = larger(lanes, _gaps(x, kind, q, mismatch, j))
    result = largest(lanes)
    for j in range(width & -8, width):
        result = larger(result, _gap(x, kind, q, mismatch, j))
    return result


def _hamming(x: int, kind: int, q: Any, width: int, mismatch: int, p: float) -> Any:
    lanes = splat(0.0, 8)
    for j in range(0, width - 7, 8):
        gaps = abs(read_eight(x, kind, j) - load(q, j, 8))
        lanes += where_positive(gaps, splat(1.0, 8), gaps)
    count = total(lanes)
    for j in range(width & -8, width):
        count += read(x, kind, j) != q[j]
    return count / width


def _minkowski(x: int, kind: int, q: Any, width: int, mismatch: int, p: float) -> Any:
    powers = 0.0
    for j in range(width):
        powers += _power(_gap(x, kind, q, mismatch, j), p)
    if SMALLEST_SUM < powers < math.inf:
        return powers ** (1 / p)
    return _rescaled(x, kind, q, width, mismatch, p)


@inlined
def _power(gap: float, p: float) -> Any:
    if p == 2 or p == 3 or p == 4:
        return gap * gap * (1.0 if p == 2 else gap if p == 3 else gap * gap)
    return gap**p


@outlined
def _rescaled(x: int, kind: int, q: Any, width: int, mismatch: int, p: float) -> Any:
    """A Minkowski distance whose powers leave the range of float64."""
    unit = _chebyshev(x, kind, q, width, mismatch, p)
    if unit == 0 or unit == math.inf:
        return unit
    powers = 0.0
    for j in range(width):
        powers += _power(_gap(x, kind, q, mismatch, j) / unit, p)
    return unit * (math.sqrt(powers) if p == 2 else powers ** (1 / p))


@inlined
def _factors(x: int, kind: int, q: Any, mismatch: int, j: int) -> Any:
    """The two values in a column, and 1 if they lie along one axis or else 0.

    A category code stands for its amount along an axis of its own.
    """
    a, b = read(x, kind, j), q[j]
    if mismatch and pointer_to(mismatch, np.float64)[j] > 0:
        amount = pointer_to(mismatch, np.float64)[j]
        return amount, amount, 1.0 if a == b else 0.0
    return a, b, 1.0


def _inner_product(x: int, kind: int, q: Any, width: int, mismatch: int, p: float) -> Any:
    lanes, whole = splat(0.0, 8), 0 if mismatch else width & -8
    for j in range(0, whole, 8):
        lanes += read_eight(x, kind, j) * load(q, j, 8)
    product = total(lanes)
    for j in range(whole, width):
        a, b, aligned = _factors(x, kind, q, mismatch, j)
        product += a * b * aligned
    return 0.0 - product


def _cosine(x: int, kind: int, q: Any, width: int, mismatch: int, p: float) -> Any:
    xq_lanes = xx_lanes = qq_lanes = splat(0.0, 8)
    whole = 0 if mismatch else width & -8
    for j in range(0, whole, 8):
        xs, qs = read_eight(x, kind, j), load(q, j, 8)
        xq_lanes += xs * qs
        xx_lanes += xs * xs
        qq_lanes += qs * qs
    xq, xx, qq = total(xq_lanes), total(xx_lanes), total(qq_lanes)
    for j in range(whole, width):
        a, b, aligned = _factors(x, kind, q, mismatch, j)
        xq += a * b * aligned
        xx += a * a
        qq += b * b
    if 1e-120 < xx < 1e120 and 1e-120 < qq < 1e120:
        distance = 1 - xq / math.sqrt(xx * qq)
        if distance >= SMALL_COSINE:
            return smaller(distance, 2.0)
        if _chebyshev(x, kind, q, width, mismatch, p) == 0:
            return 0.0
    return _half_squared_chord(x, kind, q, width, mismatch)


@outlined
def _half_squared_chord(x: int, kind: int, q: Any, width: int, mismatch: int) -> Any:
    """1 - cos, from the gap between the unit vectors: right for tiny angles and any lengths."""
    x_unit = q_unit = xx = qq = squares = 0.0
    for j in range(width):
        a, b, _ = _factors(x, kind, q, mismatch, j)
        x_unit, q_unit = larger(x_unit, abs(a)), larger(q_unit, abs(b))
    if x_unit == 0 or q_unit == 0:
        return 1.0
    for j in range(width):
        a, b, _ = _factors(x, kind, q, mismatch, j)
        a, b = a / x_unit, b / q_unit
        xx += a * a
        qq += b * b
    x_shrink, q_shrink = 1 / math.sqrt(xx), 1 / math.sqrt(qq)
    for j in range(width):
        a, b, aligned = _factors(x, kind, q, mismatch, j)
        a, b = a / x_unit * x_shrink, b / q_unit * q_shrink
        squares += (a - b) * (a - b) if aligned else a * a + b * b
    return smaller(squares / 2, 2.0)


_ROUTINES = {
    "euclidean": _euclidean,
    "manhattan": _manhattan,
    "chebyshev": _chebyshev.plain,
    "minkowski": _minkowski,
    "cosine": _cosine,
    "hamming": _hamming,
    "inner_product": _inner_product,
}
