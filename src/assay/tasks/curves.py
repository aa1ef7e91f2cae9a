"""What happens as the threshold moves: ROC and precision-recall curves, and the sweep."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.base.labels import Label
from assay.catalogue.areas import at_or_above
from assay.catalogue.label_metrics import COST
from assay.catalogue.metric import LabelMetric, NetBenefit
from assay.options.evaluation import Options
from assay.results.records import Curve, Sweep
from assay.statistics.model import ModelEvidence
from assay.statistics.thresholds import best_threshold, terms_at_levels, threshold_at
from assay.summaries.ranks import Ranks

_CURVE_POINTS = 2000
_SWEEP_POINTS = 100


def curves(model: ModelEvidence) -> dict[str, tuple[Curve, ...]]:
    if model.ranks is None:
        return {}
    labels = model.summary.labels
    return curves_of([(labels[code], ranks, code) for code, ranks in model.ranks.ranks.items()])


def curves_of(scored: Sequence[tuple[Label, Ranks, int]]) -> dict[str, tuple[Curve, ...]]:
    """Each class comes with its ranks, and with the `truth` that its own rows have there."""
    roc, precision_recall = [], []
    most = max(ceil(_CURVE_POINTS / max(len(scored), 1)), 100)
    for label, ranks, code in scored:
        own = ranks.tally.keys["truth"] == code
        caught, alarms = (at_or_above(ranks.at_levels(side))[::-1] for side in (own, ~own))
        if not (caught[-1] and alarms[-1]):
            continue
        kept = _evenly(caught / caught[-1] + alarms / alarms[-1], most)
        recall, thresholds = caught[kept] / caught[-1], np.append(np.inf, ranks.values[::-1][kept])
        precision = caught[kept] / (caught[kept] + alarms[kept])
        rate, recall = np.append(0.0, alarms[kept] / alarms[-1]), np.append(0.0, recall)
        roc.append(Curve(label, rate, recall, thresholds))
        precision_recall.append(Curve(label, recall, np.append(1.0, precision), thresholds))
    return {"roc": tuple(roc), "precision_recall": tuple(precision_recall)} if roc else {}


def sweep(model: ModelEvidence, threshold: float | None, options: Options) -> Sweep | None:
    if model.ranks is None:
        return None
    ranks = model.ranks.ranks[0]
    levels = _evenly(np.cumsum(ranks.at_levels()), _SWEEP_POINTS)
    stops = [threshold_at(ranks, int(level)) for level in levels]
    if model.losses:
        stops += [] if ranks.cut else [step / 100 for step in range(101)]
        stops += [] if ranks.pin is None else [ranks.pin]
    cheapest = best_threshold(model, COST, options.prevalence) if options.cost else None
    thresholds = np.unique([*stops, *(each for each in (threshold, cheapest) if each is not None)])
    at = np.searchsorted(ranks.values, thresholds)
    terms = terms_at_levels(ranks, model.settings, at=at)
    costs = None
    if options.cost and COST.formula:
        costs = COST.formula(terms_at_levels(ranks, model.settings, None, options.prevalence, at))
    labelled = model.at(float(thresholds[0]))
    swept = (m for m in labelled.offered if not isinstance(m, NetBenefit))
    formulas = {m.name: m.formula_for(2) for m in swept if isinstance(m, LabelMetric)}
    return Sweep(
        thresholds,
        {cell: np.asarray(terms.values[cell]) for cell in ("tp", "fn", "fp", "tn")},
        {name: formula(terms) for name, formula in formulas.items() if formula},
        costs,
        cheapest,
    )


def _evenly(progress: Floats, most: int) -> Ints:
    """Indexes at even steps of a rising quantity, with both ends; all, if there are few."""
    if len(progress) <= most:
        return np.arange(len(progress))
    steps = np.searchsorted(progress, np.linspace(0, progress[-1], most))
    return np.unique(np.append(steps.clip(max=len(progress) - 1), len(progress) - 1))
