"""From neighbourhoods to predictions, for one k or for many at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.knn.encoding.rows import TrainingRows
from assay.knn.voting.counting import average, count_votes
from assay.knn.voting.neighborhood import Neighborhood
from assay.options.knn import KERNEL, VOTES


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
    if near.reach.weighted:
        # By a power of two, which changes no share, so that no square of a total leaves the range.
        masses = np.ldexp(masses, -np.frexp(masses.max(initial=0))[1])
    for place, name in enumerate(votes):
        walk = (near.offsets, near.entries, masses, depths, VOTES.index(name), sharing)
        if near.reach.classes:
            classes = (rule.weights, miss_costs, sizes, near.reach.depth)
            filled = (outcome.predictions, outcome.shares, outcome.undecided, outcome.squared_gaps)
            count_votes(*walk, *classes, true_classes, place, *filled)
        else:
            average(*walk, place, outcome.predictions)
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
