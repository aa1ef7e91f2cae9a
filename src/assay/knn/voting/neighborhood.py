"""The rows near each query, ties included, in a form that merges across shards.

Law: `merge` of the neighbourhoods in any split of the training rows is the neighbourhood in all
of them. It holds because a shard's `depth`-th distance is never below the whole set's.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.base.jit import kernel
from assay.knn.small_jobs import unless_small
from assay.knn.voting.totals import add, added_by_run


class Entries(NamedTuple):
    """Each entry stands for `counts` training rows at one distance; `rows` is one's index.

    `targets` is their class, or the mean of their targets. `totals` holds sums as pairs:
    of the weighted targets where that is a mean or rows have weights, then of any weights.
    """

    distances: Floats
    rows: Ints
    counts: Ints
    targets: Floats
    totals: Floats

    @classmethod
    def empty(cls, size: int, reach: SearchDepth) -> Entries:
        whole = np.empty(size, np.int64)
        totals = np.empty((size, 4 if reach.weighted else 2 if reach.averages else 0))
        return cls(np.empty(size), whole, np.empty_like(whole), np.empty(size), totals)

    def take(self, which: Ints | Bools | slice) -> Entries:
        return Entries._make(field[which] for field in self)

    def fill(self, offsets: Ints, entries: Entries, owners: Ints) -> None:
        """Write `entries` at the start of these, and the `offsets` of their rising `owners`."""
        offsets[:] = np.searchsorted(owners, np.arange(len(offsets)))
        for field, values in zip(self, entries, strict=True):
            field[: len(owners)] = values


@dataclass(frozen=True)
class SearchDepth:
    """What to look for: the nearest `depth` rows, and all that tie with the last of them."""

    depth: int
    # One entry a row, keeping only the earliest `depth` at any one distance. Otherwise rows at
    # one distance share an entry, so that a million ties cost no more than one.
    listed: bool
    # Whether targets are classes, which an entry must not mix.
    classes: bool
    # A distance d ties with those up to d * (1 + tolerance) + the query's slack.
    tolerance: float
    weighted: bool = False

    @property
    def averages(self) -> bool:
        return not (self.listed or self.classes)


@dataclass(frozen=True, eq=False)
class Neighborhood:
    """Query i has the entries from `offsets[i]` to `offsets[i + 1]`, nearest first."""

    reach: SearchDepth
    slack: Floats
    offsets: Ints
    entries: Entries

    def __len__(self) -> int:
        return len(self.slack)

    @property
    def owners(self) -> Ints:
        """The query of each entry."""
        return owners_of(self.offsets)

    @property
    def masses(self) -> Floats:
        """The total weight of each entry's rows, which is what the vote goes by."""
        entries = self.entries
        return (entries.totals[:, 2] if self.reach.weighted else entries.counts).astype(np.float64)

    def compacted(self) -> Neighborhood:
        """Without the entries that are out of reach, and with equal ones joined."""
        reach, offsets = self.reach, np.zeros_like(self.offsets)
        kept = Entries.empty(len(self.entries.rows), reach)
        rule = (reach.depth, reach.listed, reach.classes, reach.tolerance)
        _compact(self.offsets, self.entries, self.slack, *rule, offsets, kept)
        return replace(self, offsets=offsets, entries=kept.take(slice(offsets[-1])))

    def settled(self) -> Neighborhood:
        """With tied distances made equal, and tied rows in order. Merge before settling."""
        distances = self.entries.distances.copy()
        moved = _level(self.offsets, distances, self.slack, self.reach.tolerance)
        entries = self.entries._replace(distances=distances)
        if moved and self.reach.listed:
            entries = entries.take(np.lexsort((entries.rows, distances, self.owners)))
        return replace(self, entries=entries)


def owners_of(offsets: Ints) -> Ints:
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def changes(values: Array) -> Bools:
    """Where a run of equal values starts."""
    opens = np.ones(len(values), bool)
    opens[1:] = values[1:] != values[:-1]
    return opens


def limits_of(
    owners: Ints, entries: Entries, slack: Floats, depth: int, tolerance: float
) -> Floats:
    """How far each query's ties with its `depth`-th row reach. Entries are nearest first."""
    before = np.cumsum(entries.counts) - entries.counts
    before -= before[np.searchsorted(owners, np.arange(len(slack)))[owners]]
    last = np.flatnonzero((before < depth) & (depth <= before + entries.counts))
    edges = np.full(len(slack), np.inf)
    edges[owners[last]] = entries.distances[last]
    return np.asarray(edges * (1 + tolerance) + slack)


def merge(*parts: Neighborhood) -> Neighborhood:
    """The neighbourhood of the same queries in all the shards that gave `parts`."""
    if len(parts) == 1:
        return parts[0]
    owners, entries = _pooled([(part.owners, part.entries) for part in parts])
    order = np.lexsort((entries.rows, entries.distances, owners))
    offsets = np.sum([part.offsets for part in parts], axis=0)
    return replace(parts[0], offsets=offsets, entries=entries.take(order)).compacted()


def interleave(pieces: Sequence[tuple[Ints, Neighborhood]], slack: Floats) -> Neighborhood:
    """One neighbourhood from pieces that each hold some queries, given with their positions."""
    if len(pieces) == 1:
        return pieces[0][1]
    owners, entries = _pooled([(where[piece.owners], piece.entries) for where, piece in pieces])
    offsets = np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=len(slack)))])
    order = np.argsort(owners, kind="stable")
    return Neighborhood(pieces[0][1].reach, slack, offsets, entries.take(order))


def _pooled(parts: Sequence[tuple[Ints, Entries]]) -> tuple[Ints, Entries]:
    fields = zip(*(entries for _, entries in parts), strict=True)
    return np.concatenate([owners for owners, _ in parts]), Entries(*map(np.concatenate, fields))


def _compact_in_numpy(
    offsets: Ints,
    entries: Entries,
    slack: Floats,
    depth: int,
    listed: bool,
    classes: bool,
    tolerance: float,
    kept_offsets: Ints,
    kept: Entries,
) -> None:
    owners = owners_of(offsets)
    near = ~(entries.distances > limits_of(owners, entries, slack, depth, tolerance)[owners])
    owners, entries = owners[near], entries.take(near)
    opens = changes(owners) | changes(entries.distances)
    if opens.all():
        return kept.fill(kept_offsets, entries, owners)
    runs = np.cumsum(opens) - 1
    kinds = entries.rows if listed else entries.targets if classes else runs
    order = np.lexsort((kinds, runs))
    entries = entries.take(order)
    if listed:
        early = np.arange(len(runs)) - np.flatnonzero(opens)[runs] < depth
        return kept.fill(kept_offsets, entries.take(early), owners[early])
    starts = np.flatnonzero(opens | changes(kinds[order]))
    counts, totals = np.add.reduceat(entries.counts, starts), added_by_run(entries.totals, starts)
    joined = entries.take(starts)._replace(counts=counts, totals=totals)
    if not classes:
        several = np.diff(starts, append=len(runs)) > 1
        means = totals[:, 0] / (totals[:, 2] if totals.shape[1] > 2 else counts)
        joined.targets[several] = means[several]
    return kept.fill(kept_offsets, joined.take(np.argsort(order[starts])), owners[starts])


@unless_small(_compact_in_numpy, lambda offsets, *_: 100 * offsets[-1] + 100_000)
@kernel
def _compact(
    offsets: Ints,
    entries: Entries,
    slack: Floats,
    depth: int,
    listed: bool,
    classes: bool,
    tolerance: float,
    kept_offsets: Ints,
    kept: Entries,
) -> None:
    size, halves = 0, kept.totals.shape[1]
    for query in range(len(slack)):
        seen, limit, run, run_distance = 0, np.inf, size, np.nan
        for entry in range(offsets[query], offsets[query + 1]):
            distance, row = entries.distances[entry], entries.rows[entry]
            count, target = entries.counts[entry], entries.targets[entry]
            if distance > limit:
                break
            if seen < depth <= seen + count:
                limit = distance * (1 + tolerance) + slack[query]
            seen += count
            # The kept entries from `run` on are those at this very distance.
            if distance != run_distance:
                run, run_distance = size, distance
            place = size
            if listed:
                while place > run and kept.rows[place - 1] > row:
                    kept.rows[place] = kept.rows[place - 1]
                    kept.targets[place] = kept.targets[place - 1]
                    for half in range(halves):
                        kept.totals[place, half] = kept.totals[place - 1, half]
                    place -= 1
            else:
                place = run
                while classes and place < size and kept.targets[place] != target:
                    place += 1
                if place < size:
                    kept.counts[place] += count
                    for at in range(0, halves, 2):
                        total, rest = entries.totals[entry, at], entries.totals[entry, at + 1]
                        kept.totals[place, at], kept.totals[place, at + 1] = add(
                            total, rest, kept.totals[place, at], kept.totals[place, at + 1]
                        )
                    if not classes:
                        mass = kept.totals[place, 2] if halves > 2 else kept.counts[place]
                        kept.targets[place] = kept.totals[place, 0] / mass
                    continue
            for half in range(halves):
                kept.totals[place, half] = entries.totals[entry, half]
            kept.rows[place], kept.targets[place] = row, target
            kept.distances[size], kept.counts[size] = distance, count
            if size - run < depth or not listed:
                size += 1
        kept_offsets[query + 1] = size


def _level_in_numpy(offsets: Ints, distances: Floats, slack: Floats, tolerance: float) -> bool:
    given, sizes, levels = distances.copy(), np.diff(offsets), np.zeros(len(slack))
    for place in range(sizes.max(initial=0)):
        queries = np.flatnonzero(sizes > place)
        level, own = levels[queries], given[at := offsets[queries] + place]
        ties = (level <= own) & (own <= level * (1 + tolerance) + slack[queries])
        distances[at] = levels[queries] = np.where(ties, level, own)
    return bool((distances != given).any())


@unless_small(
    _level_in_numpy, lambda offsets, *_: 15 * offsets[-1] + 10_000 * np.diff(offsets).max(initial=0)
)
@kernel
def _level(offsets: Ints, distances: Floats, slack: Floats, tolerance: float) -> bool:
    moved = False
    for query in range(len(slack)):
        level = 0.0
        for entry in range(offsets[query], offsets[query + 1]):
            # Minus an inner product may start below 0.
            if not level <= distances[entry] <= level * (1 + tolerance) + slack[query]:
                level = distances[entry]
            moved |= distances[entry] != level
            distances[entry] = level
    return moved
