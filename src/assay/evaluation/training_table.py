"""A table with no predictions yet, parted into what an estimator sees and what it is judged by."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from assay.base.arrays import Ints, is_sparse
from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.numbers import count
from assay.options.reading import ReadOptions
from assay.tables import (
    Chunk,
    as_locations,
    check_indexes,
    frame_columns,
    frame_library,
    open_table,
)

# With fewer copies than this share, none of the figures would move.
_FEWEST_COPIES = 0.01


@dataclass(frozen=True)
class TrainingTable:
    """`features` stay the kind of object that they were given as, which estimators may rely on."""

    features: Any
    # Every column, where the features have names.
    columns: Mapping[str, Any]
    # The values of the target, the cluster and so on, and the names of those that have one.
    roles: Mapping[str, Any]
    names: Mapping[str, str]
    # Where each row stood in the input, from 1.
    row_numbers: Ints
    source: str = "the data"
    notes: tuple[str, ...] = field(default=())

    @classmethod
    def of(cls, data: Any, given: Mapping[str, Any], reading: ReadOptions) -> TrainingTable:
        """`given` has a name or an array for each role."""
        source, notes = "the data", tuple[str, ...]()
        texts = isinstance(data, list | tuple) and not isinstance(given["target"], str)
        if as_locations(data) and not texts:
            table = open_table(data, reading)
            data, source, notes = _typed(table.read()), table.name, table.notes
        elif frame_library(data) != "pandas" and (named := frame_columns(data)) is not None:
            data = pl.DataFrame({str(name): column for name, column in named}, strict=False)
        held = frame_columns(data) or []
        columns, own_names = {str(n): c for n, c in held}, {str(n).strip(): n for n, _ in held}
        names, roles = {}, {role: each for role, each in given.items() if each is not None}
        for role in [role for role, each in roles.items() if isinstance(each, str)]:
            if not columns:
                raise InputError(
                    f"{role}={roles[role]!r} names a column, and these rows have none."
                )
            found = open_table(dict.fromkeys(columns, (0,))).find(roles[role], role)
            names[role] = str(own_names.get(found, found))
            roles[role] = columns[names[role]]
        check_indexes([*held[:1], *roles.items()])
        rows = data.shape[0] if hasattr(data, "shape") else len(data)
        for role, values in roles.items():
            if len(values) != rows:
                raise InputError(
                    f"There are {count(rows)} rows, but {role} has {count(len(values))}."
                )
        if left := [name for name, _ in held if str(name) in names.values()]:
            data = data.drop(columns=left) if frame_library(data) == "pandas" else data.drop(left)
        return cls(data, columns, roles, names, np.arange(1, rows + 1), source, notes)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def cells(self, role: str) -> tuple[Chunk, str]:
        name = self.names.get(role, role).strip()
        chunk = open_table({name: self.roles[role]}).read()
        return replace(chunk, row_numbers=self.row_numbers, part_name=self.source), name

    def take(self, index: Ints) -> TrainingTable:
        columns, roles = (
            {name: rows_of(values, index) for name, values in each.items()}
            for each in (self.columns, self.roles)
        )
        taken = (rows_of(self.features, index), columns, roles, self.names, self.row_numbers[index])
        return TrainingTable(*taken, self.source, self.notes)

    def copies(self) -> Ints | None:
        """A code for each distinct row, where more are alike than measurements could be."""
        named = frame_columns(self.features)
        if named is None and not (
            isinstance(self.features, np.ndarray) and self.features.ndim == 2
        ):
            return None
        arrays = self.features.T if named is None else (np.asarray(c) for _, c in named)
        numbers = [each.astype(np.float64) for each in arrays if each.dtype.kind in "fiub"]
        if len(numbers) < 2:
            return None
        frame = pl.DataFrame(numbers, orient="col")
        codes = np.unique(frame.hash_rows().to_numpy(), return_inverse=True)[1]
        distinct = int(codes.max()) + 1
        # Rows of a few categories repeat by nature, and new rows will repeat them too. It takes
        # about two columns' worth of measurements to rule that out.
        room = sum(np.log(column.n_unique()) for column in frame)
        measured = (
            room > 1.9 * np.log(distinct) and max(c.n_unique() for c in frame) > distinct / 10
        )
        return codes if measured and distinct < len(codes) * (1 - _FEWEST_COPIES) else None


def rows_of(values: Any, index: Ints) -> Any:
    return _safe_indexing(values.tocsr() if is_sparse(values) else values, index)


def _typed(chunk: Chunk) -> pl.DataFrame:
    """A file's columns as numbers where they all are, and else as text."""
    columns = []
    for column in chunk.frame:
        if column.dtype == pl.String:
            numbers, text = chunk.readable_numbers(column.name)
            whole = text is None and bool(np.all((numbers % 1 == 0) & (np.abs(numbers) < 2**53)))
            read = pl.Series(column.name, numbers.astype(np.int64) if whole else numbers)
            column = read if text is None else chunk.text(column.name)
        columns.append(column)
    return pl.DataFrame(columns)
