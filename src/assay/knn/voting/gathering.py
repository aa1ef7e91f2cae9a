"""From the points that a search finds to the rows at them, less those hidden from each query."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.base.jit import kernel
from assay.knn.encoding.rows import TrainingRows
from assay.knn.voting.neighborhood import Entries, SearchDepth, add, run_totals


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
        opens_group = _changes(point_of) | _changes(kinds[order])
        groups, parts = map(np.flatnonzero, (opens_group, opens_group | _changes(units)))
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


def _changes(values: Floats | Ints) -> Bools:
    return np.concatenate([[True], values[1:] != values[:-1]])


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
