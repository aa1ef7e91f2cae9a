"""Figures, drawn with matplotlib. The layouts decide which of them a result has."""

from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.axes import Axes

from assay.reports.blocks import Figure
from assay.reports.figures import (
    bounds,
    classes,
    cutoffs,
    errors,
    intervals,
    labels,
    neighbours,
    periods,
    scores,
    style,
    values,
)

_DRAWINGS: dict[str, Callable[[Any, Axes], None]] = {
    "confusion": classes.confusion,
    "labels": labels.precision_and_recall,
    "roc": scores.roc,
    "precision_recall": scores.precision_recall,
    "calibration": scores.calibration,
    "decision": scores.decision,
    "threshold": scores.threshold,
    "cost_curve": scores.cost,
    "predicted": errors.predicted,
    "residuals": errors.residuals,
    "errors": errors.spread,
    "bias": errors.bias,
    "bounds": bounds.bars,
    "coverage_by_prediction": bounds.coverage,
    **dict.fromkeys(("ndcg_at_k", "recall_at_k"), cutoffs.by_cutoff),
    "values": values.spread,
    "pass_at_k": values.by_tries,
    "questions": values.questions,
    "periods": periods.over_time,
    "k": neighbours.k_curve,
    "regions": neighbours.regions,
    "neighbors": neighbours.among,
    "distances": neighbours.distances,
    "suspects": neighbours.suspects,
    "outliers": neighbours.outliers,
    **dict.fromkeys(("classes", "subgroups", "models", "differences"), intervals.forest),
}


def draw(figure: Figure, ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size_of(figure), layout="constrained").add_subplot()
    with style.SETTINGS_LOCK, matplotlib.rc_context(style.SETTINGS):
        style.dress(ax)
        _DRAWINGS[figure.name.partition("[")[0]](figure.subject, ax)
    return ax


def size_of(figure: Figure) -> tuple[float, float]:
    return style.WIDE_SIZE if figure.wide else style.SIZE
