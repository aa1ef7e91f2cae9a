"""The conclusion that a reader should take from a result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from assay.base.findings import Conclusion, Finding
from assay.base.messages import Message, for_shell, mention
from assay.base.numbers import SHARE
from assay.base.text import joined, sentence
from assay.catalogue.metric import Metric
from assay.results.evaluation import Comparison, Evaluation, Judged, is_exercise, notation
from assay.results.records import RequirementResult
from assay.tasks.binary import four_counts
from assay.tasks.registry import TASKS

_LIMITS = {">=": "at least", ">": "over", "<=": "at most", "<": "under"}


def verdict_conclusion(result: Judged, findings: Sequence[Finding]) -> Conclusion | None:
    return _with_accepted(_of_verdict(result, findings), findings) if result.requirements else None


def ranking_conclusion(result: Comparison, lost: bool) -> Conclusion:
    """Where nothing was required. `lost` says that a doubt has just taken some ranking away."""
    if not lost or result.winner:
        return _with_accepted(result.conclusion, result.findings)
    doubt = next(each for each in result.findings if each.withholds)
    names = " or ".join(map(repr, result.contenders))
    reason = f"{result.conclusion.reason} But {doubt.doubt} ({doubt.code})."
    step = _NextStep("Choose none of them until that doubt is checked.", _remedy(doubt))
    withheld = step.after(f"Cannot tell whether {names} is better.", reason, result.metric)
    return _with_accepted(withheld, result.findings)


class _NextStep(NamedTuple):
    """What any reader can do, and the details, which may name options."""

    words: str
    details: str = ""

    def after(self, headline: str, reason: str, metric: str) -> Conclusion:
        step = Message.of(self.words, self.details and " ", self.details)
        names_options = for_shell(self.details) != self.details
        return Conclusion(headline, reason, step, self.words if names_options else "", metric)


def _with_accepted(conclusion: Conclusion, findings: Sequence[Finding]) -> Conclusion:
    if not (accepted := {each.code: each.doubt for each in findings if each.accepted}):
        return conclusion
    return replace(
        conclusion,
        headline=f"{conclusion.headline} Accepted: {', '.join(accepted)}.",
        reason=conclusion.reason + f" It was accepted that {'; '.join(accepted.values())}.",
    )


def _remedy(finding: Finding) -> str:
    said = finding.message + " " + finding.conclusion.next_step if finding.conclusion else None
    overrule = Message(" To overrule this, pass {how}.", how=mention("accept", finding.code))
    return (said or finding.message) + overrule


def _of_verdict(result: Judged, findings: Sequence[Finding]) -> Conclusion:
    requirements = result.requirements
    failed, unproven = ([r for r in requirements if r.verdict == v] for v in ("fail", "unproven"))
    # More rows would not lift a doubt, so that is the first thing to say.
    first = (failed or [r for r in unproven if r.withheld_by] or unproven or requirements)[0]
    metric, others = result.catalogue[first.metric], len(failed or unproven) - 1
    which = _in_words(first, metric) + (f", and {others} more" if others > 0 else "")
    it = repr(result.models[0].name) if isinstance(result, Comparison) else "it"
    # Among several requirements, the slip may be in another than the one that was missed.
    slips = [each for each in findings if each.about == "requirement" and len(requirements) == 1]
    mend = _NextStep("Check the requirement first.", slips[0].message) if slips else None
    if failed:
        headline = f"Not good enough: {it} fails {which}."
        step = mend or _after_fail(result, metric)
    elif first.withheld_by:
        doubt = next(f for f in findings if f.withholds and f.code == first.withheld_by[0])
        more = f", and {others} more {'is' if others == 1 else 'are'} unproven" if others else ""
        headline = f"A doubt withholds the pass of {_in_words(first, metric)}{more}."
        step = _NextStep("Do not sign it off until that doubt is checked.", _remedy(doubt))
    elif unproven:
        headline = f"These rows cannot settle {which}."
        step = mend or _after_unproven(result, first)
    else:
        size = len(requirements)
        met = {1: which, 2: "both requirements"}.get(size, f"all {size} requirements")
        headline, step = f"Good enough: {it} meets {met}.", _after_pass(result, findings)
        first = min(requirements, key=_slack)
    return step.after(headline, first.reason, first.metric)


def _slack(need: RequirementResult) -> float:
    return abs((need.bound or 0) - need.target) / (abs(need.target) or 1)


def _after_fail(result: Judged, metric: Metric) -> _NextStep:
    untried = isinstance(result, Evaluation) and result.sweep and not result.threshold_choice
    if untried and metric.reads == "labels":
        return _NextStep(
            "Do not use it for this purpose. Improve the model, or try another threshold.",
            Message("{--threshold auto} looks for one."),
        )
    return _NextStep("Do not use it for this purpose until the model is improved.")


def _after_unproven(result: Judged, need: RequirementResult) -> _NextStep:
    if need.value is None:
        return _NextStep("Evaluate on rows that define this metric, or change the requirement.")
    judged = result.models[0].evaluation if isinstance(result, Comparison) else result
    if need.more_rows is None and isinstance(judged, Evaluation) and judged.rows.dropped:
        return _NextStep("Do not sign it off yet. Fill in the dropped rows, and evaluate it again.")
    words = "Do not sign it off yet. Evaluate it on more rows, or improve the model."
    if need.sequential or need.more_rows is None:
        return _NextStep(words)
    return _NextStep(
        words, Message("To check again and again as rows arrive, use {--sequential True}.")
    )


def _after_pass(result: Judged, findings: Sequence[Finding]) -> _NextStep:
    if cautious := next((each for each in findings if each.caution), None):
        return _NextStep(cautious.caution, cautious.message)
    words = "If that is all you need of it, sign it off."
    if isinstance(result, Evaluation) and (counts := four_counts(result)):
        _, misses, alarms, _ = counts
        kinds = [kind for kind, seen in (("false alarms", alarms), ("misses", misses)) if seen]
        words = f"Sign it off if you can bear its {joined(kinds)}." if kinds else words
    return _NextStep(f"{words} Evaluate it again when the cases change.")


def _in_words(need: RequirementResult, metric: Metric) -> str:
    limit, notation = _LIMITS[need.operator], metric.notation()
    if need.is_difference:
        target = notation.difference().exact(need.target).removeprefix("+")
        return f"the required difference in {metric.in_sentence} of {limit} {target}"
    words = f"the required {metric.in_sentence} of {limit} {notation.exact(need.target)}"
    return f"{words} for {need.scope}" if need.scope else words


def described(result: Evaluation) -> Conclusion:
    """Where nothing was required."""
    if grave := next((each.conclusion for each in result.findings if each.conclusion), None):
        return grave
    names = (result.measure, *result.leading)
    name = next((name for name in names if result[name].value is not None), None)
    if name is None:
        reason = f"{sentence(result[result.leading[0]].undefined or '')}."
        return Conclusion("These rows cannot tell how good the model is.", reason, "Add more rows.")
    metric, estimate, idle = result.catalogue[name], result[name], result.baseline.get(name)
    numbers, subject = notation(result, name), metric.title
    restated, nothing = result.restated, result.baseline_description
    if restated and name in restated.metrics and restated.metrics[name].value is not None:
        estimate, idle = restated.metrics[name], restated.baseline.get(name)
        nothing = restated.baseline_description
        subject = f"At a base rate of {SHARE.exact(restated.prevalence)}, {metric.in_sentence}"
    reason = f"{subject} is {numbers.value(estimate)}"
    if estimate.low is not None and estimate.high is not None:
        reason += f" (likely {numbers.interval(estimate)})"
    if idle is not None:
        reason += f", against {numbers.number(idle, estimate)} for {nothing}"
    return _towards_verdict(result, metric).after(
        TASKS[result.task].headline(result), reason + ".", name
    )


def _towards_verdict(result: Evaluation, metric: Metric) -> _NextStep:
    """A target that is read off the result would only ever pass, so none is suggested."""
    if is_exercise(result):
        return _NextStep(
            "So few rows are enough for the arithmetic. To judge a model, test it on more."
        )
    form = f"{metric.name}{'>=' if metric.better == 'higher' else '<='}TARGET"
    return _NextStep(
        "Decide what the job needs, whatever these figures are, and ask for a verdict on that.",
        Message("State it as {form}.", form=mention("require", form)),
    )
