"""Fitting a calibration, and the probability that each row gets from the other rows' fit."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from assay.base.arrays import Bools, Floats, Hashes, Ints
from assay.base.hashing import mix
from assay.base.score_map import UNCHANGED, ScoreMap
from assay.options.declaration import AUTO
from assay.options.evaluation import CALIBRATIONS
from assay.statistics.thresholds import FOLDS

# More rows than this would not move a curve of a few parameters.
_MOST_ROWS = 100_000
# Below about this many cases an isotonic curve follows noise (Niculescu-Mizil and Caruana, 2005).
_CASES_FOR_ISOTONIC = 500
_FLOORS = (1e-12, 1e-3)
_MOST_STEPS = 100
_DIGITS = 10


@dataclass(frozen=True)
class ScoredCases:
    scores: Floats
    happened: Bools
    weights: Floats
    probabilities: bool

    def take(self, index: Ints) -> ScoredCases:
        columns = (self.scores[index], self.happened[index], self.weights[index])
        return ScoredCases(*columns, self.probabilities)

    @property
    def targets(self) -> Floats:
        """Platt's (1999): half a case short of 0 and 1, so that no fit claims certainty."""
        positives = np.count_nonzero(self.happened)
        negatives = len(self.happened) - positives
        return np.where(self.happened, (positives + 1) / (positives + 2), 1 / (negatives + 2))


def cross_fitted(
    rows: ScoredCases, units: Hashes, method: str, seed: int
) -> tuple[ScoreMap, Floats]:
    """Rows of one unit share a fold. Under "auto" each fold makes its own choice."""
    distinct, place = np.unique(mix(units, seed), return_inverse=True)
    fold, order = place % min(FOLDS, len(distinct)), np.argsort(place, kind="stable")
    held_out = np.empty(len(fold))
    for each in range(fold.max() + 1):
        others = order[fold[order] != each][:_MOST_ROWS]
        held_out[fold == each] = fitted(rows.take(others), method)(rows.scores[fold == each])
    return fitted(rows.take(order[:_MOST_ROWS]), method), held_out


def fitted(rows: ScoredCases, method: str) -> ScoreMap:
    """Under "auto", the one with the least of Akaike's (1974) criterion."""
    rows = replace(rows, weights=rows.weights / rows.weights.mean())
    if method != AUTO:
        return _isotonic(rows) if method == "isotonic" else _logistic(rows, method)
    cases = min(np.count_nonzero(rows.happened), np.count_nonzero(~rows.happened))
    suits = {"beta": rows.probabilities, "isotonic": cases >= _CASES_FOR_ISOTONIC}
    candidates = [ScoreMap(UNCHANGED, True)] if rows.probabilities else []
    candidates += [fitted(rows, each) for each in CALIBRATIONS if suits.get(each, True)]

    def criterion(each: ScoreMap) -> float:
        said = each(rows.scores)
        with np.errstate(divide="ignore"):
            losses = -np.log(np.where(rows.happened, said, 1 - said))
        return float(rows.weights @ losses) + len(each.coefficients or each.scores or ())

    return min(candidates, key=criterion)


def _logistic(rows: ScoredCases, method: str) -> ScoreMap:
    """Platt (1999), or the beta calibration of Kull, Silva Filho and Flach (2017)."""
    floor = None
    if rows.probabilities:
        gaps = np.minimum(rows.scores, 1 - rows.scores)
        floor = _rounded(np.clip(gaps[gaps > 0].min(initial=1.0) / 2, *_FLOORS))
    curve = ScoreMap(method, rows.probabilities, floor=floor)
    features = np.array(curve.features(rows.scores))
    used = np.ptp(features, axis=1) > 0
    while True:
        slopes = np.zeros(len(used))
        intercept, slopes[used] = _regression(features[used], rows.targets, rows.weights)
        if (slopes >= 0).all():
            return replace(curve, coefficients=tuple(map(_rounded, (intercept, *slopes))))
        # The curve may only rise, so the term that would bend it down is left out.
        used[slopes.argmin()] = False


def _regression(features: Floats, targets: Floats, weights: Floats) -> tuple[float, Floats]:
    """By Newton's method, with each step halved until it helps."""
    centres, scales = features.mean(axis=1), features.std(axis=1)
    design = np.vstack([np.ones(len(targets)), (features - centres[:, None]) / scales[:, None]])
    found = np.zeros(len(design))

    def loss(coefficients: Floats) -> float:
        odds = coefficients @ design
        return float(weights @ (np.logaddexp(0, odds) - targets * odds))

    least = loss(found)
    for _ in range(_MOST_STEPS):
        said = special.expit(found @ design)
        curvature = (design * (weights * said * (1 - said))) @ design.T
        step = np.linalg.lstsq(curvature, design @ (weights * (targets - said)), rcond=None)[0]
        while (new := loss(found + step)) > least and np.abs(step).max() > 1e-12:
            step /= 2
        found, least = found + step, new
        if np.abs(step).max() < 1e-8:
            break
    slopes = found[1:] / scales
    return float(found[0] - slopes @ centres), slopes


def _isotonic(rows: ScoredCases) -> ScoreMap:
    """Centred (Oron and Flournoy, 2017): lines join the steps, so that it keeps every ranking."""
    from scipy.optimize import isotonic_regression

    rows = rows.take(np.flatnonzero(rows.weights))
    levels, place = np.unique(rows.scores, return_inverse=True)
    weights = np.bincount(place, rows.weights)
    shares = np.bincount(place, rows.weights * rows.targets) / weights
    steps = isotonic_regression(shares, weights=weights).x.round(_DIGITS)
    values, step = np.unique(steps, return_inverse=True)
    scores = np.bincount(step, weights * levels) / np.bincount(step, weights)
    knots = dict(zip(map(_rounded, scores), values.tolist(), strict=True))
    # It goes on rising from the middle of each last step to the furthest score.
    ends = {_rounded(levels[0]): values[0] / 2, _rounded(levels[-1]): (1 + values[-1]) / 2}
    at, rising = zip(*sorted((ends | knots).items()), strict=True)
    return ScoreMap("isotonic", rows.probabilities, scores=at, values=(*map(float, rising),))


def _rounded(number: float) -> float:
    """So that a saved rule is easy to read, and is the very one that was judged."""
    return float(f"{number:.{_DIGITS}g}")
