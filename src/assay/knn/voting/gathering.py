"""From the points that a search finds to the rows at them, less those hidden from each query."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.base.jit import kernel
from assay.knn.encoding.rows import TrainingRows
from assay.knn.small_jobs import unless_small
from assay.knn.voting.neighborhood import Entries, SearchDepth, changes, limits_of
from assay.knn.voting.totals import add, added, run_totals


class RowGroups(NamedTuple):
    """The rows at point g are groups `starts[g]` to `starts[g + 1]`, with totals as in `Entries`.

    Likewise group b is parts `parts[b]` to `parts[b + 1]`: its rows by rising unit, ready to
    be taken away from it.
    """

    starts: Ints
    rows: Ints
    counts: Ints
    targets: Floats
    totals: Floats
    parts: Ints
    part_units: Ints
    part_counts: Ints
    part_totals: Floats

    @classmethod
    def of(cls, rows: TrainingRows, point_of: Ints, start: int, reach: SearchDepth) -> RowGroups:
        truth, units, weights, count = rows.truth, rows.units, rows.masses, len(rows)
        kinds = np.arange(count) if reach.listed else truth if reach.classes else np.zeros(count)
        if (points := int(point_of.max()) + 1) == count:
            order = np.arange(count)
        else:
            order = np.lexsort((weights, truth, units, kinds, point_of))
        point_of, truth, units, weights = (
            point_of[order],
            truth[order],
            units[order],
            weights[order],
        )
        opens_group = changes(point_of) | changes(kinds[order])
        groups, parts = map(np.flatnonzero, (opens_group, opens_group | changes(units)))
        summed = (truth * weights, weights) if reach.weighted else (truth,)
        totals = np.hstack([run_totals(each, groups) for each in summed])
        part_totals = totals
        if len(parts) > len(groups):
            part_totals = np.hstack([run_totals(each, parts) for each in summed])
        return cls(
            np.searchsorted(point_of[groups], np.arange(points + 1)),
            order[groups] + start,
            np.diff(groups, append=count),
            truth[groups],
            totals,
            np.searchsorted(parts, np.append(groups, count)),
            units[parts],
            np.diff(parts, append=count),
            part_totals,
        )


def members(starts: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """For each member of the `runs`, the place of its run among them, and its own index."""
    sizes = starts[runs + 1] - starts[runs]
    places = np.repeat(np.arange(len(runs)), sizes)
    return places, np.arange(len(places)) + (starts[runs] - np.cumsum(sizes) + sizes)[places]


def _gather_in_numpy(
    distances: Floats,
    points: Ints,
    slack: Floats,
    units: Ints,
    groups: RowGroups,
    reach: tuple[int, bool, bool, float],
    exhaustive: bool,
    edges: Floats,
    offsets: Ints,
    entries: Entries,
    _slots: Ints,
) -> None:
    """It leaves more for compacting to drop or to join, which ends in the same entries."""
    depth, listed, classes, tolerance = reach
    ordered, width = len(points) > 0, distances.shape[1]
    limits = np.full(len(slack), np.inf) if ordered else edges * (1 + tolerance) + slack
    cells = np.flatnonzero(~(distances > limits[:, None]))
    places, at = members(groups.starts, points.ravel()[cells] if ordered else cells % width)
    owners, apart = cells[places] // width, distances.ravel()[cells[places]]
    totals = groups.totals[at, : entries.totals.shape[1]]
    found = Entries(apart, groups.rows[at], groups.counts[at], groups.targets[at], totals)
    if len(units):
        wholes, parts = members(groups.parts, at)
        hidden = groups.part_units[parts] == units[owners[wholes]]
        wholes, parts = wholes[hidden], parts[hidden]
        found.counts[wholes] -= groups.part_counts[parts]
        totals[wholes] = added(totals[wholes], -groups.part_totals[parts, : totals.shape[1]])
    shown = found.counts > 0
    if listed:
        before: Ints = np.cumsum(shown) - shown
        shown &= before - before[np.searchsorted(places, places)] < depth
    if ordered and not exhaustive:
        shown &= (distances[:, -1] > limits_of(owners, found, slack, depth, tolerance))[owners]
    found = found.take(shown)
    if not (listed or classes):
        masses = found.totals[:, 2] if totals.shape[1] > 2 else found.counts
        found.targets[:] = found.totals[:, 0] / masses
    entries.fill(offsets, found, owners[shown])


def _nanoseconds(distances: Floats, *arguments: Any) -> float:
    groups: RowGroups = arguments[3]
    return 100 * distances.size * len(groups.part_units) / (len(groups.starts) - 1) + 100_000


@unless_small(_gather_in_numpy, _nanoseconds)
@kernel(_nrt=False)
def gather(
    distances: Floats,
    points: Ints,
    slack: Floats,
    units: Ints,
    groups: RowGroups,
    reach: tuple[int, bool, bool, float],
    exhaustive: bool,
    edges: Floats,
    offsets: Ints,
    entries: Entries,
    slots: Ints,
) -> None:
    """Turn points into entries.

    With `points`, nearest first, a query whose ties may run past them gets no entries, unless they
    are `exhaustive`. With none, `distances` are to every point, and those out to each query's edge
    are taken, in no order. The crowd at the edge is joined as it comes, in `slots` by class.
    """
    depth, listed, classes, tolerance = reach
    size, ordered, halves = 0, len(points) > 0, entries.totals.shape[1]
    for query in range(len(distances)):
        seen, earliest, edge = 0, 0, np.inf if ordered else edges[query]
        limit = edge * (1 + tolerance) + slack[query]
        for place in range(distances.shape[1]):
            distance, before = distances[query, place], size
            crowded = not ordered and distance == edge
            if distance > limit and ordered:
                break
            if distance > limit or (crowded and earliest == depth):
                continue
            point = points[query, place] if ordered else place
            for group in range(groups.starts[point], groups.starts[point + 1]):
                count, part, slot = groups.counts[group], -1, size
                if len(units):
                    part = _part_of(groups.parts, groups.part_units, group, units[query])
                    count -= groups.part_counts[part] if part >= 0 else 0
                if count == 0:
                    continue
                if crowded and listed:
                    # Points are in the order of their first rows, so enough of those settle it.
                    earliest += group == groups.starts[point]
                elif crowded:
                    kind = int(groups.targets[group]) if classes else 0
                    if slots[kind] < offsets[query]:
                        slots[kind] = size
                    slot = slots[kind]
                is_new = slot == size
                if is_new:
                    entries.distances[slot], entries.rows[slot] = distance, groups.rows[group]
                    entries.counts[slot], entries.targets[slot] = 0, groups.targets[group]
                    size += 1
                entries.counts[slot] += count
                seen += count
                for at in range(0, halves, 2):
                    total, rest = groups.totals[group, at], groups.totals[group, at + 1]
                    if part >= 0:
                        own, own_rest = (
                            groups.part_totals[part, at],
                            groups.part_totals[part, at + 1],
                        )
                        total, rest = add(total, rest, -own, -own_rest)
                    if not is_new:
                        held, held_rest = entries.totals[slot, at], entries.totals[slot, at + 1]
                        total, rest = add(total, rest, held, held_rest)
                    entries.totals[slot, at], entries.totals[slot, at + 1] = total, rest
                if not (listed or classes):
                    mass = entries.totals[slot, 2] if halves > 2 else entries.counts[slot]
                    entries.targets[slot] = entries.totals[slot, 0] / mass
                if listed and size - before == depth:
                    break
            if ordered and seen >= depth and edge == np.inf:
                edge, limit = distance, distance * (1 + tolerance) + slack[query]
        if ordered and not (exhaustive or distances[query, -1] > limit):
            size = offsets[query]
        offsets[query + 1] = size


@kernel(inline="always")
def _part_of(parts: Ints, part_units: Ints, group: int, unit: int) -> int:
    low, high = parts[group], parts[group + 1] - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if part_units[middle] < unit else (low, middle)
    return int(low) if part_units[low] == unit else -1
