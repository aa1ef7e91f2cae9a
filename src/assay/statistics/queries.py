"""Evidence about ranked lists, in which a row is a query."""

from __future__ import annotations

import numpy as np

from assay.catalogue.formula import Formula, Terms, n, term
from assay.catalogue.metric import LabelMetric, MeanMetric
from assay.statistics import bounds
from assay.statistics.bounds import Tail
from assay.statistics.constants import TYPICAL_ERRORS_OF_CLUSTERS
from assay.statistics.labels import LabelEvidence
from assay.statistics.means import MeanEvidence

_ROUNDING = 1e-13


class QueryEvidence(MeanEvidence):
    """A mean of scores from 0 to 1, which are often nearly all 0."""

    def value(self, metric: MeanMetric, focus: int = 0) -> float:
        # Ten tenths of the relevant items are all of them.
        value = super().value(metric)
        return 1.0 if value > 1 - _ROUNDING else value

    def scale(self, metric: MeanMetric) -> float:
        return 1.0

    def has_heavy_tails(self, metric: MeanMetric, few: float = 0) -> bool:
        return False

    def method(self, metric: MeanMetric, focus: int = 0) -> str:
        return super().method(metric) if self.settings.published else self.qualified("beta")

    def _bound(self, metric: MeanMetric, tail: Tail, focus: int) -> float:
        share, residuals = self.value(metric), self.residuals(metric)
        rows = self.tally.weight.sum() ** 2 / self.tally.squares.sum()
        variance = residuals @ residuals * (tail.t(self.effective_units - 1) / tail.z) ** 2
        clusters = self.effective_units if self.summary.clustered else rows
        weights = self.unit_sums["weight"] / self.totals["weight"]
        lost = weights * share + residuals if tail.side > 0 else weights * (1 - share) - residuals
        witnesses = bounds.effective_count(lost.clip(min=0) ** 2) if residuals.any() else 0.0
        among = bounds.phantom_units(
            share, variance, clusters, witnesses, TYPICAL_ERRORS_OF_CLUSTERS
        )
        return float(bounds.beta_bound(share, variance, among, tail))


class HitEvidence(LabelEvidence):
    """A share of queries. Its count has a name of its own at each cutoff, and here is `tp`."""

    def lacks(self, metric: LabelMetric) -> str | None:
        return None

    def known_terms(self) -> Terms:
        totals = {name: np.sum(values) for name, values in self.pairs.sums.items()}
        return Terms({**totals, "n": totals["weight"]})

    def _formula(self, metric: LabelMetric) -> Formula:
        return term("tp") / n
