"""Findings about the rows, and about what was asked of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isfinite

import numpy as np

from assay.base.findings import Finding
from assay.base.messages import Message
from assay.base.numbers import at_most, count, counted, plain
from assay.catalogue.metric import MeanMetric, Metric
from assay.evaluation.findings.context import FEW_CASES, Context
from assay.evaluation.requirements import is_narrow_pass
from assay.statistics.constants import WITNESSES_TO_WARN
from assay.statistics.model import ModelEvidence
from assay.summaries.losses import LEAST_PROBABILITY

_FEW_ROWS, _FEW_CLUSTERS = 100, 30
# Below this, a loss with no upper end may not yet have met its worst rows.
_ROWS_FOR_A_SURPRISE = 1000


def wrong_kind_of_metric(context: Context) -> Iterator[Finding]:
    model, kept = context.model, context.result.scored_rows
    asked = (each.metric for each in context.requirements if each.metric)
    if unsuited := next((metric for metric in asked if metric.name not in model.metrics), None):
        yield from filter(None, [context.dataset.task.misfit(unsuited, model.summary.labels)])
    elif model.errors and model.errors.variance() and kept:
        two_valued = np.isin(kept.actual, model.errors.errors.truth_range).all()
        if two_valued and len(kept.actual) >= FEW_CASES:
            yield Finding(
                "regression-metric-on-classes",
                Message(
                    "The truth takes only two values, so it looks like classes, which regression "
                    "metrics describe poorly. Try {--task binary}."
                ),
            )


def backward_requirements(context: Context) -> Iterator[Finding]:
    for each in context.requirements:
        if each.metric and each.is_easier_for_worse(each.metric):
            yield backward(
                f"{each.text} is easier to meet for a worse model, since {each.metric.better} "
                f"{each.metric.in_sentence} is better. Check its direction"
                + (Message(", or set {--better}.") if context.dataset.task.reversible else "."),
                # Those that a * stands for too.
                tuple(
                    judged.requirement
                    for judged in context.result.requirements
                    if (judged.metric, judged.operator, judged.target)
                    == (each.metric.name, each.operator, each.target)
                ),
            )


def backward(message: str, shakes: tuple[str, ...] | bool = True) -> Finding:
    doubt = "a worse model would meet that more easily"
    return Finding(
        "requirement-is-backward", message, about="requirement", doubt=doubt, shakes=shakes
    )


def dropped_rows(context: Context) -> Iterator[Finding]:
    if (rows := context.result.rows).dropped:
        yield Finding(
            "rows-dropped",
            f"{count(rows.dropped)} of {counted(rows.read, 'row')} were dropped for a missing "
            "value. If those are the hard cases, the figures flatter the model.",
            about="rows",
        )


def pending_rows(context: Context) -> Iterator[Finding]:
    dataset, rows = context.dataset, context.result.rows
    if not rows.pending:
        return
    said = f"{count(rows.pending)} of {counted(rows.read, 'row')} have no label yet. "
    if dataset.unscored == dataset.dropped.weights:
        said += "Their periods have none at all, and are not judged."
        yield Finding("labels-pending", said, "note", about="rows")
        return
    said += (
        "Labels that come early may be unlike the rest, so the figures of their periods may "
        "change. A pass must hold however those rows turn out."
    )
    yield Finding("labels-pending", said, about="rows")


def too_few(context: Context) -> Iterator[Finding]:
    result, labels, size = context.result, context.model.labels, context.model.summary.size
    task, sampled = context.dataset.task, size != round(context.model.summary.weight)
    weighted = labels.weighted if labels else sampled and task.roles.sets
    rarest = min((c for c in result.classes if c.support), key=lambda c: c.support, default=None)
    means = [] if result.classes else _unbounded_means(context.model)
    if rarest and rarest.support < FEW_CASES and not weighted:
        message = (
            f"The truth has only {counted(rarest.support, 'row')} of {task.class_noun} "
            f"{rarest.label!r}, so its figures are rough. Read the intervals, not the values."
        )
    elif means and size < _FEW_ROWS:
        message = (
            f"With only {counted(size, 'row')}, a few large {means[0].reads} may not have shown up "
            f"yet, and the intervals may be too narrow. They hold from about {_FEW_ROWS} rows."
        )
    elif result.rows.clusters is not None and result.rows.clusters < _FEW_CLUSTERS:
        message = (
            f"The rows come from only {result.rows.clusters} clusters, which is what limits the "
            "intervals. More clusters will help; more rows from the same ones will not."
        )
    else:
        return
    yield Finding("too-few-cases", message, about="rows")


def heavy_tails(context: Context) -> Iterator[Finding]:
    model, result, rows = context.model, context.result, context.model.summary.rows
    # Metrics of the same sums are decided by the same rows.
    alike: dict[frozenset[str], list[Metric]] = {}
    for metric in _unbounded_means(model):
        alike.setdefault(frozenset(metric.row_sums), []).append(metric)
    heavy = [
        metric
        for metrics in alike.values()
        if model.needed_for(metrics[0]).has_heavy_tails(metrics[0], WITNESSES_TO_WARN)
        for metric in metrics
    ]
    shaken = [each for each in result.requirements if each.rests_on_few]
    heavy += [result.catalogue[each.metric] for each in shaken]
    steadier = next((each for each in model.offered if each.robust), None)
    leading = [each for each in _unbounded_means(model) if each.name in result.leading]
    if heavy:
        names = list(dict.fromkeys(each.in_sentence for each in heavy))
        finding = heavy_tails_finding(names, steadier, tuple(each.requirement for each in shaken))
        narrow = {each.metric for each in result.requirements if is_narrow_pass(each)}
        at_stake = any(each.name in narrow for each in heavy)
        yield replace(finding, severity="warning") if at_stake else finding
    elif leading and model.losses and rows < _ROWS_FOR_A_SURPRISE:
        message = (
            f"Among {counted(rows, 'row')} a rare, confident error may be missing, so "
            f"{leading[0].in_sentence} could be above its interval."
        )
        yield Finding("heavy-tails", message, "note")


def heavy_tails_finding(
    names: Sequence[str], steadier: Metric | None, shakes: tuple[str, ...]
) -> Finding:
    intervals = "those intervals" if len(names) > 1 else "that interval"
    message = f"A few rows decide {', '.join(names)}, so {intervals} may be too narrow."
    if steadier:
        message += f" The {steadier.in_sentence} is steadier."
    if shakes:
        message += " Evaluate on more rows, or require a metric that large errors sway less."
    doubt = "a few large errors decide it, and larger ones may be missing from these rows"
    return Finding("heavy-tails", message, "note", doubt=doubt if shakes else "", shakes=shakes)


def uneven_weights(context: Context) -> Iterator[Finding]:
    if (widening := context.model.settings.widening) > 1:
        units = "large clusters" if context.model.summary.clustered else "heavy rows"
        yield Finding(
            "uneven-weights",
            f"A few {units} carry the result, and they fare differently from the rest. Others "
            f"like them are likely missing, so margins are {plain(widening, 2)} times the usual. "
            f"More {units} will help most.",
        )


def is_unbounded_mean(metric: Metric) -> bool:
    """Whether one row can spoil it without limit."""
    return isinstance(metric, MeanMetric) and not all(map(isfinite, metric.range))


def _unbounded_means(model: ModelEvidence) -> list[Metric]:
    return [each for each in model.offered if is_unbounded_mean(each) and each.better != "zero"]


def certain_errors(context: Context) -> Iterator[Finding]:
    if (losses := context.model.losses) and (certain := float(losses.totals["certain_errors"])):
        yield Finding(
            "log-loss-clipped",
            f"The true class got probability 0 in {counted(certain, 'row')}, which makes log loss "
            f"infinite. The figure given counts each as {plain(LEAST_PROBABILITY, 2)}.",
            "note",
        )


def binned(context: Context) -> Iterator[Finding]:
    result = context.result
    limits = [
        f"{result.catalogue[name].in_sentence} within {at_most(estimate.error_bound)}"
        for name, estimate in result.metrics.items()
        if estimate.error_bound
    ]
    if limits:
        message = f"At this size the values are binned, which leaves {', '.join(limits)}."
        yield Finding("binned", message, "note", about="rows")
    from_rows = result.calibration or result.bias_by_prediction or result.weak_segments is not None
    if from_rows and result.scored_rows and not result.scored_rows.complete:
        yield Finding(
            "sampled",
            f"The metrics cover every row. Calibration, bias by prediction, scatter plots and weak "
            "segments come from an even sample of "
            f"{counted(len(result.scored_rows.actual), 'row')}.",
            "note",
        )


def application(context: Context) -> Iterator[Finding]:
    reasons = {
        "misses": "Misses are the worse error, so recall leads: the share of real cases caught.",
        "false-alarms": "False alarms are the worse error, so precision leads: it is the share "
        "of alarms that are real.",
        "both": "Both errors matter, so F1 leads: it needs both precision and recall.",
    }
    if context.options.worse and context.model.labels:
        yield Finding("leading-metric", reasons[context.options.worse], "note")
