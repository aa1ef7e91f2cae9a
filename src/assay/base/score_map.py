"""A calibration: a rising function from a model's scores to probabilities."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from assay.base.arrays import Floats
from assay.base.records import OPTIONAL

UNCHANGED = "none"


@dataclass(frozen=True)
class ScoreMap:
    """
    >>> ScoreMap("platt", probabilities=False, coefficients=(0.0, 2.0))(np.array([0.0])).tolist()
    [0.5]
    """

    method: str
    # Whether the scores that it takes are probabilities already.
    probabilities: bool
    # Of a logistic curve: the intercept, and then one for each of `features`.
    coefficients: tuple[float, ...] | None = field(default=None, metadata=OPTIONAL)
    # How near to 0 or 1 a probability is let come before its logarithm is taken.
    floor: float | None = field(default=None, metadata=OPTIONAL)
    # Of an isotonic one: scores and their probabilities, which straight lines join.
    scores: tuple[float, ...] | None = field(default=None, metadata=OPTIONAL)
    values: tuple[float, ...] | None = field(default=None, metadata=OPTIONAL)

    @property
    def gives_probabilities(self) -> bool:
        return self.probabilities or self.method != UNCHANGED

    def features(self, scores: Floats) -> list[Floats]:
        if not self.probabilities:
            return [scores]
        inside = scores.clip(self.floor, 1 - (self.floor or 0))
        rising = [np.log(inside), -np.log1p(-inside)]
        return rising if self.method == "beta" else [rising[0] + rising[1]]

    def __call__(self, scores: Floats) -> Floats:
        if self.scores and self.values:
            return np.asarray(np.interp(scores, self.scores, self.values))
        if not self.coefficients:
            return scores
        intercept, *slopes = self.coefficients
        with np.errstate(over="ignore"):
            odds = intercept + sum(map(np.multiply, slopes, self.features(scores)))
            return np.asarray(1 / (1 + np.exp(-odds)))
