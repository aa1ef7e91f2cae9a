"""Right and wrong by class: the confusion matrix, and each class's metrics."""

from collections.abc import Sequence

import numpy as np

from assay.base.numbers import SHARE, count
from assay.base.text import label_text, quoted, sentence
from assay.catalogue.label_metrics import F1, PRECISION, RECALL
from assay.reports.blocks import Block, Figure, Figures, Place, Row, Section, Table, Text
from assay.reports.layout import shared
from assay.reports.layout.matrix import exercise_matrix, own_matrix
from assay.reports.layout.metrics import caveats
from assay.reports.layout.slider import slider_blocks
from assay.results.evaluation import Evaluation, is_cross_fitted, is_exercise, notation
from assay.tasks.registry import TASKS

_READ_AT_A_GLANCE = 3
_MOST_CLASSES_LISTED = 100
_HONEST = "These are the counts of the honest estimate, which allows for choosing the threshold."


def matrix_sections(result: Evaluation) -> list[Section]:
    """The slider is the confusion matrix, where that was counted at the threshold in use."""
    cells, apart = result.cells, slider_blocks(result)
    if cells is None:
        return [Section("Try a threshold", apart, "page")]
    content: list[Block] = []
    many = (matrix := own_matrix(result)) is None
    if matrix and not exercise_matrix(result):
        content = [matrix]
        if is_cross_fitted(result):
            content.append(Text(_HONEST, quiet=True))
        elif apart and result.threshold is not None:
            content, apart = apart, []
    caption = (
        "Each row is an actual class, and each mark the share of it that was predicted as that "
        "column's class. Blue, on the diagonal, is right. Orange is wrong."
    )
    content.append(Figures([Figure("confusion", result, "All classes", caption, many, many)]))
    if cells.classes > _READ_AT_A_GLANCE and result.confused_pairs:
        content.append(_confused_pairs(result))
    place: Place = "folded" if is_exercise(result) else "page"
    return [Section("Right and wrong", content), Section("Try a threshold", apart, place)]


def _confused_pairs(result: Evaluation) -> Table:
    rows = [
        Row.of(
            label_text(pair.actual),
            label_text(pair.predicted),
            count(pair.count),
            SHARE.number(pair.share),
        )
        for pair in result.confused_pairs
    ]
    head = ["Often confused", "Taken for", "Cases", "Of the class"]
    cells = result.cells
    assert cells is not None
    unlisted = np.count_nonzero(cells.weight[cells.actual != cells.predicted]) - len(rows)
    whole = shared.whole_in(result.origin, what="the whole matrix")
    return Table(head, "llrr", rows, brief_rows=3, unlisted=max(0, int(unlisted)), whole=whole)


def classes_section(result: Evaluation) -> Section:
    return weakest_first(result, [RECALL.name, PRECISION.name, F1.name])


def weakest_first(result: Evaluation, names: Sequence[str]) -> Section:
    """Each class's metrics, in the order of the first. A class with no cases comes last."""
    lead, noun = result.catalogue[names[0]], TASKS[result.task].class_noun
    ranked = sorted(
        result.classes, key=lambda each: (not each.support, -shared.badness(each[lead.name], lead))
    )
    listed = ranked[:_MOST_CLASSES_LISTED]
    axis = shared.axis_for((item[lead.name] for item in listed), limits=(0.0, 1.0))
    rows = [
        Row.of(
            label_text(item.label),
            count(item.support),
            *(shared.estimate_cell(item.metrics[n], notation(result, n)) for n in names),
            span=shared.span(item[lead.name], axis),
        )
        for item in listed
    ]
    titles = [result.catalogue[name].title for name in names]
    table = Table(
        [sentence(noun), "Cases", *titles],
        "lr" + "r" * len(names),
        rows,
        brief_rows=len(rows) if len(rows) <= 6 else 5,
        unlisted=len(ranked) - len(listed),
        spare_columns=len(names) - 1,
        span_column=2,
        whole=shared.whole_in(result.origin),
    )
    notes = [
        note
        for item in listed
        for note in caveats(result, item.metrics, names, f" of {quoted(item.label)}")
    ]
    remarks = [shared.interval_note(result.confidence), *shared.a_few(notes)]
    if any(need.scope and "=" not in need.scope for need in result.requirements):
        remarks.append(shared.NOT_DECIDING)
    figure = Figure("classes", (table, lead.notation()), f"By {noun}", "", on_page=False)
    return Section(f"By {noun}, weakest first", [table, *remarks, Figures([figure])])
