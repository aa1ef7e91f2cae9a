"""Findings that the rows are not what they were read as: one model's predictions, once each."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.base.findings import Finding
from assay.base.messages import Message, mention
from assay.base.numbers import count
from assay.catalogue.score_metrics import ROC_AUC
from assay.evaluation.findings.context import FEW_CASES, Context
from assay.streaming.totals import Totals
from assay.summaries.rows import Rows
from assay.tables import (
    FOLD,
    MODEL,
    OCCASION,
    UNIT,
    certainty,
    is_model_name,
    names_person,
    names_rows,
    numbers_rows,
)

# Of the cases that recur, a stack keeps the truth in nearly all, and varies the model in most.
_SAME_TRUTH, _OTHER_MODEL = 0.98, 0.5
_FEWEST_CASES = 5
_FULL_GRID = 0.8
# Blocks of rows are of one size, but for the few cases that a model failed on.
_LIKE_SIZES = 0.9
# By chance, so many true values that rise and fall so often recur under once in a million.
_FEWEST_IN_A_ROUND, _FEWEST_TURNS = 30, 6
_MOST_ROUNDS = 200


def lone_confidence(context: Context) -> Iterator[Finding]:
    """With no predicted class beside it, a confidence flags every case."""
    result, rows = context.result, context.result.scored_rows
    if context.options.score_of or context.options.threshold is not None:
        return
    columns = result.origin.columns
    if rows is None or len(rows.scores) != 1 or "pred" in columns or len(rows.actual) < FEW_CASES:
        return
    (scores,), ranking = rows.scores.values(), result.metrics.get(ROC_AUC.name)
    (reading, *_), top = context.dataset.meaning.models, certainty(scores.max())
    name = columns.get("score", "")
    if len(reading.score_classes) > 1 or not top / 2 <= scores.min() < scores.max() <= top:
        return
    if ranking and ranking.low is not None and ranking.low <= 0.5:
        yield Finding(
            "score-is-confidence",
            f"{name!r} is never below {top / 2:g} and ranks poorly, like a confidence. "
            + Message(
                "If it is one, name the predicted classes with {--pred}. If it is one class's "
                "score, pass {--score-of positive}."
            ),
            about="rows",
            doubt=f"{name!r} may be the confidence in a prediction that was not read",
            shakes=True,
        )


def stacked_models(context: Context) -> Iterator[Finding]:
    if (totals := context.dataset.totals) and not context.dataset.own_predictions:
        yield from islice(chain(_under_a_column(context, totals), _in_rounds(totals)), 1)


def _in_rounds(totals: Totals) -> Iterator[Finding]:
    """Whatever the columns are called: one run of true values recurs, with other predictions."""
    rows = totals.sample
    if not totals.complete or rows.truth.ndim > 1 or rows.clusters is not None:
        return
    ids = [tie for tie in rows.ties if names_rows(tie.name)]
    if any(tie.kind == UNIT for tie in rows.ties) or not all(tie.repeats() for tie in ids):
        return
    occasions = [_codes(t.numbers) for t in rows.ties if t.kind == OCCASION or t.is_time]
    if any(_are_crossed(rows, _codes(id.numbers), when) for id in ids for when in occasions):
        return
    model = rows.models[0]
    said = model.pred if model.pred is not None else next(iter(model.scores.values()), rows.truth)
    for models in range(min(len(rows) // _FEWEST_IN_A_ROUND, _MOST_ROUNDS), 1, -1):
        if len(rows) % models:
            continue
        for truths, outputs in zip(*(_rounds(x, models) for x in (rows.truth, said)), strict=True):
            if _recur(truths) and _is_irregular(truths[0]) and (outputs != outputs[0]).any():
                yield Finding(
                    "stacked-models",
                    f"The same {count(truths.shape[1])} true values come {models} times with "
                    "other predictions, as if several models were stacked. The figures pool them. "
                    + Message(
                        "Use {assay compare} with {--model COLUMN} and {--by-position True}, or "
                        "evaluate the rows of one. If one model met each case again, name the "
                        "cases with {--cluster}."
                    ),
                    about="rows",
                    doubt=f"the same cases seem to come {models} times",
                    shakes=True,
                )
                return


def _rounds(values: Floats | Ints, models: int) -> tuple[Floats | Ints, Floats | Ints]:
    """A row for each model, if they come one after another, and if they take turns."""
    return values.reshape(models, -1), values.reshape(-1, models).T


def _recur(rounds: Floats | Ints) -> bool:
    # The first cases nearly always say no.
    return all((part == part[0]).all() for part in (rounds[:, :_FEWEST_IN_A_ROUND], rounds))


def _is_irregular(values: Floats | Ints) -> bool:
    """Unlike sorted classes, or a design that goes through its classes in turn."""
    steps = values[1:] > values[:-1], values[1:] < values[:-1]
    periods = range(1, min(len(values) // 2, _FEWEST_IN_A_ROUND) + 1)
    cyclic = any(np.array_equal(values[period:], values[:-period]) for period in periods)
    return int(min(map(np.count_nonzero, steps))) >= _FEWEST_TURNS and not cyclic


def _under_a_column(context: Context, totals: Totals) -> Iterator[Finding]:
    rows, columns = totals.sample, context.result.origin.columns
    models = [tie for tie in rows.ties if tie.kind == MODEL]
    if not models:
        return
    others = (t for t in rows.ties if not t.is_time and t.kind not in (MODEL, FOLD, OCCASION))
    cases = {tie.name: _codes(tie.numbers) for tie in others}
    if rows.clusters is not None:
        cases[columns["cluster"]] = np.unique(rows.clusters, return_inverse=True)[1]
    for model in sorted(models, key=lambda tie: not is_model_name(tie.name)):
        which = _codes(np.nan_to_num(model.numbers))
        if not 0 < which.max() < len(which) / _FEWEST_CASES:
            continue
        for name, case in cases.items():
            telling = is_model_name(model.name) or numbers_rows(name)
            suspect = telling or _fills_a_grid(name, case, which, context)
            if suspect and _are_crossed(rows, case, which):
                yield _stacked(context, model.name, name, case, which)
                return
        # Ids that never recur show that the models met different cases.
        ids = [
            case for name, case in cases.items() if names_rows(name) or name == columns.get("id")
        ]
        apart = any(case.max() + 1 == len(case) for case in ids)
        if is_model_name(model.name) and not apart and _are_alike(rows, which, totals.complete):
            yield _stacked(context, model.name, None, None, which)
            return


def _fills_a_grid(name: str, case: Ints, model: Ints, context: Context) -> bool:
    """Where no name tells, nearly every case must come under every value.

    One model's repeated looks at a person are such a grid too, and so is what the user clustered.
    """
    columns, totals = context.result.origin.columns, context.dataset.totals
    assert totals is not None
    if "truth" not in columns or "cluster" in columns or names_person(name):
        return False
    models = int(model.max()) + 1
    filled = len(np.unique(case * models + model)) / (models * (case.max() + 1))
    return bool(filled >= _FULL_GRID) or (names_rows(name) and not totals.complete)


def _are_crossed(rows: Rows, case: Ints, model: Ints) -> bool:
    """Whether most cases that recur do so under another model, with the same truth."""
    recurring = np.bincount(case) > 1
    if np.count_nonzero(recurring) < _FEWEST_CASES:
        return False
    same_truth = (
        rows.truth.ndim > 1 or np.mean(~_varies(rows.truth, case)[recurring]) >= _SAME_TRUTH
    )
    return bool(same_truth and np.mean(_varies(model, case)[recurring]) >= _OTHER_MODEL)


def _varies(values: Floats | Ints, case: Ints) -> Bools:
    one = np.zeros(int(case.max()) + 1, values.dtype)
    one[case] = values
    return np.asarray(np.bincount(case, values != one[case]) > 0)


def _are_alike(rows: Rows, model: Ints, complete: bool) -> bool:
    """With no ids: whether each model has the true values of the one with the most rows."""
    sizes = np.bincount(model)
    if sizes.min() < _LIKE_SIZES * sizes.max():
        return False
    in_blocks = np.count_nonzero(model[1:] != model[:-1]) == len(sizes) - 1
    if not in_blocks and sizes.min() < sizes.max():
        return False
    if rows.truth.ndim > 1 or not complete:
        return True
    truth = _codes(rows.truth)
    fullest = np.bincount(truth[model == sizes.argmax()], minlength=truth.max() + 1)
    pairs, counts = np.unique(model * len(fullest) + truth, return_counts=True)
    return bool((counts <= fullest[pairs % len(fullest)]).all())


def _stacked(
    context: Context, model: str, id: str | None, case: Ints | None, which: Ints
) -> Finding:
    models = int(which.max()) + 1
    pairing = mention("id", id, quoted=True) if id else Message("{--by-position True}")
    recur = f"Each {id!r} repeats" if id else "The same cases seem to repeat"
    message = Message(
        "{recur} under {models} values of {model!r}, as if several models were stacked. The "
        "figures pool them, and describe none. Use {assay compare} with {named} and {pairing}, or "
        "evaluate the rows of one.",
        recur=recur,
        models=count(models),
        model=model,
        named=mention("model", model, quoted=True),
        pairing=pairing,
    )
    if id and not (is_model_name(model) or numbers_rows(id)):
        cluster = mention("cluster", id, quoted=True)
        message += Message(" If they are one model's, pass {cluster}.", cluster=cluster)
    # What is required of each value apart pools nothing, unless more models hide within it.
    apart = case is None or len(np.unique(case * models + which)) == len(case)
    apart |= is_model_name(model)
    requirements = context.result.requirements
    pooled = [
        each.requirement
        for each in requirements
        if not (apart and any(part.startswith(f"{model}=") for part in each.scope.split(", ")))
    ]
    return Finding(
        "stacked-models",
        message,
        about="rows",
        doubt=f"the rows pool {count(models)} models, told apart by {model!r}",
        shakes=True if len(pooled) == len(requirements) else tuple(pooled),
    )


def _codes(numbers: Floats) -> Ints:
    """A blank is a case of its own."""
    return np.unique(numbers, return_inverse=True, equal_nan=False)[1]
