"""Cells that hold any number of labels: a list, its text, or labels with a mark between them."""

from __future__ import annotations

import ast
import json
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.base.arrays import Bools, Ints
from assay.base.labels import Label
from assay.base.lazy import pl
from assay.tables.cells.columns import as_labels, as_numbers, as_text, with_basic_type
from assay.tables.cells.labels import BLANKS, NUMBER, SPACES
from assay.tables.cells.lists import NUMPY_SCALAR, QUOTED

# A column whose every cell is to be a list, or the text of one.
BRACKETS = "[]"
MARKS = ("|", ";", ",")
_CALL = r"(?:set|frozenset|list|array|tensor|c)\("
_INSIDE = rf"(?:{QUOTED}|[^\[\]{{}}])*?"
_LIST = (
    rf"^(?:{_CALL})?(?:\[({_INSIDE})\]|\{{({_INSIDE})\}})(?:(?:,\s*\w+=[^\n]*)?\))?$"
    rf"|^(?:{_CALL}|\()((?:{QUOTED}|[^\[\]{{}}()])*)\)$"
)
_ENTRY = rf"{QUOTED}|[^,\s][^,]*"
_BARE_NUMBERS = rf"^\s*(?:(?:{NUMBER}|True|False|nan)\s*)+$"
# NumPy prints "..." for the part of a long array that it leaves out.
_NO_ENTRY = ("None", "null", "NULL", "nan", "NaN", "NA", "...")


class ListEntries(NamedTuple):
    """Every row's entries, end to end. A `faulty` row is blank or no list, and has none."""

    values: pl.Series
    sizes: Ints
    faulty: Bools

    @property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def numbers(self) -> NDArray[Any]:
        """NaN for any other entry. Integers stay as they are, since there may be very many."""
        if self.values.dtype.is_integer() and not self.values.has_nulls():
            return self.values.to_numpy()
        return as_numbers(self.values)[0]

    def labels(self) -> tuple[tuple[Label | None, ...], Ints] | None:
        """As `as_labels`. In a list, a quoted "NA" is a label."""
        values = self.values
        if values.dtype == pl.String and values.is_in(list(BLANKS)).any():
            values = values.replace({blank: f"'{blank}" for blank in BLANKS})
        return as_labels(values)


def is_list_type(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested()


def separator_of(series: pl.Series) -> str:
    """What parts the labels in these cells: `BRACKETS`, a mark, a space, or "" if none shows.

    >>> separator_of(pl.Series(["Law, Politics|Art", "Art"]))
    '|'
    >>> separator_of(pl.Series(["haze road", "road", "haze"]))
    ' '
    """
    if series.dtype.is_nested():
        return BRACKETS
    text = as_text(with_basic_type(series)).drop_nulls()
    if 2 * _inside(text).is_not_null().sum() > len(text):
        return BRACKETS
    for mark in MARKS:
        if text.str.contains(mark, literal=True).any():
            return mark
    # Words that are labels come in many combinations. Those of a label's name do not.
    cells = text.unique().to_list()
    words = [word for cell in cells for word in cell.split()]
    codes = all(word.isdigit() for word in words)
    return " " if len(words) > len(cells) and (codes or len(set(words)) <= len(cells)) else ""


def marks_in(labels: pl.Series) -> frozenset[str]:
    text = "".join(labels.drop_nulls().unique()) if labels.dtype == pl.String else ""
    return frozenset(mark for mark in (*MARKS, " ") if mark in text)


def entries_of(series: pl.Series, separator: str, empty_is_blank: bool = False) -> ListEntries:
    """Outside brackets, an empty cell has no labels.

    >>> found = entries_of(pl.Series(["['a, b' 'c']", "set()", "[1"]), BRACKETS)
    >>> found.values.to_list(), found.sizes.tolist(), found.faulty.tolist()
    (['a, b', 'c'], [2, 0, 0], [False, False, True])
    """
    if is_list_type(series.dtype):
        return _without_empty(_flattened(series))
    if series.dtype.is_nested():
        rows = len(series)
        return ListEntries(
            pl.Series(dtype=pl.String), np.zeros(rows, np.int64), np.ones(rows, bool)
        )
    raw = with_basic_type(series).cast(pl.String).str.strip_chars(SPACES)
    text = as_text(raw)
    inside = _inside(text)
    spaced = inside.str.strip_chars().str.replace_all(r"\s+", ",")
    inside = spaced.zip_with(inside.str.contains(_BARE_NUMBERS).fill_null(False), inside)
    lists = inside.str.extract_all(_ENTRY)
    if separator != BRACKETS:
        if not empty_is_blank:
            text = text.set(raw.fill_null("") == "", "")
        lists = lists.zip_with(inside.is_not_null(), _split(text, separator))
    entries = _flattened(lists)
    listed = pl.Series(np.repeat(inside.is_not_null().to_numpy(), entries.sizes))
    values = entries.values.str.strip_chars(SPACES)
    if listed.any():
        values = _unquoted(values).zip_with(listed, values)
    return _without_empty(entries._replace(values=values))


def _inside(text: pl.Series) -> pl.Series:
    """What stands in each cell's brackets; null where the cell is no list."""
    if not text.str.contains(r"[\])}]$").any():
        return text.clear(len(text))
    plain = text.str.extract(r"^\[([^\[\]{}()]*)\]$")
    if plain.null_count() == text.null_count():
        return plain
    groups = text.str.replace_all(NUMPY_SCALAR, "${1}").str.extract_groups(_LIST)
    return groups.struct.unnest().select(pl.coalesce(pl.all())).to_series()


def _split(text: pl.Series, separator: str) -> pl.Series:
    if separator:
        return text.str.split(separator)
    lists = text.str.split(MARKS[-1])
    for mark in reversed(MARKS[:-1]):
        has = text.str.contains(mark, literal=True).fill_null(False)
        lists = text.str.split(mark).zip_with(has, lists)
    return lists


def _flattened(lists: pl.Series) -> ListEntries:
    if isinstance(lists.dtype, pl.Array) and not lists.has_nulls() and len(lists):
        sizes = np.full(len(lists), lists.dtype.size)
        return ListEntries(with_basic_type(lists.reshape((-1,))), sizes, np.zeros(len(lists), bool))
    lists = lists.arr.to_list() if isinstance(lists.dtype, pl.Array) else lists
    sizes = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    values = with_basic_type(lists.filter(pl.Series(sizes > 0)).explode())
    return ListEntries(values.head(int(sizes.sum())), sizes, lists.is_null().to_numpy())


def _without_empty(entries: ListEntries) -> ListEntries:
    """Splitting an empty text, or one that ends in its mark, leaves an empty entry."""
    if entries.values.dtype != pl.String:
        return entries
    spellings = entries.values.unique()
    empty = spellings.filter(spellings.str.strip_chars(SPACES) == "")
    if empty.is_empty():
        return entries
    kept = ~entries.values.is_in(empty.to_list()).fill_null(False)
    sizes = np.bincount(entries.owners[kept.to_numpy()], minlength=len(entries.sizes))
    return ListEntries(entries.values.filter(kept), sizes, entries.faulty)


def _unquoted(values: pl.Series) -> pl.Series:
    spellings = values.filter(values.str.contains("^[\"']") | values.is_in(_NO_ENTRY)).unique()
    meant = pl.Series([_meant(each) for each in spellings.to_list()], dtype=pl.String)
    return values.replace(spellings, meant) if len(spellings) else values


def _meant(spelling: str) -> str | None:
    """None for what is no label, such as a quote that is never closed."""
    if spelling in _NO_ENTRY or len(spelling) < 2 or spelling[0] != spelling[-1]:
        return None
    if "\\" in spelling:
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
                return str(read(spelling)).encode(errors="backslashreplace").decode()
    return spelling[1:-1]
