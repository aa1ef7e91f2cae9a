"""What the public methods of `assay.KNN` share: the fitted model, and reading rows for it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from assay.base.arrays import Floats
from assay.base.errors import InputError, warn
from assay.base.findings import Finding
from assay.base.messages import Message
from assay.knn.encoding.input import KnnInput, open_dataset
from assay.knn.encoding.new_rows import QueryReader
from assay.knn.training import FittedModel
from assay.knn.voting.predictor import Predictor
from assay.options.declaration import checked_keywords
from assay.options.knn import keywords_of
from assay.options.reading import ReadOptions

READING = {name: one for name, one in keywords_of("predict").items() if one.saved_as == "reading"}


class ModelHandle:
    _state: FittedModel | None = None

    @property
    def _fitted(self) -> FittedModel:
        if self._state is None:
            raise InputError("The model has no rows yet. Call fit first, or KNN.load.")
        return self._state

    @property
    def _model(self) -> Predictor:
        return self._fitted.predictor

    def _with_target(self) -> Predictor:
        if self._model.schema.task is None:
            raise InputError(Message("The model has no target to predict. Fit it with {--target}."))
        return self._model

    def _source(self, rows: Any, reading: Mapping[str, Any]) -> KnnInput:
        schema = self._model.schema
        return open_dataset(rows, self._reading(reading), len(schema.columns), schema.vectors)

    def _reading(self, given: Mapping[str, Any]) -> ReadOptions:
        as_fitted = ReadOptions(missing=self._model.schema.missing)
        return replace(as_fitted, **checked_keywords(given, READING))

    def _reader(self, rows: Any, reading: Mapping[str, Any]) -> QueryReader:
        return QueryReader(self._model.schema, self._source(rows, reading))

    def _id_column(self, reader: QueryReader, id: str | None) -> str | None:
        return reader.find(id, "id") or reader.find(self._model.schema.id) or reader.find("id")

    def _each(
        self, rows: Any, reading: Mapping[str, Any], answer: Callable[[Floats], Floats]
    ) -> Floats:
        reader = self._reader(rows, reading)
        answers = [batch.spread(answer(batch.answerable)) for batch in reader.batches()]
        warn_of(one for one in reader.findings() if one.severity == "warning")
        return np.concatenate(answers)


def warn_of(findings: Iterable[Finding]) -> None:
    for finding in findings:
        warn(finding.message)
