"""Reading a source batch by batch into one digest."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from assay.base.errors import InputError
from assay.evaluation.digest import KEPT_ROWS, Digest, Omitted
from assay.evaluation.plan import Facts, Plan, Planner
from assay.tables import Batch, Source


@dataclass(frozen=True)
class Gathered:
    plan: Plan
    digest: Digest
    omitted: Omitted

    @classmethod
    def of(cls, plan: Plan, digest: Digest | None, omitted: Omitted) -> Gathered:
        if digest is None:
            raise InputError("There is no row to evaluate: each was dropped or has weight 0.")
        return cls(plan, digest.relabelled(plan.meaning.labels), omitted)


def gather(source: Source, planner: Planner) -> Gathered:
    """One pass as a rule. If late rows change how earlier ones should be read, two."""
    facts: Facts | None = None
    omitted, held, size = Omitted(0, {}), list[Batch](), 0
    running: tuple[Plan, Digest | None] | None = None
    reread = False
    for batch in source.batches():
        facts = Facts.of(batch) if facts is None else facts.merge(Facts.of(batch))
        omitted = omitted.merge(Omitted.of(batch))
        size += len(batch.row_numbers)
        if reread:
            continue
        held.append(batch)
        if running is None and (size <= KEPT_ROWS or len(held) == 1):
            continue
        plan = _plan_so_far(planner, facts)
        if plan is None or (running is not None and not plan.reads_like(running[0])):
            reread, running = True, None
        else:
            running = plan, fold(held, plan, running[1] if running else None)
        held = []
    if facts is None:
        raise InputError(f"{source.name} has no rows.")
    plan = planner.plan(facts)
    if reread:
        return Gathered.of(plan, fold(source.batches(), plan), omitted)
    if running is not None:
        return Gathered.of(plan, running[1], omitted)
    held = list(filter(has_weight, held))
    return Gathered.of(plan, Digest.of(held, plan) if held else None, omitted)


def fold(batches: Iterable[Batch], plan: Plan, digest: Digest | None = None) -> Digest | None:
    """The digest with these batches added, compacted as it goes."""
    for batch in filter(has_weight, batches):
        part = Digest.of([batch], plan, like=digest)
        digest = (part if digest is None else digest.merge(part)).compact()
    return digest


def has_weight(batch: Batch) -> bool:
    return bool(len(batch.row_numbers) if batch.weights is None else batch.weights.any())


def _plan_so_far(planner: Planner, facts: Facts) -> Plan | None:
    try:
        return planner.plan(facts)
    except InputError:
        # Later rows may settle the doubt; if not, the final plan raises it again.
        return None
