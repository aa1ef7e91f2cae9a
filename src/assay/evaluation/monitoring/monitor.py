"""`assay.monitor`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from assay.base.errors import InputError, message_of
from assay.base.findings import Conclusion, gravest_first
from assay.base.forks import never_hangs
from assay.base.messages import Message
from assay.catalogue.metric import Metric
from assay.catalogue.selectors import Selector
from assay.evaluation.counts import PLAIN_NAMES
from assay.evaluation.evaluate import evaluate, evaluation_of
from assay.evaluation.evaluator import Evaluator, merged_files
from assay.evaluation.monitoring import wording
from assay.evaluation.monitoring.log import (
    LoggedPeriod,
    LogPart,
    periods_in,
    read_log,
    summary_files,
)
from assay.evaluation.monitoring.outputs import WatchedOutputs
from assay.evaluation.monitoring.watching import Watcher, selector_of, sides_of
from assay.options.declaration import AUTO, checked_keywords
from assay.options.evaluation import PERIODS_A_YEAR, Options, saved_as
from assay.options.workflow import Watching, options_of
from assay.results.evaluation import Evaluation
from assay.results.monitoring import Monitoring, Period, Shift
from assay.results.records import Origin
from assay.results.rule import Rule
from assay.statistics.changes import Change, FalseAlarms, Series
from assay.statistics.constants import FULL_PERIOD, PENDING_TO_WATCH
from assay.streaming.request import is_named

_USUAL_PERIOD = "week"
_OF_THE_LOG = ("time", "every", "truth_file")
_RECENT = 8


@never_hangs
def monitor(
    data: Any = None,
    *,
    time: Any = None,
    every: str | None = None,
    metric: str | Iterable[str] | None = None,
    reference: Any = None,
    tolerance: float | str = 0.0,
    false_alarms: float | str = 0.05,
    **options: Any,
) -> Monitoring:
    """Say whether a model has got worse than its reference, and since when.

    Args:
        data: Its predictions: a file, folder, glob or frame. Or summary files, or an `Evaluator`.
            A blank truth, or an id that `truth_file` lacks, is a label that is pending.
        time: When each row arose. Without it, each file is a period.
        every: "hour", "day", "week" (the default), "month", "quarter" or "year".
        metric: What to watch, such as "recall" or "recall[spam]". By default, what leads a report.
        reference: What it was signed off on: predictions, a summary or an `Evaluation`. Without
            it, the first period.
        tolerance: A change that is too small to matter, in the metric's units.
        false_alarms: The chance of an alarm in a year with no change, however often this is run.
        options: Those of `evaluate` that read the rows, such as `truth`, `cluster` and `rule`.

    >>> import assay
    >>> log = {"week": [1] * 500 + [2] * 500, "truth": [1, 0] * 500,
    ...        "pred": [1, 0] * 450 + [0] * 100}
    >>> assay.monitor(log, time="week", metric="recall").alarm
    2
    """
    own = {"reference": reference, "tolerance": tolerance, "false_alarms": false_alarms}
    watching = Watching.of(own)
    given = {**options, "time": time, "every": every, "metric": metric}
    keywords = checked_keywords(given, options_of("monitor"))
    if keywords.get("threshold") == AUTO:
        raise InputError(Message("Watch the threshold that is in use: a number, or a {--rule}."))
    selectors = [selector_of(text) for text in dict.fromkeys(keywords.pop("metric", ()))]
    keywords["metric"] = [each.metric.name for each in selectors if each.metric and not each.label]
    if keywords.get("rule") is not None:
        keywords["rule"] = replace(Rule._of(keywords["rule"]), evidence={"requirements": []})
    base = None if reference is None else _reference(reference, keywords)
    if base is not None:
        keywords |= _read_like(base, keywords)
    if time is not None and not (isinstance(data, Evaluator) or summary_files(data)):
        keywords.setdefault("every", _USUAL_PERIOD)
    readings = list(read_log(data, keywords, base))
    notes: list[str] = []
    periods = periods_in(readings, base.labels if base else ())
    if base is None:
        base, periods = _first_period(readings, periods), periods[1:]
        notes.append(Message("With no {--reference}, the first period was taken as that."))
    _check_alike(base, readings)
    selectors = selectors or [selector_of(base.leading[0])]
    settled = readings[0].run.columns and readings[0].run.columns.periods
    every = (settled and settled.every) or keywords.get("every") or _USUAL_PERIOD
    watcher = Watcher(base, periods, _judging(base, readings[0].request))
    in_percent = str(tolerance).rstrip().endswith("%")
    metrics = {each: watcher.metric(each, watching.tolerance, in_percent) for each in selectors}
    result, least_seen = _watched(watcher, metrics, watching, every)
    result = replace(result, origin=_origin(readings, notes))
    return replace(
        result,
        conclusion=wording.conclusion_of(result, least_seen),
        findings=gravest_first(wording.findings_of(result, readings)),
    )


def _reference(given: Any, keywords: Mapping[str, Any]) -> Evaluation:
    if isinstance(given, Evaluation):
        return given
    columns = saved_as("column")
    shared = {
        name: value
        for name, value in keywords.items()
        if name not in _OF_THE_LOG and (name not in columns or is_named(name, value))
    }
    if keywords.get("truth_file") is not None:
        shared.pop("id", None)
    try:
        if files := summary_files(given):
            given = merged_files(files, {})
        if not isinstance(given, Evaluator):
            return evaluate(given, **shared)
        return given.result(**{n: shared[n] for n in saved_as("decision") if n in shared})
    except InputError as error:
        raise InputError("In the reference: " + message_of(error)) from error


def _read_like(reference: Evaluation, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """What the reference settled holds for the log too."""
    constants = reference.evidence[0].settings.constants
    own = {
        "task": reference.task,
        "positive": reference.positive if _names_classes(reference) else None,
        "threshold": reference.threshold,
        "cost": reference.costs,
        "level": reference.level,
        "beta": constants.get("beta"),
    }
    if keywords.get("threshold", reference.threshold) != reference.threshold:
        raise InputError(Message("The reference was judged at another {--threshold}. Use one."))
    return {name: value for name, value in own.items() if value is not None}


def _first_period(readings: Sequence[LogPart], periods: Sequence[LoggedPeriod]) -> Evaluation:
    first, (_, request, dataset) = periods[0], readings[0]
    if first.summary is None or first.pending or len(periods) < 2 or dataset is None:
        raise InputError(
            Message("Give a {--reference}, or two periods of which the first has all its labels.")
        )
    assert dataset.totals is not None
    if dataset.periods is None:
        return evaluation_of(dataset, request)
    rows = dataset.totals.sample
    (column,) = (each for each in rows.by if each.name == dataset.periods.column)
    own = rows.take(np.flatnonzero(column.codes == column.labels.index(first.name)))
    # Its kept rows may be a sample, but its summary is of them all.
    return evaluation_of(replace(dataset.of_rows(own), summary=first.summary), request)


def _check_alike(reference: Evaluation, readings: Sequence[LogPart]) -> None:
    def curve(of: Any) -> Any:
        return of if of is not None and (of.coefficients or of.scores) else None

    for dataset in (each.dataset for each in readings if each.dataset and each.dataset.plan):
        assert dataset.plan is not None
        if curve(dataset.plan.score_map) != curve(reference.recalibration):
            raise InputError(Message("Read the reference and the log under the same {--rule}."))
        meaning, named = dataset.meaning, _names_classes(reference)
        if meaning.positive != reference.positive if named else meaning.positive_guessed:
            raise InputError(Message("Say which class is positive, with {--positive}."))


def _names_classes(reference: Evaluation) -> bool:
    """Bare counts do not."""
    return reference.scored_rows is not None or reference.labels != PLAIN_NAMES


def _judging(reference: Evaluation, request: Options) -> Options:
    """The metrics take the same prices, direction and level in every period."""
    taken = {name: getattr(request, name) for name in ("cost", "beta", "level", "better", "seed")}
    return Options(**taken, confidence=reference.confidence, threshold=reference.threshold)


def _watched(
    watcher: Watcher, selected: Mapping[Selector, Series], watching: Watching, every: str
) -> tuple[Monitoring, float | None]:
    reference, periods = watcher.reference, watcher.periods
    metrics = {_name(each): series for each, series in selected.items()}
    catalogue = {_name(each): _titled(each, series) for each, series in selected.items()}
    shown = WatchedOutputs(reference).metrics()
    found = {name: watcher.output(name) for name in shown if name not in metrics}
    outputs = {name: series for name, series in found.items() if series}
    sizes = [each.rows + each.pending for each in periods]
    filling = len(sizes) > 1 and sizes[-1] < FULL_PERIOD * float(np.median(sizes[-_RECENT:-1]))
    allowed = FalseAlarms(watching.false_alarms, PERIODS_A_YEAR[every])
    waiting = [at for at, p in enumerate(periods) if p.pending >= PENDING_TO_WATCH * sizes[at]]

    def shifts(watched: Mapping[str, Series], ends: Sequence[int]) -> tuple[Shift, ...]:
        own = allowed.shared(len(watched))
        changes = {
            name: series.first_change(sides_of(catalogue[name]), own, ends, filling)
            for name, series in watched.items()
        }
        rung = sorted(((each, name) for name, each in changes.items() if each), key=lambda x: x[0])
        return tuple(_shift(name, watched[name], change, periods) for change, name in rung)

    def estimates(watched: Mapping[str, Series], at: int) -> dict[str, Any]:
        return {name: own for name, series in watched.items() if (own := series.estimates[at])}

    catalogue = shown | catalogue
    own = [
        {n: each.reference.estimate() for n, each in part.items()} for part in (metrics, outputs)
    ]
    result = Monitoring(
        conclusion=Conclusion("", "", ""),
        origin=Origin(),
        findings=(),
        reference=Period(reference.origin.source or "the counts", reference.rows.used, 0, *own),
        periods=tuple(
            Period(p.name, p.rows, p.pending, estimates(metrics, at), estimates(outputs, at))
            for at, p in enumerate(periods)
        ),
        alarms=shifts(metrics, range(len(periods))),
        drifts=shifts(outputs, waiting),
        every=every,
        tolerance=watching.tolerance,
        false_alarms=watching.false_alarms,
        confidence=reference.confidence,
        catalogue=catalogue,
    )
    first = next(iter(metrics.values()))
    return result, first.least_seen(allowed.shared(len(metrics)), wording.PERIODS_AHEAD)


def _name(selector: Selector) -> str:
    assert selector.metric is not None
    return selector.metric.name + (f"[{selector.label}]" if selector.label else "")


def _titled(selector: Selector, series: Series) -> Metric:
    metric = series.reference.metric
    if selector.label is None:
        return metric
    of = f" of {selector.label!r}"
    return replace(metric, title=metric.title + of, noun=metric.in_sentence + of)


def _shift(name: str, series: Series, change: Change, periods: Sequence[LoggedPeriod]) -> Shift:
    run = series.pooled(range(change.since, change.last + 1))
    assert run is not None
    alarm, since, until = (periods[at].name for at in change[:3])
    return Shift(name, alarm, since, until, series.reference.estimate(), run.estimate())


def _origin(readings: Sequence[LogPart], notes: Sequence[str]) -> Origin:
    run, request, dataset = next((each for each in readings if each.dataset), readings[0])
    origin = dataset.origin if dataset else Origin(run.sources[0], run.sha256, seed=request.seed)
    if len(readings) > 1:
        origin = replace(origin, source=f"{len(readings):,} files", sha256=None)
        notes = [*notes, "Each file is one period, in the order of their names."]
    return replace(origin, notes=(*origin.notes, *notes))
