"""Prediction intervals: their figures, and the arithmetic of each row."""

import numpy as np

from assay.base.numbers import count, plain
from assay.catalogue.bounds_metrics import COVERAGE
from assay.reports.blocks import Block, Figure, Figures, Section, Text
from assay.reports.layout.worked import term_of, weights_note, worked_table
from assay.results.evaluation import Evaluation

# Larger numbers overflow an axis.
_MOST_DRAWN = 1e150


def bounds_section(result: Evaluation) -> Section:
    if COVERAGE.name not in result.metrics or result.scored_rows is None:
        return Section("", [])
    rows = result.scored_rows.bounded
    if max(np.abs(rows.actual).max(), np.abs(rows.middle).max()) > _MOST_DRAWN:
        return Section("", [])
    how = "Each bar runs from a case's lower bound to its upper, and the mark is what happened."
    figures = [Figure("bounds", result, "Bounds and actual values", how)]
    if result.coverage_by_prediction:
        how = (
            "Cases are grouped by where their bounds lie. Bounds can hold on average, and still "
            "miss too often at one end."
        )
        figures.append(Figure("coverage_by_prediction", result, "Coverage by prediction", how))
    return Section("How the bounds hold", [Figures(figures)], "page")


def bounds_table(result: Evaluation) -> list[Block]:
    if COVERAGE.name not in result.metrics or (scored := result.scored_rows) is None:
        return []
    rows, head = (
        scored.bounded,
        ["Row", "Actual", "Lower", "Upper", "Within", "Width", "Outside by"],
    )
    head += [] if scored.weights is None else ["Weight"]
    widths = rows.width

    def row(at: int) -> list[str]:
        given = (_number(each[at]) for each in (rows.actual, rows.lower, rows.upper))
        worked = ["0" if rows.outside[at] else "1", _number(widths[at]), _number(rows.outside[at])]
        weight = [] if scored.weights is None else [_number(scored.weights[at])]
        return [scored.row_name(at), *given, *worked, *weight]

    within, width, outside, size = (term_of(result, x) for x in ("tp", "width", "outside", "n"))
    totals = ["", "", "", count(within), _number(width), _number(outside), count(size)]
    note = f"A value on a bound is within it. n is {count(size)}.{weights_note(result)}"
    table = worked_table(head, len(rows.actual), row, totals[: len(head) - 1])
    return [table, Text(note, quiet=True)]


def _number(value: float) -> str:
    if np.isfinite(value):
        return plain(float(value))
    return "-inf" if value < 0 else "inf"
