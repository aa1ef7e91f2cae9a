"""Truth against predictions, counted once."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from assay.base.arrays import Floats, is_sparse
from assay.base.errors import InputError
from assay.base.text import listing
from assay.metrics._checks import as_weights, check_lengths
from assay.metrics._targets import Coded, as_labels, as_target, classes_of, encode, places
from assay.summaries.bulk import count_pairs, count_small_pairs
from assay.summaries.confusion import Confusion

# Three rows, TP, FN and FP, with a column for each class or for each case.
Outcomes: TypeAlias = Floats


class Pairs(NamedTuple):
    """One label a row: the sorted classes, and the confusion between them."""

    classes: list[Any]
    confusion: Confusion
    weights: Floats | None

    def outcomes(self, labels: Sequence[Any] | None = None) -> Outcomes:
        counts = np.array(self.confusion.class_counts())
        if labels is None:
            return counts
        if len(labels) == 1 and labels[0] in self.classes:
            return counts[:, self.classes.index(labels[0]), None]
        place = places(labels, self.classes)
        return np.where(place < 0, 0.0, counts[:, place])

    def between(self, labels: Sequence[Any]) -> Confusion:
        """The confusion among these labels alone, in their order."""
        place, cells = places(self.classes, labels), self.confusion
        actual, predicted = place[cells.actual], place[cells.predicted]
        kept = (actual >= 0) & (predicted >= 0)
        return Confusion(len(labels), actual[kept], predicted[kept], cells.weight[kept])

    def total(self) -> float:
        return float(self.confusion.weight.sum())


class Indicators(NamedTuple):
    """Any number of labels a row: boolean matrices, both dense or both sparse."""

    truth: Any
    pred: Any
    weights: Floats | None

    @property
    def classes(self) -> list[Any]:
        return list(range(self.truth.shape[1]))

    def outcomes(self, labels: Sequence[Any] | None = None, by_row: bool = False) -> Outcomes:
        truth, pred = self.truth, self.pred
        if labels is not None:
            if unknown := set(labels) - set(self.classes):
                raise InputError(
                    f"With a table of labels, labels are column numbers from 0 to "
                    f"{truth.shape[1] - 1}, not {listing(sorted(unknown))}."
                )
            columns = np.array(labels, np.intp)
            truth, pred = truth[:, columns], pred[:, columns]
        cells = (truth * pred, truth > pred, pred > truth)
        return np.array([self._summed(cell, by_row) for cell in cells])

    def _summed(self, cell: Any, by_row: bool) -> Floats:
        if self.weights is None:
            sums = cell.sum(axis=1 if by_row else 0)
        else:
            sums = cell.sum(axis=1) * self.weights if by_row else self.weights @ cell
        return np.asarray(sums, np.float64)

    def total(self) -> float:
        return float(self.truth.shape[0] if self.weights is None else self.weights.sum())


def count(
    y_true: Any,
    y_pred: Any,
    sample_weight: ArrayLike | None,
    names: tuple[str, str] = ("y_true", "y_pred"),
) -> Pairs | Indicators:
    truth, pred = as_target(y_true, names[0]), as_target(y_pred, names[1])
    if truth.shape != pred.shape:
        check_lengths(**{names[0]: truth, names[1]: pred})
        raise InputError(
            f"{names[0]} has shape {truth.shape} but {names[1]} has {pred.shape}. Both must be "
            "one column of labels, or both a table of 0 and 1 with the same columns."
        )
    weights = as_weights(sample_weight, truth.shape[0])
    if truth.ndim == 2:
        if is_sparse(truth) != is_sparse(pred):
            from scipy.sparse import csr_array

            truth, pred = csr_array(truth), csr_array(pred)
        return Indicators(truth, pred, weights)
    if weights is None and (pairs := _count_as_they_are(truth, pred)):
        return pairs
    truth, pred = encode(truth, names[0]), encode(pred, names[1])
    classes = classes_of(truth.labels, pred.labels)
    actual, predicted, weight = count_pairs(truth.codes, pred.codes, weights)
    actual, predicted = (
        places(truth.labels, classes)[actual],
        places(pred.labels, classes)[predicted],
    )
    return Pairs(classes, Confusion(len(classes), actual, predicted, weight), weights)


def _count_as_they_are(truth: Any, pred: Any) -> Pairs | None:
    """Small natural numbers, the usual labels, need no encoding."""
    if isinstance(truth, Coded) or isinstance(pred, Coded):
        return None
    kinds = truth.dtype.kind + pred.dtype.kind
    if not set(kinds) <= set("biu") or not (cells := count_small_pairs(truth, pred)):
        return None
    actual, predicted, weight = cells
    classes = sorted({*actual.tolist(), *predicted.tolist()})
    if classes[-1] >= len(classes):
        actual, predicted = np.searchsorted(classes, actual), np.searchsorted(classes, predicted)
    if kinds == "bb":
        classes = [bool(label) for label in classes]
    return Pairs(classes, Confusion(len(classes), actual, predicted, weight), None)


def one_label_a_row(counted: Pairs | Indicators, metric: str) -> Pairs:
    if isinstance(counted, Indicators):
        raise InputError(f"{metric} takes one column of labels, not a table of 0 and 1.")
    return counted


def chosen_labels(counted: Pairs | Indicators, labels: ArrayLike | None) -> list[Any] | None:
    return None if labels is None else as_labels(labels, counted.classes)
