"""Everything that the metrics need to know about a group of rows.

Law: merging the summaries of any split of the rows, in any order, gives the totals of the whole.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from assay.base.arrays import Ints
from assay.base.hashing import mix
from assay.base.labels import Label
from assay.summaries.parts import Held, ModelSummary, changed, held
from assay.summaries.ranks import Ranks
from assay.summaries.rows import places, union
from assay.summaries.tally import Tally
from assay.summaries.units import BUCKET_BITS, MOST_UNITS, Units

# Ranks are exact up to this many scores or errors. Past it, they have about as many entries.
EXACT_ENTRIES = 2_000_000
_MOST_LEVELS = 2**16
_FEWEST_LEVELS = 256


def grain(entries: int, columns: int, classes: int, by_unit: bool) -> tuple[int, int]:
    """The bits of a unit and the levels that so many ranked columns have room for."""
    bits = int(np.clip(entries.bit_length() // 2 - 2, 5, 8)) if by_unit else BUCKET_BITS
    per_level = max(columns, 1) * max(classes, 1) * (2**bits if by_unit else 1)
    return bits, int(np.clip(entries // per_level, _FEWEST_LEVELS, _MOST_LEVELS))


@dataclass(frozen=True, eq=False)
class Summary:
    labels: tuple[Label, ...]
    rows: int
    weight: float
    # None where no tally needs them.
    units: Units | None
    clustered: bool
    models: tuple[ModelSummary, ...]

    @cached_property
    def size(self) -> int:
        """The number of rows, with each count as that many."""
        sampled = any("squares" in tally.sums for tally in self._held(Tally))
        return self.rows if sampled else round(self.weight)

    @property
    def cut(self) -> int:
        """How coarse the ranks are; 0 while they are exact."""
        return max((ranks.cut for ranks in self._held(Ranks)), default=0)

    @property
    def units_per_bucket(self) -> float:
        """About how many clusters, or else rows, each of `units` stands for."""
        if not self.units or not self.units.folded:
            return 1.0
        count = self.units.estimated_count() if self.clustered else self.rows
        return max(count / len(self.units), 1.0)

    def relabelled(self, labels: tuple[Label, ...]) -> Summary:
        if labels == self.labels:
            return replace(self, labels=labels)
        codes = places(self.labels, labels)
        return replace(self._recoded(truth=codes, pred=codes, label=codes), labels=labels)

    def merge(self, *others: Summary) -> Summary:
        labels = union([part.labels for part in (self, *others)])
        parts = [part.relabelled(labels) for part in (self, *others)]
        units = [part.units for part in parts if part.units is not None]
        joined = None
        if len(units) == len(parts):
            keys = np.concatenate([each.keys for each in units])
            joined, index = Units.of(keys, min(each.bits for each in units))
            if self.clustered:
                joined = joined.counting(np.concatenate([each.witnesses for each in units]))
            owns = np.split(index, np.cumsum([len(each) for each in units])[:-1])
            parts = [part._recoded(unit=own) for part, own in zip(parts, owns, strict=True)]
        models = tuple(map(_joined, zip(*(p.models for p in parts), strict=True)))
        rows, weight = sum(part.rows for part in parts), sum(part.weight for part in parts)
        return Summary(labels, rows, weight, joined, self.clustered, models)

    def apart(self, salt: int) -> Summary:
        """With new names for its rows, which then differ from those of another run's rows."""
        if self.units is None or self.units.folded or self.clustered:
            return self
        return replace(self, units=Units(mix(self.units.keys, salt)))

    def compact(self, entries: int = EXACT_ENTRIES, binned: bool | None = None) -> Summary:
        """The same totals in bounded memory: units fold into buckets, then ranks into bins."""
        small = self._folded(BUCKET_BITS) if self.units and len(self.units) > MOST_UNITS else self
        ranks = small._held(Ranks)
        if ranks and (self.rows * len(ranks) > entries if binned is None else binned):
            by_unit = "unit" in ranks[0].tally.keys
            bits, levels = grain(entries, len(ranks), len(self.labels), by_unit)
            small = small._folded(bits) if by_unit else small
            small = small._changed(Ranks, lambda each: each.binned(levels))
        small = small._changed(Tally, Tally.grouped)
        by_class = (each for each in small._held(Tally) if each.keys.keys() & {"pred", "label"})
        if any(len(each) > entries for each in by_class):
            small = small._folded(grain(entries, 0, 0, by_unit=True)[0])._changed(
                Tally, Tally.grouped
            )
        return small

    def _folded(self, bits: int) -> Summary:
        if self.units is None or len(self.units) <= 2**bits:
            return self
        units, index = Units.of(self.units.keys, bits)
        units = units.counting(self.units.witnesses) if self.clustered else units
        return replace(self._recoded(unit=index), units=units)

    def _recoded(self, **codes: Ints) -> Summary:
        return self._changed(Tally, lambda tally: tally.recoded(**codes))

    def _held(self, kind: type[Held]) -> list[Held]:
        return [each for model in self.models for each in held(model, kind)]

    def _changed(self, kind: type[Held], change: Callable[[Held], Held]) -> Summary:
        return replace(self, models=tuple(changed(model, kind, change) for model in self.models))


def _joined(models: Sequence[ModelSummary]) -> ModelSummary:
    """A part that some rows do not give, the whole does not give."""
    return {
        name: type(part).joined([model[name] for model in models])
        for name, part in models[0].items()
        if all(name in model for model in models)
    }
