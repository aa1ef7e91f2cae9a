"""From neighbourhoods to predictions, for one k or for many at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.base.jit import kernel
from assay.knn.encoding.rows import TrainingRows
from assay.knn.voting.neighborhood import Entries, Neighborhood
from assay.options.knn import KERNEL, VOTES

# How many rows past the k-th are consulted when the k nearest leave two classes level.
LOOKAHEAD = 10
# Votes this close, in proportion, are equal: sums in another order differ by far less.
_EVEN = 1 - 1e-9
_DISTANCE, _KERNEL = VOTES.index("distance"), VOTES.index(KERNEL)


@dataclass(frozen=True, eq=False)
class VotingRule:
    """What a vote needs besides the neighbours. `sizes` counts each class's training rows."""

    ties: str
    sizes: Ints
    balance: bool = False
    # What it costs to miss each class. The winner has the largest share times this.
    miss_costs: Floats | None = None
    # Each class's total weight, where rows have weights.
    masses: Floats | None = None

    @property
    def weights(self) -> Floats:
        """The vote of one row of each class."""
        if self.balance:
            totals = self.sizes if self.masses is None else self.masses
            return np.asarray(totals.max() / np.where(totals > 0, totals, 1))
        return np.ones(len(self.sizes))

    def row_weights(self, rows: TrainingRows) -> Floats:
        """What each row counts for: its own weight, times its class's."""
        if self.balance:
            return rows.masses * self.weights[rows.truth.astype(np.int64)]
        return rows.masses


_EVEN_RULE = VotingRule("share", np.empty(0, np.int64))


@dataclass(frozen=True, eq=False)
class VoteResult:
    """`predictions[query, vote, k]` is a class index or a mean.

    `shares[query, class]` is of the last vote and k. An `undecided` query has a tied vote that
    a neighbourhood of depth k + LOOKAHEAD might settle otherwise. `squared_gaps` is like
    `predictions`, and has the squared distance of the shares from the true class, if that is given.
    """

    predictions: Floats
    shares: Floats
    undecided: Bools
    squared_gaps: Floats


def vote(
    near: Neighborhood,
    rule: VotingRule,
    ks: Sequence[int],
    votes: Sequence[str],
    shares: bool = False,
    truth: Floats | None = None,
) -> VoteResult:
    """Count the vote, or take the mean, for each of `votes` and each of the rising `ks`."""
    near, depths = near.settled(), np.array(ks, np.int64)
    sharing, sizes = rule.ties == "share", rule.sizes.astype(np.int64)
    miss_costs = np.ones(len(sizes)) if rule.miss_costs is None else rule.miss_costs
    outcome = VoteResult(
        np.empty((len(near), len(votes), len(ks))),
        np.zeros((len(near), len(rule.sizes) if shares else 0)),
        np.zeros(len(near), bool),
        np.empty((0 if truth is None else len(near), len(votes), len(ks))),
    )
    true_classes = np.empty(0, np.int64) if truth is None else truth.astype(np.int64)
    masses = near.masses
    for place, name in enumerate(votes):
        walk = (near.offsets, near.entries, masses, depths, VOTES.index(name), sharing)
        if near.reach.classes:
            classes = (rule.weights, miss_costs, sizes, near.reach.depth)
            filled = (outcome.predictions, outcome.shares, outcome.undecided, outcome.squared_gaps)
            _count_votes(*walk, *classes, true_classes, place, *filled)
        else:
            _average(*walk, place, outcome.predictions)
    return outcome


def entry_shares(
    near: Neighborhood, k: int, rule: VotingRule = _EVEN_RULE, name: str = "uniform"
) -> Floats:
    """Each entry's part of its query's vote, for a settled neighbourhood."""
    distances, counts, targets = near.entries.distances, near.entries.counts, near.entries.targets
    owners, starts = near.owners, near.offsets[:-1]
    opens = np.ones(len(owners), bool)
    if rule.ties == "share":
        opens[1:] = (distances[1:] != distances[:-1]) | (owners[1:] != owners[:-1])
    level = np.cumsum(opens) - 1
    before = np.cumsum(counts) - counts
    room = k - (before - before[starts][owners])[opens]
    weights = near.masses * (room / np.bincount(level, counts)).clip(0, 1)[level]
    nearest = distances[starts][owners]
    if name == KERNEL:
        weights *= np.exp(nearest - distances)
    if name == "distance":
        weights *= np.divide(nearest, distances, out=np.ones(len(owners)), where=distances > 0)
    if rule.balance:
        weights *= rule.weights[targets.astype(np.int64)]
    return np.asarray(weights / np.bincount(owners, weights)[owners])


@kernel
def _level_from(entries: Entries, start: int, stop: int, sharing: bool) -> tuple[int, int]:
    """Where the entries that tie with the one at `start` end, and how many rows they are."""
    end, rows = start + 1, entries.counts[start]
    while sharing and end < stop and entries.distances[end] == entries.distances[start]:
        rows += entries.counts[end]
        end += 1
    return end, rows


@kernel
def _weight_at(nearest: float, distance: float, rule: int) -> float:
    if rule == _KERNEL:
        return float(np.exp(nearest - distance))
    # In proportion to 1 / distance. Where the nearest is at 0, only rows at 0 have any.
    return nearest / distance if rule == _DISTANCE and distance > 0 else 1.0


@kernel
def _average(
    offsets: Ints,
    entries: Entries,
    masses: Floats,
    ks: Ints,
    rule: int,
    sharing: bool,
    place: int,
    predictions: Floats,
) -> None:
    for query in range(len(offsets) - 1):
        start, stop = offsets[query], offsets[query + 1]
        nearest, before, at, total, weight = entries.distances[start], 0, 0, 0.0, 0.0
        while at < len(ks):
            end, rows = _level_from(entries, start, stop, sharing)
            pull = _weight_at(nearest, entries.distances[start], rule)
            mean, mass = entries.targets[start], 0.0
            for entry in range(start, end):
                mass += masses[entry]
            for entry in range(start + 1, end):
                mean += (entries.targets[entry] - entries.targets[start]) * (masses[entry] / mass)
            pull *= mass / rows
            while at < len(ks) and (ks[at] <= before + rows or end == stop):
                part = pull * min(ks[at] - before, rows)
                predictions[query, place, at] = (total + part * mean) / (weight + part)
                at += 1
            total, weight = total + pull * rows * mean, weight + pull * rows
            start, before = end, before + rows


@kernel
def _count_votes(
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
    # By class: the votes of the levels passed, the rows of the level in hand, and the total.
    # Whole rows are counted first, so that the order of tied entries changes no bit.
    passed, current, totals = np.zeros(len(sizes)), np.zeros(len(sizes)), np.zeros(len(sizes))
    met, leaders = np.empty(len(sizes), np.int64), np.empty(len(sizes), np.int64)
    for query in range(len(offsets) - 1):
        first, stop = offsets[query], offsets[query + 1]
        start, before, at, classes = first, 0, 0, 0
        while at < len(ks):
            end, rows = _level_from(entries, start, stop, sharing)
            pull = _weight_at(entries.distances[first], entries.distances[start], rule)
            for entry in range(start, end):
                label = int(entries.targets[entry])
                if pull > 0:
                    if passed[label] == 0 and current[label] == 0:
                        classes = _insert(met, classes, label)
                    current[label] += masses[entry]
            while at < len(ks) and (ks[at] <= before + rows or end == stop):
                part, best, tied = min(ks[at] - before, rows) / rows, 0.0, 0
                for index in range(classes):
                    label = met[index]
                    totals[label] = (passed[label] + pull * part * current[label]) * weights[label]
                    best = max(best, totals[label] * miss_costs[label])
                for index in range(classes):
                    if totals[met[index]] * miss_costs[met[index]] >= best * _EVEN:
                        leaders[tied] = met[index]
                        tied += 1
                if len(truth):
                    whole, squares, own = 0.0, 0.0, 0.0
                    for index in range(classes):
                        total = totals[met[index]]
                        whole, squares = whole + total, squares + total * total
                        own = total if met[index] == truth[query] else own
                    squared_gaps[query, place, at] = 1 - 2 * own / whole + squares / whole**2
                if tied > 1 and sharing:
                    horizon = min(depth, ks[at] + LOOKAHEAD)
                    tied = _keep_nearest(entries, first, stop, horizon, leaders, tied)
                    undecided[query] |= tied > 1 and horizon < ks[at] + LOOKAHEAD
                predictions[query, place, at] = _last_resort(leaders, tied, sizes, sharing)
                at += 1
            for index in range(classes):
                passed[met[index]] += pull * current[met[index]]
                current[met[index]] = 0
            start, before = end, before + rows
        whole = 0.0
        for index in range(classes):
            whole += totals[met[index]]
            passed[met[index]] = 0
        for index in range(classes if shares.shape[1] else 0):
            shares[query, met[index]] = totals[met[index]] / whole


@kernel
def _insert(ordered: Ints, size: int, value: int) -> int:
    place = size
    while place and ordered[place - 1] > value:
        ordered[place] = ordered[place - 1]
        place -= 1
    ordered[place] = value
    return size + 1


@kernel
def _keep_nearest(
    entries: Entries, start: int, stop: int, horizon: int, leaders: Ints, tied: int
) -> int:
    """Going outwards, keep the leaders with the most rows at each distance; return how many."""
    before = 0
    while tied > 1 and start < stop and before < horizon:
        end, rows = _level_from(entries, start, stop, True)
        most, kept = 0, 0
        for index in range(tied):
            count = 0
            for entry in range(start, end):
                if entries.targets[entry] == leaders[index]:
                    count += entries.counts[entry]
            if count > most:
                most, kept = count, 0
            if count == most:
                leaders[kept] = leaders[index]
                kept += 1
        start, before, tied = end, before + rows, kept
    return tied


@kernel
def _last_resort(leaders: Ints, tied: int, sizes: Ints, by_size: bool) -> int:
    """The largest class if `by_size`, and of those the lowest; `leaders` are in order."""
    winner = leaders[0]
    for index in range(1, tied):
        if by_size and sizes[leaders[index]] > sizes[winner]:
            winner = leaders[index]
    return int(winner)
