"""A predicted number for each row, or bounds on it, or both."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import ClassVar

import numpy as np

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.numbers import SHARE, plain
from assay.base.text import listing
from assay.catalogue.bounds_metrics import COVERAGE, INTERVAL_SCORE, INTERVAL_WIDTH
from assay.catalogue.error_metrics import BIAS, MAE, R2, RMSE
from assay.catalogue.metric import (
    CalibrationMetric,
    ErrorMetric,
    LabelMetric,
    Metric,
    ProbabilityLoss,
    RankMetric,
    TruthSpread,
)
from assay.catalogue.registry import row_sums
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation, written
from assay.results.records import Bin, ErrorShare
from assay.statistics.model import ModelEvidence
from assay.summaries.losses import Residuals
from assay.summaries.parts import Errors, ModelSummary
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summarise import Design, Tallier
from assay.summaries.summary import Summary
from assay.tables import BOUNDS, Columns, Meaning, Request, Roles, Survey, not_a_number
from assay.tasks import bounds
from assay.tasks.task import WORST_SHARE, Baseline, KeptRows, RowMeasure, Task

_MOST_BINS, _ROWS_IN_A_BIN = 8, 30
_MISSED = "share outside the bounds"
_OF_ERRORS, _OF_BOUNDS = (RMSE, MAE, R2, BIAS), (COVERAGE, INTERVAL_WIDTH, INTERVAL_SCORE)
_NEEDS_BOUNDS = Message(
    "a lower and an upper bound in every row. Name them with {--lower} and {--upper}"
)


class Regression(Task):
    name = title = "regression"
    noun = "numbers"
    roles = Roles(numeric=True, further=BOUNDS)
    implied_by = ("lower", "upper", "level")
    options = (*Task.options, *implied_by)
    parts = ("errors", "bounds", "covered")
    needs: ClassVar[Mapping[str, str]] = {
        "errors": Message("a predicted number beside the bounds. Name its column with {--pred}"),
        "bounds": _NEEDS_BOUNDS,
        "covered": _NEEDS_BOUNDS,
    }
    usual_metric, plainest = RMSE, (MAE,)
    overview, workings = "typical error", "errors"
    sections = ("subgroups", "segments", "bounds", "residuals", "worst rows")
    figures = ("predicted", "bounds")

    def interpret(self, survey: Survey, columns: Columns, request: Request) -> Meaning:
        truth, notes = survey.truth, list[str]()
        if request.positive is not None:
            raise InputError(
                Message("{--positive} names a class, and regression has none. Leave it out.")
            )
        if not truth.numeric:
            fault = not_a_number(truth.first_text) if truth.first_text else ""
            raise InputError(f"{fault} Bounds are of numbers, so the truth must be numbers too.")
        for model, read in zip(survey.models, columns.models, strict=True):
            if read.further and not model.further:
                notes.append(
                    f"Did not use {listing(each.column for each in read.further)} as bounds: some "
                    + Message(
                        "are blank or out of order. To see which, pass {--lower} and {--upper}."
                    )
                )
            names = listing(score.name for score in model.scores)
            if model.scores and (model.pred is None or not columns.scores_found):
                raise InputError(
                    f"{names} would be scores for classes, but {truth.name!r} holds quantities. "
                    + Message("Name the predicted quantity with {--pred COLUMN}.")
                )
            if model.scores:
                notes.append(f"Did not use {names}: regression has no scores.")
        if request.task is None and truth.whole and survey.models[0].pred:
            notes.append(
                f"Read the whole numbers in {truth.name!r} as quantities; "
                + Message("for classes, pass {--task multiclass}.")
            )
        return replace(super().interpret(survey, columns, request), notes=tuple(notes))

    def described(self, labels: Sequence[Label]) -> str:
        return "numbers, for regression"

    def tallies(self, tallier: Tallier, model: Predictions) -> ModelSummary:
        errors = {} if model.pred is None else {"errors": self._errors(tallier, model)}
        return {**errors, **(bounds.tallies(tallier, model) if model.further else {})}

    def _errors(self, tallier: Tallier, model: Predictions) -> Errors:
        rows = _residuals(tallier.rows, model)
        actual = rows.actual
        with np.errstate(all="ignore"):
            centre = float(np.average(actual, weights=tallier.rows.weights)) if len(actual) else 0.0
            offset = actual - centre
            sums = {**row_sums("errors", rows), "offset": offset, "offset_squared": offset * offset}
        extent = (float(actual.min(initial=inf)), float(actual.max(initial=-inf)))
        largest, sizes = float(rows.size.max(initial=0)), tallier.ranks(rows.size)
        return Errors(tallier.sums(sums), centre, extent, largest, sizes)

    def row_losses(self, rows: Rows, model: Predictions) -> Floats:
        return _residuals(rows, model).size

    def ranked_columns(self, rows: Rows) -> int:
        return sum(model.pred is not None for model in rows.models)

    def evidence(self, summary: Summary, options: Options, model: int = 0) -> ModelEvidence:
        if options.level is not None and "bounds" not in summary.models[model]:
            raise InputError(Message("{--level} needs ") + _NEEDS_BOUNDS + ".")
        return super().evidence(summary, options, model)

    def leading(
        self, model: ModelEvidence, options: Options, required: list[Metric]
    ) -> list[Metric]:
        if _bounds_lead(options, model.errors is not None):
            return [*required, *_OF_BOUNDS, RMSE]
        return [*required, *_OF_ERRORS]

    def compared_by(self, model: ModelEvidence, options: Options, first: Metric) -> list[Metric]:
        if not _bounds_lead(options, model.errors is not None):
            return []
        # Without a level, wider bounds would win by coverage and narrower ones by width.
        if options.level is None and model.errors is None:
            raise InputError(
                Message(
                    "Bounds are compared by their interval score, which needs {--level}. Give "
                    "that, or choose another {--metric}."
                )
            )
        return [INTERVAL_SCORE]

    def findings_in(
        self, result: Evaluation, model: ModelEvidence, options: Options
    ) -> Iterator[Finding]:
        return bounds.findings(result, model, options) if model.about(COVERAGE) else iter(())

    def misfit(self, metric: Metric, labels: Sequence[Label]) -> Finding | None:
        if not isinstance(metric, LabelMetric | RankMetric | ProbabilityLoss | CalibrationMetric):
            return None
        return Finding(
            "class-metric-on-numbers",
            f"{metric.name} counts right and wrong classes, but these are numbers. "
            + Message("Use RMSE, MAE or R2, or {--task multiclass} if they are codes."),
            about="requirement",
        )

    def baseline(self, model: ModelEvidence, kept: KeptRows | None) -> Baseline:
        point = self._at_mean(model, kept) if model.errors else Baseline("", {})
        level = model.settings.constants.get("level")
        if not (kept and model.about(COVERAGE)) or (level is None and model.errors):
            return point
        level = level or model.needed_for(COVERAGE).value(COVERAGE)
        ends = bounds.fixed_range(kept.sample, level)
        flat = {
            each.option: np.full(len(kept.sample), end)
            for each, end in zip(BOUNDS, ends, strict=True)
        }
        values = self._values(model, kept, Predictions(None, further=flat))
        between = f"the range {plain(ends[0], 4)} to {plain(ends[1], 4)}"
        said = (
            f"{point.description}, and {between}"
            if model.errors
            else f"always predicting {between}"
        )
        return Baseline(said, {**point.values, **values})

    def _values(self, model: ModelEvidence, kept: KeptRows, flat: Predictions) -> dict[str, float]:
        rows = replace(kept.sample, models=(flat,), clusters=None)
        summary = self.summarise(rows, Design(), bits=0)
        idle = replace(model, summary=summary, model=0, compared={})
        return {each.name: idle.needed_for(each).value(each) for each in idle.offered}

    def _at_mean(self, model: ModelEvidence, kept: KeptRows | None) -> Baseline:
        assert model.errors is not None
        low, high = model.errors.errors.truth_range
        mean = float(np.clip(model.errors.errors.centre, low, high))
        values = {}
        if kept and kept.complete:
            values = self._values(model, kept, Predictions(np.full(len(kept.sample), mean)))
        spread = TruthSpread(model.errors.variance(), max(high - mean, mean - low))
        for metric in model.offered:
            if isinstance(metric, ErrorMetric) and metric.at_mean:
                values[metric.name] = metric.at_mean(spread)
        return Baseline(f"always predicting the mean, {plain(mean, 4)}", values)

    def detailed(
        self, result: Evaluation, model: ModelEvidence, options: Options, kept: KeptRows | None
    ) -> Evaluation:
        assert kept is not None
        (own,) = kept.sample.models
        if model.about(COVERAGE):
            middle = bounds.bounded(kept.sample, own).middle
            bins = self._by_prediction(kept, replace(own, pred=None), middle, COVERAGE, options)
            result = replace(result, level=options.level, coverage_by_prediction=bins)
        if model.errors is None:
            return result
        predicted, options = _residuals(kept.sample, own).predicted, replace(options, level=None)
        bins = self._by_prediction(kept, Predictions(own.pred), predicted, BIAS, options)
        total = float(model.errors.totals["squared_error"])
        share = _error_share(kept.worst, total, model.summary.rows) if 0 < total < inf else None
        return replace(result, bias_by_prediction=bins, error_share=share)

    def _by_prediction(
        self, kept: KeptRows, model: Predictions, by: Floats, metric: Metric, options: Options
    ) -> tuple[Bin, ...]:
        count = int(np.clip(len(by) // _ROWS_IN_A_BIN, 1, _MOST_BINS))
        edges = np.unique(np.quantile(by, np.arange(1, count) / count))
        rows = replace(kept.sample, models=(model,))
        return tuple(self.bins(rows, by, edges, metric, options, kept.design))

    def worst_rows(
        self, worst: Rows, threshold: float | None, options: Options
    ) -> Iterator[tuple[int, Label | None, Label, float]]:
        rows = _residuals(worst, worst.models[0])
        for at in np.flatnonzero(rows.predicted != rows.actual).tolist():
            yield at, float(rows.actual[at]), float(rows.predicted[at]), float(rows.size[at])

    def row_measure(self, rows: Rows, threshold: float | None, options: Options) -> RowMeasure:
        if _bounds_lead(options, rows.models[0].pred is not None):
            missed = bounds.bounded(rows, rows.models[0]).outside > 0
            return RowMeasure(_MISSED, missed.astype(np.float64), missed)
        sizes = self.row_losses(rows, rows.models[0])
        # Counting the largest errors, not adding them up, keeps the test exact for any tails.
        return RowMeasure("mean absolute error", sizes, sizes > np.quantile(sizes, 1 - WORST_SHARE))

    def write_measure(self, result: Evaluation, value: float) -> str:
        of_bounds = any(each.measure == _MISSED for each in result.weak_segments or ())
        return SHARE.number(value) if of_bounds else super().write_measure(result, value)

    def main_figures(self, result: Evaluation) -> tuple[str, ...]:
        return ("bounds",) if COVERAGE.name in result.leading else self.figures

    def headline(self, result: Evaluation) -> str:
        if COVERAGE.name in result.leading:
            return bounds.headline(result)
        if result[MAE.name].value is None:
            return "The errors are too large to measure."
        name = MAE.name if result[result.measure].value is None else result.measure
        if name == MAE.name:
            return f"Predictions are off by {written(result, name)} on average."
        if name == RMSE.name:
            return f"Predictions are off by {written(result, name)}, counting large errors extra."
        return f"The predictions' {result.catalogue[name].in_sentence} is {written(result, name)}."


REGRESSION = Regression()


def _bounds_lead(options: Options, has_prediction: bool) -> bool:
    """Bounds that nobody asked for are measured, but the prediction beside them leads."""
    return options.lower is not None or options.level is not None or not has_prediction


def _residuals(rows: Rows, model: Predictions) -> Residuals:
    """With no prediction, those of the nearest number within the bounds."""
    if model.pred is None:
        return Residuals(rows.truth, bounds.bounded(rows, model).nearest)
    return Residuals(rows.truth, model.pred)


def _error_share(worst: Rows, total: float, rows: int) -> ErrorShare:
    count = min(len(worst), max(rows // 10, 1))
    squared = _residuals(worst, worst.models[0]).size ** 2
    squared = squared if worst.weights is None else squared * worst.weights
    return ErrorShare(count, min(float(squared[:count].sum() / total), 1.0))
