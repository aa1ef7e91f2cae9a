"""What parts the values of a line of text: a comma or its kin, or else any run of spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from assay.tables import limits
from assay.tables.formats.first_rows import is_quantity
from assay.tables.names import usual_role

SPACE = " "
# The last is Hive's.
_SEPARATORS = "\t;,|\x01"
_MOST_TITLES = 3


def find_separator(text: str) -> str:
    """The one that splits the most rows into the same number of values."""

    def agreement(separator: str) -> tuple[int, bool]:
        if separator not in text:
            return 0, separator == ","
        rows = _first_rows(text, separator)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        split = widths.total()
        # A separator that splits few rows is only a character in a table of one column.
        return (max(widths.values()) + split if 4 * split > len(rows) else 0), False

    best = max(_SEPARATORS, key=agreement)
    return SPACE if SPACE in text and _is_spaced(text, best) else best


def _is_spaced(text: str, rival: str) -> bool:
    """Whether spaces make a table of it, and are not just there between words."""
    text = re.sub(r"(?m)^#.*\n", "", text)
    by_rival = _first_rows(text, rival)
    if len(by_rival) > 1 and len(by_rival[0]) > 1 and '" "' not in text.partition("\n")[0]:
        return False
    rows = _first_rows(squeezed(text.encode()).decode(), SPACE)
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    start = next((at for at, row in enumerate(rows) if len(row) in (width - 1, width)), 0)
    if width < 2 or start > _MOST_TITLES:
        return False
    header, body = rows[start], [row for row in rows[start + 1 :] if len(row) == width]
    # Under a title, a header that the rival splits is the rival's.
    named = any(
        len(row) > 1 and not re.search(r"\d", "".join(row)) for row in by_rival[: start + 3]
    )
    if 10 * len(body) < 9 * len(rows[start + 1 :]) or (named and not text.startswith('"')):
        return False
    return '" "' in text.partition("\n")[0] or _are_columns(header, list(zip(*body, strict=True)))


def _are_columns(header: Sequence[str], columns: Sequence[Sequence[str]]) -> bool:
    """They hold numbers, or the same classes under usual names. "class 1" is one label."""
    stems = [c for c in columns if len(set(c)) == 1 < len(c) and c[0].isalpha()]
    labels = len(columns) == 2 and bool(stems)
    named = [
        set(c) for name, c in zip(header[::-1], columns[::-1], strict=False) if usual_role(name)
    ]
    shared = any(first & second for first, second in combinations(named[:10], 2))
    return shared or (not labels and any(map(_mostly_numbers, columns)))


def _mostly_numbers(column: Sequence[str]) -> bool:
    return 2 * sum(map(is_quantity, column)) > len(column)


def _first_rows(text: str, separator: str) -> list[list[str]]:
    return list(filter(any, islice(split_rows(text, separator), limits.SAMPLE_ROWS)))


def split_rows(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    if '" ' in text and separator != SPACE:
        text = re.sub(f'" +(?=[{re.escape(separator)}\n])', '"', text)
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    return ([cell.strip() for cell in row] for row in rows)


def squeezed(block: bytes) -> bytes:
    """Whole lines, with one space between values and none around them. Quoted text is kept."""
    if not (block.startswith(b" ") or any(gap in block for gap in (b"  ", b"\t", b" \n", b"\n "))):
        return block
    pieces = block.lstrip(b" \t").split(b'"')
    single = (re.sub(rb"[ \t]+", b" ", piece) for piece in pieces[::2])
    pieces[::2] = [piece.replace(b" \n", b"\n").replace(b"\n ", b"\n") for piece in single]
    return b'"'.join(pieces)
