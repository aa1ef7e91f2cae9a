"""The report on a k-NN fit."""

from assay.base.findings import gravest_first
from assay.base.numbers import count, counted
from assay.base.text import quoted, some_of
from assay.catalogue.registry import METRICS
from assay.knn.results import Fit, KCurve
from assay.reports.blocks import Block, Briefing, Figure, Figures, Report, Row, Section, Table, Text
from assay.reports.layout import metrics, shared
from assay.reports.layout.briefing import briefing
from assay.reports.layout.evaluation import detail_sections
from assay.reports.layout.frequencies import frequencies_section
from assay.reports.layout.steps import worked_steps

_MOST_COLUMNS = 100


def fit_report(fit: Fit) -> Report:
    evaluation = fit.evaluation
    steps = [] if evaluation is None else worked_steps(evaluation)
    findings = (*fit.findings, *(evaluation.findings if evaluation else ()))
    summary, details, accounting = [], [], []
    if evaluation is not None:
        summary = [frequencies_section(evaluation), metrics.main_section(evaluation)]
        details, accounting = detail_sections(evaluation), shared.row_accounting(evaluation)
    return Report(
        kind="k-nearest neighbours: fit",
        source=shared.file_name(fit.origin),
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


def _facts(fit: Fit) -> list[tuple[str, str]]:
    facts = [] if fit.target is None else [("Target", fit.target)]
    used = counted(sum(column.weight > 0 for column in fit.columns), "column")
    facts.append(("Trained on", f"{counted(fit.rows, 'row')}, {used}"))
    if fit.left_out:
        facts.append(("Left out", some_of([quoted(column.name) for column in fit.left_out])))
    if fit.cleaned:
        facts.append(("Cleaned", f"{counted(len(fit.cleaned), 'suspect row')} left out"))
    notes = [] if fit.validation is None else [fit.validation.description]
    if (evaluation := fit.evaluation) is not None:
        facts.append(("Rows tested", shared.rows_text(evaluation.rows)))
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
            str(candidate.k),
            candidate.vote,
            written.number(candidate.value),
            tone="strong" if candidate.chosen else "plain",
        )
        for candidate in fit.candidates
    ]
    note = f"These values of {metric.in_sentence} guided the choice, and so flatter the one chosen."
    table = Table(["Way of measuring nearness", "Best k", "Vote", metric.title], "lrlr", rows)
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
