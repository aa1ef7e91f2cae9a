"""The parts of a report that only sets of labels have."""

from __future__ import annotations

import numpy as np

from assay.base.numbers import count, plain
from assay.catalogue.formula import PerRow
from assay.catalogue.label_metrics import F1, PRECISION, RECALL
from assay.catalogue.score_metrics import AVERAGE_PRECISION, ROC_AUC
from assay.reports.blocks import Block, Figure, Figures, Row, Section, Table, Text
from assay.reports.layout.classes import weakest_first
from assay.reports.layout.worked import shortened, term_of, weights_note
from assay.results.evaluation import Evaluation
from assay.summaries.label_counts import SetSizes
from assay.tasks.multilabel import set_text

# What a row adds to each sum over the rows, by the sum's name.
ROW_TERMS = {
    "exact": "Exact",
    "row_precision": "Precision",
    "row_recall": "Recall",
    "row_f1": "F1",
}


def labels_section(result: Evaluation) -> Section:
    known = result.classes[0].metrics
    shown = (F1, RECALL, PRECISION, ROC_AUC) if F1.name in known else (ROC_AUC, AVERAGE_PRECISION)
    section = weakest_first(result, [each.name for each in shown if each.name in known])
    if F1.name not in known:
        return section
    caption = (
        "Each dot is a label, larger where it has more cases. Labels to the left are missed, and "
        "those low down are given wrongly. One that is never predicted is drawn at 0%."
    )
    figure = Figure("labels", result, "Precision and recall of each label", caption)
    return Section(section.title, [*section.blocks, Figures([figure])])


def row_workings(result: Evaluation) -> list[Block]:
    """The first rows' labels, and what each adds to the totals."""
    scored = result.scored_rows
    assert scored is not None
    assert scored.sets is not None
    places = shortened(len(scored.row_numbers))
    sets = scored.sets.take(np.array([at for at in places if at is not None]))
    assert sets.pred is not None
    sizes, shown, rows = SetSizes.of(sets), iter(range(len(places))), []
    values = [each(sizes) for each in row_sums_of(result).values()]
    for place in places:
        if place is None:
            rows.append(Row.of(*["..."] * (4 + len(values))))
            continue
        at = next(shown)
        labels = (set_text(side.of_row(at)) for side in (sets.truth, sets.pred))
        worked = (plain(float(each[at]), 4) for each in (sizes.hits, *values))
        rows.append(Row.of(scored.row_name(place), *labels, *worked))
    totals = (plain(term_of(result, name), 5) for name in ROW_TERMS)
    hits = count(float(np.sum(result.terms.per_class["tp"])))
    rows.append(Row.of("Total", "", "", hits, *totals, tone="strong"))
    note = (
        "A row's precision is its right labels over those predicted, and its recall is the same "
        "over the true ones. Its F1 is twice them over the two together. 0 / 0 counts as 0."
    )
    note += weights_note(result)
    head = ["Row", "Actually", "Predicted", "Right", *ROW_TERMS.values()]
    return [Table(head, "rll" + "r" * (1 + len(values)), rows), Text(note, quiet=True)]


def row_sums_of(result: Evaluation) -> dict[str, PerRow]:
    found = {k: v for name in result.metrics for k, v in result.catalogue[name].row_sums.items()}
    return {name: found[name] for name in ROW_TERMS}
