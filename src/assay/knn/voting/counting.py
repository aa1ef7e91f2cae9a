"""The kernels of a vote, which walk outwards through each query's entries."""

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.base.jit import kernel
from assay.knn.small_jobs import unless_small
from assay.knn.voting import levels
from assay.knn.voting.levels import BY_DISTANCE, BY_KERNEL, EVEN, LOOKAHEAD
from assay.knn.voting.neighborhood import Entries


@kernel(_nrt=False)
def _level_from(entries: Entries, start: int, stop: int, sharing: bool) -> tuple[int, int]:
    """Where the entries that tie with the one at `start` end, and how many rows they are."""
    end, rows = start + 1, entries.counts[start]
    while sharing and end < stop and entries.distances[end] == entries.distances[start]:
        rows += entries.counts[end]
        end += 1
    return end, rows


@kernel
def _weight_at(nearest: float, distance: float, rule: int) -> float:
    if rule == BY_KERNEL:
        return float(np.exp(nearest - distance))
    # In proportion to 1 / distance. Where the nearest is at 0, only rows at 0 have any.
    return nearest / distance if rule == BY_DISTANCE and distance > 0 else 1.0


@unless_small(levels.average, levels.time_to_average)
@kernel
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


@unless_small(levels.count_votes, levels.time_to_count)
@kernel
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
                    if totals[met[index]] * miss_costs[met[index]] >= best * EVEN:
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
            for entry in range(start, end):
                label = int(entries.targets[entry])
                passed[label] += pull * current[label]
                current[label] = 0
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
