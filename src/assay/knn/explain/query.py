"""The one row that an explanation is of: from a table, typed in, or both."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from assay.base.arrays import Array
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label
from assay.base.messages import Mention, Message, mention
from assay.base.numbers import counted
from assay.base.text import listing
from assay.knn.encoding.features import categories_of
from assay.knn.encoding.input import KnnInput, open_dataset
from assay.knn.encoding.new_rows import NO_VALUES, QueryReader
from assay.knn.encoding.rows import Schema, id_of
from assay.knn.encoding.space import FeatureSpace
from assay.knn.results import CellValue
from assay.options.reading import ReadOptions
from assay.tables import Chunk, InputTable, find_column


@dataclass(frozen=True, eq=False)
class ExplainedRow:
    """The row to explain, and what is known of it."""

    values: Array
    # As the user gave them, unseen categories included.
    cells: tuple[CellValue, ...]
    row: int | None = None
    id: Label | None = None
    actual: Label | None = None
    findings: tuple[Finding, ...] = ()
    source: str | None = None
    changed: tuple[str, ...] = ()
    # The features for which no value was given.
    absent: tuple[str, ...] = ()


def image_shape(image: str | tuple[int, int] | None, schema: Schema) -> tuple[int, int] | None:
    if image is None:
        return None
    sides = [int(side) for side in re.findall(r"\d{1,6}", str(image))]
    if len(sides) != 2 or sides[0] * sides[1] != len(schema.columns) or schema.categorical.any():
        raise InputError(
            Message("{--image} takes HEIGHTxWIDTH, such as 8x8, with one numeric column for each ")
            + f"pixel. It is {image!r}, and the model has {counted(len(schema.columns), 'column')}."
        )
    return sides[0], sides[1]


def query_row(
    space: FeatureSpace,
    source: KnnInput | None,
    row: int | None,
    changes: Mapping[str, Any] | Iterable[str] | None,
    typed: bool,
) -> ExplainedRow:
    """`typed` says that the source is a dict, which like `changes` may leave columns out."""
    schema = space.schema
    changed = _changes(schema, changes)
    if source is None and (row is not None or not changed):
        raise InputError(
            Message(
                "Say which row to explain: give {table} and {--row N}, or values such as {values}.",
                table=Mention("a table", "a FILE"),
                values=mention("set", f"{schema.feature_names[0]}=...", quoted=True),
            )
        )
    cells: dict[str, Any] = {}
    known: dict[str, Any] = {}
    if source is not None:
        if typed:
            _changes(schema, dict.fromkeys(source.columns), others_too=True)
        reader = QueryReader(schema, source.tabular(), typed or bool(changed))
        chunk = _row_of(reader.source.as_table(), row)
        reader.batch_of(chunk)  # So that a bad value is reported with its place in the file.
        for theirs, places in reader.places.items():
            ours, (cell,) = schema.columns[places[0]], chunk.frame[theirs].to_list()
            cells[ours.vector if ours.vector and len(places) > 1 else ours.name] = cell
        if not typed:
            known |= {"source": source.name, "changed": tuple(changed)}
        if name := reader.find(schema.id):
            known["id"] = id_of(chunk.text(name)[0])
        if (name := reader.find(schema.target)) and not changed:
            known["actual"] = categories_of(chunk, name)[0][0]
    cells |= changed
    reading = ReadOptions(missing=schema.missing) if source is None else source.reading
    names = [c.vector if c.vector and c.vector in cells else c.name for c in schema.columns]
    table = open_dataset({name: [cells.get(name)] for name in names}, reading).as_table()
    reader, chunk = QueryReader(schema, KnnInput(table)), table.read()
    batch = reader.batch_of(chunk)
    if batch.empty[0]:
        raise InputError(f"There is no prediction for this row: {NO_VALUES}.")
    shown = tuple(
        categories_of(chunk, column.name)[0][0] if column.kind == "category" else cell
        for column, cell in zip(schema.columns, schema.cells(batch.values[0]), strict=True)
    )
    given = zip(schema.columns, names, strict=True)
    absent = tuple(dict.fromkeys(c.vector or c.name for c, n in given if c.used and n not in cells))
    findings = reader.findings(space.scale, but_for=absent)
    if absent:
        each = "each" if len(absent) > 1 else "it"
        message = (
            f"No value was given for {listing(absent)}, so {each} is taken as blank. Training rows "
            "that are blank or middling there may be near for that alone."
        )
        findings = (Finding("values-not-given", message), *findings)
    return ExplainedRow(batch.values[0], shown, row, findings=findings, absent=absent, **known)


def _changes(
    schema: Schema, given: Mapping[str, Any] | Iterable[str] | None, others_too: bool = False
) -> dict[str, Any]:
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [_split(schema, text) for text in given or ()]
    others = [schema.target, schema.id, schema.cluster, *(one.name for one in schema.left_out)]
    offered = list(
        dict.fromkeys([*schema.feature_names, *filter(None, others if others_too else ())])
    )
    option = "the row" if others_too else "set"
    changes = {find_column(str(name), offered, "the model", option): value for name, value in pairs}
    if len(changes) < len(pairs):
        raise InputError(Message("{--set} gives one column two values. Give each once."))
    return changes


def _split(schema: Schema, text: str) -> tuple[str, str]:
    # A column's name may itself hold an equals sign.
    name = next((name for name in schema.names if text.startswith(f"{name}=")), text.split("=")[0])
    if name == text:
        raise InputError(Message("{--set} takes COLUMN=VALUE, not {text!r}.", text=text))
    if any(f",{other}=" in text.replace(", ", ",") for other in schema.names):
        raise InputError(
            Message("{--set} takes one column, not {text!r}. Repeat it for each.", text=text)
        )
    return name, text[len(name) + 1 :]


def _row_of(table: InputTable, row: int | None) -> Chunk:
    wanted, count, found = row or 1, 0, None
    for chunk in table.chunks():
        if count < wanted <= count + len(chunk):
            found = chunk.take(np.array([wanted - count - 1]))
        count += len(chunk)
        if row is None and count > 1:
            raise InputError(
                f"There are several rows in {table.name}. " + Message("Choose one with {--row N}.")
            )
        if found is not None and row is not None:
            break
    if found is None:
        raise InputError(f"There is no row {wanted:,} in {table.name}, which has {count:,}.")
    return found
