"""The pieces of a table that can each be read alone, in any process."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.tables import limits
from assay.tables.cells.blanks import with_blanks
from assay.tables.chunk import Chunk
from assay.tables.formats.files import File
from assay.tables.formats.frames import to_series
from assay.tables.names import find_column, header_names


@dataclass(frozen=True, eq=False, kw_only=True)
class Part:
    """A file, a range of a file's rows, or columns in memory."""

    # The ranges of one file share its index, and count its rows on from each other.
    index: int
    name: str
    names: tuple[str, ...]
    unnamed: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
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
        return Chunk(frame, np.arange(before + 1, before + frame.height + 1), self.index, self.name)


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryPart(Part):
    """Columns of any array type, converted only when they are read."""

    data: Mapping[str, Any] = field(repr=False)

    def _read(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[Chunk, float]]:
        series = [to_series(name, self.data[name]) for name in columns]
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
        unnamed=_index_columns(names),
        missing=missing,
        data=data,
    )


def _index_columns(names: Sequence[str]) -> tuple[str, ...]:
    """The columns in which pandas keeps an index that had no name."""
    return tuple(
        name for name in names if name.startswith("__index_level_") or name == "Unnamed: 0"
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class ParquetPart(Part):
    file: File
    start: int
    stop: int

    def _rows(self, columns: Sequence[str], start: int, most: int) -> pl.DataFrame:
        place = {name: at for at, name in enumerate(self.names)}
        wanted = (pl.nth(place[name]).alias(name) for name in columns)
        with reading_as(self.name, "Parquet"):
            rows = _scan(self.file).slice(start, min(most, self.stop - start))
            return rows.select(wanted).collect()

    def _first_rows(self, columns: Sequence[str]) -> pl.DataFrame:
        return self._rows(columns, self.start, limits.SAMPLE_ROWS)

    def _read(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[Chunk, float]]:
        # Half a chunk, since the next is read while this one is summarised.
        step = max(1, limits.CHUNK_ROWS * 8 // max(16, len(columns)))
        for start in range(self.start, max(self.stop, 1), step):
            done = min(1.0, (start + step - self.start) / max(1, self.stop - self.start))
            yield self._chunk(self._rows(columns, start, step), start), done


def _scan(file: File) -> pl.LazyFrame:
    return pl.scan_parquet(file.path, glob=False, hive_partitioning=False)


def parquet_parts(file: File, index: int) -> list[Part]:
    with reading_as(file.name, "Parquet"):
        stored = tuple(_scan(file).collect_schema())
        rows = _scan(file).select(pl.len()).collect().item()
    names, starts = header_names(stored), range(0, max(rows, 1), limits.PART_ROWS)
    return [
        ParquetPart(
            index=index,
            name=file.name,
            names=tuple(names),
            unnamed=_index_columns(names),
            size=file.path.stat().st_size // len(starts),
            file=file,
            stop=min(rows, start + limits.PART_ROWS),
            start=start,
        )
        for start in starts
    ]


@contextmanager
def reading_as(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = (str(error).splitlines() or [""])[0][:200]
        raise InputError(f"{name} cannot be read as {kind}: {reason!r}. Save it again.") from error
