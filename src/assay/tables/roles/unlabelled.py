"""Values in the truth that mean "no label", and that no model could be expected to predict."""

from __future__ import annotations

import re
from collections.abc import Iterator

from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.numbers import counted
from assay.base.text import listing
from assay.tables.cells.labels import fold
from assay.tables.names import classes_named
from assay.tables.request import Columns, Request
from assay.tables.roles.positive import find_class
from assay.tables.roles.survey import Survey

_SIGNS = re.compile(r"(?:[0-9]+:)?(?:[?._*-]+|\\N)")
_WORDS = {"unlabeled", "unlabelled", "nolabel", "notlabeled", "notlabelled", "unannotated"}
_CODES = {-99, -100, -999, -9999, -99999}
# These are as often a real class, which the model may just have failed to learn.
_MAYBE_WORDS = {"unknown", "unk", "none", "missing", "ignore", "ignored", "tbd", "pending", "void"}
_MAYBE_CODES = {-1, -9, 99, 255, 999, 9999}
# Of these only the ones that are far from any quantity count among quantities.
_FAR_BELOW = -999
# A real class with so many of the rows is predicted at least once.
_COMMON_ROWS, _COMMON_SHARE = 5, 0.05


class UnlabelledRows(InputError):
    marks: tuple[Label, ...] = ()


def refuse_unlabelled(survey: Survey, columns: Columns, request: Request) -> None:
    if marks := tuple(label for label, sure in _marks(survey, columns, request) if sure):
        rows = sum(n for label, n in survey.truth.counts or () if label in marks)
        where = f" in {counted(rows, 'row')}" if rows else ""
        error = UnlabelledRows(
            f"{survey.truth.name!r} holds {listing(marks)}{where}, which looks like a mark for "
            "rows that have no label, and is never predicted. "
            + Message(
                "Leave them out with {--drop-missing True}. If it is a real value, pass {keep}.",
                keep=mention("missing", "", quoted=True),
            )
        )
        error.marks = marks
        raise error


def doubtful_marks(survey: Survey, columns: Columns, request: Request) -> Iterator[Finding]:
    for label, sure in _marks(survey, columns, request):
        if not sure:
            yield Finding(
                "unlabelled-truth",
                f"{label!r} counts as a class, but is never predicted. If it marks rows that have "
                + Message(
                    "no label, leave them out with {blank} and {--drop-missing True}.",
                    blank=mention("missing", str(label), quoted=True),
                ),
                about="rows",
            )


def _marks(survey: Survey, columns: Columns, request: Request) -> Iterator[tuple[Label, bool]]:
    """Each value that may be one, and whether it surely is."""
    truth = survey.truth
    if request.missing is not None or not truth.name:
        return
    preds = [model.pred for model in survey.models if model.pred]
    quantities = request.roles.numeric or truth.counts is None
    quantities |= any(isinstance(label, float) for label in truth.labels)
    quantities |= any(pred.fractional and not pred.within_unit for pred in preds)
    if quantities:
        far = truth.numeric and truth.low in _CODES and truth.low <= _FAR_BELOW
        if far and preds and all(pred.numeric and pred.low > truth.low / 10 for pred in preds):
            yield int(truth.low), True
        return
    suspects = {label: n for label, n in truth.counts or () if _is_suspect(label)}
    others = [label for label in truth.labels if label not in suspects]
    for label, rows in suspects.items():
        if not _stands_apart(label, others) or _is_a_class(label, survey, columns, request):
            continue
        if not (label in _MAYBE_CODES or fold(label) in _MAYBE_WORDS):
            yield label, True
        elif len(others) > 1:
            # A model that never predicts some other class either shows nothing by this one.
            learnt = all(set(others) <= set(pred.labels) or pred.fractional for pred in preds)
            common = rows >= max(_COMMON_ROWS, _COMMON_SHARE * survey.rows)
            # "none" is more often the lowest grade than a missing one.
            yield label, learnt and common and fold(label) != "none"


def _is_suspect(label: Label) -> bool:
    if isinstance(label, str):
        short = len(label) < 20
        return short and bool(_SIGNS.fullmatch(label) or fold(label) in _WORDS | _MAYBE_WORDS)
    return label in _CODES or label in _MAYBE_CODES


def _stands_apart(label: Label, others: list[Label]) -> bool:
    """-1 does not beside -2, nor 99 beside 98, nor '?' beside '!'."""
    if isinstance(label, str):
        return not _SIGNS.fullmatch(label) or all(map(fold, others))
    numbers = [each for each in others if not isinstance(each, str)]
    if label == -1 and numbers and 0 not in numbers:
        return False
    return all(each >= 0 and (label < 0 or 2 * each < label) for each in numbers)


def _is_a_class(label: Label, survey: Survey, columns: Columns, request: Request) -> bool:
    """Whether the user names it, or some model predicts it or has a score for it."""
    named = [request.positive, *columns.labels, *(given for _, given in columns.score_classes)]
    if any(each is not None and find_class(each, [label]) is not None for each in named):
        return True
    for model in survey.models:
        said = [each for each in (model.pred, *model.spares) if each]
        if any(label in each.labels for each in said):
            return True
        scores = [score.name for score in model.scores]
        if classes_named(scores, [label], columns.truth):
            return True
        by_place = len(scores) > 1 and scores[0] in columns.positional and not columns.labels
        if by_place and len(scores) == len(survey.truth.labels) and label not in _CODES:
            return True
    return False
