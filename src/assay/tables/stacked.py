"""A table with a row for each model and case, as a table for each model."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from assay.base.errors import InputError
from assay.base.messages import Message
from assay.base.text import listing
from assay.tables.chunk import Chunk
from assay.tables.formats.parts import Part
from assay.tables.table import InputTable

# Every pair of them is tested.
MAX_STACKED_MODELS = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldPart(Part):
    """Rows that were read already, under the numbers that they had."""

    rows: Chunk = field(repr=False)

    def _read(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[Chunk, float]]:
        yield replace(self.rows, frame=self.rows.frame[list(columns)]), 1.0


def table_per_model(
    table: InputTable, column: str, wanted: Sequence[str], numeric: Collection[str]
) -> dict[str, InputTable]:
    """By the models' names, in the order in which they first come."""
    rows = table.read(list(dict.fromkeys([column, *wanted])), numeric)
    if not len(rows):
        raise InputError(f"There are no rows of data in {table.name}.")
    names = rows.text(column)
    if names.has_nulls():
        raise InputError(f"{rows.place(column, names.is_null().arg_true()[0])} names no model.")
    models = names.unique(maintain_order=True).to_list()
    if not 1 < len(models) <= MAX_STACKED_MODELS:
        raise InputError(
            f"A comparison is of 2 to {MAX_STACKED_MODELS} models, but {column!r} holds "
            + Message("{models}. Check {--model}.", models=listing(models, 4))
        )
    tables: dict[str, InputTable] = {}
    for model in models:
        own = rows.take(np.flatnonzero((names == model).to_numpy()))
        part = HeldPart(index=0, name=rows.part_name, names=tuple(own.frame.columns), rows=own)
        # The file is counted once, for its checksum.
        files = () if tables else table.files
        tables[model] = InputTable(f"the rows of {model!r} in {table.name}", (part,), files)
    return tables
