"""Each worker reads its parts into totals, and the totals merge up a tree."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from assay.distributed.cluster import Delayed, compute, connected, merged, task
from assay.distributed.shuffling import by_query, joined
from assay.distributed.spreading import Spread, spread
from assay.streaming.accumulator import Accumulator, accumulate, fold, scan
from assay.streaming.executor import labelled_rows
from assay.streaming.plan import InputFacts, Plan, Planner
from assay.streaming.run import Run
from assay.tables import Batch, Part, RankingSource, Request, Source, read_part

# A part to read, or rows that a join has read already.
Share = Part | list[Batch]


@dataclass(frozen=True)
class PartReader:
    """What every worker is told, so that all read their rows alike."""

    planner: Planner
    facts: InputFacts | None
    plan: Plan | None
    # A guess at the number of rows, which thins the sample before it travels.
    likely: int = 0

    def batches(self, share: Share) -> Iterable[Batch]:
        if isinstance(share, list):
            return share
        return read_part(share, self.planner.columns, self.planner.request)


@dataclass(frozen=True)
class DaskExecutor:
    scheduler: Any

    def read(self, data: Any, request: Request, earlier: Run) -> Run:
        """With no checksum, which would make one machine read every byte."""
        request.refuse_on_dask()
        with connected(self.scheduler) as client:
            parts = spread(data, request, client)
            source, before = parts.source, earlier.accumulated
            earlier.check_columns(source.columns, request.roles.output)
            if isinstance(source, RankingSource):
                # What is left of each query is small, so the rest is done here.
                source = replace(source, read=compute(client, merged(by_query(parts)))[0])
                planner = Planner(source.columns, source.request)
                rows = accumulate(source.batches, planner, before.facts, before.plan)
                return Run.of(source, rows, parts.count)

            def rows_of(source: Source) -> Accumulator:
                planner = Planner(source.columns, source.request)
                reader = PartReader(planner, before.facts, before.plan)
                return _accumulate(replace(parts, source=source), reader, client)

            return Run.of(*labelled_rows(source, rows_of, before), parts.count)


def _accumulate(parts: Spread, reader: PartReader, client: Any) -> Accumulator:
    """One pass under a plan made from the first rows; a second if the final plan differs."""
    shares, mismatches = joined(parts) if parts.source.joined else (parts.parts[0], [])
    guess = task(_guess, reader, len(shares), after=shares[:1])
    tasks: list[Delayed] = [merged([task(summarise_part, after=[guess, each]) for each in shares])]
    first, *faults = compute(client, *tasks, *([merged(mismatches)] if mismatches else []))
    accumulated: Accumulator = first
    for fault in faults:
        fault.check(parts.source)
    if accumulated.facts is None:
        return Accumulator()
    plan = reader.planner.plan(accumulated.facts.merge(reader.facts), reader.plan)
    if accumulated.fits(plan):
        return replace(accumulated, plan=plan)
    final = task(_final, replace(reader, plan=plan, likely=accumulated.rows))
    (again,) = compute(client, merged([task(_reread, after=[final, each]) for each in shares]))
    return replace(accumulated, held=(), plan=plan, totals=again.totals, stale=False)


def _guess(reader: PartReader, count: int, first: Share) -> PartReader:
    batch = next(iter(reader.batches(first)), None)
    if batch is None:
        return reader
    facts = InputFacts.of(batch).merge(reader.facts)
    plan = reader.planner.attempt(facts, reader.plan) or reader.plan
    return PartReader(reader.planner, facts, plan, count * len(batch.row_numbers))


def summarise_part(reader: PartReader, share: Share) -> Accumulator:
    """All that leaves a worker of one part."""
    planner = reader.planner
    accumulated = scan(reader.batches(share), planner, reader.facts, reader.plan, reader.likely)
    if accumulated.facts is None or not accumulated.held:
        return accumulated
    plan = planner.attempt(accumulated.facts.merge(reader.facts), reader.plan or accumulated.plan)
    return accumulated.folded(plan, reader.likely)


def _final(reader: PartReader) -> PartReader:
    return reader


def _reread(reader: PartReader, share: Share) -> Accumulator:
    assert reader.plan is not None
    totals = fold(reader.batches(share), reader.plan, None, reader.likely, reader.likely)
    return Accumulator(plan=reader.plan, totals=totals)
