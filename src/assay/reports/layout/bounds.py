"""Prediction intervals: their figures, and the arithmetic of each row."""

import numpy as np

from assay.base.numbers import count, plain
from assay.catalogue.bounds_metrics import COVERAGE
from assay.reports.blocks import Block, Figure, Figures, Row, Section, Table, Text
from assay.reports.layout.shared import shortened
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
    table, widths = [], rows.width
    for at in shortened(len(rows.actual)):
        if at is None:
            table.append(Row.of(*["..."] * len(head)))
            continue
        given = (_number(each[at]) for each in (rows.actual, rows.lower, rows.upper))
        worked = ["0" if rows.outside[at] else "1", _number(widths[at]), _number(rows.outside[at])]
        weight = [] if scored.weights is None else [_number(scored.weights[at])]
        table.append(Row.of(scored.row_name(at), *given, *worked, *weight))
    within, width, outside, size = (
        float(np.asarray(result.terms.values[name])) for name in ("tp", "width", "outside", "n")
    )
    totals = ["Total", "", "", "", count(within), _number(width), _number(outside), count(size)]
    table.append(Row.of(*totals[: len(head)], tone="strong"))
    note = f"A value on a bound is within it. n is {count(size)}."
    if scored.weights is not None:
        note += " In the totals each row counts by its weight."
    return [Table(head, "r" * len(head), table), Text(note, quiet=True)]


def _number(value: float) -> str:
    if np.isfinite(value):
        return plain(float(value))
    return "-inf" if value < 0 else "inf"
