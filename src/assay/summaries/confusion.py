"""A confusion matrix, kept sparse so that memory is linear in rows and classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assay.base.arrays import Floats, Ints
from assay.summaries.grouping import sum_by_key


@dataclass(frozen=True, eq=False)
class Confusion:
    """The occupied cells: class indexes `actual` and `predicted`, and the weight in each."""

    classes: int
    actual: Ints
    predicted: Ints
    weight: Floats

    @classmethod
    def count(
        cls, classes: int, actual: Ints, predicted: Ints, weights: Floats | None = None
    ) -> Confusion:
        (actual, predicted), weight = sum_by_key((actual, predicted), (classes, classes), weights)
        return cls(classes, actual, predicted, weight)

    def dense(self) -> Floats | Ints:
        """The square matrix, in integers if every cell is whole."""
        whole = bool(np.all((self.weight == np.rint(self.weight)) & (self.weight < 2**53)))
        matrix: NDArray[Any] = np.zeros((self.classes,) * 2, np.int64 if whole else np.float64)
        matrix[self.actual, self.predicted] = self.weight
        return matrix

    def class_counts(self) -> tuple[Floats, Floats, Floats]:
        """TP, FN and FP of each class against the rest."""
        right = self.actual == self.predicted
        wrong = np.where(right, 0.0, self.weight)
        return (
            self._by(self.actual, np.where(right, self.weight, 0.0)),
            self._by(self.actual, wrong),
            self._by(self.predicted, wrong),
        )

    def _by(self, index: Ints, weight: Floats) -> Floats:
        return np.bincount(index, weight, self.classes).astype(np.float64)
