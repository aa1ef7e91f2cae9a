"""Intervals and sets of classes that hold the truth as often as they say (conformal prediction).

Each held-out row is scored by how far its truth lay from its prediction. A new row's interval or
set is then every answer that would score no worse than the wanted share of those rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from assay.base.arrays import Array, Floats, Ints
from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.knn.voting.predictor import Predictor

# Cushions to try, in mean errors, and the levels at which their intervals are compared.
# The first makes all intervals about as wide.
_CUSHIONS = (1000.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.25, 0.1, 0.03)
_USUAL_LEVELS = np.linspace(0.8, 0.95, 7)


def rows_needed(level: float) -> int:
    """The fewest independent rows that can vouch for a level."""
    return ceil(level / (1 - level) - 1e-9)


@dataclass(frozen=True, eq=False)
class Conformal:
    """The held-out rows' rising `scores`, with their `weights`.

    For classes a score is 1 less the probability of the true class. For numbers it is the size
    of the error over the sum of the neighbours' spread and `cushion`.
    """

    scores: Floats
    weights: Floats
    cushion: float = 0.0

    @classmethod
    def of_classes(cls, probabilities: Floats, truth: Ints, weights: Floats) -> Conformal:
        return cls._sorted(1 - probabilities[np.arange(len(truth)), truth], weights)

    @classmethod
    def of_numbers(cls, errors: Floats, spreads: Floats, weights: Floats) -> Conformal:
        """With the cushion of the best interval score, of those no wider than a constant width.

        The narrowest of all would cover calm rows too often, and noisy ones too seldom.
        """
        sizes = np.abs(errors)
        usual = float(np.sort(sizes).mean() or np.sort(spreads).mean() or 1)
        tried, widths, losses = [], [], []
        for cushion in usual * np.array(_CUSHIONS):
            tried.append(cls._sorted(sizes / (spreads + cushion), weights, float(cushion)))
            halves = tried[-1]._usual_scores[:, None] * (spreads + cushion)
            misses = (sizes - halves).clip(0) / (1 - _USUAL_LEVELS[:, None])
            widths.append(halves.mean(axis=0) @ weights)
            losses.append(widths[-1] + misses.mean(axis=0) @ weights)
        return tried[int(np.where(np.array(widths) <= widths[0], losses, np.inf).argmin())]

    def sets(self, probabilities: Floats, level: float) -> list[list[int] | None]:
        """Each row's classes, the likeliest first; None where it has no probabilities."""
        sizes = (1 - probabilities <= self._limit(level) + 1e-12).sum(axis=1)
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, : sizes.max(initial=0)]
        rows = zip(order.tolist(), sizes.tolist(), np.isnan(probabilities[:, 0]), strict=True)
        return [None if blank else classes[:size] for classes, size, blank in rows]

    def half_widths(self, spreads: Floats, level: float) -> Floats:
        return np.asarray(self._limit(level) * (spreads + self.cushion))

    @classmethod
    def _sorted(cls, scores: Floats, weights: Floats, cushion: float = 0.0) -> Conformal:
        order = np.lexsort((weights, scores))
        return cls(scores[order], weights[order], cushion)

    @property
    def _usual_scores(self) -> Floats:
        reached = np.cumsum(self.weights)
        return np.asarray(self.scores[np.searchsorted(reached, _USUAL_LEVELS * reached[-1])])

    def _limit(self, level: float) -> float:
        """The new row counts as one more, whose score might be the worst.

        Rows of unequal weight say no more than fewer equal ones would (Kish's effective size).
        """
        weights = self.weights / self.weights.max()
        reached = np.cumsum(weights)
        count = reached[-1] ** 2 / np.square(weights).sum()
        at = np.searchsorted(reached, level * reached[-1] * (count + 1) / count * (1 - 1e-12))
        if at == len(reached):
            raise InputError(
                Message(
                    "{level} takes at least {needed:,} held-out rows to vouch for, and this model "
                    "has {worth}{count:,}. Ask for a lower level.",
                    level=mention("level", level),
                    needed=rows_needed(level),
                    worth="" if weights.min() == 1 else "weights so uneven that they count as ",
                    count=int(count),
                )
            )
        return float(self.scores[at])


class Disagreement:
    """How far the targets of a row's voters lie from their mean, weighed as in the vote.

    It comes from a second vote, on the squares of the targets, since a neighbourhood keeps only
    the mean of rows that tie.
    """

    def __init__(self, model: Predictor) -> None:
        truth = model.rows.truth
        self._centre = float(np.median(truth))
        self._unit = float(np.abs(truth - self._centre).max() or 1)
        squares = replace(model.rows, targets=np.square((truth - self._centre) / self._unit))
        self.of_squares = replace(model, finder=replace(model.finder, rows=squares))

    def __call__(self, values: Array, means: Floats) -> Floats:
        return self.spreads(means, self.of_squares.predict(values)[0])

    def spreads(self, means: Floats, mean_squares: Floats) -> Floats:
        variances = mean_squares - np.square((means - self._centre) / self._unit)
        return np.asarray(np.sqrt(variances.clip(0)) * self._unit)
