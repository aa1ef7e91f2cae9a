"""Fitting estimators fold by fold, and gathering what they say of seen and unseen rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.progress import progress
from assay.evaluation.folds import Fold
from assay.evaluation.training_table import rows_of


class Said(NamedTuple):
    """What one model said of the rows at these places."""

    rows: Ints
    pred: NDArray[Any]
    scores: Mapping[Label, Floats]

    @classmethod
    def joined(cls, parts: Sequence[Said]) -> Said:
        """In the order of the rows. A class that a fold never met has no chance there."""
        rows = np.concatenate([part.rows for part in parts])
        order = np.argsort(rows, kind="stable")
        scored = all(part.scores for part in parts)
        labels = dict.fromkeys(label for part in parts for label in part.scores if scored)
        scores = {
            label: np.concatenate([p.scores.get(label, np.zeros(len(p.rows))) for p in parts])[
                order
            ]
            for label in labels
        }
        return cls(rows[order], np.concatenate([part.pred for part in parts])[order], scores)


def predicted(
    estimators: Mapping[str, Any],
    features: Any,
    target: Any,
    folds: Sequence[Fold],
    classes: bool,
    n_jobs: int | None,
) -> dict[str, tuple[Said, Said]]:
    """By model: of the unseen rows, and of about as many training rows."""
    jobs = [(name, at) for name in estimators for at in range(len(folds))]
    calls = (
        delayed(_fit)(estimators[name], features, target, folds, at, classes) for name, at in jobs
    )
    found: dict[str, list[tuple[Said, Said]]] = {name: [] for name in estimators}
    with progress("Cross-validating", len(jobs)) as advance:
        results = Parallel(n_jobs, return_as="generator")(calls)
        for (name, _), said in zip(jobs, results, strict=True):
            found[name].append(said)
            advance(1)
    return {
        name: (Said.joined([unseen for unseen, _ in both]), Said.joined([seen for _, seen in both]))
        for name, both in found.items()
    }


def _fit(
    estimator: Any, features: Any, target: Any, folds: Sequence[Fold], at: int, classes: bool
) -> tuple[Said, Said]:
    training, unseen = folds[at]
    model = clone(estimator, safe=False)
    try:
        model.fit(rows_of(features, training), rows_of(target, training))
        seen = training[at % len(training) :: len(folds)]
        return _said(model, features, unseen, classes), _said(model, features, seen, classes)
    except Exception as error:
        error.add_note(f"This is from {type(estimator).__name__}, in fold {at + 1}.")
        raise


def _said(model: Any, features: Any, index: Ints, classes: bool) -> Said:
    rows = rows_of(features, index)
    pred = np.asarray(model.predict(rows))
    if pred.size != len(index):
        raise InputError(f"predict gave the shape {pred.shape}, and not one value for each row.")
    labels = np.asarray(getattr(model, "classes_", ())).tolist() if classes else []
    scores = {}
    if labels and hasattr(model, "predict_proba"):
        scores = dict(zip(labels, np.asarray(model.predict_proba(rows), float).T, strict=True))
    elif len(labels) == 2 and hasattr(model, "decision_function"):
        scores = {labels[1]: np.asarray(model.decision_function(rows), float)}
    return Said(index, pred.ravel(), scores)
