"""Everything that the metrics need to know about a group of rows.

Law: merging the summaries of any split of the rows, in any order, gives the totals of the whole.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from assay.base.arrays import Ints
from assay.summaries.errors import Errors
from assay.summaries.ranks import Ranks
from assay.summaries.rows import places, union
from assay.summaries.tally import Tally
from assay.summaries.units import BUCKET_BITS, MOST_UNITS, Units
from assay.tables.batch import Label

# The entries that the ranks of all rows may hold before they are binned, and the bins then.
EXACT_ENTRIES = 2_000_000
_MOST_LEVELS = 2**16
_FEWEST_LEVELS = 256


@dataclass(frozen=True, eq=False)
class ModelSummary:
    """Tallies by `truth` and `pred` class, score `level` and `unit`, as each needs."""

    pairs: Tally | None = None
    ranks: Mapping[Label, Ranks] = field(default_factory=dict)
    losses: Tally | None = None
    errors: Errors | None = None

    def all_ranks(self) -> list[Ranks]:
        return [*self.ranks.values(), *([self.errors.sizes] if self.errors else [])]

    def mapped(
        self, tally: Callable[[Tally], Tally], ranks: Callable[[Ranks], Ranks] = lambda same: same
    ) -> ModelSummary:
        """With `ranks` applied to each Ranks, and then `tally` to every tally."""

        def within(old: Ranks) -> Ranks:
            new = ranks(old)
            return replace(new, tally=tally(new.tally))

        errors = self.errors
        return ModelSummary(
            None if self.pairs is None else tally(self.pairs),
            {label: within(old) for label, old in self.ranks.items()},
            None if self.losses is None else tally(self.losses),
            errors and replace(errors, tally=tally(errors.tally), sizes=within(errors.sizes)),
        )

    @classmethod
    def joined(cls, parts: Sequence[ModelSummary]) -> ModelSummary:
        return cls(
            _if_all(Tally.joined, [part.pairs for part in parts]),
            {c: Ranks.joined([part.ranks[c] for part in parts]) for c in parts[0].ranks},
            _if_all(Tally.joined, [part.losses for part in parts]),
            _if_all(Errors.joined, [part.errors for part in parts]),
        )


@dataclass(frozen=True, eq=False)
class Summary:
    labels: tuple[Label, ...]
    rows: int
    weight: float
    # None where no tally needs them.
    units: Units | None
    clustered: bool
    models: tuple[ModelSummary, ...]

    @property
    def cut(self) -> int:
        """How coarse the ranks are; 0 while they are exact."""
        return max((ranks.cut for m in self.models for ranks in m.all_ranks()), default=0)

    def relabelled(self, labels: tuple[Label, ...]) -> Summary:
        if labels == self.labels:
            return replace(self, labels=labels)
        codes = places(self.labels, labels)
        return replace(self._recoded(truth=codes, pred=codes), labels=labels)

    def merge(self, other: Summary) -> Summary:
        labels = union([self.labels, other.labels])
        first, second = self.relabelled(labels), other.relabelled(labels)
        units = None
        if self.units is not None and other.units is not None:
            keys = np.concatenate([self.units.keys, other.units.keys])
            units, index = Units.of(keys, min(self.units.bits, other.units.bits))
            first = first._recoded(unit=index[: len(self.units)])
            second = second._recoded(unit=index[len(self.units) :])
        models = tuple(map(ModelSummary.joined, zip(first.models, second.models, strict=True)))
        rows, weight = self.rows + other.rows, self.weight + other.weight
        return Summary(labels, rows, weight, units, self.clustered, models)

    def compact(self, entries: int = EXACT_ENTRIES) -> Summary:
        """The same totals in bounded memory: units fold into buckets, then ranks into bins."""
        small = self._folded(BUCKET_BITS) if self.units and len(self.units) > MOST_UNITS else self
        small = small._mapped(Tally.grouped)
        # Units and levels share what room there is.
        bits = int(np.clip(entries.bit_length() // 2 - 2, 5, 8))
        if any(m.pairs is not None and len(m.pairs) > entries for m in small.models):
            small = small._folded(bits)._mapped(Tally.grouped)
        ranks = [each for model in small.models for each in model.all_ranks()]
        if not small.cut and sum(len(each.tally) for each in ranks) <= entries:
            return small
        per_level = len(ranks) * max(len(self.labels), 1)
        if "unit" in ranks[0].tally.keys:
            small, per_level = small._folded(bits), per_level << bits
        levels = int(np.clip(entries // per_level, _FEWEST_LEVELS, _MOST_LEVELS))
        return small._mapped(Tally.grouped, lambda each: each.binned(levels))

    def _folded(self, bits: int) -> Summary:
        if self.units is None or len(self.units) <= 2**bits:
            return self
        units, index = Units.of(self.units.keys, bits)
        return replace(self._recoded(unit=index), units=units)

    def _recoded(self, **codes: Ints) -> Summary:
        return self._mapped(lambda tally: tally.recoded(**codes))

    def _mapped(
        self, tally: Callable[[Tally], Tally], ranks: Callable[[Ranks], Ranks] = lambda same: same
    ) -> Summary:
        return replace(self, models=tuple(model.mapped(tally, ranks) for model in self.models))


Part = TypeVar("Part")


def _if_all(join: Callable[[list[Part]], Part], parts: Sequence[Part | None]) -> Part | None:
    present = [part for part in parts if part is not None]
    return join(present) if len(present) == len(parts) else None
