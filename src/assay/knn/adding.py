"""Adding training rows to a model. Its settings, scaling and weights stay as they are."""

from dataclasses import replace

import numpy as np
import polars as pl

from assay.base.arrays import Array
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.messages import Message
from assay.base.text import listing
from assay.knn.encoding.features import categories_of, with_categories
from assay.knn.encoding.input import KnnInput
from assay.knn.encoding.new_rows import QueryReader
from assay.knn.encoding.rows import OtherColumn, PackedStrings, Schema, TrainingRows, narrowed
from assay.knn.encoding.training_rows import usable_rows
from assay.knn.removing import id_keys_of, without_rows
from assay.knn.training import FittedModel
from assay.options.knn import ColumnRoles
from assay.tables import Chunk


def add_rows(
    fitted: FittedModel, source: KnnInput, roles: ColumnRoles, replacing: bool = False
) -> tuple[FittedModel, list[Finding]]:
    model, old, source = fitted.predictor, fitted.predictor.rows, source.tabular()
    reader, chunk = QueryReader(model.schema, source), source.as_table().read()
    source.require_rows(len(chunk))
    schema = _with_new_categories(model.schema, reader, chunk)
    batch = QueryReader(schema, source).batch_of(chunk)
    columns = _role_columns(reader, chunk, roles)
    new = TrainingRows(narrowed(batch.values), batch.numbers)
    schema, new, findings = usable_rows(schema, new, columns, batch.empty, roles.drop_missing)
    statistics = model.space.statistics
    findings += _changes_found(model.schema, schema, new, statistics.median)
    if schema.labels != model.schema.labels:
        recoded = np.array([schema.labels.index(label) for label in model.schema.labels])
        old = replace(old, targets=narrowed(recoded)[old.truth.astype(np.int64)])
    if replacing and (old.ids is None or new.ids is None):
        lacking = "The model's rows" if old.ids is None else "The new rows"
        raise InputError(f"{lacking} have no ids, which " + Message("{--replace True} goes by."))
    if "weight" in columns:
        schema = replace(schema, weight=schema.weight or columns["weight"][1])
    ids = None
    if old.ids or new.ids:
        schema = replace(schema, id=schema.id or columns["id"][1])
        held = old.ids or PackedStrings.of([""] * fitted.rows_read)
        added = new.ids or PackedStrings.of([""] * len(chunk))
        ids = held + added
    rows = TrainingRows(
        np.concatenate([old.values, new.values]),
        np.concatenate([old.numbers, fitted.rows_read + new.numbers]),
        _joined(old.targets, new.targets),
        ids,
        _joined(old.clusters, new.clusters),
        {name: _extended(held, chunk, reader.find(name)) for name, held in old.others.items()},
        # In a model that had no weights, each row weighed 1.
        None if new.weights is None else np.concatenate([old.masses, new.weights]),
    )
    whole = statistics.whole & ~(np.floor(batch.values) < batch.values).any(axis=0)
    space = replace(model.space, schema=schema, statistics=statistics._replace(whole=whole))
    blank = schema.blanks(new.values)
    additions, file = fitted.additions, source.file_name
    if file or not additions or additions[-1][1]:
        additions += ((fitted.rows_read, file),)
    grown = replace(
        fitted.holding(rows, space),
        rows_read=fitted.rows_read + len(chunk),
        additions=additions,
        blanks=tuple((fitted.blanks + blank.sum(axis=0)).tolist()),
    )
    if ids is None:
        return grown, findings
    keys, is_old = id_keys_of(rows), np.arange(len(rows)) < len(old)
    known = keys.is_in(keys[len(old) :].drop_nulls().to_list()).fill_null(False).to_numpy() & is_old
    if known.any() and replacing:
        return without_rows(grown, known), findings
    return grown, [*findings, *_repeated_ids(keys.filter(known))]


def _role_columns(
    reader: QueryReader, chunk: Chunk, roles: ColumnRoles
) -> dict[str, tuple[Chunk, str]]:
    """Where the target, cluster, id and weight are: as given, or else under the model's names."""
    columns = {}
    for role in ("target", "cluster", "id", "weight"):
        given, name = getattr(roles, role), getattr(reader.schema, role)
        if name is None and role != "id" and (role != "weight" or given is None):
            continue
        if isinstance(given, str):
            columns[role] = chunk, reader.source.as_table().find(given, role)
        elif given is not None:
            name = name or role
            columns[role] = reader.source.column_beside(name, given, len(chunk)), name
        elif found := reader.find(name) if role == "id" else reader.require(name, role):
            columns[role] = chunk, found
    return columns


def _repeated_ids(known: pl.Series) -> list[Finding]:
    message = (
        f"The model already held the id(s) {listing(known.unique().sort())}. Those rows now count "
        + Message("twice. {--replace True} takes the old ones out.")
    )
    return [Finding("ids-repeat", message)] if len(known) else []


def _extended(held: OtherColumn, chunk: Chunk, name: str | None) -> OtherColumn:
    """New rows that lack the column are blank in it."""
    blanks = pl.Series([None] * len(chunk), dtype=pl.String)
    return OtherColumn.of(held.series().append(chunk.text(name) if name else blanks))


def _joined(old: Array | None, new: Array | None) -> Array | None:
    return None if old is None or new is None else np.concatenate([old, new])


def _with_new_categories(schema: Schema, reader: QueryReader, chunk: Chunk) -> Schema:
    columns = tuple(
        with_categories(column, categories_of(chunk, name)[0])
        if column.kind == "category" and name
        else column
        for column, name in zip(schema.columns, reader.names, strict=True)
    )
    return replace(schema, columns=columns)


def _changes_found(
    before: Schema, after: Schema, new: TrainingRows, constants: Array
) -> list[Finding]:
    findings = []
    if labels := [label for label in after.labels if label not in set(before.labels)]:
        findings.append(Finding("new-class", f"New in {after.target!r}: {listing(labels)}."))
    varying = ~after.used & (np.abs(new.values - constants) > 0).any(axis=0)
    if names := [after.names[at] for at in np.flatnonzero(varying)]:
        message = f"{listing(names)} had one value at fitting. Fit again to make use of them."
        findings.append(Finding("column-now-varies", message, "note"))
    return findings
