"""The sheet of rows: what was read, and beside it each row's own formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_col_to_name

from assay.base.labels import Label
from assay.base.progress import progress
from assay.base.text import label_text, one_line
from assay.reports.workbook import styles
from assay.reports.workbook.grid import Book, number_from, stored
from assay.reports.workbook.styles import Style
from assay.results.records import ScoredRows

NAME = "Data"
# Stands for the row's number in a column's formula.
_ROW = "§"
_CHUNK = 4096
_LONGEST_LABEL = 200


@dataclass(eq=False)
class Column:
    """As text, a column is the address of all its rows; `here` is its cell in a row's formula."""

    title: str
    values: Any
    style: Style = field(default_factory=dict)
    formula: Callable[[], str] | None = None
    # Where `values` are indexes, the texts that they stand for.
    texts: Sequence[str] | None = None
    accepts: Callable[[], dict[str, Any]] | None = None
    # The texts that mark a wrong prediction.
    alarms: Sequence[str] = ()
    letter: str = field(init=False)

    def __str__(self) -> str:
        return self.through(self)

    @property
    def here(self) -> str:
        return f"{self.letter}{_ROW}"

    def through(self, last: Column) -> str:
        return f"{NAME}!${self.letter}$2:${last.letter}${len(self.values) + 1}"


def class_names(labels: Sequence[Label]) -> list[str]:
    """A different text for each class, even where two would be shown alike."""
    names: dict[str, None] = {}
    for place, label in enumerate(labels, 1):
        name = one_line(label_text(label))[:_LONGEST_LABEL]
        while name in names:
            name += f" ({place})"
        names[name] = None
    return list(names)


def input_column(title: str, values: Any, *limits: float) -> Column:
    return Column(title, values, styles.INPUT, accepts=lambda: number_from(*limits))


class DataSheet:
    """The columns that all models share, and then those that each adds."""

    def __init__(self, rows: ScoredRows, labels: Sequence[Label]) -> None:
        self.names = class_names(labels)
        self._columns = [Column("Row", rows.row_numbers, styles.QUIET)]
        self._helpers: list[Column] = []
        if rows.parts is not None:
            _, first, codes = np.unique(rows.parts, return_index=True, return_inverse=True)
            files = [one_line(rows.file_of(at) or "") for at in first]
            self.add(Column("File", codes, styles.QUIET, texts=files))
        if rows.ids is not None:
            self.add(
                Column("Id", np.arange(len(rows.ids)), styles.CENTRED, texts=[*map(str, rows.ids)])
            )
        self.actual = self.outcome("Actual", rows.actual)
        # Where a task has no truth, that array has no columns.
        if rows.actual.size:
            self.add(self.actual)
        # The actual class's number, which the first model to need it adds.
        self.actual_number: Column | None = None
        # Likewise a column for each label, where a row has a set of them.
        self.actual_labels: list[Column] = []
        self.weights = None if rows.weights is None else input_column("Weight", rows.weights, 0)
        if self.weights:
            self.add(self.weights)

    def add(self, column: Column, helper: bool = False) -> Column:
        """Helper columns serve other formulas, and go last."""
        (self._helpers if helper else self._columns).append(column)
        return column

    def outcome(self, title: str, values: Any) -> Column:
        """An editable column of classes or of numbers, whichever the task has."""
        if not self.names:
            return input_column(title, values)
        return Column(title, values, styles.INPUT | styles.TEXT | styles.CENTRED, texts=self.names)

    def total(self, column: Column) -> str:
        return f"SUMPRODUCT({self.weights},{column})" if self.weights else f"SUM({column})"

    def count(self, *conditions: object) -> str:
        """The number, or the weight, of the rows that meet pairs of a range and a criterion."""
        listed = ",".join(map(str, conditions))
        return f"SUMIFS({self.weights},{listed})" if self.weights else f"COUNTIFS({listed})"

    def counted(self, expression: object) -> str:
        """In an array formula, the expression for only those rows that have any weight."""
        return f"IF({self.weights}>0,{expression})" if self.weights else str(expression)

    def settle(self) -> None:
        """Fix every column's address, once the last is added."""
        self._columns += self._helpers
        for place, column in enumerate(self._columns):
            column.letter = xl_col_to_name(place)

    def write(self, book: Book) -> None:
        page, size = book.page(NAME), len(self.actual.values)
        page.freeze_panes(1, 0)
        page.repeat_rows(0)
        page.autofilter(0, 0, size, len(self._columns) - 1)
        longest = max(len(column.title) for column in self._columns)
        page.set_row(0, 18 + 15 * min(5, 1 + longest // 15))
        for place, column in enumerate(self._columns):
            _write_head(book, page, place, column)
        writers = [_writer(book, page, place, column) for place, column in enumerate(self._columns)]
        with progress("Writing the workbook", size) as advance:
            for start in range(0, size, _CHUNK):
                chunk = zip(*(_values(column, start) for column in self._columns), strict=True)
                for row, values in enumerate(chunk, start + 1):
                    for write, value in zip(writers, values, strict=True):
                        write(row, value)
                advance(_CHUNK)


def _write_head(book: Book, page: Any, place: int, column: Column) -> None:
    longest = max(map(len, column.texts or [""]))
    page.set_column(place, place, min(40, max(longest + 3, 15 if place else 9)))
    # At the top, a title stays clear of its filter button.
    look = styles.HEAD | (styles.CENTRED if column.texts else styles.RIGHT) | {"valign": "top"}
    page.write_string(0, place, one_line(column.title), book.format(look))
    rows = (1, place, len(column.values), place)
    if column.accepts:
        page.data_validation(*rows, column.accepts())
    for text in column.alarms:
        look = book.workbook.add_format(styles.WRONG_ANSWER)
        rule = {"type": "cell", "criteria": "==", "value": f'"{text}"', "format": look}
        page.conditional_format(*rows, rule)


def _values(column: Column, start: int) -> Iterator[Any]:
    values = column.values[start : start + _CHUNK].tolist()
    return map(stored, values if column.texts is None else (column.texts[code] for code in values))


def _writer(book: Book, page: Any, place: int, column: Column) -> Callable[[int, Any], object]:
    look = book.format(column.style)
    if column.formula:
        pieces = column.formula().split(_ROW)
        return lambda row, value: page.write_formula(
            row, place, str(row + 1).join(pieces), look, value
        )
    write = page.write_number if column.texts is None else page.write_string
    return lambda row, value: write(row, place, value, look)
