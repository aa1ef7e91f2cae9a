"""Numbers and sums, as an explanation writes them."""

from collections.abc import Iterable, Sequence

from assay.base.numbers import plain


def figure(value: float) -> str:
    return plain(value, 4)


def chain(terms: Sequence[str], sign: str, most: int = 8) -> str:
    """A list, with the middle of a long one left out. A sum must leave nothing out."""
    return sign.join(terms if len(terms) <= most else [*terms[: most - 2], "...", terms[-1]])


def added(terms: Iterable[str]) -> str:
    return " + ".join(terms).replace("+ -", "- ")
