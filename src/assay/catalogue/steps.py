"""Worked arithmetic: a metric's formula, the numbers put in, and the result."""

from collections.abc import Callable, Mapping
from functools import reduce
from math import isclose, isfinite
from operator import add

import numpy as np

from assay.base.arrays import Bools, Floats
from assay.base.numbers import plain
from assay.catalogue.formula import Formula, Terms, number, total
from assay.catalogue.label_metrics import present
from assay.catalogue.metric import Metric

_SIGNS = {
    "+": " + ",
    "-": " - ",
    "*": " × ",
    "/": " / ",
    "sqrt": "sqrt({})",
    "total": "sum({})",
    "mean": "mean({})",
}
# The most addends that are listed, and that are each worked out.
_MOST_ADDENDS, _MOST_WORKED_ADDENDS = 20, 6
_DIGITS = range(5, 16)


def formula_text(formula: Formula) -> str:
    def plainer(node: Formula) -> Formula | None:
        if (averaged := _averaged(node)) is not None:
            return Formula("mean", (averaged.rewrite(plainer),))
        return node.operands[0].rewrite(plainer) if node.operator == "or_zero" else None

    return _text(formula.rewrite(plainer))


def worked_formula(metric: Metric, terms: Terms) -> Formula | None:
    """The textbook's form, wherever these terms define it."""
    classes = np.size(terms.per_class.get("tp", ()))
    textbook = (metric.two_class_textbook if classes == 2 else None) or metric.textbook
    if textbook is not None:
        needed = {node.symbol for node in textbook.nodes() if node.operator == "term"}
        if needed <= {*terms.values, *terms.per_class} and np.isfinite(textbook(terms)):
            return textbook
    return metric.formula_for(classes)


def work_out(
    metric: Metric,
    terms: Terms,
    values: Mapping[str, float | None],
    written: Callable[[float], str] = plain,
) -> list[str]:
    """Lines that each equal the one before. The metric's value is left for the report to add.

    `values` holds the other metrics, which a metric's second form is written in.
    """
    if (formula := worked_formula(metric, terms)) is None:
        return [metric.definition]
    lines = formula_lines(formula, terms, written)
    others = Terms({name: np.nan if value is None else value for name, value in values.items()})
    if metric.also is not None and np.isfinite(metric.also(others)):
        lines += formula_lines(metric.also, others, written)[:2]
    # Of a line that comes twice, the later stands, so that the numbers end the working.
    return list(dict.fromkeys(reversed(lines)))[::-1]


def formula_lines(formula: Formula, terms: Terms, written: Callable[[float], str]) -> list[str]:
    """The numbers get as many digits as it takes for each line to give the result as `written`."""
    words = formula_text(formula)
    if (averaged := _averaged(formula)) is not None:
        occurs = np.asarray(terms.per_class[present.symbol]) > 0
        formula = total(averaged) / int(occurs.sum())
        terms = Terms({}, {name: _of(each, occurs) for name, each in terms.per_class.items()})
    value = float(formula(terms))

    def follows(line: Formula) -> bool:
        got = float(line(terms))
        return written(got) == written(value) or isclose(got, value, rel_tol=1e-9)

    tries = (_numbers(formula, terms, digits) for digits in _DIGITS if isfinite(value))
    lines = next((each for each in tries if all(map(follows, each))), None)
    lines = lines or _numbers(formula, terms, _DIGITS[0])
    return list(dict.fromkeys([words, *map(_text, filter(_is_finite, lines))]))


def _averaged(node: Formula) -> Formula | None:
    """What it is the mean of over the classes that occur, if it is such a mean."""
    if node.operator != "/" or node.operands[1] != total(present):
        return None
    return node.operands[0].operands[0].operands[1]


def _of(values: object, classes: Bools) -> Floats:
    return np.asarray(np.broadcast_to(np.asarray(values), classes.shape)[classes])


def _numbers(formula: Formula, terms: Terms, digits: int) -> list[Formula]:
    """The formula with numbers put in, and then with less and less left to do."""

    def rounded(value: object) -> Formula:
        return _leaf(float(np.asarray(value)), digits)

    def summed(addend: Formula, worked: bool) -> Formula:
        each = Terms(terms.per_class)
        values = addend(each)
        if len(values) > _MOST_ADDENDS:
            first = " + ".join(_text(rounded(value)) for value in values[:4])
            words = f"({first} + ... + {_text(rounded(values[-1]))})"
            return Formula("number", symbol=str(values.sum()), words=words)
        addends = list(map(rounded, values))
        inner = addend.operands[0] if addend.operator == "or_zero" else addend
        if worked and inner.operands and len(values) <= _MOST_WORKED_ADDENDS:
            sides = [np.broadcast_to(side(each), values.shape) for side in inner.operands]
            for at in np.flatnonzero(np.isfinite(inner(each))):
                addends[at] = Formula(inner.operator, tuple(rounded(side[at]) for side in sides))
        return reduce(add, addends) if addends else number(0)

    def put_in(worked: bool) -> Formula:
        def swap(node: Formula) -> Formula | None:
            if node.operator == "total":
                return summed(node.operands[0], worked)
            return rounded(node(terms)) if node.operator in ("term", "named") else None

        return formula.rewrite(swap)

    lines = [put_in(worked=True), put_in(worked=False)]
    if formula.operator in _SIGNS and formula.operator != "total":
        lines.append(Formula(formula.operator, tuple(rounded(x(terms)) for x in formula.operands)))
    return lines


def _leaf(value: float, digits: int) -> Formula:
    if not isfinite(value):
        return number(value)
    text = plain(value, digits).replace(",", "")
    return Formula("number", symbol=text, words=f"({text})" if value < 0 else text)


def _is_finite(line: Formula) -> bool:
    return all(isfinite(float(node.symbol)) for node in line.nodes() if not node.operands)


def _text(formula: Formula) -> str:
    return formula.render(lambda node: node.words or None, _SIGNS)
