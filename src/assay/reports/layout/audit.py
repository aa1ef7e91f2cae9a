"""The report on what looks wrong in a k-NN model's training rows."""

from collections.abc import Sequence
from dataclasses import replace

from assay.base.messages import Mention, Message
from assay.base.numbers import Notation, cell_text, count, counted
from assay.base.text import some_of
from assay.knn.results import Audit, Outlier, Suspect
from assay.reports import blocks
from assay.reports.blocks import Block, Figure, Figures, Report, Row, Section, Table, Text
from assay.reports.layout import shared
from assay.reports.layout.explanation import neighbour_pictures

_MOST_ROWS, _BRIEF_ROWS = 100, 5
_MOST_PICTURED = 8
_NEIGHBOURS_SHOWN = 5
_WHOLE = Message(
    "{how} has every list whole.", how=Mention('`save("audit.xlsx")`', "-o audit.xlsx")
)


def audit_report(audit: Audit) -> Report:
    facts = [] if audit.target is None else [("Target", audit.target)]
    file = f", from {audit.origin.source}" if audit.origin.sha256 else ""
    facts.append(("Training rows", count(audit.rows) + file))
    tested = "none given, so leaks were not looked for"
    if audit.test_rows is not None:
        tested = count(audit.test_rows) + (
            f", from {audit.test_source}" if audit.test_source else ""
        )
    facts.append(("Test rows", tested))
    if max(map(len, (audit.leaks, audit.suspects, audit.duplicates, audit.outliers))) > _BRIEF_ROWS:
        facts.append(("Lists", shared.worded(_WHOLE, audit.origin)))
    lists = [_leaks(audit), _suspects(audit), _duplicates(audit), _outliers(audit)]
    glances = (
        Section(section.title, [block.cut(_BRIEF_ROWS)])
        for section in lists
        for block in section.blocks
        if isinstance(block, Table)
    )
    return Report(
        kind="k-nearest neighbours: audit of the data",
        source=shared.file_name(audit.origin),
        conclusion=audit.conclusion,
        verdict=None,
        facts=[*facts, *shared.note_facts(audit.origin)],
        sections=[
            shared.findings_section(audit.findings),
            *(_with_way_to_the_rest(section, audit) for section in lists),
            shared.origin_section(audit.origin),
        ],
        glance=next(glances, None),
    )


def _with_way_to_the_rest(section: Section, audit: Audit) -> Section:
    """On a page the facts are far below a list that is cut short."""
    if not any(isinstance(block, Table) and block.unlisted for block in section.blocks):
        return section
    way = Text(shared.worded(_WHOLE, audit.origin), quiet=True, brief=False)
    return replace(section, blocks=[*section.blocks, way])


def row_headings(audit: Audit) -> tuple[str, str]:
    """Over the numbers of training rows, and of test rows."""
    training, test = shared.file_name(audit.origin), audit.test_source
    return (
        f"Row of {training}" if training else "Training row",
        f"Row of {test}" if test and test != training else "Test row",
    )


def _listed(head: Sequence[str], align: str, rows: Sequence[Row], total: int) -> Table:
    return Table(head, align, rows, brief_rows=_BRIEF_ROWS, unlisted=total - len(rows))


def _which(item: Suspect | Outlier) -> str:
    return str(item.row) if item.id is None else f"{item.row} (id {cell_text(item.id)})"


def _nearly(exact: bool) -> str:
    return "" if exact else " (nearly)"


def _suspects(audit: Audit) -> Section:
    title, suspects = "Labels that look wrong", audit.suspects
    if audit.task is None:
        return Section(title, [])
    if not suspects:
        return Section(title, [Text("None found.")])
    rows = [
        Row.of(
            _which(suspect),
            cell_text(suspect.label),
            cell_text(suspect.suggested),
            f"{min(suspect.score, 0.99) if suspect.score < 1 else 1:.2f}",
            suspect.reason,
            ", ".join(str(near.row) for near in suspect.neighbors[:3]),
        )
        for suspect in suspects[:_MOST_ROWS]
    ]
    head = [row_headings(audit)[0], "Labelled", "Suggested", "Doubt", "Evidence", "Nearest rows"]
    table = Table(head, "lllrll", rows, _BRIEF_ROWS, len(suspects) - len(rows), spare_columns=1)
    note = "Doubt, from 0 to 1, ranks the rows. It is not the chance that a label is wrong."
    figure = Figure("suspects", audit, title, "", on_page=False)
    content: list[Block] = [*_pictures(audit), table, Text(note, quiet=True), Figures([figure])]
    return Section(f"{title} ({len(suspects):,})", content)


def _pictures(audit: Audit) -> list[Block]:
    if audit.image is None:
        return []
    note = "Each framed picture is a suspect with its label. Beside it are its nearest rows."
    strips = [
        blocks.Pictures(
            audit.image,
            [
                blocks.Picture(one.values, cell_text(one.label), f"row {one.row}", framed=True),
                *neighbour_pictures(one.neighbors[:_NEIGHBOURS_SHOWN]),
            ],
        )
        for one in audit.suspects[:_MOST_PICTURED]
        if one.values
    ]
    return [Text(note, quiet=True, brief=False), *strips]


def _duplicates(audit: Audit) -> Section:
    title, groups = "Duplicate rows", audit.duplicates
    if not groups:
        return Section(title, [Text("None found.")])
    rows = [
        Row.of(
            some_of([str(row) for row in group.rows]) + _nearly(group.exact),
            some_of([cell_text(label) for label in group.labels]) if group.labels else "",
            "conflict" if group.conflicting else "agree",
            tone="strong" if group.conflicting else "plain",
        )
        for group in groups[:_MOST_ROWS]
    ]
    file = shared.file_name(audit.origin)
    head = [f"Rows of {file}" if file else "Training rows", audit.target or "Label", "Labels"]
    if audit.task is None:
        head, rows = head[:1], [Row(row.cells[:1]) for row in rows]
    table = _listed(head, "l" * len(head), rows, len(groups))
    return Section(f"{title} ({counted(len(groups), 'group')})", [table])


def _leaks(audit: Audit) -> Section:
    title, leaks = "Test rows that are also training rows", audit.leaks
    if not leaks:
        return Section(title, [] if audit.test_rows is None else [Text("None found.")])
    same = {True: "yes", False: "no", None: ""}
    rows = [
        Row.of(str(leak.row), str(leak.training_row) + _nearly(leak.exact), same[leak.same_label])
        for leak in leaks[:_MOST_ROWS]
    ]
    table = _listed([*row_headings(audit)[::-1], "Same label"], "lll", rows, len(leaks))
    return Section(f"{title} ({len(leaks):,})", [table])


def _outliers(audit: Audit) -> Section:
    title, outliers = "Rows unlike any other", audit.outliers
    if not outliers:
        return Section(title, [Text("None found.")])
    rows = [
        Row.of(_which(one), f"{Notation().number(one.score)}×", one.column, cell_text(one.value))
        for one in outliers[:_MOST_ROWS]
    ]
    table = _listed(
        [row_headings(audit)[0], "Remoteness", "Oddest column", "Value"],
        "lrll",
        rows,
        len(outliers),
    )
    note = "Remoteness is a row's distance to its neighbours, over the usual such distance."
    figure = Figure("outliers", audit, title, "", on_page=False)
    return Section(f"{title} ({len(outliers):,})", [table, Text(note, True), Figures([figure])])
