"""Rows as a loss sees them. Whatever scores a prediction row by row starts from these."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd

import numpy as np

from assay.base.arrays import Bools, Floats, Ints

# A probability of 0 for what happened would make log loss infinite.
LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class Residuals:
    """Predicted numbers. The two arrays need only broadcast together."""

    actual: Floats
    predicted: Floats

    @cached_property
    def error(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.predicted - self.actual

    @cached_property
    def size(self) -> Floats:
        return np.abs(self.error)


@dataclass(frozen=True, eq=False)
class Probabilities:
    """Predicted probabilities by class index. Of two classes, one may stand for both."""

    truth: Ints
    by_class: Mapping[int, Floats]

    @cached_property
    def of_truth(self) -> Floats:
        """The probability that each row gave its true class."""
        if len(self.by_class) == 1:
            ((code, scores),) = self.by_class.items()
            given = scores - (self.truth != code)
            return np.asarray(np.abs(given, out=given))
        given = np.zeros(len(self.truth))
        for code, scores in self.by_class.items():
            given += scores * (self.truth == code)
        return np.asarray(given)

    @property
    def surprise(self) -> Floats:
        """Each row's log loss."""
        given = self.of_truth.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return np.asarray(np.negative(np.log(given, out=given), out=given))

    @property
    def squared_gap(self) -> Floats:
        """Each row's Brier loss."""
        gaps = (scores - (self.truth == code) for code, scores in self.by_class.items())
        return np.asarray(reduce(iadd, (np.square(gap, out=gap) for gap in gaps)))


@dataclass(frozen=True, eq=False)
class Bounded:
    """Actual numbers with the bounds that were predicted for them, which may be infinite."""

    actual: Floats
    lower: Floats
    upper: Floats

    @property
    def endless(self) -> Bools:
        return np.isinf(self.lower) | np.isinf(self.upper)

    @property
    def width(self) -> Floats:
        """NaN where it is infinite."""
        with np.errstate(over="ignore"):
            return np.where(self.endless, np.nan, self.upper - self.lower)

    @cached_property
    def nearest(self) -> Floats:
        """The number within the bounds that is nearest to the actual one."""
        return np.clip(self.actual, self.lower, self.upper)

    @cached_property
    def outside(self) -> Floats:
        with np.errstate(over="ignore"):
            return np.abs(self.nearest - self.actual)

    @property
    def middle(self) -> Floats:
        """The finite bound where there is only one, and 0 where there is none."""
        lower = np.where(np.isinf(self.lower), self.upper, self.lower)
        upper = np.where(np.isinf(self.upper), lower, self.upper)
        return np.nan_to_num(lower / 2 + upper / 2, posinf=0.0)
