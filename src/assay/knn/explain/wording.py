"""Numbers and sums, as an explanation writes them."""

from collections.abc import Sequence

from assay.base.numbers import plain


def figure(value: float) -> str:
    return plain(value, 4)


def chain(terms: Sequence[str], sign: str = " + ", most: int = 8) -> str:
    """Terms joined by a sign, with the middle of a long run left out."""
    return sign.join(terms if len(terms) <= most else [*terms[: most - 2], "...", terms[-1]])
