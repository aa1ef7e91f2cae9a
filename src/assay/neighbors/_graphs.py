"""The graph of a table's own neighbours, in one call."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from assay.base.errors import InputError
from assay.base.text import listing
from assay.neighbors._unsupervised import NearestNeighbors


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """Each row's nearest rows, as a sparse matrix of ones or of distances.

    `X` is the rows, or an estimator that was fitted on them.

    >>> kneighbors_graph([[0], [1], [5]], 1, mode="distance").toarray()[2].tolist()
    [0.0, 4.0, 0.0]
    """
    model = _fitted(X, n_jobs, metric=metric, p=p, metric_params=metric_params)
    return model.kneighbors_graph(_queries(model, include_self, mode), n_neighbors, mode)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """Likewise for the rows at `radius` or nearer.

    >>> radius_neighbors_graph([[0], [1], [5]], 2).toarray()[0].tolist()
    [0.0, 1.0, 0.0]
    """
    model = _fitted(X, n_jobs, metric=metric, p=p, metric_params=metric_params)
    return model.radius_neighbors_graph(_queries(model, include_self, mode), radius, mode)


def _fitted(X: Any, n_jobs: int | None, **measure: Any) -> Any:
    if not (hasattr(X, "kneighbors") or hasattr(X, "radius_neighbors")):
        return NearestNeighbors(n_jobs=n_jobs, **measure).fit(X)
    check_is_fitted(X)
    for name, value in measure.items():
        if value != getattr(X, name):
            raise InputError(
                f"{name} is {listing([value])}, but the estimator has "
                f"{listing([getattr(X, name)])}. Give the same."
            )
    return X


def _queries(model: Any, include_self: bool | str, mode: str) -> Any:
    """None leaves each row out of its own search."""
    if include_self == "auto":
        include_self = mode == "connectivity"
    if not isinstance(include_self, bool | np.bool_):
        raise InputError(f"include_self must be True, False or 'auto', not {include_self!r}.")
    return model._fit_X if include_self else None
