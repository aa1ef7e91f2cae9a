"""A model's log, from tables or from summaries, as its periods in order."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Floats, Hashes
from assay.base.container import is_container
from assay.base.errors import InputError
from assay.base.labels import Label, natural_order
from assay.base.messages import Message
from assay.base.text import shared_start
from assay.evaluation.evaluate import read
from assay.evaluation.evaluator import Evaluator, merged_files
from assay.results.evaluation import Evaluation
from assay.streaming.plan import InputFacts, Plan, Planner
from assay.streaming.request import request_of
from assay.streaming.run import Dataset, Run
from assay.streaming.subgroups import Levels
from assay.summaries.rows import Predictions
from assay.summaries.summary import Summary
from assay.tables import Batch, File, Request, Values, as_locations, find_distinct_files


class Arrivals(NamedTuple):
    """What the model said of some of a period's rows. Each stands for `weights` of them."""

    said: Predictions
    labels: tuple[Label, ...]
    weights: Floats
    clusters: Hashes | None
    labelled: bool


@dataclass(frozen=True)
class LoggedPeriod:
    name: Label
    # Of the rows that have labels, if any has.
    summary: Summary | None
    pending: int
    arrivals: tuple[Arrivals, ...]
    # Of the rows that were dropped, where it is known that they were this period's.
    dropped: float = 0.0

    @property
    def rows(self) -> int:
        return self.summary.rows if self.summary else 0


class LogPart(NamedTuple):
    """Some of the log. It has no dataset until a row has a label."""

    run: Run
    request: Request
    dataset: Dataset | None


def summary_files(data: Any) -> list[File]:
    """Empty unless the data is saved summaries: files, a glob of them, or their folder."""
    paths = [os.path.expanduser(x) for x in as_locations(data) if isinstance(x, str | os.PathLike)]
    within = [os.path.join(glob.escape(path), "*.summary") for path in paths]
    paths = [own if glob.glob(own) else path for own, path in zip(within, paths, strict=True)]
    if not paths or "-" in paths or any("://" in path for path in paths):
        return []
    files = find_distinct_files(paths)
    return files if os.path.isfile(files[0].path) and is_container(files[0].start()) else []


def read_log(
    data: Any, keywords: Mapping[str, Any], reference: Evaluation | None
) -> Iterator[LogPart]:
    """One reading if the rows have times. Else one for each file, which is then a period."""
    if isinstance(data, Evaluator):
        yield _summarised(data, keywords)
    elif files := summary_files(data):
        first = Evaluator.load(files[0].path)._run.columns
        timed = first is not None and first.periods is not None
        for group in [files] if timed else [[file] for file in files]:
            reading = _summarised(merged_files(group, {}), keywords)
            yield reading._replace(run=replace(reading.run, sources=(group[0].name,)))
    elif keywords.get("time") is not None:
        yield _of_table(data, keywords, reference)
    elif as_locations(data) and len(files := find_distinct_files(as_locations(data))) > 1:
        if keywords.get("truth_file") is not None:
            raise InputError(Message("With {--truth-file}, name the column of dates as {--time}."))
        yield from (_of_table(file.path, {**keywords, "every": None}, reference) for file in files)
    else:
        raise InputError(
            Message("Name the column of dates with {--time}, or give a file a period.")
        )


def _of_table(data: Any, keywords: Mapping[str, Any], reference: Evaluation | None) -> LogPart:
    request = replace(request_of(keywords, data=data), awaits_labels=True)
    if reference is not None and request.score_map is None:
        request = replace(request, score_map=reference.recalibration)
    run = read(data, request)
    unlabelled = run.accumulated.dropped.pending and not run.accumulated.rows
    return LogPart(run, request, None if unlabelled else run.dataset(request))


def _summarised(evaluator: Evaluator, keywords: Mapping[str, Any]) -> LogPart:
    run = evaluator._run
    periods, every = run.columns and run.columns.periods, keywords.get("every")
    if keywords.get("time") is not None and not periods:
        raise InputError(Message("These rows were summarised without {--time}. Leave it out."))
    if periods and periods.every and every and periods.every != every.lower():
        raise InputError(
            Message("These rows were summarised by {own}. Leave out {--every}.", own=periods.every)
        )
    if run.accumulated.dropped.pending and not run.accumulated.rows:
        return LogPart(run, run.request(), None)
    names = ("task", "positive", "threshold", "cost", "beta", "better", "level", "metric", "seed")
    decisions = {name: keywords[name] for name in names if keywords.get(name) is not None}
    dataset, request = evaluator._dataset({**decisions, "require": None, "sequential": None})
    return LogPart(run, request, dataset)


def periods_in(readings: Sequence[LogPart], labels: Sequence[Label]) -> list[LoggedPeriod]:
    """`labels` are the reference's."""
    paths = [each.run.sources[0] if each.run.sources else "" for each in readings]
    # `commonpath` would spoil the two slashes of a URL.
    folder = os.path.dirname("".join(shared_start(paths)))
    by_name = {
        period.name: period
        for at, (reading, path) in enumerate(zip(readings, paths, strict=True))
        for period in _periods(reading, path.removeprefix(folder).lstrip("/\\"), at, labels)
    }
    return [by_name[name] for name in natural_order(by_name)]


def _periods(
    reading: LogPart, file: str, salt: int, labels: Sequence[Label]
) -> Iterator[LoggedPeriod]:
    run, _, dataset = reading
    assert run.columns is not None
    periods, dropped = run.columns.periods, run.accumulated.dropped
    totals, pending = dataset and dataset.totals, dropped.pending
    summaries: Mapping[Any, Summary] = {}
    arrivals: dict[Any, list[Arrivals]] = {}
    if totals:
        summaries = totals.groups[periods.column] if periods else {None: totals.whole}
        rows = totals.sample
        column = next((by for by in rows.by if periods and by.name == periods.column), None)
        whole = _arrivals(rows.models[0], rows.labels, rows, len(rows) / totals.whole.rows, True)
        _add_by_period(arrivals, whole, column)
    plan = dataset.plan if dataset else _plan_without_labels(reading, labels)
    for batch in pending.sample if plan else ():
        assert plan is not None
        classes = (*dict.fromkeys((*plan.meaning.labels, *_predicted_classes(batch, plan))),)
        said = replace(plan, meaning=replace(plan.meaning, labels=classes)).predictions(batch)[0]
        whole = _arrivals(said, classes, batch, pending.share, False)
        _add_by_period(arrivals, whole, batch.by[0] if batch.by else None)
    for name in dict.fromkeys([*summaries, *pending.rows]):
        summary = summaries.get(name)
        if summary is not None and len(labels) == len(summary.labels) == 2:
            # A period with one class has only a made-up name for the other.
            summary = replace(summary, labels=(summary.labels[0], labels[1]))
        yield LoggedPeriod(
            file if name is None else name,
            summary and summary.apart(salt),
            pending.rows.get(name, 0),
            tuple(arrivals.get(name, ())),
            0.0 if periods else sum(dropped.weights.values()),
        )


def _predicted_classes(batch: Batch, plan: Plan) -> list[Label]:
    """Pending rows may be put in a class that no labelled row has shown yet."""
    pred = batch.outputs[0].pred
    if pred is None or len(plan.meaning.labels) <= 2:
        return []
    return [label for label in pred.labels if label is not None]


def _plan_without_labels(reading: LogPart, labels: Sequence[Label]) -> Plan | None:
    """With the reference's classes dealt out in place of the truth, to read the outputs alone."""
    run, request, _ = reading
    assert run.columns is not None
    facts = None
    for batch in run.accumulated.dropped.pending.sample:
        turns = np.arange(len(batch.row_numbers))
        codes, numbers = (
            (turns % len(labels), None) if labels else (None, np.asarray(turns + 0.5, np.float64))
        )
        truth = Values(run.columns.truth, tuple(labels), codes, numbers)
        facts = InputFacts.of(replace(batch, truth=truth, by=())).merge(facts)
    return Planner(replace(run.columns, by=(), truth_guessed=False), request).attempt(facts)


def _arrivals(
    said: Predictions, labels: tuple[Label, ...], rows: Any, share: float, labelled: bool
) -> Arrivals:
    weights = np.ones(len(rows.row_numbers)) if rows.weights is None else rows.weights
    return Arrivals(said, labels, weights / share, rows.clusters, labelled)


def _add_by_period(found: dict[Any, list[Arrivals]], rows: Arrivals, column: Values | None) -> None:
    for name, index in Levels.of(column, None).groups() if column else [(None, None)]:
        part = rows
        if index is not None:
            clusters = None if rows.clusters is None else rows.clusters[index]
            part = rows._replace(
                said=rows.said.take(index), weights=rows.weights[index], clusters=clusters
            )
        found.setdefault(name, []).append(part)
