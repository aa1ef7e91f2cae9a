"""Joining by id: one table streams past the others, of which only the needed columns are held."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from operator import add, itemgetter
from typing import Any

import numpy as np

from assay.base.arrays import Bools, Ints
from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.messages import Message
from assay.base.numbers import counted
from assay.base.text import listing
from assay.tables.cells.columns import integer_keys, stable_hashes
from assay.tables.cells.label_lists import is_list_type
from assay.tables.chunk import Chunk, Place
from assay.tables.table import InputTable

_EXAMPLES = 5


def id_keys(chunk: Chunk, name: str) -> pl.Series:
    keys = chunk.keys(name)
    if keys.has_nulls():
        place = chunk.place(name, keys.is_null().arg_true()[0])
        raise InputError(f"{place} has no id, so the row cannot be joined. Fill it in.")
    return keys


@dataclass(frozen=True)
class _FaultyIds:
    """How many ids are at fault, and the first few, each after its place in their order."""

    count: int = 0
    first: tuple[tuple[Any, Any], ...] = ()

    @classmethod
    def of(cls, keys: pl.Series, places: Iterable[Any] | None = None) -> _FaultyIds:
        first = keys.head(_EXAMPLES).to_list()
        places = [(isinstance(key, str), key) for key in first] if places is None else places
        return cls(len(keys), tuple(zip(places, first, strict=False)))

    def __add__(self, other: _FaultyIds) -> _FaultyIds:
        first = sorted(self.first + other.first, key=itemgetter(0))[:_EXAMPLES]
        return _FaultyIds(self.count + other.count, tuple(first))

    def __str__(self) -> str:
        shown = listing(key for _, key in self.first)
        return f"{shown}, ..." if self.count > _EXAMPLES else shown


@dataclass(frozen=True)
class Mismatch:
    """What is wrong with a join. Joins of separate sets of ids merge to that of them all."""

    repeated_in_lookup: _FaultyIds = _FaultyIds()
    repeated: _FaultyIds = _FaultyIds()
    not_in_lookup: _FaultyIds = _FaultyIds()
    only_in_lookup: _FaultyIds = _FaultyIds()
    # Of `JoinOfTries`. Each one's place ends with its numbers of rows: streamed, and in the lookup.
    uneven: _FaultyIds = _FaultyIds()
    # The cells of paired tries that should be equal, and are not.
    disagreements: tuple[tuple[Place, Place], ...] = ()

    def merge(self, other: Mismatch) -> Mismatch:
        return Mismatch(*map(add, vars(self).values(), vars(other).values()))

    def check(self, streamed: str, lookup: str) -> None:
        for ids, table in ((self.repeated_in_lookup, lookup), (self.repeated, streamed)):
            if ids.count:
                raise InputError(
                    f"{ids.count:,} id(s) occur more than once in {table}: {ids}. Each row needs "
                    + Message("its own id: remove the repeats, or name another column with {--id}.")
                    + Message(" If its rows are items ranked for a query, pass {--task ranking}.")
                )
        sides = ((self.not_in_lookup, streamed, lookup), (self.only_in_lookup, lookup, streamed))
        faults = [f"{i.count:,} id(s) of {a} are not in {b}: {i}." for i, a, b in sides if i.count]
        if faults:
            raise InputError(
                " ".join(faults) + Message(" Both must hold the same cases; check {--id}.")
            )
        if self.uneven.count:
            (*_, here, there), id = self.uneven.first[0]
            more = f" In all, {self.uneven.count:,} differ: {self.uneven}."
            raise InputError(
                f"Every model needs the same number of tries at a question, but {listing([id])} "
                f"has {here:,} in {streamed} and {there:,} in {lookup}."
                f"{more if self.uneven.count > 1 else ''} Add each try that is missing (as a "
                "failure, if it gave no answer), or remove any row that is there twice."
            )
        if self.disagreements:
            mine, theirs = min(self.disagreements)
            raise InputError(
                f"Rows with one id are paired in the order in which they come, but {mine} holds "
                f"{listing([mine.text])} and {theirs} holds {listing([theirs.text])}. "
                + Message("Check that {--id} names the question, or sort each model's tries alike.")
            )


@dataclass(frozen=True, eq=False)
class Lookup:
    """A table in memory with its ids sorted, so that each chunk costs only its own length."""

    name: str
    rows: Chunk
    keys: pl.Series
    order: Ints
    repeated: _FaultyIds

    @classmethod
    def of(
        cls,
        table: InputTable,
        id: str,
        columns: Sequence[str],
        numeric: Collection[str],
        may_repeat: bool = False,
    ) -> Lookup:
        rows = table.read(list(dict.fromkeys([id, *columns])), numeric)
        if not len(rows):
            raise InputError(f"{table.name} has a header but no rows.")
        lookup = cls.over(table.name, rows, id)
        if not may_repeat:
            Mismatch(lookup.repeated).check("", table.name)
        if id not in columns and columns:
            frame = pl.DataFrame([rows.frame[name] for name in columns])
            return replace(lookup, rows=Chunk(frame, rows.row_numbers, 0, rows.part_name))
        return lookup

    @classmethod
    def over(cls, name: str, rows: Chunk, id: str) -> Lookup:
        keys = id_keys(rows, id)
        order = keys.arg_sort()
        keys = keys.gather(order)
        repeated = keys.filter(keys == keys.shift(1)).unique(maintain_order=True)
        return cls(name, rows, keys, order.to_numpy(), _FaultyIds.of(repeated))


class Join:
    """One pass of a streamed table over a lookup, which must match each id exactly once."""

    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self._matches = np.zeros(len(lookup.keys), dtype=np.uint32)
        self._not_in_lookup = _FaultyIds()

    def matching_rows(self, chunk: Chunk, id: str) -> Chunk | None:
        """The lookup's rows for the chunk's ids; None once the join has failed."""
        places = self._places(chunk, id)
        return None if places is None else self.lookup.rows.take(self.lookup.order[places])

    def _places(self, chunk: Chunk, id: str) -> Ints | None:
        """Where each id first stands among the sorted ones."""
        places, found = self._matched(keys := id_keys(chunk, id))
        rows = ((chunk.part, int(row)) for row in chunk.row_numbers[~found][:_EXAMPLES])
        self._not_in_lookup += _FaultyIds.of(keys.filter(pl.Series(~found)), rows)
        return None if self._not_in_lookup.count else places

    def _matched(self, keys: pl.Series) -> tuple[Ints, Bools]:
        known = self.lookup.keys
        places, found = np.zeros(len(keys), np.int64), np.zeros(len(keys), np.bool_)
        if len(known):
            probes = keys.cast(pl.String) if known.dtype == pl.String else integer_keys(keys)
            places = np.minimum(known.search_sorted(probes, "left").to_numpy(), len(known) - 1)
            found = (known.gather(places) == probes).fill_null(False).to_numpy()
        np.add.at(self._matches, places[found], np.uint32(1))
        return places, found

    def mismatch(self) -> Mismatch:
        keys, matches = self.lookup.keys, self._matches
        repeated, only_in_lookup = (
            _FaultyIds.of(keys.filter(pl.Series(matches > 1))),
            _FaultyIds.of(keys.filter(pl.Series(matches == 0))),
        )
        return Mismatch(self.lookup.repeated, repeated, self._not_in_lookup, only_in_lookup)

    def check(self, streamed: str) -> None:
        self.mismatch().check(streamed, self.lookup.name)


class JoinOfLabels(Join):
    """The lookup holds the labels that have arrived. A row that it lacks gets blanks."""

    def matching_rows(self, chunk: Chunk, id: str) -> Chunk | None:
        places, found = self._matched(id_keys(chunk, id))
        rows = self.lookup.rows.take(self.lookup.order[places])
        return replace(rows, frame=rows.frame.select(pl.when(pl.Series(found)).then(pl.all())))


class JoinOfTries(Join):
    """An id names a question, whose rows are paired in the order in which they come."""

    def __init__(self, lookup: Lookup, shared: Sequence[str]) -> None:
        """The `shared` columns are read from one table for all, so paired tries must agree."""
        super().__init__(lookup)
        self._shared = [name for name in shared if name in lookup.rows.frame.columns]
        questions = lookup.keys.rle_id().to_numpy()
        self._order = lookup.order[np.lexsort((lookup.order, questions))]
        self._firsts = np.flatnonzero(lookup.keys.is_first_distinct().to_numpy())
        # At the first place of each id.
        self._tries = np.zeros(len(questions), np.int64)
        self._tries[self._firsts] = np.bincount(questions)
        self._disagreement: tuple[Place, Place] | None = None

    def matching_rows(self, chunk: Chunk, id: str) -> Chunk | None:
        if (firsts := self._places(chunk, id)) is None:
            return None
        if (self._matches[firsts] > self._tries[firsts]).any():
            return None
        from_here_on = pl.int_range(pl.len(), 0, -1).over("first")
        left = pl.DataFrame({"first": firsts}).select(from_here_on).to_series().to_numpy()
        rows = self.lookup.rows.take(self._order[firsts + self._matches[firsts] - left])
        for name in (name for name in self._shared if name in chunk.frame.columns):
            mine, theirs = (each.keys(name).cast(pl.String) for each in (chunk, rows))
            differing = mine.ne_missing(theirs).to_numpy() & (self._tries[firsts] > 1)
            if differing.any() and self._disagreement is None:
                at = int(differing.argmax())
                self._disagreement = chunk.place(name, at), rows.place(name, at)
        return rows

    def mismatch(self) -> Mismatch:
        keys = self.lookup.keys.gather(self._firsts)
        here, there = self._matches[self._firsts], self._tries[self._firsts]
        uneven = np.flatnonzero((here != there) & (here > 0))
        places = ((str(keys[int(at)]), int(here[at]), int(there[at])) for at in uneven)
        return Mismatch(
            not_in_lookup=self._not_in_lookup,
            only_in_lookup=_FaultyIds.of(keys.filter(pl.Series(here == 0))),
            uneven=_FaultyIds.of(keys.gather(uneven), places),
            disagreements=(self._disagreement,) if self._disagreement else (),
        )


class JoinByPosition:
    """One pass of a streamed table beside a held one, which must be as long."""

    def __init__(self, name: str, rows: Chunk) -> None:
        self.name, self.rows = name, rows
        self._seen = 0
        # Where both have ids: the first two that differ, and the difference of their hashes' sums.
        self._apart: tuple[Place, Place] | None = None
        self._balance = 0

    def matching_rows(self, chunk: Chunk, id: str) -> Chunk | None:
        start, self._seen = self._seen, self._seen + len(chunk)
        if self._seen > len(self.rows):
            return None
        rows = self.rows.take(np.arange(start, self._seen))
        if id in chunk.frame.columns and id in rows.frame.columns:
            keys = (each.keys(id).cast(pl.String).fill_null("") for each in (chunk, rows))
            ours, theirs = map(stable_hashes, keys)
            self._balance = (self._balance + int((ours - theirs).sum())) % 2**64
            if self._apart is None and len(differing := np.flatnonzero(ours != theirs)):
                self._apart = chunk.place(id, int(differing[0])), rows.place(id, int(differing[0]))
        return rows

    def check(self, streamed: str) -> None:
        if self._seen != len(self.rows):
            raise InputError(
                f"{streamed} has {counted(self._seen, 'row')} and {self.name} has "
                + Message(
                    "{rows:,}, so they cannot be paired by position. Look for empty lines, which "
                    "are skipped, and for a first row that is data ({--no-header True}); or join "
                    "them by {--id}.",
                    rows=len(self.rows),
                )
            )
        if self._apart and not self._balance:
            here, there = self._apart
            raise InputError(
                f"{streamed} and {self.name} have the same ids in another order: {here} holds "
                f"{listing([here.text])}, but {there} holds {listing([there.text])}. "
                + Message("Leave out {--by-position True}, to join them by id.")
            )


def _with_lists_as_text(chunk: Chunk, name: str) -> Chunk:
    """Names in any order are the same set, but numbers may be told by their places."""
    cells = chunk.frame[name]
    if isinstance(cells.dtype, pl.Struct):
        return replace(chunk, frame=cells.struct.json_encode().to_frame(name))
    if not is_list_type(cells.dtype):
        return chunk
    lists = cells.arr.to_list() if isinstance(cells.dtype, pl.Array) else cells
    lists = lists.list.sort() if lists.dtype == pl.List(pl.String) else lists
    text = "[" + lists.cast(pl.List(pl.String)).list.join(", ") + "]"
    return replace(chunk, frame=text.to_frame(name))


def check_same_truth(first: Chunk, other: Chunk, name: str) -> None:
    first, other = (_with_lists_as_text(each, name) for each in (first, other))
    mine, theirs = first.keys(name).cast(pl.String), other.keys(name).cast(pl.String)
    if len(differing := mine.ne_missing(theirs).arg_true()):
        here, there = first.place(name, differing[0]), other.place(name, differing[0])
        holders = "models" if here.part_name == there.part_name else "files"
        raise InputError(
            f"The {holders} disagree on the truth of {len(differing):,} case(s): {here} holds "
            f"{listing([here.text])}, but {there} holds {listing([there.text])}. "
            + Message("Correct them, or name the right truth with {--truth-file}.")
        )
