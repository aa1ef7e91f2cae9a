"""A table's first rows, from which the columns to read are chosen."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.lazy import pl
from assay.tables.cells.lists import as_matrix, is_wrapped, list_width, unwrapped
from assay.tables.chunk import Chunk, Values
from assay.tables.table import InputTable
from assay.tables.ties import first_cells


class Glance:
    """Each column is read once. One that nobody asked for may hold anything, and never raises."""

    def __init__(self, table: InputTable) -> None:
        self.table = table
        self._cells: dict[str, pl.Series | None] = {}
        self._values: dict[str, Values | None] = {}

    def read(self, names: Iterable[str]) -> None:
        """Several at once, which is quicker than one by one."""
        new = [name for name in dict.fromkeys(names) if name not in self._cells]
        found = {cells.name: cells for cells in first_cells(self.table.parts[0], new)}
        self._cells |= {name: found.get(name) for name in new}

    def cells(self, name: str) -> pl.Series | None:
        self.read([name])
        return self._cells[name]

    def is_wrapped(self, name: str) -> bool:
        cells = self.cells(name)
        return cells is not None and is_wrapped(cells)

    def width(self, name: str) -> int:
        """The length of its lists of numbers, or 0 if it holds none."""
        cells = self.cells(name)
        return 0 if cells is None else list_width(cells)

    def lists(self, name: str) -> Floats:
        cells = self.cells(name)
        assert cells is not None
        return as_matrix(cells, list_width(cells))[0]

    def chunk(self, name: str) -> Chunk | None:
        """Without any wrappers. None unless there is one label or number in each row."""
        if (cells := self.cells(name)) is not None and is_wrapped(cells):
            cells = unwrapped(cells)
        if cells is None or not holds_cells(cells.dtype):
            return None
        return Chunk(cells.to_frame(), np.arange(1, len(cells) + 1))

    def values(self, name: str) -> Values | None:
        if name not in self._values:
            self._values[name] = None
            with suppress(InputError):
                chunk = self.chunk(name)
                self._values[name] = None if chunk is None else chunk.values(name)
        return self._values[name]

    def labels(self, name: str) -> set[Label]:
        values = self.values(name)
        return {label for label in (values.labels if values else ()) if label is not None}

    def column(self, name: str) -> list[Label | None]:
        """The label in each row; none if they are not labels."""
        values = self.values(name)
        if values is None or values.codes is None:
            return []
        return [values.labels[code] for code in values.codes.tolist()]

    def numbers(self, name: str) -> Floats | None:
        """NaN where there is none. None if the rows hold other things, and never a number."""
        with suppress(InputError):
            if (chunk := self.chunk(name)) is not None:
                numbers, text = chunk.readable_numbers(name)
                return numbers if text is None or np.isfinite(numbers).any() else None
        return None

    def holds_numbers(self, name: str) -> bool:
        return self.numbers(name) is not None

    def holds_shares(self, name: str) -> bool:
        if (numbers := self.numbers(name)) is None:
            return False
        numbers = numbers[np.isfinite(numbers)]
        return bool(len(numbers) and numbers.min() >= 0 and numbers.max() <= 1)

    def holds_fractions(self, name: str) -> bool:
        return self.holds_numbers(name) and any(isinstance(x, float) for x in self.labels(name))

    def sum_to_one(self, names: Sequence[str]) -> bool:
        if len(names) < 2 or not self.holds_numbers(names[0]):
            return False
        self.read(names)
        columns = [numbers for name in names if (numbers := self.numbers(name)) is not None]
        return len(columns) == len(names) and rows_sum_to_one(np.transpose(columns))


def rows_sum_to_one(rows: Floats) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        sums = rows.sum(axis=1)
    sums = sums[np.isfinite(sums)]
    return bool(len(sums) and np.abs(sums - 1).max() <= 0.05)


def holds_cells(dtype: pl.DataType) -> bool:
    return not dtype.is_nested() and dtype != pl.Binary
