"""The one look that all figures share."""

import re
import threading
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from assay.base.numbers import plain
from assay.base.text import label_text, one_line, shared_start
from assay.reports.palette import LIGHT

# Each drawn thing with its name.
Legend = list[tuple[Artist, object]]

PAPER, RULE, INK, MUTED = (LIGHT[name] for name in ("paper", "rule", "ink", "muted"))
BLUE, ORANGE = LIGHT["blue"], LIGHT["orange"]
SIZE = (4.6, 3.6)
WIDE_SIZE = (6.2, 5.4)

# A series differs from the next in dash and marker too, for those who cannot tell the colours.
COLOURS = tuple(LIGHT[name] for name in ("blue", "orange", "teal", "purple", "rose", "olive"))
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)))
MARKERS = ("o", "^", "s", "D", "v", "P", "X")
REFERENCE: dict[str, Any] = {
    "color": MUTED,
    "linewidth": 1,
    "linestyle": (0, (4, 3)),
    "zorder": 1.9,
}

# matplotlib has one set of settings for all threads, so only one may change and restore them.
SETTINGS_LOCK = threading.RLock()
SETTINGS: dict[Any, Any] = {
    "font.size": 10,
    "text.color": INK,
    # Users' "$x$" is text, not mathematics.
    "text.parse_math": False,
    "text.usetex": False,
    "lines.linewidth": 2,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


def dress(ax: Axes) -> None:
    ax.set_facecolor("none")
    ax.set_axisbelow(True)
    ax.grid(color=RULE, linewidth=0.6)
    for side, spine in ax.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=RULE)
    ax.tick_params(length=0, labelsize=9, labelcolor=MUTED, pad=5)


def series(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def title_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(short(x, 52), color=INK, labelpad=6, parse_math=False)
    ax.set_ylabel(y and short(y, 42), color=INK, labelpad=6, parse_math=False)


def number_ticks(axis: Axis, percent: bool = False, whole: bool = False) -> None:
    scale, unit = (100, "%") if percent else (1, "")
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=whole))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value * scale, axis) + unit))


def number_axes(ax: Axes, percent: bool = False) -> None:
    for axis in (ax.xaxis, ax.yaxis):
        number_ticks(axis, percent)


def _tick(value: float, axis: Axis) -> str:
    low, high = axis.get_view_interval()
    if abs(value) < 1e-9 * abs(high - low):
        return "0"
    for size, suffix in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if 20 * size <= abs(high - low) < 1e14:
            return plain(value / size, 12) + suffix
    return plain(value, 12)


def name_ticks(axis: Axis, labels: Sequence[object], most: int = 18, **text: Any) -> None:
    names = told_apart(labels, most)
    axis.set_ticks(range(len(names)), names, parse_math=False, **text)


def unit_square(ax: Axes) -> None:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    number_axes(ax, percent=True)


def legend(ax: Axes, entries: Legend) -> None:
    """Above the axes, where it can hide no data."""
    names = [short(name, 26) for _, name in entries]
    widths = [len(name) + 7 for name in names]
    ax.legend(
        [artist for artist, _ in entries],
        names,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=len(names) if sum(widths) <= 58 else max(1, 58 // max(widths)),
        borderaxespad=0.6,
        borderpad=0,
        columnspacing=1.2,
        handletextpad=0.5,
    )


def told_apart(labels: Sequence[object], most: int) -> list[str]:
    """Names of at most so many letters. Long ones first lose the words that they all share.

    >>> told_apart(["Complaint about billing, open", "Complaint about login, open"], 16)
    ['…billing,…', '…login,…']
    """
    texts = [label_text(label) for label in labels]
    if len(texts) < 2 or max(map(len, texts)) <= most:
        return [short(text, most) for text in texts]
    words = [re.split(r"(?<=[ _./-])", text) for text in texts]
    start = _in_common(words)
    end = _in_common([each[start:][::-1] for each in words])
    before, after = "…" if start else "", "…" if end else ""
    own = ("".join(each[start : len(each) - end]).strip() for each in words)
    return [short(before + text + after, most) for text in own]


def _in_common(names: Sequence[Sequence[str]]) -> int:
    """How many first words all share, short of the whole of any."""
    return min(len(shared_start(names)), min(map(len, names)) - 1)


def short(label: object, most: int) -> str:
    """Long names often differ only at the end, so the middle is what goes."""
    text = one_line(label_text(label))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"
