"""Python's lists, sets and matrices as a column of lists, with no label changed."""

from __future__ import annotations

from collections.abc import Mapping, Set
from itertools import chain
from typing import Any

import numpy as np

from assay.base.arrays import Ints, is_sparse
from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.tables.formats.frames import frame_library, to_array, to_series


def to_list_series(name: str, values: Any) -> pl.Series:
    """As `to_series`, but a row may hold any number of values, of any kind."""
    if is_sparse(values):
        return _from_sparse(name, values.tocsr())
    if isinstance(values, pl.Series) and values.dtype == pl.Object:
        values = values.to_list()
    elif frame_library(values) == "pandas" and getattr(values, "dtype", None) == np.object_:
        values = values.tolist()
    elif hasattr(values, "__array__") and not frame_library(values):
        values = to_array(name, values)
        if values.ndim == 2 and values.dtype.kind in "biuf" and values.size:
            return _from_matrix(name, values)
        values = values.tolist() if values.ndim == 2 or values.dtype == np.object_ else values
    kinds = set(map(type, values)) if isinstance(values, list | tuple) else set()
    if any(issubclass(kind, Mapping) for kind in kinds):
        return _from_mappings(name, values)
    if not any(map(_holds_several, kinds)):
        return to_series(name, values)
    rows = values if kinds <= {list, tuple, set} else list(map(_as_list, values))
    sizes = np.array([-1 if row is None else len(row) for row in rows], np.int64)
    entries = list(chain.from_iterable(filter(None, rows)))
    return _grouped(name, to_series(name, entries), sizes)


def _holds_several(kind: type) -> bool:
    return hasattr(kind, "__len__") and not issubclass(kind, str | bytes)


def _as_list(value: Any) -> Any:
    """None for a blank. A lone label is a list of one."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | Set):
        return value
    blank = value is None or type(value).__name__ == "NAType" or value != value
    return None if blank else [value]


def _from_matrix(name: str, matrix: Any) -> pl.Series:
    if np.ma.isMaskedArray(matrix) or not matrix.dtype.isnative or matrix.dtype == np.float16:
        matrix = np.ma.filled(matrix.astype(np.float64), np.nan)
    matrix = np.ascontiguousarray(matrix)
    entries = (matrix.view(np.uint8) if matrix.dtype == np.bool_ else matrix).ravel()
    return pl.Series(name, entries).reshape(matrix.shape)


def _from_sparse(name: str, matrix: Any) -> pl.Series:
    """The places of each row's ones."""
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if (other := matrix.data != 1).any():
        raise InputError(
            f"{name!r} is a sparse matrix that holds {matrix.data[other][0]}, and not just 0s and "
            "1s. Pass scores as a dense array, with .toarray()."
        )
    return _grouped(name, pl.Series(matrix.indices), np.diff(matrix.indptr))


def _from_mappings(name: str, rows: Any) -> pl.Series:
    """A field for each key."""
    records = [row if isinstance(row, Mapping) else {} for row in rows]
    keys = dict.fromkeys(key for record in records for key in record)
    fields = [to_series(str(key), [record.get(key) for record in records]) for key in keys]
    if len({field.name for field in fields}) < max(len(fields), 1):
        raise InputError(f"The keys of the mappings in {name!r} must name the labels, each once.")
    return pl.DataFrame(fields).to_struct(name)


def _grouped(name: str, entries: pl.Series, sizes: Ints) -> pl.Series:
    """So many of the entries for each row in turn. A size of -1 is a blank."""
    filled = sizes > 0
    owners = pl.Series(np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes.clip(min=0)))
    frame = pl.DataFrame({"row": owners.set_sorted(), "entry": entries})
    lists = frame.group_by("row", maintain_order=True).agg("entry")["entry"]
    places = np.where(filled, np.cumsum(filled) - 1, len(lists) + (sizes < 0))
    return pl.concat([lists, pl.Series([[], None], dtype=lists.dtype)]).gather(places).alias(name)
