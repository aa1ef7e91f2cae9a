"""A population that is like the rows of a pilot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.messages import Message, mention
from assay.base.numbers import SHARE, counted
from assay.catalogue.registry import find_metric
from assay.evaluation.compare import compared
from assay.evaluation.evaluate import evaluation_of, read
from assay.evaluation.planning.population import Population
from assay.options.declaration import AUTO
from assay.results.evaluation import Comparison, Evaluation
from assay.statistics.prevalence import class_scales
from assay.streaming.run import Dataset
from assay.summaries.grouping import sum_at
from assay.tables import UNIT, Request


def pilot_population(data: Any, request: Request) -> tuple[Population, list[Finding]]:
    if request.threshold == AUTO:
        raise InputError(Message("Plan for a {--threshold} that is a number. Choose it first."))
    run = read(data, request)
    dataset = run.dataset(request)
    result: Evaluation | Comparison
    if request.several_models:
        metric = find_metric(request.metric[0]) if request.metric else None
        result = compared(dataset, request, metric)
        first, name = result.models[0].evaluation, result.metric
    else:
        result = first = evaluation_of(dataset, request)
        name = None
    said = [f"The model and the cases are like the pilot's {counted(first.rows.used, 'row')}."]
    if request.weight and request.weight_kind != "counts" and request.cluster is None:
        said.append("The rows will be drawn at random, with no weights.")
    if request.prevalence is not None:
        dataset = _at_base_rate(dataset, request.prevalence)
        said.append(f"{SHARE.exact(request.prevalence)} of the rows are positive.")
    dataset = replace(dataset, dropped=type(dataset.dropped)())
    return Population(dataset, name, first.threshold, tuple(said)), [*_doubts(result, dataset)]


def _at_base_rate(dataset: Dataset, prevalence: float) -> Dataset:
    assert dataset.totals is not None
    assert dataset.plan is not None
    rows = dataset.totals.sample
    if rows.clusters is not None:
        raise InputError(
            Message("A pilot's clusters are drawn whole, so leave out {--prevalence}.")
        )
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    weights = weights * class_scales(sum_at(rows.truth, weights, 2), prevalence)[rows.truth]
    plan = replace(dataset.plan, design=replace(dataset.design, counts=False))
    return replace(dataset, plan=plan).of_rows(replace(rows, weights=weights))


def _doubts(result: Evaluation | Comparison, dataset: Dataset) -> Iterator[Finding]:
    if unsure := [each.requirement for each in result.requirements if each.verdict != "pass"]:
        yield Finding(
            "pilot-is-rough",
            f"The pilot itself does not prove {unsure[0]}. If the model is a little worse than it "
            "looked there, it needs many more rows, or may never pass. "
            + Message(
                "Plan for a cautious value with {--expect}, or test with {--sequential True}."
            ),
        )
    assert dataset.totals is not None
    ties = (tie.name for tie in dataset.totals.sample.ties if tie.kind == UNIT and tie.repeats())
    for name in dict.fromkeys([*dataset.repeating, *ties]):
        said = f"Several rows have the same {name!r}. If they will in the test too, add "
        yield Finding("rows-repeat", Message.of(said, mention("cluster", name, quoted=True), "."))
