"""Fewer coordinates for wide rows that vary mostly in a few directions, as images do.

Any matrix would give exact answers, since the bound uses its measured norm. The leading principal
directions of a sample give the fewest survivors.
"""

import math

import numpy as np

from assay.base.arrays import Array, Floats
from assay.search.coordinates import Coordinates
from assay.search.decorators import bare_kernel
from assay.search.rows import round_up
from assay.search.sketch import Sketches, encode_sketches
from assay.search.vectors import at, convert, load, multiply_add, splat, store, total

WIDTH = 128
_STRIP = 16  # Directions multiplied at once.
_SAMPLE, _PROBES = 1536, 128
_FEWEST_ROWS, _MOST_COLUMNS = 8192, 1 << 14
_MEASURING_COST = 40  # Of measuring a row, over scoring all its codes.
_CHUNK_VALUES = 1 << 16


class Projection(Coordinates):
    def __init__(self, full: Coordinates, centre: Floats, zoom: float, basis: Array) -> None:
        self.width, self._full, self._centre, self._zoom = WIDTH, full, centre, zoom
        self._strips = np.ascontiguousarray(basis.reshape(len(basis), -1, _STRIP).swapaxes(0, 1))
        self.sketch_width = round_up(full.width, 32)
        gram = basis.T.astype(np.float64) @ basis
        # Gershgorin's bound on the matrix's norm, and the error of float32 products.
        norm = math.sqrt(np.abs(gram).sum(axis=1).max()) * (1 + 2.0**-20)
        self._error = (full.width + 8) * 2.0**-23 * math.sqrt(gram.trace())
        self._gain = max(1.0, norm + self._error)
        self.bound = full.bound._replace(stretch=full.bound.stretch * self._gain)

    def of(self, rows: Array, which: Array | None = None) -> tuple[Floats, Floats]:
        return self._project(rows, which, self._strips)

    def leading(self, rows: Array, which: Array | None = None) -> Floats:
        return self._project(rows, which, self._strips[:1])[0]

    def sketch_rows(self, rows: Array, out: Array) -> None:
        encode_sketches(self._full.of(rows)[0], self._centre, self._zoom, out, out.view(np.float32))

    def sketch_queries(self, queries: Floats, rows: Array) -> tuple[Sketches, Array]:
        """What `least_gap` needs, and the array that it addresses, to be kept alive."""
        points = np.zeros((len(queries), self.sketch_width), np.float32)
        with np.errstate(over="ignore"):  # Such a query has infinite slack.
            centred = (self._full.of(queries)[0] - self._centre) * self._zoom
            points[:, : self._full.width] = centred
        return Sketches(rows.ctypes.data, points.ctypes.data, self.sketch_width, self._zoom), points

    def _project(self, rows: Array, which: Array | None, strips: Array) -> tuple[Floats, Floats]:
        which = np.arange(len(rows)) if which is None else which
        points, slacks = np.empty((len(which), len(strips) * _STRIP)), np.empty(len(which))
        step = max(4, _CHUNK_VALUES // len(self._centre))
        room = np.zeros((4, len(self._centre)), np.float32)
        for start in range(0, len(which), step):
            part = slice(start, start + step)
            full, full_slacks = self._full.of(rows, which[part])
            _multiply(full, self._centre, self._zoom, strips, room, points[part], slacks[part])
            slacks[part] = 2 * self._error * slacks[part] + self._gain * full_slacks
        return points, slacks


def projected(full: Coordinates, rows: Array, size: float) -> Coordinates:
    """A projection if, on a sample, it saves more scoring than it adds measuring.

    `size` is the largest size of any coordinate.
    """
    wide = 3 * WIDTH <= full.width <= _MOST_COLUMNS
    if full.bound.norm != 2 or full.bound.product_error:
        return full
    if not wide or len(rows) < _FEWEST_ROWS or not 1e-100 < size < 1e100:
        return full
    random, zoom = np.random.default_rng(0), 2.0 ** -math.frexp(size)[1]
    points = full.of(rows, np.sort(random.choice(len(rows), _SAMPLE + _PROBES, replace=False)))[0]
    centre = points.mean(axis=0)
    points = random.permutation(((points - centre) * zoom).astype(np.float32))
    basis = _principal_directions(points[_PROBES:], random)
    projection = Projection(full, centre, zoom, basis)
    nearest = _squared_gaps(points).min(axis=1, keepdims=True).clip(0) ** 0.5
    slacks = 2 * projection._error * np.linalg.norm(points[:_PROBES], axis=1, keepdims=True)
    surviving = (_squared_gaps(points @ basis) <= (nearest + slacks) ** 2).mean()
    return projection if WIDTH / full.width + surviving * _MEASURING_COST < 1 else full


def _squared_gaps(points: Array) -> Floats:
    """From each probe to each row of the sample."""
    points = points.astype(np.float64)
    squares = np.einsum("ij,ij->i", points, points)
    products = points[:_PROBES] @ points[_PROBES:].T
    gaps: Floats = squares[:_PROBES, None] + squares[_PROBES:] - 2 * products
    return gaps


def _principal_directions(sample: Array, random: np.random.Generator) -> Array:
    """By subspace iteration, the most varied first."""
    basis = sample.T @ random.standard_normal((len(sample), WIDTH + 16), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    reduced = sample @ basis
    directions: Array = basis @ np.linalg.eigh(reduced.T @ reduced)[1][:, ::-1][:, :WIDTH]
    return directions


@bare_kernel
def _multiply(
    full: Floats,
    centre: Floats,
    zoom: float,
    strips: Array,
    room: Array,
    points: Floats,
    lengths: Floats,
) -> None:
    """Project in float32, four rows at a time. A row too long for that gets length inf."""
    count, width = full.shape
    for first in range(0, count, 4):
        here = 4 if first + 4 <= count else count - first
        for r in range(here):
            squares = splat(0.0, 8)
            for j in range(0, width, 8):
                x = (load(full, (first + r) * width + j, 8) - load(centre, j, 8)) * splat(zoom, 8)
                squares = multiply_add(x, x, squares)
                store(room, r * width + j, convert(x, np.float32))
            length = math.sqrt(total(squares))
            lengths[first + r] = (length + 1e-25) / zoom if length < 1e15 else math.inf
        for strip in range(strips.shape[0]):
            a = b = c = d = splat(np.float32(0), _STRIP)
            for j in range(width):
                directions = load(strips, (strip * width + j) * _STRIP, _STRIP)
                a = multiply_add(splat(at(room, j)[0], _STRIP), directions, a)
                b = multiply_add(splat(at(room, j)[width], _STRIP), directions, b)
                c = multiply_add(splat(at(room, j)[2 * width], _STRIP), directions, c)
                d = multiply_add(splat(at(room, j)[3 * width], _STRIP), directions, d)
            for r in range(here):
                sums = convert(a if r == 0 else b if r == 1 else c if r == 2 else d, np.float64)
                if lengths[first + r] == math.inf:
                    sums = splat(0.0, _STRIP)
                place = (first + r) * points.shape[1] + strip * _STRIP
                store(points, place, sums * splat(1 / zoom, _STRIP))
