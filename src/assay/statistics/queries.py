"""Evidence about ranked lists, in which a row is a query."""

from __future__ import annotations

import numpy as np

from assay.catalogue.formula import Formula, Terms, n, term
from assay.catalogue.metric import LabelMetric, MeanMetric
from assay.statistics.bounds import Tail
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
        most = self._falls_seen(metric) if tail.side < 0 else np.inf
        return self._beta_bound(metric, tail, most_witnesses=most)

    def _falls_seen(self, metric: MeanMetric) -> float:
        """How often the phantom, a query that falls to 0, may be halved.

        Mild losses say nothing of a rare 0, so they count for as many falls as they add up to.
        Where the losses are the longer tail, it stays as large as those that make the skew.
        """
        if not (residuals := self.residuals(metric)).any():
            return 0.0
        units = self.effective_units * self.summary.units_per_bucket
        falls = -residuals * units / self.value(metric)
        skewing = float((falls**3).sum() / (falls @ falls))
        seen = float((falls.clip(min=0) ** 2).sum())
        return min(seen, max(-np.log2(skewing), 0.0)) if skewing > 0 else seen


class HitEvidence(LabelEvidence):
    """A share of queries. Its count has a name of its own at each cutoff, and here is `tp`."""

    def lacks(self, metric: LabelMetric) -> str | None:
        return None

    def known_terms(self) -> Terms:
        totals = {name: np.sum(values) for name, values in self.pairs.sums.items()}
        return Terms({**totals, "n": totals["weight"]})

    def _formula(self, metric: LabelMetric) -> Formula:
        return term("tp") / n
