"""The calibration error, over ten bins."""

from __future__ import annotations

from functools import cached_property
from math import nan, sqrt
from typing import NamedTuple

import numpy as np
from scipy import special

from assay.base.arrays import Floats, Ints
from assay.catalogue.formula import Terms
from assay.catalogue.metric import CalibrationMetric
from assay.statistics import bounds
from assay.statistics.bounds import Tail
from assay.statistics.constants import CLEAR_GAP
from assay.statistics.evidence import Dropped
from assay.statistics.reliability.outcomes import CalibrationEvidence, Fitted, Outcomes
from assay.summaries.grouping import sum_at

# A probability on an edge is in the bin below, as in scikit-learn's `calibration_curve`.
_EDGES = np.linspace(0, 1, 11)[1:-1]
_BINS = len(_EDGES) + 1


def bin_of(probabilities: Floats) -> Ints:
    return np.searchsorted(_EDGES, probabilities)


class _BinGaps(NamedTuple):
    """By bin: observed minus expected, as a share of all rows, and two standard errors of it."""

    gap: Floats
    seen: Floats
    promised: Floats
    # The variance of their sum, with the signs that make it large.
    together: float


class BinnedEvidence(CalibrationEvidence):
    """A sum of absolute gaps, to which each bin's noise adds most where its true gap is least."""

    is_smooth = False

    def method(self, metric: CalibrationMetric, focus: int = 0) -> str:
        return "none published" if self.settings.published else self.qualified("folded normal")

    def known_terms(self) -> Terms:
        total = self.outcomes().total
        return Terms({"binned_gap": self.fitted().value * total, "n": total})

    def _fit(self, outcomes: Outcomes) -> Fitted:
        place, each = _by_bin(outcomes)
        gaps = sum_at(place, outcomes.weight * each, _BINS)
        return Fitted(float(np.abs(gaps).sum()), np.sign(gaps)[place] * each)

    @cached_property
    def _bins(self) -> _BinGaps:
        outcomes = self.outcomes()
        place, each = _by_bin(outcomes)
        seen = np.array([outcomes.variance(each * (place == at)) for at in range(_BINS)])
        promised = sum_at(place, outcomes.promised(outcomes.said), _BINS) / outcomes.total**2
        together = max(seen.sum(), *map(outcomes.variance, (each, self.fitted().influence)))
        gaps = sum_at(place, outcomes.weight * each, _BINS)
        return _BinGaps(gaps, np.sqrt(seen), np.sqrt(promised), together)

    def _bound(self, metric: CalibrationMetric, tail: Tail, focus: int) -> float:
        outcomes, value, bins = self.outcomes(), self.value(metric), self._bins
        stretch = float(tail.t(outcomes.units - 1))
        if tail.side < 0:
            errors = np.maximum(bins.seen, bins.promised).clip(min=1e-150)
            least = (np.abs(bins.gap) / errors - CLEAR_GAP).clip(min=0)
            bias = errors @ (_folded_mean(least) - least)
            return float(value - bias - stretch * sqrt(max(errors @ errors, bins.together)))
        # Of all ways to be off by a given total, the one with the least bias is that in which
        # every bin is off by as many of its own standard errors.
        errors = np.minimum(bins.seen, bins.promised)
        noise, independent = max(float(errors.sum()), 1e-150), float(errors @ errors)

        def would_show(true: float) -> bool:
            size = min(true / noise, 1e3)
            mean = float(_folded_mean(np.asarray(size)))
            variance = bins.together - (mean**2 - size**2) * independent
            return true + noise * (mean - size) - stretch * sqrt(max(variance, 0)) >= value

        # As for a Poisson count, a few errors are likelier to be too few than too many.
        unseen = (tail.z**2 + 2) / 3 * outcomes.heaviest_row()
        if outcomes.clustered:
            witnesses = bounds.effective_count(self.residuals(metric) ** 2)
            unseen += tail.phantom * bounds.faded(witnesses) / outcomes.units
        return bounds.solve(would_show, 0.0, 1.0, steps=30) + float(unseen)

    def _published_bound(self, metric: CalibrationMetric, tail: Tail, focus: int) -> float:
        return nan

    def _bound_with_dropped(
        self, metric: CalibrationMetric, tail: Tail, focus: int, dropped: Dropped
    ) -> float:
        """A row adds at most its weight to its bin's gap, or takes that from it."""
        if self.prevalence is not None:
            return tail.end_of(metric.range)
        seen = self._share_seen(metric, dropped)
        return max(seen * self.bound(metric, tail, focus) + tail.side * (1 - seen), 0.0)


def _by_bin(outcomes: Outcomes) -> tuple[Ints, Floats]:
    """Each entry's bin, and what a unit of its weight adds to that bin's gap."""
    return bin_of(outcomes.said), (outcomes.happened - outcomes.said) / outcomes.total


def _folded_mean(size: Floats) -> Floats:
    """The mean of |size + z|, for a standard normal z."""
    return np.asarray(sqrt(2 / np.pi) * np.exp(-(size**2) / 2) + size * special.erf(size / sqrt(2)))
