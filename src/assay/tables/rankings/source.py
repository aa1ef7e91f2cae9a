"""Rankings, opened: a query's rows may stand anywhere, so all are read before any is judged."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from assay.base.arrays import Bools
from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.messages import Message, mention
from assay.base.numbers import counted
from assay.base.text import listing
from assay.options.reading import ReadOptions
from assay.tables.batch import Batch, Output, make_batch
from assay.tables.chunk import Chunk
from assay.tables.formats.files import File
from assay.tables.formats.trec import is_trec_run
from assay.tables.query_log import QueryLog
from assay.tables.rankings.columns import RankingChooser, TableColumns
from assay.tables.rankings.ids import Overlap
from assay.tables.rankings.items import lasting_hashes
from assay.tables.rankings.queries import RankedQueries, RankingReader
from assay.tables.request import Request
from assay.tables.roles.arguments import Arguments
from assay.tables.source import Source, with_arrays
from assay.tables.stacked import table_per_model
from assay.tables.table import as_locations, open_table

# Among a batch's further columns: 1 where no relevant item is known but those among the results.
ONLY_LISTED = "only listed"
# A poor model may retrieve none of this many relevant items, for any query.
_MISSED_BY_CHANCE = 20
# How `knn neighbors` begins a CSV or a JSON file.
_NEIGHBORS = re.compile(rb'.*(?:,rank,neighbor_row,|,"rank":1,"neighbor_row":)')


@dataclass(frozen=True, eq=False)
class RankingSource(Source):
    # For each of `every_table`.
    own: tuple[TableColumns, ...] = ()
    # Where the rows were read elsewhere, what they came to.
    read: RankedQueries | None = field(default=None, repr=False)

    def wanted(self, at: int) -> list[str]:
        return self.own[at].needed()

    def key(self, at: int) -> str:
        return self.own[at].query

    def numeric(self, at: int) -> set[str]:
        return self.own[at].numeric()

    def queries_in(self, chunks: Sequence[Chunk]) -> RankedQueries:
        """`chunks` hold, for each table, every row of some queries."""
        return RankingReader(chunks, self.own, self.columns, self.request.drop_missing).queries()

    @property
    def query_log(self) -> QueryLog:
        queries = self._queries
        hashes = np.sort(lasting_hashes(queries.frame[self.key(0)]))
        return QueryLog(hashes, int(np.count_nonzero(~queries.judged)), queries.blanks)

    def batches(self) -> Iterator[Batch]:
        """One, with the queries in the order of their ids, whatever that of the rows."""
        queries, columns = self._queries, self.columns
        order = queries.frame[self.key(0)].arg_sort().to_numpy().astype(np.int64)
        order = order[queries.judged[order]]
        rows = Chunk(queries.frame[order], np.arange(1, len(order) + 1), 0, "the queries")
        spoilt = queries.spoilt[order] | self._undescribed(rows)
        columns = replace(
            columns,
            truth="",
            models=(),
            ties=tuple(tie for tie in columns.ties if tie.name not in queries.unsteady),
        )
        # A column that varies within a query says nothing of it.
        blanked = (pl.lit(None, pl.String).alias(name) for name in queries.unsteady)
        rows = replace(rows, frame=rows.frame.with_columns(blanked))
        batch = make_batch(rows.take(np.flatnonzero(~spoilt)), columns, self.request)
        outputs = tuple(
            Output(model.name, None, lists=lists.take(order[batch.row_numbers - 1]))
            for model, lists in zip(self.columns.models, queries.lists, strict=True)
        )
        weight = batch.dropped.get(None, 0.0) + self._weight_of(rows.take(np.flatnonzero(spoilt)))
        dropped = batch.dropped_rows + int(spoilt.sum())
        yield replace(
            batch,
            outputs=outputs,
            dropped={None: weight} if dropped else {},
            dropped_rows=dropped,
            further={ONLY_LISTED: np.full(len(batch.row_numbers), float(self.truth_table is None))},
        )

    def _weight_of(self, rows: Chunk) -> float:
        if self.columns.weight is None:
            return len(rows)
        weights = rows.readable_numbers(self.columns.weight)[0] * self.columns.weight_scale
        return float(np.where(np.isfinite(weights), np.abs(weights), 1.0).sum())

    def _undescribed(self, rows: Chunk) -> Bools:
        """The queries with no weight or no cluster, where one is asked for."""
        lacking = np.zeros(len(rows), np.bool_)
        for role, name in (("weight", self.columns.weight), ("cluster", self.columns.cluster)):
            if name is None or not (blank := rows.frame[name].is_null().to_numpy()).any():
                continue
            if not self.request.drop_missing:
                ids = listing(rows.frame[self.key(0)].filter(pl.Series(blank)), 3)
                raise InputError(
                    Message.of(f"No row gives {name!r} (for ", mention(role), ") a value for ")
                    + f"{counted(int(blank.sum()), 'query')}: {ids}. Fill it in; a query with no "
                    + Message("results can have it in {--truth-file}.")
                )
            lacking |= blank
        return lacking

    @cached_property
    def _queries(self) -> RankedQueries:
        queries = self.read or self.queries_in(
            [t.read(self.wanted(at), self.numeric(at)) for at, t in enumerate(self.every_table)]
        )
        ids, truth = queries.frame[self.key(0)], self.truth_table
        tables = self.tables * (len(queries.lists) // len(self.tables))
        for table, lists in zip(tables, queries.lists, strict=True):
            if not (lists.results.any() or queries.spoilt.any()):
                raise InputError(f"There are no rows of data in {table.name}.")
        if not queries.judged.any():
            raise InputError(f"There are no rows of data in {(truth or tables[0]).name}.")
        for at, table in enumerate(self.tables):
            holder = truth.name if truth else "the other models' rows"
            answered = (queries.lists[at].results > 0) | queries.spoilt
            overlap = Overlap.of(ids, answered, queries.judged)
            overlap.check("query", table.name, holder, Message("Check {--query}."))
            for items in queries.items[at : at + 1]:
                advice = Message(
                    "Check {--item}. If the ids are right, nothing relevant was found."
                )
                items.check("item", table.name, holder, advice, _MISSED_BY_CHANCE)
        return queries


def open_rankings(data: Any, request: Request) -> RankingSource:
    """Open the data, which may be None if the request holds arrays, and settle its columns."""
    for name in ("id", "by_position"):
        if getattr(request, name) is not None and getattr(request, name) is not False:
            why = Message(" is not for rankings, whose rows {--query} and {--item} name.")
            raise InputError(Message.of(mention(name), why, " Leave it out."))
    file_per_model = request.several_models and len(as_locations(data)) > 1
    reading = replace(ReadOptions.within(request), trec=True)
    given = [] if data is None else data if file_per_model else [data]
    tables = [open_table(each, reading) for each in given]
    truth = None if request.truth_file is None else open_table(request.truth_file, reading)
    opened = [*tables, *filter(None, [truth])]
    arguments = Arguments.of(request, [name for table in opened for name in table.parts[0].names])
    if file_per_model and (arguments.arrays or request.model is not None):
        raise InputError(Message("With one file for each model, pass no arrays and no {--model}."))
    if arguments.arrays:
        tables = [with_arrays(tables[0] if tables else None, arguments.arrays, request)]
    elif not tables:
        raise InputError("Give a file or a frame, or else arrays as query=, item= and score=.")
    chooser = RankingChooser(tables, truth, arguments, request)
    columns, own = chooser.choose()
    notes = [f"{t.name}: " + note if len(opened) > 1 else note for t in opened for note in t.notes]
    notes += chooser.notes
    source = RankingSource(tuple(tables), truth, columns, request, (*notes,), own=(*own,))
    if (model := arguments.single.get("model")) is None:
        return source
    return _unstacked(source, tables[0].find(model, "model"))


def _unstacked(source: RankingSource, column: str) -> RankingSource:
    (table,), (model,), (own, *of_truth) = source.tables, source.columns.models, source.own
    tables = table_per_model(table, column, own.needed(), own.numeric())
    return replace(
        source,
        tables=tuple(tables.values()),
        columns=replace(source.columns, models=tuple(model._replace(name=n) for n in tables)),
        notes=(*source.notes, f"Took the models from {column!r}."),
        stacked_in=table.name,
        own=(*[own] * len(tables), *of_truth),
    )


def holds_rankings(data: Any, truth_file: Any) -> bool:
    """Whether they can hold nothing else: a TREC run, or neighbours and their relevance."""
    start = _start(data)
    if truth_file is None:
        return is_trec_run(start)
    if isinstance(data, pl.DataFrame):
        return "neighbor_row" in data.columns
    if is_trec_run(_start(truth_file)) and not is_trec_run(start):
        raise InputError(
            Message("{--truth-file} is a TREC run. Give the run first, and the qrels as the truth.")
        )
    return is_trec_run(start) or _NEIGHBORS.match(start) is not None


def _start(data: Any) -> bytes:
    """Of the first file, if it is one that can be read twice."""
    for path in as_locations(data)[:1]:
        if isinstance(path, str | os.PathLike) and os.path.isfile(path):
            with suppress(InputError):
                return File(os.path.abspath(path), os.fspath(path), 0).start()
    return b""
