"""Which figures an evaluation has, and how to read each."""

from __future__ import annotations

from assay.base.numbers import SHARE, count
from assay.catalogue.error_metrics import MSE
from assay.reports.blocks import Block, Figure, Figures, Section, Text
from assay.results.evaluation import Evaluation


def scores_section(result: Evaluation) -> Section:
    own_rate = stated_rate = ""
    if result.restated:
        rate = SHARE.exact(result.restated.prevalence)
        own_rate = f" This is at the base rate of these rows, and not at {rate}."
        stated_rate = f" This is at a base rate of {rate}."
    offered = [
        (
            result.curves.get("roc"),
            "roc",
            "Catches against false alarms (ROC)",
            "Each point on the curve is a threshold. Nearer the top left is better; "
            "the dashed line is guessing.",
        ),
        (
            result.curves.get("precision_recall"),
            "precision_recall",
            "Precision against recall",
            "Catching more cases usually makes each flag less sure. "
            f"Nearer the top right is better.{own_rate}",
        ),
        (
            result.calibration,
            "calibration",
            "Can the probabilities be trusted?",
            "Cases are grouped by their score. On the dashed line, "
            f"a score of 30% comes true 30% of the time.{stated_rate}",
        ),
        (
            result.sweep,
            "threshold",
            "What the threshold trades",
            f"A higher threshold flags fewer cases: fewer false alarms, and more misses.{own_rate}",
        ),
    ]
    figures = [Figure(name, result, title, how) for data, name, title, how in offered if data]
    return Section("How the scores behave", [Figures(figures)] if figures else [], "page")


def errors_section(result: Evaluation) -> Section:
    # Errors too large to square are too large for an axis.
    if MSE.name not in result.metrics or result[MSE.name].value is None:
        return Section("", [])
    rows = result.scored_rows
    offered = [
        (
            rows,
            "predicted",
            "Predicted against actual",
            "A perfect model would put every case on the dashed line.",
        ),
        (
            rows,
            "residuals",
            "Errors by prediction (residuals)",
            "Above the line the model guessed too high; below it, too low. "
            "A funnel or a curve is a pattern that the model missed.",
        ),
        (rows, "errors", "How the errors spread", "Most should lie close to zero, on both sides."),
        (
            result.bias_by_prediction,
            "bias",
            "Bias by prediction",
            "The mean error among similar predictions. "
            "A bar that misses the line is a lean that chance is unlikely to explain.",
        ),
    ]
    figures = [Figure(name, result, title, how) for data, name, title, how in offered if data]
    blocks: list[Block] = [Figures(figures)] if figures else []
    if rows is not None and not rows.complete:
        drawn = f"The cases drawn are an even sample of {count(len(rows.actual))}."
        blocks.append(Text(drawn, quiet=True))
    if rows is not None and rows.weights is not None:
        blocks.append(Text("Each row is drawn once, whatever its weight.", quiet=True))
    return Section("Where the errors fall", blocks, "page")
