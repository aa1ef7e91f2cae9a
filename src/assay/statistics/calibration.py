"""Whether, in some range of probabilities, things happen more or less often than was said.

Each range has a binomial test of its observed against its expected count, with Bonferroni's
correction. Weights and clusters shrink the count by their design effect.
"""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from assay.base.arrays import Bools, Floats, Hashes, Ints
from assay.statistics.bounds import effective_count
from assay.summaries.grouping import sum_at

# Every report of probabilities runs this unasked, so it should seldom cry wolf.
_RISK = 0.02
# A gap matters from this many points, or from this ratio of the odds.
_POINTS, _ODDS = 0.05, 1.5
# Tenths, and steps of about threefold toward each end, where a ratio matters and points do not.
_SMALL = np.array([0.001, 0.003, 0.01, 0.03])
_EDGES = np.concatenate([_SMALL, np.arange(1, 10) / 10, 1 - _SMALL[::-1]])
_BINS = len(_EDGES) + 1
# Each bin, every run of bins within the first or the last tenth, and each half.
_LOW = [*combinations(range(len(_SMALL) + 2), 2), (0, _BINS // 2)]
_RANGES = [
    *((at, at + 1) for at in range(_BINS)),
    *_LOW,
    *((_BINS - b, _BINS - a) for a, b in _LOW),
]
# What a probability of exactly 0 may have been before it was rounded to two decimals.
_ROUNDED_AWAY = 0.005


class Forecasts(NamedTuple):
    said: Floats
    happened: Bools
    weights: Floats
    # Whether a weight is a number of identical rows.
    counts: bool
    clusters: Hashes | None
    # By how much a stated base rate multiplies the rows that happened, and the others.
    scales: Floats


def most_surely_off(forecasts: Forecasts) -> Bools | None:
    """The rows of a range that is off by enough to matter, and by more than chance."""
    said, happened, weights, counts, clusters, (up, down) = forecasts
    place, squares = np.searchsorted(_EDGES, said, side="right"), weights if counts else weights**2
    sums = _sums_by_bin(forecasts, place, squares)
    filled = np.flatnonzero(sums[0]).tolist()
    ranges = sorted({tuple(at for at in filled if a <= at < b) for a, b in _RANGES} - {()})
    found, least = None, _RISK / 2 / max(len(ranges), 1)
    for bins in ranges:
        total, seen, expected, variance, of_seen, of_rest, more, fewer = sums[:, bins].sum(axis=1)
        expected = float(np.clip(seen, expected - fewer, expected + more))
        share, wanted = seen / total, expected / total
        if not _matters(*(among_the_rows(np.array(x), down, up) for x in (share, wanted))):
            continue
        # The weight of one event: as the probabilities promise, or as those in excess show.
        promised = variance / (expected * (1 - wanted)) if 0 < wanted < 1 else 0.0
        shown = of_seen / seen if share > wanted else of_rest / (total - seen)
        size = total / max(promised, shown)
        p_value = _binomial_tail(share, wanted, size)
        if p_value >= least:
            continue
        inside = (place >= bins[0]) & (place <= bins[-1])
        if clusters is not None:
            rare = happened[inside] if wanted < 0.5 else ~happened[inside]
            effect, freedom = _clustering(clusters[inside], rare, weights[inside], squares[inside])
            z = special.ndtri(max(_binomial_tail(share, wanted, size / effect), 1e-300))
            p_value = max(float(special.stdtr(freedom, z)), p_value)
        if p_value < least:
            found, least = inside, p_value
    return found


def _sums_by_bin(forecasts: Forecasts, place: Ints, squares: Floats) -> Floats:
    """A row for each sum that the test of a range needs, and a column for each bin."""
    said, weights, (up, down) = forecasts.said, forecasts.weights, forecasts.scales
    chance, cell = among_the_rows(said, up, down), 2 * place + forecasts.happened
    (rest, seen), (of_rest, of_seen) = (
        sum_at(cell, each, 2 * _BINS).reshape(_BINS, 2).T for each in (weights, squares)
    )
    expected = sum_at(place, weights * chance, _BINS)
    variance = sum_at(place, squares * chance * (1 - chance), _BINS)
    more, fewer, never, always = np.zeros(_BINS), np.zeros(_BINS), said == 0, said == 1
    if never.any() or always.any():
        slack = np.array(rounded_away(said))
        more[0] = weights[never].sum() * among_the_rows(slack, up, down)
        fewer[-1] = weights[always].sum() * (1 - among_the_rows(1 - slack, up, down))
    return np.array([rest + seen, seen, expected, variance, of_seen, of_rest, more, fewer])


def rounded_away(said: Floats) -> float:
    """What a probability of exactly 0 may have been, to judge by the others."""
    nearest = np.minimum(said, 1 - said)
    return min(_ROUNDED_AWAY, float(nearest.min(where=nearest > 0, initial=1)) / 2)


def among_the_rows(said: Floats, up: float, down: float) -> Floats:
    """Probabilities for the stated base rate, as they would be at that of the rows (Bayes)."""
    return said if up == down else np.asarray(said * down / (said * down + (1 - said) * up))


def _matters(seen: Floats, said: Floats) -> bool:
    low, high = sorted((float(seen), float(said)))
    return high - low > _POINTS or high * (1 - low) > _ODDS * low * (1 - high)


def _binomial_tail(share: float, wanted: float, size: float) -> float:
    """The chance of a share as far from the wanted one, on its side."""
    if share < wanted:
        share, wanted = 1 - share, 1 - wanted
    return float(special.betainc(share * size, max(1 - share, 0) * size + 1, max(wanted, 0)))


def _clustering(
    clusters: Hashes, rare: Bools, weights: Floats, squares: Floats
) -> tuple[float, float]:
    """The design effect, and its degrees of freedom.

    Only clusters that hold the rarer outcome show how it clumps. One more is taken to be all of it.
    """
    keys, index = np.unique(clusters, return_inverse=True)
    sizes, events = (sum_at(index, each, len(keys)) for each in (weights, weights * rare))
    share, witnesses = events.sum() / sizes.sum(), np.count_nonzero(events)
    between, within = ((events - share * sizes) ** 2).sum(), squares @ (rare - share) ** 2
    most = sizes @ sizes / squares.sum()
    seen = between / within if 0 < share < 1 and within else most
    effect = (witnesses * seen + most) / (witnesses + 1)
    return max(float(effect), 1.0), max(float(effective_count(sizes)) - 1, 1.0)
