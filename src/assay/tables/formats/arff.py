"""Weka's ARFF, whose header declares the type of each column.

SciPy's reader takes no strings, accents or sparse rows, and drops a row's extra values unsaid.
liac-arff has no wheel, so depending on it would stop Assay installing from wheels alone.
"""

from __future__ import annotations

import re
from dataclasses import replace

from assay.base.errors import InputError
from assay.tables.formats.files import File, decoding
from assay.tables.formats.parts import Part, memory_part

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t]*(?:%.*)?\r?\n)*[ \t]*@(?i:relation)\s")
# The licence and the story of a data set come first, as comments.
_MOST_COMMENT_BYTES = 1 << 18
# A quoted value, a comment, a brace, or a bare word.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+""")


def is_arff(file: File, start: bytes) -> bool:
    if not re.match(rb"(?:\xef\xbb\xbf)?\s*[%@]", start):
        return False
    with file.open() as stream:
        return _OPENING.match(stream.read(_MOST_COMMENT_BYTES)) is not None


def arff_part(file: File, encoding: str) -> Part:
    with decoding(file.name, encoding):
        lines = file.read().decode(encoding).lstrip("\ufeff").split("\n")
    names, nominal = [], []
    rows: list[list[str | None]] = []
    # What a sparse row has where it says nothing: 0, or the first of the categories.
    zeros: list[str] = []
    for number, line in enumerate(lines, 1):
        try:
            match [token for token in _TOKEN.findall(line) if token[0] != "%"]:
                case [word, name, kind, *rest] if word.lower() == "@attribute":
                    names.append(_value(name))
                    nominal.append(kind == "{")
                    zeros.append(rest[0] if kind == "{" else "0")
                case [word, *_] if not rows and word.lower() in ("@relation", "@data"):
                    pass
                case [_, *_] as tokens:
                    rows.append(list(map(_value, _dense(tokens, zeros))))
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{file.name}, line {number} is not valid ARFF, or has a weight or nested rows. It "
                f"needs one value for each of the {len(names)} attributes, and quotes around any "
                "that holds a space."
            ) from error
    part = memory_part([(n, [row[at] for row in rows]) for at, n in enumerate(names)], file.name)
    typed = zip(part.names, nominal, strict=True)
    return replace(part, categorical=tuple(name for name, is_nominal in typed if is_nominal))


def _dense(tokens: list[str], zeros: list[str]) -> list[str]:
    if tokens[0] == "{" and tokens[-1] == "}":
        row = zeros.copy()
        for place, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            row[int(place)] = token
        return row
    if len(tokens) != len(zeros):
        raise ValueError
    return tokens


def _value(token: str) -> str | None:
    if token[0] in "'\"" and token[-1] == token[0]:
        return re.sub(r"""\\(['"\\%])""", r"\1", token[1:-1])
    return None if token == "?" else token
