"""Reports as text, 80 columns wide at most."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text as Styled

from assay.base.text import joined, one_line
from assay.reports import blocks
from assay.reports.blocks import Block, Report, Section

_WIDTH = 80
_VERDICTS = {"pass": "bold green", "fail": "bold red", "unproven": "bold yellow"}
_TONES = {"plain": "", "strong": "bold", "thin": "dim"}
_PLAIN: dict[str, Any] = {"width": _WIDTH, "color_system": None, "force_jupyter": False}
_IN_ASCII = {"×": "x", "²": "^2", "−": "-", "–": "-", "’": "'", "…": "...", "±": "+/-"}


def print_report(report: Report, steps: bool) -> None:
    console = Console()
    console.width = min(console.width, _WIDTH)
    pen = _Pen(console)
    worked = Section("Worked steps", report.steps if steps else ())
    if steps and report.steps_lead:
        # An exercise's first section is the start of those steps.
        rest = (each for each in report.shown("brief") if each.blocks[0] is not report.steps[0])
        pen.write(pen.report(replace(report, sections=[worked, *rest])))
    else:
        pen.write([*pen.report(report), *pen.section(worked.title, worked.blocks)])


def report_text(report: Report) -> str:
    pen = _Pen(Console(file=(text := io.StringIO()), **_PLAIN))
    pen.write(pen.report(report))
    return text.getvalue().rstrip()


def steps_text(report: Report) -> str:
    pen = _Pen(Console(file=(text := io.StringIO()), **_PLAIN))
    pen.write(pen.drawn(report.steps) if report.steps else pen.sections(report))
    return text.getvalue().strip("\n")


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
        if report.reason:
            yield self.text(report.reason)
        for title, point in report.points:
            yield self.text(f"{title}: ", "bold") + self.text(point)
        if conclusion.next_step:
            yield self.text("Next: ", "bold") + self.text(conclusion.next_step)
        yield from self.sections(report)
        yield Styled()
        yield self.facts(report.facts)

    def sections(self, report: Report) -> Iterator[RenderableType]:
        for section in report.shown("brief"):
            yield from self.section(section.title, section.blocks)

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
                marks = {"warning": self.text("!", "bold yellow"), "note": Styled("-")}
                return _hanging(
                    (marks[one.severity], self.text(one.message)) for one in block.items
                )
            case blocks.Gauge(alone=False):
                verdict = self.text(f"{block.verdict.upper():<9}", _VERDICTS[block.verdict])
                said = self.text(block.requirement, "bold") + self.text(f"  {block.reason}")
                return _hanging([(verdict, said)])
            case blocks.Step():
                return self.step(block)
            case blocks.Table():
                return self.table(block)
            case blocks.Matrix():
                return self.matrix(block)
            case blocks.Slider(matrix=blocks.Matrix() as matrix):
                return self.matrix(matrix)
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
        columns = [
            [self.text(title), *self.column([row.cells[at] for row in rows])]
            for at, title in enumerate(table.head)
        ]
        while len(columns) > len(table.head) - table.spare_columns and not self.fits(columns):
            columns.pop()
        grid = self.grid(columns, table.align, [_TONES[row.tone] for row in rows])
        cuts = [table.cut_text(more)] if more else []
        if table.whole and (spared := table.head[len(columns) :]):
            no_room = f"no room for {joined(spared)}"
            cuts = [f"{no_room}, {cuts[0]}" if cuts else f"{no_room}; {table.whole}"]
        return Group(grid, *(self.text(cut, "dim") for cut in cuts))

    def column(self, cells: Sequence[blocks.TableCell]) -> Iterator[Styled]:
        """Intervals are padded to one width, so that the values before them line up."""
        intervals = [cell.interval and f" ({cell.interval})" for cell in cells]
        width = max(map(len, intervals), default=0)
        for cell, interval in zip(cells, intervals, strict=True):
            yield self.text(cell.text) + self.text(interval.rjust(width), "dim")

    def matrix(self, matrix: blocks.Matrix) -> RenderableType:
        before, beside = ("Predicted ", "Actually ") if matrix.named else ("", "")
        heads, names = matrix.keys or matrix.labels, matrix.labels
        if matrix.keys:
            names = [f"{key}  {label}" for key, label in zip(heads, names, strict=True)]
        columns = [[Styled(), *(self.text(beside + name, "dim") for name in names)]]
        for label, cells in zip(heads, zip(*matrix.cells, strict=True), strict=True):
            digits = max(len(cell.text) for cell in cells)
            columns.append(
                [self.text(before + label), *(self.matrix_cell(c, digits) for c in cells)]
            )
        plain = [""] * len(matrix.labels)
        if matrix.named:
            return self.grid(columns, "lll", plain)
        # Keyed names can wrap.
        if not self.fits([[Styled(" " * 24)], *columns[1:]] if matrix.keys else columns):
            return self.text("The matrix is too wide to show here; -o report.html has it.", "dim")
        key = self.text("Actual classes are rows; predicted classes, columns.", "dim")
        return Group(key, self.grid(columns, "l" + "r" * len(plain), plain))

    def matrix_cell(self, cell: blocks.MatrixCell, digits: int) -> Styled:
        style = "dim" if not cell.share else "blue" if cell.right else "yellow"
        if not cell.name:
            return self.text(cell.text, style)
        words = cell.name.removesuffix("s") if cell.text == "1" else cell.name
        name = self.text(f" {words} ({cell.key.upper()})")
        return self.text(cell.text.rjust(digits), f"bold {style}") + name

    def fits(self, columns: Sequence[Sequence[Styled]]) -> bool:
        return sum(map(_width, columns)) <= self.console.width

    def grid(self, columns: Sequence[Sequence[Styled]], align: str, styles: Sequence[str]) -> Grid:
        """Each column starts with its heading. Words wrap before numbers do."""
        sides = align[: len(columns)]
        least = (_width(c) if side == "r" else 12 for c, side in zip(columns, sides, strict=True))
        room = sum(least) <= self.console.width
        grid = Grid(box=None, pad_edge=False, padding=(0, 1), header_style="dim")
        for column, side in zip(columns, sides, strict=True):
            # Folding, where Rich would cut a cell short: half a number is a wrong number.
            grid.add_column(
                column[0],
                justify="left" if side == "l" else "right",
                overflow="fold",
                no_wrap=room and side == "r",
            )
        for at, style in enumerate(styles, start=1):
            grid.add_row(*(column[at] for column in columns), style=style)
        return grid


def _width(column: Sequence[Styled]) -> int:
    """With the gap before it."""
    return 2 + max(text.cell_len for text in column)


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
