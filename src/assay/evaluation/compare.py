"""`assay.compare`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from math import inf, isfinite
from typing import Any

import numpy as np

from assay.base.findings import Finding, gravest_first
from assay.base.forks import never_hangs
from assay.base.labels import Label
from assay.base.messages import Message
from assay.catalogue.metric import Metric
from assay.catalogue.registry import find_metric
from assay.catalogue.selectors import named_metrics, parse_requirement
from assay.distributed.choice import executor_for
from assay.evaluation.assess import assess, check_metric
from assay.evaluation.conclusions import verdict_conclusion
from assay.evaluation.doubts import doubted, of_rival, settled
from assay.evaluation.margins import (
    check_margin,
    doubts_about_leads,
    doubts_about_margins,
    judged_margins,
)
from assay.evaluation.pairs import beaten, conclusion_of, pairs_of
from assay.evaluation.rejudging import rereading, scrutinised
from assay.options.declaration import AUTO, refusal
from assay.options.evaluation import Options
from assay.results.evaluation import ComparedModel, Comparison, Pair
from assay.statistics.paired import Difference, are_one_model
from assay.streaming.request import request_of
from assay.streaming.run import Dataset, Run
from assay.summaries.rows import union

# With two models the first is the candidate, which is named beforehand.
_SEVERAL = 3


@never_hangs
def compare(
    data: Any = None,
    *,
    truth: Any = None,
    pred: Any = None,
    score: Any = None,
    logits: Any = None,
    labels: Any = None,
    score_of: str | None = None,
    value: Any = None,
    lower: Any = None,
    upper: Any = None,
    level: float | str | None = None,
    query: Any = None,
    item: Any = None,
    model: Any = None,
    metric: str | None = None,
    task: str | None = None,
    positive: Label | None = None,
    threshold: float | str | None = None,
    truth_file: Any = None,
    by_position: bool = False,
    id: Any = None,
    weight: Any = None,
    weight_kind: str = "sampling",
    cluster: Any = None,
    fold: Any = None,
    by: Any = None,
    time: Any = None,
    every: str | None = None,
    require: str | Iterable[str] | None = None,
    accept: str | Iterable[str] | None = None,
    cost: str | Mapping[str, float] | None = None,
    beta: float | None = None,
    prevalence: float | str | None = None,
    worse: str | None = None,
    better: str | None = None,
    baseline: float | str | None = None,
    confidence: float = 0.95,
    interval: str | None = None,
    sequential: bool = False,
    drop_missing: bool = False,
    encoding: str = "utf-8",
    sheet: str | None = None,
    no_header: bool = False,
    missing: str | float | Iterable[str | float] | None = None,
    seed: int = 0,
    scheduler: Any = None,
) -> Comparison:
    """Say which of two or more models is better on the same rows, or that the rows cannot tell.

    Args:
        data: A file or frame with a column for each model, or a list of files joined by `id`.
        pred: A column name for each model, or a mapping from model name to array.
        score: The same, for scores.
        logits: The same, for raw outputs.
        value: The same, for a number that each model gets on each row.
        lower: The same, for the lower bounds of prediction intervals.
        upper: The same, for their upper bounds.
        model: For a table with a row for each model and case, the column that names the model.
            Rows are paired by `id`, and the other columns are named as for `evaluate`.
        metric: What to compare by. By default the cost if given, else what suits the data.
        require: "difference>=-0.01" is about the first model's metric minus each other's.
            Any other requirement is about the first model, the candidate.

    The other options are those of `evaluate`.

    >>> import assay
    >>> truth = [1, 0] * 20
    >>> result = assay.compare(truth=truth, pred={"new": truth, "old": [0, 1] + truth[2:]})
    >>> result.metric, result.pairs[0].p_value, result.winner
    ('accuracy', 0.5, None)
    """
    keywords = dict(locals())
    del keywords["data"]
    request = request_of(keywords, several_models=True, data=data)
    if not isinstance(metric, str | None):
        raise refusal("metric", "the name of the one metric to compare by", metric)
    chosen = find_metric(request.metric[0]) if request.metric else None
    run = executor_for(data, request).read(data, request, Run())
    weigh = partial(compared, metric=chosen)
    return scrutinised(run.dataset(request), request, weigh, rereading(data, request, run))


def compared(dataset: Dataset, options: Options, metric: Metric | None) -> Comparison:
    names, asked = dataset.model_names, list(map(parse_requirement, options.require))
    own = replace(options, require=tuple(each.text for each in asked if each.metric))
    # With an automatic threshold, every model is held to the requirements that choose it.
    named = tuple(each.name for each in named_metrics(options.metric, options.require))
    theirs = own if options.threshold == AUTO else replace(options, require=(), metric=named)
    evaluations, models = zip(
        *(assess(dataset, theirs if place else own, place) for place in range(len(names))),
        strict=True,
    )
    first = evaluations[0]
    if metric is None:
        suited = dataset.task.compared_by(models[0], options, first.catalogue[first.leading[0]])
        shared = (each for each in suited if all(model.about(each) for model in models))
        metric = next(shared, dataset.task.usual_metric)
    metric = first.catalogue[metric.name]
    check_metric(metric, dataset, models[0])
    margins = [each for each in asked if each.metric is None]
    for margin in margins:
        check_margin(margin, metric)
    evidence = [model.needed_for(metric, options.prevalence) for model in models]
    differences = {
        (a, b): Difference(
            evidence[a], evidence[b], metric, are_one_model(models[a], models[b], metric)
        )
        for a, b in combinations(range(len(names)), 2)
    }
    merits = np.nan_to_num([metric.merit(each.value(metric)) for each in evidence], nan=-inf)
    order = np.argsort(-merits, kind="stable").tolist()
    pairs = pairs_of(differences, names, order[0], options.risk)
    out = beaten(pairs)
    contenders = tuple(names[at] for at in order if names[at] not in out)
    gaps = dict(zip(pairs, differences.values(), strict=True))
    rivals = {pair: gap for pair, gap in gaps.items() if pair.a == names[0]}
    checks = len(margins) * len(rivals) + len(first.requirements)
    dropped = dataset.unscored
    verdicts = list(judged_margins(margins, rivals, models[0], options.risk, dropped, checks))
    found = [*doubts_about_margins(margins, rivals, verdicts), *_identical(gaps)]
    listed = [
        ComparedModel(name, replace(each, leading=union([[metric.name], each.leading])))
        for name, each in zip(names, evaluations, strict=True)
    ]
    if len(contenders) >= _SEVERAL and metric.better != "neither" and isfinite(merits.min()):
        top = order[0]
        stricter = replace(theirs if top else own, confidence=1 - options.risk / len(contenders))
        listed[top], finding = _as_best_of(listed[top], dataset, stricter, top, len(contenders))
        found.append(finding)
    result = Comparison(
        conclusion=conclusion_of(
            {names[at]: evidence[at].estimate(metric) for at in order}, pairs, metric, options
        ),
        origin=dataset.origin,
        confidence=options.confidence,
        findings=(*found, *(each for each in first.findings if each.about == "rows")),
        requirements=(*verdicts, *first.requirements),
        catalogue=first.catalogue,
        metric=metric.name,
        models=tuple(listed),
        pairs=pairs,
        winner=contenders[0] if len(contenders) == 1 else None,
        contenders=contenders,
        ruled_out=tuple(names[at] for at in order if names[at] in out),
    )
    result = settled(result, options.accept)
    by_verdict = verdict_conclusion(result, (*result.findings, *first.findings))
    result = replace(
        result,
        conclusion=by_verdict or result.conclusion,
        findings=gravest_first([*result.findings, *_warnings(listed)]),
    )
    return doubted(result, doubts_about_leads(gaps, metric, options.risk), options.accept)


def _identical(gaps: Mapping[Pair, Difference]) -> Iterator[Finding]:
    for pair, difference in gaps.items():
        if difference.identical:
            yield Finding(
                "identical-predictions",
                f"{pair.a!r} and {pair.b!r} predict the same on every row, so they are taken to be "
                "one model and differ by 0. If they are two, check the columns, or compare them "
                "on more rows.",
                "note",
                caution="Check that the right models were compared.",
            )


def _as_best_of(
    model: ComparedModel, dataset: Dataset, stricter: Options, place: int, among: int
) -> tuple[ComparedModel, Finding]:
    """The top one of several that cannot be told apart owes part of its value to luck."""
    usual, strict = model.evaluation, assess(dataset, stricter, place)[0]
    finding = Finding(
        "best-of-several",
        Message(
            "{name!r} came top of {among} models that these rows cannot tell apart, which flatters "
            "it, so its intervals are widened to hold for all {among}. Confirm it on new rows. If "
            "it was your choice before you saw these, add {--accept best-of-several}.",
            name=model.name,
            among=among,
        ),
        "note",
        doubt=f"it came top of {among} on these same rows",
        shakes=tuple(
            r.requirement for r in strict.requirements if r.verdict != "pass" and not place
        ),
    )
    # Under stricter bounds an automatic threshold can move, and the values with it.
    metrics = {
        name: wider if (wider := strict.metrics[name]).value == estimate.value else estimate
        for name, estimate in usual.metrics.items()
    }
    return ComparedModel(model.name, replace(usual, metrics=metrics)), finding


def _warnings(models: Sequence[ComparedModel]) -> Iterator[Finding]:
    """Each model's own, under its name."""
    for model in models:
        for each in model.evaluation.findings:
            if (each.severity == "warning" or each.accepted) and each.about != "rows":
                own = each if model is models[0] else of_rival(each)
                yield replace(own, message=f"{model.name}: " + each.message)
