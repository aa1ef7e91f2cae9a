"""Which rows each model of a cross-validation is fitted on, and which it predicts."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError
from assay.base.numbers import count
from assay.options.declaration import checked_value, whole_number


class Fold(NamedTuple):
    training: Ints
    unseen: Ints


@dataclass(frozen=True)
class Splitting:
    """Classes and clusters are codes."""

    rows: int
    classes: Ints | None
    clusters: Ints | None
    times: Floats | None

    def folds(self, given: Any, seed: int, features: Any) -> tuple[list[Fold], str]:
        """The folds, and how they were made, in words. `given` is a number or a splitter."""
        if hasattr(given, "split") and not isinstance(given, str):
            return self._own(given, features), f"by {type(given).__name__}"
        size = checked_value("folds", given, whole_number(2))
        units = self.rows if self.clusters is None else len(np.unique(self.clusters))
        if units < size + (self.times is not None):
            noun = "rows" if self.clusters is None else "clusters"
            raise InputError(f"{count(units)} {noun} are too few for {size} folds. Lower folds=.")
        whole = "" if self.clusters is None else ", with each cluster kept whole"
        if self.times is not None:
            return self._forward(size, self.times), f"forward in time{whole}"
        # Stratifying takes one class with a row for each fold.
        stratified = self.classes is not None and np.bincount(self.classes).max() >= size
        kind = "Stratified" * bool(stratified) + "Group" * (self.clusters is not None)
        splitter = getattr(model_selection, f"{kind}KFold")(size, shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            # The report itself says when a class is rare.
            warnings.filterwarnings("ignore", "The least populated class")
            made = splitter.split(np.empty(self.rows), self.classes, self.clusters)
            folds = [Fold(*each) for each in made if len(each[1])]
        return folds, ("stratified by class" if stratified else "at random") + whole

    def _forward(self, size: int, times: Floats) -> list[Fold]:
        """Rows of one time stay together, and no model is fitted on a cluster that it predicts."""
        order = np.sort(times)
        starts = [
            order[later[0]] for _, later in model_selection.TimeSeriesSplit(size).split(order)
        ]
        starts = sorted(set(starts) - {order[0]})
        folds = []
        for start, end in zip(starts, [*starts[1:], np.inf], strict=False):
            unseen, earlier = (times >= start) & (times < end), times < start
            if self.clusters is not None:
                earlier &= ~np.isin(self.clusters, self.clusters[unseen])
            if not earlier.any():
                raise InputError(
                    "Every cluster recurs later, so keeping them whole leaves no row to fit on. To "
                    "judge it on the same clusters' later rows, leave out cluster=."
                )
            folds.append(Fold(np.flatnonzero(earlier), np.flatnonzero(unseen)))
        if len(folds) < 2:
            raise InputError("The rows have too few distinct times to run forward. Check time=.")
        return folds

    def _own(self, splitter: Any, features: Any) -> list[Fold]:
        folds = [Fold(*each) for each in splitter.split(features, self.classes, self.clusters)]
        if len(folds) < 2 or np.bincount(np.concatenate([f.unseen for f in folds])).max() > 1:
            raise InputError(
                "folds= must make two folds or more, and predict no row twice. Give a number, or a "
                "splitter such as KFold."
            )
        units = np.arange(self.rows) if self.clusters is None else self.clusters
        for fold in folds:
            if np.isin(units[fold.unseen], units[fold.training]).any():
                raise InputError(
                    "folds= fits on a row or a cluster that it also predicts. Give a number, or a "
                    "splitter such as GroupKFold."
                )
            if (
                self.times is not None
                and self.times[fold.training].max() > self.times[fold.unseen].min()
            ):
                raise InputError("folds= fits on rows later than it predicts. Give a number.")
        return folds
