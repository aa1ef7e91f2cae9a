"""Doubts about the rows that can be computed: a pass stands if it survives being judged again."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from assay.base.arrays import Bools, Floats, Ints
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.hashing import mix
from assay.base.messages import Message, mention
from assay.base.numbers import count, counted
from assay.catalogue.metric import Gap
from assay.catalogue.selectors import named_metrics
from assay.distributed.choice import executor_for
from assay.evaluation.copies import copied_rows
from assay.evaluation.doubts import Result, doubted, passes, rankings
from assay.results.evaluation import Comparison, Evaluation, Judged
from assay.statistics.bounds import shared_training
from assay.statistics.dependence import alike_within, time_blocks
from assay.streaming.marks import CONTENT, READING, seen_before
from assay.streaming.run import Dataset, Run
from assay.summaries.rows import Rows
from assay.tables import CASE, CODE, FOLD, MODEL, OCCASION, UNIT, Request, Tie
from assay.tasks.tries import any_named, pooled_questions

# Rows times classes, past which errors are looked at in an even sample of the rows.
_MOST_CELLS = 2_000_000
_MOST_SERIES = 12
_MOST_CONFIDENCE = 0.9999


class LeakedRows(NamedTuple):
    """A finding, and the rows whose loss a pass must survive, by their numbers in the table."""

    finding: Finding
    rows: Ints


def scrutinised(
    dataset: Dataset,
    request: Request,
    judge: Callable[[Dataset, Request], Result],
    reread: Callable[[str], Dataset] | None = None,
    leaks: tuple[LeakedRows, ...] = (),
) -> Result:
    """What `judge` makes of the rows, less each pass or winner that a doubt about them shakes.

    `reread` gives all the rows again with a column as the cluster, where that can be done.
    """
    result = judge(dataset, request)
    if dataset.totals is None:
        return result
    rejudging = _Rejudging(dataset, request, judge, reread, result)
    tied = list(rejudging.tied())
    findings = [
        *rejudging.swapped(),
        *rejudging.doubled(),
        *tied,
        *pooled_questions(result, rejudging.rows),
    ]
    findings += [
        rejudging.without(np.isin(rejudging.rows.row_numbers, rows), f) for f, rows in leaks
    ]
    notes = (
        f"{name!r} repeats, but each row was counted as independent." for name in rejudging.noted
    )
    if rejudging.in_blocks is not None:
        result = _with_bounds_of(result, rejudging.in_blocks)
    origin = replace(result.origin, notes=(*result.origin.notes, *notes))
    return doubted(replace(result, origin=origin), findings, request.accept)


def _with_bounds_of(result: Result, again: Judged) -> Result:
    """With the wider intervals and bounds. A pass that they undo is left for a finding to shake."""
    assert isinstance(result, Evaluation)
    assert isinstance(again, Evaluation)
    old, new = passes(result), passes(again)
    requirements = tuple(
        theirs
        if (ours.requirement in old) == (ours.requirement in new)
        and not (ours.withheld_by or theirs.withheld_by)
        else ours
        for ours, theirs in zip(result.requirements, again.requirements, strict=True)
    )
    return replace(
        result, metrics=again.metrics, evidence=again.evidence, requirements=requirements
    )


def rereading(data: Any, request: Request, run: Run) -> Callable[[str], Dataset] | None:
    if any_named(named_metrics(request.metric, request.require)):
        # Read under another cluster, the rows would be tries at other questions.
        return None

    def reread(column: str) -> Dataset:
        is_id = run.columns and column == run.columns.id and request.id is not None
        asked = replace(request, cluster=request.id if is_id else column, find_weak=False)
        return executor_for(data, asked).read(data, asked, Run()).dataset(asked)

    return reread


@dataclass
class _Rejudging:
    dataset: Dataset
    request: Request
    judge: Callable[[Dataset, Request], Judged]
    reread: Callable[[str], Dataset] | None
    result: Judged

    def __post_init__(self) -> None:
        assert self.dataset.totals is not None
        # An even sample is chosen blind, so what it proves is proved.
        self.rows, self.complete = self.dataset.totals.sample, self.dataset.totals.complete
        self.claims = passes(self.result) | rankings(self.result)
        self.noted: list[str] = []
        self.in_blocks: Judged | None = None

    def swapped(self) -> Iterator[Finding]:
        rows, columns = self.rows, self.dataset.origin.columns
        model, *others = rows.models
        if not (self.dataset.sides_guessed and self.claims) or others or model.pred is None:
            return
        turned = replace(rows, truth=model.pred, models=(replace(model, pred=rows.truth),))
        if lost := self._lost(turned):
            truth, pred = columns["truth"], columns["pred"]
            message = Message(
                "{truth!r} was taken as the truth and {pred!r} as the prediction, but tools also "
                "write predictions under that name. Say which is the truth: {same} or {other}.",
                truth=truth,
                pred=pred,
                same=mention("truth", truth, quoted=True),
                other=mention("truth", pred, quoted=True),
            )
            doubt = f"it is not met if {pred!r} is the truth"
            yield Finding("truth-guessed", message, about="rows", doubt=doubt, shakes=lost)

    def doubled(self) -> Iterator[Finding]:
        marks = self.dataset.marks
        copied, same = seen_before(marks[:, READING]), seen_before(marks[:, CONTENT])
        if not (again := copied | same).any():
            yield from self._copied_rows() if self.claims and self.complete else ()
            return
        finding = Finding(
            "rows-counted-twice",
            f"{count(int(again.sum()))} of the {count(len(again))} files or batches repeat the "
            "rows of another, which then count twice. Leave out each copy, and any summary that "
            "was merged from the others.",
            about="rows",
            doubt="some rows are counted twice",
            shakes=True,
        )
        yield finding if copied.any() else self.without(again[self.rows.parts], finding)

    def _copied_rows(self) -> Iterator[Finding]:
        # Clusters, named or found, already count the copies within them as one.
        if self.rows.clusters is not None or self.noted:
            return
        if (copies := copied_rows(self.rows)) is None:
            return
        finding = Finding(
            "rows-counted-twice",
            f"{count(int(copies.sum()))} of the {count(len(copies))} rows repeat earlier ones more "
            "exactly than chance would. Leave out the copies.",
            about="rows",
            doubt="some rows are counted twice",
            shakes=True,
        )
        yield self.without(copies, finding)

    def without(self, rows: Bools, finding: Finding) -> Finding:
        if not self.claims or not rows.any():
            return replace(finding, shakes=False)
        if lost := self._lost(replace(self.rows, ties=()).take(np.flatnonzero(~rows))):
            return replace(finding, shakes=lost)
        message = finding.message + " The verdict holds without those rows."
        return replace(finding, message=message, shakes=False)

    def tied(self) -> Iterator[Finding]:
        for name in self.dataset.repeating:
            yield self._repeats(name, True)
        for tie in self.rows.ties:
            if tie.is_time:
                yield from self._in_time(tie) if self.claims or self.result.requirements else ()
            elif tie.kind == FOLD or tie.name == self.dataset.fold:
                yield from self._in_folds(tie)
            elif tie.kind in (MODEL, CASE, OCCASION):
                continue
            elif tie.name not in self.dataset.repeating and tie.repeats():
                yield from self._in_groups(tie)

    def _in_groups(self, tie: Tie) -> Iterator[Finding]:
        rows, units = self.rows, self._units
        numbers = tie.numbers
        groups, known = _codes(numbers), ~np.isnan(numbers)
        size, among = (np.count_nonzero(np.bincount(each[known])) for each in (groups, units))
        classes = [rows.truth, *(model.pred for model in rows.models)] if rows.labels else []
        classes = [each for each in classes if each is not None and each.size]
        is_class = tie.kind != UNIT and any(_same(groups, each) for each in classes)
        if size <= 1 or is_class or _nested(groups, units):
            return
        asked = {by.name: by.codes for by in rows.by if by.codes is not None}
        # Few large groups are more likely categories, all of which are in the rows.
        many = size**2 >= among and not any(_same(groups, codes) for codes in asked.values())
        coarser = _nested(units, groups)
        certain = coarser and (many or tie.kind == UNIT)
        if not self.claims or (tie.kind == CODE and not many):
            yield from [self._repeats(tie.name, False)] if certain else ()
            return
        index, series = self._pulls if not certain else (units, [])
        if coarser and series:
            first, series = _by_unit(units[index], series)
            index = index[first]
        if not certain and not alike_within(series, groups[index]):
            return
        # What is required of one group says nothing of others.
        within = tuple(f"{name}=" for name, codes in asked.items() if _nested(codes, groups))
        exempt = {
            each.requirement
            for each in self.result.requirements
            if any(scope.startswith(within) for scope in each.scope.split(", "))
        }
        lost = set(self._lost(replace(rows, clusters=mix(groups)))) - exempt
        if lost and not self.complete and (reread := self.reread):
            lost &= self._lost_in(lambda: reread(tie.name))
        yield self._repeats(tie.name, tuple(sorted(lost)), survived=not lost)

    def _repeats(
        self, name: str, shakes: tuple[str, ...] | bool, survived: bool = False
    ) -> Finding:
        self.noted.append(name)
        fix = mention("cluster", name, quoted=True)
        said = "Unless they are independent, the intervals are too narrow and a pass too easy."
        doubt = f"it does not hold once the rows of one {name!r} count as one case"
        if survived:
            said = "The verdict holds with that as the cluster, though the intervals ignore it."
        elif shakes is True or not (self.complete or self.reread):
            doubt = f"too little was kept to show that it holds with {name!r} as the cluster"
        verb = "Add" if self.rows.clusters is None else "Use the wider cluster,"
        message = Message.of(f"Several rows have the same {name!r}. {said} {verb} ", fix, ".")
        if any_named(named_metrics(self.request.metric, self.request.require)):
            message += Message(" Then name the question with {--id}.")
        elif self.reread is None and shakes:
            message += " Give it when the rows are first read."
        severity: Any = "note" if survived else "warning"
        return Finding("rows-repeat", message, severity, about="rows", doubt=doubt, shakes=shakes)

    def _in_time(self, tie: Tie) -> Iterator[Finding]:
        times, units, (index, series) = tie.numbers, self._units, self._pulls
        if self.rows.clusters is not None and np.isfinite(times).all():
            centres = (np.bincount(units, times) / np.bincount(units))[units]
            # Clusters that each lie in a stretch of time stay whole.
            if (times - centres).var() < times.var() / 4:
                first, series = _by_unit(units[index], series)
                times, index = centres, index[first]
        if (starts := time_blocks(series, times[index])) is None:
            return
        blocks = np.searchsorted(starts[1:], times, side="right")
        blocked, result = replace(self.rows, clusters=mix(blocks), ties=()), self.result
        if self.complete and isinstance(result, Evaluation) and not result.threshold_choice:
            request = replace(self.request, find_weak=False)
            self.in_blocks = self.judge(self.dataset.of_rows(blocked), request)
            lost, intervals = tuple(sorted(self.claims - passes(self.in_blocks))), "allow for that"
        else:
            lost, intervals = self._lost(blocked) if self.claims else (), "are too narrow"
        worth = f"Errors close in {tie.name!r} run together, so the rows are worth about "
        worth += f"{counted(len(starts), 'independent period')}. The main intervals {intervals}. "
        remedy = Message(
            "Evaluate over a longer time; more rows from the same times will not help. To set "
            "them yourself, give a column of such periods as {--cluster}."
        )
        yield Finding(
            "errors-run-in-time",
            worth + (remedy if lost else "A pass holds with those as clusters."),
            "warning" if lost else "note",
            about="rows",
            doubt=f"it does not hold once errors that run together in {tie.name!r} are allowed for",
            shakes=lost,
        )

    def _in_folds(self, tie: Tie) -> Iterator[Finding]:
        """Each row helped to train the other folds' models, so their errors are not independent."""
        folds = len(np.unique(tie.numbers))
        if self.dataset.fold or not 1 < folds < len(self.rows):
            return
        widening = shared_training(folds)
        confidence = special.ndtr(widening * special.ndtri(self.request.confidence))
        stricter = replace(self.request, confidence=min(float(confidence), _MOST_CONFIDENCE))
        lost = self._lost_in(lambda: self.dataset, stricter) if self.claims else set()
        yield Finding(
            "pooled-folds",
            f"These look like predictions pooled over {folds} folds of {tie.name!r}. Their models "
            "shared training rows, so the intervals may be too narrow, by up to about "
            f"{widening:.1f} times. "
            + Message("To allow for it, add {fix}.", fix=mention("fold", tie.name, quoted=True)),
            about="rows",
            doubt="it does not hold once the folds' shared training rows are allowed for",
            shakes=tuple(sorted(lost)),
        )

    def _lost(self, rows: Rows) -> tuple[str, ...]:
        """The claims that these rows do not bear out."""
        if not len(rows) or (rows.weights is not None and not rows.weights.any()):
            return tuple(sorted(self.claims))
        return tuple(sorted(self._lost_in(lambda: self.dataset.of_rows(replace(rows, ties=())))))

    def _lost_in(self, read: Callable[[], Dataset], request: Request | None = None) -> set[str]:
        result, requests = self.result, [replace(request or self.request, find_weak=False)]
        if isinstance(result, Evaluation) and result.threshold_choice:
            # Judged again it may choose another threshold than the one that is signed off.
            requests.append(replace(requests[0], threshold=result.threshold))
        try:
            dataset = read()
            again = [self.judge(dataset, request) for request in requests]
        except InputError:
            return self.claims
        return {claim for each in again for claim in self.claims - passes(each) - rankings(each)}

    @cached_property
    def _units(self) -> Ints:
        if self.rows.clusters is None:
            return np.arange(len(self.rows))
        return np.unique(self.rows.clusters, return_inverse=True)[1]

    @cached_property
    def _pulls(self) -> tuple[Ints, list[Floats]]:
        """Some rows, and how far each pulls every figure that a claim rests on."""
        rows, result, task = self.rows.scored_only(), self.result, self.dataset.task
        index = np.arange(len(rows)) if rows.weights is None else np.flatnonzero(rows.weights)
        if len(index) > (most := _MOST_CELLS // max(len(rows.labels), 4)):
            index = np.sort(index[np.argpartition(mix(index), most)[:most]])
        own = replace(rows.take(index), clusters=np.arange(len(index), dtype=np.uint64))
        summary = task.summarise(own, replace(self.dataset.design, by_unit=False))
        results = (
            [m.evaluation for m in result.models] if isinstance(result, Comparison) else [result]
        )
        models = [
            task.evidence(summary, self.request, place).at(getattr(each, "threshold", None))
            for place, each in enumerate(results)
        ]

        def pulls(place: int, name: str, focus: int = 0) -> Floats:
            metric = result.catalogue[name]
            if isinstance(metric, Gap):
                focus, metric = place_of.get(metric.label or "", 0), metric.of
            if not metric.estimates or models[place].about(metric) is None:
                return np.zeros(len(index))
            with np.errstate(all="ignore"):
                evidence = models[place].needed_for(metric, self.request.prevalence)
                found = np.nan_to_num(evidence.residuals(metric, focus), posinf=0, neginf=0)
            # Rounding must not give a pull to rows that have none.
            return np.where(np.abs(found) > 1e-7 * np.abs(found).max(), found, 0)

        place_of = {str(label): place for place, label in enumerate(rows.labels)}
        figures = dict.fromkeys(
            (each.metric, place_of.get(each.scope.split(", ")[0], 0))
            for each in result.requirements
            if not each.is_difference
        )
        series = [pulls(0, *figure) for figure in list(figures)[:_MOST_SERIES]]
        if isinstance(result, Comparison):
            first, *others = (pulls(place, result.metric) for place in range(len(models)))
            series += [first - other for other in others]
        return index, [each / np.abs(each).max() for each in series if each.any()]


def _codes(numbers: Floats) -> Ints:
    """Each row's group. A blank is a group of its own."""
    return np.unique(numbers, return_inverse=True, equal_nan=False)[1]


def _nested(inner: Ints, outer: Ints) -> bool:
    """Whether every group of `inner` lies within one of `outer`."""
    of_inner = np.zeros(int(inner.max()) + 1, outer.dtype)
    of_inner[inner] = outer
    return np.array_equal(of_inner[inner], outer)


def _same(groups: Ints, codes: Any) -> bool:
    return codes is not None and _nested(groups, codes) and _nested(codes, groups)


def _by_unit(units: Ints, series: list[Floats]) -> tuple[Ints, list[Floats]]:
    """Each unit's first row, and its total pulls."""
    _, first, place = np.unique(units, return_index=True, return_inverse=True)
    return first, [np.asarray(np.bincount(place, pulls), float) for pulls in series]
