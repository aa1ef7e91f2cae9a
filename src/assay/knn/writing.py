"""Streaming tables of predictions or neighbours to a file."""

import csv
import io
from collections.abc import Iterable
from typing import BinaryIO

import polars as pl

from assay.tables import escape_cell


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
    if column.dtype != pl.String:
        return column
    # Only text that opens with something other than a letter or digit can need it.
    doubtful = column.filter(column.str.contains(r"^\W")).unique().to_list()
    return (
        column.replace(doubtful, [escape_cell(text) for text in doubtful]) if doubtful else column
    )
