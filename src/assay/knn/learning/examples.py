"""What the kernels of learning read and write. A point, or 16 rows side by side, is one vector."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.knn.encoding.rows import TrainingRows
from assay.knn.learning.basis import Basis, Placed
from assay.knn.voting.votes import VotingRule

WIDTH = 16
# A rare class is drawn more often, up to this share of the largest, or a pool would hold too few.
_LEAST_SHARE, _MOST_REPEATS = 0.25, 30


class Examples(NamedTuple):
    """Rows to learn from. `targets` are class indexes, or numbers of mean 0 and variance 1."""

    placed: Placed
    targets: Array
    classes: bool
    # Of mean 1.
    weights: Array
    # A row gets no vote from its own unit.
    units: Array
    # How many times over each row is drawn.
    repeats: Ints
    # The loss of a vote of all the rows.
    baseline: float

    @classmethod
    def of(cls, basis: Basis, rows: TrainingRows, rule: VotingRule) -> Examples:
        classes, weights = basis.plain.schema.has_classes, rule.row_weights(rows)
        if classes:
            targets, codes = rows.truth, rows.truth.astype(np.int64)
            repeats = _repeats(np.bincount(codes))[codes]
            if rule.balance:
                weights = weights / repeats
            sizes = np.sort(np.bincount(codes, weights * repeats))
            shares = sizes[sizes > 0] / sizes.sum()
            baseline = max(float(-(shares * np.log(shares)).sum()), 1e-6)
        else:
            targets, repeats, baseline = _standardised(rows.truth), np.ones(len(rows), np.int64), 1
        units = np.unique(rows.units, return_inverse=True)[1]
        by_row = np.array([targets, weights / np.average(weights, 0, repeats), units], np.float32)
        placed = basis.place(rows.values)
        return cls(placed, by_row[0], classes, by_row[1], by_row[2], repeats, float(baseline))

    def drawn(self, chosen: Bools) -> Ints:
        """The chosen rows, each as often as it repeats. Any first few have the mix of them all."""
        rows = np.flatnonzero(chosen)
        repeats = self.repeats[rows]
        copies = np.arange(repeats.sum()) - np.repeat(np.cumsum(repeats) - repeats, repeats)
        places = (np.repeat(rows / len(chosen), repeats) + copies) / np.repeat(repeats, repeats)
        return np.repeat(rows, repeats)[np.argsort(places, kind="stable")]


def _repeats(sizes: Ints) -> Ints:
    """By class. A handful of rows is not worth many draws."""
    wanted = (_LEAST_SHARE * sizes.max() / sizes.clip(min=1)).astype(np.int64)
    return np.asarray(np.minimum(wanted, sizes // 4).clip(1, _MOST_REPEATS))


def _standardised(targets: Floats) -> Floats:
    # Divided first, so that no square overflows.
    targets = targets / (np.abs(targets).max() or 1)
    return np.asarray((targets - targets.mean()) / (targets.std() or 1))


class Pool(NamedTuple):
    """Some of the examples, and room to vote among them. Rows of weight 0 fill the last vector."""

    rows: Ints
    targets: Array
    weights: Array
    units: Array
    # Of each point: its squared length, and the sum of the pulls on it.
    squares: Array
    pulls: Array
    points: Array
    slopes: Array
    # By voter, for each of the rows being voted on.
    distances: Array
    says: Array
    # The points of the rows being voted on, by coordinate, and three numbers for each of them.
    across: Array
    lanes: Array
    # A vector for each knot.
    knots: Array

    @classmethod
    def with_room(cls, rows: int, examples: Examples) -> Pool:
        rows += 2 * WIDTH
        lengths = (rows, rows, rows, rows, WIDTH, 3, examples.placed.knot_count + 1)
        return cls(
            np.zeros(rows, np.int64),
            *(np.zeros(rows, np.float32) for _ in range(5)),
            *(vectors(length) for length in lengths),
        )


def vectors(count: int) -> Array:
    """Zeros, each vector within one line of the cache."""
    room = np.zeros((count + 1) * WIDTH, np.float32)
    start = -room.ctypes.data // 4 % WIDTH
    return room[start : start + count * WIDTH].reshape(count, WIDTH)
