"""Advice as data. The reader of a table raises some, so these stand below every result."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from assay.base.records import private

# Every code that a finding can have. docs/findings.md and docs/knn.md say what each means.
CODES = (
    *("finds-nothing", "class-never-found", "scores-inverted", "no-better-than-baseline"),
    *("accuracy-misleads", "flags-nearly-all", "misses-dominate", "false-alarms-dominate"),
    *("poor-calibration", "overfitting", "biased", "weak-segment"),
    *("requirement-is-backward", "regression-metric-on-classes", "class-metric-on-numbers"),
    *("rows-repeat", "errors-run-in-time", "rows-counted-twice", "rows-dropped"),
    *("too-few-cases", "heavy-tails", "log-loss-clipped", "binned", "sampled", "leading-metric"),
    *("look-alike-labels", "unknown-predicted-labels", "score-is-confidence"),
    *("matrix-order-assumed", "matrix-rows-assumed"),
    *("identical-predictions", "best-of-several", "uneven-weights"),
    *("truth-guessed", "judged-by-range", "judged-by-value", "subgroup-has-no-weight"),
    *("scale-unseen", "pooled-folds", "stacked-models", "unlabelled-truth"),
    *("coverage-below-level", "coverage-above-level", "coverage-uneven"),
    *("infinite-bounds", "level-not-given", "coverage-not-required"),
    *("target-off-scale", "any-order-passes"),
    *("queries-unjudged", "no-results", "nothing-relevant", "ties-by-id", "blanks-in-ranking"),
    *("labels-absent", "labels-unscored", "empty-rows"),
    *("labels-pending", "rule-made-here", "scores-unlike", "outputs-drifted"),
    *("pilot-is-rough", "questions-pooled", "stopped-at-a-pass", "uneven-tries"),
    # Of k-NN.
    *("test-rows-in-training", "test-clusters-in-training", "repeated-rows", "target-leak"),
    *("cluster-missing", "weight-missing", "unseen-class", "unseen-category"),
    *("blanks-filled", "no-prediction", "level-not-assured", "tuning-stale"),
    *("task-inferred", "column-read-as", "constant-kept", "k-at-limit", "rare-class", "cleaned"),
    *("ids-repeat", "new-class", "column-now-varies"),
    *("identical-row", "values-not-given", "suspects-are-leads"),
    *("look-alike-category", "beyond-range"),
)

ASKS_TOO_LITTLE = "Check that the requirement asks enough before signing it off."


@dataclass(frozen=True)
class Conclusion:
    """What a reader should take away, why, and what to do now. Each is a sentence or two."""

    headline: str
    reason: str
    next_step: str
    # The opening of `next_step`, for a reader who has only the page. The rest names options.
    plain_step: str = private("")
    # The metric that the reason speaks of.
    metric: str = private("")


@dataclass(frozen=True)
class Finding:
    """Advice, with a code that programs can rely on. Results list the gravest first."""

    code: str
    message: str
    severity: Literal["warning", "note"] = "warning"
    # Whether it turned a pass into unproven, or would have had it not been accepted.
    withholds: bool = False
    accepted: bool = False
    # A comparison says what is about the rows once, and not for each model. What is about the
    # requirement is not mended by more rows or a better model.
    about: Literal["model", "rows", "requirement"] = private("model")
    # Why a pass cannot be taken as it stands, to follow "But". The message has the remedy.
    doubt: str = private("")
    # The requirements, by their text, whose pass does not survive it; True for all of them.
    shakes: tuple[str, ...] | bool = private(False)
    # What to weigh before acting on a pass that does stand.
    caution: str = private("")
    # Where it is so grave that it is the conclusion.
    conclusion: Conclusion | None = private()


def gravest_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(dict.fromkeys(findings), key=lambda each: each.severity != "warning"))
