"""Checks of options, numbers and weights, and the warnings that the metrics give."""

import functools
import math
import sys
from collections.abc import Sized
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from assay.base.arrays import Array, Floats, is_sparse
from assay.base.errors import InputError, warn
from assay.base.text import listing


class UndefinedMetricWarning(UserWarning):
    """A metric has no value for this input, and a conventional one stands in.

    A filter on scikit-learn's warning of the same name catches it too.

    >>> issubclass(UndefinedMetricWarning, UserWarning)
    True
    """


def warn_undefined(message: str) -> None:
    # Whoever filters on scikit-learn's class has imported it already.
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "UndefinedMetricWarning", None)
    warn(message, UndefinedMetricWarning if theirs is None else _also_a(theirs))


@functools.cache
def _also_a(theirs: type[Warning]) -> type[Warning]:
    def pickled(self: Warning) -> tuple[Any, ...]:
        return UndefinedMetricWarning, self.args

    members = {"__module__": __package__, "__reduce__": pickled}
    return type("UndefinedMetricWarning", (UndefinedMetricWarning, theirs), members)


def check_flags(**flags: object) -> None:
    for name, value in flags.items():
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {listing([value])}.")


def check_range(
    name: str, value: Any, low: float, high: float = math.inf, *, whole: bool = False
) -> None:
    if not (isinstance(value, Integral if whole else Real) and low <= float(value) <= high):
        kind = "a whole number" if whole else "a number"
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be {kind} {limits}, not {listing([value])}.")


def check_lengths(**columns: Any) -> None:
    lengths = {name: column.shape[0] for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        found = " and ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The inputs must have the same number of rows, but {found}.")


def as_array(values: Any, name: str, dtype: Any = None) -> Array:
    """A column or a table, with something in it."""
    try:
        array = np.asarray(values, dtype)
    except ValueError as error:
        raise InputError(f"The rows of {name} differ in length. Make it rectangular.") from error
    if array.ndim not in (1, 2):
        if is_sparse(values):
            raise InputError(f"{name} cannot be sparse here. Pass {name}.toarray().")
        found = f"{array.ndim} dimensions" if array.ndim else listing([values])
        raise InputError(f"{name} must be an array or list of one or two dimensions, not {found}.")
    if not array.size:
        raise InputError(f"{name} is empty. A metric needs at least one row.")
    return array


def as_column(array: Array, name: str) -> Array:
    if array.ndim == 1:
        return array
    if array.shape[1] != 1:
        raise InputError(f"{name} must be one column here, but it has {array.shape[1]:,}.")
    return array[:, 0]


def refuse_row(name: str, index: int, value: object, remedy: str) -> NoReturn:
    value = value.item() if isinstance(value, np.generic) else value
    raise InputError(f"{name} has {listing([value])} in row {index + 1} (index {index}). {remedy}")


def refuse_any(name: str, array: Array, bad: Array, remedy: str) -> None:
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        refuse_row(name, int(place[0]), array[place], remedy)


def as_numbers(values: ArrayLike, name: str, *, finite: bool = True) -> Array:
    """Numbers in the type they came in, so that no copy is made and no integer is rounded."""
    array = as_array(values, name)
    if array.dtype.kind in "OUT":
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError):
            bad = ~np.vectorize(_is_number)(array)
            refuse_any(name, array, bad, "Every value must be a number.")
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}.")
    if finite:
        check_finite(array, name)
    return array


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def check_finite(array: Array, name: str) -> None:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        refuse_any(name, array, ~np.isfinite(array), "Fill it in with a number, or drop the row.")


def as_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = as_numbers(sample_weight, "sample_weight").astype(np.float64, copy=False)
    if weights.shape != (rows,):
        raise InputError(
            f"sample_weight needs one number for each of the {rows:,} rows, "
            f"but its shape is {weights.shape}."
        )
    if not weights.any():
        raise InputError("Every sample_weight is 0. At least one row must count.")
    return weights


def total_weight(weights: Floats | None, rows: Sized) -> float:
    total = len(rows) if weights is None else float(weights.sum())
    if total == 0:
        raise InputError("The weights add up to 0, so there is no average to take.")
    return total


def mean(values: Array, weights: Floats | None, normalize: bool = True) -> float:
    """The weighted mean, or else the weighted sum."""
    summed = float(values.sum() if weights is None else (values * weights).sum())
    return summed / total_weight(weights, values) if normalize else summed


def has_two_rows(rows: Sized, metric: str) -> bool:
    if len(rows) < 2:
        warn_undefined(f"{metric} is undefined for a single row, and is given as NaN.")
    return len(rows) >= 2
