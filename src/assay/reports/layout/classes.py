"""Right and wrong by class: the confusion matrix, its slider, and each class's metrics."""

from collections.abc import Sequence

import numpy as np

from assay.base.arrays import Floats
from assay.base.numbers import SHARE, count, threshold_text
from assay.base.text import label_text, quoted, sentence
from assay.catalogue.label_metrics import F1, PRECISION, RECALL, SPECIFICITY
from assay.catalogue.metric import Shown
from assay.reports import blocks
from assay.reports.blocks import Block, Figure, Figures, Matrix, MatrixCell, Row, Section, Table
from assay.reports.layout import shared
from assay.reports.layout.metrics import caveats
from assay.results.evaluation import Evaluation, notation
from assay.results.records import Sweep
from assay.tasks.binary import DEFAULT_THRESHOLD
from assay.tasks.registry import TASKS

# More classes than this are drawn as a picture.
_MOST_IN_MATRIX = 12
_READ_AT_A_GLANCE = 3
_MOST_CLASSES_LISTED = 100
_NOT_HELD_OUT = (
    "In the rest of this page each case is judged at a threshold chosen without it. Here all are "
    "counted at one threshold, which flatters the one that was chosen on them."
)


def matrix_sections(result: Evaluation) -> list[Section]:
    """The slider is the confusion matrix, where that was counted at one threshold."""
    sweep, cells = result.sweep, result.cells
    slider = _slider(result, sweep) if sweep is not None and len(sweep.thresholds) > 1 else None
    if cells is None:
        return [Section("Try a threshold", [slider] if slider else [], "page")]
    content: list[Block] = []
    apart: list[Block] = []
    if not (many := cells.classes > _MOST_IN_MATRIX):
        labels = [label_text(label) for label in result.labels]
        matrix = _matrix(cells.dense().astype(np.float64), labels, result.positive is not None)
        content = [matrix]
        if slider and result.threshold_choice and result.threshold_choice.cross_fitted:
            apart = [blocks.Text(_NOT_HELD_OUT, quiet=True), slider]
        elif slider and result.threshold is None:
            apart = [slider]
        elif slider:
            content = [slider]
    caption = (
        "Each mark is a pair of an actual and a predicted class. "
        "Right answers lie on the diagonal; stronger marks hold more of their row."
    )
    content.append(Figures([Figure("confusion", result, "All classes", caption, many, many)]))
    if cells.classes > _READ_AT_A_GLANCE and result.confused_pairs:
        content.append(_confused_pairs(result))
    return [Section("Right and wrong", content), Section("Try a threshold", apart, "page")]


def _matrix(counts: Floats, labels: Sequence[str], named: bool) -> Matrix:
    names = iter(blocks.CELL_NAMES.items() if named else ())
    cells = [
        [
            MatrixCell(count(value), actual == predicted, share, *next(names, ("", "")))
            for predicted, (value, share) in enumerate(zip(row, _shares(row), strict=True))
        ]
        for actual, row in enumerate(counts)
    ]
    return Matrix(labels, cells)


def _shares(counts: Floats) -> list[float]:
    """Each count as a share of its row, to set the depth of a colour."""
    total = counts.sum(axis=0)
    shares: list[float] = (counts / np.where(total > 0, total, 1)).tolist()
    return shares


def _slider(result: Evaluation, sweep: Sweep) -> blocks.Slider:
    counts = np.array([sweep.counts[cell] for cell in blocks.CELL_NAMES], np.float64)
    texts = {"threshold": [threshold_text(value) for value in sweep.thresholds]}
    texts |= {cell: [count(value) for value in sweep.counts[cell]] for cell in blocks.CELL_NAMES}
    offered = dict.fromkeys([RECALL.name, PRECISION.name, SPECIFICITY.name, *sweep.metrics])
    names = [name for name in offered if Shown.SLIDER in result.catalogue[name].shown]
    for name in names:
        written = notation(result, name)
        texts[name] = [written.number(value) for value in sweep.metrics[name].tolist()]
    if result.threshold is None:
        middle = sweep.thresholds[len(sweep.thresholds) // 2]
        first = DEFAULT_THRESHOLD if result.calibration else middle
        judged = "the ranking alone" if result.cells is None else "the model's own choice of class"
        at_start = moved = f"Only a trial. The rest of this page judges {judged}."
    else:
        first = result.threshold
        at_start = "This is the threshold in use. Move the slider to try another."
        moved = f"Only a trial. The rest of this page is for {threshold_text(result.threshold)}."
    start = int(np.abs(sweep.thresholds - first).argmin())
    shares = np.round([*_shares(counts[:2]), *_shares(counts[2:])], 3).tolist()
    labels = [label_text(label) for label in result.labels]
    return blocks.Slider(
        matrix=_matrix(counts[:, start].reshape(2, 2), labels, named=True),
        readings=[(name, result.catalogue[name].title) for name in names],
        texts=texts,
        shares=dict(zip(blocks.CELL_NAMES, shares, strict=True)),
        start=start,
        at_start=at_start,
        moved=moved,
    )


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
    return Table(head, "llrr", rows, brief_rows=3)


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
