"""Finding neighbours: by an `Index` wherever one can serve, and else by blocks of distances."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import csr_array, issparse
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.neighbors import VALID_METRICS

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.text import listing
from assay.base.threads import thread_count
from assay.neighbors._found import Found
from assay.options.declaration import check_choice
from assay.options.knn import SEARCHED_DISTANCES
from assay.search.index import Index
from assay.search.rows import minkowski_name

_BLOCK = 1 << 22
_ALIASES = {
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "l1": "manhattan",
    "l2": "euclidean",
    "p": "minkowski",
    "sokalmichener": "rogerstanimoto",
}
_FOR_SPARSE = ("euclidean", "manhattan", "cosine", "precomputed")


def effective_metric(metric: Any, p: Any, params: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The metric and its parameters, with Minkowski's `p` folded in."""
    if not (callable(metric) or isinstance(metric, DistanceMetric)):
        check_choice("metric", metric, *sorted(set().union(*VALID_METRICS.values())))
    if metric not in ("minkowski", "p"):
        return metric, dict(params)
    params = {"p": p, "w": None} | params
    name = minkowski_name(params["p"])
    if params["w"] is None and name != "minkowski":
        return name, {}
    return "minkowski", params


def searcher(rows: Any, metric: Any, params: dict[str, Any], n_jobs: int | None) -> "Searcher":
    metric = _ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    params = {name: value for name, value in params.items() if value is not None}
    if issparse(rows) and isinstance(metric, str) and metric not in _FOR_SPARSE:
        raise InputError(
            f"metric={metric!r} cannot search sparse rows. Pass X.toarray(), or choose from "
            f"{listing(_FOR_SPARSE)}."
        )
    if metric == "precomputed" and rows.shape[0] != rows.shape[1]:
        raise InputError(f"Precomputed distances to fit on must be square, not {rows.shape}.")
    if not issparse(rows) and metric in SEARCHED_DISTANCES and set(params) <= {"p"}:
        power = params["p"] if metric == "minkowski" else 2
        return _Indexed(Index(rows, metric, p=power, copy=False, threads=threads_for(n_jobs)))
    if metric == "pyfunc" and "func" in params:
        metric = params.pop("func")
    if metric == "mahalanobis" and "V" in params:
        params["VI"] = np.linalg.inv(params.pop("V"))
    if metric != "precomputed":
        rows = rows if rows.dtype == np.bool_ and not issparse(rows) else rows.astype(np.float64)
    kind = _SparseEuclidean if metric == "euclidean" and issparse(rows) else _Blocked
    return kind(rows, metric, params, n_jobs)


def threads_for(n_jobs: int | None) -> int | None:
    if n_jobs is not None:
        return int(effective_n_jobs(n_jobs))
    # A worker of joblib is given its share of the cores in this variable.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(max(int(limit), 1), thread_count()) if limit.isdecimal() else None


def _blocks(rows: Any, width: int) -> Iterator[Any]:
    step = max(1, _BLOCK // width)
    return (rows[start : start + step] for start in range(0, rows.shape[0], step))


@dataclass(frozen=True, eq=False)
class _Indexed:
    index: Index

    def nearest(self, queries: Any, k: int) -> Found:
        if not issparse(queries):
            return Found.of_table(*self.index.query(queries, k))
        blocks = _blocks(queries, queries.shape[1])
        return Found.joined(self.nearest(block.toarray(), k) for block in blocks)

    def nearest_others(self, k: int) -> Found:
        return Found.of_table(*self.index.query_self(k))

    def within(self, queries: Any, radius: Floats) -> Found:
        if not issparse(queries):
            return Found(*self.index.query_radius(queries, radius))
        width = queries.shape[1]
        blocks = zip(_blocks(queries, width), _blocks(radius, width), strict=True)
        return Found.joined(self.within(block.toarray(), radii) for block, radii in blocks)


@dataclass(frozen=True, eq=False)
class _Blocked:
    rows: Any
    metric: Any
    params: dict[str, Any]
    n_jobs: int | None

    def nearest(self, queries: Any, k: int) -> Found:
        blocks = _blocks(queries, self.rows.shape[0])
        found = Found.joined(self._candidates(block, k, None).first(k) for block in blocks)
        counts = np.diff(found.offsets)
        if counts.min() < k:
            row = int(counts.argmin())
            raise InputError(
                f"Row {row + 1} of X has a known distance to {counts[row]:,} rows, and {k:,} are "
                "needed. Fill in its blank features or its row of the graph, or lower n_neighbors."
            )
        return found

    def nearest_others(self, k: int) -> Found:
        return self.nearest(self.rows, k + 1).without_selves().first(k)

    def within(self, queries: Any, radius: Floats) -> Found:
        width = self.rows.shape[0]
        blocks = zip(_blocks(queries, width), _blocks(radius, width), strict=True)
        parts = ((self._candidates(block, 0, radii), radii) for block, radii in blocks)
        return Found.joined(part.where(part.distances <= r[part.owners()]) for part, r in parts)

    def _candidates(self, queries: Any, k: int, radii: Floats | None) -> Found:
        """Each query's `k` nearest rows, or those within its radius, and perhaps some more."""
        if self.metric == "precomputed" and issparse(queries):
            owners = np.repeat(np.arange(queries.shape[0]), np.diff(queries.indptr))
            return Found.of_pairs(queries.shape[0], owners, queries.indices, queries.data)
        table = self._table(queries)
        limits = _kth_smallest(table, k) if radii is None else radii
        owners, indices = np.nonzero(table <= np.where(np.isnan(limits), np.inf, limits)[:, None])
        return Found.of_pairs(len(table), owners, indices, table[owners, indices])

    def _table(self, queries: Any) -> Any:
        if self.metric == "precomputed":
            return queries
        if issparse(queries) and not issparse(self.rows):
            queries = queries.toarray()
        if isinstance(self.metric, DistanceMetric):
            return self.metric.pairwise(queries, self.rows)
        return pairwise_distances(
            queries,
            self.rows,
            self.metric,
            n_jobs=self.n_jobs,
            ensure_all_finite=False,
            **self.params,
        )


class _SparseEuclidean(_Blocked):
    """Dot products lose digits, so they only say which rows deserve a direct distance."""

    @cached_property
    def _prepared(self) -> tuple[Any, Any, Floats]:
        rows = csr_array(self.rows)
        return rows, rows.T.tocsr(), rows.multiply(rows).sum(axis=1)

    def _candidates(self, queries: Any, k: int, radii: Floats | None) -> Found:
        rows, columns, sizes = self._prepared
        queries = csr_array(queries, dtype=np.float64)
        own = queries.multiply(queries).sum(axis=1)
        # Squared distances, less the query's own squared length.
        table = (-2 * queries @ columns).toarray()
        table += sizes
        # A sum of n products errs by at most n roundings of the two squared lengths.
        terms = int(max(np.diff(queries.indptr).max(), np.diff(rows.indptr).max())) + 4
        slack = 8 * terms * np.finfo(np.float64).eps * (own + sizes.max())
        limits = _kth_smallest(table, k) if radii is None else radii**2 - own
        owners, indices = np.nonzero(~(table > (limits + slack)[:, None]))
        pairs = zip(_blocks(owners, terms), _blocks(indices, terms), strict=True)
        squares = [(queries[one] - rows[other]).power(2).sum(axis=1) for one, other in pairs]
        return Found.of_pairs(len(own), owners, indices, np.sqrt(np.concatenate([[], *squares])))


def _kth_smallest(table: Floats, k: int) -> Floats:
    return np.partition(table, k - 1, axis=1)[:, k - 1]


Searcher = _Indexed | _Blocked
