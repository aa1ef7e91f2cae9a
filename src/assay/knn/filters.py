"""Choosing training rows by their values, in features or in any other column that is held."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from assay.base.arrays import Bools, Floats
from assay.base.errors import InputError, warn
from assay.base.messages import Message
from assay.base.numbers import cell_text
from assay.base.text import listing
from assay.knn.encoding.held import held_column, held_names, spelled_keys
from assay.knn.voting.predictor import Predictor
from assay.tables import as_days, date_orders, find_column

_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_MOST_LISTED = 8
# A longer list of values was not typed, and is not checked for slips.
_MOST_CHECKED = 20
_CONDITION = re.compile(r"\s*(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Condition:
    """With the sign "=" any of the values will do, and an empty one stands for a blank."""

    column: str
    sign: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.column!r} {self.sign} {listing(self.values, 5)}"


class FilteredModels:
    """A model's rows under each recent filter, kept ready while they are no more than its own."""

    def __init__(self, model: Predictor) -> None:
        self.model = model
        self._recent: dict[tuple[Condition, ...], Predictor] = {}

    def where(self, given: Mapping[str, Any] | Iterable[str]) -> Predictor:
        """The same distance over only the rows that match, so that no other is ever searched."""
        model, conditions = self.model, _conditions(self.model, given)
        if (narrowed := self._recent.get(conditions)) is None:
            chosen = _matching(model, conditions)
            if chosen.all():
                return model
            narrowed = replace(model, finder=replace(model.finder, rows=model.rows.take(chosen)))
        # A new dict, the latest last, since another thread may be reading the old one.
        recent = {key: one for key, one in self._recent.items() if key != conditions}
        recent[conditions] = narrowed
        while sum(len(one.rows) for one in recent.values()) > len(model.rows):
            del recent[next(iter(recent))]
        self._recent = recent
        return narrowed


def _conditions(
    model: Predictor, given: Mapping[str, Any] | Iterable[str]
) -> tuple[Condition, ...]:
    names = held_names(model.schema, model.rows)
    if isinstance(given, Mapping):
        parts = [(str(name), "=", _texts(values)) for name, values in given.items()]
    else:
        parts = [_split(text, names) for text in given]
    merged: dict[tuple[str, str], tuple[str, ...]] = {}
    for name, sign, values in parts:
        if name not in names and name in (column.name for column in model.schema.left_out):
            raise InputError(
                f"The model does not hold {name!r}, so it cannot filter by it. Free text is never "
                "held, nor a column that was left out by the first release: fit the model again."
            )
        key = find_column(name, names, "the model", "where"), sign
        merged[key] = merged.get(key, ()) + values
    return tuple(Condition(*key, values) for key, values in merged.items())


def _texts(given: Any) -> tuple[str, ...]:
    if callable(given) or isinstance(given, Mapping):
        fault = Message("{--where} takes a value or a list of values for each column. ")
        raise InputError(fault + "For a range, give text such as 'price<50'.")
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    values = [given] if is_one else given
    if not (texts := tuple("" if _is_blank(value) else str(value) for value in values)):
        raise InputError(Message("{--where} has an empty list of values, which no row can meet."))
    return texts


def _is_blank(value: Any) -> bool:
    # pandas' NA answers a comparison with itself, and not with True or False.
    differs = value != value
    return value is None or not isinstance(differs, bool | np.bool_) or bool(differs)


def _split(text: str, names: list[str]) -> tuple[str, str, tuple[str, ...]]:
    # A column's name may itself hold a sign.
    known = sorted((name for name in names if text.startswith(name)), key=len, reverse=True)
    for name in [*known, re.split("!=|[=<>]", text)[0]]:
        if found := _CONDITION.fullmatch(text[len(name) :]):
            return name.strip(), found[1].replace("==", "="), (found[2].strip(),)
    raise InputError(
        Message(
            "{--where} takes COLUMN=VALUE, or the same with !=, <, <=, > or >=, not {text!r}.",
            text=text,
        )
    )


def _matching(model: Predictor, conditions: tuple[Condition, ...]) -> Bools:
    chosen = np.ones(len(model.rows), bool)
    for condition in conditions:
        cells = held_column(model.schema, model.rows, condition.column)
        holds = (
            _in_order(cells, condition) if condition.sign in _ORDERS else _equal(cells, condition)
        )
        if not holds.any():
            raise InputError(_no_row_has(condition, cells))
        # An id that the model lacks is routine, as in a list of what a customer has bought.
        if condition.sign not in _ORDERS and condition.column != model.schema.id:
            _warn_of_idle_values(cells, condition)
        chosen &= holds
    if not chosen.any():
        raise InputError(f"No training row has both {' and '.join(map(str, conditions))}.")
    return chosen


def _no_row_has(condition: Condition, cells: pl.Series) -> str:
    distinct = cells.drop_nulls().unique().sort()
    more = f" and {len(distinct) - _MOST_LISTED:,} more" if len(distinct) > _MOST_LISTED else ""
    some = listing([cell_text(each) for each in distinct.head(_MOST_LISTED)], _MOST_LISTED)
    return f"No training row has {condition}. Its values: {some}{more}."


def _warn_of_idle_values(cells: pl.Series, condition: Condition) -> None:
    """A misspelt value would otherwise let in, or keep out, its rows without a word."""
    if len(condition.values) > _MOST_CHECKED or (condition.sign, len(condition.values)) == ("=", 1):
        return
    distinct = cells.unique()
    idle = tuple(
        value
        for value in condition.values
        if value and not _equal(distinct, Condition(condition.column, "=", (value,))).any()
    )
    if idle:
        warn(_no_row_has(Condition(condition.column, "=", idle), distinct))


def _equal(cells: pl.Series, condition: Condition) -> Bools:
    wanted = spelled_keys(pl.Series([text or None for text in condition.values], dtype=pl.String))
    distinct = cells.drop_nulls().unique()
    matched = distinct.filter(spelled_keys(distinct).is_in(wanted.drop_nulls().to_list()))
    equal = cells.is_in(matched.to_list()).fill_null(wanted.has_nulls()).to_numpy()
    asked = _amounts(pl.Series(condition.values, dtype=pl.String), False)
    equal = equal | _stands_for(_amounts(cells, False), asked)
    return np.asarray(equal == (condition.sign == "="))


def _in_order(cells: pl.Series, condition: Condition) -> Bools:
    """Numbers or dates. A blank is neither above nor below."""
    limits = pl.Series(condition.values, dtype=pl.String)
    are_dates = cells.dtype == pl.String and bool(date_orders(cells.drop_nulls()))
    amounts, bounds = _amounts(cells, are_dates), _amounts(limits, are_dates)
    if np.isnan(bounds).any() or np.isnan(amounts).sum() > cells.null_count():
        raise InputError(
            f"Cannot tell which rows have {condition}: that needs numbers on both sides, or dates "
            "like 2024-03-31."
        )
    for bound in () if are_dates else bounds:
        amounts = np.where(_stands_for(amounts, bound), bound, amounts)
    return np.asarray(_ORDERS[condition.sign](amounts[:, None], bounds).all(axis=1))


def _stands_for(numbers: Floats, fractions: Floats | float) -> Bools:
    """Which are what float32 makes of one of them: a price of 3.99 is stored as 3.9900000095."""
    with np.errstate(over="ignore"):
        stored = np.asarray(fractions).astype(np.float32).astype(np.float64)
    return np.asarray(np.isin(numbers, stored) & (numbers != np.floor(numbers)))


def _amounts(cells: pl.Series, are_dates: bool) -> Floats:
    return as_days(cells, None)[0] if are_dates else cells.cast(float, strict=False).to_numpy()
