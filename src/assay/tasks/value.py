"""A number for each row, with no truth beside it: right or wrong, a grade, a latency, a loss."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from assay.base.arrays import Floats
from assay.base.findings import Finding
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.numbers import counted
from assay.catalogue.formula import n, term
from assay.catalogue.metric import Metric, PassRate, Proportion
from assay.catalogue.registry import row_sums
from assay.catalogue.selectors import Requirement, check_target, named_metrics, parse_requirement
from assay.catalogue.value_metrics import MEAN, PASS_AT
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation, notation, written
from assay.statistics.model import ModelEvidence
from assay.summaries.parts import ModelSummary
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summarise import Tallier
from assay.summaries.summary import Summary
from assay.tables import Columns, Meaning, Request, Roles, Survey, is_better_lower
from assay.tasks import tries
from assay.tasks.task import WORST_ROWS, KeptRows, RowMeasure, Task, among_worst

# Where every value is 0 or 1 the mean is a proportion, and is bounded as one.
_SHARE_OF_ONES = Proportion(
    MEAN.name,
    MEAN.title,
    answers="What share of the rows have the value 1?",
    use_when=MEAN.use_when,
    reads="ones",
    formula=term("tp", "number of 1s") / n,
    shown=MEAN.shown,
    moves_with_base_rate=False,
    measures_skill=True,
)
_GIVEN = "the value that was given to beat"
# A mean this large, held to a target under 1, is likely in percent where the target is not.
_LIKE_PERCENT = 10


class Value(Task):
    name, title, noun = "value", "a value for each row", "values"
    roles = Roles(output="value", truth=False, numeric=True, tries=True)
    options = ("value", "better", "baseline")
    parts = ("values",)
    needs = tries.NEEDS
    usual_metric = MEAN
    reversible = True
    sections = ("tries", "values", "subgroups", "segments", "worst rows")
    workings = "values"
    figures = ("pass_at_k", "values")

    def completed(self, request: Request) -> Request:
        names = [request.value] if isinstance(request.value, str) else request.value
        costs = isinstance(names, list | tuple) and len(names) and all(map(_names_a_cost, names))
        if request.better is None and costs:
            request = replace(request, better="lower", better_by_name=True)
        if not tries.any_named(named_metrics(request.metric, request.require)):
            return request
        # Other ids are read too, as for a verdict, since one of them may be the real question.
        cluster = request.id if request.cluster is None else request.cluster
        return replace(request, cluster=cluster, kept=True)

    def interpret(self, survey: Survey, columns: Columns, request: Request) -> Meaning:
        meaning = super().interpret(survey, columns, request)
        note = Message(
            "Took lower values to be better, by their name. If not, pass {--better higher}."
        )
        return replace(meaning, notes=(note,)) if request.better_by_name else meaning

    def tallies(self, tallier: Tallier, model: Predictions) -> ModelSummary:
        values = _values(model)
        parts = {"values": tallier.sums(row_sums("values", values))}
        is_zero = values == 0
        if (is_zero | (values == 1)).all():
            parts["ones"] = tallier.share(missed=is_zero)
            return {**parts, **tries.tallies(tallier, values)}
        return parts

    def row_losses(self, rows: Rows, model: Predictions) -> Floats:
        return _values(model)

    def metrics(self, summary: Summary, options: Options) -> dict[str, Metric]:
        metrics = super().metrics(summary, options) | {PASS_AT.name: tries.pass_rate(summary)}
        if _all_zeros(summary) and not any(text.strip().endswith("%") for text in options.require):
            # Zeros show neither a spread nor a scale, so an unseen value is taken to be 1.
            metrics[MEAN.name] = replace(
                _SHARE_OF_ONES, answers=MEAN.answers, range=MEAN.range, unit=MEAN.unit
            )
        elif _ones_and_zeros(summary) and not _beyond_shares(options):
            metrics[MEAN.name] = _SHARE_OF_ONES
        if options.better == "lower":
            return {name: replace(metric, better="lower") for name, metric in metrics.items()}
        return metrics

    def findings(self, model: ModelEvidence, options: Options) -> Iterator[Finding]:
        if _ones_and_zeros(model.summary) and (asked := _beyond_shares(options)):
            hint = f"For a share, write {asked.target:g}%. " if 1 <= asked.target < 100 else ""
            yield Finding(
                "scale-unseen",
                f"Every value is 0 or 1, so no such rows could miss {asked.text}. {hint}"
                + Message(
                    "If these are counts or amounts, and one far above 1 is not to be expected, "
                    "pass {--accept scale-unseen}."
                ),
                about="requirement",
                doubt="values of 0 and 1 alone do not show how large one can be",
                shakes=True,
            )
        elif _all_zeros(model.summary):
            message = "Every value is 0, so the bounds take it that a value is either 0 or 1."
            caution = "It holds only if no value can be above 1."
            yield Finding("scale-unseen", message, "note", about="rows", caution=caution)

    def findings_in(
        self, result: Evaluation, model: ModelEvidence, options: Options
    ) -> Iterator[Finding]:
        yield from _off_scale(result)
        yield from tries.findings(result, model)

    def compared_by(self, model: ModelEvidence, options: Options, first: Metric) -> list[Metric]:
        return [first] if isinstance(first, PassRate) else []

    def detailed(
        self, result: Evaluation, model: ModelEvidence, options: Options, kept: KeptRows | None
    ) -> Evaluation:
        result = tries.detailed(result, model)
        if options.baseline is None:
            return result
        mean = model.metrics[MEAN.name]
        check_target(f"baseline {options.baseline:g}", mean, options.baseline)
        return replace(result, baseline={MEAN.name: options.baseline}, baseline_description=_GIVEN)

    def worst_rows(
        self, worst: Rows, threshold: float | None, options: Options
    ) -> Iterator[tuple[int, Label | None, Label, float]]:
        values, losses = _values(worst.models[0]), _losses(worst, options)
        best = losses.min() if worst.weights is None else losses[worst.weights > 0].min()
        for at in np.argsort(-losses, kind="stable")[:WORST_ROWS].tolist():
            if losses[at] > best:
                yield at, None, float(values[at]), float(losses[at])

    def row_measure(self, rows: Rows, threshold: float | None, options: Options) -> RowMeasure:
        wrong, lower = among_worst(_losses(rows, options)), options.better == "lower"
        return RowMeasure("mean", _values(rows.models[0]), wrong, higher_is_worse=lower)

    def headline(self, result: Evaluation) -> str:
        column, first = result.origin.columns["value"], result.catalogue[result.leading[0]]
        if isinstance(first, PassRate):
            return (
                f"Given {counted(first.argument or 1, 'try')}, {written(result, first.name)} of "
                f"the questions get a 1 in {column!r}."
            )
        return f"{column!r} is {written(result, MEAN.name)} on average."

    def write_measure(self, result: Evaluation, value: float) -> str:
        return notation(result, MEAN.name).number(value)


VALUE = Value()


def _ones_and_zeros(summary: Summary) -> bool:
    return all("ones" in model for model in summary.models)


def _all_zeros(summary: Summary) -> bool:
    return _ones_and_zeros(summary) and all(m["ones"].keys["pred"].all() for m in summary.models)


def _beyond_shares(options: Options) -> Requirement | None:
    """A requirement that every share meets, and so must be about counts or amounts."""
    for each in map(parse_requirement, options.require):
        plain = each.metric is MEAN and not each.text.endswith("%")
        if plain and each.met_by(0) and each.met_by(1):
            return each
    return None


def _names_a_cost(name: object) -> bool:
    return isinstance(name, str) and is_better_lower(name)


def _off_scale(result: Evaluation) -> Iterator[Finding]:
    """A target that is a share, for values that run to 100."""
    mean, rows = float(result[MEAN.name]), result.scored_rows
    values = np.asarray(rows.predicted if rows else mean)
    in_percent = mean > _LIKE_PERCENT and values.min() >= 0 and values.max() <= 100
    needs = [
        each
        for each in result.requirements
        if each.metric == MEAN.name and 0 < each.target < min(mean, 1) and mean > 1
        if in_percent or each.requirement.endswith("%")
    ]
    if needs:
        need, average = needs[0], written(result, MEAN.name)
        yield Finding(
            "target-off-scale",
            f"{need.requirement} sets a target of {need.target:g}, but the values average "
            f"{average}. If they run to 100, write {100 * need.target:g} with no percent sign.",
            about="requirement",
            doubt="the target seems to be on another scale than the values",
            shakes=tuple(each.requirement for each in needs),
        )


def _values(model: Predictions) -> Floats:
    return np.asarray(model.pred, np.float64)


def _losses(rows: Rows, options: Options) -> Floats:
    """The values, turned so that more is worse."""
    values = _values(rows.models[0])
    return values if options.better == "lower" else 0 - values
