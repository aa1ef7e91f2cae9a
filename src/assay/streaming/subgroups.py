"""Sorting a column's rows into subgroups: by value, or by range where it holds many numbers."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import floor, isfinite, log10
from typing import TypeAlias

import numpy as np

from assay.base.arrays import Ints
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.summaries.ranks import Ranks
from assay.summaries.tally import Tally
from assay.tables import Values, is_measurement

# Where ranges meet; None gives every value a subgroup of its own.
Edges: TypeAlias = tuple[float, ...] | None

MOST_SUBGROUPS = 1000
_MOST_UNBINNED = 12
_RANGES = 4
_SKETCH_LEVELS = 4096
EACH_VALUE = "*"
# Fractions that are this few, and repeat this often, are codes or settings, such as doses.
_MOST_CODES, _ROWS_A_CODE = 100, 5
# Many whole numbers that repeat less than this are amounts, such as prices.
_ROWS_A_WHOLE_CODE = 2
_NUMBER = re.compile(r"[-+]?\.?\d[\d.]*(e[-+]?\d+)?", re.IGNORECASE)
_RANGE_NAME = re.compile(r"(\S+ to )?under \S+|\S+ and over")


def split_by_flag(given: str) -> tuple[str, Edges | str]:
    """A column with its edges, from "age", "age:30,50" or "site:*"; "" leaves them to us."""
    column, colon, rest = given.rpartition(":")
    if colon and rest.strip() == EACH_VALUE:
        return column, None
    try:
        edges = tuple(sorted({float(edge) for edge in rest.split(",")}))
    except ValueError:
        return given, ""
    return (column, edges) if colon and all(map(isfinite, edges)) else (given, "")


def by_text(column: str, edges: Edges | str) -> str:
    """The inverse of `split_by_flag`."""
    if isinstance(edges, str):
        return column
    return f"{column}:{EACH_VALUE if edges is None else ','.join(map(_edge_text, edges))}"


def sketch(column: Values) -> Ranks | None:
    """A small, mergeable picture of a numeric column, from which its ranges are chosen."""
    if column.numbers is None:
        return None
    numbers = column.numbers[np.isfinite(column.numbers)]
    values, counts = np.unique(numbers, return_counts=True)
    return _small(Ranks.of(values, Tally({}, {"weight": counts.astype(np.float64)})))


def merge_sketches(first: Ranks | None, second: Ranks | None) -> Ranks | None:
    return None if first is None or second is None else _small(Ranks.joined([first, second]))


def _small(ranks: Ranks) -> Ranks:
    ranks = ranks.binned(_SKETCH_LEVELS) if len(ranks.values) > _SKETCH_LEVELS else ranks
    return Ranks(ranks.values, ranks.tally.grouped(), ranks.cut)


def choose_edges(sketched: Ranks | None, ranges: int = _RANGES) -> Edges:
    """Round numbers near the quantiles, or None where there are few values or no numbers."""
    if sketched is None or len(sketched.values) <= _MOST_UNBINNED:
        return None
    values = sketched.values
    quantiles = sorted({sketched.quantile(part / ranges) for part in range(1, ranges)})
    stops = sorted({float(values[0]), *quantiles, float(values[-1])})
    places = -floor(log10(min(after - before for before, after in pairwise(stops)) / 2))
    whole = bool(np.all(values == np.rint(values)))
    rounded = {round(edge, min(places, 0) if whole else places) for edge in quantiles}
    # Where most rows hold the least value, they are set apart from the rest.
    return tuple(sorted(edge for edge in rounded if edge > values[0])) or (float(values[1]),)


def needs_each_value(column: str, sketched: Ranks | None, wanted: Collection[str]) -> bool:
    """Whether requirements on these subgroups of a numeric column speak of its values."""
    if sketched is None or any(map(_RANGE_NAME.fullmatch, wanted)):
        return False
    if any(map(_NUMBER.fullmatch, wanted)):
        return True
    if EACH_VALUE not in wanted or is_measurement(column):
        return False
    values = sketched.values
    rows_a_value = sketched.tally.weight.sum() / len(values)
    if np.all(values == np.rint(values)):
        return bool(len(values) <= _MOST_CODES or rows_a_value >= _ROWS_A_WHOLE_CODE)
    return bool(len(values) <= _MOST_CODES and rows_a_value >= _ROWS_A_CODE)


def how_judged(column: str, sketched: Ranks | None, edges: Edges) -> Iterator[Finding]:
    """What `*` came to, where a column of many numbers could be taken either way."""
    if edges is not None:
        yield Finding(
            "judged-by-range",
            Message(
                "{column!r} was judged in {count} ranges, where a single value fails only if its "
                "own rows prove it weak. To prove each value, pass {each}; to set the ranges, as "
                "in {ranges}.",
                column=column,
                count=len(edges) + 1,
                each=mention("by", by_text(column, None), quoted=True),
                ranges=mention("by", by_text(column, edges)),
            ),
            about="rows",
            caution=f"Ranges of {column!r} were judged, and not each of its values.",
        )
    elif ranges := choose_edges(sketched):
        message = Message(
            "Each value of {column!r} was judged apart. If they are amounts, set ranges, as in "
            "{ranges}.",
            column=column,
            ranges=mention("by", by_text(column, ranges)),
        )
        yield Finding("judged-by-value", message, "note", about="rows")


@dataclass(frozen=True)
class Levels:
    """`codes` index `names`. A name of None is the blanks."""

    names: Sequence[Label | None]
    codes: Ints

    @classmethod
    def of(cls, column: Values, edges: Edges) -> Levels:
        if edges is None:
            check_subgroups(column.name, np.inf if column.codes is None else len(column.labels))
            assert column.codes is not None
            return cls(column.labels, column.codes)
        if column.numbers is None:
            raise InputError(
                f"{column.name!r} holds text, so it has no ranges. "
                + Message("Use {--by} with its name alone.")
            )
        codes = np.searchsorted(edges, column.numbers, side="right")
        codes[np.isnan(column.numbers)] = len(edges) + 1
        return cls([*range_names(edges), None], codes)

    def groups(self) -> list[tuple[Label | None, Ints]]:
        """Each level that has rows, with their indexes."""
        order = np.argsort(self.codes.astype(np.int16), kind="stable")
        ends = np.cumsum(np.bincount(self.codes, minlength=len(self.names)))
        groups = zip(self.names, np.split(order, ends[:-1]), strict=True)
        return [(name, index) for name, index in groups if len(index)]


def check_subgroups(column: str, count: float) -> None:
    if count > MOST_SUBGROUPS:
        raise InputError(
            f"{column!r} has over {MOST_SUBGROUPS:,} distinct values, "
            + Message(
                "too many for {--by}. If it names each row or person, "
                "it belongs with {--id} or {--cluster}. If it holds amounts, set ranges, as in "
                "{ranges}.",
                ranges=mention("by", f"{column}:30,50"),
            )
        )


def range_names(edges: Sequence[float]) -> list[str]:
    texts = [_edge_text(edge) for edge in edges]
    between = [f"{low} to under {high}" for low, high in pairwise(texts)]
    return [f"under {texts[0]}", *between, f"{texts[-1]} and over"]


def _edge_text(edge: float) -> str:
    return f"{edge:.12g}"
