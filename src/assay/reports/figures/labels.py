"""Each label's precision against its recall."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from assay.catalogue.label_metrics import F1, PRECISION, PRECISION_MICRO, RECALL, RECALL_MICRO
from assay.reports.figures import style
from assay.results.evaluation import Evaluation

_MOST_NAMED, _MOST_TRIED, _MOST_SHAPES = 8, 200, 600
# The room that a name takes, as a share of each axis.
_LETTER, _LINE = 0.022, 0.07


def precision_and_recall(result: Evaluation, ax: Axes) -> None:
    seen = sorted((c for c in result.classes if c.support), key=lambda c: float(c[F1.name]))
    x, y = (np.nan_to_num([float(c[each.name]) for c in seen]) for each in (RECALL, PRECISION))
    sizes = np.array([each.support for each in seen])
    areas = 12 + 130 * sizes / sizes.max(initial=0.0)
    dots = ax.scatter(x, y, areas, color=style.BLUE, alpha=0.55, linewidths=0, clip_on=False)
    dots.set_rasterized(len(seen) > _MOST_SHAPES)
    pooled = (float(result[each.name]) for each in (RECALL_MICRO, PRECISION_MICRO))
    (whole,) = ax.plot(*pooled, "+", color=style.ORANGE, markersize=13, markeredgewidth=2)
    taken: list[tuple[float, float, float]] = []
    # The axes start just under the weakest label, or a good model's would all lie in one corner.
    room = min(1.1 * (1 - min(x.min(initial=0.9), y.min(initial=0.9))), 1.0)
    for each, across, up in zip(seen[:_MOST_TRIED], x.tolist(), y.tolist(), strict=False):
        name, way = style.short(each.label, 16), -1 if across > 1 - room / 3 else 1
        start, end = sorted((across, across + way * room * _LETTER * (len(name) + 2)))
        free = all(
            abs(up - at) > room * _LINE or end < left or start > right for left, right, at in taken
        )
        if free and len(taken) < _MOST_NAMED:
            taken.append((start, end, up))
            place: dict[str, Any] = {
                "ha": "left" if way > 0 else "right",
                "va": "center",
                "size": 8,
            }
            ax.annotate(name, (across, up), (8 * way, 0), textcoords="offset points", **place)
    limits = (1 - 1.02 * room, 1 + 0.02 * room)
    ax.set(xlim=limits, ylim=limits)
    style.number_axes(ax, percent=True)
    style.legend(ax, [(dots, "A label"), (whole, "All together (micro)")])
    style.title_axes(ax, "True labels found (recall)", "Given labels that are right (precision)")
