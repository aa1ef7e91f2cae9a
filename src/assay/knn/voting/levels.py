"""The votes of `counting.py` in NumPy, with the same operations in the same order.

A level is the entries of a query that tie. Tables here are queries x levels, nearest first.
"""

import math
from typing import Any

import numpy as np

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.knn.voting.neighborhood import Entries, changes, owners_of
from assay.options.knn import KERNEL, VOTES

# How many rows past the k-th are consulted when the k nearest leave two classes level.
LOOKAHEAD = 10
# Votes this close, in proportion, are equal: sums in another order differ by far less.
EVEN = 1 - 1e-9
BY_DISTANCE, BY_KERNEL = VOTES.index("distance"), VOTES.index(KERNEL)


class _TiedRuns:
    def __init__(self, offsets: Ints, entries: Entries, ks: Ints, rule: int, sharing: bool) -> None:
        owners = owners_of(offsets)
        self.opens = changes(owners) | changes(entries.distances) | (not sharing)
        places = np.cumsum(self.opens) - 1
        places -= places[offsets[:-1]][owners]
        last = places[offsets[1:] - 1]
        self.shape = (len(last), int(last.max(initial=0)) + 1)
        # Each entry's place in a flattened table.
        self.cells = owners * self.shape[1] + places
        self.rows = self.sums(entries.counts)
        self.before = _passed(self.rows)
        nearest = entries.distances[offsets[:-1]][owners]
        self.pulls = self.sums(_weights(nearest, entries.distances, rule) * self.opens)
        # Queries x ks: the level of the k-th row, and how many of that level's rows are taken.
        reached, queries = np.cumsum(self.rows).reshape(self.shape), np.arange(len(last))[:, None]
        earlier = reached[:, :1] - self.rows[:, :1]
        holding = np.searchsorted(reached.ravel(), earlier + ks) - queries * self.shape[1]
        self.at = (queries, np.minimum(holding, last[:, None]))
        self.taken = np.minimum(ks - self.before[self.at], self.rows[self.at])

    def sums(self, values: Array) -> Floats:
        sums = np.bincount(self.cells, values, math.prod(self.shape))
        return np.asarray(sums, np.float64).reshape(self.shape)

    def by_class(self, values: Array, labels: Ints, classes: int) -> Floats:
        sums = np.bincount(self.cells * classes + labels, values, math.prod(self.shape) * classes)
        return np.asarray(sums, np.float64).reshape(*self.shape, classes)


def _passed(table: Array) -> Floats:
    """The sum of the levels before each."""
    sums = np.zeros(table.shape)
    np.cumsum(table[:, :-1], axis=1, out=sums[:, 1:])
    return sums


def _in_order(by_class: Floats) -> Floats:
    """The sum over the classes, one after another."""
    return np.asarray(sum(np.moveaxis(by_class, -1, 0)))


def _weights(nearest: Floats, distances: Floats, rule: int) -> Floats:
    if rule == BY_KERNEL:
        # The system's `exp`, which `np.exp` need not be.
        return np.fromiter(map(math.exp, (nearest - distances).tolist()), np.float64)
    ones = np.ones(len(distances))
    return (
        np.divide(nearest, distances, out=ones, where=distances > 0)
        if rule == BY_DISTANCE
        else ones
    )


def time_to_average(offsets: Ints, *_: Any) -> float:
    return float(100 * len(offsets) * np.diff(offsets).max(initial=0) + 100_000)


def time_to_count(offsets: Ints, *arguments: Any) -> float:
    classes = len(arguments[5])
    return time_to_average(offsets) * (1 + classes / 3)


def average(
    offsets: Ints,
    entries: Entries,
    masses: Floats,
    ks: Ints,
    rule: int,
    sharing: bool,
    place: int,
    predictions: Floats,
) -> None:
    with np.errstate(all="ignore"):
        levels, targets = _TiedRuns(offsets, entries, ks, rule, sharing), entries.targets
        mass, opens, at = levels.sums(masses), levels.opens, levels.at
        firsts = targets[opens][np.cumsum(opens) - 1]
        moves = (targets - firsts) * (masses / mass.ravel()[levels.cells])
        means, pulls = (
            levels.sums(np.where(opens, targets, moves)),
            levels.pulls * (mass / levels.rows),
        )
        totals, weights = _passed(pulls * levels.rows * means), _passed(pulls * levels.rows)
        part = pulls[at] * levels.taken
        predictions[:, place] = (totals[at] + part * means[at]) / (weights[at] + part)


def count_votes(
    offsets: Ints,
    entries: Entries,
    masses: Floats,
    ks: Ints,
    rule: int,
    sharing: bool,
    weights: Floats,
    miss_costs: Floats,
    sizes: Ints,
    depth: int,
    truth: Ints,
    place: int,
    predictions: Floats,
    shares: Floats,
    undecided: Bools,
    squared_gaps: Floats,
) -> None:
    with np.errstate(all="ignore"):
        levels, labels = (
            _TiedRuns(offsets, entries, ks, rule, sharing),
            entries.targets.astype(np.int64),
        )
        current, at = levels.by_class(masses, labels, len(sizes)), levels.at
        passed = _passed(levels.pulls[..., None] * current)
        part = levels.pulls[at] * (levels.taken / levels.rows[at])
        totals = (passed[at] + part[..., None] * current[at]) * weights
        whole, priced = _in_order(totals), totals * miss_costs
        leaders = priced >= np.maximum.reduce(list(np.moveaxis(priced, -1, 0)))[..., None] * EVEN
        if len(truth):
            own, squares = totals[np.arange(len(truth)), :, truth], _in_order(totals * totals)
            squared_gaps[:, place] = 1 - 2 * own / whole + squares / whole**2
        if shares.shape[1]:
            shares[:] = totals[:, -1] / whole[:, -1:]
    queries, which = np.nonzero(_in_order(leaders) > 1)
    if sharing and len(queries):
        horizons = np.minimum(depth, ks[which] + LOOKAHEAD)
        counts = levels.by_class(entries.counts, labels, len(sizes))
        left = _keep_nearest(leaders[queries, which], counts, levels.before, queries, horizons)
        undecided[queries[(left.sum(axis=1) > 1) & (horizons < ks[which] + LOOKAHEAD)]] = True
        leaders[queries, which] = left
    predictions[:, place] = np.where(leaders, sizes * sharing, -1).argmax(axis=-1)


def _keep_nearest(
    leaders: Bools, counts: Floats, before: Floats, queries: Ints, horizons: Ints
) -> Bools:
    for level in range(counts.shape[1]):
        tied = np.flatnonzero((leaders.sum(axis=1) > 1) & (before[queries, level] < horizons))
        if not len(tied):
            break
        own = np.where(leaders[tied], counts[queries[tied], level], -1)
        leaders[tied] = own == own.max(axis=1, keepdims=True)
    return leaders
