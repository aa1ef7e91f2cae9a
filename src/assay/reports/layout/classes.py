"""Right and wrong by class: natural frequencies, the confusion matrix and its slider."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from assay.base.arrays import Floats
from assay.evaluation.parts import Sweep
from assay.evaluation.results import Evaluation
from assay.inference.estimate import Estimate
from assay.measures.catalogue import METRICS
from assay.reports import blocks
from assay.reports.blocks import Block, Figure, Figures, Matrix, MatrixCell, Row, Section, Table
from assay.reports.layout import shared
from assay.reports.layout.metrics import caveats
from assay.reports.numbers import SHARE, Notation, count, threshold_text
from assay.reports.text import label_text, quoted
from assay.tables.batch import Label

_CELLS = {
    "tp": "true positives",
    "fn": "false negatives",
    "fp": "false positives",
    "tn": "true negatives",
}
_ON_SLIDER = (
    "recall",
    "precision",
    "specificity",
    "accuracy",
    "f1",
    "flagged",
    "cost",
    "cost_total",
)
# More classes than this are drawn as a picture.
_MOST_IN_MATRIX = 12
_MOST_CLASSES_LISTED = 100
_NOT_HELD_OUT = (
    "In the rest of this page each case is judged at a threshold chosen without it. Here all are "
    "counted at one threshold, which flatters the one that was chosen on them."
)


def frequencies_section(result: Evaluation) -> Section:
    if result.task == "binary" and len(result.labels) == 2:
        positive, negative = (_cases(result, label) for label in result.labels)
        groups = [
            ("recall", positive, "caught", "missed"),
            ("specificity", negative, "rightly cleared", "falsely flagged"),
            ("precision", "cases that it flags", "rightly flagged", "false alarms"),
        ]
    else:
        groups = [("accuracy", "cases", "given the right class", "given a wrong class")]
    items = [
        _frequency(value, result.baseline.get(name), *words)
        for name, *words in groups
        if name in result.metrics and (value := result.metrics[name].value) is not None
    ]
    note = blocks.Text(f"Doing nothing means {result.baseline_description}.", quiet=True)
    return Section("In plain numbers", [blocks.Frequencies(items), note] if items else [], "page")


def _cases(result: Evaluation, label: Label) -> str:
    column = result.origin.columns.get("truth")
    if column and not isinstance(label, str):
        return f"cases where {column} is {label}"
    return f"cases that are {quoted(label)}"


def _frequency(
    share: float, baseline: float | None, group: str, right: str, wrong: str
) -> blocks.Frequency:
    # Out of enough cases that neither the right nor the wrong ones round away.
    rarer = min(share, 1 - share)
    base = 100 if rarer < 1e-12 else max(100, 10 ** math.ceil(math.log10(0.51 / rarer)))
    good = math.floor(share * base + 0.5)
    dots = good if base == 100 else min(99, max(1, round(share * 100)))

    def said(number: int, what: str) -> str:
        if number != 1:
            return f"{number:,} are {what}"
        return "1 is a false alarm" if what == "false alarms" else f"1 is {what}"

    idle = "" if baseline is None else said(math.floor(baseline * base + 0.5), right)
    return blocks.Frequency(
        f"Of {base:,} {group}", said(good, right), said(base - good, wrong), dots, idle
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
        matrix = _matrix(cells.dense().astype(np.float64), labels, result.task == "binary")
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
    if result.task == "multiclass" and result.confused_pairs:
        content.append(_confused_pairs(result))
    return [Section("Right and wrong", content), Section("Try a threshold", apart, "page")]


def _matrix(counts: Floats, labels: Sequence[str], named: bool) -> Matrix:
    names = iter(_CELLS.items()) if named and len(labels) == 2 else iter(())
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
    counts = np.array([sweep.counts[cell] for cell in _CELLS], np.float64)
    texts = {"threshold": [threshold_text(value) for value in sweep.thresholds]}
    texts |= {cell: [count(value) for value in sweep.counts[cell]] for cell in _CELLS}
    names = [name for name in _ON_SLIDER if name in sweep.metrics]
    for name in names:
        written = shared.notation(result, name)
        texts[name] = [written.number(value) for value in sweep.metrics[name].tolist()]
    if result.threshold is None:
        start = int(np.abs(sweep.thresholds - _middle(result, sweep)).argmin())
        judged = "the ranking alone" if result.cells is None else "the predicted classes given"
        at_start = moved = f"Only a trial. The rest of this page judges {judged}."
    else:
        start = int(np.abs(sweep.thresholds - result.threshold).argmin())
        at_start = "This is the threshold in use. Move the slider to try another."
        moved = f"Only a trial. The rest of this page is for {threshold_text(result.threshold)}."
    shares = np.round([*_shares(counts[:2]), *_shares(counts[2:])], 3).tolist()
    labels = [label_text(label) for label in result.labels]
    return blocks.Slider(
        matrix=_matrix(counts[:, start].reshape(2, 2), labels, named=True),
        readings=[(name, METRICS[name].title) for name in names],
        texts=texts,
        shares=dict(zip(_CELLS, shares, strict=True)),
        start=start,
        at_start=at_start,
        moved=moved,
    )


def _middle(result: Evaluation, sweep: Sweep) -> float:
    return 0.5 if "brier" in result else float(sweep.thresholds[len(sweep.thresholds) // 2])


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
    head = ["Most confused: actually", "Taken for", "Cases", "Share of the class"]
    return Table(head, "llrr", rows, brief_rows=3)


def classes_section(result: Evaluation) -> Section:
    if result.task != "multiclass" or not result.classes:
        return Section("", [])
    names = [name for name in ("recall", "precision", "f1") if name in result.classes[0].metrics]
    names = names or list(result.classes[0].metrics)[:2]
    if not names:
        return Section("", [])

    def first(metrics: Mapping[str, Estimate]) -> float:
        return math.inf if (value := metrics[names[0]].value) is None else value

    ranked = sorted(result.classes, key=lambda item: first(item.metrics))
    listed = ranked[:_MOST_CLASSES_LISTED]
    axis = shared.axis_for((item.metrics[names[0]] for item in listed), limits=(0.0, 1.0))
    rows = [
        Row.of(
            label_text(item.label),
            count(item.support),
            *(shared.estimate_cell(item.metrics[n], shared.notation(result, n)) for n in names),
            span=shared.span(item.metrics[names[0]], axis),
        )
        for item in listed
    ]
    titles = [METRICS[name].title for name in names]
    table = Table(
        ["Class", "Cases", *titles],
        "lr" + "r" * len(names),
        rows,
        brief_rows=len(rows) if len(rows) <= 6 else 5,
        unlisted=len(ranked) - len(listed),
        span_column=2,
    )
    notes = [
        note
        for item in listed
        for note in caveats(item.metrics, names, f" of {quoted(item.label)}")
    ]
    figure = Figure("classes", (table, Notation.of(names[0])), "By class", "", on_page=False)
    return Section("By class, weakest first", [table, *shared.a_few(notes), Figures([figure])])
