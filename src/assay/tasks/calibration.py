"""How often things happen, among the rows that were given about the same probability."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from assay.base.arrays import Bools, Floats
from assay.catalogue.label_metrics import ACCURACY, PRECISION
from assay.options.evaluation import Options
from assay.results.records import Bin, Calibration
from assay.statistics.calibration import Forecasts, most_surely_off
from assay.statistics.prevalence import class_scales
from assay.summaries.grouping import sum_at
from assay.summaries.rows import Predictions, Rows, places
from assay.summaries.summarise import Design
from assay.tasks.task import KeptRows, Task


def calibration(task: Task, kept: KeptRows, options: Options) -> Calibration | None:
    """Of the positive class's probability; with more classes, of each row's highest."""
    rows, rate = kept.sample.scored_only(), options.prevalence
    scores = rows.models[0].held_out.scores
    if rate is not None:
        scores = {rows.labels[0]: scores[rows.labels[0]]}
    table = np.array(list(scores.values()))
    said, highest = (table[0], 0) if len(table) == 1 else (table.max(axis=0), table.argmax(axis=0))
    happened = rows.truth == places(list(scores), rows.labels)[highest]
    # In each bin the share that happened is the accuracy of always saying that it would.
    always = Predictions(np.zeros(len(rows), np.int8))
    rows = replace(rows, labels=(True, False), truth=(~happened).view(np.int8), models=(always,))
    weights, scales = np.ones(len(rows)) if rows.weights is None else rows.weights, np.ones(2)
    if rate is not None:
        if not (support := sum_at(rows.truth, weights, 2)).all():
            return None
        scales = class_scales(support, rate)

    def bins(edges: Floats, chosen: Bools | None = None) -> list[Bin]:
        if rate is None:
            part = rows if chosen is None else rows.take(np.flatnonzero(chosen))
            by = said if chosen is None else said[chosen]
            return list(task.bins(part, by, edges, ACCURACY, options, kept.design))
        place, scaled = np.searchsorted(edges, said, side="right"), weights * scales[rows.truth]
        masks = [place == at for at in range(len(edges) + 1)] if chosen is None else [chosen]
        filled = (mask for mask in masks if scaled[mask].any())
        return [_restated(task, rows, said, scaled, mask, options, kept.design) for mask in filled]

    count = 10 if len(rows) >= 200 else 5
    found = bins(np.arange(1, count) / count)
    gaps = [abs(float(each.observed) - each.predicted) for each in found]
    error = float(np.average(gaps, weights=[each.support for each in found]))
    forecasts = Forecasts(said, happened, weights, kept.design.counts, rows.clusters, scales)
    off = most_surely_off(forecasts)
    return Calibration(
        tuple(found),
        error,
        kept.sample.labels[0] if len(table) == 1 else None,
        None if off is None else bins(np.empty(0), off)[0],
    )


def _restated(
    task: Task,
    rows: Rows,
    said: Floats,
    scaled: Floats,
    inside: Bools,
    options: Options,
    design: Design,
) -> Bin:
    """At a base rate, the share that happened is the precision of flagging just this bin."""
    flagged = replace(rows, models=(Predictions((~inside).view(np.int8)),))
    model = task.evidence(task.summarise(flagged, Design(design.counts)), options)
    observed = model.needed_for(PRECISION, options.prevalence).estimate(PRECISION)
    values, weights = said[inside], scaled[inside]
    mean = float(np.average(values, weights=weights))
    return Bin(float(values.min()), float(values.max()), mean, float(weights.sum()), observed)
