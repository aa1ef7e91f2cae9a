"""What is searched: checked rows in their own number type, and the meaning of distance."""

import math
import mmap
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assay.base.arrays import Array, Floats
from assay.base.errors import InputError
from assay.base.text import listing
from assay.base.threads import run_on_threads
from assay.options.declaration import checked_value, choice
from assay.options.knn import INNER_PRODUCT, SEARCHED_DISTANCES

STORED_TYPES = tuple(map(np.dtype, ("f8", "f4", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8")))
NO_ROW = 2**63 - 1
# Above this sum of powers, terms lost to underflow are far below its rounding.
SMALLEST_SUM = 1e-250
# Below this, 1 - cos has lost too many digits to cancellation.
SMALL_COSINE = 2.0**-10
_POWERS = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": math.inf}
_CHECKED_VALUES = 1 << 19
_LARGE_MAP = 1 << 26


@dataclass(frozen=True, eq=False)
class Distance:
    """Minkowski distances that have a name of their own go by it."""

    name: str
    p: float
    mismatch: Floats | None

    @property
    def of_products(self) -> bool:
        """Whether it multiplies two rows' values, where the others subtract them."""
        return self.name in ("cosine", INNER_PRODUCT)


def checked_distance(name: str, p: float, mismatch: ArrayLike | None, width: int) -> Distance:
    name = checked_value("distance", name, choice(*SEARCHED_DISTANCES, INNER_PRODUCT))
    if name == "minkowski":
        name = minkowski_name(p)
    amounts = None if mismatch is None else _checked_mismatch(mismatch, width)
    return Distance(name, float(p) if name == "minkowski" else _POWERS.get(name, 2.0), amounts)


def minkowski_name(p: object) -> str:
    """What the Minkowski distance of this power is called, once the power is checked."""
    if not (isinstance(p, numbers.Real) and float(p) > 0):
        raise InputError(f"p must be a number above 0, not {listing([p])}.")
    return next((name for name, power in _POWERS.items() if power == p), "minkowski")


def _checked_mismatch(mismatch: ArrayLike, width: int) -> Floats | None:
    amounts = as_numbers(mismatch, "mismatch").astype(np.float64)
    if amounts.shape != (width,) or not (np.isfinite(amounts) & (amounts >= 0)).all():
        raise InputError(
            f"mismatch must hold one finite amount, 0 or more, for each of the {width:,} columns."
        )
    return amounts if amounts.any() else None


def as_numbers(values: ArrayLike, name: str) -> Array:
    """An array of one of STORED_TYPES, which is `values` itself if that is one already."""
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is sparse. Pass {name}.toarray().")
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values. Fill them in or leave their rows out.")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O" and not any(isinstance(v, str | bytes) for v in array.flat):
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold only numbers, in rows of equal length.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}. Encode it first.")
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype in STORED_TYPES:
        return array
    native = array.dtype.newbyteorder("=")
    return array.astype(native if native in STORED_TYPES else "f4" if native == "f2" else "f8")


def checked_rows(values: ArrayLike, name: str, threads: int | None) -> tuple[Array, float]:
    """A two-dimensional array of finite numbers, and a bound on their size."""
    array = as_numbers(values, name)
    if array.ndim != 2:
        raise InputError(
            f"{name} must have rows and columns, but its shape is {array.shape}. "
            "Use reshape(1, -1) for one row, or reshape(-1, 1) for one column."
        )
    # A wider type's limit is so far above usual values that a projection would underflow.
    if array.itemsize <= 2:
        return array, float(np.iinfo(array.dtype).max)

    def size_of(part: slice) -> float:
        low, high = float(array[part].min()), float(array[part].max())
        return max(high, -low) if math.isfinite(low) and math.isfinite(high) else math.inf

    parts = chunks(array, _CHECKED_VALUES) if array.size else []
    sizes = run_on_threads(size_of, parts, threads)
    if math.inf in sizes:
        part = parts[sizes.index(math.inf)]
        row, column = np.argwhere(~np.isfinite(array[part]))[0] + (part.start, 0)
        raise InputError(
            f"{name}[{row}, {column}] is {array[row, column]}, and a distance needs finite "
            "numbers. Fill it in or leave its row out."
        )
    return array, max(sizes, default=0.0)


def round_up(count: Any, multiple: int) -> Any:
    return (count + multiple - 1) // multiple * multiple


def chunks(rows: Array, values: int = 1 << 17) -> list[slice]:
    """Runs of rows, by default small enough to stay in the cache as float64."""
    step = max(1, values // rows.shape[1])
    return [slice(start, start + step) for start in range(0, len(rows), step)]


def is_large_map(rows: Array) -> bool:
    """Do the rows lie in a file, and might a copy of them not fit in memory?"""
    owner: Any = rows
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return isinstance(owner, mmap.mmap) and rows.size > _LARGE_MAP
