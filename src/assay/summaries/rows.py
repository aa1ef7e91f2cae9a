"""Rows whose meaning is settled: class indexes or numbers, and scores by class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from assay.base.arrays import Floats, Hashes, Ints
from assay.base.hashing import mix_in_place
from assay.base.labels import Label
from assay.base.score_map import ScoreMap
from assay.summaries.losses import Probabilities
from assay.tables import RankedLists, SetPair, Tie, Values, join_ids, join_ties, take_ids

# Among a model's further columns, and the parts of its summary.
HELD_OUT = "held out"


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's output. With two classes, `scores` holds the positive class alone."""

    pred: NDArray[Any] | None
    scores: Mapping[Label, Floats] = field(default_factory=dict)
    probabilities: bool = False
    # Whatever else a task keeps of it, by name. Each has one number for each row, or several.
    further: Mapping[str, Floats] = field(default_factory=dict)
    # Where each row is a query.
    lists: RankedLists | None = None
    # Where each row has a set of labels: those, true and predicted, under the rows' `labels`.
    sets: SetPair | None = None

    def take(self, index: Ints) -> Predictions:
        pred = None if self.pred is None else self.pred[index]
        scores, further = _taken(self.scores, index), _taken(self.further, index)
        lists = None if self.lists is None else self.lists.take(index)
        sets = self.sets and self.sets.take(index)
        return Predictions(pred, scores, self.probabilities, further, lists, sets)

    def relabelled(self, labels: tuple[Label, ...], codes: Ints) -> Predictions:
        pred = None if self.pred is None else codes[self.pred]
        return replace(self, pred=pred, sets=self.sets and self.sets.under(labels))

    def through(self, score_map: ScoreMap) -> Predictions:
        """With no predicted classes, since a threshold on these scores now decides."""
        scores = {label: score_map(each) for label, each in self.scores.items()}
        return Predictions(None, scores, score_map.gives_probabilities)

    @property
    def held_out(self) -> Predictions:
        """With the probabilities that a calibration on the other rows gives, if it has those."""
        if HELD_OUT not in self.further:
            return self
        return Predictions(None, dict.fromkeys(self.scores, self.further[HELD_OUT]), True)


@dataclass(frozen=True, eq=False)
class Rows:
    """`truth` and each `pred` index `labels`, or are numbers where there are no labels.

    Where a task has no truth, that array has no columns.
    """

    labels: tuple[Label, ...]
    truth: NDArray[Any]
    models: tuple[Predictions, ...]
    row_numbers: Ints
    parts: Ints
    weights: Floats | None = None
    clusters: Hashes | None = None
    ids: Sequence[Label] | None = None
    by: tuple[Values, ...] = ()
    others: tuple[Values, ...] = ()
    ties: tuple[Tie, ...] = ()
    # As a model's, for what belongs to no one model.
    further: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def positions(self) -> Hashes:
        """A hash of where each row stands in the input."""
        places = np.left_shift(self.parts, 40, dtype=np.int64)
        places += self.row_numbers
        return mix_in_place(places.view(np.uint64))

    def probabilities(self, model: Predictions) -> Probabilities:
        codes = places(list(model.scores), self.labels).tolist()
        return Probabilities(self.truth, dict(zip(codes, model.scores.values(), strict=True)))

    def scored_only(self) -> Rows:
        if self.ids is None and not self.by and not self.others and not self.ties:
            return self
        return replace(self, ids=None, by=(), others=(), ties=())

    def take(self, index: Ints) -> Rows:
        def taken(array: NDArray[Any] | None) -> NDArray[Any] | None:
            return None if array is None else array.take(index)

        def column(values: Values) -> Values:
            return Values(values.name, values.labels, taken(values.codes), taken(values.numbers))

        return Rows(
            self.labels,
            self.truth[index],
            tuple(model.take(index) for model in self.models),
            self.row_numbers[index],
            self.parts[index],
            taken(self.weights),
            taken(self.clusters),
            None if self.ids is None else take_ids(self.ids, index),
            tuple(map(column, self.by)),
            tuple(map(column, self.others)),
            tuple(tie.take(index) for tie in self.ties),
            _taken(self.further, index),
        )

    def relabelled(self, labels: tuple[Label, ...]) -> Rows:
        if not labels or labels == self.labels:
            return replace(self, labels=labels)
        codes = places(self.labels, labels)
        models = tuple(model.relabelled(labels, codes) for model in self.models)
        truth = codes[self.truth] if self.truth.size else self.truth
        return replace(self, labels=labels, truth=truth, models=models)

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        if len(parts) == 1:
            return parts[0]
        labels = union([part.labels for part in parts])
        parts = [part.relabelled(labels) for part in parts]
        models = tuple(
            Predictions(
                _end_to_end([m.pred for m in same]),
                {c: np.concatenate([m.scores[c] for m in same]) for c in same[0].scores},
                all(m.probabilities for m in same),
                _joined_further([m.further for m in same]),
                _joined_lists([m.lists for m in same]),
                same[0].sets and SetPair.joined([m.sets for m in same if m.sets]),
            )
            for same in zip(*(part.models for part in parts), strict=True)
        )
        ids = [part.ids for part in parts if part.ids is not None]
        return cls(
            labels,
            np.concatenate([part.truth for part in parts]),
            models,
            np.concatenate([part.row_numbers for part in parts]),
            np.concatenate([part.parts for part in parts]),
            _end_to_end([part.weights for part in parts]),
            _end_to_end([part.clusters for part in parts]),
            join_ids(ids) if len(ids) == len(parts) else None,
            tuple(map(_joined_values, zip(*(part.by for part in parts), strict=True))),
            tuple(map(_joined_values, zip(*(part.others for part in parts), strict=True))),
            join_ties([part.ties for part in parts], [len(part) for part in parts]),
            _joined_further([part.further for part in parts]),
        )


Name = TypeVar("Name")


def union(groups: Sequence[Sequence[Name]]) -> tuple[Name, ...]:
    return tuple(dict.fromkeys(label for group in groups for label in group))


def places(labels: Sequence[Name], among: Sequence[Name]) -> Ints:
    """Where each label stands among the others; -1 for one that no row has and they lack."""
    place = {label: index for index, label in enumerate(among)}
    return np.array([place.get(label, -1) for label in labels], dtype=np.int64)


def _taken(columns: Mapping[Name, Floats], index: Ints) -> dict[Name, Floats]:
    return {name: column[index] for name, column in columns.items()}


def _joined_further(parts: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
    """What some rows do not have, the whole does not have."""
    shared = (name for name in parts[0] if all(name in part for part in parts))
    return {name: np.concatenate([part[name] for part in parts]) for name in shared}


def _joined_lists(parts: Sequence[RankedLists | None]) -> RankedLists | None:
    present = [part for part in parts if part is not None]
    return RankedLists.joined(present) if present else None


def _end_to_end(arrays: Sequence[NDArray[Any] | None]) -> NDArray[Any] | None:
    present = [array for array in arrays if array is not None]
    return np.concatenate(present) if len(present) == len(arrays) else None


def _joined_values(parts: Sequence[Values]) -> Values:
    labels = union([part.labels for part in parts])
    codes = [None if p.codes is None else places(p.labels, labels)[p.codes] for p in parts]
    numbers = _end_to_end([part.numbers for part in parts])
    return Values(parts[0].name, labels, _end_to_end(codes), numbers)
