"""The rows whose labels have not arrived: how many in each period, and an even sample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from assay.base.arrays import Floats
from assay.base.hashing import mix
from assay.base.labels import Label
from assay.tables import Batch, Output, Values

_MOST_KEPT = 200_000
_DRAW = "draw"


@dataclass(frozen=True, eq=False)
class Pending:
    """The period is None where the rows have no time."""

    rows: Mapping[Label | None, int] = field(default_factory=dict)
    weights: Mapping[Label | None, float] = field(default_factory=dict)
    # The rows that drew less than `share`, so that no order of merging changes which.
    sample: tuple[Batch, ...] = ()
    share: float = 1.0

    def __bool__(self) -> bool:
        return bool(self.rows)

    @classmethod
    def of(cls, batch: Batch | None) -> Pending:
        if batch is None or not (count := len(batch.row_numbers)):
            return cls()
        (period,) = batch.by or [Values("", (None,), np.zeros(count, np.int64), None)]
        labels, codes = period.labels, period.codes
        assert codes is not None
        rows, weights = np.bincount(codes), np.bincount(codes, batch.weights)
        present = np.flatnonzero(rows)
        draws = mix(batch.row_numbers, salt=batch.part) / 2.0**64
        return cls(
            {labels[code]: int(rows[code]) for code in present},
            {labels[code]: float(weights[code]) for code in present},
            (_under(replace(batch, further={_DRAW: draws}), 1.0),),
        )._thinned(1.0)

    def merge(self, other: Pending) -> Pending:
        if not (self and other):
            return self or other
        rows, weights = Counter(self.rows), Counter(self.weights)
        rows.update(other.rows)
        weights.update(other.weights)
        both = Pending(dict(rows), dict(weights), self.sample + other.sample)
        return both._thinned(min(self.share, other.share))

    def _thinned(self, share: float) -> Pending:
        while share * sum(self.rows.values()) > _MOST_KEPT:
            share /= 2
        if share == 1:
            return self
        kept = (_under(batch, share) for batch in self.sample)
        return replace(self, sample=tuple(b for b in kept if len(b.row_numbers)), share=share)


def _under(batch: Batch, share: float) -> Batch:
    """A copy of the rows that drew less, with each model's predictions and scores alone."""
    index = np.flatnonzero(batch.further[_DRAW] < share)

    def taken(array: Any) -> Any:
        return None if array is None else array[index]

    def column(values: Values) -> Values:
        return Values(values.name, values.labels, taken(values.codes), taken(values.numbers))

    def each(columns: Mapping[str, Floats]) -> dict[str, Floats]:
        return {name: numbers[index] for name, numbers in columns.items()}

    outputs = (
        Output(
            output.name,
            output.pred and column(output.pred),
            each(output.scores),
            {name: column(values) for name, values in output.spares.items()},
        )
        for output in batch.outputs
    )
    return Batch(
        batch.truth,
        tuple(outputs),
        batch.row_numbers[index],
        batch.part,
        batch.part_name,
        taken(batch.weights),
        taken(batch.clusters),
        by=tuple(map(column, batch.by)),
        further=each(batch.further),
    )
