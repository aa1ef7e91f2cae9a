"""A map for each fold, learnt without it. Side by side they are the model's one map."""

from __future__ import annotations

from operator import methodcaller

import numpy as np

from assay.base.arrays import Array, Floats, Ints
from assay.base.progress import progress
from assay.base.threads import one_blas_thread, run_on_threads
from assay.knn.encoding.hashing import assign_folds, canonical_order, sample_rows
from assay.knn.encoding.learned import LearnedSpace
from assay.knn.encoding.rows import TrainingRows
from assay.knn.encoding.space import FeatureSpace
from assay.knn.learning.basis import Basis
from assay.knn.learning.crossfit import FOLDS, CrossFit
from assay.knn.learning.descent import Descent
from assay.knn.learning.examples import Examples
from assay.knn.voting.votes import VotingRule

# Learning reads a sample of a larger table, so its cost stops growing there.
_MOST_ROWS, _MOST_CELLS = 30_000, 1 << 24
# The steps after which the folds' loss is checked. Larger tables may take the later ones.
_CHECKS = (10, 20, 35, 55, 85, 130, 200, 300, 400, 500, 700, 900, 1200, 1500)
_USUAL_STEPS, _ROWS_A_STEP = 500, 12
# From this step on, learning stops at a check that takes less than this share off the loss.
_LEAST_STEPS, _LEAST_GAIN = 85, 0.002
_KEPT_VARIANCE, _MEASURED_ROWS = 0.999, 2000


def learn(
    plain: FeatureSpace, rows: TrainingRows, rule: VotingRule, seed: int, threads: int | None
) -> CrossFit[LearnedSpace]:
    schema = plain.schema
    most = int(np.clip(_MOST_CELLS // len(schema.columns), _MEASURED_ROWS, _MOST_ROWS))
    some = sample_rows(schema, rows, most, seed)
    some = some.take(canonical_order(schema, some, seed))
    folds = assign_folds(schema, some, FOLDS, seed)
    # BLAS adds in an order that depends on its threads, and gains nothing on matrices this small.
    with one_blas_thread():
        basis, measured = Basis.of(plain, some.values), some.values[:_MEASURED_ROWS]
        examples = Examples.of(basis, some, rule)
    matrices = _descend(examples, folds, seed, threads)
    with one_blas_thread():
        without = {fold: basis.space(matrix) for fold, matrix in matrices.items()}
        points = np.hstack([space.points(measured) for space in without.values()])
        joined = _side_by_side(list(matrices.values()), points)
        return CrossFit.of(basis.space(joined).with_spreads(measured), some, folds, without)


def _descend(examples: Examples, folds: Ints, seed: int, threads: int | None) -> dict[int, Array]:
    """Every fold's map, after the one number of steps that is best for them all."""
    descents = {
        fold: Descent(examples, folds == fold, np.random.default_rng([seed, fold]))
        for fold in np.unique(folds).tolist()
    }
    best, least = {fold: each.matrix for fold, each in descents.items()}, np.inf
    checks = [steps for steps in _CHECKS if steps <= max(_USUAL_STEPS, len(folds) // _ROWS_A_STEP)]
    with progress("Learning the distance", checks[-1]) as advance:
        for before, steps in zip([0, *checks], checks, strict=False):
            losses = run_on_threads(methodcaller("advance_to", steps), descents.values(), threads)
            advance(steps - before)
            loss = float(np.sum(losses, axis=0).min())
            levelled = loss > least * (1 - _LEAST_GAIN)
            if loss < least:
                best, least = {fold: each.matrix for fold, each in descents.items()}, loss
            if levelled and steps >= _LEAST_STEPS:
                break
    return best


def _side_by_side(matrices: list[Array], points: Floats) -> Floats:
    """One map whose squared distance is the mean of theirs, less directions that hardly vary."""
    joined = np.hstack(matrices).astype(np.float64) / np.sqrt(len(matrices))
    points = points - points.mean(axis=0)
    variances, directions = (each[..., ::-1] for each in np.linalg.eigh(points.T @ points))
    count = np.searchsorted(np.cumsum(variances.clip(0)), _KEPT_VARIANCE * variances.sum()) + 1
    return np.asarray(joined @ directions[:, :count])
