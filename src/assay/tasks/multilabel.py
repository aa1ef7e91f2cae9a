"""A set of labels for each row: tags, topics, findings, the objects in a picture."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.findings import ASKS_TOO_LITTLE, Finding
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.numbers import SHARE, count, counted, plain
from assay.base.text import label_text, listing, some_of
from assay.catalogue.formula import Terms
from assay.catalogue.label_metrics import (
    F1,
    F1_MACRO,
    F1_MICRO,
    PRECISION,
    PRECISION_MICRO,
    RECALL,
    RECALL_MICRO,
)
from assay.catalogue.metric import Gap, LabelMetric, Metric, RankMetric
from assay.catalogue.registry import row_sums
from assay.catalogue.score_metrics import AVERAGE_PRECISION, ROC_AUC, ROC_AUC_OVR
from assay.catalogue.set_metrics import (
    F1_SAMPLES,
    HAMMING_LOSS,
    shared_with_classes,
)
from assay.options.declaration import AUTO
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation, notation, written
from assay.results.records import ClassResult
from assay.statistics.estimate import Estimate
from assay.statistics.label_scores import LabelScoreEvidence
from assay.statistics.label_sets import SetEvidence
from assay.statistics.model import NEEDS_THRESHOLD, ModelEvidence
from assay.summaries.grouping import sum_by_key
from assay.summaries.label_counts import LabelCounts, SetSizes, cells_of
from assay.summaries.parts import ClassRanks, ModelSummary
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summarise import Design, Tallier
from assay.summaries.summary import Summary
from assay.summaries.units import BUCKET_BITS, MOST_UNITS, UNFOLDED
from assay.tables import (
    Columns,
    LabelSets,
    Meaning,
    Output,
    Reading,
    Request,
    Roles,
    SetPair,
    Survey,
    meaning_of_sets,
)
from assay.tasks.binary import DEFAULT_THRESHOLD
from assay.tasks.curves import curves_of
from assay.tasks.task import Baseline, KeptRows, RowMeasure, Task

_SHARED = {metric.name: metric for metric in shared_with_classes()}
_MOST_LISTED = 12


class Multilabel(Task):
    name, title, noun = "multilabel", "several labels a row", "sets of labels"
    class_noun = "label"
    roles = Roles(sets=True)
    options = (*Task.options, "logits", "labels")
    parts = ("by row", "exact", "by label", "label ranks")
    needs: ClassVar = {
        **dict.fromkeys(("by row", "exact", "by label"), NEEDS_THRESHOLD),
        "label ranks": Message("a score for each label. Name them with {--score}"),
    }
    usual_metric = _SHARED[F1_MICRO.name]
    overview, workings = "label rates", "label counts"
    sections = ("labels", "scores", "subgroups", "segments", "wrong labels")
    figures = ("labels", "roc")

    def interpret(self, survey: Survey, columns: Columns, request: Request) -> Meaning:
        if columns.truth_sets is None:
            raise InputError("These rows were not read as sets of labels. Summarise them again.")
        if request.threshold == AUTO:
            raise InputError(
                Message(
                    "{--threshold auto} is for two classes. Give one number for all the labels, "
                    "or apply your own thresholds and name the result with {--pred}."
                )
            )
        threshold = request.threshold if isinstance(request.threshold, float) else None
        return meaning_of_sets(self.name, survey, columns, threshold, DEFAULT_THRESHOLD)

    def predictions(self, output: Output, reading: Reading, meaning: Meaning) -> Predictions:
        sets, cut = output.sets, reading.threshold
        assert sets is not None
        scores = {label: output.scores[name] for name, label in reading.score_classes.items()}
        if cut is not None:
            flagged = np.stack([each >= cut for each in scores.values()], axis=1)
            sets = SetPair(sets.truth, LabelSets.of_matrix(tuple(scores), flagged), cut)
        return Predictions(None, scores, reading.probabilities, sets=sets.under(meaning.labels))

    def summarise(
        self, rows: Rows, design: Design, bits: int = UNFOLDED, entries: int | None = None
    ) -> Summary:
        """A row adds an entry for each of its labels, so rows are pooled as soon as in a stream."""
        pooled = len(rows) > MOST_UNITS and rows.clusters is None and not design.by_unit
        return super().summarise(rows, design, min(bits, BUCKET_BITS) if pooled else bits, entries)

    def tallies(self, tallier: Tallier, model: Predictions) -> ModelSummary:
        rows, sets = tallier.rows, _sets(model)
        parts: dict[str, Any] = {}
        if sets.pred is not None:
            sizes = SetSizes.of(sets)
            empty = {"no_label": (sizes.actual + sizes.predicted == 0) * 1.0}
            parts["by row"] = tallier.sums(row_sums("by row", sizes) | empty).grouped()
            parts["exact"] = tallier.counts(wrong=(sizes.wrong > 0).view(np.int8))
            weight = 1.0 if rows.weights is None or tallier.design.counts else rows.weights
            numbers = {"actual": sizes.actual, "predicted": sizes.predicted}
            numbers["either"] = sizes.hits + sizes.wrong
            each = tallier.sums({name: weight * x * x for name, x in numbers.items()})
            parts["by label"] = LabelCounts(each.grouped(), cells_of(sets, each))
        if model.scores:
            absent = np.ones((len(rows.labels), len(rows)), np.int8)
            absent[sets.truth.codes, sets.truth.owners] = 0
            ranks = {
                label: tallier.ranks(model.scores[label], absent=absent[code])
                for code, label in enumerate(rows.labels)
                if label in model.scores
            }
            parts["label ranks"] = ClassRanks(ranks)
        return parts

    def row_losses(self, rows: Rows, model: Predictions) -> Floats:
        """How many labels are wrong; with scores alone, whether the highest one is."""
        if (sets := _sets(model)).pred is not None:
            return SetSizes.of(sets).wrong.astype(np.float64)
        top = np.argmax(list(model.scores.values()), axis=0)
        said = LabelSets(tuple(model.scores), np.ones(len(rows), np.int64), top)
        return (~SetPair(sets.truth, said.under(rows.labels)).matches.right).astype(np.float64)

    def ranked_columns(self, rows: Rows) -> int:
        return sum(len(model.scores) for model in rows.models)

    def metrics(self, summary: Summary, options: Options) -> dict[str, Metric]:
        return _SHARED | super().metrics(summary, options)

    def threshold(self, model: ModelEvidence, options: Options) -> None:
        """It was applied as the rows were read."""

    def leading(
        self, model: ModelEvidence, options: Options, required: list[Metric]
    ) -> list[Metric]:
        return [*required, F1_MICRO, F1_MACRO, PRECISION_MICRO, RECALL_MICRO, ROC_AUC_OVR]

    def compared_by(self, model: ModelEvidence, options: Options, first: Metric) -> list[Metric]:
        return [self.usual_metric, _SHARED[ROC_AUC_OVR.name]]

    def baseline(self, model: ModelEvidence, kept: KeptRows | None) -> Baseline:
        """The one set of labels that has the best micro F1, which is always the commonest few."""
        values = {m.name: 0.5 for m in model.offered if isinstance(m, RankMetric)}
        if (counts := _counts(model)) is None:
            return Baseline("giving every row the same scores", values)
        assert kept is not None
        support, weight, labels = counts.support, model.summary.weight, model.summary.labels
        order = np.argsort(-support, kind="stable")
        merit = np.cumsum(support[order]) / (support.sum() + weight * np.arange(1, len(order) + 1))
        chosen = order[: merit.argmax() + 1]
        said = np.isin(np.arange(len(labels)), chosen)
        alarms = (weight - support).clip(min=0)
        by_label = counts.terms(np.stack([support * said, support * ~said, alarms * said]))
        rows, truth = kept.sample, _sets(kept.sample.models[0]).truth
        hits = np.bincount(truth.owners.compress(said.take(truth.codes)), minlength=len(rows))
        most = (int(truth.sizes.max()) + 1, len(chosen) + 1)
        (actual, found), weights = sum_by_key((truth.sizes, hits), most, rows.weights)
        sizes = SetSizes(actual, np.full(len(actual), len(chosen)), found)
        for metric in model.offered:
            if metric.formula is not None and not isinstance(metric, Gap):
                sums = {name: weights @ each(sizes) for name, each in metric.row_sums.items()}
                terms = Terms({**sums, "n": weights.sum()}) if sums else by_label
                values[metric.name] = float(metric.formula(terms))
        description = f"always predicting {some_of([listing([labels[c]]) for c in chosen])}"
        if not kept.complete:
            description += f" (its averages over rows are from a sample of {count(len(rows))})"
        return Baseline(description, values)

    def detailed(
        self, result: Evaluation, model: ModelEvidence, options: Options, kept: KeptRows | None
    ) -> Evaluation:
        assert kept is not None
        labels, counts, scores = model.summary.labels, _counts(model), _scores(model)
        by_label: list[dict[str, Estimate]] = [{} for _ in labels]
        if counts:
            own = [cast("LabelMetric", _SHARED[each.name]) for each in (PRECISION, RECALL, F1)]
            by_label = counts.label_estimates(own)
        for metric in (ROC_AUC, AVERAGE_PRECISION) if scores else ():
            for code, estimates in enumerate(by_label):
                estimates[metric.name] = model.estimate(_SHARED[metric.name], code)
        ranked = scores.by_label if scores else {}
        # With scores alone, nothing is counted of a label that has none.
        support = dict(enumerate(counts.support)) if counts else {}
        support = support or {code: one.support[0] for code, one in ranked.items()}
        return replace(
            result,
            labels=labels,
            classes=tuple(
                ClassResult(labels[c], float(n), by_label[c]) for c, n in support.items()
            ),
            curves=curves_of([(labels[code], one.ranks[0], 0) for code, one in ranked.items()]),
            threshold=_sets(kept.worst.models[0]).threshold,
        )

    def findings_in(
        self, result: Evaluation, model: ModelEvidence, options: Options
    ) -> Iterator[Finding]:
        counts, scores = _counts(model), _scores(model)
        if scores:
            yield from _of_unscored_labels(result, scores, counts)
        if counts is None:
            return
        if not counts.support.all():
            yield _of_absent_labels(result, counts)
        sums, weight = model.parts["by row"].sums, model.summary.weight
        if empty := float(sums["no_label"].sum()):
            asked = any(
                result.catalogue[r.metric].averaging == "samples" for r in result.requirements
            )
            f1, numbers = result[F1_SAMPLES.name], notation(result, F1_SAMPLES.name)
            yield Finding(
                "empty-rows",
                f"{SHARE.number(empty / weight)} of the rows rightly get no label. Each scores 0 "
                "in the averages over rows, as in scikit-learn. Were that 1, F1 (samples) would be "
                f"{numbers.number(min(float(f1) + empty / weight, 1), f1)}.",
                "warning" if asked else "note",
            )
        silent, loss = counts.support.sum() / (weight * counts.width), result[HAMMING_LOSS.name]
        for need in (each for each in result.requirements if each.metric == HAMMING_LOSS.name):
            if need.operator.startswith("<") and silent <= need.target and not need.scope:
                yield Finding(
                    "accuracy-misleads",
                    "Predicting no label at all has a Hamming loss of "
                    f"{notation(result, need.metric).number(silent, loss)}, which meets "
                    f"{need.requirement} too. Require F1 or recall as well.",
                    caution="" if _requires_finding(result) else ASKS_TOO_LITTLE,
                )

    def worst_rows(
        self, worst: Rows, threshold: float | None, options: Options
    ) -> Iterator[tuple[int, Label | None, Label, float]]:
        if (sets := _sets(worst.models[0])).pred is not None:
            for at, wrong in enumerate(SetSizes.of(sets).wrong.tolist()):
                if wrong:
                    yield at, set_text(sets.truth.of_row(at)), set_text(sets.pred.of_row(at)), wrong

    def row_measure(self, rows: Rows, threshold: float | None, options: Options) -> RowMeasure:
        if _sets(rows.models[0]).pred is None:
            raise InputError(Message("{--find-weak} needs ") + NEEDS_THRESHOLD + ".")
        wrong = self.row_losses(rows, rows.models[0])
        return RowMeasure("number of wrong labels a row", wrong, wrong > wrong.mean())

    def write_measure(self, result: Evaluation, value: float) -> str:
        return plain(value, 2)

    def headline(self, result: Evaluation) -> str:
        if F1_MICRO.name not in result.metrics:
            area = written(result, ROC_AUC_OVR.name)
            return f"The scores rank the rows of a label with a ROC AUC of {area} on average."
        if result[PRECISION_MICRO.name].value is None:
            return "The model predicts no label for any row."
        if result[RECALL_MICRO.name].value is None:
            return "The model predicts labels, but no row has a true one."
        found, right = (written(result, each.name) for each in (RECALL_MICRO, PRECISION_MICRO))
        return (
            f"The model finds {found} of the true labels, and {right} of those it gives are right."
        )


MULTILABEL = Multilabel()


def set_text(labels: Sequence[Label]) -> str:
    return some_of(list(map(label_text, labels)), _MOST_LISTED) if labels else "(none)"


def _sets(model: Predictions) -> SetPair:
    assert model.sets is not None
    return model.sets


def _counts(model: ModelEvidence) -> SetEvidence | None:
    return cast("SetEvidence | None", model.about(MULTILABEL.usual_metric))


def _scores(model: ModelEvidence) -> LabelScoreEvidence | None:
    return cast("LabelScoreEvidence | None", model.about(_SHARED[ROC_AUC.name]))


def _requires_finding(result: Evaluation) -> bool:
    return any(need.metric != HAMMING_LOSS.name for need in result.requirements)


def _of_absent_labels(result: Evaluation, counts: SetEvidence) -> Finding:
    absent = [each.label for each in result.classes if not each.support]
    message = f"No row truly has {listing(absent)}, so the macro averages leave "
    message += "it out." if len(absent) == 1 else f"those {counted(len(absent), 'label')} out."
    if (f1 := result[F1_MACRO.name]).value is not None:
        every = notation(result, F1_MACRO.name).number(
            f1.value * (1 - len(absent) / counts.width), f1
        )
        message += f" With 0 for each, as in scikit-learn, F1 (macro) is {every}."
        if counts.absent_by_chance() and not counts.settings.published:
            message += " The lower bounds allow for labels that are absent by chance."
    predicted = counts.counts[:, counts.support == 0].any()
    return Finding("labels-absent", message, "warning" if predicted else "note")


def _of_unscored_labels(
    result: Evaluation, scores: LabelScoreEvidence, counts: SetEvidence | None
) -> Iterator[Finding]:
    unscored = [
        label
        for code, label in enumerate(result.labels)
        if code not in scores.by_label and (counts is None or counts.support[code])
    ]
    if unscored:
        yield Finding(
            "labels-unscored",
            f"There are no scores for {listing(unscored)}, which ROC AUC (macro) leaves out. "
            "Score every label that the truth has.",
            doubt="some true labels have no scores",
            shakes=tuple(
                r.requirement for r in result.requirements if r.metric == ROC_AUC_OVR.name
            ),
        )
