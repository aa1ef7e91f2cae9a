"""Ranked lists, summarised so that a metric can be read at any cutoff.

A query's value at a cutoff is the sum of its steps down to that rank. It has a step only where a
relevant item stands, in its own list or in the ideal one, so the steps are few.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.summaries.grouping import sum_at
from assay.summaries.parts import Parametric
from assay.summaries.tally import Tally
from assay.tables import RankedLists


@dataclass(frozen=True, eq=False)
class Steps:
    """The ranks at which some queries' metrics can change, query after query and in order."""

    query: Ints
    rank: Ints
    # Whether a relevant item was retrieved there. If not, the ideal list has one there.
    found: Bools
    # Its gain, over the largest of the query.
    gain: Floats
    # How many items are relevant to the query.
    relevant: Ints

    @classmethod
    def of(cls, lists: RankedLists) -> Steps:
        owners, hits = lists.owners, np.flatnonzero(lists.ranks)
        first = lists.starts[owners]
        items = np.concatenate([np.arange(len(owners)), hits])
        rank = np.concatenate([items[: len(owners)] - first + 1, lists.ranks[hits]])
        query = owners[items]
        order = np.argsort(query * (int(rank.max(initial=0)) + 1) + rank, kind="stable")
        gain, query = (lists.gains / lists.gains[first])[items[order]], query[order]
        return cls(query, rank[order], order >= len(owners), gain, lists.relevant[query])

    @cached_property
    def opens(self) -> Bools:
        """The first step of each query."""
        return np.asarray(np.diff(self.query, prepend=-1) != 0)

    @cached_property
    def found_so_far(self) -> Ints:
        total = np.cumsum(self.found)
        # A query opens with a step of the ideal list.
        return np.asarray(total - np.maximum.accumulate(total * self.opens))

    def so_far(self, values: Floats) -> Floats:
        """Running totals of values from 0 to 1, which start anew with each query."""
        # In whole numbers one query's total rounds no other's, and an overflow cancels out.
        unit = 2.0 ** (int(self.relevant.max(initial=1)).bit_length() - 62)
        whole = (values / unit).astype(np.int64)
        total, starts = np.cumsum(whole), np.flatnonzero(self.opens)
        total -= np.repeat(total[starts] - whole[starts], np.diff(starts, append=len(total)))
        return np.asarray(total * unit)

    def rises(self, values: Floats) -> Floats:
        """The inverse of `so_far`."""
        return np.where(self.opens, values, np.diff(values, prepend=0.0))


def at_cutoff(name: str, cutoff: float | None) -> str:
    """The name of a sum over the steps down to a rank."""
    return name if cutoff is None else f"{name}@{cutoff:.0f}"


@dataclass(frozen=True, eq=False)
class SumsByRank(Parametric):
    # By unit: the weight of the queries, and of those in each unusual state.
    queries: Tally
    # By unit and rank: the steps, and what would be added to them were ties broken the other way.
    steps: Tally
    reversal: Tally

    @classmethod
    def joined(cls, parts: Sequence[SumsByRank]) -> SumsByRank:
        return cls(
            *(Tally.joined(same) for same in zip(*(vars(p).values() for p in parts), strict=True))
        )

    def at(self, argument: float | None) -> Tally:
        steps, units = self.steps, int(self.queries.keys["unit"].max(initial=-1)) + 1
        within = steps.keys["unit"]
        if argument is not None:
            # The steps past the cutoff go to a unit that is then left off.
            within = np.where(steps.keys["rank"] <= argument, within, units)
        sums = {
            at_cutoff(name, argument): sum_at(within, values, units + 1)[:units]
            for name, values in steps.sums.items()
            if name != "weight"
        }
        for name in self.queries.sums.keys() & {"weight", "squares"}:
            sums[name] = self.queries.by("unit", units, name)
        return Tally({"unit": np.arange(units)}, sums)


@dataclass(frozen=True, eq=False)
class FirstHits(Parametric):
    """The weight of the queries by the `rank` of their first relevant result; 0 for none."""

    tally: Tally

    @classmethod
    def joined(cls, parts: Sequence[FirstHits]) -> FirstHits:
        return cls(Tally.joined([part.tally for part in parts]))

    def at(self, argument: float | None) -> Tally:
        """As pairs of classes: a query with a hit is a case caught, and any other one missed."""
        keys = dict(self.tally.keys)
        first = keys.pop("rank")
        hit = (first > 0) & (first <= (argument or np.inf))
        pairs = {"pred": (~hit).view(np.int8), "truth": np.zeros(len(hit), np.int8), **keys}
        sums = {**self.tally.sums, at_cutoff("answered", argument): self.tally.weight * hit}
        return Tally(pairs, sums).grouped()
