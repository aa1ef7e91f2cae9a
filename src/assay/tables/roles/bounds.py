"""The columns of prediction intervals, where the user did not name them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import inf, isclose

import numpy as np

from assay.tables import names
from assay.tables.request import Further, ModelColumns
from assay.tables.roles.glance import Glance

BOUNDS = (Further("lower", -inf, at_most="upper"), Further("upper", inf))

_PLAIN_ENDS = {"lower": "upper", "lwr": "upr"}
# A share price has a low and a high too, so these count only where bounds were asked for.
_ENDS = _PLAIN_ENDS | {"low": "high", "lo": "hi", "lb": "ub", "min": "max"}
_OF_BOUNDS = {"bound", "limit", "interval", "pi", "y", "target", "value"}
_OF_QUANTILE = {"p", "q", "quantile", "pct", "percentile"}


def unmistakable_bounds(glance: Glance, free: Sequence[str]) -> list[ModelColumns]:
    """The one pair, such as `yhat_lower` and `yhat_upper`, whose names can mean nothing else."""
    pairs = [
        (low, high)
        for low, high in _named_pairs(free, _PLAIN_ENDS)
        if all(
            word in _OF_BOUNDS or word in _PLAIN_ENDS or names.role_of(word) == "pred"
            for word in names.name_words(low)
        )
    ]
    return _as_models(glance, pairs) if len(pairs) == 1 else []


def bounds_at(level: float, glance: Glance, free: Sequence[str]) -> list[ModelColumns]:
    """Each pair that could be the bounds at this level."""
    pairs = list(_named_pairs(free, _ENDS))
    stated = [pair for pair in pairs if f"{100 * level:g}" in names.name_words(pair[0])]
    plain = [pair for pair in pairs if _PLAIN_ENDS.keys() & names.name_words(pair[0])]
    return _as_models(glance, stated or list(_quantiles(free, level)) or plain or pairs)


def _named_pairs(free: Sequence[str], ends: dict[str, str]) -> Iterator[tuple[str, str]]:
    by_words = {tuple(names.name_words(name)): name for name in free}
    for words, low in by_words.items():
        high = by_words.get(tuple(ends.get(word, word) for word in words), low)
        if high != low:
            yield low, high


def _quantiles(free: Sequence[str], level: float) -> Iterator[tuple[str, str]]:
    """`p05` and `p95`, or `q0.05` and `q0.95`, for a level of 0.9."""
    found = []
    for name in free:
        words = names.name_words(name)
        text = [word for word in words if not word.isdecimal()]
        digits = [word for word in words if word.isdecimal()]
        if _OF_QUANTILE.intersection(text) and len(digits) in (1, 2):
            number = float(".".join(digits))
            found.append((number if number < 1 else number / 100, text, name))
    for (low, ours, first), (high, theirs, second) in combinations(sorted(found), 2):
        if ours == theirs and isclose(high - low, level) and isclose(high + low, 1):
            yield first, second


def _as_models(glance: Glance, pairs: Sequence[tuple[str, str]]) -> list[ModelColumns]:
    glance.read(name for pair in pairs for name in pair)
    return [
        ModelColumns(
            names.shared_words(pair) or pair[0],
            None,
            further=tuple(end._replace(column=n) for end, n in zip(BOUNDS, pair, strict=True)),
        )
        for pair in pairs
        if all((x := glance.numbers(name)) is not None and not np.isnan(x).all() for name in pair)
    ]
