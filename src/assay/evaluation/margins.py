"""By how much one model leads: requirements on the `difference`, and doubts about a lead."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.numbers import counted
from assay.catalogue.metric import Metric
from assay.catalogue.selectors import DIFFERENCE, Requirement
from assay.evaluation.findings.of_evidence import backward, heavy_tails_finding, is_unbounded_mean
from assay.evaluation.requirements import explained, is_narrow_pass
from assay.results.evaluation import Pair
from assay.results.records import RequirementResult
from assay.statistics.constants import ROWS_TO_TRUST_A_LEAD
from assay.statistics.evidence import Dropped
from assay.statistics.gate import judge
from assay.statistics.model import ModelEvidence
from assay.statistics.paired import Difference


def check_margin(margin: Requirement, metric: Metric) -> None:
    width, hint = metric.range[1] - metric.range[0], ""
    if metric.unit == "share" and abs(margin.target) >= 1 and not margin.text.endswith("%"):
        hint = f" For percentage points, write {margin.target:g}%."
    of = f"a difference in {metric.name}"
    margin.check_can_fail(of, (-width, width), hint)
    if abs(margin.target) > width:
        raise InputError(f"{margin.text!r} cannot pass, since {of} is at most {width:g}.{hint}")
    if hint and abs(margin.target) > 1:
        raise InputError(f"{margin.text!r} would set a margin of {margin.target:,.0%}.{hint}")


def judged_margins(
    margins: Sequence[Requirement],
    rivals: Mapping[Pair, Difference],
    first: ModelEvidence,
    risk: float,
    dropped: Dropped,
    checks: int,
) -> Iterator[RequirementResult]:
    for margin in margins:
        for pair, gap in rivals.items():
            metric = gap.metric
            notation = metric.notation().difference(*(each.target for each in margins))
            decision = judge(
                margin, gap.value, gap.bound_with_dropped, risk, gap.extent, dropped, checks
            )
            subject = f"{metric.in_sentence} of {pair.a!r} minus that of {pair.b!r}"
            yield explained(margin, metric, subject, decision, pair.difference, notation, first)


def doubts_about_margins(
    margins: Sequence[Requirement],
    rivals: Mapping[Pair, Difference],
    verdicts: Sequence[RequirementResult],
) -> Iterator[Finding]:
    """`verdicts` are those of `judged_margins`."""
    pair, gap = next(iter(rivals.items()))
    metric = gap.metric
    for each in (each for each in margins if each.is_easier_for_worse(metric)):
        turned = f"{DIFFERENCE}{'<=' if each.side < 0 else '>='}{0 - each.target:g}"
        message = (
            f"{each.text} holds however much worse {pair.a!r} is, since {metric.better} "
            f"{metric.in_sentence} is better. For no worse by more than a margin, write {turned}."
        )
        yield replace(backward(message), shakes=(each.text,))
    gaps = list(rivals.values())
    further = max(-gap.lead() for gap in gaps)
    for each in margins if metric.ideal is not None else ():
        if further > abs(each.target):
            message = (
                f"{each.text} is about the signed {metric.in_sentence}, and {pair.a!r} is further "
                f"from {metric.ideal:g} than its rival by more than that. Bound the difference on "
                f"both sides, or require {metric.name} itself."
            )
            yield replace(backward(message), shakes=(each.text,))
    shaken = tuple(
        verdict.requirement
        for verdict, gap in zip(verdicts, gaps * len(margins), strict=True)
        if is_narrow_pass(verdict) and gap.has_heavy_tails()
    )
    if shaken:
        yield heavy_tails_finding([f"the difference in {metric.in_sentence}"], None, shaken)


def doubts_about_leads(
    gaps: Mapping[Pair, Difference], metric: Metric, risk: float
) -> Iterator[Finding]:
    """A narrow lead in a loss with no upper end may be owed to large errors that did not occur."""
    if metric.robust or not is_unbounded_mean(metric):
        return
    narrow = [pair for pair, gap in gaps.items() if pair.winner and gap.has_narrow_lead(risk)]
    if narrow and (rows := next(iter(gaps.values())).a.summary.size) < ROWS_TO_TRUST_A_LEAD:
        yield Finding(
            "heavy-tails",
            f"A lead in {metric.in_sentence} on {counted(rows, 'row')} can be undone by large "
            f"errors too rare to have shown up. If {narrow[0].winner!r} could make such "
            "errors, compare on more rows.",
        )
