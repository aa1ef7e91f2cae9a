"""The methods of `assay.KNN` that need no target: neighbours, blanks, outliers, the audit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.knn import output
from assay.knn.audit.report import audit
from assay.knn.encoding.new_rows import QueryReader
from assay.knn.explain.query import image_shape
from assay.knn.filters import FilteredModels
from assay.knn.handle import READING, ModelHandle, warn_of
from assay.knn.imputing import USUAL_DONORS, Imputer, imputed, imputed_frames
from assay.knn.results import Audit
from assay.knn.training import check_k
from assay.knn.voting.predictor import Predictor
from assay.options.declaration import checked_keywords, refusal
from assay.options.knn import INNER_PRODUCT, Query

Where: TypeAlias = Mapping[str, Any] | Iterable[str] | None


class Nearest(NamedTuple):
    """Two arrays of shape (rows, k). `indices` count the training table's rows from 0."""

    distances: Floats
    indices: Ints


class SimilarRows(ModelHandle):
    _filtered: FilteredModels | None = None

    def neighbors(
        self, rows: Any = None, k: int | None = None, *, where: Where = None, **reading: Any
    ) -> Nearest:
        """The k nearest training rows to each row or, given none, to each training row but itself.

        Of rows at one distance the earlier come first. A row with no values gets NaN and -1.
        `where` chooses the rows that may be listed, as `{"kind": ["a", "b"]}` or `"price<50"`.
        """
        among = self._among(where)
        count, numbers = self._count(among, k, rows), among.rows.numbers
        if rows is None:
            checked_keywords(reading, READING)
            stored = self._model.by_row.rows
            distances, indexes = among.by_row.nearest(stored.values, count, stored.units)
            return Nearest(distances, numbers[indexes] - 1)

        def search(values: Floats) -> Floats:
            distances, indexes = among.finder.nearest(values, count)
            return np.stack([distances, numbers[indexes] - 1], axis=1)

        found = self._each(rows, reading, search)
        return Nearest(found[:, 0], np.nan_to_num(found[:, 1], nan=-1).astype(np.int64))

    def neighbor_batches(
        self,
        rows: Any = None,
        k: int | None = None,
        *,
        radius: float | None = None,
        where: Where = None,
        id: str | None = None,
        **reading: Any,
    ) -> Iterator[pl.DataFrame]:
        """What `assay knn neighbors` writes, as Polars frames: with ids, labels and a radius."""
        if radius is not None and k is not None:
            raise InputError(Message("Give {-k} or {--radius}, not both."))
        radius, among = Query.of({"radius": radius}).radius, self._among(where)
        if radius is not None and radius < 0 and among.space.distance != INNER_PRODUCT:
            raise refusal("radius", "a distance from 0 up", radius)
        count = self._count(among, k, rows) if radius is None else 1
        if rows is None:
            checked_keywords(reading, READING)
            if id is not None and str(id) != self._model.schema.id:
                advice = Message("Fit it with {id}.", id=mention("id", id, quoted=True))
                raise InputError(f"The model holds no ids from {id!r}. " + advice)
            yield from output.training_neighbors(self._model, among, count, radius)
            return
        reader = self._reader(rows, reading)
        yield from output.neighbors(among, reader, self._id_column(reader, id), count, radius)
        warn_of(reader.findings(self._model.space.scale))

    def impute(self, rows: Any, k: int | None = None, **reading: Any) -> Any:
        """The rows with each blank feature filled from the `k` nearest training rows that have it.

        A number gets their mean, and a category their commonest. `k` is by default the one that
        the model was given, or 10. An array or a pandas frame comes back as one; else it is Polars.
        """
        reader = self._reader(rows, reading)
        result = imputed(self._imputer(k), reader)
        warn_of(one for one in reader.findings() if one.severity == "warning")
        return result

    def impute_batches(
        self, rows: Any, k: int | None = None, **reading: Any
    ) -> Iterator[pl.DataFrame]:
        """What `assay knn impute` writes, as Polars frames in which a file's text stays text."""
        reader = QueryReader(self._model.schema, self._source(rows, reading).tabular())
        yield from imputed_frames(self._imputer(k), reader, typed=False)
        warn_of(one for one in reader.findings() if one.severity == "warning")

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
        origin = fitted.numbered_origin
        return audit(fitted.predictor, fitted.outliers, reader, shape, origin, within)

    def _among(self, where: Where) -> Predictor:
        if (where := Query.of({"where": where}).where) is None:
            return self._model
        if self._filtered is None or self._filtered.model is not self._model:
            self._filtered = FilteredModels(self._model)
        return self._filtered.where(where)

    def _count(self, among: Predictor, k: int | None, rows: Any) -> int:
        """How many neighbours to list. A training row is not its own."""
        available = len(among.rows) - (1 if rows is None else 0)
        return check_k(Query.of({"k": k}).k, among.k, available)

    def _imputer(self, k: int | None) -> Imputer:
        usual = self._fitted.options.k or USUAL_DONORS
        return Imputer(self._fitted, check_k(Query.of({"k": k}).k, usual, len(self._model.rows)))
