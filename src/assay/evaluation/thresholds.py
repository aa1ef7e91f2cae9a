"""Choosing a threshold from the requirements, the prices or a metric."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import inf, isnan

from assay.base.errors import InputError
from assay.base.messages import Message
from assay.catalogue.label_metrics import COST, F1, FBETA
from assay.catalogue.metric import LabelMetric, Shown
from assay.evaluation.requirements import Claim
from assay.options.evaluation import Options
from assay.results.records import ThresholdChoice
from assay.statistics import thresholds
from assay.statistics.bounds import Tail
from assay.statistics.evidence import Dropped
from assay.statistics.model import ModelEvidence
from assay.statistics.thresholds import Chosen, Constraint
from assay.tasks.binary import DEFAULT_THRESHOLD

_PICKED = {
    frozenset({-1}): "is the highest that meets",
    frozenset({1}): "is the lowest that meets",
    frozenset({-1, 1}): "is midway among those that meet",
}
_BETAS = {"misses": 2.0, "false-alarms": 0.5}


def choose(
    model: ModelEvidence, claims: Sequence[Claim], options: Options, dropped: Dropped
) -> tuple[Chosen, ThresholdChoice]:
    assert model.ranks is not None
    if model.ranks.support.min() == 0:
        raise InputError(
            Message("{--threshold auto} needs rows of both classes. Give a number in its place.")
        )
    constraints = [
        _constraint(claim, claim.metric, dropped, options.risk / len(claims))
        for claim in claims
        if isinstance(claim.metric, LabelMetric) and claim.follows_threshold
    ]
    cost = COST if options.cost else None
    if constraints:
        chosen = thresholds.meeting(model, constraints, options.risk, cost, options.prevalence)
        chosen = thresholds.not_refuted(model, constraints, chosen, options.risk)
        met = all(
            c.margin(chosen.threshold, options.risk / chosen.candidates) >= 0 for c in constraints
        )
        text = "No threshold meets the requirements with confidence; this one comes nearest."
        if met:
            ways = frozenset(constraint.eased_by for constraint in constraints)
            which = "has the best F1 of those that meet" if 0 in ways else _PICKED[ways]
            which = "goes as far as some allow, and there meets" if chosen.at_limit else which
            which = "has the least cost of those that meet" if cost else which
            text = f"It {which} the requirements, by bounds that allow for the choice."
        if chosen.candidates > 1:
            text += " The intervals of label metrics are widened for the same reason."
        return chosen, _compared(model, chosen, ThresholdChoice("requirements", text, {}, {}))
    goal, aim, searched = cost or F1, "least cost" if cost else "best F1", model
    beta = options.beta or _BETAS.get(options.worse or "")
    if beta is not None and cost is None:
        goal, aim = FBETA, f"best F{beta:g}"
        searched = replace(model, settings=replace(model.settings, constants={"beta": beta}))
    chosen = thresholds.best_for(searched, goal, options.prevalence)
    text = (
        f"It gives the {aim} on these rows. For the honest estimate, each tenth of the rows is "
        f"counted at the threshold that the other {thresholds.FOLDS - 1} would choose, and the "
        "intervals that depend on it are widened."
    )
    choice = ThresholdChoice("cost" if cost else "metric", text, {}, {}, cross_fitted=True)
    return chosen, _compared(model, chosen, choice)


def _constraint(
    claim: Claim, metric: LabelMetric, dropped: Dropped, risk_of_fail: float
) -> Constraint:
    requirement, focus = claim.requirement, claim.scope.focus

    def margin(threshold: float, risk: float) -> float:
        tail = Tail(requirement.side, risk, gate=True)
        bound = claim.evidence(threshold).bound_with_dropped(metric, tail, focus, dropped)
        return -inf if isnan(bound) else requirement.side * (requirement.target - bound)

    def fails(threshold: float) -> bool:
        tail = Tail(requirement.side, risk_of_fail, gate=True).opposite
        far = claim.evidence(threshold).bound(metric, tail, focus)
        return not (isnan(far) or requirement.met_by(far))

    # For the negative class, a metric moves the other way.
    way = -requirement.side if focus == 0 else requirement.side
    return Constraint(margin, way * metric.threshold_slope, way * metric.threshold_trend, fails)


def _compared(model: ModelEvidence, chosen: Chosen, choice: ThresholdChoice) -> ThresholdChoice:
    """The choice with what it gained over 0.5, which means something only for probabilities."""
    if model.losses is None:
        return choice
    before = model.at(DEFAULT_THRESHOLD)
    after = model.at(chosen.threshold if chosen.held_out is None else chosen.held_out)
    metrics = [metric for metric in before.offered if Shown.GAINS in metric.shown]
    at_default = before.estimates(metrics)
    gains = {m.name: after.needed_for(m).value(m) - float(at_default[m.name]) for m in metrics}
    gain = {name: value for name, value in gains.items() if not isnan(value)}
    return replace(choice, at_default=at_default, gain=gain)
