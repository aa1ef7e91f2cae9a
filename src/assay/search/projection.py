"""Fewer coordinates for wide rows that vary mostly in some directions, as images and texts do.

Any matrix would give exact answers, since the bound uses its measured norm. The leading principal
directions of a sample give the fewest survivors.
"""

import math
from typing import Any

import numpy as np

from assay.base.arrays import Array, Floats
from assay.base.threads import one_blas_thread
from assay.search.coordinates import Coordinates, RawRows, place_row
from assay.search.decorators import bare_kernel, inlined
from assay.search.directions import PROBES, SAMPLE, chosen_directions, product_error
from assay.search.rows import round_up
from assay.search.sketch import HEADER, encode_sketch
from assay.search.vectors import (
    address_of,
    at,
    convert,
    load,
    multiply_add,
    prefetch,
    splat,
    store,
    total,
)

_STRIP = 16  # Directions multiplied at once,
_TOGETHER, _GROUP = 6, 24  # with this many rows; and the rows for which a strip stays in the cache.
_FEWEST_ROWS, _FEWEST_COLUMNS, _MOST_COLUMNS = 8192, 192, 1 << 14
_NO_SKETCHES = np.empty((0, 0), np.int8)


class Projection(Coordinates):
    def __init__(self, full: Coordinates, centre: Floats, zoom: float, basis: Array) -> None:
        self.width, self._full, self.zoom = basis.shape[1], full, zoom
        self.sketch_width = round_up(full.width, 32)
        self._centre = np.pad(centre, (0, self.sketch_width - full.width))
        # Mixed, the directions vary alike, so none forces a coarse scale on the others' codes.
        mixed, first = basis @ _mixing(self.width), basis[:, :_STRIP]
        self._strips, self._first_strip = (self._in_strips(each) for each in (mixed, first))
        grams = [each.T.astype(np.float64) @ each for each in (mixed, first)]
        # Gershgorin's bound on the matrices' norms, and the error of float32 products.
        norm = math.sqrt(max(np.abs(gram).sum(axis=1).max() for gram in grams)) * (1 + 2.0**-20)
        self._error = product_error(full.width, max(gram.trace() for gram in grams))
        self._gain = max(1.0, norm + self._error)
        self.bound = full.bound._replace(stretch=full.bound.stretch * self._gain)

    def of(
        self, rows: Array, which: Array | None = None, sketches: Array = _NO_SKETCHES
    ) -> tuple[Floats, Floats]:
        """`sketches` is filled on the way, if it has a line for each row."""
        return self._project(rows, which, self._strips, sketches)

    def leading(self, rows: Array, which: Array | None = None) -> Floats:
        return self._project(rows, which, self._first_strip, _NO_SKETCHES)[0]

    def _in_strips(self, basis: Array) -> Array:
        padded = np.pad(basis, ((0, self.sketch_width - len(basis)), (0, 0)))
        return np.ascontiguousarray(padded.reshape(len(padded), -1, _STRIP).swapaxes(0, 1))

    def _project(
        self, rows: Array, which: Array | None, strips: Array, sketches: Array
    ) -> tuple[Floats, Floats]:
        which = np.arange(len(rows)) if which is None else which
        points, lengths = np.empty((len(which), len(strips) * _STRIP)), np.empty(len(which))
        room = np.empty(self.sketch_width), np.zeros((_GROUP, self.sketch_width), np.float32)
        view = self._full.source(rows), which, self._centre, self.zoom
        _project(*view, strips, *room, points, lengths, sketches)
        return points, 2 * self._error * lengths + self._gain * self._full.slack


def _mixing(width: int) -> Array:
    """The Hartley transform: an orthogonal matrix whose entries are all small."""
    angles = 2 * np.pi / width * np.outer(np.arange(width), np.arange(width))
    return np.asarray((np.cos(angles) + np.sin(angles)) / math.sqrt(width), np.float32)


def projected(full: Coordinates, rows: Array, size: float) -> Coordinates:
    """A projection if, on a sample, it saves more scoring than it adds measuring.

    `size` is the largest size of any coordinate.
    """
    wide = _FEWEST_COLUMNS <= full.width <= _MOST_COLUMNS
    if full.bound.norm != 2 or full.bound.product_error:
        return full
    if not wide or len(rows) < _FEWEST_ROWS or not 1e-100 < size < 1e100:
        return full
    random, zoom = np.random.default_rng(0), 2.0 ** -math.frexp(size)[1]
    points = full.of(rows, random.choice(len(rows), PROBES + SAMPLE, replace=False))[0]
    centre = points.mean(axis=0)
    points -= centre
    points /= max(points.max(), -points.min()) or 1.0
    # BLAS's threads would spin, after this little work, on the cores that the search needs.
    with one_blas_thread():
        basis = chosen_directions(points.astype(np.float32), len(rows), random)
        return full if basis is None else Projection(full, centre, zoom, basis)


@bare_kernel
def _project(
    source: RawRows,
    which: Array,
    centre: Floats,
    zoom: float,
    strips: Array,
    placed: Floats,
    room: Array,
    points: Floats,
    lengths: Floats,
    sketches: Array,
) -> None:
    """Project in float32. A row too long for that gets coordinates of 0 and length inf."""
    width, stride = centre.size, source.columns * source.itemsize
    for first in range(0, which.size, _GROUP):
        here = _GROUP if first + _GROUP <= which.size else which.size - first
        for i in range(first, first + here):
            if i + 1 < which.size:
                for line in range(0, stride, 64):
                    prefetch(source.address + which[i + 1] * stride + line)
            place_row(source, which[i], at(placed, 0), width)
            point = at(room, (i - first) * width)
            length = _centred(at(placed, 0), at(centre, 0), zoom, width, point)
            lengths[i] = length / zoom
            if sketches.size:
                encode_sketch(point, width, length, address_of(at(sketches, i * (HEADER + width))))
        for strip in range(strips.shape[0]):
            for r in range(0, here, _TOGETHER):
                sums = _products(at(room, r * width), at(strips, strip * width * _STRIP), width)
                for i in range(_TOGETHER if r + _TOGETHER < here else here - r):
                    values = convert(sums[i], np.float64) * splat(1 / zoom, _STRIP)
                    store(points, (first + r + i) * points.shape[1] + strip * _STRIP, values)


@inlined
def _centred(placed: Any, centre: Any, zoom: float, width: int, out: Any) -> float:
    """Write the centred row as float32, and return a little over its length."""
    squares = splat(0.0, 16)
    for j in range(0, width, 16):
        x = (load(placed, j, 16) - load(centre, j, 16)) * splat(zoom, 16)
        squares = multiply_add(x, x, squares)
        store(out, j, convert(x, np.float32))
    if total(squares) < 1e30:
        return math.sqrt(total(squares)) + 1e-25
    for j in range(width):
        out[j] = 0
    return math.inf


@inlined
def _products(rows: Any, strip: Any, width: int) -> Any:
    a = b = c = d = e = f = splat(np.float32(0), _STRIP)
    for j in range(width):
        directions, column = load(strip, j * _STRIP, _STRIP), at(rows, j)
        a = multiply_add(splat(column[0], _STRIP), directions, a)
        b = multiply_add(splat(column[width], _STRIP), directions, b)
        c = multiply_add(splat(column[2 * width], _STRIP), directions, c)
        d = multiply_add(splat(column[3 * width], _STRIP), directions, d)
        e = multiply_add(splat(column[4 * width], _STRIP), directions, e)
        f = multiply_add(splat(column[5 * width], _STRIP), directions, f)
    return a, b, c, d, e, f
