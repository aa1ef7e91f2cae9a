"""Users' text, made safe to look at."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

# Joiners and non-joiners are spelling in Persian, in Indic scripts and in emoji.
_SPELLING = frozenset("\u200c\u200d")


def printable(text: str) -> str:
    r"""Make control and escape codes visible. Line breaks stay.

    >>> print(printable("\x1b[31mred"))
    \x1b[31mred
    """
    return "\n".join(map(one_line, text.split("\n")))


def one_line(text: str) -> str:
    """As `printable`, with line breaks made visible too."""
    if text.isprintable():
        return text
    return "".join(
        letter if letter.isprintable() or letter in _SPELLING else ascii(letter)[1:-1]
        for letter in text
    )


def label_text(label: object) -> str:
    return "(blank)" if label is None or label == "" else str(label)


def quoted(label: object) -> str:
    """A label inside a sentence."""
    return f"'{label}'" if isinstance(label, str) else str(label)


def joined(items: Iterable[str]) -> str:
    """
    >>> joined("abc")
    'a, b and c'
    """
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def some_of(items: Sequence[str], most: int = 5) -> str:
    """
    >>> some_of("abcdefg", most=3)
    'a, b and 5 more'
    """
    if len(items) <= most:
        return joined(items)
    return joined([*items[: most - 1], f"{len(items) - most + 1:,} more"])


def columns_text(columns: Iterable[str], most: int = 6) -> str:
    """There may be a column for each of thousands of classes."""
    names = list(columns)
    if len(names) <= most:
        return ", ".join(names)
    return f"{names[0]} to {names[-1]} ({len(names):,} columns)"


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote a few of the user's values for a message; `repr` disarms control characters.

    >>> listing("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    values = list(items)
    shown = ", ".join(_shortened(repr(value)) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def _shortened(text: str, width: int = 60) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def shared_start(items: Iterable[Sequence[str]]) -> list[str]:
    """The first letters, or the first words, that they all have in common.

    >>> "".join(shared_start(["true_law", "true_art"]))
    'true_'
    """
    alike = takewhile(lambda each: len(set(each)) == 1, zip(*items, strict=False))
    return [each[0] for each in alike]


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def of_class(label: object) -> str:
    """A class as it follows "of", where a bare number would read as a count."""
    return repr(label) if isinstance(label, str) else f"class {label}"
