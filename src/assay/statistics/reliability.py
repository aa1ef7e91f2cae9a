"""Evidence on how well probabilities are calibrated. docs/statistics.md gives the reasons."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan, sqrt
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from assay.base.arrays import Bools, Floats, Ints
from assay.catalogue.formula import Terms
from assay.catalogue.metric import CalibrationMetric
from assay.statistics import bounds
from assay.statistics.bounds import Tail
from assay.statistics.calibration import among_the_rows, rounded_away
from assay.statistics.constants import CLEAR_GAP
from assay.statistics.evidence import Dropped, Evidence, Settings
from assay.statistics.prevalence import class_scales
from assay.summaries.grouping import sum_at
from assay.summaries.losses import LEAST_PROBABILITY
from assay.summaries.parts import ClassRanks
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally

# A probability on an edge is in the bin below, as in scikit-learn's `calibration_curve`.
_EDGES = np.linspace(0, 1, 11)[1:-1]
_BINS = len(_EDGES) + 1
_MOST_STEPS = 100


def bin_of(probabilities: Floats) -> Ints:
    return np.searchsorted(_EDGES, probabilities)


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


class SlopeEvidence(CalibrationEvidence):
    """Cox (1958): the outcome's logistic regression on the logit of the probability."""

    def method(self, metric: CalibrationMetric, focus: int = 0) -> str:
        return self.qualified("wald" if self.settings.published else "skew-corrected wald")

    def standard_error(self, metric: CalibrationMetric, focus: int = 0) -> float:
        outcomes, fit = self.outcomes(focus), self.fitted(focus)
        sandwich = outcomes.variance(fit.influence)
        equal = not outcomes.clustered and np.array_equal(outcomes.weight, outcomes.squares)
        if self.settings.published or outcomes.scales is not None:
            return sqrt(fit.promised if equal else sandwich)
        return sqrt(max(sandwich, fit.promised))

    def _fit(self, outcomes: Outcomes) -> Fitted:
        said, happened, weight = outcomes.said, outcomes.happened, outcomes.weight / outcomes.total
        least = max(rounded_away(said), LEAST_PROBABILITY)
        x = special.logit(said.clip(least, 1 - least))
        yes, no = x[happened], x[~happened]
        if not (len(yes) and len(no) and yes.min() < no.max() and no.min() < yes.max()):
            return Fitted(nan, np.zeros_like(x))
        centre = float(weight @ x)
        x = x - centre
        line = _logistic_line(x, happened, weight, np.array([centre, 1.0]))
        chance = special.expit(line[0] + line[1] * x)
        curvature = weight * chance * (1 - chance)
        x = x - curvature @ x / curvature.sum()
        lever = x / (curvature @ x**2 * outcomes.total)
        promised = float(outcomes.promised(chance) @ lever**2)
        return Fitted(float(line[1]), lever * (happened - chance), promised)

    def _bound(self, metric: CalibrationMetric, tail: Tail, focus: int) -> float:
        value, error = self.value(metric, focus), self.standard_error(metric, focus)
        outcomes, influence = self.outcomes(focus), self.fitted(focus).influence
        return value + tail.side * error * _stretch(outcomes, influence, tail)

    def _published_bound(self, metric: CalibrationMetric, tail: Tail, focus: int) -> float:
        return self.value(metric, focus) + tail.side * tail.z * self.standard_error(metric, focus)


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
        if outcomes.scales is not None:
            # The observed share is then stated, and a row that went unseen adds to the expected.
            unseen = tail.phantom * outcomes.heaviest_row() * outcomes.total / expected
            unseen *= float(outcomes.said[~outcomes.happened].max()) if tail.side < 0 else 0.0
            margin = sqrt(variance) / ratio * _stretch(outcomes, influence, tail)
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
        return float(bounds.beta_bound(share, variance, units, tail)) / mean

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


def _cases(outcomes: Outcomes) -> tuple[float, float]:
    """Observed, and expected."""
    return float(outcomes.weight @ outcomes.happened), float(outcomes.weight @ outcomes.said)


def _by_bin(outcomes: Outcomes) -> tuple[Ints, Floats]:
    """Each entry's bin, and what a unit of its weight adds to that bin's gap."""
    return bin_of(outcomes.said), (outcomes.happened - outcomes.said) / outcomes.total


def _folded_mean(size: Floats) -> Floats:
    """The mean of |size + z|, for a standard normal z."""
    return np.asarray(sqrt(2 / np.pi) * np.exp(-(size**2) / 2) + size * special.erf(size / sqrt(2)))


def _stretch(outcomes: Outcomes, influence: Floats, tail: Tail) -> float:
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


def _logistic_line(x: Floats, happened: Bools, weight: Floats, line: Floats) -> Floats:
    """The intercept and slope of most likelihood, by Newton's method from `line`."""

    def loss(line: Floats) -> float:
        logit = line[0] + line[1] * x
        return float(weight @ np.logaddexp(0, np.where(happened, -logit, logit)))

    # Probabilities that are far off are a worse start than none.
    flat = np.array([special.logit(weight @ happened), 0.0])
    least, line = min(((loss(each), each) for each in (line, flat)), key=lambda pair: pair[0])
    for _ in range(_MOST_STEPS):
        chance = special.expit(line[0] + line[1] * x)
        missing, curvature = weight * (happened - chance), weight * chance * (1 - chance)
        tilted = curvature * x
        hessian = [[curvature.sum(), tilted.sum()], [tilted.sum(), tilted @ x]]
        gradient = np.array([missing.sum(), missing @ x])
        step = np.linalg.lstsq(hessian, gradient, rcond=None)[0]
        if step @ gradient < 1e-12 * least:
            return np.asarray(line + step)
        while (after := loss(line + step)) > least:
            step = step / 2
        least, line = after, line + step
    return np.full(2, nan)
