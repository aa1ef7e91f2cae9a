"""Worlds whose metric is worked out here, in plain NumPy, from rows that each count so often."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from benchmarks.simulation import product, standard
from benchmarks.simulation.gates import HAIR, Bars, Named, oracle_draws


@dataclass(frozen=True)
class Estimand:
    metric: str
    # Given a sample, and how much each row counts: a row of those, or one for each resample.
    of: Callable
    # 1 where the bar is a least value, and -1 where it is a greatest.
    sign: int = 1
    # Whether noise pushes it one way. The easy bar is then set from its mean, not its true value.
    biased: bool = False
    # By name, functions of a sample that give limits as those of `standard` do.
    standards: Mapping = field(default_factory=dict)
    # Whether two bootstraps are tried beside those.
    bootstrapped: bool = True

    def estimate(self, sample):
        with np.errstate(all="ignore"):
            return self.of(sample, sample.get("weight", np.ones(_rows(sample))))

    def resampled(self, sample):
        """Clusters are redrawn whole."""
        units = np.unique(sample.get("cluster", np.arange(_rows(sample))), return_inverse=True)[1]
        with np.errstate(all="ignore"):
            counts = standard.resampled_counts(units.max() + 1)[:, units]
            return self.of(sample, counts * sample.get("weight", 1.0))

    def limits(self, sample):
        with np.errstate(all="ignore"):
            found = {name: method(sample) for name, method in self.standards.items()}
        if not self.bootstrapped:
            return found
        redrawn = np.nan_to_num(self.resampled(sample), nan=np.inf, posinf=np.inf).clip(max=1e9)
        ends = np.quantile(redrawn, standard.LEVELS, method="weibull")
        basic = 2 * self.estimate(sample) - ends[::-1]
        return found | {"Percentile bootstrap": ends, "Basic bootstrap": basic}


def _rows(sample):
    return len(next(iter(sample.values())))


@dataclass(frozen=True)
class EstimandGate(Named):
    """The `source` has a `draw`, and a `population` that stands for all that it could draw."""

    estimand: Estimand
    source: object
    options: Mapping = field(default_factory=dict)

    @cached_property
    def bars(self):
        estimand, sign = self.estimand, self.estimand.sign
        # A bar a hair beyond a true value of 0 must still be in the metric's range.
        truth = max(float(estimand.estimate(self.source.population())), 2 * HAIR)
        found = np.array(oracle_draws(lambda rng: estimand.estimate(self.draw(rng))))
        low, high = np.quantile(sign * found[np.isfinite(found)], [0.2, 0.95])
        easy = (np.nanmean(found) if estimand.biased else truth) - sign * (high - low)
        return Bars(estimand.metric, truth, sign, truth + sign * HAIR, easy)

    def draw(self, rng):
        return self.source.draw(rng)

    def by_assay(self, sample):
        given = self.source.as_given(sample)
        return self.bars.of_result(
            product.evaluate(given, require=self.bars.require, **self.options)
        )

    def by_standards(self, sample):
        limits = self.estimand.limits(sample)
        return {name: self.bars.of_limits(ends) for name, ends in limits.items()}
