"""Reading training rows: which column is what, and which rows can be used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from assay.base.arrays import Array, Bools, Floats
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label, sorted_order
from assay.base.messages import Message, mention
from assay.base.numbers import counted
from assay.base.text import listing
from assay.knn.encoding.features import (
    CONSTANT,
    EMPTY,
    ID_LIKE,
    InferredFeature,
    infer_features,
    is_free_text,
)
from assay.knn.encoding.input import KnnInput
from assay.knn.encoding.rows import (
    Feature,
    OtherColumn,
    PackedStrings,
    Schema,
    TrainingRows,
    blocks,
    narrowed,
)
from assay.knn.results import LeftOutColumn
from assay.options.knn import ColumnRoles
from assay.tables import (
    MAX_CLASSES,
    Chunk,
    InputTable,
    may_be_id,
    stable_hashes,
    target_is_quantity,
)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    schema: Schema
    rows: TrainingRows
    # For each row that was read, whether every feature is blank; and the blanks in each column.
    empty: Bools
    blanks: tuple[int, ...]
    findings: tuple[Finding, ...] = ()


def read_training(source: KnnInput, roles: ColumnRoles, keep_constants: bool) -> TrainingSet:
    given = {
        "target": roles.target,
        "id": roles.id,
        "cluster": roles.cluster,
        "weight": roles.weight,
    }
    names = {role: str(name) for role, name in given.items() if isinstance(name, str | int)}
    if source.array is not None and not (names or roles.ignore or roles.categorical or roles.keep):
        source.require_rows(len(source.array))
        columns, features = {}, _array_features(source.array, source.columns, keep_constants)
    else:
        table = source.as_table()
        names = {role: table.find(name, role) for role, name in names.items()}
        chunk, features = _table_features(source, roles, names, keep_constants)
        likely = [one.name for one in features.schema.left_out if one.reason == ID_LIKE]
        if roles.id is None and likely:
            names["id"] = likely[0]
        columns = {role: (chunk, name) for role, name in names.items()}
    for role, values in given.items():
        if values is not None and role not in names:
            name = _target_name(values) if role == "target" else role
            columns[role] = source.column_beside(name, values, len(features.rows)), name
    named: dict[str, Any] = {role: name for role, (_, name) in columns.items()}
    schema, notes = (
        replace(features.schema, named=source.named, missing=source.reading.missing, **named),
        [],
    )
    if "target" in columns:
        task: Any = roles.task
        if task is None:
            holder, name = columns["target"]
            is_quantity, note = target_is_quantity(holder.values(name))
            task = "regression" if is_quantity else "classification"
            if note:
                notes.append(Finding("task-inferred", note, "note"))
        schema = replace(schema, task=task)
    schema, rows, dropped = usable_rows(
        schema, features.rows, columns, features.empty, roles.drop_missing
    )
    if schema.has_classes:
        # A class may have had only rows that were left out.
        present, codes = np.unique(rows.truth, return_inverse=True)
        schema = replace(schema, labels=tuple(map(schema.label, present)))
        rows = replace(rows, targets=narrowed(codes))
    _check_enough(schema, rows)
    constants = _kept_constants(schema, rows) if keep_constants else []
    findings = (*dropped, *notes, *features.findings, *constants)
    return replace(features, schema=schema, rows=rows, findings=findings)


def usable_rows(
    schema: Schema,
    rows: TrainingRows,
    columns: Mapping[str, tuple[Chunk, str]],
    empty: Bools,
    drop_missing: bool,
) -> tuple[Schema, TrainingRows, list[Finding]]:
    """The rows with their targets, clusters, weights and ids, and a notice of any left out.

    `columns` says where each of those roles is read. The schema gains any new classes.
    """
    missing = np.zeros(len(rows), bool)
    if "target" in columns:
        targets, labels = read_targets(*columns["target"], schema)
        missing |= _require_values(*columns["target"], np.isnan(targets), drop_missing)
        schema, rows = replace(schema, labels=labels), replace(rows, targets=targets)
    if "cluster" in columns:
        chunk, name = columns["cluster"]
        keys = chunk.keys(name)
        missing |= _require_values(chunk, name, keys.is_null().to_numpy(), drop_missing)
        rows = replace(rows, clusters=stable_hashes(keys.fill_null(strategy="zero")).view(np.int64))
    weightless = np.zeros(len(rows), bool)
    if "weight" in columns:
        weights = read_weights(*columns["weight"])
        missing |= _require_values(*columns["weight"], np.isnan(weights), drop_missing)
        rows, weightless = replace(rows, weights=weights), (weights == 0) & ~missing & ~empty
    if "id" in columns:
        chunk, name = columns["id"]
        ids = PackedStrings.of(chunk.text(name).fill_null("").to_list())
        others = {other: held for other, held in rows.others.items() if other != name}
        rows = replace(rows, ids=ids, others=others)
    findings = []
    needed = "target, cluster or weight" if "weight" in columns else "target or cluster"
    for which, lack in (
        (missing, f"a missing {needed}"),
        (empty & ~missing, "no values"),
        (weightless, "a weight of 0"),
    ):
        if numbers := rows.numbers[which].tolist():
            some = counted(len(numbers), "training row")
            message = f"Left out {some} with {lack}: {listing(numbers, 5)}."
            findings.append(Finding("rows-dropped", message))
    if findings:
        rows = rows.take(~(missing | empty | weightless))
    if weightless.all():
        raise InputError("Every weight is 0. Give some rows a weight above that.")
    if not len(rows):
        raise InputError("No row has both a target and a value to measure distance by.")
    if rows.targets is not None:
        rows = replace(rows, targets=narrowed(rows.targets))
    return schema, rows, findings


def read_targets(chunk: Chunk, name: str, schema: Schema) -> tuple[Floats, tuple[Label, ...]]:
    """Numbers or class indexes, NaN where blank, and the classes with those already known."""
    if not schema.has_classes:
        numbers = chunk.numbers(name)
        return np.where(np.isfinite(numbers), numbers, np.nan), ()
    column = chunk.values(name)
    if column.codes is None:
        raise InputError(
            f"{name!r} has too many different values to be classes: the limit is "
            f"{MAX_CLASSES:,}, and fewer for fractions. "
            + Message("Check {--target} and {--task}.")
        )
    found = [one for one in column.labels if one is not None and one not in (np.inf, -np.inf)]
    labels = tuple(sorted_order(dict.fromkeys([*schema.labels, *found])))
    index: dict[Label | None, int] = {label: at for at, label in enumerate(labels)}
    codes = np.array([index.get(label, np.nan) for label in column.labels], np.float64)
    return codes[column.codes], labels


def read_weights(chunk: Chunk, name: str) -> Floats:
    """NaN where blank."""
    weights = chunk.numbers(name)
    if (wrong := (weights < 0) | np.isinf(weights)).any():
        place = chunk.place(name, int(wrong.argmax()))
        raise InputError(f"{place} holds {place.text}. A weight is a finite number from 0 up.")
    return weights


def _require_values(chunk: Chunk, name: str, blank: Bools, drop_missing: bool) -> Bools:
    if blank.any() and not drop_missing:
        place, advice = chunk.place(name, int(blank.argmax())), ""
        if place.text and chunk.values(name).numbers is None:
            none = mention("missing", "")
            advice = Message(" If {cell!r} is a value, pass {none}.", cell=place.text, none=none)
        raise InputError(
            f"{place} has no usable value "
            f"({counted(int(blank.sum()), 'such row')} in all). "
            + Message("Fill them in, or leave them out with {--drop-missing True}.")
            + advice
        )
    return blank


def _target_name(target: Any) -> str:
    name = getattr(target, "name", None)
    return " ".join(name.split()) if isinstance(name, str) and name.strip() else "target"


def _array_features(array: Array, names: Sequence[str], keep_constants: bool) -> TrainingSet:
    values = narrowed(array)
    blanks, empty = np.zeros(len(names), np.int64), np.zeros(len(values), bool)
    varies = np.fmin.reduce(values) < np.fmax.reduce(values)
    used = varies if varies.any() and not keep_constants else np.ones(len(names), bool)
    for part in blocks(len(values), len(names)) if values.dtype.kind == "f" else ():
        blank = np.isnan(values[part])
        blanks += blank.sum(axis=0)
        empty[part] = (blank | ~used).all(axis=1)
    columns = [
        Feature(name, "number", used=use) for name, use in zip(names, used.tolist(), strict=True)
    ]
    left_out = [
        LeftOutColumn(column.name, EMPTY if count == len(values) else CONSTANT)
        for column, count in zip(columns, blanks, strict=True)
        if not column.used
    ]
    schema = Schema(tuple(columns), left_out=tuple(left_out))
    rows = TrainingRows(values, np.arange(1, len(values) + 1))
    return TrainingSet(schema, rows, empty, tuple(blanks.tolist()))


def _table_features(
    source: KnnInput, roles: ColumnRoles, special: dict[str, str], keep_constants: bool
) -> tuple[Chunk, TrainingSet]:
    table = source.as_table()
    ignored = {table.find(name, "ignore") for name in roles.ignore}
    kept = {table.find(name, "keep") for name in roles.keep}
    categorical = {table.find(name, "categorical") for name in roles.categorical}
    if "target" in special and list(special.values()).count(special["target"]) > 1:
        raise InputError(
            f"{special['target']!r} is the target, and cannot be the id or cluster, nor the weight."
        )
    names = [name for name in table.columns if name not in {*ignored, *special.values()}]
    if not names:
        raise InputError(f"No column of {table.name} is left to measure distance by.")
    first = table.sample(names)
    plain = [name for name in names if name not in categorical and _plainly_numeric(first, name)]
    beside = [name for name in table.columns if name in ignored and _is_readable(table, name)]
    chunk = table.read(list(dict.fromkeys([*names, *special.values(), *beside])), numeric=plain)
    source.require_rows(len(chunk))
    categorical |= set(source.categorical)
    inferred = [
        feature
        for name in names
        for feature in infer_features(chunk, name, name in categorical, source.named)
    ]
    reasons = _exclusions(inferred, kept, keep_constants)
    held = [
        one
        for one in inferred
        if one.column.name not in reasons
        or (one.exclusion == CONSTANT and one.column.kind == "number")
    ]
    used = [one for one in held if one.column.name not in reasons]
    reasons |= dict.fromkeys(sorted(ignored), Message("{--ignore} names it"))
    schema = Schema(
        tuple(replace(one.column, used=one.column.name not in reasons) for one in held),
        left_out=tuple(LeftOutColumn(name, why) for name, why in reasons.items()),
    )
    values = np.ascontiguousarray(np.array([one.values for one in held]).T)
    # Free text is large, and no use to a filter.
    beside += [name for name in names if name in reasons and name not in schema.names]
    beside += [special["cluster"]] if "cluster" in special else []
    texts = (chunk.text(name) for name in beside)
    others = {text.name: OtherColumn.of(text) for text in texts if not is_free_text(text)}
    return chunk, TrainingSet(
        schema,
        TrainingRows(values, np.arange(1, len(chunk) + 1), others=others),
        np.logical_and.reduce([one.blank for one in used]),
        tuple(int(one.blank.sum()) for one in held),
        tuple(one.finding for one in used if one.finding),
    )


def _is_readable(table: InputTable, name: str) -> bool:
    """A column may be ignored just because it cannot be read, or because some file lacks it."""
    try:
        table.sample([name]).text(name)
    except InputError:
        return False
    return all(name in part.names for part in table.parts)


def _plainly_numeric(sample: Chunk, name: str) -> bool:
    """Whether the reader may parse it as numbers straight away. Ids must keep their spelling."""
    if sample.frame[name].dtype.is_nested():
        return False
    numbers, text = sample.readable_numbers(name)
    return text is None and not may_be_id(name) and bool(np.isfinite(numbers).any())


def _exclusions(
    inferred: Sequence[InferredFeature], kept: set[str], keep_constants: bool
) -> dict[str, str]:
    exclusions = {
        one.column.name: one.exclusion
        for one in inferred
        if one.exclusion
        and (one.column.name not in kept or one.exclusion == EMPTY)
        and not (one.exclusion == CONSTANT and keep_constants)
    }
    # With nothing else to go by, a column of counting numbers is a feature after all.
    for last_resort in (ID_LIKE, CONSTANT):
        if len(exclusions) == len(inferred):
            for one in inferred:
                plain = one.column.kind != "category" and not may_be_id(one.column.name)
                if one.exclusion == last_resort and (plain or last_resort == CONSTANT):
                    del exclusions[one.column.name]
    if len(exclusions) == len(inferred):
        reasons = "; ".join(f"{name!r}: {why}" for name, why in list(exclusions.items())[:5])
        fault = f"No column is left to measure distance by ({reasons})."
        raise InputError(fault + Message(" See {--keep}."))
    return exclusions


def _kept_constants(schema: Schema, rows: TrainingRows) -> list[Finding]:
    constant = schema.used & (np.fmin.reduce(rows.values) == np.fmax.reduce(rows.values))
    names = [schema.names[at] for at in np.flatnonzero(constant) if not schema.columns[at].vector]
    message = (
        f"Kept {counted(len(names), 'constant column')}, as textbook k-NN and cosine distance do: "
        f"{listing(names, 5)}. " + Message("{--ignore} leaves a column out.")
    )
    return [Finding("constant-kept", message, "note")] if names else []


def _check_enough(schema: Schema, rows: TrainingRows) -> None:
    if len(schema.labels) == 1:
        raise InputError(
            f"{schema.target!r} is {listing(schema.labels)} in every row, so there is nothing to "
            + Message("learn. Check {--target}.")
        )
    if rows.clusters is not None and (rows.clusters == rows.clusters[0]).all():
        cluster = mention("cluster", schema.cluster, quoted=True)
        raise InputError(Message.of(cluster, " has one value, so none can be held out."))
