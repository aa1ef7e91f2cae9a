"""A model with every setting decided. Predicting is: encode, find the neighbourhood, vote."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from assay.base.arrays import Array, Floats, Ints
from assay.knn.encoding.hashing import first_duplicates
from assay.knn.encoding.rows import Schema, TrainingRows
from assay.knn.encoding.space import FeatureSpace, Queries
from assay.knn.results import ModelSettings, Neighbor
from assay.knn.voting.calibration import VoteCalibration
from assay.knn.voting.finder import NeighborFinder
from assay.knn.voting.levels import LOOKAHEAD
from assay.knn.voting.neighborhood import Neighborhood
from assay.knn.voting.votes import VoteResult, VotingRule, vote
from assay.options.knn import LEARNED, Method

# The neighbourhood of some of a set of queries, to some depth.
DepthSearch: TypeAlias = Callable[[Ints | slice, int], Neighborhood]
EVERY = slice(None)


def voting_rule(
    schema: Schema, rows: TrainingRows, options: Method, sizes: Ints | None = None
) -> VotingRule:
    """`sizes` spares counting the rows of each class."""
    sizes = schema.class_sizes(rows) if sizes is None else sizes
    rule = VotingRule(options.ties, sizes, options.balance)
    if options.balance and rows.weights is not None:
        # Lightest first, so that the order of the rows changes no bit.
        order = np.argsort(rows.weights)
        codes = rows.truth[order].astype(np.int64)
        masses = np.bincount(codes, rows.weights[order], len(sizes))
        rule = replace(rule, masses=masses.astype(np.float64))
    if (cost := options.cost) is None or len(schema.labels) != 2:
        return rule
    # What missing each class costs, over getting it right.
    is_positive = [label == options.positive for label in schema.labels]
    miss_costs = np.where(is_positive, cost["fn"] - cost["tp"], cost["fp"] - cost["tn"])
    return replace(rule, miss_costs=miss_costs) if (miss_costs > 0).all() else rule


def searching(finder: NeighborFinder, queries: Queries, ties: str) -> DepthSearch:
    return lambda which, depth: finder.find(
        queries.take(which), finder.reach(depth, listed=ties == "first")
    )


def decide(
    find: DepthSearch,
    rule: VotingRule,
    ks: Sequence[int],
    votes: Sequence[str],
    shares: bool = False,
) -> VoteResult:
    """Vote, and look further only for the few queries whose vote is still tied."""
    outcome = vote(find(EVERY, ks[-1]), rule, ks, votes, shares)
    if len(tied := np.flatnonzero(outcome.undecided)):
        wider = vote(find(tied, ks[-1] + LOOKAHEAD), rule, ks, votes)
        outcome.predictions[tied], outcome.undecided[tied] = wider.predictions, False
    return outcome


@dataclass(frozen=True, eq=False)
class Predictor:
    finder: NeighborFinder
    rule: VotingRule
    k: int
    vote: str
    calibration: VoteCalibration | None = None

    @property
    def space(self) -> FeatureSpace:
        return self.finder.space

    @property
    def schema(self) -> Schema:
        return self.space.schema

    @property
    def rows(self) -> TrainingRows:
        return self.finder.rows

    @cached_property
    def by_row(self) -> NeighborFinder:
        """A finder with no weights, that hides from a training row itself but not its cluster."""
        if self.rows.clusters is None and self.rows.weights is None:
            return self.finder
        return replace(self.finder, rows=replace(self.rows, clusters=None, weights=None))

    @property
    def settings(self) -> ModelSettings:
        space = self.space
        return ModelSettings(
            k=self.k,
            distance=space.distance,
            vote=self.vote,
            scale=space.scale,
            ties=self.rule.ties,
            p=space.p,
            balance=self.rule.balance,
            weighted=space.scale != LEARNED and bool((space.weights != self.schema.used).any()),
            components=None if space.projection is None else space.projection.shape[1],
            calibrated=self.calibration is not None,
        )

    def predict(
        self, values: Array, shares: bool = False, units: Ints | None = None
    ) -> tuple[Floats, Floats]:
        """Each row's class index or mean and, if asked for, each class's probability."""
        if units is None and len(values) > 1:
            # Equal rows get equal answers, which may each take a long walk through ties.
            firsts, which = np.unique(first_duplicates(values), return_inverse=True)
            if len(firsts) < len(values):
                predictions, by_class = self._answer(values[firsts], shares, None)
                return predictions[which], by_class[which]
        return self._answer(values, shares, units)

    def _answer(self, values: Array, shares: bool, units: Ints | None) -> tuple[Floats, Floats]:
        predictions = np.empty(len(values))
        by_class = np.empty((len(values), len(self.schema.labels) if shares else 0))
        prices = None if self.calibration is None else self.rule.miss_costs
        for part, queries in self.finder.batches(values, self.k, units):
            find = searching(self.finder, queries, self.rule.ties)
            outcome = decide(find, self.rule, [self.k], [self.vote], shares or prices is not None)
            predictions[part], chances = outcome.predictions[:, 0, 0], outcome.shares
            if self.calibration is not None:
                chances = self.calibration(chances)
            if prices is not None:
                # Calibration keeps the classes in order, but may change which is the cheaper bet.
                predictions[part] = (chances * prices).argmax(axis=1)
            if shares:
                by_class[part] = chances
        return predictions, by_class

    def neighbor(
        self, index: int, distance: float, share: float, with_values: bool = True
    ) -> Neighbor:
        rows, schema = self.rows, self.schema
        label = None if rows.targets is None else schema.label(rows.targets[index])
        cells = schema.cells(rows.values[index]) if with_values else ()
        return Neighbor(
            int(rows.numbers[index]), rows.id(index), label, float(distance), share, cells
        )

    def holding(
        self, rows: TrainingRows, options: Method, space: FeatureSpace | None = None
    ) -> Predictor:
        """The same settings over other training rows."""
        finder = NeighborFinder(space or self.space, rows, self.finder.resources)
        schema = finder.space.schema
        rule = voting_rule(schema, rows, options)
        return replace(self, finder=finder, rule=rule, k=min(self.k, len(rows)))
