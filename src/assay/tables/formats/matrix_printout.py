"""Finding a matrix in what a program prints, among titles, totals, percentages and statistics.

It is known by its classes, which stand both in a line above the counts and at the start of their
rows. Whatever does not fit that gives None, and is then held to the stricter rules of a table.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple

from assay.base.errors import InputError
from assay.tables.cells.labels import fold, is_number
from assay.tables.formats.matrix_axes import AXES, MARGINS, Layout, shared_axis
from assay.tables.names import name_words

# A share such as 100.00 or 1.000 has more decimals.
_COUNT = re.compile(r"(\d+|\d{1,3}(,\d{3})+)(\.0?)?")
_RULES = re.compile(r"[|\u2500-\u257f]")
_ONLY_RULES = re.compile(r"[\s+:=_-]*")
_FIGURES = {"error", "rate", "precision", "recall", "accuracy", "sensitivity", "specificity"}
_FIGURES |= {"percent", "percentage", "correct", "within", "expected", "residual"}
_QUALIFIERS = {"row", "class", "grand", "overall"}
_HEADING_LINES = 4
_ARROW = re.compile(r"<-+")
_KEYED_ROW = re.compile(r"((?:\d+\s+)+)\(?(\w+)\)?\s*(?:=|:\s*class\b|:)\s*(.+)")


@dataclass(frozen=True)
class _Line:
    text: str
    words: list[str]
    # The words before the first two counts in a row, and the counts from there on.
    stub: list[str]
    counts: list[str]

    @classmethod
    def of(cls, text: str) -> "_Line":
        words = [word.rstrip(":").strip('"') or word for word in text.split()]
        counts = [_COUNT.fullmatch(word) is not None for word in words]
        start = next((at for at, two in enumerate(pairwise(counts)) if all(two)), len(words))
        run = takewhile(_COUNT.fullmatch, words[start:])
        return cls(text, words, words[:start], [word.replace(",", "") for word in run])

    @property
    def goes_on(self) -> bool:
        return len(self.stub) + len(self.counts) < len(self.words)


class _PrintedRow(NamedTuple):
    name: str
    # What stands before the name, such as "Actual".
    prefix: str
    counts: list[str]
    goes_on: bool


def find_matrix(texts: Sequence[str]) -> Layout | None:
    ruled = (_RULES.sub(" ", text).rstrip() for text in texts)
    lines = [_Line.of(text) for text in ruled if not _ONLY_RULES.fullmatch(text)]
    for at, line in enumerate(lines):
        if (at and lines[at - 1].counts) or len(line.words) < 2:
            continue
        for layout, end in _readings(lines, at):
            _check_alone(layout, [*lines[:at], *lines[end:]])
            return layout
    return None


def _readings(lines: list[_Line], at: int) -> Iterator[tuple[Layout, int]]:
    """Each way to read a matrix whose classes are in this line, with the line after its last."""
    heading, above = lines[at], [line.text for line in lines[:at]]
    following = range(at + 1, min(len(lines), at + 1 + _HEADING_LINES))
    if (first := next((each for each in following if lines[each].counts), None)) is None:
        return
    if _ARROW.search(heading.text):
        yield from _keyed(lines, at)
    under = [line.text for line in lines[at + 1 : first]]
    # A line with a count in it is a broken row, unless it only says that they are counts.
    if any(_COUNT.fullmatch(word) for line in lines[at + 1 : first] for word in line.words):
        return
    for numbered in (False, True):
        rows, end = _rows(lines, first, heading, numbered)
        if rows and (layout := _headed(heading, rows, above, under)):
            yield layout, end
    yield from _unnamed_rows(lines, at, first, above)


def _is_figure(word: str) -> bool:
    return word == "%" or bool(_FIGURES.intersection(name_words(word)))


def _rows(
    lines: list[_Line], first: int, heading: _Line, numbered: bool
) -> tuple[list[_PrintedRow], int]:
    """With `numbered`, the name of each class ends in a number that looks like a count."""
    headings, rows = f" {' '.join(heading.words)} ", dict[str, _PrintedRow]()
    for at in range(first, len(lines)):
        line = lines[at]
        stub, counts = line.stub, line.counts
        if stub[1:] and stub[-1] == "Count":
            stub = stub[:-1]
        is_margin = bool(stub) and fold(stub[-1]) in MARGINS
        if numbered and counts and not is_margin:
            stub, counts = [*stub, counts[0]], counts[1:]
        ends = (start for start in range(len(stub)) if f" {' '.join(stub[start:])} " in headings)
        start = next(ends, None)
        if line.words == heading.words:
            return list(rows.values()), at
        # A lone word before nothing but counts is a class, even if it is "error".
        may_be_figures = start is None and (line.goes_on or len(line.stub) > 1)
        if not counts or (may_be_figures and any(map(_is_figure, stub))):
            kind = _kind(line, heading)
            if kind == "figures":
                continue
            return (list(rows.values()) if kind == "prose" else []), at
        if start is None:
            start = len(stub) - 1 if is_margin else int(bool(stub[1:]) and fold(stub[0]) in AXES)
        if not (name := " ".join(stub[start:])):
            return [], at
        if name in rows:
            return list(rows.values()), at
        rows[name] = _PrintedRow(name, " ".join(stub[:start]), counts, line.goes_on)
    return list(rows.values()), len(lines)


def _kind(line: _Line, heading: _Line) -> Literal["figures", "prose", "broken row"]:
    """What a line is that comes among the rows, and has no counts of a class."""
    if line.words[0] in heading.words and any(map(is_number, line.words[1:])):
        return "broken row"
    if re.search("[:=]", line.text):
        return "prose"
    if all(is_number(word.rstrip("%")) for word in line.words) or any(map(_is_figure, line.words)):
        return "figures"
    return "broken row" if any(map(_COUNT.fullmatch, line.words)) else "prose"


def _tiled(words: list[str], names: set[str], has_figures: bool) -> tuple[list[str], list[str]]:
    """A heading as classes and single words, and the headings of the figures that follow them."""
    longest = max((name.count(" ") + 1 for name in names), default=1)
    tiles, at = list[str](), 0
    while at < len(words):
        spans = (" ".join(words[at : at + size]) for size in range(longest, 0, -1))
        tile = next((span for span in spans if span in names), words[at])
        after = words[at + 1] if words[at + 1 :] else ""
        qualifies = fold(tile) in _QUALIFIERS and (fold(after) in MARGINS or _is_figure(after))
        follows = names.intersection(tiles) or not names
        if has_figures and follows and tile not in names and _is_figure(tile):
            break
        if tile in names or not qualifies:
            tiles.append(tile)
        at += tile.count(" ") + 1
    return tiles, words[at:]


def _headed(
    heading: _Line, rows: list[_PrintedRow], above: list[str], under: list[str]
) -> Layout | None:
    names = {row.name for row in rows}
    # Figures are not whole numbers, but for the errors of a perfect model.
    has_figures = any(row.goes_on for row in rows) or {row.counts[-1] for row in rows} == {"0"}
    tiles, figures = _tiled(heading.words, names, has_figures)
    known = [at for at, tile in enumerate(tiles) if tile in names]
    if sum(fold(tiles[at]) not in MARGINS for at in known) < 2 or len(known) > len(names):
        return None
    # A word that stands before every class, as in "true no  true yes", names the axis.
    before = {tiles[at - 1] if at else "" for at in known if fold(tiles[at]) not in MARGINS}
    top_name = before.pop() if len(before) == 1 and not before & names else ""
    tiles = [tile for tile in tiles if tile != top_name]
    width, start = min(len(row.counts) for row in rows), min(map(tiles.index, names & {*tiles}))
    corner, top = tiles[:start], tiles[start:]
    if figures:
        # An error rate of 0 looks like a count, and so might a class that has no row.
        if width > len(top) and any(fold(word) not in AXES for word in corner):
            return None
    elif any(row.goes_on or len(row.counts) != width for row in rows):
        # Figures may be headed in the line above, as totals may.
        if not any(map(_is_figure, " ".join(above[-2:]).split())) and not all(
            row.goes_on and len(row.counts) == width == len(top) for row in rows
        ):
            return None
    elif width == len(top) + 1 and above and MARGINS.intersection(name_words(" ".join(above[-2:]))):
        top = [*top, "Total"]
    elif len(top) < width <= len(tiles) and not shared_axis([f"{tiles[-width]} of"]):
        corner, top = tiles[:-width], tiles[-width:]
    elif width > len(top):
        return None
    if width < len(top) or (corner and is_number(corner[-1])):
        return None
    # Only the first row of a group repeats the name of its variable.
    side_name = rows[0].prefix
    ends_in_colon = bool(corner) and f"{corner[-1]}:" in heading.text
    return Layout(
        [row.counts[: len(top)] for row in rows],
        top,
        [row.name for row in rows],
        above,
        " ".join(corner) + ":" * ends_in_colon,
        under,
        top_name,
        side_name,
        figures,
    )


def _keyed(lines: list[_Line], at: int) -> Iterator[tuple[Layout, int]]:
    """Columns have letters and an arrow to their name, and each row ends in its letter's class."""
    letters, top_name = _ARROW.split(lines[at].text, maxsplit=1)
    keys = re.findall(r"\w+", letters)
    end = at + 1 + len(keys)
    rows = [row for line in lines[at + 1 : end] if (row := _KEYED_ROW.fullmatch(line.text.strip()))]
    cells, names = [row[1].split() for row in rows], [row[3] for row in rows]
    if keys and [row[2] for row in rows] == keys and {*map(len, cells)} == {len(keys)}:
        yield Layout(cells, names, names, top_name=top_name), end


def _unnamed_rows(
    lines: list[_Line], at: int, first: int, above: list[str]
) -> Iterator[tuple[Layout, int]]:
    """Only the columns are named, each row ends in figures, and a last row may hold totals."""
    top, figures = _tiled(lines[at].words, set(), has_figures=True)
    body = list(takewhile(lambda line: line.counts and not line.stub, lines[first:]))
    cells = [line.counts[: len(top)] for line in body]
    if len(top) < 2 or not figures or {*map(len, cells)} != {len(top)}:
        return
    is_named = [row[0] for row in cells[: len(top)]] == top
    if len(body) - len(top) in (0, 1) and all(line.goes_on for line in body) and not is_named:
        side = [*top, "Total"][: len(body)]
        yield Layout(cells, top, side, above, figures=figures), first + len(body)


def _check_alone(layout: Layout, others: list[_Line]) -> None:
    """Rows of the same classes elsewhere are a second matrix, or the rest of a wrapped one."""
    names = {name.rpartition(" ")[2] for name in layout.side if fold(name) not in MARGINS}
    counted = set()
    for line in others:
        if line.counts or (line.words and _COUNT.fullmatch(line.words[-1])):
            counted |= {a for a, b in pairwise(line.words[: len(line.stub) + 2]) if _COUNT.match(b)}
        if row := _KEYED_ROW.fullmatch(line.text.strip()):
            counted.add(row[3].rpartition(" ")[2])
    if names <= counted and sum(bool(names.intersection(line.words)) for line in others) > 1:
        raise more_than_one()


def more_than_one() -> InputError:
    return InputError(
        "The text holds more than one matrix, or one that is wrapped into blocks. "
        "Give one matrix, with each row on one line."
    )
