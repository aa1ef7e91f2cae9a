"""Tables of one model's metrics."""

from collections.abc import Collection, Iterable, Mapping

from assay.base.numbers import SHARE, at_most, plain, threshold_text
from assay.base.text import joined
from assay.catalogue.label_metrics import ACCURACY, FLAGGED
from assay.catalogue.metric import Shown
from assay.reports.blocks import Block, Row, Section, Table, Text
from assay.reports.layout.shared import NOT_DECIDING, estimate_cell, interval_title
from assay.results.evaluation import Evaluation, Judged, is_exercise, notation, written
from assay.statistics.estimate import Estimate
from assay.tasks.registry import TASKS


def main_names(result: Evaluation) -> list[str]:
    """The metrics that lead, and those that readers look for whichever do."""
    task, usual = TASKS[result.task], []
    for name, estimate in result.metrics.items():
        metric = result.catalogue[name]
        # A square in the millions is a wall of digits that says no more than its root.
        if task.is_main(metric) and not (metric.unit == "squared data" and float(estimate) >= 1e6):
            usual.append(name)
    return list(dict.fromkeys((result.measure, *result.leading, *usual)))


def relevant_names(result: Evaluation) -> list[str]:
    """Every metric but those averages that say nothing new for this task."""
    is_redundant = TASKS[result.task].is_redundant
    asked = {*result.leading, *(need.metric for need in result.requirements)}
    return [n for n in result.metrics if n in asked or not is_redundant(result.catalogue[n])]


def main_section(result: Evaluation) -> Section:
    names = main_names(result)
    head = _head(result)
    bounds = _deciding_bounds(result, names)
    explained = None if is_exercise(result) else result.conclusion.metric
    rows = [
        Row.of(
            *_cells(result, name, bounds.get(name)),
            tone="strong" if name in result.leading else "plain",
            hint="" if name == explained else result.catalogue[name].answers,
        )
        for name in names
    ]
    others = [
        f"{result.catalogue[name].in_sentence} {written(result, name)}"
        for name in relevant_names(result)
        if name not in names and result.catalogue[name].shown & (Shown.ASIDE | Shown.MAIN)
        if result.metrics[name].value is not None
    ]
    blocks: list[Block] = [Table(head, "l".ljust(len(head), "r"), rows)]
    if bounds:
        blocks.append(_two_sided(result, bounds))
    if result.baseline:
        baseline = f"The baseline is {result.baseline_description}.{_beaten(result)}"
        blocks.append(Text(baseline, quiet=True))
    meaning = (
        "The interval is the range in which the true value plausibly lies, "
        "given how many cases were tested."
    )
    blocks.append(Text(meaning, quiet=True, brief=False))
    if others:
        blocks.append(Text(f"Also: {', '.join(others)}.", quiet=True, on_page=False))
    title = "At the base rate of these rows" if result.restated else "How good it is"
    return Section(title, [*blocks, *caveats(result, result.metrics, relevant_names(result))])


def _deciding_bounds(result: Evaluation, names: Iterable[str]) -> dict[str, str]:
    """These take the place of intervals, so that a required metric has one worst case."""
    restated, bounds = result.restated.metrics if result.restated else {}, {}
    for name in (name for name in names if name not in restated):
        estimate, numbers = result.metrics[name], notation(result, name)
        ends: dict[bool, list[float]] = {True: [], False: []}
        for need in result.requirements:
            if need.metric == name and not need.scope and need.bound is not None:
                ends[need.operator.startswith(">") != (need.verdict == "fail")].append(need.bound)
        said = [f"{numbers.number(min(ends[True]), estimate)} or more"] if ends[True] else []
        said += [f"{numbers.number(max(ends[False]), estimate)} or less"] if ends[False] else []
        if said and numbers.interval(estimate):
            bounds[name] = ", ".join(said) + "*"
    return bounds


def _two_sided(result: Evaluation, names: Collection[str]) -> Text:
    intervals = [notation(result, name).interval(result.metrics[name]) for name in names]
    which = f"interval, {intervals[0]}, decides"
    if len(names) > 1:
        titles = (result.catalogue[name].in_sentence for name in names)
        which = (
            f"intervals ({'; '.join(map(' '.join, zip(titles, intervals, strict=True)))}) decide"
        )
    withheld = any(need.withheld_by for need in result.requirements)
    decides = "would decide, but for the doubt" if withheld else "decides"
    return Text(f"* The one-sided bound that {decides}. The two-sided {which} nothing.", quiet=True)


def _beaten(result: Evaluation) -> str:
    p_value = result.baseline_p_value
    if p_value is None or result.costs or result.leading[0] != ACCURACY.name:
        return ""
    p_text = "p < 0.0001" if p_value < 1e-4 else f"p = {plain(p_value, 4 if p_value < 0.01 else 2)}"
    return f" Test of being more accurate: {p_text}."


def _head(result: Evaluation) -> list[str]:
    head = ["Metric", "Model", interval_title(result.confidence)]
    return [*head, "Baseline"] if result.baseline else head


def _cells(result: Evaluation, name: str, bound: str | None = None) -> list[str]:
    estimate, numbers = result.metrics[name], notation(result, name)
    cells = [result.catalogue[name].title, numbers.value(estimate)]
    cells.append(bound or numbers.interval(estimate))
    if result.baseline:
        idle = result.baseline.get(name)
        cells.append("n/a" if idle is None else numbers.number(idle, estimate))
    return cells


def caveats(
    result: Judged, estimates: Mapping[str, Estimate], names: Iterable[str], whose: str = ""
) -> list[Text]:
    """Why values are undefined, and how far off those read from binned data may be."""
    undefined: dict[str, list[str]] = {}
    notes = []
    for name in names:
        estimate, title = estimates[name], result.catalogue[name].title
        if estimate.undefined:
            undefined.setdefault(estimate.undefined.rstrip("."), []).append(title)
        elif estimate.error_bound:
            within = at_most(estimate.error_bound)
            notes.append(f"{title}{whose} is read from binned data, to within {within}.")
    reasons = [
        f"{joined(titles)}{whose} {'is' if len(titles) == 1 else 'are'} undefined: {reason}."
        for reason, titles in undefined.items()
    ]
    return [Text(note, quiet=True) for note in (*reasons, *notes)]


def methods_section(result: Evaluation) -> Section:
    head, main = _head(result), main_names(result)
    rows = [
        Row.of(
            *_cells(result, name),
            result[name].method or "",
            hint="" if name in main else result.catalogue[name].answers,
        )
        for name in relevant_names(result)
    ]
    blocks: list[Block] = [
        Table([*head, "Method"], "l".ljust(len(head), "r") + "l", rows),
        *([NOT_DECIDING] if result.requirements else []),
    ]
    return Section("Every metric, with the method of its interval", blocks, "folded")


def threshold_section(result: Evaluation) -> Section:
    if (choice := result.threshold_choice) is None or result.threshold is None:
        return Section("", [])
    rows = []
    for name in (*main_names(result), FLAGGED.name):
        # What a base rate moves would be told here at another rate than the choice was made for.
        if name in choice.at_default and not (result.restated and name in result.restated.metrics):
            now, numbers = result.metrics[name], notation(result, name)
            change = numbers.difference().number(choice.gain.get(name), now)
            before = numbers.number(choice.at_default[name].value, now)
            rows.append(Row.of(result.catalogue[name].title, before, numbers.value(now), change))
    chosen = "Honest estimate" if choice.cross_fitted else f"At {threshold_text(result.threshold)}"
    head = ["Metric", "At 0.5", chosen, "Change"]
    table = [Table(head, "lrrr", rows)] if rows else []
    return Section("The chosen threshold", [Text(choice.explanation), *table])


def training_section(models: Mapping[str, Evaluation], names: Iterable[str]) -> Section:
    """`models` are by name, which a lone one need not have."""
    rows = [
        Row.of(
            f"{model.catalogue[name].title} of {title}" if title else model.catalogue[name].title,
            *(estimate_cell(each[name], notation(model, name)) for each in (seen, model.metrics)),
        )
        for name in names
        for title, model in models.items()
        if name in (seen := model.training or {})
    ]
    note = Text("Trust the unseen rows. A wide gap means that it learned its rows by heart.", True)
    table = Table(["Metric", "Training rows", "Unseen rows"], "lrr", rows)
    return Section("Training against unseen rows", [table, note] if rows else [])


def restated_estimates(result: Evaluation) -> dict[str, Estimate]:
    asked = {*result.leading, *(need.metric for need in result.requirements)}
    return {
        name: estimate
        for name, estimate in (result.restated.metrics if result.restated else {}).items()
        if name in asked or Shown.RESTATED in result.catalogue[name].shown
    }


def restated_section(result: Evaluation) -> Section:
    if (restated := result.restated) is None:
        return Section("", [])
    shown = restated_estimates(result)
    rows = [
        Row.of(
            result.catalogue[name].title,
            estimate_cell(estimate, notation(result, name)),
            "n/a"
            if (idle := restated.baseline.get(name)) is None
            else notation(result, name).number(idle, estimate),
            notation(result, name).value(result.metrics[name]) if name in result.metrics else "",
        )
        for name, estimate in shown.items()
    ]
    rate = SHARE.exact(restated.prevalence)
    table = Table(["Metric", f"At {rate}", "Baseline", "In this data"], "lrrr", rows)
    baseline = Text(f"The baseline at {rate} is {restated.baseline_description}.", quiet=True)
    notes = [baseline, *caveats(result, shown, shown)]
    if any(need.metric in shown for need in result.requirements):
        notes.append(NOT_DECIDING)
    return Section(f"If {rate} of cases were positive", [table, *notes])
