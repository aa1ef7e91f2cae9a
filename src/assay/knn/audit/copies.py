"""Copies of training rows, exact or near: one rule for the verdict and for the audit.

A row is a copy of one within some distance of it. Unless that distance is given, it is read from
a gap. Among distinct cases, even along a single column, the number of pairs grows at least in
proportion to the distance between them. Copies make a heap of close pairs with few just beyond.
Rounding can move a row as far as its neighbours lie, so that is also looked for by itself.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt
from typing import Any

import numpy as np
from scipy.special import rel_entr

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.knn.encoding.hashing import (
    first_duplicates,
    row_hashes,
    rows_beside_largest_unit,
    sample_rows,
)
from assay.knn.encoding.rows import TrainingRows, blocks
from assay.knn.encoding.space import FeatureSpace
from assay.knn.voting.finder import NeighborFinder
from assay.knn.voting.predictor import Predictor

# A larger clump than this, or than the root of the number of rows, is a kind and not a case.
_MOST_COPIES = 32
# As shares of the usual distance between two rows: the farthest that a copy can be, and the
# farthest that the gap beyond it is followed.
_FARTHEST_COPY, _FARTHEST_GAP = 1 / 16, 1 / 2
# Pairs are counted in steps of distance, four to each doubling, down to float64's rounding.
_STEPS, _STEPS_TO_DOUBLE = 200, 4
# Where density falls away, close pairs are somewhat commoner than proportion would have them.
_ALLOWANCE = 1.4
# The log of the likelihood ratio that shows a gap.
_EVIDENCE = 10
_SAMPLE = 200
_MOST_DECIMALS = 6
# How many standard deviations the quantiles next to the ends span, in a normal column.
_INNER_SPAN = 4.3


@dataclass(frozen=True, eq=False)
class Copies:
    """For each row, the index of the training row that it is a copy of, or -1."""

    originals: Ints
    # Whether the two have the very same values.
    exact: Bools

    @property
    def found(self) -> Bools:
        return self.originals >= 0


class CopyFinder:
    """Is shown rows a batch at a time, and then says which are copies of the training `rows`."""

    def __init__(self, model: Predictor, rows: TrainingRows, within: float | None = None) -> None:
        self._model, self._rows, self._within = model, rows, within
        self._schema = schema = model.schema
        self._columns = None if schema.used.all() else np.flatnonzero(schema.used)
        self._firsts = first_duplicates(rows.values, self._columns)
        self._distinct = np.flatnonzero(self._firsts == np.arange(len(rows)))
        # By the step of a pair, and by that of the farthest row that its search reached.
        self._pairs = np.zeros((_STEPS + 1, _STEPS + 1))
        self._seen: list[tuple[Ints, Ints, Floats]] = []

    def look(self, values: Array, empty: Bools) -> None:
        """At rows that are not the training rows themselves. An `empty` one is no copy."""
        equals = np.where(empty, -1, self._equals.of(values))
        firsts = first_duplicates(values, self._columns)
        asked = np.flatnonzero((equals < 0) & ~empty & (firsts == np.arange(len(values))))
        nearest, distances = np.full(len(values), -1), np.full(len(values), np.inf)
        nearest[asked], distances[asked] = self._search(values[asked], None)
        if self._within is None:
            originals = self._but_for_rounding(values[asked])
            rounded = asked[originals >= 0]
            nearest[rounded], distances[rounded] = originals[originals >= 0], -np.inf
        self._seen.append((equals, nearest[firsts], distances[firsts]))

    def copies(self) -> Copies:
        equals, nearest, distances = map(np.concatenate, zip(*self._seen, strict=True))
        near = np.where(distances <= self._radius(), nearest, -1)
        return Copies(np.where(equals >= 0, equals, near), equals >= 0)

    def among_themselves(self, judged: Ints) -> Copies:
        """Of the training rows at these indexes, each among the rows outside its own unit."""
        rows, firsts = self._rows, self._firsts
        twins = np.full(len(rows), -1)
        apart = np.flatnonzero(rows.units != rows.units[firsts])
        twins[firsts[apart]] = apart
        twins = twins[firsts]
        twins[apart] = firsts[apart]
        asked, which = np.unique(firsts[judged], return_inverse=True)
        nearest, distances = self._search(rows.values[asked], rows.units[asked])
        self._seen = [(twins[judged], nearest[which], distances[which])]
        return self.copies()

    def groups(self) -> Ints:
        """For each training row, the first of those that are linked to it, copy by copy."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        rows, distinct = self._rows, self._distinct
        _, distances = self._search(rows.values[distinct], rows.units[distinct])
        radius = self._radius()
        if not len(close := distinct[distances <= radius]):
            return self._firsts
        distances, others = self._nearest(rows.values[close], rows.units[close])
        linked = distances <= radius
        ours = np.concatenate([np.repeat(close, linked.sum(axis=1)), np.arange(len(rows))])
        theirs = np.concatenate([others[linked], self._firsts])
        graph = coo_array((np.ones(len(ours)), (ours, theirs)), shape=(len(rows), len(rows)))
        groups = connected_components(graph, directed=False)[1]
        return np.asarray(np.unique(groups, return_index=True)[1][groups])

    @cached_property
    def _equals(self) -> _EqualRows:
        return _EqualRows(self._rows.values, self._schema.used)

    def _but_for_rounding(self, values: Array) -> Ints:
        """Each row's equal at the precision of the coarser table, if they outnumber chance."""
        stored, unmatched = self._rows.values, np.full(len(values), -1)
        ours, theirs = _decimals(values), _decimals(stored)
        if not len(values) or (ours == theirs)[self._schema.used].all():
            return unmatched
        decimals = np.minimum(ours, theirs)
        coarse = _rounded(stored, decimals)
        originals = _EqualRows(coarse, self._schema.used).of(_rounded(values, decimals))
        firsts = first_duplicates(coarse, self._columns)
        # As often as the training rows meet each other, and as if one more of them did.
        chance = (np.count_nonzero(np.bincount(firsts)[firsts] > 1) + 1) / (len(stored) + 1)
        excess = _excess(np.mean(originals >= 0), min(_ALLOWANCE * chance, (1 + chance) / 2))
        return originals if len(values) * excess >= _EVIDENCE else unmatched

    @cached_property
    def _finder(self) -> NeighborFinder:
        space, rows = self._model.space, self._rows
        rows = rows if len(self._distinct) == len(rows) else rows.take(self._distinct)
        space = _telling_space(space) if self._within is None else space.plain()
        return NeighborFinder(space, rows, self._model.finder.resources)

    @cached_property
    def _usual(self) -> float:
        """The median distance between two training rows."""
        finder = self._finder
        some = sample_rows(self._schema, finder.rows, _SAMPLE, seed=0)
        finder = replace(finder, rows=some, resources=replace(finder.resources, workers=None))
        halfway = finder.nearest(some.values, len(some) // 2 + 1)[0][:, -1]
        return float(np.median(self._lengths(halfway)))

    def _lengths(self, distances: Floats) -> Floats:
        """Cosine distance is half the square of a length."""
        is_squared = self._within is None and self._finder.space.distance == "cosine"
        return np.sqrt(2 * distances) if is_squared else distances

    def _depth(self, held_out: bool) -> int:
        rows = self._finder.rows
        available = rows_beside_largest_unit(rows) if held_out else len(rows)
        return min(_MOST_COPIES, isqrt(len(rows)) + 1, available)

    def _nearest(self, values: Array, units: Ints | None) -> tuple[Floats, Ints]:
        distances, places = self._finder.nearest(values, self._depth(units is not None), units)
        return self._lengths(distances), self._distinct[places]

    def _search(self, values: Array, units: Ints | None) -> tuple[Ints, Floats]:
        """Each row's nearest training row and its distance. The pairs met are counted."""
        nearest, apart = np.full(len(values), -1), np.full(len(values), np.inf)
        # Categories are equal or far apart.
        measured = self._within is not None or (self._schema.used & ~self._schema.categorical).any()
        if not (measured and len(values) and self._depth(units is not None)):
            return nearest, apart
        for part in blocks(len(values), _MOST_COPIES, 1 << 22):
            distances, rows = self._nearest(values[part], None if units is None else units[part])
            nearest[part], apart[part] = rows[:, 0], distances[:, 0]
            if self._within is None and self._usual > 0:
                steps = _steps_of(distances / self._usual)
                cells = (steps * (_STEPS + 1) + steps[:, -1:]).ravel()
                counts = np.bincount(cells, minlength=self._pairs.size).reshape(self._pairs.shape)
                # Among the training rows, a pair is met from both of its ends.
                self._pairs += counts if units is None else counts / 2
        for part in blocks(len(values), values.shape[1]):
            # A blank is measured as the median, and is no copy of a row that has that value.
            ours, theirs = values[part], self._rows.values[nearest[part]]
            apart[part][((ours != ours) != (theirs != theirs)).any(axis=1)] = np.inf
        return nearest, apart

    def _radius(self) -> float:
        if self._within is not None:
            return self._within * (1 + self._finder.space.tolerance)
        step = _last_copy_step(self._pairs)
        return -1.0 if step is None else float(_distance_at(step)) * self._usual


class _EqualRows:
    """Looks up rows by their exact values in the `used` columns."""

    def __init__(self, stored: Array, used: Bools) -> None:
        self._stored, self._used = stored, used
        self._columns = None if used.all() else np.flatnonzero(used)
        self._hashes, self._firsts = np.unique(row_hashes(stored, self._columns), return_index=True)

    def of(self, values: Array) -> Ints:
        """The index of the first stored row equal to each row, or -1."""
        at = np.searchsorted(self._hashes, row_hashes(values, self._columns))
        matches: Ints = self._firsts[at.clip(max=len(self._firsts) - 1)]
        for part in blocks(len(values), values.shape[1]):
            ours, theirs = values[part], self._stored[matches[part]]
            same = (ours == theirs) | ((ours != ours) & (theirs != theirs)) | ~self._used
            matches[part] = np.where(same.all(axis=1), matches[part], -1)
        return matches


def _decimals(values: Array) -> Floats:
    """By column, the decimals that the first rows are written with; infinite if they are many."""
    first, decimals = values[:_SAMPLE].astype(np.float64), np.full(values.shape[1], np.inf)
    for count in range(_MOST_DECIMALS, -1, -1):
        rounded = _rounded(first, np.full(len(decimals), count))
        # A float32 holds a decimal only nearly.
        decimals[np.isclose(rounded, first, rtol=2.0**-23, atol=0, equal_nan=True).all(0)] = count
    return decimals


def _rounded(values: Array, decimals: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = np.rint(values * 10.0**decimals) / 10.0**decimals
    return np.where(np.isfinite(rounded), rounded, values)


def _excess(share: Any, chance: Any) -> Floats:
    """The log likelihood ratio, for each trial, that a share is above chance."""
    divergence = rel_entr(share, chance) + rel_entr(1 - share, 1 - chance)
    return np.where(share > chance, divergence, 0.0)


def _telling_space(space: FeatureSpace) -> FeatureSpace:
    """One in which neither a column's units nor its one wild value hides the other columns."""
    if space.distance == "cosine":
        return space.plain()
    statistics = space.statistics
    inner = (statistics.quantiles[:, -2] - statistics.quantiles[:, 1]) / _INNER_SPAN
    statistics = statistics._replace(
        mean=statistics.median, deviation=np.where(inner > 0, inner, statistics.deviation)
    )
    return replace(
        space.plain(), statistics=statistics, distance="euclidean", p=None, scale="standard"
    )


def _distance_at(steps: Ints | int) -> Floats:
    return np.asarray(_FARTHEST_GAP * 2 ** ((steps + 1 - _STEPS) / _STEPS_TO_DOUBLE))


def _steps_of(distances: Floats) -> Ints:
    """The first step that reaches each distance; _STEPS for one beyond them all."""
    return np.searchsorted(_distance_at(np.arange(_STEPS)), distances)


def _last_copy_step(pairs: Floats) -> int | None:
    """Where the heap of close pairs ends, if there is one, by a scan of inner and outer steps."""
    distances = _distance_at(np.arange(_STEPS))
    chance = (_ALLOWANCE * distances[:, None] / distances).clip(max=1)
    # On a grid, pairs grow in proportion only from a distance to its whole multiples.
    steps = np.arange(_STEPS)
    chance[(steps - steps[:, None]) % _STEPS_TO_DOUBLE != 0] = 1
    # A row counts towards an outer step only if its search went beyond that.
    complete = np.cumsum(pairs[:_STEPS, :0:-1], axis=1)[:, ::-1]
    last = None
    while True:
        inner = np.cumsum(complete, axis=0)
        outer = np.diagonal(inner).clip(min=1e-9)
        share = (inner / outer).clip(max=1)
        evidence = np.where(distances[:, None] <= _FARTHEST_COPY, _excess(share, chance), 0)
        evidence = (outer * evidence).max(axis=1)
        if evidence.max() < _EVIDENCE:
            return last
        # Twice as far, to take in the heap's thin end. Copies of another kind may lie beyond it.
        last = int(evidence.argmax()) + _STEPS_TO_DOUBLE
        complete[: last + 1] = 0
