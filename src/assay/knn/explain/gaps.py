"""How a column's two values become its gap, in numbers that a reader can redo."""

from collections.abc import Iterator

import numpy as np

from assay.base.arrays import Array
from assay.base.numbers import cell_text, plain
from assay.knn.encoding.space import FeatureSpace
from assay.knn.explain.wording import figure
from assay.options.knn import INNER_PRODUCT, LEARNED

# Two places may be close, and their difference must still follow from them.
_CLOSE_DIGITS = 6
MEDIAN_MARK = "*"


class GapWorking:
    """Of the explained row and one training row."""

    def __init__(self, space: FeatureSpace, ours: Array, theirs: Array) -> None:
        self._space, self._rows = space, np.array([ours, theirs], np.float64)
        self.filled = np.where(np.isnan(self._rows), space.statistics.median, self._rows)
        self._cosine, self._learned = space.distance == "cosine", space.scale == LEARNED
        self._weighted = not self._learned and bool((space.weights[space.active] != 1).any())
        self._scaled = np.zeros(self._rows.shape)
        if self._cosine:
            self._scaled[:, space.numeric] = space.scaled(self._rows)
            self._scaled[:, space.categorical] = space.weights[space.categorical]
        self.lengths = np.linalg.norm(self._scaled, axis=1)

    def weight(self, at: int) -> float:
        return 1.0 if self._learned else float(self._space.weights[at])

    def stand_ins(self, at: int) -> tuple[str, str]:
        return self._stand_in(0, at), self._stand_in(1, at)

    def numbers(self, at: int) -> dict[str, float]:
        space = self._space
        weight = {"Weight": self.weight(at)} if self._weighted else {}
        if space.distance in ("hamming", INNER_PRODUCT) or space.schema.categorical[at]:
            return weight
        if self._learned and np.isnan(self._rows[:, at]).any():
            return {}
        numbers = {"Difference": self._compared(0, at) - self._compared(1, at)}
        if self._cosine:
            numbers = {"Centre": space.origin_and_unit[0][at]} if space.scale != "none" else {}
        if space.scale not in ("none", LEARNED):
            numbers["Unit"] = space.origin_and_unit[1][at]
        numbers |= weight
        if self._cosine:
            places = self._scaled[:, at] / np.where(self.lengths > 0, self.lengths, 1)
            numbers |= {"Place": places[0], "Its place": places[1]}
        return {name: float(value) for name, value in numbers.items()}

    def notes(self) -> Iterator[str]:
        space, times = self._space, " × weight" if self._weighted else ""
        if self._learned:
            yield (
                "A term is the column's part of the squared distance. It is read from the places "
                "that the model learned, and is negative where the column offsets others."
            )
        elif space.distance == INNER_PRODUCT:
            yield "A term is minus the product of the two values, or -1 for the same category."
        elif space.distance == "hamming":
            yield f"A gap is 1{times} where the values differ."
        elif self._cosine:
            yield from self._cosine_notes(times)
        elif space.projection is not None:
            yield (
                f"A gap is what the principal components keep of difference / unit{times}. It "
                "depends on the other columns too, and is read from the model."
            )
        elif len(space.numeric) and (space.scale != "none" or times):
            unit = "" if space.scale == "none" else " / unit"
            yield f"Gap = difference{unit}{times}, without its sign."
        if space.scale == "rank" and len(space.numeric):
            yield (
                "In brackets is a value's rank, from 0 to 1. The unit is the standard deviation of "
                "such ranks."
            )
        if any(space.schema.columns[at].kind == "date" for at in space.active):
            yield "Dates are counted in days."
        if space.schema.vectors and not self._learned:
            yield "A vector's line gathers those of its coordinates."

    def _cosine_notes(self, times: str) -> Iterator[str]:
        scaled = "value" if self._space.scale == "none" else "(value - centre) / unit"
        ours, theirs = (plain(length, _CLOSE_DIGITS) for length in self.lengths)
        yield (
            f"Place = {scaled}{times} / length, and a gap is between the two places. A row's "
            f"length is the root of its sum of squares: {ours} for this row and {theirs} for the "
            "other."
        )
        if len(self._space.categorical):
            yield f"A category is at 1{times} / length, on an axis of its own for each value."

    def _is_ranked(self, at: int) -> bool:
        return self._space.scale == "rank" and self._space.schema.columns[at].vector is None

    def _compared(self, row: int, at: int) -> float:
        value = self.filled[row : row + 1, at]
        return float((self._space.statistics.ranks(at, value) if self._is_ranked(at) else value)[0])

    def _stand_in(self, row: int, at: int) -> str:
        column, blank = self._space.schema.columns[at], np.isnan(self._rows[row, at])
        if column.kind == "category" or self._learned or not (blank or self._is_ranked(at)):
            return ""
        value = cell_text(column.cell(float(self.filled[row, at]))) + (MEDIAN_MARK if blank else "")
        return f"{value} [{figure(self._compared(row, at))}]" if self._is_ranked(at) else value
