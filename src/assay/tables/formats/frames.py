"""Arrays and frames of any library as Polars columns, without importing those libraries."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.messages import Message
from assay.tables.cells.lists import python_lists

# A longer list is a column of values, not a list of columns.
_MOST_LISTED = 100
_NO_VALUE = {"NoneType", "NAType", "NaTType", "MaskedConstant"}


def frame_library(value: object) -> str:
    """The frame library that the value's class, or one that it extends, comes from."""
    roots = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((root for root in roots if root in ("pandas", "polars", "pyarrow")), "")


def frame_columns(data: Any) -> list[tuple[object, Any]] | None:
    """The named columns of a frame, mapping, record array or list of records; else None."""
    source = frame_library(data)
    if isinstance(data, Mapping):
        return list(data.items())
    if source == "pandas" and data.ndim == 2:
        return list(data.items())
    if source == "polars" and not isinstance(data, pl.Series):
        frame = data.collect() if isinstance(data, pl.LazyFrame) else data
        return [(column.name, column) for column in frame]
    if source == "pyarrow" and hasattr(data, "read_all"):
        data = data.read_all()
    if source == "pyarrow" and hasattr(data, "column_names"):
        return list(zip(data.column_names, data.columns, strict=True))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, data[name]) for name in data.dtype.names]
    if isinstance(data, list | tuple) and data and all(isinstance(r, Mapping) for r in data):
        names = dict.fromkeys(name for record in data for name in record)
        return [(name, [record.get(name) for record in data]) for name in names]
    return None


def index_columns(data: Any) -> list[tuple[object, Any]]:
    """The named levels of a pandas frame's index."""
    names = data.index.names if frame_library(data) == "pandas" else ()
    return [
        (name, data.index.get_level_values(level))
        for level, name in enumerate(names)
        if name is not None and name not in data.columns
    ]


def is_categorical(column: Any) -> bool:
    """Whether pandas, Polars or Arrow holds the column as categories."""
    source = frame_library(column)
    if source == "polars":
        return getattr(column, "dtype", None) in (pl.Categorical, pl.Enum)
    kind = getattr(column, "dtype" if source == "pandas" else "type", "") if source else ""
    return str(kind).startswith(("category", "dictionary<"))


def check_indexes(columns: Iterable[tuple[object, Any]]) -> None:
    """Rows pair up by position, which is wrong if pandas would pair them otherwise."""
    indexed = [
        (n, c.index) for n, c in columns if frame_library(c) == "pandas" and hasattr(c, "iloc")
    ]
    for name, index in indexed[1:]:
        if len(index) == len(indexed[0][1]) and not index.equals(indexed[0][1]):
            raise InputError(
                f"The pandas indexes of {indexed[0][0]!r} and {name!r} differ, so their rows may "
                "not belong together. Align them with .reindex() or .loc[], or pass .to_numpy() "
                "to pair them by position."
            )


def to_array(name: str, values: Any) -> NDArray[Any]:
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16.
        widen = values.is_floating_point() and str(getattr(values, "dtype", "")) != "torch.float32"
        values = values.double() if widen else values
    try:
        array: NDArray[Any] = np.asanyarray(values)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name!r} cannot be read as an array: {error}") from error
    return array


def to_series(name: str, values: Any) -> pl.Series:
    """One column, with no value changed: integers stay exact and blanks stay blank."""
    source = frame_library(values)
    if source and (columns := frame_columns(values)) is not None:
        if len(columns) != 1:
            raise InputError(f"{name!r} must be one column, but it has {len(columns)}.")
        return to_series(name, columns[0][1])
    if source == "polars":
        series: pl.Series = values.alias(name)
        return _from_objects(name, series.to_list()) if series.dtype == pl.Object else series
    if source == "pyarrow":
        return pl.Series(name, values)
    if source == "pandas" and not isinstance(values.dtype, np.dtype):
        return _from_extension(name, values)
    if isinstance(values, str | bytes | Mapping | Set) or not (
        isinstance(values, Iterable) or hasattr(values, "__array__")
    ):
        raise InputError(
            f"{name!r} must be a list, array or Series with one value for each row, "
            f"not {type(values).__name__}."
        )
    if hasattr(values, "__array__"):
        return _from_array(name, to_array(name, values))
    return _from_objects(name, list(values))


def _from_extension(name: str, values: Any) -> pl.Series:
    array = getattr(values, "array", values)
    if hasattr(array, "categories"):
        codes = pl.Series(array.codes).cast(pl.Int64)
        return to_series(name, array.categories).gather(codes.set(codes < 0, None))
    if hasattr(array.dtype, "numpy_dtype") and array.dtype.kind in "biuf":
        filled = array.to_numpy(array.dtype.numpy_dtype, na_value=array.dtype.numpy_dtype.type(0))
        return _from_array(name, np.ma.masked_array(filled, array.isna()))
    if getattr(array.dtype, "storage", "") == "pyarrow":
        return pl.Series(name, array.__arrow_array__())
    return _from_objects(name, list(array))


def _from_array(name: str, array: NDArray[Any]) -> pl.Series:
    if array.ndim == 2 and array.shape[1] == 1:
        array = np.ma.ravel(array) if np.ma.isMaskedArray(array) else np.asarray(array)[:, 0]
    if array.ndim == 2 and array.dtype.kind in "iuf" and array.size:
        return pl.Series(name, np.ma.filled(array.astype(_float_type(array)), np.nan))
    if array.ndim != 1:
        raise InputError(
            f"{name!r} must have one value for each row, but its shape is {array.shape}."
        )
    if isinstance(array, np.ma.MaskedArray):
        return _from_array(name, array.data).set(pl.Series(np.ma.getmaskarray(array)), None)
    kind = array.dtype.kind
    if kind == "c":
        raise InputError(f"{name!r} holds complex numbers. Pass their real part or their size.")
    if kind == "f":
        return pl.Series(name, array.astype(_float_type(array), copy=False))
    if kind in "biu":
        return pl.Series(name, array.astype(array.dtype.newbyteorder("="), copy=False))
    if kind in "mM":
        return pl.Series(name, array.astype(f"{kind}8[us]"))
    return _from_objects(name, array.tolist())


def _float_type(array: NDArray[Any]) -> type[np.floating[Any]]:
    """float32 stays so, since a threshold is compared at the precision of the scores."""
    return np.float32 if array.dtype.kind == "f" and array.itemsize <= 4 else np.float64


def _from_objects(name: str, values: Sequence[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    for kind, dtype in ((str, pl.String), (bool, pl.Boolean), (int, pl.Int64), (float, pl.Float64)):
        if kinds <= {kind}:
            try:
                return pl.Series(name, values, dtype=dtype)
            except (OverflowError, TypeError, UnicodeError):
                break
    if kinds == {np.float32}:
        return pl.Series(name, np.array([np.nan if v is None else v for v in values], np.float32))
    if (lists := python_lists(name, values)) is not None:
        return lists
    # Text keeps mixed values exact, and then the one rule for cells reads them.
    return pl.Series(name, [_spelled(name, value) for value in values], dtype=pl.String)


def _spelled(name: str, value: Any) -> str | None:
    if type(value).__name__ in _NO_VALUE:
        return None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, timedelta):
        return f"{'-' if value.days < 0 else ''}PT{abs(value).total_seconds():f}S"
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple) and len(value) == 1:
        return _spelled(name, value[0])
    if isinstance(value, list | tuple | Set | Mapping):
        raise InputError(
            f"{name!r} must have one value for each row, but a row has {len(value)}. "
            + Message("For several labels a row, pass {--task multilabel}.")
        )
    is_nan = isinstance(value, float) and np.isnan(value)
    return None if value is None or is_nan else str(value)


def is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__")


def holds_dask(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(holds_dask, value.values()))
    if isinstance(value, list | tuple):
        return len(value) <= _MOST_LISTED and any(map(holds_dask, value))
    return is_dask(value)
