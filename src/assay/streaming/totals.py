"""All that is kept of the rows: summaries of the whole and of each subgroup, and a few rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from assay.base.arrays import Floats, Hashes, Ints
from assay.base.labels import Label
from assay.statistics.evidence import Dropped
from assay.streaming.pending import Pending
from assay.streaming.plan import Plan
from assay.streaming.subgroups import Levels, check_subgroups
from assay.summaries.rows import Rows
from assay.summaries.summary import EXACT_ENTRIES, Summary
from assay.summaries.units import BUCKET_BITS, MOST_UNITS, UNFOLDED
from assay.tables import Batch, Values
from assay.tasks.task import WORST_ROWS, Task

# A worksheet's worth of rows is kept whole. Of more, an even sample is kept.
KEPT_ROWS = 2**20 - 1
SAMPLED_ROWS = 50_000
# Nothing is estimated from a sample of bare labels.
SAMPLED_LABELS = 1_000
_GLANCE = 4096
_ANY_DRAW = 2**64 - 1

Groups = Mapping[str, Mapping[Label | None, Summary]]


@dataclass(frozen=True, eq=False)
class Totals:
    """Merging is exact for every summary, whatever the split and the order."""

    whole: Summary
    groups: Groups
    sample: Rows
    # The worst rows of each model.
    worst: tuple[Rows, ...]
    part_names: Mapping[int, str]
    # The sample is the rows that drew the least hashes. None in totals that will not be merged.
    draws: Hashes | None = None
    # Once finished: by column, the subgroups that were left out for having no weight.
    weightless: Mapping[str, Sequence[Label | None]] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        return len(self.sample) == self.whole.rows

    @classmethod
    def of(cls, batches: Sequence[Batch], plan: Plan) -> Totals:
        """Of all the rows at once, with nothing folded or binned. The batches are in order."""
        rows = Rows.joined([plan.rows(batch) for batch in batches])
        sample = rows
        if len(rows) > KEPT_ROWS:
            sample = rows.take(_least(rows.positions, _sample_size(plan)))
        summaries = _summaries(rows.scored_only(), rows.by, plan)
        return cls(*summaries, sample, _worst_of_each(rows, plan.task), _names(batches))

    @classmethod
    def piece(
        cls, batches: Sequence[Batch], plan: Plan, like: Totals | None, known: int, likely: int = 0
    ) -> Totals:
        """Of some of the rows, no finer than the whole will be.

        It will join `like`. The whole has at least `known` rows, and about `likely`: that guess
        must be the same for every piece.
        """
        rows, size = Rows.joined([plan.rows(batch) for batch in batches]), _sample_size(plan)
        bar = min(_ANY_DRAW * 2 * size // max(likely, 1), _ANY_DRAW)
        if like is not None and like.draws is not None and len(like.draws) == size:
            bar = int(like.draws.max())
        scored = rows.scored_only()
        draws = scored.positions
        drawn = np.flatnonzero(draws <= np.uint64(bar))
        drawn = drawn[_least(draws[drawn], size)]
        binned = known * plan.task.ranked_columns(rows) > EXACT_ENTRIES
        summaries = _summaries(scored, rows.by, plan, like, binned)
        return cls(
            *summaries,
            rows.take(drawn),
            _worst_of_each(rows, plan.task),
            _names(batches),
            draws[drawn],
        )

    def merge(self, other: Totals, plan: Plan) -> Totals:
        assert self.draws is not None
        assert other.draws is not None
        groups = {}
        for column, own in self.groups.items():
            theirs = other.groups[column]
            shared = {name: own[name].merge(theirs[name]) for name in own if name in theirs}
            groups[column] = {**own, **theirs, **shared}
            check_subgroups(column, len(groups[column]))
        pairs = enumerate(zip(self.worst, other.worst, strict=True))
        return Totals(
            self.whole.merge(other.whole),
            groups,
            Rows.joined([self.sample, other.sample]),
            tuple(_worst(_in_order(Rows.joined(pair)), model, plan.task) for model, pair in pairs),
            {**self.part_names, **other.part_names},
            np.concatenate([self.draws, other.draws]),
        )

    def compact(self, plan: Plan, known: int = 0) -> Totals:
        """Bounded in size. Each subgroup column has as much room as the whole, shared out."""
        assert self.draws is not None
        binned = max(known, self.whole.rows) * plan.task.ranked_columns(self.sample) > EXACT_ENTRIES
        groups = {
            column: {
                name: part.compact(EXACT_ENTRIES // len(parts), binned)
                for name, part in parts.items()
            }
            for column, parts in self.groups.items()
        }
        drawn, names = _least(self.draws, _sample_size(plan)), self.part_names
        # The first and last show whether there were several.
        named = {min(names), max(names), *(int(p) for rows in self.worst for p in rows.parts)}
        named |= names.keys() & np.unique(self.sample.parts[drawn]).tolist()
        return Totals(
            self.whole.compact(EXACT_ENTRIES, binned),
            groups,
            self.sample if len(drawn) == len(self.sample) else self.sample.take(drawn),
            self.worst,
            {part: names[part] for part in sorted(named)},
            self.draws[drawn],
        )

    def after(self, parts: int) -> Totals:
        """With its parts numbered on from `parts`, so that its rows stay distinct from theirs."""

        def moved(rows: Rows) -> Rows:
            return replace(rows, parts=rows.parts + parts)

        return replace(
            self._mapped(lambda summary: summary.apart(salt=parts), moved),
            part_names={part + parts: name for part, name in self.part_names.items()},
        )

    def finished(self, labels: tuple[Label, ...]) -> Totals:
        """As it is read: classes and rows in their order, and no subgroup without weight."""
        groups = {
            column: {name: part for name, part in parts.items() if part.weight}
            for column, parts in self.groups.items()
        }
        sample = self.sample if self.draws is None else _in_order(self.sample)
        gone = {c: [n for n in parts if n not in groups[c]] for c, parts in self.groups.items()}
        return replace(self, groups=groups, sample=sample, draws=None, weightless=gone)._mapped(
            lambda summary: summary.relabelled(labels), lambda rows: rows.relabelled(labels)
        )

    def _mapped(
        self, summary: Callable[[Summary], Summary], rows: Callable[[Rows], Rows]
    ) -> Totals:
        groups = {
            column: {name: summary(part) for name, part in parts.items()}
            for column, parts in self.groups.items()
        }
        whole, sample, worst = summary(self.whole), rows(self.sample), tuple(map(rows, self.worst))
        return replace(self, whole=whole, groups=groups, sample=sample, worst=worst)


@dataclass(frozen=True)
class DroppedRows:
    """The dropped rows: how many, and their weight by true label."""

    rows: int = 0
    weights: Dropped = field(default_factory=dict)
    # These are not scored either, and are not among those.
    pending: Pending = field(default_factory=Pending)

    @classmethod
    def of(cls, batch: Batch) -> DroppedRows:
        return cls(batch.dropped_rows, dict(batch.dropped), Pending.of(batch.pending))

    def merge(self, other: DroppedRows) -> DroppedRows:
        weights = Counter(self.weights)
        weights.update(other.weights)
        return DroppedRows(self.rows + other.rows, dict(weights), self.pending.merge(other.pending))


def totals_of(rows: Rows, plan: Plan) -> Totals:
    """Of rows that were kept, to judge them again."""
    summaries = _summaries(rows.scored_only(), rows.by, plan)
    worst = _worst_of_each(rows, plan.task)
    names = {int(part): "" for each in worst for part in each.parts}
    return Totals(*summaries, rows, worst, names).finished(rows.labels)


def _summaries(
    scored: Rows, by: Sequence[Values], plan: Plan, like: Totals | None = None, binned: bool = False
) -> tuple[Summary, Groups]:
    def summary(part: Rows, twin: Summary | None, among: int) -> Summary:
        bits = twin.units.bits if twin and twin.units else UNFOLDED
        if binned and len(part) > MOST_UNITS and part.clusters is None:
            bits = min(bits, BUCKET_BITS)
        return plan.task.summarise(
            part, plan.design, bits, EXACT_ENTRIES // among if binned else None
        )

    groups = {}
    for column, edges in zip(by, plan.edges, strict=True):
        twins, found = like.groups[column.name] if like else {}, Levels.of(column, edges).groups()
        groups[column.name] = {
            name: summary(scored.take(index), twins.get(name), len(found)) for name, index in found
        }
    return summary(scored, like.whole if like else None, 1), groups


def _sample_size(plan: Plan) -> int:
    return SAMPLED_ROWS if plan.searched or plan.needs_sample else SAMPLED_LABELS


def _names(batches: Sequence[Batch]) -> dict[int, str]:
    return {batch.part: batch.part_name for batch in batches}


def _worst_of_each(rows: Rows, task: Task) -> tuple[Rows, ...]:
    return tuple(_worst(rows, model, task) for model in range(len(rows.models)))


def _worst(rows: Rows, model: int, task: Task) -> Rows:
    loss = task.row_losses(rows, rows.models[model])
    index = _largest(loss, rows.weights)
    if task.reversible:
        index = np.union1d(index, _largest(-loss, rows.weights))
    return replace(rows, by=(), others=(), ties=()).take(index)


def _largest(loss: Floats, weights: Floats | None) -> Ints:
    """The rows are in order, so ties go to the earlier row however they were split."""
    if weights is not None:
        loss = np.where(weights > 0, loss, -np.inf)
    # The worst of the first rows set a bar that few of the others pass.
    first = np.argsort(-loss[:_GLANCE], kind="stable")[:WORST_ROWS]
    index = np.concatenate([first, _GLANCE + np.flatnonzero(loss[_GLANCE:] > loss[first[-1]])])
    return index[np.argsort(-loss[index], kind="stable")[:WORST_ROWS]]


def _in_order(rows: Rows) -> Rows:
    return rows.take(np.lexsort((rows.row_numbers, rows.parts)))


def _least(keys: Hashes, count: int) -> Ints:
    """Where the least keys stand, in order."""
    if len(keys) <= count:
        return np.arange(len(keys))
    return np.sort(np.argpartition(keys, count)[:count])
