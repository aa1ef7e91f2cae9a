"""What the estimators share: fitting a search, and the two ways to query it."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from assay.base.arrays import Array, Floats
from assay.base.errors import InputError
from assay.base.text import listing
from assay.neighbors._found import Found
from assay.neighbors._searchers import effective_metric, searcher
from assay.options.declaration import check_choice
from assay.search.rows import minkowski_name


class Neighbors(BaseEstimator):  # type: ignore[misc]
    def _keep(self, parameters: dict[str, Any]) -> None:
        """Store a constructor's parameters, given its `locals()`."""
        for name, value in parameters.items():
            if name != "self":
                setattr(self, name, value)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        tags.target_tags.multi_output = True
        return tags

    def _checked(self, X: Any, *y: Any, **options: Any) -> Any:
        finite = "allow-nan" if self.metric == "nan_euclidean" else True
        checked = validate_data(
            self, X, *y, accept_sparse="csr", ensure_all_finite=finite, **options
        )
        if self.metric == "precomputed":
            check_non_negative(checked[0] if y else checked, "metric='precomputed'")
        return checked

    def _fit(self, rows: Any) -> Self:
        self._check_parameters()
        metric, params = effective_metric(self.metric, self.p, self.metric_params or {})
        # A later change to the caller's array would go unnoticed by the index.
        self._fit_X = rows if metric == "precomputed" else _copied(rows)
        self._searcher = searcher(self._fit_X, metric, params, self.n_jobs)
        self.effective_metric_, self.effective_metric_params_ = metric, params
        self.n_samples_fit_ = rows.shape[0]
        return self

    def _check_parameters(self) -> None:
        given = vars(self)
        check_choice("algorithm", self.algorithm, "auto", "ball_tree", "kd_tree", "brute")
        check_choice("mode", given.get("mode", "distance"), "connectivity", "distance")
        if not callable(given.get("weights")):
            check_choice("weights", given.get("weights"), "uniform", "distance", None)
        _check_count("leaf_size", self.leaf_size)
        if given.get("n_neighbors") is not None:
            _check_count("n_neighbors", self.n_neighbors)
        if given.get("radius") is not None:
            _radii(self.radius, 1)
        if self.p is not None:
            minkowski_name(self.p)  # Refuses a bad power, whatever the metric.
        if not isinstance(self.n_jobs, Integral | None) or self.n_jobs == 0:
            raise InputError(f"n_jobs must be None or a whole number but 0, not {self.n_jobs!r}.")
        if not isinstance(self.metric_params, dict | None):
            raise InputError(f"metric_params must be a dict, not {listing([self.metric_params])}.")
        if self.p is not None and "p" in (self.metric_params or {}):
            warnings.warn("The p in metric_params overrides p.", SyntaxWarning, stacklevel=4)

    def _queries(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._fit_X if X is None else self._checked(X, reset=False)

    def _weighted_neighbors(self, X: Any) -> tuple[Found, Floats]:
        """The neighbours that a prediction rests on, and the weight of each."""
        found: Found = self._found(X)
        if self.weights == "distance":
            return found, found.inverse_distances()
        if not callable(self.weights):
            return found, np.ones(len(found.indices))
        given = self.weights(self._by_query(found, found.distances))
        if list(map(np.size, given)) != np.diff(found.offsets).tolist():
            raise InputError("The weights function must return one weight for each distance.")
        return found, np.concatenate(list(given)).astype(np.float64)


def _copied(rows: Any) -> Any:
    return rows.copy() if issparse(rows) else np.array(rows, order="C")


def _check_count(name: str, value: Any) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise InputError(f"{name} must be a whole number from 1 up, not {listing([value])}.")


def _radii(radius: Any, queries: int) -> Floats:
    radii = np.asarray(radius)
    if (
        radii.dtype.kind not in "iuf"
        or radii.shape not in ((), (queries,))
        or not (radii >= 0).all()
    ):
        raise InputError(f"radius must be a number of 0 or more, not {listing([radius])}.")
    return np.broadcast_to(radii.astype(np.float64), queries)


class ByCount(Neighbors):
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _nearest(self, X: Any, n_neighbors: int | None = None) -> Found:
        queries = self._queries(X)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        _check_count("n_neighbors", k)
        if k > (self.n_samples_fit_ - 1 if X is None else self.n_samples_fit_):
            left_out = ", each left out of its own search" if X is None else ""
            raise InputError(
                f"n_neighbors is {k:,}, but the model was fitted on n_samples = "
                f"{self.n_samples_fit_:,} rows{left_out}. Lower n_neighbors."
            )
        if X is None:
            return self._searcher.nearest_others(k)
        return self._searcher.nearest(queries, k)

    def _found(self, X: Any) -> Found:
        return self._nearest(X)

    def _by_query(self, found: Found, values: Array) -> Array:
        return values.reshape(found.queries, -1)

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """The distances and row numbers of each query's nearest rows; ties go to the earlier row.

        Without `X`, the queries are the fitted rows, each left out of its own search.

        >>> from assay.neighbors import NearestNeighbors
        >>> NearestNeighbors(n_neighbors=1).fit([[0], [1], [5]]).kneighbors()[1].tolist()
        [[1], [0], [1]]
        """
        found = self._nearest(X, n_neighbors)
        distances, indices = (values.reshape(found.queries, -1) for values in found[:2])
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        mode: str = "connectivity",
    ) -> Any:
        """`kneighbors` as a sparse matrix of ones or, with `mode="distance"`, of distances.

        >>> from assay.neighbors import NearestNeighbors
        >>> model = NearestNeighbors(n_neighbors=1).fit([[0], [5]])
        >>> model.kneighbors_graph([[4]]).toarray().tolist()
        [[0.0, 1.0]]
        """
        return self._nearest(X, n_neighbors).graph(mode, self.n_samples_fit_)


class ByRadius(Neighbors):
    def _within(self, X: Any, radius: ArrayLike | None = None) -> Found:
        queries = self._queries(X)
        radii = _radii(self.radius if radius is None else radius, queries.shape[0])
        found = self._searcher.within(queries, radii)
        return found.without_selves() if X is None else found

    def _found(self, X: Any) -> Found:
        return self._within(X)

    def _by_query(self, found: Found, values: Array) -> Array:
        return found.ragged(values)

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """For each query, the distances and row numbers of the rows at `radius` or nearer.

        They are always sorted, nearest first.

        >>> from assay.neighbors import NearestNeighbors
        >>> NearestNeighbors(radius=2).fit([[0], [1], [5]]).radius_neighbors([[2]])[1][0].tolist()
        [1, 0]
        """
        found = self._within(X, radius)
        indices = found.ragged(found.indices)
        return (found.ragged(found.distances), indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a sparse matrix of ones or, with `mode="distance"`, of distances.

        >>> from assay.neighbors import NearestNeighbors
        >>> NearestNeighbors().fit([[0], [5]]).radius_neighbors_graph([[4]]).toarray().tolist()
        [[0.0, 1.0]]
        """
        return self._within(X, radius).graph(mode, self.n_samples_fit_)
