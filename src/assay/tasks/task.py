"""What a task declares: its columns, its summary, its metrics, its baseline and its report."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.numbers import plain
from assay.catalogue.metric import Metric, Shown
from assay.catalogue.registry import METRICS
from assay.catalogue.selectors import named_metrics
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation
from assay.results.records import Bin
from assay.statistics.evidence import Settings
from assay.statistics.model import ModelEvidence
from assay.summaries.parts import ModelSummary
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summarise import Design, Tallier
from assay.summaries.summary import Summary
from assay.summaries.units import UNFOLDED
from assay.tables import (
    Columns,
    Meaning,
    Output,
    Reading,
    Request,
    Roles,
    Source,
    Survey,
    Values,
    open_predictions,
)

WORST_ROWS = 10
# Where rows are not just right or wrong, this share of them counts against a segment.
WORST_SHARE = 0.2
_THIN_ROWS = 30


class Baseline(NamedTuple):
    """The do-nothing model in words, and its value by metric."""

    description: str
    values: Mapping[str, float]
    # The chance of doing as well as the model did, for one that is only this good.
    p_value: float | None = None


class KeptRows(NamedTuple):
    """One model's rows: all or an even sample, and the worst."""

    sample: Rows
    complete: bool
    worst: Rows
    design: Design


class RowMeasure(NamedTuple):
    """What weak segments are searched by. `wrong` marks the rows that count against a segment."""

    name: str
    values: Floats
    wrong: Bools
    among: Bools | None = None
    higher_is_worse: bool = True


def among_worst(losses: Floats) -> Bools:
    """About `WORST_SHARE` of the rows. The worst loss may itself be commoner, as a 0 often is."""
    bar = np.quantile(losses, 1 - WORST_SHARE)
    return np.asarray(losses > bar if bar < losses.max() else losses == bar)


class Task(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    # What it is given, as in "these predictions are classes".
    noun: ClassVar[str]
    # What its report calls a row, and a class.
    row_noun: ClassVar[str] = "row"
    class_noun: ClassVar[str] = "class"
    roles: ClassVar[Roles] = Roles()
    # Of the options that are `only_for` some tasks, those that it takes.
    options: ClassVar[tuple[str, ...]] = ("truth", "truth_file", "pred", "score", "threshold")
    # The options that ask for it, besides the one that names its own `output`.
    implied_by: ClassVar[tuple[str, ...]] = ()
    # The parts of its summary. It has every metric that `reads` one of them.
    parts: ClassVar[tuple[str, ...]]
    # For a part that some rows do not give, what it needs, as in "rmse needs ...".
    needs: ClassVar[Mapping[str, str]] = {}
    # The metric to name in an example, and to compare by when nothing suits better.
    usual_metric: ClassVar[Metric]
    # Where none is asked for, a metric that is easier to put in words than the one that leads.
    plainest: ClassVar[tuple[Metric, ...]] = ()
    # Whether an option can make the best rows the worst, so that both must be kept.
    reversible: ClassVar[bool] = False

    # Its report, in the names of `reports.layout`: what opens it, the sections that follow its
    # metrics, the table that opens its worked steps, and its figures, the main one first.
    overview: ClassVar[str | None] = None
    sections: ClassVar[tuple[str, ...]]
    workings: ClassVar[str | None] = None
    figures: ClassVar[tuple[str, ...]] = ()

    # Reading. Unless a task says otherwise, each model gives one number for each row.

    def recognises(self, data: Any, options: Options) -> bool:
        """Whether the data can be meant for no other task."""
        return False

    def completed(self, request: Request) -> Request:
        """With any option that follows from the others."""
        return request

    def open(self, data: Any, request: Request) -> Source:
        return open_predictions(data, request)

    def interpret(self, survey: Survey, columns: Columns, request: Request) -> Meaning:
        return Meaning(self.name, models=tuple(Reading(further=m.further) for m in survey.models))

    def column(self, values: Values, meaning: Meaning) -> Floats | Ints:
        assert values.numbers is not None
        return values.numbers

    def predictions(self, output: Output, reading: Reading, meaning: Meaning) -> Predictions:
        pred = None if output.pred is None else self.column(output.pred, meaning)
        return Predictions(pred, further=output.further, lists=output.lists)

    def judged_as(self, labels: Sequence[Label]) -> Task:
        """The task that judges rows which this one has read."""
        return self

    def described(self, labels: Sequence[Label]) -> str:
        return self.noun

    def check_options(
        self, options: Options, names: Iterable[str], labels: Sequence[Label]
    ) -> None:
        declared = Options.declared()
        for name in names:
            only_for = declared[name].only_for
            if only_for and name not in self.options and getattr(options, name) is not None:
                why = f" is for {only_for}, and these are {self.described(labels)}. Leave it out."
                raise InputError(Message.of(mention(name), why))

    # Summarising.

    @abstractmethod
    def tallies(self, tallier: Tallier, model: Predictions) -> ModelSummary: ...

    @abstractmethod
    def row_losses(self, rows: Rows, model: Predictions) -> Floats:
        """How wrong each row is, by which the worst are kept."""

    def has_sums(self, rows: Rows) -> bool:
        """Whether `tallies` calls `Tallier.sums`."""
        return True

    def ranked_columns(self, rows: Rows) -> int:
        """How often `tallies` calls `Tallier.ranks`, over all the models."""
        return 0

    def estimates_from_sample(self, meaning: Meaning) -> bool:
        """Whether a large sample of the rows is worth keeping."""
        return True

    def summarise(
        self, rows: Rows, design: Design, bits: int = UNFOLDED, entries: int | None = None
    ) -> Summary:
        """No finer than `bits` for a unit and, if given, about `entries` for all the ranks."""
        room = None if entries is None else (entries, self.ranked_columns(rows))
        tallier = Tallier(rows, design, self.has_sums(rows), bits, room)
        return tallier.summary(self.tallies(tallier, model) for model in tallier.rows.models)

    # Judging.

    def metrics(self, summary: Summary, options: Options) -> dict[str, Metric]:
        """A `name@K` is measured where it is named, or where a task adds its `at(K)` to these."""
        return {name: metric for name, metric in METRICS.items() if metric.reads in self.parts}

    def evidence(self, summary: Summary, options: Options, model: int = 0) -> ModelEvidence:
        metrics, settings = self.metrics(summary, options), Settings.of(options)
        own = ModelEvidence(
            summary, settings, metrics, self.roles.positive, model, needs=self.needs
        )
        return own.naming(named_metrics(options.metric, options.require))

    def threshold(self, model: ModelEvidence, options: Options) -> float | None:
        """The threshold that applies unless one is chosen."""
        if options.threshold is None:
            return None
        raise InputError(
            Message(
                "{--threshold} needs two classes and a score for each row. "
                "Name its column with {--score}."
            )
        )

    def leading(
        self, model: ModelEvidence, options: Options, required: list[Metric]
    ) -> list[Metric]:
        """The metrics that matter most here, in order. Any that the rows lack are passed over."""
        return [*required, self.usual_metric]

    def compared_by(self, model: ModelEvidence, options: Options, first: Metric) -> list[Metric]:
        """Metrics to try before the usual one. `first` is the one that leads."""
        return []

    def misfit(self, metric: Metric, labels: Sequence[Label]) -> Finding | None:
        """Advice on requiring another task's metric, where the task may be what is wrong."""
        return None

    def findings(self, model: ModelEvidence, options: Options) -> Iterator[Finding]:
        """What only this task knows to doubt."""
        return iter(())

    def findings_in(
        self, result: Evaluation, model: ModelEvidence, options: Options
    ) -> Iterator[Finding]:
        """The same, for what only the estimates, subgroups and verdicts show."""
        return iter(())

    def is_thin(self, subgroup: ModelEvidence) -> bool:
        return subgroup.summary.size < _THIN_ROWS

    def baseline(self, model: ModelEvidence, kept: KeptRows | None) -> Baseline:
        return Baseline("", {})

    def detailed(
        self, result: Evaluation, model: ModelEvidence, options: Options, kept: KeptRows | None
    ) -> Evaluation:
        """The result with this task's own fields filled in."""
        return result

    def predicted(self, rows: Rows, threshold: float | None) -> Floats | Ints | None:
        return rows.models[0].pred

    @abstractmethod
    def worst_rows(
        self, worst: Rows, threshold: float | None, options: Options
    ) -> Iterator[tuple[int, Label | None, Label, float]]:
        """The index, actual value, prediction and loss of each that is worth a look."""

    @abstractmethod
    def row_measure(self, rows: Rows, threshold: float | None, options: Options) -> RowMeasure: ...

    # Reporting.

    @abstractmethod
    def headline(self, result: Evaluation) -> str: ...

    def main_figures(self, result: Evaluation) -> tuple[str, ...]:
        return self.figures

    def write_measure(self, result: Evaluation, value: float) -> str:
        """A mean of `row_measure`."""
        return plain(value, 3)

    def is_main(self, metric: Metric) -> bool:
        return Shown.MAIN in metric.shown

    def is_redundant(self, metric: Metric) -> bool:
        """Whether it says nothing that the task's other metrics do not."""
        return False

    def bins(
        self,
        rows: Rows,
        by: Floats,
        edges: Floats,
        metric: Metric,
        options: Options,
        design: Design,
    ) -> Iterator[Bin]:
        """The metric among rows whose value of `by` is alike."""
        rows, place = rows.scored_only(), np.searchsorted(edges, by, side="right")
        for each in range(len(edges) + 1):
            index = np.flatnonzero(place == each)
            part, values = rows.take(index), by[index]
            if len(part) and (part.weights is None or part.weights.any()):
                summary = self.summarise(part, Design(design.counts))
                observed = self.evidence(summary, options).estimate(metric)
                mean = float(np.average(values, weights=part.weights))
                yield Bin(float(values.min()), float(values.max()), mean, summary.weight, observed)
