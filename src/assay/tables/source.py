"""Predictions, opened: which columns are taken, and their rows batch by batch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from assay.base.errors import InputError
from assay.base.messages import Message
from assay.options.reading import ReadOptions
from assay.tables import limits
from assay.tables.batch import Batch, make_batch
from assay.tables.chunk import Chunk
from assay.tables.formats.files import first_copies
from assay.tables.formats.frames import check_indexes
from assay.tables.formats.parts import MemoryPart, Part, memory_part
from assay.tables.formats.totals import refuse_totals
from assay.tables.joining import Join, Lookup, check_same_truth
from assay.tables.request import Columns, Request
from assay.tables.roles.arguments import Arguments
from assay.tables.roles.chooser import Chooser
from assay.tables.table import InputTable, as_locations, checksum, open_table
from assay.tables.ties import repeating_units, tie_columns


@dataclass(frozen=True, eq=False)
class Source:
    """`tables` are the predictions: one table, or one for each model."""

    tables: tuple[InputTable, ...]
    truth_table: InputTable | None
    columns: Columns
    request: Request
    notes: tuple[str, ...]
    # Ids that repeat in the first rows, and are not read.
    repeating: tuple[str, ...] = ()
    # For each file of predictions, the place of the first with the same bytes.
    originals: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return ", ".join(table.name for table in self.tables)

    @property
    def size(self) -> int:
        """Bytes on disk."""
        return sum(table.size for table in self.every_table)

    @property
    def joined(self) -> bool:
        """Whether rows come from several tables, so that no part can be read alone."""
        return len(self.every_table) > 1

    @property
    def parts(self) -> tuple[Part, ...]:
        """What `read_part` takes, unless the source is `joined`."""
        return self.tables[0].parts

    def checksum(self) -> str | None:
        """SHA-256 of the files end to end, the truth file last; None for data in memory."""
        return checksum([file for table in self.every_table for file in table.files])

    def batches(self) -> Iterator[Batch]:
        main, empty = self.tables[0], True
        joins = [Join(lookup) for lookup in self._lookups]
        for chunk in main.chunks(self.wanted(0), self._numeric(), f"Reading {main.name}"):
            empty = False
            if not main.files:
                refuse_totals(chunk)
            if (batch := self.batch(chunk, joins)) is not None:
                yield batch
        if empty:
            raise InputError(f"There are no rows of data in {main.name}.")
        for join in joins:
            join.mismatch().check(main.name, join.lookup.name)

    def batch(self, chunk: Chunk, joins: Sequence[Join]) -> Batch | None:
        """A chunk of the first table, joined to the others; None once a join has failed."""
        matches = [join.matching_rows(chunk, self.columns.id or "") for join in joins]
        chunks = [chunk, *(rows for rows in matches if rows is not None)]
        if len(chunks) <= len(joins):
            return None
        truth = self.columns.truth
        for at, other in enumerate(chunks):
            if self._compares_truth(at) and at != self._table_of[truth]:
                check_same_truth(chunks[self._table_of[truth]], other, truth)
        shared = {name: chunks[at] for name, at in self._table_of.items() if at}
        models = chunks[: len(self.tables)] if len(self.tables) > 1 else ()
        return make_batch(chunk, self.columns, self.request, shared, models)

    @property
    def every_table(self) -> tuple[InputTable, ...]:
        return self.tables if self.truth_table is None else (*self.tables, self.truth_table)

    @cached_property
    def _table_of(self) -> dict[str, int]:
        """The table that each shared column is read from."""
        tables = self.every_table
        places = {
            name: next(at for at, table in enumerate(tables) if name in table.parts[0].names)
            for name in self.columns.shared()
        }
        if self.truth_table is not None:
            places[self.columns.truth] = len(tables) - 1
        return places

    def _compares_truth(self, at: int) -> bool:
        file_per_model = len(self.tables) > 1 and self.truth_table is None
        return file_per_model and self.tables[at].has(self.columns.truth)

    def wanted(self, at: int) -> list[str]:
        """The columns to read from the table at this place in `every_table`."""
        wanted = [name for name, place in self._table_of.items() if place == at]
        models = self.columns.models
        if len(self.tables) > 1:
            models = models[at : at + 1]
        elif at:
            models = ()
        wanted += [name for m in models for name in (m.pred, *m.scores) if name is not None]
        if self._compares_truth(at):
            wanted.append(self.columns.truth)
        return list(dict.fromkeys(wanted))

    def _numeric(self) -> set[str]:
        """With the truth and predictions too, where the first rows show they are measurements."""
        main, columns = self.tables[0], self.columns
        if main.size < limits.LARGE_FILE_BYTES:
            return columns.numeric()
        scored = {columns.truth, *(model.pred for model in columns.models)}
        scored -= {columns.id, columns.cluster}
        sample = main.sample([name for name in self.wanted(0) if name in scored])
        numbers = {name: sample.readable_numbers(name)[0] for name in sample.frame.columns}
        fractional = {n for n, x in numbers.items() if len(np.unique(x[np.floor(x) < x])) > 20}
        return columns.numeric() | fractional

    @cached_property
    def _lookups(self) -> list[Lookup]:
        return [
            Lookup.of(table, self.columns.id or "", self.wanted(at), self.columns.numeric())
            for at, table in enumerate(self.every_table)
            if at
        ]


def open_predictions(data: Any, request: Request) -> Source:
    """Open the data, which may be None if the request holds arrays, and settle its columns.

    >>> source = open_predictions({"actual": [1, 0], "predicted": [1, 1]}, Request())
    >>> source.columns.truth, next(source.batches()).truth.labels
    ('actual', (0, 1))
    """
    opener = partial(open_table, reading=ReadOptions.within(request))
    file_per_model = request.several_models and len(as_locations(data)) > 1
    tables = [] if data is None else [opener(each) for each in (data if file_per_model else [data])]
    truth_table = None if request.truth_file is None else opener(request.truth_file)
    opened = [*tables, *filter(None, [truth_table])]
    arguments = Arguments.of(request, [name for table in opened for name in table.parts[0].names])
    has_truth = "truth" in arguments.single or truth_table is not None
    if not tables and not request.roles.truth and not arguments.models:
        raise InputError(f"Give a file or a frame, or else an array as {request.roles.output}=.")
    if not tables and request.roles.truth and not (arguments.models and has_truth):
        raise InputError("Give a file or a frame, or else arrays as truth= and pred= or score=.")
    if arguments.arrays:
        if file_per_model:
            raise InputError("With one file for each model, name columns; do not pass arrays.")
        tables = [_with_arrays(tables[0] if tables else None, arguments.arrays, request)]
    elif not tables:
        raise InputError(Message("{--truth-file} holds only the truth. Give the predictions too."))
    chooser = Chooser(tables, truth_table, arguments, request)
    columns = chooser.columns()
    scored = replace(columns, id=None, by=(), others=()).needed()
    repeating, originals = tuple[str, ...](), tuple[int, ...]()
    if request.judged:
        holders = [tables[0], *filter(None, [truth_table])]
        # A name that both tables have is read from the first.
        taken = [scored, [*scored, *tables[0].parts[0].names]]
        found = (tie_columns(t.parts, n, columns.id) for t, n in zip(holders, taken, strict=False))
        columns = replace(columns, ties=tuple(tie for ties in found for tie in ties))
        originals = first_copies(tables[0].files)
    elif not columns.cluster:
        repeating = repeating_units(tables[0].parts, scored)
    # `+` keeps a note a Message, which an f-string would not.
    notes = [f"{t.name}: " + note if len(opened) > 1 else note for t in opened for note in t.notes]
    notes += chooser.notes
    return Source(tuple(tables), truth_table, columns, request, tuple(notes), repeating, originals)


def _with_arrays(table: InputTable | None, arrays: dict[str, Any], request: Request) -> InputTable:
    held: Mapping[str, Any] = {}
    if table is not None:
        first, *more = table.parts
        if isinstance(first, MemoryPart) and not more:
            held = first.data
        else:
            held = table.read().frame.to_dict()
    columns: list[tuple[object, Any]] = [*held.items(), *arrays.items()]
    check_indexes(columns)
    if table is None:
        return InputTable("the data", (memory_part(columns, "the data", missing=request.missing),))
    part = replace(
        memory_part(columns, table.name, missing=request.missing), unnamed=table.parts[0].unnamed
    )
    return replace(table, parts=(part,))
