"""The distances of `exact.py` in NumPy, with the same operations in the same order.

Here `x` and `q` are float64, with a column on each line of their first axis. Their other axes
broadcast, so that one routine serves a table of all pairs and a list of chosen ones.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from assay.base.arrays import Array, Bools, Floats
from assay.search.rows import SMALL_COSINE, SMALLEST_SUM, Distance


def distance_table(columns: Floats, queries: Floats, distance: Distance) -> Floats:
    """From each query to each row. `columns` is the rows, transposed."""
    routine = _ROUTINES[distance.name]
    with np.errstate(all="ignore"):
        return routine(columns[:, None], queries.T[:, :, None], distance)


def _summed(terms: Callable[[slice], Array], width: int, in_lanes: bool = True) -> Floats:
    """Eight lanes, folded by halves, and then the columns that are left over."""
    whole = width & -8 if in_lanes else 0
    lanes: Any = 0.0 if whole else np.zeros(8)
    for start in range(0, whole, 8):
        lanes += terms(slice(start, start + 8))
    for half in (4, 2, 1):
        lanes = lanes[:half] + lanes[half:]
    result: Floats = lanes[0]
    for start in range(whole, width, 8):
        for term in terms(slice(start, start + 8)):
            result += term
    return result


def _gaps(x: Floats, q: Floats, distance: Distance, part: slice) -> Floats:
    gaps = x[part] - q[part]
    if distance.name != "euclidean":  # A square needs no sign.
        np.abs(gaps, out=gaps)
    if distance.mismatch is not None:
        for j in np.flatnonzero(amounts := distance.mismatch[part]):
            np.multiply(gaps[j] != 0, amounts[j], out=gaps[j])
    return gaps


def _power(gaps: Floats, p: float) -> Floats:
    if p == 2:
        return np.square(gaps, out=gaps)
    if p in (3, 4):
        return gaps * gaps * (gaps if p == 3 else gaps * gaps)
    return np.float_power(gaps, p)  # The system's `pow`, which `np.power` need not be.


def _root(powers: Floats, p: float) -> Floats:
    return np.sqrt(powers) if p == 2 else np.float_power(powers, 1 / p)


def _mended(
    result: Floats,
    sound: Bools,
    routine: Callable[[Floats, Floats, Distance], Floats],
    x: Floats,
    q: Floats,
    distance: Distance,
) -> Floats:
    """A table of distances, with those that are not sound measured again by a careful routine."""
    if not sound.all():
        queries, rows = np.nonzero(~sound)
        result[queries, rows] = routine(x[:, 0, rows], q[:, queries, 0], distance)
    return result


def _minkowski(x: Floats, q: Floats, distance: Distance) -> Floats:
    p = distance.p
    powers = _summed(lambda part: _power(_gaps(x, q, distance, part), p), len(x), p == 2)
    sound = (powers > SMALLEST_SUM) & (powers < np.inf)
    return _mended(_root(powers, p), sound, _rescaled, x, q, distance)


def _rescaled(x: Floats, q: Floats, distance: Distance) -> Floats:
    gaps = np.abs(_gaps(x, q, distance, slice(None)))
    unit = gaps.max(axis=0)
    powers = _power(gaps / unit, distance.p).cumsum(axis=0)[-1]
    scaled: Floats = unit * _root(powers, distance.p)
    return np.where((unit == 0) | (unit == np.inf), unit, scaled)


def _manhattan(x: Floats, q: Floats, distance: Distance) -> Floats:
    return _summed(lambda part: _gaps(x, q, distance, part), len(x))


def _chebyshev(x: Floats, q: Floats, distance: Distance) -> Floats:
    result: Any = 0.0
    for start in range(0, len(x), 8):
        result = np.maximum(result, _gaps(x, q, distance, slice(start, start + 8)).max(axis=0))
    return np.asarray(result)


def _hamming(x: Floats, q: Floats, distance: Distance) -> Floats:
    return np.asarray(np.count_nonzero(x != q, axis=0) / len(x))


def _factors(x: Floats, q: Floats, distance: Distance) -> tuple[Floats, Floats, Any]:
    """The two values in each column, and whether they lie along one axis."""
    if distance.mismatch is None:
        return x, q, None
    amounts = distance.mismatch.reshape(-1, *[1] * (x.ndim - 1))
    codes = amounts > 0
    return np.where(codes, amounts, x), np.where(codes, amounts, q), (x == q) | ~codes


def _product(a: Floats, b: Floats, aligned: Any, in_lanes: bool) -> Floats:
    def terms(part: slice) -> Any:
        return a[part] * b[part] if aligned is None else a[part] * b[part] * aligned[part]

    return _summed(terms, len(a), in_lanes)


def _inner_product(x: Floats, q: Floats, distance: Distance) -> Floats:
    return 0.0 - _product(*_factors(x, q, distance), distance.mismatch is None)


def _cosine(x: Floats, q: Floats, distance: Distance) -> Floats:
    (a, b, aligned), in_lanes = _factors(x, q, distance), distance.mismatch is None
    xx, qq = _product(a, a, None, in_lanes), _product(b, b, None, in_lanes)
    result = 1 - _product(a, b, aligned, in_lanes) / np.sqrt(xx * qq)
    sound = (result >= SMALL_COSINE) & ((xx > 1e-120) & (xx < 1e120))
    sound &= (qq > 1e-120) & (qq < 1e120)
    return _mended(np.minimum(result, 2.0), sound, _half_squared_chord, x, q, distance)


def _half_squared_chord(x: Floats, q: Floats, distance: Distance) -> Floats:
    def at_length_one(values: Floats) -> Floats:
        values = values / np.abs(values).max(axis=0)
        return np.asarray(values * (1 / np.sqrt(np.square(values).cumsum(axis=0)[-1])))

    a, b, aligned = _factors(x, q, distance)
    blank = ~(a.any(axis=0) & b.any(axis=0))
    a, b = at_length_one(a), at_length_one(b)
    squares = np.square(a - b)
    if aligned is not None:
        squares = np.where(aligned, squares, a * a + b * b)
    return np.where(blank, 1.0, np.minimum(squares.cumsum(axis=0)[-1] / 2, 2.0))


_ROUTINES = {
    "euclidean": _minkowski,
    "manhattan": _manhattan,
    "chebyshev": _chebyshev,
    "minkowski": _minkowski,
    "cosine": _cosine,
    "hamming": _hamming,
    "inner_product": _inner_product,
}
