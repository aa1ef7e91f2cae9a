"""The report on how many rows to label."""

from assay.base.numbers import SHARE, count
from assay.reports.blocks import Report, Row, Section, Table, Text
from assay.reports.layout import shared
from assay.results.sample_plan import SamplePlan


def plan_report(plan: SamplePlan) -> Report:
    requirements = [
        Row.of(each.requirement, each.notation.number(each.expected), f"{each.power:.0%}")
        for each in plan.requirements
    ]
    sizes = [
        Row.of(count(rows), f"{power:.0%}", tone="strong" if rows == plan.rows else "plain")
        for rows, power in plan.power_by_rows.items()
    ]
    method = (
        f"The chances are from {count(plan.trials)} simulated tests at "
        f"{SHARE.exact(plan.confidence)} confidence, so each may be off by a point or "
        "two, and those at the other sizes by more."
    )
    return Report(
        kind="Test plan",
        source=shared.file_name(plan.origin),
        conclusion=plan.conclusion,
        verdict=None,
        facts=shared.reading_facts(plan.origin),
        sections=[
            Section(
                "Requirements",
                [Table(["Requirement", "Expected", "Chance of a pass"], "lrr", requirements)],
            ),
            Section(
                "With fewer rows or more",
                [Table(["Rows", "Chance of a pass"], "rr", sizes), Text(method, quiet=True)],
            ),
            Section("What this assumes", [Text(each) for each in plan.assumptions]),
            shared.findings_section(plan.findings),
            shared.origin_section(plan.origin),
        ],
    )
