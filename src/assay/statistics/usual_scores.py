"""How a model's scores were spread, so that scores of another model or scale can be told."""

from __future__ import annotations

from dataclasses import dataclass
from math import log, sqrt

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.statistics.constants import BASE_RATE_LEEWAY, UNLIKE_RISK, UNLIKE_SHARE

_POINTS = 11


@dataclass(frozen=True)
class UsualScores:
    """At each of some scores, the least and the most of the rows that should be at or below it."""

    rows: int
    at: tuple[float, ...]
    least: tuple[float, ...]
    most: tuple[float, ...]

    @classmethod
    def of(
        cls, scores: Floats, positive: Bools, weights: Floats | None, prevalence: float | None
    ) -> UsualScores:
        weights = np.ones(len(scores)) if weights is None else weights
        classes = [side for side in (positive, ~positive) if weights[side].any()]
        cuts = [np.quantile(scores[side], np.linspace(0, 1, _POINTS)) for side in classes]
        # Just under the lowest score too, so that a heap of lower ones shows.
        low = scores.min() - max(np.ptp(scores), abs(scores.min())) / 100
        at = np.unique([float(f"{cut:.4g}") for cut in np.append(cuts, low)])
        below = [_below(at, scores[side], weights[side]) / weights[side].sum() for side in classes]
        rate = prevalence or float(np.average(positive, weights=weights))
        rates = (rate * k / (rate * k + 1 - rate) for k in (1 / BASE_RATE_LEEWAY, BASE_RATE_LEEWAY))
        mixes = np.array([each * below[0] + (1 - each) * below[-1] for each in rates]).round(3)
        return cls(len(scores), *(tuple(x.tolist()) for x in (at, mixes.min(0), mixes.max(0))))

    def counts(self, scores: Floats) -> Ints:
        """They add up over batches."""
        return _below(np.array(self.at), scores, None).astype(np.int64)

    def most_unlike(self, counts: Ints, rows: int) -> tuple[float, float, float] | None:
        """A score, the share at or below it and the nearest usual share, if those are far apart."""
        if not rows:
            return None
        shares = counts / rows
        nearest = shares.clip(self.least, self.most)
        worst = int(np.abs(shares - nearest).argmax())
        # The inequality of Dvoretzky, Kiefer and Wolfowitz (1956), for each side's own noise.
        chance = sqrt(log(2 / UNLIKE_RISK) / 2 * (1 / rows + 1 / self.rows))
        if abs(shares[worst] - nearest[worst]) <= UNLIKE_SHARE + chance:
            return None
        return self.at[worst], float(shares[worst]), float(nearest[worst])


def _below(at: Floats, scores: Floats, weights: Floats | None) -> Floats:
    return np.bincount(np.searchsorted(at, scores), weights, len(at) + 1).cumsum()[:-1]
