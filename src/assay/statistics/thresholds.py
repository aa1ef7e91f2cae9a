"""Choosing a threshold without flattering what is then reported for it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.base.hashing import mix
from assay.catalogue.areas import at_or_above
from assay.catalogue.formula import Terms
from assay.catalogue.label_metrics import F1, label_terms
from assay.catalogue.metric import Metric
from assay.statistics.constants import CROSS_FIT_CANDIDATES
from assay.statistics.evidence import Settings
from assay.statistics.model import ModelEvidence
from assay.summaries.ranks import Ranks

FOLDS = 10
_CANDIDATES = 12
_EVERY_LEVEL = slice(None)


@dataclass(frozen=True)
class Constraint:
    """A requirement as the search sees it."""

    # Given a threshold and a risk: how far the bound clears the target; below 0 where it fails.
    margin: Callable[[float, float], float]
    # 1 if raising the threshold can only help, -1 if lowering it can only help, else 0.
    eased_by: int
    # The same where it only tends to help, as raising the threshold does precision.
    leans: int = 0
    # Whether the rows show that it is missed at a threshold.
    fails: Callable[[float], bool] = lambda _: False


@dataclass(frozen=True)
class Chosen:
    threshold: float
    # Bounds must hold for this many thresholds at once for the choice not to flatter them.
    candidates: int = 1
    # Where cross-fitted: for each entry of the ranks, the threshold that the other folds chose.
    held_out: Floats | None = None
    # It is as far as some requirements allow, for the sake of the others.
    at_limit: bool = False


def terms_at_levels(
    ranks: Ranks,
    settings: Settings,
    among: Bools | None = None,
    prevalence: float | None = None,
    at: Ints | slice = _EVERY_LEVEL,
) -> Terms:
    """The label terms with each distinct score as the threshold, and last with none flagged."""
    positive = ranks.tally.keys["truth"] == 0
    sides = (positive, ~positive) if among is None else (positive & among, ~positive & among)
    positives, negatives = (np.append(ranks.at_levels(side), 0.0) for side in sides)
    if prevalence is not None and positives.any() and negatives.any():
        positives *= prevalence / positives.sum()
        negatives *= (1 - prevalence) / negatives.sum()
    tp, fp = at_or_above(positives), at_or_above(negatives)
    fn, tn = (np.append(0.0, np.cumsum(weights[:-1])) for weights in (positives, negatives))
    counts = (np.stack([a[at], b[at]], axis=-1) for a, b in ((tp, tn), (fn, fp), (fp, fn)))
    present = np.array([tp[0] > 0, fp[0] > 0], dtype=np.float64)
    return label_terms(next(counts), next(counts), next(counts), present, 0, **settings.constants)


def best_threshold(
    evidence: ModelEvidence, metric: Metric, prevalence: float | None, among: Bools | None = None
) -> float:
    ranks = _positive_ranks(evidence)
    merit = _merit(metric, terms_at_levels(ranks, evidence.settings, among, prevalence))
    # Of a run of equally good levels, the middle is the furthest from going wrong.
    tied = np.flatnonzero(merit == merit.max())
    return threshold_at(ranks, int(tied[len(tied) // 2]))


def best_for(evidence: ModelEvidence, metric: Metric, prevalence: float | None) -> Chosen:
    """The threshold with the best value, and for each fold the best of the other folds."""
    ranks, units = _positive_ranks(evidence), evidence.summary.units
    assert units is not None

    def best(among: Bools | None) -> float:
        return best_threshold(evidence, metric, prevalence, among)

    order = np.argsort(np.argsort(mix(units.keys, evidence.settings.seed)))
    fold = (order % FOLDS)[ranks.tally.keys["unit"]]
    by_fold = np.array([best(fold != each) for each in range(min(FOLDS, len(units)))])
    return Chosen(best(None), CROSS_FIT_CANDIDATES, by_fold[fold])


def meeting(
    evidence: ModelEvidence,
    constraints: Sequence[Constraint],
    risk: float,
    cost: Metric | None,
    prevalence: float | None,
) -> Chosen:
    """A threshold at which every bound meets its target, or else the nearest to it.

    A metric that moves one way with the threshold is tested from its easy end and stops at the
    first failure, which spends no extra risk. Nor does testing there, and nowhere else, those
    that tend to gain from going that far. Any other choice is among a few candidates that
    share the risk equally: of those that pass, the one with the least cost or the best F1.
    """
    ranks = _positive_ranks(evidence)
    levels = range(len(ranks.values) + 1)

    def margin(level: int, among: Sequence[Constraint], at_risk: float = risk) -> float:
        threshold = threshold_at(ranks, level)
        return min((each.margin(threshold, at_risk) for each in among), default=np.inf)

    def hardest(way: int) -> int:
        """The last level, from the easy end, that passes, or does as well as that end."""
        among = [each for each in constraints if each.eased_by == way]
        order = levels if way < 0 else levels[::-1]
        enough = min(margin(order[0], among), 0.0)
        return order[bisect_left(order, True, key=lambda at: margin(at, among) < enough) - 1]

    lowest, highest = hardest(1), hardest(-1)
    ways = {each.eased_by for each in constraints}
    tried = _spread_out(ranks, min(lowest, highest), max(lowest, highest))
    if 0 not in ways and lowest <= highest and cost is None:
        level = tried[len(tried) // 2]
        if len(ways) == 1:
            level = lowest if 1 in ways else highest
        return Chosen(threshold_at(ranks, level))
    leans = {each.leans for each in constraints if not each.eased_by}
    if cost is None and lowest <= highest and leans in ({1}, {-1}) and -max(leans) in ways:
        return Chosen(threshold_at(ranks, highest if leans == {1} else lowest), at_limit=True)
    # Between limits that cross nothing can pass, so there is no risk to share.
    shared = len(tried) if lowest <= highest else 1
    merit = np.array([margin(level, constraints, risk / shared) for level in tried])
    if (merit >= 0).any():
        goal = cost or F1
        values = _merit(
            goal, terms_at_levels(ranks, evidence.settings, None, prevalence, np.array(tried))
        )
        merit = np.where(merit >= 0, values, -np.inf)
    return Chosen(threshold_at(ranks, tried[int(merit.argmax())]), shared)


def not_refuted(
    evidence: ModelEvidence, constraints: Sequence[Constraint], chosen: Chosen, risk: float
) -> Chosen:
    """A model fails only if every threshold does, so the most even one is tried before that.

    Nothing is let pass there, since that would be a second chance.
    """
    if not any(each.fails(chosen.threshold) for each in constraints):
        return chosen
    ranks = _positive_ranks(evidence)
    first, last = 0, len(ranks.values)
    for _ in range(2):
        levels = _spread_out(ranks, first, last)
        tried = [threshold_at(ranks, at) for at in levels]
        margins = [min(each.margin(at, risk) for each in constraints) for at in tried]
        best = int(np.argmax(margins))
        first, last = levels[max(best - 1, 0)], levels[min(best + 1, len(levels) - 1)]
    if margins[best] >= 0 or any(each.fails(tried[best]) for each in constraints):
        return chosen
    return Chosen(tried[best], chosen.candidates)


def threshold_at(ranks: Ranks, level: int) -> float:
    """The shortest decimal that flags this level and those above it, and no others."""
    if level == len(ranks.values):
        top = float(ranks.values[-1])
        return float(np.nextafter(top + ranks.bin_width(top), np.inf))
    value = float(ranks.values[level])
    if ranks.cut:
        # Only a bin's edge splits the rows exactly, and that of a negative bin is its top.
        if value >= 0:
            return value
        if level == 0:
            return value - ranks.bin_width(value)
        return float(np.nextafter(ranks.values[level - 1], 0))
    below = float(ranks.values[level - 1]) if level else -np.inf
    for digits in range(3, 17):
        rounded = float(Context(digits, ROUND_FLOOR).plus(Decimal(repr(value))))
        # A float32 reaches the threshold that it stands for.
        if rounded > below and (abs(rounded) > 1e38 or np.float32(rounded).item() != below):
            return rounded
    return value


def _positive_ranks(evidence: ModelEvidence) -> Ranks:
    assert evidence.ranks is not None
    return evidence.ranks.ranks[0]


def _merit(metric: Metric, terms: Terms) -> Floats:
    formula = metric.formula_for(2)
    assert formula is not None
    return np.asarray(np.nan_to_num(metric.merit(formula(terms)), nan=-np.inf))


def _spread_out(ranks: Ranks, first: int, last: int) -> list[int]:
    """Levels that split the rows between two levels evenly, each class counting the same."""
    positive = ranks.tally.keys["truth"] == 0
    sides = [ranks.at_levels(side) for side in (positive, ~positive)]
    mass = sum(side / side.sum() for side in sides if side.any())
    rising = np.cumsum(np.append(0.0, mass))[first : last + 1]
    places = np.searchsorted(rising, np.linspace(rising[0], rising[-1], _CANDIDATES))
    return sorted({first + int(place) for place in places.clip(max=last - first)})
