"""Reports as text, 80 columns wide at most."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text as Styled

from assay.reports import blocks
from assay.reports.blocks import Block, Report
from assay.reports.text import one_line

_WIDTH = 80
_VERDICTS = {"pass": "bold green", "fail": "bold red", "unproven": "bold yellow"}
_TONES = {"plain": "", "strong": "bold", "thin": "dim"}
_IN_ASCII = {"×": "x", "²": "^2", "−": "-", "–": "-", "’": "'", "…": "...", "±": "+/-"}


def print_report(report: Report, steps: bool) -> None:
    console = Console()
    console.width = min(console.width, _WIDTH)
    pen = _Pen(console)
    pen.write([*pen.report(report), *(pen.steps(report) if steps else ())])


def report_text(report: Report) -> str:
    pen = _Pen(Console(file=(text := io.StringIO()), **_PLAIN))
    pen.write(pen.report(report))
    return text.getvalue().rstrip()


def steps_text(report: Report) -> str:
    pen = _Pen(Console(file=(text := io.StringIO()), **_PLAIN))
    pen.write(pen.drawn(report.steps) if report.steps else pen.sections(report))
    return text.getvalue().strip("\n")


_PLAIN: dict[str, Any] = {"width": _WIDTH, "color_system": None, "force_jupyter": False}


class _Pen:
    """Turns blocks into paragraphs that one console can show."""

    def __init__(self, console: Console) -> None:
        self.console = console

    def write(self, paragraphs: Iterable[RenderableType]) -> None:
        lines: list[Styled] = []
        for paragraph in paragraphs:
            for segments in self.console.render_lines(paragraph, pad=False):
                line = Styled.assemble(*((part.text, part.style or "") for part in segments))
                line.rstrip()
                lines.append(line)
        self.console.print(Styled("\n").join(lines), soft_wrap=True)

    def text(self, raw: str, style: str = "") -> Styled:
        """Rich reads no markup in a Styled, so users' brackets and colons stay as they are."""
        text, encoding = one_line(raw), self.console.encoding
        for sign, spelling in _IN_ASCII.items():
            if not sign.encode(encoding, "ignore"):
                text = text.replace(sign, spelling)
        text = text.encode(encoding, "backslashreplace").decode(encoding)
        return Styled.assemble((text, style), overflow="fold")

    def report(self, report: Report) -> Iterator[RenderableType]:
        conclusion, verdict = report.conclusion, report.verdict
        badge = self.text(f"{verdict.upper()}  ", _VERDICTS[verdict]) if verdict else Styled()
        yield badge + self.text(conclusion.headline, "bold")
        if conclusion.reason:
            yield self.text(conclusion.reason)
        if conclusion.next_step:
            yield self.text("Next: ", "bold") + self.text(conclusion.next_step)
        yield from self.sections(report)
        yield Styled()
        yield self.facts(report.facts)

    def sections(self, report: Report) -> Iterator[RenderableType]:
        for section in report.shown("brief"):
            yield from self.section(section.title, section.blocks)

    def steps(self, report: Report) -> Iterator[RenderableType]:
        return self.section("Worked steps", report.steps)

    def section(self, title: str, content: Sequence[Block]) -> Iterator[RenderableType]:
        if drawn := list(self.drawn(content)):
            yield from (Styled(), self.text(title, "bold cyan"))
            yield from (Padding(part, (0, 0, 0, 2)) for part in drawn)

    def drawn(self, content: Sequence[Block]) -> Iterator[RenderableType]:
        previous: Block | None = None
        for block in content:
            if (drawn := self.block(block)) is None:
                continue
            if previous is not None and not _belong_together(previous, block):
                yield Styled()
            yield drawn
            previous = block

    def block(self, block: Block) -> RenderableType | None:
        match block:
            case blocks.Text(brief=True):
                return self.text(block.text, "dim" if block.quiet else "")
            case blocks.Facts():
                return self.facts(block.pairs)
            case blocks.Findings():
                return _hanging(
                    (
                        self.text("!", "bold yellow")
                        if item.severity == "warning"
                        else Styled("-"),
                        self.text(item.message),
                    )
                    for item in block.items
                )
            case blocks.Gauge():
                verdict = self.text(f"{block.verdict.upper():<9}", _VERDICTS[block.verdict])
                said = self.text(block.requirement, "bold") + self.text(f"  {block.reason}")
                return _hanging([(verdict, said)])
            case blocks.Step():
                return self.step(block)
            case blocks.Table():
                return self.table(block)
            case blocks.Matrix():
                return self.matrix(block)
            case blocks.Slider():
                return self.block(block.matrix)
        return None

    def facts(self, pairs: Sequence[tuple[str, str]]) -> Grid:
        return _hanging((self.text(f"{name} ", "dim"), self.text(value)) for name, value in pairs)

    def step(self, step: blocks.Step) -> RenderableType:
        last = len(step.lines) - 1
        lines = (
            (Styled("  ="), self.text(line, "bold" if index == last else ""))
            for index, line in enumerate(step.lines)
        )
        return Group(self.text(step.title, "bold"), _hanging(lines))

    def table(self, table: blocks.Table) -> RenderableType:
        rows, more = table.first(table.brief_rows)
        grid = self.grid(table.head[: table.brief_columns], table.align[: table.brief_columns])
        for row in rows:
            cells = [
                self.text(cell.text) + self.text(cell.interval and f" ({cell.interval})", "dim")
                for cell in row.cells[: table.brief_columns]
            ]
            grid.add_row(*cells, style=_TONES[row.tone])
        return Group(grid, self.text(f"and {more:,} more", "dim")) if more else grid

    def matrix(self, matrix: blocks.Matrix) -> RenderableType | None:
        if matrix.named:
            grid = self.grid(["", *(f"Predicted {label}" for label in matrix.labels)], "lll")
        else:
            grid = self.grid(["", *matrix.labels], "l" + "r" * len(matrix.labels))
        digits = [
            max(len(cell.text) for cell in cells) for cells in zip(*matrix.cells, strict=True)
        ]
        for label, cells in zip(matrix.labels, matrix.cells, strict=True):
            grid.add_row(
                self.text(f"Actually {label}" if matrix.named else label, "dim"),
                *map(self.matrix_cell, cells, digits),
            )
        if matrix.named:
            return grid
        widths = [max(cell_len(str(cell)) for cell in (c.header, *c.cells)) for c in grid.columns]
        if sum(widths) + 2 * len(widths) > self.console.width:
            return self.text("The matrix is too wide to show here; -o report.html has it.", "dim")
        return Group(self.text("Actual classes are rows; predicted classes, columns.", "dim"), grid)

    def matrix_cell(self, cell: blocks.MatrixCell, digits: int) -> Styled:
        style = "dim" if not cell.share else "blue" if cell.right else "yellow"
        if not cell.name:
            return self.text(cell.text, style)
        name = self.text(f" {cell.name} ({cell.key.upper()})")
        return self.text(cell.text.rjust(digits), f"bold {style}") + name

    def grid(self, head: Sequence[str], align: str) -> Grid:
        grid = Grid(box=None, pad_edge=False, padding=(0, 1), header_style="dim")
        for title, side in zip(head, align, strict=True):
            # Folding, where Rich would cut a cell short: half a number is a wrong number.
            grid.add_column(
                self.text(title), justify="left" if side == "l" else "right", overflow="fold"
            )
        return grid


def _belong_together(first: Block, second: Block) -> bool:
    """A sentence stays close to what it introduces, and a note to what it explains."""
    if isinstance(second, blocks.Text):
        return second.quiet
    if isinstance(first, blocks.Text):
        return not first.quiet and not isinstance(second, blocks.Step)
    return isinstance(second, blocks.Gauge)


def _hanging(rows: Iterable[tuple[Styled, Styled]]) -> Grid:
    grid = Grid.grid(padding=(0, 1))
    grid.add_column(overflow="fold")
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid
