"""The report on a k-NN fit."""

from dataclasses import replace

from assay.base.findings import gravest_first
from assay.base.numbers import count, counted
from assay.base.text import quoted, some_of
from assay.catalogue.registry import METRICS
from assay.knn.results import Fit, KCurve
from assay.reports.blocks import Block, Briefing, Figure, Figures, Report, Row, Section, Table, Text
from assay.reports.layout import shared
from assay.reports.layout.briefing import briefing
from assay.reports.layout.evaluation import detail_sections, summary_sections
from assay.reports.layout.steps import worked_steps
from assay.results.records import Origin

_MOST_COLUMNS = 100


def fit_report(fit: Fit) -> Report:
    evaluation = fit.evaluation
    steps = [] if evaluation is None else worked_steps(evaluation)
    findings = (*fit.findings, *(evaluation.findings if evaluation else ()))
    summary, details, accounting, source = [], [], [], shared.file_name(fit.origin)
    if evaluation is not None:
        summary = summary_sections(evaluation)
        details, accounting = detail_sections(evaluation), shared.row_accounting(evaluation)
        heading = _tested_rows(fit)
        details = [replace(x, blocks=shared.naming_rows(x.blocks, heading)) for x in details]
        steps = shared.naming_rows(steps, heading)
        if test := _test_origin(fit):
            source = f"trained on {fit.origin.source}, tested on {test.source}"
            source = source if fit.origin.sha256 or test.sha256 else None
            named = [("Test input", test.source or ""), ("Test SHA-256", test.sha256 or "")]
            accounting = [*named, *((f"Test {name.lower()}", n) for name, n in accounting)]
    return Report(
        kind="k-nearest neighbours: fit",
        source=source,
        conclusion=fit.conclusion,
        verdict=fit.verdict,
        facts=_facts(fit),
        sections=[
            shared.requirements_section(fit),
            *summary,
            shared.findings_section(gravest_first(findings), fit.conclusion),
            _model_section(fit),
            *details,
            _candidates_section(fit),
            _columns_section(fit),
            Section("Worked steps", steps, "folded"),
            shared.origin_section(fit.origin, *accounting),
        ],
        steps=steps,
        briefing=briefing(evaluation) if evaluation else Briefing(),
        main_figures=("k", "regions", "predicted", "confusion"),
    )


def _test_origin(fit: Fit) -> Origin | None:
    tested = fit.validation is not None and fit.validation.method == "test"
    return fit.evaluation.origin if fit.evaluation and tested else None


def _tested_rows(fit: Fit) -> str:
    """The heading over the numbers of the rows that were predicted."""
    test = _test_origin(fit)
    name = shared.file_name(test or fit.origin)
    return f"Row of {name}" if name else "Test row" if test else "Training row"


def _facts(fit: Fit) -> list[tuple[str, str]]:
    facts = [] if fit.target is None else [("Target", fit.target)]
    used = counted(sum(column.weight > 0 for column in fit.columns), "column")
    file = f", from {fit.origin.source}" if fit.origin.sha256 else ""
    facts.append(("Trained on", f"{counted(fit.rows, 'row')}, {used}{file}"))
    if fit.left_out:
        facts.append(("Left out", some_of([quoted(column.name) for column in fit.left_out])))
    if fit.cleaned:
        facts.append(("Cleaned", f"{counted(len(fit.cleaned), 'suspect row')} left out"))
    notes = [] if fit.validation is None else [fit.validation.description]
    if (evaluation := fit.evaluation) is not None:
        test = _test_origin(fit)
        file = f", from {test.source}" if test and test.sha256 else ""
        facts.append(("Rows tested", shared.rows_text(evaluation.rows) + file))
        facts += shared.class_facts(evaluation) + shared.threshold_facts(
            evaluation, said_above=True
        )
        facts += shared.required_facts(fit)
        notes += evaluation.origin.notes
    return facts + shared.note_facts(fit.origin, *notes)


def _model_section(fit: Fit) -> Section:
    rows = [Row.of(choice.name, choice.value, choice.reason) for choice in fit.choices]
    figures = [] if fit.curve is None or len(fit.curve.ks) < 2 else [_curve(fit, fit.curve)]
    if fit.map_regions is not None:
        caption = "The shade is what the model predicts at each spot. The marks are training rows."
        figures.append(Figure("regions", fit, "What it predicts where", caption))
    return Section("The model", [Table(["Setting", "Value", "Why"], "lll", rows), Figures(figures)])


def _curve(fit: Fit, curve: KCurve) -> Figure:
    caption = (
        "Each training row is predicted from all the others. Too few neighbours follow noise; too "
        f"many blur real differences. {'Higher' if curve.higher_is_better else 'Lower'} is better."
    )
    return Figure("k", fit, "How many neighbours to ask", caption)


def _candidates_section(fit: Fit) -> Section:
    if not fit.candidates or fit.curve is None:
        return Section("", [])
    metric, written = METRICS[fit.curve.metric], METRICS[fit.curve.metric].notation()
    rows = [
        Row.of(
            f"{candidate.description} (chosen)" if candidate.chosen else candidate.description,
            f"{candidate.k}{'*' if candidate.sample else ''}",
            candidate.vote,
            written.number(candidate.value),
            tone="strong" if candidate.chosen else "plain",
        )
        for candidate in fit.candidates
    ]
    note = f"These values of {metric.in_sentence} guided the choice, and so flatter the one chosen."
    if sample := max(candidate.sample or 0 for candidate in fit.candidates):
        note += (
            f" * Tried among {count(sample)} of the rows, so its k and value cannot be set against "
            "those of a line with no star."
        )
    table = Table(["Way of measuring nearness", "k", "Vote", metric.title], "lrlr", rows)
    return Section("What else was tried", [table, Text(note, quiet=True)], "folded")


def _columns_section(fit: Fit) -> Section:
    rows = [
        Row.of(
            column.name,
            column.kind + (f" ({count(column.categories)} values)" if column.categories else ""),
            count(column.blanks),
            f"{column.weight:.2f}",
            tone="plain" if column.weight else "thin",
        )
        for column in sorted(fit.columns, key=lambda column: -column.weight)[:_MOST_COLUMNS]
    ]
    head = ["Column", "Kind", "Blanks", "Weight"]
    blocks: list[Block] = [Table(head, "llrr", rows, unlisted=len(fit.columns) - len(rows))]
    if fit.left_out:
        rows = [Row.of(column.name, column.reason) for column in fit.left_out[:_MOST_COLUMNS]]
        blocks.append(
            Table(["Left out", "Why"], "ll", rows, unlisted=len(fit.left_out) - len(rows))
        )
    return Section("The columns", blocks, "folded")
