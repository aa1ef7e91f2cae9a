"""One-sided confidence bounds from a value and its spread. docs/statistics.md gives the reasons.

A sample cannot show the rare bad case that it happens to lack, so every bound allows for a
phantom: one more row or cluster that goes the wrong way. A gate counts the whole phantom, which
for a plain proportion is Clopper and Pearson's bound. An interval counts part of it. The phantom
starts as the worst case, and shrinks as more units show what the bad cases are like.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import special

from assay.base.arrays import Floats
from assay.statistics.constants import (
    BEYOND_THE_LARGEST,
    HEAVY_TAIL_MARGINS,
    INTERVAL_PART,
    UNITS_TO_FADE,
    UNSEEN_SKEW,
    WITNESSES_TO_HALVE,
)


@dataclass(frozen=True)
class Tail:
    """Which bound is wanted, and the chance that the true value lies beyond it."""

    side: Literal[-1, 1]
    risk: float
    gate: bool = False

    @property
    def phantom(self) -> float:
        return 1.0 if self.gate else INTERVAL_PART

    @property
    def opposite(self) -> Tail:
        return replace(self, side=1 if self.side < 0 else -1)

    @property
    def level(self) -> float:
        return self.risk if self.side < 0 else 1 - self.risk

    @property
    def z(self) -> float:
        return float(-special.ndtri(self.risk))

    def end_of(self, extent: tuple[float, float]) -> float:
        low, high = extent
        return low if self.side < 0 else high

    def t(self, freedom: Any) -> Any:
        return -special.stdtrit(np.maximum(freedom, 1.0), self.risk)


def both_tails(confidence: float) -> tuple[Tail, Tail]:
    return Tail(-1, (1 - confidence) / 2), Tail(1, (1 - confidence) / 2)


def clopper_pearson(share: Any, trials: Any, tail: Tail) -> Floats:
    """Clopper and Pearson (1934)."""
    near = _from_the_tail(share, tail)
    bound = special.betaincinv(near * trials, (1 - near) * trials + 1, tail.risk)
    return _from_the_tail(np.where(near > 0, bound, 0.0), tail)


def korn_graubard(share: Any, variance: Any, rows: Any, units: Any, tail: Tail) -> Floats:
    """Korn and Graubard (1998). Where the units show no spread, each counts as one trial."""
    effective = share * (1 - share) / variance * (tail.t(rows - 1) / tail.t(units - 1)) ** 2
    return clopper_pearson(share, np.where(variance > 1e-24, effective, units), tail)


def wilson(share: Any, trials: Any, tail: Tail) -> Floats:
    """Wilson (1927)."""
    near, z = _from_the_tail(share, tail), tail.z
    count = near * trials
    bound = (count + z * z / 2 - z * np.sqrt(count * (1 - near) + z * z / 4)) / (trials + z * z)
    return _from_the_tail(np.where(near > 0, bound, 0.0), tail)


def modified_wilson(share: Any, trials: Any, tail: Tail) -> Floats:
    """With the Poisson bound of Brown, Cai and DasGupta (2001) a few counts from the end.

    On a handful of rows it is also kept from lying inside the exact bound that a gate uses.
    """
    near, lower = _from_the_tail(share, tail), replace(tail, side=-1)
    count = near * trials
    bound = np.minimum(
        wilson(near, trials, lower),
        clopper_pearson(near, trials, replace(lower, risk=2 * tail.risk)),
    )
    poisson = special.gammaincinv(count, 2 * tail.risk) / trials
    bound = np.where(near_the_end(count, trials), np.minimum(bound, poisson), bound)
    return _from_the_tail(bound, tail)


def near_the_end(count: Any, trials: Any) -> Any:
    return (count > 0) & (count < np.where(trials <= 50, 2.5, 3.5))


def beta_bound(share: Any, variance: Any, units: Any, tail: Tail) -> Floats:
    """For a value in 0..1: mix in the phantom, one among `units`, and fit a beta to the result."""
    near, phantom = _from_the_tail(share, tail), tail.phantom
    kept = units / (units + phantom)
    kept_squared = kept * (units + 1) / (units + phantom + 1)
    mean = near * kept
    spread = variance * kept_squared + near**2 * (kept_squared - kept**2)
    size = np.maximum(mean * (1 - mean) / spread - 1, 0.1)
    bound = special.betaincinv(mean * size, (1 - mean) * size, tail.risk)
    return _from_the_tail(np.where(near > 0, np.minimum(bound, near), 0.0), tail)


def _from_the_tail(share: Any, tail: Tail) -> Floats:
    """The distance from the end of 0..1 that the tail points to. It is its own inverse."""
    return np.asarray(share if tail.side < 0 else 1 - share, dtype=np.float64)


def effective_count(weights: Floats) -> Any:
    """How many equal parts would be as even as these, along the first axis (Kish)."""
    largest = weights.max(axis=0, initial=0.0)
    parts = weights / np.where(largest > 0, largest, 1.0)
    return parts.sum(axis=0) ** 2 / np.maximum(np.einsum("i...,i...->...", parts, parts), 1.0)


def phantom_units(
    share: Any, variance: Any, units: Any, witnesses: Any, typical_errors: float = 1.0
) -> Any:
    """How many units the phantom is one of, for `beta_bound`.

    It is a whole one of `units`, halved for each of the `witnesses` that went wrong, but no less
    than some errors of the size that the variance shows to be typical.
    """
    effective = np.where(variance > 0, share * (1 - share) / variance, np.inf)
    return np.minimum(units / faded(witnesses), effective / typical_errors)


def faded(witnesses: Any) -> Any:
    """The chance that so many bad units would all be mild, were every other one severe."""
    return 0.5 ** np.minimum(witnesses, 60)


class SkewedSpread(NamedTuple):
    """Units' pulls toward one side, with a phantom among them: enough for a margin at any risk."""

    shift: float
    error: float
    skew: float
    freedom: float

    @classmethod
    def of(
        cls,
        toward: Floats,
        freedom: float,
        least_phantom: float = 0.0,
        beyond_the_largest: float = BEYOND_THE_LARGEST,
    ) -> SkewedSpread:
        size = max(float(np.abs(toward).max(initial=0)), least_phantom)
        if size == 0:
            return cls(0.0, 0.0, 0.0, freedom)
        pulls = toward / size
        squares = pulls * pulls
        witnesses = float(effective_count(squares))
        part = min(UNITS_TO_FADE / (freedom + 1), 1.0) / (1 + (witnesses / WITNESSES_TO_HALVE) ** 4)
        phantom = beyond_the_largest * max(float(pulls.max()), 0.0)
        if least_phantom / size > part * phantom:
            part, phantom = 1.0, least_phantom / size
        variance = squares.sum() + part * phantom**2
        skew = (squares @ pulls + part * phantom**3) / variance**1.5
        return cls(part * phantom * size, float(np.sqrt(variance)) * size, float(skew), freedom)

    def margin(self, tail: Tail) -> float:
        """Student's t with Johnson's (1978) correction, which is never let shorten a tail."""
        per_skew = (2 * tail.z**2 + 1) / 6 + UNSEEN_SKEW
        stretch = tail.t(self.freedom) + max(self.skew, 0.0) * per_skew
        return float(self.shift + self.error * stretch)


def sequential_risk(risk: float, units: float, tuned_for: float) -> float:
    """The risk to take at one look for `risk` to hold over every look.

    It is Robbins's one-sided normal mixture boundary (Howard and others, 2021), used as the
    asymptotic confidence sequence of Waudby-Smith and others (2024).
    """
    growth = np.log(np.sqrt(1 + units / tuned_for) / (2 * risk) + 1)
    return float(special.ndtr(-np.sqrt(2 * (1 + tuned_for / units) * growth)))


def shared_training(folds: int) -> float:
    """How many times the usual margin to keep, since the folds' models share training rows.

    Nadeau and Bengio (2003): the variance of one fold times 1/k + test rows / training rows.
    """
    return math.sqrt(1 + folds / (folds - 1)) if folds > 1 else 1.0


def independent_difference(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """The interval of one estimate minus another, each a value and its ends (Newcombe, 1998)."""
    (a, a_low, a_high), (b, b_low, b_high) = first, second
    return a - b - math.hypot(a - a_low, b_high - b), a - b + math.hypot(a_high - a, b - b_low)


def solve(holds: Callable[[float], bool], low: float, high: float, steps: int = 50) -> float:
    """By bisection, the least value between the two from which a condition holds."""
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def is_narrow(value: float, bound: float, target: float) -> bool:
    """Whether it would miss the target were its margin far too small, as with heavy tails."""
    return abs(target - value) < HEAVY_TAIL_MARGINS * abs(bound - value)
