"""The calibration slope."""

from __future__ import annotations

from math import nan, sqrt

import numpy as np
from scipy import special

from assay.base.arrays import Bools, Floats
from assay.catalogue.metric import CalibrationMetric
from assay.statistics.bounds import Tail
from assay.statistics.calibration import rounded_away
from assay.statistics.reliability.outcomes import CalibrationEvidence, Fitted, Outcomes, stretch
from assay.summaries.losses import LEAST_PROBABILITY

_MOST_STEPS = 100


class SlopeEvidence(CalibrationEvidence):
    """Cox (1958): the outcome's logistic regression on the logit of the probability."""

    def method(self, metric: CalibrationMetric, focus: int = 0) -> str:
        return self.qualified("wald" if self.settings.published else "skew-corrected wald")

    def standard_error(self, metric: CalibrationMetric, focus: int = 0) -> float:
        outcomes, fit = self.outcomes(focus), self.fitted(focus)
        sandwich = outcomes.variance(fit.influence)
        # Weights may depend on the outcome, and the probabilities then promise too much spread.
        if not np.array_equal(outcomes.weight, outcomes.squares):
            return sqrt(sandwich)
        if self.settings.published:
            return sqrt(sandwich if outcomes.clustered else fit.promised)
        return sqrt(max(sandwich, fit.promised))

    def _fit(self, outcomes: Outcomes) -> Fitted:
        said, happened, weight = outcomes.said, outcomes.happened, outcomes.weight / outcomes.total
        least = max(rounded_away(said), LEAST_PROBABILITY)
        x = special.logit(said.clip(least, 1 - least))
        yes, no = x[happened], x[~happened]
        if not (len(yes) and len(no) and yes.min() < no.max() and no.min() < yes.max()):
            return Fitted(nan, np.zeros_like(x))
        centre = float(weight @ x)
        x = x - centre
        line = _logistic_line(x, happened, weight, np.array([centre, 1.0]))
        chance = special.expit(line[0] + line[1] * x)
        curvature = weight * chance * (1 - chance)
        x = x - curvature @ x / curvature.sum()
        lever = x / (curvature @ x**2 * outcomes.total)
        promised = float(outcomes.promised(chance) @ lever**2)
        return Fitted(float(line[1]), lever * (happened - chance), promised)

    def _bound(self, metric: CalibrationMetric, tail: Tail, focus: int) -> float:
        value, error = self.value(metric, focus), self.standard_error(metric, focus)
        outcomes, influence = self.outcomes(focus), self.fitted(focus).influence
        return value + tail.side * error * stretch(outcomes, influence, tail)

    def _published_bound(self, metric: CalibrationMetric, tail: Tail, focus: int) -> float:
        return self.value(metric, focus) + tail.side * tail.z * self.standard_error(metric, focus)


def _logistic_line(x: Floats, happened: Bools, weight: Floats, line: Floats) -> Floats:
    """The intercept and slope of most likelihood, by Newton's method from `line`."""

    def loss(line: Floats) -> float:
        logit = line[0] + line[1] * x
        return float(weight @ np.logaddexp(0, np.where(happened, -logit, logit)))

    # Probabilities that are far off are a worse start than none.
    flat = np.array([special.logit(weight @ happened), 0.0])
    least, line = min(((loss(each), each) for each in (line, flat)), key=lambda pair: pair[0])
    for _ in range(_MOST_STEPS):
        chance = special.expit(line[0] + line[1] * x)
        missing, curvature = weight * (happened - chance), weight * chance * (1 - chance)
        tilted = curvature * x
        hessian = [[curvature.sum(), tilted.sum()], [tilted.sum(), tilted @ x]]
        gradient = np.array([missing.sum(), missing @ x])
        step = np.linalg.lstsq(hessian, gradient, rcond=None)[0]
        if step @ gradient < 1e-12 * least:
            return np.asarray(line + step)
        while (after := loss(line + step)) > least:
            step = step / 2
        least, line = after, line + step
    return np.full(2, nan)
