"""Evidence from the order of scores."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from assay.base.arrays import Floats
from assay.catalogue.areas import Ranked, Scored
from assay.catalogue.metric import RankMetric
from assay.statistics import bounds
from assay.statistics.bounds import Tail
from assay.statistics.constants import CASES_TO_FADE_FULLY, TYPICAL_ERRORS_OF_RANKS
from assay.statistics.estimate import Estimate
from assay.statistics.evidence import Dropped, Evidence, Settings
from assay.summaries.grouping import sum_at
from assay.summaries.parts import ClassRanks
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally


class RankEvidence(Evidence[RankMetric]):
    def __init__(self, summary: Summary, scores: ClassRanks, settings: Settings) -> None:
        super().__init__(summary, settings)
        scored, self.classes = scores.by_class, len(summary.labels)
        self.ranks = {code: scored[c] for code, c in enumerate(summary.labels) if c in scored}
        self._tally = next(iter(self.ranks.values())).tally
        self.support = self._tally.by("truth", self.classes)
        self._ranked: dict[tuple[str, int], Ranked] = {}
        self._variances: dict[tuple[str, int], Floats] = {}

    def value(self, metric: RankMetric, focus: int = 0) -> float:
        return self._read(metric, focus).value

    def slack(self, metric: RankMetric, focus: int = 0) -> float:
        return self._read(metric, focus).slack

    def residuals(self, metric: RankMetric, focus: int = 0) -> Floats:
        return sum(
            (
                sum_at(tally.keys["unit"], tally.weight * slope, self.unit_count)
                for tally, slope in self._slopes(metric, focus)
            ),
            np.zeros(self.unit_count),
        )

    def reach(self, metric: RankMetric, side: int) -> float:
        return 1 / self.cases(metric)

    def cases(self, metric: RankMetric) -> float:
        return self._scarce(metric, 0, self.summary.clustered)

    def method(self, metric: RankMetric, focus: int = 0) -> str:
        if not self.settings.published:
            return self.qualified("beta")
        return self.qualified("delong" if metric.of_pairs else "logit")

    def class_estimates(self, metric: RankMetric) -> dict[int, Estimate]:
        return {code: self.estimate(metric, code) for code in self.ranks}

    def lacks(self, metric: RankMetric) -> str | None:
        scored_enough = metric.per_class or len(self.ranks) > 1
        return None if scored_enough else "more than two classes. Use roc_auc"

    def standard_error(self, metric: RankMetric, focus: int = 0) -> float:
        return float(np.linalg.norm(self._spread(metric, focus)))

    def _bound(self, metric: RankMetric, tail: Tail, focus: int) -> float:
        value, spread = self.value(metric, focus), self._spread(metric, focus)
        units = self._scarce(metric, focus, self.summary.clustered)
        variance, witnesses = spread @ spread, bounds.effective_count(spread**2)
        if self.summary.clustered:
            variance *= (tail.t(units - 1) / tail.z) ** 2
            # What each cluster adds to the distance from the end that the tail points away from.
            sizes = self._by_unit.by("unit", self.unit_count) / self.support.sum()
            lost = sizes * (1 - value) - spread if tail.side < 0 else sizes * value + spread
            witnesses = bounds.effective_count(lost.clip(min=0)) if spread.any() else 0.0
        else:
            witnesses *= min(units / CASES_TO_FADE_FULLY, 1.0)
        among = bounds.phantom_units(value, variance, units, witnesses, TYPICAL_ERRORS_OF_RANKS)
        return float(bounds.beta_bound(value, variance, among, tail))

    def _published_bound(self, metric: RankMetric, tail: Tail, focus: int) -> float:
        """DeLong, DeLong and Clarke-Pearson (1988), and Obuchowski (1997) for clusters.

        Any other has the logit interval of Boyd, Eng and Page (2013).
        """
        value, error = self.value(metric, focus), self.standard_error(metric, focus)
        if error == 0:
            return np.nan
        if metric.of_pairs:
            return value + tail.side * tail.z * error
        positives = self._sides(focus, self.summary.clustered)[0]
        margin = tail.z / np.sqrt(positives * value * (1 - value))
        return float(special.expit(special.logit(value) + tail.side * margin))

    def _bound_with_dropped(
        self, metric: RankMetric, tail: Tail, focus: int, dropped: Dropped
    ) -> float:
        if metric.worst_case is None or tail.side > 0:
            return super()._bound_with_dropped(metric, tail, focus, dropped)
        positives, unknown = dropped.get(self.summary.labels[focus], 0.0), dropped.get(None, 0.0)
        negatives = sum(dropped.values()) - positives
        least = metric.worst_case(self.ranks[focus], focus, positives + unknown, negatives)
        return max(self.bound(metric, tail, focus) - (self.value(metric, focus) - least), 0.0)

    def _share_seen(self, metric: RankMetric, dropped: Dropped) -> float:
        """Of the pairs of rows from two classes. A class that was dropped whole has none."""
        lost_class = set(dropped) - {None, *self.summary.labels}
        if not metric.of_pairs or (metric.averaging and lost_class):
            return 0.0
        support = self.support[self.support > 0]
        return float(np.prod(np.sort(support / (support + sum(dropped.values())))[:2]))

    def _read(self, metric: RankMetric, focus: int) -> Ranked:
        if (key := (metric.name, focus)) not in self._ranked:
            self._ranked[key] = metric.function(Scored(self.ranks, self.support, focus))
        return self._ranked[key]

    def _slopes(self, metric: RankMetric, focus: int) -> list[tuple[Tally, Floats]]:
        """Each slope with DeLong's allowance for having estimated its side's mean."""
        corrected = []
        for code, slope in self._read(metric, focus).slopes.items():
            tally = self.ranks[code].tally
            sides = np.array(self._sides(code, self.summary.clustered))
            factors = np.sqrt(sides / np.maximum(sides - 1, 0.5))
            corrected.append((tally, slope * np.where(tally.keys["truth"] == code, *factors)))
        return corrected

    def _spread(self, metric: RankMetric, focus: int) -> Floats:
        """Independent parts whose squares add up to the variance."""
        if (key := (metric.name, focus)) not in self._variances:
            if self.summary.clustered or len(self._read(metric, focus).slopes) > 1:
                spread = self.residuals(metric, focus)
            else:
                ((tally, slope),) = self._slopes(metric, focus)
                spread = np.sqrt(tally.squares) * slope
            # A perfect ranking leaves only rounding, which is not spread.
            self._variances[key] = spread if np.abs(spread).max(initial=0) > 1e-14 else spread * 0
        return self._variances[key]

    def _scarce(self, metric: RankMetric, focus: int, clustered: bool) -> float:
        """The effective number of units on the side that has fewest."""
        if metric.per_class:
            return min(self._sides(focus, clustered))
        present = np.flatnonzero(self.support).tolist()
        return len(present) * min(self._sides(code, clustered)[0] for code in present)

    def _sides(self, code: int, clustered: bool) -> tuple[float, float]:
        if not clustered:
            weight, squares = self.support, self._squares
            rest = (weight.sum() - weight[code]) ** 2 / (squares.sum() - squares[code])
            return float(weight[code] ** 2 / squares[code]), float(rest)
        tally = self._by_unit
        own = tally.keys["truth"] == code
        count: Any = np.count_nonzero if self.settings.published else bounds.effective_count
        inside, outside = (
            float(count(tally.where(side).by("unit", self.unit_count))) for side in (own, ~own)
        )
        return inside, outside

    @cached_property
    def _squares(self) -> Floats:
        return sum_at(self._tally.keys["truth"], self._tally.squares, self.classes)

    @cached_property
    def _by_unit(self) -> Tally:
        keys = {name: self._tally.keys[name] for name in ("truth", "unit")}
        return Tally(keys, self._tally.sums).grouped()
