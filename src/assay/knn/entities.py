"""Columns that name the patient or customer of several rows, though none is the cluster.

Such rows are each other's nearest, so a row that is held out alone is predicted from its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from assay.base.arrays import Array, Floats, Ints
from assay.base.findings import Finding
from assay.base.messages import Message, mention
from assay.knn.encoding.held import held_column, held_names
from assay.knn.encoding.rows import Schema, TrainingRows
from assay.knn.training import FittedModel
from assay.knn.voting.predictor import Predictor
from assay.tables import CODE, ID, SAMPLE_ROWS, UNIT, Tie, open_table, tie_columns

# A feature such as `zip_code` or `age_group` is a category, whose values new rows will have too.
_CATEGORY_WORDS = ("code", "group")


@dataclass(frozen=True, eq=False)
class Entity:
    name: str
    # Whether its name leaves no doubt of what it is.
    certain: bool
    # As `Tie.numbers`, by training row.
    keys: Floats

    @property
    def units(self) -> Ints:
        """A number for each entity that no order of the rows changes. A blank is one of its own."""
        return np.where(np.isnan(self.keys), -1 - np.arange(len(self.keys)), self.keys).astype(int)


def entities(model: Predictor, rows: TrainingRows, judged: bool) -> Iterator[Entity]:
    """With nothing required, only the certain ones."""
    schema, whole = model.schema, model.space.statistics.whole
    amounts = {
        column.name
        for column, is_whole in zip(schema.columns, whole, strict=True)
        if column.kind == "date" or not (is_whole and column.used and schema.named)
    }
    skipped = {*amounts, schema.target, schema.cluster}
    if not (names := [name for name in held_names(schema, rows) if name not in skipped]):
        return
    first = rows.take(slice(SAMPLE_ROWS))
    table = open_table({name: held_column(schema, first, name) for name in names})
    for name, kind in tie_columns(table.parts, (), schema.id):
        is_category = name in schema.names and name.lower().endswith(_CATEGORY_WORDS)
        if kind in (UNIT, ID) or (kind == CODE and judged and not is_category):
            entity = Entity(
                name, kind != CODE, Tie(name, kind, held_column(schema, rows, name)).numbers
            )
            if _ties_rows(schema, rows, entity.units, kind == UNIT):
                yield entity


def _ties_rows(schema: Schema, rows: TrainingRows, units: Ints, is_person: bool) -> bool:
    def count(*columns: Array) -> int:
        return len(np.unique(np.column_stack(columns), axis=0))

    size = count(units)
    # A class cannot be held out whole, as where the task is to tell who it is.
    is_class = schema.has_classes and len(schema.labels) == size == count(units, rows.truth)
    # Few large groups are more likely categories, all of which are in the rows.
    many = size > 1 and (is_person or size**2 >= count(rows.units))
    return many and not is_class and count(units, rows.units) > size


def held_out_by(fitted: FittedModel, entity: Entity) -> FittedModel:
    """The same model, whose rows are held out an entity at a time."""
    model, every = fitted.predictor, fitted.every_row
    clustered = replace(every, clusters=entity.units.astype(np.int64))
    kept = clustered.take(np.searchsorted(every.numbers, model.rows.numbers))
    return replace(
        fitted,
        predictor=model.holding(kept, fitted.options),
        uncleaned=None if fitted.uncleaned is None else clustered,
    )


def entity_finding(entity: Entity, judged: bool, lost: tuple[str, ...]) -> Finding:
    name, holds = entity.name, judged and not lost
    message = Message.of(
        f"Several rows have the same {name!r}, so a held-out row may be predicted from its own "
        f"{name!r}, which flatters the result as a guide to new ones. ",
        f"The verdict holds with each {name!r} held out whole. " if holds else "",
        "Fit with ",
        mention("cluster", name, quoted=True),
        ".",
    )
    return Finding(
        "rows-repeat",
        message,
        "note" if holds else "warning",
        about="rows",
        doubt=f"it does not hold once the rows of one {name!r} are held out together",
        shakes=lost,
    )
