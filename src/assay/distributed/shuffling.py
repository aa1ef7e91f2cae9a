"""Joining by id across parts: Dask's shuffle brings equal ids together, and each lot is joined."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from operator import itemgetter

import numpy as np

from assay.base.lazy import pl
from assay.distributed.cluster import Delayed, task
from assay.distributed.spreading import Spread
from assay.tables import (
    Batch,
    Chunk,
    Lookup,
    Mismatch,
    Part,
    Place,
    RankedQueries,
    RankingSource,
    Source,
    id_keys,
    stable_hashes,
)

# No column's name starts with a space.
_PART = " part"
# A lot, the table that the rows are from, and the rows.
_Lot = tuple[int, int, Chunk]


@dataclass(frozen=True)
class Mismatches:
    """One for each table that the predictions are joined to."""

    tables: tuple[Mismatch, ...]

    def merge(self, other: Mismatches) -> Mismatches:
        return Mismatches(tuple(map(Mismatch.merge, self.tables, other.tables)))

    def check(self, source: Source) -> None:
        main, *others = source.every_table
        for mismatch, other in zip(self.tables, others, strict=True):
            mismatch.check(main.name, other.name)


def joined(spread: Spread) -> tuple[list[Delayed], list[Delayed]]:
    """Tasks that give each share's batches, and tasks that give its `Mismatches`."""
    results = [task(_join, spread.source, after=[share]) for share in _shares(spread)]
    return [result[0] for result in results], [result[1] for result in results]


def by_query(spread: Spread) -> list[Delayed]:
    """Tasks that give each share's `RankedQueries`."""
    return [task(_queries, spread.source, after=[share]) for share in _shares(spread)]


def _shares(spread: Spread) -> list[Delayed]:
    count = 2 * sum(map(len, spread.parts))
    split = [
        task(_split, spread.source, at, count, after=[part])
        for at, parts in enumerate(spread.parts)
        for part in parts
    ]
    return list(
        import_module("dask.bag")
        .from_delayed(split)
        .groupby(itemgetter(0), shuffle="tasks")
        .to_delayed()
    )


def _split(source: Source, at: int, count: int, part: Part) -> list[_Lot]:
    id = source.key(at)
    wanted = list(dict.fromkeys([id, *source.wanted(at)]))
    chunks = [chunk for chunk in part.chunks(wanted, source.numeric(at)) if len(chunk)]
    if not chunks:
        return []
    rows = Chunk.end_to_end(chunks)
    lots = (stable_hashes(id_keys(rows, id)) % np.uint64(count)).astype(np.int64)
    indexes = np.split(np.argsort(lots, kind="stable"), np.cumsum(np.bincount(lots))[:-1])
    return [(lot, at, rows.take(index)) for lot, index in enumerate(indexes) if len(index)]


def _join(
    source: Source, share: Iterable[tuple[int, list[_Lot]]]
) -> tuple[list[Batch], Mismatches]:
    tables, id = source.every_table, source.columns.id or ""
    chunks = _by_table(source, share)
    main = _by_part(chunks[0])
    joins = [
        source.join(Lookup.over(table.name, _pooled(_by_part(rows), [id]), id))
        for table, rows in zip(tables[1:], chunks[1:], strict=True)
    ]
    batches = [batch for chunk in main if (batch := source.batch(chunk, joins)) is not None]
    return batches, Mismatches(tuple(join.mismatch() for join in joins))


def _queries(source: RankingSource, share: Iterable[tuple[int, list[_Lot]]]) -> RankedQueries:
    chunks = enumerate(_by_table(source, share))
    return source.queries_in([_pooled(_by_part(rows), source.wanted(at)) for at, rows in chunks])


def _by_table(source: Source, share: Iterable[tuple[int, list[_Lot]]]) -> list[list[Chunk]]:
    chunks: list[list[Chunk]] = [[] for _ in source.every_table]
    for _, lots in share:
        for _, at, chunk in lots:
            chunks[at].append(chunk)
    return chunks


def _by_part(chunks: Sequence[Chunk]) -> list[Chunk]:
    """One chunk for each part, and all the rows in the order of the input."""
    parts: dict[int, list[Chunk]] = {}
    for chunk in chunks:
        parts.setdefault(chunk.part, []).append(chunk)
    whole = (Chunk.end_to_end(parts[part]) for part in sorted(parts))
    return [chunk.take(np.argsort(chunk.row_numbers, kind="stable")) for chunk in whole]


class _Pooled(Chunk):
    """Rows of several parts, each of which still knows its own."""

    def place(self, name: str, index: int) -> Place:
        return replace(super().place(name, index), part_name=self.frame[_PART][index])


def _pooled(chunks: Sequence[Chunk], columns: Sequence[str]) -> Chunk:
    if not chunks:
        return Chunk(pl.DataFrame(schema=dict.fromkeys(columns, pl.Int64)), np.zeros(0, np.int64))
    rows = Chunk.end_to_end(chunks)
    names = pl.Series(_PART, [chunk.part_name for chunk in chunks])
    owners = np.repeat(np.arange(len(chunks)), [len(chunk) for chunk in chunks])
    return _Pooled(rows.frame.with_columns(names.gather(owners)), rows.row_numbers)
