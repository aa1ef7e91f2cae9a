"""The report on a fit: what was chosen and why, and what the model predicts where."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from assay.base.findings import Conclusion, Finding, gravest_first
from assay.base.messages import Mention, Message
from assay.base.numbers import counted, plain
from assay.catalogue.registry import METRICS
from assay.knn.encoding.hashing import sample_rows
from assay.knn.evaluation import Assessment
from assay.knn.explain.distances import SCALINGS
from assay.knn.explain.steps import pricing
from assay.knn.results import Choice, Fit, Regions, UsedColumn
from assay.knn.training import FittedModel
from assay.knn.voting.predictor import Predictor
from assay.options.declaration import AUTO
from assay.options.knn import KERNEL, LEARNED

_VOTES = {
    "uniform": "Each neighbour counts the same",
    "distance": "Nearer rows count for more, by 1 / distance",
    KERNEL: "Nearer rows count for more, by exp(-distance)",
}
_TIES = {
    "share": "Rows tied for the last place share it, and a tied vote goes to the nearer class.",
    "first": "Ties go to the earlier row, and a tied vote to the lowest label.",
}
_NOTABLE_GAIN = 0.002
_GRID, _POINTS, _MARGIN = 160, 2000, 0.06


def report_fit(fitted: FittedModel, judged: Assessment | None) -> Fit:
    evaluation = judged.evaluation if judged else None
    model, schema = fitted.predictor, fitted.predictor.schema
    findings = (
        *(judged.findings if judged else ()),
        *fitted.findings,
        *_tuning_findings(fitted),
    )
    return Fit(
        conclusion=evaluation.conclusion if evaluation else _without_target(fitted),
        origin=replace(fitted.numbered_origin, seed=fitted.options.seed),
        confidence=evaluation.confidence if evaluation else 0.95,
        findings=gravest_first(findings),
        requirements=evaluation.requirements if evaluation else (),
        target=schema.target,
        task=schema.task,
        rows=len(model.rows),
        settings=model.settings,
        choices=tuple(_choices(fitted)),
        columns=_used_columns(fitted),
        left_out=schema.left_out,
        curve=fitted.tuning.curve,
        candidates=fitted.tuning.candidates,
        evaluation=evaluation,
        validation=judged.validation if judged else None,
        cleaned=fitted.cleaned,
        map_regions=partial(map_regions, model) if has_regions(model) else None,
    )


def _used_columns(fitted: FittedModel) -> tuple[UsedColumn, ...]:
    space, used = fitted.predictor.space, dict[str, UsedColumn]()
    weights = (space.weights / space.weights.max()).tolist()
    for column, weight, blanks in zip(space.schema.columns, weights, fitted.blanks, strict=True):
        if name := column.vector:
            weight = max(weight, used[name].weight if name in used else 0)
            used[name] = UsedColumn(name, "vector", weight, blanks)
        elif column.used:
            categories = len(column.categories) or None
            used[column.name] = UsedColumn(column.name, column.kind, weight, blanks, categories)
    return tuple(used.values())


def _without_target(fitted: FittedModel) -> Conclusion:
    model = fitted.predictor
    return Conclusion(
        f"The model holds {counted(len(model.rows), 'row')} of "
        f"{counted(len(_used_columns(fitted)), 'column')}, and has no target.",
        Message(
            "It lists neighbours and scores outliers. To predict a column, name it with {--target}."
        ),
        Message.of(
            Mention(
                "Call its `neighbors` or `audit`.",
                "Save it with --save, then run `assay knn neighbors` or `assay knn audit` on "
                "the file.",
            )
        ),
    )


def _choices(fitted: FittedModel) -> Iterator[Choice]:
    settings, options, tuning = fitted.predictor.settings, fitted.options, fitted.tuning
    curve, tried = tuning.curve, len(tuning.candidates)
    by = f"by {METRICS[curve.metric].title} on held-out rows" if curve else ""
    if curve and options.k is None:
        unit = "row" if fitted.predictor.rows.clusters is None else "cluster"
        reason = f"The best of 1 to {curve.ks[-1]} {by}, leaving one {unit} out at a time."
    else:
        reason = "As given." if options.k else "The default where there is nothing to tune by."
    yield Choice("k", str(settings.k), reason, bool(curve and options.k is None))
    power = f" (p = {plain(settings.p)})" if settings.p else ""
    tuned = bool(tried and options.distance == AUTO and settings.scale != LEARNED)
    reason = (
        f"The better of Euclidean and Manhattan {by}."
        if tuned
        else Message("Change it with {--distance}.")
    )
    yield Choice("distance", settings.distance + power, reason, tuned)
    tuned = tried > 1 and options.tunes_scale
    ending = f". The best of {tried} ways to compare rows, {by}." if tuned else "."
    yield Choice("scale", settings.scale, SCALINGS[settings.scale] + ending, tuned)
    if settings.weighted:
        kept, used = fitted.predictor.space.feature_count, len(_used_columns(fitted))
        reason = "Columns count by how much each, taken alone, says about the target."
        yield Choice("columns", f"{kept} of {used}", reason, True)
    if settings.components:
        reason = "Principal components stand in for the numeric columns, which smooths out noise."
        yield Choice("components", str(settings.components), reason, True)
    if fitted.predictor.schema.task is not None:
        tuned = bool(curve and len(curve.values) > 1)
        ending = f". The better of the two votes {by}." if tuned else "."
        yield Choice("vote", settings.vote, _VOTES[settings.vote] + ending, tuned)
        yield Choice("ties", settings.ties, _TIES[settings.ties], False)
    if (calibration := fitted.predictor.calibration) is not None:
        reason = (
            f"In proportion to (share of the vote + {plain(calibration.floor)})"
            f"^{plain(calibration.power)}, which fitted held-out rows best. "
            + Message("Name a {--vote} for its plain shares.")
        )
        yield Choice("probabilities", "calibrated", reason, True)
    if fitted.predictor.rule.miss_costs is not None:
        yield Choice("cost", "on", pricing(fitted.predictor), False)
    if settings.balance:
        yield Choice("balance", "on", "Each class has the same total vote, however rare.", False)


def _tuning_findings(fitted: FittedModel) -> Iterator[Finding]:
    model, options, sizes = fitted.predictor, fitted.options, fitted.predictor.rule.sizes
    if options.k is None and model.k == options.max_k > 1 and _still_improves(fitted):
        message = Message(
            "The best k is the largest tried, {k}. Try more with {--max-k}.", k=model.k
        )
        yield Finding("k-at-limit", message, "note")
    if len(sizes) and not options.balance and 0 < 5 * sizes.min() <= sizes.max():
        rarest = model.schema.labels[int(sizes.argmin())]
        message = (
            f"Class {rarest!r} has {counted(int(sizes.min()), 'row')} against {sizes.max():,} in "
            "the largest, and is easily outvoted. "
            + Message("If it matters as much, try {--balance True}.")
        )
        yield Finding("rare-class", message, "note")
    if options.clean:
        rows = counted(len(fitted.cleaned), "row")
        message = Message("{--clean True} left out {rows} with a doubtful label.", rows=rows)
        yield Finding("cleaned", message, "note")


def _still_improves(fitted: FittedModel) -> bool:
    """Far rows have little say in a kernel vote, so its curve often ends best, but flat."""
    curve, vote = fitted.tuning.curve, fitted.predictor.vote
    if curve is None or vote != KERNEL:
        return curve is not None
    before, last = curve.values[vote][-2:]
    return bool(abs(last - before) > _NOTABLE_GAIN * abs(last))


def has_regions(model: Predictor) -> bool:
    kinds = [column.kind for column in model.schema.columns if column.used]
    return model.schema.task is not None and kinds == ["number", "number"]


def map_regions(model: Predictor) -> Regions:
    schema, statistics = model.schema, model.space.statistics
    pair = np.flatnonzero(schema.used)
    low, high = statistics.quantiles[pair, 0], statistics.quantiles[pair, -1]
    margin = _MARGIN * np.where(high > low, high - low, 1)
    x, y = np.linspace(low - margin, high + margin, _GRID).T
    grid = np.tile(statistics.median, (_GRID * _GRID, 1))
    grid[:, pair] = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    some = sample_rows(schema, model.rows, _POINTS, seed=0)
    some = some.take(np.isfinite(some.values[:, pair[0]]) & np.isfinite(some.values[:, pair[1]]))
    kind: type = np.int64 if schema.has_classes else np.float64
    return Regions(
        (schema.names[pair[0]], schema.names[pair[1]]),
        x,
        y,
        model.predict(grid)[0].reshape(_GRID, _GRID).astype(kind),
        schema.labels,
        some.values[:, pair].astype(np.float64),
        some.truth.astype(kind),
    )
