"""Formulas as small trees, so that one declaration gives a value, worked steps and a cell.

A term inside `total(...)` stands for each class in turn; outside, for the class in focus.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from assay.base.arrays import Floats

PerRow: TypeAlias = Callable[[Any], Floats]


@dataclass(frozen=True)
class Terms:
    """Values for the terms. Leading axes are free (draws, thresholds); classes come last."""

    values: Mapping[str, ArrayLike]
    per_class: Mapping[str, ArrayLike] = field(default_factory=dict)


@dataclass(frozen=True)
class Formula:
    """A node: an operator with operands, or a leaf (`term` or `number`) with its symbol."""

    operator: str
    operands: tuple[Formula, ...] = ()
    symbol: str = ""
    # Of a term: how the worked steps spell it, and what each row adds to it, if it is a sum.
    words: str = field(default="", compare=False)
    per_row: PerRow | None = field(default=None, compare=False)

    def __add__(self, other: Formula | int) -> Formula:
        return Formula("+", (self, _lift(other)))

    def __radd__(self, other: int) -> Formula:
        return _lift(other) + self

    def __sub__(self, other: Formula | int) -> Formula:
        return Formula("-", (self, _lift(other)))

    def __rsub__(self, other: int) -> Formula:
        return _lift(other) - self

    def __mul__(self, other: Formula | int) -> Formula:
        return Formula("*", (self, _lift(other)))

    def __rmul__(self, other: int) -> Formula:
        return _lift(other) * self

    def __truediv__(self, other: Formula | int) -> Formula:
        return Formula("/", (self, _lift(other)))

    def __call__(self, terms: Terms) -> Floats:
        """The value, broadcast over the terms' leading axes; NaN where it divides by zero."""
        with np.errstate(all="ignore"):
            return np.asarray(self._value(terms))

    def _value(self, terms: Terms) -> Any:
        if self.operator == "term":
            # Counts become float64 before any product, which would overflow an integer.
            return np.asarray(terms.values[self.symbol], dtype=np.float64)
        if self.operator == "number":
            return float(self.symbol)
        inner = Terms(terms.per_class) if self.operator == "total" else terms
        return _OPERATIONS[self.operator](*(operand._value(inner) for operand in self.operands))

    def nodes(self) -> Iterator[Formula]:
        yield self
        for operand in self.operands:
            yield from operand.nodes()

    def rewrite(self, swap: Callable[[Formula], Formula | None]) -> Formula:
        """A copy in which each outermost node that `swap` answers for is replaced."""
        operands = (operand.rewrite(swap) for operand in self.operands)
        return swap(self) or replace(self, operands=tuple(operands))

    def render(self, spell: Callable[[Formula], str | None], signs: Mapping[str, str]) -> str:
        """Infix text with only the brackets it needs.

        `spell` gives the text of terms, and of any other node it wants; `signs` gives that of
        operators, and of functions as templates.
        """
        if (spelled := spell(self)) is not None:
            return spelled
        if not self.operands:
            return self.symbol
        texts = [operand.render(spell, signs) for operand in self.operands]
        if self.operator not in _PRECEDENCE:
            return signs[self.operator].format(*texts)
        own = _PRECEDENCE[self.operator]
        # On the right of - or /, an operator of the same rank needs brackets too.
        least = (own, own + 1 if self.operator in "-/" else own)
        left, right = (
            f"({text})" if _PRECEDENCE.get(node.operator, 9) < floor and not spell(node) else text
            for text, node, floor in zip(texts, self.operands, least, strict=True)
        )
        return f"{left}{signs[self.operator]}{right}"


def term(name: str, words: str = "") -> Formula:
    return Formula("term", symbol=name, words=words or name)


def row_sum(name: str, words: str, per_row: PerRow) -> Formula:
    """A term that every summary adds up: the weighted sum of `per_row`. Files keep its name."""
    return Formula("term", symbol=name, words=words, per_row=per_row)


# The number of rows, or the sum of their weights.
n = term("n")


def number(value: float) -> Formula:
    return Formula("number", symbol=str(value))


def sqrt(operand: Formula) -> Formula:
    return Formula("sqrt", (operand,))


def total(operand: Formula) -> Formula:
    """The sum over classes."""
    return Formula("total", (operand,))


def or_zero(operand: Formula) -> Formula:
    """The operand, or 0 where it is undefined."""
    return Formula("or_zero", (operand,))


def named(words: str, operand: Formula) -> Formula:
    """A quantity that worked steps give first, and then call by its name."""
    return Formula("named", (operand,), words=words)


def _lift(value: Formula | int) -> Formula:
    return value if isinstance(value, Formula) else number(value)


_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda top, bottom: np.where(bottom == 0, np.nan, top / bottom),
    "sqrt": np.sqrt,
    "named": lambda values: values,
    "total": lambda values: values.sum(axis=-1),
    "or_zero": lambda values: np.where(np.isnan(values), 0.0, values),
}
