"""All that is kept of the rows: summaries of the whole and of each subgroup, and a few rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.evaluation.plan import Plan
from assay.evaluation.subgroups import Levels, check_subgroups
from assay.summaries.rows import Rows, Said
from assay.summaries.summarise import probability_losses, summarise
from assay.summaries.summary import EXACT_ENTRIES, Summary
from assay.summaries.units import UNFOLDED
from assay.tables import Batch, Label

# A worksheet's worth of rows is kept whole. Of more, an even sample is kept.
KEPT_ROWS = 2**20 - 1
SAMPLED_ROWS = 50_000
WORST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Digest:
    """Merging is exact for every summary, whatever the split and the order."""

    whole: Summary
    groups: Mapping[str, Mapping[Label | None, Summary]]
    sample: Rows
    # The worst rows of each model.
    worst: tuple[Rows, ...]
    part_names: Mapping[int, str]

    @property
    def complete(self) -> bool:
        return len(self.sample) == self.whole.rows

    @classmethod
    def of(cls, batches: Sequence[Batch], plan: Plan, like: Digest | None = None) -> Digest:
        """`like` is a digest that this one will join, and need be no finer than."""
        rows = Rows.joined([plan.rows(batch) for batch in batches])

        def summary(part: Rows, twin: Summary | None) -> Summary:
            bits = twin.units.bits if twin and twin.units else UNFOLDED
            return summarise(part, plan.design, twin.cut if twin else 0, bits)

        scored, groups = rows.scored_only(), {}
        for column, edges in zip(rows.by, plan.edges, strict=True):
            twins = like.groups[column.name] if like else {}
            groups[column.name] = {
                name: summary(scored.take(index), twins.get(name))
                for name, index in Levels.of(column, edges).groups()
                if rows.weights is None or rows.weights[index].any()
            }
        return cls(
            summary(scored, like.whole if like else None),
            groups,
            rows if len(rows) <= KEPT_ROWS else _sampled(rows, SAMPLED_ROWS),
            tuple(_worst(rows, model) for model in range(len(rows.models))),
            {batch.part: batch.part_name for batch in batches},
        )

    def merge(self, other: Digest) -> Digest:
        groups = {}
        for column, own in self.groups.items():
            theirs = other.groups[column]
            shared = {name: own[name].merge(theirs[name]) for name in own if name in theirs}
            groups[column] = {**own, **theirs, **shared}
            check_subgroups(column, len(groups[column]))
        pairs = enumerate(zip(self.worst, other.worst, strict=True))
        return Digest(
            self.whole.merge(other.whole),
            groups,
            Rows.joined([self.sample, other.sample]),
            tuple(_worst(Rows.joined(pair), model) for model, pair in pairs),
            {**self.part_names, **other.part_names},
        )

    def compact(self, entries: int = EXACT_ENTRIES, sampled: int = SAMPLED_ROWS) -> Digest:
        """Bounded in size. Each subgroup column has as much room as the whole, shared out."""
        groups = {
            column: {name: part.compact(entries // len(parts)) for name, part in parts.items()}
            for column, parts in self.groups.items()
        }
        sample = _sampled(self.sample, sampled)
        return replace(self, whole=self.whole.compact(entries), groups=groups, sample=sample)

    def relabelled(self, labels: tuple[Label, ...]) -> Digest:
        groups = {
            column: {name: part.relabelled(labels) for name, part in parts.items()}
            for column, parts in self.groups.items()
        }
        worst = tuple(rows.relabelled(labels) for rows in self.worst)
        whole, sample = self.whole.relabelled(labels), self.sample.relabelled(labels)
        return Digest(whole, groups, sample, worst, self.part_names)


@dataclass(frozen=True)
class Omitted:
    """The dropped rows: how many, and their weight by true label."""

    rows: int
    weights: Mapping[Label | None, float]

    @classmethod
    def of(cls, batch: Batch) -> Omitted:
        return cls(batch.dropped_rows, dict(batch.dropped))

    def merge(self, other: Omitted) -> Omitted:
        weights = Counter(self.weights)
        weights.update(other.weights)
        return Omitted(self.rows + other.rows, dict(weights))


def badness(rows: Rows, model: Said) -> Floats:
    """How wrong each row is: its absolute error, or how little its scores favoured the truth."""
    if not rows.labels:
        with np.errstate(over="ignore"):
            return np.asarray(np.abs(model.pred - rows.truth))
    if model.probabilities:
        return 1 - probability_losses(rows, model)[0]
    if model.pred is not None:
        return np.asarray(model.pred != rows.truth, dtype=np.float64)
    return np.where(rows.truth == 0, -1, 1) * model.scores[rows.labels[0]]


def _worst(rows: Rows, model: int) -> Rows:
    loss = badness(rows, rows.models[model])
    if rows.weights is not None:
        loss = np.where(rows.weights > 0, loss, -np.inf)
    last = max(len(loss) - WORST_ROWS, 0)
    least = np.partition(loss, last)[last]
    tied = np.flatnonzero(loss == least)
    # Ties go to the earlier row, however the rows were split.
    tied = tied[_least((rows.parts[tied] << 40) + rows.row_numbers[tied], WORST_ROWS)]
    index = np.concatenate([np.flatnonzero(loss > least), tied])
    order = np.lexsort((rows.row_numbers[index], rows.parts[index], -loss[index]))
    return replace(rows, by=(), others=()).take(index[order[:WORST_ROWS]])


def _sampled(rows: Rows, size: int) -> Rows:
    return rows if len(rows) <= size else rows.take(np.sort(_least(rows.positions(), size)))


def _least(keys: Ints, count: int) -> Ints:
    return np.argpartition(keys, count)[:count] if len(keys) > count else np.arange(len(keys))
