"""Some rows of a table, which know where they came from."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import overload

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.lazy import pl
from assay.base.messages import Message
from assay.base.text import listing
from assay.tables.cells import columns as cells
from assay.tables.cells.labels import SPACES, cell_label, float32_label, label_number
from assay.tables.cells.times import in_seconds

_FORMATTED_NUMBER = re.compile(r"[-+−(]?[$€£¥]? ?[-−]?\d[\d.,'’\s]*(?:%|[$€£¥]|\))?")


@dataclass(frozen=True, order=True)
class Place:
    """Where a cell stands and what it holds, ordered as the input is."""

    part: int
    row: int
    part_name: str
    column: str
    text: str

    def __str__(self) -> str:
        return f"{self.part_name}, row {self.row}, column {self.column!r}"


@dataclass(frozen=True)
class Values:
    """A column read both ways, since only the whole input can tell which way is meant.

    `codes` index `labels`, and are None where the column cannot be classes (too many distinct
    values). `numbers` is None where some value is not a number. A label of None is a blank, which
    only subgroup and other descriptive columns may hold; among their `numbers` it is NaN.
    """

    name: str
    labels: tuple[Label | None, ...]
    codes: Ints | None
    numbers: Floats | None
    # The first cell that is neither blank nor a number.
    first_text: Place | None = None
    # The rows that are blank or infinite; None where there is none.
    missing: Bools | None = None


@dataclass(frozen=True, eq=False)
class Chunk:
    """Rows as they were stored: text with decimal points, or numbers where nothing is lost.

    >>> from assay.tables import open_table
    >>> chunk = open_table({"x": [" 1.0", "TRUE", None]}).read()
    >>> chunk.values("x").labels, chunk.numbers("x").tolist()
    ((1, None), [1.0, 1.0, nan])
    """

    frame: pl.DataFrame
    # Data rows of the part, counted from 1.
    row_numbers: Ints
    part: int = 0
    part_name: str = "the data"

    @staticmethod
    def end_to_end(chunks: Sequence[Chunk]) -> Chunk:
        """All their rows, each with the number that it had, in the part of the first."""
        columns = []
        for name in chunks[0].frame.columns:
            pieces = [chunk.frame[name] for chunk in chunks if len(chunk)] or [
                chunks[0].frame[name]
            ]
            if any(piece.dtype != pieces[0].dtype for piece in pieces):
                pieces = [cells.with_basic_type(piece).cast(pl.String) for piece in pieces]
            columns.append(pl.concat(pieces))
        numbers = np.concatenate([chunk.row_numbers for chunk in chunks])
        return replace(chunks[0], frame=pl.DataFrame(columns), row_numbers=numbers)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, rows: Ints) -> Chunk:
        return replace(self, frame=self.frame[rows], row_numbers=self.row_numbers[rows])

    def place(self, name: str, index: int) -> Place:
        cell = self._series(name)[index]
        text = "" if cell is None else str(cell).strip()
        return Place(self.part, int(self.row_numbers[index]), self.part_name, name, text)

    def cells(self, name: str) -> pl.Series:
        """The column as booleans, integers, float64 or text, with no cell yet read."""
        return self._series(name)

    def text(self, name: str) -> pl.Series:
        """The column as trimmed, composed text; null for a blank."""
        return cells.as_text(self._series(name))

    def with_words_as_numbers(self, name: str, numbers: Mapping[str, str]) -> Chunk:
        """The column alone, with these words replaced in any letter case. Other cells stay."""
        column = self._series(name)
        if column.dtype != pl.String:
            return self
        words = column.str.strip_chars(SPACES).str.to_lowercase()
        read = words.replace_strict(numbers, default=column, return_dtype=pl.String)
        return replace(self, frame=read.to_frame(name))

    def keys(self, name: str) -> pl.Series:
        """The column as ids, equal just when their labels are; null for a blank."""
        return cells.as_keys(self._series(name))

    def ids(self, name: str) -> Sequence[Label]:
        """The column's labels, each made only when asked for; '' for a blank."""
        return _Ids(self._series(name))

    def readable_numbers(self, name: str) -> tuple[Floats, Bools | None]:
        """The numbers, NaN where there is none, and the rows that hold other text, if any."""
        seconds = self._seconds(name)
        return cells.as_numbers(self._series(name) if seconds is None else seconds)

    def numbers(self, name: str) -> Floats:
        """The column as float64; NaN for a blank, and an error for any other text."""
        numbers, unreadable = self.readable_numbers(name)
        if unreadable is not None:
            raise InputError(not_a_number(self.place(name, int(unreadable.argmax()))))
        return numbers

    def values(self, name: str) -> Values:
        """The column as labels and as numbers, as far as it can be either."""
        seconds = self._seconds(name)
        series = self._series(name) if seconds is None else seconds
        # Durations are never classes, however few they are.
        labels, codes = (cells.as_labels(series) if seconds is None else None) or ((), None)
        if self.frame[name].dtype == pl.Float32:
            labels = tuple(map(float32_label, labels))
        if codes is None or series.dtype != pl.String:
            numbers, text = cells.as_numbers(series)
        else:
            numbers, text = _numbers_by_label(labels, codes)
        missing = None
        if codes is None or any(label in (None, np.inf, -np.inf) for label in labels):
            missing = ~np.isfinite(numbers) if text is None else ~np.isfinite(numbers) & ~text
            missing = missing if missing.any() else None
        if text is None:
            return Values(name, labels, codes, numbers, None, missing)
        return Values(name, labels, codes, None, self.place(name, int(text.argmax())), missing)

    def spellings(self, name: str) -> pl.Series:
        """The cells as the text from which k-NN models have always named their categories."""
        stored = self.frame.get_column(name)
        if stored.dtype == pl.Duration:
            return stored.dt.to_string("polars")
        return self._series(name).cast(pl.String)

    def _seconds(self, name: str) -> pl.Series | None:
        return in_seconds(self.frame.get_column(name))

    def _series(self, name: str) -> pl.Series:
        series = self.frame.get_column(name)
        try:
            if not series.dtype.is_nested():
                return cells.with_basic_type(series)
        except pl.exceptions.PolarsError:
            pass
        raise InputError(
            f"{self.part_name}, column {name!r} holds {series.dtype}, not one label or number in "
            + Message(
                "each row. Give each value a column of its own, or for several labels a row, "
                "pass {--task multilabel}."
            )
        )


def _numbers_by_label(labels: Sequence[Label | None], codes: Ints) -> tuple[Floats, Bools | None]:
    numbers = [label_number(label) for label in labels]
    if all(number is None for number in numbers) and numbers:
        return np.broadcast_to(np.nan, len(codes)), np.broadcast_to(True, len(codes))
    text = np.array([number is None for number in numbers])
    return np.array(numbers, dtype=np.float64)[codes], text[codes] if text.any() else None


def is_formatted_number(text: str) -> bool:
    """Whether the text is a number with a currency, a percent sign or grouped digits."""
    return _FORMATTED_NUMBER.fullmatch(text) is not None


def not_a_number(place: Place) -> str:
    message = f"{place}: {listing([place.text])} is not a number."
    if is_formatted_number(place.text):
        message += (
            " Save numbers in plain digits with a leading - if negative, one kind of decimal "
            "mark, and no thousands separator, currency or percent sign."
        )
    return message


def take_ids(ids: Sequence[Label], index: Ints) -> Sequence[Label]:
    if not isinstance(ids, _Ids):
        return [ids[place] for place in index.tolist()]
    some = ids._series.gather(index)
    # Gathered text would keep all of the column's bytes alive.
    return _Ids(pl.Series(some.to_list(), dtype=pl.String) if some.dtype == pl.String else some)


def join_ids(parts: Sequence[Sequence[Label]]) -> Sequence[Label]:
    columns = [part._series for part in parts if isinstance(part, _Ids)]
    if len(columns) < len(parts):
        return [name for part in parts for name in part]
    alike = len({column.dtype for column in columns}) == 1
    return _Ids(pl.concat([c.alias("") if alike else c.cast(pl.String).alias("") for c in columns]))


class _Ids(Sequence[Label]):
    def __init__(self, series: pl.Series) -> None:
        self._series = series

    def __len__(self) -> int:
        return len(self._series)

    @overload
    def __getitem__(self, index: int) -> Label: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Label]: ...
    def __getitem__(self, index: int | slice) -> Label | Sequence[Label]:
        if isinstance(index, slice):
            return _Ids(self._series[index])
        cell = self._series[int(index)]
        label = None if cell is None else cell_label(str(cell))
        return "" if label is None else label
