"""A rule is made for a recall of 0.9, and put to a great many fresh cases."""

import numpy as np
from scipy import special

import assay

PAGE, TRIALS = "rules.md", 400
HEAD = ("Scores", "Passed", "Promise kept", "Report repeated", "Brier score covered")
_FRESH = 20_000


def _world(rows, shape, calibrate):
    def scores(truth, luck):
        return shape(luck + 2 * truth - 1)

    def run(rng, trials):
        # Evenly spaced quantiles stand for fresh rows, with no noise of their own.
        luck = special.ndtri((np.arange(_FRESH) + 0.5) / _FRESH)
        cases, others = scores(1, luck), scores(0, luck)
        outcomes = []
        for _ in range(trials):
            truth = rng.random(rows) < 0.2
            seen = scores(truth, rng.normal(size=rows))
            result = assay.evaluate(
                truth=truth,
                score=seen,
                calibrate=calibrate,
                threshold="auto",
                require="recall>=0.9",
            )
            rule, passed, brier = result.rule(), result.verdict == "pass", result["brier"]
            on_cases, on_others = map(rule.calibration, (cases, others))
            true = 0.2 * np.mean((1 - on_cases) ** 2) + 0.8 * np.mean(on_others**2)
            decided = rule.apply(seen)["decision"].to_numpy()
            counts = [(decided & truth).sum(), (decided & ~truth).sum()]
            kept = not passed or np.mean(on_cases >= rule.threshold) >= 0.9
            repeated = counts == result.confusion[:, 0].tolist()
            outcomes.append([passed, kept, repeated, brier.low <= true <= brier.high])
        return np.mean(outcomes, axis=0).tolist()

    return run


WORLDS = {
    "Overconfident, 500 rows, `auto`": _world(500, lambda z: special.expit(5 * z), "auto"),
    "Raw and skewed, 3,000 rows, `auto`": _world(3000, np.exp, "auto"),
    "Votes of 20 trees, 500 rows, `isotonic`": _world(
        500, lambda z: np.round(20 * special.ndtr(z)) / 20, "isotonic"
    ),
}
