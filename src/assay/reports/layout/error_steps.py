"""The arithmetic of each row of a regression."""

import numpy as np

from assay.base.numbers import plain
from assay.catalogue.error_metrics import MAPE, R2
from assay.catalogue.metric import ErrorQuantile
from assay.reports.blocks import Block, Text
from assay.reports.layout.worked import term_of, weights_note, worked_table
from assay.results.evaluation import EXERCISE_ROWS, Evaluation


def error_tables(result: Evaluation) -> list[Block]:
    scored = result.scored_rows
    if scored is None or scored.predicted is None:
        return []
    actual, predicted, weights = scored.actual, scored.predicted, scored.weights

    def row(at: int) -> list[str]:
        true, ours = float(actual[at]), float(predicted[at])
        error = ours - true
        # Close numbers get the digits that it takes to see them differ.
        digits = 12 if abs(error) < 1e-3 * abs(true) else 6
        worked = [error, error * error, *([] if weights is None else [float(weights[at])])]
        given = (plain(true, digits), plain(ours, digits))
        return [scored.row_name(at), *given, *map(plain, worked)]

    head = ["Row", "Actual", "Predicted", "Error", "Error²", *(["Weight"] * (weights is not None))]
    net, squared, size = (plain(term_of(result, each)) for each in ("error", "squared_error", "n"))
    totals = ["", "", net, squared, size][: len(head) - 1]
    note = f"An error is predicted minus actual. The total squared error is {squared}; n is {size}."
    table = worked_table(head, len(actual), row, totals)
    return [table, Text(note + weights_note(result), quiet=True), *_other_terms(result)]


def _other_terms(result: Evaluation) -> list[Block]:
    scored = result.scored_rows
    assert scored is not None
    assert scored.predicted is not None
    predicted, columns, notes = scored.predicted, {"absolute_error": "|Error|"}, []
    if MAPE.name in result.metrics and result[MAPE.name].value is not None:
        columns["relative_error"] = "|Error / actual|"
    mean = 0.0
    if scored.complete and R2.name in result.metrics and result[R2.name].value is not None:
        mean = float(np.average(scored.actual, weights=scored.weights))
        columns["variation"] = "(Actual - mean)²"
        size = term_of(result, "n")
        note = f"The mean actual value is {plain(mean * size, 10)} / {plain(size)} = "
        notes = [Text(f"{note}{plain(mean, 10)}.", quiet=True)]

    def row(at: int) -> list[str]:
        true = float(scored.actual[at])
        size, apart = abs(float(predicted[at]) - true), true - mean
        terms = {
            "absolute_error": size,
            "relative_error": size / abs(true or 1),
            "variation": apart * apart,
        }
        return [scored.row_name(at), *(plain(terms[name]) for name in columns)]

    totals = [plain(term_of(result, name)) for name in columns]
    return [worked_table(["Row", *columns.values()], len(predicted), row, totals), *notes]


def quantile_lines(result: Evaluation, metric: ErrorQuantile) -> list[str]:
    """The errors that it picks from, in order, where they are few."""
    scored = result.scored_rows
    if scored is None or scored.predicted is None or scored.weights is not None:
        return []
    if result.rows.used > EXERCISE_ROWS or not metric.spreadsheet_function:
        return []
    sizes = sorted(np.abs(scored.predicted - scored.actual).tolist())
    listed = ", ".join(plain(each).replace(",", "") for each in sizes)
    return [f"{metric.spreadsheet_function.lower()}({listed})"]
