"""A table's column as a feature: what kind it is, whether it is of use, and its values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np
import polars as pl

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import sorted_order
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.knn.encoding.rows import UNSEEN, Feature, narrowed
from assay.knn.results import CellValue
from assay.tables import (
    SAMPLE_ROWS,
    SHORT_YEAR,
    Chunk,
    as_days,
    as_matrix,
    cell_label,
    date_orders,
    is_formatted_number,
    is_id_name,
    list_width,
    may_be_id,
    not_a_number,
)

# Many public tables write this for a missing number.
UNKNOWN = "?"
ID_LIKE = "it looks like an id"
CONSTANT = "it has the same value in every row"
FREE_TEXT = "it looks like free text"
EMPTY = "it is blank in every row"

_LEAST_COUNTED_ROWS = 20
_FEW_VALUES = 12


def read_column(chunk: Chunk, name: str, column: Feature) -> tuple[Floats, Bools]:
    """The values of the table's column `name`, read as the model's `column`, and its blanks."""
    if column.kind == "category":
        labels, codes = categories_of(chunk, name)
        known = {category: code for code, category in enumerate(column.categories)}
        recoded = np.array([known.get(label, UNSEEN) for label in labels], np.float64)
        return recoded[codes], np.array([label is None for label in labels], bool)[codes]
    if column.kind == "date":
        values, unreadable = as_days(chunk.text(name), column.date_order)
        if unreadable.any():
            place = chunk.place(name, int(unreadable.argmax()))
            raise InputError(f"{place}: {listing([place.text])} is not a date like 2024-03-31.")
    else:
        values, text = numbers_of(chunk, name)
        if text is not None:
            raise InputError(not_a_number(chunk.place(name, int(text.argmax()))))
        refuse_infinity(chunk, name, values)
    return values, np.isnan(values)


def numbers_of(chunk: Chunk, name: str) -> tuple[Floats, Bools | None]:
    """The numbers, NaN where there is none, and the rows that hold other text, if any."""
    numbers, text = chunk.readable_numbers(name)
    if text is not None:
        text = text & (chunk.text(name) != UNKNOWN).fill_null(False).to_numpy()
    return numbers, text if text is not None and text.any() else None


def refuse_infinity(chunk: Chunk, name: str, numbers: Floats) -> None:
    if (infinite := np.isinf(numbers)).any():
        raise InputError(
            f"{chunk.place(name, int(infinite.argmax()))} is infinite, and has no distance to "
            "anything. Correct it, or make it blank."
        )


def categories_of(chunk: Chunk, name: str) -> tuple[list[CellValue], Ints]:
    """The label of each spelling in the column, which may repeat, and each row's spelling.

    Unlike classes, categories may be any number, and a word for infinity is one like any other.
    """
    text = chunk.text(name).fill_null("")
    spellings = text.unique().sort()
    codes = text.cast(pl.Enum(spellings)).to_physical().to_numpy().astype(np.int64)
    examples = np.empty(len(spellings), np.int64)
    examples[codes] = np.arange(len(codes))
    cells = chunk.spellings(name).gather(examples).fill_null("")
    pairs = zip(map(cell_label, cells.to_list()), spellings.to_list(), strict=True)
    return [spelling if label in (inf, -inf) else label for label, spelling in pairs], codes


def with_categories(column: Feature, labels: Sequence[CellValue]) -> Feature:
    """The column with any new labels after its own, whose codes therefore stay."""
    new = sorted_order(set(labels) - set(column.categories))
    return replace(column, categories=(*column.categories, *new))


@dataclass(frozen=True, eq=False)
class InferredFeature:
    column: Feature
    values: Array
    blank: Array
    # Why it should be left out, if it should.
    exclusion: str | None = None
    finding: Finding | None = None


def read_vectors(chunk: Chunk, name: str, width: int) -> Floats:
    """A row of numbers for each cell; NaN for a blank."""
    vectors, unreadable = as_matrix(chunk.frame[name], width)
    faults = np.isinf(vectors).any(axis=1) if unreadable is None else unreadable
    if faults.any():
        advice = Message("Correct it or make it blank; or fit with {--ignore}.")
        raise InputError(
            f"{chunk.part_name}, row {chunk.row_numbers[faults.argmax()]}, column {name!r} is not "
            f"a vector of {width:,} finite numbers, as the training rows have. " + advice
        )
    return vectors


def infer_features(
    chunk: Chunk, name: str, categorical: bool, named: bool
) -> list[InferredFeature]:
    """One, or for a column of vectors one for each coordinate."""
    if categorical or not (width := list_width(chunk.frame[name].drop_nulls().head(SAMPLE_ROWS))):
        return [_infer_feature(chunk, name, categorical, named)]
    coordinates = narrowed(read_vectors(chunk, name, width)).T
    return [
        InferredFeature(Feature(f"{name}[{at}]", "number", vector=name), values, values != values)
        for at, values in enumerate(coordinates)
    ]


def _infer_feature(chunk: Chunk, name: str, categorical: bool, named: bool) -> InferredFeature:
    if categorical:
        return _as_category(chunk, name, asked=True)
    numbers, text = numbers_of(chunk, name)
    if text is None:
        return _as_number(chunk, name, numbers, named)
    if dated := _as_date(chunk, name):
        return dated
    spelled, numeric = chunk.text(name), np.count_nonzero(~np.isnan(numbers))
    strays = spelled.filter(pl.Series(text))
    if strays.str.contains(SHORT_YEAR).all() and not numeric:
        note = (
            f"Column {name!r} looks like dates with two-digit years, which are ambiguous, so it is "
            "read as categories. Write dates as 2024-03-31."
        )
        return _as_category(chunk, name, note=note)
    if all(map(is_formatted_number, strays.head(100))) and not is_id_name(name):
        raise _mixed(chunk, name, text)
    if numeric <= len(strays) or (strays.n_unique() > 3 and numeric < 9 * len(strays)):
        return _as_category(chunk, name)
    # Such as 1, 2, 3 and "4 or more". Anything else is more likely a slip than a category.
    few = spelled.n_unique() <= _FEW_VALUES and not strays.is_unique().any()
    if few:
        note = f"Column {name!r} has {listing(strays.unique().sort(), 3)} among its numbers"
        return _as_category(chunk, name, note=f"{note}, so it is read as categories.")
    if not is_id_name(name):
        raise _mixed(chunk, name, text)
    return _as_category(chunk, name)


def _mixed(chunk: Chunk, name: str, text: Array) -> InputError:
    advice = Message(
        " Correct it or make it blank; or pass {categorical} or {ignore}.",
        categorical=mention("categorical", name, quoted=True),
        ignore=mention("ignore", name, quoted=True),
    )
    return InputError(not_a_number(chunk.place(name, int(text.argmax()))) + advice)


def _as_number(chunk: Chunk, name: str, numbers: Array, named: bool) -> InferredFeature:
    refuse_infinity(chunk, name, numbers)
    blank, stored = np.isnan(numbers), chunk.frame[name]
    known = numbers[~blank]
    if not len(known):
        return InferredFeature(Feature(name, "number"), narrowed(numbers), blank, EMPTY)
    low, high, first = known.min(), known.max(), str(stored[int(blank.argmin())]).strip().lower()
    # A tick or nothing is a yes or no: filling its blanks would make it constant.
    if (first in ("true", "false") and 0 <= low <= high <= 1) or (low == high and blank.any()):
        return _as_category(chunk, name)
    exclusion, finding = CONSTANT if low == high else None, None
    counted = len(known) >= _LEAST_COUNTED_ROWS and low in (0, 1) and high - low + 1 == len(known)
    if (
        named
        and (counted or may_be_id(name))
        and not exclusion
        and (known == np.floor(known)).all()
    ):
        distinct = len(np.unique(known))
        if distinct == len(known) or (is_id_name(name) and 2 * distinct > len(known)):
            exclusion = ID_LIKE
        elif is_id_name(name):
            note = f"Column {name!r} is named like an id, so its numbers are read as categories."
            return _as_category(chunk, name, note=note)
    if blank.any() and stored.dtype == pl.String and (chunk.text(name) == UNKNOWN).any():
        message = f"In column {name!r}, {UNKNOWN!r} is read as a blank."
        finding = Finding("column-read-as", message, "note")
    return InferredFeature(Feature(name, "number"), narrowed(numbers), blank, exclusion, finding)


def _as_date(chunk: Chunk, name: str) -> InferredFeature | None:
    text = chunk.text(name)
    readings = {order: as_days(text, order) for order in date_orders(text)}
    if not readings:
        return None
    order = min(readings, key=lambda order: readings[order][1].sum())
    column = Feature(name, "date", date_order=order)
    days, blank = read_column(chunk, name, column)
    for other, unreadable in readings.values():
        if not unreadable.any() and not np.array_equal(other, days, equal_nan=True):
            place = chunk.place(name, int(((other != days) & ~blank).argmax()))
            raise InputError(
                f"{place}: {listing([place.text])} could be day first or month first. "
                + Message(
                    "Write dates as 2024-03-31, or pass {ignore}.",
                    ignore=mention("ignore", name, quoted=True),
                )
            )
    constant = np.nanmin(days) == np.nanmax(days)
    return InferredFeature(column, narrowed(days), blank, CONSTANT if constant else None)


def _as_category(chunk: Chunk, name: str, asked: bool = False, note: str = "") -> InferredFeature:
    labels, _ = categories_of(chunk, name)
    column = with_categories(Feature(name, "category"), labels)
    codes, blank = read_column(chunk, name, column)
    filled, distinct = np.count_nonzero(~blank), len(set(column.categories) - {None})
    exclusion = None
    if len(column.categories) == 1:
        exclusion = CONSTANT if filled else EMPTY
    elif not asked and 2 * distinct > filled >= 3:
        if is_free_text(chunk.text(name)):
            exclusion = FREE_TEXT
        elif distinct >= 0.9 * len(codes) or is_id_name(name):
            exclusion = ID_LIKE
    finding = Finding("column-read-as", note, "note") if note else None
    return InferredFeature(column, narrowed(codes), blank, exclusion, finding)


def is_free_text(text: pl.Series) -> bool:
    """Mostly distinct, with four words or more on average."""
    text = text.drop_nulls()
    if not 2 * text.n_unique() > len(text) >= 3:
        return False
    return bool(text.str.count_matches(r"\s+").to_numpy().mean() >= 3)
