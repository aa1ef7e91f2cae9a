"""Putting requirements to a model: what each speaks of, its verdict, and the reason in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite, isnan, nan
from typing import Any

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.numbers import SHARE, Notation
from assay.base.text import label_text, listing, sentence
from assay.catalogue.metric import LabelMetric, Metric, NetBenefit
from assay.catalogue.selectors import EVERY, Requirement, check_target, parse_requirement
from assay.options.evaluation import Options
from assay.results.records import RequirementResult
from assay.statistics.bounds import Tail, is_narrow
from assay.statistics.constants import POWER
from assay.statistics.estimate import Estimate
from assay.statistics.evidence import Dropped, Evidence, finite
from assay.statistics.gaps import GapEvidence
from assay.statistics.gate import Decision, judge, more_rows
from assay.statistics.model import ModelEvidence
from assay.statistics.scopes import Scope, Subgroups, select
from assay.tasks.task import Task


@dataclass(frozen=True)
class Claim:
    """A requirement on one class in one group of rows."""

    requirement: Requirement
    metric: Metric
    scope: Scope
    # The base rate at which it is judged, if not that of the rows.
    prevalence: float | None

    @property
    def follows_threshold(self) -> bool:
        has_its_own = isinstance(self.metric, NetBenefit) and self.scope.rows.losses is not None
        return isinstance(self.metric, LabelMetric) and not has_its_own

    def evidence(self, threshold: float | None = None) -> Evidence[Any]:
        rows = self.scope.rows if threshold is None else self.scope.rows.at(threshold)
        return rows.needed_for(self.metric, self.prevalence)


def requirements_of(options: Options, model: ModelEvidence) -> list[Requirement]:
    """Each with its metric as the task declares it, whose range may be narrower."""
    found = []
    for each in map(parse_requirement, options.require):
        metric = each.metric and model.metrics.get(each.metric.name, each.metric)
        if metric is not None:
            check_target(each.text, metric, each.target)
            if evidence := model.about(metric):
                each.check_can_fail(metric.name, evidence.extent(metric))
        found.append(replace(each, metric=metric))
    return found


def base_rate(metric: Metric, options: Options) -> float | None:
    return options.prevalence if metric.moves_with_base_rate else None


def claims(options: Options, whole: ModelEvidence, groups: Subgroups) -> list[Claim]:
    found = []
    for requirement in requirements_of(options, whole):
        if (metric := requirement.metric) is None:
            raise InputError(
                f"{requirement.text!r} is about two models. " + Message("Use `{assay compare}`.")
            )
        scopes = select(requirement, whole, groups)
        found += [Claim(requirement, metric, scope, base_rate(metric, options)) for scope in scopes]
    return found


def hidden_by_dropping(
    requirements: Sequence[Requirement], labels: Sequence[Label], dropped: Dropped
) -> Iterator[RequirementResult]:
    """A requirement on every class or subgroup is unproven if one may have been dropped whole."""
    gone = [label for label in dropped if label is not None and label not in labels]
    for each in requirements if dropped else ():
        assert each.metric is not None
        if each.label == EVERY and gone:
            reason = f"Every row of {listing(gone)} was dropped."
        elif each.subgroup and each.subgroup[1] == EVERY:
            reason = "A whole subgroup may have been dropped. Fill in the rows, or name each one."
        else:
            continue
        asked = (each.text, each.metric.name, each.operator, each.target)
        yield RequirementResult(
            *asked, None, None, "unproven", reason, scope=", ".join(each.scopes)
        )


def judged(
    claim: Claim, task: Task, risk: float, dropped: Dropped, notation: Notation, checks: int = 1
) -> RequirementResult:
    requirement, metric, scope = claim.requirement, claim.metric, claim.scope
    evidence = None
    if metric.name in scope.rows.metrics:
        evidence = claim.evidence()
        estimate = evidence.estimate(metric, scope.focus)
        bounded = evidence.bound_with_dropped

        def bound(tail: Tail, dropped: Dropped) -> float:
            return bounded(metric, tail, scope.focus, dropped)

        endless = evidence.is_infinite(metric, scope.focus)
        value = inf if endless else evidence.value(metric, scope.focus)
        # The margin of a sum of gaps does not close in faster near 0, as that of a share does.
        extent = metric.range if evidence.is_smooth else (-inf, inf)
        decision = judge(requirement, value, bound, risk, extent, dropped, checks)
        if isinstance(evidence, GapEvidence) and evidence.undefined:
            decision = replace(decision, growth=None)
    elif task.misfit(metric, scope.rows.summary.labels):
        estimate = Estimate(None, undefined=f"these predictions are {task.noun}")
        decision = Decision("unproven", nan, nan)
    else:
        namesakes = (name for name in scope.rows.metrics if name.startswith(f"{metric.name}@"))
        instead = next(namesakes, task.usual_metric.name)
        raise InputError(
            f"{metric.name} does not measure {task.noun}. Require {instead}, or "
            "another of the metrics that `assay describe` lists for them."
        )
    subject = metric.in_sentence
    if scope.label is not None:
        subject += f" of {task.class_noun} {scope.rows.summary.labels[scope.focus]!r}"
    if scope.subgroup is not None:
        subject += f" where {scope.subgroup}"
    if claim.prevalence is not None:
        subject += f" at a base rate of {SHARE.exact(claim.prevalence)}"
    if requirement.names_every:
        brackets = "".join(f"[{name}]" for name in scope.names)
        text = f"{metric.name}{brackets}{requirement.operator}{requirement.target:g}"
        requirement = replace(requirement, text=text, scopes=scope.names)
    detail = ""
    if isinstance(evidence, GapEvidence) and not isnan(decision.value):
        detail = _about_gap(evidence, decision, risk)
    verdict = explained(
        requirement, metric, subject, decision, estimate, notation, scope.rows, detail
    )
    heavy = evidence is not None and is_narrow_pass(verdict) and evidence.has_heavy_tails(metric)
    return replace(verdict, rests_on_few=heavy)


def _about_gap(evidence: GapEvidence, decision: Decision, risk: float) -> str:
    highest, lowest = map(label_text, evidence.extremes)
    top, bottom = map(evidence.of.notation().number, (evidence.values.max(), evidence.values.min()))
    said = f" The highest is {highest!r} ({top}) and the lowest {lowest!r} ({bottom})."
    if decision.verdict != "unproven" or decision.held_by_dropped_rows:
        return said
    if evidence.undefined:
        names = listing(map(label_text, evidence.undefined))
        of = evidence.of.in_sentence
        return f"{said} Nothing limits the gap while {of} is undefined for {names}."
    return f"{said} The least is known of {label_text(evidence.vaguest(risk))!r}."


def explained(
    requirement: Requirement,
    metric: Metric,
    subject: str,
    decision: Decision,
    estimate: Estimate,
    notation: Notation,
    rows: ModelEvidence,
    detail: str = "",
) -> RequirementResult:
    more = more_rows(decision, rows.summary.size)
    value, bound = (notation.number(each, estimate) for each in (decision.value, decision.bound))
    value = "infinite" if decision.value == inf else value
    target = notation.exact(requirement.target)
    near, far = ("at least", "at most") if requirement.side < 0 else ("at most", "at least")
    sure = f"with {SHARE.exact(rows.settings.confidence)} confidence"
    advice = ""
    could = f"could be as {'low' if requirement.side < 0 else 'high'} as {bound}"
    if not isfinite(decision.bound):
        could = "could be anything"
    if isnan(decision.value):
        grounds = f": {estimate.undefined}."
    elif decision.held_by_dropped_rows:
        grounds = f" on the rows scored, but had the dropped rows gone badly it {could}."
    elif not metric.estimates:
        grounds = f" in these rows, against a target of {target}. It promises nothing of new rows."
    elif decision.verdict == "pass":
        grounds = f", and {sure} {near} {bound}, which meets the target of {target}."
    elif decision.verdict == "fail":
        grounds = f", and {sure} {far} {bound}, which misses the target of {target}."
        if decision.checks > 1:
            grounds += f" That allows for its being one of {decision.checks} checks."
    else:
        grounds = f", which misses the target of {target}, though by no more than chance could."
        if requirement.met_by(decision.value):
            grounds = f", but it {could}, and the target is {target}."
        if more is not None:
            advice = _rows_to_settle(more, value, rows)
    return RequirementResult(
        requirement.text,
        metric.name,
        requirement.operator,
        requirement.target,
        finite(decision.value),
        finite(decision.bound),
        decision.verdict,
        sentence(f"{subject} is {value}{grounds}") + detail + advice,
        more,
        ", ".join(requirement.scopes),
        is_difference=requirement.metric is None,
        estimate=estimate,
        sequential=rows.settings.sequential,
    )


def _rows_to_settle(more: int, value: str, rows: ModelEvidence) -> str:
    source = ", from new clusters," if rows.summary.clustered else ""
    return (
        f" About {more:,} more such rows{source} would settle it {SHARE.exact(POWER)} of the time,"
        f" if {value} is its true value."
    )


def is_narrow_pass(verdict: RequirementResult) -> bool:
    if verdict.verdict != "pass" or verdict.value is None or verdict.bound is None:
        return False
    return is_narrow(verdict.value, verdict.bound, verdict.target)
