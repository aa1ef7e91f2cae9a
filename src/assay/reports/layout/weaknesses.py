"""Where a model does badly: subgroups, weak segments and the worst rows."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from assay.base.numbers import SHARE, Notation, alike, count, counted, p_value_text
from assay.base.text import label_text, quoted, sentence
from assay.catalogue.bounds_metrics import COVERAGE
from assay.catalogue.metric import Gap, Metric
from assay.catalogue.set_metrics import SUBSET_ACCURACY
from assay.reports.blocks import Block, Figure, Figures, Row, Section, Table, Text
from assay.reports.layout import shared
from assay.reports.layout.metrics import caveats, main_names
from assay.reports.layout.periods import periods_section
from assay.results.evaluation import Evaluation, is_cross_fitted, is_exercise, notation
from assay.results.records import Slice, WorstRow
from assay.summaries.label_counts import SetSizes
from assay.tables import matches
from assay.tasks.registry import TASKS

# Up to this many subgroups keep their own order, which for ranges means something.
_FEW_SUBGROUPS = 10
_MOST_SUBGROUPS = 60
_AT_CHOSEN_THRESHOLD = (
    "Subgroups are counted at the chosen threshold itself, so they look a little better than the "
    "honest estimate for all the rows."
)
_SCORE = Notation(landmarks=(1.0,))


def _by_column(result: Evaluation) -> Iterator[tuple[str, list[Slice], list[str]]]:
    """Each column's subgroups, and the metrics to show for them."""
    by_column: dict[str, list[Slice]] = {}
    for part in result.slices:
        by_column.setdefault(part.column, []).append(part)
    for column, parts in by_column.items():
        required = [need.metric for need in result.requirements]
        gaps = (result.catalogue[name] for name in result.metrics)
        apart = [m.of.name for m in gaps if isinstance(m, Gap) and matches(m.column, [column])]
        wanted = dict.fromkeys((*apart, result.conclusion.metric, *required, *main_names(result)))
        yield column, parts, [n for n in wanted if all(n in part.metrics for part in parts)][:2]


def subgroup_sections(result: Evaluation) -> Iterator[Section]:
    for index, (column, parts, names) in enumerate(_by_column(result)):
        if names and result.time and column == result.time.column:
            yield periods_section(result, parts, names)
        elif names:
            figure = f"subgroups[{column}]" if index else "subgroups"
            yield _subgroups(result, column, parts, names, figure)


def weakest_subgroups(result: Evaluation) -> str:
    """For the first screen. A column that the verdict or the next step names has had its say."""
    required = " ".join(need.scope + need.metric for need in result.requirements)
    required += result.conclusion.next_step
    # Some period or fold is always the weakest, and is no kind of case to beware of.
    passing = {result.time.column} if result.time else set()
    if result.evidence[0].settings.folds:
        passing.add(result.origin.columns.get("fold", "fold"))
    said = (
        _weakest(result, parts, result.catalogue[names[0]])
        for column, parts, names in _by_column(result)
        if names and column not in passing
        if f"{column}=" not in required and f"[{column}]" not in required
    )
    return " ".join(filter(None, said))


def _weakest(result: Evaluation, parts: list[Slice], metric: Metric) -> str:
    name, numbers = metric.name, notation(result, metric.name)
    parts = [part for part in parts if part.metrics[name].value is not None]
    if len({part.metrics[name].value for part in parts}) < 2 or metric.better == "neither":
        return ""
    weakest = min(parts, key=lambda part: _weakest_first(part, metric))
    worst = max(parts, key=lambda part: shared.badness(part.metrics[name], metric))
    # The weakest of those with enough rows may still be better than the whole.
    whole = result.metrics.get(name)
    if whole and shared.badness(weakest.metrics[name], metric) < shared.badness(whole, metric):
        weakest = worst

    def size(part: Slice) -> str:
        return counted(part.support, TASKS[result.task].row_noun)

    estimate, thin = weakest.metrics[name], ", too few to be sure" if weakest.thin else ""
    said = (
        f"Where {weakest.column} is {quoted(label_text(weakest.value))} ({size(weakest)}{thin}), "
        f"{metric.in_sentence} is {numbers.value(estimate)}"
    )
    if estimate.low is not None and estimate.high is not None:
        said += f" (likely {numbers.interval(estimate)})"
    if worst.metrics[name].value == estimate.value:
        return f"{said}."
    return f"{said}. {quoted(label_text(worst.value))} looks worse, but has only {size(worst)}."


def _subgroups(
    result: Evaluation, column: str, parts: list[Slice], names: list[str], figure: str
) -> Section:
    lead, many = result.catalogue[names[0]], len(parts) > _FEW_SUBGROUPS
    if many:
        parts = sorted(parts, key=lambda part: _weakest_first(part, lead))
    listed = parts[:_MOST_SUBGROUPS]
    overall = result.metrics[lead.name].value if lead.name in result.metrics else None
    mark_title = "all rows"
    if lead.name == COVERAGE.name and result.level is not None:
        overall, mark_title = result.level, "intended"
    # A thin subgroup's interval may be huge, and should not squeeze the others.
    scaled = [part.metrics[lead.name] for part in listed if not part.thin or lead.unit == "share"]
    points = [part.metrics[lead.name].value for part in listed]
    axis = shared.axis_for(scaled, overall, *points, limits=lead.range)
    rows = [
        Row.of(
            label_text(part.value),
            count(part.support) + ("*" if part.thin else ""),
            *(shared.estimate_cell(part.metrics[n], notation(result, n)) for n in names),
            tone="thin" if part.thin else "plain",
            span=shared.span(part.metrics[lead.name], axis, overall),
        )
        for part in listed
    ]
    table = Table(
        [column, shared.rows_title(result), *(result.catalogue[name].title for name in names)],
        "lr" + "r" * len(names),
        rows,
        brief_rows=6 if many else None,
        unlisted=len(parts) - len(listed),
        spare_columns=len(names) - 1,
        span_column=2,
        mark_title=mark_title,
        whole=shared.whole_in(result.origin),
    )
    notes = [
        note
        for part in listed
        for note in caveats(result, part.metrics, names, f" for {quoted(label_text(part.value))}")
    ]
    blocks: list[Block] = [table, shared.interval_note(result.confidence)]
    if any(part.thin for part in listed):
        seen = any(part.thin for part in listed[: table.brief_rows])
        blocks.append(Text("* Too few cases to conclude much.", quiet=True, brief=seen))
    if any(f"{column}=" in need.scope for need in result.requirements):
        blocks.append(shared.NOT_DECIDING)
    if is_cross_fitted(result):
        blocks.append(Text(_AT_CHOSEN_THRESHOLD, quiet=True))
    drawing = Figure(figure, (table, lead.notation()), f"By {column}", "", on_page=False)
    title = f"By {column}, weakest first" if many else f"By {column}"
    return Section(title, [*blocks, *shared.a_few(notes), Figures([drawing])])


def _weakest_first(part: Slice, metric: Metric) -> tuple[bool, float]:
    return part.thin, -shared.badness(part.metrics[metric.name], metric)


def segments_section(result: Evaluation) -> Section:
    title, segments = "Weak segments", result.weak_segments
    if segments is None:
        return Section(title, [])
    if not segments:
        return Section(title, [Text("No segment is worse than chance would explain.")])
    measure = segments[0].measure
    written = partial(TASKS[result.task].write_measure, result)
    rows = [
        Row.of(
            segment.description,
            count(segment.support),
            written(segment.inside),
            written(segment.outside),
            p_value_text(segment.p_value, result.confidence),
        )
        for segment in segments
    ]
    head = ["Segment", shared.rows_title(result), sentence(measure), "Elsewhere", "p-value"]
    note = Text("The p-values allow for the number of segments searched.", quiet=True)
    table = Table(head, "lrrrr", rows, brief_rows=5, whole=shared.whole_in(result.origin))
    return Section(title, [table, note])


def mistakes_section(result: Evaluation) -> Section:
    worst = result.worst_rows
    columns = {"Actually": ("l", [label_text(row.actual) for row in worst])}
    if result.sweep is None:
        columns["Predicted"] = ("l", [label_text(row.predicted) for row in worst])
    else:
        columns["Score"] = ("r", [_SCORE.number(float(row.predicted)) for row in worst])
    # Without scores every wrong label is as wrong as any other.
    title = "The most confident mistakes" if result.curves else "Some mistakes"
    table = shared.worst_table(result, _rows_table(worst, columns), _mistakes(result))
    return Section(title, [table] if worst else [], "page")


def _mistakes(result: Evaluation) -> int | None:
    cells, rows = result.cells, result.scored_rows
    if cells is not None and result.rows.weight is None:
        return int(cells.weight[cells.actual != cells.predicted].sum())
    if result.rows.weight is None and SUBSET_ACCURACY.name in result.metrics:
        return round(result.rows.used * (1 - float(result[SUBSET_ACCURACY.name])))
    if rows and rows.complete and rows.sets is not None:
        return int((SetSizes.of(rows.sets).wrong > 0).sum())
    if rows and rows.complete and rows.predicted is not None:
        return int((rows.predicted != rows.actual).sum())
    return None


def wrong_labels_section(result: Evaluation) -> Section:
    worst = result.worst_rows
    columns = {
        "Actually": ("l", [label_text(row.actual) for row in worst]),
        "Predicted": ("l", [label_text(row.predicted) for row in worst]),
        "Wrong": ("r", [count(row.loss) for row in worst]),
    }
    table = shared.worst_table(result, _rows_table(worst, columns), _mistakes(result))
    return Section("The rows with the most wrong labels", [table] if worst else [], "page")


def worst_rows_section(result: Evaluation) -> Section:
    # An exercise's arithmetic has every row.
    if not (worst := result.worst_rows) or is_exercise(result):
        return Section("", [])
    predicted = [float(row.predicted) for row in worst]
    numbers = {"Value": predicted}
    if actual := [float(row.actual) for row in worst if row.actual is not None]:
        errors = [ours - true for ours, true in zip(predicted, actual, strict=True)]
        numbers = {"Actual": actual, "Predicted": predicted, "Error": errors}
        if result.scored_rows and result.scored_rows.predicted is None:
            numbers = {"Actual": actual, "Nearest bound": predicted, "Error": errors}
    detail = max(map(abs, numbers.get("Error", predicted)))
    columns = {title: ("r", alike(values, detail)) for title, values in numbers.items()}
    # Such as the 0s among rights and wrongs, which are no worse than the rest of them.
    tied = len(worst) > 1 and len({row.loss for row in worst}) == 1
    rows, total = result.scored_rows, None
    if tied and not actual and rows and rows.complete:
        total = int((np.asarray(rows.predicted) == predicted[0]).sum())
    blocks: list[Block] = [shared.worst_table(result, _rows_table(worst, columns), total)]
    if (share := result.error_share) is not None:
        cause = "worst row causes" if share.rows == 1 else f"worst {share.rows:,} rows cause"
        blocks.insert(0, Text(f"The {cause} {SHARE.number(share.share)} of the squared error."))
    if tied:
        return Section("Some of the worst rows", blocks, "page")
    return Section("The worst rows", blocks)


def _rows_table(worst: Sequence[WorstRow], outcomes: dict[str, tuple[str, list[str]]]) -> Table:
    """`outcomes` has the alignment and the texts of each further column."""
    columns = {"Row": ("l", [str(row.row) for row in worst])}
    if any(row.part for row in worst):
        columns["File"] = ("l", [row.part or "" for row in worst])
    if any(row.id is not None for row in worst):
        columns["Id"] = ("l", [label_text(row.id) for row in worst])
    columns |= outcomes
    rows = [Row.of(*cells) for cells in zip(*(texts for _, texts in columns.values()), strict=True)]
    return Table(list(columns), "".join(side for side, _ in columns.values()), rows)
