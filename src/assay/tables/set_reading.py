"""From the columns that hold labels to each row's set of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from assay.base.arrays import Bools
from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.lazy import pl
from assay.base.messages import Message
from assay.base.text import listing
from assay.tables.cells.label_lists import BRACKETS, ListEntries, entries_of
from assay.tables.cells.labels import cell_label, parse_label
from assay.tables.cells.verdicts import YES_OR_NO
from assay.tables.chunk import Chunk
from assay.tables.label_sets import LabelSets, in_blocks
from assay.tables.limits import MAX_CLASSES
from assay.tables.request import SetColumns

_NEGATIVE = Message(
    " Take out any padding, and write 0 for a label that is absent. If a negative number is a "
    "label, list them all in {--labels}."
)
# Given a column, the rows that cannot be read and why, it raises an error or has them dropped.
Reject: TypeAlias = Callable[[Chunk, str, Bools, str], None]


def read_sets(chunk: Chunk, columns: SetColumns, reject: Reject, empty_is_blank: bool) -> LabelSets:
    if len(columns.names) > 1:
        ones = [_ones(chunk, name, reject) for name in columns.names]
        return LabelSets.of_matrix(columns.labels, np.stack(ones, axis=1))
    (name,) = columns.names
    cells = by_label(chunk.frame[name], columns.labels)
    entries = entries_of(cells, columns.separator, empty_is_blank)
    if entries.faulty.any():
        empty = " For a row with no labels, write []." if columns.separator == BRACKETS else ""
        _reject(chunk, name, entries.faulty, reject, f"is not a list of labels.{empty}")
    read = _by_place if columns.by_place else _listed
    return read(chunk, name, entries, columns.labels, reject)


def by_label(cells: pl.Series, labels: tuple[Label, ...]) -> pl.Series:
    """Mappings from label to number as lists, in the order of these labels."""
    if not isinstance(cells.dtype, pl.Struct) or not labels:
        return cells
    fields = {parse_label(field.name): field for field in cells.struct.unnest()}
    if unknown := [label for label in fields if label not in labels]:
        raise InputError(
            f"{cells.name!r} has {listing(unknown)} in some rows only. Give every row every label."
        )
    numbers = [
        fields[label].cast(pl.Float64, strict=False) if label in fields else pl.lit(None)
        for label in labels
    ]
    return pl.select(pl.concat_list(numbers)).to_series()


def _ones(chunk: Chunk, name: str, reject: Reject) -> Bools:
    chunk = chunk.with_words_as_numbers(name, YES_OR_NO)
    cells = chunk.cells(name)
    plain = (cells.dtype.is_integer() or cells.dtype == pl.Boolean) and not cells.has_nulls()
    numbers = cells.to_numpy() if plain else chunk.readable_numbers(name)[0]
    ones: Bools = numbers == 1
    if np.count_nonzero(ones) < np.count_nonzero(numbers):
        _reject(chunk, name, ~ones & (numbers != 0), reject, f"is not 0 or 1.{_hint(numbers)}")
    return ones


def _hint(numbers: NDArray[Any]) -> str:
    if (np.floor(numbers) < numbers).any():
        return Message(" If these are scores, name them with {--score}.")
    return ""


def _by_place(
    chunk: Chunk, name: str, entries: ListEntries, labels: tuple[Label, ...], reject: Reject
) -> LabelSets:
    numbers, fits = entries.numbers(), entries.sizes == len(labels)
    if not fits.all():
        matrix = np.full((len(chunk), len(labels)), np.nan)
        matrix[fits] = numbers[np.repeat(fits, entries.sizes)].reshape(-1, len(labels))
        numbers = matrix
    matrix = numbers.reshape(-1, len(labels))

    def of_block(rows: slice) -> tuple[LabelSets, int]:
        return LabelSets.of_matrix(labels, matrix[rows]), int(np.count_nonzero(matrix[rows]))

    blocks, nonzero = zip(*in_blocks(of_block, *matrix.shape), strict=True)
    sets = LabelSets.joined(blocks)
    if sum(nonzero) > len(sets.codes):
        other = (matrix != 0) & (matrix != 1)
        fault = f"is not a list of {len(labels):,} values that are 0 or 1." + _hint(numbers)
        _reject(chunk, name, np.asarray(other.any(axis=1)), reject, fault)
    return sets


def _listed(
    chunk: Chunk, name: str, entries: ListEntries, known: tuple[Label, ...], reject: Reject
) -> LabelSets:
    """`known` are all the labels, where they were given. Text ones also name the codes."""
    if (coded := entries.labels()) is None:
        raise InputError(
            f"{chunk.part_name}, column {name!r} has too many distinct values for labels; the "
            + Message("limit is {most:,}. For scores, use {--score}.", most=MAX_CLASSES)
        )
    (labels, codes), owners = coded, entries.owners
    if all(isinstance(label, str) for label in known):
        by_code: dict[Label | None, Label] = dict(enumerate(known))
        labels = tuple(by_code.get(label, label) for label in labels)

    def rows_with(chosen: list[bool]) -> Bools:
        return np.bincount(owners[np.array(chosen, bool)[codes]], minlength=len(chunk)) > 0

    # -1 pads a list of codes, or stands for "no" in a row of -1s and 1s.
    padding = [isinstance(label, int) and label < 0 and label not in known for label in labels]
    unreadable = [
        pads or label is None or isinstance(label, float)
        for label, pads in zip(labels, padding, strict=True)
    ]
    if any(unreadable):
        fault = "has an entry that is no label."
        fault += _NEGATIVE if any(padding) else _hint(entries.numbers())
        _reject(chunk, name, rows_with(unreadable), reject, fault)
    usable = [label for label, bad in zip(labels, unreadable, strict=True) if not bad]
    kept = known or tuple(label for label in dict.fromkeys(usable) if label is not None)
    place: dict[Label | None, int] = {label: at for at, label in enumerate(kept)}
    if stray := {label for label in usable if label not in place}:
        row = chunk.row_numbers[rows_with([label in stray for label in labels]).argmax()]
        raise InputError(
            f"{chunk.part_name}, row {row}, column {name!r} has a label that is not among "
            f"{listing(known)}. In all there are {listing(sorted(stray, key=str))}. "
            + Message("Give every label to {--labels}.")
        )
    codes = np.array([place.get(label, -1) for label in labels], np.int64)[codes]
    if any(unreadable):
        owners, codes = owners[codes >= 0], codes[codes >= 0]
    return LabelSets.of_entries(kept, len(chunk), owners, codes)


def _reject(chunk: Chunk, name: str, rows: Bools, reject: Reject, fault: str) -> None:
    at = int(rows.argmax())
    cell = chunk.frame[name][at]
    cell = cell.to_list() if isinstance(cell, pl.Series) else cell
    place = f"{chunk.part_name}, row {chunk.row_numbers[at]}, column {name!r}"
    blank = cell is None or cell_label(str(cell)) is None
    said = f"{place} has no value, so it " if blank else f"{place}: {listing([cell])} "
    reject(chunk, name, rows, said + fault)
