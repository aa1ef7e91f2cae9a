"""Two classes, the first of which is the positive one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError
from assay.base.labels import Label, natural_order
from assay.base.messages import Message
from assay.base.numbers import SHARE, count
from assay.base.text import listing, of_class
from assay.catalogue.calibration_metrics import NET_BENEFIT
from assay.catalogue.label_metrics import ACCURACY, COST, F1, PRECISION, RECALL
from assay.catalogue.metric import Metric
from assay.catalogue.score_metrics import AVERAGE_PRECISION, ROC_AUC
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation
from assay.results.records import Restated
from assay.statistics.evidence import finite
from assay.statistics.model import ModelEvidence
from assay.statistics.prevalence import can_restate
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summary import Summary
from assay.tables import (
    ClassColumns,
    Meaning,
    Roles,
    complement,
    conventional_positive,
    find_class,
    named_positive,
    other_class,
    parse_label,
    rarer_class,
)
from assay.tasks.benefit import decision_curve
from assay.tasks.classification import Classification, class_support, is_imbalanced
from assay.tasks.curves import sweep
from assay.tasks.task import KeptRows, RowMeasure

DEFAULT_THRESHOLD = 0.5
_THIN_CASES = 10


class Binary(Classification):
    name, title = "binary", "two classes"
    roles = Roles(positive=True)
    options = (*Classification.options, "cost", "prevalence")
    overview, workings = "rates", "four counts"
    sections = (
        "matrix",
        "threshold",
        "subgroups",
        "segments",
        "benefit",
        "scores",
        "mistakes",
    )
    by_worse_error: ClassVar = {
        "misses": (RECALL, PRECISION, F1),
        "false-alarms": (PRECISION, RECALL, F1),
        "both": (F1, PRECISION, RECALL),
    }

    def meaning_of(self, classes: ClassColumns) -> Meaning:
        labels, given = classes.labels, classes.request.positive
        if len(labels) > 2:
            raise InputError(
                Message(
                    "{--task binary} needs two classes, but there are {all}.", all=listing(labels)
                )
            )
        if len(labels) == 1:
            unseen = given is not None and find_class(given, labels) is None
            other = parse_label(given) if unseen else other_class(labels[0])
            classes.notes.append(f"Only {labels[0]!r} occurs; called the other class {other!r}.")
            labels = natural_order([*labels, other])
        positive, guessed = _positive(classes, labels)
        return classes.meaning(self.name, positive_first(labels, positive), positive, guessed)

    def _scored(self, model: Predictions, labels: Sequence[Label]) -> Predictions:
        """The positive class's score alone."""
        positive, negative = labels
        if (scores := model.scores.get(positive)) is None:
            other = model.scores[negative]
            scores = complement(other) if model.probabilities else 0 - other
        return replace(model, scores={positive: scores})

    def metrics(self, summary: Summary, options: Options) -> dict[str, Metric]:
        """Net benefit with no argument is at the threshold in use, if that is a probability."""
        metrics, threshold = super().metrics(summary, options), options.threshold
        if threshold is None and not any("labels" in parts for parts in summary.models):
            threshold = DEFAULT_THRESHOLD
        probabilities = all("losses" in parts for parts in summary.models)
        if probabilities and isinstance(threshold, float) and 0 < threshold < 1:
            name, title = NET_BENEFIT.name, NET_BENEFIT.title
            metrics[name] = replace(NET_BENEFIT.at(threshold), name=name, title=title)
        return metrics

    def threshold(self, model: ModelEvidence, options: Options) -> float | None:
        """The one given, or the default for probabilities that come with no predicted labels."""
        if model.ranks is None:
            return super().threshold(model, options)
        if isinstance(options.threshold, float):
            return options.threshold
        return DEFAULT_THRESHOLD if model.losses and "labels" not in model.parts else None

    def _suiting(self, model: ModelEvidence) -> list[Metric]:
        if is_imbalanced(model):
            return [RECALL, PRECISION, F1, AVERAGE_PRECISION, ROC_AUC, ACCURACY]
        if model.labels is None:
            return [ROC_AUC, AVERAGE_PRECISION]
        return [ACCURACY, PRECISION, RECALL, F1, ROC_AUC]

    def compared_by(self, model: ModelEvidence, options: Options, first: Metric) -> list[Metric]:
        metrics, imbalanced = super().compared_by(model, options, first), is_imbalanced(model)
        if options.threshold is None:
            metrics.append(AVERAGE_PRECISION if imbalanced else ROC_AUC)
        return [*metrics, F1] if imbalanced else metrics

    def is_thin(self, subgroup: ModelEvidence) -> bool:
        if subgroup.labels is None:
            return super().is_thin(subgroup)
        return bool(subgroup.labels.effective_support().min() < _THIN_CASES)

    def detailed(
        self, result: Evaluation, model: ModelEvidence, options: Options, kept: KeptRows | None
    ) -> Evaluation:
        if options.cost:
            model.needed_for(COST)
        return replace(
            super().detailed(result, model, options, kept),
            positive=model.summary.labels[0],
            costs=options.cost,
            restated=None
            if options.prevalence is None
            else self._restated(model, options.prevalence),
            sweep=sweep(model, result.threshold, options),
            decision_curve=decision_curve(model, options.prevalence),
        )

    def _restated(self, model: ModelEvidence, prevalence: float) -> Restated:
        moving = (metric for metric in model.offered if metric.moves_with_base_rate)
        metrics = [metric for metric in moving if can_restate(model.needed_for(metric))]
        # What a base rate moves most comes first, and the workload and the cost last.
        metrics.sort(key=lambda metric: (metric.better != "higher", not metric.per_class))
        estimates = {m.name: model.needed_for(m, prevalence).estimate(m) for m in metrics}
        idle = self._idle(
            model, class_support(model).sum() * np.array([prevalence, 1 - prevalence])
        )
        values = {name: finite(idle.values[name]) for name in estimates if name in idle.values}
        return Restated(prevalence, estimates, idle.description, values)

    def predicted(self, rows: Rows, threshold: float | None) -> Floats | Ints | None:
        if threshold is None:
            return super().predicted(rows, threshold)
        return np.asarray(rows.models[0].scores[rows.labels[0]] < threshold, dtype=np.int64)

    def row_measure(self, rows: Rows, threshold: float | None, options: Options) -> RowMeasure:
        errors = super().row_measure(rows, threshold, options)
        if options.worse == "misses":
            return errors._replace(name="miss rate", among=rows.truth == 0)
        if options.worse == "false-alarms":
            return errors._replace(name="false alarm rate", among=rows.truth == 1)
        return errors

    def headline(self, result: Evaluation) -> str:
        positive = of_class(result.positive)
        if (counts := four_counts(result)) is None:
            ordered = SHARE.value(result[ROC_AUC.name])
            return f"A case of {positive} outscores one of the others {ordered} of the time."
        tp, fn, fp, tn = counts
        return (
            f"The model catches {count(tp)} of {count(tp + fn)} cases of {positive}, "
            f"and falsely flags {count(fp)} of the {count(fp + tn)} others."
        )

    def is_main(self, metric: Metric) -> bool:
        return super().is_main(metric) and metric.averaging is None

    def is_redundant(self, metric: Metric) -> bool:
        return metric.average_of is not None


BINARY = Binary()


def positive_first(labels: Sequence[Label], positive: Label) -> tuple[Label, ...]:
    return tuple(sorted(labels, key=lambda label: label != positive))


def four_counts(result: Evaluation) -> list[float] | None:
    """TP, FN, FP and TN, where there is a positive class and the model predicts classes."""
    if result.positive is None or result.cells is None:
        return None
    return [float(count) for count in result.cells.dense().ravel()]


def _positive(classes: ClassColumns, labels: Sequence[Label]) -> tuple[Label, bool]:
    """The positive class, and whether that is a guess."""
    if classes.request.positive is not None:
        return named_positive(classes.request.positive, labels), False
    made_up = len(classes.actual) == 1 and f"not {classes.actual[0]}" in labels
    if not made_up and (positive := conventional_positive(labels)) is not None:
        return positive, False
    for scores, named in zip(classes.scores, classes.named, strict=True):
        if scores and not named:
            raise InputError(
                f"Which class does a high {scores[0].name!r} point to: {labels[0]!r} or "
                f"{labels[1]!r}? " + Message("Name it with {--positive CLASS}.")
            )
    scored = {label for named in classes.named if len(named) == 1 for label in named.values()}
    if len(scored) == 1:
        (positive,) = scored
        classes.guess(f"The positive class is {positive!r}, which the score column names.")
        return positive, False
    positive, note = rarer_class(labels, dict(classes.survey.truth.counts or ()))
    classes.notes.append(note)
    return positive, True
