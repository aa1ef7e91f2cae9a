"""Where the table stands in a grid of text, as people save one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.numbers import counted
from assay.base.text import listing
from assay.options.reading import ReadOptions
from assay.tables.cells.labels import is_number
from assay.tables.formats.decimals import DecimalMarks, find_marks
from assay.tables.formats.first_rows import (
    UNIT_CELL,
    Row,
    check_header,
    columns_of,
    has_row_names,
    is_quantity,
    refuse_names,
    refuse_units,
    rows_of_types,
)
from assay.tables.limits import MAX_COLUMNS
from assay.tables.names import header_names, usual_role

_MOST_ROWS_ABOVE = 50
_COMMENT = re.compile(r"[#%](?: |$)|```")


@dataclass(frozen=True)
class TableLayout:
    # The place of the first row of data among the rows of the grid.
    start: int
    # A name for each column of the grid; `unnamed` are those that the table does not offer.
    names: tuple[str, ...]
    unnamed: tuple[str, ...]
    has_header: bool
    marks: DecimalMarks
    notes: tuple[str, ...]
    guesses: tuple[str, ...] = ()


def find_layout(
    grid: Sequence[Row], where: str, options: ReadOptions, separator: str = "", quoted: bool = False
) -> TableLayout:
    """Judge from the first rows, whose cells are trimmed. `quoted` rows begin with a quote."""
    if not any(map(any, grid)):
        raise InputError(f"{where} is empty.")
    if (width := max(map(len, grid))) > MAX_COLUMNS:
        raise InputError(f"{where} has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    if options.no_header:
        return _without_header(grid, where, separator)
    header = _header_place(grid)
    cells, notes = grid[header], _skipped(grid[:header], "header")
    places = [at for at in range(header + 1, len(grid)) if any(grid[at]) and grid[at] != cells]
    rows, start = [grid[at] for at in places], header + 1
    if has_row_names(cells, rows, split_numbers=separator == "," and not quoted):
        cells = ["", *cells]
    if typed := rows_of_types(rows, len(cells)):
        said = listing((cell for row in rows[:typed] for cell in row if cell), 4)
        notes.append(f"Skipped {counted(typed, 'row')} of types or roles under the header: {said}.")
        rows, start = rows[typed:], places[typed - 1] + 1
    guesses = () if typed else (*check_header(cells, list(filter(any, grid[start:])), where),)
    notes += guesses
    names, body = header_names(cells), columns_of(rows, len(cells))
    blanks = set(options.missing or ())
    refuse_units([["" if cell in blanks else cell for cell in column] for column in body], where)
    unnamed = [names[at] for at, cell in enumerate(cells) if not cell and not any(body[at])]
    if len(cells) > 1 and cells[0] in ("", "Unnamed: 0") and any(body[0]):
        unnamed.append(names[0])
        notes.append(f"Left out the unnamed index column; to use it, call it {names[0]!r}.")
    marks = find_marks(dict(zip(names, body, strict=True)), separator)
    notes += marks.notes
    return TableLayout(start, tuple(names), tuple(unnamed), True, marks, tuple(notes), guesses)


def _without_header(grid: Sequence[Row], where: str, separator: str) -> TableLayout:
    """Every row is data, but for the comments at the top."""
    starts = (at for at, row in enumerate(grid) if any(row) and not _COMMENT.match(row[0]))
    start = next(starts, 0)
    rows = list(filter(any, grid[start:]))
    refuse_names(rows, where)
    # The commonest length, so that a row with a stray separator is still an error.
    width = Counter(map(len, rows)).most_common(1)[0][0]
    body = {f"c{at}": column for at, column in enumerate(columns_of(rows, width), 1)}
    unnamed = tuple(name for name, column in body.items() if not any(column))
    marks, notes = find_marks(body, separator), _skipped(grid[:start], "data")
    return TableLayout(start, tuple(body), unnamed, False, marks, (*notes, *marks.notes))


def _skipped(rows: Sequence[Row], below: str) -> list[str]:
    if not (count := sum(map(any, rows))):
        return []
    first = next(cell for row in rows for cell in row if cell)
    return [f"Skipped {counted(count, 'line')} above the {below}, from {listing([first])}."]


def _header_place(grid: Sequence[Row]) -> int:
    """The first row that spans the table, unless a later row of names has a better claim."""
    filled = [place for place, row in enumerate(grid) if any(row)]
    lower = [grid[place] for place in filled[len(filled) // 2 :]]
    count = Counter(at for row in lower for at, cell in enumerate(row) if cell)
    used = sorted(at for at in count if 2 * count[at] >= len(lower))

    def covered(row: Row, columns: Sequence[int]) -> int:
        return sum(at < len(row) and bool(row[at]) for at in columns)

    def spans(row: Row) -> bool:
        indexed = not row[0] and covered(row, used) == len(used) - 1
        return not row[0].startswith("```") and (indexed or 2 * covered(row, used) > len(used))

    def claim(place: int) -> tuple[bool, int, bool, bool]:
        names = [cell for cell in grid[place] if cell]
        roles = {found[0] for name in names[:100] if len(name) > 1 and (found := usual_role(name))}
        touches = place + 1 < len(grid) and any(grid[place + 1])
        distinct = len(set(names)) == len(names)
        return len(roles) > 1, covered(grid[place], used[1:]), distinct, touches

    def only_names(place: int) -> bool:
        below = grid[place + 1 :]
        others = [*grid[:place], *below]
        return any(map(any, below)) and not any(
            is_quantity(cell)
            or UNIT_CELL.fullmatch(cell)
            or any(at < len(row) and row[at] == cell for row in others)
            for at, cell in enumerate(grid[place])
            if cell
        )

    spanning = [place for place in filled[:_MOST_ROWS_ABOVE] if spans(grid[place])] or filled[:1]
    return max([spanning[0], *filter(only_names, spanning[1:])], key=claim)


def not_data(layout: TableLayout, frame: pl.DataFrame) -> pl.Series:
    """The rows that are empty, close a code fence, or repeat the header, as joined files do."""
    text = [pl.col(name).cast(pl.String).str.strip_chars().fill_null("") for name in frame.columns]
    empty = pl.all_horizontal(cell.is_in(["", "```"]) for cell in text)
    named = [
        (cell.str.strip_chars("\ufeff") == name)
        for cell, name in zip(text, frame.columns, strict=True)
        if layout.has_header and name not in layout.unnamed and not is_number(name)
    ]
    again = pl.all_horizontal(named) if named else pl.lit(False)
    return frame.select(empty | again).to_series()
