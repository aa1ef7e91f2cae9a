"""Decision curve analysis (Vickers and Elkin, 2006)."""

from __future__ import annotations

from typing import Any

import numpy as np

from assay.results.evaluation import Evaluation
from assay.results.records import DecisionCurve
from assay.statistics.model import ModelEvidence
from assay.statistics.thresholds import terms_at_levels
from assay.summaries.ranks import Ranks

_THRESHOLDS = np.arange(1, 100) / 100


def decision_curve(model: ModelEvidence, prevalence: float | None) -> DecisionCurve | None:
    if model.losses is None or model.ranks is None or not model.ranks.support.all():
        return None
    ranks = model.ranks.ranks[0]
    level = np.searchsorted(_THRESHOLDS, ranks.values, side="right")
    coarse = Ranks(np.append(0.0, _THRESHOLDS), ranks.tally.recoded(level=level))
    terms = terms_at_levels(coarse, model.settings, prevalence=prevalence, at=slice(0, -1)).values
    caught, alarms = (np.divide(terms[cell], terms["n"]) for cell in ("tp", "fp"))
    return DecisionCurve(
        _THRESHOLDS,
        _net_benefit(caught[1:], alarms[1:], _THRESHOLDS),
        _net_benefit(caught[0], alarms[0], _THRESHOLDS),
    )


def treating_all(result: Evaluation, threshold: float) -> float:
    positives, negatives = (each.support for each in result.classes)
    rate = result.restated.prevalence if result.restated else positives / (positives + negatives)
    return float(_net_benefit(rate, 1 - rate, threshold))


def _net_benefit(caught: Any, alarms: Any, threshold: Any) -> Any:
    return caught - alarms * threshold / (1 - threshold)
