"""Words for right and wrong, in a column that must hold numbers."""

from __future__ import annotations

from assay.base.lazy import pl

_RIGHT = ("pass", "passed", "correct", "right", "success", "yes")
_WRONG = ("fail", "failed", "incorrect", "wrong", "failure", "no")
_NUMBERS = dict.fromkeys(_RIGHT, "1") | dict.fromkeys(_WRONG, "0")


def as_ones_and_zeros(text: pl.Series) -> pl.Series:
    """Any other text stays as it is."""
    return text.str.to_lowercase().replace_strict(_NUMBERS, default=text, return_dtype=pl.String)
