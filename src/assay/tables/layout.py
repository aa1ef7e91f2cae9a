"""Where the table stands in a grid of text, as people save one, and how it spells numbers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from assay.base.errors import InputError, listing
from assay.tables.cells import as_numbers
from assay.tables.chunk import Chunk
from assay.tables.labels import BLANKS, fold, is_number
from assay.tables.lazy import pl
from assay.tables.limits import MAX_COLUMNS
from assay.tables.names import header_names, role

Row = Sequence[str]

TOTALS = {"total", "totals", "grandtotal", "subtotal", "sum", "summe", "gesamt", "totale", "totaal"}
# These may well be classes, so they mark a summary only in a column of numbers or ids.
_SUMMARIES = {"mean", "average", "avg", "median", "overall", "all", "count"}
_MOST_ROWS_ABOVE = 50
_COMMA_NUMBER = r"^\s*([+-]?[0-9]+),([0-9]+(?:[eE][+-]?[0-9]+)?)\s*$"
_POINT_NUMBER = r"^\s*[+-]?[0-9]*\.[0-9]+(?:[eE][+-]?[0-9]+)?\s*$"
# 1,234 and 1.234 are each a thousand and more in one country, and one and a bit in another.
_GROUPED = r"^\s*[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*$"
_UNIT = re.compile(r"\(.*\)|\[.*\]|-+|(?i:units?)")


@dataclass(frozen=True)
class Layout:
    # The place of the header among the rows of the grid.
    header: int
    # A name for each column of the grid; `unnamed` are those that the table does not offer.
    names: tuple[str, ...]
    unnamed: tuple[str, ...]
    # The columns in which a comma may be a decimal mark, and whether the first rows show it is.
    comma_columns: frozenset[str]
    decimal_comma: bool
    notes: tuple[str, ...]


def find_layout(grid: Sequence[Row], where: str, separator: str = "") -> Layout:
    """Judge from the first rows, whose cells are trimmed."""
    if not any(map(any, grid)):
        raise InputError(f"{where} is empty.")
    if (width := max(map(len, grid))) > MAX_COLUMNS:
        raise InputError(f"{where} has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    header = _header_place(grid)
    cells = grid[header]
    names = header_names(cells)
    rows = [row for row in grid[header + 1 :] if any(row) and row != cells]
    body = [[row[at] if at < len(row) else "" for row in rows] for at in range(len(cells))]
    _refuse_headerless(cells, where)
    _refuse_units(body, where)
    notes = []
    if above := sum(map(any, grid[:header])):
        first = next(cell for row in grid for cell in row if cell)
        notes.append(f"Skipped {above} line(s) above the header, from {listing([first])}.")
    unnamed = [names[at] for at, cell in enumerate(cells) if not cell and not any(body[at])]
    if len(cells) > 1 and cells[0] in ("", "Unnamed: 0") and any(body[0]):
        unnamed.append(names[0])
        notes.append(f"Left out the unnamed index column; to use it, call it {names[0]!r}.")
    columns, comma = _decimal_marks(dict(zip(names, body, strict=True)), separator)
    if comma:
        notes.append("Read commas in numbers as decimal marks.")
    return Layout(header, tuple(names), tuple(unnamed), columns, comma, tuple(notes))


def _is_quantity(cell: str) -> bool:
    return is_number(cell.replace(",", "."))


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
        roles = {found[0] for name in names[:100] if len(name) > 1 and (found := role(name))}
        touches = place + 1 < len(grid) and any(grid[place + 1])
        distinct = len(set(names)) == len(names)
        return len(roles) > 1, covered(grid[place], used[1:]), distinct, touches

    def only_names(place: int) -> bool:
        below = grid[place + 1 :]
        return any(map(any, below)) and not any(
            _is_quantity(cell)
            or _UNIT.fullmatch(cell)
            or any(at < len(row) and row[at] == cell for row in below)
            for at, cell in enumerate(grid[place])
            if cell
        )

    spanning = [place for place in filled[:_MOST_ROWS_ABOVE] if spans(grid[place])] or filled[:1]
    return max([spanning[0], *filter(only_names, spanning[1:])], key=claim)


def _refuse_headerless(cells: Row, where: str) -> None:
    named = [cell for cell in cells if cell]
    counting = [str(place) for place in range(len(named))]
    if all(map(_is_quantity, named)) and named != counting:
        raise InputError(
            f"{where} has no header: its first row holds the numbers {listing(named, 4)}. "
            "Add a first row that names the columns, such as truth,prediction."
        )


def _refuse_units(body: Sequence[Row], where: str) -> None:
    if not body or len(body[0]) < 3:
        return
    said = [column for column in body if column[0] not in BLANKS]
    if not said or any(_is_quantity(column[0]) or column[0] in column[1:] for column in said):
        return
    over_numbers = (
        any(column[1:]) and all(cell in BLANKS or _is_quantity(cell) for cell in column[1:])
        for column in said
    )
    if all(_UNIT.fullmatch(column[0]) for column in said) or sum(over_numbers) > 1:
        raise InputError(
            f"{where}, row 1 looks like units or a second header, not data: "
            f"{listing((column[0] for column in said), 4)}. Delete that row."
        )


def _decimal_marks(body: dict[str, list[str]], separator: str) -> tuple[frozenset[str], bool]:
    def showing(pattern: str, mark: str, doubtful: bool = False) -> set[str]:
        number, grouped = re.compile(pattern).match, re.compile(_GROUPED).match
        return {
            name
            for name, cells in body.items()
            if any(mark in c and number(c) and (doubtful or not grouped(c)) for c in cells)
        }

    points = showing(_POINT_NUMBER, ".")
    commas = showing(_COMMA_NUMBER, ",", doubtful=separator == ";" and not points) - points
    if separator == "," and (points or not commas):
        return frozenset(), False
    return frozenset(body.keys() - points), bool(commas)


def with_decimal_points(chunk: Chunk, layout: Layout) -> Chunk:
    """Respell decimal commas. A cell that could as well hold thousands is never guessed at."""
    respelled = []
    for text in chunk.frame:
        if text.name not in layout.comma_columns or text.dtype != pl.String:
            continue
        if not (layout.decimal_comma or text.str.contains(",", literal=True).any()):
            continue
        pointed = text.str.replace(_COMMA_NUMBER, "${1}.${2}")
        grouped = text.str.contains(_GROUPED).fill_null(False)
        if not layout.decimal_comma:
            pointed = text.zip_with(grouped, pointed)
        elif len(doubtful := (grouped & text.str.contains(".", literal=True)).arg_true()):
            place = chunk.place(text.name, doubtful[0])
            raise InputError(
                f"{place}: the point in {place.text!r} may separate thousands, since the file has "
                "decimal commas. Save it without thousands separators."
            )
        respelled.append(pointed)
    if not respelled:
        return chunk
    frame = chunk.frame.with_columns(respelled)
    return Chunk(frame, chunk.row_numbers, chunk.part, chunk.part_name)


def not_data(names: Collection[str], frame: pl.DataFrame) -> pl.Series:
    """The rows that are empty, close a code fence, or repeat the header, as joined files do."""
    text = [pl.col(name).cast(pl.String).str.strip_chars().fill_null("") for name in frame.columns]
    empty = pl.all_horizontal(cell.is_in(["", "```"]) for cell in text)
    named = [
        (cell.str.strip_chars("\ufeff") == name)
        for cell, name in zip(text, frame.columns, strict=True)
        if name in names and not is_number(name)
    ]
    again = pl.all_horizontal(named) if named else pl.lit(False)
    return frame.select(empty | again).to_series()


def refuse_totals(frame: pl.DataFrame, rows_before: int, where: str) -> None:
    """Stop at a last row that sums up the others, whether it says so or not."""
    if frame.height < 3:
        return
    last = {name: str(cell).strip() for name, cell in frame.row(-1, named=True).items() if cell}
    marks = (cell for name, cell in last.items() if _marks_a_summary(cell, frame[name]))
    reason = next((f"it says {mark!r}" for mark in marks), None)
    if reason is None and not rows_before and _sums_up(frame, last):
        reason = "its numbers are the sums of those above"
    if reason:
        raise InputError(
            f"{where}, row {rows_before + frame.height} looks like a totals row, not data: "
            f"{reason}. Delete that row; if it is data, move it up."
        )


def _marks_a_summary(cell: str, column: pl.Series) -> bool:
    word = fold(cell)
    if word not in TOTALS | _SUMMARIES or column.dtype != pl.String:
        return False
    above = column.head(-1).str.strip_chars()
    if (above == cell).any():
        return False
    return word in TOTALS or as_numbers(above)[1] is None or above.n_unique() == len(above) > 20


def _sums_up(frame: pl.DataFrame, last: dict[str, str]) -> bool:
    summed = 0
    for name, cell in last.items():
        if not is_number(cell):
            continue
        # Most last rows are ruled out by the first few above them.
        above = np.nan_to_num(as_numbers(frame[name].head(-1).head(1000))[0], posinf=0, neginf=0)
        if frame.height > 1001 and abs(float(cell)) > np.abs(above).max():
            above = np.nan_to_num(as_numbers(frame[name].head(-1))[0], posinf=0, neginf=0)
        total = float(above.sum())
        beyond = np.count_nonzero(above) > 3 and abs(total) > np.abs(above).max()
        summed += bool(beyond and abs(float(cell) - total) <= 1e-4 * abs(total))
    return summed > 1
