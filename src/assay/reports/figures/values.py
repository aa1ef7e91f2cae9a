"""Figures of a value for each row, and of several tries at each question."""

import numpy as np
from matplotlib.axes import Axes

from assay.base.arrays import Floats
from assay.catalogue.value_metrics import MEAN, PASS_AT
from assay.reports.figures import style
from assay.reports.figures.cutoffs import by_cutoff
from assay.results.evaluation import Comparison, Evaluation
from assay.tasks.tries import questions_of

# Up to this many distinct values get a bar each, and a tick each.
_MOST_BARS, _MOST_TICKS = 21, 7


def spread(result: Evaluation, ax: Axes) -> None:
    assert result.scored_rows is not None
    rows, mean = result.scored_rows, result[MEAN.name]
    _shares(np.asarray(rows.predicted, np.float64), rows.weights, ax)
    if mean.value is not None:
        entries: style.Legend = [(ax.axvline(mean.value, color=style.ORANGE, lw=1.5), MEAN.title)]
        if mean.low is not None and mean.high is not None:
            span = ax.axvspan(mean.low, mean.high, color=style.ORANGE, alpha=0.25, lw=0)
            entries.append((span, "Its interval"))
        style.legend(ax, entries)
    style.title_axes(ax, result.origin.columns["value"], "Share of the rows")


def by_tries(result: Evaluation | Comparison, ax: Axes) -> None:
    by_cutoff((result, PASS_AT), ax)
    style.title_axes(ax, "Tries (K)", PASS_AT.title)


def questions(result: Evaluation, ax: Axes) -> None:
    each = questions_of(result.evidence[0])
    _shares(each.passes / each.tries, each.weight, ax)
    ax.set_xlim(-0.08, 1.08)
    style.number_ticks(ax.xaxis, percent=True)
    style.title_axes(ax, "Tries that pass", "Share of the questions")


def _shares(values: Floats, weights: Floats | None, ax: Axes) -> None:
    weights = np.ones(len(values)) if weights is None else weights
    shares, (distinct, place) = (
        weights / (weights.sum() or 1),
        np.unique(values, return_inverse=True),
    )
    span = float(np.ptp(distinct)) or max(abs(distinct[0]), 1.0)
    step = float(np.diff(distinct).min(initial=span))
    if len(distinct) <= _MOST_BARS and step > span / 100:
        width = min(0.8 * step, span / 5)
        ax.bar(distinct, np.bincount(place, shares), width, color=style.BLUE, alpha=0.75, lw=0)
        ax.set_xlim(distinct[0] - span / 6, distinct[-1] + span / 6)
    else:
        margin = 1e-12 * np.abs(distinct).max()
        bins = int(np.clip(1.5 * np.sqrt(len(values)), 8, 60))
        ends = distinct[0] - margin, distinct[-1] + margin
        heights, edges = np.histogram(values, bins, ends, weights=shares)
        ax.stairs(heights, edges, fill=True, color=style.BLUE, alpha=0.75, linewidth=0)
    style.number_ticks(ax.xaxis)
    if len(distinct) <= _MOST_TICKS and step > span / 12 and np.abs(distinct).max() < 1000:
        ax.set_xticks(distinct.round(3))
    style.number_ticks(ax.yaxis, percent=True)
