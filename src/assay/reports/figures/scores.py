"""Figures of scores: ROC, precision-recall, calibration and the threshold's trade."""

import numpy as np
from matplotlib.axes import Axes

from assay.base.numbers import plain
from assay.base.text import quoted
from assay.catalogue.label_metrics import FLAGGED, PRECISION, RECALL, SPECIFICITY
from assay.catalogue.score_metrics import AVERAGE_PRECISION
from assay.reports.figures import style
from assay.reports.figures.intervals import binned
from assay.results.evaluation import Comparison, Evaluation
from assay.tasks.registry import TASKS

_MOST_CURVES = 40


def roc(result: Evaluation | Comparison, ax: Axes) -> None:
    entries = _curves(result, "roc", ax)
    (guessing,) = ax.plot([0, 1], [0, 1], **style.REFERENCE)
    if isinstance(result, Evaluation) and SPECIFICITY.name in result.metrics:
        x, y = 1 - float(result[SPECIFICITY.name]), float(result[RECALL.name])
        entries += _threshold_mark(result, x, y, ax)
    style.legend(ax, [*entries, (guessing, "Guessing")])
    style.title_axes(ax, "Negatives falsely flagged", "Positives caught (recall)")


def precision_recall(result: Evaluation | Comparison, ax: Axes) -> None:
    entries = _curves(result, "precision_recall", ax)
    one = result if isinstance(result, Evaluation) else result.models[0].evaluation
    if one is result and PRECISION.name in one:
        entries += _threshold_mark(one, float(one[RECALL.name]), float(one[PRECISION.name]), ax)
    if (chance := one.baseline.get(AVERAGE_PRECISION.name)) is not None:
        entries.append((ax.axhline(chance, **style.REFERENCE), "Guessing"))
    style.legend(ax, entries)
    style.title_axes(ax, "Positives caught (recall)", "Flags that are right (precision)")


def _curves(result: Evaluation | Comparison, name: str, ax: Axes) -> style.Legend:
    if isinstance(result, Comparison):
        named = [(m.name, c) for m in result.models for c in m.evaluation.curves.get(name, ())]
    else:
        curves = result.curves[name]
        named = [("Model" if len(curves) == 1 else str(curve.label), curve) for curve in curves]
    style.unit_square(ax)
    # Precision holds until the next threshold; a straight line between the two would flatter it.
    joins = "steps-pre" if name == "precision_recall" else "default"
    crowded = len(named) > len(style.COLOURS)
    entries: style.Legend = []
    for index, (label, curve) in enumerate(named[:_MOST_CURVES]):
        look = {"color": style.BLUE, "alpha": 0.5, "lw": 1} if crowded else style.series(index)
        rising = len(curve.x) < 2 or curve.x[0] <= curve.x[-1]
        x, y = (curve.x, curve.y) if rising else (curve.x[::-1], curve.y[::-1])
        entries.append((ax.plot(x, y, drawstyle=joins, **look)[0], label))
    if not crowded:
        return entries
    each = "model" if isinstance(result, Comparison) else TASKS[result.task].class_noun
    some = f"First {_MOST_CURVES} of {len(named):,}"
    return [(entries[0][0], some if len(named) > _MOST_CURVES else f"One line a {each}")]


def _threshold_mark(result: Evaluation, x: float, y: float, ax: Axes) -> style.Legend:
    if result.threshold is None or np.isnan(x + y):
        return []
    (mark,) = ax.plot(x, y, "o", color=style.ORANGE, mec=style.PAPER, ms=9, mew=1.5, clip_on=False)
    return [(mark, "Threshold in use")]


def calibration(result: Evaluation, ax: Axes) -> None:
    assert result.calibration is not None
    label = result.calibration.label
    (ideal,) = ax.plot([0, 1], [0, 1], **style.REFERENCE)
    observed = binned(result.calibration.bins, ax)
    style.unit_square(ax)
    style.legend(ax, [(observed, "Observed, with interval"), (ideal, "Ideal")])
    if label is None:
        style.title_axes(ax, "Probability given to the predicted class", "Share that were right")
    else:
        style.title_axes(ax, "Predicted probability", f"Share that were {quoted(label)}")


def decision(result: Evaluation, ax: Axes) -> None:
    curve = result.decision_curve
    assert curve is not None
    (model,) = ax.plot(curve.thresholds, curve.model, **style.series(0))
    (everyone,) = ax.plot(curve.thresholds, curve.treat_all, **style.series(1))
    no_one = ax.axhline(0, **style.REFERENCE)
    # Treating everyone plunges, and past the last threshold at which the model helps is nothing.
    top = max(float(curve.model.max()), float(curve.treat_all.max()), 1e-4)
    helps = curve.thresholds[curve.model > 0.01 * top]
    ax.set(xlim=(0, min(1.0, 1.2 * helps.max(initial=0.1))), ylim=(-0.25 * top, 1.1 * top))
    style.number_ticks(ax.xaxis, percent=True)
    style.number_ticks(ax.yaxis)
    style.legend(ax, [(model, "Model"), (everyone, "Treat all"), (no_one, "Treat none")])
    style.title_axes(ax, "Probability from which you would act", "Net benefit")


def threshold(result: Evaluation, ax: Axes) -> None:
    sweep = result.sweep
    assert sweep is not None
    entries: style.Legend = [
        (ax.plot(sweep.thresholds, sweep.metrics[metric.name], **style.series(i))[0], metric.title)
        for i, metric in enumerate((RECALL, PRECISION, FLAGGED))
    ]
    title = "Threshold"
    if result.threshold is not None:
        ax.axvline(result.threshold, color=style.MUTED, linewidth=1)
        title += f" (the line is {plain(result.threshold, 4)}, in use)"
    ax.set_ylim(-0.02, 1.02)
    style.number_ticks(ax.xaxis)
    style.number_ticks(ax.yaxis, percent=True)
    style.legend(ax, entries)
    style.title_axes(ax, title, "Share")
