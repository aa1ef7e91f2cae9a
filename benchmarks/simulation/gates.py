"""Worlds in which one model meets one bar, once or again and again."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from assay.catalogue.registry import METRICS
from assay.options.evaluation import Options
from assay.statistics.bounds import Tail
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summarise import Design
from assay.tasks.registry import task_for_classes
from benchmarks.simulation import product, standard
from benchmarks.simulation.product import ASSAY
from benchmarks.simulation.running import WRONG
from benchmarks.simulation.samples import Population

HAIR = 1e-7
ORACLE_DRAWS = 3000


@dataclass(frozen=True)
class Named:
    """A subclass draws a sample, and says what Assay and the standard methods make of it."""

    name: str
    # Whether Assay claims to keep its risk here.
    promised: bool = field(default=True, kw_only=True)

    def outcomes(self, trials, rng, only=None):
        """By (what is measured, method)."""
        outcomes = defaultdict(list)
        for _ in range(trials):
            sample = self.draw(rng)
            methods = self.by_standards(sample)
            if only is None or ASSAY in only:
                own = methods[ASSAY] = self.by_assay(sample)
                missed = not own.get("covered", True) or any(own.get(kind) for kind in WRONG)
                if missed and "warned" in own:
                    own["warned of a miss"] = own["warned"]
            for method, seen in methods.items():
                for kind, happened in seen.items():
                    outcomes[kind, method].append(bool(happened))
        return outcomes


@dataclass(frozen=True)
class Bars:
    metric: str
    truth: float
    # 1 where higher is better, else -1.
    sign: int
    # A bar that the model misses, and one at which an oracle passes it 80% of the time.
    hard: float
    easy: float

    @classmethod
    def of(cls, metric, truth, estimates, hard=None):
        sign = -1 if metric in METRICS and METRICS[metric].better == "lower" else 1
        room = np.ptp(np.quantile(sign * np.asarray(estimates), [0.2, 0.95]))
        return cls(metric, truth, sign, hard or truth + sign * HAIR, truth - sign * room)

    @property
    def require(self):
        """A fail is judged at the true value, which is the hard bar unless another was named."""
        bars = dict.fromkeys([self.hard, self.easy, self.truth + self.sign * HAIR])
        return [f"{self.metric}{'>=' if self.sign > 0 else '<='}{bar:.9f}" for bar in bars]

    def of_result(self, result):
        verdicts = {each.requirement: each.verdict for each in result.requirements}
        hard, easy, *level = (verdicts[text] for text in self.require)
        return {
            "covered": product.covers(result[self.metric], self.truth),
            "false pass": hard == "pass",
            "false fail": (level or [hard])[0] == "fail",
            "power": easy == "pass",
            "warned": product.warns(result),
        }

    def of_limits(self, limits):
        """Where there is a row of limits for each look, any look may decide."""
        low, near, far, high = np.sort(self.sign * np.asarray(limits)).T
        truth = self.sign * self.truth
        return {
            "covered": np.all((low <= truth) & (truth <= high)),
            "false pass": np.any(near >= self.sign * self.hard),
            "false fail": np.any(far < truth),
            "power": np.any(near >= self.sign * self.easy),
        }


def oracle_draws(draw):
    rng = np.random.default_rng(0)
    return [draw(rng) for _ in range(ORACLE_DRAWS)]


@dataclass(frozen=True)
class Gate(Named):
    population: Population
    standards: Mapping
    # The bar of a false pass, if not the true value.
    bar: float | None = None

    @cached_property
    def bars(self):
        metric = self.population.metric
        estimates = oracle_draws(lambda rng: standard.estimate(metric, self.draw(rng)))
        return Bars.of(metric, float(self.population.truth()), estimates, self.bar)

    def draw(self, rng):
        return self.population.draw(rng)

    def by_assay(self, sample):
        return self.bars.of_result(product.evaluate(sample, require=self.bars.require))

    def by_standards(self, sample):
        return {
            name: self.bars.of_limits(standard.limits(method, self.bars.metric, sample))
            for name, method in self.standards.items()
        }


@dataclass(frozen=True, kw_only=True)
class AtBaseRate(Gate):
    """The classes are sampled evenly, and the metric is restated for a stated base rate."""

    rate: float

    @cached_property
    def bars(self):
        metric = self.population.metric
        estimates = oracle_draws(lambda rng: standard.restated(metric, self.draw(rng), self.rate))
        return Bars.of(metric, float(self.population.truth()), estimates)

    def by_assay(self, sample):
        result = product.evaluate(sample, require=self.bars.require, prevalence=self.rate)
        covered = product.covers(result.restated.metrics[self.bars.metric], self.bars.truth)
        return self.bars.of_result(result) | {"covered": covered}

    def by_standards(self, sample):
        return {
            name: self.bars.of_limits(method(self.bars.metric, sample, self.rate))
            for name, method in self.standards.items()
        }


@dataclass(frozen=True)
class ManyClasses(Gate):
    """Reads the bounds alone, as a report on every class is slow. It sees no finding."""

    def by_assay(self, sample):
        truth, metric = sample["truth"], METRICS[self.bars.metric]
        seen, codes = np.unique([truth, sample["pred"]], return_inverse=True)
        truth, pred = codes.reshape(2, -1)
        labels, places = tuple(range(len(seen))), np.arange(len(truth))
        task, rows = (
            task_for_classes(labels),
            Rows(labels, truth, (Predictions(pred),), places, 0 * places),
        )
        evidence = task.evidence(task.summarise(rows, Design()), Options()).about(metric)
        estimate = evidence.estimate(metric)
        near, far = (evidence.bound(metric, Tail(s, standard.RISK, gate=True)) for s in (-1, 1))
        found = self.bars.of_limits([near, near, far, far])
        return found | {"covered": product.covers(estimate, self.bars.truth)}


@dataclass(frozen=True)
class Looks(Named):
    """The gate on accuracy, run again after each batch. Coverage is of every look at once."""

    accuracy: float
    looks: int
    batch: int
    sequential: bool

    @cached_property
    def bars(self):
        estimates = oracle_draws(lambda rng: self.draw(rng)[-1] / self.sizes[-1])
        return Bars.of("accuracy", self.accuracy, estimates)

    @cached_property
    def sizes(self):
        return self.batch * np.arange(1, self.looks + 1)

    def draw(self, rng):
        return rng.binomial(self.batch, self.accuracy, self.looks).cumsum()

    @cached_property
    def _known(self):
        """By look and event: the most hits known to fall short, and the fewest to reach it."""
        return defaultdict(lambda: [-1, np.inf])

    def _events(self, hits, rows):
        """Each, once true, stays true with more hits."""
        result = product.tallied(hits, rows, require=self.bars.require, sequential=self.sequential)
        seen, above = self.bars.of_result(result), hits > rows * self.accuracy
        return {
            "false pass": seen["false pass"],
            "power": seen["power"],
            "no fail": not seen["false fail"],
            "too high": above and not seen["covered"],
            "not too low": above or seen["covered"],
        }

    def _happens(self, event, hits, rows):
        # A verdict rests on the counts alone, so few of them need an evaluation.
        short, enough = self._known[rows, event]
        if short < hits < enough:
            for each, happened in self._events(hits, rows).items():
                known = self._known[rows, each]
                known[int(happened)] = (min if happened else max)(known[int(happened)], hits)
        return hits >= self._known[rows, event][1]

    def by_assay(self, sample):
        def looks(event):
            pairs = zip(sample.tolist(), self.sizes.tolist(), strict=True)
            return (self._happens(event, hits, rows) for hits, rows in pairs)

        return {
            "covered": all(looks("not too low")) and not any(looks("too high")),
            "false pass": any(looks("false pass")),
            "false fail": not all(looks("no fail")),
            "power": any(looks("power")),
        }

    def by_standards(self, sample):
        return {
            name: self.bars.of_limits(standard.binomial(sample[:, None], self.sizes[:, None], at))
            for name, at in {
                "Clopper-Pearson": standard.LEVELS,
                "Clopper-Pearson, Bonferroni": standard.shared_among(self.looks),
            }.items()
        }


@cache
def _verdict(hits, rows, bar, sequential):
    result = product.tallied(hits, rows, require=f"accuracy>={bar:.9f}", sequential=sequential)
    return result.verdict, result.requirements[0].more_rows


@dataclass(frozen=True)
class MoreRows(Named):
    """An unproven gate on accuracy is given the rows that it asks for, up to so many times."""

    accuracy: float
    bar: float
    rows: int
    times: int
    # The hits among the first rows, if not drawn.
    hits: int | None = None
    sequential: bool = False

    def draw(self, rng):
        """The rows to come depend on the verdicts, so a sample is a seed."""
        return rng.integers(2**63)

    def by_assay(self, sample):
        rng, rows = np.random.default_rng(sample), self.rows
        hits = self.hits or int(rng.binomial(rows, self.accuracy))
        verdict, more = _verdict(hits, rows, self.bar, self.sequential)
        for _ in range(self.times):
            if verdict != "unproven" or not more or more > 10**8:
                break
            hits, rows = hits + int(rng.binomial(more, self.accuracy)), rows + more
            verdict, more = _verdict(hits, rows, self.bar, self.sequential)
        passed = "power" if self.accuracy > self.bar else "false pass"
        return {passed: verdict == "pass", "false fail": verdict == "fail"}

    def by_standards(self, sample):
        return {}
