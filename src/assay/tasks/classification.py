"""What the tasks with classes share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import nan
from typing import Any, ClassVar

import numpy as np
from scipy import special

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.numbers import SHARE
from assay.catalogue.formula import Terms
from assay.catalogue.label_metrics import ACCURACY, COST, FBETA
from assay.catalogue.metric import (
    ErrorMetric,
    LabelMetric,
    Metric,
    ProbabilityLoss,
    RankMetric,
    Shown,
)
from assay.catalogue.registry import row_sums
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation
from assay.results.records import ClassResult, ConfusedPair
from assay.statistics.estimate import Estimate
from assay.statistics.evidence import finite
from assay.statistics.labels import LabelEvidence
from assay.statistics.model import ModelEvidence
from assay.summaries.losses import Probabilities
from assay.summaries.parts import ClassRanks, ModelSummary
from assay.summaries.rows import HELD_OUT, Predictions, Rows, places
from assay.summaries.summarise import Tallier
from assay.tables import ClassColumns, Columns, Meaning, Output, Reading, Request, Survey, Values
from assay.tasks.calibration import calibration
from assay.tasks.curves import curves
from assay.tasks.task import Baseline, KeptRows, RowMeasure, Task

_MOST_CONFUSED_PAIRS = 10
# A class is rare below this part of an even share.
_RARE = 0.5


class Classification(Task):
    noun = "classes"
    options: ClassVar[tuple[str, ...]] = (
        *(*Task.options, "logits", "labels", "score_of"),
        *("positive", "worse", "beta"),
    )
    parts = ("labels", "ranks", "losses")
    usual_metric = ACCURACY
    figures = ("roc", "confusion")
    # The metrics that lead for each value of `worse`.
    by_worse_error: ClassVar[Mapping[str, tuple[Metric, ...]]]

    def interpret(self, survey: Survey, columns: Columns, request: Request) -> Meaning:
        return self.meaning_of(ClassColumns(survey, columns, request))

    @abstractmethod
    def meaning_of(self, classes: ClassColumns) -> Meaning: ...

    def column(self, values: Values, meaning: Meaning) -> Ints:
        assert values.codes is not None
        return places(values.labels, meaning.labels).take(values.codes)

    def predictions(self, output: Output, reading: Reading, meaning: Meaning) -> Predictions:
        columns, pred = dict(output.scores), None
        if output.pred is not None and reading.pred_is_score:
            columns[output.pred.name] = (
                super().column(output.pred, meaning).astype(float, copy=False)
            )
        elif output.pred is not None:
            pred = self.column(output.pred, meaning)
        elif reading.pred_from is not None:
            pred = self.column(output.spares[reading.pred_from], meaning)
        pred, scores = reading.converted(pred, columns, meaning.labels)
        if not scores:
            return Predictions(pred)
        return self._scored(Predictions(pred, scores, reading.probabilities), meaning.labels)

    @abstractmethod
    def _scored(self, model: Predictions, labels: Sequence[Label]) -> Predictions:
        """Predictions that have scores, in the form in which the task keeps them."""

    def tallies(self, tallier: Tallier, model: Predictions) -> ModelSummary:
        truth, pin = tallier.rows.truth, tallier.design.threshold
        parts: dict[str, Any] = {}
        if model.pred is not None:
            parts["labels"] = tallier.counts(pred=model.pred, truth=truth)
        if model.scores:
            ranks = {
                c: tallier.ranks(scores, pin, truth=truth) for c, scores in model.scores.items()
            }
            parts["ranks"] = ClassRanks(ranks)
        if (unseen := model.held_out) is not model:
            ranks = {c: tallier.ranks(x, pin, truth=truth) for c, x in unseen.scores.items()}
            parts[HELD_OUT] = ClassRanks(ranks)
        if model.probabilities:
            given = tallier.rows.probabilities(unseen)
            certain_errors = (given.of_truth == 0).astype(np.float64)
            sums = {**row_sums("losses", given), "certain_errors": certain_errors}
            # Only two classes can be restated for another base rate.
            parts["losses"] = tallier.sums(
                sums, **({"truth": truth} if len(model.scores) <= 2 else {})
            )
        return parts

    def row_losses(self, rows: Rows, model: Predictions) -> Floats:
        """How little the scores favoured the truth."""
        if model.probabilities and len(model.scores) == 1:
            ((label, scores),) = model.scores.items()
            return np.asarray(np.abs(scores - (rows.truth == rows.labels.index(label))))
        if model.probabilities:
            return 1 - rows.probabilities(model).of_truth
        if model.pred is not None:
            return np.asarray(model.pred != rows.truth, dtype=np.float64)
        return np.where(rows.truth == 0, -1, 1) * model.scores[rows.labels[0]]

    def has_sums(self, rows: Rows) -> bool:
        return any(model.probabilities for model in rows.models)

    def ranked_columns(self, rows: Rows) -> int:
        return sum(len(model.scores) for model in rows.models)

    def estimates_from_sample(self, meaning: Meaning) -> bool:
        return any(model.score_classes for model in meaning.models)

    def leading(
        self, model: ModelEvidence, options: Options, required: list[Metric]
    ) -> list[Metric]:
        stated = self.by_worse_error.get(options.worse or "", ())
        return [*stated[:1], *required, COST, FBETA, *stated, *self._suiting(model)]

    @abstractmethod
    def _suiting(self, model: ModelEvidence) -> list[Metric]:
        """The metrics that suit these classes, where the user has said nothing."""

    def compared_by(self, model: ModelEvidence, options: Options, first: Metric) -> list[Metric]:
        return [COST, first, FBETA] if options.worse else [COST, FBETA]

    def misfit(self, metric: Metric, labels: Sequence[Label]) -> Finding | None:
        if not isinstance(metric, ErrorMetric):
            return None
        return Finding(
            "regression-metric-on-classes",
            f"{metric.name} measures how far numbers are off, but these are {len(labels)} classes. "
            + Message("Use accuracy, recall or F1, or {--task regression} if they are amounts."),
        )

    def baseline(self, model: ModelEvidence, kept: KeptRows | None) -> Baseline:
        labels, support = model.labels, class_support(model)
        p_value = None
        if labels and not (labels.weighted or model.summary.clustered or model.settings.folds):
            right, wrong = labels.counts[0].sum(), labels.counts[1].sum()
            commonest = support.max() / support.sum()
            p_value = finite(special.betainc(right, wrong + 1, commonest)) if right else 1.0
        return self._idle(model, support)._replace(p_value=p_value)

    def _idle(self, model: ModelEvidence, support: Floats) -> Baseline:
        """Always the commonest or cheapest class and, as a score, always the classes' shares."""
        labels, shares = model.labels, support / support.sum()
        answer = commonest = len(support) - 1 - int(support[::-1].argmax())
        if labels and model.about(COST):
            price = labels.statistic(COST)
            answers = (commonest, 1 - commonest)
            answer = min(answers, key=lambda code: float(price(_always(code, support))))
        values = {}
        for metric in model.offered:
            if isinstance(metric, RankMetric):
                values[metric.name] = metric.chance(shares) if np.count_nonzero(shares) > 1 else nan
            elif isinstance(metric, LabelMetric) and labels:
                values[metric.name] = float(labels.statistic(metric)(_always(answer, support)))
            elif isinstance(metric, ProbabilityLoss) and model.ranks:
                values[metric.name] = _loss_of_shares(metric, shares, model.ranks.ranks)
        return Baseline(f"always predicting {model.summary.labels[answer]!r}", values)

    def detailed(
        self, result: Evaluation, model: ModelEvidence, options: Options, kept: KeptRows | None
    ) -> Evaluation:
        return replace(
            result,
            labels=model.summary.labels,
            cells=model.labels.cells if model.labels else None,
            classes=_classes(model),
            confused_pairs=_confused_pairs(model.labels) if model.labels else (),
            curves=curves(model),
            calibration=calibration(self, kept, options) if kept and model.losses else None,
        )

    def worst_rows(
        self, worst: Rows, threshold: float | None, options: Options
    ) -> Iterator[tuple[int, Label | None, Label, float]]:
        (model,), labels, predicted = worst.models, worst.labels, self.predicted(worst, threshold)
        for at, loss in enumerate(self.row_losses(worst, model).tolist()):
            if predicted is not None and predicted[at] == worst.truth[at]:
                continue
            if predicted is None or len(model.scores) == 1:
                yield at, labels[worst.truth[at]], float(model.scores[labels[0]][at]), loss
            else:
                yield at, labels[worst.truth[at]], labels[predicted[at]], loss

    def row_measure(self, rows: Rows, threshold: float | None, options: Options) -> RowMeasure:
        if (predicted := self.predicted(rows, threshold)) is None:
            raise InputError(
                Message(
                    "{--find-weak} needs predicted classes. Add {--threshold} for these scores."
                )
            )
        wrong = np.asarray(predicted != rows.truth)
        return RowMeasure("error rate", wrong.astype(np.float64), wrong)

    def write_measure(self, result: Evaluation, value: float) -> str:
        return SHARE.number(value)


def class_support(model: ModelEvidence) -> Floats:
    known = model.labels or model.ranks
    assert known is not None
    return known.support


def is_imbalanced(model: ModelEvidence) -> bool:
    support = class_support(model)
    present = support[support > 0]
    return bool(present.min() < _RARE * present.mean())


def _always(code: int, support: Floats) -> Floats:
    """TP, FN and FP of each class, for always predicting one of them."""
    counts = np.stack([np.zeros_like(support), support, np.zeros_like(support)])
    counts[1, code] = 0
    counts[0, code], counts[2, code] = support[code], counts[1].sum()
    return counts


def _loss_of_shares(metric: Metric, shares: Floats, scored: Iterable[int]) -> float:
    """One row stands for each class, and is given the classes' shares as its probabilities."""
    assert metric.formula is not None
    present = np.flatnonzero(shares)
    rows = Probabilities(present, {code: np.full(len(present), shares[code]) for code in scored})
    sums = {name: shares[present] @ per_row(rows) for name, per_row in metric.row_sums.items()}
    # With one class nothing is lost, though a clipped logarithm leaves a trace.
    return round(float(metric.formula(Terms({**sums, "n": 1}))), 15)


def _classes(model: ModelEvidence) -> tuple[ClassResult, ...]:
    by_class: list[dict[str, Estimate]] = [{} for _ in model.summary.labels]
    for metric in model.metrics.values():
        if metric.per_class and Shown.CLASSES in metric.shown and (evidence := model.about(metric)):
            for code, estimate in evidence.class_estimates(metric).items():
                by_class[code][metric.name] = estimate
    return tuple(map(ClassResult, model.summary.labels, class_support(model).tolist(), by_class))


def _confused_pairs(labels: LabelEvidence) -> tuple[ConfusedPair, ...]:
    cells, names = labels.cells, labels.summary.labels
    wrong = np.flatnonzero(cells.actual != cells.predicted)
    return tuple(
        ConfusedPair(
            names[cells.actual[cell]],
            names[cells.predicted[cell]],
            float(cells.weight[cell]),
            float(cells.weight[cell] / labels.support[cells.actual[cell]]),
        )
        for cell in wrong[np.argsort(-cells.weight[wrong], kind="stable")[:_MOST_CONFUSED_PAIRS]]
    )
