"""Predictions and neighbours as tables, made and written a batch of rows at a time."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from assay.base.arrays import Array, Floats, Ints
from assay.knn.encoding.features import categories_of, numbers_of
from assay.knn.encoding.new_rows import QueryBatch, QueryReader
from assay.knn.encoding.rows import Schema, blocks
from assay.knn.training import FittedModel
from assay.knn.voting.predictor import Predictor
from assay.tables import Chunk, usual_role

# A radius may take in every training row, so its queries go a few at a time.
_RADIUS_PAIRS = 1 << 24


def target_series(name: str, schema: Schema, targets: Floats) -> pl.Series:
    """Classes or numbers from their stored form; null for NaN."""
    numbers = pl.Series(name, targets, nan_to_null=True)
    if not schema.has_classes:
        return numbers
    one_type = len({type(label) for label in schema.labels}) == 1
    fits = all(not isinstance(label, int) or abs(label) < 2**63 for label in schema.labels)
    labels = schema.labels if one_type and fits else [str(label) for label in schema.labels]
    return pl.Series(name, labels).gather(numbers.cast(pl.Int64))


def predictions(
    fitted: FittedModel,
    reader: QueryReader,
    id_name: str | None,
    outliers: Callable[[Array], Floats] | None,
    level: float | None,
) -> Iterator[pl.DataFrame]:
    """Named so that `assay report` needs no flags: id or row, truth, pred and prob_CLASS."""
    model, schema = fitted.predictor, fitted.predictor.schema
    truth_name = reader.find(schema.target)
    for batch in reader.batches([id_name, truth_name], len(schema.labels)):
        columns = [_who(batch, id_name)]
        if truth_name and batch.chunk:
            columns.append(_truth(schema, batch.chunk, truth_name).alias("truth"))
        if schema.task is not None:
            predicted, shares = map(batch.spread, model.predict(batch.answerable, shares=True))
            columns.append(target_series("pred", schema, predicted))
            for label, share in zip(schema.labels, shares.T, strict=True):
                columns.append(pl.Series(f"prob_{label}", share, nan_to_null=True))
            if level is not None and schema.has_classes:
                columns.append(_set_series(schema, fitted.conformal.sets(shares, level)))
            elif level is not None:
                ends = batch.spread(fitted.bounds(batch.answerable, predicted[~batch.empty], level))
                for name, end in zip(("lower", "upper"), ends.T, strict=True):
                    columns.append(pl.Series(name, end, nan_to_null=True))
        if outliers is not None:
            scores = batch.spread(outliers(batch.answerable))
            columns.append(pl.Series("outlier", scores, nan_to_null=True))
        yield pl.DataFrame(columns)


def _truth(schema: Schema, chunk: Chunk, name: str) -> pl.Series:
    """Of the type of the predictions, unless some cell cannot be."""
    if not schema.has_classes:
        numbers, text = numbers_of(chunk, name)
        return pl.Series(numbers, nan_to_null=True) if text is None else chunk.text(name)
    kind = target_series(name, schema, np.empty(0)).dtype
    if kind != pl.String:
        labels, codes = categories_of(chunk, name)
        if all(type(label) in (type(schema.labels[0]), type(None)) for label in labels):
            with suppress(OverflowError, TypeError):
                return pl.Series(labels, dtype=kind).gather(codes)
    return chunk.text(name)


def _set_series(schema: Schema, sets: list[list[int] | None]) -> pl.Series:
    classes = target_series("set", schema, np.arange(len(schema.labels), dtype=np.float64))
    labels = classes.to_list()
    named = [None if own is None else [labels[at] for at in own] for own in sets]
    return pl.Series("set", named, dtype=pl.List(classes.dtype))


def neighbors(
    model: Predictor, reader: QueryReader, id_name: str | None, k: int, radius: float | None
) -> Iterator[pl.DataFrame]:
    """A line for each row and neighbour."""
    for batch in reader.batches([id_name], 8 * k):
        who = _who(batch, id_name).filter(pl.Series(~batch.empty))
        yield from _lines(model, who, batch.answerable, None, k, radius)


def training_neighbors(
    model: Predictor, among: Predictor, k: int, radius: float | None
) -> Iterator[pl.DataFrame]:
    """Likewise for each training row, among the others of those that `among` holds."""
    rows, among = model.by_row.rows, replace(among, finder=among.by_row)
    for part in blocks(len(rows), max(8 * k, len(model.schema.columns)), 1 << 22):
        some, ids = rows.take(part), _ids(model, np.arange(part.start, part.stop))
        heading = _id_heading(model.schema.id)
        who = pl.Series("row", some.numbers) if ids is None else ids.alias(heading)
        yield from _lines(among, who, some.values, some.units, k, radius)


def _lines(
    model: Predictor,
    who: pl.Series,
    values: Array,
    units: Ints | None,
    k: int,
    radius: float | None,
) -> Iterator[pl.DataFrame]:
    if radius is None or not len(values):
        distances, indexes = model.finder.nearest(values, k, units)
        owners = np.repeat(np.arange(len(values)), k)
        yield _frame(model, who, owners, indexes.ravel(), distances.ravel())
        return
    for part, queries in model.finder.batches(values, k, units):
        for few in blocks(len(queries), len(model.rows), _RADIUS_PAIRS):
            near = model.finder.within(queries.take(few), radius).settled()
            owners = near.owners + part.start + few.start
            yield _frame(model, who, owners, near.entries.rows, near.entries.distances)


def _frame(
    model: Predictor, who: pl.Series, owners: Ints, indexes: Ints, distances: Floats
) -> pl.DataFrame:
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners) + 1
    columns = [
        who.gather(owners),
        pl.Series("rank", ranks),
        pl.Series("neighbor_row", model.rows.numbers[indexes]),
    ]
    if (ids := _ids(model, indexes)) is not None:
        columns.append(ids.alias("neighbor_id"))
    if (targets := model.rows.targets) is not None:
        columns.append(target_series("label", model.schema, targets[indexes].astype(np.float64)))
    return pl.DataFrame([*columns, pl.Series("distance", distances)])


def _ids(model: Predictor, indexes: Ints) -> pl.Series | None:
    if (ids := model.rows.ids) is None:
        return None
    numbers, places = np.unique(model.rows.numbers[indexes], return_inverse=True)
    return pl.Series([ids[number - 1] or None for number in numbers.tolist()], dtype=pl.String)[
        places
    ]


def _who(batch: QueryBatch, id_name: str | None) -> pl.Series:
    if id_name is None or batch.chunk is None:
        return pl.Series("row", batch.numbers)
    return batch.chunk.text(id_name).alias(_id_heading(id_name))


def _id_heading(name: str | None) -> str:
    """The id keeps its name, so that it can be joined on, unless that would confuse a reader."""
    ours = ("rank", "neighbor_row", "neighbor_id", "distance", "outlier", "lower", "upper", "set")
    return "id" if name is None or name in ours or usual_role(name) else name
