"""Evidence at a stated base rate: each class's rows are reweighted to its share of that rate.

The classes' totals are then fixed, so a row pulls a metric only by differing from its own class.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.messages import Message
from assay.catalogue.areas import Ranked
from assay.catalogue.metric import MeanMetric, RankMetric
from assay.statistics.bounds import Tail
from assay.statistics.constants import UNSEEN_ALARM
from assay.statistics.evidence import Dropped, Evidence, Settings
from assay.statistics.means import LossEvidence
from assay.statistics.scores import RankEvidence
from assay.summaries.grouping import sum_at
from assay.summaries.parts import ClassRanks
from assay.summaries.ranks import Ranks
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally

_NONE_DROPPED = np.zeros(2)


def at_base_rate(evidence: Evidence[Any], prevalence: float) -> Evidence[Any]:
    if isinstance(evidence, RankEvidence):
        return _RestatedRanks(evidence, prevalence)
    if not isinstance(evidence, LossEvidence):
        return evidence.at_prevalence(prevalence)
    if not can_restate(evidence):
        raise InputError(
            Message(
                "These summaries do not keep each class's losses apart, so those cannot be "
                "restated for {--prevalence}. Summarise the rows again."
            )
        )
    return _RestatedLosses(evidence, prevalence)


def can_restate(evidence: Evidence[Any]) -> bool:
    return not isinstance(evidence, LossEvidence) or "truth" in evidence.tally.keys


def class_scales(support: Floats, prevalence: float) -> Floats:
    """What to multiply each class's weights by, for the same total. 1 if a class is absent."""
    if not support.all():
        return np.ones(2)
    return np.asarray(np.array([prevalence, 1 - prevalence]) * support.sum() / support)


class _RestatedRanks(RankEvidence):
    def __init__(
        self,
        seen: RankEvidence,
        prevalence: float,
        dropped: Floats = _NONE_DROPPED,
        alarm: float = 0.0,
    ) -> None:
        """`alarm` is the weight of one more negative row, scored above all others."""
        self._seen, self._prevalence, self._dropped = seen, prevalence, dropped
        self._scales = class_scales(seen.support + dropped, prevalence)
        by_class = {}
        for code, ranks in seen.ranks.items():
            scaled = replace(ranks, tally=_scaled(ranks.tally, self._scales))
            own = _with_alarm(scaled, alarm) if alarm and code == 0 else scaled
            by_class[seen.summary.labels[code]] = own
        summary = replace(seen.summary, weight=float(seen.support @ self._scales))
        super().__init__(summary, ClassRanks(by_class), _own(seen.settings))
        self._centred: dict[tuple[str, int], Ranked] = {}

    def reach(self, metric: RankMetric, side: int) -> float:
        return max(super().reach(metric, side), abs(self._unseen(metric, 0)) / UNSEEN_ALARM)

    def _bound(self, metric: RankMetric, tail: Tail, focus: int) -> float:
        bound = super()._bound(metric, tail, focus)
        return bound + tail.side * tail.phantom * max(tail.side * self._unseen(metric, focus), 0)

    def _unseen(self, metric: RankMetric, focus: int) -> float:
        return self._wary.value(metric, focus) - self.value(metric, focus)

    def bound_with_dropped(
        self, metric: RankMetric, tail: Tail, focus: int, dropped: Dropped
    ) -> float:
        if not any(dropped.values()):
            return self.bound(metric, tail, focus)
        lost = _by_class(dropped, self.summary)
        rest = _RestatedRanks(self._seen, self._prevalence, lost)
        scaled: Dropped = dict(
            zip(self.summary.labels, (lost * rest._scales).tolist(), strict=True)
        )
        return rest._bound_with_dropped(metric, tail, focus, scaled)

    @cached_property
    def _wary(self) -> _RestatedRanks:
        """Where each negative row stands for many, one that went unseen would matter most."""
        seen, tally = self._seen, self._seen.ranks[0].tally
        extra = self._scales[1] - self._scales[0]
        if extra <= 0 or not seen.support.all():
            return self
        negatives = tally.where(tally.keys["truth"] == 1)
        weight = negatives.squares.sum() / seen.support[1]
        if self.summary.clustered:
            # Between a row and a whole cluster, as the scores within one are more or less alike.
            sizes = negatives.by("unit", self.unit_count)
            weight = np.sqrt(weight * (sizes @ sizes) / seen.support[1])
        alarm = float(UNSEEN_ALARM * weight * extra)
        return _RestatedRanks(seen, self._prevalence, self._dropped, alarm)

    def _read(self, metric: RankMetric, focus: int) -> Ranked:
        if (key := (metric.name, focus)) not in self._centred:
            ranked, slopes = super()._read(metric, focus), {}
            for code, slope in ranked.slopes.items():
                tally = self.ranks[code].tally
                truth = tally.keys["truth"]
                slopes[code] = (
                    slope - (sum_at(truth, tally.weight * slope, 2) / self.support)[truth]
                )
            self._centred[key] = replace(ranked, slopes=slopes)
        return self._centred[key]


class _RestatedLosses(LossEvidence):
    def __init__(
        self, seen: LossEvidence, prevalence: float, dropped: Floats = _NONE_DROPPED
    ) -> None:
        self._seen, self._prevalence = seen, prevalence
        support = seen.tally.by("truth", 2)
        self._scales = class_scales(support + dropped, prevalence)
        self._has_both = bool(support.all())
        tally = _scaled(seen.tally, self._scales)
        summary = replace(seen.summary, weight=float(tally.weight.sum()))
        super().__init__(
            summary, _levelled(tally) if self._has_both else tally, _own(seen.settings)
        )

    def value(self, metric: MeanMetric, focus: int = 0) -> float:
        return super().value(metric, focus) if self._has_both else np.nan

    def why_undefined(self, metric: MeanMetric, focus: int) -> str:
        return "at another base rate it needs rows of both classes"

    def _bound(self, metric: MeanMetric, tail: Tail, focus: int) -> float:
        """Each class is also bounded alone, since one's errors do not show what the other hides.

        Their margins are joined as by Zou and Donner (2008).
        """
        value, shares = self.value(metric), self.tally.by("truth", 2) / self.summary.weight
        margins = [each.nominal_bound(metric, tail) - each.value(metric) for each in self._classes]
        margin, top = float(np.hypot(*(shares * margins))), self.extent(metric)[1]
        if tail.side > 0 and np.isfinite(top):
            heavy = self._classes[self._scales.argmax()].tally
            extra = heavy.squares.sum() / heavy.weight.sum() * np.ptp(self._scales)
            extra /= self.summary.weight
            margin += UNSEEN_ALARM * tail.phantom * top * float(extra)
        return value + tail.side * max(margin, abs(super()._bound(metric, tail, focus) - value))

    @cached_property
    def _classes(self) -> list[LossEvidence]:
        seen, settings = self._seen.tally, self.settings
        tallies = [seen.where(seen.keys["truth"] == code) for code in (0, 1)]
        summaries = [replace(self.summary, weight=float(each.weight.sum())) for each in tallies]
        return [LossEvidence(*each, settings) for each in zip(summaries, tallies, strict=True)]

    def bound_with_dropped(
        self, metric: MeanMetric, tail: Tail, focus: int, dropped: Dropped
    ) -> float:
        if not any(dropped.values()):
            return self.bound(metric, tail, focus)
        lost = _by_class(dropped, self.summary)
        rest = _RestatedLosses(self._seen, self._prevalence, lost)
        return rest._bound_with_dropped(metric, tail, focus, {None: float(lost @ rest._scales)})


def _own(settings: Settings) -> Settings:
    """No published interval allows for a row that stands for many and went unseen."""
    return replace(settings, interval=Settings().interval)


def _scaled(tally: Tally, scales: Floats) -> Tally:
    scale = scales[tally.keys["truth"]]
    sums = {name: values * scale for name, values in tally.sums.items()}
    return Tally(tally.keys, {**sums, "squares": tally.squares * scale**2})


def _levelled(tally: Tally) -> Tally:
    """The same totals, with each class's rows moved to the mean of all the rows."""
    truth, support, sums = tally.keys["truth"], tally.by("truth", 2), dict(tally.sums)
    rows = support**2 / tally.by("truth", 2, "squares")
    # Bessel's allowance for having estimated each class's mean.
    widening = np.sqrt(rows / np.maximum(rows - 1, 0.5))[truth]
    for name in sums.keys() - {"weight", "squares"}:
        totals = tally.by("truth", 2, name)
        within = sums[name] - tally.weight * (totals / support)[truth]
        sums[name] = tally.weight * (totals.sum() / support.sum()) + within * widening
    return Tally(tally.keys, sums)


def _with_alarm(ranks: Ranks, weight: float) -> Ranks:
    keys, sums = {"level": len(ranks.values), "truth": 1}, {"weight": weight, "squares": weight**2}
    row = Tally(
        {name: np.array([keys.get(name, 0)]) for name in ranks.tally.keys},
        {name: np.array([total]) for name, total in sums.items()},
    )
    tally = Tally.joined([ranks.tally, row])
    return replace(ranks, values=np.append(ranks.values, np.inf), tally=tally)


def _by_class(dropped: Dropped, summary: Summary) -> Floats:
    """A row of unknown class counts against both."""
    unknown = sum(weight for label, weight in dropped.items() if label not in summary.labels)
    return np.array([dropped.get(label, 0.0) + unknown for label in summary.labels])
