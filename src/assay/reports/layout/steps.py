"""The arithmetic behind an evaluation, for someone who wants to follow it by hand."""

import numpy as np

from assay.base.numbers import count, plain, plural
from assay.base.text import label_text, quoted, sentence
from assay.catalogue.steps import work_out
from assay.reports.blocks import CELL_NAMES, Block, Row, Step, Table, Text
from assay.reports.layout.bounds import bounds_table
from assay.reports.layout.label_sets import row_workings
from assay.reports.layout.metrics import relevant_names
from assay.reports.layout.rankings import query_workings
from assay.reports.layout.shared import shortened
from assay.reports.layout.values import tries_workings
from assay.results.evaluation import Evaluation, notation
from assay.tasks.binary import four_counts
from assay.tasks.registry import TASKS


def worked_steps(result: Evaluation) -> list[Block]:
    workings = TASKS[result.task].workings
    table = _WORKINGS[workings](result) if workings else []
    return [*table, *(metric_step(result, name) for name in relevant_names(result))]


def metric_step(result: Evaluation, name: str, title: str | None = None) -> Step:
    values = {known: estimate.value for known, estimate in result.metrics.items()}
    estimate = result.metrics[name]
    if estimate.value is None:
        answer = f"undefined: {estimate.undefined}"
    else:
        answer = notation(result, name).number(estimate.value)
        # A result that is exact in fewer digits is written in those: 3.4, not 3.40.
        if answer[-1] == "0" and abs(float(answer.replace(",", "")) - estimate.value) < 1e-12:
            answer = plain(estimate.value)
    lines = work_out(result.catalogue[name], result.own_terms.get(name, result.terms), values)
    return Step(title or result.catalogue[name].title, list(dict.fromkeys((*lines, answer))))


def _four_counts(result: Evaluation) -> list[Block]:
    if (counts := four_counts(result)) is None:
        return []
    positive = quoted(result.positive)
    meanings = (
        f"True positives: {positive}, and predicted so",
        f"False negatives: {positive}, but missed",
        f"False positives: not {positive}, but flagged",
        f"True negatives: not {positive}, and not flagged",
    )
    rows = list(map(Row.of, map(str.upper, CELL_NAMES), map(count, counts), meanings))
    return [Table(["Term", "Cases", "Meaning"], "lrl", rows)]


def _class_counts(result: Evaluation) -> list[Block]:
    counts = [np.asarray(result.terms.per_class[cell], np.float64) for cell in CELL_NAMES]
    rows = [
        Row.of(*["..."] * 5)
        if index is None
        else Row.of(label_text(result.labels[index]), *(count(each[index]) for each in counts))
        for index in shortened(len(result.labels))
    ]
    noun = TASKS[result.task].class_noun
    note = Text(
        f"Each {noun} in turn is the positive one. sum() adds over the {plural(noun)}; n is all "
        f"cases; 'in truth' is 1 for a {noun} that occurs in the truth.",
        quiet=True,
    )
    return [Table([sentence(noun), "TP", "FN", "FP", "TN"], "lrrrr", rows), note]


def _label_counts(result: Evaluation) -> list[Block]:
    return [*_class_counts(result), *row_workings(result)] if result.terms.per_class else []


def _error_table(result: Evaluation) -> list[Block]:
    scored = result.scored_rows
    if scored is None or scored.predicted is None:
        return []
    weighted = scored.weights is not None
    head = ["Row", "Actual", "Predicted", "Error", "Error²"]
    if weighted:
        head.append("Weight")
    rows = []
    for index in shortened(len(scored.actual)):
        if index is None:
            rows.append(Row.of(*["..."] * len(head)))
            continue
        actual, predicted = float(scored.actual[index]), float(scored.predicted[index])
        error = predicted - actual
        weight = [] if scored.weights is None else [float(scored.weights[index])]
        # Close numbers get the digits that it takes to see them differ.
        digits = 12 if abs(error) < 1e-3 * abs(actual) else 6
        given = (plain(actual, digits), plain(predicted, digits))
        worked = map(plain, (error, error * error, *weight))
        rows.append(Row.of(str(scored.row_numbers[index]), *given, *worked))
    net, squared, size = (
        plain(float(np.asarray(result.terms.values[term])))
        for term in ("error", "squared_error", "n")
    )
    rows.append(Row.of(*["Total", "", "", net, squared, size][: len(head)], tone="strong"))
    note = f"An error is predicted minus actual. The total squared error is {squared}; n is {size}."
    if weighted:
        note += " In the totals each row counts by its weight."
    return [Table(head, "r" * len(head), rows), Text(note, quiet=True)]


def _number_tables(result: Evaluation) -> list[Block]:
    return [*_error_table(result), *bounds_table(result)]


_WORKINGS = {
    "queries": query_workings,
    "tries": tries_workings,
    "four counts": _four_counts,
    "class counts": _class_counts,
    "label counts": _label_counts,
    "errors": _number_tables,
}
