"""Parquet, read a range of rows at a time, and only the columns that are wanted."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.tables import limits
from assay.tables.chunk import Chunk
from assay.tables.formats.files import File
from assay.tables.formats.parts import Part, memory_part, pandas_index_columns, reading_as
from assay.tables.names import header_names

_PAGE_BYTES = 4 << 20


def is_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1") and not start[4:5].isalnum() and start[4:5] not in b",;\t"


def parquet_parts(file: File) -> list[Part]:
    with reading_as(file.name, "Parquet"):
        if file.is_packed():
            frame = pl.read_parquet(file.read())
            return [memory_part(list(frame.to_dict().items()), file.name)]
        return _remote_parts(file) if file.is_remote else _local_parts(file)


def _described(file: File, schema: Mapping[str, pl.DataType], parts: int) -> dict[str, Any]:
    names = tuple(header_names(list(schema)))
    typed = zip(names, schema.values(), strict=True)
    return {
        "file": file,
        "name": file.name,
        "names": names,
        "unnamed": pandas_index_columns(names),
        "categorical": tuple(name for name, dtype in typed if dtype in (pl.Categorical, pl.Enum)),
        "size": file.size // parts,
    }


def _chunk_rows(columns: Sequence[str]) -> int:
    """Half a chunk, since the next is read while this one is summarised."""
    return max(1, limits.CHUNK_ROWS * 8 // max(16, len(columns)))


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
        step = _chunk_rows(columns)
        for start in range(self.start, max(self.stop, 1), step):
            done = min(1.0, (start + step - self.start) / max(1, self.stop - self.start))
            yield self._chunk(self._rows(columns, start, step), start), done


def _scan(file: File) -> pl.LazyFrame:
    return pl.scan_parquet(file.path, glob=False, hive_partitioning=False)


def _local_parts(file: File) -> list[Part]:
    rows = _scan(file).select(pl.len()).collect().item()
    starts = range(0, max(rows, 1), limits.PART_ROWS)
    described = _described(file, _scan(file).collect_schema(), len(starts))
    return [
        ParquetPart(start=at, stop=min(rows, at + limits.PART_ROWS), **described) for at in starts
    ]


@dataclass(frozen=True, eq=False, kw_only=True)
class RemoteParquetPart(Part):
    """Some row groups of an object. pyarrow reads them through fsspec, and so with the same
    credentials as any other object; Polars would look for its own.
    """

    file: File
    groups: range
    start: int
    stop: int

    def _frames(self, columns: Sequence[str], rows: int) -> Iterator[pl.DataFrame]:
        with _opened(self.file) as parquet, reading_as(self.name, "Parquet"):
            stored = dict(zip(self.names, parquet.schema_arrow.names, strict=True))
            wanted = [stored[name] for name in columns]
            batches = [parquet.schema_arrow.empty_table()]
            if self.start < self.stop:
                batches = parquet.iter_batches(rows, self.groups, wanted, use_threads=False)
            for batch in batches:
                frame = pl.DataFrame(batch)
                yield pl.DataFrame([frame[stored[name]].alias(name) for name in columns])

    def _first_rows(self, columns: Sequence[str]) -> pl.DataFrame:
        return next(self._frames(columns, limits.SAMPLE_ROWS))

    def _read(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[Chunk, float]]:
        read = 0
        for frame in self._frames(columns, _chunk_rows(columns)):
            chunk = self._chunk(frame, self.start + read)
            read += frame.height
            yield chunk, read / max(1, self.stop - self.start)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    import pyarrow.parquet

    with file.unbuffered() as stream:
        try:
            yield pyarrow.parquet.ParquetFile(stream, buffer_size=_PAGE_BYTES, pre_buffer=False)
        except pyarrow.ArrowException as error:
            raise InputError(f"{file.name} cannot be read as Parquet. Save it again.") from error


def _remote_parts(file: File) -> list[Part]:
    with _opened(file) as parquet:
        sizes = [parquet.metadata.row_group(at).num_rows for at in range(parquet.num_row_groups)]
        schema = pl.DataFrame(parquet.schema_arrow.empty_table()).schema
    before, cuts = [0, *accumulate(sizes)], [0]
    for group in range(1, len(sizes)):
        if before[group + 1] - before[cuts[-1]] > limits.PART_ROWS:
            cuts.append(group)
    described = _described(file, schema, len(cuts))
    return [
        RemoteParquetPart(groups=range(a, b), start=before[a], stop=before[b], **described)
        for a, b in pairwise([*cuts, len(sizes)])
    ]
