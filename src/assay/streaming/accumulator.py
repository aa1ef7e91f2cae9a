"""Taking in rows batch by batch: the state that a stream, an `Evaluator` and a worker share.

What a column means can depend on its last row. So batches are held raw while they are few, then
folded under the plan so far, and read a second time if the final plan reads them otherwise.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.streaming.marks import Head, heads_of
from assay.streaming.plan import InputFacts, Plan, Planner
from assay.streaming.subgroups import by_text
from assay.streaming.totals import KEPT_ROWS, DroppedRows, Totals
from assay.summaries.summary import EXACT_ENTRIES
from assay.tables import Batch, Columns, Meaning, take_ids

# Fewer rows than this are not worth a summary of their own.
HELD_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Accumulator:
    """Every row that `facts` speaks of is `held` or in the `totals`, unless it is `stale`."""

    facts: InputFacts | None = None
    dropped: DroppedRows = field(default_factory=DroppedRows)
    held: tuple[Batch, ...] = ()
    # The plan that the totals was made under.
    plan: Plan | None = None
    totals: Totals | None = None
    # No one plan fitted the rows, so only their facts are left.
    stale: bool = False
    # Of the parts in one reading, until a `Run` makes marks of them.
    heads: tuple[Head, ...] = ()

    @classmethod
    def of(cls, batch: Batch) -> Accumulator:
        held = (replace(batch, pending=None),) if len(batch.row_numbers) else ()
        return cls(InputFacts.of(batch), DroppedRows.of(batch), held, heads=heads_of(batch))

    @property
    def rows(self) -> int:
        return self.facts.survey.rows if self.facts else 0

    @property
    def held_rows(self) -> int:
        return 0 if self.stale else self.rows - (self.totals.whole.rows if self.totals else 0)

    def fits(self, plan: Plan) -> bool:
        return not self.stale and (self.plan is None or self.plan.reads_like(plan))

    def check_fit(self, plan: Plan, columns: Columns) -> None:
        """Rows that are summarised already must be read as the plan reads them."""
        made, again = self.plan, "Summarised rows cannot be read again, so start afresh with "
        if made is None:
            return
        if made.reading() != plan.reading():
            was, now, fix = _difference(made.meaning, plan.meaning)
            raise InputError(
                f"{self.rows - self.held_rows:,} rows were summarised {was}, but all the rows "
                f"together read {now}. {again}" + fix + "."
            )
        for column, old, new in zip(columns.by, made.edges, plan.edges, strict=True):
            if old != new:
                was, now = by_text(column, old), by_text(column, new)
                fault = (
                    f"Some rows were summarised by {was!r}, but the others need {now!r}. {again}"
                )
                raise InputError(Message.of(fault, mention("by", now), " for every batch."))
        if (made.design, made.searched) != (plan.design, plan.searched):
            raise InputError(
                f"These were summarised for different uses. {again}"
                + Message("the same {--threshold}, {--weight-kind} and {--find-weak} for all.")
            )

    def merge(self, other: Accumulator) -> Accumulator:
        facts = self.facts.merge(other.facts) if self.facts else other.facts
        dropped, plan = self.dropped.merge(other.dropped), self.plan or other.plan
        heads = self.heads + other.heads
        if self.stale or other.stale or (plan and not other.fits(plan)):
            return Accumulator(facts, dropped, stale=True, heads=heads)
        totals = self.totals or other.totals
        if plan and self.totals and other.totals:
            totals = self.totals.merge(other.totals, plan).compact(plan)
        return Accumulator(facts, dropped, self.held + other.held, plan, totals, heads=heads)

    def folded(self, plan: Plan | None, likely: int = 0) -> Accumulator:
        """With the held batches added to the totals; stale if there is no plan that fits."""
        if plan is None or not self.fits(plan):
            return Accumulator(self.facts, self.dropped, stale=True, heads=self.heads)
        totals = fold(self.held, plan, self.totals, self.rows, likely)
        return replace(self, held=(), plan=plan if totals else None, totals=totals)

    def after(self, parts: int) -> Accumulator:
        """With its parts numbered on from `parts`."""
        if not parts:
            return self
        held = tuple(replace(batch, part=batch.part + parts) for batch in self.held)
        return replace(self, held=held, totals=self.totals and self.totals.after(parts))

    def detached(self, name: str) -> Accumulator:
        """Of rows in memory: under this name, and safe from the caller's reuse of their arrays."""
        copied = self.held_rows <= KEPT_ROWS
        held = tuple(replace(_copy(b) if copied else b, part_name=name) for b in self.held)
        return replace(self, held=held)

    def finished(self, plan: Plan) -> Totals:
        totals = Totals.of(self.held, plan) if self.totals is None else self.folded(plan).totals
        assert totals is not None
        return totals.finished(plan.meaning.labels)


def scan(
    batches: Iterable[Batch],
    planner: Planner,
    before: InputFacts | None = None,
    settled: Plan | None = None,
    likely: int = 0,
) -> Accumulator:
    """One pass. Rows read elsewhere bear on the plan through `before` and `settled`."""
    accumulated, most = Accumulator(), _most_held(planner.columns)
    for count, batch in enumerate(batches):
        accumulated = accumulated.merge(Accumulator.of(batch))
        # A lone batch is in memory already.
        if count and accumulated.rows > most and accumulated.facts and not accumulated.stale:
            plan = planner.attempt(accumulated.facts.merge(before), settled or accumulated.plan)
            accumulated = accumulated.folded(plan, likely)
    return accumulated


def accumulate(
    batches: Callable[[], Iterable[Batch]],
    planner: Planner,
    before: InputFacts | None = None,
    settled: Plan | None = None,
) -> Accumulator:
    """One pass as a rule. If late rows change how earlier ones should be read, two."""
    accumulated = scan(batches(), planner, before, settled)
    if accumulated.facts is None or not (accumulated.stale or accumulated.totals):
        return accumulated
    plan = planner.plan(accumulated.facts.merge(before), settled)
    if accumulated.fits(plan):
        return accumulated
    return Accumulator(
        accumulated.facts,
        accumulated.dropped,
        (),
        plan,
        fold(batches(), plan, None, accumulated.rows),
        heads=accumulated.heads,
    )


def fold(
    batches: Iterable[Batch], plan: Plan, totals: Totals | None, known: int, likely: int = 0
) -> Totals | None:
    """The totals with these batches added, compacted as it goes. See `Totals.piece`."""
    for stretch in _stretches(batches):
        piece = Totals.piece(stretch, plan, totals, known, likely).compact(plan, known)
        totals = piece if totals is None else totals.merge(piece, plan).compact(plan, known)
    return totals


def _stretches(batches: Iterable[Batch]) -> Iterator[Sequence[Batch]]:
    stretch, rows = list[Batch](), 0
    for batch in batches:
        if len(batch.row_numbers):
            stretch.append(batch)
            rows += len(batch.row_numbers)
        if rows >= 4 * HELD_ROWS:
            yield stretch
            stretch, rows = [], 0
    if stretch:
        yield stretch


def _difference(old: Meaning, new: Meaning) -> tuple[str, str, Message]:
    """How the rows were read, how they are read now, and the option that settles it."""
    if old.task != new.task:
        return f"as {old.task}", f"as {new.task}", Message.of(mention("task", new.task))
    if old.positive != new.positive:
        was, now = (f"with {each.positive!r} as the positive class" for each in (old, new))
        return was, now, Message.of(mention("positive", new.positive))
    if old.models[0].threshold != new.models[0].threshold:
        cuts = (each.models[0].threshold for each in (old, new))
        was, now = ("with no threshold" if c is None else f"at a threshold of {c:g}" for c in cuts)
        return was, now, Message("one {--threshold} for every batch")
    was, now = (
        f"as {'probabilities' if model.probabilities else 'scores that only rank'} for "
        + listing(model.score_classes.values())
        if model.score_classes
        else "as predicted classes"
        for model in (old.models[0], new.models[0])
    )
    return was, now, Message("{--score} naming each class's column, on one scale in every batch")


def _copy(batch: Batch) -> Batch:
    ids = batch.ids and take_ids(batch.ids, np.arange(len(batch.ids)))
    ties = tuple(tie.take(np.arange(len(batch.row_numbers))) for tie in batch.ties)
    return replace(deepcopy(replace(batch, ids=None, ties=())), ids=ids, ties=ties)


def _most_held(columns: Columns) -> int:
    """Rows whose order will be kept exactly gain little from being folded."""
    if columns.truth_sets:
        return KEPT_ROWS
    scores = sum(len(model.scores) or 1 for model in columns.models)
    return max(KEPT_ROWS, EXACT_ENTRIES // scores)
