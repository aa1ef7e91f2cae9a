"""Rows however they are given: a file, a frame, a bare array, or a single row."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from assay.base.arrays import Array
from assay.base.errors import InputError
from assay.knn.encoding.rows import blocks
from assay.options.reading import USUAL_READING, ReadOptions
from assay.results.records import Origin
from assay.tables import (
    Chunk,
    InputTable,
    as_locations,
    check_indexes,
    checksum,
    frame_columns,
    frame_library,
    open_table,
    to_array,
)

_NAME = "the data"


@dataclass(frozen=True, eq=False)
class KnnInput:
    """A table, or else a numeric array, which is used as it is. A bare array has no names."""

    table: InputTable | None = None
    array: Array | None = None
    named: bool = True
    # The columns that the table's own types call categories.
    categorical: tuple[str, ...] = ()
    # The rows as they were given, whose pandas index any values given apart must share.
    given: Any = None
    reading: ReadOptions = USUAL_READING

    @property
    def name(self) -> str:
        return _NAME if self.table is None else self.table.name

    @property
    def file_name(self) -> str | None:
        return self.name if self.table is not None and self.table.files else None

    @property
    def columns(self) -> tuple[str, ...]:
        if self.array is not None:
            return tuple(f"x{at}" for at in range(self.array.shape[1]))
        return self.as_table().columns

    def as_table(self) -> InputTable:
        if self.table is not None:
            return self.table
        assert self.array is not None
        return open_table(dict(zip(self.columns, self.array.T, strict=True)), self.reading)

    def tabular(self) -> KnnInput:
        return replace(self, table=self.as_table(), array=None)

    def column_beside(self, name: str, values: Any, rows: int) -> Chunk:
        """Values, such as targets, that were given apart from these rows."""
        if frame_library(values) == frame_library(self.given) == "pandas":
            check_indexes([("the rows", self.given), (name, values)])
        shape: Sequence[int] = getattr(values, "shape", ())
        if len(shape) == 2 and shape[1] > 1:
            raise InputError(f"The {name} has {shape[1]:,} columns. Give one value for each row.")
        chunk = open_table({name: values}, self.reading).read()
        if len(chunk) != rows:
            raise InputError(f"There are {rows:,} rows but {len(chunk):,} values of {name}.")
        return chunk

    def require_rows(self, count: int) -> None:
        if not count:
            raise InputError(f"There are no rows in {self.name}.")

    def origin(self) -> Origin:
        if self.table is None:
            return Origin(_NAME)
        return Origin(self.name, checksum(self.table.files), notes=self.table.notes)


def open_dataset(
    data: Any, reading: ReadOptions = USUAL_READING, width: int = 1, vectors: Collection[str] = ()
) -> KnnInput:
    """A flat list is one row where `width` columns are expected, and else one column.

    So is a flat list under the name of one of the `vectors`.
    """
    given, is_pandas = data, frame_library(data) == "pandas"
    if is_pandas and data.ndim == 1 and _names_a_row(data):
        data = data.to_dict()
    if isinstance(data, Mapping) and all(
        _is_scalar(value) or (name in vectors and _is_one_vector(value))
        for name, value in data.items()
    ):
        data = {name: [value] for name, value in data.items()}
    if isinstance(data, InputTable) or as_locations(data) or frame_columns(data) is not None:
        table = open_table(data, reading)
        categorical = table.parts[0].categorical
        return KnnInput(table, categorical=categorical, given=given, reading=reading)
    array = _rows_and_columns(data, width)
    if array.dtype.kind not in "biuf" or np.ma.isMaskedArray(array) or any(reading.missing or ()):
        return KnnInput(array=array, named=False, given=given, reading=reading).tabular()
    array = np.asarray(array.view(np.uint8) if array.dtype.kind == "b" else array)
    _refuse_infinities(array)
    return KnnInput(array=array, named=False, given=given, reading=reading)


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, list | tuple) and np.ndim(value) == 0


def _is_one_vector(value: Any) -> bool:
    return len(value) > 1 and all(isinstance(each, Real) for each in value)


def _names_a_row(series: Any) -> bool:
    return len(series) > 0 and all(isinstance(name, str) for name in series.index)


def _rows_and_columns(data: Any, width: int) -> Array:
    if hasattr(data, "toarray"):
        raise InputError("The rows are a sparse matrix. Pass its .toarray().")
    array = to_array(_NAME, data)
    if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
        array = np.array(data, object)
    if array.ndim == 1:
        array = array.reshape((1, -1) if 1 < width == len(array) else (-1, 1))
    if array.ndim != 2 or not array.shape[1]:
        raise InputError(
            "The rows must be a file name, a frame, a dict of columns or a two-dimensional "
            f"array, not a {type(data).__name__} of shape {array.shape}."
        )
    return array


def _refuse_infinities(array: Array) -> None:
    for part in blocks(len(array), array.shape[1]) if array.dtype.kind == "f" else ():
        if (infinite := np.isinf(array[part])).any():
            row, column = np.argwhere(infinite)[0]
            raise InputError(
                f"Row {part.start + row + 1:,}, column 'x{column}' is infinite, and has no "
                "distance to anything. Correct it, or make it NaN to have it filled in."
            )
