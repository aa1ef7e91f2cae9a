"""Findings about the model."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import inf, nan

from assay.base.findings import ASKS_TOO_LITTLE, Conclusion, Finding
from assay.base.messages import Message
from assay.base.numbers import SHARE, count, counted
from assay.base.text import listing, of_class
from assay.catalogue.error_metrics import BIAS, RMSE
from assay.catalogue.label_metrics import ACCURACY, COST, FLAGGED, PRECISION, RECALL
from assay.catalogue.metric import NetBenefit, RankMetric
from assay.evaluation.findings.context import FEW_CASES, Context
from assay.results.evaluation import Evaluation, is_exercise, notation, written
from assay.results.records import ClassResult
from assay.statistics.bounds import independent_difference
from assay.tables import SCORE_OF_CLASS
from assay.tasks.benefit import treating_all
from assay.tasks.binary import four_counts
from assay.tasks.classification import is_imbalanced


def inverted(context: Context) -> Iterator[Finding]:
    result = context.result
    auc = next((m for m in context.model.offered if isinstance(m, RankMetric) and m.of_pairs), None)
    if auc and (high := result[auc.name].high) is not None and high < 0.5:
        message = Message(
            "ROC AUC is {auc}, worse than a coin's 0.5: the scores seem to be of another class. "
            "Check {--positive}, or name it with {form}.",
            auc=written(result, auc.name),
            form=SCORE_OF_CLASS,
        )
        step = "Check which class the scores are of, then evaluate again."
        yield Finding(
            "scores-inverted",
            message,
            doubt="its scores look inverted",
            shakes=True,
            conclusion=Conclusion("The scores look inverted.", message, step, metric=auc.name),
        )


def finds_nothing(context: Context) -> Iterator[Finding]:
    result = context.result
    missed = [each for each in result.classes if each.support and _recall(each) == 0]
    if missed and result.positive is None:
        names = listing(each.label for each in missed)
        yield Finding("class-never-found", f"No row of {names} is predicted rightly.")
    elif missed and missed[0].label == result.positive:
        fact = (
            f"The model finds none of the {count(missed[0].support)} cases of "
            f"{of_class(result.positive)}"
        )
        step = "Do not use it as it is. Lower the threshold, or train it on more such cases."
        grave = Conclusion(f"{fact}.", "Its recall is 0%.", step, metric=RECALL.name)
        yield Finding(
            "finds-nothing",
            f"{fact}: its recall is 0%.",
            doubt="it finds no positive case",
            shakes=True,
            conclusion=None if is_exercise(result) else grave,
        )


def _recall(of_class: ClassResult) -> float:
    return float(of_class.metrics.get(RECALL.name, nan))


def accuracy_misleads(context: Context) -> Iterator[Finding]:
    result = context.result
    if context.model.labels is None or not is_imbalanced(context.model):
        return
    present = [each for each in result.classes if each.support]
    commonest, worst = max(present, key=lambda each: each.support), min(present, key=_recall)
    accuracy = result[ACCURACY.name]
    idle = commonest.support / sum(each.support for each in present)
    if idle >= 0.6 and _recall(worst) < float(accuracy) - (0.05 if idle >= 0.9 else 0.15):
        instead = "balanced accuracy" if result.positive is None else "recall and precision"
        yield Finding(
            "accuracy-misleads",
            f"Accuracy of {written(result, ACCURACY.name)} misleads: always predicting "
            f"{commonest.label!r} scores {notation(result, ACCURACY.name).number(idle, accuracy)}, "
            f"and the model recognises {notation(result, RECALL.name).value(worst[RECALL.name])} "
            f"of class {worst.label!r}. Judge it by {instead}.",
        )


def no_better_than_nothing(context: Context) -> Iterator[Finding]:
    result = context.result
    skill = [metric for metric in context.model.offered if metric.measures_skill][:1]
    # The cost in these rows says nothing of another base rate.
    for metric in skill if result.restated else [COST, *skill]:
        estimate, idle = result.metrics.get(metric.name), result.baseline.get(metric.name)
        if estimate is None or estimate.value is None or idle is None:
            continue
        worst = estimate.high if metric.better == "lower" else estimate.low
        if worst is None or metric.merit(worst) <= metric.merit(idle):
            how = "is" if metric.merit(estimate.value) <= metric.merit(idle) else "may be"
            numbers = notation(result, metric.name)
            yield Finding(
                "no-better-than-baseline",
                f"The model {how} no better than {result.baseline_description}: its "
                f"{metric.in_sentence} is {numbers.value(estimate)}, and "
                f"{'doing nothing gets' if context.options.baseline is None else 'that is'} "
                f"{numbers.number(idle, estimate)}.",
                caution=ASKS_TOO_LITTLE,
            )
            return


def no_better_than_treating_all(context: Context) -> Iterator[Finding]:
    result = context.result
    for metric in context.model.offered:
        if not isinstance(metric, NetBenefit) or metric.argument is None:
            continue
        estimate = (result.restated or result).metrics[metric.name]
        idle = max(treating_all(result, metric.argument), 0.0)
        if estimate.low is not None and estimate.low <= idle:
            numbers = notation(result, metric.name)
            yield Finding(
                "no-better-than-baseline",
                f"Acting from {SHARE.exact(metric.argument)}, the model "
                f"{'is' if float(estimate) <= idle else 'may be'} no better than treating "
                f"{'everyone' if idle else 'no one'}: its net benefit is "
                f"{numbers.value(estimate)}, against {numbers.number(idle, estimate)}.",
                caution=ASKS_TOO_LITTLE,
            )


def flags_nearly_all(context: Context) -> Iterator[Finding]:
    _, _, fp, tn = four_counts(context.result) or (0, 0, 0, 0)
    if fp > 3 * tn and fp >= FEW_CASES:
        yield Finding(
            "flags-nearly-all",
            f"It flags {written(context.result, FLAGGED.name)} of all cases, so it clears few.",
            caution="Check that you can bear its false alarms before signing it off.",
        )


def overfitting(context: Context) -> Iterator[Finding]:
    return training_gap(context.result)


def training_gap(result: Evaluation) -> Iterator[Finding]:
    for name, seen in (result.training or {}).items():
        unseen, metric = result[name], result.catalogue[name]
        if metric.better not in ("higher", "lower"):
            continue
        better, worse = (seen, unseen) if metric.better == "higher" else (unseen, seen)
        if better.low is None or worse.high is None:
            continue
        gap = float(better) - float(worse)
        least, _ = independent_difference(
            (float(better), better.low, inf), (float(worse), -inf, worse.high)
        )
        # Half as wide again as chance, since several metrics are looked at.
        if gap > 1.5 * (gap - least):
            yield Finding(
                "overfitting",
                f"{metric.title} is {notation(result, name).value(seen)} on the training rows and "
                f"{written(result, name)} on these, a wider gap than chance. Trust the second; a "
                "simpler model or more data may close it.",
            )
            return


def weak_segment(context: Context) -> Iterator[Finding]:
    write = partial(context.dataset.task.write_measure, context.result)
    for segment in (context.result.weak_segments or ())[:1]:
        yield Finding(
            "weak-segment",
            f"Where {segment.description} ({counted(segment.support, 'row')}), the "
            f"{segment.measure} is {write(segment.inside)}, against {write(segment.outside)} "
            "elsewhere.",
        )


def miscalibrated(context: Context) -> Iterator[Finding]:
    calibration, rate = context.result.calibration, context.options.prevalence
    if calibration and (off := calibration.off):
        alone = len(context.dataset.summary.models) == 1 and not context.result.recalibration
        helps = alone and context.result.positive is not None
        at = "" if rate is None else f" at a base rate of {SHARE.exact(rate)}"
        yield Finding(
            "poor-calibration",
            f"The probabilities are off{at}: where the model says about "
            f"{SHARE.number(off.predicted, off.observed)}, it happens "
            f"{SHARE.value(off.observed)} of the time. Recalibrate them before reading them as "
            + Message("chances{how}.", how=Message(", with {--calibrate auto}") if helps else ""),
        )


def one_error_dominates(context: Context) -> Iterator[Finding]:
    result, options = context.result, context.options
    tp, fn, fp, _ = four_counts(result) or (0, 0, 0, 0)
    prices = options.cost or {"fn": 1.0, "fp": 1.0}
    misses, alarms = fn * prices["fn"], fp * prices["fp"]
    # Two to one, and by more than chance would split them.
    variance = fn * prices["fn"] ** 2 + fp * prices["fp"] ** 2
    lopsided = (
        max(misses, alarms) >= 2 * min(misses, alarms) and (misses - alarms) ** 2 > 4 * variance
    )
    accepted = options.worse == ("false-alarms" if misses > alarms else "misses")
    # A threshold chosen to meet requirements makes the other kind of error on purpose.
    accepted |= bool(result.threshold_choice and result.threshold_choice.rule == "requirements")
    if not tp or result.restated or accepted or not lopsided:
        return
    if misses > alarms:
        code, metric, way = "misses-dominate", RECALL, "lower"
        tally = f"misses: {count(fn)}, against {counted(fp, 'false alarm')}"
    else:
        code, metric, way = "false-alarms-dominate", PRECISION, "higher"
        tally = f"false alarms: {count(fp)}, against {counted(fn, 'miss')}"
    subject = "Most of the cost comes from" if options.cost else "Most errors are"
    movable = context.model.ranks and result.threshold_choice is None
    lever = f", which a {way} threshold would do" if movable else ""
    advice = f"Improve {metric.in_sentence} ({written(result, metric.name)}){lever}."
    yield Finding(code, f"{subject} {tally}. {advice}", "note")


def biased(context: Context) -> Iterator[Finding]:
    result = context.result
    bias = result.metrics.get(BIAS.name)
    if bias is None or bias.low is None or bias.high is None or bias.low <= 0 <= bias.high:
        return
    if abs(float(bias)) > 0.1 * float(result[RMSE.name]):
        yield Finding(
            "biased",
            f"Predictions are too {'high' if float(bias) > 0 else 'low'} by "
            f"{notation(result, BIAS.name).number(abs(float(bias)), bias)} on average, which is "
            "more than chance.",
        )
