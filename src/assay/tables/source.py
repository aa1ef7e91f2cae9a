"""Predictions, opened: which columns are taken, and their rows batch by batch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from os import PathLike
from typing import Any

import numpy as np

from assay.base.errors import InputError, message_of
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.text import listing
from assay.options.reading import ReadOptions
from assay.tables import limits
from assay.tables.batch import Batch, make_batch
from assay.tables.chunk import Chunk
from assay.tables.formats.files import checksum, first_copies
from assay.tables.formats.first_rows import HeaderIsData
from assay.tables.formats.frames import check_indexes
from assay.tables.formats.parts import MemoryPart, Part, memory_part
from assay.tables.formats.totals import refuse_totals
from assay.tables.joining import (
    Join,
    JoinByPosition,
    JoinOfLabels,
    JoinOfTries,
    Lookup,
    check_same_truth,
)
from assay.tables.names import find_column, is_model_name
from assay.tables.periods import periods_of
from assay.tables.query_log import QueryLog
from assay.tables.request import Columns, Request
from assay.tables.roles.arguments import Arguments
from assay.tables.roles.chooser import Chooser
from assay.tables.roles.set_chooser import SetChooser
from assay.tables.stacked import table_per_model
from assay.tables.table import InputTable, as_locations, open_table
from assay.tables.ties import MODEL, repeating_units, stack_columns, tie_columns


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
    # The name of the one table, where each model's rows were taken out of it.
    stacked_in: str | None = None

    @property
    def name(self) -> str:
        return self.stacked_in or ", ".join(table.name for table in self.tables)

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
        joins = self._joins()
        for chunk in main.chunks(self.wanted(0), self._numeric(), f"Reading {main.name}"):
            empty = False
            if not main.files:
                refuse_totals(chunk)
            if (batch := self.batch(chunk, joins)) is not None:
                yield batch
        if empty:
            raise InputError(f"There are no rows of data in {main.name}.")
        for join in joins:
            join.check(main.name)

    def without(self, unlabelled: tuple[Label, ...]) -> Source:
        """With the rows whose truth is one of these marks dropped."""
        note = f"Took {listing(unlabelled)} in {self.columns.truth!r} to mean no label."
        guesses = (*self.columns.guesses, note)
        columns = replace(self.columns, unlabelled=unlabelled, guesses=guesses)
        return replace(self, columns=columns, notes=(*self.notes, note))

    def with_time_and_fold(self) -> Source:
        """`Arguments` put those two last among the subgroup columns."""
        request, by = self.request, list(self.columns.by)
        if request.time is None and request.fold is None:
            return self
        named = {}
        for role in ("time", "fold"):
            if (given := getattr(request, role)) is not None:
                by_name = isinstance(given, str | int)
                named[role] = find_column(str(given), by, self.name, role) if by_name else by[-1]
                by.remove(named[role])
        periods = None
        if time := named.get("time"):
            table = next(each for each in self.every_table if time in each.parts[0].names)
            whole = partial(table.read, [time])
            periods = periods_of(time, request.every, table.sample([time]), whole)
        columns = replace(self.columns, periods=periods, fold=named.get("fold"))
        notes = (*self.notes, *filter(None, [periods.note if periods else None]))
        return replace(self, columns=columns, notes=notes)

    def batch(self, chunk: Chunk, joins: Sequence[Join | JoinByPosition]) -> Batch | None:
        """A chunk of the first table, joined to the others; None once a join has failed."""
        matches = [join.matching_rows(chunk, self.columns.id or "") for join in joins]
        chunks = [chunk, *(rows for rows in matches if rows is not None)]
        if len(chunks) <= len(joins):
            return None
        for (at, other), truth in product(enumerate(chunks), self.columns.truths):
            if self._compares_truth(at, truth) and at != self._table_of[truth]:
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
            places |= dict.fromkeys(self.columns.truths, len(tables) - 1)
        return places

    def _compares_truth(self, at: int, truth: str) -> bool:
        file_per_model = len(self.tables) > 1 and self.truth_table is None
        return file_per_model and self.tables[at].has(truth)

    def wanted(self, at: int) -> list[str]:
        """The columns to read from the table at this place in `every_table`."""
        wanted = [name for name, place in self._table_of.items() if place == at]
        models = range(len(self.columns.models))
        if len(self.tables) > 1 or at:
            models = models[at : at + 1] if at < len(self.tables) else range(0)
        wanted += [name for model in models for name in self.columns.of_model(model)]
        if self._pairs_tries:
            wanted += filter(self.every_table[at].has, self._of_each_try)
        wanted += [truth for truth in self.columns.truths if self._compares_truth(at, truth)]
        return list(dict.fromkeys(wanted))

    @property
    def _pairs_tries(self) -> bool:
        by_id = self.joined and not self.request.by_position
        return by_id and self.request.roles.tries and self.columns.cluster is not None

    @property
    def _of_each_try(self) -> list[str]:
        columns = self.columns
        return [n for n in (columns.cluster, columns.weight, *columns.by) if n and n != columns.id]

    def join(self, lookup: Lookup) -> Join:
        awaited = self.request.awaits_labels and self.columns.may_be_pending
        if awaited and self.truth_table and lookup.name == self.truth_table.name:
            return JoinOfLabels(lookup)
        return JoinOfTries(lookup, self._of_each_try) if self._pairs_tries else Join(lookup)

    def key(self, at: int) -> str:
        """The column by which that table's rows meet those of the others."""
        return self.columns.id or ""

    def numeric(self, at: int) -> set[str]:
        return self.columns.numeric()

    @property
    def query_log(self) -> QueryLog | None:
        return None

    def _numeric(self) -> set[str]:
        """With the truth and predictions too, where the first rows show they are measurements."""
        main, columns = self.tables[0], self.columns
        if main.size < limits.LARGE_FILE_BYTES:
            return columns.numeric()
        scored = {columns.truth, *(model.pred for model in columns.models)}
        scored -= {columns.id, columns.cluster, *columns.wrapped}
        sample = main.sample([name for name in self.wanted(0) if name in scored])
        numbers = {name: sample.readable_numbers(name)[0] for name in sample.frame.columns}
        fractional = {n for n, x in numbers.items() if len(np.unique(x[np.floor(x) < x])) > 20}
        return columns.numeric() | fractional

    def _joins(self) -> Sequence[Join | JoinByPosition]:
        if not self.request.by_position:
            return [self.join(lookup) for lookup in self._lookups]
        return [JoinByPosition(name, rows) for name, rows in self._in_order]

    @cached_property
    def _in_order(self) -> list[tuple[str, Chunk]]:
        """The other tables' rows, with their ids where they have any."""
        id, held = self.columns.id, []
        for at, table in enumerate(self.every_table[1:], 1):
            wanted = dict.fromkeys([*self.wanted(at), *([id] if id and table.has(id) else [])])
            held.append((table.name, table.read(list(wanted), self.columns.numeric())))
        return held

    @cached_property
    def _lookups(self) -> list[Lookup]:
        id, numeric = self.columns.id or "", self.columns.numeric()
        return [
            Lookup.of(table, id, self.wanted(at), numeric, may_repeat=self._pairs_tries)
            for at, table in enumerate(self.every_table)
            if at
        ]


def open_predictions(data: Any, request: Request) -> Source:
    """Open the data, which may be None if the request holds arrays, and settle its columns.

    >>> source = open_predictions({"actual": [1, 0], "predicted": [1, 1]}, Request())
    >>> source.columns.truth, next(source.batches()).truth.labels
    ('actual', (0, 1))
    """
    file_per_model = request.several_models and len(as_locations(data)) > 1
    paired = file_per_model or request.truth_file is not None
    opener = partial(_opened, request=request, paired=paired)
    tables = [] if data is None else [opener(each) for each in (data if file_per_model else [data])]
    truth_table = None if request.truth_file is None else opener(request.truth_file)
    if request.model is not None and file_per_model:
        raise InputError(Message("{--model} is for one table. Leave it out, or give a glob."))
    if request.by_position and not paired and request.model is None:
        raise InputError(Message("{--by-position True} pairs several files, and there is one."))
    opened = [*tables, *filter(None, [truth_table])]
    arguments = Arguments.of(request, [name for table in opened for name in table.parts[0].names])
    has_truth = "truth" in arguments.single or arguments.truths or truth_table is not None
    has_model = arguments.models or arguments.further or arguments.sets
    if not tables and not request.roles.truth and not has_model:
        raise InputError(f"Give a file or a frame, or else an array as {request.roles.output}=.")
    if not tables and request.roles.truth and not (has_model and has_truth):
        raise InputError("Give a file or a frame, or else arrays as truth= and pred= or score=.")
    if arguments.arrays:
        if file_per_model:
            raise InputError("With one file for each model, name columns; do not pass arrays.")
        tables = [with_arrays(tables[0] if tables else None, arguments.arrays, request)]
    elif not tables:
        raise InputError(Message("{--truth-file} holds only the truth. Give the predictions too."))
    if request.roles.sets:
        tables = [table.with_lists() for table in tables]
        truth_table = truth_table and truth_table.with_lists()
    kind = SetChooser if request.roles.sets else Chooser
    chooser = kind(tables, truth_table, arguments, request)
    columns = chooser.columns()
    scored = replace(columns, id=None, by=(), others=(), spares=()).needed()
    scored += filter(None, [chooser.model_column])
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
    if chooser.model_column is None:
        columns = _with_stack_ties(columns, tables[0], scored, request)
    # `+` keeps a note a Message, which an f-string would not.
    notes = [f"{t.name}: " + note if len(opened) > 1 else note for t in opened for note in t.notes]
    notes += chooser.notes
    source = Source(tuple(tables), truth_table, columns, request, (*notes,), repeating, originals)
    if chooser.model_column is not None:
        source = _unstacked(source, chooser.model_column)
    return _with_tries(source)


def _with_tries(source: Source) -> Source:
    """Where ids that pair the models repeat, their rows are tries, and so not independent."""
    request, id = source.request, source.columns.id
    if not (request.roles.tries and id and source.joined) or request.by_position:
        return source
    if source.columns.cluster:
        return source
    first, second = source.tables[:2]
    # The second table is held in memory in any case, unless Dask reads it.
    glances = first.sample([id]), (second.sample if request.scheduler else second.read)([id])
    if not any(rows.keys(id).drop_nulls().is_duplicated().any() for rows in glances):
        return source
    note = f"Took the rows that share {id!r} as tries at one question, and that as the cluster."
    return replace(source, columns=replace(source.columns, cluster=id), notes=(*source.notes, note))


def _opened(data: Any, request: Request, paired: bool) -> InputTable:
    """Where rows pair by position, a file that is one column of values needs no header."""
    reading = ReadOptions.within(request)
    try:
        return open_table(data, reading)
    except HeaderIsData as error:
        if paired and not request.by_position:
            advice = Message(
                " If the files' rows are in the same order, pass {--by-position True}."
            )
            raise InputError(message_of(error) + advice) from None
        # A stream cannot be read twice.
        if not paired or not isinstance(data, str | PathLike) or data == "-":
            raise
        table = open_table(data, replace(reading, no_header=True))
        if len(table.columns) > 1:
            raise
        first, *more = table.parts
        note = "Read the first row as data, since it is no header."
        return replace(table, parts=(replace(first, notes=(*first.notes, note)), *more))


def _with_stack_ties(
    columns: Columns, table: InputTable, scored: Sequence[str], request: Request
) -> Columns:
    """With the columns that would show several models stacked in the table."""
    keys = [name for name in (columns.id, columns.cluster) if name]
    stack = stack_columns(table.parts, scored, keys, request.judged)
    ties = {tie.name: tie for tie in columns.ties}
    for tie in stack:
        if tie.name not in ties or (tie.kind == MODEL and is_model_name(tie.name)):
            ties[tie.name] = tie
    return replace(columns, ties=tuple(ties.values()))


def _unstacked(source: Source, column: str) -> Source:
    """With a table for each model, which are then joined as files would be."""
    (table,), columns = source.tables, source.columns
    tables = table_per_model(table, column, source.wanted(0), columns.numeric())
    models = tuple(columns.models[0]._replace(name=name) for name in tables)
    pairing = "position" if source.request.by_position else repr(columns.id)
    return replace(
        source,
        tables=tuple(tables.values()),
        columns=replace(columns, models=models, spares=columns.spares * len(models)),
        notes=(
            *source.notes,
            f"Took the models from {column!r}, and paired their rows by {pairing}.",
        ),
        originals=(),
        stacked_in=table.name,
    )


def with_arrays(table: InputTable | None, arrays: dict[str, Any], request: Request) -> InputTable:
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
