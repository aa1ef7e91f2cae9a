"""Text that names options, which a Python caller reads as keywords and a shell user as flags."""

from __future__ import annotations

import re
from dataclasses import dataclass, is_dataclass, replace
from operator import is_not
from string import Formatter
from typing import Any, TypeVar, cast

from assay.base.records import public_fields

Value = TypeVar("Value")

_CALLS = {
    "assay report": "assay.evaluate",
    "assay compare": "assay.compare",
    "assay merge": "Evaluator.load",
    "assay knn audit": "KNN.audit",
    "assay knn explain": "KNN.explain",
}
# A placeholder such as COLUMN, a number or True: the same with no quotes in either spelling.
_BARE = re.compile(r"[A-Z]+|-?[\d.]+|True")


@dataclass(frozen=True)
class Mention:
    """An option or a command, as each kind of user would type it."""

    python: str
    shell: str


def mention(keyword: str, value: object = None, quoted: bool = False) -> Mention:
    """An option, with a value for it if one is given. `quoted` is for the user's own text.

    >>> mention("weight_kind", "counts")
    Mention(python="weight_kind='counts'", shell='--weight-kind counts')
    """
    flag = flag_of(keyword)
    if value is None:
        return Mention(f"{keyword}=", flag)
    bare = not quoted and re.fullmatch(r"[\w.,=-]+", str(value))
    return Mention(f"{keyword}={value!r}", f"{flag} {value if bare else repr(value)}")


def flag_of(keyword: str) -> str:
    return f"-{keyword}" if keyword == "k" else f"--{keyword.replace('_', '-')}"


class Message(str):
    """As a string it is worded for Python; `for_shell` words it for the command line.

    The template is a literal, and users' text goes in by name. Options and commands stand in
    braces, as they are typed in a shell. An f-string keeps only the Python wording, so put one
    message into another by name, or with `+`.

    >>> advice = Message("{column!r} has gaps. Pass {--drop-missing True}.", column="age")
    >>> print(advice, for_shell(advice), sep="\\n")
    'age' has gaps. Pass drop_missing=True.
    'age' has gaps. Pass --drop-missing.
    """

    parts: tuple[str | Mention, ...]

    def __new__(cls, template: str, /, **values: object) -> Message:
        parts: list[str | Mention] = []
        for text, name, spec, conversion in Formatter().parse(template):
            parts.append(text)
            if name is None:
                continue
            value = values[name] if name.isidentifier() else _mentioned(name)
            if not isinstance(value, Message | Mention):
                value = format(repr(value) if conversion else value, spec or "")
            parts.append(value)
        return cls.of(*parts)

    @classmethod
    def of(cls, *pieces: str | Mention) -> Message:
        """Text, mentions and other messages, end to end."""
        parts = tuple(part for piece in pieces for part in getattr(piece, "parts", [piece]) if part)
        words = "".join(part.python if isinstance(part, Mention) else part for part in parts)
        message = str.__new__(cls, words)
        message.parts = parts
        return message

    def __add__(self, other: str) -> Message:
        return Message.of(self, other)

    def __radd__(self, other: str) -> Message:
        return Message.of(other, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Message.of, self.parts


def _mentioned(typed: str) -> Mention:
    if typed in _CALLS:
        return Mention(_CALLS[typed], typed)
    flag, _, value = typed.partition(" ")
    keyword = flag.lstrip("-").replace("-", "_")
    written = value if not value or _BARE.fullmatch(value) else repr(value.strip("'"))
    return Mention(f"{keyword}={written}", typed.removesuffix(" True"))


def for_shell(value: Value) -> Value:
    """A message, or a record that holds some, with flags in place of keywords."""
    worded: Any = value
    if isinstance(value, Message):
        worded = "".join(part.shell if isinstance(part, Mention) else part for part in value.parts)
    elif type(value) in (tuple, list):
        items = [for_shell(item) for item in worded]
        worded = type(worded)(items) if any(map(is_not, items, worded)) else value
    elif is_dataclass(value):
        held = {each.name: getattr(value, each.name) for each in public_fields(value)}
        changed = {name: new for name, old in held.items() if (new := for_shell(old)) is not old}
        worded = replace(worded, **changed) if changed else value
    return cast(Value, worded)
