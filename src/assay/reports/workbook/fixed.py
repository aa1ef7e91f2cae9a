"""What is not live: a report's blocks, as cells."""

import re
from collections.abc import Sequence

from assay.base.text import sentence
from assay.reports import blocks
from assay.reports.blocks import Block, Report
from assay.reports.workbook import styles
from assay.reports.workbook.grid import PAGE, Cell, Sheet
from assay.reports.workbook.styles import Style

_NUMBER = re.compile(r"-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?(%?)", re.ASCII)
_MOST_DIGITS = 15
_CELL = styles.RULED | styles.WRAPPED
_TONES = {"plain": styles.PLAIN, "strong": styles.STRONG, "thin": styles.QUIET}


def place_conclusion(sheet: Sheet, report: Report) -> None:
    conclusion = report.conclusion
    sheet.say(" · ".join(filter(None, (report.kind, report.source))), styles.QUIET)
    if report.verdict:
        sheet.say(report.verdict.upper(), styles.HEADING | styles.verdict(report.verdict))
    sheet.say(conclusion.headline, styles.TITLE)
    sheet.say(report.reason)
    for title, point in report.points:
        sheet.say(f"{title}: {point}")
    sheet.say(conclusion.next_step and f"Next: {conclusion.next_step}")


def report_sheet(report: Report) -> Sheet:
    sheet = Sheet("Report")
    place_conclusion(sheet, report)
    sheet.say("This sheet is the report as it was saved. Nothing on it is live.", styles.QUIET)
    read = blocks.Section("What was read", [blocks.Facts(report.facts)] if report.facts else [])
    for section in (read, *report.shown("brief", "page", "folded")):
        drawn = [block for block in section.blocks if _suits_cells(block)]
        if not all(isinstance(block, blocks.Text) and block.quiet for block in drawn):
            sheet.heading(section.title)
            for block in drawn:
                _place(sheet, block)
    return sheet


def _suits_cells(block: Block) -> bool:
    if isinstance(block, blocks.Text):
        return block.brief
    if isinstance(block, blocks.Slider):
        return block.matrix is not None
    return not isinstance(block, blocks.Figures)


def _place(sheet: Sheet, block: Block) -> None:
    match block:
        case blocks.Text():
            sheet.say(block.text, styles.QUIET if block.quiet else styles.PLAIN)
        case blocks.Facts():
            for name, text in block.pairs:
                _named(sheet, name, text)
        case blocks.Findings():
            for item in block.items:
                _named(sheet, item.severity.title(), item.message)
        case blocks.Gauge():
            title = f"{block.verdict.title()}: {block.requirement}"
            _named(sheet, title, block.reason, styles.verdict(block.verdict))
        case blocks.Frequencies():
            for each in block.items:
                sheet.say(f"{each.group}, {each.right} and {each.wrong}.")
        case blocks.Pictures():
            for picture in block.items:
                _named(sheet, picture.title, picture.caption)
        case blocks.Step():
            _named(sheet, block.title, " = ".join(block.lines))
        case blocks.Table():
            _place_table(sheet, block)
        case blocks.Matrix():
            _place_matrix(sheet, block)
        case blocks.Slider(matrix=blocks.Matrix() as matrix):
            sheet.say(f"At the threshold {block.texts['threshold'][block.start]}", styles.QUIET)
            _place_matrix(sheet, matrix)


def _named(sheet: Sheet, name: str, text: str, look: Style = styles.STRONG) -> None:
    sheet.add(Cell(name, _CELL | look), Cell(text, _CELL, span=PAGE - 1))


def _place_table(sheet: Sheet, table: blocks.Table) -> None:
    columns = list(zip(*(row.cells for row in table.rows), strict=True)) or [()] * len(table.head)
    spans = [_span(column) if place else 1 for place, column in enumerate(columns)]
    intervals = [any(cell.interval for cell in column) for column in columns]

    def add(cells: Sequence[blocks.TableCell], look: Style) -> None:
        row = []
        for cell, side, span, interval in zip(cells, table.align, spans, intervals, strict=True):
            row.append(_valued(cell.text, look) if side == "r" else Cell(cell.text, look))
            row[-1].span = span
            if side == "l" and len(row) > 1:
                row[-1].style = look | styles.INSET
            if interval:
                bracketed = cell.interval and f"({cell.interval})"
                row.append(Cell(bracketed, look | styles.QUIET | styles.INSET, span=2))
        sheet.add(*row)

    add([blocks.TableCell(title) for title in table.head], styles.HEAD)
    for each in table.rows:
        add(each.cells, _CELL | _TONES[each.tone])
    if table.unlisted:
        sheet.say(f"{sentence(table.cut_text(table.unlisted))}.", styles.QUIET)


def _span(column: Sequence[blocks.TableCell]) -> int:
    return min(4, 1 + max((len(cell.text) for cell in column), default=0) // 14)


def _place_matrix(sheet: Sheet, matrix: blocks.Matrix) -> None:
    sheet.head("Actual ↓   Predicted →", *matrix.labels)
    for label, cells in zip(matrix.labels, matrix.cells, strict=True):
        counts = (
            _valued(cell.text, _CELL | (styles.RIGHT_ANSWER if cell.right else styles.PLAIN))
            for cell in cells
        )
        sheet.add(Cell(label, _CELL | styles.STRONG), *counts)
    sheet.add()


def _valued(text: str, look: Style) -> Cell:
    """A number where the text is one, formatted to read the same, so that it can be charted."""
    found = _NUMBER.fullmatch(text)
    if not found or sum(map(str.isdigit, text)) > _MOST_DIGITS:
        return Cell(text, look | styles.RIGHT)
    value = float(text.replace(",", "").replace("%", "e-2"))
    return Cell(value, look | styles.digits(len(found[1] or ""), bool(found[2]), "," in text))
