"""A model's columns beside its prediction, such as bounds: finding them, and whose they are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables import names
from assay.tables.cells.labels import fold
from assay.tables.request import ModelColumns
from assay.tables.roles.bounds import bounds_at
from assay.tables.roles.glance import Glance
from assay.tables.table import InputTable


def named_further(
    tables: Sequence[InputTable], given: Sequence[ModelColumns]
) -> list[ModelColumns]:
    """For each model, the further columns that the user named, as its table spells them."""
    if given and len(tables) > 1:
        check_one_or_each(given, len(tables))
        given = [*given] * (len(tables) // len(given))
    return [
        model._replace(
            further=tuple(
                each._replace(column=tables[at % len(tables)].find(each.column, each.option))
                for each in model.further
            )
        )
        for at, model in enumerate(given)
    ]


def bounds_for_level(
    level: float,
    tables: Sequence[InputTable],
    glances: Sequence[Glance],
    taken: set[str | None],
    several_in_one: bool,
) -> list[ModelColumns]:
    """One pair of bounds in each table, or one for each of a table's several models."""
    found = []
    for table, glance in zip(tables, glances, strict=True):
        pairs = bounds_at(level, glance, table.columns_except(taken))
        if len(pairs) != 1 and not (pairs and several_in_one):
            raise InputError(
                f"Cannot tell which columns of {table.name} hold the bounds. "
                + Message("Name them with {--lower COLUMN} and {--upper COLUMN}. ")
                + f"Its columns are {listing(table.columns, 30)}."
            )
        found += pairs
    return found


def check_one_or_each(given: Sequence[object], files: int) -> None:
    if len(given) not in (0, 1, files):
        raise InputError(f"Name one column for all {files} files, or one for each in order.")


def with_own_pred(
    table: InputTable, taken: Iterable[str | None], model: ModelColumns, among_others: bool = False
) -> ModelColumns:
    """Beside further columns a prediction is not needed, so only its name can speak for one."""
    free = table.columns_except(taken)
    called = [
        name for name in free if fold(model.name) in (fold(name), names.without_role_words(name))
    ]
    if among_others:
        return model._replace(pred=called[0]) if len(called) == 1 else model
    called = called or names.usual("pred", free)
    return model._replace(name=called[0], pred=called[0]) if len(called) == 1 else model


def with_further(
    models: Sequence[ModelColumns], further: Sequence[ModelColumns]
) -> list[ModelColumns]:
    """Paired by name where the names agree, and else in order."""
    if len(models) != len(further):
        option = mention(further[0].further[0].option)
        raise InputError(Message("Give {option} once for each model, in order.", option=option))
    named = {each.name: each for each in further}
    if named.keys() == {model.name for model in models}:
        further = [named[model.name] for model in models]
    return [m._replace(further=each.further) for m, each in zip(models, further, strict=True)]
