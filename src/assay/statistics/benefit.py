"""Evidence on net benefit, which flags at its own threshold and not at the one in use."""

from __future__ import annotations

import numpy as np

from assay.catalogue.metric import LabelMetric
from assay.statistics.evidence import Settings
from assay.statistics.labels import LabelEvidence, decided
from assay.summaries.ranks import Ranks
from assay.summaries.summary import Summary


class BenefitEvidence(LabelEvidence):
    def __init__(
        self,
        summary: Summary,
        ranks: Ranks,
        settings: Settings,
        threshold: float,
        prevalence: float | None = None,
    ) -> None:
        super().__init__(summary, decided(ranks, threshold), settings, prevalence)
        self.ranks, self.threshold = ranks, threshold

    def at_prevalence(self, prevalence: float) -> BenefitEvidence:
        return BenefitEvidence(self.summary, self.ranks, self.settings, self.threshold, prevalence)

    def slack(self, metric: LabelMetric, focus: int = 0) -> float:
        """The bin that holds the threshold counts as cleared, though either class may not be."""
        ranks, threshold = self.ranks, self.threshold
        level = int(np.searchsorted(ranks.values, threshold)) - 1
        edge = float(ranks.values[max(level, 0)])
        if level < 0 or threshold == ranks.pin or edge + ranks.bin_width(edge) <= threshold:
            return 0.0
        caught, alarms = ranks.tally.where(ranks.tally.keys["level"] == level).by("truth", 2)
        # What flagging them would add to each class's TP, FN and FP.
        moves = [
            caught * np.array([[1, 0], [-1, 0], [0, -1]]),
            alarms * np.array([[0, -1], [0, 1], [1, 0]]),
        ]
        statistic, value = self.statistic(metric), self.value(metric)
        return max(abs(float(statistic(self.counts + move)) - value) for move in moves)
