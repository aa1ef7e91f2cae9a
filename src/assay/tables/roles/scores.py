"""Which class each column of scores speaks of."""

from collections.abc import Sequence

from assay.base.errors import InputError
from assay.base.labels import Label, natural_order, sorted_order
from assay.base.messages import Mention, Message, mention
from assay.base.text import listing
from assay.tables.cells.labels import cell_label
from assay.tables.names import class_at_end, class_families, class_spellings, classes_named
from assay.tables.request import Columns
from assay.tables.roles.confidence import FEW_ROWS
from assay.tables.roles.decisions import Decisions
from assay.tables.roles.meaning import Remarks
from assay.tables.roles.positive import find_class
from assay.tables.roles.survey import ColumnFacts, ModelFacts

SCORE_OF_CLASS = Mention("score={CLASS: COLUMN}", "--score CLASS=COLUMN")


def class_of_score(name: str, labels: Sequence[Label], columns: Columns) -> Label | None:
    """For a model's only score: the class that was given to it, or that its name says."""
    if (given := dict(columns.score_classes).get(name)) is not None:
        found = find_class(given, labels)
        if found is None and len(labels) > 1:
            raise InputError(
                Message("{--score} gives ")
                + f"{name!r} the class {given!r}, but the classes are {listing(labels)}."
            )
        return given if found is None else found
    label = _named([name], labels, columns).get(name, class_at_end(name, labels))
    # Among models, the 1 of score_1 numbers the model.
    numbered = len({model.scores for model in columns.models}) > 1 and not isinstance(label, str)
    return None if numbered or columns.score_of else label


def classes_of_scores(
    model: ModelFacts,
    labels: Sequence[Label],
    columns: Columns,
    decisions: Decisions | None,
    said: Remarks,
) -> dict[str, Label]:
    """For each of several columns. A class may be one that no row has."""
    scores = [score.name for score in model.scores]
    if scores[0] in columns.positional:
        if columns.labels:
            return _in_given_order(scores, columns.labels)
        return _by_position(scores, labels, decisions, said)
    named = _named(scores, labels, columns)
    for name, label in columns.score_classes:
        if name in scores:
            found = find_class(label, labels)
            named[name] = label if found is None else found
    if set(labels) <= set(named.values()):
        named = _unseen_classes(scores, named) | named
    if len(set(named.values())) == len(scores):
        return {name: named[name] for name in scores}
    if columns.labels:
        return _in_given_order(scores, columns.labels)
    if are_probabilities(model.scores, model.off_one):
        for family in class_families(scores, labels):
            if len(family) == len(scores):
                return family
    pairs = dict(zip(natural_order(labels), scores[:3], strict=False))
    flags = (mention("score", f"{c}={name}", quoted=True).shell for c, name in pairs.items())
    raise InputError(
        f"Cannot match the score columns {listing(scores)} to the classes "
        f"{listing(natural_order(labels))} by name. "
        + Message(
            "Map each with {form}; in column order that is {example}{more}. Or list their "
            "classes in order with {--labels}. If each is a model, use {assay compare}.",
            form=SCORE_OF_CLASS,
            example=Mention(mention("score", pairs).python, " ".join(flags)),
            more=" ..." if len(scores) > len(pairs) else "",
        )
    )


def _named(scores: Sequence[str], labels: Sequence[Label], columns: Columns) -> dict[str, Label]:
    """By a class's name, or by its code where the user has named the codes."""
    named = classes_named(scores, labels, columns.truth)
    if named or not all(isinstance(label, str) for label in columns.labels):
        return named
    coded = classes_named(scores, range(len(columns.labels)), columns.truth)
    return {name: columns.labels[int(code)] for name, code in coded.items()}


def _unseen_classes(scores: Sequence[str], named: dict[str, Label]) -> dict[str, Label]:
    """A column named like the others is for a class that no row happens to have."""
    prefixed = len({name[:1] for name in scores}) == 1
    unseen = {}
    for name in scores:
        if name not in named:
            spellings = list(class_spellings(name))
            label = cell_label(spellings[1] if prefixed and spellings[1:] else spellings[-1])
            if label is not None:
                unseen[name] = label
    return unseen


def _in_given_order(scores: Sequence[str], labels: Sequence[Label]) -> dict[str, Label]:
    if len(labels) != len(scores):
        raise InputError(
            Message("{--labels} names ")
            + f"{len(labels):,} classes, but each row has {len(scores):,} scores."
        )
    return dict(zip(scores, labels, strict=True))


def _by_position(
    scores: Sequence[str], labels: Sequence[Label], decisions: Decisions | None, said: Remarks
) -> dict[str, Label]:
    """The sorted order of scikit-learn's `predict_proba`, unless the predictions show another."""
    order = sorted_order(labels)
    coded = set(order) <= set(range(len(scores)))
    if coded:
        seen = {label: label for label in order}
        order = [seen.get(place, place) for place in range(len(scores))]
    if len(order) != len(scores):
        raise InputError(
            f"The scores have {len(scores)} columns, but there are {len(order)} classes: "
            f"{listing(order)}. "
            + Message("List every class in the order of the scores with {--labels}.")
        )
    shown = _places_shown(decisions, len(scores)) if decisions else {}
    if all(order[place] == label for place, label in shown.items()):
        note = f"Matched the columns of scores to the classes in sorted order: {listing(order)}."
        if coded or len(shown) + 1 >= len(scores):
            said.notes.append(note)
        else:
            said.guess(note + Message(" {--labels} gives another."))
        return dict(zip(scores, order, strict=True))
    rest = [label for label in order if label not in shown.values()]
    if len(rest) > 1:
        raise InputError(
            "The predictions show that the scores are not in the sorted order of the classes, "
            f"{listing(order)}. "
            + Message("List the classes in the scores' order with {--labels}.")
        )
    order = [shown[place] if place in shown else rest[0] for place in range(len(scores))]
    said.guess(f"Matched the scores to the classes as the predictions do: {listing(order)}.")
    return dict(zip(scores, order, strict=True))


def _places_shown(decisions: Decisions, count: int) -> dict[int, Label]:
    """The class that is predicted wherever the score at each place is high, if that is plain."""
    sides = decisions.sides()
    if count == 2:
        return dict(enumerate(sides)) if decisions.are_cut() else {}
    places = {int(side.low): label for label, side in sides.items() if side.low == side.high}
    enough = sum(side.rows for side in sides.values()) >= FEW_ROWS
    return places if enough and len(places) == len(sides) else {}


def are_probabilities(scores: Sequence[ColumnFacts], off_one: float) -> bool:
    # Each column may have been rounded to two decimals.
    slack = min(0.005 * len(scores), 0.05) + 1e-9
    return bool(scores) and all(score.within_unit for score in scores) and off_one <= slack
