"""Whether a table's first rows are what their places suggest: names, and then data."""

from __future__ import annotations

import re
from collections.abc import Sequence

from assay.base.errors import InputError
from assay.base.messages import Message
from assay.base.text import listing
from assay.tables.cells.labels import BLANKS, fold, is_number
from assay.tables.names import name_words, usual_role

Row = Sequence[str]

UNIT_CELL = re.compile(r"\(.*\)|\[.*\]|-+|(?i:units?)")
_TYPE = re.compile(
    r"(?i)<?(?:[cdst]|continuous|discrete|nominal|ordinal|categor(?:y|ical)|factor|fct|enum"
    r"|numeric|number|num|real|double|dbl|decimal|(?:u?int|float|[fiu])(?:8|16|32|64)"
    r"|(?:big|small)?int|integer|long|float|bool|boolean|logical|lgl|binary|bi?nominal|polynominal"
    r"|str|string|text|character|chr|(?:var)?char|object|date|time|datetime(?:64)?|timestamp|dttm)"
    r"(?:\([\d, ]+\)|\[\w+\])?>?"
)
_ROLE = re.compile(
    r"(?i)(?:(?:[cimw]|class|target|label|meta|ignore|skip|weight|id|input|output|feature"
    r"|attribute|regular|\w+=\S+)(?: +|$))+"
)
_NO_VALUE = BLANKS | {"?"}
# With fewer rows, a value that never comes again says little.
_ENOUGH_ROWS = 10


def is_quantity(cell: str) -> bool:
    return is_number(cell.replace(",", "."))


def columns_of(rows: Sequence[Row], width: int) -> list[list[str]]:
    return [[row[at] if at < len(row) else "" for row in rows] for at in range(width)]


def _numbers(column: Row) -> list[float]:
    """Empty unless the column holds numbers and nothing else."""
    known = [cell for cell in column if cell not in _NO_VALUE]
    return [float(c.replace(",", ".")) for c in known] if all(map(is_quantity, known)) else []


def names_a_role(cells: Row) -> bool:
    return any(len(cell) > 1 and usual_role(cell) for cell in cells[:100])


def has_row_names(header: Row, rows: Sequence[Row], split_numbers: bool) -> bool:
    """R's write.table names the rows, and leaves that column out of the header.

    With `split_numbers`, the extra cell could as well be the end of a number such as 21,8.
    """
    if len(rows) < 2 or any(len(row) != len(header) + 1 for row in rows):
        return False
    names, last = [row[0] for row in rows], [row[-1] for row in rows]
    if not all(names) or len(set(names)) < len(names) or 2 * sum(map(bool, last)) <= len(last):
        return False
    if names == [str(number) for number in range(1, len(rows) + 1)]:
        return True
    # Then it is likelier that the header lacks its last name.
    labelled = not {"id", "name", "index"}.isdisjoint(name_words(header[0]))
    measured = all(map(is_quantity, names)) and 2 * sum(map(str.isdigit, names)) <= len(names)
    return not (labelled or measured or (split_numbers and all(map(str.isdigit, last))))


class HeaderIsData(InputError):
    """The table would be read with `no_header`."""


def check_header(cells: Row, rows: Sequence[Row], where: str) -> list[str]:
    """Refuse a header that is a row of data. Where it only may be one, give a note."""
    named = [cell for cell in cells if cell]
    # A header comes again where files were joined, but only data has one value twice in a row.
    repeats_count = len(set(named)) <= 1 and not names_a_role(named)
    body = columns_of([row for row in rows if repeats_count or row != cells], len(cells))
    recurring = [cell in column for cell, column in zip(cells, body, strict=True)]
    last = f" to c{len(cells)}" if len(cells) > 1 else ""
    advice = Message("pass {--no-header True}, and call the columns c1") + f"{last}."
    if named == [str(place) for place in range(len(named))]:
        # So pandas names columns that have no names.
        doubt = f"Took the first row, {listing(named, 4)}, as names. If it is data, "
        return [doubt + advice] if all(recurring) else []
    if (
        all(map(is_quantity, named))
        or (all(recurring) and (len(named) > 1 or repeats_count))
        or (not names_a_role(named) and _is_like_the_rest(cells, body))
    ):
        raise HeaderIsData(
            f"{where} has no header: its first row holds the values {listing(named, 4)}. "
            "Add a first row that names the columns, or " + advice
        )
    return []


def _is_like_the_rest(cells: Row, body: Sequence[Row]) -> bool:
    alike = unlike = 0
    for cell, column in zip(cells, body, strict=True):
        if cell in _NO_VALUE or not any(column):
            continue
        if numbers := _numbers(column):
            if not is_quantity(cell):
                return False
            fits = _fits_among(cell, numbers)
        elif 2 * len(set(column)) <= len(column) or cell in column:
            fits = cell in column
        elif re.search(r"\d", cell):
            fits = _shape(cell) in map(_shape, column)
        else:
            continue
        alike, unlike = alike + fits, unlike + (not fits)
    # Years and wavelengths are names, and they come in order.
    figures = _numbers([cell for cell in cells if is_quantity(cell)])
    in_order = len(figures) > 3 and figures == sorted(set(figures))
    return alike > 2 * unlike and not (in_order and unlike)


def _fits_among(cell: str, numbers: Sequence[float]) -> bool:
    (number,), low, high = _numbers([cell]), min(numbers), max(numbers)
    whole = [each % 1 == 0 for each in numbers]
    # A class or a count heads a column of fractions as 1, where data would have 1.0.
    if (cell.isdigit() and not any(whole)) or (number % 1 and all(whole)):
        return False
    return 2 * low - high <= number <= 2 * high - low


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def refuse_names(rows: Sequence[Row], where: str) -> None:
    """Stop at a header in a table that was said to have none."""
    first = rows[0]
    pairs = zip(first, columns_of(rows[1:], len(first)), strict=True)
    said = [(cell, column) for cell, column in pairs if cell not in _NO_VALUE]
    if len(rows) < 3 or any(cell in column or is_quantity(cell) for cell, column in said):
        return
    if names_a_role(first) or sum(bool(_numbers(column)) for _, column in said) > 1:
        raise InputError(
            f"{where}, row 1 looks like a header, not data: {listing(first, 4)}. "
            + Message("Leave out {--no-header True}, or delete that row.")
        )


def rows_of_types(rows: Sequence[Row], width: int) -> int:
    """How many of the rows under the header give each column's type, or its role."""
    for count in (2, 1):
        above, body = rows[:count], columns_of(rows[count:], width)
        if len(rows) <= count or not _are_types(above[0], body):
            continue
        if count == 2:
            if _are_roles(above[1], body):
                return 2
            continue
        said = [(cell, column) for cell, column in zip(above[0], body, strict=False) if cell]
        if any(_numbers(column) for _, column in said):
            return 1
        # Classes may be called c and d, or text and date, but then so are others of their kind.
        values = {value for column in body for value in column if value}
        kin = any(_TYPE.fullmatch(value) for value in values) or max(map(len, values)) == 1
        if len(rows) > _ENOUGH_ROWS and not kin:
            return 1
    return 0


def _are_types(row: Row, body: Sequence[Row]) -> bool:
    """A type is a word for one, or a list of the column's values."""
    said = [(cell, column) for cell, column in zip(row, body, strict=False) if cell]
    typed = (
        _TYPE.fullmatch(cell) or (" " in cell and set(column) - _NO_VALUE <= set(cell.split()))
        for cell, column in said
    )
    return len(said) > 1 and all(typed) and not all(cell in column for cell, column in said)


def _are_roles(row: Row, body: Sequence[Row]) -> bool:
    said = [(cell, column) for cell, column in zip(row, body, strict=False) if cell]
    plain = len(said) < len(body) or any(len(cell) > 1 for cell, _ in said)
    return plain and all(_ROLE.fullmatch(cell) and cell not in column for cell, column in said)


def refuse_units(body: Sequence[Row], where: str) -> None:
    if not body or len(body[0]) < 3:
        return
    said = [column for column in body if column[0] not in BLANKS]
    if not said or any(is_quantity(column[0]) or column[0] in column[1:] for column in said):
        return
    over_numbers = sum(bool(_numbers(column[1:])) for column in said if column[0] != "?")
    over_classes = len(said) > 2 and all(_stands_apart(column) for column in said)
    if all(UNIT_CELL.fullmatch(column[0]) for column in said) or over_numbers > 1 or over_classes:
        raise InputError(
            f"{where}, row 1 looks like units or a second header, not data: "
            f"{listing((column[0] for column in said), 4)}. Delete that row; if it is data, move "
            "it among the others."
        )


def _stands_apart(column: Row) -> bool:
    """Whether the first cell is a word above numbers, or above a few classes that all recur."""
    few = _ENOUGH_ROWS * len(set(column[1:])) <= len(column)
    return bool(fold(column[0])) and (few or bool(_numbers(column[1:])))
