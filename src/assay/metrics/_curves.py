"""What happens at every threshold of a score."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from assay.base.arrays import Array, Bools, Floats
from assay.base.errors import InputError, warn
from assay.base.text import listing
from assay.metrics._checks import (
    as_array,
    as_column,
    as_numbers,
    as_weights,
    check_flags,
    check_lengths,
    warn_undefined,
)
from assay.metrics._targets import (
    Coded,
    as_coded,
    check_pos_label,
    classes_of,
    is_signed_or_binary,
)


class ThresholdCounts(NamedTuple):
    """The negatives and positives that score at or above each distinct score, highest first."""

    fps: Floats
    tps: Floats
    thresholds: Array

    def at(self, kept: Bools | slice) -> "ThresholdCounts":
        return ThresholdCounts(self.fps[kept], self.tps[kept], self.thresholds[kept])

    def from_origin(self) -> "ThresholdCounts":
        """With a first threshold that no row reaches."""
        return ThresholdCounts(
            np.r_[0.0, self.fps], np.r_[0.0, self.tps], np.r_[np.inf, self.thresholds]
        )

    def corners(self) -> "ThresholdCounts":
        """Without the middle one of any three points that are equal steps apart."""
        return self._ends_and((np.diff(self.fps, 2) != 0) | (np.diff(self.tps, 2) != 0))

    def around_positives(self) -> "ThresholdCounts":
        """Without the points whose neighbours both catch the same positives."""
        rises = np.diff(self.tps) != 0
        return self._ends_and(rises[:-1] | rises[1:])

    def _ends_and(self, inner: Bools) -> "ThresholdCounts":
        return self.at(np.r_[True, inner, True]) if len(inner) else self


def sweep(positive: Bools, scores: Array, weights: Floats | None) -> ThresholdCounts:
    if weights is None:
        # Sorting values is several times faster than sorting their indexes.
        rising, positives = np.sort(scores), np.sort(scores.compress(positive))
        starts = np.flatnonzero(np.r_[True, rising[1:] != rising[:-1]])
        thresholds = rising[starts]
        tps = len(positives) - np.searchsorted(positives, thresholds)[::-1].astype(np.float64)
        return ThresholdCounts(len(scores) - starts[::-1] - tps, tps, thresholds[::-1])
    order = _falling_order(scores, weights)
    scores, positive, weights = scores[order], positive[order], weights[order]
    ends = _run_ends(scores)
    fps, tps = np.cumsum(weights * ~positive), np.cumsum(weights * positive)
    return ThresholdCounts(fps, tps, scores).at(ends)


def _falling_order(scores: Array, weights: Floats | None) -> Array:
    order = np.argsort(scores)[::-1]
    return order if weights is None or weights.all() else order[weights[order] != 0]


def _run_ends(ordered: Array) -> Bools:
    return np.append(ordered[1:] != ordered[:-1], True)


def _checked_sweep(
    truth: Coded, y_score: ArrayLike, pos_label: Any, sample_weight: ArrayLike | None
) -> ThresholdCounts:
    check_pos_label(pos_label)
    scores = as_column(as_numbers(y_score, "y_score"), "y_score")
    check_lengths(y_true=truth, y_score=scores)
    classes = classes_of(truth.labels)
    if pos_label is None and not is_signed_or_binary(classes):
        raise InputError(
            f"y_true has the classes {listing(classes)}. Set pos_label to the one that is scored."
        )
    positive = truth.equals(1 if pos_label is None else pos_label)
    return sweep(positive, scores, as_weights(sample_weight, len(scores)))


def confusion_matrix_at_thresholds(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Floats, Floats, Floats, Floats, Array]:
    """TN, FP, FN and TP with each distinct score as the threshold, and those scores, falling.

    >>> tn, fp, fn, tp, thresholds = confusion_matrix_at_thresholds([0, 1, 1], [0.5, 0.2, 0.9])
    >>> tp.tolist(), thresholds.tolist()
    ([1.0, 1.0, 2.0], [0.9, 0.5, 0.2])
    """
    truth = as_coded(y_true, "y_true")
    fps, tps, thresholds = _checked_sweep(truth, y_score, pos_label, sample_weight)
    return fps[-1] - fps, fps, tps[-1] - tps, tps, thresholds


def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = True,
) -> tuple[Floats, Floats, Array]:
    """False and true positive rates, and their thresholds, which fall from infinity.

    >>> fpr, tpr, thresholds = roc_curve([0, 1, 1], [0.5, 0.2, 0.9])
    >>> fpr.tolist(), tpr.tolist()
    ([0.0, 0.0, 1.0, 1.0], [0.0, 0.5, 0.5, 1.0])
    """
    check_flags(drop_intermediate=drop_intermediate)
    points = _checked_sweep(as_coded(y_true, "y_true"), y_score, pos_label, sample_weight)
    fps, tps, thresholds = (points.corners() if drop_intermediate else points).from_origin()
    return _rate(fps, "negative"), _rate(tps, "positive"), thresholds.astype(np.float64)


def _rate(counts: Floats, side: str) -> Floats:
    if counts[-1] > 0:
        return counts / float(counts[-1])
    warn_undefined(f"y_true has no {side} row, so the rate among them is undefined and is NaN.")
    return np.full(len(counts), np.nan)


def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Array]:
    """Precision and recall at rising thresholds, then a last point (1, 0) that has none.

    >>> precision, recall, thresholds = precision_recall_curve([0, 1], [0.2, 0.9])
    >>> precision.tolist(), recall.tolist(), thresholds.tolist()
    ([0.5, 1.0, 1.0], [1.0, 1.0, 0.0], [0.2, 0.9])
    """
    check_flags(drop_intermediate=drop_intermediate)
    points = _checked_sweep(as_coded(y_true, "y_true"), y_score, pos_label, sample_weight)
    points = points.around_positives() if drop_intermediate else points
    precision, recall = precision_and_recall(points)
    return np.append(precision[::-1], 1.0), np.append(recall[::-1], 0.0), points.thresholds[::-1]


def precision_and_recall(points: ThresholdCounts) -> tuple[Floats, Floats]:
    flagged = points.tps + points.fps
    precision = np.divide(points.tps, flagged, out=np.zeros(len(flagged)), where=flagged != 0)
    if points.tps[-1] == 0:
        warn("y_true has no positive row, so recall counts as 1 at every threshold.")
        return precision, np.ones(len(flagged))
    return precision, points.tps / points.tps[-1]


def det_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Array]:
    """False positive and false negative rates at rising thresholds, while they trade off.

    >>> fpr, fnr, thresholds = det_curve([0, 1, 0, 1], [1, 2, 3, 4])
    >>> fpr.tolist(), fnr.tolist()
    ([0.5, 0.5, 0.0], [0.0, 0.5, 0.5])
    """
    check_flags(drop_intermediate=drop_intermediate)
    truth = as_coded(y_true, "y_true")
    points = _checked_sweep(truth, y_score, pos_label, sample_weight).from_origin()
    if len(truth.labels) != 2:
        raise InputError(f"det_curve needs two classes, but y_true has {listing(truth.labels)}.")
    points = points.around_positives() if drop_intermediate else points
    negatives, positives = points.fps[-1], points.tps[-1]
    last_clean = np.searchsorted(points.fps, 0, side="right") - 1
    first_complete = np.searchsorted(points.tps, positives)
    fps, tps, thresholds = points.at(slice(last_clean, first_complete + 1))
    return fps[::-1] / negatives, (positives - tps[::-1]) / positives, thresholds[::-1]


def metric_at_thresholds(
    y_true: ArrayLike,
    y_score: ArrayLike,
    metric_func: Callable[..., Any],
    *,
    sample_weight: ArrayLike | None = None,
    metric_params: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """`metric_func(y_true, y_score >= t)` for each distinct score t, and those scores, falling.

    >>> from assay.metrics import recall_score
    >>> metric_at_thresholds([0, 1, 1], [0.5, 0.2, 0.9], recall_score)[0].tolist()
    [0.5, 0.5, 1.0]
    """
    if not callable(metric_func) or not isinstance(metric_params, dict | None):
        raise InputError("metric_func must be a function, and metric_params a dict or None.")
    as_coded(y_true, "y_true")
    truth = as_column(as_array(y_true, "y_true"), "y_true")
    scores = as_column(as_numbers(y_score, "y_score"), "y_score")
    check_lengths(y_true=truth, y_score=scores)
    weights = as_weights(sample_weight, len(scores))
    order = _falling_order(scores, weights)
    truth, scores = truth[order], scores[order]
    options = (metric_params or {}) | ({} if weights is None else {"sample_weight": weights[order]})
    thresholds = scores[_run_ends(scores)]
    values = [metric_func(truth, (scores >= t).astype(np.int32), **options) for t in thresholds]
    return np.asarray(values), thresholds


def auc(x: ArrayLike, y: ArrayLike) -> float:
    """The area under a curve by trapezoids. `x` must only rise, or only fall.

    >>> auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    across = as_column(as_numbers(x, "x", finite=False), "x").astype(np.float64)
    up = as_column(as_numbers(y, "y", finite=False), "y").astype(np.float64)
    check_lengths(x=across, y=up)
    if len(across) < 2:
        raise InputError("An area needs at least two points.")
    steps = np.diff(across)
    if (steps < 0).any() and not (steps <= 0).all():
        raise InputError("x must only rise or only fall. Sort the points by x.")
    return float(np.abs(steps) @ (up[1:] + up[:-1]) / 2)
