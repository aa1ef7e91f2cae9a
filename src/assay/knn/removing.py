"""Taking training rows out of a model by their ids. Its settings and scaling stay as they are."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from assay.base.arrays import Bools
from assay.base.errors import InputError
from assay.base.messages import Message
from assay.base.text import listing
from assay.knn.encoding.held import spelled_keys
from assay.knn.encoding.rows import OtherColumn, PackedStrings, Schema, TrainingRows
from assay.knn.training import FittedModel
from assay.options.reading import ReadOptions
from assay.tables import frame_columns, open_table


def remove_rows(fitted: FittedModel, ids: Any, reading: ReadOptions) -> FittedModel:
    model, held = fitted.predictor, id_keys_of(fitted.predictor.rows)
    asked = _asked_ids(ids, held, model.schema, reading)
    if len(unknown := asked.filter(~asked.is_in(held.drop_nulls().to_list())).unique().sort()):
        raise InputError(
            f"The model holds no row with the id {listing(unknown)}. None was removed."
        )
    gone = held.is_in(asked.to_list()).fill_null(False).to_numpy()
    if gone.all():
        raise InputError("That would remove every row. Fit a new model in its place.")
    return without_rows(fitted, gone)


def id_keys_of(rows: TrainingRows) -> pl.Series:
    if rows.ids is None:
        raise InputError(Message("The model's rows have no ids. Fit it with {--id}."))
    return spelled_keys(rows.ids.series().gather(rows.numbers - 1))


def without_rows(fitted: FittedModel, gone: Bools) -> FittedModel:
    """The rest keep their row numbers. No cell of those that go is left for a file to hold."""
    model, rows = fitted.predictor, fitted.predictor.rows
    assert rows.ids is not None
    places, values = rows.numbers[gone] - 1, rows.values[gone]
    kept = replace(
        rows.take(~gone),
        ids=PackedStrings.of(rows.ids.series().scatter(places, None).fill_null("").to_list()),
        others={
            name: OtherColumn.of(held.series().scatter(places, None))
            for name, held in rows.others.items()
        },
    )
    blank = model.schema.blanks(values)
    return replace(fitted.holding(kept), blanks=tuple((fitted.blanks - blank.sum(axis=0)).tolist()))


def _asked_ids(ids: Any, held: pl.Series, schema: Schema, reading: ReadOptions) -> pl.Series:
    """From one id, several, or a table with the model's id column."""
    is_file = isinstance(ids, os.PathLike) or (
        isinstance(ids, str) and ids not in held and os.path.isfile(ids)
    )
    if is_file or frame_columns(ids) is not None:
        table = open_table(ids, reading)
        name = table.find(schema.id, "the model's id")
    else:
        is_one = isinstance(ids, str) or not isinstance(ids, Iterable)
        listed = [ids] if is_one else ids if hasattr(ids, "__array__") else list(ids)
        table, name = open_table({"id": listed}, reading), "id"
    chunk = table.read([name])
    if (text := chunk.text(name)).has_nulls():
        raise InputError(f"{chunk.place(name, int(text.is_null().arg_max() or 0))} has no id.")
    return spelled_keys(text)
