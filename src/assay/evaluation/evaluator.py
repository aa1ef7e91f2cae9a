"""`assay.Evaluator`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from assay.base.errors import InputError, message_of
from assay.base.forks import never_hangs
from assay.base.messages import Mention, Message, flag_of, mention
from assay.base.progress import progress
from assay.base.text import listing
from assay.base.updates import FileVersion, file_version, keeping_updates
from assay.distributed.choice import executor_for
from assay.evaluation.evaluate import evaluation_of
from assay.evaluation.rejudging import scrutinised
from assay.options.declaration import AUTO
from assay.options.evaluation import Options, saved_as
from assay.results.evaluation import Evaluation
from assay.results.rule import Rule
from assay.streaming.plan import Planner
from assay.streaming.request import is_named, plain_settings, request_of
from assay.streaming.run import Dataset, Run, check_labelled
from assay.streaming.summary_file import read_run, write_run
from assay.summaries.summarise import Design
from assay.tables import File, Request

_IN_MEMORY = "the data"


@never_hangs
class Evaluator:
    """`evaluate` a batch at a time, in bounded memory, for training loops and daily jobs.

    It takes the keywords of `evaluate`, with columns given by name. Arrays, `truth_file` and
    `scheduler` go to `update`. A call that raises changes nothing.

    >>> import assay
    >>> monday, tuesday = assay.Evaluator(), assay.Evaluator()
    >>> _ = monday.update(truth=[1, 1, 0], pred=[1, 0, 0])
    >>> _ = tuesday.update(truth=[1, 1], pred=[1, 1])
    >>> monday.merge(tuesday).result()["recall"].value
    0.75
    """

    def __init__(self, **options: Any) -> None:
        _check_known("Evaluator", options, saved_as("column", "decision", "reading"))
        for role in saved_as("column"):
            if options.get(role) is not None and not is_named(role, options[role]):
                raise InputError(f"Here {role}= takes a column's name. Pass arrays to update().")
        self._run = _with_options(Run(), options)
        self._loaded: FileVersion | None = None

    @property
    def rows(self) -> int:
        """How many rows have been taken in, not counting dropped ones."""
        return self._run.accumulated.rows

    def __repr__(self) -> str:
        return f"<assay.Evaluator of {self.rows:,} rows>"

    def update(self, data: Any = None, *, scheduler: Any = None, **columns: Any) -> Evaluator:
        """Add a batch, and return this evaluator.

        Args:
            data: A frame, a dict of columns or a file: whatever `evaluate` takes.
            scheduler: As in `evaluate`.
            columns: `truth`, `pred`, `score`, `logits`, `value`, `query`, `item`, `weight`,
                `cluster`, `by` and `id`,
                as arrays or names, and this batch's `truth_file`.
        """
        _check_known("update", columns, [*saved_as("column"), "truth_file"])
        run, given = self._run, {k: v for k, v in columns.items() if v is not None}
        request = request_of({**run.settings, **given, "scheduler": scheduler}, data=data)
        request = replace(request, kept=True, earlier=run.columns)
        new = executor_for(data, request).read(data, request, run)
        if new.sources == (_IN_MEMORY,):
            new = replace(new, accumulated=new.accumulated.detached(f"batch {run.parts + 1}"))
        self._run = run.joined(new)
        return self

    def merge(self, other: Evaluator) -> Evaluator:
        """Add the rows of another evaluator with the same settings, and return this one."""
        if not isinstance(other, Evaluator):
            raise InputError("merge takes an Evaluator. For a file, pass Evaluator.load(path).")
        if other is self:
            raise InputError("Merging an evaluator with itself would count every row twice.")
        _check_same_settings(self._run.settings, other._run.settings)
        self._run = self._run.joined(other._run)
        return self

    def result(self, **options: Any) -> Evaluation:
        """Evaluate the rows so far. Options such as `require` replace those given before."""
        _check_known("result", options, saved_as("decision"))
        return scrutinised(*self._dataset(options), evaluation_of)

    def _dataset(self, options: Mapping[str, Any]) -> tuple[Dataset, Request]:
        run = _with_options(self._run, options)
        rows, columns, request = run.accumulated, run.columns, run.request()
        if columns is None or rows.facts is None:
            raise InputError("There are no rows yet. Add some with update().")
        check_labelled(run)
        planner, made = Planner(columns, request), rows.plan
        rows.check_fit(planner.plan(rows.facts, made), columns)
        has_others = (
            made.searched if made else columns.others or self._run.settings.get("find_weak")
        )
        if request.find_weak and not has_others:
            raise InputError(
                Message("{--find-weak} needs the other columns. Give it before the first batch.")
            )
        dataset = replace(run, sources=(_name(run),)).dataset(request, made)
        _check_threshold(dataset, planner.design)
        return dataset, request

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a summary file, which `load` and `assay merge` read."""
        with keeping_updates(self._loaded, path):
            write_run(path, self._run.for_saving())

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Any) -> Evaluator:
        """Carry on from a summary file. Options such as `require` replace those saved in it."""
        _check_known("load", options, saved_as("decision"))
        loaded = cls()
        loaded._loaded = file_version(path)
        loaded._run = _with_options(read_run(path), options)
        return loaded


def merged_files(files: Sequence[File], options: Mapping[str, Any]) -> Evaluator:
    merged = Evaluator.load(files[0].path, **options)
    with progress("Merging", len(files) - 1) as advance:
        for file in files[1:]:
            other = Evaluator.load(file.path, **options)
            try:
                merged.merge(other)
            except InputError as error:
                raise InputError(
                    f"{file.name} does not fit the files before it. " + message_of(error)
                ) from error
            advance(1)
    return merged


def _check_known(call: str, given: Mapping[str, Any], known: Sequence[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise TypeError(f"{call}() does not take {listing(unknown)}. It takes {', '.join(known)}.")


def _with_options(run: Run, options: Mapping[str, Any]) -> Run:
    """An option of None goes back to its default."""
    run = replace(run, settings=plain_settings({**run.settings, **options}))
    run.request()
    return run


def _name(run: Run) -> str:
    first, *others = run.sources
    if run.parts > 1 and first == _IN_MEMORY:
        return f"{run.parts:,} batches"
    return f"{run.parts:,} batches, starting with {first}" if others else first


def _check_same_settings(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> None:
    rules = [each.get("rule") and Rule._of(each["rule"]) for each in (ours, theirs)]
    if rules[0] != rules[1]:
        raise InputError(Message("These cannot be merged: they differ in {--rule}."))
    decisions, both = saved_as("decision"), [Options.of(each) for each in (ours, theirs)]
    for name in ("weight_kind", *decisions):
        if _meant(name, both[0]) != _meant(name, both[1]):
            one, other = (
                repr(each[name]) if name in each else "left out" for each in (ours, theirs)
            )
            fix: str = "Summarise both alike."
            if name in decisions:
                fix = Message(
                    "Choose one with {how}.",
                    how=Mention(f"{name}= in Evaluator.load", f"assay merge {flag_of(name)}"),
                )
            values = f" is {one} in one and {other} in the other. "
            raise InputError(Message.of("These cannot be merged: ", mention(name), values, fix))


def _meant(name: str, options: Options) -> Any:
    """The same for two settings that differ only in how they are written."""
    if name == "require":
        return {"".join(text.split()) for text in options.require}
    if name == "accept":
        return set(options.accept)
    value = getattr(options, name)
    return AUTO if name == "interval" and value == "wilson" else value


def _check_threshold(dataset: Dataset, wanted: Design) -> None:
    """Summaries answer for any threshold only while every score is kept apart."""
    made, whole = dataset.design, dataset.summary
    if not dataset.task.roles.positive or "ranks" not in whole.models[0]:
        return
    groups = dataset.totals.groups.values() if dataset.totals else ()
    binned = whole.cut or any(part.cut for parts in groups for part in parts.values())
    if wanted.by_unit and not (made.by_unit or whole.clustered):
        raise InputError(
            Message(
                "{--threshold auto} checks its choice on held-out rows, which these summaries "
                "cannot set apart. Give a number, or summarise the rows again with "
                "{--threshold auto}."
            )
        )
    if binned and not wanted.by_unit and wanted.threshold != made.threshold:
        raise InputError(
            Message(
                "The scores are binned, and exact only at a threshold of {made:g}. Use that, or "
                "summarise the rows again with {wanted}.",
                made=made.threshold,
                wanted=mention("threshold", wanted.threshold),
            )
        )
