"""k-NN on workers: each run of queries meets each shard, and their neighbourhoods merge."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from assay.distributed.cluster import compute, connected, merged, persist, task
from assay.distributed.mapping import portable
from assay.knn.neighborhood import Neighborhood, Reach, interleave, merge
from assay.knn.options import Resources
from assay.knn.rows import Rows, blocks
from assay.knn.shards import Finder, Shard
from assay.knn.space import Queries, Space

# Fewer queries than this are not worth a task of their own.
_FEWEST_QUERIES = 64
Search = Callable[[Shard, Queries], Neighborhood]


class Workers:
    """A connection that stays open for as long as a model uses it."""

    def __init__(self, scheduler: Any) -> None:
        stack = ExitStack()
        self.client = stack.enter_context(connected(scheduler))
        weakref.finalize(self, stack.close)

    def hold(self, finder: Finder) -> Remote:
        """Shard the finder's rows. With more threads than shards, each shard has copies."""
        room = int(finder.resources.memory * 2**20)
        spans = blocks(len(finder.rows), finder.row_bytes, room)
        threads = max(sum(self.client.nthreads().values()), 1)
        own = replace(finder.resources, threads=finder.resources.threads or 1, workers=None)
        size = len(finder.rows) * finder.row_bytes // len(spans)
        held = [
            _Held(finder.space, _portable(finder.rows, span), span.start, own, size)
            for span in spans
        ]
        copies = [[task(_built, each) for each in held] for _ in range(-(-threads // len(spans)))]
        return Remote(self, [persist(self.client, *copy) for copy in copies])


@dataclass(frozen=True, eq=False)
class Remote:
    workers: Workers
    # Each copy has a task for every shard, whose result stays on a worker.
    copies: list[tuple[Any, ...]]

    def find(self, queries: Queries, reach: Reach) -> Neighborhood:
        return self._searched(queries, partial(Shard.find, reach=reach))

    def within(self, queries: Queries, radius: float, reach: Reach) -> Neighborhood:
        return self._searched(queries, partial(Shard.within, radius=radius, reach=reach))

    def _searched(self, queries: Queries, search: Search) -> Neighborhood:
        each = max(-(-len(queries) // len(self.copies)), _FEWEST_QUERIES)
        runs, tasks = blocks(len(queries), 1, each) or [slice(0, 0)], []
        for run, shards in zip(runs, self.copies, strict=False):
            asked = task(_queries, queries.take(run))
            found = [task(_search, search, after=[shard, asked]) for shard in shards]
            tasks.append(merged(found, _pooled))
        places = (np.arange(run.start, run.stop) for run in runs)
        pieces = zip(places, compute(self.workers.client, *tasks), strict=True)
        return interleave(list(pieces), queries.slack)


@dataclass(eq=False)
class _Held:
    """A shard on a worker. It travels as its recipe, and is built again where it lands."""

    space: Space
    rows: Callable[[], Rows]
    start: int
    resources: Resources
    size: int

    @cached_property
    def shard(self) -> Shard:
        return Shard(self.space, self.rows(), self.start, self.resources)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Held, (self.space, self.rows, self.start, self.resources, self.size)

    def __sizeof__(self) -> int:
        # Dask moves the lighter of a task's inputs, which must be the queries.
        return self.size


def _portable(rows: Rows, span: slice) -> Callable[[], Rows]:
    some = rows.take(span)
    return partial(_rows, *map(portable, (some.values, some.numbers, some.targets, some.clusters)))


def _rows(*arrays: Callable[[], Any]) -> Rows:
    values, numbers, targets, clusters = (array() for array in arrays)
    return Rows(values, numbers, targets, clusters=clusters)


def _built(held: _Held) -> _Held:
    _ = held.shard
    return held


def _queries(queries: Queries) -> Queries:
    return queries


def _search(search: Search, held: _Held, queries: Queries) -> Neighborhood:
    return search(held.shard, queries)


def _pooled(*parts: Neighborhood) -> Neighborhood:
    return merge(parts)
