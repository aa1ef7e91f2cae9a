"""A ranked list for each query: search results, recommendations, nearest neighbours."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.numbers import SHARE, count
from assay.catalogue.formula import Terms
from assay.catalogue.metric import Gap, Metric
from assay.catalogue.ranking_metrics import CUTOFF, HIT_RATE, NDCG, RECALL_AT, TOPIC
from assay.catalogue.registry import BY_TOPIC
from assay.catalogue.selectors import parse_requirement
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation, written
from assay.results.records import Curve
from assay.statistics.bounds import Tail
from assay.statistics.model import ModelEvidence
from assay.summaries.cutoffs import FirstHits, Steps, SumsByRank
from assay.summaries.grouping import sum_at
from assay.summaries.parts import ModelSummary
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summarise import Tallier
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally
from assay.tables import (
    ONLY_LISTED,
    Columns,
    Meaning,
    RankedLists,
    Request,
    Source,
    Survey,
    holds_rankings,
    open_rankings,
)
from assay.tasks.popularity import most_popular
from assay.tasks.task import KeptRows, RowMeasure, Task, among_worst

USUAL_CUTOFF = int(CUTOFF.example)
# The metrics that are drawn against the cutoff, and how far.
DRAWN, _DEEPEST_DRAWN = (NDCG, RECALL_AT), 100
# Standard errors past which a lean is not put down to chance.
_BEYOND_CHANCE = 3
_MOSTLY = 0.5
_SUMS = {name: each for metric in BY_TOPIC[TOPIC] for name, each in metric.row_sums.items()}


class Ranking(Task):
    name = title = "ranking"
    noun, row_noun = "rankings", "query"
    options = ("truth", "truth_file", "score", "query", "item", "better")
    implied_by = ("query", "item")
    parts = ("by rank", "first hits")
    usual_metric = NDCG.at(USUAL_CUTOFF)
    overview, workings = "hits", "queries"
    sections = ("cutoffs", "subgroups", "segments", "worst queries")
    figures = ("ndcg_at_k",)

    def recognises(self, data: Any, options: Options) -> bool:
        return (
            options.id is None
            and not options.no_header
            and holds_rankings(data, options.truth_file)
        )

    def open(self, data: Any, request: Request) -> Source:
        return open_rankings(data, request)

    def interpret(self, survey: Survey, columns: Columns, request: Request) -> Meaning:
        if columns.ranking is None:
            raise InputError("These rows were not read as rankings. Summarise them again.")
        if request.better and (request.better == "lower") != bool(columns.ranking.lower_first):
            raise InputError(
                Message("The lists were put in order under another {--better}. Read them again.")
            )
        return super().interpret(survey, columns, request)

    def tallies(self, tallier: Tallier, model: Predictions) -> ModelSummary:
        lists, weights = _lists(model), tallier.rows.weights
        tied = np.unique(lists.owners[lists.ranks != lists.other_ranks])
        states = {"no_results": lists.results == 0, "nothing_relevant": lists.relevant == 0}
        states["tied"] = np.isin(np.arange(len(lists)), tied)
        lean = _lean(lists)
        queries = tallier.sums({**{k: x * 1.0 for k, x in states.items()}, "lean": lean})
        units, steps, some = queries.keys["unit"], Steps.of(lists), lists.take(tied)
        own = np.ones(len(tied)) if weights is None else weights[tied]
        reversal = [
            _step_sums(Steps.of(each), units[tied], sign * own)
            for each, sign in ((replace(some, ranks=some.other_ranks), 1), (some, -1))
        ]
        first = np.zeros(len(lists), np.int64)
        firsts = steps.found & (steps.found_so_far == 1)
        first[steps.query[firsts]] = steps.rank[firsts]
        sums = SumsByRank(queries, _step_sums(steps, units, weights), Tally.joined(reversal))
        return {"by rank": sums, "first hits": FirstHits(tallier.counts(rank=first))}

    def row_losses(self, rows: Rows, model: Predictions) -> Floats:
        return 1 - _usual_values(_lists(model))

    def row_terms(self, result: Evaluation, lists: RankedLists) -> Mapping[str, Floats]:
        """What each of these queries adds to the sums of the result's metrics."""
        steps = Steps.of(lists)
        return {
            name: sum_at(
                steps.query, each(steps) * (steps.rank <= (m.argument or np.inf)), len(lists)
            )
            for m in (result.catalogue[name] for name in result.metrics)
            for name, each in m.row_sums.items()
        }

    def metrics(self, summary: Summary, options: Options) -> dict[str, Metric]:
        declared = super().metrics(summary, options)
        usual = (each.at(USUAL_CUTOFF) for each in declared.values() if each.needs_argument)
        return {each.name: each for each in usual} | declared

    def compared_by(self, model: ModelEvidence, options: Options, first: Metric) -> list[Metric]:
        return [first]

    def findings(self, model: ModelEvidence, options: Options) -> Iterator[Finding]:
        sums: SumsByRank = model.parts["by rank"]

        def some(state: str) -> str:
            total, whole = float(sums.queries.sums[state].sum()), model.summary.weight
            if "squares" in sums.queries.sums:
                return f"{SHARE.number(total / whole)} of the queries, by weight," if total else ""
            return f"{count(total)} of the {count(whole)} queries" if total else ""

        if _leans(sums.queries.by("unit", len(model.summary.units or ()), "lean")):
            message = Message(
                "Relevant items lie low in the lists more often than high, so the scores may be "
                "the wrong way round. Say which comes first with {--better lower} or "
                "{--better higher}."
            )
            yield Finding("scores-inverted", message)
        if which := some("no_results"):
            yield Finding("no-results", f"{which} got no results. Each counts, and scores 0.")
        if which := some("nothing_relevant"):
            yield Finding(
                "nothing-relevant",
                f"{which} had no relevant item. Each counts, and scores 0 whatever the model does. "
                "To judge only the others, leave out their rows.",
                about="rows",
            )
        if which := some("tied"):
            yield _of_ties(which, model, options)

    def findings_in(
        self, result: Evaluation, model: ModelEvidence, options: Options
    ) -> Iterator[Finding]:
        rows = result.scored_rows
        # An item that is relevant and was not retrieved shows that the truth is wider than a list.
        if rows is None or rows.lists is None or not rows.lists.ranks.all():
            return
        only_listed = rows.further[ONLY_LISTED] > 0
        for need in result.requirements:
            metric = result.catalogue[need.metric]
            metric = metric.of if isinstance(metric, Gap) else metric
            for free, why, remedy in _free_marks(metric, rows.lists):
                if np.mean(free & only_listed) > _MOSTLY:
                    yield Finding(
                        "any-order-passes",
                        f"Most queries would get the same {metric.in_sentence} in any order, "
                        f"since {why}. " + remedy,
                        about="requirement",
                        doubt=f"most queries would get the same {metric.in_sentence} in any order",
                        shakes=tuple(
                            r.requirement for r in result.requirements if r.metric == need.metric
                        ),
                    )
                    break

    def detailed(
        self, result: Evaluation, model: ModelEvidence, options: Options, kept: KeptRows | None
    ) -> Evaluation:
        """With the baseline too, whose lists serve its values and its curves."""
        assert kept is not None
        lists, rows = _lists(kept.sample.models[0]), kept.sample
        sides = {"model": (model.parts["by rank"].steps, model.summary.weight)}
        weight = len(rows) if rows.weights is None else float(rows.weights.sum())
        if lists.items is not None and weight:
            popular = sides["most popular"] = (_popular_sums(lists, rows.weights), weight)
            said = "listing the items that are relevant to the most other queries"
            said += "" if kept.complete else f", in a sample of {count(len(rows))}"
            values = {m.name: float(_by_cutoff(m, *popular, m.argument)[-1]) for m in model.offered}
            result = replace(result, baseline_description=said, baseline=values)
        depth = min(max(int(lists.results.max()), 2), _DEEPEST_DRAWN)
        cutoffs = np.arange(1.0, depth + 1)
        curves = {
            metric.name: tuple(
                Curve(name, cutoffs, _by_cutoff(metric, *side, cutoffs), cutoffs)
                for name, side in sides.items()
            )
            for metric in DRAWN
        }
        return replace(result, curves=curves)

    def worst_rows(
        self, worst: Rows, threshold: float | None, options: Options
    ) -> Iterator[tuple[int, Label | None, Label, float]]:
        lists = _lists(worst.models[0])
        for at, value in enumerate(_usual_values(lists).tolist()):
            if value < 1:
                yield at, int(lists.relevant[at]), value, 1 - value

    def row_measure(self, rows: Rows, threshold: float | None, options: Options) -> RowMeasure:
        values = _usual_values(_lists(rows.models[0]))
        return RowMeasure(
            self.usual_metric.title, values, among_worst(-values), higher_is_worse=False
        )

    def headline(self, result: Evaluation) -> str:
        hits = written(result, HIT_RATE.at(USUAL_CUTOFF).name)
        return f"{hits} of queries have a relevant item in their top {USUAL_CUTOFF}."


RANKING = Ranking()


def _lists(model: Predictions) -> RankedLists:
    assert model.lists is not None
    return model.lists


def _step_sums(steps: Steps, units: Ints, weights: Floats | None) -> Tally:
    sums = {name: each(steps) for name, each in _SUMS.items()}
    moving = np.flatnonzero(np.logical_or.reduce([each != 0 for each in sums.values()]))
    query = steps.query[moving]
    weight = np.ones(len(moving)) if weights is None else weights[query]
    sums = {name: x[moving] if weights is None else x[moving] * weight for name, x in sums.items()}
    return Tally({"unit": units[query], "rank": steps.rank[moving]}, {"weight": weight, **sums})


def _popular_sums(lists: RankedLists, weights: Floats | None) -> Tally:
    popular = most_popular(lists)
    # The other queries add nothing.
    served = np.unique(lists.owners[popular.ranks > 0])
    own = None if weights is None else weights[served]
    return _step_sums(Steps.of(popular.take(served)), served, own)


def _by_cutoff(metric: Metric, steps: Tally, weight: float, cutoffs: Any) -> Floats:
    """The metric at one cutoff or several; None is the whole list."""
    assert metric.formula is not None
    (name,), ranks = metric.row_sums, steps.keys["rank"]
    totals = np.cumsum(sum_at(ranks, steps.sums[name.partition("@")[0]], 1))
    places = np.minimum(np.atleast_1d(np.inf if cutoffs is None else cutoffs), len(totals) - 1)
    return metric.formula(Terms({name: totals[places.astype(np.int64)], "n": weight})).clip(0, 1)


def _usual_values(lists: RankedLists) -> Floats:
    """Each query's NDCG at the usual cutoff, more quickly than by its steps."""
    discounts = np.zeros(USUAL_CUTOFF + 2)
    discounts[1:-1] = 1 / np.log2(np.arange(2, USUAL_CUTOFF + 2))
    first = lists.starts[lists.owners]
    gains = lists.gains / lists.gains[first]
    own, ideal = (
        sum_at(lists.owners, gains * discounts.take(ranks, mode="clip"), len(lists))
        for ranks in (lists.ranks, np.arange(len(first)) - first + 1)
    )
    return (own / np.maximum(ideal, 1)).round(12)


def _lean(lists: RankedLists) -> Floats:
    """How far below the middle of its list each query's relevant results lie."""
    lengths = lists.results[lists.owners]
    below = ((lists.ranks + lists.other_ranks) - (lengths + 1)) / np.maximum(lengths, 1)
    return sum_at(lists.owners, below * (lists.ranks > 0), len(lists))


def _leans(units: Floats) -> bool:
    return bool(units.sum() > _BEYOND_CHANCE * np.linalg.norm(units))


def _free_marks(metric: Metric, lists: RankedLists) -> Iterator[tuple[Bools, str, str]]:
    """The queries whose score owes nothing to the model, with the reason and the remedy."""
    if metric.family == RECALL_AT.name and metric.argument:
        yield (
            lists.results <= metric.argument,
            f"they have at most {metric.argument:.0f} rows and no other relevant item is known",
            Message("List every relevant item, retrieved or not, in {--truth-file}."),
        )
    # Most rows may well be relevant where the model chose them, but hardly all.
    alike = np.full(len(lists), (lists.relevant >= lists.results).all())
    if metric.family == NDCG.name:
        below_best = lists.gains < lists.gains[lists.starts[lists.owners]]
        alike &= np.bincount(lists.owners[below_best], minlength=len(lists)) == 0
    yield (
        alike,
        "every row is relevant",
        "Any relevance above 0 counts, so set a dislike to 0, and score items that are not liked.",
    )


def _of_ties(which: str, model: ModelEvidence, options: Options) -> Finding:
    """Ids that favour the relevant items would flatter a model that cannot tell them apart."""
    sums: SumsByRank = model.parts["by rank"]

    def favour(metric: Metric) -> tuple[float, bool]:
        """How much lower it is with ties broken the other way, and whether that is no chance."""
        assert metric.formula is not None
        (name,) = metric.row_sums
        lost = -replace(sums, steps=sums.reversal).at(metric.argument).sums[name]
        gap = metric.formula(Terms({name: lost.sum(), "n": model.summary.weight}))
        return float(gap), _leans(lost.round(12))

    shown: Metric = RANKING.usual_metric
    shaken = False
    for need in map(parse_requirement, options.require):
        if (metric := need.metric and model.own(need.metric)) and (found := favour(metric))[1]:
            bound = model.needed_for(metric).bound(metric, Tail(-1, options.risk, gate=True))
            if need.scopes or not need.met_by(bound - found[0]):
                shown, shaken = metric, True
    (gap, favoured), estimate = favour(shown), model.estimate(shown)
    other = shown.notation().number(min(max(float(estimate) - gap, 0), 1), estimate)
    message = (
        f"{which} had a relevant item tied in score with another. The id that is last as text "
        f"comes first, as in trec_eval; the other way round, {shown.in_sentence} is {other}."
    )
    if not favoured:
        return Finding("ties-by-id", message, "note")
    return Finding(
        "ties-by-id",
        f"{message} The ids favour the relevant items, so break the ties in the scores.",
        doubt="it rests on the order of the ids, which break the ties in score",
        shakes=shaken,
    )
