"""The pieces of a table that can each be read alone, in any process."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.tables import limits
from assay.tables.cells.blanks import with_blanks
from assay.tables.cells.stored import plain_columns
from assay.tables.chunk import Chunk
from assay.tables.formats.frames import is_categorical, to_series
from assay.tables.formats.list_columns import to_list_series
from assay.tables.names import find_column, header_names


@dataclass(frozen=True, eq=False, kw_only=True)
class Part:
    """A file, a range of a file's rows, or columns in memory."""

    # The ranges of one file share its index, and count its rows on from each other.
    index: int = 0
    name: str
    names: tuple[str, ...]
    unnamed: tuple[str, ...] = ()
    # The columns whose stored type calls them categories, be they of numbers.
    categorical: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # Those of the notes that tell of rows which may have been wrongly left out.
    guesses: tuple[str, ...] = ()
    # Bytes on disk, for the progress bar.
    size: int = 0
    # The spellings of a blank, if they are not the usual ones.
    missing: tuple[str, ...] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name not in self.unnamed)

    def chunks(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Chunk]:
        """The rows under the names asked for. Text in `numeric` columns may come as float64."""
        return (chunk for chunk, _ in self.chunks_with_progress(columns, numeric))

    def chunks_with_progress(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[Chunk, float]]:
        """Each chunk with the share of the part that is read by its end."""
        known = set(self.names)
        own = {
            name: name if name in known else find_column(name, self.names, self.name)
            for name in columns
        }
        numbers = {own[name] for name in numeric if name in own}
        for chunk, done in self._read(list(dict.fromkeys(own.values())), numbers):
            if chunk.frame.columns != list(own):
                frame = pl.DataFrame({name: chunk.frame[mine] for name, mine in own.items()})
                chunk = Chunk(frame, chunk.row_numbers, self.index, self.name)
            yield self._with_blanks(chunk), done

    def sample(self, columns: Sequence[str]) -> Chunk:
        """The first rows, cheaply."""
        frame = self._first_rows(columns).head(limits.SAMPLE_ROWS)
        return self._with_blanks(self._chunk(frame, 0))

    def _with_blanks(self, chunk: Chunk) -> Chunk:
        if self.missing is None:
            return chunk
        columns = [with_blanks(column, self.missing) for column in chunk.frame]
        return replace(chunk, frame=pl.DataFrame(columns))

    def _first_rows(self, columns: Sequence[str]) -> pl.DataFrame:
        return next(self._read(columns, ()))[0].frame

    def _read(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[Chunk, float]]:
        """At least one chunk, be it empty."""
        raise NotImplementedError

    def _chunk(self, frame: pl.DataFrame, before: int) -> Chunk:
        numbers = np.arange(before + 1, before + frame.height + 1)
        return Chunk(plain_columns(frame), numbers, self.index, self.name)


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryPart(Part):
    """Columns of any array type, converted only when they are read."""

    data: Mapping[str, Any] = field(repr=False)
    # Whether a row may hold a list of any length, which then stays one.
    lists: bool = False

    def series(self, name: str, values: Any) -> pl.Series:
        return (to_list_series if self.lists else to_series)(name, values)

    def _read(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[Chunk, float]]:
        series = [self.series(name, self.data[name]) for name in columns]
        if len({len(each) for each in series}) > 1:
            lengths = ", ".join(f"{each.name!r} has {len(each):,}" for each in series[:8])
            raise InputError(f"Each column needs one value for each row, but {lengths}.")
        yield self._chunk(pl.DataFrame(series), 0), 1.0


def memory_part(
    columns: Sequence[tuple[object, Any]],
    name: str,
    index: int = 0,
    missing: tuple[str, ...] | None = None,
) -> MemoryPart:
    if not columns:
        raise InputError(f"There are no columns in {name}.")
    if len(columns) > limits.MAX_COLUMNS:
        raise InputError(
            f"There are {len(columns):,} columns in {name}; the limit is {limits.MAX_COLUMNS:,}."
        )
    names = header_names([key for key, _ in columns])
    data = {key: column for key, (_, column) in zip(names, columns, strict=True)}
    return MemoryPart(
        index=index,
        name=name,
        names=tuple(names),
        unnamed=pandas_index_columns(names),
        categorical=tuple(name for name, column in data.items() if is_categorical(column)),
        missing=missing,
        data=data,
    )


def pandas_index_columns(names: Sequence[str]) -> tuple[str, ...]:
    """The columns in which pandas keeps an index that had no name."""
    return tuple(
        name for name in names if name.startswith("__index_level_") or name == "Unnamed: 0"
    )


@contextmanager
def reading_as(name: str, kind: str, *errors: type[Exception]) -> Iterator[None]:
    errors += (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
    try:
        yield
    except errors as error:
        reason = (str(error).splitlines() or [""])[0][:200]
        raise InputError(f"{name} cannot be read as {kind}: {reason!r}. Save it again.") from error


@dataclass(frozen=True, eq=False, kw_only=True)
class PartitionPart(Part):
    """A file with the columns that its folders stand for."""

    stored: Part
    constants: Mapping[str, str | None]

    def _first_rows(self, columns: Sequence[str]) -> pl.DataFrame:
        return self._completed(self.stored._first_rows(self._in_file(columns)), columns)

    def _read(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[Chunk, float]]:
        in_file = self._in_file(columns)
        for chunk, done in self.stored._read(in_file, set(numeric).intersection(in_file)):
            yield replace(chunk, frame=self._completed(chunk.frame, columns)), done

    def _in_file(self, columns: Sequence[str]) -> list[str]:
        """At least one, to count the rows by."""
        return [name for name in columns if name not in self.constants] or [self.names[0]]

    def _completed(self, frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        def column(name: str) -> pl.Series:
            if name not in self.constants:
                return frame[name]
            value = self.constants[name]
            return pl.repeat(value, frame.height, dtype=pl.String, eager=True).alias(name)

        return pl.DataFrame(list(map(column, columns)))


def in_partition(part: Part, values: Mapping[str, str | None]) -> Part:
    """A column that the file holds too is read from the file."""
    constants = {name: value for name, value in values.items() if name not in part.names}
    if not constants:
        return part
    kept = {each.name: getattr(part, each.name) for each in fields(Part)}
    kept["names"] = (*part.names, *constants)
    return PartitionPart(**kept, stored=part, constants=constants)
