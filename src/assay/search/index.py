"""The public face of exact search: checks, batches and threads."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.base.errors import InputError
from assay.base.threads import run_on_threads, thread_count
from assay.options.declaration import checked_value, choice
from assay.options.knn import INNER_PRODUCT
from assay.search import small
from assay.search.engines import Engine, Mutual, build, engine_name
from assay.search.rows import (
    NO_ROW,
    as_numbers,
    checked_distance,
    checked_rows,
    chunks,
    is_large_map,
)

ENGINES = ("auto", "screen", "tree", "scan")
_BATCH_VALUES = 1 << 20
_RADIUS_SLOTS = 1 << 22
_SMALLEST_SHARE = 16
_LARGEST_FACTOR = 1e140
# What measuring a row costs, and what building a screen costs for it, over screening it once.
_MEASURING_COST, _BUILDING_COST = 20, 1000
# A tree passes over the rows that are left out, until they are this many to each that is not.
_MOST_PASSED_OVER = 16
_MOST_GATHERED_FROM_FILE = 1 << 26


class Index:
    """Exact nearest neighbours among the rows of `X`.

    `distance` is euclidean, manhattan, chebyshev, minkowski (with `p`), cosine, hamming (the share
    of columns that differ) or inner_product (minus the product). Under cosine, a row of zeros is at
    distance 1 from every row. Where `mismatch`, one amount per column, is above 0, the column holds
    category codes, and two codes that differ are that far apart. Under cosine and inner_product a
    code stands for that amount along an axis of its own.

    With `copy=False` a C-ordered array or memory map is used where it lies, and must not change
    afterwards. `engine` (auto, screen, tree or scan) and `threads` affect only speed.

    >>> index = Index([[0, 0], [3, 4], [6, 8]])
    >>> distances, indices = index.query([[3, 3]], k=2)
    >>> distances.round(2).tolist(), indices.tolist()
    ([[1.0, 4.24]], [[1, 0]])
    """

    def __init__(
        self,
        X: ArrayLike,
        distance: str = "euclidean",
        *,
        p: float = 2.0,
        mismatch: ArrayLike | None = None,
        copy: bool = True,
        engine: str = "auto",
        threads: int | None = None,
    ) -> None:
        rows, size = checked_rows(X, "X", threads)
        if rows.size == 0:
            raise InputError(f"X needs at least one row and one column; its shape is {rows.shape}.")
        engine = checked_value("engine", engine, choice(*ENGINES))
        thread_count(threads)
        self._distance = checked_distance(distance, p, mismatch, rows.shape[1])
        self._check_size("X", size)
        self._rows = np.array(rows, order="C") if copy else np.ascontiguousarray(rows)
        self._wanted, self._threads, self._size = engine, threads, size
        self._name = engine_name(engine, self._rows, self._distance, size)
        self._built: Engine | small.SmallScan
        if engine == "auto" and small.allowance.covers(rows):
            self._built = small.SmallScan(self._rows, self._distance)
        else:
            self._built = self._compiled()

    @property
    def engine(self) -> str:
        """The engine in use: the one asked for, unless that cannot serve this search."""
        return self._name

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self._rows.shape[0], self._rows.shape[1]

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<Index of {rows:,} x {columns:,}, {self._distance.name}, {self._name} engine>"

    def __getstate__(self) -> dict[str, Any]:
        # An engine's layout suits one processor, so the receiver builds its own.
        distance = self._distance
        options = {"distance": distance.name, "p": distance.p, "mismatch": distance.mismatch}
        return {"X": self._rows, **options, "engine": self._wanted, "threads": self._threads}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Index.__init__(self, **state, copy=False)

    def query(
        self, Q: ArrayLike, k: int, *, among: ArrayLike | None = None
    ) -> tuple[Floats, NDArray[np.int64]]:
        """The distances and row numbers of each query's `k` nearest rows, as two arrays of
        shape (queries, k), ordered by distance and then row number.

        `among` has True for each row that may be an answer.

        >>> index = Index([[-1], [1], [5]])
        >>> index.query([[0]], k=2)[1].tolist()
        [[0, 1]]
        >>> index.query([[0]], k=2, among=[False, True, True])[1].tolist()
        [[1, 2]]
        """
        queries, mask = self._checked_queries(Q), self._checked_mask(among)
        if mask is None and self._are_the_rows(queries):
            return self._nearest_to_rows(_checked_k(k, len(self)))
        if mask is None:
            return self._nearest(queries, _checked_k(k, len(self)), np.full(len(queries), np.inf))
        k = _checked_k(k, int(np.count_nonzero(mask)), "rows for which among is True")
        if engine := self._gathering_engine(mask, len(queries)):
            chosen = np.flatnonzero(mask)
            distances, indices = self._of_rows(chosen, engine).query(queries, k)
            return distances, chosen[indices]
        return self._nearest(queries, k, np.full(len(queries), np.inf), mask)

    def query_self(self, k: int) -> tuple[Floats, NDArray[np.int64]]:
        """As `query`, for each row among the others. A row's duplicates are others too.

        >>> Index([[0], [0], [5]]).query_self(k=1)[1].tolist()
        [[1], [0], [0]]
        """
        k = _checked_k(k, len(self) - 1, "other rows")
        distances, indices = self._nearest_to_rows(k + 1)
        others = indices != np.arange(len(self))[:, None]
        # A row that is not among its own nearest has one too many.
        others[others.all(axis=1), -1] = False
        return distances[others].reshape(-1, k), indices[others].reshape(-1, k)

    def query_radius(
        self, Q: ArrayLike, radius: ArrayLike, *, among: ArrayLike | None = None
    ) -> tuple[Floats, NDArray[np.int64], NDArray[np.int64]]:
        """Every row at `radius` (one number, or one per query) or nearer, as flat distances and
        row numbers. Those of query i run from `offsets[i]` to `offsets[i + 1]`, nearest first.

        >>> distances, indices, offsets = Index([[0], [1], [5]]).query_radius([[1], [4]], 1)
        >>> indices.tolist(), offsets.tolist()
        ([1, 0, 2], [0, 2, 3])
        """
        queries, mask = self._checked_queries(Q), self._checked_mask(among)
        radii = _checked_radii(radius, len(queries), self._distance.name == INNER_PRODUCT)
        if mask is not None and not mask.any():
            return np.empty(0), np.empty(0, np.int64), np.zeros(len(queries) + 1, np.int64)
        if mask is not None and (engine := self._gathering_engine(mask, len(queries))):
            chosen = np.flatnonzero(mask)
            distances, indices, offsets = self._of_rows(chosen, engine).query_radius(queries, radii)
            return distances, chosen[indices], offsets
        found = self._within(queries, radii, mask)
        offsets = np.zeros(len(queries) + 1, np.int64)
        for which, counts, _, _ in found:
            offsets[which + 1] = counts
        np.cumsum(offsets, out=offsets)
        distances, indices = np.empty(offsets[-1]), np.empty(offsets[-1], np.int64)
        for which, counts, near, rows in found:
            shifts = offsets[which] - (np.cumsum(counts) - counts)
            places = np.repeat(shifts, counts) + np.arange(len(rows))
            distances[places], indices[places] = near, rows
        return distances, indices, offsets

    def pairwise(self, Q: ArrayLike) -> Floats:
        """The distance from each query to every row, in the order of the rows.

        >>> Index([[0], [5]]).pairwise([[1]]).tolist()
        [[1.0, 4.0]]
        """
        queries = np.array(self._checked_queries(Q), np.float64, order="C")
        if isinstance(engine := self._engine_for(len(queries)), small.SmallScan):
            return engine.pairwise(queries)

        from assay.search.exact import space_of
        from assay.search.scan import measure_all

        space, table = space_of(self._rows, self._distance), np.empty((len(queries), len(self)))
        parts = chunks(table, max(1, _BATCH_VALUES // self.shape[1]))
        run_on_threads(lambda at: measure_all(space, queries[at], table[at]), parts, self._threads)
        return table

    def _compiled(self) -> Engine:
        small.allowance.end()
        return build(self._name, self._rows, self._distance, self._size, self._threads)

    def _engine_for(self, queries: int) -> Engine | small.SmallScan:
        engine = self._built
        in_numpy = isinstance(engine, small.SmallScan)
        if in_numpy and not small.allowance.spend(self._rows, queries, self._distance):
            engine = self._built = self._compiled()
        return engine

    def _of_rows(self, chosen: Ints, engine: str) -> "Index":
        state: dict[str, Any] = {**self.__getstate__(), "X": self._rows[chosen], "engine": engine}
        return Index(**state, copy=False)

    def _checked_queries(self, values: ArrayLike) -> Array:
        queries, size = checked_rows(values, "Q", self._threads)
        self._check_size("Q", size)
        if queries.shape[1] != self.shape[1]:
            raise InputError(
                f"Q has {queries.shape[1]:,} columns, but the index has {self.shape[1]:,}. "
                "Give the same columns, in the same order."
            )
        return queries

    def _check_size(self, name: str, size: float) -> None:
        if self._distance.name == INNER_PRODUCT and size > _LARGEST_FACTOR:
            raise InputError(
                f"{name} has a value of {size:.3g}, and above {_LARGEST_FACTOR:g} an inner product "
                "may overflow. Scale the values down."
            )

    def _checked_mask(self, among: ArrayLike | None) -> Bools | None:
        mask = None if among is None else np.ascontiguousarray(among)
        if mask is not None and (mask.dtype != np.bool_ or mask.shape != (len(self),)):
            raise InputError(
                f"among must hold True or False for each of the {len(self):,} rows, not "
                f"{mask.dtype} of shape {mask.shape}."
            )
        return mask

    def _gathering_engine(self, mask: Bools, queries: int) -> str | None:
        """The engine for a copy of the chosen rows, or None if passing over the rest costs less."""
        if isinstance(self._built, small.SmallScan):
            return "auto"
        chosen = np.count_nonzero(mask)
        if is_large_map(self._rows) and chosen * self.shape[1] > _MOST_GATHERED_FROM_FILE:
            return None
        costs = {"scan": _MEASURING_COST * queries, self._wanted: _BUILDING_COST + queries}
        engine = min(costs, key=costs.__getitem__)
        if self._name == "screen":
            return engine if chosen * costs[engine] < len(self) * queries else None
        return engine if chosen * _MOST_PASSED_OVER < len(self) else None

    def _within(
        self, queries: Array, radii: Floats, mask: Bools | None
    ) -> list[tuple[Array, Array, Floats, Array]]:
        """Search with short lists, then again with longer ones for the queries that filled up."""
        found, waiting, k = [], np.arange(len(queries)), 32
        while len(waiting):
            k, unfinished = min(k, len(self)), []
            step = max(1, _RADIUS_SLOTS // max(k, self.shape[1]))
            for which in np.split(waiting, range(step, len(waiting), step)):
                distances, rows = self._nearest(queries[which], k, radii[which], mask)
                kept = rows < len(self)
                full = kept[:, -1] & (k < len(self))
                kept[full] = False
                found.append((which[~full], kept.sum(1)[~full], distances[kept], rows[kept]))
                unfinished.append(which[full])
            waiting, k = np.concatenate(unfinished), k * 8
        return found

    def _are_the_rows(self, queries: Array) -> bool:
        return queries.shape == self.shape and all(
            np.array_equal(queries[part], self._rows[part]) for part in chunks(queries)
        )

    def _nearest_to_rows(self, k: int) -> tuple[Floats, Array]:
        engine = self._engine_for(len(self))
        if isinstance(engine, Mutual) and (
            found := engine.mutual_search(self._rows, k, thread_count(self._threads))
        ):
            return found
        return self._search(engine, self._rows, k, np.full(len(self), np.inf), None)

    def _nearest(
        self, queries: Array, k: int, radii: Floats, mask: Bools | None = None
    ) -> tuple[Floats, Array]:
        return self._search(self._engine_for(len(queries)), queries, k, radii, mask)

    def _search(
        self,
        engine: Engine | small.SmallScan,
        queries: Array,
        k: int,
        radii: Floats,
        mask: Bools | None,
    ) -> tuple[Floats, Array]:
        if isinstance(engine, small.SmallScan):
            return engine.nearest(queries, k, radii)
        count, threads = len(queries), thread_count(self._threads)
        distances, indices = np.empty((count, k)), np.empty((count, k), np.int64)
        most = max(1, min(engine.batch, _BATCH_VALUES // max(k, self.shape[1])))
        rounds = max(1, math.ceil(count / (most * threads)))  # Each thread gets as many batches.
        size = min(most, max(_SMALLEST_SHARE, math.ceil(count / (rounds * threads))))
        order = self._by_locality(engine, queries) if count > size else np.arange(count)

        def search(start: int) -> None:
            which = order[start : start + size]
            near = np.repeat(radii[which], k).reshape(-1, k)
            rows = np.full(near.shape, NO_ROW, np.int64)
            asked = np.ascontiguousarray(queries[which], np.float64)
            engine.search(asked, near, rows, mask)
            distances[which], indices[which] = near, rows

        run_on_threads(search, range(0, count, size), threads)
        return distances, indices

    def _by_locality(self, engine: Engine, queries: Array) -> Array:
        """An order in which similar queries share a batch, and so the rows they read."""

        def locate(part: slice) -> Array:
            return engine.locality(np.ascontiguousarray(queries[part]))

        places = run_on_threads(locate, chunks(queries), self._threads)
        return np.argsort(np.concatenate(places))


def _checked_k(k: Any, rows: int, which: str = "rows to search") -> int:
    if isinstance(k, bool) or not isinstance(k, numbers.Integral) or int(k) < 1:
        raise InputError(f"k must be a whole number from 1 up, not {k!r}.")
    if int(k) > rows:
        raise InputError(f"k is {k:,}, but there are only {rows:,} {which}. Lower k.")
    return int(k)


def _checked_radii(radius: ArrayLike, count: int, signed: bool) -> Floats:
    radii = as_numbers(radius, "radius").astype(np.float64)
    if radii.shape not in ((), (count,)) or not (radii >= (-np.inf if signed else 0)).all():
        raise InputError(
            f"radius must be {'a number' if signed else '0 or more'}: one number, or one for each "
            f"of the {count:,} queries."
        )
    return np.broadcast_to(radii + 0.0, count)
