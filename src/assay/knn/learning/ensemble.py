"""A map for each fold, learnt without it. Side by side they are the model's one map."""

from __future__ import annotations

from operator import methodcaller

import numpy as np
from threadpoolctl import threadpool_limits

from assay.base.arrays import Array, Floats, Ints
from assay.base.progress import progress
from assay.base.threads import run_on_threads
from assay.knn.encoding.hashing import assign_folds, canonical_order, sample_rows
from assay.knn.encoding.learned import LearnedSpace
from assay.knn.encoding.rows import TrainingRows
from assay.knn.encoding.space import FeatureSpace
from assay.knn.learning.basis import Basis
from assay.knn.learning.crossfit import FOLDS, CrossFit
from assay.knn.learning.descent import Descent
from assay.knn.learning.loss import Examples, SoftVote
from assay.knn.voting.votes import VotingRule

# Learning reads a sample of a larger table, so its cost stops growing there.
_MOST_ROWS, _MOST_CELLS = 30_000, 1 << 24
# The steps after which the folds' loss is checked. Larger tables may take the later ones.
_CHECKS = (10, 20, 35, 55, 85, 130, 200, 300, 400, 500, 700, 900, 1200, 1500)
_USUAL_STEPS, _ROWS_A_STEP = 500, 12
# From this step on, learning stops at a check that takes less than this share off the loss.
_LEAST_STEPS, _LEAST_GAIN = 85, 0.002
_CHECKED_ROWS, _CHECKING_POOL = 300, 1200
# A map's overall size is tuned afterwards, so a check takes the best of these.
_STRETCHES = (0.6, 1.0, 1.6)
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
    with threadpool_limits(1, "blas"):
        basis = Basis.of(plain, some.values)
        examples = _examples(basis, some, rule)
        matrices = _descend(examples, folds, seed, threads)
        joined = _side_by_side(list(matrices.values()), examples.features[:_MEASURED_ROWS])
        measured = some.values[:_MEASURED_ROWS]
        without = {fold: basis.space(matrix, measured) for fold, matrix in matrices.items()}
        return CrossFit.of(basis.space(joined, measured), some, folds, without)


def _examples(basis: Basis, rows: TrainingRows, rule: VotingRule) -> Examples:
    classes, weights = basis.plain.schema.has_classes, rule.row_weights(rows)
    weights = weights / weights.mean()
    if classes:
        targets = rows.truth.astype(np.int32)
        sizes = np.sort(np.bincount(targets, weights))
        shares = sizes[sizes > 0] / sizes.sum()
        baseline = max(float(-(shares * np.log(shares)).sum()), 1e-6)
    else:
        targets, baseline = _standardised(rows.truth).astype(np.float32), 1.0
    features = basis.features(rows.values)
    return Examples(
        features, targets, classes, weights.astype(np.float32), rows.clusters, basis.sizes, baseline
    )


def _standardised(targets: Floats) -> Floats:
    # Divided first, so that no square overflows.
    targets = targets / (np.abs(targets).max() or 1)
    return np.asarray((targets - targets.mean()) / (targets.std() or 1))


def _descend(examples: Examples, folds: Ints, seed: int, threads: int | None) -> dict[int, Array]:
    """Every fold's map, after the one number of steps that is best for them all."""
    descents = {
        fold: Descent(examples, np.flatnonzero(folds != fold), np.random.default_rng([seed, fold]))
        for fold in np.unique(folds).tolist()
    }
    best, least = {fold: each.matrix for fold, each in descents.items()}, np.inf
    if not examples.features.size:
        return best
    checks = [steps for steps in _CHECKS if steps <= max(_USUAL_STEPS, len(folds) // _ROWS_A_STEP)]
    vote = SoftVote(examples, _CHECKED_ROWS * _CHECKING_POOL)
    with progress("Learning the distance", checks[-1]) as advance:
        for before, steps in zip([0, *checks], checks, strict=False):
            run_on_threads(methodcaller("advance_to", steps), descents.values(), threads)
            advance(steps - before)
            matrices = {fold: each.matrix for fold, each in descents.items()}
            loss = _held_out_loss(vote, folds, matrices)
            levelled = loss > least * (1 - _LEAST_GAIN)
            if loss < least:
                best, least = matrices, loss
            if levelled and steps >= _LEAST_STEPS:
                break
    return best


def _held_out_loss(vote: SoftVote, folds: Ints, matrices: dict[int, Array]) -> float:
    totals = np.zeros(len(_STRETCHES))
    for fold, matrix in matrices.items():
        asked = np.flatnonzero(folds == fold)[:_CHECKED_ROWS]
        pool = np.flatnonzero(folds != fold)[:_CHECKING_POOL]
        totals += vote.total_losses(asked, pool, matrix, _STRETCHES)
    return float(totals.min())


def _side_by_side(matrices: list[Array], features: Array) -> Floats:
    """One map whose squared distance is the mean of theirs, less directions that hardly vary."""
    joined = np.hstack(matrices).astype(np.float64) / np.sqrt(len(matrices))
    points = features @ joined
    variances, directions = (each[..., ::-1] for each in np.linalg.eigh(points.T @ points))
    count = np.searchsorted(np.cumsum(variances.clip(0)), _KEPT_VARIANCE * variances.sum()) + 1
    return np.asarray(joined @ directions[:, :count])
