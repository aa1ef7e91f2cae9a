"""Metrics of how well scores order the rows, each with how every row moves it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from assay.base.arrays import Floats
from assay.summaries.grouping import sum_at
from assay.summaries.ranks import Ranks


@dataclass(frozen=True)
class Scored:
    """Each scored class's ranks by class index, with the weight of every class."""

    ranks: Mapping[int, Ranks]
    support: Floats
    focus: int = 0


@dataclass(frozen=True)
class Ranked:
    value: float
    # By scored class: the change in the value per unit of weight, for each tally entry.
    slopes: Mapping[int, Floats]
    # How far the exact value could lie, were the scores in one bin in the worst or best order.
    slack: float = 0.0


_UNDEFINED = Ranked(np.nan, {})


def roc_auc(scored: Scored) -> Ranked:
    if not _has_both_sides(scored):
        return _UNDEFINED
    ranks = scored.ranks[scored.focus]
    value, slope, slack = _auc(ranks, scored.focus, np.ones(len(scored.support)))
    return Ranked(value, {scored.focus: slope}, slack)


def roc_auc_ovr(scored: Scored) -> Ranked:
    return _mean_auc(scored, balanced=False)


def roc_auc_ovo(scored: Scored) -> Ranked:
    # A class's mean AUC against each other class is its AUC against an even mix of them.
    return _mean_auc(scored, balanced=True)


def average_precision(scored: Scored) -> Ranked:
    if not _has_both_sides(scored):
        return _UNDEFINED
    ranks = scored.ranks[scored.focus]
    level, is_positive = ranks.tally.keys["level"], ranks.tally.keys["truth"] == scored.focus
    positives, negatives = ranks.at_levels(is_positive), ranks.at_levels(~is_positive)
    caught, alarms = at_or_above(positives), at_or_above(negatives)
    flagged, share = caught + alarms, positives / caught[0]
    precision = caught / flagged
    value = float(min(share @ precision, 1.0))
    # A row also changes the precision at every score up to its own.
    as_positive = (precision - value) / caught[0] + np.cumsum(share * (1 - precision) / flagged)
    as_negative = -np.cumsum(share * precision / flagged)
    slope = np.where(is_positive, as_positive[level], as_negative[level])
    slack = 0.0
    if ranks.cut:
        best = np.divide(caught, flagged - negatives, out=np.zeros_like(caught), where=share > 0)
        worst = (caught - positives) / np.maximum(flagged - positives, np.finfo(float).tiny)
        slack = float(max(share @ best - value, value - share @ worst))
    return Ranked(value, {scored.focus: slope}, slack)


def least_average_precision(ranks: Ranks, code: int, positives: float, negatives: float) -> float:
    """With this many more negatives scored above all others, and positives never caught."""
    found = ranks.at_levels(ranks.tally.keys["truth"] == code)
    precision = at_or_above(found) / (at_or_above(ranks.at_levels()) + negatives)
    return float(found @ precision / (found.sum() + positives))


def at_or_above(weights: Floats) -> Floats:
    return np.cumsum(weights[::-1])[::-1]


def _has_both_sides(scored: Scored) -> bool:
    return bool(scored.support[scored.focus] > 0 and np.count_nonzero(scored.support) > 1)


def _mean_auc(scored: Scored, balanced: bool) -> Ranked:
    present = np.flatnonzero(scored.support).tolist()
    if len(present) < 2:
        return _UNDEFINED
    mix = np.ones(len(scored.support))
    if balanced:
        mix[present] = 1 / scored.support[present]
    values, slopes, slacks = zip(
        *(_auc(scored.ranks[code], code, mix, balanced) for code in present), strict=True
    )
    by_class = {code: slope / len(present) for code, slope in zip(present, slopes, strict=True)}
    return Ranked(float(np.mean(values)), by_class, float(np.mean(slacks)))


def _auc(
    ranks: Ranks, code: int, mix: Floats, balanced: bool = False
) -> tuple[float, Floats, float]:
    """One class against the rest, whose classes are weighted by `mix`. DeLong's placements."""
    level, truth, weight = ranks.tally.keys["level"], ranks.tally.keys["truth"], ranks.tally.weight
    is_positive, scale = truth == code, mix[truth]
    positives = ranks.at_levels(is_positive)
    negatives = sum_at(level, weight * scale * ~is_positive, len(ranks.values))
    positive_total, negative_total = positives.sum(), negatives.sum()
    beats = (np.cumsum(negatives) - negatives / 2) / negative_total
    beaten_by = (at_or_above(positives) - positives / 2) / positive_total
    value = float(min(positives @ beats / positive_total, 1.0))
    placement = np.where(is_positive, beats[level], beaten_by[level])
    # Where classes are evened out, a row moves only its own class's mean placement.
    centre = (sum_at(truth, weight * placement, len(mix)) * mix)[truth] if balanced else value
    slope = (placement - centre) * np.where(is_positive, 1 / positive_total, scale / negative_total)
    slack = positives @ negatives / (2 * positive_total * negative_total) if ranks.cut else 0.0
    return value, slope, float(slack)
