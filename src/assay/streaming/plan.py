"""From what is known of the input so far to how its rows are to be read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.messages import Message
from assay.base.score_map import ScoreMap
from assay.catalogue.selectors import EVERY, named_metrics, named_subgroups
from assay.options.declaration import AUTO
from assay.streaming import subgroups
from assay.streaming.subgroups import Edges
from assay.summaries.ranks import Ranks
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summarise import Design
from assay.tables import Batch, Columns, Meaning, Request, Survey, matches, refuse_unlabelled
from assay.tasks.binary import DEFAULT_THRESHOLD
from assay.tasks.registry import TASKS, interpret
from assay.tasks.task import Task


@dataclass(frozen=True)
class InputFacts:
    """What the rows seen so far say about their columns. Mergeable in any order."""

    survey: Survey
    sketches: tuple[Ranks | None, ...]

    @classmethod
    def of(cls, batch: Batch) -> InputFacts:
        return cls(Survey.of(batch), tuple(map(subgroups.sketch, batch.by)))

    def merge(self, other: InputFacts | None) -> InputFacts:
        if other is None:
            return self
        sketches = map(subgroups.merge_sketches, self.sketches, other.sketches)
        return InputFacts(self.survey.merge(other.survey), tuple(sketches))


@dataclass(frozen=True)
class Plan:
    meaning: Meaning
    edges: tuple[Edges, ...]
    design: Design
    # Whether the rows will be searched for weak segments.
    searched: bool = False
    # Whether the rows have ids, times or sampling weights, which a sample may raise doubts about.
    tied: bool = False
    # The numeric columns whose values a requirement keeps apart.
    by_value: tuple[str, ...] = ()
    score_map: ScoreMap | None = None

    @property
    def task(self) -> Task:
        return TASKS[self.meaning.task]

    @property
    def needs_sample(self) -> bool:
        return self.tied or self.task.estimates_from_sample(self.meaning)

    def reads_like(self, other: Plan) -> bool:
        """Whether rows summarised under one plan may be merged with those under the other."""
        return self.edges == other.edges and self.reading() == other.reading()

    def reading(self) -> object:
        """The part of the meaning that shapes a summary."""
        meaning = self.meaning
        scored = [
            (meaning.task, meaning.positive, model.pred_is_score, model.score_classes)
            for model in meaning.models
            if model.score_classes
        ]
        # Scores that rank are flipped by their sign, and probabilities by their complement.
        kinds = [model.probabilities for model in meaning.models]
        forms = [(m.pred_from, m.form, m.unit, m.threshold) for m in meaning.models]
        return self.task.parts, scored, kinds, forms

    def predictions(self, batch: Batch) -> tuple[Predictions, ...]:
        models = zip(batch.outputs, self.meaning.models, strict=True)
        read = (self.task.predictions(output, reading, self.meaning) for output, reading in models)
        return tuple(each.through(self.score_map) if self.score_map else each for each in read)

    def rows(self, batch: Batch) -> Rows:
        meaning, task, count = self.meaning, self.task, len(batch.row_numbers)
        return Rows(
            meaning.labels,
            task.column(batch.truth, meaning) if batch.truth.name else np.empty((count, 0)),
            self.predictions(batch),
            batch.row_numbers,
            np.broadcast_to(np.int64(batch.part), count),
            batch.weights,
            batch.clusters,
            batch.ids,
            batch.by,
            batch.others,
            batch.ties,
            batch.further,
        )


@dataclass(frozen=True)
class Planner:
    """Everything the user said that bears on reading and summarising the rows."""

    columns: Columns
    request: Request

    @cached_property
    def edges(self) -> tuple[Edges | str, ...]:
        """For each subgroup column: as first asked for under any spelling of its name."""
        by, asked = self.columns.by, reversed(list(self.request.edges.items()))
        found = {column: edges for name, edges in asked for column in matches(name, by)}
        return tuple(None if each == self.columns.fold else found.get(each, "") for each in by)

    @cached_property
    def required(self) -> dict[str, set[str]]:
        """For each subgroup column: what the requirements name of it."""
        by = self.columns.by
        found: dict[str, set[str]] = {column: set() for column in (*by, *self.columns.look_alikes)}
        for name, value in named_subgroups(self.request.metric, self.request.require):
            for column in matches(name, list(found)):
                found[column].add(value)
        return found

    @property
    def design(self) -> Design:
        request = self.request
        return Design(
            counts=request.weight_kind == "counts",
            by_unit=request.several_models or request.threshold == AUTO,
            threshold=request.threshold
            if isinstance(request.threshold, float)
            else DEFAULT_THRESHOLD,
            named=tuple(
                each.name for each in named_metrics(request.metric, request.require) if each.family
            ),
        )

    def plan(self, facts: InputFacts, settled: Plan | None = None) -> Plan:
        """Ranges that are `settled` stay, though the quantiles may since have drifted."""
        edges, by_value, findings = list[Edges](), list[str](), list[Finding]()
        for at, column in enumerate(self.columns.by):
            given, sketch, wanted = self.edges[at], facts.sketches[at], self.required[column]
            if not isinstance(given, str):
                edges.append(given)
                continue
            chosen = subgroups.choose_edges(sketch)
            kept_apart = settled is not None and column in settled.by_value
            if kept_apart or subgroups.needs_each_value(column, sketch, wanted):
                by_value += [column] if chosen else []
                chosen = None
            edges.append(chosen and ((settled.edges[at] if settled else None) or chosen))
            if EVERY in wanted:
                findings += subgroups.how_judged(column, sketch, edges[-1])
        try:
            meaning = interpret(facts.survey, self.columns, self.request)
        except InputError:
            # A mark for "no label" may be the cause.
            refuse_unlabelled(facts.survey, self.columns, self.request)
            raise
        meaning = replace(meaning, findings=(*meaning.findings, *findings))
        if score_map := self.request.score_map:
            _check_scale(meaning, score_map)
        sampled = self.columns.weight is not None and not self.design.counts
        tied = bool(self.columns.ties) or sampled
        plan = settled or Plan(meaning, (), self.design, self.request.find_weak, tied)
        plan = replace(plan, score_map=score_map)
        return replace(plan, meaning=meaning, edges=tuple(edges), by_value=tuple(by_value))

    def ranged(self, plan: Plan) -> list[str]:
        """The subgroup columns that the plan cuts into ranges of its own choosing."""
        columns = zip(self.columns.by, self.edges, plan.edges, strict=True)
        return [column for column, asked, chosen in columns if asked == "" and chosen]

    def attempt(self, facts: InputFacts | None, settled: Plan | None = None) -> Plan | None:
        """None where the rows so far leave a doubt, which later ones may settle."""
        try:
            return None if facts is None else self.plan(facts, settled)
        except InputError:
            return None


def _check_scale(meaning: Meaning, score_map: ScoreMap) -> None:
    (reading,) = meaning.models
    if not reading.score_classes:
        raise InputError(Message("A rule needs each row's score. Name the column with {--score}."))
    if reading.probabilities != score_map.probabilities:
        kinds = ("scores that only rank", "probabilities")
        raise InputError(
            f"The rule was made for {kinds[score_map.probabilities]}, and these are "
            f"{kinds[reading.probabilities]}. Give the same model's scores, on the same scale."
        )
