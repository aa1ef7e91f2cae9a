"""How far a row lies from the training rows, against how far they usually lie from each other."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.knn.encoding.hashing import row_hashes, sample_rows
from assay.knn.results import Outlier
from assay.knn.voting.finder import NeighborFinder
from assay.knn.voting.predictor import Predictor
from assay.knn.voting.votes import entry_shares

_NEIGHBORS = 10
_SAMPLE = 5000
_LEAST_SCORE = 2.0


class Outliers:
    """Scores by the model's distance, less what tuning did to it.

    Weights, components and ranks all hide the very values that are looked for here.
    """

    def __init__(self, predictor: Predictor) -> None:
        plain, rows = predictor.space.plain(), replace(predictor.rows, clusters=None, weights=None)
        self._finder = NeighborFinder(plain, rows, predictor.finder.resources)
        self._k = min(_NEIGHBORS, max(1, len(rows) // 3))

    def scores(self, values: Array, units: Ints | None = None) -> Floats:
        return self._mean_distances(values, units) / self._usual

    def training_scores(self) -> Floats:
        rows = self._finder.rows
        return self.scores(rows.values, rows.units) if len(rows) > 1 else np.zeros(1)

    def listed(self) -> tuple[Outlier, ...]:
        """The training rows past Tukey's outer fence, and at least twice as remote as usual."""
        rows, space, scores = self._finder.rows, self._finder.space, self.training_scores()
        low, high = np.quantile(scores, [0.25, 0.75])
        fence = max(_LEAST_SCORE, high + 3 * (high - low))
        far = np.flatnonzero(scores > fence)
        values, blank = self._without_blanks(rows.values[far])
        if (gappy := blank.any(axis=1)).any():
            again = self.scores(values[gappy], rows.units[far[gappy]])
            scores[far[gappy]] = np.minimum(scores[far[gappy]], again)
        order = np.argsort(-scores[far], kind="stable")[: np.count_nonzero(scores[far] > fence)]
        far, values, blank = far[order], values[order], blank[order]
        _, nearest = self._finder.nearest(values, self._k, rows.units[far])
        outliers = []
        for index, own, unknown, around in zip(far.tolist(), values, blank, nearest, strict=True):
            at = int(np.where(unknown, -1, space.gaps(own, rows.values[around]).mean(0)).argmax())
            column, number = space.schema.columns[at], int(rows.numbers[index])
            score, value = float(scores[index]), column.cell(float(own[at]))
            outliers.append(Outlier(number, rows.id(index), score, column.name, value))
        return tuple(outliers)

    def _without_blanks(self, values: Array) -> tuple[Array, Bools]:
        """Each blank as in the row most like its own, so that no row is odd for what it lacks."""
        space, values = self._finder.space, values.copy()
        if (blank := space.schema.blanks(values) & space.schema.used).any():
            donors = sample_rows(space.schema, self._finder.rows, _SAMPLE, seed=0).values
            # Of equally near donors the first is taken, so their order is none of the table's.
            donors = donors[np.argsort(row_hashes(donors), kind="stable")]
            lacking = space.schema.blanks(donors)
            for at in np.flatnonzero(blank.any(axis=1)):
                gaps = space.gaps(values[at], donors)[:, ~blank[at]]
                unfit = lacking[:, blank[at]].sum(axis=1)
                best = np.lexsort((np.square(gaps).sum(axis=1), unfit))[0]
                values[at, blank[at]] = donors[best, blank[at]]
        return values, blank

    @cached_property
    def _usual(self) -> float:
        rows = self._finder.rows
        if len(rows) < 2:
            return 1.0
        some = sample_rows(self._finder.space.schema, rows, _SAMPLE, seed=0)
        mean_distances = self._mean_distances(some.values, some.units)
        apart = mean_distances[mean_distances > 0]
        return float(np.median(apart)) if len(apart) else 1.0

    def _mean_distances(self, values: Array, units: Ints | None) -> Floats:
        """The mean distance to the nearest rows."""
        reach = replace(self._finder.reach(self._k, listed=False), classes=False)
        means = np.empty(len(values))
        for part, queries in self._finder.batches(values, self._k, units):
            near = self._finder.find(queries, reach).settled()
            means[part] = np.bincount(
                near.owners, entry_shares(near, self._k) * near.entries.distances
            )
        return means
