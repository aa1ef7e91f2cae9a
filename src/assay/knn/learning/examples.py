"""What the kernels of learning read and write. A point, or 16 rows side by side, is one vector."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from assay.base.arrays import Array, Floats, Ints
from assay.knn.encoding.rows import TrainingRows
from assay.knn.learning.basis import Basis, Placed

WIDTH = 16


class Examples(NamedTuple):
    """Rows to learn from. `targets` are class indexes, or numbers of mean 0 and variance 1."""

    placed: Placed
    targets: Array
    classes: bool
    # Of mean 1.
    weights: Array
    # A row gets no vote from its own unit.
    units: Array
    # The loss of a vote of all the rows.
    baseline: float

    @classmethod
    def of(cls, basis: Basis, rows: TrainingRows, weights: Floats) -> Examples:
        classes, weights = basis.plain.schema.has_classes, weights / weights.mean()
        if classes:
            sizes = np.sort(np.bincount(rows.truth.astype(np.int64), weights))
            shares = sizes[sizes > 0] / sizes.sum()
            targets, baseline = rows.truth, max(float(-(shares * np.log(shares)).sum()), 1e-6)
        else:
            targets, baseline = _standardised(rows.truth), 1.0
        units = np.unique(rows.units, return_inverse=True)[1]
        by_row = np.array([targets, weights, units], np.float32)
        return cls(basis.place(rows.values), by_row[0], classes, by_row[1], by_row[2], baseline)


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
