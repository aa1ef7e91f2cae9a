"""The report on several models, compared on the same rows."""

from math import inf

from assay.base.numbers import SHARE, p_value_text, plain
from assay.base.text import joined, quoted
from assay.catalogue.formula import Terms, term
from assay.catalogue.label_metrics import FLAGGED
from assay.catalogue.steps import formula_lines
from assay.reports.blocks import (
    Block,
    Figure,
    Figures,
    Report,
    Row,
    Section,
    Step,
    Table,
    TableCell,
    Text,
)
from assay.reports.layout import shared
from assay.reports.layout.briefing import asks, comparison_briefing
from assay.reports.layout.metrics import caveats, main_names, training_section
from assay.reports.layout.rankings import cutoffs_section
from assay.reports.layout.steps import metric_step
from assay.reports.layout.values import tries_section
from assay.results.evaluation import Comparison, Evaluation, Pair, notation
from assay.statistics.estimate import Estimate

_FEW_MODELS = 3
_TEST_NAMES = {
    "delong": "DeLong",
    "delong t": "DeLong with Student's t",
    "exact mcnemar": "exact McNemar",
}
_DIRECTIONS = {
    "higher": "Higher is better.",
    "lower": "Lower is better.",
    "zero": "Zero is best.",
    "one": "One is best.",
}


def comparison_report(result: Comparison) -> Report:
    first = result.models[0].evaluation
    steps, guesses = _steps(result), shared.guesses_on_top(result)
    briefing = comparison_briefing(result)
    return Report(
        kind="Model comparison",
        source=shared.file_name(result.origin),
        conclusion=result.conclusion,
        verdict=result.verdict,
        facts=[
            (shared.rows_title(first), shared.rows_text(first.rows)),
            *shared.required_facts(result),
            *shared.class_facts(first),
            *_threshold_facts(result),
            *shared.reading_facts(result.origin, guesses),
        ],
        sections=[
            shared.requirements_section(result),
            _models_section(result),
            _pairs_section(result),
            shared.findings_section(result.findings, result.conclusion),
            training_section(
                {each.name: each.evaluation for each in result.models}, [result.metric]
            ),
            _side_by_side(result),
            _curves_section(result),
            cutoffs_section(result),
            tries_section(result),
            Section("Worked steps", steps, "folded"),
            shared.origin_section(result.origin, *shared.row_accounting(first)),
        ],
        steps=steps,
        guesses=" ".join(guesses),
        briefing=briefing,
        main_figures=("differences",),
    )


def _threshold_facts(result: Comparison) -> list[tuple[str, str]]:
    by_title: dict[str, dict[str, str]] = {}
    for model in result.models:
        for title, text in shared.threshold_facts(model.evaluation):
            by_title.setdefault(title, {})[model.name] = text
    return [
        (title, next(iter(texts.values())))
        if len(set(texts.values())) == 1 and len(texts) == len(result.models)
        else (title, "; ".join(f"{name}: {text}" for name, text in texts.items()))
        for title, texts in by_title.items()
        if title != FLAGGED.title or len(texts) <= _FEW_MODELS
    ]


def _as_compared(model: Evaluation, name: str) -> Estimate:
    return (model.restated.metrics if model.restated else {}).get(name, model.metrics[name])


def _best_first(result: Comparison) -> dict[str, Estimate]:
    estimates = {m.name: _as_compared(m.evaluation, result.metric) for m in result.models}
    ranked = sorted(
        estimates.items(),
        key=lambda item: shared.badness(item[1], result.catalogue[result.metric], inf),
    )
    return dict(ranked)


def _models_section(result: Comparison) -> Section:
    metric, written = result.catalogue[result.metric], notation(result, result.metric)
    first = result.models[0].evaluation
    estimates = _best_first(result)
    restated = first.restated if first.restated and metric.name in first.restated.metrics else None
    baseline = (restated or first).baseline.get(metric.name)
    axis = shared.axis_for(estimates.values(), limits=metric.range)
    narrowed = bool(result.ruled_out) and not result.winner
    rows = [
        Row.of(
            name,
            shared.estimate_cell(estimate, written),
            *(["ruled out" if name in result.ruled_out else "may be best"] if narrowed else []),
            tone="strong" if name == result.winner else "plain",
            span=shared.span(estimate, axis),
        )
        for name, estimate in estimates.items()
    ]
    head = ["Model", metric.title, *(["Standing"] if narrowed else [])]
    table = Table(head, "lrl"[: len(head)], rows, span_column=1)
    note = f"In brackets is the {shared.interval_title(result.confidence)}. "
    note += _DIRECTIONS.get(metric.better, "")
    if baseline is not None:
        shown = written.number(baseline, _as_compared(first, metric.name))
        note += f" The baseline, {(restated or first).baseline_description}, gets {shown}."
    for total in (each for each in result.catalogue.values() if each.total_of == metric.name):
        sums = (
            f"{total.notation().value(_as_compared(m.evaluation, total.name))} for {quoted(m.name)}"
            for m in result.models
        )
        note += f" The {total.in_sentence} is {joined(sums)}."
    if restated:
        note += f" These are at a base rate of {SHARE.exact(restated.prevalence)}."
    notes = [
        note
        for model in result.models
        for note in caveats(
            result, model.evaluation.metrics, [metric.name], f" of {quoted(model.name)}"
        )
    ]
    figure = Figure("models", (table, written), "Each model", "", on_page=False)
    question = [] if result.conclusion.metric == metric.name else [Text(asks(metric))]
    if any(need.metric == metric.name and not need.is_difference for need in result.requirements):
        notes.append(shared.NOT_DECIDING)
    return Section(
        "Each model", [*question, table, Text(note.strip(), quiet=True), *notes, Figures([figure])]
    )


def _pairs_section(result: Comparison) -> Section:
    written = shared.difference_notation(result, result.metric)
    rank = list(_best_first(result)).index
    pairs = sorted(result.pairs, key=lambda pair: sorted((rank(pair.a), rank(pair.b))))
    axis = shared.axis_for((pair.difference for pair in result.pairs), 0.0)
    rows = [
        Row.of(
            f"{pair.a} minus {pair.b}",
            shared.estimate_cell(pair.difference, written),
            p_value_text(pair.p_value, result.confidence),
            pair.winner or "cannot tell",
            span=shared.span(pair.difference, axis, 0.0),
        )
        for pair in pairs
    ]
    head = ["Pair", "Difference", "p-value", "Better"]
    # The terminal keeps to the pairs that hold the leading model.
    brief = max(3, len(result.models) - 1)
    table = Table(
        head,
        "lrrl",
        rows,
        brief,
        span_column=1,
        mark_title="no difference",
        whole=shared.whole_in(result.origin),
    )
    tests = dict.fromkeys(pair.test for pair in result.pairs if pair.p_value is not None)
    tests = dict.fromkeys(_TEST_NAMES.get(test, test) for test in tests)
    method = f"Test: {joined(tests)}." if tests else "No test could be made."
    if len(result.pairs) > 1:
        method += (
            f" The p-values and intervals allow for {len(result.pairs)} comparisons (Holm), except"
            " that a model which beats every other needs no allowance."
        )
    reading = (
        "The models are compared case by case, so a difference can be clear even where their own "
        "intervals overlap. A small p-value means that chance is unlikely to explain it."
    )
    blocks: list[Block] = [table, Text(reading, quiet=True, brief=False), Text(method, quiet=True)]
    if any(need.is_difference for need in result.requirements):
        blocks.append(shared.NOT_DECIDING)
    blocks += shared.a_few(
        [
            Text(f"{pair.a} minus {pair.b} is undefined: {reason}.", quiet=True)
            for pair in result.pairs
            if (reason := pair.difference.undefined)
        ]
    )
    blocks.append(Figures([Figure("differences", (table, written), "", "", on_page=False)]))
    return Section(f"Paired differences in {result.catalogue[result.metric].in_sentence}", blocks)


def _side_by_side(result: Comparison) -> Section:
    """A few models are columns. More would run off the page, so they are rows."""
    models = {model.name: model.evaluation for model in result.models}
    names = main_names(result.models[0].evaluation)
    names = [name for name in names if all(name in each for each in models.values())]
    titles = [result.catalogue[name].title for name in names]

    def cell(model: str, name: str) -> TableCell:
        return shared.estimate_cell(models[model].metrics[name], notation(result, name))

    if len(models) <= _FEW_MODELS:
        head = ["Metric", *models]
        rows = [
            Row.of(title, *(cell(model, name) for model in models))
            for title, name in zip(titles, names, strict=True)
        ]
    else:
        head = ["Model", *titles]
        rows = [Row.of(each, *(cell(each, name) for name in names)) for each in _best_first(result)]
    table, notes = Table(head, "l".ljust(len(head), "r"), rows), _caveats(result, names)
    return Section("Side by side", [table, *shared.a_few(notes)] if names else [], "page")


def _caveats(result: Comparison, names: list[str]) -> list[Text]:
    return [
        note
        for model in result.models
        for note in caveats(result, model.evaluation.metrics, names, f" of {quoted(model.name)}")
    ]


def _curves_section(result: Comparison) -> Section:
    offered = {
        "roc": ("Catches against false alarms (ROC)", "Nearer the top left is better."),
        "precision_recall": ("Precision against recall", "Nearer the top right is better."),
    }
    figures = [
        Figure(name, result, title, caption)
        for name, (title, caption) in offered.items()
        if any(len(model.evaluation.curves.get(name, ())) == 1 for model in result.models)
    ]
    return Section("How the scores behave", [Figures(figures)] if figures else [], "page")


def _steps(result: Comparison) -> list[Block]:
    title = result.catalogue[result.metric].title
    own: list[Block] = [
        metric_step(model.evaluation, result.metric, f"{title} of {quoted(model.name)}")
        for model in result.models
    ]
    if (restated := result.models[0].evaluation.restated) and result.metric in restated.metrics:
        at_rate = (
            f"{plain(float(_as_compared(m.evaluation, result.metric)))} for {quoted(m.name)}"
            for m in result.models
        )
        rate = SHARE.exact(restated.prevalence)
        own.append(Text(f"At a base rate of {rate}, those become {joined(at_rate)}."))
    return [*own, *(_pair_step(result, pair) for pair in result.pairs)]


def _pair_step(result: Comparison, pair: Pair) -> Step:
    values = {m.name: float(_as_compared(m.evaluation, result.metric)) for m in result.models}
    written = shared.difference_notation(result, result.metric).number
    terms = Terms({"a": values[pair.a], "b": values[pair.b]})
    _, *lines = formula_lines(term("a") - term("b"), terms, written)
    return Step(f"{pair.a} minus {pair.b}", [*lines, written(pair.difference.value)])
