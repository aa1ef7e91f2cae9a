"""What scikit-learn asks of an estimator. It is imported only when it is the caller."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError, warn
from assay.base.text import listing
from assay.catalogue.registry import find_metric
from assay.knn.encoding.rows import labelled
from assay.knn.encoding.training_rows import read_targets, read_weights
from assay.knn.handle import ModelHandle
from assay.options.knn import ColumnRoles, Method, Resources
from assay.tasks.regression import REGRESSION

# More whole numbers than this, some this many times as common as others, may well be amounts.
_FEW_LEVELS, _UNEVEN = 5, 5


class Estimator(ModelHandle):
    _is_clone = False
    # In a clone, the target's own spelling of each class, where that is text such as "7".
    _spellings: NDArray[Any] | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, as they were given."""
        return dict(self._given)

    def set_params(self, **given: Any) -> Self:
        """Change some of them, for the next `fit`."""
        if unknown := [name for name in given if name not in self._given]:
            raise InputError(
                f"{listing(unknown)} is not an option here. Choose from {listing(self._given, 40)}."
            )
        self._configure(self._given | given)
        return self

    def score(self, rows: Any, target: Any, sample_weight: Any = None) -> float:
        """Accuracy for classes and R2 for numbers, as in scikit-learn. `evaluate` says far more."""
        model, source = self._with_target(), self._source(rows, {})
        predicted = self._each(rows, {}, lambda values: model.predict(values)[0])
        given = source.column_beside("target", target, len(predicted))
        truth, labels = read_targets(given, "target", model.schema)
        if (blank := np.isnan(truth)).any():
            raise InputError(f"{given.place('target', int(blank.argmax()))} has no usable value.")
        weights = None
        if sample_weight is not None:
            beside = source.column_beside("sample_weight", sample_weight, len(predicted))
            weights = read_weights(beside, "sample_weight")
        if model.schema.has_classes:
            own = {label: code for code, label in enumerate(model.schema.labels)}
            codes = np.array([own.get(label, -1) for label in labels])[truth.astype(np.int64)]
            return float(np.average(codes == predicted, weights=weights))
        error = np.average(np.square(truth - predicted), weights=weights)
        if np.ptp(truth) == 0:
            return float(error == 0)
        apart = truth - np.average(truth, weights=weights)
        return float(1 - error / np.average(np.square(apart), weights=weights))

    @property
    def classes_(self) -> NDArray[Any]:
        """`labels` as an array."""
        if self._state is None or not self._model.schema.has_classes:
            raise AttributeError("Only a model that was fitted on classes has classes_.")
        codes = np.arange(len(self._model.schema.labels), dtype=np.float64)
        return self._as_given(codes[self._class_order])

    @property
    def n_features_in_(self) -> int:
        if self._state is None:
            raise AttributeError("Only a fitted model has n_features_in_.")
        schema = self._model.schema
        return len({*schema.feature_names, *(column.name for column in schema.left_out)})

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_clone__(self) -> Self:
        clone = type(self)(**copy.deepcopy(self._given))
        clone._is_clone = True
        return clone

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        kind = self._estimator_type
        return Tags(
            estimator_type=kind,
            target_tags=TargetTags(required=False),
            classifier_tags=ClassifierTags() if kind == "classifier" else None,
            regressor_tags=RegressorTags() if kind == "regressor" else None,
            input_tags=InputTags(allow_nan=True, categorical=True, string=True, dict=True),
        )

    @property
    def _estimator_type(self) -> str | None:
        """Folds are dealt before any fit. Unless told, they are dealt as for classes, which
        scikit-learn does only where the target could be classes.
        """
        task, metric = self._task, self._options.metric
        if self._state is not None:
            task = self._model.schema.task
        elif task is None:
            is_number = metric is not None and find_metric(metric).reads in REGRESSION.parts
            task = "regression" if is_number else "classification"
        return task and {"classification": "classifier", "regression": "regressor"}[task]

    def _configure(self, given: dict[str, Any]) -> None:
        resources = Resources.of({name: given[name] for name in Resources.declared()})
        options = Method.of({name: given[name] for name in Method.declared()})
        if options.metric is not None:
            options = replace(options, metric=find_metric(options.metric).name)
        self._task = ColumnRoles.of({"task": given["task"]}).task
        self._given, self._resources, self._options = given, resources, options

    def _warn_of_guessed_classes(self) -> None:
        """Nobody reads a clone's report, and its score would pass for a regression's."""
        sizes = self._model.rule.sizes
        if self._is_clone and len(sizes) > _FEW_LEVELS and _UNEVEN * sizes.min() <= sizes.max():
            for finding in self._fitted.findings:
                if finding.code == "task-inferred":
                    warn(finding.message)

    def _note_spellings(self, target: Any) -> None:
        """scikit-learn compares a clone's answers with the target itself, where "7" is not 7."""
        self._spellings, schema = None, self._model.schema
        if not (self._is_clone and schema.has_classes and np.ndim(target)):
            return
        given = np.asarray(target).ravel()
        if all(isinstance(each, str) for each in given):
            rows = self._fitted.every_row
            firsts = np.unique(rows.truth, return_index=True)[1]
            self._spellings = given[rows.numbers[firsts] - 1]

    @property
    def _class_order(self) -> Ints | slice:
        return slice(None) if self._spellings is None else np.argsort(self._spellings)

    def _as_given(self, targets: Floats) -> NDArray[Any]:
        if self._spellings is None or np.isnan(targets).any():
            return labelled(self._model.schema, targets)
        return self._spellings[targets.astype(np.int64)]
