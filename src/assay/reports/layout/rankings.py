"""The parts of a report that only rankings have."""

from __future__ import annotations

from math import log2

import numpy as np

from assay.base.numbers import count, plain
from assay.base.text import label_text, some_of
from assay.catalogue.metric import Metric
from assay.catalogue.ranking_metrics import NDCG
from assay.reports.blocks import Block, Figure, Figures, Row, Section, Step, Table, Text
from assay.reports.layout.shared import worst_table
from assay.reports.layout.worked import term_of, weights_note
from assay.results.evaluation import Comparison, Evaluation
from assay.tables import RankedLists
from assay.tasks.ranking import DRAWN, RANKING

_MOST_QUERIES, _MOST_RANKS = 10, 20


def cutoffs_section(result: Evaluation | Comparison) -> Section:
    one = result if isinstance(result, Evaluation) else result.models[0].evaluation
    figures = [
        Figure(
            metric.name.partition("@")[0] + "_at_k",
            (result, metric),
            f"{metric.title.partition('@')[0]} by the number of results shown",
            f"{metric.answers} Higher is better.",
        )
        for metric in DRAWN
        if metric.name in one.curves
    ]
    return Section("How far down the lists", [Figures(figures)] if figures else [], "page")


def worst_queries_section(result: Evaluation) -> Section:
    rows = [
        Row.of(label_text(row.id), count(float(row.actual or 0)), f"{float(row.predicted):.3f}")
        for row in result.worst_rows
    ]
    head = ["Query", "Relevant items", RANKING.usual_metric.title]
    table = worst_table(result, Table(head, "lrr", rows))
    return Section("The worst queries", [table] if rows else [])


def query_workings(result: Evaluation) -> list[Block]:
    """Where the first queries' relevant items stand, and what each adds to the totals."""
    scored = result.scored_rows
    assert scored is not None
    assert scored.lists is not None
    assert scored.ids is not None
    lists = scored.lists.take(np.arange(min(len(scored.lists), _MOST_QUERIES)))
    terms, places, values = RANKING.row_terms(result, lists), [], []
    for at in range(len(lists)):
        name, own = label_text(scored.ids[at]), lists.take(np.array([at]))
        places.append(Row.of(name, count(len(own.gains)), _found_at(own)))
        values.append(Row.of(name, *(plain(float(each[at]), 4) for each in terms.values())))
    if result.rows.used > len(lists):
        values.append(Row.of(*["..."] * (1 + len(terms))))
    totals = (plain(term_of(result, name), 5) for name in terms)
    values.append(Row.of("Total", *totals, tone="strong"))
    titles = (query_term_title(result.catalogue[name]) for name in result.metrics)
    note = (
        "DCG adds relevance / log2(rank + 1) over the items found, and the ideal DCG does so with "
        "every relevant item in the best order. RR is 1 over the first rank. AP adds (items found "
        "so far) / rank at each, and divides by the number relevant. n is the number of queries."
    )
    note += weights_note(result)
    return [
        Table(["Query", "Relevant items", "Found at rank (relevance, if not 1)"], "lrl", places),
        Table(["Query", *titles], "l" + "r" * len(terms), values),
        Text(note, quiet=True),
        *_first_ndcg(result, label_text(scored.ids[0]), lists.take(np.array([0]))),
    ]


def _first_ndcg(result: Evaluation, query: str, one: RankedLists) -> list[Block]:
    metrics = (result.catalogue[name] for name in result.metrics)
    metric = next((each for each in metrics if each.family == NDCG.name), None)
    cutoff = int(metric.argument or 0) if metric else 0
    ideal = list(enumerate(sorted(one.gains.tolist(), reverse=True)[:cutoff], 1))
    if metric is None or not 0 < len(ideal) <= _MOST_RANKS or ideal[0][1] <= 0:
        return []
    hits = sorted(zip(one.ranks.tolist(), one.gains.tolist(), strict=True))
    lists = ([hit for hit in hits if 0 < hit[0] <= cutoff], ideal)
    sums = (" + ".join(f"{gain:g} / log2({rank + 1})" for rank, gain in x) or "0" for x in lists)
    found, best = (sum(gain / log2(rank + 1) for rank, gain in each) for each in lists)
    lines = ["({}) / ({})".format(*sums), f"{found:.6g} / {best:.6g}", plain(found / best, 4)]
    return [Step(f"{metric.title} of query {query}", ["DCG / ideal DCG", *lines])]


def _found_at(one: RankedLists) -> str:
    hits = sorted(zip(one.ranks.tolist(), one.gains.tolist(), strict=True))
    places = [f"{rank}" if gain == 1 else f"{rank} ({plain(gain)})" for rank, gain in hits if rank]
    return some_of(places, _MOST_RANKS) if places else "none"


def query_term_title(metric: Metric) -> str:
    """What one query adds to a metric."""
    name, at, cutoff = metric.title.partition("@")
    own = {"Precision": "Found", "Hit rate": "Hit", "MRR": "RR", "MAP": "AP"}
    return own.get(name, name) + at + cutoff
