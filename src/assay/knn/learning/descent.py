"""One linear map, trained so that each row's neighbours in it vote for the row's own target."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from assay.base.arrays import Array, Floats, Ints
from assay.knn.learning.examples import WIDTH, Examples, Pool, vectors
from assay.knn.learning.linear import every, get, pass_back, put
from assay.knn.learning.loss import enter, vote
from assay.search.decorators import bare_kernel, inlined
from assay.search.vectors import total

# In a step, some rows are voted on by a pool of rows. The pool grows, as finer detail is learnt.
_ASKED, _FIRST_POOL, _LAST_POOL = 128, 224, 640
_CHECKED, _CHECKING_POOL = 304, 1200
_RATE, _DECAY = 0.12, 3e-3
_MOMENTUM, _SIZE_MEMORY, _AVERAGING = 0.9, 0.99, 0.95
# Both are in proportion to the share of the target that is unexplained, so that noisy tables get
# simple maps and clean ones keep their detail.
_SPARSITY, _DROPOUT = 160.0, 0.08
# An error pulls no harder than this many mean errors do.
_LARGEST_ERROR = 3
# A map's overall size is tuned afterwards, so it is judged at each of these.
_STRETCHES = (0.6, 1.0, 1.6)
_STEPS_AT_ONCE = 100


class _Adam(NamedTuple):
    """By feature. `masked` is `now` as one step sees it, and `average` is of its recent path."""

    now: Array
    masked: Array
    slopes: Array
    momentum: Array
    average: Array
    sizes: Array
    kept: Array
    # The share of the target that is unexplained, and the mean error.
    running: Floats
    rate: float
    sparsity: float


class Descent:
    """Adam on the examples that are not `held_out`."""

    def __init__(self, examples: Examples, held_out: Array, random: np.random.Generator) -> None:
        self._examples, self._random, self._steps = examples, random, 0
        self._among = examples.drawn(~held_out)
        self._checked = examples.drawn(held_out)[:_CHECKED], self._among[:_CHECKING_POOL].copy()
        self._pool = Pool.with_room(_CHECKED + _CHECKING_POOL, examples)
        placed, count = examples.placed, len(examples.placed.columns)
        rate = _RATE / max(placed.below.shape[1], 4) ** 0.5
        by_feature = [*(vectors(count) for _ in range(5)), *np.zeros((2, count))]
        # Repeated rows say no more than fewer distinct ones would (Kish's effective size).
        size = len(self._among) / examples.repeats[self._among].mean()
        self._adam = _Adam._make([*by_feature, np.ones(2), rate, _SPARSITY / size])
        # Small enough that at first every row has much the same say.
        spread = (WIDTH * max(placed.variance, 1e-6)) ** 0.5
        self._adam.average[:] = self._adam.now[:] = random.standard_normal((count, WIDTH)) / spread

    @property
    def matrix(self) -> Array:
        return self._adam.average.copy()

    def advance_to(self, steps: int) -> Floats:
        """Returns the total loss of some held-out rows, at each of a few sizes of the map."""
        examples, adam, pool = self._examples, self._adam, self._pool
        while count := min(steps - self._steps, _STEPS_AT_ONCE):
            draws = self._random.random((count, _LAST_POOL + examples.placed.below.shape[1]))
            _descend(examples, adam, pool, self._among, draws, self._steps)
            self._steps += count
        losses = [_loss(examples, adam.average, pool, *self._checked, by) for by in _STRETCHES]
        return np.asarray(examples.weights[self._checked[0]].sum() * np.array(losses))


@bare_kernel
def _loss(
    examples: Examples, matrix: Array, pool: Pool, asked: Ints, voters: Ints, stretch: float
) -> float:
    for seat in range(len(asked)):
        pool.rows[seat] = asked[seat]
    first = enter(examples, pool, 0, len(asked))
    for seat in range(len(voters)):
        pool.rows[first + seat] = voters[seat]
    end = enter(examples, pool, first, len(voters))
    return float(vote(examples, matrix, pool, first, first, end, stretch, 0.0)[0])


@bare_kernel
def _descend(
    examples: Examples, adam: _Adam, pool: Pool, among: Ints, draws: Floats, before: int
) -> None:
    """A step for each line of `draws`, which choose its pool and then the columns it drops."""
    for line in range(len(draws)):
        step, unexplained = before + line + 1, adam.running[0]
        size = min((_FIRST_POOL + step) // WIDTH * WIDTH, _LAST_POOL, len(among))
        for seat in range(size):
            other = seat + int(draws[line, seat] * (len(among) - seat))
            among[seat], among[other] = among[other], among[seat]
            pool.rows[seat] = among[seat]
        end, dropped = enter(examples, pool, 0, size), _DROPOUT * unexplained
        for feature in range(len(adam.now)):
            draw = draws[line, _LAST_POOL + examples.placed.columns[feature]]
            adam.kept[feature] = (draw >= dropped) / (1 - dropped)
            put(adam.masked, feature, get(adam.now, feature) * every(adam.kept[feature]))
        asked, limit = min(_ASKED, end), _LARGEST_ERROR * adam.running[1] + 1e-9
        loss, adam.running[1] = vote(examples, adam.masked, pool, asked, 0, end, 1.0, limit)
        pass_back(examples.placed, pool, size, adam.slopes)
        unexplained += 0.1 * (min(loss / examples.baseline, 1.0) - unexplained)
        adam.running[0] = unexplained
        # For numbers, the slope of the loss's logarithm, which does not fade as errors shrink.
        scale = 1 / asked / (1.0 if examples.classes else max(unexplained, 1e-6))
        _move(adam, step, scale, adam.sparsity * unexplained)


@inlined
def _move(adam: _Adam, step: int, scale: float, sparsity: float) -> None:
    shared = 0.0
    for at in range(len(adam.now)):
        slope, before = get(adam.slopes, at) * every(scale * adam.kept[at]), get(adam.momentum, at)
        put(adam.momentum, at, before + every(1 - _MOMENTUM) * (slope - before))
        adam.sizes[at] += (1 - _SIZE_MEMORY) * (total(slope * slope) / WIDTH - adam.sizes[at])
        shared += adam.sizes[at] / len(adam.now)
    rate, seen = adam.rate / (1 - _MOMENTUM ** float(step)), 1 - _SIZE_MEMORY ** float(step)
    memory = min(_AVERAGING, step / (step + 4))
    for at in range(len(adam.now)):
        # Half of the step size is shared, or a rare category would move as fast as a common one.
        own_rate = rate / (math.sqrt((adam.sizes[at] + shared) / 2 / seen) + 1e-12)
        now = get(adam.now, at) * every(1 - _DECAY) - every(own_rate) * get(adam.momentum, at)
        # A group lasso, which takes out the features that do no steady good.
        size = math.sqrt(total(now * now) / WIDTH) + 1e-9
        now = now * every(max(1 - adam.rate * sparsity / size, 0.05))
        put(adam.now, at, now)
        put(adam.average, at, every(memory) * get(adam.average, at) + every(1 - memory) * now)
