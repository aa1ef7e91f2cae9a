"""Which columns hold the truth and the predictions, where the user did not say."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables import names
from assay.tables.cells.labels import fold, label_number
from assay.tables.chunk import Chunk, Values
from assay.tables.request import ModelColumns, Roles
from assay.tables.roles.glance import Glance, rows_sum_to_one
from assay.tables.roles.spares import SameClasses, follows
from assay.tables.table import InputTable

# Families are sought name against name.
_MOST_IN_FAMILIES = 500


class Truth(NamedTuple):
    """The column of the truth, and the first rows of the table that has it."""

    glance: Glance
    name: str
    # Whether it was guessed by a name that some tools give to the prediction.
    shaky: bool = False


def _columns_hint(table: InputTable) -> str:
    unsplit = table.files and len(table.columns) == 1 and " " in table.columns[0]
    hint = " Separate values with commas, semicolons or tabs, not spaces." if unsplit else ""
    return f"Its columns are {listing(table.columns, 30)}.{hint}"


def long_form_hint(table: InputTable) -> str:
    name = next(filter(names.is_model_name, table.columns), None)
    if name is None:
        return Message(" For a row for each model and case, pass {--model COLUMN}.")
    fix = mention("model", name, quoted=True)
    return Message(" If {name!r} says which model a row is of, pass {fix}.", name=name, fix=fix)


def guess_truth(
    glance: Glance, free: Sequence[str], preds: Sequence[str], submission: InputTable | None
) -> str:
    """`submission` holds the predictions, where this table is there only for its truth."""
    table, found = glance.table, names.usual("truth", free)
    if len(found) > 1:
        could_be = f"In {table.name} the truth could be {listing(found)}. "
        flags = len(found) > 2 and all(glance.labels(name) <= {0, 1} for name in found)
        hint = Message(" If each is a label, pass {--task multilabel}.") if flags else ""
        raise InputError(could_be + _choice_of_truth(glance, found, free) + hint)
    preds = preds or names.usual("pred", free) or names.usual("score", free)
    rest = [name for name in free if name not in preds and not names.is_counter(name)]
    stems = {names.without_role_words(name) for name in preds}
    found = found or [name for name in rest if fold(name) in stems]
    if not found and (preds or submission) and len(rest) == 1:
        found = [n for n in rest if not names.usual_role(n) and not names.is_confidence_name(n)]
    if not found and submission:
        found = [name for name in rest if submission.has(name)]
    if len(found) != 1:
        alike = SameClasses(glance, rest, glance, preds[0]).notable() if preds else []
        # Tools name their outputs after the truth: P_BAD1 and I_BAD beside BAD.
        folded = [(n, fold(n)) for n in rest[:_MOST_IN_FAMILIES] if len(fold(n)) > 2]
        alike += [n for n, stem in folded if sum(stem in other for _, other in folded) > 2]
        raise InputError(
            f"Cannot tell which column of {table.name} holds the truth. "
            + _suggested("truth", alike)
            + Message("Name it with {--truth COLUMN}, or its file with {--truth-file}. ")
            + _columns_hint(table)
        )
    return found[0]


def _choice_of_truth(glance: Glance, found: Sequence[str], free: Sequence[str]) -> str:
    """One is suggested only if its name or the scores speak for it."""
    if glance.sum_to_one(found) and not any(map(glance.holds_fractions, found)):
        return Message(
            "They look one-hot, with a 1 in the column of each row's class. Save the class in one "
            "column, and name it with {--truth COLUMN}."
        )
    model = ModelColumns("", None, tuple(names.usual("score", free)))
    search = SameClasses(glance, found, glance, found[0], model)
    likely = [name for name in found if not search.is_cut(name)]
    if len(likely) != 1:
        likely = [name for name in likely if not names.may_name_output(name)]
    if not likely:
        return Message("Choose with {--truth COLUMN}.")
    example = mention("truth", likely[0], quoted=True)
    return Message("Choose with {--truth COLUMN}, as in {example}.", example=example)


def _suggested(option: str, likely: Sequence[str]) -> str:
    if not likely:
        return ""
    fix = mention(option, likely[0], quoted=True)
    return Message("If it is {name!r}, pass {fix}. ", name=likely[0], fix=fix)


def guess_model(glance: Glance, free: Sequence[str], truth: Truth) -> ModelColumns:
    table, per_class = glance.table, _class_columns(glance, free, truth)
    free = [name for name in free if name not in per_class]
    preds, scores = names.usual("pred", free), per_class or names.usual("score", free)
    preds, scores = _by_content(glance, preds, scores, truth)
    if not preds and names.without_role_words(truth.name) in ("score", "scores"):
        # Beside actual_score, predicted_score is a quantity such as a mark.
        preds, scores = (scores, []) if len(scores) == 1 else (preds, scores)
    if len(preds) > 1 and not scores and glance.sum_to_one(preds):
        preds, scores = [], preds
    if len(preds) > 1:
        raise InputError(
            f"In {table.name} the prediction could be {listing(preds)}. Choose with "
            + Message("{--pred COLUMN}, or weigh them against each other with {assay compare}.")
        )
    if len(scores) > 1 and not per_class and not glance.sum_to_one(scores):
        raise InputError(
            f"In {table.name} the score could be {listing(scores)}. "
            + Message(
                "Choose with {--score COLUMN}, give each a class with {--score CLASS=COLUMN}, "
                "or use {assay compare}."
            )
        )
    scores = scores or _class_family(glance, [n for n in free if n not in preds], truth)
    rest = [name for name in free if not names.is_counter(name)]
    if not (preds or scores) and glance.sum_to_one(rest) and all(map(glance.holds_fractions, rest)):
        scores = rest
    if not preds and not scores:
        preds = [_unnamed_prediction(glance, free, truth)]
    name = preds[0] if preds else scores[0] if len(scores) == 1 else "scores"
    return ModelColumns(name, preds[0] if preds else None, tuple(scores))


def _by_content(
    glance: Glance, preds: list[str], scores: list[str], truth: Truth
) -> tuple[list[str], list[str]]:
    """The columns with such names, sorted again by what they hold."""
    glance.read([*preds, *scores])
    if len(preds) > 1 and not truth.glance.holds_fractions(truth.name):
        classes = truth.glance.labels(truth.name)
        shares = [n for n in preds if glance.holds_shares(n) and glance.holds_fractions(n)]
        shares += [name for name in preds if glance.width(name)]
        rest = [name for name in preds if name not in shares]
        if len(rest) == len(shares) == 1 and classes & glance.labels(rest[0]):
            preds, scores = rest, scores or shares
    lists = [name for name in scores if glance.width(name)]
    numbers = [name for name in scores if glance.holds_numbers(name)]
    if lists and not numbers:
        # Probabilities say all that the logits beside them do.
        return preds, [name for name in lists if rows_sum_to_one(glance.lists(name))] or lists
    return preds, numbers if preds or lists else scores


def _unnamed_prediction(glance: Glance, free: Sequence[str], truth: Truth) -> str:
    """The only other column, or the only other one of the same classes."""
    table = glance.table
    rest = [name for name in free if not names.is_counter(name)]
    if not rest and glance is not truth.glance and table.has(truth.name):
        # A submission has the solution's own header.
        return table.find(truth.name)
    if len(rest) == 1:
        return rest[0]
    alike = SameClasses(glance, rest, truth.glance, truth.name).notable()
    # A feature too may go with the truth, so the name or the classes must speak for it.
    if len(alike) == 1 and names.may_name_output(alike[0]) and not truth.shaky:
        return alike[0]
    alike += filter(names.may_name_output, rest)
    raise InputError(
        f"Cannot tell which column of {table.name} holds the prediction. "
        + _suggested("truth" if truth.shaky else "pred", alike)
        + Message(
            "Name it with {--pred COLUMN} or {--score COLUMN}; for one column per model, "
            "use {assay compare}. "
        )
        + _columns_hint(table)
    )


def guess_confidence(glance: Glance, free: Sequence[str]) -> str:
    """Where the user says that there is one."""
    called = [name for name in free if names.is_confidence_name(name)]
    for names_of in (called, names.usual("score", free), names.usual("pred", free), free):
        found = [name for name in names_of if glance.holds_fractions(name)]
        found = found or [name for name in names_of if name in called]
        if len(found) == 1:
            return found[0]
    raise InputError(
        f"Cannot tell which column of {glance.table.name} holds the confidence. "
        + Message("Name it with {--score COLUMN}. ")
        + _columns_hint(glance.table)
    )


def guess_only_output(glance: Glance, free: Sequence[str], roles: Roles) -> ModelColumns:
    """With no truth to go by, a column is taken only if no other could be meant."""
    found = [name for name in free if not names.is_counter(name)]
    if roles.numeric:
        glance.read(found)
        found = list(filter(glance.holds_numbers, found))
    if len(found) != 1:
        raise InputError(
            f"Cannot tell which column of {glance.table.name} holds the {roles.output}. "
            + Message("Name it with {option}. ", option=mention(roles.output))
            + _columns_hint(glance.table)
        )
    return ModelColumns(found[0], found[0])


def _labels(values: Values) -> set[Label]:
    return {label for label in values.labels if label is not None}


def _class_columns(glance: Glance, free: Sequence[str], truth: Truth) -> list[str]:
    """The columns of probabilities that are named after the classes."""
    labels = truth.glance.labels(truth.name)
    named = list(names.classes_named(free, labels, truth.name))
    glance.read(named)
    if not any(map(glance.holds_shares, named)):
        return []
    glance.read(free)
    shares = list(filter(glance.holds_shares, free))
    if not glance.sum_to_one(named) and not truth.glance.is_wrapped(truth.name):
        # The first rows may lack some classes, and the whole truth may too.
        for chunk in truth.glance.table.chunks([truth.name]):
            labels |= _labels(chunk.values(truth.name))
    named = list(names.classes_named(shares, labels, truth.name))
    stems = {
        tuple(names.name_words(column)[:1]) for column in named if names.name_words(column)[1:]
    }
    related = [
        c
        for c in shares
        if c in named or (names.name_words(c)[1:] and (names.name_words(c)[0],) in stems)
    ]
    if glance.sum_to_one(named):
        return related if glance.sum_to_one(related) else named
    if glance.sum_to_one(related):
        return related
    # A number may count the classes from 1, so its family need not name them all.
    families = {tuple(names.name_words(column)[:-1]) for column in named}
    numbered = [column for column in related if tuple(names.name_words(column)[:-1]) in families]
    if glance.sum_to_one(numbered):
        return numbered
    # Bare class names that are not probabilities may be the truth, one-hot, or features.
    return [column for column in named if _is_scorelike(column, labels)]


def _is_scorelike(column: str, labels: set[Label]) -> bool:
    bare = fold(column) in {fold(label) for label in labels}
    return not bare and not set(names.name_words(column)) & {"is", "y", "label", "class"}


def _class_family(glance: Glance, free: Sequence[str], truth: Truth) -> list[str]:
    """Probabilities under names that say nothing but the class, if they point to the truth."""
    actual, labels = truth.glance.values(truth.name), list(truth.glance.labels(truth.name))
    if glance is not truth.glance or actual is None or actual.codes is None:
        return []
    if len(free) > _MOST_IN_FAMILIES or len(labels) > len(free):
        return []
    found = []
    for family in names.class_families(free, labels):
        columns = list(family)
        if glance.sum_to_one(columns) and all(map(glance.holds_fractions, columns)):
            top = np.argmax([x for c in columns if (x := glance.numbers(c)) is not None], axis=0)
            said = [family[columns[at]] for at in top.tolist()]
            if follows(said, [actual.labels[code] for code in actual.codes.tolist()]):
                found.append(columns)
    return found[0] if len(found) == 1 else []


def measurements(samples: Mapping[str, Chunk]) -> tuple[str, ...]:
    """The columns that are mostly numbers, if some have fractions and no two share a word."""
    numbers = {name: sample.readable_numbers(name)[0] for name, sample in samples.items()}
    finite = {name: x[np.isfinite(x)] for name, x in numbers.items()}
    numbers = {name: x for name, x in finite.items() if 2 * len(x) > len(samples[name])}
    said = [label for name in numbers for label in _labels(samples[name].values(name))]
    text = [label for label in said if label_number(label) is None and fold(label)]
    fractions = any((x % 1).any() for x in numbers.values())
    return tuple(numbers) if fractions and len(set(text)) == len(text) else ()


def guess_models(glance: Glance, free: Sequence[str], truth: Truth) -> list[ModelColumns]:
    """Every column that could be a model's output."""
    free = [name for name in free if not names.is_counter(name)]
    roles = {name: found[0] for name in free if (found := names.usual_role(name))}
    called = [name for name in roles if roles[name] != "truth"]
    if len(called) < 2:
        glance.read(free)
        called = [name for name in free if _could_predict(glance, name, truth)]
    stacked = next(filter(names.is_model_name, free), None)
    if len(called) < 2 or (stacked and stacked not in called and _is_one_model(glance, called)):
        raise InputError(
            f"Found fewer than two models in {glance.table.name}. Name each with "
            + Message("{--pred COLUMN} or {--score COLUMN}, or give one file for each.")
            + long_form_hint(glance.table)
            + f" {_columns_hint(glance.table)}"
        )
    scores = {name for name in roles if roles[name] == "score"}
    return [ModelColumns(n, None, (n,)) if n in scores else ModelColumns(n, n) for n in called]


def _is_one_model(glance: Glance, columns: Sequence[str]) -> bool:
    """Whether they are no more than one prediction and its scores."""
    scores = [name for name in columns if name not in names.usual("pred", columns)]
    return len(columns) - len(scores) <= 1 and (len(scores) == 1 or glance.sum_to_one(scores))


def _could_predict(glance: Glance, name: str, truth: Truth) -> bool:
    actual, numbers = truth.glance.values(truth.name), glance.numbers(name)
    said, classes = glance.labels(name), truth.glance.labels(truth.name)
    if actual and actual.numbers is not None and len(classes) > 2:
        return numbers is not None and 2 * int(np.isfinite(numbers).sum()) > len(numbers)
    return 2 * len(said & classes) > len(said) or (len(classes) <= 2 and glance.holds_shares(name))
