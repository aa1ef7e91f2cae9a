"""Reports as GitHub's Markdown, for a pull request comment or a CI job summary."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from assay.base.text import one_line, sentence
from assay.reports import blocks
from assay.reports.blocks import Block, Report

_VERDICTS = {"pass": "✅ Pass", "fail": "❌ Fail", "unproven": "⚠️ Unproven"}
_BULLETS = {"warning": "- **Warning:** ", "note": "- "}
_MOST_ROWS = 20
# Markup anywhere; the starts of links and emoji; the starts of lists, headings and rules.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~$&#]|:(?=\S)|(?<=www)\.|^[-+=](?![\d.])|(?<=\d)[.)](?= )")
# Any "@" but that of a metric such as ndcg@10, which is neither a mention nor an address.
_MENTION = re.compile(r"(?<![A-Za-z0-9])@|@(?![0-9]+(?![\w-]|\.\w))")


def markdown_text(report: Report) -> str:
    return "\n\n".join(_paragraphs(report)) + "\n"


def _escaped(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", one_line(text).strip())
    # No backslash stops GitHub from notifying whoever "@name" is; a word joiner does.
    return _MENTION.sub("@&#8288;", escaped)


def _paragraphs(report: Report) -> Iterator[str]:
    conclusion = report.conclusion
    badge = f"{_VERDICTS[report.verdict]} · " if report.verdict else ""
    yield f"## {badge}{_escaped(conclusion.headline)}"
    if report.reason:
        yield _escaped(report.reason)
    for title, point in report.points:
        yield f"**{_escaped(title)}:** {_escaped(point)}"
    if conclusion.next_step:
        yield f"**Next:** {_escaped(conclusion.next_step)}"
    for section in report.shown("brief"):
        if drawn := _blocks(section.blocks):
            yield from (f"### {_escaped(section.title)}", *drawn)
    yield from ("### What was read", _facts(report.facts))
    for section in report.shown("page", "folded"):
        if any(isinstance(block, blocks.Slider) for block in section.blocks):
            continue
        if drawn := _blocks(section.blocks):
            summary = html.escape(one_line(section.title))
            yield from (f"<details><summary>{summary}</summary>", *drawn, "</details>")


def _blocks(content: Sequence[Block]) -> list[str]:
    """The blocks that Markdown can show; nothing if only notes on figures would be left."""
    drawn = [(block, text) for block in content if (text := _block(block))]
    if all(isinstance(block, blocks.Text) and block.quiet for block, _ in drawn):
        return []
    return [text for _, text in drawn]


def _block(block: Block) -> str:
    match block:
        case blocks.Text(brief=True):
            return _escaped(block.text)
        case blocks.Facts():
            return _facts(block.pairs)
        case blocks.Findings():
            return "\n".join(
                _BULLETS[each.severity] + _escaped(each.message) for each in block.items
            )
        case blocks.Gauge(alone=False):
            name = f"{_VERDICTS[block.verdict]}: {_escaped(block.requirement)}"
            return f"- **{name}** {_escaped(block.reason)}".rstrip()
        case blocks.Frequencies():
            return "\n".join(
                "- " + _escaped(f"{item.group}, {item.right} and {item.wrong}.")
                for item in block.items
            )
        case blocks.Step():
            lines = (f"= {_escaped(line)}" for line in block.lines)
            return " ".join((f"**{_escaped(block.title)}**", *lines))
        case blocks.Table():
            return _table(block)
        case blocks.Matrix():
            return _matrix(block)
        case blocks.Slider(matrix=blocks.Matrix() as matrix):
            return _matrix(matrix)
    return ""


def _facts(pairs: Sequence[tuple[str, str]]) -> str:
    return "\n".join(f"- **{_escaped(name)}:** {_escaped(value)}" for name, value in pairs)


def _table(table: blocks.Table) -> str:
    rows, more = table.first(_MOST_ROWS)
    body = (
        [_cell(cell, row.tone == "strong" and at < 2) for at, cell in enumerate(row.cells)]
        for row in rows
    )
    grid = _grid(map(_escaped, table.head), table.align, body)
    return f"{grid}\n\n{_escaped(sentence(table.cut_text(more)))}." if more else grid


def _cell(cell: blocks.TableCell, strong: bool) -> str:
    text = _escaped(f"{cell.text} ({cell.interval})" if cell.interval else cell.text)
    return f"**{text}**" if strong and text else text


def _matrix(matrix: blocks.Matrix) -> str:
    def text(cell: blocks.MatrixCell) -> str:
        number = f"**{cell.text}**" if cell.right else cell.text
        return f"{number} {cell.name} ({cell.key.upper()})" if cell.name else number

    before, beside = ("Predicted ", "Actually ") if matrix.named else ("", "")
    corner = "" if matrix.named else "Actual ↓ Predicted →"
    head = [corner, *(before + _escaped(label) for label in matrix.labels)]
    body = (
        [f"**{beside}{_escaped(label)}**", *map(text, cells)]
        for label, cells in zip(matrix.labels, matrix.cells, strict=True)
    )
    return _grid(head, "l" + ("l" if matrix.named else "r") * len(matrix.labels), body)


def _grid(head: Iterable[str], align: str, body: Iterable[Iterable[str]]) -> str:
    rule = [":--" if side == "l" else "--:" for side in align]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *body))
