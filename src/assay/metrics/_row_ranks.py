"""Metrics of how each row's scores rank its own labels."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assay.base.arrays import Array, Floats, Ints, is_sparse
from assay.base.errors import InputError
from assay.metrics._checks import (
    as_column,
    as_numbers,
    as_weights,
    check_flags,
    check_lengths,
    check_range,
    mean,
    refuse_any,
    warn_undefined,
)
from assay.metrics._targets import as_coded, as_indicators, check_columns, column_classes


def _ranked(truth: Array, y_score: ArrayLike, fewest: int = 2) -> tuple[Array, Ints, Ints]:
    """Each row's truth by falling score, with where each one's run of ties starts and stops."""
    scores = as_numbers(y_score, "y_score")
    if truth.ndim != 2 or truth.shape != scores.shape or truth.shape[1] < fewest:
        raise InputError(
            "y_true and y_score must be tables of one shape, with a column for each of several "
            f"labels, but their shapes are {truth.shape} and {scores.shape}."
        )
    order = np.argsort(scores, axis=1, kind="stable")[:, ::-1]
    scores, width = np.take_along_axis(scores, order, axis=1), scores.shape[1]
    border = np.ones((len(scores), width + 1), np.bool_)
    border[:, 1:-1] = scores[:, 1:] != scores[:, :-1]
    place = np.arange(width + 1)
    starts = np.maximum.accumulate(np.where(border, place, 0), axis=1)[:, :-1]
    stops = np.minimum.accumulate(np.where(border, place, width)[:, ::-1], axis=1)[:, -2::-1]
    return np.take_along_axis(truth, order, axis=1), starts, stops


def _label_ranks(y_true: Any, y_score: ArrayLike, fewest: int = 2) -> tuple[Array, Ints, Ints]:
    """Which labels are true; how many labels, and how many true ones, score at least as high."""
    truth = as_indicators(y_true.toarray() if is_sparse(y_true) else y_true, "y_true")
    true, _, rank = _ranked(truth, y_score, fewest)
    return true, rank, np.take_along_axis(np.cumsum(true, axis=1), rank - 1, axis=1)


def _mean_ratio(top: Array, bottom: Array, otherwise: float, weights: ArrayLike | None) -> float:
    ratios = np.divide(top, bottom, out=np.full(len(top), otherwise), where=bottom != 0)
    return mean(ratios, as_weights(weights, len(top)))


def coverage_error(
    y_true: ArrayLike, y_score: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """How far down a row's ranking one must go to have all its true labels, on average.

    >>> coverage_error([[1, 0, 1]], [[0.9, 0.5, 0.1]])
    3.0
    """
    true, rank, _ = _label_ranks(y_true, y_score)
    return mean((true * rank).max(axis=1), as_weights(sample_weight, len(true)))


def label_ranking_average_precision_score(
    y_true: ArrayLike, y_score: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The share of true labels among those ranked at or above each true label, on average.

    >>> label_ranking_average_precision_score([[0, 1, 0]], [[0.9, 0.5, 0.1]])
    0.5
    """
    true, rank, true_rank = _label_ranks(y_true, y_score, fewest=1)
    return _mean_ratio((true * true_rank / rank).sum(axis=1), true.sum(axis=1), 1.0, sample_weight)


def label_ranking_loss(
    y_true: ArrayLike, y_score: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The share of pairs of a true and a false label in which the true one is not ahead.

    >>> label_ranking_loss([[0, 1, 0]], [[0.9, 0.5, 0.1]])
    0.5
    """
    true, rank, true_rank = _label_ranks(y_true, y_score)
    pairs = true.sum(axis=1) * (~true).sum(axis=1)
    return _mean_ratio((true * (rank - true_rank)).sum(axis=1), pairs, 0.0, sample_weight)


def _discounts(width: int, k: int | None, log_base: float) -> Floats:
    if k is not None:
        check_range("k", k, 1, whole=True)
    discounts: Floats = math.log(log_base) / np.log(np.arange(width) + 2)
    discounts[k or width :] = 0
    return discounts


def _gain(truth: Array, y_score: ArrayLike, discounts: Floats, ignore_ties: bool) -> Floats:
    check_flags(ignore_ties=ignore_ties)
    gains, starts, stops = _ranked(truth, y_score)
    if not ignore_ties:
        running = np.r_[0, np.cumsum(discounts)]
        shared = (running[stops] - running[starts]) / (stops - starts)
        discounts = np.where(stops - starts == 1, discounts, shared)
    total: Floats = (gains * discounts).sum(axis=1)
    return total


def dcg_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    k: int | None = None,
    log_base: float = 2,
    sample_weight: ArrayLike | None = None,
    ignore_ties: bool = False,
) -> float:
    """Discounted cumulative gain: the top `k` relevances, each over the log of 1 + its rank.

    Tied scores share their discounts, unless `ignore_ties`.

    >>> dcg_score([[3, 0, 2]], [[0.9, 0.5, 0.1]])
    4.0
    """
    check_range("log_base", log_base, math.ulp(0))
    truth = as_numbers(y_true, "y_true")
    gains = _gain(truth, y_score, _discounts(truth.shape[-1], k, log_base), ignore_ties)
    return mean(gains, as_weights(sample_weight, len(gains)))


def ndcg_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    k: int | None = None,
    sample_weight: ArrayLike | None = None,
    ignore_ties: bool = False,
) -> float:
    """`dcg_score` as a share of the best possible; 0 for a row with nothing relevant.

    >>> ndcg_score([[0, 0, 1]], [[0.9, 0.5, 0.1]])
    0.5
    """
    truth = as_numbers(y_true, "y_true")
    refuse_any("y_true", truth, truth < 0, "NDCG needs relevances of 0 or more.")
    discounts = _discounts(truth.shape[-1], k, 2)
    gains = _gain(truth, y_score, discounts, ignore_ties)
    best = (np.sort(truth, axis=1)[:, ::-1] * discounts).sum(axis=1)
    return _mean_ratio(gains, best, 0.0, sample_weight)


def top_k_accuracy_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """The share of rows whose class is among the `k` best scored. A tie goes to the later class.

    >>> top_k_accuracy_score([0, 2], [[0.3, 0.6, 0.1], [0.5, 0.3, 0.2]], labels=[0, 1, 2])
    0.5
    """
    check_range("k", k, 1, whole=True)
    check_flags(normalize=normalize)
    truth, scores = as_coded(y_true, "y_true"), as_numbers(y_score, "y_score")
    check_lengths(y_true=truth, y_score=scores)
    classes = column_classes(truth, labels, must_be_sorted=True)
    codes = truth.among(classes)
    if len(classes) == 2:
        scores = as_column(scores, "With two classes, y_score")
        threshold = 0.5 if scores.min() >= 0 and scores.max() <= 1 else 0
        ahead = (scores > threshold) != codes
    else:
        check_columns(scores, classes, "y_score")
        if len(classes) == 1:
            raise InputError("y_true has only one class. List every class in labels.")
        own = np.take_along_axis(scores, codes[:, None], axis=1)
        later = np.arange(len(classes)) > codes[:, None]
        ahead = ((scores > own) | ((scores == own) & later)).sum(axis=1)
    if k >= len(classes):
        warn_undefined(f"k={k} takes in all {len(classes)} classes, so any model scores perfectly.")
    return mean(ahead < k, as_weights(sample_weight, len(codes)), normalize)
