"""Figures of prediction intervals."""

import numpy as np
from matplotlib.axes import Axes

from assay.base.numbers import SHARE, count
from assay.reports.figures import style
from assay.reports.figures.intervals import binned
from assay.results.evaluation import Evaluation

_MOST_BARS = 120


def bars(result: Evaluation, ax: Axes) -> None:
    assert result.scored_rows is not None
    rows = result.scored_rows.bounded
    order = np.argsort(rows.middle, kind="stable")
    drawn = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_BARS)).astype(int)]
    actual, lower, upper = rows.actual[drawn], rows.lower[drawn], rows.upper[drawn]
    numbers = np.concatenate([actual, lower, upper])
    least, most = numbers[np.isfinite(numbers)].min(), numbers[np.isfinite(numbers)].max()
    margin = max(0.04 * (most - least), 1e-12 * abs(most)) or 1.0
    ends = least - margin, most + margin
    places, missed = np.arange(1, len(drawn) + 1), rows.outside[drawn] > 0
    thickness, size = min(7.0, 190 / len(drawn)), 5.0 if len(drawn) <= 40 else 3.0
    spans = ax.vlines(
        places, lower.clip(*ends), upper.clip(*ends), color=style.BLUE, alpha=0.3, lw=thickness
    )
    (within,) = ax.plot(places[~missed], actual[~missed], "o", color=style.BLUE, ms=size, mew=0)
    (outside,) = ax.plot(places[missed], actual[missed], "D", color=style.ORANGE, ms=4.5, mew=0)
    style.legend(ax, [(spans, "Bounds"), (within, "Actual, within"), (outside, "Outside")])
    ax.set(ylim=ends, xticks=[])
    style.number_ticks(ax.yaxis)
    some = f"{len(drawn)} of {count(len(order))} cases" if len(drawn) < len(order) else "Cases"
    style.title_axes(ax, f"{some}, lowest bounds first", result.origin.columns.get("truth", ""))


def coverage(result: Evaluation, ax: Axes) -> None:
    entries: style.Legend = [(binned(result.coverage_by_prediction, ax), "Coverage, with interval")]
    if result.level is not None:
        line = ax.axhline(result.level, **style.REFERENCE)
        entries.append((line, f"Intended, {SHARE.exact(result.level)}"))
    style.legend(ax, entries)
    style.number_ticks(ax.xaxis)
    style.number_ticks(ax.yaxis, percent=True)
    style.title_axes(ax, "Middle of the bounds", "Actual values within them")
