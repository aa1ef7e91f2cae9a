"""Whether a metric has moved from its reference in some run of periods, at a stated rate of alarms.

Every run that ends in the newest period is held against all that came before it (Hawkins, Qiu and
Kang, 2003; Gosmann, Kley and Dette, 2021), and against the reference alone. The run from the very
first period has its own lower level, since nothing but the reference can show that it is worse.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import special

from assay.base.arrays import Floats
from assay.statistics.bounds import Tail, solve
from assay.statistics.constants import (
    RISK_FROM_THE_START,
    RISK_WHILE_FILLING,
    RUNS_TESTED,
    SCREEN_PART,
)
from assay.statistics.estimate import Estimate
from assay.statistics.measured import Measured

Side = Literal[-1, 1]


class Change(NamedTuple):
    """Places among the periods. `last` ends the run that differs most, which may be later."""

    alarm: int
    since: int
    last: int
    side: Side


class FalseAlarms(NamedTuple):
    """The chance of one in so many periods with no change."""

    chance: float
    periods: float

    def shared(self, among: int) -> FalseAlarms:
        return self._replace(chance=self.chance / max(among, 1))

    def level(self) -> float:
        """In standard errors, for a run that may start anywhere."""
        return alarm_level(alarm_rate(self.chance * (1 - RISK_FROM_THE_START), self.periods))


@dataclass(frozen=True, eq=False)
class Series:
    reference: Measured
    # None where a period has no rows to judge.
    periods: Sequence[Measured | None]
    estimates: Sequence[Estimate | None]
    # Several periods' rows together.
    pooled: Callable[[Sequence[int]], Measured | None]
    tolerance: float = 0.0

    def first_change(
        self, sides: Sequence[Side], allowed: FalseAlarms, ends: Iterable[int], filling: bool
    ) -> Change | None:
        allowed, (cases, _) = allowed.shared(len(sides)), self._sums
        if not cases[-1]:
            return None
        first, level = int(np.argmax(cases > 0)) - 1, allowed.level()
        begun = cases[first + 1] / (cases[first + 1] + self.reference.cases)
        of_first = lasting_level(allowed.chance * RISK_FROM_THE_START, begun)
        for end in ends:
            part = RISK_WHILE_FILLING if filling and end == len(self.periods) - 1 else 1
            for side in sides if end >= first and self.periods[end] else ():
                rough = self._rough(side, end)
                likeliest = np.argsort(-rough, kind="stable")[:RUNS_TESTED].tolist()
                levels = dict.fromkeys(likeliest, level) | {first: min(level, of_first)}
                for start, own in levels.items():
                    tail = Tail(side, part * float(special.ndtr(-own)), gate=True)
                    if rough[start] > SCREEN_PART * own and self._has_moved(start, end, tail):
                        return self._dated(end, side)
        return None

    def least_seen(self, allowed: FalseAlarms, periods: int) -> float | None:
        """About the least change that so many more periods would show half of the time."""
        cases, _ = self._sums
        usual = np.diff(cases)[np.diff(cases) > 0]
        if not len(usual) or not self._spread:
            return None
        rows = 1 / (periods * float(np.median(usual)))
        ways = (
            allowed.level() * math.sqrt(rows + 1 / (self.reference.cases + cases[-1])),
            Tail(1, self._plain_risk).z * math.sqrt(rows + 1 / self.reference.cases),
        )
        return self.tolerance + self._spread * max(ways)

    def _has_moved(self, start: int, end: int, tail: Tail) -> bool:
        """Even were every pending row to turn out the other way. Margins add as in Newcombe's."""
        reference, run = self.reference, self.pooled(range(start, end + 1))
        if run is None or math.isnan(run.value):
            return False
        value = run.value - tail.side * run.leeway(tail.opposite)
        if (ideal := run.metric.ideal) is not None and tail.side * (value - ideal) <= abs(
            reference.value - ideal
        ):
            return False

        def clears(parts: Sequence[Measured], tail: Tail) -> bool:
            shares = np.array([each.cases for each in parts]) / sum(each.cases for each in parts)
            margins = shares * [each.margin(tail) for each in parts]
            gap = tail.side * (value - shares @ [each.value for each in parts])
            return bool(gap - math.hypot(run.margin(tail.opposite), *margins) > self.tolerance)

        # A fall from a spell that was better than the reference is no fall below the reference.
        if not clears([reference], Tail(tail.side, max(self._plain_risk, tail.risk), gate=True)):
            return False
        if clears([reference], tail):
            return True
        settled = [at for at, each in enumerate(self.periods[:start]) if each and not each.pending]
        before = self.pooled(settled) if settled else None
        return before is not None and before.cases > 0 and clears([reference, before], tail)

    def _dated(self, alarm: int, side: Side) -> Change:
        ends = range(alarm, len(self.periods))
        scores = np.array([self._rough(side, end, alone=False)[: alarm + 1] for end in ends])
        last, since = np.unravel_index(scores.argmax(), scores.shape)
        return Change(alarm, int(since), alarm + int(last), side)

    def _rough(self, side: Side, end: int, alone: bool = True) -> Floats:
        """For each start, the run's gap in standard errors, were the periods independent."""
        (cases, totals), reference = self._sums, self.reference
        inside, inside_total = (
            cases[end + 1] - cases[: end + 1],
            totals[end + 1] - totals[: end + 1],
        )
        scores = []
        for earlier in (1, 0) if alone else (1,):
            before = reference.cases + earlier * cases[: end + 1]
            total = reference.cases * reference.value + earlier * totals[: end + 1]
            with np.errstate(all="ignore"):
                gap = side * (inside_total / inside - total / before) - alone * self.tolerance
                scores.append(gap / np.sqrt(1 / inside + 1 / before) / max(self._spread, 1e-150))
        begins = np.diff(cases[: end + 2]) > 0
        return np.where(begins, np.nan_to_num(np.max(scores, axis=0), nan=-np.inf), -np.inf)

    @property
    def _plain_risk(self) -> float:
        return 1 - self.reference.evidence.settings.confidence

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        cases = np.array([0.0, *(each.cases if each else 0.0 for each in self.periods)])
        values = np.nan_to_num([0.0, *(each.value if each else 0.0 for each in self.periods)])
        return cases.cumsum(), (cases * values).cumsum()

    @cached_property
    def _spread(self) -> float:
        """Of one case, from the reference's interval or the periods', whichever gives less."""
        z = Tail(1, self._plain_risk / 2).z

        def of(part: Measured, estimate: Estimate) -> float:
            ends = [end for end in (estimate.low, estimate.high) if end is not None]
            margins = [abs(end - part.value) for end in ends] or [0.0]
            return float(np.mean(margins)) / z * math.sqrt(part.cases)

        pairs = zip(self.periods, self.estimates, strict=True)
        usual = [of(part, each) for part, each in pairs if part and each and part.cases]
        own = of(self.reference, self.reference.estimate())
        return min(own, float(np.median(usual))) if usual else own


def alarm_rate(false_alarms: float, periods: float) -> float:
    """For each period, so that so many of them hold an alarm with this chance."""
    return -math.log1p(-false_alarms) / periods


def alarm_level(rate: float) -> float:
    """In standard errors, by Siegmund and Venkatraman's (1995) run length, for one side.

    >>> round(alarm_level(alarm_rate(0.04, 52)), 1)
    3.6
    """

    def rate_at(level: float) -> float:
        steps = np.linspace(0, level, 201)
        x = (steps[1:] + steps[:-1]) / 2
        below = special.ndtr(x / 2)
        overshoot = 2 / x * (below - 0.5) / (x / 2 * below + _density(x / 2))
        return float(level * _density(level) / 2 * (x * overshoot**2 @ np.diff(steps)))

    # Whatever the run length, one look must keep the rate.
    least = max(float(-special.ndtri(min(rate, 0.5))), 1.5)
    return solve(lambda level: rate_at(level) <= rate, least, 12.0, steps=24)


def lasting_level(chance: float, begun: float) -> float:
    """In standard errors, for one growing run against a fixed reference, however long it grows.

    Their gap is a Brownian motion in the run's share of all the cases, which rises from `begun`
    to 1. The chance of a crossing follows Miller and Siegmund (1982), for one side.

    >>> round(lasting_level(0.01, 0.5), 1)
    2.8
    """

    def chance_at(level: float) -> float:
        return float(special.ndtr(-level) - math.log(begun) * level * _density(level) / 2)

    return solve(lambda level: chance_at(level) <= chance, 1.5, 12.0, steps=24)


def _density(x: Any) -> Any:
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
