"""The advice that a result can carry. Each check yields a finding only where it applies."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import hypot

import numpy as np

from assay.base.errors import listing
from assay.evaluation.emphasis import is_imbalanced
from assay.evaluation.judging import suits_task
from assay.evaluation.options import Options
from assay.evaluation.parts import Finding
from assay.evaluation.results import Evaluation
from assay.inference.bounds import effective_count
from assay.inference.model import ModelEvidence
from assay.measures.catalogue import METRICS
from assay.measures.phrasing import amount, count, named, number, of_class, percent, rows

_FEW_CASES, _FEW_ROWS, _FEW_CLUSTERS = 20, 100, 30
_CHECKS: list[Callable[[Case], Iterator[Finding]]] = []


@dataclass(frozen=True)
class Case:
    result: Evaluation
    model: ModelEvidence
    options: Options

    def shown(self, name: str) -> str:
        return amount(METRICS[name], float(self.result.metrics[name]))

    def cells(self) -> tuple[float, float, float, float] | None:
        """TP, FN, FP and TN, where there are two classes."""
        if self.model.labels is None or self.result.task != "binary":
            return None
        (tp, tn), (fn, fp), _ = self.model.labels.counts.tolist()
        return tp, fn, fp, tn


def findings(case: Case) -> list[Finding]:
    """The gravest first, which is the order in which the checks stand below."""
    return [finding for check in _CHECKS for finding in check(case)]


def _check(check: Callable[[Case], Iterator[Finding]]) -> Callable[[Case], Iterator[Finding]]:
    _CHECKS.append(check)
    return check


@_check
def _inverted(case: Case) -> Iterator[Finding]:
    for name in ("roc_auc", "roc_auc_ovr"):
        if (auc := case.result.metrics.get(name)) and auc.high is not None and auc.high < 0.5:
            yield Finding(
                "scores-inverted",
                f"ROC AUC is {case.shown(name)}, worse than a coin's 0.5: the scores seem to be "
                "of another class. Check --positive, or name it with --score CLASS=COLUMN.",
            )


@_check
def _finds_nothing(case: Case) -> Iterator[Finding]:
    if (cells := case.cells()) and cells[0] == 0 and cells[1]:
        yield Finding(
            "finds-nothing",
            f"The model finds none of the {count(cells[1])} cases of {of_class(case.result.positive)}: "
            "its recall is 0%.",
        )
    elif case.result.task == "multiclass":
        missed = [c.label for c in case.result.classes if c.support and c["recall"].value == 0]
        if missed:
            yield Finding("class-never-found", f"No row of {listing(missed)} is predicted rightly.")


@_check
def _wrong_kind_of_metric(case: Case) -> Iterator[Finding]:
    labels, errors = case.result.labels, case.model.errors
    asked = [r.metric for r in case.options.requirements if r.metric]
    unsuited = [metric.name for metric in asked if not suits_task(metric, labels)]
    if unsuited and labels:
        yield Finding(
            "regression-metric-on-classes",
            f"{unsuited[0]} measures how far numbers are off, but these are {len(labels)} classes. "
            "Use accuracy, recall or F1, or --task regression if they are amounts.",
        )
    elif unsuited:
        yield Finding(
            "class-metric-on-numbers",
            f"{unsuited[0]} counts right and wrong classes, but these are numbers. "
            "Use RMSE, MAE or R2, or --task multiclass if they are codes.",
        )
    elif errors and errors.variance() and (kept := case.result.scored_rows):
        two_valued = np.isin(kept.actual, errors.errors.truth_range).all()
        if two_valued and len(kept.actual) >= _FEW_CASES:
            yield Finding(
                "regression-metric-on-classes",
                "The truth takes only two values, so it looks like classes, which regression "
                "metrics describe poorly. Try --task binary.",
            )


@_check
def _backward_requirements(case: Case) -> Iterator[Finding]:
    for each in case.options.requirements:
        if each.metric and each.is_easier_for_worse(each.metric):
            yield Finding(
                "requirement-is-backward",
                f"{each.text} is easier to meet for a worse model, since {each.metric.better} "
                f"{named(each.metric)} is better. Check its direction.",
            )


@_check
def _accuracy_misleads(case: Case) -> Iterator[Finding]:
    result = case.result
    if case.model.labels is None or not is_imbalanced(case.model):
        return
    present = [each for each in result.classes if each.support]
    commonest = max(present, key=lambda each: each.support)
    worst = min(present, key=lambda each: float(each["recall"]))
    accuracy, recall = float(result["accuracy"]), float(worst["recall"])
    lazy = commonest.support / sum(each.support for each in present)
    if lazy >= 0.6 and recall < accuracy - (0.05 if lazy >= 0.9 else 0.15):
        instead = "recall and precision" if result.task == "binary" else "balanced accuracy"
        yield Finding(
            "accuracy-misleads",
            f"Accuracy of {percent(accuracy)} misleads: always predicting {commonest.label!r} "
            f"scores {percent(lazy)}, and the model recognises {percent(recall)} of class "
            f"{worst.label!r}. Judge it by {instead}.",
        )


@_check
def _no_better_than_nothing(case: Case) -> Iterator[Finding]:
    result = case.result
    skill = next(name for name in ("r2", "kappa", "roc_auc") if name in result.metrics)
    for name in (skill,) if result.restated else ("cost", skill):
        estimate, lazy = result.metrics.get(name), result.baseline.get(name)
        if estimate is None or estimate.value is None or lazy is None:
            continue
        sign = -1 if METRICS[name].better == "lower" else 1
        worst = estimate.low if sign > 0 else estimate.high
        if worst is None or sign * worst <= sign * lazy:
            how = "is no better" if sign * estimate.value <= sign * lazy else "may be no better"
            yield Finding(
                "no-better-than-baseline",
                f"The model {how} than {result.baseline_description}: its {named(METRICS[name])} "
                f"is {case.shown(name)}, and doing nothing gets {amount(METRICS[name], lazy)}.",
            )
            return


@_check
def _flags_nearly_all(case: Case) -> Iterator[Finding]:
    if (cells := case.cells()) and cells[2] > 3 * cells[3] and cells[2] >= _FEW_CASES:
        yield Finding(
            "flags-nearly-all",
            f"It flags {case.shown('flagged')} of all cases, among them "
            f"{percent(cells[2] / (cells[2] + cells[3]))} of the negative ones, so it clears few.",
        )


@_check
def _overfitting(case: Case) -> Iterator[Finding]:
    for name, seen in (case.result.training or {}).items():
        unseen, metric = case.result[name], METRICS[name]
        if metric.better not in ("higher", "lower"):
            continue
        better, worse = (seen, unseen) if metric.better == "higher" else (unseen, seen)
        if better.low is None or worse.high is None:
            continue
        # Half as wide again as chance, since several metrics are looked at.
        chance = hypot(float(better) - better.low, worse.high - float(worse))
        if float(better) - float(worse) > 1.5 * chance:
            yield Finding(
                "overfitting",
                f"{metric.title} is {amount(metric, float(seen))} on the training rows and "
                f"{case.shown(name)} on these, a wider gap than chance. Trust the second; a "
                "simpler model or more data may close it.",
            )
            return


@_check
def _dropped_rows(case: Case) -> Iterator[Finding]:
    if dropped := case.result.rows.dropped:
        yield Finding(
            "rows-dropped",
            f"{count(dropped)} of {rows(case.result.rows.read)} were dropped for a missing value. "
            "If those are the hard cases, the figures flatter the model.",
        )


@_check
def _too_few(case: Case) -> Iterator[Finding]:
    result, clusters = case.result, case.result.rows.clusters
    labels = case.model.labels
    rarest = min((c for c in result.classes if c.support), key=lambda c: c.support, default=None)
    if rarest and rarest.support < _FEW_CASES and not (labels and labels.weighted):
        yield Finding(
            "too-few-cases",
            f"The truth has only {rows(rarest.support)} of class {rarest.label!r}, so its "
            "figures are rough. Read the intervals, not the values.",
        )
    elif not result.labels and case.model.size < _FEW_ROWS:
        yield Finding(
            "too-few-cases",
            f"With only {rows(case.model.size)}, a few large errors may not have shown up yet, "
            f"and the intervals may be too narrow. They hold from about {_FEW_ROWS} rows.",
        )
    elif clusters is not None and clusters < _FEW_CLUSTERS:
        yield Finding(
            "too-few-cases",
            f"The rows come from only {clusters} clusters, which is what limits the intervals. "
            "More clusters will help; more rows from the same ones will not.",
        )


@_check
def _weak_segment(case: Case) -> Iterator[Finding]:
    for segment in (case.result.weak_segments or ())[:1]:
        write = percent if case.result.labels else number
        yield Finding(
            "weak-segment",
            f"Where {segment.description} ({rows(segment.support)}), the {segment.measure} is "
            f"{write(segment.inside)}, against {write(segment.outside)} elsewhere.",
        )


@_check
def _miscalibrated(case: Case) -> Iterator[Finding]:
    calibration = case.result.calibration
    if calibration is None:
        return

    def surely_off(place: int) -> float:
        # Twice one bin's margin, since there are several bins.
        each = calibration.bins[place]
        seen, gap = each.observed, each.predicted - float(each.observed)
        end = (seen.high if gap > 0 else seen.low) or 0.0
        return (abs(gap) - 2 * abs(end - float(seen))) * each.support * (abs(gap) > 0.05)

    worst = max(range(len(calibration.bins)), key=surely_off)
    if surely_off(worst) > 0:
        each = calibration.bins[worst]
        yield Finding(
            "poor-calibration",
            f"The probabilities are off: where the model says about {percent(each.predicted)}, "
            f"it happens {percent(float(each.observed))} of the time. Recalibrate them before "
            "reading them as chances.",
        )


@_check
def _one_error_dominates(case: Case) -> Iterator[Finding]:
    if (cells := case.cells()) is None or not cells[0] or case.result.restated:
        return
    _, fn, fp, _ = cells
    prices = case.options.costs or {"fn": 1.0, "fp": 1.0}
    misses, alarms = fn * prices["fn"], fp * prices["fp"]
    accepted = "false-alarms" if misses > alarms else "misses"
    if case.options.worse == accepted:
        return
    # Two to one, and by more than chance would split them.
    if max(misses, alarms) < 2 * min(misses, alarms) or (misses - alarms) ** 2 <= 4 * (
        fn * prices["fn"] ** 2 + fp * prices["fp"] ** 2
    ):
        return
    code, kind, own, other, name, way = (
        ("misses-dominate", "misses", fn, _counted(fp, "false alarm", "s"), "recall", "lower")
        if misses > alarms
        else (
            "false-alarms-dominate",
            "false alarms",
            fp,
            _counted(fn, "miss", "es"),
            "precision",
            "higher",
        )
    )
    subject = "Most of the cost comes from" if case.options.costs else "Most errors are"
    movable = case.model.ranks and case.options.threshold != "auto"
    lever = f", which a {way} threshold would do" if movable else ""
    yield Finding(
        code,
        f"{subject} {kind}: {count(own)}, against {other}. "
        f"Improve {name} ({case.shown(name)}){lever}.",
        "note",
    )


def _counted(size: float, noun: str, plural: str) -> str:
    return f"{count(size)} {noun}{plural * (size != 1)}"


@_check
def _biased(case: Case) -> Iterator[Finding]:
    bias = case.result.metrics.get("bias")
    if bias is None or bias.low is None or bias.high is None or bias.low <= 0 <= bias.high:
        return
    if abs(float(bias)) > 0.1 * float(case.result["rmse"]):
        yield Finding(
            "biased",
            f"Predictions are too {'high' if float(bias) > 0 else 'low'} by "
            f"{number(abs(float(bias)))} on average, which is more than chance.",
        )


@_check
def _heavy_tails(case: Case) -> Iterator[Finding]:
    evidence, shaky = case.model.errors or case.model.losses, []
    if evidence is None:
        return
    for name in ("mse", "mae", "mape") if case.model.errors else ("log_loss",):
        if case.result[name].value is None or not evidence.residuals(METRICS[name]).any():
            continue
        pulls = evidence.residuals(METRICS[name])
        squares = (pulls / np.abs(pulls).max()) ** 2
        # An interval is as good as the number of rows that its variance rests on.
        if effective_count(squares) < min(10, len(squares) / 35):
            shaky += ["mse", "rmse", "r2"] if name == "mse" else [name]
    if shaky:
        yield Finding(
            "heavy-tails",
            f"A few rows decide {', '.join(named(METRICS[name]) for name in shaky)}, so "
            f"{'those intervals' if len(shaky) > 1 else 'that interval'} may be too narrow. "
            f"{'The median error' if case.model.errors else 'The Brier score'} is steadier.",
            "note",
        )
    elif "log_loss" in case.result.leading and case.model.summary.rows < 1000:
        yield Finding(
            "heavy-tails",
            f"Among {rows(case.model.summary.rows)} a rare, confident error may be missing, so "
            "log loss could be above its interval. The Brier score is steadier.",
            "note",
        )


@_check
def _certain_errors(case: Case) -> Iterator[Finding]:
    if case.model.losses and (certain := float(case.model.losses.totals["certain_errors"])):
        yield Finding(
            "log-loss-clipped",
            f"The true class got probability 0 in {rows(certain)}, which makes log loss infinite. "
            "The figure given counts each as 2.2e-16.",
            "note",
        )


@_check
def _binned(case: Case) -> Iterator[Finding]:
    result = case.result
    slack = {name: e.error_bound for name, e in result.metrics.items() if e.error_bound}
    if slack:
        limits = ", ".join(f"{named(METRICS[n])} within {number(e, 2)}" for n, e in slack.items())
        yield Finding(
            "binned", f"At this size the values are binned, which leaves {limits}.", "note"
        )
    if result.scored_rows and not result.scored_rows.complete:
        yield Finding(
            "sampled",
            f"The metrics cover every row. Calibration, bias by prediction, scatter plots and weak "
            f"segments come from an even sample of {rows(len(result.scored_rows.actual))}.",
            "note",
        )


@_check
def _application(case: Case) -> Iterator[Finding]:
    reasons = {
        "misses": "Misses are the worse error, so recall leads: the share of real cases caught.",
        "false-alarms": "False alarms are the worse error, so precision leads: it is the share "
        "of alarms that are real.",
        "both": "Both errors matter, so F1 leads: it needs both precision and recall.",
    }
    if case.options.worse and case.model.labels:
        yield Finding("leading-metric", reasons[case.options.worse], "note")
