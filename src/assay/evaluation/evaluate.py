"""`assay.evaluate`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from assay.base.errors import InputError
from assay.base.forks import never_hangs
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.text import listing
from assay.distributed.choice import executor_for
from assay.evaluation.assess import assess
from assay.evaluation.calibrating import calibrated
from assay.evaluation.rejudging import LeakedRows, rereading, scrutinised
from assay.options.evaluation import saved_as
from assay.results.evaluation import Evaluation
from assay.results.records import Origin
from assay.streaming.accumulator import Accumulator
from assay.streaming.outputs import check_not_input
from assay.streaming.request import is_named, plain_settings, request_of
from assay.streaming.run import Dataset, Run
from assay.streaming.summary_file import write_run
from assay.summaries.summary import Summary
from assay.tables import Batch, Columns, Request, ScoreColumn


@never_hangs
def evaluate(
    data: Any = None,
    *,
    truth: Any = None,
    pred: Any = None,
    score: Any = None,
    logits: Any = None,
    labels: Any = None,
    score_of: str | None = None,
    value: Any = None,
    lower: Any = None,
    upper: Any = None,
    level: float | str | None = None,
    query: Any = None,
    item: Any = None,
    metric: str | Iterable[str] | None = None,
    task: str | None = None,
    positive: Label | None = None,
    threshold: float | str | None = None,
    calibrate: str | None = None,
    rule: Any = None,
    truth_file: Any = None,
    by_position: bool = False,
    id: Any = None,
    weight: Any = None,
    weight_kind: str = "sampling",
    cluster: Any = None,
    fold: Any = None,
    by: Any = None,
    time: Any = None,
    every: str | None = None,
    require: str | Iterable[str] | None = None,
    accept: str | Iterable[str] | None = None,
    cost: str | Mapping[str, float] | None = None,
    beta: float | None = None,
    prevalence: float | str | None = None,
    worse: str | None = None,
    better: str | None = None,
    baseline: float | str | None = None,
    find_weak: bool = False,
    train_predictions: Any = None,
    confidence: float = 0.95,
    interval: str | None = None,
    sequential: bool = False,
    drop_missing: bool = False,
    encoding: str = "utf-8",
    sheet: str | None = None,
    no_header: bool = False,
    missing: str | float | Iterable[str | float] | None = None,
    seed: int = 0,
    scheduler: Any = None,
    save_summary: str | os.PathLike[str] | None = None,
    save_rule: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """Measure a model's predictions, with intervals, advice and, if asked, a verdict.

    Args:
        data: A file, glob, folder or frame. Leave it out to give the columns as arrays.
        truth: The true values, as a column name or an array. Found by its usual names if left out.
        pred: The predicted classes or numbers, likewise.
        score: Scores or probabilities: one column for two classes, or one for each class.
            A column of lists counts as several.
        logits: Raw outputs in place of `score`. They go through a softmax, or a sigmoid if one.
        labels: The classes in the order of the scores. They also name the codes 0, 1, 2 and so on.
        score_of: "predicted" where the score is the confidence in each prediction, or "positive".
        value: A number for each row, in place of those three. Its mean is judged.
        metric: Metrics to measure too and to lead with, such as "pass@5" or "calibration_slope".
        lower: The lower bound of each row's prediction interval, with or without `pred`.
        upper: Its upper bound.
        level: The share of values that those bounds are meant to hold, such as 0.9.
        query: For rankings, what each row is a result for, such as a search or a user.
        item: What was ranked. `score` orders a query's items, and `truth` is their relevance.
        task: "binary", "multiclass", "multilabel", "regression", "value" or "ranking", if not the
            inferred one. "multilabel" is for a set of labels in each row, and is never inferred.
        positive: The class that precision and recall speak of.
        threshold: Scores at or above it are positive; "auto" chooses it.
        calibrate: First turn the scores into probabilities: "auto", "platt", "beta" or "isotonic".
        rule: A `Rule` or its file, to judge on these rows. Its own requirements are the default.
        truth_file: A file or frame that holds the truth, joined by `id`.
        by_position: Pair `truth_file` with the data by the order of their rows.
        id: The column that names each row.
        weight: Row weights.
        weight_kind: "sampling", or "counts" where a weight is a number of identical rows.
        cluster: What ties together rows that are not independent, such as the patient.
        by: Subgroup columns. "age:30,50" sets the ranges, and "site:*" keeps every value apart.
        fold: For predictions from a cross-validation, each row's fold. Intervals allow for it.
        time: When each row arose. Each period is reported, and a blank truth counts as pending.
        every: The periods of `time`: "hour", "day", "week", "month", "quarter" or "year".
        require: Requirements such as "recall>=0.9", "recall[spam]>=0.9" or "mae[sex=*]<=40".
        accept: Codes of findings that may not withhold a pass. The result records them.
        cost: The price of each error, such as "fp=5,fn=100".
        beta: Adds F-beta, in which recall matters this many times as much as precision.
        prevalence: A base rate at which to restate precision and NPV, and judge requirements.
        worse: "misses", "false-alarms" or "both"; it picks the metric that leads.
        better: "lower" where a lower `value` is better, as for a latency or a loss.
        baseline: The mean `value` to beat, such as 0.25 for guessing among four answers.
        find_weak: Search the other columns for segments where the model is really worse.
        train_predictions: The same columns for the training rows, to check for overfitting.
        confidence: Of the intervals, and of the one-sided bounds that decide requirements.
        interval: "exact" for Clopper-Pearson intervals on proportions; "published" for
            published methods alone.
        sequential: Bounds that hold however often this is run as rows arrive.
        drop_missing: Drop and count rows with a missing value, which is otherwise an error.
        encoding: Of text files.
        sheet: Of a workbook.
        no_header: The first row of a text file or sheet is data, and the columns are c1, c2...
        missing: The spellings of a blank, in place of "NA", "NULL" and the like.
        seed: For the intervals that are drawn at random.
        scheduler: Read on Dask: a scheduler's address, a `Client`, or "local" to start a cluster.
        save_summary: Also write a summary file, for `Evaluator.load` and `assay merge`.
        save_rule: Also write the calibration and threshold, for `Rule.load` and `assay apply`.

    Raises:
        InputError: For input that is bad, or that could be read in more than one way.

    >>> import assay
    >>> result = assay.evaluate(truth=[1] * 59 + [0] * 41, pred=[1] * 61 + [0] * 39,
    ...                         require="recall>=0.95")
    >>> result["accuracy"].value, result.verdict
    (0.98, 'pass')
    """
    keywords = dict(locals())
    del keywords["data"]
    request = request_of(keywords, data=data)
    for name in ("save_summary", "save_rule"):
        check_not_input(name, keywords[name], [data, truth_file, train_predictions])
    if request.calibrate and save_summary is not None:
        raise InputError(
            Message(
                "Summaries that each had their own {--calibrate} could not be merged. Keep the "
                "calibration with {--save-rule}, and summarise every batch with {--rule}."
            )
        )
    run = read(data, request)
    dataset = run.dataset(request)
    if not all(
        is_named(name, x) for name in ("score", "logits") if (x := keywords[name]) is not None
    ):
        dataset = _without_score_name(dataset)
    if request.calibrate:
        dataset, request = calibrated(dataset, request, lambda r: read(data, r).dataset(r))
    training = None if train_predictions is None else _training(request, dataset)

    def judge(rows: Dataset, asked: Request) -> Evaluation:
        return assess(rows, asked, training=training if rows is dataset else None)[0]

    result = scrutinised(dataset, request, judge, rereading(data, request, run))
    if save_summary is not None:
        # An iterator of requirements can be read only once.
        keywords["require"] = require if isinstance(require, str | None) else request.require
        keywords["metric"] = request.metric or None
        settings = plain_settings(keywords, named=data is not None)
        write_run(save_summary, replace(run, settings=settings).for_saving())
    if save_rule is not None:
        result.rule().save(save_rule)
    return result


def read(data: Any, request: Request) -> Run:
    return executor_for(data, request).read(data, request, Run())


def _without_score_name(dataset: Dataset) -> Dataset:
    """An array's name was made up, so a rule should not look for it in a table."""
    if (column := dataset.score_column) is None:
        return dataset
    return replace(dataset, score_column=ScoreColumn(logits=column.logits))


def evaluate_batch(
    batch: Batch,
    columns: Columns,
    options: Mapping[str, Any],
    origin: Origin,
    leaks: tuple[LeakedRows, ...] = (),
) -> Evaluation:
    """Evaluate rows that are typed already, with no table to read. `options` are `evaluate`'s.

    A pass must survive the loss of the rows in `leaks`.
    """
    run = Run(columns=columns, accumulated=Accumulator.of(batch), sources=(origin.source or "",))
    # Typed rows have no blanks, however a value is spelled.
    request = replace(request_of(options), missing=())
    dataset = replace(run, notes=origin.notes, sha256=origin.sha256).dataset(request)
    return scrutinised(replace(dataset, own_predictions=True), request, evaluation_of, leaks=leaks)


def evaluation_of(dataset: Dataset, request: Request) -> Evaluation:
    return assess(dataset, request)[0]


def _training(request: Request, unseen: Dataset) -> Summary:
    """The training rows, read as the unseen ones were."""
    task, labels, data = unseen.task, unseen.summary.labels, request.train_predictions
    if unseen.queries and request.truth_file is not None:
        raise InputError(
            Message("{--train-predictions} needs its own relevance, and so no {--truth-file}.")
        )
    # Arrays were the unseen rows' own, so the training table's columns are found by name.
    arrays = [role for role in saved_as("column") if not is_named(role, getattr(request, role))]
    unnamed: dict[str, Any] = dict.fromkeys([*arrays, "by"])
    request = replace(
        request,
        **unnamed,
        task=task.name,
        roles=task.roles,
        positive=labels[0] if task.roles.positive else None,
        find_weak=False,
        require=(),
    )
    run = read(data, request)
    # A model may well be right on every row that it was trained on.
    columns = run.columns and replace(run.columns, truth_guessed=False)
    seen = replace(run, columns=columns).dataset(request).summary
    # Scores may be probabilities in one and not the other, which only leaves some metrics out.
    if (unseen.summary.models[0].keys() ^ seen.models[0].keys()) & {"labels", "ranks"}:
        raise InputError(
            Message("{--train-predictions} needs the same kinds of column as the main file.")
        )
    if task.roles.positive and set(seen.labels) != set(labels):
        raise InputError(
            Message("{--train-predictions} has the classes ")
            + f"{listing(seen.labels)}, but the main file has {listing(labels)}."
        )
    return seen
