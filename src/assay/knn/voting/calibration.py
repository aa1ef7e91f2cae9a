"""From shares of a vote to probabilities, in a way that keeps the classes in their order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from assay.base.arrays import Floats, Ints

_FLOORS = np.array([1e-6, 1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0])
_POWERS, _NEWTON_STEPS = (0.01, 30.0), 7
# Two numbers need no more rows x classes than this.
_MOST_CELLS = 50_000


@dataclass(frozen=True)
class VoteCalibration:
    """Each class's probability is in proportion to (its share + `floor`) ** `power`.

    The floor is for classes that no neighbour has, and the power tempers or sharpens the vote.

    >>> VoteCalibration(floor=0.25, power=1)(np.array([[1.0, 0.0]])).round(3).tolist()
    [[0.833, 0.167]]
    """

    floor: float
    power: float

    def __call__(self, shares: Floats) -> Floats:
        raised = self.raised(shares)
        # Summed in order of size, so that the classes' names change no bit.
        return np.asarray(raised / np.sort(raised, axis=-1).sum(axis=-1, keepdims=True))

    def raised(self, shares: Floats) -> Floats:
        return np.asarray((shares + self.floor) ** self.power)

    @staticmethod
    def most_rows(classes: int) -> int:
        return max(_MOST_CELLS // classes, 200)

    @classmethod
    def of(cls, shares: Floats, truth: Ints, weights: Floats) -> VoteCalibration:
        """With the least log loss on held-out rows.

        One row's worth of every target is spread over the classes, so that a few rows with no
        mistake among them do not make the model certain.
        """
        count, weights = len(shares), weights / weights.sum()
        logs = np.log(np.ascontiguousarray(shares.T) + _FLOORS[:, None, None])
        logs -= logs.max(axis=1, keepdims=True)
        own = (count * logs[:, truth, np.arange(count)] + logs.mean(axis=1)) / (count + 1) @ weights
        powers = np.ones(len(_FLOORS))
        for _ in range(_NEWTON_STEPS):
            raised = np.exp(powers[:, None, None] * logs)
            totals = raised.sum(axis=1)
            raised *= logs
            mean = raised.sum(axis=1) / totals
            variance = ((raised * logs).sum(axis=1) / totals - mean**2) @ weights
            step = (own - mean @ weights) / (variance + 1e-12)
            powers = (powers + step).clip(powers / 3, powers * 3).clip(*_POWERS)
        losses = np.log(np.exp(powers[:, None, None] * logs).sum(axis=1)) @ weights - powers * own
        best = int(losses.round(9).argmin())
        # Three digits, so that an explanation's arithmetic can be followed by hand.
        return cls(float(_FLOORS[best]), float(f"{powers[best]:.3g}"))
