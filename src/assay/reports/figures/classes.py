"""The confusion matrix as a picture, drawn from its occupied cells alone."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from assay.base.numbers import count
from assay.reports.figures import style
from assay.results.evaluation import Evaluation

_MOST_NUMBERED = 12
_MOST_TICKS = 34
_MOST_SHAPES = 600
_SCALE = [
    (style.ORANGE, 0.01, "1%"),
    (style.ORANGE, 0.1, "10%"),
    (style.ORANGE, 0.5, "50%"),
    (style.BLUE, 0.5, "50%"),
    (style.BLUE, 1.0, "100%"),
]
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def confusion(result: Evaluation, ax: Axes) -> None:
    cells = result.cells
    assert cells is not None
    size, used = cells.classes, cells.weight > 0
    actual, predicted, weight = cells.actual[used], cells.predicted[used], cells.weight[used]
    right, numbered = actual == predicted, size <= _MOST_NUMBERED
    colours = np.where(right[:, None], to_rgba(style.BLUE), to_rgba(style.ORANGE))
    colours[:, 3] = _depth(weight / np.bincount(actual, weight)[actual], numbered)
    squares = np.column_stack([predicted, actual])[:, None] + max(0.47, size / 500) * _CORNERS
    marks = PolyCollection(list(squares), facecolors=colours, linewidths=0)
    marks.set_rasterized(len(weight) > _MOST_SHAPES)
    ax.add_collection(marks)
    if numbered:
        for x, y, value in zip(predicted, actual, weight, strict=True):
            ax.text(x, y, count(value), ha="center", va="center", size=12 if size < 5 else 7.5)
    ax.set(xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5))
    _name_classes(result, ax)
    keys = [(style.BLUE, 1.0, "Right"), (style.ORANGE, 1.0, "Wrong")] if numbered else _SCALE
    style.legend(
        ax,
        [
            (Patch(color=colour, alpha=_depth(share, numbered), linewidth=0), name)
            for colour, share, name in keys
        ],
    )


def _depth(share: Any, numbered: bool) -> Any:
    """A root, or the few mistakes of a good model would be too faint to see."""
    return 0.1 + 0.35 * share**0.5 if numbered else 0.06 + 0.94 * share**0.5


def _name_classes(result: Evaluation, ax: Axes) -> None:
    every = ceil(len(result.labels) / _MOST_TICKS)
    places = range(0, len(result.labels), every)
    names = style.told_apart([result.labels[place] for place in places], 16)
    upright = len(names) * max(map(len, names)) <= 48
    ax.set_xticks(places, names, parse_math=False, rotation=0 if upright else 90)
    ax.set_yticks(places, names, parse_math=False)
    ax.grid(len(result.labels) > _MOST_NUMBERED)
    some = f" (one class in {every} is named)" if every > 1 else ""
    style.title_axes(ax, f"Predicted{some}", "Actually")
