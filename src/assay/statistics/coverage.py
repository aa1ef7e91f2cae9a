"""Evidence about prediction intervals."""

from __future__ import annotations

import numpy as np

from assay.base.arrays import Floats
from assay.base.numbers import counted
from assay.catalogue.formula import Terms
from assay.catalogue.metric import LabelMetric, MeanMetric
from assay.statistics import bounds
from assay.statistics.bounds import Tail
from assay.statistics.evidence import Dropped
from assay.statistics.labels import LabelEvidence
from assay.statistics.means import MeanEvidence

# A miss that the rows happen to lack is taken to lie this many widths outside its bounds. It keeps
# false passes of the interval score near 5% where a handful of misses are expected.
_UNSEEN_MISS = 0.3


class CoverageEvidence(LabelEvidence):
    def _bound_with_dropped(
        self, metric: LabelMetric, tail: Tail, focus: int, dropped: Dropped
    ) -> float:
        """A dropped row's actual value does not say whether it was covered."""
        return super()._bound_with_dropped(metric, tail, focus, {None: sum(dropped.values())})


class BoundsEvidence(MeanEvidence):
    def terms(self, sums: dict[str, Floats]) -> Terms:
        return Terms({**sums, **self.settings.constants, "n": sums["weight"]})

    def lacks(self, metric: MeanMetric) -> str | None:
        given = {*self.totals, *self.settings.constants, "n"}
        return None if metric.terms.keys() <= given else metric.needs

    def unseen(self, metric: MeanMetric, tail: Tail) -> float:
        """Misses are rare by design, so few rows may hold none of the large ones."""
        if tail.side < 0 or "outside" not in metric.terms:
            return 0.0
        rows = self.effective_units * self.summary.units_per_bucket
        outside = self.totals["outside"] + _UNSEEN_MISS * self.totals["width"] / rows
        pull = self.read(metric, {**self.totals, "outside": outside}) - self.value(metric)
        witnesses = bounds.effective_count(self.unit_sums["outside"]) / 4
        return float(pull * bounds.faded(witnesses))

    def why_undefined(self, metric: MeanMetric, focus: int) -> str:
        if endless := int(np.count_nonzero(self.unit_sums["endless"])):
            rows = endless if "squares" in self.tally.sums else float(self.totals["endless"])
            at_least = "at least " if "squares" in self.tally.sums else ""
            return f"a bound is infinite in {at_least}{counted(rows, 'row')}"
        return "the numbers are too large to add up in 64 bits"
