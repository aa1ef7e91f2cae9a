"""`assay.cross_validate`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from assay.base.arrays import Ints
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.forks import never_hangs
from assay.base.lazy import pl
from assay.base.numbers import count
from assay.base.text import listing
from assay.evaluation.compare import compare
from assay.evaluation.doubts import doubted
from assay.evaluation.evaluate import evaluate
from assay.evaluation.findings.of_model import training_gap
from assay.options.declaration import checked_keywords
from assay.options.evaluation import Options
from assay.options.reading import ReadOptions
from assay.results.evaluation import Comparison, Evaluation
from assay.streaming.request import request_of
from assay.tables import moments, target_is_quantity, to_series
from assay.tasks.classification import Classification
from assay.tasks.multiclass import MULTICLASS
from assay.tasks.registry import asked_task
from assay.tasks.regression import REGRESSION
from assay.tasks.task import Task

if TYPE_CHECKING:
    from assay.evaluation.out_of_fold import Said
    from assay.evaluation.training_table import TrainingTable

_READING = ("encoding", "sheet", "no_header", "missing")
_JUDGING = (
    *("metric", "task", "positive", "threshold", "by", "require", "accept", "cost", "beta"),
    *("prevalence", "worse", "confidence", "interval", "seed"),
)
_OF_ONE_MODEL = ("calibrate", "find_weak")


@never_hangs
def cross_validate(
    estimator: Any,
    data: Any,
    y: Any = None,
    *,
    target: Any = None,
    folds: Any = 5,
    cluster: Any = None,
    time: Any = None,
    weight: Any = None,
    id: Any = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Evaluation | Comparison:
    """Fit an estimator on some rows and judge it on the others, in turn. It needs scikit-learn.

    Args:
        estimator: Anything with `fit` and `predict`. A mapping or list of them gives a comparison.
            Each fold fits a copy, so they are left as they were.
        data: A frame or a file. With `y`, also any array or list that the estimator takes.
        y: The values to predict, in place of `target`.
        target: The column to predict. The estimator sees no column that these options name.
        folds: How many, or a scikit-learn splitter. Those of classes are stratified.
        cluster: What ties rows together, such as the customer. Each cluster stays in one fold.
        time: When each row arose. Each fold is then predicted from earlier rows alone.
        weight: How much each row counts when it is judged. The estimator is not given it.
        id: The column that names each row.
        n_jobs: How many folds to fit at once, as in joblib.
        options: Those of `evaluate` that judge or read, such as `require`, `by` and `seed`.

    Returns:
        A result whose `predictions` are the out-of-fold ones.

    >>> import assay
    >>> from sklearn.linear_model import LinearRegression
    >>> table = {"x": range(50), "y": [2 * x + x % 3 for x in range(50)]}
    >>> assay.cross_validate(LinearRegression(), table, target="y", require="mae<=2").verdict
    'pass'
    """
    if find_spec("sklearn") is None:
        raise InputError("Cross-validation needs scikit-learn: pip install 'assay-ml[sklearn]'")
    from assay.evaluation.folds import Splitting
    from assay.evaluation.out_of_fold import predicted
    from assay.evaluation.training_table import TrainingTable

    estimators, declared = _named(estimator), Options.declared()
    several = len(estimators) > 1
    offered = (*_JUDGING, *_READING, *(() if several else _OF_ONE_MODEL))
    checked = checked_keywords(options, {name: declared[name] for name in offered})
    reading = ReadOptions(**{name: checked.pop(name) for name in _READING if name in checked})
    # So that a slip in an option costs no fitting.
    request = request_of(checked)
    if (y is None) == (target is None):
        raise InputError("Say what to predict: a column as target=, or its values as y=.")
    roles = {"target": y if target is None else target, "cluster": cluster, "time": time}
    table = TrainingTable.of(data, {**roles, "weight": weight, "id": id}, reading)
    _check_filled(table)
    classes = _classes(table, estimators, asked_task(request))
    table, clusters = _clustered(table)
    times = moments(*table.cells("time")) if time is not None else None
    made, how = Splitting(len(table), classes, clusters, times).folds(
        folds, request.seed, table.features
    )
    said = predicted(
        estimators, table.features, table.roles["target"], made, classes is not None, n_jobs
    )
    fold = np.zeros(len(table), np.int64)
    for number, each in enumerate(made, 1):
        fold[each.unseen] = number
    unseen = {name: both[0] for name, both in said.items()}
    tested, fold = table.take(np.flatnonzero(fold)), fold[fold > 0]
    if classes is None or len(np.unique(classes)) > 2:
        checked.setdefault("task", (REGRESSION if classes is None else MULTICLASS).name)
    result = _judged(tested, fold, unseen, checked)
    result = _with_training(result, table, {name: both[1] for name, both in said.items()}, request)
    notes = [*table.notes, f"Each row was predicted in one of {len(made)} folds, made {how}."]
    if untested := len(table) - len(tested):
        notes.append(f"The other {count(untested)} rows were only fitted on.")
    origin = replace(result.origin, source=table.source, columns=table.names, notes=(*notes,))
    result = replace(result, origin=origin, predictions=_frame(tested, fold, unseen))
    return doubted(result, _leaks(result), request.accept)


def _named(given: Any) -> dict[str, Any]:
    if isinstance(given, list | tuple):
        kinds = [type(each).__name__ for each in given]
        numbered = [f"{k} {at}" if kinds.count(k) > 1 else k for at, k in enumerate(kinds, 1)]
        given = dict(zip(numbered, given, strict=True))
    named = given if isinstance(given, Mapping) else {"model": given}
    if not named:
        raise InputError("There is no estimator to cross-validate. Give one, or a dict of them.")
    for each in named.values():
        if isinstance(each, type) or not (hasattr(each, "fit") and hasattr(each, "predict")):
            raise InputError(
                f"{listing([each])} is not an estimator. The first argument takes an object with "
                "fit and predict, such as LogisticRegression(), or a dict of them."
            )
    return {str(name): each for name, each in named.items()}


def _check_filled(table: TrainingTable) -> None:
    for role in table.roles.keys() - {"id"}:
        chunk, name = table.cells(role)
        if (blank := chunk.text(name).is_null()).any():
            place = chunk.place(name, blank.arg_true()[0])
            raise InputError(f"{place} has no value. Fill it in, or take the row out of the table.")


def _classes(table: TrainingTable, estimators: Mapping[str, Any], task: Task | None) -> Ints | None:
    """Each row's class as a code; None where the target is a quantity."""
    chunk, name = table.cells("target")
    values, kinds = chunk.values(name), set[str | None]()
    for each in estimators.values():
        with suppress(AttributeError):
            kinds.add(each.__sklearn_tags__().estimator_type)
    if {"classifier", "regressor"} <= kinds:
        raise InputError("Classifiers and regressors cannot be compared. Give one kind.")
    if task is not None:
        is_quantity = not isinstance(task, Classification)
    else:
        known = kinds & {"classifier", "regressor"}
        is_quantity = "regressor" in known if known else target_is_quantity(values)[0]
    if not is_quantity and values.codes is None:
        raise InputError(f"{name!r} has too many distinct values to be classes. Use a regressor.")
    return None if is_quantity else values.codes


def _clustered(table: TrainingTable) -> tuple[TrainingTable, Ints | None]:
    if "cluster" in table.roles:
        chunk, name = table.cells("cluster")
        return table, chunk.keys(name).rank("dense").to_numpy().astype(np.int64)
    if "time" in table.roles or (copies := table.copies()) is None:
        return table, None
    note = (
        f"{count(len(copies) - int(copies.max()) - 1)} rows copy the numbers of others, so each "
        "row and its copies were taken as a cluster."
    )
    roles = {**table.roles, "cluster": copies}
    return replace(table, roles=roles, notes=(*table.notes, note)), copies


def _judged(
    table: TrainingTable, fold: Ints, said: Mapping[str, Said], options: Mapping[str, Any]
) -> Evaluation | Comparison:
    """The table goes along for its subgroups, and for the ids and times that may tie its rows."""
    roles = {name: table.names.get(name, values) for name, values in table.roles.items()}
    columns = dict(table.columns)
    if "time" in roles and "time" not in table.names:
        columns.setdefault("time", roles["time"])
    given: dict[str, Any] = {
        name: roles[name] for name in ("cluster", "weight", "id") if name in roles
    }
    if table.row_numbers[-1] != len(table):
        given.setdefault("id", table.row_numbers)
    given |= {**options, "truth": roles["target"], "fold": fold}
    if len(said) == 1:
        (own,) = said.values()
        return evaluate(columns or None, pred=own.pred, score=own.scores or None, **given)
    scores = {name: own.scores for name, own in said.items() if own.scores}
    preds = {name: own.pred for name, own in said.items()}
    if metric := given.pop("metric", None):
        given["metric"] = metric[0] if len(metric) == 1 else metric
    return compare(columns or None, pred=preds, score=scores or None, **given)


def _with_training(
    result: Evaluation | Comparison,
    table: TrainingTable,
    said: Mapping[str, Said],
    options: Options,
) -> Evaluation | Comparison:
    def beside(unseen: Evaluation, own: Said) -> Evaluation:
        roles = table.take(own.rows).roles
        seen = evaluate(
            truth=roles["target"],
            pred=own.pred,
            score=own.scores or None,
            weight=roles.get("weight"),
            task=unseen.task,
            positive=unseen.positive,
            threshold=None if unseen.recalibration else unseen.threshold,
            rule=replace(unseen.rule(), evidence={"requirements": []})
            if unseen.recalibration
            else None,
            cost=options.cost,
            beta=options.beta,
            confidence=options.confidence,
        )
        both = replace(unseen, training={n: seen[n] for n in unseen.leading if n in seen})
        return replace(both, findings=(*both.findings, *training_gap(both)))

    if isinstance(result, Evaluation):
        return beside(result, next(iter(said.values())))
    models = (replace(m, evaluation=beside(m.evaluation, said[m.name])) for m in result.models)
    return replace(result, models=tuple(models))


def _leaks(result: Evaluation | Comparison) -> Iterator[Finding]:
    """Wider intervals do not mend a model that has met the same customer in training."""
    if any(each.code == "rows-repeat" for each in result.findings):
        yield Finding(
            "test-clusters-in-training",
            "Rows that belong together fell in different folds, so each model was partly fitted "
            "on the cases that it is judged on. Name what ties them with cluster=.",
            about="rows",
            doubt="the models were partly fitted on the cases that they are judged on",
            shakes=True,
        )


def _frame(table: TrainingTable, fold: Ints, said: Mapping[str, Said]) -> pl.DataFrame:
    columns: dict[str, Any] = {"row": table.row_numbers, "fold": fold}
    for role, values in table.roles.items():
        columns["truth" if role == "target" else role] = values
    for name, own in said.items():
        prefix = f"{name}_" if len(said) > 1 else ""
        columns[f"{prefix}pred"] = own.pred
        columns |= {f"{prefix}score_{label}": scores for label, scores in own.scores.items()}
    series: Sequence[pl.Series] = [to_series(name, each) for name, each in columns.items()]
    return pl.DataFrame(series)
