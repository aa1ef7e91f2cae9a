"""ROC AUC and average precision: a value for two classes, and then one way to average."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assay.base.arrays import Array, Bools, Floats, Ints, is_sparse
from assay.base.errors import InputError
from assay.base.text import listing
from assay.metrics._checks import (
    as_column,
    as_numbers,
    as_weights,
    check_lengths,
    check_range,
    mean,
    refuse_any,
    warn_undefined,
)
from assay.metrics._curves import auc, precision_and_recall, sweep
from assay.metrics._targets import (
    Coded,
    as_labels,
    as_target,
    check_columns,
    check_pos_label,
    classes_of,
    column_classes,
    encode,
)
from assay.options.declaration import check_choice
from assay.summaries.bulk import share_in_order

Area = Callable[[Bools, Array, Floats | None], float]
_AVERAGES = ("micro", "macro", "weighted", "samples", None)


def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    sample_weight: ArrayLike | None = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: ArrayLike | None = None,
) -> Any:
    """How often a positive row outscores a negative one, with ties counting half.

    With two classes the score is that of the greater label. With more, give a column of
    probabilities for each sorted class and set `multi_class` to "ovr" (each against the rest) or
    "ovo" (each pair). `max_fpr` gives the standardised area up to that false positive rate.

    >>> roc_auc_score([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9])
    0.75
    """
    check_choice("average", average, *_AVERAGES)
    check_choice("multi_class", multi_class, "raise", "ovr", "ovo")
    if max_fpr is not None:
        check_range("max_fpr", max_fpr, math.ulp(0), 1)
    truth, scores, weights = _inputs(y_true, y_score, sample_weight)
    area = _roc_area if max_fpr in (None, 1) else partial(_partial_roc_area, max_fpr)
    if not isinstance(truth, Coded):
        return _averaged(area, truth, scores, weights, average)
    if len(truth.labels) <= 2 and (scores.ndim == 1 or scores.shape[1] <= 2):
        if labels is not None:
            as_labels(labels, [])
        positive = truth.equals(classes_of(truth.labels)[-1])
        return area(positive, as_column(scores, "y_score"), weights)

    if multi_class == "raise":
        raise InputError("With more than two classes, set multi_class to 'ovr' or 'ovo'.")
    if max_fpr not in (None, 1) or average == "samples":
        raise InputError("With more than two classes, leave out max_fpr and average='samples'.")
    classes = column_classes(truth, labels, must_be_sorted=True)
    check_columns(scores, classes, "y_score")
    sums = scores.sum(axis=1, dtype=np.float64)
    remedy = "That is the row's sum, and probabilities of the classes must add up to 1."
    refuse_any("y_score", sums, ~np.isclose(1, sums), remedy)
    codes = truth.among(classes)
    if multi_class == "ovr":
        return _averaged(area, codes[:, None] == np.arange(len(classes)), scores, weights, average)
    if weights is not None or average == "micro":
        raise InputError("multi_class='ovo' takes neither sample_weight nor average='micro'.")
    if average is None:
        raise NotImplementedError("multi_class='ovo' has no value for each class. Set average.")
    return _one_against_one(codes, scores, weighted=average == "weighted")


def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: ArrayLike | None = None,
) -> Any:
    """The mean, over the positive rows, of the precision at that row's score.

    >>> average_precision_score([1, 0, 0, 1], [0.1, 0.3, 0.6, 0.9])
    0.75
    """
    check_choice("average", average, *_AVERAGES)
    truth, scores, weights = _inputs(y_true, y_score, sample_weight)
    if isinstance(truth, Coded):
        classes = classes_of(truth.labels)
        if len(classes) <= 2:
            check_pos_label(pos_label, classes)
            return _precision_area(truth.equals(pos_label), as_column(scores, "y_score"), weights)
        check_columns(scores, classes, "y_score")
        truth = truth.among(classes)[:, None] == np.arange(len(classes))
    if pos_label != 1:
        raise InputError(f"pos_label={listing([pos_label])} is only for one column of two classes.")
    return _averaged(_precision_area, truth, scores, weights, average)


def _inputs(
    y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Coded | Bools, Array, Floats | None]:
    truth, scores = as_target(y_true, "y_true"), as_numbers(y_score, "y_score")
    check_lengths(y_true=truth, y_score=scores)
    if truth.ndim == 1:
        truth = encode(truth, "y_true")
    elif truth.shape != scores.shape:
        raise InputError(f"y_true has shape {truth.shape} but y_score has {scores.shape}.")
    elif is_sparse(truth):
        truth = truth.toarray()
    return truth, scores, as_weights(sample_weight, len(scores))


def _one_sided() -> float:
    warn_undefined("ROC AUC is undefined with one class in y_true, and is given as NaN.")
    return math.nan


def _roc_area(positive: Bools, scores: Array, weights: Floats | None) -> float:
    if weights is not None:
        return _partial_roc_area(1, positive, scores, weights)
    if positive.all() or not positive.any():
        return _one_sided()
    return share_in_order(positive, scores)


def _partial_roc_area(limit: Any, positive: Bools, scores: Array, weights: Floats | None) -> float:
    fps, tps, _ = sweep(positive, scores, weights).from_origin()
    if fps[-1] <= 0 or tps[-1] <= 0:
        return _one_sided()
    fpr, tpr = fps / fps[-1], tps / tps[-1]
    if limit == 1:
        return auc(fpr, tpr)
    inside = np.searchsorted(fpr, limit, side="right")
    edge = np.interp(limit, fpr[inside - 1 : inside + 1], tpr[inside - 1 : inside + 1])
    area, chance = auc(np.r_[fpr[:inside], limit], np.r_[tpr[:inside], edge]), limit**2 / 2
    # McClish's scale: 0.5 for chance and 1 for the best, as with the whole area.
    return float(1 + (area - chance) / (limit - chance)) / 2


def _precision_area(positive: Bools, scores: Array, weights: Floats | None) -> float:
    precision, recall = precision_and_recall(sweep(positive, scores, weights))
    return max(0.0, float((np.diff(recall, prepend=0) * precision).sum()))


def _averaged(
    area: Area, truth: Bools, scores: Array, weights: Floats | None, average: str | None
) -> Any:
    if average == "micro":
        each = None if weights is None else np.repeat(weights, truth.shape[1])
        return area(truth.ravel(), scores.ravel(), each)
    shares = None
    if average == "samples":
        truth, scores, shares, weights = truth.T, scores.T, weights, None
    elif average == "weighted":
        shares = truth.sum(axis=0, dtype=np.float64) if weights is None else weights @ truth
        if not shares.any():
            return 0.0
    values = np.array([area(*pair, weights) for pair in zip(truth.T, scores.T, strict=True)])
    if average is None:
        return values
    # What has no weight cannot make the mean undefined.
    return mean(values if shares is None else np.where(shares == 0, 0, values), shares)


def _one_against_one(codes: Ints, scores: Array, weighted: bool) -> float:
    rows_of = {int(code): np.flatnonzero(codes == code) for code in np.unique(codes)}
    if len(rows_of) < 2:
        return _one_sided()
    values, sizes = [], []
    for own, other in itertools.permutations(rows_of, 2):
        rows = np.concatenate([rows_of[own], rows_of[other]])
        values.append(share_in_order(codes[rows] == own, scores[rows, own]))
        sizes.append(len(rows))
    return float(np.average(values, weights=sizes if weighted else None))
