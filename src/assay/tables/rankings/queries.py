"""The rows of results and of judgements, checked and brought down to one row for each query."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from assay.base.arrays import Bools, Floats, Hashes, Ints
from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.messages import Message
from assay.base.text import listing
from assay.tables.batch import cell_fault
from assay.tables.cells.columns import stable_hashes
from assay.tables.chunk import Chunk
from assay.tables.ranked_lists import RankedLists
from assay.tables.rankings.columns import TableColumns
from assay.tables.rankings.ids import BLANK, Overlap, places_among, shared_codes
from assay.tables.rankings.order import ranks_of
from assay.tables.request import Columns

_NO_SCORE = Message(
    " With {--drop-missing True}, a relevant item with no score counts as not retrieved, and any "
    "other such row leaves its query out."
)
_NO_RELEVANCE = Message(
    " With {--drop-missing True}, a result with no relevance counts as not relevant, and any "
    "other such row leaves its query out."
)
_DROP = Message(" Correct it, or leave out such queries with {--drop-missing True}.")


@dataclass(frozen=True, eq=False)
class Queries:
    """A row for each query. Those of separate lots of queries merge."""

    # The id, and whatever else is said of the query.
    frame: pl.DataFrame
    lists: tuple[RankedLists, ...]
    # Those that the truth speaks of, and those with a row that cannot be read.
    judged: Bools
    spoilt: Bools
    # The rows whose blank was taken for "not retrieved" or "not relevant".
    blanks: int
    # For each table of results, where the truth has a table of its own.
    items: tuple[Overlap, ...]
    # What the columns that must keep one value within a query were found not to.
    unsteady: frozenset[str]

    def merge(self, other: Queries) -> Queries:
        if not (self.frame.height and other.frame.height):
            return self if self.frame.height else other
        both = [Chunk(each.frame, np.arange(each.frame.height)) for each in (self, other)]
        return Queries(
            Chunk.end_to_end(both).frame,
            tuple(map(RankedLists.joined, zip(self.lists, other.lists, strict=True))),
            np.append(self.judged, other.judged),
            np.append(self.spoilt, other.spoilt),
            self.blanks + other.blanks,
            tuple(map(Overlap.merge, self.items, other.items)),
            self.unsteady | other.unsteady,
        )


class _Table(NamedTuple):
    rows: Chunk
    columns: TableColumns
    queries: Ints
    # `BLANK` for none. Where items have no ids, each row is one of its own.
    items: Ints


class _Relevant(NamedTuple):
    """The relevant items, by query and the most relevant first."""

    queries: Ints
    items: Ints
    gains: Floats
    # Their rows, where one table judges.
    rows: Ints


class QueryReader:
    """Reads every row of some queries: a chunk for each table."""

    def __init__(
        self,
        chunks: Sequence[Chunk],
        tables: Sequence[TableColumns],
        columns: Columns,
        drop_missing: bool,
    ) -> None:
        self.columns, self.drop_missing, self.blanks = columns, drop_missing, 0
        pairs = list(zip(chunks, tables, strict=True))
        self.query_ids, queries = shared_codes([(rows, own.query) for rows, own in pairs])
        self.has_items = tables[0].item is not None
        if self.has_items:
            self.item_ids, items = shared_codes([(rows, own.item or "") for rows, own in pairs])
        else:
            items = [np.arange(len(chunks[0]))]
            self.item_ids = pl.Series(items[0])
        self.count = len(self.query_ids)
        self.spoilt, self.judged = np.zeros((2, self.count), np.bool_)
        self.tables = list(map(self._checked, map(_Table, chunks, tables, queries, items)))

    def queries(self) -> Queries:
        judges = [table for table in self.tables if table.columns.judges]
        results = [table for table in self.tables if table.columns.scores]
        relevant = self._relevant(judges)
        lists = [each for table in results for each in self._lists(table, relevant, judges)]
        items = []
        if not (truth := self.tables[-1]).columns.scores:
            in_truth = _present(truth.items, len(self.item_ids))
            in_results = (_present(table.items, len(self.item_ids)) for table in results)
            items = [Overlap.of(self.item_ids, each, in_truth) for each in in_results]
        frame, unsteady = self._described()
        found = (self.judged, self.spoilt, self.blanks, tuple(items), unsteady)
        return Queries(frame, tuple(lists), *found)

    def _checked(self, table: _Table) -> _Table:
        rows, own, queries, items = table
        if queries.min(initial=0) == BLANK:
            place = rows.place(own.query, int(queries.argmin()))
            raise InputError(f"{place} names no query. Fill it in.")
        if own.judges:
            self.judged[queries] = True
        if items.min(initial=0) == BLANK:
            self._spoil(table, own.item or "", items == BLANK, _DROP)
            kept = np.flatnonzero(items != BLANK)
            table = _Table(rows.take(kept), own, queries[kept], items[kept])
        if self.has_items:
            self._refuse_repeats(table)
        return table

    def _pairs(self, of: _Table | _Relevant) -> Ints:
        pairs = of.queries * len(self.item_ids)
        pairs += of.items
        return pairs

    def _refuse_repeats(self, table: _Table) -> None:
        rising = self._pairs(table)
        rising.sort()
        if not len(again := np.flatnonzero(rising[1:] == rising[:-1])):
            return
        rows, own = table.rows, table.columns
        first, second = np.flatnonzero(self._pairs(table) == rising[again[0]])[:2].tolist()
        here, there = (rows.place(own.item or "", at) for at in (first, second))
        query = listing([rows.place(own.query, first).text])
        more = f" So do {len(again) - 1:,} more row(s)." if len(again) > 1 else ""
        advice = Message(" If the rows are of several models, use {assay compare} with {--model}.")
        raise InputError(
            f"{there} repeats the item {listing([here.text])} in the query {query}, after "
            f"{here.part_name}, row {here.row}.{more} Keep one row for each query and item."
            + (advice if own.scores and 3 * len(again) > len(rising) else "")
        )

    def _spoil(self, table: _Table, name: str, faulty: Bools, advice: str) -> None:
        if not self.drop_missing:
            fault = cell_fault(table.rows.place(name, int(faulty.argmax())))
            if more := int(faulty.sum()) - 1:
                fault += f" At least {more:,} more row(s) cannot be scored either."
            raise InputError(fault + advice)
        self.spoilt[table.queries[faulty]] = True

    def _numbers(
        self, table: _Table, name: str, harmless: Ints | slice, advice: str
    ) -> tuple[Floats, Bools | None]:
        """With the rows that have none, if any. A blank in the `harmless` ones spoils no query."""
        numbers, text = table.rows.readable_numbers(name)
        if (finite := np.isfinite(numbers)).all():
            return numbers, None
        excused = np.zeros(len(numbers), np.bool_)
        if self.drop_missing:
            excused[harmless] = True
            excused &= np.isnan(numbers) if text is None else np.isnan(numbers) & ~text
            self.blanks += int(excused.sum())
        self._spoil(table, name, ~finite & ~excused, advice)
        return numbers, ~finite

    def _gains(self, table: _Table) -> Floats:
        """NaN for a row that says nothing."""
        if (name := table.columns.relevance) is None:
            return np.ones(len(table.queries))
        own = slice(None if table.columns.scores else 0)
        gains, faulty = self._numbers(
            table, name, own, _NO_RELEVANCE if own.stop is None else _DROP
        )
        return gains if faulty is None else np.where(faulty, np.nan, gains)

    def _relevant(self, judges: Sequence[_Table]) -> _Relevant:
        gains = [self._gains(table) for table in judges]
        queries, items, gain = judges[0].queries, judges[0].items, gains[0]
        if len(judges) > 1:
            queries, items, gain = self._agreed(judges, gains)
        rows = np.flatnonzero(gain > 0)
        grades = np.unique(gain[rows])
        order = queries[rows] * len(grades) - np.searchsorted(grades, gain[rows])
        rows = rows[np.argsort(order, kind="stable")]
        return _Relevant(queries[rows], items[rows], gain[rows], rows)

    def _agreed(self, judges: Sequence[_Table], gains: list[Floats]) -> tuple[Ints, Ints, Floats]:
        """What several models' tables say between them."""
        pairs, gain = np.concatenate(list(map(self._pairs, judges))), np.concatenate(gains)
        said = ~np.isnan(gain)
        pairs, gain = pairs[said], gain[said]
        distinct, first, index = np.unique(pairs, return_index=True, return_inverse=True)
        if len(differing := np.flatnonzero(gain != gain[first][index])):
            at = int(differing[0])
            query, item = divmod(int(pairs[at]), len(self.item_ids))
            raise InputError(
                f"The models' rows disagree on the item {listing([self.item_ids[item]])} of the "
                f"query {listing([self.query_ids[query]])}: its relevance is "
                f"{gain[first][index[at]]:g} and {gain[at]:g}. "
                + Message("Correct them, or give the right relevance in {--truth-file}.")
            )
        return *np.divmod(distinct, len(self.item_ids)), gain[first]

    def _lists(
        self, table: _Table, relevant: _Relevant, judges: Sequence[_Table]
    ) -> list[RankedLists]:
        assert self.columns.ranking is not None
        rows = relevant.rows
        if len(judges) > 1 or judges[0] is not table:
            places = places_among(pl.Series(self._pairs(table)), pl.Series(self._pairs(relevant)))
            rows, found = np.full(len(rows), BLANK), np.flatnonzero(places != BLANK)
            rows[places[found]] = found
        counts, lists = np.bincount(relevant.queries, minlength=self.count), []
        items = self._hashes(relevant.items) if self.has_items else None
        for name in table.columns.scores:
            scores, faulty = self._numbers(table, name, rows[rows != BLANK], _NO_SCORE)
            scores = -scores if name in self.columns.ranking.lower_first else scores
            retrieved, sizes = rows != BLANK, np.bincount(table.queries, minlength=self.count)
            listed = sizes
            if faulty is not None:
                scores = np.where(faulty, -np.inf, scores)
                retrieved[retrieved] = ~faulty[rows[retrieved]]
                listed = np.bincount(table.queries[~faulty], minlength=self.count)
            ranks = np.zeros((2, len(rows)), np.int64)
            precedence = partial(self._precedence, table, relevant)
            ranks[:, retrieved] = ranks_of(
                rows[retrieved], table.queries, scores, sizes, precedence
            )
            # With no ids, ties already go against the model.
            other = ranks[1 if self.has_items else 0]
            lists.append(RankedLists(listed, counts, relevant.gains, ranks[0], other, items))
        return lists

    def _precedence(self, table: _Table, relevant: _Relevant, rows: Ints) -> Ints:
        """As in trec_eval, the id that is last as text. With no ids, the least relevant."""
        if self.has_items:
            return -self._text_order[table.items[rows]]
        order = np.zeros(len(table.items), np.int64)
        order[relevant.rows[::-1]] = np.arange(1, len(relevant.rows) + 1)
        return order[rows]

    @cached_property
    def _text_order(self) -> Ints:
        return self.item_ids.cast(pl.String).rank("ordinal").cast(pl.Int64).to_numpy()

    def _hashes(self, items: Ints) -> Hashes:
        used = _present(items, len(self.item_ids))
        hashes = stable_hashes(self.item_ids.filter(pl.Series(used)))
        return hashes.take((np.cumsum(used) - 1)[items])

    def _described(self) -> tuple[pl.DataFrame, frozenset[str]]:
        """What the tables say of each query, and the columns that proved to vary within one."""
        columns, unsteady = self.columns, set()
        frame = self.query_ids.to_frame(columns.id)
        for name in dict.fromkeys(name for t in self.tables for name in t.columns.of_query):
            holders = [table for table in self.tables if name in table.columns.of_query]
            codes = shared_codes([(table.rows, name) for table in holders])[1]
            code, said = np.concatenate(codes), np.concatenate([t.queries for t in holders])
            # One row speaks for each query: one that is not blank, if there is any.
            speaker, filled = np.full(self.count, BLANK), np.flatnonzero(code != BLANK)
            speaker[said[filled]] = filled
            differing = filled[code[filled] != code[speaker[said[filled]]]]
            if len(differing) and name in (columns.weight, columns.cluster, *columns.by):
                raise _varies(holders, name, int(differing[0]), int(speaker[said[differing[0]]]))
            unsteady |= {name} if len(differing) else set()
            cells = [replace(t.rows, frame=t.rows.frame[name].to_frame()) for t in holders]
            index = pl.Series(speaker).replace(BLANK, None)
            frame = frame.with_columns(Chunk.end_to_end(cells).frame[name].gather(index))
        return frame, frozenset(unsteady)


def _present(codes: Ints, count: int) -> Bools:
    present = np.zeros(count, np.bool_)
    present[codes] = True
    return present


def _varies(holders: Sequence[_Table], name: str, *rows: int) -> InputError:
    """`rows` count on through the tables."""
    ends, said = np.cumsum([len(table.rows) for table in holders]), []
    for row in rows:
        at = int(np.searchsorted(ends, row, side="right"))
        table, own = holders[at], row - int(ends[at]) + len(holders[at].rows)
        place, query = (table.rows.place(each, own) for each in (name, table.columns.query))
        said.append(f"{place} holds {listing([place.text])}")
    return InputError(
        f"{said[0]}, but {said[1]}, and both are of the query {listing([query.text])}. "
        "A query is judged whole, so it needs one weight, one cluster and one subgroup."
    )
