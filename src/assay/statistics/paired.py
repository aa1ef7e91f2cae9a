"""The difference between two models on the same rows, and which of several are told apart.

A p-value is the least risk at which the interval leaves out 0, so the two always agree.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, isnan
from typing import Any, Literal

import numpy as np
from scipy import special

from assay.base.arrays import Floats
from assay.catalogue.metric import MeanMetric, Metric, RankMetric
from assay.statistics import bounds
from assay.statistics.bounds import Tail
from assay.statistics.constants import CASES_FOR_NORMAL, SHARED_ERRORS
from assay.statistics.estimate import Estimate
from assay.statistics.evidence import Dropped, Evidence, finite
from assay.statistics.model import ModelEvidence
from assay.summaries.parts import alike, held
from assay.summaries.ranks import Ranks

# Points at which the melded bound's integral is taken.
_NODES = 64


@dataclass(frozen=True)
class Significance:
    name: str
    p_value: float
    statistic: float | None = None


@dataclass(frozen=True)
class Difference:
    """The metric of model `a` minus that of model `b`."""

    a: Evidence[Any]
    b: Evidence[Any]
    metric: Metric
    # Their predictions are the same on every row, so they are taken for one model.
    identical: bool = False

    @cached_property
    def value(self) -> float:
        return self.a.value(self.metric) - self.b.value(self.metric)

    @property
    def extent(self) -> tuple[float, float]:
        width = self.metric.range[1] - self.metric.range[0]
        return -width, width

    @cached_property
    def residuals(self) -> Floats:
        return self.a.residuals(self.metric) - self.b.residuals(self.metric)

    @cached_property
    def error(self) -> float:
        return float(np.linalg.norm(self.residuals))

    def bound(self, tail: Tail) -> float:
        if self.identical or not self.metric.estimates:
            return self.value
        margin = self._margin(self.a.nominal(tail))
        return float(np.clip(self.value + tail.side * margin, *self.extent))

    def bound_with_dropped(self, tail: Tail, dropped: Dropped) -> float:
        """The bound had the dropped rows gone badly for one model and well for the other."""
        shift, metric = 0.0, self.metric
        for each, way in ((self.a, tail), (self.b, tail.opposite)) if dropped else ():
            shift += abs(each.bound_with_dropped(metric, way, 0, dropped) - each.bound(metric, way))
        return self.bound(tail) + tail.side * shift

    def lead(self) -> float:
        """Above 0 where `a` has the better value, and 0 where no value is better."""
        first, second = (self.metric.merit(each.value(self.metric)) for each in (self.a, self.b))
        return float(first - second)

    def has_heavy_tails(self) -> bool:
        """A large error that both models make cancels, and so does not count."""
        either = any(each.has_heavy_tails(self.metric) for each in (self.a, self.b))
        return either and self.a.few_decide(self.residuals)

    def has_narrow_lead(self, risk: float) -> bool:
        near = self.bound(Tail(-1 if self.value > 0 else 1, risk / 2))
        return bounds.is_narrow(self.value, near, 0.0)

    def estimate(self, risk: float) -> Estimate:
        if isnan(self.value):
            lacking = self.a if isnan(self.a.value(self.metric)) else self.b
            return Estimate(None, undefined=lacking.why_undefined(self.metric, 0))
        if not self.metric.estimates:
            return Estimate(self.value)
        low, high = (finite(self.bound(Tail(side, risk / 2))) for side in (-1, 1))
        method = "melded" if self._signs else self._name
        if self._is_delong and not self.a.settings.published:
            method = "paired skew-corrected t, agreeing with delong"
        method = self._name if self.identical else self.a.qualified(method)
        error = self.error if self.a.is_smooth else None
        return Estimate(self.value, low, high, method, standard_error=error)

    def test(self) -> Significance | None:
        """A two-sided test that the metric is equally good for both."""
        if isnan(self.value) or not self.metric.estimates:
            return None
        z = self.value / self.error if self.error and self.a.is_smooth and not self._signs else None
        if self.identical or self.value == 0:
            return Significance(self._name, 1.0, z)
        side: Literal[-1, 1] = -1 if self.value > 0 else 1
        if self._signs:
            fewer, more = sorted(self._signs[1:])
            risk = float(special.bdtr(fewer, more + fewer, 0.5))
        elif self._is_delong:
            beyond = (self._slack - abs(self.value)) / self.error
            risk = float(special.stdtr(self._delong_freedom, beyond))
        else:
            risk = _least_risk(lambda risk: self._margin(Tail(side, risk)) < abs(self.value))
        if self.metric.ideal is not None:
            risk = max(risk, self._risk_of_sum())
        if self.a.nominal(Tail(side, 0.25)).risk < 0.25:
            nominal = risk
            risk = _least_risk(lambda asked: self.a.nominal(Tail(side, asked)).risk >= nominal)
        return Significance(self._name, min(2 * risk, 1.0), z)

    @property
    def _name(self) -> str:
        if self._signs:
            return self.a.sign_test_name()
        if self.identical:
            return "identical predictions"
        if not self.a.is_smooth:
            return "each model's bounds"
        if self._is_delong:
            return "delong" if self._delong_freedom == inf else "delong t"
        return "paired t" if self.a.settings.published else "paired skew-corrected t"

    @property
    def _is_delong(self) -> bool:
        return isinstance(self.metric, RankMetric) and self.metric.of_pairs and self.error > 0

    @cached_property
    def _freedom(self) -> float:
        return max(self.a.cases(self.metric) - 1, 1)

    @property
    def _delong_freedom(self) -> float:
        few = self.a.summary.clustered or self.a.cases(self.metric) < CASES_FOR_NORMAL
        return self._freedom if few and not self.a.settings.published else inf

    @cached_property
    def _slack(self) -> float:
        return self.a.slack(self.metric) + self.b.slack(self.metric)

    @cached_property
    def _signs(self) -> tuple[float, int, int] | None:
        """Where all units on which they differ count alike: how much, and how many each way."""
        swaps = None if self.identical else self.a.swap_effects(self.b, self.metric)
        if swaps is None or not swaps.any():
            return None
        sizes = np.abs(swaps[np.abs(swaps) > 1e-9 * np.abs(swaps).max()])
        up, down = (int(np.count_nonzero(way * swaps > sizes[0] / 2)) for way in (1, -1))
        # In a ratio the swaps need not add up to the difference, and then no sign test is of it.
        adds_up = abs((up - down) * sizes[0] - self.value) < 1e-6 * sizes[0]
        return (float(sizes[0]), up, down) if np.ptp(sizes) < 1e-6 * sizes[0] and adds_up else None

    @cached_property
    def _spreads(self) -> dict[int, bounds.SkewedSpread]:
        witnesses = min(float(bounds.effective_count(np.abs(self.residuals))), self._freedom)
        spreads = {}
        for side in (-1, 1):
            reach = max(self.a.reach(self.metric, side), self.b.reach(self.metric, -side))
            phantom = reach * float(bounds.faded(witnesses))
            # Differences have two tails, so the largest seen foretells no larger one.
            spreads[side] = bounds.SkewedSpread.of(
                self.residuals * side, self._freedom, phantom, beyond_the_largest=0.0
            )
        return spreads

    def _margin(self, tail: Tail) -> float:
        summary, published = self.a.summary, self.a.settings.published
        if self.a.unit_count < 2:
            return inf
        if not self.a.is_smooth:
            # Each margin holds a bias, and those need not cancel.
            return sum(self._own_margins(tail))
        if self._signs:
            size, up, down = self._signs
            units = (
                self.a.unit_count * summary.units_per_bucket if summary.clustered else summary.size
            )
            toward, away = (up, down) if tail.side < 0 else (down, up)
            least = size * melded_bound(toward, away, max(units, up + down), tail.risk)
            cited = -tail.side * self.value - least
            published = published or not summary.clustered
        else:
            freedom = self._delong_freedom if self._is_delong else self._freedom
            cited = self.error * float(tail.t(freedom)) + self._slack if self.error else inf
        if published:
            return cited
        own = (self._spreads[tail.side].margin(tail) or inf) + self._slack
        if not (self._signs or self._is_delong):
            return min(own, self._margin_from_each(tail))
        # A published test decides whether 0 is left out. Beyond that, the wider margin is kept.
        return cited if cited < -tail.side * self.value <= own else max(cited, own)

    def _margin_from_each(self, tail: Tail) -> float:
        """From each model's own bound (Zou and Donner, 2008), with no credit for the pairing.

        It is the tighter where one model's large errors would carry the paired margin past 0.
        """
        if not isinstance(self.metric, MeanMetric):
            return inf
        first, second = self._own_margins(tail)
        if not math.isfinite(first + second):
            return inf
        return math.sqrt(first * first + second * second + 2 * self._opposition * first * second)

    def _own_margins(self, tail: Tail) -> tuple[float, float]:
        a, b, metric = self.a, self.b, self.metric
        return (
            abs(a.nominal_bound(metric, tail) - a.value(metric)),
            abs(b.nominal_bound(metric, tail.opposite) - b.value(metric)),
        )

    @cached_property
    def _opposition(self) -> float:
        """How far below 0 the correlation of the two values is."""
        first, second = (each.residuals(self.metric) for each in (self.a, self.b))
        size = float(np.linalg.norm(first) * np.linalg.norm(second))
        return max(-float(first @ second) / size, 0.0) if 0 < size < inf else 0.0

    def _risk_of_sum(self) -> float:
        """Two biases differ in size only if neither their difference nor their sum is 0."""
        a, b, metric = self.a, self.b, self.metric
        error = float(np.linalg.norm(a.residuals(metric) + b.residuals(metric)))
        t = abs(a.value(metric) + b.value(metric) - 2 * (metric.ideal or 0)) / max(error, 1e-150)
        return float(special.stdtr(self._freedom, -t))


def are_one_model(a: ModelEvidence, b: ModelEvidence, metric: Metric) -> bool:
    """Whether they predict the same on every row, and on too much for that to be chance."""
    if not alike(a.parts, b.parts):
        return False
    if held(a.parts, Ranks):
        return True
    return bool(
        bounds.effective_count(a.needed_for(metric).residuals(metric) ** 2) >= SHARED_ERRORS
    )


def melded_bound(up: int, down: int, units: float, risk: float) -> float:
    """The lower bound on the expected `up - down`, which agrees with the exact sign test.

    Fay and Lumbard (2021): the share of units that differ times the lead among those, each drawn
    from its exact confidence distribution.
    """
    differing = up + down
    behind = float(special.betainc(up, down + 1, 0.5)) if up else 1.0
    ahead = behind <= risk
    # The nodes crowd toward the low end, where a small risk is decided.
    edges = np.linspace(0, 1, _NODES + 1) ** 4
    edges = behind + (1 - behind) * edges if ahead else behind * edges
    shares = special.betaincinv(up, down + 1, (edges[1:] + edges[:-1]) / 2) if up else edges[1:] * 0
    leads, masses = np.abs(2 * shares - 1).clip(min=1e-300), np.diff(edges)

    def chance_below(size: float) -> float:
        share = np.minimum(size / leads, 1.0)
        if ahead:
            return behind + float(masses @ special.betainc(differing, units - differing + 1, share))
        if differing >= units:
            return float(masses @ (share < 1))
        return float(masses @ special.betaincc(differing + 1, units - differing, share))

    most = min(1.0, (2 * differing + 300) / units)
    if ahead:
        return units * bounds.solve(lambda size: chance_below(size) >= risk, 0, most, steps=16)
    return -units * bounds.solve(lambda size: chance_below(size) <= risk, 0, most, steps=16)


def _least_risk(is_enough: Callable[[float], bool]) -> float:
    """The least one-sided risk, up to a half, at which something holds."""
    return math.exp(bounds.solve(lambda log: is_enough(math.exp(log)), -230.0, math.log(0.5), 40))


def adjusted(p_values: Mapping[tuple[int, int], float], leader: int | None) -> list[float]:
    """For all pairs at once. A leader that beats each of the others needs no correction.

    Every one of those tests must succeed for it to be named, so chance names it no more often
    than one test would (Berger, 1982; Hung and Fithian, 2019).
    """
    against = max((p for pair, p in p_values.items() if leader in pair), default=1.0)
    corrected = holm(list(p_values.values()))
    return [
        min(p, against) if leader in pair else p
        for pair, p in zip(p_values, corrected, strict=True)
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm (1979).

    >>> holm([0.01, 0.04, 0.03])
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p_values)
    scaled = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [float(p) for p in scaled.clip(max=1.0)[np.argsort(order)]]
