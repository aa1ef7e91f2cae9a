"""Rounding rows and queries to 8-bit codes, and what a score of the codes proves.

Each block of rows has its own centre and scale, and a query is rounded afresh for each block.
Lengths are in code units. The proof is in docs/search-method.md, whose letters are given below.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Array, Floats
from assay.search.decorators import bare_kernel, inlined, outlined
from assay.search.tiles import ROW_LIMITS, Tiling
from assay.search.vectors import (
    address_of,
    at,
    convert,
    doubled_pairs,
    lane,
    larger,
    largest,
    load,
    multiply_add,
    pointer_to,
    reread,
    rounded,
    smaller,
    splat,
    store,
    total,
)

MARGIN = 2.0**-30  # Above the rounding of any sum of up to 2^17 columns.
TOP_SCORE = 65535
_LIMIT, _MANHATTAN_LIMIT = float(ROW_LIMITS[2]), float(ROW_LIMITS[1])
# Half its square fits 16 bits, with room for the rounding of a segment of 128 columns.
_DIAMETER = 354.0

# What is known of a block: 1 / scale; e; the longest code, R; the longest segment of a code.
ZOOM, ROW_ERROR, RADIUS, SEGMENT_RADIUS = range(4)
# What is known of a query in a block: lambda; f; |b / lambda|^2; |z|^2; the sum of its offsets.
# In the 1-norm: 1; f; nothing; how far it lies outside the codes' range; nothing.
SHRINK, QUERY_ERROR, ROUNDED_SQUARE, SQUARE, OFFSET = range(5)


class Blocks(NamedTuple):
    codes: Array
    halves: Array
    boxes: Floats
    centres: Floats
    facts: Floats
    spans: Array  # For each block: its first place in `order`, its size, its first row of codes.
    identical: Array  # For each block: are its rows all the same?
    order: Array


@bare_kernel
def encode_block(
    blocks: Blocks, block: int, points: Floats, tiles: Tiling, norm: float, spread: float
) -> None:
    """`spread` gives a scale to a block whose rows are all the same. `points` is used up."""
    count, width = points.shape
    facts, first = at(blocks.facts, 4 * block), blocks.spans[block, 2]
    extent = _centre(at(points, 0), count, width, at(blocks.centres, block * width))
    zoom = smaller(1 / (extent if extent > 0 else spread), 1e280)
    steps = _MANHATTAN_LIMIT if norm == 1 else _steps(at(points, 0), count, tiles, zoom)
    facts[ZOOM] = zoom * steps
    offset = splat(tiles.raised, 8)
    error = radius = segment_radius = 0.0
    for i in range(count):
        position = (first + i) % tiles.panel
        panel = first + i - position
        out = at(blocks.codes, panel * width + position * tiles.group)
        errors, square = splat(0.0, 8), 0.0
        for s in range(tiles.segments):
            squares = splat(0.0, 8)
            for j in range(s * tiles.segment, (s + 1) * tiles.segment, 8):
                y = load(points, i * width + j, 8) * splat(facts[ZOOM], 8)
                a = rounded(y)
                errors = errors + abs(y - a) if norm == 1 else multiply_add(y - a, y - a, errors)
                squares = multiply_add(a, a, squares)
                _scatter(at(out, j * tiles.panel), convert(a + offset, np.int8), tiles)
            part = total(squares)
            blocks.halves[panel * tiles.segments + s * tiles.panel + position] = np.int64(part) >> 1
            square, segment_radius = square + part, larger(segment_radius, part)
        error, radius = larger(error, total(errors)), larger(radius, square)
    facts[ROW_ERROR] = (error if norm == 1 else math.sqrt(error)) * (1 + MARGIN) + width * MARGIN
    facts[RADIUS] = math.sqrt(radius) * (1 + MARGIN)
    facts[SEGMENT_RADIUS] = math.sqrt(segment_radius) * (1 + MARGIN)


@inlined
def _scatter(out: Any, codes: Any, tiles: Tiling) -> None:
    """Store eight codes of a row, a group in each of the panel's next lines."""
    address = address_of(out)
    if tiles.group == 8:
        store(out, 0, codes)
    elif tiles.group == 4:
        for g in range(2):
            pointer_to(address, np.uint32)[g * tiles.panel] = lane(reread(codes, np.uint32), g)
    else:
        for g in range(4):
            pointer_to(address, np.uint16)[g * tiles.panel] = lane(reread(codes, np.uint16), g)


@inlined
def _centre(points: Any, count: int, width: int, centre: Any) -> Any:
    """Subtract the mean, and return the largest size that is left."""
    for i in range(count):
        for j in range(0, width, 8):
            shift = (load(points, i * width + j, 8) - load(points, j, 8)) * splat(1 / count, 8)
            store(centre, j, load(centre, j, 8) + shift)
    for j in range(0, width, 8):
        store(centre, j, load(centre, j, 8) + load(points, j, 8))
    sizes = splat(0.0, 8)
    for i in range(count):
        for j in range(0, width, 8):
            centred = load(points, i * width + j, 8) - load(centre, j, 8)
            store(points, i * width + j, centred)
            sizes = larger(sizes, abs(centred))
    return largest(sizes)


@inlined
def _steps(points: Any, count: int, tiles: Tiling, zoom: float) -> Any:
    """The largest code to use. A score that passes 16 bits wraps, which is safe but wasteful,
    so the diameter of each segment is estimated, from its longest row and the farthest from that.
    """
    width, longest = tiles.segments * tiles.segment, 0.0
    for start in range(0, width, tiles.segment):
        end = 0
        for weight in range(2):
            origin, farthest = at(points, end * width + start), 0.0
            for i in range(count):
                squares = splat(0.0, 8)
                for j in range(0, tiles.segment, 8):
                    x = load(points, i * width + start + j, 8)
                    gap = (x - load(origin, j, 8) if weight else x) * splat(zoom, 8)
                    squares = multiply_add(gap, gap, squares)
                if total(squares) > farthest:
                    end, farthest = i, total(squares)
            longest = larger(longest, farthest)
    return smaller(_DIAMETER / math.sqrt(longest), _LIMIT)


@outlined
def encode_query(
    point: Any,
    centre: Any,
    facts: Any,
    tiles: Tiling,
    reach: float,
    out: Any,
    terms: Any,
    view: Any,
) -> bool:
    """Fill a slot's codes, terms and view, or return False if the block is out of reach."""
    zoom = splat(facts[ZOOM], 8)
    sizes, square, longest = splat(0.0, 8), 0.0, 1.0
    for s in range(tiles.segments):
        squares = splat(0.0, 8)
        for j in range(s * tiles.segment, (s + 1) * tiles.segment, 8):
            z = (load(point, j, 8) - load(centre, j, 8)) * zoom
            sizes, squares = larger(sizes, abs(z)), multiply_add(z, z, squares)
        square, longest = square + total(squares), larger(longest, total(squares))
    length = math.sqrt(smaller(square, 1e300))
    if length * (1 - MARGIN) > reach * facts[ZOOM] + facts[RADIUS] + facts[ROW_ERROR]:
        return False
    room = larger(facts[SEGMENT_RADIUS], _DIAMETER / 2)
    shrink = smaller(_LIMIT / largest(sizes), room / math.sqrt(longest))
    factor = np.int64(smaller(shrink * 65536, 65535.0))
    shrink = view[SHRINK] = factor / 65536
    if factor == 0:  # Too far away to round: every row will be measured.
        return True

    terms[0], expand = factor * 0x10001, 1 / shrink
    errors, code_square, offsets = splat(0.0, 8), 0.0, 0
    for s in range(tiles.segments):
        squares = sums = splat(0.0, 8)
        for j in range(s * tiles.segment, (s + 1) * tiles.segment, 8):
            # Negated, so that adding the dot product subtracts it.
            z = (load(centre, j, 8) - load(point, j, 8)) * splat(facts[ZOOM] * shrink, 8)
            b = rounded(z)
            errors, squares = multiply_add(z - b, z - b, errors), multiply_add(b, b, squares)
            sums += b
            _put(out, j, convert(b, np.uint8), tiles)
        part = total(squares)
        offset = _offset(part, shrink, expand, facts[SEGMENT_RADIUS])
        terms[s + 1] = (offset - np.int64(tiles.raised * total(sums)) & 0xFFFF) * 0x10001
        code_square, offsets = code_square + part, offsets + offset
    view[QUERY_ERROR] = (math.sqrt(total(errors)) * expand + length * MARGIN) * (1 + MARGIN)
    view[ROUNDED_SQUARE], view[SQUARE] = code_square * expand * expand, square
    view[OFFSET] = offsets
    return True


@inlined
def _offset(square: float, shrink: float, expand: float, radius: float) -> Any:
    """K: enough to keep a segment's score from going below 0, whatever the row."""
    if square <= shrink * radius * shrink * radius:
        return np.int64(square * expand / 2) + 3
    return np.int64(math.sqrt(square) * radius - shrink * radius * radius / 2) + 3


@outlined
def encode_manhattan_query(
    point: Any, centre: Any, facts: Any, tiles: Tiling, reach: float, out: Any, view: Any
) -> bool:
    limit = splat(_MANHATTAN_LIMIT, 8)
    errors = outside = splat(0.0, 8)
    for j in range(0, tiles.segments * tiles.segment, 8):
        z = (load(point, j, 8) - load(centre, j, 8)) * splat(facts[ZOOM], 8)
        inside = larger(smaller(z, limit), splat(-_MANHATTAN_LIMIT, 8))
        b = rounded(inside)
        errors += abs(inside - b)
        outside += abs(z - inside)
        _put(out, j, convert(b + limit, np.uint8), tiles)
    view[SHRINK] = 1.0
    view[QUERY_ERROR] = total(errors) * (1 + MARGIN) + tiles.segments * tiles.segment * MARGIN
    view[SQUARE] = smaller(total(outside), 1e300) * (1 - MARGIN)
    return bool(view[SQUARE] <= reach * facts[ZOOM] + facts[ROW_ERROR] + view[QUERY_ERROR])


@inlined
def _put(out: Any, column: int, codes: Any, tiles: Tiling) -> None:
    if tiles.group == 2:
        store(out, 2 * column, doubled_pairs(codes))
    else:
        store(out, column, codes)


@inlined
def highest_score(facts: Any, view: Any, shift: int, norm: float, reach: float) -> Any:
    """No row within reach of the query scores more than this."""
    near = (reach * facts[ZOOM] + facts[ROW_ERROR]) * (1 + MARGIN)
    if norm == 1:
        score = near + view[QUERY_ERROR] - view[SQUARE]
    elif view[SHRINK] == 0:
        return TOP_SCORE
    else:
        wider = near + view[QUERY_ERROR]
        by_triangle = wider * wider - view[ROUNDED_SQUARE] * (1 - MARGIN)
        by_product = (
            near * near - view[SQUARE] * (1 - MARGIN) + 2 * facts[RADIUS] * view[QUERY_ERROR]
        )
        score = smaller(by_triangle, by_product) * view[SHRINK] / 2 + view[OFFSET]
    whole = np.int64(larger(smaller(score + 1, 1e15), -1.0)) >> shift
    return whole if whole < TOP_SCORE else TOP_SCORE


@inlined
def row_term(facts: Any, norm: float, reach: float) -> Any:
    """What `score_line` is a line in, for a row that has a reach of its own."""
    near = (reach * facts[ZOOM] + facts[ROW_ERROR]) * (1 + MARGIN)
    return near if norm == 1 else near * near


@inlined
def score_line(facts: Any, view: Any, shift: int, norm: float, reach: float) -> Any:
    """A slope and a base, with room for float32's rounding: a row that has the query within its
    own reach scores at most `slope * row_term + base`. It is tightest for reaches near `reach`.
    """
    error, slope, base = view[QUERY_ERROR], 1.0, view[QUERY_ERROR] - view[SQUARE]
    if norm == 2:
        usual = larger(smaller(reach * facts[ZOOM], _DIAMETER), 1.0)
        square = error * (usual + error) - view[ROUNDED_SQUARE] * (1 - MARGIN)
        slope = view[SHRINK] / 2 * (1 + error / usual)
        base = view[SHRINK] / 2 * square + view[OFFSET]
    base = larger(base, -1e30)
    return slope * (1 + 2.0**-20) / (1 << shift), (base + abs(base) * 2.0**-20 + 2) / (1 << shift)


@inlined
def gap_line(facts: Any, view: Any, shift: int, norm: float) -> Any:
    """A gap, squared in the 2-norm, as a line in the score; then the gap's error and its unit."""
    if view[SHRINK] == 0:
        return 0.0, 0.0, 0.0, 0.0
    error, scale = facts[ROW_ERROR] + view[QUERY_ERROR], 1 / facts[ZOOM]
    if norm == 1:
        return np.float64(1 << shift), view[SQUARE], error, scale
    twice = 2 / view[SHRINK]
    base = view[ROUNDED_SQUARE] * (1 - MARGIN) - twice * (1 + view[OFFSET]) * (1 + MARGIN)
    return twice * (1 << shift), base, error, scale


@inlined
def gap_for(line: Any, norm: float, score: int) -> Any:
    """The least that a row with this score can be from the query."""
    slope, base, error, scale = line
    gap = slope * score + base
    if norm == 2:
        gap = math.sqrt(larger(gap, 0.0))
    return (gap * (1 - MARGIN) - error) * scale


@inlined
def likely_score(line: Any, norm: float, reach: float) -> Any:
    """About what a row scores if it is as far from the query as `reach`."""
    slope, base, _, scale = line
    gap = reach / scale
    return np.int64(larger(smaller(((gap * gap if norm == 2 else gap) - base) / slope, 1e9), -1.0))
