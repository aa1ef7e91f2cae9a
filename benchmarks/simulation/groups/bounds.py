"""Prediction intervals. Each row has a spread of its own, which its bounds follow."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import special

from benchmarks.simulation import product, standard
from benchmarks.simulation.choices import Contest
from benchmarks.simulation.gates import Bars, Named, oracle_draws

PAGE = "prediction-intervals.md"
LEVEL = 0.9
POPULATION = 4_000_000


@dataclass(frozen=True)
class Forecasts:
    # The bounds lie this many of a row's standard deviations to each side.
    reach: float = float(special.ndtri((1 + LEVEL) / 2))
    # Of Student's t, where the errors are not normal.
    freedom: float | None = None
    per_cluster: int = 1

    def draw(self, rng, rows):
        spread = rng.lognormal(0, 0.5, rows)
        noise = rng.standard_t(self.freedom, rows) if self.freedom else rng.normal(size=rows)
        found = {}
        if self.per_cluster > 1:
            found["cluster"] = np.arange(rows) // self.per_cluster
            noise = (noise + rng.normal(size=rows // self.per_cluster)[found["cluster"]]) / np.sqrt(
                2
            )
        centre = rng.normal(50, 10, rows)
        ends = {"lower": centre - self.reach * spread, "upper": centre + self.reach * spread}
        return {"truth": centre + spread * noise, **ends, **found}


def _as_mean(metric, sample):
    """Each row's value, in the form that the standard methods take for their `bias`."""
    truth, lower, upper = (sample[role] for role in ("truth", "lower", "upper"))
    outside = (lower - truth).clip(0) + (truth - upper).clip(0)
    values = {
        "coverage": 1.0 * (outside == 0),
        "interval_width": upper - lower,
        "interval_score": upper - lower + 2 / (1 - LEVEL) * outside,
    }
    design = {"cluster": sample["cluster"]} if "cluster" in sample else {}
    return {"truth": np.zeros_like(truth), "pred": values[metric], **design}


@dataclass(frozen=True)
class BoundsGate(Named):
    metric: str
    forecasts: Forecasts
    rows: int
    standards: Mapping

    @cached_property
    def bars(self):
        def mean(sample):
            return _as_mean(self.metric, sample)["pred"].mean()

        truth = mean(self.forecasts.draw(np.random.default_rng(1), POPULATION))
        return Bars.of(self.metric, float(truth), oracle_draws(lambda rng: mean(self.draw(rng))))

    def draw(self, rng):
        return self.forecasts.draw(rng, self.rows)

    def by_assay(self, sample):
        asked = {"lower": "lower", "upper": "upper", "level": LEVEL, "require": self.bars.require}
        return self.bars.of_result(product.evaluate(sample, **asked))

    def by_standards(self, sample):
        means = _as_mean(self.metric, sample)
        return {
            name: self.bars.of_limits(standard.limits(method, "bias", means))
            for name, method in self.standards.items()
        }


@dataclass(frozen=True, kw_only=True)
class BoundsContest(Contest):
    """One model's bounds are `stretch` times as wide. Equals trade bounds in half the rows."""

    rows: int
    stretch: float

    def draw(self, rng):
        first = self.models.draw(rng, self.rows)
        traded = rng.random(self.rows) < (0 if self.best else 0.5)
        extra = (self.stretch - 1) * (first["upper"] - first["lower"]) / 2
        return [
            first | {"lower": first["lower"] - own * extra, "upper": first["upper"] + own * extra}
            for own in (traded, ~traded)
        ]

    def _result(self, sample):
        rows = {"id": np.arange(self.rows)}
        parts = [pl.DataFrame(each | rows | {"model": f"m{at}"}) for at, each in enumerate(sample)]
        return product.compare_table(pl.concat(parts), model="model", id="id", level=LEVEL)

    def by_standards(self, sample):
        first, second = (_as_mean(self.metric, each) for each in sample)
        low, *_, high = standard.student_t("bias", {"truth": first["pred"], "pred": second["pred"]})
        return {"Paired t": self._of_winner("m0" if low > 0 else "m1" if high < 0 else None)}


MEANS = {
    "Student's t": standard.student_t,
    "Bootstrap-t": standard.bootstrap_t,
    "Percentile bootstrap": standard.percentile_bootstrap,
}
SURVEYS = {"Cluster-robust t": standard.cluster_t, "Korn-Graubard": standard.korn_graubard}
RIGHT = Forecasts()

WORLDS = (
    BoundsGate(
        "Coverage, 200 rows", "coverage", RIGHT, 200, {"Clopper-Pearson": standard.clopper_pearson}
    ),
    BoundsGate(
        "Coverage, 30 series of 10", "coverage", replace(RIGHT, per_cluster=10), 300, SURVEYS
    ),
    BoundsGate("Width, 100 rows", "interval_width", RIGHT, 100, MEANS),
    BoundsGate("Interval score, 200 rows", "interval_score", RIGHT, 200, MEANS),
    BoundsGate(
        "Interval score, 1,000 rows of t(5) errors",
        "interval_score",
        Forecasts(2, freedom=5),
        1000,
        MEANS,
    ),
    BoundsContest(
        "Equal interval scores, 200 rows", RIGHT, "interval_score", {}, rows=200, stretch=0.7
    ),
    BoundsContest(
        "The same, with one model too narrow",
        RIGHT,
        "interval_score",
        {},
        best="m0",
        rows=200,
        stretch=0.55,
    ),
)
