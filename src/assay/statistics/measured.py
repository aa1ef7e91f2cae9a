"""One metric, with the evidence that it is read from."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from assay.catalogue.metric import Metric, Proportion, RankMetric
from assay.statistics.bounds import Tail
from assay.statistics.estimate import Estimate
from assay.statistics.evidence import Dropped, Evidence
from assay.statistics.labels import LabelEvidence


class Measured(NamedTuple):
    """A metric on some rows, with the weight of those that have no label yet."""

    evidence: Evidence[Any]
    metric: Metric
    focus: int = 0
    pending: Dropped | None = None

    @property
    def value(self) -> float:
        return self.evidence.value(self.metric, self.focus)

    @property
    def cases(self) -> float:
        """What its value counts for, when it is averaged with others."""
        evidence, metric = self.evidence, self.metric
        if math.isnan(self.value):
            return 0.0
        if isinstance(evidence, LabelEvidence) and isinstance(metric, Proportion):
            formula = metric.formula_for(evidence.classes)
            assert formula is not None
            return float(formula.operands[1](evidence.terms(evidence.counts, self.focus)))
        return evidence.cases(metric) if isinstance(metric, RankMetric) else evidence.summary.weight

    def estimate(self) -> Estimate:
        return self.evidence.estimate(self.metric, self.focus)

    def margin(self, tail: Tail) -> float:
        return abs(self.evidence.bound(self.metric, tail, self.focus) - self.value)

    def leeway(self, tail: Tail) -> float:
        """How far the pending rows could move it that way."""
        if not self.pending:
            return 0.0
        moved = self.evidence.bound_with_dropped(self.metric, tail, self.focus, self.pending)
        return max(tail.side * (moved - self.value) - self.margin(tail), 0.0)
