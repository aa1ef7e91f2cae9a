"""A confusion matrix as people paste or save one."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables.cells.labels import fold, is_number, parse_label
from assay.tables.formats.excel import grid_rows, is_workbook, read_sheet
from assay.tables.formats.files import decoding
from assay.tables.formats.finding import find_files
from assay.tables.formats.frames import frame_columns, frame_library, to_array, to_series
from assay.tables.formats.matrix_axes import MARGINS, OTHER, Grid, orientation
from assay.tables.formats.matrix_table import check_size, table_layout
from assay.tables.formats.matrix_text import MatrixText, read_grid, read_text
from assay.tables.formats.totals import TOTALS
from assay.tables.names import name_words

_MOST_BYTES = 64 << 20


@dataclass(frozen=True, eq=False)
class CountMatrix:
    """Counts with the actual classes as rows, both axes in the order of `labels`."""

    labels: tuple[Label, ...]
    counts: Floats
    notes: tuple[str, ...]
    # False where the classes have only been numbered from 0.
    named: bool = True
    # Whether it comes from an array, as scikit-learn's does.
    is_array: bool = False
    # The class that the text calls positive.
    positive: Label | None = None
    # "assumed" where only custom says which way round it is; "doubtful" where not even that does.
    orientation: Literal["known", "assumed", "doubtful"] = "known"
    rows: str = "actual"
    # Whether not even custom says which of two unnamed classes comes first.
    unordered: bool = False


def read_matrix(
    matrix: Any,
    labels: Sequence[object] | str | None = None,
    rows: str | None = None,
    *,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
) -> CountMatrix:
    """Read pasted text, a file, nested lists or a frame. `rows` is "actual" or "predicted".

    >>> table = read_matrix("80 5; 10 105", labels=["spam", "ham"], rows="predicted")
    >>> table.labels, table.counts.tolist()
    (('spam', 'ham'), [[80.0, 10.0], [5.0, 105.0]])
    """
    found = _found(matrix, encoding, sheet)
    layout, clue = found.layout, orientation(found.layout, found.printed)
    shown = clue.rows if clue.settled else None
    if rows and shown and rows != shown:
        raise InputError(
            Message("{--rows} says ") + f"{rows}, but the matrix calls its rows {shown}."
        )
    axis = rows or clue.rows
    swap = mention("rows", OTHER[axis])
    why = "as its headings say" if shown else Message("{how} swaps them", how=swap)
    read = f"Read the rows as {axis} classes and the columns as {OTHER[axis]} ones"
    notes: list[str] = [Message("{read} ({why}).", read=read, why="as given" if rows else why)]
    top, side, counts = _without_margins(
        [*layout.top], [*layout.side], _counts(layout.cells), notes
    )
    names, counts = _aligned(top, side, counts)
    if labels is not None:
        names, counts = _labelled(labels, names, counts)
    counts = counts if axis == "actual" else counts.T
    if not names and len(counts) > 2:
        numbered = f"Numbered the classes from 0 to {len(counts) - 1}; "
        notes.append(numbered + Message("{--labels} names them."))
    positive = found.positive and parse_label(found.positive)
    return CountMatrix(
        tuple(names or range(len(counts))),
        counts,
        tuple(notes),
        named=bool(names),
        is_array=found.is_array,
        positive=positive if positive in names else None,
        orientation="known" if rows or shown else _unsettled(found),
        rows=axis,
        unordered=found.unordered,
    )


def _unsettled(found: MatrixText) -> Literal["known", "assumed", "doubtful"]:
    """Bare counts follow the manual. A program prints whichever variable it was given first."""
    layout = found.layout
    if not (layout.top and layout.side):
        return "known"
    return "doubtful" if found.printed or fold(layout.corner) else "assumed"


def _without_margins(
    top: list[str], side: list[str], counts: Floats, notes: list[str]
) -> tuple[list[str], list[str], Floats]:
    """A last row or column is a margin where its name and its sums both say so."""
    if len(top) > 2 and top == side and {"err", "errors"}.intersection(name_words(top[-1])):
        inner = counts[:-1, :-1]
        if np.array_equal(counts[:-1, -1], inner.sum(1) - inner.diagonal()):
            notes.append("Left out the row and the column of errors.")
            return top[:-1], side[:-1], inner
    totals = len(top) > 1 and fold(top[-1]) in MARGINS | {"support"}
    if totals and np.all(counts.sum(1) == 2 * counts[:, -1]):
        top, counts = top[:-1], counts[:, :-1]
        notes.append("Left out the column of totals.")
    if len(side) > 1 and fold(side[-1]) in MARGINS and np.all(counts.sum(0) == 2 * counts[-1]):
        side, counts = side[:-1], counts[:-1]
        notes.append("Left out the row of totals.")
    return top, side, counts


def _found(matrix: Any, encoding: str, sheet: str | int | None) -> MatrixText:
    if isinstance(matrix, str | os.PathLike):
        text = os.fspath(matrix)
        if text == "-" or os.path.exists(os.path.expanduser(text)) or _is_file_name(text):
            return _in_file(text, encoding, sheet)
        return read_text(text)
    return MatrixText(table_layout(_grid(matrix)), is_array=hasattr(matrix, "shape"))


def _grid(matrix: Any) -> Grid:
    if (columns := frame_columns(matrix)) is not None:
        cells = [[str(name), *map(str, to_series(str(name), c).to_list())] for name, c in columns]
        if frame_library(matrix) == "pandas" and type(matrix.index).__name__ != "RangeIndex":
            corner = "\\".join(str(axis.name or "") for axis in matrix.axes)
            cells.insert(0, [corner if fold(corner) else "", *map(str, matrix.index)])
        elif [column[0] for column in cells] == list(map(str, range(len(cells)))):
            cells = [column[1:] for column in cells]
        elif all(map(is_number, cells[0][1:])) and len(cells[0]) == len(cells) + 1:
            cells.insert(0, ["", *(column[0] for column in cells)])
        return [list(row) for row in zip(*cells, strict=False)]
    try:
        nested = matrix if isinstance(matrix, list | tuple) else to_array("matrix", matrix)
        check_size(len(nested))
        return [[str(cell) for cell in row] for row in nested]
    except TypeError as error:
        raise InputError(
            Message("{--matrix} needs rows of counts, such as [[80, 10], [5, 105]].")
        ) from error


def _is_file_name(text: str) -> bool:
    return re.fullmatch(r"[^\n]*\.[A-Za-z]{2,7}", text) is not None


def _in_file(name: str, encoding: str, sheet: str | int | None) -> MatrixText:
    file, *more = find_files(name)
    if more:
        raise InputError(
            Message("{--matrix} takes one file, but ") + f"{name!r} holds {len(more) + 1}."
        )
    if is_workbook(file.start()):
        return read_grid(grid_rows(read_sheet(file, sheet)[0]))
    with decoding(file.name, encoding), file.open() as stream:
        content = stream.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise InputError(
                file.name + Message(" is too large for a matrix. For rows, use {assay report}.")
            )
        return read_text(content.decode(encoding))


def _counts(cells: Grid) -> Floats:
    counts = np.array([[float(c) if is_number(c) else np.nan for c in row] for row in cells])
    wrong = ~np.isfinite(counts) | (counts < 0) | (counts != np.floor(counts)) | (counts > 2**53)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(
            f"Row {row + 1}, column {column + 1} of the matrix holds "
            f"{listing([cells[row][column]])}. A count is a whole number from 0 up, not a share."
        )
    return counts


def _distinct(names: Sequence[object]) -> list[Label]:
    labels = [parse_label(name) for name in names]
    if len(set(labels)) < len(labels):
        raise InputError(f"The classes of a matrix must differ, but they are {listing(labels)}.")
    return labels


def _aligned(top: list[str], side: list[str], counts: Floats) -> tuple[list[Label], Floats]:
    """Match columns to rows by name. A class that one axis lacks has no cases there."""
    columns, rows = _distinct(top), _distinct(side)
    if not (columns and rows):
        if counts.shape[0] != counts.shape[1] or len(counts) < 2:
            raise InputError(
                f"The matrix has {counts.shape[0]} row(s) of {counts.shape[1]} count(s). It needs "
                "one row and one column for each of two or more classes, such as '80 10; 5 105'."
            )
        return columns or rows, counts
    if not (set(columns) <= set(rows) or set(rows) <= set(columns)) or (
        any(fold(name) in TOTALS for name in (*top, *side))
    ):
        raise InputError(
            f"The matrix names its rows {listing(rows)} but its columns {listing(columns)}. "
            "Give both the same classes, and leave out totals that do not add up."
        )
    place = {label: at for at, label in enumerate(dict.fromkeys(rows + columns))}
    square = np.zeros((len(place), len(place)))
    square[np.ix_([place[label] for label in rows], [place[label] for label in columns])] = counts
    return list(place), square


def _labelled(
    labels: Sequence[object] | str, names: list[Label], counts: Floats
) -> tuple[list[Label], Floats]:
    given = _distinct(labels.split(",") if isinstance(labels, str) else list(labels))
    if len(given) != len(counts):
        sizes = f"{len(given)} classes, but the matrix has {len(counts)}."
        raise InputError(Message("{--labels} names ") + sizes)
    if set(given) != set(names):
        return given, counts
    order = [names.index(label) for label in given]
    return given, counts[np.ix_(order, order)]
