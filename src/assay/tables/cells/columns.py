"""A Polars column of any type as labels, numbers, text or keys.

The label rule runs once for each distinct value, never for each row.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assay.base.arrays import Bools, Floats, Hashes, Ints
from assay.base.hashing import mix
from assay.base.labels import Label
from assay.base.lazy import pl
from assay.tables.cells.labels import (
    BLANKS,
    ESCAPED,
    ESCAPED_BLANKS,
    INFINITY,
    NUMBER,
    SPACES,
    cell_label,
    number_label,
)
from assay.tables.cells.times import in_seconds, instant_keys
from assay.tables.limits import MAX_CLASSES, MAX_FRACTIONAL_CLASSES

LabelCodes = tuple[tuple[Label | None, ...], Ints]

_FIRST_ROWS = 4 * MAX_FRACTIONAL_CLASSES
# Up to this many distinct values, comparing with each is quicker than hashing.
_FEW = 4
_PLAIN_INTEGER = r"^(?:0|-?[1-9][0-9]*)$"


def with_basic_type(series: pl.Series) -> pl.Series:
    """The column as booleans, integers of up to 64 bits, float64 or text. Durations are seconds."""
    dtype = series.dtype
    if dtype.is_float():
        return series.cast(pl.Float64)
    if dtype in (pl.String, pl.Boolean) or (dtype.is_integer() and "128" not in str(dtype)):
        return series
    seconds = in_seconds(series)
    return series.cast(pl.String) if seconds is None else seconds


def as_text(series: pl.Series) -> pl.Series:
    """Trimmed, composed and unescaped text, null for a blank."""
    text = series.cast(pl.String).str.strip_chars(SPACES)
    if escaped := text.str.starts_with("'").any():
        text = text.str.replace(ESCAPED, "${1}").str.strip_chars(SPACES)
    if (text.str.len_bytes() != text.str.len_chars()).any():
        text = text.str.normalize("NFC")
    blank = text.is_in(list(BLANKS))
    text = text.set(blank.fill_null(False), None) if blank.any() else text
    return text.replace(ESCAPED_BLANKS) if escaped else text


def as_numbers(series: pl.Series) -> tuple[Floats, Bools | None]:
    """The numbers, NaN where there is none, and the rows that hold other text, if any."""
    if series.dtype.is_integer() and not series.has_nulls():
        # NumPy reuses its memory from one chunk to the next, which makes it the quicker.
        return series.to_numpy().astype(np.float64), None
    numbers = series.cast(pl.Float64, strict=False)
    if series.dtype != pl.String:
        return numbers.to_numpy(), None
    numbers = numbers.fill_nan(None)
    if numbers.null_count() == series.null_count():
        return numbers.to_numpy(), None
    rest = numbers.is_null().arg_true()
    text = as_text(series.gather(rest))
    spelled = text.str.to_lowercase().replace({"true": "1", "false": "0"})
    again = spelled.cast(pl.Float64, strict=False).fill_nan(None)
    unreadable = np.zeros(len(series), dtype=np.bool_)
    unreadable[rest.to_numpy()] = (again.is_null() & text.is_not_null()).to_numpy()
    return numbers.scatter(rest, again).to_numpy(), unreadable if unreadable.any() else None


def as_labels(series: pl.Series) -> LabelCodes | None:
    """The distinct labels and each row's place among them; None if they are too many."""
    if series.dtype == pl.String:
        return _text_labels(series)
    if series.dtype.is_float():
        return _float_labels(series.to_numpy())
    if series.has_nulls():
        return _text_labels(series.cast(pl.String))
    array = series.to_numpy()
    if array.dtype != np.bool_:
        return _integer_labels(array)
    coded = _integer_labels(array.view(np.uint8))
    return coded and (tuple(map(bool, coded[0])), coded[1])


def few_enough(labels: Sequence[Label | None]) -> bool:
    """Whether these distinct labels could be classes."""
    if len(labels) <= MAX_FRACTIONAL_CLASSES:
        return True
    return len(labels) <= MAX_CLASSES and not any(isinstance(each, float) for each in labels)


def _integer_labels(array: NDArray[Any]) -> LabelCodes | None:
    if not len(array):
        return (), np.zeros(0, dtype=np.intp)
    low, high = int(array.min()), int(array.max())
    if high - low > 20 * MAX_CLASSES or high >= 2**63:
        return _sorted_labels(array)
    offsets = array.astype(np.intp, copy=False)
    offsets = offsets - low if low else offsets
    seen = np.arange(high - low + 1) if high - low < 2 else np.flatnonzero(np.bincount(offsets))
    if len(seen) > MAX_CLASSES:
        return None
    if len(seen) <= high - low:
        places = np.zeros(high - low + 1, dtype=np.intp)
        places[seen] = np.arange(len(seen))
        offsets = places[offsets]
    return tuple((seen + low).tolist()), offsets


def _float_labels(array: Floats) -> LabelCodes | None:
    first = np.unique(array[:_FIRST_ROWS])
    whole = np.array_equal(first, np.rint(first), equal_nan=True)
    if not whole and len(first) > MAX_FRACTIONAL_CLASSES:
        return None
    if whole and len(array) and -(2**62) < array.min() <= array.max() < 2**62:
        integers = array.astype(np.int64)
        if np.array_equal(integers, array):
            return _integer_labels(integers)
    return _sorted_labels(array)


def _sorted_labels(array: NDArray[Any]) -> LabelCodes | None:
    distinct = np.unique(array)
    if len(distinct) > MAX_CLASSES:
        return None
    labels = tuple(map(number_label, distinct.tolist()))
    return (labels, np.searchsorted(distinct, array)) if few_enough(labels) else None


def _text_labels(series: pl.Series) -> LabelCodes | None:
    series = series.fill_null("")
    spellings = series.head(_FIRST_ROWS).unique(maintain_order=True)
    if len(spellings) > MAX_FRACTIONAL_CLASSES:
        numbers = spellings.cast(pl.Float64, strict=False)
        if numbers.filter(numbers != numbers.floor()).n_unique() > MAX_FRACTIONAL_CLASSES:
            return None
    codes = _places(series, spellings)
    if codes is None:
        spellings = series.unique(maintain_order=True)
        # A label can be spelled in a few ways, such as 1 and 1.0.
        if len(spellings) > 4 * MAX_CLASSES:
            return None
        codes = _places(series, spellings)
        assert codes is not None
    read = [cell_label(text) for text in spellings.to_list()]
    # Where 1 and TRUE both occur, the number is the spelling kept.
    kept = {label: label for label in read if not isinstance(label, bool)}
    labels = tuple(dict.fromkeys(kept.get(label, label) for label in read))
    if len(labels) < len(read):
        place = {label: index for index, label in enumerate(labels)}
        codes = np.array([place[label] for label in read])[codes]
    return (labels, codes) if few_enough(labels) else None


def _places(series: pl.Series, spellings: pl.Series) -> Ints | None:
    """Each row's place among the spellings; None if some row is not among them."""
    if len(spellings) > _FEW:
        found = series.cast(pl.Enum(spellings), strict=False)
        return None if found.has_nulls() else found.to_physical().to_numpy().astype(np.intp)
    codes, matched = np.zeros(len(series), dtype=np.uint8), 0
    for place, spelling in enumerate(spellings.to_list()):
        same = series == spelling
        matched += int(same.sum())
        if place:
            codes += same.to_numpy().view(np.uint8) * np.uint8(place)
    return codes.astype(np.intp) if matched == len(series) else None


def as_keys(series: pl.Series) -> pl.Series:
    """Ids that are equal just when their labels are: int64 if all allow it, else text."""
    if series.dtype.is_float():
        series = series.fill_nan(None)
    if series.dtype != pl.String:
        integers = series.cast(pl.Int64, strict=False)
        if integers.null_count() == series.null_count() and (integers == series).all():
            return integers
    text = series.cast(pl.String)
    if not text.str.contains(_PLAIN_INTEGER).all():
        text = instant_keys(as_text(text))
        other = text.str.contains(f"^(?:{NUMBER}|{INFINITY}|(?i:true|false))$")
        spellings = text.filter(other & ~text.str.contains(r"^-?[0-9]{2,}$")).unique().to_list()
        if spellings:
            text = text.replace(spellings, [_key(cell_label(each)) for each in spellings])
    integers = integer_keys(text)
    return integers if integers.null_count() == text.null_count() else text


def _key(label: Label | None) -> str:
    return str(int(label) if isinstance(label, bool) else label)


def integer_keys(keys: pl.Series) -> pl.Series:
    """The keys that are integers, and null for the others."""
    integers = keys.cast(pl.Int64, strict=False)
    if keys.dtype != pl.String:
        return integers
    return integers.set((integers.cast(pl.String) != keys).fill_null(False), None)


def stable_hashes(keys: pl.Series) -> Hashes:
    """A hash of each key that no process, format or release changes."""
    integers = integer_keys(keys)
    # SplitMix64 is one to one, so no two integers share a hash.
    hashes = mix(integers.fill_null(0).to_numpy())
    if integers.has_nulls():
        text = keys.filter(integers.is_null())
        distinct = text.unique()
        digests = (hashlib.blake2b(each.encode(), digest_size=8).digest() for each in distinct)
        table = np.frombuffer(b"".join(digests), dtype="<u8")
        hashes[integers.is_null().to_numpy()] = table[_places(text, distinct)]
    return hashes
