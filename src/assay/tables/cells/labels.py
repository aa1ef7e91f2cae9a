"""The rule that turns one cell into a label, and its inverse for the files we write."""

import math
import re
import unicodedata
from decimal import Decimal

import numpy as np

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.tables.cells.times import INSTANT, shortest_instant

# How R, pandas, databases and spreadsheets write "no value". "None" is often a real class.
BLANKS = frozenset(
    {"", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "-nan", "NULL", "null", "<NA>", "NaT"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
    | {"#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!"}
    | {"#GETTING_DATA", "#EXTERNAL!", "#ERROR!"}
)
NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
INFINITY = r"[+-]?(?i:inf|infinity)"
# Spaces of all kinds, with the zero-width ones that copying from a page leaves behind.
SPACES = " \t\n\r\v\f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200C))
)
ESCAPED = r"^'('*[=+\-@\t\r])"
# As in a spreadsheet, an apostrophe makes text of a spelling that would stand for a blank.
ESCAPED_BLANKS = {f"'{spelling}": spelling for spelling in BLANKS if spelling}

_NUMBER = re.compile(f"{NUMBER}|{INFINITY}")
_INSTANT = re.compile(INSTANT)
_ZERO_PADDED = re.compile(r"[+-]?0[0-9]")
_ESCAPED = re.compile(ESCAPED)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_BOOLEANS = {"true": True, "false": False}
_LONGEST_NUMBER = 400


def clean(text: str) -> str:
    """Trimmed, composed, and with `escape_cell` undone."""
    text = text.strip(SPACES)
    if text.startswith("'"):
        text = _ESCAPED.sub(r"\1", text).strip(SPACES)
    return unicodedata.normalize("NFC", text)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def cell_label(text: str) -> Label | None:
    """The label that a cell's text stands for; None for a blank."""
    text = clean(text)
    if text in BLANKS:
        return None
    if text in ESCAPED_BLANKS:
        return ESCAPED_BLANKS[text]
    if _INSTANT.match(text):
        return shortest_instant(text)
    if not is_number(text):
        return _BOOLEANS.get(text.lower(), text)
    if _ZERO_PADDED.match(text) or len(text) > _LONGEST_NUMBER:
        return text
    number = float(text)
    if not number.is_integer():
        return number
    return int(number) if abs(number) < 2**53 else int(Decimal(text))


def number_label(number: float) -> Label | None:
    if isinstance(number, int):
        return number
    return None if math.isnan(number) else int(number) if number.is_integer() else number


def float32_label(label: Label | None) -> Label | None:
    """As a CSV would have it: 0.1, and not 0.10000000149."""
    return float(str(np.float32(label))) if isinstance(label, float) else label


def label_number(label: Label | None) -> float | None:
    """The label as a quantity: NaN for a blank, None for text. `01` is 1 here."""
    if label is None:
        return math.nan
    return None if isinstance(label, str) and not is_number(label) else float(label)


def parse_label(text: object) -> Label:
    """Read a label typed in a flag, or passed as a keyword, by the same rule as a cell.

    A blank is no class, so whoever types NA means a class of that name.

    >>> [parse_label(text) for text in ("1.0", " TRUE", "01", "spam ")]
    [1, True, '01', 'spam']
    """
    value = text.item() if isinstance(text, np.generic) else text
    label = number_label(value) if isinstance(value, int | float) else cell_label(str(value))
    if label is None and isinstance(value, str):
        label = clean(value) or None
    if label is None or text is None:
        raise InputError(f"{text!r} stands for a blank, so it cannot name a class.")
    return label


def escape_cell(text: str) -> str:
    """Keep a spreadsheet from running a CSV cell as a formula. The reader undoes it.

    >>> escape_cell("=1+1"), escape_cell("-1"), parse_label(escape_cell("=1+1"))
    ("'=1+1", '-1', '=1+1')
    """
    return f"'{text}" if _FORMULA.match(text.lstrip(" ")) and not is_number(text) else text


def fold(text: object) -> str:
    """Text without letter case, spaces or punctuation, for telling what looks alike."""
    plain = unicodedata.normalize("NFKC", str(text)).casefold()
    return "".join(c for c in plain if unicodedata.category(c)[0] in "LNM")
