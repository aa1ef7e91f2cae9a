"""Metrics of a ranked list for each query, as trec_eval defines them."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from assay.base.arrays import Floats
from assay.catalogue.formula import Formula, n, row_sum, term
from assay.catalogue.metric import HitShare, Metric, Parameter, QueryMean, Shown
from assay.summaries.cutoffs import Steps, at_cutoff

TOPIC = "Metrics of rankings"

_Kind = TypeVar("_Kind", bound=Metric)
_MAIN = Shown.MAIN | Shown.SUBGROUPS


def _cut_off(metric: _Kind) -> _Kind:
    """With the cutoff put for K, and each sum taken down to that rank."""
    cutoff = f"{metric.argument:.0f}"

    def cut(node: Formula) -> Formula | None:
        if node.symbol == "K":
            return Formula("number", symbol=cutoff)
        if node.per_row is None:
            return None
        words = f"{node.words.removesuffix(' in the top K')} in the top {cutoff}"
        return replace(node, symbol=at_cutoff(node.symbol, metric.argument), words=words)

    assert metric.formula is not None
    return replace(metric, formula=metric.formula.rewrite(cut))


CUTOFF = Parameter("K", "how many of a query's first results count", 10, complete=_cut_off)


def _ndcg(steps: Steps) -> Floats:
    """Järvelin and Kekäläinen (2002), with the relevance itself as the gain."""
    gain = steps.gain / np.log2(steps.rank + 1)
    return steps.rises(steps.so_far(gain * steps.found) / steps.so_far(gain * ~steps.found))


def _found(steps: Steps) -> Floats:
    return steps.found.astype(np.float64)


def _share_found(steps: Steps) -> Floats:
    return np.asarray(_found(steps) / steps.relevant)


def _first_found(steps: Steps) -> Floats:
    return np.asarray(steps.found & (steps.found_so_far == 1), np.float64)


def _reciprocal_rank(steps: Steps) -> Floats:
    return np.asarray(_first_found(steps) / steps.rank)


def _average_precision(steps: Steps) -> Floats:
    return _share_found(steps) * steps.found_so_far / steps.rank


NDCG = QueryMean(
    "ndcg@K",
    "NDCG@K",
    answers="How close are a query's first K results to the best order possible?",
    use_when="Order matters, or relevance has grades. Each result adds its relevance over "
    "log2(rank + 1), and that sum (DCG) is divided by the sum for the ideal list.",
    formula=row_sum("ndcg", "total of DCG over ideal DCG in the top K", _ndcg) / n,
    parameter=CUTOFF,
    shown=_MAIN,
    measures_skill=True,
    aliases=("ndcg_cut@K", "normalised discounted cumulative gain@K"),
)
RECALL_AT = QueryMean(
    "recall@K",
    "Recall@K",
    answers="What share of a query's relevant items are among its first K results?",
    use_when="A later stage, such as a reranker or a language model, sees only these K.",
    formula=row_sum("share_found", "total share of relevant items found in the top K", _share_found)
    / n,
    parameter=CUTOFF,
    unit="share",
    shown=_MAIN,
)
PRECISION_AT = QueryMean(
    "precision@K",
    "Precision@K",
    answers="What share of the first K places hold a relevant item?",
    use_when="All K are shown, and each wasted place costs. A place that a short list leaves "
    "empty is wasted too.",
    formula=row_sum("found", "relevant items in the top K", _found) / (term("K") * n),
    parameter=CUTOFF,
    unit="share",
    shown=_MAIN,
    aliases=("p@K",),
)
HIT_RATE = HitShare(
    "hit_rate@K",
    "Hit rate@K",
    answers="What share of the queries have a relevant item among their first K results?",
    use_when="One good result is enough.",
    formula=row_sum("answered", "queries with a relevant item in the top K", _first_found) / n,
    parameter=CUTOFF,
    shown=_MAIN,
    aliases=("success@K", "hr@K"),
)
MRR = QueryMean(
    "mrr",
    "MRR",
    answers="How near the top is the first relevant result? 1 is first, 0.5 second, 0 absent.",
    use_when="People stop at the first good result.",
    formula=row_sum("reciprocal_rank", "total of reciprocal ranks", _reciprocal_rank) / n,
    parameter=CUTOFF,
    shown=_MAIN,
    aliases=("mean reciprocal rank", "recip_rank"),
)
MAP = QueryMean(
    "map",
    "MAP",
    answers="How near the top are all of a query's relevant items?",
    use_when="Every relevant item matters. A query scores the mean, over its relevant items, of "
    "the precision down to each; one that was not retrieved adds 0.",
    formula=row_sum("list_precision", "total of average precisions", _average_precision) / n,
    parameter=CUTOFF,
    shown=_MAIN,
    aliases=("mean average precision", "map_cut"),
)
