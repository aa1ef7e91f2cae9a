"""The table of precision, recall and F1 by class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assay.base.errors import InputError, warn
from assay.base.text import listing
from assay.metrics._checks import check_flags, check_range
from assay.metrics._counts import Indicators, chosen_labels, count
from assay.metrics._per_class import F1, PRECISION, RECALL, Averaging

_COLUMNS = ("precision", "recall", "f1-score", "support")
_AVERAGES = ("micro", "macro", "weighted")
_RATIOS = (PRECISION, RECALL, F1)

Line = tuple[str, Sequence[Any]]


def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    target_names: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """Precision, recall, F1 and support for each class and on average, as text or a dict.

    >>> classification_report(["a", "b", "b"], ["a", "b", "a"], output_dict=True)["b"]["recall"]
    0.5
    """
    check_range("digits", digits, 0, whole=True)
    check_flags(output_dict=output_dict)
    counted = count(y_true, y_pred, sample_weight)
    chosen = chosen_labels(counted, labels)
    shown = counted.classes if chosen is None else chosen
    names = _names(shown, target_names, strict=chosen is None)

    each = Averaging.of(counted, chosen, None)
    support = each.support(sample_weight is not None)
    columns = [*(each.score(ratio, zero_division) for ratio in _RATIOS), support]
    classes: list[Line] = list(zip(names, zip(*columns, strict=True), strict=False))

    multilabel = isinstance(counted, Indicators)
    averages: list[Line] = []
    for average in (*_AVERAGES, "samples") if multilabel else _AVERAGES:
        over = Averaging.of(counted, chosen, average)
        values = [over.score(ratio, zero_division, average != "samples") for ratio in _RATIOS]
        averages.append((f"{average} avg", [*values, support.sum()]))
    if not multilabel and set(shown) >= set(counted.classes):
        averages[0] = ("accuracy", [None, None, *averages[0][1][2:]])
    return _as_dict([*classes, *averages]) if output_dict else _as_text(classes, averages, digits)


def _names(classes: Sequence[Any], target_names: Any, strict: bool) -> list[Any]:
    if target_names is None:
        return [str(label) for label in classes]
    if np.ndim(target_names) != 1:
        raise InputError(f"target_names must be a list of names, not {listing([target_names])}.")
    if len(target_names) != len(classes):
        mismatch = f"There are {len(target_names):,} target_names for {len(classes):,} classes."
        if strict:
            raise InputError(f"{mismatch} Pass labels to say which classes they name.")
        warn(mismatch)
    return list(target_names)


def _as_dict(lines: list[Line]) -> dict[str, Any]:
    return {
        name: row[2] if row[0] is None else dict(zip(_COLUMNS, map(float, row), strict=True))
        for name, row in lines
    }


def _as_text(classes: list[Line], averages: list[Line], digits: int) -> str:
    width = max(digits, *(len(str(name)) for name, _ in classes + averages))

    def laid_out(name: str, cells: Sequence[str]) -> str:
        return f"{name!s:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def block(lines: list[Line]) -> str:
        return "".join(
            laid_out(name, [*("" if v is None else f"{v:.{digits}f}" for v in values), str(size)])
            for name, (*values, size) in lines
        )

    return "\n".join([laid_out("", _COLUMNS), block(classes), block(averages)])
