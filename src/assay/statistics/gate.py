"""Deciding a requirement: pass, fail or unproven."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, isfinite, isnan
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from assay.catalogue.selectors import Requirement
from assay.statistics.bounds import Tail, clopper_pearson, solve
from assay.statistics.constants import POWER
from assay.statistics.evidence import Dropped

Verdict: TypeAlias = Literal["pass", "fail", "unproven"]


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    value: float
    bound: float
    # How many times as many rows would settle it with `POWER`, were the value the true one.
    growth: float | None = None
    # It would have passed on the scored rows alone.
    held_by_dropped_rows: bool = False
    # Of a fail: how many checks its bound allows for.
    checks: int = 1


def judge(
    requirement: Requirement,
    value: float,
    bound: Callable[[Tail, Dropped], float],
    risk: float,
    extent: tuple[float, float],
    dropped: Dropped,
    checks: int = 1,
) -> Decision:
    """Pass if the near one-sided bound meets the target, and fail if the far one does not.

    A pass must also hold had every dropped row gone the wrong way. A verdict passes only if
    all its `checks` do, but fails if any one does, so those share the risk of a false fail.
    """
    if isnan(value):
        return Decision("unproven", value, value)
    tail, near = near_bound(requirement, lambda tail: bound(tail, {}), risk)
    if requirement.met_by(near):
        worst = bound(tail, dropped) if any(dropped.values()) else near
        if requirement.met_by(worst):
            return Decision("pass", value, worst)
        return Decision("unproven", value, worst, held_by_dropped_rows=True)
    if requirement.met_by(value):
        return Decision("unproven", value, near, _growth(value, near, requirement, tail, extent))
    against = replace(tail.opposite, risk=risk / checks)
    if not requirement.met_by(far := bound(against, {})) and not isnan(far):
        return Decision("fail", value, far, checks=checks)
    return Decision("unproven", value, near, _growth(value, far, requirement, against, extent))


def near_bound(
    requirement: Requirement, bound: Callable[[Tail], float], risk: float
) -> tuple[Tail, float]:
    """The bound that must meet the target for a pass."""
    tail, of_interval = Tail(requirement.side, risk, gate=True), Tail(requirement.side, risk / 2)
    near = bound(tail)
    # An interval that clears the target is proof enough, should it ever be the tighter.
    if not requirement.met_by(near) and requirement.met_by(end := bound(of_interval)):
        return of_interval, end
    return tail, near


def more_rows(decision: Decision, rows: int) -> int | None:
    """To two figures, since it assumes that the value stays where it is."""
    if decision.growth is None:
        return None
    extra = max(ceil(rows * (decision.growth - 1)), 1)
    step: int = 10 ** max(len(str(extra)) - 2, 0)
    return ceil(extra / step) * step


def _growth(
    value: float, bound: float, requirement: Requirement, tail: Tail, extent: tuple[float, float]
) -> float | None:
    target, (low, high), luck = requirement.target, extent, float(special.ndtri(POWER))
    if value == target or not isfinite(bound - value) or target in extent:
        return None
    if not isfinite(high - low):
        return float(((bound - value) * (1 + luck / tail.z) / (target - value)) ** 2)
    share = (value - low) / (high - low)

    def trials_to_reach(end: float, luck: float) -> float:
        """Were the share to come out so many standard errors worse than it is."""

        # Near the end of its range a bound closes in as 1/n, not as its square root.
        def reaches(log_trials: float) -> bool:
            trials = math.exp(log_trials)
            seen = np.clip(share + tail.side * luck * math.sqrt(share * (1 - share) / trials), 0, 1)
            reached = low + (high - low) * clopper_pearson(seen, trials, tail)
            return bool(tail.side * (reached - end) <= 0)

        return math.exp(solve(reaches, math.log(0.1), math.log(1e12), steps=16))

    return trials_to_reach(target, luck) / trials_to_reach(bound, 0.0)
