"""An audit's lists, each whole on a sheet of its own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from assay.base.numbers import cell_text
from assay.knn.results import Audit, CellValue
from assay.reports.layout.audit import row_headings
from assay.reports.sheet_limits import MOST_ROWS
from assay.reports.workbook import styles
from assay.reports.workbook.grid import Cell, Sheet

# A spreadsheet keeps 15 digits of a number, and an id may have more.
_LONGEST_NUMBER = 10**15
_LEFT: styles.Style = {"align": "left"}


def audit_sheets(audit: Audit) -> Iterator[Sheet]:
    row, test_row = row_headings(audit)
    yield from _sheet(
        "Leaks",
        [test_row, row, "Same label", "Exact copy"],
        ((one.row, one.training_row, one.same_label, one.exact) for one in audit.leaks),
    )
    yield from _sheet(
        "Suspects",
        [row, "Id", "Labelled", "Suggested", "Doubt", "Evidence"],
        ((s.row, s.id, s.label, s.suggested, s.score, s.reason) for s in audit.suspects),
    )
    yield from _sheet(
        "Duplicates",
        [row, "Group", "Labels conflict", "Exact copies"],
        (
            (member, number, group.conflicting, group.exact)
            for number, group in enumerate(audit.duplicates, 1)
            for member in group.rows
        ),
    )
    yield from _sheet(
        "Outliers",
        [row, "Id", "Remoteness", "Oddest column", "Value"],
        ((one.row, one.id, one.score, one.column, one.value) for one in audit.outliers),
    )


def _sheet(name: str, head: Sequence[str], rows: Iterable[Sequence[CellValue]]) -> Iterator[Sheet]:
    """A list that is too long for one sheet goes on in the next."""
    rows, number = iter(rows), 1
    while some := list(islice(rows, MOST_ROWS)):
        sheet = Sheet(name if number == 1 else f"{name} {number}")
        sheet.add(*(Cell(title, styles.HEAD | styles.WRAPPED | _LEFT) for title in head))
        for row in some:
            sheet.add(*(Cell(_stored(value), _LEFT) for value in row))
        yield sheet
        number += 1


def _stored(value: CellValue) -> str | float | None:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float) and not abs(value) < _LONGEST_NUMBER:
        return cell_text(value)
    return value
