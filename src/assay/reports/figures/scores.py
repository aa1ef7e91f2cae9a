"""Figures of scores: ROC, precision-recall, calibration and the threshold's trade."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from assay.base.numbers import SHARE, threshold_text
from assay.base.text import quoted
from assay.catalogue.label_metrics import FLAGGED, PRECISION, RECALL, SPECIFICITY
from assay.catalogue.score_metrics import AVERAGE_PRECISION
from assay.reports.figures import style
from assay.reports.figures.intervals import binned
from assay.results.evaluation import Comparison, Evaluation, is_cross_fitted
from assay.results.records import Curve

_MOST_CURVES, _MOST_NAMED = 40, 3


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
    """Of more curves than can be told apart, the best models or the weakest classes are named."""
    named = _named(result, name)
    style.unit_square(ax)
    # Precision holds until the next threshold; a straight line between the two would flatter it.
    joins = "steps-pre" if name == "precision_recall" else "default"

    def drawn(curve: Curve, **look: Any) -> Artist:
        return ax.plot(curve.x, curve.y, drawstyle=joins, **look)[0]

    others = []
    if len(named) > len(style.COLOURS):
        areas = {label: _area(curve) for label, curve in _named(result, "roc")}
        named.sort(key=lambda each: areas[each[0]], reverse=isinstance(result, Comparison))
        named, others = named[:_MOST_NAMED], named[_MOST_NAMED:]
    names = style.told_apart([label for label, _ in (*named, *others)], 26)
    entries: style.Legend = [
        (drawn(curve, **style.series(index)), names[index])
        for index, (_, curve) in enumerate(named)
    ]
    if others:
        some = others[:: ceil(len(others) / _MOST_CURVES)]
        lines = [drawn(c, color=style.MUTED, alpha=0.3, lw=0.7, zorder=1.8) for _, c in some]
        part = f"{len(some)} of " if len(some) < len(others) else ""
        how = "weaker" if isinstance(result, Comparison) else "stronger"
        entries.append((lines[0], f"{part}{len(others):,} {how} ones"))
    return entries


def _named(result: Evaluation | Comparison, name: str) -> list[tuple[str, Curve]]:
    if isinstance(result, Comparison):
        return [(m.name, c) for m in result.models for c in m.evaluation.curves.get(name, ())]
    curves = result.curves[name]
    return [("Model" if len(curves) == 1 else str(curve.label), curve) for curve in curves]


def _area(curve: Curve) -> float:
    return float(np.diff(curve.x) @ (curve.y[1:] + curve.y[:-1]) / 2)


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
        title += f" (the line is {threshold_text(result.threshold)}, in use)"
    ax.set_ylim(-0.02, 1.02)
    style.number_ticks(ax.xaxis)
    style.number_ticks(ax.yaxis, percent=True)
    style.legend(ax, entries)
    style.title_axes(ax, title, "Share")


def cost(result: Evaluation, ax: Axes) -> None:
    """Beside an honest estimate it is drawn as the extra cost, so that no second cost is stated."""
    sweep = result.sweep
    assert sweep is not None
    assert sweep.costs is not None
    assert sweep.cheapest is not None
    least, title = float(sweep.costs.min()), "Cost per row"
    costs = sweep.costs
    if is_cross_fitted(result):
        costs, least, title = costs - least, 0.0, "Extra cost per row"
    ax.plot(sweep.thresholds, costs, **style.series(0))
    (mark,) = ax.plot(sweep.cheapest, least, "D", color=style.ORANGE, mec=style.PAPER, ms=8)
    entries: style.Legend = [(mark, f"Cheapest, {threshold_text(sweep.cheapest)}")]
    if result.threshold is not None and result.threshold != sweep.cheapest:
        line = ax.axvline(result.threshold, color=style.MUTED, linewidth=1)
        entries.append((line, f"In use, {threshold_text(result.threshold)}"))
    # Flagging all or none can cost so much that the rest of the curve would lie flat.
    in_use = costs[sweep.thresholds == result.threshold]
    if rise := max(min(costs[0], costs[-1]), np.quantile(costs, 0.75), *in_use) - least:
        ax.set_ylim(least - 0.06 * rise, least + 1.15 * rise)
    if result.restated:
        title += f", at {SHARE.exact(result.restated.prevalence)} positive"
    style.number_axes(ax)
    style.legend(ax, entries)
    style.title_axes(ax, "Threshold", title)
