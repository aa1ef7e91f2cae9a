"""Judging training rows under a distance that was learnt without their own targets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Generic, TypeVar

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.knn.encoding.rows import TrainingRows
from assay.knn.encoding.space import FeatureSpace
from assay.knn.voting.finder import NeighborFinder
from assay.knn.voting.neighborhood import Neighborhood, interleave
from assay.knn.voting.predictor import DepthSearch, Predictor, searching

FOLDS = 5
_NO_FOLD = -1

Space = TypeVar("Space", bound=FeatureSpace, covariant=True)
Learnt = TypeVar("Learnt", bound=FeatureSpace)


@dataclass(frozen=True, eq=False)
class CrossFit(Generic[Space]):
    """A model's space and, if it was learnt from some rows' targets, one `without` each fold."""

    space: Space
    # The rising units (see `TrainingRows.units`) that it was learnt from, and the fold of each.
    units: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    folds: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    without: Mapping[int, Space] = field(default_factory=dict)

    @staticmethod
    def of(
        space: Learnt, rows: TrainingRows, folds: Ints, without: Mapping[int, Learnt]
    ) -> CrossFit[Learnt]:
        units, first = np.unique(rows.units, return_index=True)
        return CrossFit(space, units, folds[first], without)

    def unseen(self, rows: TrainingRows, enough: int) -> TrainingRows:
        """The rows that the model's own space can judge, if they are enough, or else them all."""
        if not len(self.units):
            return rows
        apart = ~np.isin(rows.units, self.units)
        return rows.take(apart) if apart.sum() >= enough else rows

    def by_fold(self, asked: TrainingRows) -> Iterator[tuple[Ints, Space]]:
        """Positions among `asked`, with a space that knows nothing of those rows' targets."""
        folds, known = np.full(len(asked), _NO_FOLD), np.isin(asked.units, self.units)
        folds[known] = self.folds[np.searchsorted(self.units, asked.units[known])]
        for fold in np.unique(folds).tolist():
            yield np.flatnonzero(folds == fold), self.without.get(fold, self.space)

    def search(self, finder: NeighborFinder, held_out: TrainingRows, ties: str) -> DepthSearch:
        """Each held-out row's neighbours among the finder's rows, but for its own unit."""

        @cache
        def finder_in(space: FeatureSpace) -> NeighborFinder:
            return finder if space is finder.space else replace(finder, space=space)

        def find(which: Ints | slice, depth: int) -> Neighborhood:
            asked = held_out.take(which)
            pieces, slack = [], np.empty(len(asked))
            for where, space in self.by_fold(asked):
                queries = space.encode(asked.values[where], asked.units[where])
                pieces.append(
                    (where, searching(finder_in(space), queries, ties)(slice(None), depth))
                )
                slack[where] = queries.slack
            return interleave(pieces, slack)

        return find

    def predict(self, model: Predictor, held_out: TrainingRows) -> tuple[Floats, Floats]:
        """Likewise what the model, whose space this is, predicts for them, and its shares."""
        predictions = np.empty(len(held_out))
        shares = np.empty((len(held_out), len(model.schema.labels)))
        for where, space in self.by_fold(held_out):
            own = model
            if space is not model.space:
                own = replace(model, finder=replace(model.finder, space=space))
            asked = held_out.take(where)
            predictions[where], shares[where] = own.predict(asked.values, True, asked.units)
        return predictions, shares
