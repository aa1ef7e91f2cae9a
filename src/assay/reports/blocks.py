"""What a report is made of. A result is laid out once as these; each format then draws them.

All text here is raw. Making it safe is the job of the format that draws it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any, Literal, TypeAlias

from assay.base.findings import Conclusion, Finding
from assay.statistics.estimate import Estimate
from assay.statistics.gate import Verdict

# The cells of a matrix of two classes, row by row.
CELL_NAMES = {
    "tp": "true positives",
    "fn": "false negatives",
    "fp": "false positives",
    "tn": "true negatives",
}
_LONGEST_COLUMN_HEAD = 14


@dataclass(frozen=True)
class Text:
    text: str
    # An aside, such as how to read the table above it.
    quiet: bool = False
    # False for what only a page has room for.
    brief: bool = True
    # False for what a page says in some other way.
    on_page: bool = True


@dataclass(frozen=True)
class Facts:
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Findings:
    items: Sequence[Finding]


@dataclass(frozen=True)
class Step:
    """A worked sum. Each line equals the one before, and the last is the result."""

    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Span:
    """An estimate and its interval on an axis. An end of None runs off the axis."""

    value: float
    low: float | None
    high: float | None
    axis: tuple[float, float]
    # What it is held against: a baseline, the overall value, a target or zero.
    mark: float | None = None

    def place(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 100."""
        start, end = self.axis
        return round(100 * min(1.0, max(0.0, (value - start) / (end - start))), 2)


@dataclass(frozen=True)
class TableCell:
    text: str
    interval: str = ""


@dataclass(frozen=True)
class Row:
    cells: Sequence[TableCell]
    tone: Literal["plain", "strong", "thin"] = "plain"
    # What the first cell means, for pages.
    hint: str = ""
    span: Span | None = None

    @classmethod
    def of(cls, *cells: str | TableCell, **options: Any) -> Row:
        return cls(
            [TableCell(cell) if isinstance(cell, str) else cell for cell in cells], **options
        )


@dataclass(frozen=True)
class Table:
    """`align` has "l" or "r" for each column. Text formats show only the first `brief_rows`."""

    head: Sequence[str]
    align: str
    rows: Sequence[Row]
    brief_rows: int | None = None
    # Rows that the layout itself left out.
    unlisted: int = 0
    # The terminal may leave out this many of the last columns to fit its width.
    spare_columns: int = 0
    # The column that the rows' spans draw, and what the mark on them is.
    span_column: int | None = None
    mark_title: str = ""
    # Whether its last rows matter most, as with periods, and are the ones to keep.
    keeps_last: bool = False
    # Where what is left out can be had, as in "-o report.json has them all".
    whole: str = ""

    def cut_text(self, more: int) -> str:
        cut = f"and {more:,} {'earlier' if self.keeps_last else 'more'}"
        return f"{cut}; {self.whole}" if self.whole else cut

    def interval_widths(self) -> list[int]:
        """The longest interval in each column, by which the values before them line up."""
        columns = range(len(self.head))
        return [
            max((len(row.cells[at].interval) for row in self.rows), default=0) for at in columns
        ]

    def first(self, most: int | None) -> tuple[Sequence[Row], int]:
        """The rows to keep, and how many more there are."""
        rows = self.rows[-most:] if most and self.keeps_last else self.rows[:most]
        return rows, len(self.rows) - len(rows) + self.unlisted

    def cut(self, most: int) -> Table:
        rows, more = self.first(most)
        return replace(self, rows=rows, unlisted=more)


@dataclass(frozen=True)
class MatrixCell:
    text: str
    right: bool
    # Its share of its row, which sets the depth of its colour.
    share: float
    # For two classes: "tp" and "true positives", and so on.
    key: str = ""
    name: str = ""


@dataclass(frozen=True)
class Matrix:
    """Actual classes as rows, predicted classes as columns."""

    labels: Sequence[str]
    cells: Sequence[Sequence[MatrixCell]]

    @property
    def named(self) -> bool:
        return bool(self.cells[0][0].name)

    @property
    def keys(self) -> str:
        """A letter for each class, where their names are too long to head the columns."""
        long = not self.named and max(map(len, self.labels)) > _LONGEST_COLUMN_HEAD
        return ascii_uppercase[: len(self.labels)] if long else ""


@dataclass(frozen=True)
class Slider:
    """A matrix and some metrics, with the text of each at every stop. Only pages move it."""

    # None where it gives only the changes from the threshold in use.
    matrix: Matrix | None
    # Key and title of each metric.
    readings: Sequence[tuple[str, str]]
    # By key: "threshold", each cell, each metric.
    texts: Mapping[str, Sequence[str]]
    shares: Mapping[str, Sequence[float]]
    start: int
    at_start: str
    moved: str
    # What is typed before a threshold, to be judged at it.
    option: str
    # The stop with the least cost, given prices.
    cheapest: int | None = None


@dataclass(frozen=True)
class Gauge:
    """A requirement, drawn as its estimate and deciding bound against its target."""

    requirement: str
    in_words: str
    verdict: Verdict
    reason: str
    value: str
    bound: str
    target: str
    # Whether values above the target meet it.
    above: bool
    span: Span | None
    bound_at: float | None
    # The only one, which the conclusion has already named and explained.
    alone: bool = False

    @property
    def drawn_in_full(self) -> bool:
        """Whether its reason is the one sentence that its drawing already tells."""
        return self.bound_at is not None and self.span is not None and ". " not in self.reason


@dataclass(frozen=True)
class Frequency:
    """ "Of 100 ill", "97 are caught", "3 are missed"; `dots` of a hundred are right."""

    group: str
    right: str
    wrong: str
    dots: int
    baseline: str


@dataclass(frozen=True)
class Frequencies:
    items: Sequence[Frequency]


@dataclass(frozen=True)
class Figure:
    """`name` picks the drawing, and is what `result.plot` takes; `subject` is what it draws."""

    name: str
    subject: Any
    title: str
    caption: str
    # False where the page already shows the same thing as a table.
    on_page: bool = True
    wide: bool = False


@dataclass(frozen=True)
class Trend:
    """What a figure of periods draws. `since` and `alarm` are places among them."""

    title: str
    percent: bool
    periods: Sequence[str]
    estimates: Sequence[Estimate]
    # Whether each still waits for some labels.
    pending: Sequence[bool]
    mark: float | None
    mark_title: str
    since: int | None = None
    alarm: int | None = None


@dataclass(frozen=True)
class Figures:
    items: Sequence[Figure]


@dataclass(frozen=True)
class Picture:
    pixels: Sequence[object]
    title: str
    caption: str
    # The row in question, among its neighbours.
    framed: bool = False


@dataclass(frozen=True)
class Pictures:
    """Rows whose columns are pixels. `shape` is (height, width)."""

    shape: tuple[int, int]
    items: Sequence[Picture]


Block: TypeAlias = (
    Text
    | Facts
    | Findings
    | Step
    | Table
    | Matrix
    | Slider
    | Gauge
    | Frequencies
    | Figures
    | Pictures
)


Place: TypeAlias = Literal["brief", "page", "folded"]


@dataclass(frozen=True)
class Section:
    """The terminal shows only "brief" sections; pages show all, "folded" ones closed."""

    title: str
    blocks: Sequence[Block]
    place: Place = "brief"

    @property
    def on_page(self) -> bool:
        return any(map(_is_on_page, self.blocks))


def _is_on_page(block: Block) -> bool:
    match block:
        case Figures():
            return any(figure.on_page for figure in block.items)
        case Gauge(alone=True):
            return block.span is not None
        case Text():
            return block.on_page
    return True


@dataclass(frozen=True)
class Briefing:
    """What stands with a conclusion, so that the first screen holds the whole decision."""

    # What the conclusion's metric is.
    meaning: str = ""
    # Its price and its conditions, each under a word or two.
    points: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class Report:
    kind: str
    source: str | None
    conclusion: Conclusion
    verdict: Verdict | None
    # What was read and assumed. Every format shows these.
    facts: Sequence[tuple[str, str]]
    sections: Sequence[Section]
    # Empty where the report is its own working.
    steps: Sequence[Block] = ()
    # Names of figures; the first that is on offer is the main one.
    main_figures: Sequence[str] = ()
    # What a notebook leaves unfolded, where that is not the first short section.
    glance: Section | None = None
    # The guesses that a verdict rests on, to stand right under it.
    guesses: str = ""
    briefing: Briefing = Briefing()
    # With nothing to decide, whoever asks for the steps wants those first.
    steps_lead: bool = False

    @property
    def reason(self) -> str:
        return f"{self.briefing.meaning} {self.conclusion.reason}".strip()

    @property
    def points(self) -> list[tuple[str, str]]:
        return [*self.briefing.points, *([("Assumed", self.guesses)] if self.guesses else [])]

    def shown(self, *places: str) -> Iterator[Section]:
        return (part for part in self.sections if part.blocks and part.place in places)

    def figures(self) -> dict[str, Figure]:
        found = {
            figure.name: figure
            for section in self.sections
            for block in section.blocks
            if isinstance(block, Figures)
            for figure in block.items
        }
        return {name: found[name] for name in (*self.main_figures, *found) if name in found}
