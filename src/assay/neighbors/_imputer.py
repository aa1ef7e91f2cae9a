"""Filling blanks from the nearest rows that have a value there."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import impute
from sklearn.utils.validation import FLOAT_DTYPES, check_is_fitted, validate_data

from assay.base.arrays import Array, Bools, Floats
from assay.neighbors._searchers import threads_for
from assay.search.rows import chunks

# Cells times neighbours that are looked up at once.
_MOST_DONORS = 1 << 23


class KNNImputer(impute.KNNImputer):  # type: ignore[misc]
    """Fill each blank with the mean of the `n_neighbors` nearest rows that have that column.

    Only the search differs from scikit-learn's class, which this extends. A `metric` that is a
    function is left to that class.

    >>> KNNImputer(n_neighbors=1).fit_transform([[0, 1], [9, 5], [8, np.nan]])[2].tolist()
    [8.0, 5.0]
    """

    def transform(self, X: ArrayLike) -> Any:
        """`X` with its blanks filled, less any column that was blank in every fitted row."""
        check_is_fitted(self)
        if callable(self.metric):
            return super().transform(X)
        is_number = isinstance(self.missing_values, Real) and not math.isnan(self.missing_values)
        rows = validate_data(
            self,
            X,
            dtype=FLOAT_DTYPES,
            force_writeable=True,
            ensure_all_finite=True if is_number else "allow-nan",
            copy=self.copy,
            reset=False,
        )
        blank = rows == self.missing_values if is_number else np.isnan(rows)
        indicator, valid = self._transform_indicator(blank), self._valid_mask
        fitted = np.where(self._mask_fit_X, np.nan, self._fit_X)
        gappy = np.flatnonzero((blank & valid).any(axis=1))
        k = min(self.n_neighbors, len(fitted))
        for part in chunks(blank[gappy], _MOST_DONORS // k):
            some = gappy[part]
            queries, wanted = np.where(blank[some], np.nan, rows[some]), blank[some] & valid
            owners, columns = np.nonzero(wanted)
            rows[some[owners], columns] = self._means(fitted, queries, wanted, k)
        if self.keep_empty_features:
            rows[:, ~valid] = 0
        kept = rows if self.keep_empty_features else rows[:, valid]
        return self._concatenate_indicator(kept, indicator)

    def _means(self, fitted: Array, queries: Array, wanted: Bools, k: int) -> Floats:
        from assay.search.donors import nearest_donors  # Loads Numba.

        donors = nearest_donors([fitted], queries, wanted, k, threads=threads_for(None))
        columns, found = np.nonzero(wanted)[1], donors.rows >= 0
        distances = np.where(found, donors.distances * np.sqrt(fitted.shape[1]), np.nan)
        weights = np.where(found, self._weights(distances), 0.0)
        values = np.where(found, fitted[donors.rows, columns[:, None]], 0.0)
        with np.errstate(invalid="ignore"):
            means: Floats = (weights * values).sum(axis=1) / weights.sum(axis=1)
        # A row that shares no column with any donor gets the column's mean.
        for column in np.unique(columns[~found[:, 0]]):
            usual = np.nanmean(fitted[:, column], dtype=np.float64)
            means[~found[:, 0] & (columns == column)] = usual
        return means

    def _weights(self, distances: Floats) -> Any:
        if callable(self.weights):
            return np.nan_to_num(self.weights(distances), nan=0.0, posinf=np.inf)
        if self.weights != "distance":
            return 1.0
        # Rows at distance 0 have the whole say.
        nearest = distances[:, :1]
        return np.divide(
            nearest, distances, out=np.ones(distances.shape), where=distances > nearest
        )
