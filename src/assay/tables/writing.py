"""Frames written as one table, a batch of rows at a time."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable
from functools import partial
from typing import BinaryIO

from assay.base.lazy import pl
from assay.tables.cells.columns import with_basic_type
from assay.tables.cells.labels import escape_cell


def write_csv(frames: Iterable[pl.DataFrame], file: BinaryIO) -> int:
    """Write the frames as one table in which no cell is a formula. Returns the number of rows."""
    count = 0
    for at, frame in enumerate(frames):
        if at == 0:
            header = io.StringIO()
            csv.writer(header, lineterminator="\n").writerow(map(escape_cell, frame.columns))
            file.write(header.getvalue().encode())
        safe = pl.DataFrame([_escaped(column) for column in frame])
        file.write(safe.write_csv(include_header=False).encode())
        count += frame.height
    return count


def write_json(frames: Iterable[pl.DataFrame], file: BinaryIO) -> int:
    """Write `{"format": 1, "rows": [...]}`, with an object for each row."""
    count = 0
    for frame in frames:
        if frame.height:
            file.write(b"," if count else b'{"format": 1, "rows": [')
            file.write(frame.write_json()[1:-1].encode())
        count += frame.height
    file.write(b"]}\n" if count else b'{"format": 1, "rows": []}\n')
    return count


def _escaped(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        written = partial(json.dumps, ensure_ascii=False, default=str)
        texts = [None if own is None else written(own) for own in column.to_list()]
        return pl.Series(column.name, texts, dtype=pl.String)
    if column.dtype in (pl.Categorical, pl.Enum, pl.Duration, pl.Binary):
        column = with_basic_type(column)
    if column.dtype != pl.String:
        return column
    # Only text that opens with something other than a letter or digit can need it.
    doubtful = column.filter(column.str.contains(r"^\W")).unique().to_list()
    return (
        column.replace(doubtful, [escape_cell(text) for text in doubtful]) if doubtful else column
    )
