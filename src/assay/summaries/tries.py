"""Several tries at each question, counted for each question however its rows were split.

A question's chance of a pass in K tries is no sum over its rows, so questions cannot be folded
into buckets as clusters are.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

from assay.base.arrays import Floats, Hashes, Ints
from assay.base.lazy import pl
from assay.summaries.parts import Parametric
from assay.summaries.rows import Rows

# Unless a metric that needs them is named, more questions than this are not counted.
MOST_UNASKED = 2**14

# By name, columns with an entry for each question.
_Table: TypeAlias = Mapping[str, NDArray[Any]]


class Questions(NamedTuple):
    tries: Floats
    passes: Floats
    # The least and the greatest sampling weight among a question's tries.
    lightest: Floats
    weight: Floats
    cluster: Hashes
    rows: Floats
    first_row: Ints

    def kinds(self) -> tuple[Floats, Floats, Ints]:
        """Each pair of tries and passes that occurs, and which pair each question has."""
        pairs, kind = np.unique(self.tries + 1j * self.passes, return_inverse=True)
        return pairs.real, pairs.imag, kind


@dataclass(frozen=True, eq=False)
class Tries(Parametric):
    """A question may recur in several of the tables. There are none if there were too many."""

    tables: Sequence[_Table]
    asked: bool

    @classmethod
    def of(cls, rows: Rows, question: Floats, passed: Floats, counts: bool, asked: bool) -> Tries:
        if not asked and pl.Series(question).n_unique() > MOST_UNASKED:
            return cls((), asked)
        assert rows.clusters is not None
        ones = np.ones(len(rows))
        given = ones if rows.weights is None else rows.weights
        tries, weight = (given, ones) if counts else (ones, given)
        each = Questions(
            tries, tries * passed, weight, weight, rows.clusters, ones, rows.row_numbers
        )
        return cls((_added([{"question": question, **each._asdict()}]),), asked)

    @classmethod
    def joined(cls, parts: Sequence[Tries]) -> Tries:
        asked = any(part.asked for part in parts)
        tables = [table for part in parts for table in part.tables]
        if not all(part.tables for part in parts):
            return cls((), asked)
        if asked:
            return cls(_few(tables), asked)
        whole = _added(tables)
        return cls((whole,) if _size(whole) <= MOST_UNASKED else (), asked)

    @cached_property
    def questions(self) -> Questions | None:
        if not self.tables:
            return None
        whole = _added(self.tables) if self.tables[1:] else self.tables[0]
        return Questions._make(whole[name] for name in Questions._fields)

    def at(self, argument: float | None) -> tuple[Questions | None, int]:
        return self.questions, int(argument or 1)


def pass_chance(tries: Floats, passes: Floats, k: Any) -> Floats:
    """That K of the tries, drawn without replacement, hold a pass (Chen and others, 2021).

    >>> pass_chance(np.array([4.0, 4, 4]), np.array([0.0, 1, 3]), 2).round(9).tolist()
    [0.0, 0.5, 1.0]
    """
    fails, some = tries - passes, passes.clip(min=1)
    all_fail = special.betaln(fails + 1, some) - special.betaln((fails - k + 1).clip(min=1), some)
    return np.select([passes == 0, fails < k], [0.0, 1.0], -np.expm1(all_fail))


def _size(table: _Table) -> int:
    return len(table["question"])


def _added(tables: Sequence[_Table]) -> _Table:
    frame = pl.concat([pl.DataFrame(dict(each)) for each in tables])
    added = frame.group_by("question").agg(
        pl.col("tries", "passes", "rows").sum(),
        pl.col("lightest", "cluster", "first_row").min(),
        pl.col("weight").max(),
    )
    return {each.name: each.to_numpy() for each in added.sort("question").select(frame.columns)}


def _few(tables: Sequence[_Table]) -> tuple[_Table, ...]:
    """Only tables of a like size are added up, so a long stream does not go over all each time."""
    kept: list[_Table] = []
    for table in sorted(tables, key=_size, reverse=True):
        kept.append(table)
        while len(kept) > 1 and 2 * _size(kept[-1]) > _size(kept[-2]):
            kept[-2:] = [_added(kept[-2:])]
    return tuple(kept)
