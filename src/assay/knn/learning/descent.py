"""One linear map, trained so that each row's neighbours in it vote for the row's own target."""

from __future__ import annotations

import numpy as np

from assay.base.arrays import Array, Ints
from assay.knn.learning.loss import Examples, SoftVote

_WIDTH = 16
# In a step, some rows are voted on by a pool of rows. The pool grows, as finer detail is learnt.
_ASKED, _FIRST_POOL, _LAST_POOL = 128, 224, 640
_RATE, _DECAY = 0.12, 3e-3
_MOMENTUM, _SIZE_MEMORY, _AVERAGING = 0.9, 0.99, 0.95
# Both are in proportion to the share of the target that is unexplained, so that noisy tables get
# simple maps and clean ones keep their detail.
_SPARSITY, _DROPOUT = 160.0, 0.08


class Descent:
    """Adam on the rows `among` the examples. `matrix` is a running average of its path."""

    def __init__(self, examples: Examples, among: Ints, random: np.random.Generator) -> None:
        self._examples, self._among, self._random = examples, among, random
        some = examples.features[among[:_LAST_POOL]]
        # Small enough that at first every row has much the same say.
        spread = (_WIDTH * max(float(some.var(axis=0).sum()), 1e-6)) ** 0.5
        self._now = (random.standard_normal((some.shape[1], _WIDTH)) / spread).astype(np.float32)
        self.matrix = self._now
        self._momentum, self._sizes = np.zeros_like(self._now), np.zeros_like(self._now[:, :1])
        self._rate = _RATE / max(int(np.count_nonzero(examples.sizes)), 4) ** 0.5
        self._vote = SoftVote(examples, _ASKED * _LAST_POOL)
        self._steps, self._unexplained = 0, 1.0

    def advance_to(self, steps: int) -> None:
        while self._steps < steps:
            self._steps += 1
            self._move(self._slopes())

    def _slopes(self) -> Array:
        examples, random = self._examples, self._random
        size = min(_FIRST_POOL + self._steps, _LAST_POOL, len(self._among))
        pool = random.choice(self._among, size, replace=False)
        dropped = _DROPOUT * self._unexplained
        columns = (random.random(len(examples.sizes)) >= dropped) / (1 - dropped)
        kept = np.repeat(columns.astype(np.float32), examples.sizes)[:, None]
        features = examples.features[pool]
        loss, slopes = self._vote.gradient(pool, min(_ASKED, size), features @ (self._now * kept))
        self._unexplained += 0.1 * (min(loss / examples.baseline, 1) - self._unexplained)
        if not examples.classes:
            # The slope of the loss's logarithm, which does not fade as the errors shrink.
            slopes /= max(self._unexplained, 1e-6)
        return np.asarray((slopes.T @ features).T * kept)

    def _move(self, slopes: Array) -> None:
        steps = self._steps
        self._momentum += (1 - _MOMENTUM) * (slopes - self._momentum)
        self._sizes += (1 - _SIZE_MEMORY) * (_mean_squares(slopes) - self._sizes)
        # Half of the step size is shared, or a rare category would move as fast as a common one.
        sizes = np.sqrt((self._sizes + self._sizes.mean()) / 2 / (1 - _SIZE_MEMORY**steps))
        rates = self._rate / (1 - _MOMENTUM**steps) / (sizes + 1e-12)
        now = self._now * (1 - _DECAY) - rates * self._momentum
        # A group lasso, which takes out the features that do no steady good.
        shrinkage = self._rate * _SPARSITY * self._unexplained / len(self._among)
        now *= (1 - shrinkage / (np.sqrt(_mean_squares(now)) + 1e-9)).clip(min=0.05)
        memory = min(_AVERAGING, steps / (steps + 4))
        self._now, self.matrix = now, memory * self.matrix + (1 - memory) * now


def _mean_squares(matrix: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix)[:, None] / _WIDTH)
