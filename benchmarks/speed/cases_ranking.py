"""Six metrics of ranked lists. Assay also gives intervals, a baseline, curves and findings.

Each tool starts from the form that suits it, made untimed: frames for Assay, and nested
dictionaries for the peers.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

import assay
from benchmarks.speed import Case, Target

QUERIES, RESULTS, ITEMS = 100_000, 100, 1_000_000
# Of a query's ten judged items, the model retrieves about six.
JUDGED, RETRIEVED = 10, 0.6
IN_TREC_EVAL = {
    "ndcg@10": "ndcg_cut_10",
    "recall@10": "recall_10",
    "precision@10": "P_10",
    "hit_rate@10": "success_10",
    "mrr": "recip_rank",
    "map": "map",
}


@dataclass(frozen=True)
class Lists:
    run: pl.DataFrame
    truth: pl.DataFrame
    nested_run: dict
    nested_truth: dict


def _nested(frame):
    lists = frame.with_columns(pl.col("query", "item").cast(pl.String))
    lists = lists.group_by("query", maintain_order=True).agg(pl.all())
    return {query: dict(zip(*columns, strict=True)) for query, *columns in lists.iter_rows()}


def lists(text, quick):
    """A query's rows stand together, in no order."""
    rng, queries = np.random.default_rng(0), 200 if quick else QUERIES
    steps = rng.integers(1, ITEMS // (RESULTS + JUDGED), (queries, RESULTS + JUDGED))
    items = rng.permuted((steps.cumsum(1) + rng.integers(ITEMS, size=(queries, 1))) % ITEMS, axis=1)
    grades, found = (
        rng.integers(4, size=(queries, JUDGED)),
        rng.random((queries, JUDGED)) < RETRIEVED,
    )
    # The peers hold scores in 32 bits, where these stay apart.
    merit = rng.normal(size=(queries, RESULTS))
    merit[:, :JUDGED] += grades * found
    scores = (merit.argsort(1).argsort(1) + rng.random(merit.shape) / 2) / RESULTS
    judged = np.where(found, items[:, :JUDGED], items[:, RESULTS:])

    def frame(ids, **said):
        columns = {"query": np.arange(queries).repeat(ids.shape[1]), "item": ids, **said}
        rows = pl.DataFrame({name: each.ravel() for name, each in columns.items()})
        named = {"query": pl.format("q{}", "query"), "item": pl.format("doc{}", "item")}
        return rows.with_columns(**named) if text else rows

    run, truth = frame(items[:, :RESULTS], score=scores), frame(judged, relevance=grades)
    return Lists(run, truth, _nested(run), _nested(truth))


def by_assay(data):
    result = assay.evaluate(data.run, truth_file=data.truth, task="ranking")
    assert all(result[name].low < result[name].high for name in IN_TREC_EVAL)
    return [result[name].value for name in IN_TREC_EVAL]


def by_pytrec_eval(data):
    import pytrec_eval

    names = IN_TREC_EVAL.values()
    found = pytrec_eval.RelevanceEvaluator(data.nested_truth, set(names)).evaluate(data.nested_run)
    return [sum(each[name] for each in found.values()) / len(found) for name in names]


def by_ranx(data):
    import ranx

    found = ranx.evaluate(data.nested_truth, data.nested_run, list(IN_TREC_EVAL))
    return list(found.values())


def same(data, ours, theirs):
    return np.allclose(ours, theirs, rtol=1e-9, atol=0)


CASES = [
    Case(
        f"Ranking: 10 million rows, {kind} ids, with intervals",
        partial(lists, kind == "text"),
        by_assay,
        {"pytrec_eval": by_pytrec_eval, "ranx": by_ranx},
        [Target(3)],
        same,
    )
    for kind in ("integer", "text")
]
