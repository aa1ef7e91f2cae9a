"""k-NN on workers: each run of queries meets each shard, and their neighbourhoods merge."""

import weakref
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np

from assay.base.arrays import Array
from assay.base.errors import InputError
from assay.distributed.cluster import compute, connected, merged, persist, task
from assay.knn.encoding.rows import TrainingRows, blocks
from assay.knn.encoding.space import FeatureSpace, Queries
from assay.knn.voting.neighborhood import Neighborhood, interleave, merge
from assay.knn.voting.shards import Shard, ShardSearch
from assay.options.knn import Resources

# Fewer queries than this are not worth a task of their own.
_FEWEST_QUERIES = 64
# A smaller file travels, so that workers need not see it.
SHARED_BYTES = 32 << 20
# A saved file ends in its checksum.
_CHECKSUM = 32


class Workers:
    """A connection that stays open for as long as a model uses it."""

    def __init__(self, scheduler: Any) -> None:
        stack = ExitStack()
        self.client = stack.enter_context(connected(scheduler))
        weakref.finalize(self, stack.close)


class RemoteShards:
    """The training rows on workers. With more threads than shards, each shard has copies."""

    def __init__(
        self, space: FeatureSpace, rows: TrainingRows, resources: Resources, row_bytes: int
    ) -> None:
        self._workers = resources.workers
        spans = blocks(len(rows), row_bytes, int(resources.memory * 2**20))
        threads = max(sum(self._workers.client.nthreads().values()), 1)
        own = replace(resources, threads=resources.threads or 1, workers=None)
        size = len(rows) * row_bytes // len(spans)
        shards = [
            _WorkerShard(space, _portable(rows.take(span)), span.start, own, size) for span in spans
        ]
        # Each copy has a task for every shard, whose result stays on a worker.
        self._copies = [
            persist(self._workers.client, *(task(_built, shard) for shard in shards))
            for _ in range(ceil(threads / len(spans)))
        ]

    def search(self, queries: Queries, search: ShardSearch) -> Neighborhood:
        each = max(ceil(len(queries) / len(self._copies)), _FEWEST_QUERIES)
        runs, tasks = blocks(len(queries), 1, each) or [slice(0, 0)], []
        for run, shards in zip(runs, self._copies, strict=False):
            asked = task(_queries, queries.take(run))
            found = [task(_search, search, after=[shard, asked]) for shard in shards]
            tasks.append(merged(found, merge))
        places = (np.arange(run.start, run.stop) for run in runs)
        pieces = zip(places, compute(self._workers.client, *tasks), strict=True)
        return interleave(list(pieces), queries.slack)


@dataclass(eq=False)
class _WorkerShard:
    """A shard that travels as what it is made from, and is built again where it lands."""

    space: FeatureSpace
    arrays: dict[str, Any]
    start: int
    resources: Resources
    size: int

    @cached_property
    def shard(self) -> Shard:
        arrays: dict[str, Any] = {
            name: array.mapped() if isinstance(array, _ArrayInFile) else array
            for name, array in self.arrays.items()
        }
        return Shard(self.space, TrainingRows(**arrays), self.start, self.resources)

    def __reduce__(self) -> tuple[Any, ...]:
        return _WorkerShard, (self.space, self.arrays, self.start, self.resources, self.size)

    def __sizeof__(self) -> int:
        # Dask moves the lighter of a task's inputs, which must be the queries.
        return self.size


def _built(held: _WorkerShard) -> _WorkerShard:
    _ = held.shard
    return held


def _queries(queries: Queries) -> Queries:
    return queries


def _search(search: ShardSearch, held: _WorkerShard, queries: Queries) -> Neighborhood:
    return search(held.shard, queries)


@dataclass(frozen=True)
class _ArrayInFile:
    path: str
    checksum: bytes
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def mapped(self) -> Array:
        try:
            file = np.memmap(self.path, mode="r")
        except (OSError, ValueError):
            file = None
        if file is None or file[-_CHECKSUM:].tobytes() != self.checksum:
            raise InputError(
                f"A worker finds no file at {self.path!r}, or another model there. Put a model of "
                "this size on storage that every worker sees under the same path."
            )
        return np.ndarray(self.shape, self.dtype, file, self.offset)


def _portable(rows: TrainingRows) -> dict[str, Any]:
    """The rows' arrays, each as its place in a saved file where it is large and has one."""
    arrays = {name: one for name, one in vars(rows).items() if isinstance(one, np.ndarray)}
    return {name: _place_of(array) or array for name, array in arrays.items()}


def _place_of(array: Array | None) -> _ArrayInFile | None:
    file: Any = array
    while isinstance(file, np.ndarray) and not isinstance(file, np.memmap):
        file = file.base
    mapped = isinstance(file, np.memmap) and file.nbytes > SHARED_BYTES
    if array is None or not mapped or not array.flags.c_contiguous:
        return None
    offset = array.ctypes.data - file.ctypes.data
    checksum = file[-_CHECKSUM:].tobytes()
    return _ArrayInFile(str(file.filename), checksum, offset, array.dtype.str, array.shape)
