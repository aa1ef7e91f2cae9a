"""The few facts about the scored columns from which their meaning follows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise

import numpy as np

from assay.base.arrays import Floats
from assay.base.findings import Finding
from assay.base.labels import Label, sorted_order
from assay.tables.batch import Batch, Output
from assay.tables.cells.columns import few_enough
from assay.tables.chunk import Place, Values
from assay.tables.label_sets import LabelSets
from assay.tables.request import Columns
from assay.tables.roles.decisions import Decisions
from assay.tables.roles.echoes import Echo, check_guessed_truth, echoes_in, shared_echoes

Counts = tuple[tuple[Label, int], ...]


@dataclass(frozen=True)
class ColumnFacts:
    name: str
    # How often each label occurs; None once they are too many to be classes.
    counts: Counts | None
    numeric: bool
    # These three say something only of a numeric column.
    whole: bool = True
    low: float = math.inf
    high: float = -math.inf
    first_text: Place | None = None

    @property
    def labels(self) -> list[Label]:
        return [label for label, _ in self.counts or ()]

    @property
    def fractional(self) -> bool:
        return self.numeric and not self.whole

    @property
    def within_unit(self) -> bool:
        return self.numeric and self.low >= 0 and self.high <= 1

    @classmethod
    def of(cls, values: Values) -> ColumnFacts:
        numbers, counts = values.numbers, None
        if values.codes is not None:
            if len(values.labels) == 2:
                second = int(np.count_nonzero(values.codes))
                tally = [len(values.codes) - second, second]
            else:
                tally = np.bincount(values.codes, minlength=len(values.labels)).tolist()
            pairs = zip(values.labels, tally, strict=True)
            counts = _added((label, n) for label, n in pairs if n and label is not None)
        if numbers is None:
            return cls(values.name, counts, False, first_text=values.first_text)
        if counts is not None:
            numbers = np.array([float(label) for label, _ in counts])
        whole = all(np.array_equal(x, np.floor(x)) for x in (numbers[:100], numbers))
        return cls(values.name, counts, True, whole, *_range(numbers))

    @classmethod
    def of_sets(cls, sets: LabelSets) -> ColumnFacts:
        """With no name, since the rules for one column's classes do not apply."""
        return cls("", _added(zip(sets.labels, sets.counts().tolist(), strict=True)), False)

    def merge(self, other: ColumnFacts) -> ColumnFacts:
        counts = None
        if self.counts is not None and other.counts is not None:
            counts = _added(self.counts + other.counts)
        if not (self.numeric and other.numeric):
            places = [place for place in (self.first_text, other.first_text) if place is not None]
            return ColumnFacts(self.name, counts, False, first_text=min(places, default=None))
        low, high = min(self.low, other.low), max(self.high, other.high)
        return ColumnFacts(self.name, counts, True, self.whole and other.whole, low, high)


_NO_TRUTH = ColumnFacts("", counts=None, numeric=True, whole=False)


def _range(numbers: Floats) -> tuple[float, float]:
    return float(numbers.min(initial=math.inf)), float(numbers.max(initial=-math.inf))


def _descend(scores: Sequence[Floats]) -> bool:
    # The first rows nearly always say no.
    looks = ((a[rows] >= b[rows]).all() for rows in np.s_[:100, :] for a, b in pairwise(scores))
    return len(scores) > 1 and all(looks)


def _added(pairs: Iterable[tuple[Label, int]]) -> Counts | None:
    totals: dict[Label, int] = {}
    # Booleans come last, so that 1 is the spelling kept wherever TRUE occurs too.
    for label, count in sorted(pairs, key=lambda pair: isinstance(pair[0], bool)):
        totals[label] = totals.get(label, 0) + count
    if not few_enough(list(totals)):
        return None
    return tuple((label, totals[label]) for label in sorted_order(totals))


@dataclass(frozen=True)
class ModelFacts:
    pred: ColumnFacts | None
    scores: tuple[ColumnFacts, ...]
    # Rows where the prediction is the very number of the truth; None unless both are whole.
    hits: int | None = None
    # How far the scores of a row are from adding up to 1, at most.
    off_one: float = 0.0
    # The sum of the gaps between truth and prediction, wherever `hits` are counted.
    gaps: float = 0.0
    # The least and the greatest sum of a row's scores, where it has several.
    sums: tuple[float, float] | None = None
    # The columns that may be its predictions, if every batch had them.
    spares: tuple[ColumnFacts, ...] = ()
    # For those and for the prediction, by name.
    decisions: Mapping[str, Decisions] = field(default_factory=dict, compare=False)
    # The further columns that every batch had, by their options.
    further: tuple[str, ...] = ()
    # Whether it has several scores, and in no row is one above the one before it.
    descending: bool = False

    @classmethod
    def of(cls, output: Output, truth: Values, whole_truth: bool) -> ModelFacts:
        pred = None if output.pred is None else ColumnFacts.of(output.pred)
        if output.sets and output.sets.pred is not None:
            pred = ColumnFacts.of_sets(output.sets.pred)
        hits, gaps = None, 0.0
        if output.pred and pred and whole_truth and pred.numeric and pred.whole:
            with np.errstate(over="ignore"):
                apart = np.asarray(output.pred.numbers) - np.asarray(truth.numbers)
                hits = len(apart) - int(np.count_nonzero(apart != 0))
                gaps = float(np.abs(apart, out=apart).sum())
        scores = tuple(
            ColumnFacts(name, None, True, False, *_range(numbers))
            for name, numbers in output.scores.items()
        )
        off_one, sums = 0.0, None
        if len(scores) > 1:
            with np.errstate(over="ignore"):
                sums = _range(reduce(np.add, output.scores.values()))
            off_one = max(0.0, 1 - sums[0], sums[1] - 1)
        decisions = {
            said.name: Decisions.of(said, truth, list(output.scores.values()))
            for said in (output.pred, *output.spares.values())
            if scores and said and said.codes is not None and truth.codes is not None
        }
        spares = tuple(map(ColumnFacts.of, output.spares.values()))
        further, descending = tuple(output.further), _descend(list(output.scores.values()))
        return cls(pred, scores, hits, off_one, gaps, sums, spares, decisions, further, descending)

    def merge(self, other: ModelFacts) -> ModelFacts:
        ours, theirs, spares = self.sums, other.sums, {each.name: each for each in other.spares}
        return ModelFacts(
            self.pred.merge(other.pred) if self.pred and other.pred else None,
            tuple(a.merge(b) for a, b in zip(self.scores, other.scores, strict=True)),
            None if self.hits is None or other.hits is None else self.hits + other.hits,
            max(self.off_one, other.off_one),
            0.0 if self.hits is None or other.hits is None else self.gaps + other.gaps,
            (min(ours[0], theirs[0]), max(ours[1], theirs[1])) if ours and theirs else None,
            tuple(each.merge(spares[each.name]) for each in self.spares if each.name in spares),
            {
                name: each.merge(other.decisions[name])
                for name, each in self.decisions.items()
                if name in other.decisions
            },
            tuple(name for name in self.further if name in other.further),
            self.descending and other.descending,
        )


@dataclass(frozen=True)
class Survey:
    """`merge` is commutative and associative, and batches merge to the survey of the whole."""

    rows: int
    truth: ColumnFacts
    models: tuple[ModelFacts, ...]
    any_weight: bool = True
    echoes: tuple[Echo, ...] = ()

    @classmethod
    def of(cls, batch: Batch) -> Survey:
        truth = ColumnFacts.of(batch.truth) if batch.truth.name else _NO_TRUTH
        if batch.outputs and (sets := batch.outputs[0].sets):
            truth = ColumnFacts.of_sets(sets.truth)
        rows = len(batch.row_numbers)
        whole = truth.numeric and truth.whole
        models = tuple(ModelFacts.of(output, batch.truth, whole) for output in batch.outputs)
        any_weight = bool(rows if batch.weights is None else batch.weights.any())
        return cls(rows, truth, models, any_weight, echoes_in(batch))

    def merge(self, other: Survey) -> Survey:
        truth, echoes = self.truth.merge(other.truth), shared_echoes(self.echoes, other.echoes)
        return Survey(
            self.rows + other.rows,
            truth,
            tuple(a.merge(b) for a, b in zip(self.models, other.models, strict=True)),
            self.any_weight or other.any_weight,
            tuple(each for each in echoes if truth.counts is not None or each.kind == "copy"),
        )

    def doubts_of_truth(self, columns: Columns) -> tuple[Finding, ...]:
        """For the whole input alone, since any later row may clear a guessed truth."""
        measured = self.truth.fractional and len(self.truth.labels) not in (1, 2)
        return check_guessed_truth(columns, self.echoes, self.rows, measured)
