"""The rows read so far, which cannot be read again, and what forbids adding others to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from assay.base.arrays import Hashes
from assay.base.errors import InputError
from assay.base.messages import Message
from assay.base.text import columns_text, listing
from assay.results.records import Origin
from assay.statistics.evidence import Dropped
from assay.streaming.accumulator import HELD_ROWS, Accumulator
from assay.streaming.marks import NO_MARKS, marks_of, with_checksum
from assay.streaming.plan import InputFacts, Plan, Planner
from assay.streaming.request import request_of
from assay.streaming.subgroups import Edges, by_text
from assay.streaming.totals import KEPT_ROWS, DroppedRows, Totals, totals_of
from assay.summaries.rows import Rows, union
from assay.summaries.summarise import Design
from assay.summaries.summary import Summary
from assay.tables import (
    Columns,
    Meaning,
    Periods,
    QueryLog,
    Request,
    ScoreColumn,
    Source,
    refuse_unlabelled,
)
from assay.tasks.task import Task

_MOST_NAMED = 20
# Past this, labels take less room as counts.
_SAVED_LABELS = 1_000


@dataclass(frozen=True)
class Dataset:
    """Rows that are ready to be judged. Bare counts have a summary and no totals."""

    task: Task
    meaning: Meaning
    summary: Summary
    origin: Origin
    totals: Totals | None = None
    design: Design = field(default_factory=Design)
    edges: Sequence[Edges] = ()
    dropped: DroppedRows = field(default_factory=DroppedRows)
    repeating: Sequence[str] = ()
    model_names: Sequence[str] = ()
    plan: Plan | None = None
    marks: Hashes = field(default_factory=NO_MARKS.copy)
    look_alikes: Sequence[str] = ()
    # The subgroup columns whose ranges Assay chose.
    ranged: Sequence[str] = ()
    queries: QueryLog | None = None
    # Whether the truth and the prediction could as well be the other way round.
    sides_guessed: bool = False
    # Whether Assay made the predictions itself, so that they are surely one model's.
    own_predictions: bool = False
    periods: Periods | None = None
    # The subgroup column of a cross-validation's folds.
    fold: str | None = None
    score_column: ScoreColumn | None = None

    @property
    def folds(self) -> int:
        return len(self.totals.groups[self.fold]) if self.totals and self.fold else 0

    @property
    def unscored(self) -> Dropped:
        """The rows that a pass must survive. A period with no label yet is simply not judged."""
        begun = self.totals.groups[self.periods.column] if self.totals and self.periods else {}
        waiting = sum(w for name, w in self.dropped.pending.weights.items() if name in begun)
        dropped = self.dropped.weights
        return {**dropped, None: dropped.get(None, 0.0) + waiting} if waiting else dropped

    def of_rows(self, rows: Rows) -> Dataset:
        """As if these, some of its kept rows, were all that had been read."""
        assert self.plan is not None
        totals = totals_of(rows, self.plan)
        return replace(self, summary=totals.whole, totals=totals)


@dataclass(frozen=True, eq=False)
class Run:
    """All that an `Evaluator` knows, and that a summary file holds."""

    # The keywords of `evaluate`, as plain data.
    settings: Mapping[str, Any] = field(default_factory=dict)
    columns: Columns | None = None
    # The option that named each model's column.
    output: str = "pred"
    # As asked for with each subgroup column.
    edges: tuple[Edges | str, ...] = ()
    accumulated: Accumulator = field(default_factory=Accumulator)
    # How many files and batches were taken in, the names of the first, and how they were read.
    parts: int = 0
    sources: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # Ids that repeat and were not kept, so that the rows cannot be judged again by them.
    repeating: tuple[str, ...] = ()
    # Of the files, where one process read them all at once. It is not saved.
    sha256: str | None = None
    # A row for each part, as `marks` lays them out.
    marks: Hashes = field(default_factory=NO_MARKS.copy)
    queries: QueryLog | None = None

    @classmethod
    def of(
        cls, source: Source, accumulated: Accumulator, parts: int, sha256: str | None = None
    ) -> Run:
        columns, request = source.columns, source.request
        read = (parts, (source.name,), source.notes, source.repeating)
        edges = Planner(columns, request).edges
        marks = marks_of(accumulated.heads, parts, source.originals)
        marks, rows = with_checksum(marks, accumulated.rows, sha256), replace(accumulated, heads=())
        known = (sha256, marks, source.query_log)
        return cls({}, columns, request.roles.output, edges, rows, *read, *known)

    def request(self) -> Request:
        """What its settings ask for. Any column may have come as an array with each batch."""
        given = ["weight"]
        if self.columns:
            given.append("query" if self.columns.ranking else self.output)
            given += [each.option for each in self.columns.as_asked().models[0].further]
        if self.settings.get("every"):
            given.append("time")
        arrays = dict.fromkeys(given, "array")
        edges = dict(zip(self.columns.by, self.edges, strict=True)) if self.columns else {}
        return replace(request_of({**arrays, **self.settings}), edges=edges)

    def check_columns(self, columns: Columns, output: str) -> None:
        """Refuse further rows whose columns are not those of the earlier ones."""
        own = self.columns
        if own is None:
            return
        if own.models != columns.models:
            own, columns = own.as_asked(), columns.as_asked()
        alike = replace(columns, scores_found=own.scores_found, measured=own.measured)
        if alike == own and output == self.output:
            return
        if setting := own.read_unlike(columns):
            raise InputError(
                Message.of(
                    "These rows and the earlier ones differ in ", setting, ". Read both alike."
                )
            )
        ours, theirs = (
            _roles(each, named)
            | {"score's classes": str(each.score_classes), "rest": ", ".join(each.others)}
            for each, named in ((own, self.output), (columns, output))
        )
        role = next((r for r in ours | theirs if ours.get(r) != theirs.get(r)), "score")
        was, now = (
            listing([each[role]]) if each.get(role) else "absent" for each in (ours, theirs)
        )
        raise InputError(
            f"The {role} column was {was} in the earlier rows, and is {now} in these. Give every "
            "batch the same columns, under the same names."
        )

    def joined(self, other: Run) -> Run:
        """Both runs' rows under this one's settings. Neither is changed."""
        if other.columns is None:
            return self
        self.check_columns(other.columns, other.output)
        for column, ours, theirs in zip(other.columns.by, self.edges, other.edges, strict=False):
            if ours != theirs:
                raise InputError(
                    f"The subgroups were asked for as {by_text(column, ours)!r} and as "
                    f"{by_text(column, theirs)!r}. " + Message("Give {--by} alike for every batch.")
                )
        columns = self.columns or other.columns
        run = replace(
            other,
            settings=self.settings,
            columns=columns,
            parts=self.parts + other.parts,
            sources=union([self.sources, other.sources])[:_MOST_NAMED],
            notes=union([self.notes, other.notes])[:_MOST_NAMED],
            repeating=union([self.repeating, other.repeating]),
            sha256=None,
            marks=np.concatenate([self.marks, other.marks]),
            queries=self.queries.joined(other.queries)
            if self.queries and other.queries
            else other.queries,
        )
        added, planner = other.accumulated.after(self.parts), Planner(columns, run.request())
        return replace(run, accumulated=_both(self.accumulated, added, planner))

    def for_saving(self) -> Run:
        """With the raw rows folded where they are many, or are labels whose meaning is safe."""
        rows = self.accumulated
        if self.columns is None or rows.facts is None:
            return self
        planner = Planner(self.columns, self.request())
        plan = planner.attempt(rows.facts, rows.plan)
        if plan is None or not rows.fits(plan):
            return self
        bare = not (planner.ranged(plan) or plan.needs_sample)
        many = rows.rows > (_SAVED_LABELS if bare else HELD_ROWS)
        if rows.totals or (many and _is_settled(rows.facts)):
            return replace(self, accumulated=rows.folded(plan))
        return self

    def dataset(self, request: Request, settled: Plan | None = None) -> Dataset:
        rows, columns = self.accumulated, self.columns
        if columns is None or rows.facts is None:
            raise InputError(f"There are no rows of data in {self.sources[0]}.")
        check_labelled(self)
        planner = Planner(columns, request)
        refuse_unlabelled(rows.facts.survey, columns, request)
        plan = planner.plan(rows.facts, settled)
        doubts = rows.facts.survey.doubts_of_truth(columns)
        doubts += tuple(self.queries.findings()) if self.queries else ()
        meaning = replace(plan.meaning, findings=(*plan.meaning.findings, *doubts))
        totals = rows.finished(plan)
        origin = Origin(
            self.sources[0],
            self.sha256,
            columns=_roles(_as_read(columns, meaning), self.output),
            notes=(*self.notes, *meaning.notes),
            seed=request.seed,
            guesses=(*columns.guesses, *meaning.guesses),
        )
        return Dataset(
            plan.task.judged_as(meaning.labels),
            meaning,
            totals.whole,
            origin,
            totals,
            plan.design,
            plan.edges,
            rows.dropped,
            self.repeating,
            tuple(model.name for model in columns.models),
            plan,
            self.marks,
            look_alikes=columns.look_alikes,
            ranged=planner.ranged(plan),
            queries=self.queries,
            sides_guessed=columns.sides_guessed,
            periods=columns.periods,
            fold=columns.fold,
            score_column=_score_column(columns, meaning),
        )


def check_labelled(run: Run) -> None:
    if run.accumulated.dropped.pending and not run.accumulated.rows:
        raise InputError(f"No row of {run.sources[0]} has a label yet, so there is none to judge.")


def _score_column(columns: Columns, meaning: Meaning) -> ScoreColumn | None:
    if meaning.positive is None or not meaning.models[0].score_classes:
        return None
    return ScoreColumn.of(columns.models[0], meaning.models[0], meaning.positive)


def _as_read(columns: Columns, meaning: Meaning) -> Columns:
    """With a prediction that proved to be a score among the scores, and unused scores left out."""
    if columns.ranking or columns.truth_sets:
        return columns
    models = (
        model._replace(
            pred=None if read.pred_is_score else model.pred or read.pred_from,
            scores=model.scores if model.width and read.score_classes else (*read.score_classes,),
            further=tuple(each for each in model.further if each.option in read.further),
        )
        for model, read in zip(columns.models, meaning.models, strict=True)
    )
    return replace(columns, models=tuple(models))


def _roles(columns: Columns, output: str) -> dict[str, str]:
    further = [each for model in columns.models for each in model.further]
    time = columns.periods.column if columns.periods else None
    taken: dict[str, list[str | None]] = {
        "query": [columns.id if columns.ranking else None],
        "item": [columns.ranking.item if columns.ranking else None],
        "truth": [*columns.truths],
        output: [name for m in columns.models for name in (m.sets.names if m.sets else (m.pred,))],
        "score": [name for model in columns.models for name in model.scores],
        **{
            option: [each.column for each in further if each.option == option]
            for option in dict.fromkeys(each.option for each in further)
        },
        "weight": [columns.weight],
        "cluster": [columns.cluster],
        "id": [None if columns.ranking else columns.id],
        "fold": [columns.fold],
        "time": [time],
        "by": [name for name in columns.by if name not in (columns.fold, time)],
    }
    named = {role: dict.fromkeys(filter(None, names)) for role, names in taken.items()}
    spelled = columns_text if columns.truth_sets else ", ".join
    return {role: spelled(names) for role, names in named.items() if names}


def _both(first: Accumulator, second: Accumulator, planner: Planner) -> Accumulator:
    facts = first.facts.merge(second.facts) if first.facts else second.facts
    if facts is None:
        return first
    settled = first.plan or second.plan
    if settled or facts.survey.rows > KEPT_ROWS or _must_stay_readable(first, facts, planner):
        plan: Plan | None = planner.plan(facts, settled)
    else:
        plan = planner.attempt(facts)
    if plan is None:
        return first.merge(second)
    for each in (first, second):
        each.check_fit(plan, planner.columns)
    both = first.merge(second)
    ready = settled or _is_settled(facts) or both.rows > KEPT_ROWS
    return both.folded(plan) if ready and both.held_rows > HELD_ROWS else both


def _is_settled(facts: InputFacts) -> bool:
    counts = facts.survey.truth.counts
    return counts is None or len(counts) > 1


def _must_stay_readable(before: Accumulator, facts: InputFacts, planner: Planner) -> bool:
    """Whether a fault now lies with the new rows, and is no doubt that more rows could settle."""
    survey = facts.survey
    if planner.request.task is None and survey.truth.numeric and survey.truth.whole:
        scored = any(model.scores for model in survey.models)
        if not scored and all(model.pred and model.pred.numeric for model in survey.models):
            return False
    return bool(before.facts and _is_settled(before.facts) and planner.attempt(before.facts))
