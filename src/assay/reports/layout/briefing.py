"""The rest of the first screen: what the metric is, the verdict's price, and its conditions."""

from collections.abc import Iterator

from assay.base.numbers import SHARE, threshold_text
from assay.base.score_map import UNCHANGED
from assay.base.text import quoted, some_of
from assay.catalogue.label_metrics import COST, FNR, FPR, NPV, PRECISION, RECALL, SPECIFICITY
from assay.catalogue.metric import LabelMetric, Metric
from assay.reports.blocks import Briefing
from assay.reports.layout.frequencies import cases_of, in_practice
from assay.reports.layout.weaknesses import weakest_subgroups
from assay.results.evaluation import (
    Comparison,
    Evaluation,
    Judged,
    is_cross_fitted,
    is_exercise,
    notation,
)

_SHARES = {
    RECALL.name: "the {positive} that the model catches",
    FNR.name: "the {positive} that the model misses",
    SPECIFICITY.name: "the {negative} that the model clears",
    FPR.name: "the {negative} that the model falsely flags",
    PRECISION.name: "the model's flags that fall on {positive}",
    NPV.name: "the model's all-clears that fall on {negative}",
}


def briefing(result: Evaluation) -> Briefing:
    points = []
    if result.verdict and (price := in_practice(result) + _cost(result)):
        points.append(("In practice", price.strip()))
    if weakest := weakest_subgroups(result):
        points.append(("Weakest", weakest))
    if conditions := " ".join(_conditions(result)):
        points.append(("Condition", conditions))
    return Briefing("" if is_exercise(result) else _meaning(result, result), points)


def comparison_briefing(result: Comparison) -> Briefing:
    first, points = result.models[0], []
    wanted = first.name if result.verdict else result.winner
    for model in (each for each in result.models if each.name == wanted):
        if price := in_practice(model.evaluation):
            points.append(("In practice", f"For {quoted(model.name)}: {_continuing(price)}"))
    thresholds = {
        model.name: threshold_text(model.evaluation.threshold)
        for model in result.models
        if model.evaluation.threshold is not None
    }
    named = [result.metric, *(need.metric for need in result.requirements)]
    if thresholds and (points or any(isinstance(result.catalogue[n], LabelMetric) for n in named)):
        at = some_of([f"{text} for {quoted(name)}" for name, text in thresholds.items()])
        if len(thresholds) == len(result.models) and len(set(thresholds.values())) == 1:
            at = thresholds[first.name]
        points.append(("Condition", f"A case is flagged when its score is at least {at}."))
    return Briefing(_meaning(result, first.evaluation), points)


def _meaning(result: Judged, model: Evaluation) -> str:
    if not (name := result.conclusion.metric):
        return ""
    metric = result.catalogue[name]
    scopes = (need.scope for need in result.requirements if need.metric == name)
    of_one_class = any("=" not in scope.partition(", ")[0] for scope in scopes if scope)
    if name not in _SHARES:
        return asks(metric)
    if model.positive is None or of_one_class:
        positive, negative = "cases of a class", "cases of other classes"
    else:
        positive, negative = (cases_of(model, label) for label in model.labels)
    share = _SHARES[name].format(positive=positive, negative=negative)
    return f"{metric.title} is the share of {share}."


def asks(metric: Metric) -> str:
    if "?" not in metric.answers:
        return f"{metric.title} is {_continuing(metric.answers)}"
    return f"{metric.title} asks: {_continuing(metric.answers)}"


def _continuing(text: str) -> str:
    return text[0].lower() + text[1:] if text[1].islower() else text


def _cost(result: Evaluation) -> str:
    judged = result.restated or result
    cost, idle = judged.metrics.get(COST.name), judged.baseline.get(COST.name)
    if cost is None or idle is None or result.conclusion.metric == COST.name:
        return ""
    numbers = notation(result, COST.name)
    return (
        f" That costs {numbers.value(cost)} a row, against {numbers.number(idle, cost)} for "
        f"{judged.baseline_description}."
    )


def _conditions(result: Evaluation) -> Iterator[str]:
    if result.threshold is not None:
        score, choice = "score", result.threshold_choice
        if result.recalibration and result.recalibration.method != UNCHANGED:
            score = "calibrated score"
        flagged = "A label is given" if result.positive is None else "A case is flagged"
        chosen = ", a threshold chosen on these rows" if choice else ""
        yield f"{flagged} when its {score} is at least {threshold_text(result.threshold)}{chosen}."
        if is_cross_fitted(result):
            yield "The figures are honest estimates for new cases, which allow for that choice."
    if result.restated:
        yield f"In use, {SHARE.exact(result.restated.prevalence)} of all cases are positive."
