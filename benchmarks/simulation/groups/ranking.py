"""Rankings. Queries are drawn from a population whose values pytrec_eval gives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
import pytrec_eval

from benchmarks.simulation import product, standard
from benchmarks.simulation.choices import Contest
from benchmarks.simulation.gates import Bars, Named, oracle_draws

PAGE = "ranking.md"
POPULATION = 20_000
# Of a query's candidates, the model returns the best few.
CANDIDATES, RETURNED = 100, 12
_IN_TREC_EVAL = {
    "ndcg": "ndcg_cut",
    "recall": "recall",
    "precision": "P",
    "hit_rate": "success",
    "mrr": "recip_rank",
}


@dataclass(frozen=True)
class Queries:
    """A population of users, each with some queries that are alike in how hard they are."""

    # How far a relevant item's score lies above the others', in standard deviations.
    skill: float
    # The mean number of relevant items: at least one, with a long tail.
    relevant: float = 4
    grades: int = 1
    per_user: int = 1
    # The standard deviation of the logarithm of a query's weight. The heavier are harder.
    weight_spread: float = 0
    # The share of the queries for which nothing relevant is returned, as after a timeout.
    failing: float = 0
    seed: int = 0

    @cached_property
    def _drawn(self):
        """Each candidate's relevance, the candidates that are returned, and the weights."""
        rng = np.random.default_rng(0)
        hardness = rng.normal(size=POPULATION // self.per_user).repeat(self.per_user)
        wanted = np.arange(CANDIDATES) < rng.geometric(1 / self.relevant, (POPULATION, 1))
        gains = wanted * rng.integers(1, self.grades + 1, wanted.shape)
        weights = np.exp(self.weight_spread * (0.3 * hardness + rng.normal(size=POPULATION)))
        lift = (self.skill - hardness[:, None] / 2) * np.sqrt(gains / self.grades)
        lift[rng.random(POPULATION) < self.failing] *= -1
        scores = lift + np.random.default_rng([1, self.seed]).normal(size=gains.shape)
        return gains, np.argsort(-scores)[:, :RETURNED], weights

    def values(self, metric):
        (gains, returned, _), (name, _, cutoff) = self._drawn, metric.partition("@")
        measure = "_".join(filter(None, [_IN_TREC_EVAL.get(name, name), cutoff]))
        judged = {
            str(query): {str(item): gain for item, gain in enumerate(own) if gain}
            for query, own in enumerate(gains.tolist())
        }
        run = {
            str(query): {str(item): -float(at) for at, item in enumerate(own)}
            for query, own in enumerate(returned.tolist())
        }
        found = pytrec_eval.RelevanceEvaluator(judged, {measure}).evaluate(run)
        return np.array([found[query][measure] for query in judged])

    def draw(self, rng, users):
        first = self.per_user * rng.integers(POPULATION // self.per_user, size=(users, 1))
        return (first + np.arange(self.per_user)).ravel()

    def design(self, drawn):
        """The weight or the cluster of each query."""
        found = {"weight": self._drawn[2][drawn]} if self.weight_spread else {}
        users = {"cluster": np.arange(len(drawn)) // self.per_user}
        return found | (users if self.per_user > 1 else {})

    def run(self, drawn):
        query, place = np.divmod(np.arange(len(drawn) * RETURNED), RETURNED)
        item = _item_ids(drawn[query], self._drawn[1][drawn].ravel())
        return pl.DataFrame({"query": query, "item": item, "score": -place})

    def judgements(self, drawn):
        gains = self._drawn[0][drawn]
        query, item = np.nonzero(gains)
        said = {"item": _item_ids(drawn[query], item), "relevance": gains[query, item]}
        design = {role: each[query] for role, each in self.design(drawn).items()}
        return pl.DataFrame({"query": query, **said, **design})


def _item_ids(queries, candidates):
    """So that no item is relevant more often than another."""
    return (37 * queries + candidates) % 1000


def _as_mean(values, design):
    """In the form that the standard methods take for their `bias`."""
    return {"truth": np.zeros_like(values), "pred": values, **design}


@dataclass(frozen=True)
class RankingGate(Named):
    metric: str
    queries: Queries
    users: int
    standards: Mapping

    @cached_property
    def _values(self):
        return self.queries.values(self.metric)

    def _sample(self, drawn):
        return _as_mean(self._values[drawn], self.queries.design(drawn))

    @cached_property
    def bars(self):
        truth = standard.estimate("bias", self._sample(np.arange(POPULATION)))
        found = oracle_draws(lambda rng: standard.estimate("bias", self._sample(self.draw(rng))))
        return Bars.of(self.metric, float(truth), found)

    def draw(self, rng):
        return self.queries.draw(rng, self.users)

    def by_assay(self, sample):
        result = product.evaluate(
            self.queries.run(sample).to_dict(),
            truth_file=self.queries.judgements(sample),
            query="query",
            require=self.bars.require,
            **{role: role for role in self.queries.design(sample)},
        )
        return self.bars.of_result(result)

    def by_standards(self, sample):
        return {
            name: self.bars.of_limits(standard.limits(method, "bias", self._sample(sample)))
            for name, method in self.standards.items()
        }


@dataclass(frozen=True, kw_only=True)
class RankingContest(Contest):
    """`models` are populations of the same queries. Equals trade lists in half of the users."""

    users: int

    @cached_property
    def _values(self):
        return np.array([each.values(self.metric) for each in self.models])

    def draw(self, rng):
        first = self.models[0]
        traded = rng.random(self.users) < (0 if self.best else 0.5)
        return first.draw(rng, self.users), traded.repeat(first.per_user).astype(int)

    def _result(self, sample):
        (drawn, traded), first = sample, self.models[0]
        runs = [
            each.run(drawn).with_columns(model=np.array(["m0", "m1"])[at ^ traded].repeat(RETURNED))
            for at, each in enumerate(self.models)
        ]
        return product.compare_table(
            pl.concat(runs).sort("model", maintain_order=True),
            truth_file=first.judgements(drawn),
            query="query",
            model="model",
            metric=self.metric,
            **{role: role for role in first.design(drawn)},
        )

    def by_standards(self, sample):
        drawn, traded = sample
        lead = self._values[traded, drawn] - self._values[1 - traded, drawn]
        means, found = _as_mean(lead, self.models[0].design(drawn)), {}
        for name, method in self.standards.items():
            low, *_, high = standard.limits(method, "bias", means)
            found[name] = self._of_winner("m0" if low > 0 else "m1" if high < 0 else None)
        return found


MEANS = {
    "Student's t": standard.student_t,
    "Bootstrap-t": standard.bootstrap_t,
    "Percentile bootstrap": standard.percentile_bootstrap,
}
SHARES = {"Clopper-Pearson": standard.clopper_pearson}
SURVEYS = {"Cluster-robust t": standard.cluster_t, "Korn-Graubard": standard.korn_graubard}
PAIRED = {"Paired t": standard.cluster_t}

SEARCH = Queries(skill=2, grades=3)
# One item is held out for each user, and most lists miss it.
SPARSE = Queries(skill=0, relevant=1)
NEAR_PERFECT = Queries(skill=4.2, relevant=1.5)
RERANKED = Queries(skill=5, relevant=10, grades=3)
SESSIONS = Queries(skill=1.5, per_user=10)

WORLDS = (
    RankingGate("NDCG@10, 50 queries with grades", "ndcg@10", SEARCH, 50, MEANS),
    RankingGate("MAP, 25 queries", "map", SEARCH, 25, MEANS),
    RankingGate("Precision@10, 100 queries", "precision@10", SEARCH, 100, MEANS),
    RankingGate("NDCG@5, 300 queries, nearly all 0", "ndcg@5", SPARSE, 300, MEANS),
    RankingGate("Hit rate@10, 300 such queries", "hit_rate@10", SPARSE, 300, SHARES),
    RankingGate("MRR, 200 queries, nearly all 1", "mrr", NEAR_PERFECT, 200, MEANS),
    RankingGate("Recall@3, 100 such queries", "recall@3", NEAR_PERFECT, 100, MEANS),
    RankingGate("NDCG@10 near 0.9, 100 queries", "ndcg@10", RERANKED, 100, MEANS),
    RankingGate(
        "The same, with 2% scoring 0", "ndcg@10", replace(RERANKED, failing=0.02), 100, MEANS
    ),
    RankingGate("NDCG@10, 20 users of 10 queries", "ndcg@10", SESSIONS, 20, SURVEYS),
    RankingGate("Hit rate@3, 20 users of 10 queries", "hit_rate@3", SESSIONS, 20, SURVEYS),
    RankingGate(
        "Recall@10, 300 log-normal weights",
        "recall@10",
        Queries(skill=1.5, weight_spread=0.7),
        300,
        SURVEYS,
    ),
    RankingContest(
        "Equal NDCG@10, 50 queries",
        (SEARCH, Queries(2, grades=3, seed=1)),
        "ndcg@10",
        PAIRED,
        users=50,
    ),
    RankingContest(
        "The same, with one model worse",
        (SEARCH, Queries(1.45, grades=3, seed=1)),
        "ndcg@10",
        PAIRED,
        best="m0",
        users=50,
    ),
    RankingContest(
        "MRR, 20 users of 10 queries, one model worse",
        (SESSIONS, Queries(1.2, per_user=10, seed=1)),
        "mrr",
        PAIRED,
        best="m0",
        users=20,
    ),
)
