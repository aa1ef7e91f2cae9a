"""Which way round a confusion matrix is, from the words about its counts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from assay.tables.cells.labels import fold
from assay.tables.formats.totals import TOTALS
from assay.tables.names import name_words

Grid = list[list[str]]

AXES = dict.fromkeys(
    ("actual", "actually", "actuals", "act", "truth", "true", "reference", "target", "gold"),
    "actual",
)
AXES |= dict.fromkeys(("observed", "obs"), "actual")
AXES |= dict.fromkeys(
    ("predicted", "prediction", "predictions", "predict", "pred", "preds", "ypred", "yhat", "hat"),
    "predicted",
)
AXES |= dict.fromkeys(("classified", "fitted", "forecast"), "predicted")
OTHER = {"actual": "predicted", "predicted": "actual"}
MARGINS = TOTALS | {"all"}
# The truth is often so named, but predictions may be too.
_HINTS = {"y", "label", "labels", "target"}
# A figure at the end of each row is about the class of that row.
_ROW_FIGURES = {"recall": "actual", "sensitivity": "actual", "precision": "predicted"}
_SIDES = dict.fromkeys(("row", "rows", "vertical"), True)
_SIDES |= dict.fromkeys(("column", "columns", "cols", "across", "horizontal"), False)
_UNORDERED = {"vs", "versus", "and", "against"}
_TITLE_LINES = 8


@dataclass(frozen=True)
class Layout:
    """The counts of a matrix as text, and all that is written round them."""

    cells: Grid
    # The classes above and beside the counts, if they are named.
    top: Sequence[str] = ()
    side: Sequence[str] = ()
    # The lines above the classes, the text to the left of them, and the lines under them.
    above: Sequence[str] = ()
    corner: str = ""
    under: Sequence[str] = ()
    # What is written with the classes, such as "Predicted".
    top_name: str = ""
    side_name: str = ""
    # The headings of further columns, such as "class precision".
    figures: Sequence[str] = ()


class Orientation(NamedTuple):
    rows: str
    # Whether the headings leave no doubt of it.
    settled: bool


def axis_of(name: str) -> str | None:
    """What a variable so named holds. Predictions may be named after the truth, not the reverse."""
    found = _axes_in(name)
    return "predicted" if "predicted" in found else next(iter(found), None)


def shared_axis(names: Sequence[str]) -> str | None:
    """The axis word that each class is written with, as in "Predicted: spam"."""
    found = {
        next(iter(_axes_in(name)), None) if name_words(name)[1:] else None
        for name in names
        if fold(name) not in MARGINS
    }
    return found.pop() if len(found) == 1 else None


def orientation(layout: Layout, printed: bool) -> Orientation:
    """`printed` is for text that was aligned for the eye, and not saved as a table."""
    clues = set(_clues(layout, printed))
    for settled in (True, False):
        said = {clue.rows for clue in clues if clue.settled == settled}
        if said:
            return Orientation(said.pop(), settled) if len(said) == 1 else _UNKNOWN
    return _UNKNOWN


_UNKNOWN = Orientation("actual", settled=False)


def _axes_in(text: str) -> list[str]:
    words = (word.rstrip("0123456789") for word in name_words(text))
    return list(dict.fromkeys(AXES[word] for word in words if word in AXES))


def _clues(layout: Layout, printed: bool) -> Iterator[Orientation]:
    titles = [line for line in layout.above if line.strip()][-_TITLE_LINES:]
    yield from _named(layout.side_name, of_rows=True)
    yield from _named(layout.top_name, of_rows=False)
    for line in layout.under:
        yield from _named(line, of_rows=True)
    yield from _corner(layout, alone=printed and not titles)
    for line in titles:
        yield from _stated(line)
    if titles and _heads_columns(titles[-1]):
        yield from _named(titles[-1], of_rows=False)
    for word in name_words(" ".join(layout.figures)):
        if word in _ROW_FIGURES:
            yield Orientation(_ROW_FIGURES[word], settled=True)


def _named(name: str, of_rows: bool) -> Iterator[Orientation]:
    axis = axis_of(name)
    if axis or _HINTS.intersection(name_words(name)):
        held = axis or "actual"
        yield Orientation(held if of_rows else OTHER[held], settled=axis is not None)


def _corner(layout: Layout, alone: bool) -> Iterator[Orientation]:
    corner, words = layout.corner, name_words(layout.corner)
    if len(both := re.split(r"[\\/]", corner)) == 2:
        yield from (*_named(both[0], of_rows=True), *_named(both[1], of_rows=False))
    elif len(axes := _axes_in(corner)) == 2 and "target" not in words:
        yield Orientation(axes[0], settled=True)
    elif layout.under or corner.endswith(":"):
        # pandas names the rows on a line of their own, and a colon introduces what follows it.
        yield from _named(corner, of_rows=False)
    elif words and words[0] in _HINTS - {"y"} and "predicted" in axes:
        # Spark joins the names of rows and columns, but `label_pred` may as well be one name.
        yield _UNKNOWN
    else:
        # R prints the columns' name above. With none there, pandas has put it in the corner.
        for clue in _named(corner, of_rows=True):
            yield clue._replace(settled=clue.settled and not alone)


def _stated(line: str) -> Iterator[Orientation]:
    """From "rows: actual; columns: predicted", or "actual by predicted", where rows come first."""
    words, axes = name_words(line), _axes_in(line)
    sides = list(dict.fromkeys(_SIDES[word] for word in words if word in _SIDES))
    if sides and len(sides) == len(axes):
        yield Orientation(axes[0] if sides[0] else OTHER[axes[0]], settled=True)
    elif len(axes) == 2 and not _UNORDERED.intersection(words):
        # A call such as f(reference=a, data=b) may name them in any order.
        yield Orientation(axes[0], settled="=" not in line.partition("(")[2].partition(")")[0])


def _heads_columns(line: str) -> bool:
    """Whether the line just above the classes is their name, and no title."""
    words = [word for word in line.split() if fold(word) and fold(word) not in MARGINS]
    plain = all(fold(word) in {*AXES, "class", "classes", "label", "labels"} for word in words)
    return len(_axes_in(line)) < 2 and (plain or len(words) == 1 or line[0].isspace())
