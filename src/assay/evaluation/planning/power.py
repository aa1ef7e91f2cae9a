"""The chance that a sample of some size passes the gate, and the size that gives a chance."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import ceil, isclose, isnan, sqrt
from typing import NamedTuple

import numpy as np
from scipy import special

from assay.base.arrays import Bools
from assay.base.errors import InputError
from assay.base.numbers import count
from assay.catalogue.metric import Metric, Proportion
from assay.catalogue.selectors import Requirement, parse_requirement
from assay.evaluation.assess import subgroups_of
from assay.evaluation.planning.population import Population
from assay.evaluation.requirements import claims
from assay.evaluation.uneven import widened
from assay.options.evaluation import Options
from assay.statistics.bounds import Tail, clopper_pearson, is_narrow
from assay.statistics.gate import near_bound
from assay.statistics.measured import Measured
from assay.statistics.paired import Difference
from assay.statistics.scopes import with_gaps
from assay.streaming.run import Dataset
from assay.tables import Request

MOST_ROWS = 10**9
TRIALS, _COUNTS_TRIED = 1200, 20_000
# A sample that has this many rows, clusters and rows of each class behaves as any larger one does.
_ENOUGH_ROWS, _ENOUGH_CLUSTERS, _ENOUGH_CASES = 4000, 150, 300
_MOST_DRAWN = 50_000
# A gate's margin in standard errors is about this much more than the normal one.
_CAUTION = 0.3
# With more power than this to spare, fewer rows are tried.
_WASTEFUL = 0.025
_MOST_STEPS = 12


class PlannedCheck(NamedTuple):
    """One requirement on one class or subgroup of some rows."""

    requirement: Requirement
    name: str
    metric: Metric
    value: float
    bound: Callable[[Tail], float]
    has_heavy_tails: Callable[[], bool]
    # None for a difference.
    measured: Measured | None = None


class Size(NamedTuple):
    # Rows, or clusters where there are any.
    units: int
    # For each trial, whether it passed each check.
    passed: Bools

    @property
    def power(self) -> float:
        return float(self.passed.all(axis=1).mean())


@dataclass
class Simulation:
    population: Population
    options: Request
    advance: Callable[[float], None] = lambda _: None
    _rng: np.random.Generator = field(init=False)

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.options.seed)

    @cached_property
    def true(self) -> list[PlannedCheck]:
        return list(self._checks(self.population.dataset))

    def size_for(self, power: float, by_cases: bool) -> Size:
        """With `by_cases` it holds too where rows are labelled until so many are positive."""
        units = 16
        while self.run(units, 12).power < 0.3:
            units = self._within_limit(units * 3)
        for trials in (40, 80, 160, 400):
            units = self._nearer(self.run(units, trials), power)
        # A gate counts whole cases, so its power rises in a sawtooth, and must be tried.
        step = ceil(1 / (self.population.positives or 1)) if by_cases else 1
        for tried in range(_MOST_STEPS):
            units = ceil(units / step) * step
            found = self.run(units, TRIALS)
            enough = power - sqrt(power * (1 - power) / len(found.passed))
            if not tried and found.power > power + _WASTEFUL:
                units = self._nearer(found, power)
            elif found.power < enough or (
                by_cases and self.run(units, TRIALS, self.cases(units)).power < enough
            ):
                units = max(self._nearer(found, power), ceil(units * 1.01))
            else:
                break
        return found

    def cases(self, units: int) -> int:
        rows = units * self.population.rows_a_unit
        return int(rows * (self.population.positives or 1) + 1e-6)

    def run(self, units: int, trials: int, cases: int | None = None) -> Size:
        """Past a size, a smaller sample stands in, with targets as many standard errors away."""
        if self._proportion is not None:
            return self._run_binomial(self._proportion, units, cases)
        drawn = min(units, self._largest)
        scale, cases = sqrt(units / drawn), cases and round(cases * drawn / units)
        targets = {c.name: c.value + (c.requirement.target - c.value) * scale for c in self.true}
        passed = np.zeros((trials, len(targets)), np.bool_)
        for trial in range(trials):
            sample = self.population.sample(drawn, self._rng, cases)
            try:
                checks = {check.name: check for check in self._checks(sample)}
            except InputError:
                # It lacks a subgroup that a requirement names.
                checks = {}
            for at, (name, target) in enumerate(targets.items()):
                passed[trial, at] = name in checks and self._passes(checks[name], target)
            self.advance(1)
        return Size(units, passed)

    @cached_property
    def _proportion(self) -> Measured | None:
        """Where a verdict turns on one count, which can be tried far more often."""
        check, *others = self.true
        plain = self.population.as_counts and not self.options.sequential
        alone = plain and not others and not check.requirement.scopes
        return check.measured if alone and isinstance(check.metric, Proportion) else None

    def _run_binomial(self, proportion: Measured, units: int, cases: int | None) -> Size:
        requirement, evidence = self.true[0].requirement, proportion.evidence
        share = min(proportion.cases / evidence.summary.weight, 1.0)
        trials = self._rng.binomial(units, share, _COUNTS_TRIED)
        if cases is not None and isclose(share, self.population.positives or 0):
            trials[:] = cases
        both = np.stack([self._rng.binomial(trials, proportion.value), trials])
        (hits, sizes), place = np.unique(both, axis=1, return_inverse=True)
        tail = Tail(requirement.side, self.options.risk, gate=True)
        with np.errstate(invalid="ignore"):
            near = clopper_pearson(hits / sizes, sizes, tail)
        passes = (requirement.side * (requirement.target - near) >= 0) & (sizes > 0)
        return Size(units, passes[place.ravel(), None])

    def typical(self, units: int) -> Dataset | None:
        return self.population.sample(units, self._rng) if units <= self._largest else None

    def _passes(self, check: PlannedCheck, target: float) -> bool:
        requirement = replace(check.requirement, target=target)
        if isnan(check.value) or not requirement.met_by(check.value):
            return False
        _, near = near_bound(requirement, check.bound, self.options.risk)
        doubted = is_narrow(check.value, near, target) and check.has_heavy_tails()
        return requirement.met_by(near) and not doubted

    def _checks(self, dataset: Dataset) -> Iterator[PlannedCheck]:
        task, population = dataset.task, self.population
        own, margins = self._requirements
        first, *rivals = (
            widened(task.evidence(dataset.summary, own, at), task, None).at(population.threshold)
            for at in range(len(dataset.summary.models))
        )
        groups = subgroups_of(dataset, first)
        for claim in claims(own, with_gaps(first, groups), groups):
            evidence, metric, focus = claim.evidence(), claim.metric, claim.scope.focus
            text = claim.requirement.text
            yield PlannedCheck(
                claim.requirement,
                f"{text} for {', '.join(claim.scope.names)}"
                if claim.requirement.names_every
                else text,
                metric,
                evidence.value(metric, focus),
                partial(evidence.bound, metric, focus=focus),
                partial(evidence.has_heavy_tails, metric),
                Measured(evidence, metric, focus),
            )
        for margin in margins:
            metric = first.metrics[population.metric or ""]
            for rival, name in zip(rivals, dataset.model_names[1:], strict=True):
                gap = Difference(first.needed_for(metric), rival.needed_for(metric), metric)
                text = f"{margin.text} against {name}" if rivals[1:] else margin.text
                yield PlannedCheck(margin, text, metric, gap.value, gap.bound, gap.has_heavy_tails)

    @cached_property
    def _requirements(self) -> tuple[Options, list[Requirement]]:
        asked = list(map(parse_requirement, self.options.require))
        own = replace(self.options, require=tuple(each.text for each in asked if each.metric))
        return own, [each for each in asked if each.metric is None]

    @cached_property
    def _largest(self) -> int:
        population = self.population
        if population.as_counts:
            return MOST_ROWS
        share = min(rate := population.positives or 0.5, 1 - rate)
        rows = min(max(_ENOUGH_ROWS, _ENOUGH_CASES / max(share, 1e-9)), _MOST_DRAWN)
        return max(ceil(rows / population.rows_a_unit), _ENOUGH_CLUSTERS)

    def _nearer(self, found: Size, power: float) -> int:
        """The normal score of the power grows with the root of the size."""
        margin, edge = Tail(1, self.options.risk).z + _CAUTION, 0.5 / len(found.passed)
        now, wanted = special.ndtri(np.clip([found.power, power], edge, 1 - edge)) + margin
        factor = float(np.clip((wanted / max(now, 0.1)) ** 2, 1 / 3, 3))
        return self._within_limit(max(ceil(found.units * factor), 2))

    def _within_limit(self, units: int) -> int:
        if units * self.population.rows_a_unit > MOST_ROWS:
            raise InputError(
                f"Such a model would not pass on {count(MOST_ROWS)} rows. Lower the bar, or expect "
                "more of the model."
            )
        return units
