"""Other readings of a table that its first rows support, where its names suggest one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.lazy import pl
from assay.base.messages import Message, mention
from assay.tables import names
from assay.tables.cells.label_lists import BRACKETS, entries_of
from assay.tables.limits import SAMPLE_ROWS
from assay.tables.request import Columns, ModelColumns
from assay.tables.roles.confidence import FEW_ROWS, certainty
from assay.tables.roles.glance import Glance
from assay.tables.roles.spares import at_each_end, follows


def recodings(glance: Glance, free: Sequence[str], truth: str) -> dict[str, dict[Label, Label]]:
    """The columns that follow the truth under other names for its classes, with those names.

    An exact copy is the truth itself, spelled out.
    """
    known, classes, found = glance.column(truth), glance.labels(truth), {}
    if len(classes) < 2 or glance.holds_fractions(truth):
        return {}
    glance.read(free := at_each_end(free))
    for name in free:
        if len(labels := glance.labels(name)) != len(classes) or labels == classes:
            continue
        other, renamed = glance.column(name), dict[Label, Label]()
        for (ours, theirs), _ in Counter(zip(known, other, strict=False)).most_common():
            if ours is not None and theirs is not None and theirs not in renamed.values():
                renamed.setdefault(ours, theirs)
        recoded = [None if label is None else renamed.get(label) for label in known]
        if len(renamed) == len(classes) and recoded != other and follows(recoded, other):
            found[name] = renamed
    return found


def refuse_coded_prediction(
    glance: Glance, truth: str, model: ModelColumns, rivals: dict[str, dict[Label, Label]]
) -> None:
    """Stop where the guessed truth may be a predicted code, with its confidence beside it."""
    if not rivals or model.pred or len(model.score_names) != 1:
        return
    (score,), (rival, renamed) = model.scores, next(iter(rivals.items()))
    numbers = glance.numbers(score)
    if numbers is None or len(numbers := numbers[np.isfinite(numbers)]) < FEW_ROWS:
        return
    if numbers.min() < certainty(numbers.max()) / len(renamed):
        return
    options = {"truth": rival, "pred": truth, "score": score}
    if set(renamed) == set(range(len(renamed))):
        options["labels"] = ",".join(str(renamed[code]) for code in range(len(renamed)))
    fix = [part for each in options.items() for part in (" and ", mention(*each, quoted=True))]
    raise InputError(
        f"{score!r} looks like the confidence in a predicted class, and {truth!r} like that class. "
        + Message.of(f"If the truth is {rival!r}, pass ", *fix[1:], ". ")
        + Message("If it is {name!r}, pass {same}.", name=truth, same=mention("truth", truth, True))
    )


def refuse_ranked_lists(glance: Glance, free: Sequence[str], columns: Columns) -> None:
    """Stop where each row lists the classes in an order of its own, which its scores follow."""
    classes = {str(label) for label in glance.labels(columns.truth)}
    with_lists = Glance(glance.table.with_lists())
    for model in (each for each in columns.models if each.width):
        if columns.labels and not is_sorted_in_each_row(glance, model.scores[0]):
            continue
        for name in at_each_end(free):
            listed = reordered_labels(with_lists, name)
            if len(listed) == model.width and classes <= listed:
                raise InputError(
                    f"{name!r} lists the classes in another order in each row, so a place in "
                    f"{model.scores[0]!r} is no one class's. Save a column of scores for each "
                    + Message("class, or the first class of each row for {--pred}.")
                )


def reordered_labels(glance: Glance, name: str) -> frozenset[str]:
    """The names that every row lists, if all list the same ones and not in the same order."""
    cells = glance.cells(name)
    if cells is None or cells.dtype not in (pl.String, pl.List(pl.String)):
        return frozenset()
    if cells.dtype == pl.String and not cells.str.contains(r"\[\s*['\"]").any():
        return frozenset()
    entries = entries_of(cells, BRACKETS)
    rows = np.split(entries.values.to_numpy(), np.cumsum(entries.sizes)[:-1])
    orders = {tuple(row) for row in rows if len(row)}
    whole = len(orders) > 1 and entries.sizes[~entries.faulty].all()
    sets = set(map(frozenset, orders))
    return sets.pop() if whole and len(sets) == 1 else frozenset()


def is_sorted_in_each_row(glance: Glance, name: str) -> bool:
    return glance.width(name) > 1 and not (np.diff(glance.lists(name), axis=1) > 0).any()


def refuse_counts(glance: Glance, free: Sequence[str], columns: Columns) -> None:
    """Stop at a confusion matrix in long form, whose rows are pairs of classes and not cases."""
    (model, *others), rest = columns.models, [name for name in free if not names.is_counter(name)]
    if columns.weight or others or not model.pred or len(rest) != 1:
        return
    if not names.is_count_name(rest[0]):
        return
    counts, sides = glance.numbers(rest[0]), (columns.truth, model.pred)
    if counts is None or len(counts) >= SAMPLE_ROWS or (counts % 1).any() or (counts <= 1).all():
        return
    cells = set(zip(*map(glance.column, (*sides, *columns.by)), strict=False))
    if len(counts) == len(cells) > len(set.union(*map(glance.labels, sides))):
        raise InputError(
            Message(
                "Each pair of classes has one row, and {name!r} looks like its number of cases. "
                "Pass {weight} and {--weight-kind counts}. If each row is one case, leave that "
                "column out.",
                name=rest[0],
                weight=mention("weight", rest[0], quoted=True),
            )
        )
