"""Calibrating the scores before they are judged."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from assay.base.errors import InputError
from assay.base.messages import Message
from assay.base.numbers import count
from assay.base.score_map import UNCHANGED, ScoreMap
from assay.statistics.prevalence import class_scales
from assay.statistics.recalibration import ScoredCases, cross_fitted
from assay.statistics.thresholds import FOLDS
from assay.streaming.run import Dataset
from assay.summaries.grouping import sum_at
from assay.summaries.rows import HELD_OUT, Rows
from assay.tables import Request

_FEWEST_CASES = 10
_NAMES = {
    "platt": "Platt's curve",
    "beta": "a beta curve",
    "isotonic": "an isotonic curve",
}


def calibrated(
    dataset: Dataset, request: Request, read: Callable[[Request], Dataset]
) -> tuple[Dataset, Request]:
    """The rows under their own calibration, and a request that reads them so.

    The curve keeps their order, so it flatters no ranking and no threshold that is then chosen.
    Whatever judges the probabilities themselves is read from folds that were held out of it.
    """
    totals, plan = dataset.totals, dataset.plan
    assert totals is not None
    assert plan is not None
    assert request.calibrate is not None
    rows = totals.sample
    units = rows.positions if rows.clusters is None else rows.clusters
    outcomes = _outcomes(rows, dataset, request)
    curve, held_out = cross_fitted(outcomes, units, request.calibrate, request.seed)
    if np.ptp(curve(outcomes.scores)) == 0:
        raise InputError(
            f"The scores do not rise with the chance of {rows.labels[0]!r}, so they cannot be "
            + Message("calibrated. Check {--positive}, or leave out {--calibrate}.")
        )
    request = replace(request, score_map=curve)
    if totals.complete:
        further = {} if curve.method == UNCHANGED else {HELD_OUT: held_out}
        model = replace(rows.models[0].through(curve), further=further)
        again = dataset.of_rows(replace(rows, models=(model,)))
        assert again.totals is not None
        kept = replace(again.totals, part_names=totals.part_names, weightless=totals.weightless)
        dataset = replace(again, totals=kept, plan=replace(plan, score_map=curve))
    else:
        dataset = read(request)
    notes = (*dataset.origin.notes, _note(curve, None if totals.complete else len(rows)))
    return replace(dataset, origin=replace(dataset.origin, notes=notes)), request


def _outcomes(rows: Rows, dataset: Dataset, request: Request) -> ScoredCases:
    if dataset.score_column is None:
        raise InputError(Message("{--calibrate} needs two classes, and each row's {--score}."))
    if dataset.design.counts:
        raise InputError(Message("{--calibrate} holds cases out, so it needs a row for each."))
    (model,), positive = rows.models, rows.truth == 0
    if request.calibrate == "beta" and not model.probabilities:
        raise InputError(Message("{--calibrate beta} needs probabilities. Try {--calibrate auto}."))
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    units = rows.positions if rows.clusters is None else rows.clusters
    for code, label in enumerate(rows.labels):
        if (cases := len(np.unique(units[(rows.truth == code) & (weights > 0)]))) < _FEWEST_CASES:
            noun = "rows" if rows.clusters is None else "clusters"
            raise InputError(
                Message("{--calibrate} needs at least ")
                + f"{_FEWEST_CASES} {noun} of each class, and {label!r} has {cases}. Add more."
            )
    if request.prevalence is not None:
        scales = class_scales(sum_at(rows.truth, weights, 2), request.prevalence)
        weights = weights * scales[rows.truth]
    return ScoredCases(model.scores[rows.labels[0]], positive, weights, model.probabilities)


def _note(curve: ScoreMap, sampled: int | None) -> str:
    if curve.method == UNCHANGED:
        return "No calibration fits better than the scores as they are, so they were kept."
    said = f"Calibrated the scores by {_NAMES[curve.method]}. A threshold is on its scale. "
    if sampled:
        return f"{said}It was fitted to {count(sampled)} rows, too few of them all to flatter it."
    return f"{said}Each row's probability is judged as the other {FOLDS - 1} tenths would fit it."
