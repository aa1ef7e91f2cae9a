"""The report on one k-NN prediction, in its four steps."""

import re
from collections.abc import Sequence

from assay.base.numbers import SHARE, alike, cell_text, count, counted, plain
from assay.base.text import quoted
from assay.knn.results import Explanation, Neighbor
from assay.reports import blocks
from assay.reports.blocks import Block, Figure, Figures, Report, Row, Section, Span, Table, Text
from assay.reports.layout import shared

_MOST_TERMS = 12
_MOST_NEIGHBOURS = 40
_MOST_PICTURES = 15
_MOST_COLUMNS = 4


def explanation_report(why: Explanation) -> Report:
    last = "Vote" if why.votes else "Take the mean" if why.task else "The result"
    titles = ("Choose k", "Measure the distances", "Sort, and keep the nearest", last)
    contents: list[list[Block]] = [[], _distance(why), _neighbours(why), _vote(why)]
    steps = [
        Section(f"{number}. {title}", [Text(narration), *content])
        for number, (title, narration, content) in enumerate(
            zip(titles, why.narration, contents, strict=True), start=1
        )
    ]
    return Report(
        kind="k-nearest neighbours: one prediction explained",
        source=shared.file_name(why.origin),
        conclusion=why.conclusion,
        verdict=None,
        facts=_facts(why),
        sections=[
            shared.findings_section(why.findings),
            _among_neighbours(why),
            *steps,
            _influences(why),
            shared.origin_section(why.origin),
        ],
        main_figures=("neighbors",),
    )


def _facts(why: Explanation) -> list[tuple[str, str]]:
    settings = why.settings
    known = {"Row": why.row, "Id": why.id, "Target": why.target, "Actually": why.actual}
    facts = [(name, cell_text(value)) for name, value in known.items() if value is not None]
    model = (
        f"k = {settings.k}, distance {settings.distance}, "
        f"scale {settings.scale}, vote {settings.vote}"
    )
    return [*facts, ("Model", model), *shared.note_facts(why.origin)]


def _telling_columns(why: Explanation) -> list[int]:
    """Indexes of the columns, those that did most to single out the neighbours first."""
    rank = {influence.column: place for place, influence in enumerate(why.influences)}
    return sorted(range(len(why.columns)), key=lambda at: rank.get(why.columns[at], len(rank)))


def _among_neighbours(why: Explanation) -> Section:
    title = "The row among its neighbours"
    if why.image is not None:
        own = blocks.Picture(why.query, "?", "this row", framed=True)
        near = neighbour_pictures(why.neighbors[:_MOST_PICTURES])
        pictures = blocks.Pictures(why.image, [own, *near])
        figure = Figure("neighbors", pictures, title, "", on_page=False)
        return Section(title, [pictures, Figures([figure])], "page")
    drawable = [
        at
        for at in _telling_columns(why)
        if all(
            len(values) > at and type(values[at]) in (int, float)
            for values in (why.query, *(near.values for near in why.neighbors))
        )
    ]
    figures = []
    if len(drawable) > 1:
        caption = "Lines join this row to its nearest training rows."
        if len(why.columns) > 2:
            caption += f" Only 2 of the {len(why.columns):,} columns that count are drawn."
        figures.append(Figure("neighbors", (why, *drawable[:2]), "Where they lie", caption))
    caption = "A shorter bar is a more similar row."
    figures.append(Figure("distances", why, "How near they are", caption))
    return Section(title, [Figures(figures)], "page")


def neighbour_pictures(neighbours: Sequence[Neighbor]) -> list[blocks.Picture]:
    return [
        blocks.Picture(
            near.values,
            "" if near.label is None else cell_text(near.label),
            f"row {near.row}",
        )
        for near in neighbours
        if near.values
    ]


def _distance(why: Explanation) -> list[Block]:
    worked, terms = why.worked, why.worked.terms
    if len(terms) > _MOST_TERMS:
        terms = tuple(sorted(terms, key=lambda term: -abs(term.term))[: _MOST_TERMS // 2])
    columns = {
        "Column": [term.column for term in terms],
        "This row": [cell_text(term.query) for term in terms],
        f"Row {worked.row}": [cell_text(term.neighbor) for term in terms],
        "Difference": ["" if t.difference is None else plain(t.difference, 4) for t in terms],
        "Unit": ["" if term.unit is None else plain(term.unit, 4) for term in terms],
        "Gap": [plain(term.gap, 4) for term in terms],
        _squared(worked.term_name).capitalize(): [plain(term.term, 4) for term in terms],
    }
    notes, learned = [], why.settings.scale == "learned"
    if learned:
        columns["Share"] = ["" if t.share is None else SHARE.number(t.share) for t in terms]
        notes.append(
            "A gap is how far apart that column alone would put the rows. Its term is its part of "
            "the squared distance, which is negative where it offsets other columns."
        )
    if any(term.unit not in (None, 1) for term in terms):
        notes.append("A gap is the difference over the unit, so that columns can be compared.")
    else:
        del columns["Unit"]
        if all(t.difference is None or abs(t.difference) == abs(t.gap) for t in terms):
            del columns["Difference"]
    rows = [Row.of(*cells) for cells in zip(*columns.values(), strict=True)]
    if (hidden := len(worked.terms) - len(terms)) and learned:
        rest = worked.total - sum(term.term for term in terms)
        share = SHARE.number(rest / worked.total) if worked.total > 0 else ""
        blanks = [""] * (len(columns) - 3)
        rows.append(Row.of(counted(hidden, "other column"), *blanks, plain(rest, 4), share))
    elif hidden:
        notes.append(f"These add most; the other {counted(hidden, 'column')} count too.")
    working = [_squared(worked.formula), *worked.arithmetic.split(" = ")]
    return [
        Table(list(columns), "l" + "r" * (len(columns) - 1), rows),
        *(Text(note, quiet=True) for note in notes),
        blocks.Step(f"Distance to row {worked.row}", working),
    ]


def _squared(formula: str) -> str:
    return re.sub(r"\^2(?![\d.])", "²", formula)


def _neighbours(why: Explanation) -> list[Block]:
    listed = why.neighbors[:_MOST_NEIGHBOURS]
    columns = [("Row", "l", "This row", [f"{n.row}*" if n.tied else str(n.row) for n in listed])]
    if any(near.id is not None for near in listed):
        own = "" if why.id is None else cell_text(why.id)
        columns.append(("Id", "l", own, [cell_text(near.id) for near in listed]))
    if why.task is not None:
        side = "l" if why.votes else "r"
        columns.append((why.target or "Target", side, "?", [cell_text(n.label) for n in listed]))
    distances = [near.distance for near in listed]
    columns.append(("Distance", "r", "", alike(distances, max(distances) / 10)))
    if why.task is not None and len({near.share for near in listed}) > 1:
        columns.append(("Weight", "r", "", [SHARE.number(near.share) for near in listed]))
    fixed = len(columns)
    if why.image is None and all(near.values for near in listed):
        for at in _telling_columns(why)[:_MOST_COLUMNS]:
            values = [cell_text(near.values[at]) for near in listed]
            side = "l" if isinstance(why.query[at], str) else "r"
            columns.append((why.columns[at], side, cell_text(why.query[at]), values))
    head, sides, own_cells, texts = zip(*columns, strict=True)
    rows = [Row.of(*cells) for cells in zip(*texts, strict=True)]
    if len(columns) > fixed:
        rows.insert(0, Row.of(*own_cells, tone="strong"))
    table = Table(
        head,
        "".join(sides),
        rows,
        brief_rows=16,
        spare_columns=len(columns) - fixed,
        unlisted=why.unlisted + len(why.neighbors) - len(listed),
    )
    if any(near.tied for near in listed):
        return [table, Text("* Tied for the last place, which they share.", quiet=True)]
    return [table]


def _bar(share: float) -> Span:
    return Span(share, 0.0, share, (0.0, 1.0))


def _vote(why: Explanation) -> list[Block]:
    if not why.votes:
        if not why.arithmetic:
            return []
        return [blocks.Step(f"Predicted {why.target or 'value'}", why.arithmetic.split(" = "))]
    rows = [
        Row.of(
            cell_text(vote.label),
            count(vote.neighbors),
            SHARE.number(vote.share),
            *([SHARE.number(vote.probability)] if why.calibration else []),
            tone="strong" if vote.label == why.prediction else "plain",
            span=_bar(vote.share),
        )
        for vote in why.votes
    ]
    head = [why.target or "Class", "Neighbours", "Share of the vote"]
    if (calibration := why.calibration) is None:
        return [Table(head, "lrr", rows, brief_rows=8, span_column=2)]
    note = (
        f"Shares become probabilities with a floor of {plain(calibration.floor)} and a power of "
        f"{plain(calibration.power)}, which fitted held-out rows best."
    )
    working = [calibration.formula, *calibration.arithmetic.split(" = ")]
    return [
        Table([*head, "Probability"], "lrrr", rows, brief_rows=8, span_column=2),
        Text(note, quiet=True),
        blocks.Step(f"Probability of {cell_text(why.votes[0].label)}", working),
    ]


def _influences(why: Explanation) -> Section:
    if why.image is not None or len(why.influences) < 2:
        return Section("", [])
    rows = [
        Row.of(
            influence.column,
            plain(influence.neighbor_gap, 2),
            plain(influence.typical_gap, 2),
            SHARE.number(influence.share),
            span=_bar(influence.share),
        )
        for influence in why.influences[:10]
    ]
    head = ["Column", "Gap to neighbours", "Gap to all rows", "Share"]
    note = (
        "A column singles out the neighbours when they are much closer to this row in it "
        f"than other rows are. Here {quoted(why.influences[0].column)} does most."
    )
    table = Table(head, "lrrr", rows, brief_rows=5, span_column=3)
    return Section("Which columns made them near", [table, Text(note, quiet=True)])
