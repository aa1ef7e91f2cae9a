"""Whether the columns hold classes or quantities."""

from collections.abc import Sequence

import numpy as np

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables.cells.labels import fold, label_number
from assay.tables.chunk import Values, is_formatted_number, not_a_number
from assay.tables.limits import MAX_CLASSES
from assay.tables.request import Request
from assay.tables.roles.survey import ColumnFacts, ModelFacts, Survey

# Whole numbers with up to this many values are classes unless something speaks against it.
FEW_CLASSES = 20
_SURELY_FEW = 12
_FEWEST_MEASURED = 5
# The size of a miss, over the truth's spread.
_NEAR, _FAR = 0.95, 1.1
_FLAGS = ({0, 1}, {-1, 1})


def is_regression(survey: Survey, request: Request, scores_named: bool) -> bool:
    scored = [survey.truth, *(model.pred for model in survey.models if model.pred)]
    if request.task == "regression":
        for column in scored:
            if not column.numeric:
                raise _stray_text(column)
        return True
    if request.labels is not None:
        return False
    for column in scored:
        if _has_stray_text(column, survey) and (request.task is None or column.counts is None):
            raise _stray_text(column)
    if request.task is not None or not survey.truth.numeric:
        return False
    if survey.truth.fractional:
        return request.positive is None
    if (
        request.positive is not None
        or scores_named
        or request.score_of is not None
        or any(len(m.scores) > 1 for m in survey.models)
    ):
        return False
    verdicts = [_predicts_quantities(model, survey) for model in survey.models if model.pred]
    if True in verdicts:
        return True
    if None in verdicts and False not in verdicts:
        raise InputError(
            f"The whole numbers in {survey.truth.name!r} could be classes or quantities. "
            + Message(
                "Pass {--task multiclass} or {--task regression}; if they are ids, name the "
                "truth with {--truth}."
            )
        )
    return False


def target_is_quantity(column: Values) -> tuple[bool, str]:
    """For a target with no predictions beside it, with a note if the answer is open to doubt.

    Text is classes and fractions are quantities. Whole numbers are classes while they are few.
    """
    labels = [label for label in column.labels if label is not None]
    if column.numbers is None:
        text = [str(label) for label in labels if label_number(label) is None]
        dressed = len(text) > FEW_CLASSES / 2 and all(map(is_formatted_number, text))
        if column.codes is None or dressed or _mostly_numbers(labels, len(text)):
            fault = not_a_number(column.first_text) if column.first_text else listing(text)
            advice = Message(" Correct it; or, if it is a class, pass {--task classification}.")
            raise InputError(fault + advice)
        return False, ""
    if column.codes is None or any(isinstance(label, float) for label in labels):
        return True, ""
    if any(isinstance(label, str | bool) for label in labels) or set(labels) <= {-1, 0, 1}:
        return False, ""
    numbers, repeats = np.array(labels, np.float64), len(column.codes) / len(labels)
    # With no predictions to bear it out, this is stricter than `_counted_up`: it allows no gap.
    coded = numbers.min() in (0, 1) and np.ptp(numbers) + 1 == len(labels)
    few = len(labels) <= FEW_CLASSES and (repeats >= 2 or (coded and len(labels) <= 3))
    # Many codes from 0 or 1, each about as common as the next, are not a measurement.
    even = coded and repeats >= 5 and np.bincount(column.codes).min() >= repeats / 2
    taken = f"The {len(labels):,} whole numbers in {column.name!r} are taken as "
    if few or even:
        return False, taken + Message("classes. If they are not, pass {--task regression}.")
    if len(labels) > 5 * FEW_CLASSES:
        return True, ""
    return True, taken + Message("quantities. If they are not, pass {--task classification}.")


def _mostly_numbers(labels: Sequence[Label], texts: int) -> bool:
    """Whether the few of these labels that are text are likelier slips than classes."""
    fractions = sum(isinstance(label, float) for label in labels)
    return fractions > texts or len(labels) - texts > FEW_CLASSES * texts


def _has_stray_text(column: ColumnFacts, survey: Survey) -> bool:
    """Whether the column is one of numbers, but for a slip or the way they are written."""
    if column.numeric:
        return False
    if column.counts is None:
        return True
    text = [(str(label), n) for label, n in column.counts if label_number(label) is None]
    numbers, text_rows = len(column.counts) - len(text), sum(n for _, n in text)
    if column is not survey.truth and survey.truth.fractional:
        return True
    if all(is_formatted_number(label) for label, _ in text) and 2 * len(text) > text_rows:
        return True
    # A placeholder such as ? or None, which the other side never holds.
    other = [survey.truth] if column is not survey.truth else [m.pred for m in survey.models]
    blank = all(fold(label) in ("", "none") for label, _ in text)
    if blank and numbers and all(each is None or each.numeric for each in other):
        return True
    one_offs = text_rows == len(text) <= 3 and survey.rows >= 4 * text_rows
    return one_offs or _mostly_numbers(column.labels, len(text))


def _stray_text(column: ColumnFacts) -> InputError:
    fault = not_a_number(column.first_text) if column.first_text else f"{column.name!r} has text."
    advice = Message(
        " Correct it; to leave the row out, empty the cell and pass {--drop-missing True}, which "
        "with {--task regression} drops any text. "
    )
    first = column.first_text
    if column.counts is None and first and first.row == 1 and not is_formatted_number(first.text):
        return InputError(
            f"{column.name!r} has more than {MAX_CLASSES:,} distinct values, which is the limit "
            + Message("for classes; if they are ids, check {--truth} and {--pred}. ")
            + f"If they are quantities, correct {first}, which holds {listing([first.text])}."
        )
    if column.counts is None:
        other = Message(
            "As classes its values are too many; if they are ids, check {--truth} and {--pred}."
        )
    else:
        other = Message("If it is a class, pass {--task multiclass} (or binary).")
    return InputError(fault + advice + other)


def _predicts_quantities(model: ModelFacts, survey: Survey) -> bool | None:
    """Against a truth of whole numbers. None is doubt."""
    truth, pred = survey.truth, model.pred
    assert pred is not None
    if not pred.numeric:
        return False
    actual, said = set(truth.labels), set(pred.labels)
    if truth.counts is not None and len(actual) <= 2:
        if pred.within_unit and (pred.fractional or actual <= {0, 1}):
            return False
        flags = any(actual <= pair for pair in _FLAGS)
        if flags and (pred.fractional or pred.counts is None or len(said - actual) > 3):
            raise InputError(
                f"{truth.name!r} holds only {listing(truth.labels)}, but {pred.name!r} runs from "
                f"{pred.low:g} to {pred.high:g}. "
                + Message(
                    "If those are scores, pass {score}; if they are quantities, pass "
                    "{--task regression}.",
                    score=mention("score", pred.name, quoted=True),
                )
            )
    if pred.fractional:
        if pred.within_unit and truth.counts and len(actual) <= FEW_CLASSES and truth.high > 1:
            raise InputError(
                f"{pred.name!r} lies between 0 and 1 like a score, but {truth.name!r} has "
                f"{len(actual)} values. "
                + Message("Give a {--score} column for each class, or pass {--task regression}.")
            )
        return True
    if truth.counts is None or pred.counts is None:
        return True
    if any(isinstance(label, str) for label in actual | said):
        return False
    if len(actual | said) <= _SURELY_FEW:
        verdict: bool | None = _few_are_quantities(truth, pred, survey.rows)
    else:
        verdict = _many_are_quantities(truth, pred, model, survey.rows)
    # Classes recur. Values that hardly do, and are missed only by a little, may be either.
    rare = len(actual) >= max(_FEWEST_MEASURED, 0.75 * survey.rows)
    if verdict is False and rare and model.gaps and _miss(truth, model, survey.rows) < _NEAR:
        return None
    return verdict


def _miss(truth: ColumnFacts, model: ModelFacts, rows: int) -> float:
    """The mean size of a miss, over the truth's spread.

    Guessing at random misses by about 4/3 of the spread, and guessing the mean by the spread.
    """
    values, counts = np.array(truth.counts, dtype=np.float64).T
    with np.errstate(all="ignore"):
        spread = np.average(np.abs(values - np.average(values, weights=counts)), weights=counts)
        return float(model.gaps / (rows - (model.hits or 0)) / spread)


def _counted_up(truth: ColumnFacts, pred: ColumnFacts) -> bool:
    """Whether the values run from about 0 with few gaps, as class codes do."""
    classes = len({*truth.labels, *pred.labels})
    return -1 <= min(truth.low, pred.low) <= 1 and max(truth.high, pred.high) <= 1.25 * classes + 1


def _few_are_quantities(truth: ColumnFacts, pred: ColumnFacts, rows: int) -> bool:
    actual, said = set(truth.labels), set(pred.labels)
    if _counted_up(truth, pred) or said == actual:
        return False
    if len(actual) == rows and (said - actual or truth.high > MAX_CLASSES):
        return True
    return 2 * len(said & actual) <= len(said)


def _many_are_quantities(
    truth: ColumnFacts, pred: ColumnFacts, model: ModelFacts, rows: int
) -> bool | None:
    """A wrong quantity lands near the truth, and a wrong class anywhere."""
    actual, said = set(truth.labels), set(pred.labels)
    hits, coded = model.hits or 0, _counted_up(truth, pred)
    few = len(actual | said) <= FEW_CLASSES
    if 2 * hits >= rows:
        # Counts that are mostly 0 match often too, but trail off with gaps.
        return False if coded or few or said <= actual else None
    miss, relative = model.gaps / (rows - hits), _miss(truth, model, rows)
    near, far = relative < _NEAR, relative > _FAR
    # Errors of that size hit exactly about once in 2 * miss rows, the commonest value aside.
    too_exact = (hits - max(n for _, n in truth.counts or ())) * miss > 2 * rows
    if too_exact and (coded or far):
        return False
    if coded and far:
        return False if len(actual) < 0.9 * rows else None
    if near and hits * miss < rows:
        return True
    if few:
        return _few_are_quantities(truth, pred, rows)
    return None if coded or 5 * hits >= rows else True
