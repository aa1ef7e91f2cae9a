"""Filling a table's blanks from the nearest training rows that have a value there."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.knn.encoding.hashing import row_hashes
from assay.knn.encoding.new_rows import QueryBatch, QueryReader
from assay.knn.encoding.rows import Feature, blocks
from assay.knn.training import FittedModel
from assay.tables import Chunk, as_days, frame_library

USUAL_DONORS = 10


class Imputer:
    """Rows are compared on the columns that both have, so that no filled-in median has a say."""

    def __init__(self, fitted: FittedModel, k: int) -> None:
        model, asked = fitted.predictor, fitted.options.scale
        self._schema, self._rows, self._k = model.schema, model.rows, k
        self._threads = model.finder.resources.threads
        # What tuning chose suits the target, and not the other columns.
        scale = asked if asked in ("range", "none") else "standard"
        self._origin, self._unit = replace(model.space.plain(), scale=scale).origin_and_unit
        # Of equally near rows the first are taken, so their order must be none of the table's.
        self._order = np.argsort(row_hashes(self._rows.values), kind="stable")
        self._blank_codes = np.array([column.blank for column in self._schema.columns])
        dates = np.array([column.kind == "date" for column in self._schema.columns])
        self._whole_days = dates & model.space.statistics.whole
        self._fillable = np.array([not _is_tick(column) for column in self._schema.columns])

    def filled(self, batch: QueryBatch) -> tuple[Floats, Bools]:
        """The batch's stored values with their blanks filled, and which those were."""
        from assay.search.donors import nearest_donors  # Loads Numba.

        values = batch.values.astype(np.float64)
        wanted = batch.blank & self._fillable & ~batch.empty[:, None]
        if not len(gappy := np.flatnonzero(wanted.any(axis=1))):
            return values, wanted
        schema, stored = self._schema, self._rows.values
        queries = self._points(values[gappy], batch.blank[gappy])
        queries[:, ~schema.used] = np.nan
        runs = (stored[self._order[part]] for part in blocks(len(stored), stored.shape[1]))
        points = (self._points(run, run == self._blank_codes) for run in runs)
        widest = np.where(schema.categorical, 1.0, np.inf) if schema.categorical.any() else None
        donors = nearest_donors(points, queries, wanted[gappy], self._k, widest, self._threads).rows
        owners, columns = np.nonzero(wanted)
        answers = self._answers(self._order[donors], donors >= 0, columns)
        wanted[owners, columns] = found = ~np.isnan(answers)
        values[owners[found], columns[found]] = answers[found]
        return values, wanted

    def _points(self, values: Array, blank: Bools) -> Floats:
        points = np.where(self._schema.categorical, values, (values - self._origin) / self._unit)
        return np.where(blank & self._fillable, np.nan, points)

    def _answers(self, donors: Ints, found: Bools, columns: Ints) -> Floats:
        """For each cell, its donors' mean or their commonest category; NaN if it has none."""
        given = np.where(found, self._rows.values[donors, columns[:, None]], 0).astype(np.float64)
        weights = np.where(found, self._rows.masses[donors], 0.0)
        # From the nearest one's value, so that equal values give exactly that.
        with np.errstate(invalid="ignore"):
            shifts = (weights * (given - given[:, :1])).sum(axis=1) / weights.sum(axis=1)
        answers: Floats = given[:, 0] + shifts
        answers = np.where(self._whole_days[columns], answers.round(), answers)
        voted = np.flatnonzero(self._schema.categorical[columns] & found[:, 0])
        codes, weights = given[voted], weights[voted]
        support = [(weights * (codes == codes[:, [at]])).sum(axis=1) for at in range(self._k)]
        # Of equally common ones, the nearest.
        answers[voted] = codes[np.arange(len(voted)), np.argmax(support, axis=0)]
        return answers


def _is_tick(column: Feature) -> bool:
    """A blank beside only one value means no, and is not missing."""
    return None in column.categories and len(column.categories) <= 2


def imputed_frames(imputer: Imputer, reader: QueryReader, typed: bool) -> Iterator[pl.DataFrame]:
    """The whole table. Unless `typed`, numbers that were read as text stay spelt as they were."""
    for batch in reader.batches(reader.source.columns):
        assert batch.chunk is not None
        yield batch.chunk.frame.with_columns(_filled_columns(imputer, reader, batch, typed))


def imputed(imputer: Imputer, reader: QueryReader) -> Any:
    """As an array for an array, in pandas for pandas, and else in Polars."""
    given = reader.source.given
    if reader.source.array is not None:
        return np.concatenate([imputer.filled(batch)[0] for batch in reader.batches()])
    # A file has only text to write its numbers in, where a frame's text is meant as text.
    typed = frame_library(given) not in ("pandas", "polars")
    frame = pl.concat(imputed_frames(imputer, reader, typed), how="vertical_relaxed")
    if frame_library(given) != "pandas" or given.ndim != 2:
        return frame if reader.source.named else np.array(frame.rows(), object)
    result, names = given.copy(), reader.source.as_table().parts[0].names
    for name in dict.fromkeys(filter(None, reader.names)):
        if (at := names.index(name)) < given.shape[1]:
            result.isetitem(at, _as_pandas(given.iloc[:, at], frame[name]))
    return result


def _as_pandas(given: Any, filled: pl.Series) -> Any:
    """In the column's own type, if that can hold the new values."""
    kind = given.dtype.kind
    if kind in "biufmM" and not given.isna().any():
        return given
    column = type(given)(filled.to_list(), index=given.index)
    if kind == "M" and getattr(given.dtype, "tz", None):
        # A time that was filled in is in UTC.
        blank, column = given.isna().to_numpy(), given.copy()
        times = type(given)(filled.filter(blank).to_list()).astype("datetime64[us]")
        column[blank] = times.dt.tz_localize("UTC").astype(given.dtype).array
        return column
    if kind == "b" or (kind == column.dtype.kind and kind != "O"):
        with suppress(TypeError, ValueError):
            return column.astype(given.dtype)
    if given.dtype.name == "category":
        new = column.dropna()[~column.dropna().isin(given.cat.categories)].unique()
        return column.astype(given.cat.add_categories(new).dtype)
    return column


def _filled_columns(
    imputer: Imputer, reader: QueryReader, batch: QueryBatch, typed: bool
) -> list[pl.Series]:
    assert batch.chunk is not None
    (values, filled), columns = imputer.filled(batch), []
    for name, places in reader.places.items():
        column, cells = reader.schema.columns[places[0]], batch.chunk.frame[name]
        rows = np.flatnonzero(filled[:, places].any(axis=1))
        if len(places) > 1:
            columns.append(_with_vectors(cells, rows, values[:, places], typed))
        elif column.kind == "number" and (typed or cells.dtype != pl.String):
            if len(rows) or cells.dtype == pl.String:
                columns.append(_with_numbers(cells, values[:, places[0]]))
        elif len(rows):
            labels = [column.cell(value) for value in values[rows, places[0]].tolist()]
            columns.append(_with_labels(batch.chunk, name, rows, labels))
    return columns


def _with_numbers(cells: pl.Series, values: Floats) -> pl.Series:
    """A mean of whole numbers need not be whole, so those become fractions."""
    numbers = pl.Series(cells.name, values, nan_to_null=True)
    if cells.dtype == pl.Duration:
        means = (numbers * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
        return cells.fill_null(means.cast(cells.dtype))
    return numbers.cast(pl.Float32) if cells.dtype == pl.Float32 else numbers


def _with_vectors(cells: pl.Series, rows: Ints, vectors: Floats, typed: bool) -> pl.Series:
    if cells.dtype == pl.String and not typed:
        texts = [str(vector) for vector in vectors[rows].tolist()]
        return cells.clone().scatter(rows, texts) if texts else cells
    lists = pl.Series(cells.name, vectors).arr.to_list()
    known = pl.Series(np.asarray(~np.isnan(vectors).all(axis=1)))
    return pl.select(pl.when(known).then(lists)).to_series()


def _with_labels(chunk: Chunk, name: str, rows: Ints, labels: list[Any]) -> pl.Series:
    """In the column's own type, if that can hold them."""
    cells = chunk.frame[name]
    kind = cells.dtype
    text = cells.cast(pl.String).clone().scatter(rows, [str(label) for label in labels])
    if kind == pl.Boolean and all(label in (0, 1) for label in labels):
        return cells.clone().scatter(rows, [bool(label) for label in labels])
    if kind in (pl.Date, pl.Datetime):
        days, unreadable = as_days(text, None)
        moments = pl.Series(name, (days * 86_400e6).round(), nan_to_null=True).cast(pl.Int64)
        if unreadable.any():
            return text
        return cells.fill_null(moments.cast(pl.Datetime("us")).cast(kind))
    if kind.is_numeric() or kind in (pl.Categorical, pl.Enum):
        recast = text.cast(kind, strict=False)
        return recast if recast.null_count() == text.null_count() else text
    return text
