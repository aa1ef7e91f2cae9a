"""Worlds in which something is picked from the rows: a model, a threshold, a site, a finding."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from benchmarks.simulation import product, samples, standard
from benchmarks.simulation.gates import Bars, Named, oracle_draws


@dataclass(frozen=True)
class Contest(Named):
    models: Callable
    metric: str
    standards: Mapping
    # The model that is truly ahead, if any.
    best: str | None = None

    def draw(self, rng):
        return self.models(rng)

    def _of_winner(self, winner):
        found = {"false winner": winner not in (None, self.best)}
        return found | ({"power": winner == self.best} if self.best else {})

    def _result(self, sample, **options):
        truth, said, others = sample
        role = "score" if self.metric == "roc_auc" else "pred"
        return product.compare(truth, role, said, others, metric=self.metric, **options)

    def _compared(self, sample, **options):
        result = self._result(sample, **options)
        # Among equals the first model is as good as any, and so must stay a contender.
        kept = self.best or "m0"
        lost = kept in result.ruled_out or kept not in (result.contenders or [kept])
        found = {"best ruled out": lost, "warned": product.warns(result)}
        return result, self._of_winner(result.winner) | found

    def by_assay(self, sample):
        return self._compared(sample)[1]

    def by_standards(self, sample):
        return {name: self._of_winner(pick(*sample[:2])) for name, pick in self.standards.items()}


@dataclass(frozen=True, kw_only=True)
class TopOfEquals(Contest):
    """Whichever model did best is put first, as the candidate, and held to the bars."""

    accuracy: float

    def draw(self, rng):
        truth, said, others = self.models(rng)
        ranked = sorted(said.items(), key=lambda each: -np.count_nonzero(each[1] == truth))
        return truth, dict(ranked), others

    def _top(self, sample):
        return {"truth": sample[0], "pred": next(iter(sample[1].values()))}

    @cached_property
    def bars(self):
        tops = oracle_draws(lambda rng: standard.estimate(self.metric, self._top(self.draw(rng))))
        return Bars.of(self.metric, self.accuracy, tops)

    def by_assay(self, sample):
        result, found = self._compared(sample, require=self.bars.require)
        return found | self.bars.of_result(result)

    def by_standards(self, sample):
        top, winner = self._top(sample), self._of_winner(standard.best_against_each(*sample[:2]))
        return {
            name: winner | self.bars.of_limits(standard.clopper_pearson(self.metric, top, levels))
            for name, levels in {
                "Clopper-Pearson": standard.LEVELS,
                "Clopper-Pearson, Bonferroni": standard.shared_among(len(sample[1])),
            }.items()
        }


@dataclass(frozen=True)
class BestF1(Named):
    """The truth is the recall of new rows at the threshold that was chosen."""

    positives: int
    negatives: int
    area: float

    def draw(self, rng):
        return samples.binormal(self.positives, self.negatives, self.area).draw(rng)

    def _recall(self, threshold):
        return special.ndtr(np.sqrt(2) * special.ndtri(self.area) - threshold)

    def by_assay(self, sample):
        result = product.evaluate(sample, threshold="auto")
        covered = product.covers(result["recall"], self._recall(result.threshold))
        return {"covered": covered, "warned": product.warns(result)}

    def by_standards(self, sample):
        truth, score = sample["truth"], sample["score"]
        threshold = standard.best_f1_threshold(truth, score)
        ends = standard.clopper_pearson("recall", {"truth": truth, "pred": score >= threshold})
        return {"Clopper-Pearson": {"covered": ends[0] <= self._recall(threshold) <= ends[-1]}}


@dataclass(frozen=True)
class BothRequired(Named):
    """Scores are normal, with the positives' 2 higher, and 1 is a good threshold."""

    rows: int
    prevalence: float
    # How far the bars lie under the recall and the precision at the good threshold.
    room: float

    def draw(self, rng):
        truth = rng.random(self.rows) < self.prevalence
        return {"truth": truth, "score": 2.0 * truth + rng.normal(size=self.rows)}

    def _true_at(self, threshold):
        recall, alarms = special.ndtr([2 - threshold, -threshold])
        found = self.prevalence * recall
        return {"recall": recall, "precision": found / (found + (1 - self.prevalence) * alarms)}

    @cached_property
    def bars(self):
        return {name: value - self.room for name, value in self._true_at(1).items()}

    def _of_pass(self, passed, threshold):
        earned = passed and all(v >= self.bars[n] for n, v in self._true_at(threshold).items())
        return {"false pass": passed and not earned} | ({"power": earned} if self.room > 0 else {})

    def by_assay(self, sample):
        require = [f"{name}>={bar:.9f}" for name, bar in self.bars.items()]
        result = product.evaluate(sample, threshold="auto", require=require)
        found = {"false fail": result.verdict == "fail", "warned": product.warns(result)}
        return self._of_pass(result.verdict == "pass", result.threshold) | found

    def by_standards(self, sample):
        fixed = {"truth": sample["truth"], "pred": sample["score"] >= 1}
        ends = np.array([standard.clopper_pearson(name, fixed) for name in self.bars])
        bars = list(self.bars.values())
        found = self._of_pass(all(ends[:, 1] >= bars), 1) | {"false fail": any(ends[:, 2] < bars)}
        return {"A good threshold fixed beforehand": found}


@dataclass(frozen=True)
class Sites(Named):
    """Recall is required of every site. Power is of failing one that deserves it."""

    recalls: tuple[float, ...]
    positives: int
    bar: float

    def draw(self, rng):
        site = np.repeat(np.arange(len(self.recalls)), 2 * self.positives)
        truth = np.arange(len(site)) % 2 == 0
        pred = rng.random(len(site)) < np.where(truth, np.take(self.recalls, site), 0.1)
        return {"truth": truth, "pred": pred, "site": self._names[site]}

    @cached_property
    def _names(self):
        return np.array([f"s{place:02}" for place in range(len(self.recalls))])

    def _of_fails(self, failed):
        sound = np.array(self.recalls) >= self.bar
        found = {"false fail": failed[sound].any()}
        return found | ({} if sound.all() else {"power": failed[~sound].any()})

    def by_assay(self, sample):
        result = product.evaluate(sample, by="site", require=f"recall[site=*]>={self.bar}")
        verdicts = {each.scope: each.verdict for each in result.requirements}
        failed = np.array([verdicts[f"site={name}"] == "fail" for name in self._names])
        found = self._of_fails(failed & (result.verdict == "fail"))
        return found | {"warned": product.warns(result)}

    def by_standards(self, sample):
        hits = (sample["truth"] & sample["pred"]).reshape(len(self.recalls), -1).sum(1)[:, None]
        return {
            name: self._of_fails(standard.binomial(hits, self.positives, at)[:, 2] < self.bar)
            for name, at in {
                "Clopper-Pearson": standard.LEVELS,
                "Clopper-Pearson, Bonferroni": standard.shared_among(len(self.recalls)),
            }.items()
        }


@dataclass(frozen=True)
class Overstated(Named):
    """`poor-calibration` should appear for the overstated risks, and not for the true ones."""

    rows: int
    risk: float
    factor: float

    def draw(self, rng):
        risk = self.risk * rng.lognormal(-0.125, 0.5, self.rows)
        return rng.random(self.rows) < risk, risk

    def _of_test(self, test, sample):
        truth, risk = sample
        return {"false alarm": test(truth, risk), "power": test(truth, self.factor * risk)}

    def by_assay(self, sample):
        def appears(truth, risk):
            findings = product.evaluate({"truth": truth, "score": risk}).findings
            return any(finding.code == "poor-calibration" for finding in findings)

        return self._of_test(appears, sample)

    def by_standards(self, sample):
        return {"Observed against expected": self._of_test(standard.miscalibrated, sample)}
