"""One table, whatever holds it."""

from __future__ import annotations

import io
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from assay.base.errors import InputError
from assay.base.progress import progress
from assay.options.reading import USUAL_READING, ReadOptions
from assay.tables.chunk import Chunk
from assay.tables.formats.files import File
from assay.tables.formats.finding import is_location
from assay.tables.formats.frames import check_indexes, frame_columns, index_columns
from assay.tables.formats.opening import open_files
from assay.tables.formats.parts import MemoryPart, Part, memory_part
from assay.tables.names import find_column, matches


@dataclass(frozen=True, eq=False)
class InputTable:
    """An opened table. Its columns are those of its first part; the others match by name."""

    name: str
    parts: tuple[Part, ...]
    files: tuple[File, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.parts[0].columns

    @property
    def notes(self) -> tuple[str, ...]:
        """What was skipped or assumed."""
        counted = [f"Read {len(self.files):,} files as one table."] if len(self.files) > 1 else []
        return (*counted, *dict.fromkeys(note for part in self.parts for note in part.notes))

    @property
    def guesses(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(guess for part in self.parts for guess in part.guesses))

    @property
    def size(self) -> int:
        """Bytes on disk."""
        return sum(part.size for part in self.parts)

    def with_lists(self) -> InputTable:
        """With a list in a row of Python objects read as a list, whatever it holds."""
        parts = (replace(p, lists=True) if isinstance(p, MemoryPart) else p for p in self.parts)
        return replace(self, parts=tuple(parts))

    def has(self, name: object) -> bool:
        return bool(matches(str(name), self.parts[0].names))

    def find(self, name: object, option: str = "") -> str:
        """The column that the user means by `name`, which they gave for the keyword `option`."""
        return find_column(str(name), self.parts[0].names, self.name, option)

    def columns_except(self, taken: Iterable[str | None]) -> list[str]:
        used = {column for name in taken if name for column in matches(name, self.columns)}
        return [name for name in self.columns if name not in used]

    def sample(self, columns: Sequence[str]) -> Chunk:
        """The first rows, cheaply."""
        return self.parts[0].sample(columns)

    def chunks(
        self,
        columns: Sequence[str] | None = None,
        numeric: Collection[str] = (),
        doing: str | None = None,
    ) -> Iterator[Chunk]:
        """The rows in order, a chunk at a time; with a progress bar if `doing` names the work."""
        columns = self.columns if columns is None else columns
        with progress(doing or "", sum(part.size or 1 for part in self.parts)) as advance:
            for part in self.parts:
                shown = 0.0
                for chunk, done in part.chunks_with_progress(columns, numeric):
                    if len(chunk):
                        yield chunk
                    if doing:
                        advance((done - shown) * (part.size or 1))
                    shown = done

    def read(self, columns: Sequence[str] | None = None, numeric: Collection[str] = ()) -> Chunk:
        """All the rows. Those of several files are numbered on from each other."""
        columns = self.columns if columns is None else columns
        chunks = [chunk for part in self.parts for chunk in part.chunks(columns, numeric)]
        if len(chunks) == 1:
            return chunks[0]
        frame = Chunk.end_to_end(chunks).frame
        return Chunk(frame, np.arange(1, frame.height + 1), 0, self.name)


def open_table(data: Any, reading: ReadOptions = USUAL_READING) -> InputTable:
    """Open a path, "-", a glob, a folder, a list of paths, a frame or a dict of columns.

    >>> table = open_table({" Height ": [170, 182], "sex": ["f", "m"]})
    >>> table.columns, table.find("height", "target")
    (('Height', 'sex'), 'Height')
    """
    if isinstance(data, InputTable):
        return data
    if locations := as_locations(data):
        opened = open_files(locations, reading)
        name = opened.files[0].name if len(opened.files) == 1 else _name(locations)
        return InputTable(name, opened.parts, opened.files)
    columns = frame_columns(data)
    if columns is None:
        raise InputError(
            f"The data must be a file name, a frame or a dict of columns, not "
            f"{type(data).__name__}. Pass arrays by keyword, such as truth=y, pred=p."
        )
    check_indexes(columns)
    # An index is there for those who name it, and is never taken unasked.
    part = memory_part([*columns, *index_columns(data)], "the data", missing=reading.missing)
    return InputTable(
        part.name, (replace(part, unnamed=part.unnamed + part.names[len(columns) :]),)
    )


def as_locations(data: Any) -> list[Any]:
    """The paths or streams that the data is given as; none if it is in memory."""
    given = list(data) if isinstance(data, list | tuple) else [data]
    return given if all(map(is_location, given)) else []


def _name(locations: Sequence[Any]) -> str:
    first = "the data" if isinstance(locations[0], io.IOBase) else os.fspath(locations[0])
    return str(first) if len(locations) == 1 else f"{first} and {len(locations) - 1:,} more"
