"""Confusion matrices, and the metrics that read the whole of one."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assay.base.arrays import Array
from assay.base.errors import InputError, warn
from assay.base.text import listing
from assay.catalogue.label_metrics import label_terms
from assay.catalogue.registry import METRICS
from assay.metrics._checks import check_flags, check_range, mean, warn_undefined
from assay.metrics._counts import Indicators, Pairs, chosen_labels, count, one_label_a_row
from assay.options.declaration import check_choice
from assay.summaries.confusion import Confusion


def accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of rows that are wholly right, or with `normalize=False` their number.

    >>> accuracy_score(["cat", "dog", "dog", "cat"], ["cat", "dog", "cat", "cat"])
    0.75
    """
    check_flags(normalize=normalize)
    return _rows_that_are(True, count(y_true, y_pred, sample_weight), normalize)


def zero_one_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of rows with any error, or with `normalize=False` their number.

    >>> zero_one_loss([1, 2, 3, 4], [1, 2, 3, 3])
    0.25
    """
    check_flags(normalize=normalize)
    return _rows_that_are(False, count(y_true, y_pred, sample_weight), normalize)


def hamming_loss(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The share of labels that are wrong. With several labels a row, each counts on its own.

    >>> hamming_loss([[1, 0], [1, 1]], [[1, 0], [0, 1]])
    0.25
    """
    counted = count(y_true, y_pred, sample_weight)
    if isinstance(counted, Pairs):
        return _rows_that_are(False, counted, normalize=True)
    return mean(_errors_by_row(counted), counted.weights) / len(counted.classes)


def _errors_by_row(counted: Indicators) -> Array:
    return np.asarray((counted.truth != counted.pred).sum(axis=1))


def _rows_that_are(right: bool, counted: Pairs | Indicators, normalize: bool) -> float:
    if isinstance(counted, Indicators):
        return mean((_errors_by_row(counted) == 0) == right, counted.weights, normalize)
    cells = counted.confusion
    return mean((cells.actual == cells.predicted) == right, cells.weight, normalize)


def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: str | None = None,
) -> Array:
    """Counts with a row for each actual class and a column for each predicted class.

    Classes are sorted, unless `labels` picks and orders them. `normalize` gives shares of each
    row ("true"), of each column ("pred") or of the whole ("all").

    >>> confusion_matrix([0, 0, 1, 1, 1], [0, 1, 1, 1, 0]).tolist()
    [[1, 1], [1, 2]]
    """
    check_choice("normalize", normalize, "true", "pred", "all", None)
    pairs = one_label_a_row(count(y_true, y_pred, sample_weight), "confusion_matrix")
    matrix = _confusion(pairs, labels).dense()
    if normalize is None:
        return matrix.astype(_count_type(sample_weight), copy=False)
    totals = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    shares: Array = np.divide(matrix, totals, out=np.zeros(matrix.shape), where=totals != 0)
    return shares


def _count_type(sample_weight: ArrayLike | None) -> type[np.number[Any]]:
    whole = sample_weight is None or np.asarray(sample_weight).dtype.kind in "biu"
    return np.int64 if whole else np.float64


def _confusion(pairs: Pairs, labels: ArrayLike | None = None) -> Confusion:
    confusion = pairs.confusion
    if (chosen := chosen_labels(pairs, labels)) is not None:
        in_truth = [pairs.classes[code] for code in np.unique(confusion.actual)]
        if set(chosen).isdisjoint(in_truth):
            raise InputError(f"labels must name a class of the truth: {listing(in_truth)}.")
        confusion = pairs.between(chosen)
    if confusion.classes == 1:
        warn("There is only one class, so the confusion matrix is 1 by 1. Pass labels to widen it.")
    return confusion


def multilabel_confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    samplewise: bool = False,
) -> Array:
    """`[[TN, FP], [FN, TP]]` for each class against the rest, or `samplewise` for each row.

    >>> multilabel_confusion_matrix(["a", "b", "c"], ["a", "a", "c"], labels=["a"]).tolist()
    [[[1, 1], [0, 1]]]
    """
    check_flags(samplewise=samplewise)
    counted = count(y_true, y_pred, sample_weight)
    chosen = chosen_labels(counted, labels)
    total: Any
    kind: type[np.number[Any]]
    if not samplewise:
        (tp, fn, fp), total = counted.outcomes(chosen), counted.total()
        kind = np.int64 if sample_weight is None else np.float64
    elif isinstance(counted, Indicators):
        tp, fn, fp = counted.outcomes(chosen, by_row=True)
        total = len(counted.classes if chosen is None else chosen)
        total *= 1 if counted.weights is None else counted.weights
        kind = _count_type(sample_weight)
    else:
        raise InputError("samplewise=True needs a table of 0 and 1, with a column for each label.")
    return np.stack([total - tp - fn - fp, fp, fn, tp], axis=1).reshape(-1, 2, 2).astype(kind)


def _value(metric: str, confusion: Confusion) -> float:
    tp, fn, fp = confusion.class_counts()
    formula = METRICS[metric].formula_for(confusion.classes)
    assert formula is not None
    return float(formula(label_terms(tp, fn, fp, (tp + fn != 0).astype(np.float64), 0)))


def balanced_accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    adjusted: bool = False,
) -> float:
    """The mean recall of the classes in the truth. `adjusted` moves chance to 0.

    >>> balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    check_flags(adjusted=adjusted)
    pairs = one_label_a_row(count(y_true, y_pred, sample_weight), "balanced_accuracy_score")
    tp, fn, _ = pairs.outcomes()
    score, present = _value("balanced_accuracy", _confusion(pairs)), np.count_nonzero(tp + fn)
    if present < len(pairs.classes):
        warn("y_pred has classes that y_true lacks. They have no recall and are left out.")
    return float(np.divide(score * present - 1, present - 1)) if adjusted else score


def matthews_corrcoef(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The correlation of predictions with the truth; 0 if either holds only one class.

    >>> matthews_corrcoef([1, 1, 0, 0], [0, 0, 1, 1])
    -1.0
    """
    pairs = one_label_a_row(count(y_true, y_pred, sample_weight), "matthews_corrcoef")
    confusion = _confusion(pairs)
    # Decided from the cells, since sums of weights leave rounding dust in place of a zero.
    filled = confusion.weight != 0
    if min(len(np.unique(side[filled])) for side in (confusion.actual, confusion.predicted)) < 2:
        return 0.0
    return _value("mcc", confusion)


def cohen_kappa_score(
    y1: ArrayLike,
    y2: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    weights: str | None = None,
    sample_weight: ArrayLike | None = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """Agreement beyond chance. `weights`, "linear" or "quadratic", suits ordered classes.

    >>> cohen_kappa_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    """
    check_choice("weights", weights, "linear", "quadratic", None)
    if not _is_nan(replace_undefined_by):
        check_range("replace_undefined_by", replace_undefined_by, -1, 1)
    pairs = one_label_a_row(count(y1, y2, sample_weight, ("y1", "y2")), "cohen_kappa_score")
    confusion = _confusion(pairs, labels)
    tp, fn, fp = confusion.class_counts()
    first, second = tp + fn, tp + fp
    if np.count_nonzero(first + second) < 2 or not first.sum():
        warn_undefined(
            "Cohen's kappa is undefined, as y1 and y2 use fewer than two of the labels. "
            f"It is given as {replace_undefined_by}; set replace_undefined_by to choose."
        )
        return float(replace_undefined_by)
    if weights is None:
        return _value("kappa", confusion)
    gaps = np.abs(confusion.actual - confusion.predicted) ** (1 if weights == "linear" else 2)
    by_chance = _gap_by_chance(first / first.sum(), second / second.sum(), weights)
    return 1 - mean(gaps, confusion.weight) / by_chance


def _gap_by_chance(first: Array, second: Array, weights: str) -> float:
    """The mean gap, or squared gap, between independent draws, without a square table."""
    if weights == "linear":
        below = [np.cumsum(shares)[:-1] for shares in (first, second)]
        above = [np.cumsum(shares[::-1])[-2::-1] for shares in (first, second)]
        return float(below[0] @ above[1] + below[1] @ above[0])
    place = np.arange(len(first))
    centre = first @ place
    return float((first + second) @ (place - centre) ** 2)


def _is_nan(value: object) -> bool:
    return isinstance(value, Real) and math.isnan(value)


def class_likelihood_ratios(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    replace_undefined_by: float | dict[str, float] = np.nan,
) -> tuple[float, float]:
    """LR+ and LR-: the factors by which a positive and a negative result change the odds.

    `labels` is `[negative, positive]`. `replace_undefined_by` is NaN, 1, or a value for each of
    "LR+" and "LR-".

    >>> class_likelihood_ratios([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1])
    (4.0, 0.0)
    """
    stand_ins = _ratio_stand_ins(replace_undefined_by)
    pairs = one_label_a_row(count(y_true, y_pred, sample_weight), "class_likelihood_ratios")
    if len(pairs.classes) > 2 or (confusion := _confusion(pairs, labels)).classes != 2:
        raise InputError(
            f"Likelihood ratios need two classes, and the data has {listing(pairs.classes)}. "
            "If one is absent, pass labels=[negative, positive]."
        )
    (tn, fp), (fn, tp) = confusion.dense().astype(np.float64).tolist()
    if tp + fn == 0:
        warn_undefined("The likelihood ratios are undefined, as y_true has no positive row.")

    def ratio(name: str, positives: float, negatives: float, lacking: str) -> float:
        if negatives == 0:
            warn_undefined(
                f"{name} is undefined, as there is no {lacking}. It is given as "
                f"{stand_ins[name]}; set replace_undefined_by to choose."
            )
            return float(stand_ins[name])
        return positives * (tn + fp) / (negatives * (tp + fn)) if tp + fn else math.nan

    return ratio("LR+", tp, fp, "false positive"), ratio("LR-", fn, tn, "true negative")


def _ratio_stand_ins(given: Any) -> dict[str, float]:
    if _is_nan(given) or (isinstance(given, Real) and given == 1):
        return dict.fromkeys(("LR+", "LR-"), float(given))
    if not (isinstance(given, dict) and {"LR+", "LR-"} <= set(given)):
        raise InputError("replace_undefined_by must be NaN, 1, or a dict with 'LR+' and 'LR-'.")
    for name, most in (("LR+", math.inf), ("LR-", 1)):
        if not _is_nan(given[name]):
            check_range(f"replace_undefined_by[{name!r}]", given[name], 0, most)
    return given
