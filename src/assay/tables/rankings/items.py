"""Items' ids. There may be millions, so rows are matched by hashes and no list of ids is made."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from assay.base.arrays import Hashes, Ints
from assay.base.hashing import mix, mix_in_place
from assay.base.lazy import pl
from assay.base.threads import run_on_threads
from assay.tables.cells.columns import integer_keys
from assay.tables.chunk import Chunk
from assay.tables.rankings.blocks import BLOCK_ROWS, QueryBlocks
from assay.tables.rankings.ids import BLANK, alike, keys_by_spelling

# Spellings that the rule for reading an id leaves as they are: `17`, `doc17`, `FT911-3b`.
_OWN_KEY = r"^(?:0|[1-9][0-9]*|[A-Za-z][!-~]*[0-9][A-Za-z]*)$"
# Odd, and of no simple ratio, so that no near pairs of integers share a hash.
_OF_ITEM, _OF_QUERY = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


def item_keys(columns: Sequence[tuple[Chunk, str]]) -> list[pl.Series]:
    """Each row's id, in one type for all the columns; null for a blank."""
    return alike([_keys(chunk.cells(name)) for chunk, name in columns])


def _keys(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_signed_integer():
        return cells.cast(pl.Int64)
    rest = np.arange(0)
    if cells.dtype == pl.String:
        rest = np.flatnonzero(
            _in_blocks(cells, lambda each: ~each.str.contains(_OWN_KEY).fill_null(True).to_numpy())
        )
        if not len(rest):
            return cells
    whole = len(rest) in (0, len(cells))
    keys, index = keys_by_spelling(cells if whole else cells.gather(rest))
    if whole:
        return keys.gather(index)
    return cells.clone().scatter(rest, keys.cast(pl.String).gather(index))


def _in_blocks(ids: pl.Series, work: Callable[[pl.Series], np.ndarray]) -> np.ndarray:
    starts = range(0, max(len(ids), 1), BLOCK_ROWS)
    return np.concatenate(run_on_threads(lambda start: work(ids.slice(start, BLOCK_ROWS)), starts))


def pair_hashes(queries: Ints, keys: pl.Series) -> Hashes:
    """Of each row's query and item, for this process only."""
    pairs = np.empty(len(keys), np.uint64)

    def fill(start: int) -> None:
        own, rows = keys.slice(start, BLOCK_ROWS), slice(start, start + BLOCK_ROWS)
        items = (own.hash() if own.dtype == pl.String else own).to_numpy()
        np.multiply(items.view(np.uint64), _OF_ITEM, out=pairs[rows])
        pairs[rows] += queries[rows].view(np.uint64) * _OF_QUERY

    run_on_threads(fill, range(0, len(keys), BLOCK_ROWS))
    return pairs


def rows_holding(wanted: Hashes, asking: Ints, pairs: Hashes, blocks: QueryBlocks) -> Ints:
    """Where the few `wanted`, of the queries `asking`, are among the many `pairs`; or `BLANK`."""

    def find(rows: slice, own: Ints) -> Ints:
        # A table of the hashes' top bits rules out nearly all of the other rows.
        few, bits = wanted[own], len(own).bit_length() + 4
        shift, marked = np.uint64(64 - bits), np.zeros(2**bits, np.bool_)
        marked[(few >> shift).view(np.int64)] = True
        near = rows.start + np.flatnonzero(marked.take((pairs[rows] >> shift).view(np.int64)))
        if not len(near):
            return np.full(len(few), BLANK)
        near, order = near[np.argsort(pairs[near])], np.argsort(few)
        found = np.empty(len(few), np.int64)
        found[order] = near.take(np.searchsorted(pairs[near], few[order]), mode="clip")
        return np.where(pairs[found] == few, found, BLANK)

    return blocks.answers(find, asking)


def repeats(queries: Ints, keys: pl.Series, pairs: Hashes, blocks: QueryBlocks) -> Ints:
    """The rows whose query and item an earlier row has."""

    def has_any(rows: slice) -> bool:
        rising = np.sort(pairs[rows])
        return bool((rising[1:] == rising[:-1]).any())

    if not any(run_on_threads(has_any, blocks.rows)):
        return np.arange(0)
    first = pl.DataFrame({"query": queries, "item": keys}).to_struct().is_first_distinct()
    return np.flatnonzero(~first.to_numpy())


def lasting_hashes(keys: pl.Series) -> Hashes:
    """The same in every process and release, and for an integer as for its text."""
    return _in_blocks(keys, _lasting)


def _lasting(keys: pl.Series) -> Hashes:
    integers = integer_keys(keys)
    hashes = mix(integers.fill_null(0).to_numpy())
    if integers.has_nulls():
        text = keys.filter(integers.is_null())
        sizes = text.str.len_bytes().to_numpy().astype(np.int64)
        starts = np.cumsum(sizes) - sizes
        characters = np.frombuffer(text.str.join("").item().encode(), np.uint8)
        places = np.arange(len(characters)) - np.repeat(starts, sizes)
        # Each place in an id has its own random factor.
        terms = mix(np.arange(sizes.max()), salt=1).take(places)
        terms *= characters
        hashes[integers.is_null().to_numpy()] = mix_in_place(np.add.reduceat(terms, starts))
    return hashes
