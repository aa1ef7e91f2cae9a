"""Figures of k-NN: the curve over k, decision regions, and rows among their neighbours."""

from __future__ import annotations

import io
from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import imsave

from assay.base.arrays import Floats
from assay.base.numbers import cell_text
from assay.catalogue.registry import METRICS
from assay.reports.blocks import Pictures
from assay.reports.figures import style

if TYPE_CHECKING:
    from assay.knn.results import Audit, Explanation, Fit, Regions

_MOST_BARS = 15
_MOST_IN_LEGEND = 8
_MOST_MARKS = 600
_PICTURES_ACROSS = 6


def k_curve(fit: Fit, ax: Axes) -> None:
    curve, chosen = fit.curve, fit.settings
    assert curve is not None
    entries: style.Legend = [
        (ax.plot(curve.ks, values, **style.series(index))[0], f"{vote.capitalize()} vote")
        for index, (vote, values) in enumerate(curve.values.items())
    ]
    if chosen.vote in curve.values and (at := curve.ks == chosen.k).any():
        value = curve.values[chosen.vote][at]
        (ring,) = ax.plot(chosen.k, value[0], "o", color=style.INK, mfc="none", ms=11, mew=1.6)
        entries.append((ring, f"k = {chosen.k}"))
    metric = METRICS[curve.metric]
    style.number_ticks(ax.xaxis, whole=True)
    style.number_ticks(ax.yaxis, percent=metric.unit == "share")
    style.legend(ax, entries)
    style.title_axes(ax, "Number of neighbours, k", metric.title)


def regions(fit: Fit, ax: Axes) -> None:
    grid = fit.regions
    assert grid is not None
    some = slice(None, None, ceil(len(grid.points) / _MOST_MARKS))
    if grid.labels:
        _class_regions(grid, some, ax)
    else:
        levels = ax.contourf(grid.x, grid.y, grid.predicted, 8, cmap="cividis", alpha=0.75)
        levels.set_rasterized(True)
        ax.plot(*grid.points[some].T, "o", color=style.INK, mec=style.PAPER, mew=0.4, ms=3)
        scale = ax.figure.colorbar(levels, ax=ax, aspect=30)
        scale.set_label(style.short(f"Predicted {fit.target or ''}", 42), color=style.INK)
        scale.ax.tick_params(length=0, labelsize=9, labelcolor=style.MUTED)
        scale.ax.spines[:].set_visible(False)
        style.number_ticks(scale.ax.yaxis)
    ax.set(xlim=(grid.x[0], grid.x[-1]), ylim=(grid.y[0], grid.y[-1]))
    ax.grid(False)
    style.number_axes(ax)
    style.title_axes(ax, *grid.columns)


def _class_regions(grid: Regions, some: slice, ax: Axes) -> None:
    entries: style.Legend = []
    points, targets = grid.points[some], grid.targets[some]
    for index in np.union1d(grid.predicted, targets).astype(int).tolist():
        look = _class_look(index)
        if (inside := grid.predicted == index).any():
            ax.contourf(
                grid.x, grid.y, inside.astype(float), [0.5, 1.5], colors=look["color"], alpha=0.16
            )
        (marks,) = ax.plot(*points[targets == index].T, markersize=4.5, alpha=0.85, **look)
        entries.append((marks, grid.labels[index]))
    if len(entries) <= _MOST_IN_LEGEND:
        style.legend(ax, entries)


def _class_look(index: int) -> dict[str, Any]:
    colour, marker = (kinds[index % len(kinds)] for kinds in (style.COLOURS, style.MARKERS))
    return {"color": colour, "marker": marker, "linestyle": "", "markeredgewidth": 0}


def among(subject: Pictures | tuple[Explanation, int, int], ax: Axes) -> None:
    if isinstance(subject, Pictures):
        _pictures(subject, ax)
        return
    why, *columns = subject
    own = np.array([why.query[at] for at in columns], np.float64)
    points = np.array([[near.values[at] for at in columns] for near in why.neighbors], np.float64)
    for point in points:
        ax.plot(*np.column_stack([own, point]), color=style.MUTED, linewidth=0.7, alpha=0.5)
    (star,) = ax.plot(*own, "*", color=style.INK, mec=style.PAPER, markersize=17, zorder=3)
    entries: style.Legend = [(star, "This row")]
    groups = _groups(why)
    for index, name in enumerate([vote.label for vote in why.votes] or ["Neighbours"]):
        if len(own_points := points[groups == index]):
            entries.append((ax.plot(*own_points.T, ms=8, **_class_look(index))[0], name))
    ax.margins(0.12)
    style.number_axes(ax)
    style.legend(ax, entries[:_MOST_IN_LEGEND])
    style.title_axes(ax, *(why.columns[at] for at in columns))


def _groups(why: Explanation) -> Floats:
    """Each neighbour's class as its place in the vote, or 0 where there is no vote."""
    place = {vote.label: index for index, vote in enumerate(why.votes)}
    return np.array([0 if n.label is None else place.get(n.label, 0) for n in why.neighbors])


def distances(why: Explanation, ax: Axes) -> None:
    near = why.neighbors[:_MOST_BARS]
    names = [
        f"row {one.row}" + ("" if one.label is None else f": {cell_text(one.label)}")
        for one in near
    ]
    colours = [_class_look(int(group))["color"] for group in _groups(why)[: len(near)]]
    title = "Distance from this row"
    if len(near) < (total := len(why.neighbors) + why.unlisted):
        title += f" (the nearest {len(near)} of {total:,})"
    _bars(names, [one.distance for one in near], colours, title, ax)


def suspects(audit: Audit, ax: Axes) -> None:
    worst = audit.suspects[:_MOST_BARS]
    names = [f"row {one.row}: {cell_text(one.label)}" for one in worst]
    _bars(names, [one.score for one in worst], [style.ORANGE], "Doubt about the label", ax)


def outliers(audit: Audit, ax: Axes) -> None:
    worst = [one for one in audit.outliers if np.isfinite(one.score)][:_MOST_BARS]
    names = [f"row {one.row}: {one.column}" for one in worst]
    title = "Distance to neighbours, over the usual distance"
    _bars(names, [one.score for one in worst], [style.ORANGE], title, ax)


def _bars(
    names: Sequence[str], lengths: Sequence[float], colours: Sequence[str], title: str, ax: Axes
) -> None:
    ax.barh(range(len(names)), lengths, height=0.55, color=colours, alpha=0.8)
    ax.set_xlim(0, 1.05 * max(lengths, default=0) or 1)
    ax.set_ylim(max(len(names), 4) - 0.5, -0.5)
    ax.grid(False, axis="y")
    style.name_ticks(ax.yaxis, names, 26)
    style.number_ticks(ax.xaxis)
    style.title_axes(ax, title, "")


def _shades(pictures: Pictures) -> Floats:
    """Each picture's pixels from 0 to 1, on one scale. A blank pixel is 0."""
    pixels = np.array(
        [
            [cell if isinstance(cell, int | float) else np.nan for cell in picture.pixels]
            for picture in pictures.items
        ],
        np.float64,
    ).reshape(-1, *pictures.shape)
    low, high = np.nanmin(pixels), np.nanmax(pixels)
    return np.asarray(np.nan_to_num((pixels - low) / (high - low or 1)))


def _pictures(pictures: Pictures, ax: Axes) -> None:
    for index, (picture, shades) in enumerate(zip(pictures.items, _shades(pictures), strict=True)):
        line, place = divmod(index, _PICTURES_ACROSS)
        x, y = 1.2 * place, -1.7 * line
        ax.imshow(shades, "gray_r", vmin=0, vmax=1, extent=(x, x + 1, y - 1, y))
        ax.text(x + 0.5, y - 1.08, style.short(picture.title, 10), ha="center", va="top", size=9)
        ax.text(x + 0.5, y - 1.36, picture.caption, ha="center", va="top", size=7, c=style.MUTED)
    lines = ceil(len(pictures.items) / _PICTURES_ACROSS)
    ax.set(xlim=(0, 1.2 * _PICTURES_ACROSS - 0.2), ylim=(-1.7 * lines, 0))
    ax.set_axis_off()


def picture_files(pictures: Pictures) -> list[bytes]:
    """Each picture as a PNG file."""
    files = []
    for shades in _shades(pictures):
        file = io.BytesIO()
        imsave(
            file, shades, vmin=0, vmax=1, cmap="gray_r", origin="upper", metadata={"Software": ""}
        )
        files.append(file.getvalue())
    return files
