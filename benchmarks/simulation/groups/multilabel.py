"""Sets of labels. Rows are drawn from a population whose values scikit-learn gives."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import special, stats
from sklearn import metrics

from benchmarks.simulation import product, standard
from benchmarks.simulation.choices import Contest
from benchmarks.simulation.gates import Bars, Named, oracle_draws

PAGE = "multilabel.md"
POPULATION = 60_000


@dataclass(frozen=True)
class Tagged:
    """Label k is in `commonest / k**fall` of the rows. A row's labels are hard together."""

    labels: int
    commonest: float
    fall: float
    # How far a true label's score lies above the others', for the commonest and for the rarest.
    skill: tuple[float, float]
    per_cluster: int = 1
    # The standard deviation of the logarithm of a row's weight.
    weight_spread: float = 0
    seed: int = 0

    @cached_property
    def columns(self):
        rng, size = np.random.default_rng(0), (POPULATION, self.labels)
        shares = self.commonest / np.arange(1, self.labels + 1) ** self.fall
        busy, hard = rng.normal(size=(2, POPULATION // self.per_cluster, 1)).repeat(
            self.per_cluster, 1
        )
        truth = 0.4 * busy + np.sqrt(0.84) * rng.normal(size=size) < special.ndtri(shares)
        skill = np.linspace(*self.skill, self.labels)
        noise = np.random.default_rng([1, self.seed]).normal(size=size)
        score = (truth - 0.5) * skill * np.exp(-hard / 5) + noise
        found = {"truth": truth, "score": score, "pred": score > -special.logit(shares) / skill}
        if self.weight_spread:
            found["weight"] = np.exp(
                self.weight_spread * rng.normal(size=POPULATION) + hard[:, 0] / 5
            )
        return found

    def rows(self, rng, count):
        first = rng.integers(POPULATION // self.per_cluster, size=(count // self.per_cluster, 1))
        return (first * self.per_cluster + np.arange(self.per_cluster)).ravel()

    def sample(self, rows, output):
        found = {
            role: self.columns[role][rows]
            for role in ("truth", output, "weight")
            if role in self.columns
        }
        clusters = {"cluster": np.arange(len(rows)) // self.per_cluster}
        return found | (clusters if self.per_cluster > 1 else {})

    def true_value(self, metric):
        truth, pred, weights = (
            self.columns["truth"],
            self.columns["pred"],
            self.columns.get("weight"),
        )
        if metric == "roc_auc_ovr":
            return metrics.roc_auc_score(truth, self.columns["score"], sample_weight=weights)
        if whole := {
            "hamming_loss": metrics.hamming_loss,
            "subset_accuracy": metrics.accuracy_score,
        }.get(metric):
            return whole(truth, pred, sample_weight=weights)
        name, _, average = metric.partition("_")
        measure = getattr(metrics, f"{name}_score")
        return measure(truth, pred, average=average, sample_weight=weights, zero_division=0)


def _ratio(top, bottom):
    return top / np.where(bottom > 0, bottom, 1)


def measured(metric, sample, times=1.0):
    """The metric with each row taken so many `times`, which may have a leading axis."""
    truth = sample["truth"]
    weights = times * sample.get("weight", np.ones(len(truth)))
    if metric == "roc_auc_ovr":
        cases, ranks = truth.sum(0), stats.rankdata(sample["score"], axis=0)
        above = (ranks * truth).sum(0) - cases * (cases + 1) / 2
        return _ratio(above, cases * (len(truth) - cases))[cases > 0].mean()
    pred, (name, _, average) = sample["pred"], metric.partition("_")
    shares = weights / weights.sum(-1, keepdims=True)
    if name in ("hamming", "subset"):
        return shares @ ((truth != pred).mean(1) if name == "hamming" else (truth == pred).all(1))
    hits = truth & pred
    sizes = {"precision": pred, "recall": truth, "f1": (1.0 * truth + pred) / 2}[name]
    if average == "samples":
        return shares @ _ratio(hits.sum(1), sizes.sum(1))
    if average == "micro":
        return _ratio(weights @ hits.sum(1), weights @ sizes.sum(1))
    support = weights @ truth
    counted = support > 0 if average == "macro" else support
    return (counted * _ratio(weights @ hits, weights @ sizes)).sum(-1) / counted.sum(-1)


def _units(sample):
    return sample.get("cluster", np.arange(len(sample["truth"])))


def _redrawn(metric, sample):
    units = _units(sample)
    count = units.max() + 1
    times = np.random.default_rng(0).multinomial(
        count, np.full(count, 1 / count), standard.RESAMPLES
    )
    return measured(metric, sample, 1.0 * times[:, units])


def row_bootstrap(metric, sample):
    """The percentile bootstrap of whole rows, or of whole clusters."""
    return np.quantile(_redrawn(metric, sample), standard.LEVELS, method="weibull")


def exact_matches(metric, sample):
    right = (sample["truth"] == sample["pred"]).all(1)
    return standard.binomial(right.sum(), len(right))


def _placements(truth, score):
    ahead = score[truth, None] > score[~truth]
    area, pulls = ahead.mean(), np.empty(len(truth))
    pulls[truth], pulls[~truth] = ((ahead.mean(1 - at) - area) / ahead.shape[at] for at in (0, 1))
    return area, pulls


def mean_delong(metric, sample):
    """DeLong's placements, added up over each row's labels."""
    sides = zip(sample["truth"].T, sample["score"].T, strict=True)
    found = [_placements(truth, score) for truth, score in sides if truth.any()]
    area, pulls = (np.mean(each, axis=0) for each in zip(*found, strict=True))
    return area + special.ndtri(standard.LEVELS) * np.linalg.norm(pulls)


_STANDARDS = {
    "subset_accuracy": {"Clopper-Pearson": exact_matches},
    "roc_auc_ovr": {"DeLong": mean_delong},
}


@dataclass(frozen=True)
class LabelGate(Named):
    metric: str
    population: Tagged
    rows: int

    @cached_property
    def bars(self):
        found = oracle_draws(lambda rng: measured(self.metric, self.draw(rng)))
        return Bars.of(self.metric, float(self.population.true_value(self.metric)), found)

    def draw(self, rng):
        output = "score" if self.metric == "roc_auc_ovr" else "pred"
        return self.population.sample(self.population.rows(rng, self.rows), output)

    def by_assay(self, sample):
        result = product.evaluate(sample, task="multilabel", require=self.bars.require)
        return self.bars.of_result(result)

    def by_standards(self, sample):
        methods = _STANDARDS.get(self.metric, {"Percentile bootstrap": row_bootstrap})
        return {
            name: self.bars.of_limits(each(self.metric, sample)) for name, each in methods.items()
        }


@dataclass(frozen=True, kw_only=True)
class LabelContest(Contest):
    """`models` are populations of the same rows. Equals trade predictions in half of them."""

    rows: int

    def draw(self, rng):
        rows = self.models[0].rows(rng, self.rows)
        first, second = (each.columns["pred"][rows] for each in self.models)
        traded = rng.random((len(rows), 1)) < (0 if self.best else 0.5)
        said = {"m0": np.where(traded, second, first), "m1": np.where(traded, first, second)}
        return {"truth": self.models[0].columns["truth"][rows], **said}

    def _result(self, sample):
        named = {"truth": "truth", "pred": ["m0", "m1"], "metric": self.metric}
        return product.compare_table(pl.DataFrame(sample), task="multilabel", **named)

    def by_standards(self, sample):
        first, second = (
            _redrawn(self.metric, {"truth": sample["truth"], "pred": sample[name]})
            for name in ("m0", "m1")
        )
        low, *_, high = np.quantile(first - second, standard.LEVELS, method="weibull")
        return {
            "Paired bootstrap": self._of_winner("m0" if low > 0 else "m1" if high < 0 else None)
        }


TOPICS = Tagged(8, commonest=0.45, fall=0.7, skill=(3, 2.4))
NEAR_PERFECT = Tagged(8, commonest=0.45, fall=0.7, skill=(6.5, 6))
LONG_TAIL = Tagged(50, commonest=0.35, fall=1.1, skill=(4, 3))

WORLDS = (
    LabelGate("Micro F1, 8 labels, 200 rows", "f1_micro", TOPICS, 200),
    LabelGate("Macro F1, the same", "f1_macro", TOPICS, 200),
    LabelGate("Macro precision, the same", "precision_macro", TOPICS, 200),
    LabelGate("Weighted F1, the same", "f1_weighted", TOPICS, 200),
    LabelGate("F1 by row, the same", "f1_samples", TOPICS, 200),
    LabelGate("Precision by row, the same", "precision_samples", TOPICS, 200),
    LabelGate("Subset accuracy, the same", "subset_accuracy", TOPICS, 200),
    LabelGate("Macro ROC AUC, the same", "roc_auc_ovr", TOPICS, 200),
    LabelGate("Hamming loss, near-perfect, 600 rows", "hamming_loss", NEAR_PERFECT, 600),
    LabelGate("Micro recall, the same", "recall_micro", NEAR_PERFECT, 600),
    LabelGate("Macro F1, 50 labels, the rarest in 5 of 1,000 rows", "f1_macro", LONG_TAIL, 1000),
    LabelGate("Macro recall, the rarest in 1 of 200 rows", "recall_macro", LONG_TAIL, 200),
    LabelGate("Weighted precision, the same", "precision_weighted", LONG_TAIL, 200),
    LabelGate(
        "Micro precision, 25 clusters of 10",
        "precision_micro",
        replace(TOPICS, per_cluster=10),
        250,
    ),
    LabelGate(
        "Recall by row, 300 log-normal weights",
        "recall_samples",
        replace(TOPICS, weight_spread=0.7),
        300,
    ),
    LabelContest(
        "Equal macro F1, 200 rows", (TOPICS, replace(TOPICS, seed=1)), "f1_macro", {}, rows=200
    ),
    LabelContest(
        "Micro F1, one model worse",
        (TOPICS, replace(TOPICS, skill=(2.65, 2.1), seed=1)),
        "f1_micro",
        {},
        best="m0",
        rows=200,
    ),
)
