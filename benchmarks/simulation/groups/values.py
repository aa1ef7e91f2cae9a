"""A value for each row. A sample has an entry for each question, however often that is tried."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special

from benchmarks.simulation import product, standard
from benchmarks.simulation.choices import Contest
from benchmarks.simulation.estimands import Estimand, EstimandGate

PAGE = "values.md"
_GRID = (np.arange(200_000) + 0.5) / 200_000


@dataclass(frozen=True)
class Values:
    rows: int
    quantile: Callable

    def draw(self, rng):
        return {"value": self.quantile(rng.random(self.rows))}

    def population(self):
        return {"value": self.quantile(_GRID)}

    def as_given(self, sample):
        return sample


@dataclass(frozen=True)
class Tries:
    """The logit of a question's chance is normal. Its `value` is that of pass@k."""

    questions: int
    tries: int
    k: int
    centre: float
    spread: float = 2.5
    # Questions to a passage, which then has half the variance of their logits.
    together: int = 1

    def draw(self, rng):
        z, sample = rng.normal(size=self.questions), {}
        if self.together > 1:
            sample["cluster"] = np.arange(self.questions) // self.together
            z = (z + rng.normal(size=self.questions)[sample["cluster"]]) / np.sqrt(2)
        return self.tried(rng, z) | sample

    def tried(self, rng, z):
        passes = rng.binomial(self.tries, special.expit(self.centre + self.spread * z))
        missed = special.comb(self.tries - passes, self.k) / special.comb(self.tries, self.k)
        return {"value": 1 - missed, "passes": passes}

    def population(self):
        chance = special.expit(self.centre + self.spread * special.ndtri(_GRID))
        return {"value": 1 - (1 - chance) ** self.k}

    def as_given(self, sample):
        question, attempt = np.divmod(np.arange(self.questions * self.tries), self.tries)
        rows = {"value": attempt < sample["passes"][question], "cluster": question}
        passages = {"question": question, "cluster": question // self.together}
        return rows | (passages if self.together > 1 else {})


def _as_mean(sample):
    """In the form that the standard methods take for their `bias`."""
    design = {role: each for role, each in sample.items() if role == "cluster"}
    return {"truth": np.zeros_like(sample["value"]), "pred": sample["value"], **design}


def _gate(name, metric, source, standards, sign=1, **options):
    def by(method):
        return lambda sample: method("bias", _as_mean(sample))

    estimand = Estimand(
        metric,
        lambda sample, counts: counts @ sample["value"] / counts.sum(-1),
        sign,
        standards={name: by(method) for name, method in standards.items()},
    )
    return EstimandGate(name, estimand, source, {"value": "value", **options})


@dataclass(frozen=True)
class TriesContest(Contest):
    """The models, in long form, find the same questions hard but for some noise of their own."""

    def draw(self, rng):
        z = rng.normal(size=(3, self.models[0].questions))
        shared = np.sqrt(0.9) * z[0] + np.sqrt(0.1) * z[1:]
        return [model.tried(rng, own) for model, own in zip(self.models, shared, strict=True)]

    def _result(self, sample):
        tables = (
            pl.DataFrame(model.as_given(own)).with_columns(model=pl.lit(f"m{at}"))
            for at, (model, own) in enumerate(zip(self.models, sample, strict=True))
        )
        table = pl.concat(tables).rename({"cluster": "question"})
        asked = {"value": "value", "model": "model", "id": "question", "metric": self.metric}
        return product.compare_table(table, **asked)

    def by_standards(self, sample):
        lead, found = _as_mean({"value": sample[0]["value"] - sample[1]["value"]}), {}
        for name, method in self.standards.items():
            low, *_, high = standard.limits(method, "bias", lead)
            found[name] = self._of_winner("m0" if low > 0 else "m1" if high < 0 else None)
        return found


def _grades(share):
    """From 1 to 5, and mostly 5."""
    return 1.0 + np.searchsorted([0.03, 0.06, 0.13, 0.35], share)


def _seconds(share):
    return np.exp(special.ndtri(share))


MEANS = {"Student's t": standard.student_t, "Bootstrap-t": standard.bootstrap_t}
SHARES = {"Clopper-Pearson": standard.clopper_pearson}
CLUSTERED = {"Cluster-robust t": standard.cluster_t, "Korn-Graubard": standard.korn_graubard}
PAIRED = {"Paired t": standard.student_t}

WORLDS = (
    _gate(
        "Mean, 100 right or wrong, 90% right",
        "mean",
        Values(100, lambda u: 1.0 * (u > 0.1)),
        SHARES,
    ),
    _gate("Mean, 100 grades from 1 to 5", "mean", Values(100, _grades), MEANS),
    _gate("Mean, 300 log-normal times", "mean", Values(300, _seconds), MEANS, -1, better="lower"),
    _gate("Mean, 50 questions, 10 tries", "mean", Tries(50, 10, 1, centre=2), MEANS),
    _gate("Pass@5, 164 questions, 10 tries", "pass@5", Tries(164, 10, 5, centre=0), MEANS),
    _gate("Pass@10 near 90%, 100 questions, 20 tries", "pass@10", Tries(100, 20, 10, 1.5), MEANS),
    _gate("Pass@4 near 20%, 30 questions, 16 tries", "pass@4", Tries(30, 16, 4, centre=-4), MEANS),
    _gate("Pass@3, 100 questions, 3 tries", "pass@3", Tries(100, 3, 3, centre=1), SHARES),
    _gate(
        "Pass@2, 25 passages of 6 questions",
        "pass@2",
        Tries(150, 5, 2, centre=0.5, together=6),
        CLUSTERED,
        id="question",
    ),
    TriesContest(
        "Equal pass@3, 60 questions, 8 tries", (Tries(60, 8, 3, 0),) * 2, "pass@3", PAIRED
    ),
    TriesContest(
        "The same, with one model worse",
        (Tries(60, 8, 3, 0), Tries(60, 8, 3, -0.7)),
        "pass@3",
        PAIRED,
        best="m0",
    ),
    TriesContest(
        "Mean, the same two models",
        (Tries(60, 8, 1, 0), Tries(60, 8, 1, -0.7)),
        "mean",
        PAIRED,
        best="m0",
    ),
)
