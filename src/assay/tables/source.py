"""Predictions, opened: which columns are taken, and their rows batch by batch."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from assay.base.errors import InputError, listing
from assay.tables import choosing, names
from assay.tables.arguments import Arguments
from assay.tables.batch import Batch
from assay.tables.checking import Aligned, make_batch
from assay.tables.chunk import Chunk
from assay.tables.joining import Join, Lookup, check_same_truth
from assay.tables.memory import check_indexes
from assay.tables.parts import MemoryPart, Part, memory_part
from assay.tables.request import Columns, ModelColumns, Request
from assay.tables.storage import ReadOptions
from assay.tables.table import Table, as_locations, checksum, open_table

_LARGE_FILE = 1 << 20


@dataclass(frozen=True, eq=False)
class Source:
    """`tables` are the predictions: one table, or one for each model."""

    tables: tuple[Table, ...]
    truth_table: Table | None
    columns: Columns
    request: Request
    notes: tuple[str, ...]

    @property
    def name(self) -> str:
        return ", ".join(table.name for table in self.tables)

    @property
    def size(self) -> int:
        """Bytes on disk."""
        return sum(table.size for table in self._all)

    @property
    def joined(self) -> bool:
        """Whether rows come from several tables, so that no part can be read alone."""
        return len(self._all) > 1

    @property
    def parts(self) -> tuple[Part, ...]:
        """What `read_part` takes, unless the source is `joined`."""
        return self.tables[0].parts

    def checksum(self) -> str | None:
        """SHA-256 of the files end to end, the truth file last; None for data in memory."""
        return checksum([file for table in self._all for file in table.files])

    def batches(self) -> Iterator[Batch]:
        main, empty = self.tables[0], True
        joins = [Join(lookup, main.name) for lookup in self._lookups]
        for chunk in main.chunks(self._wanted(0), self._numeric(), f"Reading {main.name}"):
            empty = False
            beside = [join.beside(chunk, self.columns.id or "") for join in joins]
            matched = [rows for rows in beside if rows is not None]
            if len(matched) == len(joins):
                yield make_batch(self._aligned([chunk, *matched]), self.columns, self.request)
        if empty:
            raise InputError(f"There are no rows of data in {main.name}.")
        for join in joins:
            join.finish()

    @property
    def _all(self) -> tuple[Table, ...]:
        return self.tables if self.truth_table is None else (*self.tables, self.truth_table)

    @cached_property
    def _homes(self) -> dict[str, int]:
        """The table that each shared column is read from."""
        tables = self._all
        homes = {
            name: next(at for at, table in enumerate(tables) if name in table.parts[0].names)
            for name in self.columns.shared()
        }
        return homes if self.truth_table is None else homes | {self.columns.truth: len(tables) - 1}

    def _compares_truth(self, at: int) -> bool:
        return self.truth_table is None and self.joined and self._all[at].has(self.columns.truth)

    def _wanted(self, at: int) -> list[str]:
        wanted = [name for name, home in self._homes.items() if home == at]
        models = self.columns.models
        own = models[at : at + 1] if len(self.tables) > 1 else () if at else models
        wanted += [name for m in own for name in (m.pred, *m.scores) if name is not None]
        return list(dict.fromkeys(wanted + [self.columns.truth] * self._compares_truth(at)))

    def _numeric(self) -> set[str]:
        """With the truth and predictions too, where the first rows show they are measurements."""
        main, columns = self.tables[0], self.columns
        if main.size < _LARGE_FILE:
            return columns.numeric()
        scored = {columns.truth, *(model.pred for model in columns.models)}
        scored -= {columns.id, columns.cluster}
        sample = main.sample([name for name in self._wanted(0) if name in scored])
        numbers = {name: sample.readable_numbers(name)[0] for name in sample.frame.columns}
        fractional = {n for n, x in numbers.items() if len(np.unique(x[np.floor(x) < x])) > 20}
        return columns.numeric() | fractional

    @cached_property
    def _lookups(self) -> list[Lookup]:
        return [
            Lookup.of(table, self.columns.id or "", self._wanted(at), self.columns.numeric())
            for at, table in enumerate(self._all)
            if at
        ]

    def _aligned(self, chunks: Sequence[Chunk]) -> Aligned:
        truth = self.columns.truth
        for at, chunk in enumerate(chunks):
            if at != self._homes[truth] and self._compares_truth(at):
                check_same_truth(chunks[self._homes[truth]], truth, chunk, truth)
        beside = {name: chunks[home] for name, home in self._homes.items() if home}
        return Aligned(chunks[0], beside, chunks[: len(self.tables)] if self.tables[1:] else ())


def open_predictions(data: Any, request: Request) -> Source:
    """Open the data, which may be None if the request holds arrays, and settle its columns.

    >>> source = open_predictions({"actual": [1, 0], "predicted": [1, 1]}, Request())
    >>> source.columns.truth, next(source.batches()).truth.labels
    ('actual', (0, 1))
    """
    options = ReadOptions(request.encoding or "utf-8", request.sheet)
    apart = request.several_models and len(as_locations(data)) > 1
    tables = [] if data is None else [open_table(d, options) for d in (data if apart else [data])]
    truth_table = None if request.truth_file is None else open_table(request.truth_file, options)
    opened = [*tables, *filter(None, [truth_table])]
    arguments = Arguments.of(request, [name for table in opened for name in table.parts[0].names])
    if not tables and not (arguments.models and ("truth" in arguments.single or truth_table)):
        raise InputError("Give a file or a frame, or else arrays as truth= and pred= or score=.")
    if arguments.arrays:
        if apart:
            raise InputError("With one file for each model, name columns; do not pass arrays.")
        tables = [_with_arrays(tables[0] if tables else None, arguments.arrays)]
    elif not tables:
        raise InputError("--truth-file holds only the truth. Give the predictions too.")
    chooser = _Chooser(tables, truth_table, arguments, request)
    columns = chooser.columns()
    notes = [f"{t.name}: {note}" if opened[1:] else note for t in opened for note in t.notes]
    return Source(tuple(tables), truth_table, columns, request, (*notes, *chooser.notes))


def _with_arrays(table: Table | None, arrays: dict[str, Any]) -> Table:
    held: dict[str, Any] = {}
    if table is not None:
        first = table.parts[0]
        in_memory = isinstance(first, MemoryPart) and len(table.parts) == 1
        held = dict(getattr(first, "data", {})) if in_memory else table.read().frame.to_dict()
    columns: list[tuple[object, Any]] = [*held.items(), *arrays.items()]
    check_indexes(columns)
    name = "the data" if table is None else table.name
    return Table(name, (memory_part(columns, name),), () if table is None else table.files)


class _Chooser:
    """Finds the named columns in the tables, and chooses the rest."""

    def __init__(
        self, tables: list[Table], truth_table: Table | None, given: Arguments, request: Request
    ) -> None:
        self.tables, self.truth_table = tables, truth_table
        self.all = tables if truth_table is None else [*tables, truth_table]
        self.given, self.request = given, request
        self.notes: list[str] = []

    def columns(self) -> Columns:
        single, main = self.given.single, self.tables[0]
        weight, cluster = (
            self._anywhere(single[role], f"--{role}") if role in single else None
            for role in ("weight", "cluster")
        )
        by = tuple(dict.fromkeys(self._anywhere(name, "--by") for name in self.given.by))
        id = self._id()
        taken = {weight, cluster, id, *by}
        models = [] if self.tables[1:] else [_found(main, model) for model in self.given.models]
        truth = self._truth(taken, models)
        holder = (self.truth_table or main, truth)
        if self.tables[1:]:
            models = self._model_per_file(taken | {truth}, holder)
        elif not models:
            free = [name for name in main.columns if name not in taken | {truth}]
            several = self.request.several_models
            choose = choosing.choose_models if several else _choose_one
            models = choose(main, free, holder)
        self._check(truth, models)
        classes = tuple(
            (table.find(name), label)
            for name, label in self.given.classes.items()
            for table in self.tables
            if table.has(name)
        )
        columns = Columns(
            truth,
            tuple(models),
            weight,
            cluster,
            id,
            by,
            tuple(dict.fromkeys(classes)),
            tuple(self.given.positional),
            scores_found=not self.given.models,
        )
        self._note(columns)
        return replace(columns, others=self._others(columns))

    def _anywhere(self, name: str, flag: str) -> str:
        return next((table for table in self.all if table.has(name)), self.all[0]).find(name, flag)

    def _id(self) -> str | None:
        name = self.given.single.get("id")
        if name is not None:
            return next(iter([table.find(name, "--id") for table in self.all]))
        found = [names.matches("id", table.columns) for table in self.all]
        if self.all[1:] and any(len(each) != 1 for each in found):
            common = [c for c in self.all[0].columns if all(table.has(c) for table in self.all)]
            offer = f"They share {listing(common)}." if common else "They share no column name."
            raise InputError(f"Name the column that joins the files with --id COLUMN. {offer}")
        return found[0][0] if len(found[0]) == 1 else None

    def _truth(self, taken: set[str | None], models: Sequence[ModelColumns]) -> str:
        table = self.truth_table or self.tables[0]
        if "truth" in self.given.single:
            return table.find(self.given.single["truth"], "--truth")
        said = [name for m in models for name in (m.pred, *m.scores) if name is not None]
        said = [] if self.truth_table else said
        ids = names.matches(self.given.single.get("id", "id"), table.columns)
        free = [name for name in table.columns if name not in said and name not in ids]
        # A subgroup may be the truth itself, but only a usual name says so.
        free = [name for name in free if name not in taken or names.role(name)]
        return choosing.choose_truth(table, free, said, alone=self.truth_table is not None)

    def _model_per_file(
        self, taken: set[str | None], truth: tuple[Table, str]
    ) -> list[ModelColumns]:
        given, count = self.given.models, len(self.tables)
        if len(given) not in (0, 1, count):
            raise InputError(f"Name one column for all {count} files, or one for each in order.")
        stems = [Path(table.name).name.removesuffix(".gz") for table in self.tables]
        stems = [os.path.splitext(stem)[0] for stem in stems]
        if len(set(stems)) < count:
            stems = [table.name for table in self.tables]
        models = []
        for at, (table, stem) in enumerate(zip(self.tables, stems, strict=True)):
            used = {c for name in taken if name for c in names.matches(name, table.columns)}
            free = [name for name in table.columns if name not in used]
            model = (
                _found(table, given[at % len(given)])
                if given
                else choosing.choose_model(table, free, truth)
            )
            models.append(model._replace(name=stem))
        return models

    def _check(self, truth: str, models: Sequence[ModelColumns]) -> None:
        if self.request.several_models and len(models) < 2:
            raise InputError(
                "A comparison needs two or more models: repeat --pred or --score, or give one "
                "file for each."
            )
        if len({model.name for model in models}) < len(models):
            raise InputError(f"A model is named twice in {listing(m.name for m in models)}.")
        for model in models:
            if self.truth_table is None and truth in (model.pred, *model.scores):
                raise InputError(f"The column {truth!r} cannot be both the truth and a prediction.")
            if len(set(model.scores)) < len(model.scores):
                raise InputError(f"--score names a column twice in {listing(model.scores)}.")

    def _note(self, columns: Columns) -> None:
        took = [] if "truth" in self.given.single else [f"{columns.truth!r} as the truth"]
        if not self.given.models:
            preds = dict.fromkeys(model.pred for model in columns.models if model.pred)
            scores = dict.fromkeys(name for model in columns.models for name in model.scores)
            took += [f"{listing(preds)} as the prediction{'s' * (len(preds) > 1)}"] * bool(preds)
            took += [f"{listing(scores)} as the score{'s' * (len(scores) > 1)}"] * bool(scores)
        if took:
            self.notes.append(f"Took {', '.join(took)}.")
        if self.all[1:]:
            self.notes.append(f"Joined {listing(t.name for t in self.all)} by {columns.id!r}.")

    def _others(self, columns: Columns) -> tuple[str, ...]:
        if not self.request.other_columns:
            return ()
        others: list[str] = []
        for table in self.all:
            used = {
                c
                for name in (*columns.needed(), *others)
                for c in names.matches(name, table.columns)
            }
            rest = [name for name in table.columns if name not in used]
            types = table.sample(rest).frame.schema if rest else {}
            others += [n for n in rest if not types[n].is_nested() and str(types[n]) != "Binary"]
        return tuple(others)


def _choose_one(table: Table, free: Sequence[str], truth: tuple[Table, str]) -> list[ModelColumns]:
    return [choosing.choose_model(table, free, truth)]


def _found(table: Table, model: ModelColumns) -> ModelColumns:
    pred = None if model.pred is None else table.find(model.pred, "--pred")
    scores = tuple(table.find(name, "--score") for name in model.scores)
    spelled = dict(zip((model.pred, *model.scores), (pred, *scores), strict=True))
    return ModelColumns(spelled.get(model.name) or model.name, pred, scores)
