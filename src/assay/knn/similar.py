"""The methods of `assay.KNN` that need no target: neighbours, outliers and the audit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.knn import output
from assay.knn.audit.report import audit
from assay.knn.explain.query import image_shape
from assay.knn.handle import READING, ModelHandle, warn_of
from assay.knn.results import Audit
from assay.knn.training import check_k
from assay.options.declaration import checked_keywords
from assay.options.knn import Query


class Nearest(NamedTuple):
    """Two arrays of shape (rows, k). `indices` count the training table's rows from 0."""

    distances: Floats
    indices: Ints


class SimilarRows(ModelHandle):
    def neighbors(self, rows: Any = None, k: int | None = None, **reading: Any) -> Nearest:
        """The k nearest training rows to each row or, given none, to each training row but itself.

        Of rows at one distance the earlier come first. A row with no values gets NaN and -1.
        """
        finder = self._model.finder if rows is not None else self._model.by_row
        count, stored = self._count(k, rows), finder.rows
        if rows is None:
            checked_keywords(reading, READING)
            distances, indexes = finder.nearest(stored.values, count, stored.units)
            return Nearest(distances, stored.numbers[indexes] - 1)

        def search(values: Floats) -> Floats:
            distances, indexes = finder.nearest(values, count)
            return np.stack([distances, stored.numbers[indexes] - 1], axis=1)

        found = self._each(rows, reading, search)
        return Nearest(found[:, 0], np.nan_to_num(found[:, 1], nan=-1).astype(np.int64))

    def neighbor_batches(
        self,
        rows: Any = None,
        k: int | None = None,
        *,
        radius: float | None = None,
        id: str | None = None,
        **reading: Any,
    ) -> Iterator[pl.DataFrame]:
        """What `assay knn neighbors` writes, as Polars frames: with ids, labels and a radius."""
        if radius is not None and k is not None:
            raise InputError(Message("Give {-k} or {--radius}, not both."))
        radius = Query.of({"radius": radius}).radius
        count = self._count(k, rows) if radius is None else 1
        if rows is None:
            checked_keywords(reading, READING)
            if id is not None and str(id) != self._model.schema.id:
                advice = Message("Fit it with {id}.", id=mention("id", id, quoted=True))
                raise InputError(f"The model holds no ids from {id!r}. " + advice)
            yield from output.training_neighbors(self._model, count, radius)
            return
        reader = self._reader(rows, reading)
        yield from output.neighbors(self._model, reader, self._id_column(reader, id), count, radius)
        warn_of(reader.findings())

    def outlier_score(self, rows: Any = None, **reading: Any) -> Floats:
        """Each row's mean distance to its nearest training rows, over the usual such distance.

        About 1 is ordinary. Given no rows, it scores each training row against the others.
        """
        outliers = self._fitted.outliers
        if rows is None:
            checked_keywords(reading, READING)
            return outliers.training_scores()
        return self._each(rows, reading, outliers.scores)

    def audit(
        self,
        test: Any = None,
        *,
        within: float | None = None,
        image: str | tuple[int, int] | None = None,
        **reading: Any,
    ) -> Audit:
        """Likely wrong labels, duplicates and outliers; with `test`, its rows that leaked too.

        Rows are copies if they are `within` that distance, or by default far nearer than chance.
        """
        fitted, shape = self._fitted, image_shape(image, self._model.schema)
        checked_keywords(reading, READING)
        within = Query.of({"within": within}).within
        reader = None if test is None else self._reader(test, reading)
        return audit(fitted.predictor, fitted.outliers, reader, shape, fitted.origin, within)

    def _count(self, k: int | None, rows: Any) -> int:
        """How many neighbours to list. A training row is not its own."""
        available = len(self._model.rows) - (1 if rows is None else 0)
        return check_k(Query.of({"k": k}).k, self._model.k, available)
