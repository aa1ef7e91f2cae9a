"""Sets of labels, summarised label by label with the row, or its cluster, as the unit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from assay.base.arrays import Floats, Ints
from assay.base.threads import run_on_threads
from assay.summaries.grouping import sums_by_code
from assay.summaries.tally import Tally
from assay.tables import LabelSets, SetPair

TP, FN, FP = range(3)
# Fewer entries than this are not worth a second thread.
_MANY = 100_000


@dataclass(frozen=True, eq=False)
class SetSizes:
    """Rows as a metric of one row's labels sees them: how many are true, predicted, and both."""

    actual: Ints
    predicted: Ints
    hits: Ints

    @classmethod
    def of(cls, sets: SetPair) -> SetSizes:
        assert sets.pred is not None
        return cls(sets.truth.sizes, sets.pred.sizes, sets.matches.hits)

    @cached_property
    def wrong(self) -> Ints:
        return self.actual + self.predicted - 2 * self.hits

    @property
    def precision(self) -> Floats:
        return self.hits / np.maximum(self.predicted, 1)

    @property
    def recall(self) -> Floats:
        return self.hits / np.maximum(self.actual, 1)

    @property
    def f1(self) -> Floats:
        return np.asarray(2 * self.hits / np.maximum(self.actual + self.predicted, 1))

    @property
    def exact(self) -> Floats:
        return np.asarray(self.wrong == 0, np.float64)


@dataclass(frozen=True, eq=False)
class LabelCounts:
    # By unit: the weight of the rows. Since a unit may be a bucket of rows, also the squares of
    # each row's weight times its number of `actual` labels, `predicted` ones, and `either`.
    rows: Tally
    # By unit, `label` and `cell`, which is TP, FN or FP. The rest of a unit's weight is TN.
    cells: Tally

    @classmethod
    def joined(cls, parts: Sequence[LabelCounts]) -> LabelCounts:
        return cls(Tally.joined([p.rows for p in parts]), Tally.joined([p.cells for p in parts]))


def cells_of(sets: SetPair, rows: Tally) -> Tally:
    """`rows` has an entry for each row, with its unit and its weight."""
    truth, pred, (found, right, _) = sets.truth, sets.pred, sets.matches
    assert pred is not None
    shape = (int(rows.keys["unit"].max(initial=0)) + 1, len(truth.labels), 3)
    sums = {name: rows.sums[name] for name in ("weight", "squares") if name in rows.sums}
    even = len(sums) == 1 and bool((rows.weight == 1).all())

    def of_side(side: tuple[LabelSets, NDArray[np.int8]]) -> Tally:
        labels, cell = side
        place = np.repeat(rows.keys["unit"] * shape[1], labels.sizes)
        place += labels.codes
        place *= 3
        place += cell
        weights = [None if even else np.repeat(each, labels.sizes) for each in sums.values()]
        used, totals = sums_by_code(place, math.prod(shape), weights)
        keys = zip(("unit", "label", "cell"), np.unravel_index(used, shape), strict=True)
        return Tally(dict(keys), dict(zip(sums, totals, strict=True)))

    sides = [(truth, FN * (~found).view(np.int8)), (pred, FP * (~right).view(np.int8))]
    true, said = run_on_threads(of_side, sides) if len(found) > _MANY else map(of_side, sides)
    return Tally.joined([true, said.where(said.keys["cell"] == FP)])
