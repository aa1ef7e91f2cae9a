"""Cells that hold a list of numbers, or one number in a wrapper, as libraries keep or print it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from assay.base.arrays import Bools, Floats
from assay.base.lazy import pl
from assay.tables.cells.columns import as_numbers, as_text
from assay.tables.cells.labels import NUMBER

QUOTED = "|".join(rf"{quote}(?:[^{quote}\\]|\\.)*{quote}" for quote in "\"'")
NUMPY_SCALAR = rf"\b(?:np|numpy)\.\w+\(({QUOTED}|[^()]*)\)"
# What a tensor or an array prints after its values, such as ", dtype=float32".
_SETTINGS = r"(?:,\s*\w+=[^\n]*)?"
_LIST = rf"^(?:[A-Za-z_][\w.]*)?[\[({{]+([^\[\](){{}}=]*)[\])}}]+{_SETTINGS}\)?$"
# Not any name and brackets: `grade(2)` is a class, and `(2)` is an accountant's -2.
_CALL = r"(?:tensor|[aA]rray|Decimal|tf\.Tensor|(?:np|numpy)\.\w+)\("
_WRAPPED = rf"^(?:{_CALL}|\[)+\s*'?({NUMBER}|True|False|nan)'?\s*[\])]*{_SETTINGS}[\])]$"
# How Spark stores a vector. A dense one has no indices.
_VECTOR_FIELDS = {"type", "size", "indices", "values"}


def list_width(series: pl.Series) -> int:
    """The commonest length of its lists; 0 unless most cells are lists of two or more numbers.

    >>> list_width(pl.Series(["[0.1, 0.9]", "tensor([0.5, 0.5])", None]))
    2
    """
    if series.dtype == pl.String and not _any_brackets(series):
        return 0
    lists, known = _as_lists(series)
    if lists is None:
        return 0
    lengths = lists.list.len().drop_nulls()
    if 2 * len(lengths) <= known.sum() or (width := int(np.bincount(lengths).argmax())) < 2:
        return 0
    unreadable = as_matrix(series, width)[1]
    return width if unreadable is None or 2 * unreadable.sum() <= known.sum() else 0


def as_matrix(series: pl.Series, width: int) -> tuple[Floats, Bools | None]:
    """A row of numbers for each cell, NaN for a blank, and the cells that are no such list."""
    lists, known = _as_lists(series)
    matrix, fits = np.full((len(series), width), np.nan), np.zeros(len(series), np.bool_)
    if lists is not None:
        fits = (lists.list.len() == width).fill_null(False).to_numpy().copy()
    if lists is not None and fits.any():
        numbers, text = as_numbers(lists.filter(pl.Series(fits)).explode())
        matrix[fits] = numbers.reshape(-1, width)
        if text is not None:
            fits[fits] = ~text.reshape(-1, width).any(axis=1)
    unreadable = known & ~fits
    return matrix, unreadable if unreadable.any() else None


def is_wrapped(series: pl.Series) -> bool:
    """Whether every cell that is not blank is one number in a wrapper, such as `tensor(1.5)`."""
    if isinstance(series.dtype, pl.List | pl.Array):
        lengths = _stored_lists(series).list.len().drop_nulls()
        return bool(len(lengths)) and bool((lengths == 1).all())
    if series.dtype != pl.String or not _any_brackets(series):
        return False
    text = as_text(series).drop_nulls()
    return bool(len(text)) and bool(text.str.contains(_WRAPPED).all())


def unwrapped(series: pl.Series) -> pl.Series:
    """With each wrapper taken off. Other cells stay as they are.

    >>> unwrapped(pl.Series(["tensor(1.5, device='cuda:0')", "[2]", "x"])).to_list()
    ['1.5', '2', 'x']
    """
    if isinstance(series.dtype, pl.List | pl.Array):
        lists = _stored_lists(series)
        return lists.list.first() if (lists.list.len() <= 1).all() else series
    return as_text(series).str.replace(_WRAPPED, "${1}") if series.dtype == pl.String else series


def python_lists(name: str, values: Sequence[Any]) -> pl.Series | None:
    """Python's lists or arrays of several numbers as a column; None if the values are not that."""
    first = _python_list(next((value for value in values if value is not None), None))
    if first is None or len(first) < 2:
        return None
    try:
        rows = [_python_list(value) for value in values]
        if any(row is None and not _is_blank(v) for row, v in zip(rows, values, strict=True)):
            return None
        floats = (row if row is None else np.asarray(row, np.float64).tolist() for row in rows)
        return pl.Series(name, list(floats), dtype=pl.List(pl.Float64))
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        return None


def _any_brackets(text: pl.Series) -> bool:
    """Most text has none, and is spared the slower patterns."""
    return bool(text.str.contains(r"[\])}]").any())


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and np.isnan(value))


def _python_list(value: Any) -> Sequence[Any] | None:
    if isinstance(value, Mapping) and value.keys() <= _VECTOR_FIELDS:
        value = value.get("values") if value.get("indices") is None else None
    value = value.tolist() if hasattr(value, "tolist") else value
    return value if isinstance(value, list | tuple) else None


def _stored_lists(series: pl.Series) -> pl.Series:
    return series.arr.to_list() if isinstance(series.dtype, pl.Array) else series


def _as_lists(series: pl.Series) -> tuple[pl.Series | None, Bools]:
    """Each cell as a list of numbers or of text, null where it is none, and the cells not blank."""
    if series.dtype == pl.String:
        text = as_text(series)
        inside = text.str.replace_all(NUMPY_SCALAR, "${1}").str.extract(_LIST)
        return inside.str.extract_all(r"[^,\s]+"), text.is_not_null().to_numpy()
    known = series.is_not_null().to_numpy()
    if (
        isinstance(series.dtype, pl.Struct)
        and {"values"} < {*series.struct.fields} <= _VECTOR_FIELDS
    ):
        fields = series.struct.unnest()
        dense = pl.col("indices").is_null() if "indices" in fields.columns else pl.lit(True)
        series = fields.select(pl.when(dense).then(pl.col("values"))).to_series()
    if isinstance(series.dtype, pl.List | pl.Array) and series.dtype.inner.is_numeric():
        return _stored_lists(series), known
    return None, known
