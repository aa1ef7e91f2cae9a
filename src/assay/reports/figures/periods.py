"""A metric from period to period."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from assay.reports.blocks import Trend
from assay.reports.figures import style

_MOST_NAMES = 4
_MANY = 60


def over_time(trend: Trend, ax: Axes) -> None:
    ends = np.array([(each.value, each.low, each.high) for each in trend.estimates], np.float64)
    places, pending = np.arange(len(ends)), np.array(trend.pending)
    size, entries = (5 if len(ends) <= _MANY else 2), style.Legend()
    ax.vlines(places, ends[:, 1], ends[:, 2], color=style.BLUE, alpha=0.4, linewidth=size / 2.5)
    ax.plot(places[~pending], ends[~pending, 0], "o", color=style.BLUE, markersize=size)
    if np.isfinite(ends[pending, 0]).any():
        hollow: dict[str, Any] = {
            "markerfacecolor": style.PAPER,
            "markersize": size,
            "color": style.BLUE,
        }
        entries.append(
            (ax.plot(places[pending], ends[pending, 0], "o", **hollow)[0], "Labels pending")
        )
    if trend.mark is not None:
        entries.append((ax.axhline(trend.mark, **style.REFERENCE), trend.mark_title))
    if trend.since is not None and trend.alarm is not None:
        shade = ax.axvspan(trend.since - 0.5, len(ends) - 0.5, color=style.ORANGE, alpha=0.1, lw=0)
        entries += [(shade, "Since"), (ax.axvline(trend.alarm, color=style.ORANGE, lw=1), "Alarm")]
    named = np.unique(np.linspace(0, len(ends) - 1, _MOST_NAMES).round().astype(int))
    ax.set_xticks(named, [style.short(trend.periods[at], 16) for at in named], parse_math=False)
    ax.set_xlim(-0.5 - len(ends) / 25, len(ends) * 1.04 - 0.5)
    style.number_ticks(ax.yaxis, trend.percent)
    if entries:
        style.legend(ax, entries)
    ax.set_ylabel(style.short(trend.title, 42), color=style.INK, labelpad=6, parse_math=False)
