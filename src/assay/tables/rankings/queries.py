"""The rows of results and of judgements, checked and brought down to one row for each query."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from assay.base.arrays import Bools, Floats, Hashes, Ints
from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.messages import Message
from assay.base.text import listing
from assay.base.threads import in_background
from assay.tables.batch import cell_fault, other_faults
from assay.tables.cells.verdicts import YES_OR_NO
from assay.tables.chunk import Chunk
from assay.tables.ranked_lists import RankedLists
from assay.tables.rankings.blocks import QueryBlocks
from assay.tables.rankings.columns import TableColumns
from assay.tables.rankings.ids import BLANK, Overlap, shared_codes, text_order
from assay.tables.rankings.items import (
    item_keys,
    lasting_hashes,
    pair_hashes,
    repeats,
    rows_holding,
)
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
# The queries of about so many rows show whether two tables spell their items alike.
_ROWS_TO_COMPARE = 20_000


@dataclass(frozen=True, eq=False)
class RankedQueries:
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

    def merge(self, other: RankedQueries) -> RankedQueries:
        if not (self.frame.height and other.frame.height):
            return self if self.frame.height else other
        both = [Chunk(each.frame, np.arange(each.frame.height)) for each in (self, other)]
        return RankedQueries(
            Chunk.end_to_end(both).frame,
            tuple(map(RankedLists.joined, zip(self.lists, other.lists, strict=True))),
            np.append(self.judged, other.judged),
            np.append(self.spoilt, other.spoilt),
            self.blanks + other.blanks,
            tuple(map(Overlap.merge, self.items, other.items)),
            self.unsteady | other.unsteady,
        )


class _RankingTable(NamedTuple):
    rows: Chunk
    columns: TableColumns
    queries: Ints
    # Where items have no ids, each row is one of its own.
    items: pl.Series
    pairs: Hashes
    blocks: QueryBlocks


class _Relevant(NamedTuple):
    """The relevant items, by query and the most relevant first."""

    queries: Ints
    items: pl.Series
    pairs: Hashes
    gains: Floats
    # Their rows, where one table judges.
    rows: Ints


class RankingReader:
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
        coded = in_background(partial(shared_codes, [(rows, own.query) for rows, own in pairs]))
        self.has_items = tables[0].item is not None
        if self.has_items:
            items = item_keys([(rows, own.item or "") for rows, own in pairs])
        else:
            items = [pl.Series(np.arange(len(chunks[0])))]
        self.query_ids, queries = coded()
        self.count = len(self.query_ids)
        self.spoilt, self.judged = np.zeros((2, self.count), np.bool_)
        self.tables = list(map(self._checked, chunks, tables, queries, items))

    def queries(self) -> RankedQueries:
        judges = [table for table in self.tables if table.columns.judges]
        results = [table for table in self.tables if table.columns.scores]
        relevant = self._relevant(judges)
        hashed = in_background(partial(lasting_hashes, relevant.items))
        lists = [self._lists(table, relevant, judges) for table in results]
        items = []
        if not self.tables[-1].columns.scores:
            items = [self._overlap(*each) for each in zip(results, lists, strict=True)]
        ids = hashed() if self.has_items else None
        every = tuple(replace(each, items=ids) for own in lists for each in own)
        frame, unsteady = self._described()
        return RankedQueries(
            frame, every, self.judged, self.spoilt, self.blanks, (*items,), unsteady
        )

    def _checked(
        self, rows: Chunk, own: TableColumns, queries: Ints, items: pl.Series
    ) -> _RankingTable:
        if queries.min(initial=0) == BLANK:
            place = rows.place(own.query, int(queries.argmin()))
            raise InputError(f"{place} names no query. Fill it in.")
        if own.judges:
            self.judged[queries] = True
        if items.has_nulls():
            blank = items.is_null().to_numpy()
            self._spoil(rows, queries, own.item or "", blank, _DROP)
            kept = np.flatnonzero(~blank)
            rows, queries, items = rows.take(kept), queries[kept], items.gather(kept)
        pairs, blocks = pair_hashes(queries, items), QueryBlocks.of(queries, self.count)
        table = _RankingTable(rows, own, queries, items, pairs, blocks)
        _refuse_repeats(table)
        return table

    def _overlap(self, results: _RankingTable, lists: Sequence[RankedLists]) -> Overlap:
        """Of the items of some queries, or of all where nothing relevant was found."""
        found, both = any(each.ranks.any() for each in lists), (results, self.tables[-1])
        first = 1 + self.count * _ROWS_TO_COMPARE // len(results.queries) if found else self.count
        some = (each.items.gather(np.flatnonzero(each.queries < first)) for each in both)
        ids, codes = shared_codes(
            [(Chunk(each.to_frame("id"), np.arange(len(each))), "id") for each in some]
        )
        overlap = Overlap.of(ids, *(_present(each, len(ids)) for each in codes))
        return replace(overlap, shared=max(overlap.shared, int(found)))

    def _spoil(self, rows: Chunk, queries: Ints, name: str, faulty: Bools, advice: str) -> None:
        if not self.drop_missing:
            fault = cell_fault(rows.place(name, int(faulty.argmax())))
            raise InputError(fault + other_faults(faulty) + advice)
        self.spoilt[queries[faulty]] = True

    def _numbers(
        self, table: _RankingTable, name: str, harmless: Ints | slice, advice: str
    ) -> tuple[Floats, Bools | None]:
        """With the rows that have none, if any. A blank in the `harmless` ones spoils no query."""
        numbers, text = table.rows.readable_numbers(name)
        if text is not None and name == table.columns.relevance:
            numbers, text = table.rows.with_words_as_numbers(name, YES_OR_NO).readable_numbers(name)
        # An infinite score has its place in the order, and often masks an item that was seen.
        faulty = np.isnan(numbers) if name in table.columns.scores else ~np.isfinite(numbers)
        if not faulty.any():
            return numbers, None
        excused = np.zeros(len(numbers), np.bool_)
        if self.drop_missing:
            excused[harmless] = True
            excused &= np.isnan(numbers) if text is None else np.isnan(numbers) & ~text
            self.blanks += int(excused.sum())
        self._spoil(table.rows, table.queries, name, faulty & ~excused, advice)
        return numbers, faulty

    def _gains(self, table: _RankingTable) -> Floats:
        """NaN for a row that says nothing."""
        if (name := table.columns.relevance) is None:
            return np.ones(len(table.queries))
        own = slice(None if table.columns.scores else 0)
        gains, faulty = self._numbers(
            table, name, own, _NO_RELEVANCE if own.stop is None else _DROP
        )
        return gains if faulty is None else np.where(faulty, np.nan, gains)

    def _relevant(self, judges: Sequence[_RankingTable]) -> _Relevant:
        gains = [self._gains(table) for table in judges]
        first = judges[0]
        queries, items, pairs, gain = first.queries, first.items, first.pairs, gains[0]
        if len(judges) > 1:
            queries, items, pairs, gain = self._agreed(judges, gains)
        rows = np.flatnonzero(gain > 0)
        grades = np.unique(gain[rows])
        order = queries[rows] * len(grades) - np.searchsorted(grades, gain[rows])
        rows = rows[np.argsort(order, kind="stable")]
        return _Relevant(queries[rows], items.gather(rows), pairs[rows], gain[rows], rows)

    def _agreed(
        self, judges: Sequence[_RankingTable], gains: list[Floats]
    ) -> tuple[Ints, pl.Series, Hashes, Floats]:
        """What several models' tables say between them."""
        queries = np.concatenate([table.queries for table in judges])
        items = pl.concat([table.items for table in judges])
        pairs, gain = np.concatenate([table.pairs for table in judges]), np.concatenate(gains)
        said = np.flatnonzero(~np.isnan(gain))
        _, first, index = np.unique(pairs[said], return_index=True, return_inverse=True)
        first = said[first]
        if len(differing := np.flatnonzero(gain[said] != gain[first][index])):
            at, earlier = int(said[differing[0]]), first[index[differing[0]]]
            raise InputError(
                f"The models' rows disagree on the item {listing([items[at]])} of the "
                f"query {listing([self.query_ids[int(queries[at])]])}: its relevance is "
                f"{gain[earlier]:g} and {gain[at]:g}. "
                + Message("Correct them, or give the right relevance in {--truth-file}.")
            )
        return queries[first], items.gather(first), pairs[first], gain[first]

    def _lists(
        self, table: _RankingTable, relevant: _Relevant, judges: Sequence[_RankingTable]
    ) -> list[RankedLists]:
        assert self.columns.ranking is not None
        rows = relevant.rows
        if len(judges) > 1 or judges[0] is not table:
            rows = rows_holding(relevant.pairs, relevant.queries, table.pairs, table.blocks)
        counts, lists = np.bincount(relevant.queries, minlength=self.count), []
        for name in table.columns.scores:
            scores, faulty = self._numbers(table, name, rows[rows != BLANK], _NO_SCORE)
            scores = -scores if name in self.columns.ranking.lower_first else scores
            retrieved, listed = rows != BLANK, table.blocks.sizes
            if faulty is not None:
                scores = np.where(faulty, -np.inf, np.nan_to_num(scores))
                retrieved[retrieved] = ~faulty[rows[retrieved]]
                listed = np.bincount(table.queries[~faulty], minlength=self.count)
            ranks = np.zeros((2, len(rows)), np.int64)
            ranks[:, retrieved] = _ranks(table, rows[retrieved], scores)
            # With no ids, ties already go against the model.
            other = ranks[1 if self.has_items else 0]
            lists.append(RankedLists(listed, counts, relevant.gains, ranks[0], other, None))
        return lists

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


def _ranks(table: _RankingTable, found: Ints, scores: Floats) -> Ints:
    """Of the rows that hold a relevant item; then with ties broken the other way."""

    def within(rows: slice, own: Ints) -> Ints:
        places = found[own] - rows.start

        def precedence(tied: Ints) -> Ints:
            """As in trec_eval, the id that is last as text. With no ids, the least relevant."""
            if table.columns.item is not None:
                return -text_order(table.items.gather(rows.start + tied))
            order = np.zeros(rows.stop - rows.start, np.int64)
            order[places[::-1]] = np.arange(1, len(places) + 1)
            return order[tied]

        return np.array(ranks_of(places, table.queries[rows], scores[rows], precedence))

    return table.blocks.answers(within, table.queries[found])


def _refuse_repeats(table: _RankingTable) -> None:
    rows, own, queries, items, pairs, blocks = table
    if own.item is None or not len(again := repeats(queries, items, pairs, blocks)):
        return
    second = int(again[0])
    first = int(np.argmax(pairs == pairs[second]))
    here, there = (rows.place(own.item, at) for at in (first, second))
    query = listing([rows.place(own.query, first).text])
    more = f" So do {len(again) - 1:,} more row(s)." if len(again) > 1 else ""
    advice = Message(" If the rows are of several models, use {assay compare} with {--model}.")
    raise InputError(
        f"{there} repeats the item {listing([here.text])} in the query {query}, after "
        f"{here.part_name}, row {here.row}.{more} Keep one row for each query and item."
        + (advice if own.scores and 3 * len(again) > len(pairs) else "")
    )


def _present(codes: Ints, count: int) -> Bools:
    present = np.zeros(count, np.bool_)
    present[codes] = True
    return present


def _varies(holders: Sequence[_RankingTable], name: str, *rows: int) -> InputError:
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
