"""Joining by id: one table streams past the others, of which only the needed columns are held."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from assay.base.arrays import Ints
from assay.base.errors import InputError, listing
from assay.tables.cells import integer_keys
from assay.tables.chunk import Chunk
from assay.tables.lazy import pl
from assay.tables.table import Table

_EXAMPLES = 5


def _keys(chunk: Chunk, name: str) -> pl.Series:
    keys = chunk.keys(name)
    if keys.has_nulls():
        place = chunk.place(name, keys.is_null().arg_true()[0])
        raise InputError(f"{place} has no id, so the row cannot be joined. Fill it in.")
    return keys


def _examples(keys: pl.Series, count: int) -> str:
    return listing(keys.head(_EXAMPLES).to_list()) + ", ..." * (count > _EXAMPLES)


def _repeats(table: str, keys: pl.Series) -> InputError:
    return InputError(
        f"{len(keys):,} id(s) occur more than once in {table}: {_examples(keys, len(keys))}. "
        "Each row needs its own id: remove the repeats, or name another column with --id."
    )


@dataclass(frozen=True, eq=False)
class Lookup:
    """A table in memory with its ids sorted, so that each chunk costs only its own length."""

    name: str
    rows: Chunk
    keys: pl.Series
    order: Ints

    @classmethod
    def of(cls, table: Table, id: str, columns: Sequence[str], numeric: Collection[str]) -> Lookup:
        rows = table.read(list(dict.fromkeys([id, *columns])), numeric)
        if not len(rows):
            raise InputError(f"{table.name} has a header but no rows.")
        keys = _keys(rows, id)
        order = keys.arg_sort()
        keys = keys.gather(order)
        if len(repeated := keys.filter(keys == keys.shift(1))):
            raise _repeats(table.name, repeated.unique(maintain_order=True))
        if id not in columns and columns:
            rows = Chunk(
                pl.DataFrame([rows.frame[c] for c in columns]), rows.row_numbers, 0, rows.part_name
            )
        return cls(table.name, rows, keys, order.to_numpy())


@dataclass
class Join:
    """One pass of a streamed table over a lookup, which must meet each id exactly once."""

    lookup: Lookup
    streamed: str
    strangers: int = 0
    examples: list[object] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._met = np.zeros(len(self.lookup.keys), dtype=np.uint32)

    def beside(self, chunk: Chunk, id: str) -> Chunk | None:
        """The lookup's rows for the chunk's ids; None once the join has failed."""
        keys, known = _keys(chunk, id), self.lookup.keys
        probes = keys.cast(pl.String) if known.dtype == pl.String else integer_keys(keys)
        places = np.minimum(known.search_sorted(probes).to_numpy(), len(known) - 1)
        found = (known.gather(places) == probes).fill_null(False)
        np.add.at(self._met, places[found.to_numpy()], np.uint32(1))
        self.strangers += len(keys) - int(found.sum())
        self.examples += keys.filter(~found).head(_EXAMPLES - len(self.examples)).to_list()
        return None if self.strangers else self.lookup.rows.take(self.lookup.order[places])

    def finish(self) -> None:
        keys, other = self.lookup.keys, self.lookup.name
        if len(repeated := keys.filter(self._met > 1)):
            raise _repeats(self.streamed, repeated)
        faults = []
        if self.strangers:
            shown = _examples(pl.Series(self.examples, dtype=pl.Object), self.strangers)
            faults.append(
                f"{self.strangers:,} id(s) of {self.streamed} are not in {other}: {shown}."
            )
        if len(unmet := keys.filter(self._met == 0)):
            shown = _examples(unmet, len(unmet))
            faults.append(f"{len(unmet):,} id(s) of {other} are not in {self.streamed}: {shown}.")
        if faults:
            raise InputError(f"{' '.join(faults)} Both must hold the same cases; check --id.")


def check_same_truth(first: Chunk, name: str, other: Chunk, other_name: str) -> None:
    mine, theirs = first.keys(name).cast(pl.String), other.keys(other_name).cast(pl.String)
    if len(differing := mine.ne_missing(theirs).arg_true()):
        here, there = first.place(name, differing[0]), other.place(other_name, differing[0])
        raise InputError(
            f"The files disagree on the truth of {len(differing):,} case(s): {here} holds "
            f"{listing([here.text])}, but {there} holds {listing([there.text])}. "
            "Correct them, or name the right truth with --truth-file."
        )
