"""A confusion matrix as text. Typed, piped or in a file, it is read alike."""

import csv
import re
from dataclasses import replace
from typing import NamedTuple

from assay.base.errors import InputError
from assay.tables.cells.labels import fold, is_number
from assay.tables.formats.matrix_axes import AXES, Grid, Layout
from assay.tables.formats.matrix_printout import find_matrix, more_than_one
from assay.tables.formats.matrix_table import EXTRA_LINES, check_size, table_layout

# A byte order mark, Excel's hint, a code fence, knitr's prefix, and R's numbering of a bare matrix.
_WRAPPING = re.compile(
    r"(?im)^\ufeff?sep=.\s*$|^\ufeff|^[ \t]*```.*$|^(?:##|#>)(?=\s)|(?<!\S)\[(?:,\d+|\d+,)\](?!\S)"
)
# R's heading of a bare matrix, and MATLAB's line before one.
_BARE_PRINT = re.compile(r"\[,1\]|(?P<variable>\A\s*\w+ =[ \t]*\n(?=[\s\d]*\Z))")
_NESTED = re.compile(r"\[\s*((?:\[[^\[\]]*\](?:[\s,;]|\.\.\.)*)+)")
_ARRAY_CALL = re.compile(r"(?i)(array|tensor|matrix)\(\s*$")
# A size, then one list that goes down the columns, unless a flag says that it is transposed.
_FLAT = re.compile(r"Matrix\((\d+), (\d+), \[([^\[\]]*)\](?:, (\w+))?\)")
_POSITIVE = re.compile(r"(?im)^\W*positive\W+class\s*[:=][ \t]*(\S.*?)\s*$")


class MatrixText(NamedTuple):
    layout: Layout
    # Whether it is aligned for the eye, as programs print, and not delimited, as tables are saved.
    printed: bool = False
    # Whether it comes from an array, whose classes are numbered from 0.
    is_array: bool = False
    positive: str | None = None
    # Whether a program printed it with no sign of whether its classes were sorted or typed.
    unordered: bool = False


def read_text(text: str) -> MatrixText:
    text = text.replace("\r\n", "\n")
    bare = _BARE_PRINT.search(text)
    text = _WRAPPING.sub("", text[bare.end() :] if bare and bare["variable"] else text)
    if array := _bracketed(text):
        return array
    lines = [line for line in text.splitlines() if not re.fullmatch(r"[\s|:+=-]*", line)]
    if len(lines) == 1:
        lines = re.split(r"[;/]|\\n", lines[0].strip("[] "))
    check_size(len(lines) - EXTRA_LINES)
    separator = next((mark for mark in "|\t;," if lines and mark in lines[-1]), None)
    if layout := find_matrix(lines):
        positive = _POSITIVE.search(text)
        return MatrixText(layout, separator not in ("|", "\t"), positive=positive and positive[1])
    found = read_grid(_cells(lines, separator)) if separator else None
    layout = found.layout if found else table_layout([_spaced(line) for line in lines])
    # No one types a count as 140.0 or as 1.40000e+02.
    machine_made = r"\d\.\d{4,}e\+\d+" if separator else r"\d+\.0*|\d\.\d*e\+\d+"
    is_array = all(re.fullmatch(machine_made, cell) for cell in layout.cells[0])
    return MatrixText(layout, printed=separator is None, is_array=is_array, unordered=bool(bare))


def read_grid(grid: Grid) -> MatrixText:
    """Cells, as of a sheet, which may hold a program's whole output too."""
    check_size(sum(map(any, grid)) - EXTRA_LINES)
    return MatrixText(find_matrix(["\t".join(row) for row in grid]) or table_layout(grid))


def _bracketed(text: str) -> MatrixText | None:
    found = [each for each in _NESTED.finditer(text) if each[1].count("[") > 1]
    flat = list(_FLAT.finditer(text))
    if len(found) + len(flat) > 1:
        raise more_than_one()
    if flat:
        (rows, columns), values = map(int, flat[0].group(1, 2)), flat[0][3].split(",")
        if len(values) != rows * columns:
            raise InputError(f"The matrix lists {len(values)} of its {rows} by {columns} counts.")
        grid = [values[row::rows] for row in range(rows)]
        if flat[0][4] in ("1", "True"):
            grid = [values[row * columns : (row + 1) * columns] for row in range(rows)]
        return MatrixText(table_layout(grid), is_array=True)
    if not found:
        return None
    before, inside = text[: found[0].start()], found[0][1]
    if "..." in inside:
        raise InputError("The matrix is cut short with '...'. Print all of it, or save it as CSV.")
    grid = [re.findall(r"[^\s,]+", row) for row in re.findall(r"\[([^\[\]]*)\]", inside)]
    layout = replace(table_layout(grid), above=before.splitlines())
    return MatrixText(layout, is_array="," not in inside or bool(_ARRAY_CALL.search(before[-40:])))


def _cells(lines: list[str], separator: str) -> Grid:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"The matrix cannot be read: {error}.") from error


def _spaced(line: str) -> list[str]:
    """Split at spaces, keeping an axis word with the class that follows it."""
    cells = line.split()
    if all(fold(word) in AXES for word in cells[:-1:2]) and len(cells) > 3 and not len(cells) % 2:
        return [" ".join(pair) for pair in zip(cells[::2], cells[1::2], strict=True)]
    if (
        len(cells) > 2
        and fold(cells[0]) in AXES
        and not is_number(cells[1])
        and is_number(cells[2])
    ):
        return [" ".join(cells[:2]), *cells[2:]]
    return cells
