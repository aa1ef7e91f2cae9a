"""How a table of text spells its numbers: with decimal points or with decimal commas."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.text import listing
from assay.tables.chunk import Chunk

_COMMA_NUMBER = r"^\s*([+-]?[0-9]+),([0-9]+(?:[eE][+-]?[0-9]+)?)\s*$"
_POINT_NUMBER = r"^\s*[+-]?[0-9]*\.[0-9]+(?:[eE][+-]?[0-9]+)?\s*$"
# 1,234 and 1.234 are each a thousand and more in one country, and one and a bit in another.
_GROUPED = r"^\s*[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*$"


@dataclass(frozen=True)
class DecimalMarks:
    # The columns in which a comma may be a decimal mark, and whether the first rows show it is.
    comma_columns: frozenset[str]
    decimal_comma: bool
    # The columns whose points look like thousands separators.
    thousands: frozenset[str]
    notes: tuple[str, ...]


def find_marks(body: dict[str, list[str]], separator: str) -> DecimalMarks:
    """Judge from the first cells of each column."""
    columns, comma = _decimal_marks(body, separator)
    doubtful = [name for name in body if name in columns and _may_be_thousands(body[name])]
    notes = []
    if comma:
        notes.append("Read commas in numbers as decimal marks.")
    elif doubtful and separator == ";" and len(columns) == len(body):
        notes.append(f"Read the points in {listing(doubtful, 3)} as decimal marks, not thousands.")
    thousands = frozenset(name for name in doubtful if separator and _pads_only_some(body[name]))
    return DecimalMarks(columns, comma, thousands, tuple(notes))


def _may_be_thousands(cells: Sequence[str]) -> bool:
    return any("." in cell and re.match(_GROUPED, cell) for cell in cells)


def _pads_only_some(cells: Sequence[str]) -> bool:
    """Whatever writes 1.2 as 1.200 also writes 950 as 950.000."""
    padded = any(cell.endswith("0") and re.match(_GROUPED, cell) for cell in cells)
    return padded and any(re.fullmatch("-?[1-9][0-9]{1,2}", cell) for cell in cells)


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


def with_decimal_points(chunk: Chunk, marks: DecimalMarks) -> Chunk:
    """Respell decimal commas. A cell that could as well hold thousands is never guessed at."""
    respelled = []
    for text in chunk.frame:
        if text.name not in marks.comma_columns or text.dtype != pl.String:
            continue
        pointless = marks.decimal_comma or text.name in marks.thousands
        if not (pointless or text.str.contains(",", literal=True).any()):
            continue
        pointed = text.str.replace(_COMMA_NUMBER, "${1}.${2}")
        grouped = text.str.contains(_GROUPED).fill_null(False)
        if not pointless:
            pointed = text.zip_with(grouped, pointed)
        elif len(doubtful := (grouped & text.str.contains(".", literal=True)).arg_true()):
            place = chunk.place(text.name, doubtful[0])
            raise InputError(
                f"{place}: the point in {place.text!r} may separate thousands, judging by the "
                "other numbers. Save the file without thousands separators."
            )
        respelled.append(pointed)
    return replace(chunk, frame=chunk.frame.with_columns(respelled)) if respelled else chunk
