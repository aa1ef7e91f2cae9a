"""Several classes, one for each row, none of which is the positive one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.text import listing
from assay.catalogue.calibration_metrics import CALIBRATION_ERROR
from assay.catalogue.label_metrics import (
    ACCURACY,
    BALANCED_ACCURACY,
    F1_MACRO,
    MCC,
    PRECISION_MACRO,
    RECALL_MACRO,
)
from assay.catalogue.metric import Metric
from assay.catalogue.score_metrics import ROC_AUC_OVR
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation, written
from assay.statistics.model import ModelEvidence
from assay.statistics.reliability.binned import bin_of
from assay.summaries.parts import ModelSummary
from assay.summaries.rows import Predictions, places
from assay.summaries.summarise import Tallier
from assay.summaries.summary import Summary
from assay.tables import ClassColumns, Meaning
from assay.tasks.binary import BINARY
from assay.tasks.classification import Classification, is_imbalanced
from assay.tasks.task import Task


class Multiclass(Classification):
    name, title = "multiclass", "several classes"
    overview, workings = "class rates", "class counts"
    sections = ("matrix", "classes", "subgroups", "segments", "scores", "mistakes")
    by_worse_error: ClassVar = {
        "misses": (RECALL_MACRO, PRECISION_MACRO, F1_MACRO),
        "false-alarms": (PRECISION_MACRO, RECALL_MACRO, F1_MACRO),
        "both": (F1_MACRO, PRECISION_MACRO, RECALL_MACRO),
    }

    def meaning_of(self, classes: ClassColumns) -> Meaning:
        request, truth = classes.request, classes.survey.truth
        if request.positive is not None:
            raise InputError(
                Message(
                    "{--positive} is for two classes, but this task has {all}. Leave it out: each "
                    "class gets its own metrics, and a requirement can name one, as in "
                    "recall[CLASS].",
                    all=listing(classes.labels),
                )
            )
        numeric = truth.numeric and all(pred.numeric for pred in classes.preds)
        if request.task is None and numeric and not any(classes.scores):
            classes.notes.append(
                f"Read the numbers in {truth.name!r} as {len(classes.labels):,} classes; "
                + Message("for quantities, pass {--task regression}.")
            )
        if request.task is None and _look_like_sets(classes.labels):
            classes.notes.append(
                f"Read each combination in {truth.name!r} as one class; "
                + Message("to judge its labels one by one, pass {--task multilabel}.")
            )
        return classes.meaning(self.name, classes.labels)

    def _scored(self, model: Predictions, labels: Sequence[Label]) -> Predictions:
        """With no predicted class, the one with the highest score is that."""
        if model.pred is not None:
            return model
        scored = [label for label in labels if label in model.scores]
        top = np.argmax([model.scores[label] for label in scored], axis=0)
        return replace(model, pred=places(scored, labels)[top])

    def tallies(self, tallier: Tallier, model: Predictions) -> ModelSummary:
        parts, rows = super().tallies(tallier, model), tallier.rows
        if not model.probabilities:
            return parts
        highest, missed = np.full(len(rows), -1.0), np.ones(len(rows), np.bool_)
        for code, scores in sorted(rows.probabilities(model).by_class.items()):
            missed ^= (scores > highest) & (missed ^ (rows.truth != code))
            np.maximum(highest, scores, out=highest)
        keys = {"bin": bin_of(highest).astype(np.int8), "missed": missed.view(np.int8)}
        return {**parts, "confidence": tallier.sums({"said": highest}, **keys)}

    def metrics(self, summary: Summary, options: Options) -> dict[str, Metric]:
        of_highest = replace(CALIBRATION_ERROR, reads="confidence")
        return super().metrics(summary, options) | {of_highest.name: of_highest}

    def judged_as(self, labels: Sequence[Label]) -> Task:
        return BINARY if len(labels) == 2 else self

    def described(self, labels: Sequence[Label]) -> str:
        return f"{len(labels)} classes" if labels else self.noun

    def _suiting(self, model: ModelEvidence) -> list[Metric]:
        usual = [ACCURACY, F1_MACRO, MCC, ROC_AUC_OVR]
        return [BALANCED_ACCURACY, *usual] if is_imbalanced(model) else usual

    def compared_by(self, model: ModelEvidence, options: Options, first: Metric) -> list[Metric]:
        metrics = super().compared_by(model, options, first)
        return [*metrics, BALANCED_ACCURACY] if is_imbalanced(model) else metrics

    def headline(self, result: Evaluation) -> str:
        right = written(result, ACCURACY.name)
        return f"The model picks the right one of {len(result.labels)} classes {right} of the time."

    def is_redundant(self, metric: Metric) -> bool:
        """With one class a row, a micro average is accuracy."""
        return metric.averaging == "micro"


MULTICLASS = Multiclass()


def _look_like_sets(labels: Sequence[Label]) -> bool:
    """Whether some classes are made of others, as 'a|b' is, or are lists of several."""
    texts = {label for label in labels if isinstance(label, str)}
    split = (re.split(r"\s*[|;,]\s*", text) for text in texts)
    if any(parts[1:] and texts.issuperset(parts) for parts in split):
        return True
    return any(re.match(r"""\[['"].*['"], ?['"]""", text) for text in texts)
