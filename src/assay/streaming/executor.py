"""What reads the rows: this process, or whatever else is passed in."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from assay.base.threads import in_background, one_ahead
from assay.streaming.accumulator import Accumulator, accumulate
from assay.streaming.plan import Planner
from assay.streaming.run import Run
from assay.tables import Request, Source, UnlabelledRows, refuse_unlabelled
from assay.tasks.registry import open_source

_LARGE_INPUT = 8 << 20


class Executor(Protocol):
    def read(self, data: Any, request: Request, earlier: Run) -> Run:
        """The data's rows alone, read so that they can join the `earlier` ones."""


class LocalExecutor:
    def read(self, data: Any, request: Request, earlier: Run) -> Run:
        source, before = open_source(data, request), earlier.accumulated
        earlier.check_columns(source.columns, request.roles.output)
        # Hashing and parsing let go of the interpreter's lock, so they run beside the arithmetic.
        large = source.size > _LARGE_INPUT
        checksum = in_background(source.checksum) if large else source.checksum

        def rows_of(source: Source) -> Accumulator:
            batches = (lambda: one_ahead(source.batches())) if large else source.batches
            return accumulate(batches, Planner(source.columns, request), before.facts, before.plan)

        source, rows = labelled_rows(source, rows_of, before)
        return Run.of(source, rows, source.parts[-1].index + 1, checksum())


def labelled_rows(
    source: Source, rows_of: Callable[[Source], Accumulator], before: Accumulator
) -> tuple[Source, Accumulator]:
    """Only all the rows can show a mark for "no label", so to drop it they are read again."""
    try:
        rows = rows_of(source)
        if source.request.drop_missing and rows.facts:
            refuse_unlabelled(rows.facts.merge(before.facts).survey, source.columns, source.request)
    except UnlabelledRows as found:
        if not source.request.drop_missing:
            raise
        source = source.without(found.marks)
        rows = rows_of(source)
    return source, rows
