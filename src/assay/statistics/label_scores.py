"""Evidence from a score for each label, where a row may have any number of the labels."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from assay.base.arrays import Floats
from assay.catalogue.metric import RankMetric
from assay.catalogue.score_metrics import ROC_AUC
from assay.statistics import bounds
from assay.statistics.bounds import Tail
from assay.statistics.constants import TYPICAL_ERRORS_OF_RANKS
from assay.statistics.estimate import Estimate
from assay.statistics.evidence import Dropped, Evidence, Settings
from assay.statistics.label_sets import two_classes
from assay.statistics.scores import RankEvidence
from assay.summaries.parts import ClassRanks
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally


class LabelScoreEvidence(Evidence[RankMetric]):
    """Each label is ranked as one of two classes. The only average is the mean ROC AUC."""

    def __init__(self, summary: Summary, scores: ClassRanks, settings: Settings) -> None:
        super().__init__(summary, settings)
        self.by_label: dict[int, RankEvidence] = {}
        for code, label in enumerate(summary.labels):
            if ranks := scores.by_class.get(label):
                keys = dict(ranks.tally.keys)
                keys["truth"] = keys.pop("absent")
                own = ClassRanks({label: replace(ranks, tally=Tally(keys, ranks.tally.sums))})
                self.by_label[code] = RankEvidence(two_classes(summary, code), own, settings)

    @cached_property
    def _averaged(self) -> list[RankEvidence]:
        return [each for each in self.by_label.values() if each.support.all()]

    def value(self, metric: RankMetric, focus: int = 0) -> float:
        if metric.per_class:
            return self.by_label[focus].value(metric) if focus in self.by_label else np.nan
        return self._mean([each.value(ROC_AUC) for each in self._averaged])

    def slack(self, metric: RankMetric, focus: int = 0) -> float:
        if metric.per_class:
            return self.by_label[focus].slack(metric)
        return self._mean([each.slack(ROC_AUC) for each in self._averaged])

    def residuals(self, metric: RankMetric, focus: int = 0) -> Floats:
        if not metric.per_class:
            return self._mean_residuals
        one = self.by_label.get(focus)
        return one.residuals(metric) if one else np.zeros(self.unit_count)

    @cached_property
    def _mean_residuals(self) -> Floats:
        pulls = sum((each.residuals(ROC_AUC) for each in self._averaged), np.zeros(self.unit_count))
        return np.where(np.abs(pulls) > 1e-14, pulls, 0.0) / max(len(self._averaged), 1)

    def standard_error(self, metric: RankMetric, focus: int = 0) -> float:
        return float(np.linalg.norm(self.residuals(metric, focus)))

    def reach(self, metric: RankMetric, side: int) -> float:
        return 1 / self.cases(metric)

    def cases(self, metric: RankMetric) -> float:
        fewest = min((each.cases(ROC_AUC) for each in self._averaged), default=1.0)
        units = self.unit_count if self.summary.clustered else self.summary.size
        return min(fewest * max(len(self._averaged), 1), units)

    def method(self, metric: RankMetric, focus: int = 0) -> str:
        return self.qualified("delong" if self.settings.published else "beta")

    def why_undefined(self, metric: RankMetric, focus: int) -> str:
        if metric.per_class and focus not in self.by_label:
            return f"there are no scores for {self.summary.labels[focus]!r}"
        return super().why_undefined(metric, focus)

    def estimate(self, metric: RankMetric, focus: int = 0) -> Estimate:
        if metric.per_class and focus in self.by_label:
            return self.by_label[focus].estimate(metric)
        return super().estimate(metric, focus)

    def _bound(self, metric: RankMetric, tail: Tail, focus: int) -> float:
        if metric.per_class:
            # Each label's own bound has its slack, which the caller adds.
            own = self.by_label[focus].nominal_bound(metric, tail)
            return own - tail.side * self.slack(metric, focus)
        value, error = self.value(metric), self.standard_error(metric)
        if self.settings.published:
            return value + tail.side * tail.z * error if error else np.nan
        units = self.cases(metric)
        variance = (error * tail.t(units - 1) / tail.z) ** 2
        witnesses = bounds.effective_count(self._mean_residuals**2)
        among = min(
            bounds.phantom_units(value, variance, units, witnesses, TYPICAL_ERRORS_OF_RANKS),
            self._among_in_one_label,
        )
        return float(bounds.beta_bound(value, variance, among, tail))

    @cached_property
    def _among_in_one_label(self) -> float:
        """How many units the phantom is one of, were it a case of the label that is least known."""
        return len(self._averaged) * min(
            float(
                each.cases(ROC_AUC)
                / bounds.faded(bounds.effective_count(each.residuals(ROC_AUC) ** 2))
            )
            for each in self._averaged
        )

    def _published_bound(self, metric: RankMetric, tail: Tail, focus: int) -> float:
        return self._bound(metric, tail, focus)

    def _bound_with_dropped(
        self, metric: RankMetric, tail: Tail, focus: int, dropped: Dropped
    ) -> float:
        unknown: Dropped = {None: sum(dropped.values())}
        if metric.per_class:
            return self.by_label[focus].bound_with_dropped(metric, tail, 0, unknown)
        shifts = [
            each.bound_with_dropped(ROC_AUC, tail, 0, unknown) - each.bound(ROC_AUC, tail)
            for each in self._averaged
        ]
        return float(np.clip(self.bound(metric, tail) + self._mean(shifts), 0, 1))

    @staticmethod
    def _mean(values: list[float]) -> float:
        return float(np.mean(values)) if values else np.nan
