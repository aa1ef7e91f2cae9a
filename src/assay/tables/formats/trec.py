"""TREC's run and qrels files: values between spaces, with no header."""

from __future__ import annotations

import re

from assay.options.reading import ReadOptions
from assay.tables import limits
from assay.tables.formats.decimals import DecimalMarks
from assay.tables.formats.delimited import TextPart, opening_text
from assay.tables.formats.files import File
from assay.tables.formats.header import TableLayout
from assay.tables.formats.separators import SPACE

_NUMBER = r"[-+]?\.?\d\S*"
_RUN = re.compile(rf"\S+ (?:[Qq]?0|\d+) \S+ {_NUMBER} \S+ \S+")
_QRELS = re.compile(rf"\S+ (?:[Qq]0|\d[\d.]*) \S+ {_NUMBER}")
_KINDS = (
    ("a TREC run", _RUN, ("query", "iteration", "item", "rank", "score", "run")),
    ("TREC qrels", _QRELS, ("query", "iteration", "item", "relevance")),
)
# No other table begins like this, whatever is asked of it.
_SURELY_A_RUN = re.compile(rb"\s*\S+[ \t]+Q0[ \t]+\S+[ \t]+\d+[ \t]+\S+[ \t]+\S+[ \t]*[\r\n]")


def is_trec_run(start: bytes) -> bool:
    return _SURELY_A_RUN.match(start + b"\n") is not None


def trec_part(file: File, options: ReadOptions) -> TextPart | None:
    """None unless the first line is that of a run or of qrels."""
    lines = opening_text(file, options.encoding).split("\n")[: limits.SAMPLE_ROWS]
    rows = [row for row in map(str.split, lines) if row]
    for kind, pattern, names in _KINDS if rows else ():
        if pattern.fullmatch(SPACE.join(rows[0])):
            notes = (f"Read it as {kind}.",)
            marks = DecimalMarks(frozenset(), False, frozenset(), ())
            return TextPart(
                name=file.name,
                names=names,
                unnamed=("iteration",),
                notes=notes,
                size=file.size,
                file=file,
                encoding=options.encoding,
                separator=SPACE,
                layout=TableLayout(0, names, ("iteration",), False, marks, notes),
                skip=0,
                first=rows,
            )
    return None
