"""Losses of predicted probabilities and decision values."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from assay.base.arrays import Array, Bools, Floats, is_sparse
from assay.base.errors import InputError, warn
from assay.base.text import listing
from assay.metrics._checks import (
    as_column,
    as_numbers,
    as_weights,
    check_flags,
    check_lengths,
    has_two_rows,
    mean,
    refuse_any,
    total_weight,
    warn_undefined,
)
from assay.metrics._targets import (
    as_coded,
    as_labels,
    as_target,
    check_columns,
    check_pos_label,
    classes_of,
    column_classes,
    encode,
    is_signed_or_binary,
)


class _Forecast(NamedTuple):
    """A row for each class and a column for each case, which is the fast way round to add up."""

    happened: Bools
    given: Floats
    weights: Floats | None
    # The spacing of the type that the probabilities came in.
    epsilon: float

    def log_loss(self) -> Floats:
        logs = np.log(self.given.clip(self.epsilon, 1 - self.epsilon))
        return -np.asarray((logs * self.happened).sum(axis=0))

    def brier(self) -> Floats:
        return np.asarray(np.square(self.given - self.happened).sum(axis=0))

    def skill(self, loss: Callable[["_Forecast"], Floats]) -> float:
        """The share of the loss of always giving the base rates that is removed."""
        weights = np.ones(self.given.shape[1]) if self.weights is None else self.weights
        counted = self.happened[:, weights != 0]
        if (counted == counted[:, :1]).all():
            warn_undefined("D² is undefined with one class in y_true, and is given as NaN.")
            return math.nan
        rates = self.happened @ weights / total_weight(weights, weights)
        baseline = self._replace(given=rates[:, None])
        return 1 - mean(loss(self), self.weights) / mean(loss(baseline), self.weights)


def _probabilities(y_proba: Any) -> Array:
    given = as_numbers(y_proba, "y_proba")
    if given.min() < 0 or given.max() > 1:
        refuse_any("y_proba", given, (given < 0) | (given > 1), "Probabilities run from 0 to 1.")
    return given[:, 0] if given.shape[1:] == (1,) else given


def _forecast(happened: Bools, given: Array, sample_weight: ArrayLike | None) -> _Forecast:
    epsilon = float(np.finfo(given.dtype if given.dtype.kind == "f" else np.float64).eps)
    weights, given = as_weights(sample_weight, len(given)), given.T.astype(np.float64)
    if given.ndim == 1:
        given = np.stack([1 - given, given])
    elif (np.abs(given.sum(axis=0) - 1) > math.sqrt(epsilon) + 1e-8).any():
        warn("Some rows of y_proba do not add up to 1. They are used as they are.")
    return _Forecast(happened, given, weights, epsilon)


def _by_column(
    y_true: ArrayLike, given: Array, labels: ArrayLike | None, sample_weight: ArrayLike | None
) -> _Forecast:
    truth = as_target(y_true, "y_true")
    check_lengths(y_true=truth, y_proba=given)
    if truth.ndim == 2:
        if labels is not None:
            raise InputError("Leave out labels when y_true is a table of 0 and 1.")
        happened = (truth.toarray() if is_sparse(truth) else truth).T
        classes = list(range(len(happened)))
    else:
        truth = encode(truth, "y_true")
        classes = column_classes(truth, labels)
        if len(classes) < 2:
            raise InputError(f"The only class is {listing(classes)}. List every class in labels.")
        if labels is not None and as_labels(labels, classes) != classes:
            warn(f"The columns of y_proba are read in sorted order, {listing(classes)}.")
        happened = np.stack([truth.equals(label) for label in classes])
    if given.ndim == 2 or len(classes) != 2:
        check_columns(given, classes, "y_proba")
    return _forecast(happened, given, sample_weight)


def _for_brier(
    y_true: ArrayLike, given: Array, pos_label: Any, labels: Any, sample_weight: ArrayLike | None
) -> _Forecast:
    check_pos_label(pos_label)
    if given.ndim == 2:
        return _by_column(y_true, given, labels, sample_weight)
    truth = as_coded(y_true, "y_true")
    check_lengths(y_true=truth, y_proba=given)
    classes = classes_of(truth.labels)
    if len(classes) > 2:
        check_columns(given, classes, "y_proba")
    if pos_label is None:
        if isinstance(classes[0], str):
            raise InputError(f"Set pos_label to the class that is scored: {listing(classes)}.")
        pos_label = 1 if is_signed_or_binary(classes) else classes[-1]
    positive = truth.equals(pos_label)
    return _forecast(np.stack([~positive, positive]), given, sample_weight)


def _under_either_name(y_proba: Any, y_pred: Any) -> Array:
    if isinstance(y_pred, str) and y_pred == "deprecated":
        return _probabilities(y_proba)
    if y_proba is not None:
        raise InputError("y_pred is the old name of y_proba. Pass y_proba alone.")
    warn("y_pred is the old name of y_proba, and scikit-learn 1.11 drops it.", FutureWarning)
    return _probabilities(y_pred)


def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    y_pred: Any = "deprecated",
) -> float:
    """The mean of minus the natural log of the probability given to the true class.

    `y_proba` has a column for each class in sorted order, or one for the greater of two.

    >>> round(log_loss(["no", "yes"], [[0.5, 0.5], [0.5, 0.5]]), 4)
    0.6931
    """
    check_flags(normalize=normalize)
    forecast = _by_column(y_true, _under_either_name(y_proba, y_pred), labels, sample_weight)
    return mean(forecast.log_loss(), forecast.weights, normalize)


def d2_log_loss_score(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    y_pred: Any = "deprecated",
) -> float:
    """The share of log loss removed, against always giving each class its base rate.

    >>> d2_log_loss_score([0, 1], [0.5, 0.5])
    0.0
    """
    given = _under_either_name(y_proba, y_pred)
    if not has_two_rows(given, "D²"):
        return math.nan
    return _by_column(y_true, given, labels, sample_weight).skill(_Forecast.log_loss)


def brier_score_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """The mean squared gap between probabilities and what happened; halved for two classes.

    >>> brier_score_loss([0, 1], [0.5, 1.0])
    0.125
    """
    forecast = _for_brier(y_true, _probabilities(y_proba), pos_label, labels, sample_weight)
    if isinstance(scale_by_half, str) and scale_by_half == "auto":
        scale_by_half = len(forecast.given) == 2
    check_flags(scale_by_half=scale_by_half)
    return mean(forecast.brier(), forecast.weights) / (2 if scale_by_half else 1)


def d2_brier_score(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> float:
    """The share of Brier loss removed, against always giving each class its base rate.

    >>> d2_brier_score([0, 1], [0.5, 1.0])
    0.5
    """
    given = _probabilities(y_proba)
    if not has_two_rows(given, "D²"):
        return math.nan
    return _for_brier(y_true, given, pos_label, labels, sample_weight).skill(_Forecast.brier)


def hinge_loss(
    y_true: ArrayLike,
    pred_decision: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean shortfall of the true class's margin below 1.

    With more than two classes, the margin is over the best of the others.

    >>> hinge_loss([-1, 1], [-2.0, 0.5])
    0.25
    """
    truth = as_coded(y_true, "y_true")
    decisions = as_numbers(pred_decision, "pred_decision").astype(np.float64)
    check_lengths(y_true=truth, pred_decision=decisions)
    classes = column_classes(truth, labels)
    codes = truth.among(classes)
    if len(classes) <= 2:
        margins = np.where(codes == 1, 1, -1) * as_column(decisions, "pred_decision")
    else:
        check_columns(decisions, classes, "pred_decision")
        own = codes[:, None] == np.arange(len(classes))
        margins = decisions[own] - np.where(own, -np.inf, decisions).max(axis=1)
    return mean((1 - margins).clip(min=0), as_weights(sample_weight, len(codes)))
