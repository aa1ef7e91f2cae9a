"""Ids of several tables as one set of codes, and whether the tables spell them alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from assay.base.arrays import Bools, Ints
from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.text import listing
from assay.tables.chunk import Chunk

BLANK = -1
_EXAMPLES, _FIRST_ROWS = 3, 1000
# Ids that match once case and padding are ignored are no accident, if they are this share of
# those that found no match.
_TELLING_SHARE = 0.1


def shared_codes(columns: Sequence[tuple[Chunk, str]]) -> tuple[pl.Series, list[Ints]]:
    """The distinct ids of all the columns, and each row's place among them, or `BLANK`.

    The rule for reading an id runs once for each spelling, never for each row.
    """
    found = [keys_by_spelling(chunk.cells(name)) for chunk, name in columns]
    keys = alike([keys for keys, _ in found])
    distinct = pl.concat(keys).drop_nulls().unique(maintain_order=True)
    codes = []
    for own, (_, index) in zip(keys, found, strict=True):
        places = places_among(own, distinct)
        codes.append(index if np.array_equal(places, np.arange(len(places))) else places[index])
    return distinct, codes


def keys_by_spelling(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """The id that each distinct cell stands for, and each row's place among those."""
    distinct, index = _spellings(cells)
    return Chunk(distinct.to_frame("id"), np.arange(len(distinct))).keys("id"), index


def alike(keys: list[pl.Series]) -> list[pl.Series]:
    """All as text, if any is."""
    if any(each.dtype == pl.String for each in keys):
        return [each.cast(pl.String) for each in keys]
    return keys


def text_order(keys: pl.Series) -> Ints:
    """Numbers that rise as the ids do when read as text."""
    distinct, index = _spellings(keys)
    return distinct.cast(pl.String).rank("ordinal").cast(pl.Int64).to_numpy()[index]


def places_among(values: pl.Series, distinct: pl.Series) -> Ints:
    """`BLANK` for a value that is not among them."""
    known = distinct.to_frame("id").with_row_index("place")
    found = values.to_frame("id").join(known, on="id", how="left", maintain_order="left")
    return found["place"].cast(pl.Int64).fill_null(BLANK).to_numpy(writable=True)


def _spellings(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct cells, with a null last if there is any, and each row's place among them."""
    if cells.dtype.is_signed_integer() and len(cells) and not cells.has_nulls():
        numbers = cells.to_numpy().astype(np.int64, copy=False)
        low, high = int(numbers.min()), int(numbers.max())
        if high - low <= 4 * len(cells):
            offsets, seen = numbers - low if low else numbers, np.zeros(high - low + 1, np.bool_)
            seen[offsets] = True
            index = offsets if seen.all() else (np.cumsum(seen) - 1)[offsets]
            return pl.Series(np.flatnonzero(seen) + low), index
    # A query's rows mostly stand together, and then only one of each run need be looked up.
    if 2 * len(cells.head(_FIRST_ROWS).rle()) < min(len(cells), _FIRST_ROWS):
        starts = np.append(0, np.flatnonzero(cells[1:].ne_missing(cells[:-1]).to_numpy()) + 1)
        distinct, index = _spellings(cells.gather(starts))
        return distinct, np.repeat(index, np.diff(starts, append=len(cells)))
    distinct = cells.drop_nulls().unique(maintain_order=True)
    index = places_among(cells, distinct)
    if cells.has_nulls():
        index[index == BLANK] = len(distinct)
        distinct = distinct.extend_constant(None, 1)
    return distinct, index


@dataclass(frozen=True)
class Overlap:
    """How the ids of the results meet those of the truth. Those of separate lots merge."""

    shared: int = 0
    # The truth's ids that no result has, and of those the ones that a result's nearly is.
    unmatched: int = 0
    near: int = 0
    near_pairs: tuple[tuple[Any, Any], ...] = ()
    # A few that only the results have, and a few that only the truth has.
    ours: tuple[Any, ...] = ()
    theirs: tuple[Any, ...] = ()

    @classmethod
    def of(cls, ids: pl.Series, in_results: Bools, in_truth: Bools) -> Overlap:
        ours, theirs = (
            ids.filter(pl.Series(each)) for each in (in_results & ~in_truth, in_truth & ~in_results)
        )
        near = pl.DataFrame()
        if ids.dtype == pl.String and len(ours) and len(theirs):
            near = _loosely(ours).unique("loose").join(_loosely(theirs), on="loose").drop("loose")
            near = near.sort(near.columns)
        shared = int(np.count_nonzero(in_results & in_truth))
        first = (tuple(each.bottom_k(_EXAMPLES).sort()) for each in (ours, theirs))
        return cls(shared, len(theirs), len(near), tuple(near.head(1).rows()), *first)

    def merge(self, other: Overlap) -> Overlap:
        return Overlap(
            self.shared + other.shared,
            self.unmatched + other.unmatched,
            self.near + other.near,
            self.near_pairs or other.near_pairs,
            (self.ours + other.ours)[:_EXAMPLES],
            (self.theirs + other.theirs)[:_EXAMPLES],
        )

    def check(self, what: str, results: str, truth: str, advice: str, chance: int = 0) -> None:
        """Up to `chance` of the truth's ids may all be missed by results of the same kind."""
        if self.near > _TELLING_SHARE * self.unmatched:
            ours, theirs = (listing([each]) for each in self.near_pairs[0])
            raise InputError(
                f"The {what} ids of {results} and of {truth} are spelled differently, as in "
                f"{ours} and {theirs}. Spell them alike, with the same case and leading zeros."
            )
        kinds = [{str(each).isdigit() for each in side} for side in (self.ours, self.theirs)]
        if not self.shared and all(kinds) and (self.unmatched > chance or kinds[0] != kinds[1]):
            raise InputError(
                f"No {what} id of {results} is in {truth}: the one has {listing(self.ours)}, "
                f"and the other {listing(self.theirs)}. " + advice
            )


def _loosely(ids: pl.Series) -> pl.DataFrame:
    loose = ids.str.to_lowercase().str.replace_all(r"(^|\D)0+(\d)", "${1}${2}")
    return pl.DataFrame({"id": ids, "loose": loose})
