"""A confusion matrix that is a table of cells: counts, with or without names and titles."""

import re

from assay.base.errors import InputError
from assay.base.messages import Message
from assay.base.text import listing
from assay.tables.cells.labels import fold, is_number
from assay.tables.formats.matrix_axes import AXES, Grid, Layout, shared_axis
from assay.tables.limits import MAX_MATRIX_CLASSES
from assay.tables.names import is_count_name, name_words

# Titles, headings and totals may add this many lines to those of the classes.
EXTRA_LINES = 5


def table_layout(grid: Grid) -> Layout:
    grid = _trimmed(grid)
    return _listed(grid) or _crossed(grid)


def check_size(classes: int) -> None:
    if classes > MAX_MATRIX_CLASSES:
        raise InputError(
            f"A matrix may have up to {MAX_MATRIX_CLASSES:,} classes. "
            + Message("For rows of predictions, use {assay report}.")
        )


def _trimmed(grid: Grid) -> Grid:
    """Without empty rows, and without the columns that are empty throughout."""
    grid = [row for row in ([cell.strip() for cell in row] for row in grid) if any(row)]
    if not grid:
        raise InputError("The matrix is empty. Give rows of counts, such as '80 10; 5 105'.")
    check_size(len(grid) - EXTRA_LINES)
    used = {at for row in grid for at, cell in enumerate(row) if cell}
    return [[cell for at, cell in enumerate(row) if at in used] for row in grid]


def _listed(grid: Grid) -> Layout | None:
    """A row for each pair of classes, as grouping and counting gives."""
    heading, *body = grid
    if len(heading) != 3 or {*map(len, body)} != {3}:
        return None
    # pandas calls a group's count its size, which in any other table is a measurement.
    if not is_count_name(heading[2]) and fold(heading[2]) != "size":
        return None
    counts = {(row[0], row[1]): row[2] for row in body}
    if len(counts) < len(body):
        raise InputError("The matrix counts one pair of classes twice. Give each pair one row.")
    names = list(dict.fromkeys(name for pair in counts for name in pair))
    check_size(len(names))
    cells = [[counts.get((row, column), "0") for column in names] for row in names]
    return Layout(cells, names, names, corner="\\".join(heading[:2]))


def _crossed(grid: Grid) -> Layout:
    width = len(grid[-1])
    start = len(grid)
    while start and len(grid[start - 1]) == width and is_number(grid[start - 1][-1]):
        start -= 1
    if start == len(grid):
        raise InputError(f"The matrix ends in {listing(grid[-1])}, which is not a row of counts.")
    first = grid[start]
    # Classes that are numbers make a heading that only its corner tells from counts.
    if len(grid) - start > 1 and (not first[0] or _is_corner(first[0], grid[start + 1][0])):
        start += 1
    above, body = grid[:start], grid[start:]
    headed = next((row for row in reversed(above) if _may_name_classes(row)), [])
    named = not all(is_number(row[0]) for row in body) or width == len(body) + 1 > 2
    named = named and (bool(headed) or not is_number(body[0][0]))
    has_corner = len(headed) == width and (not headed[0] or _is_corner(headed[0], ""))
    named = named or (has_corner and not shared_axis(headed))
    cells = [row[1:] for row in body] if named else body
    columns = len(cells[0])
    top = headed[-columns:] if len(headed) >= columns else []
    side = [row[0] for row in body] if named else []
    if any(all(map(is_number, row)) and row is not headed for row in above) or (
        top and all(map(is_number, headed)) and sorted(top) != sorted(side)
    ):
        raise InputError("The rows of the matrix differ in length. Each needs a count per class.")
    if any(row[0] in side and any(map(is_number, row[1:])) for row in above if row is not headed):
        raise InputError(
            "The matrix has a row of a class above its headings. Give one matrix, and no more."
        )
    at = above.index(headed) if headed else len(above)
    lines = [" ".join(row) for row in above]
    corner = " ".join(headed[: len(headed) - len(top)]).strip()
    top_name, side_name = shared_axis(top) or "", shared_axis(side) or ""
    return Layout(
        cells, _bare(top), _bare(side), lines[:at], corner, lines[at + 1 :], top_name, side_name
    )


def _may_name_classes(row: list[str]) -> bool:
    return sum(map(bool, row)) > 1 and "matrix" not in name_words(" ".join(filter(None, row[:3])))


def _is_corner(cell: str, below: str) -> bool:
    said = name_words(cell)
    only_axes = bool(said) and all(word in AXES or word in ("class", "label") for word in said)
    both = len({AXES.get(word) for word in said} - {None}) == 2
    heads_numbers = is_number(below) and not is_number(cell)
    return both or heads_numbers or (only_axes and fold(cell) != "true") or "\\" in cell


def _bare(names: list[str]) -> list[str]:
    """'spam' for 'Predicted: spam'."""
    if not shared_axis(names):
        return names
    pattern = rf"(?i)^(?:{'|'.join(AXES)})[\s:_=]+|[\s_(]+(?:{'|'.join(AXES)})\)?$"
    return [re.sub(pattern, "", name) for name in names]
