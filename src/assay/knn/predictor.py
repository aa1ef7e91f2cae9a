"""A model with every setting decided. Predicting is: encode, find the neighbourhood, vote."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from assay.base.arrays import Floats, Ints
from assay.base.progress import progress
from assay.knn.neighborhood import Neighborhood
from assay.knn.options import Options
from assay.knn.results import Settings
from assay.knn.rows import Matrix, Rows, Schema
from assay.knn.shards import Finder
from assay.knn.space import Queries, Space
from assay.knn.twins import first_twins
from assay.knn.voting import LOOKAHEAD, Electorate, Outcome, vote

# The neighbourhood of some of a set of queries, to some depth.
Find: TypeAlias = Callable[[Ints | slice, int], Neighborhood]
Units: TypeAlias = NDArray[np.int64]
EVERY = slice(None)


def electorate_of(schema: Schema, rows: Rows, options: Options) -> Electorate:
    codes = rows.truth.astype(np.int64) if schema.labels else np.empty(0, np.int64)
    sizes = np.bincount(codes, minlength=len(schema.labels))
    return Electorate(options.ties, sizes, options.balance, stakes_of(schema, options))


def stakes_of(schema: Schema, options: Options) -> Floats | None:
    """For two classes with prices: what missing each costs, over getting it right."""
    if (cost := options.cost) is None or len(schema.labels) != 2:
        return None
    is_positive = [label == options.positive for label in schema.labels]
    stakes = np.where(is_positive, cost["fn"] - cost["tp"], cost["fp"] - cost["tn"])
    return stakes if (stakes > 0).all() else None


def searching(finder: Finder, queries: Queries, ties: str) -> Find:
    return lambda which, depth: finder.find(
        queries.take(which), finder.reach(depth, listed=ties == "first")
    )


def decide(
    find: Find,
    electorate: Electorate,
    ks: Sequence[int],
    votes: Sequence[str],
    shares: bool = False,
) -> Outcome:
    """Vote, and look further only for the few queries whose vote is still tied."""
    outcome = vote(find(EVERY, ks[-1]), electorate, ks, votes, shares)
    if len(tied := np.flatnonzero(outcome.undecided)):
        wider = vote(find(tied, ks[-1] + LOOKAHEAD), electorate, ks, votes)
        outcome.predictions[tied], outcome.undecided[tied] = wider.predictions, False
    return outcome


def batched(
    finder: Finder, values: Matrix, depth: int, units: Units | None = None
) -> Iterator[tuple[slice, Queries]]:
    """The rows as queries, a batch at a time, with progress shown."""
    with progress("Searching", len(values)) as advance:
        for part in finder.batches(len(values), depth):
            queries = finder.space.encode(values[part])
            yield part, replace(queries, units=None if units is None else units[part])
            advance(len(queries))


def nearest_rows(
    finder: Finder, values: Matrix, k: int, units: Units | None = None
) -> tuple[Floats, Ints]:
    """The distances and indexes of exactly k rows for each row; ties go to the earlier."""
    distances, indexes = np.empty((len(values), k)), np.empty((len(values), k), np.int64)
    for part, queries in batched(finder, values, k, units):
        near = finder.find(queries, finder.reach(k, listed=True)).settled()
        at = near.offsets[:-1, None] + np.arange(k)
        distances[part], indexes[part] = near.entries.distances[at], near.entries.rows[at]
    return distances, indexes


@dataclass(frozen=True, eq=False)
class Predictor:
    finder: Finder
    electorate: Electorate
    k: int
    vote: str

    @property
    def space(self) -> Space:
        return self.finder.space

    @property
    def schema(self) -> Schema:
        return self.space.schema

    @property
    def rows(self) -> Rows:
        return self.finder.rows

    @cached_property
    def by_row(self) -> Finder:
        """A finder that hides from a training row only itself, and not its cluster."""
        if self.rows.clusters is None:
            return self.finder
        return replace(self.finder, rows=replace(self.rows, clusters=None))

    @property
    def settings(self) -> Settings:
        space = self.space
        return Settings(
            k=self.k,
            distance=space.distance,
            vote=self.vote,
            scale=space.scale,
            ties=self.electorate.ties,
            p=space.p,
            balance=self.electorate.balance,
            weighted=bool((space.weights != self.schema.used).any()),
            components=None if space.projection is None else space.projection.shape[1],
        )

    def predict(
        self, values: Matrix, shares: bool = False, units: Units | None = None
    ) -> tuple[Floats, Floats]:
        """Each row's class index or mean and, if asked for, each class's share of its vote."""
        if units is None and len(values) > 1:
            # Equal rows get equal answers, which may each take a long walk through ties.
            firsts, which = np.unique(first_twins(values), return_inverse=True)
            if len(firsts) < len(values):
                predictions, by_class = self._answer(values[firsts], shares, None)
                return predictions[which], by_class[which]
        return self._answer(values, shares, units)

    def _answer(self, values: Matrix, shares: bool, units: Units | None) -> tuple[Floats, Floats]:
        predictions = np.empty(len(values))
        by_class = np.empty((len(values), len(self.schema.labels) if shares else 0))
        for part, queries in batched(self.finder, values, self.k, units):
            find = searching(self.finder, queries, self.electorate.ties)
            outcome = decide(find, self.electorate, [self.k], [self.vote], shares)
            predictions[part], by_class[part] = outcome.predictions[:, 0, 0], outcome.shares
        return predictions, by_class

    def holding(self, rows: Rows, options: Options, space: Space | None = None) -> Predictor:
        """The same settings over other training rows."""
        finder = Finder(space or self.space, rows, self.finder.resources)
        electorate = electorate_of(finder.space.schema, rows, options)
        return Predictor(finder, electorate, min(self.k, len(rows)), self.vote)
