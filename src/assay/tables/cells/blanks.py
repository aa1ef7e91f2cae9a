"""Blanks that are spelled in the user's own way, and classes that are spelled as blanks are."""

from __future__ import annotations

from collections.abc import Collection

from assay.base.labels import Label
from assay.base.lazy import pl
from assay.tables.cells.labels import BLANKS, SPACES, cell_label


def with_blanks(series: pl.Series, missing: Collection[str]) -> pl.Series:
    """With null for these spellings, and the other usual ones escaped so that they stay text.

    From here on the usual rules for cells hold, wherever the column goes.

    >>> with_blanks(pl.Series(["NA", "?", "-9.0", "EU"]), ["?", "-9"]).to_list()
    ["'NA", None, None, 'EU']
    """
    numbers = [label for label in map(cell_label, missing) if type(label) in (int, float)]
    if series.dtype.is_numeric():
        return _blanked(series, _equals_any(series, numbers))
    if series.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return series
    text = series.cast(pl.String).str.strip_chars(SPACES)
    blank = text.is_in(["", *missing])
    if numbers:
        spellings = text.filter(_equals_any(text, numbers)).unique().to_list()
        blank |= text.is_in(["", *(each for each in spellings if cell_label(each) in numbers)])
    escaped = ("'" + text).zip_with(text.is_in(list(BLANKS)).fill_null(False), text)
    return _blanked(escaped, blank).alias(series.name)


def _equals_any(series: pl.Series, numbers: Collection[object]) -> pl.Series:
    # A float32 column holds the nearest that it can to -99.9.
    dtype = pl.Float32 if series.dtype == pl.Float32 else pl.Float64
    wanted = pl.Series(list(numbers), dtype=pl.Float64, strict=False).cast(dtype)
    values = series.cast(dtype, strict=False)
    found = pl.repeat(False, len(series), eager=True)
    for number in wanted:
        found |= (values == number).fill_null(False)
    return found


def _blanked(series: pl.Series, blank: pl.Series) -> pl.Series:
    return series.zip_with(~blank.fill_null(False), series.clear(len(series)))


def code_among(series: pl.Series, labels: Collection[Label | None]) -> str | None:
    """A blank in this column that is written just as its classes are, such as NA beside EU."""
    classes = [label for label in labels if label is not None]
    codes = [
        each for each in classes if isinstance(each, str) and each.isalpha() and each.isupper()
    ]
    if len(codes) < max(2, len(classes)) or len(set(map(len, codes))) > 1:
        return None
    alike = [each for each in BLANKS if each.isalpha() and each.isupper()]
    text = series.cast(pl.String).str.strip_chars(SPACES)
    return next((each for each in alike if len(each) == len(codes[0]) and each in text), None)
