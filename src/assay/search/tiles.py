"""The screen's inner loop: 16-bit scores of a block's 8-bit codes against a group of queries.

There is one loop. A `TileLayout` gives it the processor's lanes and the step that compares codes,
and every layout gives the same scores. With h a row's half squared length in a segment of columns,

    score = sum over segments of ((h * factor >> 16) + offset + comparison) mod 65536 >> shift

where the comparison is the dot product, or the sum of absolute differences, of the codes.
"""

# mypy: disable-error-code="no-untyped-call, attr-defined"

import functools
import warnings
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from assay.search.decorators import instruction, routine
from assay.search.layouts import LAYOUTS, TileLayout, supported
from assay.search.vectors import (
    I16,
    I32,
    I64,
    at,
    emit_load,
    emit_splat,
    emit_store,
    pointer_to,
)

SLOTS = 20  # Queries scored in one call: a multiple of every layout's `queries`.
ROW_LIMITS = {1: 127, 2: 90}  # By norm. 2 * (2 * 90) * 90 cannot saturate 16 bits.


class Tiling(NamedTuple):
    """A layout and a width, as kernels see them."""

    routine: int
    group: int
    entry: int
    panel: int
    segments: int
    segment: int  # Columns in each segment: a multiple of 8.
    shift: int
    raised: float  # What is added to a row's codes.


def tiling(name: str, segments: int, segment: int) -> Tiling:
    layout, shift = LAYOUTS[name], (segments - 1).bit_length()
    sizes = layout.group, layout.entry, layout.panel, segments, segment, shift
    raised = 0 if layout.signed_rows else ROW_LIMITS[layout.norm]
    return Tiling(compiled(name).address, *sizes, float(raised))


@functools.cache
def best_layout(norm: int) -> str:
    """The fastest layout that gives the right scores on this processor."""
    for name in supported(norm):
        try:
            if scores_are_right(name):
                return name
            fault = "failed its self-check"
        except Exception as error:  # Numba and LLVM raise many kinds.
            fault = f"could not be compiled ({type(error).__name__})"
        warnings.warn(f"Assay's {name} search code {fault}, and is not used.", stacklevel=2)
    raise RuntimeError('No screen works on this processor. Use engine="scan".')


def scores_are_right(name: str, segments: int = 2, segment: int = 24) -> bool:
    """Compare a layout with NumPy, on random codes and on the largest there can be."""
    layout, tiles = LAYOUTS[name], tiling(name, segments, segment)
    random, limit = np.random.default_rng(0), ROW_LIMITS[layout.norm]
    count, slots = 2 * layout.panel, layout.queries + 1
    rows = random.integers(0, 2 * limit + 1, (count, segments, segment))
    queries = random.integers(-limit, limit + 1, (SLOTS, segments, segment))
    rows[0], queries[0], queries[1] = 2 * limit, limit, -limit
    halves, factors, offsets = (
        random.integers(0, 1 << 16, size) for size in ((count, segments), SLOTS, (SLOTS, segments))
    )
    rows[1] = 0
    rows -= limit - int(tiles.raised)
    if layout.norm == 1:
        queries += limit
        sums = np.abs(queries[:slots, None] - rows).sum(-1)
    else:
        sums = np.einsum("qsc,rsc->qrs", queries[:slots], rows)
        sums += (halves * factors[:slots, None, None] >> 16) + offsets[:slots, None]

    groups = queries.reshape(SLOTS, -1, layout.group)
    arrays: list[Any] = [
        rows.reshape(2, layout.panel, -1, layout.group).swapaxes(1, 2).astype(np.uint8, order="C"),
        halves.reshape(2, layout.panel, -1).swapaxes(1, 2).astype(np.uint16, order="C"),
        np.tile(groups, layout.entry // layout.group).astype(np.uint8),
        np.column_stack([factors, offsets]).repeat(2, axis=1).astype(np.uint16),
        np.zeros((SLOTS, count), np.uint16),
    ]
    addresses = [array.ctypes.data for array in arrays]
    compiled(name).ctypes(*addresses, count, 2, slots, segments, segment, tiles.shift)
    return np.array_equal(arrays[-1][:slots], (sums % 65536 >> tiles.shift).sum(-1))


@functools.cache
def compiled(name: str) -> Any:
    layout = LAYOUTS[name]
    panel, together, spread = layout.panel, layout.queries, layout.entry // layout.group

    def score(
        codes: int,
        halves: int,
        queries: int,
        terms: int,
        scores: int,
        stride: int,
        panels: int,
        slots: int,
        segments: int,
        segment: int,
        shift: int,
    ) -> float:
        """`terms` has each slot's factor, then its offsets; each stands twice in 32 bits."""
        strides = segments * segment * spread, segments + 1, stride
        for p in range(panels):
            for s in range(segments):
                rows = pointer_to(codes + (p * segments + s) * segment * panel, np.uint8)
                half = at(pointer_to(halves, np.uint16), (p * segments + s) * panel)
                slot = 0
                while slot < slots:
                    query = pointer_to(queries + slot * strides[0] + s * segment * spread, np.uint8)
                    term = at(pointer_to(terms, np.uint32), slot * strides[1])
                    out = at(pointer_to(scores, np.uint16), slot * stride + p * panel)
                    task = rows, half, query, term, out, segment, s, shift
                    if 2 * (slots - slot) > together:
                        _tile(name, together, task, strides)
                        slot += together
                    else:
                        _tile(name, 1, task, strides)
                        slot += 1
        return 0.0

    return routine(score, types.float64(*[types.int64] * 11))


@instruction
def _tile(_: Any, name: Any, queries: Any, task: Any, strides: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = [cgutils.unpack_tuple(builder, argument) for argument in args[2:]]
        emit_tile(builder, LAYOUTS[name.literal_value], queries.literal_value, *values)

    return types.void(name, queries, task, strides), emit


def emit_tile(builder: Any, layout: TileLayout, count: int, task: Any, strides: Any) -> None:
    rows, halves, queries, terms, out, columns, segment, shift = task
    kind = ir.VectorType(ir.IntType(8 * layout.group), layout.lanes)
    size = layout.lanes * layout.group
    sums = {}
    for q in range(count):
        term = builder.gep(terms, [builder.mul(strides[1], I64(q))])
        for v in range(layout.vectors):
            half = builder.gep(halves, [I64(v * layout.lanes)])
            first = (
                _emit_start(builder, kind, half, term, segment) if layout.norm == 2 else kind(None)
            )
            sums[q, v] = cgutils.alloca_once_value(builder, first)

    with cgutils.for_range(builder, builder.udiv(columns, I64(layout.group))) as loop:
        panel = builder.gep(rows, [builder.mul(loop.index, I64(size * layout.vectors))])
        codes = [emit_load(builder, panel, I64(v * size), kind) for v in range(layout.vectors)]
        entries = builder.gep(queries, [builder.mul(loop.index, I64(layout.entry))])
        for q in range(count):
            offset = builder.mul(strides[0], I64(q))
            entry = emit_load(builder, entries, offset, ir.IntType(8 * layout.entry))
            query = builder.bitcast(emit_splat(builder, entry, size // layout.entry), kind)
            for v in range(layout.vectors):
                stepped = layout.step(builder, builder.load(sums[q, v]), codes[v], query)
                builder.store(stepped, sums[q, v])

    short = ir.VectorType(I16, layout.lanes)
    results = [
        (
            builder.add(builder.mul(strides[2], I64(q)), I64(v * layout.lanes)),
            builder.trunc(builder.load(held), short),
        )
        for (q, v), held in sums.items()
    ]
    _emit_results(builder, out, results, segment, shift)


def _emit_start(builder: Any, kind: Any, halves: Any, terms: Any, segment: Any) -> Any:
    short, long = ir.VectorType(I16, kind.count), ir.VectorType(I32, kind.count)
    factor, offset = (
        builder.bitcast(
            emit_splat(builder, emit_load(builder, terms, i, I32), kind.count // 2), short
        )
        for i in (I64(0), builder.add(segment, I64(1)))
    )
    half = emit_load(builder, halves, I64(0), short)
    product = builder.mul(builder.zext(half, long), builder.zext(factor, long))
    high = builder.trunc(builder.lshr(product, long([16] * kind.count)), short)
    return builder.zext(builder.add(high, offset), kind)


def _emit_results(builder: Any, out: Any, results: Any, segment: Any, shift: Any) -> None:
    short = results[0][1].type
    with builder.if_else(builder.icmp_signed("==", shift, I64(0))) as (alone, one_of_several):
        with alone:
            for offset, value in results:
                emit_store(builder, out, offset, value)
        with one_of_several:
            bits = emit_splat(builder, builder.trunc(shift, I16), short.count)
            later = builder.sext(builder.icmp_signed(">", segment, I64(0)), I16)
            kept = emit_splat(builder, later, short.count)
            for offset, value in results:
                before = builder.and_(emit_load(builder, out, offset, short), kept)
                emit_store(builder, out, offset, builder.add(before, builder.lshr(value, bits)))
