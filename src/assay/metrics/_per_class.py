"""Precision, recall and their kin: a formula for each class, and then one way to average."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from assay.base.arrays import Array, Floats
from assay.base.errors import InputError, warn
from assay.base.text import listing
from assay.catalogue.formula import Formula, Terms
from assay.catalogue.label_metrics import fn, fp, tp
from assay.catalogue.registry import METRICS
from assay.metrics._checks import check_range, warn_undefined
from assay.metrics._counts import Indicators, Outcomes, Pairs, chosen_labels, count
from assay.metrics._targets import check_pos_label
from assay.options.declaration import check_choice


class Ratio(NamedTuple):
    """A formula whose top and bottom are each a sum of multiples of TP, FN and FP."""

    title: str
    multiples: Floats
    # What a class or row has none of, when the ratio is undefined.
    needs: str

    @classmethod
    def of(cls, title: str, formula: Formula | None, needs: str, beta: float = 1) -> Ratio:
        assert formula is not None
        units = Terms({"tp": [1, 0, 0], "fn": [0, 1, 0], "fp": [0, 0, 1], "beta": beta})
        return cls(title, np.array([side(units) for side in formula.operands]), needs)


PRECISION = Ratio.of("Precision", METRICS["precision"].formula, "predicted")
RECALL = Ratio.of("Recall", METRICS["recall"].formula, "actual")
F1 = Ratio.of("F-score", METRICS["f1"].formula, "actual or predicted")
_JACCARD = Ratio.of("Jaccard", tp / (tp + fp + fn), F1.needs)


def _f_beta(beta: float) -> Ratio:
    check_range("beta", beta, 0)
    if beta in (0, math.inf):
        return RECALL if beta else PRECISION
    return Ratio.of(F1.title, METRICS["fbeta"].formula, F1.needs, beta)


class Averaging(NamedTuple):
    """Outcomes made ready for one kind of average."""

    outcomes: Outcomes
    average: str | None
    weights: Floats | None = None

    @classmethod
    def of(
        cls, counted: Pairs | Indicators, labels: list[Any] | None, average: str | None
    ) -> Averaging:
        if average == "samples":
            if isinstance(counted, Pairs):
                raise InputError(
                    "average='samples' needs several labels a row, as a table of 0 and 1. "
                    "With one label a row, use accuracy_score."
                )
            return cls(counted.outcomes(labels, by_row=True), average, counted.weights)
        outcomes = counted.outcomes(labels)
        if average == "micro":
            outcomes = outcomes.sum(axis=1, keepdims=True)
        return cls(outcomes, average, outcomes[:2].sum(axis=0) if average == "weighted" else None)

    def score(self, ratio: Ratio, zero_division: str | float, quiet: bool = False) -> Any:
        stand_in, weights = _undefined_value(zero_division), self.weights
        sides = ratio.multiples.dot(self.outcomes)
        top, bottom = sides[0], sides[1]
        if lacking := len(bottom) - np.count_nonzero(bottom):
            if zero_division == "warn" and not quiet:
                warn_undefined(self._warning(ratio, int(lacking)))
            defined = bottom != 0
            values = np.divide(top, bottom, out=np.full(len(top), stand_in), where=defined)
            if math.isnan(stand_in) and self.average is not None:
                values, weights = values[defined], None if weights is None else weights[defined]
        else:
            values = top / bottom
        if self.average is None:
            return values
        if len(values) < 2:
            return values.item() if len(values) else math.nan
        if weights is None or not weights.sum():
            return float(values.mean())
        return float((values * weights).sum() / weights.sum())

    def support(self, weighted: bool) -> Array:
        support: Floats = self.outcomes[:2].sum(axis=0)
        return support if weighted else support.astype(np.int64)

    def _warning(self, ratio: Ratio, lacking: int) -> str:
        units, parts = ("rows", "labels") if self.average == "samples" else ("classes", "rows")
        size = self.outcomes.shape[1]
        where = f" for {lacking:,} of {size:,} {units}" if size > 1 else ""
        return (
            f"{ratio.title} is undefined{where}, with no {ratio.needs} {parts} to go on, and "
            "counts as 0. Set zero_division to choose the value and end this warning."
        )


def _undefined_value(zero_division: Any) -> float:
    if isinstance(zero_division, str):
        if zero_division == "warn":
            return 0.0
    elif isinstance(zero_division, Real) and (zero_division in (0, 1) or math.isnan(zero_division)):
        return float(zero_division)
    raise InputError(f"zero_division must be 'warn', 0, 1 or NaN, not {listing([zero_division])}.")


def _by_class(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    labels: ArrayLike | None,
    pos_label: Any,
    average: str | None,
    sample_weight: ArrayLike | None,
) -> Averaging:
    check_choice("average", average, "binary", "micro", "macro", "weighted", "samples", None)
    counted = count(y_true, y_pred, sample_weight)
    if average != "binary":
        check_pos_label(pos_label)
        if pos_label not in (None, 1):
            warn(f"pos_label has no effect with average={average!r}. Use labels=[{pos_label!r}].")
        return Averaging.of(counted, chosen_labels(counted, labels), average)
    if isinstance(counted, Indicators) or len(counted.classes) > 2:
        raise InputError(
            f"average='binary' needs one column of two classes, but the classes are "
            f"{listing(counted.classes)}. Set average to 'macro', 'weighted', 'micro' or None."
        )
    check_pos_label(pos_label, counted.classes)
    return Averaging(counted.outcomes([pos_label]), average)


def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """TP / (TP + FP). The options are those of `precision_recall_fscore_support`.

    >>> precision_score([1, 0, 0, 1], [1, 1, 0, 0])
    0.5
    """
    classes = _by_class(y_true, y_pred, labels, pos_label, average, sample_weight)
    return classes.score(PRECISION, zero_division)


def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """TP / (TP + FN). The options are those of `precision_recall_fscore_support`.

    >>> recall_score(["ham", "spam", "spam"], ["ham", "spam", "ham"], pos_label="spam")
    0.5
    """
    classes = _by_class(y_true, y_pred, labels, pos_label, average, sample_weight)
    return classes.score(RECALL, zero_division)


def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """2 TP / (2 TP + FP + FN). The options are those of `precision_recall_fscore_support`.

    >>> f1_score([1, 1, 1, 0], [1, 1, 0, 0])
    0.8
    """
    classes = _by_class(y_true, y_pred, labels, pos_label, average, sample_weight)
    return classes.score(F1, zero_division)


def fbeta_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """The F-score in which recall is `beta` times as important as precision.

    >>> fbeta_score([1, 0, 0, 0], [1, 1, 1, 1], beta=2)
    0.625
    """
    classes = _by_class(y_true, y_pred, labels, pos_label, average, sample_weight)
    return classes.score(_f_beta(beta), zero_division)


def jaccard_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """TP / (TP + FP + FN). The options are those of `precision_recall_fscore_support`.

    >>> jaccard_score([1, 1, 1, 0], [1, 1, 0, 1])
    0.5
    """
    classes = _by_class(y_true, y_pred, labels, pos_label, average, sample_weight)
    return classes.score(_JACCARD, zero_division)


def precision_recall_fscore_support(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float = 1.0,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> tuple[Any, Any, Any, Any]:
    """Precision, recall, F-score and the rows of each class; the last is None once averaged.

    `average` is None (a value for each class), "binary" (that of `pos_label`), "micro" (of the
    pooled counts), "macro" (the mean), "weighted" (by each class's rows) or "samples" (the mean
    over rows, with several labels a row). `labels` picks and orders the classes.
    `zero_division` stands in for 0/0, and NaN leaves it out of the average.

    >>> precision_recall_fscore_support([0, 1, 2, 2], [0, 1, 2, 1], average="micro")
    (0.75, 0.75, 0.75, None)
    """
    if not isinstance(warn_for, list | tuple | set):
        raise InputError(f"warn_for must be a list, tuple or set, not {listing([warn_for])}.")
    classes = _by_class(y_true, y_pred, labels, pos_label, average, sample_weight)
    precision, recall, f_score = (
        classes.score(ratio, zero_division, quiet=ratio.title.lower() not in warn_for)
        for ratio in (PRECISION, RECALL, _f_beta(beta))
    )
    support = None if average else classes.support(sample_weight is not None)
    return precision, recall, f_score, support
