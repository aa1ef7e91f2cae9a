"""Evidence from sums of losses, kept for each independent unit."""

from __future__ import annotations

from math import exp, expm1, inf, isfinite
from typing import Any, Self

import numpy as np

from assay.base.arrays import Floats
from assay.catalogue.formula import Terms
from assay.catalogue.metric import MeanMetric, Metric
from assay.statistics import bounds
from assay.statistics.bounds import Tail
from assay.statistics.constants import (
    BEYOND_THE_LARGEST,
    FEW_WITNESSES,
    TYPICAL_ERRORS_OF_CLUSTERS,
)
from assay.statistics.evidence import Evidence, Settings, jackknife
from assay.summaries.grouping import sum_at
from assay.summaries.parts import Errors
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally

# Past this, a normal approximation says nothing of a logarithm either.
_MOST_LOG_FACTOR = 1.0
MADE_WITHOUT = "a sum that these summaries were made without. Summarise the rows again"


class MeanEvidence(Evidence[MeanMetric]):
    def __init__(self, summary: Summary, tally: Tally, settings: Settings) -> None:
        super().__init__(summary, settings)
        self.tally = tally
        self.unit_sums = {name: tally.by("unit", self.unit_count, name) for name in tally.sums}
        with np.errstate(all="ignore"):
            self.totals = {name: np.asarray(sums.sum()) for name, sums in tally.sums.items()}
        self.effective_units = float(bounds.effective_count(self.unit_sums["weight"]))
        self._residuals: dict[str, Floats] = {}

    def terms(self, sums: dict[str, Floats]) -> Terms:
        return Terms({**sums, "n": sums["weight"]})

    def known_terms(self) -> Terms:
        with np.errstate(all="ignore"):
            return self.terms(self.totals)

    def lacks(self, metric: MeanMetric) -> str | None:
        if metric.row_sums.keys() <= self.totals.keys():
            return None
        return MADE_WITHOUT

    def scale(self, metric: MeanMetric) -> float:
        """The size of the do-nothing model's loss, for when the rows show no spread at all."""
        return 0.0

    def unseen(self, metric: MeanMetric, tail: Tail) -> float:
        """The least pull of the phantom, where the kind of loss suggests one."""
        return 0.0

    def read(self, metric: MeanMetric, sums: dict[str, Floats]) -> Floats:
        assert metric.formula is not None
        with np.errstate(all="ignore"):
            return metric.formula(self.terms(sums))

    def value(self, metric: MeanMetric, focus: int = 0) -> float:
        return float(self.read(metric, self.totals))

    def residuals(self, metric: MeanMetric, focus: int = 0) -> Floats:
        if metric.name not in self._residuals:
            value = self.value(metric)
            with np.errstate(all="ignore"):
                rest = {name: self.totals[name] - sums for name, sums in self.unit_sums.items()}
            pulls = jackknife(value, self.read(metric, rest), self.unit_count)
            # Rounding in the subtraction is not spread.
            self._residuals[metric.name] = np.where(np.abs(pulls) > 1e-14 * abs(value), pulls, 0.0)
        return self._residuals[metric.name]

    def reach(self, metric: MeanMetric, side: int) -> float:
        if (residuals := self.residuals(metric)).any():
            return max(float((residuals * side).max()), 0.0)
        return max(self.scale(metric), abs(self.value(metric))) / self.effective_units

    def cases(self, metric: MeanMetric) -> float:
        return self.effective_units

    def has_heavy_tails(self, metric: MeanMetric, few: float = FEW_WITNESSES) -> bool:
        return not metric.robust and self.few_decide(self.residuals(metric), few)

    def few_decide(self, pulls: Floats, few: float = FEW_WITNESSES) -> bool:
        if "squares" in self.tally.sums and not self.summary.clustered:
            # A row that pulls hard only for its weight is no large loss.
            pulls = pulls / self.unit_sums["weight"].clip(min=1e-300)
        return super().few_decide(pulls, few)

    def method(self, metric: MeanMetric, focus: int = 0) -> str:
        return self.qualified("jackknife t" if self.settings.published else "skew-corrected t")

    def swap_effects(self, other: Self, metric: MeanMetric) -> Floats | None:
        moved = {name: other.unit_sums[name] - sums for name, sums in self.unit_sums.items()}
        ours = self.read(metric, {name: self.totals[name] + moved[name] for name in moved})
        theirs = other.read(metric, {name: other.totals[name] - moved[name] for name in moved})
        difference = self.value(metric) - other.value(metric)
        return np.asarray(np.nan_to_num(difference - (ours - theirs)) / 2)

    def _bound(self, metric: MeanMetric, tail: Tail, focus: int) -> float:
        value, residuals = self.value(metric), self.residuals(metric)
        if self.unit_count < 2:
            return tail.side * inf
        end = tail.end_of(metric.range)
        least = self.unseen(metric, tail)
        if not residuals.any():
            least = max(least, BEYOND_THE_LARGEST * self.reach(metric, tail.side))
        spread = bounds.SkewedSpread.of(residuals * tail.side, self.effective_units - 1, least)
        margin = spread.margin(tail) or inf
        if not isfinite(end):
            if "variation" in metric.terms and (unexplained := 1 - value) > 0:
                # A ratio of two variances errs by a factor, as in the F distribution.
                factor = spread.error * float(tail.t(spread.freedom)) / unexplained
                margin = max(
                    margin, spread.shift + unexplained * expm1(min(factor, _MOST_LOG_FACTOR))
                )
            return value + tail.side * margin
        # Toward a perfect score the margin is taken on a log scale, and so never gets there.
        return end + (value - end) * exp(-margin / abs(value - end)) if value != end else end

    def _beta_bound(self, metric: MeanMetric, tail: Tail, most_witnesses: float = inf) -> float:
        """For a mean of values that lie between 0 and a known top."""
        top = self.extent(metric)[1]
        share, residuals = self.value(metric) / top, self.residuals(metric) / top
        rows = self.tally.weight.sum() ** 2 / self.tally.squares.sum()
        variance = residuals @ residuals * (tail.t(self.effective_units - 1) / tail.z) ** 2
        clusters = self.effective_units if self.summary.clustered else rows
        weights = self.unit_sums["weight"] / self.totals["weight"]
        lost = weights * share + residuals if tail.side > 0 else weights * (1 - share) - residuals
        witnesses = bounds.effective_count(lost.clip(min=0) ** 2) if residuals.any() else 0.0
        among = bounds.phantom_units(
            share, variance, clusters, min(witnesses, most_witnesses), TYPICAL_ERRORS_OF_CLUSTERS
        )
        return top * float(bounds.beta_bound(share, variance, among, tail))

    def _published_bound(self, metric: MeanMetric, tail: Tail, focus: int) -> float:
        """Student's t on the jackknife's standard error, which for a mean is the usual one."""
        error = float(np.linalg.norm(self.residuals(metric)))
        margin = error * tail.t(self.unit_count - 1) if error else inf
        return float(self.value(metric) + tail.side * margin)


class ValueEvidence(MeanEvidence):
    def unseen(self, metric: MeanMetric, tail: Tail) -> float:
        """Grades from 0 to 1 that crowd near the top may hide a rare 0."""
        value, residuals = self.value(metric), self.residuals(metric)
        each = self.read(metric, self.unit_sums)
        if (
            tail.side > 0
            or metric.better != "higher"
            or value <= 0
            or ((each < 0) | (each > 1)).any()
        ):
            return 0.0
        drop = value / (self.effective_units * self.summary.units_per_bucket)
        seen = ((residuals.clip(max=0) / drop) ** 2).sum()
        return float(drop * bounds.faded(seen))


class LossEvidence(MeanEvidence):
    def extent(self, metric: MeanMetric) -> tuple[float, float]:
        top = metric.two_class_top if len(self.summary.labels) == 2 else None
        return metric.range[0], top or metric.range[1]

    def scale(self, metric: MeanMetric) -> float:
        return float(np.log(len(self.summary.labels)))

    def unseen(self, metric: MeanMetric, tail: Tail) -> float:
        if tail.side < 0:
            return 0.0
        # An error too rare to have been seen was given a chance of about one in the sample.
        surprise = np.log(self.summary.rows * len(self.summary.labels)) + 1
        witnesses = bounds.effective_count(self.residuals(metric) ** 2) / 2
        rows = self.effective_units * self.summary.units_per_bucket
        return float(surprise / rows * bounds.faded(witnesses))

    def method(self, metric: MeanMetric, focus: int = 0) -> str:
        return (
            self.qualified("beta")
            if isfinite(metric.range[1]) and not self.settings.published
            else super().method(metric)
        )

    def _bound(self, metric: MeanMetric, tail: Tail, focus: int) -> float:
        if not isfinite(metric.range[1]):
            return super()._bound(metric, tail, focus)
        return self._beta_bound(metric, tail)


class ErrorEvidence(MeanEvidence):
    def __init__(self, summary: Summary, errors: Errors, settings: Settings) -> None:
        super().__init__(summary, errors.tally, settings)
        self.errors = errors

    def terms(self, sums: dict[str, Floats]) -> Terms:
        low, high = self.errors.truth_range
        variation = sums["offset_squared"] - sums["offset"] ** 2 / sums["weight"]
        # Without one unit the rest may be constant, and what is left is then only rounding.
        varies = (low < high) & (variation > 1e-12 * self.totals["offset_squared"])
        return Terms({**sums, "n": sums["weight"], "variation": np.where(varies, variation, 0.0)})

    def variance(self) -> float:
        """Of the truth."""
        return float(np.asarray(self.known_terms().values["variation"])) / self.summary.weight

    def scale(self, metric: Metric) -> float:
        if metric.unit == "data":
            return float(np.sqrt(self.variance()))
        return self.variance() if metric.unit == "squared data" else 1.0

    def why_undefined(self, metric: Any, focus: int) -> str:
        if all(np.isfinite(self.totals[name]) for name in ("squared_error", "offset_squared")):
            return super().why_undefined(metric, focus)
        return "the numbers are too large to square in 64 bits"


class QuantileEvidence(ErrorEvidence):
    """Where every error has one size, a quantile is bounded as a mean with no spread is."""

    def value(self, metric: Any, focus: int = 0) -> float:
        sizes = self.errors.sizes
        return self.errors.largest if metric.share == 1 else sizes.quantile(metric.share)

    def slack(self, metric: Any, focus: int = 0) -> float:
        return self.errors.sizes.bin_width(2 * self.value(metric))

    def method(self, metric: Any, focus: int = 0) -> str:
        return self.qualified("order statistics")

    def swap_effects(self, other: Self, metric: Any) -> None:
        return None

    def residuals(self, metric: Any, focus: int = 0) -> Floats:
        sizes, share = self.errors.sizes, metric.share
        step = min(share / 2, (1 - share) / 2, self.summary.rows ** (-1 / 3))
        slope = (sizes.quantile(share + step) - sizes.quantile(share - step)) / (2 * step)
        return np.asarray(slope * self._share_residuals(share))

    def has_heavy_tails(self, metric: Any, few: float = FEW_WITNESSES) -> bool:
        return False

    def _published_bound(self, metric: Any, tail: Tail, focus: int) -> float:
        return self._bound(metric, tail, focus) if len(self.errors.sizes.values) > 1 else np.nan

    def _bound(self, metric: Any, tail: Tail, focus: int) -> float:
        sizes, spread = self.errors.sizes, metric.share * (1 - metric.share)
        size = self.summary.weight**2 / sizes.tally.squares.sum()
        if self.summary.clustered:
            pulls = self._share_residuals(metric.share)
            widening = (tail.t(self.effective_units - 1) / tail.z) ** 2
            size = min(
                size, spread / (pulls @ pulls * widening) if pulls.any() else self.unit_count
            )
        # Woodruff (1952): bound the share of rows under the quantile, and read the errors there.
        phantom = 0.0 if self.settings.published else tail.phantom
        share = metric.share + tail.side * (tail.z * np.sqrt(spread / size) + phantom / size)
        if not 0 < share < 1:
            return tail.side * inf
        if len(sizes.values) == 1:
            return super()._bound(metric, tail, focus)
        return sizes.quantile(share)

    def _share_residuals(self, share: float) -> Floats:
        """Each unit's pull on the share of rows above the quantile."""
        sizes = self.errors.sizes
        tally = sizes.tally
        if "unit" not in tally.keys:
            return np.zeros(self.unit_count)
        side = np.sign(sizes.values - sizes.quantile(share))
        # A row at the quantile itself pulls neither way.
        above = np.select([side > 0, side < 0], [share, share - 1])[tally.keys["level"]]
        pulls = tally.weight * above / self.summary.weight
        return sum_at(tally.keys["unit"], pulls, self.unit_count)
