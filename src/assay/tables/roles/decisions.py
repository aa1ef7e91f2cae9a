"""How a model's scores run within each class that a column predicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, lgamma, log, sqrt
from typing import NamedTuple

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.base.labels import Label
from assay.tables.chunk import Values

# So many rows of a batch, evenly spaced, show these patterns as well as all of them would.
_LOOKED_AT = 4096
# Two classes whose scores would lie apart by chance less often than this were cut by a threshold.
_LOG_ODDS_OF_A_CUT = log(10_000)


class Moments(NamedTuple):
    rows: int = 0
    total: float = 0.0
    squares: float = 0.0
    low: float = inf
    high: float = -inf

    def merge(self, other: Moments) -> Moments:
        sums = (self.rows + other.rows, self.total + other.total, self.squares + other.squares)
        return Moments(*sums, min(self.low, other.low), max(self.high, other.high))

    @property
    def mean(self) -> float:
        return self.total / self.rows

    @property
    def deviation(self) -> float:
        return sqrt(max(0.0, self.squares / self.rows - self.mean * self.mean))


@dataclass(frozen=True)
class Decisions:
    """Of one score, of the second of two less the first, or of the highest one's place."""

    # By the predicted class, and whether that was right.
    cells: Mapping[tuple[Label, bool], Moments]

    @classmethod
    def of(cls, said: Values, truth: Values, scores: Sequence[Floats]) -> Decisions:
        assert said.codes is not None
        assert truth.codes is not None
        rows = _evenly_spaced(said.codes, len(said.labels))
        columns = np.stack([each[rows] for each in scores])
        with np.errstate(over="ignore", invalid="ignore"):
            x = columns[0] if len(scores) == 1 else columns[1] - columns[0]
            if len(scores) > 2:
                clear = np.count_nonzero(columns == columns.max(axis=0), axis=0) == 1
                rows, x = rows[clear], columns.argmax(axis=0)[clear].astype(np.float64)
            place = {label: at for at, label in enumerate(truth.labels)}
            as_truth = np.array([place.get(label, -1) for label in said.labels], np.int64)
            codes = said.codes[rows].astype(np.int64)
            cells = 2 * codes + (as_truth[codes] == truth.codes[rows])
            counts, totals, squares = (np.bincount(cells, w) for w in (None, x, x * x))
        low, high = np.full(len(counts), inf), np.full(len(counts), -inf)
        np.minimum.at(low, cells, x)
        np.maximum.at(high, cells, x)
        found: dict[tuple[Label, bool], Moments] = {}
        for cell in np.flatnonzero(counts).tolist():
            if (label := said.labels[cell // 2]) is not None:
                moments = (each[cell].item() for each in (counts, totals, squares, low, high))
                found[label, bool(cell % 2)] = Moments(*moments)
        return cls(found)

    def merge(self, other: Decisions) -> Decisions:
        cells = dict(self.cells)
        for key, moments in other.cells.items():
            cells[key] = moments.merge(cells.get(key, Moments()))
        return Decisions(cells)

    def sides(self) -> dict[Label, Moments]:
        """By the predicted class, that with the lowest scores first."""
        sides: dict[Label, Moments] = {}
        for (label, _), moments in self.cells.items():
            sides[label] = moments.merge(sides.get(label, Moments()))
        return dict(sorted(sides.items(), key=lambda side: (side[1].low, side[1].high)))

    def lie_apart(self) -> bool:
        """Scores that were rounded after the cut may share the threshold itself."""
        sides = list(self.sides().values())
        apart = (a.high <= b.low and a.low < b.high for a, b in pairwise(sides))
        return len(sides) > 1 and all(apart)

    def are_cut(self) -> bool:
        """Whether a threshold on the score made these two classes, beyond chance."""
        sizes = [side.rows for side in self.sides().values()]
        orders = lgamma(sum(sizes) + 1) - sum(lgamma(size + 1) for size in sizes)
        return len(sizes) == 2 and orders > _LOG_ODDS_OF_A_CUT and self.lie_apart()

    def rises(self) -> list[float]:
        """For each predicted class: by how many standard errors right rows outscore wrong ones."""
        rises = []
        for label, side in self.sides().items():
            right, wrong = self.cells.get((label, True)), self.cells.get((label, False))
            if right and wrong and side.low < side.high and side.deviation:
                error = side.deviation * sqrt(1 / right.rows + 1 / wrong.rows)
                rises.append((right.mean - wrong.mean) / error)
            else:
                rises.append(0.0)
        return rises

    def beat_chance(self, truth: Mapping[Label, int]) -> bool:
        """Whether a class is likelier to be true where it is predicted, on average."""
        rows, gain = sum(truth.values()), 0.0
        for label, side in self.sides().items():
            right = self.cells.get((label, True), Moments()).rows
            gain += right / side.rows - truth.get(label, 0) / rows
        return gain > 0

    def were_all_right(self) -> bool:
        return all(right for _, right in self.cells)


def _evenly_spaced(codes: Ints, classes: int) -> Ints:
    """With more of a rare one of two classes, which even spacing would all but miss."""
    step = max(1, len(codes) // _LOOKED_AT)
    rows = np.arange(0, len(codes), step)
    if step == 1 or classes != 2:
        return rows
    counts = np.bincount(codes[rows], minlength=2)
    if 16 * counts.min() >= _LOOKED_AT:
        return rows
    rare = int(counts.argmin())
    others = np.flatnonzero(codes == rare)
    return np.concatenate([rows[codes[rows] != rare], others[:: 1 + len(others) // _LOOKED_AT]])
