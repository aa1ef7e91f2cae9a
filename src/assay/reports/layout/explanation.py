"""The report on one k-NN prediction, in its four steps."""

import re
from collections.abc import Sequence
from dataclasses import replace

from assay.base.messages import Mention, Message
from assay.base.numbers import SHARE, alike, cell_text, count, counted, plain
from assay.base.text import listing
from assay.knn.explain.gaps import MEDIAN_MARK
from assay.knn.explain.weighing import MOST_CLASSES, spelt_rows
from assay.knn.results import Explanation, Neighbor
from assay.reports import blocks
from assay.reports.blocks import Block, Figure, Figures, Report, Row, Section, Span, Table, Text
from assay.reports.layout import shared

_MOST_NEIGHBOURS = 400
_IN_JSON = Mention("`neighbors`", "--json")
_BY_RADIUS = Mention("`neighbor_batches(radius=...)`", "`assay knn neighbors --radius`")
_MOST_PICTURES = 15
_MOST_DRAWN = 30
_GLANCED_ROWS = 6
_MOST_COLUMNS = 4
_MOST_INFLUENCES = 10
# In the order of the working, with their digits. Two places may be close to each other.
_WORKING = {"Difference": 4, "Centre": 6, "Unit": 4, "Weight": 4, "Place": 6, "Its place": 6}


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
        source=_row_name(why) or shared.file_name(why.origin),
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
        glance=_glance(why, contents[2]),
    )


def _glance(why: Explanation, neighbours: Sequence[Block]) -> Section:
    warnings = [finding for finding in why.findings if finding.severity == "warning"]
    content: list[Block] = [blocks.Findings(warnings)] if warnings else []
    content += [block.cut(_GLANCED_ROWS) for block in neighbours if isinstance(block, Table)]
    file = shared.file_name(why.origin)
    return Section(f"The nearest rows of {file}" if file else "The nearest training rows", content)


def _row_name(why: Explanation) -> str | None:
    name = why.row_source if why.row is None else f"row {why.row} of {why.row_source}"
    return f"{name}, with {listing(why.changed)} changed" if why.changed else name


def _facts(why: Explanation) -> list[tuple[str, str]]:
    settings = why.settings
    known = {
        "Explained": _row_name(why),
        "Id": why.id,
        "Training rows": shared.file_name(why.origin),
    }
    facts = [(name, cell_text(value)) for name, value in known.items() if value is not None]
    scale = {"none": "no scaling", "learned": "learned from the target"}.get(
        settings.scale, f"{settings.scale} scaling"
    )
    model = f"k = {settings.k}, {settings.distance.replace('_', ' ')} distance, {scale}"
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
    figures = []
    numeric = [at for at in _telling_columns(why) if type(why.query[at]) in (int, float)]
    # A column in which every neighbour equals this row would draw them all on one line.
    listed = [near.values for near in why.neighbors[:_MOST_DRAWN] if near.values]
    pair = sorted(numeric, key=lambda at: all(row[at] == why.query[at] for row in listed))[:2]
    drawn = [
        near
        for near in why.neighbors[:_MOST_DRAWN]
        if near.values and all(type(near.values[at]) in (int, float) for at in pair)
    ]
    if len(pair) == 2 and drawn:
        caption = "Lines join this row to its nearest training rows."
        if len(drawn) < (voters := len(why.neighbors) + why.unlisted):
            caption = f"Lines join this row to {len(drawn)} of the nearest, of {voters:,} in all."
        if len(why.columns) > 2:
            caption += f" Only 2 of the {len(why.columns):,} columns that count are drawn."
        subject = (replace(why, neighbors=tuple(drawn)), *pair)
        figures.append(Figure("neighbors", subject, "Where they lie", caption))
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
    worked, terms, learned = why.worked, why.worked.leading, why.settings.scale == "learned"
    columns = {
        "Column": [term.column for term in terms],
        "This row": [term.stand_ins[0] or cell_text(term.query) for term in terms],
        f"Row {worked.row}": [term.stand_ins[1] or cell_text(term.neighbor) for term in terms],
    }
    for name, digits in _WORKING.items():
        if any(name in term.working for term in terms):
            numbers = (term.working.get(name) for term in terms)
            columns[name] = ["" if each is None else plain(each, digits) for each in numbers]
    if worked.term_name != "term":
        columns["Gap"] = [plain(term.gap, 4) for term in terms]
    adds = _squared(worked.term_name).capitalize()
    columns[adds] = [plain(term.term, 4) for term in terms]
    rest = {"Column": counted(len(worked.terms) - len(terms), "other column")}
    rest[adds] = plain(worked.rest, 4)
    if learned and worked.total > 0:
        columns["Share"] = [SHARE.number(term.share) for term in terms]
        rest["Share"] = SHARE.number(worked.rest / worked.total)
    rows = [Row.of(*cells) for cells in zip(*columns.values(), strict=True)]
    if len(terms) < len(worked.terms):
        rows.append(Row.of(*(rest.get(name, "") for name in columns)))
    working = [_squared(worked.formula), *worked.arithmetic.split(" = ")]
    notes = list(worked.notes)
    if any(MEDIAN_MARK in stand_in for term in terms for stand_in in term.stand_ins):
        notes.append(f"{MEDIAN_MARK} The training median, in place of a blank.")
    return [
        Table(list(columns), "l" + "r" * (len(columns) - 1), rows),
        *([Text(" ".join(notes), quiet=True)] if notes else []),
        blocks.Step(f"Distance to {_training_row(why, worked.row)}", working),
    ]


def _training_row(why: Explanation, row: int) -> str:
    name = shared.file_name(why.origin)
    return f"row {row} of {name}" if name else f"training row {row}"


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
    columns.append(("Distance", "r", "", _distance_texts(distances, why.settings.vote)))
    if (vote := why.worked_vote) and vote.weights:
        for name, numbers in {**vote.factors, "Weight": vote.weights}.items():
            columns.append((name, "r", "", [plain(each, 4) for each in numbers[: len(listed)]]))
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
    brief = spelt_rows(len(why.neighbors) + why.unlisted)
    table = Table(
        head,
        "".join(sides),
        rows,
        brief_rows=brief + (len(columns) > fixed),
        spare_columns=len(columns) - fixed,
        unlisted=why.unlisted + len(why.neighbors) - len(listed),
    )
    notes = ["* Tied for the last place, which they share."] if why.neighbors[-1].tied else []
    if file := shared.file_name(why.origin):
        notes.insert(0, f"Row numbers are those of {file}.")
    content: list[Block] = [table, *(Text(note, quiet=True) for note in notes)]
    if why.unlisted or len(why.neighbors) > brief:
        whole = Message.of(_BY_RADIUS if why.unlisted else _IN_JSON, " lists them all.")
        content.append(Text(shared.worded(whole, why.origin), True, on_page=table.unlisted > 0))
    return content


def _distance_texts(distances: Sequence[float], vote: str) -> list[str]:
    """With the digits that the weights need."""
    detail = max(map(abs, distances))
    if vote == "distance":
        detail = min((each for each in distances if each > 0), default=detail)
    return alike(distances, min(detail, 1) / 10 if vote == "kernel" else detail / 10)


def _bar(share: float) -> Span:
    return Span(share, 0.0, share, (0.0, 1.0))


def _vote(why: Explanation) -> list[Block]:
    if (worked := why.worked_vote) is None:
        return []
    *weights, answer = (blocks.Step(title, lines) for title, lines in worked.sums)
    notes = [Text(note, quiet=True) for note in worked.notes]
    if not why.votes:
        return [answer, *notes]
    columns = {
        "Neighbours": [count(vote.neighbors) for vote in why.votes],
        "Weight": [plain(vote.weight, 4) for vote in why.votes],
        "Share of the vote": [SHARE.number(vote.share) for vote in why.votes],
    }
    if not worked.weights:
        del columns["Weight"]
    rows = [
        Row.of(
            cell_text(vote.label),
            *cells,
            tone="strong" if vote.label == why.prediction else "plain",
            span=_bar(vote.share),
        )
        for vote, *cells in zip(why.votes, *columns.values(), strict=True)
    ]
    head = [why.target or "Class", *columns]
    table = Table(head, "l" + "r" * len(columns), rows, MOST_CLASSES, span_column=len(columns))
    return [*weights, *(notes if weights else ()), table, answer, *_probabilities(why)]


def _probabilities(why: Explanation) -> list[Block]:
    if (calibration := why.calibration) is None:
        return []
    floor, power = calibration.floor, calibration.power
    shares = [(cell_text(vote.label), vote.share) for vote in why.votes]
    raised = [(share + floor) ** power for _, share in shares]
    total = sum(raised) + (absent := calibration.absent) * floor**power
    if absent:
        shares.append((f"each of {absent:,} others" if absent > 1 else "the other class", 0.0))
        raised.append(floor**power)
    rows = [
        Row.of(name, plain(share, 4), plain(own, 4), SHARE.number(own / total))
        for (name, share), own in zip(shares, raised, strict=True)
    ]
    head = [why.target or "Class", "Share", f"(Share + {plain(floor)})^{plain(power)}"]
    note = (
        "Shares become probabilities by the formula that fitted held-out rows best. Each result "
        f"is divided by their sum, {plain(total, 4)}."
    )
    return [Text(note), Table([*head, "Probability"], "lrrr", rows, brief_rows=MOST_CLASSES + 1)]


def _influences(why: Explanation) -> Section:
    if why.image is not None or len(why.influences) < 2:
        return Section("", [])
    saved = [max(one.terms[1] - one.terms[0], 0) for one in why.influences]
    rows = [
        Row.of(
            one.column,
            *(plain(each, 3) for each in (one.terms[1], one.terms[0], own)),
            SHARE.number(one.share),
            span=_bar(one.share),
        )
        for one, own in zip(why.influences[:_MOST_INFLUENCES], saved, strict=False)
    ]
    head = ["Column", "All rows", "Neighbours", "Closer by", "Share"]
    power = why.influences[0].power
    gap = "gap" if power == 1 else _squared(f"gap^{plain(power)}")
    if why.settings.scale == "learned":
        gap = "squared distance"
    note = (
        f"The mean {gap} between this row and others, in one column alone. In all, the "
        f"neighbours are closer by {plain(sum(saved), 3)}."
    )
    table = Table(head, "lrrrr", rows, 5, len(why.influences) - len(rows), span_column=4)
    return Section("Which columns made them near", [table, Text(note, quiet=True)])
