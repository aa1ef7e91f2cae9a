"""The local outlier factor: how much sparser a row's surroundings are than its neighbours'."""

import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError
from assay.base.text import listing
from assay.neighbors._base import ByCount

# scikit-learn's constants: the score that divides outliers from the rest, what keeps the density
# of duplicates finite, and the score that only duplicates give.
_USUAL_OFFSET, _LEAST_REACH, _ABSURD = -1.5, 1e-10, -1e7


def _only_with(novelty: bool) -> Any:
    def check(self: "LocalOutlierFactor") -> bool:
        if bool(self.novelty) != novelty:
            raise AttributeError(
                f"This method is not available when novelty={self.novelty}. Use fit_predict for "
                "the fitted rows, with novelty=False, and predict for new rows, with novelty=True."
            )
        return True

    return available_if(check)


class LocalOutlierFactor(OutlierMixin, ByCount):  # type: ignore[misc]
    """Find outliers among the fitted rows or, with `novelty=True`, among new rows.

    `contamination` is the share of the fitted rows to call outliers. The other parameters are those
    of `KNeighborsClassifier`.

    >>> LocalOutlierFactor(2).fit_predict([[0], [1], [2], [3], [50]]).tolist()
    [1, 1, 1, 1, -1]
    """

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        contamination: float | str = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Score the rows `X`, in `negative_outlier_factor_`. `y` is ignored."""
        self._fit(self._checked(X))
        if self.n_neighbors > self.n_samples_fit_:
            warnings.warn(
                f"n_neighbors is {self.n_neighbors:,}, but there are only {self.n_samples_fit_:,} "
                "rows, so all the others are each row's neighbours.",
                stacklevel=2,
            )
        self.n_neighbors_ = max(1, min(self.n_neighbors, self.n_samples_fit_ - 1))
        distances, rows = self.kneighbors(None, self.n_neighbors_)
        self._reaches = distances[:, -1].copy()
        self._densities = self._density(distances, rows)
        self.negative_outlier_factor_ = scores = self._scores(distances, rows, self._fit_X)
        self.offset_ = _USUAL_OFFSET
        if self.contamination != "auto":
            self.offset_ = np.percentile(scores, 100.0 * self.contamination)
        if scores.min() < _ABSURD and not self.novelty:
            warnings.warn(
                "Duplicate values are leading to incorrect results: some rows have more duplicates "
                "than n_neighbors. Raise it.",
                stacklevel=2,
            )
        return self

    @_only_with(novelty=False)  # type: ignore[untyped-decorator]
    def fit_predict(self, X: ArrayLike, y: object = None) -> Ints:
        """-1 for each outlier among the rows `X`, and 1 for the rest."""
        return self.fit(X)._signs(None)

    @_only_with(novelty=True)  # type: ignore[untyped-decorator]
    def predict(self, X: ArrayLike | None = None) -> Ints:
        """-1 for each new row that is an outlier, and 1 for the rest."""
        return self._signs(X)

    @_only_with(novelty=True)  # type: ignore[untyped-decorator]
    def decision_function(self, X: ArrayLike) -> Floats:
        """`score_samples`, shifted so that outliers are below 0."""
        return np.asarray(self.score_samples(X) - self.offset_)

    @_only_with(novelty=True)  # type: ignore[untyped-decorator]
    def score_samples(self, X: ArrayLike) -> Floats:
        """Minus each new row's local outlier factor: about -1 is ordinary, and lower is odder."""
        queries = self._queries(X)
        found = self._searcher.nearest(queries, self.n_neighbors_)
        shape = (found.queries, -1)
        return self._scores(found.distances.reshape(shape), found.indices.reshape(shape), queries)

    def _signs(self, X: ArrayLike | None) -> Ints:
        check_is_fitted(self)
        scores = self.negative_outlier_factor_ if X is None else self.score_samples(X)
        return np.where(scores < self.offset_, -1, 1)

    def _density(self, distances: Floats, rows: Ints) -> Floats:
        reaches = np.maximum(distances, self._reaches[rows])
        return np.asarray(1 / (reaches.mean(axis=1) + _LEAST_REACH))

    def _scores(self, distances: Floats, rows: Ints, given: Any) -> Floats:
        scores = -(self._densities[rows] / self._density(distances, rows)[:, None]).mean(axis=1)
        is_single = given.dtype == self._fit_X.dtype == np.float32
        return np.asarray(scores, np.float32 if is_single else np.float64)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        share = self.contamination
        if not (0 < float(share) <= 0.5 if isinstance(share, Real) else share == "auto"):
            raise InputError(
                f"contamination must be 'auto', or above 0 and up to 0.5, not {listing([share])}."
            )
        if not isinstance(self.novelty, bool | np.bool_):
            raise InputError(f"novelty must be True or False, not {listing([self.novelty])}.")
        if self.n_neighbors is None:
            raise InputError("n_neighbors must be a whole number from 1 up, not None.")
