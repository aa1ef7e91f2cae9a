"""The training rows' columns again as a table's, from what the model holds."""

from collections.abc import Callable

import numpy as np
import polars as pl

from assay.base.arrays import Floats
from assay.base.labels import Label
from assay.knn.encoding.rows import Schema, TrainingRows
from assay.tables import Chunk


def held_names(schema: Schema, rows: TrainingRows) -> list[str]:
    features = (column.name for column in schema.columns if column.vector is None)
    names = [*features, schema.id if rows.ids else None, schema.target, *rows.others]
    return [name for name in dict.fromkeys(names) if name is not None]


def held_column(schema: Schema, rows: TrainingRows, name: str) -> pl.Series:
    """One of `held_names`, as numbers or as text."""
    if name in schema.names:
        at = schema.names.index(name)
        column, stored = schema.columns[at], rows.values[:, at].astype(np.float64)
        if column.kind == "number":
            return pl.Series(name, stored, nan_to_null=True)
        return _spelled(name, stored, column.cell)
    if name in rows.others:
        return rows.others[name].series(name).gather(rows.numbers - 1)
    if name == schema.id and rows.ids:
        return rows.ids.series(name).gather(rows.numbers - 1)
    return _spelled(name, rows.truth, schema.label)


def _spelled(name: str, stored: Floats, cell: Callable[[float], Label | None]) -> pl.Series:
    distinct, codes = np.unique(stored, return_inverse=True)
    cells = [None if each is None else str(each) for each in map(cell, distinct.tolist())]
    return pl.Series(name, cells, dtype=pl.String).gather(codes)


def spelled_keys(cells: pl.Series) -> pl.Series:
    """Text that is equal just where the labels are, as for 7 and 7.0. Only a null is a blank."""
    keys = Chunk(pl.DataFrame({"cells": cells}), np.arange(len(cells))).keys("cells")
    return keys.cast(pl.String).fill_null(cells.cast(pl.String))
