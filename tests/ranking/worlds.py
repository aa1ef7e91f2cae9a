"""Random runs and judgements, and what trec_eval makes of them."""

import numpy as np
import polars as pl
import pytrec_eval

CUTOFFS = (1, 3, 10, 40)
_AT_CUTOFF = {
    "ndcg": "ndcg_cut",
    "recall": "recall",
    "precision": "P",
    "hit_rate": "success",
    "map": "map_cut",
}
TREC_NAMES = {"mrr": "recip_rank", "map": "map"} | {
    f"{ours}@{k}": f"{theirs}_{k}" for ours, theirs in _AT_CUTOFF.items() for k in CUTOFFS
}


def world(seed, queries=30, text=False):
    """With ties, grades, unretrieved items, and queries that lack results, judgements or both."""
    rng, run, truth = np.random.default_rng(seed), [], []
    for query in range(queries):
        merit = rng.normal(size=120)
        for item in rng.permutation(120)[: rng.choice([0, 2, 25, 90])].tolist():
            run.append((query, item, round(merit[item] + rng.normal(), seed % 3)))
        for item in rng.permutation(120)[: rng.choice([0, 1, 30, 60])].tolist():
            truth.append((query, item, int(np.clip(round(merit[item]), -1, 3))))
    frames = [
        pl.DataFrame(rows, ["query", "item", last], orient="row").sample(
            fraction=1, shuffle=True, seed=seed
        )
        for rows, last in ((run, "score"), (truth, "relevance"))
    ]
    named = [pl.format("q{}", "query").alias("query"), pl.format("d{}", "item").alias("item")]
    return [frame.with_columns(named) if text else frame for frame in frames]


def by_trec_eval(run, truth):
    """Each metric's value for each judged query, in the order of their ids."""
    judged = _nested(truth)
    found = pytrec_eval.RelevanceEvaluator(judged, set(TREC_NAMES.values())).evaluate(
        {query: {} for query in judged} | _nested(run)
    )
    order = truth["query"].unique().sort()
    return {
        ours: np.array([found[str(query)][theirs] for query in order])
        for ours, theirs in TREC_NAMES.items()
    }


def _nested(frame):
    nested = {}
    for query, item, value, *_ in frame.iter_rows():
        nested.setdefault(str(query), {})[str(item)] = value
    return nested


def assert_equals_trec_eval(result, run, truth, weights=None):
    for name, values in by_trec_eval(run, truth).items():
        assert abs(result[name].value - np.average(values, weights=weights)) < 1e-12, name


def codes(result):
    return {finding.code: finding for finding in result.findings}
