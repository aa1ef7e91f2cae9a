"""Findings about how far what was judged is what was asked."""

from __future__ import annotations

from collections.abc import Iterator

from assay.base.findings import Finding
from assay.base.labels import natural_order
from assay.base.text import listing
from assay.catalogue.selectors import EVERY
from assay.evaluation.findings.context import Context
from assay.tables import matches


def weightless_subgroups(context: Context) -> Iterator[Finding]:
    totals = context.dataset.totals
    weightless = totals.weightless if totals else {}
    for column in filter(weightless.get, weightless):
        of_every = {
            each.metric.name
            for each in context.requirements
            if each.metric and each.splits and each.splits[1] == EVERY
            if column in matches(each.splits[0], list(weightless))
        }
        shown = listing(natural_order(weightless[column]))
        yield Finding(
            "subgroup-has-no-weight",
            f"Every row whose {column!r} is {shown} has weight 0, so nothing is known of that "
            "subgroup. Give those rows weight, or leave them out.",
            about="rows",
            doubt=f"no row counts where {column!r} is {shown}",
            shakes=tuple(
                each.requirement
                for each in context.result.requirements
                if each.metric in of_every
                if f"[{column}=" in each.requirement or each.metric in context.model.compared
            ),
        )


def of_the_task(context: Context) -> Iterator[Finding]:
    task = context.dataset.task
    yield from task.findings(context.model, context.options)
    yield from task.findings_in(context.result, context.model, context.options)


def rule_on_its_own_rows(context: Context) -> Iterator[Finding]:
    rule, checksum = context.options.rule, context.dataset.origin.sha256
    if rule is not None and checksum and checksum == rule.evidence.get("sha256"):
        passed = (
            r["requirement"] for r in rule.evidence["requirements"] if r.get("verdict") == "pass"
        )
        earned = set(passed)
        yield Finding(
            "rule-made-here",
            "The rule was made on this very file, which flatters it. Judge it on new rows.",
            about="rows",
            doubt="the rule was chosen on these same rows",
            shakes=tuple(
                r.requirement for r in context.result.requirements if r.requirement not in earned
            ),
        )
