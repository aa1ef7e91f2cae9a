"""One pass over rows makes their summary."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.base.hashing import mix
from assay.summaries.parts import ModelSummary
from assay.summaries.ranks import Ranks
from assay.summaries.rows import Rows
from assay.summaries.summary import Summary, grain
from assay.summaries.tally import Tally
from assay.summaries.units import BUCKET_BITS, UNFOLDED, Units

_MOST_OWN_UNITS = 2**20


@dataclass(frozen=True)
class Design:
    """How the rows were drawn, and what will be asked of their summary."""

    # A weight is a number of identical rows, not a sampling weight.
    counts: bool = False
    # Comparing models and cross-fitting a threshold need every tally by unit.
    by_unit: bool = False
    threshold: float | None = None
    # The names of the metrics that were asked for with an argument, such as "pass@5".
    named: tuple[str, ...] = field(default=(), compare=False)


class Tallier:
    """Adds up some rows by the keys that all their models share. A task says what to add up."""

    def __init__(
        self, rows: Rows, design: Design, has_sums: bool, bits: int, room: tuple[int, int] | None
    ) -> None:
        """`has_sums` says whether `sums` will be called.

        The `bits` of a unit start the summary as coarse as the one it will be merged into. So
        does `room`, so many entries for so many ranked columns, where that will be binned.
        """
        self._count, rows = len(rows), rows.scored_only()
        if rows.weights is not None and not rows.weights.all():
            rows = rows.take(np.flatnonzero(rows.weights))
        # A mean over classes' rankings needs to know which scores are the same row's.
        several_scores = any(len(model.scores) > 1 for model in rows.models)
        by_unit = design.by_unit or rows.clusters is not None or several_scores
        self._units, unit = None, {}
        if by_unit or has_sums:
            rows, self._units, unit["unit"] = _into_units(rows, design, bits)
        self.rows, self.design = rows, design
        weights = {"weight": np.ones(len(rows)) if rows.weights is None else rows.weights}
        if rows.weights is not None and not design.counts:
            weights["squares"] = rows.weights**2
        self._by_unit = Tally(unit, weights)
        self._plain = Tally(unit if by_unit else {}, weights)
        self._levels = None if room is None else grain(*room, len(rows.labels), by_unit)[1]

    def share(self, missed: Bools) -> Tally:
        """As pairs of classes, in which every row is a case that was caught or missed."""
        return self.counts(pred=missed.view(np.int8), truth=np.zeros_like(missed, np.int8))

    def counts(self, **keys: Ints) -> Tally:
        """The weight at each combination of the keys."""
        return self._keyed(keys).grouped()

    def sums(self, per_row: Mapping[str, Floats], **keys: Ints) -> Tally:
        """Each unit's weighted sums, kept apart by any other keys."""
        weights = self.rows.weights
        with np.errstate(all="ignore"):
            sums = {name: x if weights is None else x * weights for name, x in per_row.items()}
        return Tally({**keys, **self._by_unit.keys}, {**self._by_unit.sums, **sums})

    def ranks(self, values: Floats, pin: float | None = None, **keys: Ints) -> Ranks:
        return Ranks.of(values, self._keyed(keys), pin=pin, most_levels=self._levels)

    def summary(self, models: Iterable[ModelSummary]) -> Summary:
        weight, clustered = float(self._plain.weight.sum()), self.rows.clusters is not None
        return Summary(self.rows.labels, self._count, weight, self._units, clustered, (*models,))

    def _keyed(self, keys: Mapping[str, Ints]) -> Tally:
        return Tally({**keys, **self._plain.keys}, self._plain.sums)


def _into_units(rows: Rows, design: Design, bits: int) -> tuple[Rows, Units, Ints]:
    if rows.clusters is not None:
        units, index = Units.of(rows.clusters, bits)
        return rows, units.counting(rows.clusters), index
    hashes = rows.positions
    if design.counts and rows.weights is not None and len(rows):
        # A row that stands for many is spread over as many units as there is room for.
        pieces = rows.weights.clip(max=max(_MOST_OWN_UNITS // len(rows), 1)).astype(np.int64)
        index = np.repeat(np.arange(len(rows)), pieces)
        rows = replace(rows, weights=rows.weights / pieces).take(index)
        hashes = hashes[index] ^ mix(np.arange(len(index)), salt=1)
    if len(rows) > _MOST_OWN_UNITS:
        bits = min(bits, BUCKET_BITS)
    if bits < UNFOLDED:
        return rows, *Units.of(hashes, bits)
    return rows, Units(hashes), np.arange(len(rows))
