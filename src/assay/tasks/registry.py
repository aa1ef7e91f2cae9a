"""Every task by name, and which one a request or a table calls for."""

from collections.abc import Sequence
from typing import Any

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.options.declaration import checked_value, choice
from assay.options.evaluation import Options
from assay.tables import (
    ClassColumns,
    Columns,
    Meaning,
    Request,
    Roles,
    Source,
    Survey,
    is_regression,
    open_predictions,
)
from assay.tasks.binary import BINARY
from assay.tasks.classification import Classification
from assay.tasks.multiclass import MULTICLASS
from assay.tasks.multilabel import MULTILABEL
from assay.tasks.ranking import RANKING
from assay.tasks.regression import REGRESSION
from assay.tasks.task import Task
from assay.tasks.value import VALUE

TASKS: dict[str, Task] = {
    task.name: task for task in (BINARY, MULTICLASS, MULTILABEL, REGRESSION, VALUE, RANKING)
}


def asked_task(options: Options, data: Any = None) -> Task | None:
    """The task that is named, or else the one whose own column, or kind of file, is given."""
    if options.task is not None:
        return TASKS[checked_value("task", options.task, choice(*TASKS))]
    for task in TASKS.values():
        own = {task.roles.output, *task.implied_by} - {Roles().output}
        if any(getattr(options, name) is not None for name in own):
            return task
    return next((task for task in TASKS.values() if task.recognises(data, options)), None)


def open_source(data: Any, request: Request) -> Source:
    task = asked_task(request)
    source = task.open(data, request) if task else open_predictions(data, request)
    return source.with_time_and_fold()


def task_for_classes(labels: Sequence[Label]) -> Classification:
    return BINARY if len(labels) <= 2 else MULTICLASS


def interpret(survey: Survey, columns: Columns, request: Request) -> Meaning:
    """Settle the meaning from the survey alone, so that no split into batches can change it.

    >>> from assay.tables import open_predictions
    >>> request = Request(truth=["no", "yes", "no"], pred=[0.2, 0.9, 0.4])
    >>> source = open_predictions(None, request)
    >>> meaning = interpret(Survey.of(next(source.batches())), source.columns, request)
    >>> meaning.task, meaning.labels, meaning.models[0].pred_is_score
    ('binary', ('yes', 'no'), True)
    """
    if not survey.rows:
        raise InputError("No row is left to evaluate: each has a missing value.")
    if not survey.any_weight:
        raise InputError(f"Every weight in {columns.weight!r} is 0, so no row counts.")
    scores_named = not columns.scores_found and any(model.scores for model in survey.models)
    # This also refuses stray text among numbers, whichever task was asked for.
    numbers = is_regression(survey, request, scores_named)
    # Bounds with no prediction beside them can only be of quantities.
    numbers |= any(m.further and not (m.pred or m.scores) for m in survey.models)
    if task := asked_task(request) or (REGRESSION if numbers else None):
        return task.interpret(survey, columns, request)
    classes = ClassColumns(survey, columns, request)
    return task_for_classes(classes.labels).meaning_of(classes)
