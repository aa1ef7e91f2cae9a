"""The report on one model's predictions."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from assay.reports.blocks import Report, Section
from assay.reports.layout import (
    benefit,
    bounds,
    classes,
    label_sets,
    metrics,
    plots,
    rankings,
    shared,
    values,
    weaknesses,
)
from assay.reports.layout.briefing import briefing
from assay.reports.layout.frequencies import frequencies_section
from assay.reports.layout.steps import split_steps
from assay.results.evaluation import Evaluation, is_exercise
from assay.tasks.registry import TASKS


def evaluation_report(result: Evaluation) -> Report:
    heading, guesses = shared.row_heading(result), shared.guesses_on_top(result)
    first, rest = (shared.naming_rows(each, heading) for each in split_steps(result))
    steps, arithmetic = [*first, *rest], first if is_exercise(result) else []
    folded = Section("More worked steps", rest, "folded")
    details = [
        replace(each, blocks=shared.naming_rows(each.blocks, heading))
        for each in detail_sections(result)
    ]
    return Report(
        kind=f"Model evaluation: {TASKS[result.task].title}",
        source=shared.file_name(result.origin),
        conclusion=result.conclusion,
        verdict=result.verdict,
        facts=[
            (shared.rows_title(result), shared.rows_text(result.rows)),
            *shared.required_facts(result),
            *shared.class_facts(result),
            *shared.threshold_facts(result, said_above=True),
            *shared.reading_facts(result.origin, guesses),
        ],
        sections=[
            Section("The arithmetic", arithmetic),
            shared.requirements_section(result),
            *summary_sections(result),
            shared.findings_section(result.findings, result.conclusion),
            metrics.training_section({"": result}, result.leading),
            *details,
            folded if arithmetic else Section("Worked steps", steps, "folded"),
            shared.origin_section(result.origin, *shared.row_accounting(result)),
        ],
        steps=steps,
        steps_lead=result.verdict is None,
        guesses=" ".join(guesses),
        briefing=briefing(result),
        main_figures=TASKS[result.task].main_figures(result),
    )


def summary_sections(result: Evaluation) -> list[Section]:
    """The figures at a stated base rate come first, since the conclusion speaks of those."""
    restated = metrics.restated_section(result)
    return [frequencies_section(result), restated, metrics.main_section(result)]


# The sections that a task may name. Each gives one section or several.
_SECTIONS: dict[str, Callable[[Evaluation], Section | Iterable[Section]]] = {
    "matrix": classes.matrix_sections,
    "threshold": metrics.threshold_section,
    "benefit": benefit.benefit_section,
    "classes": classes.classes_section,
    "labels": label_sets.labels_section,
    "wrong labels": weaknesses.wrong_labels_section,
    "scores": plots.scores_section,
    "bounds": bounds.bounds_section,
    "residuals": plots.errors_section,
    "cutoffs": rankings.cutoffs_section,
    "worst queries": rankings.worst_queries_section,
    "values": values.values_section,
    "tries": values.tries_section,
    "subgroups": weaknesses.subgroup_sections,
    "segments": weaknesses.segments_section,
    "mistakes": weaknesses.mistakes_section,
    "worst rows": weaknesses.worst_rows_section,
}


def detail_sections(result: Evaluation) -> list[Section]:
    sections: list[Section] = []
    for name in TASKS[result.task].sections:
        made = _SECTIONS[name](result)
        sections += [made] if isinstance(made, Section) else made
    return [*sections, metrics.methods_section(result)]
