"""Observed cases over expected ones."""

from __future__ import annotations

from math import nan, sqrt

import numpy as np

from assay.catalogue.formula import Terms
from assay.catalogue.metric import CalibrationMetric
from assay.statistics import bounds
from assay.statistics.bounds import Tail
from assay.statistics.evidence import Dropped
from assay.statistics.reliability.outcomes import CalibrationEvidence, Fitted, Outcomes, stretch


class RatioEvidence(CalibrationEvidence):
    def method(self, metric: CalibrationMetric, focus: int = 0) -> str:
        own = "beta" if self.prevalence is None else "skew-corrected t"
        return self.qualified("log method" if self.settings.published else own)

    def known_terms(self) -> Terms:
        return Terms(dict(zip(("observed", "expected"), _cases(self.outcomes()), strict=True)))

    def _fit(self, outcomes: Outcomes) -> Fitted:
        observed, expected = _cases(outcomes)
        ratio = observed / expected if expected else nan
        return Fitted(ratio, (outcomes.happened - ratio * outcomes.said) / expected)

    def _bound(self, metric: CalibrationMetric, tail: Tail, focus: int) -> float:
        outcomes, (ratio, influence, _) = self.outcomes(focus), self.fitted(focus)
        variance, (observed, expected) = outcomes.variance(influence), _cases(outcomes)
        # On the log scale.
        margin = sqrt(variance) / ratio * stretch(outcomes, influence, tail) if ratio else 0.0
        if outcomes.scales is not None:
            # The observed share is then stated, and a row that went unseen adds to the expected.
            unseen = tail.phantom * outcomes.heaviest_row() * outcomes.total / expected
            unseen *= float(outcomes.said[~outcomes.happened].max()) if tail.side < 0 else 0.0
            return float(ratio * np.exp(tail.side * np.hypot(margin, tail.z * unseen)))
        # The observed share is a proportion, whose spread the probabilities partly explain.
        share, mean = min(observed / outcomes.total, 1.0), expected / outcomes.total
        variance *= (mean * tail.t(outcomes.units - 1) / tail.z) ** 2
        units = min(outcomes.units, 1 / outcomes.heaviest_row())
        if outcomes.clustered:
            witnesses = bounds.effective_count(
                outcomes.by_unit(outcomes.happened == (tail.side > 0))
            )
            rows = 1 / outcomes.heaviest_row()
            units = min(bounds.phantom_units(share, variance, units, witnesses), rows)
        bound = float(bounds.beta_bound(share, variance, units, tail)) / mean
        if outcomes.clustered and tail.side > 0:
            # Cases crowd into some clusters, which skews their total more than a beta allows.
            return max(bound, float(min(ratio * np.exp(margin), 1 / mean)))
        return bound

    def _published_bound(self, metric: CalibrationMetric, tail: Tail, focus: int) -> float:
        """The delta method on the log scale."""
        outcomes, (ratio, influence, _) = self.outcomes(focus), self.fitted(focus)
        if not (error := sqrt(outcomes.variance(influence))) or not ratio:
            return nan
        return float(ratio * np.exp(tail.side * tail.z * error / ratio))

    def _bound_with_dropped(
        self, metric: CalibrationMetric, tail: Tail, focus: int, dropped: Dropped
    ) -> float:
        """Each had probability 1 and did not happen, or had 0 and did."""
        if self.prevalence is not None:
            return tail.end_of(metric.range)
        lost = sum(dropped.values()) / _cases(self.outcomes(focus))[1]
        bound = self.bound(metric, tail, focus)
        return bound / (1 + lost) if tail.side < 0 else bound + lost


def _cases(outcomes: Outcomes) -> tuple[float, float]:
    """Observed, and expected."""
    return float(outcomes.weight @ outcomes.happened), float(outcomes.weight @ outcomes.said)
