"""Wider margins, where a few heavy rows or large clusters decide and fare unlike the rest."""

from dataclasses import replace

import numpy as np

from assay.statistics.constants import UNEVEN_WIDENING
from assay.statistics.model import ModelEvidence
from assay.statistics.weights import few_are_heavy, go_together
from assay.streaming.totals import SAMPLED_ROWS
from assay.summaries.parts import held
from assay.summaries.tally import Tally
from assay.tasks.task import KeptRows, Task


def widened(model: ModelEvidence, task: Task, kept: KeptRows | None) -> ModelEvidence:
    uneven = _of_clusters(model, task) if model.summary.clustered else _of_rows(task, kept)
    if model.settings.published or not uneven:
        return model
    return replace(model, settings=replace(model.settings, widening=UNEVEN_WIDENING))


def _of_clusters(model: ModelEvidence, task: Task) -> bool:
    assert model.summary.units is not None
    sizes = held(model.parts, Tally)[0].by("unit", len(model.summary.units))
    metrics = (each for each in (task.usual_metric, *model.offered) if model.about(each))
    if not few_are_heavy(sizes) or (metric := next(metrics, None)) is None:
        return False
    # A cluster's pull is its size over that of the rest, times how far its own value lies.
    pulls = model.needed_for(metric).residuals(metric) * (sizes.sum() - sizes)
    return go_together(sizes, pulls / sizes.clip(min=1e-300), np.sqrt(sizes))


def _of_rows(task: Task, kept: KeptRows | None) -> bool:
    if kept is None or kept.design.counts:
        return False
    rows = kept.sample
    # Among few of the rows a few are always the heaviest.
    if not kept.complete and len(rows) < SAMPLED_ROWS:
        return False
    if rows.weights is None or not few_are_heavy(rows.weights):
        return False
    return go_together(rows.weights, task.row_losses(rows, rows.models[0]), np.ones(len(rows)))
