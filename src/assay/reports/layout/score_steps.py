"""The arithmetic behind the metrics of scores."""

import numpy as np

from assay.base.numbers import count, plain
from assay.base.text import label_text, quoted
from assay.catalogue import score_metrics
from assay.catalogue.formula import Terms
from assay.catalogue.score_metrics import AVERAGE_PRECISION, BRIER, ROC_AUC, ROC_AUC_OVR
from assay.reports.blocks import Block, Text
from assay.reports.layout.worked import term_of, weights_note, worked_table
from assay.results.evaluation import EXERCISE_ROWS, Evaluation
from assay.summaries.losses import Probabilities
from assay.tasks.registry import TASKS


def rank_terms(result: Evaluation) -> Terms:
    """The totals that the textbook forms of the areas are written in."""
    known = {name: each.value for name, each in result.metrics.items() if each.value is not None}
    if ROC_AUC.name in known and len(result.classes) == 2:
        positives, negatives = (each.support for each in result.classes)
        totals = {
            score_metrics.positives: positives,
            score_metrics.negatives: negatives,
            score_metrics.ordered_pairs: known[ROC_AUC.name] * positives * negatives,
            score_metrics.precision_total: known.get(AVERAGE_PRECISION.name, np.nan) * positives,
        }
        return Terms({term.symbol: value for term, value in totals.items()})
    if ROC_AUC_OVR.name in known and (areas := list(_class_areas(result).values())):
        size = {score_metrics.classes.symbol: len(areas)}
        return Terms(size, {score_metrics.class_auc.symbol: areas})
    return Terms({})


def score_tables(result: Evaluation) -> list[Block]:
    terms = rank_terms(result)
    if terms.per_class:
        areas, noun = list(_class_areas(result).items()), TASKS[result.task].class_noun
        head = [noun.capitalize(), "ROC AUC against the rest"]
        rows = [(name, plain(area, 5)) for name, area in areas]
        return [worked_table(head, len(rows), rows.__getitem__, align="l"), *_losses(result)]
    return [*(_pairs(result, terms) if terms.values else []), *_losses(result)]


def _class_areas(result: Evaluation) -> dict[str, float]:
    areas = {label_text(each.label): each.metrics.get(ROC_AUC.name) for each in result.classes}
    return {name: area.value for name, area in areas.items() if area and area.value is not None}


def _pairs(result: Evaluation, terms: Terms) -> list[Block]:
    positives, negatives, pairs, precisions = (float(np.asarray(x)) for x in terms.values.values())
    note = (
        f"Positives ({quoted(result.positive)}): {count(positives)}. Negatives: {count(negatives)}."
        " A pair is one of each. It is in the right order if the positive scores higher, and a tie "
        "counts half. The precision at a positive is that of flagging from its score."
    )
    scored = result.scored_rows
    if scored is None or result.positive is None or result.rows.used > EXERCISE_ROWS:
        return [Text(note)]
    scores, is_positive = scored.scores[result.positive], scored.actual == 0
    weights = np.ones(len(scores)) if scored.weights is None else scored.weights
    order = np.argsort(-scores, kind="stable")

    def row(place: int) -> list[str]:
        at = order[place]
        flagged, worked = scores >= scores[at], ["", ""]
        if is_positive[at] and weights[at]:
            below = (scores < scores[at]) + (scores == scores[at]) / 2
            precision = weights[flagged & is_positive].sum() / weights[flagged].sum()
            worked = [plain(weights @ (below * ~is_positive)), plain(precision, 5)]
        actual = label_text(result.labels[int(scored.actual[at])])
        return [scored.row_name(at), actual, plain(scores[at]), *worked]

    head = ["Row", "Actual", "Score", "Negatives below", "Precision"]
    table = worked_table(head, len(order), row, ["", "", plain(pairs), plain(precisions, 5)], "rl")
    return [table, Text(note + weights_note(result), quiet=True)]


def _losses(result: Evaluation) -> list[Block]:
    scored = result.scored_rows
    if scored is None or BRIER.name not in result.metrics:
        return []

    def row(at: int) -> list[str]:
        truth = np.asarray(scored.actual[at : at + 1], np.int64)
        own = {result.labels.index(label): x[at : at + 1] for label, x in scored.scores.items()}
        one = Probabilities(truth, own)
        losses = (plain(round(each[0], 6), 5) for each in (one.surprise, one.squared_gap))
        worked = (plain(one.of_truth[0], 5), *losses)
        return [scored.row_name(at), label_text(result.labels[truth[0]]), *worked]

    head = ["Row", "Actual", "Its probability", "-ln of that", "(Probability - outcome)²"]
    totals = (plain(term_of(result, name), 5) for name in ("surprise", "squared_gap"))
    note = "An outcome is 1 for the actual class, and 0 for any other."
    if len(scored.scores) > 1:
        note += " A row's squares are added over the classes."
    table = worked_table(head, len(scored.actual), row, ["", "", *totals], "rl")
    return [table, Text(note + weights_note(result), quiet=True)]
