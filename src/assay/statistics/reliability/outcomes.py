"""Probabilities with their outcomes, and what the measures of calibration share."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan
from typing import NamedTuple, Self

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.catalogue.metric import CalibrationMetric
from assay.statistics import bounds
from assay.statistics.bounds import Tail
from assay.statistics.calibration import among_the_rows
from assay.statistics.evidence import Evidence, Settings
from assay.statistics.prevalence import class_scales
from assay.summaries.grouping import sum_at
from assay.summaries.parts import ClassRanks
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Entries of a tally, each of rows with one probability and one outcome."""

    said: Floats
    happened: Bools
    weight: Floats
    squares: Floats
    # Each entry's independent unit, where the tally keeps them.
    unit: Ints | None
    unit_count: int
    clustered: bool
    # By how much a stated base rate has multiplied the rows that happened, and the others.
    scales: Floats | None = None

    @cached_property
    def total(self) -> float:
        return float(self.weight.sum())

    @cached_property
    def units(self) -> float:
        """How many equal, independent units the rows are worth."""
        if self.clustered:
            return float(bounds.effective_count(self.by_unit(np.ones(len(self.said)))))
        return self.total**2 / float(self.squares.sum())

    def at_prevalence(self, prevalence: float) -> Outcomes:
        side = (~self.happened).view(np.int8)
        scales = class_scales(sum_at(side, self.weight, 2), prevalence)
        weight, squares = self.weight * scales[side], self.squares * scales[side] ** 2
        return replace(self, weight=weight, squares=squares, scales=scales)

    def by_unit(self, each: Floats) -> Floats:
        assert self.unit is not None
        return sum_at(self.unit, self.weight * each, self.unit_count)

    def centred(self, influence: Floats) -> Floats:
        """At a stated base rate a row pulls only by differing from its own class."""
        if self.scales is None:
            return np.asarray(influence - self.weight @ influence / self.total)
        side = self.happened.view(np.int8)
        means = sum_at(side, self.weight * influence, 2) / sum_at(side, self.weight, 2)
        return np.asarray(influence - means[side])

    def variance(self, influence: Floats) -> float:
        """Of a statistic that a unit of weight in each entry moves by this much."""
        influence = self.centred(influence)
        variance = float(self.squares @ influence**2)
        if self.clustered:
            variance = float((self.by_unit(influence) ** 2).sum())
        return variance * self.units / max(self.units - 1, 0.5)

    def promised(self, chance: Floats) -> Floats:
        """Each entry's part in the variance of the sum of the outcomes, if `chance` is right."""
        if self.scales is None:
            return np.asarray(self.squares * chance * (1 - chance))
        (up, down), scale = self.scales, self.scales[(~self.happened).view(np.int8)]
        share = among_the_rows(chance, up, down)
        each = share * (up * (1 - chance)) ** 2 + (1 - share) * (down * chance) ** 2
        return np.asarray(self.squares / scale**2 * each)

    def heaviest_row(self) -> float:
        """The typical weight of a row with the outcome whose rows weigh more, as a share."""
        side = self.happened.view(np.int8)
        weights, squares = (sum_at(side, each, 2) for each in (self.weight, self.squares))
        return float((squares / weights.clip(min=1e-300)).max()) / self.total


class Fitted(NamedTuple):
    value: float
    # How far a unit of weight in each entry moves the value.
    influence: Floats
    # Its variance if the outcomes vary as their probabilities say.
    promised: float = 0.0


class CalibrationEvidence(Evidence[CalibrationMetric]):
    """Read from each class's scores, or from a tally of each row's highest by its bin."""

    def __init__(
        self,
        summary: Summary,
        part: ClassRanks | Tally,
        settings: Settings,
        prevalence: float | None = None,
    ) -> None:
        super().__init__(summary, settings)
        self.part, self.prevalence = part, prevalence
        self._outcomes: dict[tuple[int, float], Outcomes] = {}
        self._fits: dict[tuple[int, float], Fitted] = {}

    @abstractmethod
    def _fit(self, outcomes: Outcomes) -> Fitted: ...

    def outcomes(self, focus: int = 0, within: float = 0.5) -> Outcomes:
        """Binned scores are taken to lie this far `within` their bins."""
        if (focus, within) not in self._outcomes:
            if isinstance(tally := self.part, Tally):
                said, happened = tally.sums["said"] / tally.weight, tally.keys["missed"] == 0
            else:
                ranks = tally.by_class[self.summary.labels[focus]]
                values, tally = ranks.values, ranks.tally
                if ranks.cut:
                    values = (values + within * np.spacing(values) * 2.0**ranks.cut).clip(0, 1)
                said, happened = values[tally.keys["level"]], tally.keys["truth"] == focus
            design = tally.keys.get("unit"), self.unit_count, self.summary.clustered
            seen = Outcomes(said, happened, tally.weight, tally.squares, *design)
            rate = self.prevalence
            self._outcomes[focus, within] = seen if rate is None else seen.at_prevalence(rate)
        return self._outcomes[focus, within]

    def fitted(self, focus: int = 0, within: float = 0.5) -> Fitted:
        if (focus, within) not in self._fits:
            with np.errstate(all="ignore"):
                self._fits[focus, within] = self._fit(self.outcomes(focus, within))
        return self._fits[focus, within]

    def value(self, metric: CalibrationMetric, focus: int = 0) -> float:
        return nan if self._cannot_tell(focus) else self.fitted(focus).value

    def why_undefined(self, metric: CalibrationMetric, focus: int) -> str:
        return self._cannot_tell(focus) or super().why_undefined(metric, focus)

    def _cannot_tell(self, focus: int) -> str | None:
        label = self.summary.labels[focus]
        if isinstance(self.part, ClassRanks) and label not in self.part.by_class:
            return f"there are no probabilities of {label!r}"
        if self.prevalence is not None and len(np.unique(self.outcomes(focus).happened)) < 2:
            return "at another base rate it needs rows of both classes"
        return None

    def slack(self, metric: CalibrationMetric, focus: int = 0) -> float:
        """How far it moves with every score at the bottom, or at the top, of its bin."""
        if isinstance(self.part, Tally) or not self.summary.cut:
            return 0.0
        moves = (abs(self.fitted(focus, end).value - self.value(metric, focus)) for end in (0, 1))
        return float(np.nan_to_num(np.max(list(moves)), nan=inf))

    def residuals(self, metric: CalibrationMetric, focus: int = 0) -> Floats:
        if np.isnan(self.value(metric, focus)):
            return np.zeros(self.unit_count)
        outcomes = self.outcomes(focus)
        return outcomes.by_unit(outcomes.centred(self.fitted(focus).influence))

    def reach(self, metric: CalibrationMetric, side: int) -> float:
        return max(float((side * self.residuals(metric)).max()), 0.0)

    def cases(self, metric: CalibrationMetric) -> float:
        return self.outcomes().units

    def at_prevalence(self, prevalence: float) -> Self:
        return type(self)(self.summary, self.part, self.settings, prevalence)


def stretch(outcomes: Outcomes, influence: Floats, tail: Tail) -> float:
    """Student's t with Johnson's (1978) correction, which is never let shorten a tail."""
    influence = tail.side * outcomes.centred(influence)
    if outcomes.clustered:
        pulls = outcomes.by_unit(influence)
        second, third = pulls @ pulls, pulls**2 @ pulls
    else:
        squares = outcomes.squares * influence**2
        second, third = squares.sum(), squares @ (influence * outcomes.squares / outcomes.weight)
    skew = max(float(third / second**1.5), 0.0) if second else 0.0
    return float(tail.t(outcomes.units - 2) + skew * (2 * tail.z**2 + 1) / 6)
