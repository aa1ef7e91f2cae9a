"""The chance that a sample of some size passes the gate, and the size that gives a chance."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import ceil, isnan, sqrt
from typing import NamedTuple

import numpy as np
from scipy import special

from assay.base.arrays import Bools
from assay.base.errors import InputError
from assay.base.numbers import count
from assay.catalogue.label_metrics import FNR, FPR, RECALL, SPECIFICITY
from assay.catalogue.metric import Metric, Proportion, RankMetric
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
# The search ends where a size that is enough is only this many times one that is not.
_NEAR_ENOUGH = 1.04
_MOST_STEPS = 12
_OF_NEGATIVES = (SPECIFICITY, FPR)
_OF_ONE_CLASS = (RECALL, FNR, *_OF_NEGATIVES)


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

    @cached_property
    def counted_class(self) -> int | None:
        """The class whose cases the requirements turn on: 0 is the positive one."""
        if self.population.positives is None:
            return None
        classes = {
            (each.measured.focus if each.measured else 0) ^ (each.metric in _OF_NEGATIVES)
            for each in self.true
            if each.metric.per_class or isinstance(each.metric, RankMetric)
        }
        return min(classes, default=None)

    def size_for(self, power: float) -> Size:
        units = 16
        while self.run(units, 12).power < 0.3:
            units = self._within_limit(units * 3)
        for part in (30, 15, 8, 3):
            units = self._nearer(self.run(units, TRIALS // part), power)
        # A gate counts whole cases, so its power rises in a sawtooth, and must be tried.
        step = ceil(1 / self._counted_share) if self._stops_at_cases else 1
        short, best = 0, None
        for _ in range(_MOST_STEPS):
            found = self.run(ceil(units / step) * step, TRIALS)
            if not self._reaches(found, power):
                short = found.units
            elif found.power <= power + _WASTEFUL:
                return found
            else:
                best = found
            units = max(self._nearer(found, power), ceil(short * 1.01))
            if best is not None:
                if best.units <= max(short * _NEAR_ENOUGH, short + step):
                    break
                if not short + step < units <= best.units - step:
                    units = max((short + best.units) // (2 * step), 1) * step
        return best or found

    def beside(self, size: Size) -> list[Size]:
        """Half and twice as many, with fewer trials."""
        return [self.run(units, TRIALS // 6) for units in (max(size.units // 2, 1), size.units * 2)]

    def cases(self, units: int) -> int:
        return int(units * self.population.rows_a_unit * self._counted_share + 1e-6)

    def _reaches(self, found: Size, power: float) -> bool:
        """Also where rows are labelled until there are so many cases."""
        enough = power - sqrt(power * (1 - power) / len(found.passed))
        if found.power < enough or not self._stops_at_cases:
            return found.power >= enough
        return self.run(found.units, TRIALS, self.cases(found.units)).power >= enough

    @property
    def _stops_at_cases(self) -> bool:
        return self.counted_class is not None and not self.population.clustered

    @property
    def _counted_share(self) -> float:
        if self.counted_class is None:
            return 1.0
        positives = self.population.positives or 0.0
        return 1 - positives if self.counted_class else positives

    def run(self, units: int, trials: int, cases: int | None = None) -> Size:
        """Past a size, a smaller sample stands in, with targets as many standard errors away."""
        if self._proportion is not None:
            return self._run_binomial(self._proportion, units, cases)
        drawn = min(units, self._largest)
        scale, cases = sqrt(units / drawn), cases and round(cases * drawn / units)
        positives = drawn - cases if cases is not None and self.counted_class else cases
        targets = {c.name: c.value + (c.requirement.target - c.value) * scale for c in self.true}
        passed = np.zeros((trials, len(targets)), np.bool_)
        for trial in range(trials):
            sample = self.population.sample(drawn, self._rng, positives)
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
        if cases is not None and proportion.metric in _OF_ONE_CLASS:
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
