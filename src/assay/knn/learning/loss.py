"""The loss that a map is learnt by: that of a vote in which each row weighs exp(-distance).

This is neighbourhood components analysis, for numbers as well as classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from assay.base.arrays import Array, Floats, Ints

# Added to squared distances and to shares, whose slopes at 0 would be infinite.
_LEAST_SQUARE, _LEAST_SHARE = 1e-3, 1e-2
# An error pulls no harder than this many mean errors do.
_LARGEST_ERROR = 3
# Beyond this distance weights would be subnormal, which is slow.
_FURTHEST = 30
_HIDDEN = 1e9


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows to learn from. `targets` are class indexes, or numbers of mean 0 and variance 1."""

    features: Array
    targets: Array
    classes: bool
    # Of mean 1.
    weights: Array
    # None where each row stands alone.
    clusters: Ints | None
    # How many of the features belong to each column.
    sizes: Ints
    # The loss of a vote of all the rows.
    baseline: float


class SoftVote:
    """A pool of the examples votes on some of them, for up to `pairs` pairs of rows at a time.

    The arrays of pairs are kept between votes, as making them takes longer than filling them.
    """

    def __init__(self, examples: Examples, pairs: int) -> None:
        self._examples = examples
        self._arrays = np.empty((3, pairs), examples.features.dtype)
        self._weighted = bool(np.ptp(examples.weights))

    def gradient(self, pool: Ints, count: int, points: Array) -> tuple[float, Array]:
        """The mean loss of the pool's first `count` rows, and its slope in each of the `points`."""
        examples, asked = self._examples, pool[:count]
        distances = self._distances(points[:count], points)
        if examples.clusters is None:
            np.fill_diagonal(distances, _HIDDEN)
        else:
            clusters = examples.clusters[pool]
            np.putmask(distances, clusters[:count, None] == clusters, _HIDDEN)
        says, totals = self._says(distances, pool, 1.0)
        losses, pulls, forces = self._losses(asked, pool, says, totals)
        pulls *= says
        pulls /= distances
        # A column of ones gives the sums of the pulls with the same product.
        ended = np.column_stack([points, np.ones_like(points[:, 0])])
        forces = (forces * examples.weights[asked] / (totals * count))[:, None]
        on_pool, on_asked = pulls.T @ (forces * ended[:count]), forces * (pulls @ ended)
        slopes = on_pool[:, :-1] - on_pool[:, -1:] * points
        slopes[:count] += on_asked[:, :-1] - on_asked[:, -1:] * points[:count]
        return float(np.average(losses, weights=examples.weights[asked])), slopes

    def total_losses(
        self, asked: Ints, pool: Ints, matrix: Array, stretches: Sequence[float]
    ) -> Floats:
        """Of rows that are not in the pool, under the map `matrix` times each of `stretches`."""
        features, weights = self._examples.features, self._examples.weights[asked]
        distances = self._distances(features[asked] @ matrix, features[pool] @ matrix)
        return np.array(
            [
                self._losses(asked, pool, *self._says(distances, pool, stretch))[0] @ weights
                for stretch in stretches
            ],
            np.float64,
        )

    def _array(self, which: int, rows: int, columns: int) -> Array:
        return np.asarray(self._arrays[which, : rows * columns].reshape(rows, columns))

    def _distances(self, these: Array, those: Array) -> Array:
        own, theirs = (np.einsum("ij,ij->i", each, each) for each in (these, those))
        left = np.column_stack([-2 * these, own + _LEAST_SQUARE, np.ones_like(own)])
        right = np.column_stack([those, np.ones_like(theirs), theirs])
        squares = np.matmul(left, right.T, out=self._array(0, len(these), len(those)))
        return np.asarray(np.sqrt(squares.clip(_LEAST_SQUARE, _HIDDEN, out=squares), out=squares))

    def _says(self, distances: Array, pool: Ints, stretch: float) -> tuple[Array, Array]:
        """Each voter's weight in each vote, and the votes' total weights."""
        says = self._array(1, *distances.shape)
        np.subtract(distances.min(axis=1, keepdims=True), distances, out=says)
        if stretch != 1:
            says *= stretch
        np.exp(says.clip(-_FURTHEST, 0, out=says), out=says)
        if self._weighted:
            says *= self._examples.weights[pool]
        return says, says @ np.ones_like(says[0])

    def _losses(
        self, asked: Ints, pool: Ints, says: Array, totals: Array
    ) -> tuple[Array, Array, Array]:
        """Each row's loss, how far each voter is above its vote, and the loss's slope in that."""
        own, theirs = self._examples.targets[asked], self._examples.targets[pool]
        above = self._array(2, *says.shape)
        if self._examples.classes:
            np.equal(own[:, None], theirs, out=above)
            support = np.einsum("ij,ij->i", says, above) / totals
            above -= support[:, None]
            support += _LEAST_SHARE
            return -np.log(support / (1 + _LEAST_SHARE)), above, -1 / support
        means = says @ theirs / totals
        errors = means - own
        limit = _LARGEST_ERROR * np.abs(errors).mean()
        np.subtract(theirs, means[:, None], out=above)
        return np.square(errors), above, 2 * errors.clip(-limit, limit)
