"""What sets of labels come to, once every row is seen: which labels there are, and any doubts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label, natural_order
from assay.base.messages import Message
from assay.base.text import listing
from assay.tables.cells.labels import fold
from assay.tables.limits import MAX_CLASSES
from assay.tables.request import Columns, ModelColumns
from assay.tables.roles.meaning import Meaning, Reading
from assay.tables.roles.survey import ColumnFacts, ModelFacts, Survey


def meaning_of_sets(
    task: str, survey: Survey, columns: Columns, threshold: float | None, usual: float
) -> Meaning:
    """Probabilities with no labels beside them are cut at the `usual` threshold."""
    assert columns.truth_sets is not None
    actual, scored = _seen(survey.truth), dict(columns.score_classes)
    placed, listed, readings = list(columns.truth_sets.labels), list(actual), []
    for model, facts in zip(columns.models, survey.models, strict=True):
        classes = {name: scored[name] for name in model.score_names}
        own = [*(model.sets.labels if model.sets else ()), *classes.values()]
        said = _seen(facts.pred) if facts.pred else []
        _check_shared(actual, [*columns.truth_sets.labels], own, said, model)
        placed, listed = [*placed, *own], [*listed, *said]
        readings.append(_reading(facts, classes, threshold, usual))
    if threshold is not None and not scored:
        raise InputError(
            Message("{--threshold} needs a score for each label. Name them with {--score}.")
        )
    labels = tuple(dict.fromkeys([*columns.labels, *placed, *natural_order(set(listed))]))
    if not labels:
        raise InputError("No row has any label, true or predicted, so there is nothing to judge.")
    return Meaning(task, labels, models=tuple(readings), findings=(*_look_alikes(labels, actual),))


def _seen(facts: ColumnFacts) -> list[Label]:
    if facts.counts is None:
        raise InputError(f"There are over {MAX_CLASSES:,} labels, which is the limit.")
    return [label for label, rows in facts.counts if rows]


def _reading(
    facts: ModelFacts, classes: dict[str, Label], threshold: float | None, usual: float
) -> Reading:
    probabilities = bool(classes) and all(each.within_unit for each in facts.scores)
    if threshold is None and probabilities and facts.pred is None:
        threshold = usual
    return Reading(
        score_classes=classes, probabilities=probabilities, threshold=threshold if classes else None
    )


def _check_shared(
    actual: Sequence[Label],
    of_truth: Sequence[Label],
    placed: Sequence[Label],
    said: Sequence[Label],
    model: ModelColumns,
) -> None:
    """Refuse codes against names, and places that the true codes run past."""
    ours, theirs = of_truth or actual, placed or said
    by_order = list(placed) == list(range(len(placed))) and bool(placed)
    if by_order and not set(actual) <= set(placed):
        raise InputError(
            f"{model.name!r} has {len(placed):,} places, for the labels 0 to {len(placed) - 1:,}, "
            f"but the truth has {listing(each for each in actual if each not in placed)}. "
            + Message("Name the labels in the model's order with {--labels a,b,c}.")
        )
    kinds = [{isinstance(label, str) for label in side} for side in (ours, theirs)]
    if ours and theirs and set(ours).isdisjoint(theirs) and (placed or kinds[0] != kinds[1]):
        raise InputError(
            f"The truth has the labels {listing(ours, 4)}, and {model.name!r} has none of them: "
            f"{listing(theirs, 4)}. Spell them alike, or name the model's in order with "
            + Message("{--labels a,b,c}.")
        )


def _look_alikes(labels: Sequence[Label], actual: Sequence[Label]) -> Iterator[Finding]:
    true = {fold(label): label for label in actual if isinstance(label, str) and fold(label)}
    absent = set(labels) - set(actual)
    for label in labels:
        if label in absent and fold(label) in true:
            yield Finding(
                "look-alike-labels",
                f"{label!r} and {true[fold(label)]!r} count as two labels. If they are one, spell "
                "them alike.",
                about="rows",
            )
            return
    known = set(labels)
    for label in (each for each in labels if isinstance(each, str)):
        parts = [part.strip() for part in re.split(r"[|;,]", label)]
        if parts[1:] and known.issuperset(parts):
            yield Finding(
                "look-alike-labels",
                f"{label!r} counts as one label, though each part of it is a label too. If it is "
                "several, part them with the same mark as in the other rows.",
                about="rows",
            )
            return
