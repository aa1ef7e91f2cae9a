"""How far a row lies from the training rows, against how far they usually lie from each other."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from assay.base.arrays import Array, Floats, Ints
from assay.knn.encoding.hashing import sample_rows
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
        far = np.flatnonzero(scores > max(_LEAST_SCORE, high + 3 * (high - low)))
        far = far[np.argsort(-scores[far], kind="stable")]
        _, nearest = self._finder.nearest(rows.values[far], self._k, rows.units[far])
        outliers = []
        for index, around in zip(far.tolist(), nearest, strict=True):
            at = int(space.gaps(rows.values[index], rows.values[around]).mean(axis=0).argmax())
            column, number = space.schema.columns[at], int(rows.numbers[index])
            score, value = float(scores[index]), column.cell(float(rows.values[index, at]))
            outliers.append(Outlier(number, rows.id(index), score, column.name, value))
        return tuple(outliers)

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
