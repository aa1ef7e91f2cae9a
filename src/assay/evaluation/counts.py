"""`assay.from_counts`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.forks import never_hangs
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.catalogue.selectors import named_metrics
from assay.evaluation.assess import assess
from assay.evaluation.doubts import doubted, passes
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation
from assay.results.records import Origin
from assay.streaming.run import Dataset
from assay.summaries.rows import places
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally
from assay.tables import (
    CountMatrix,
    Meaning,
    conventional_positive,
    positive_class,
    read_matrix,
)
from assay.tasks.binary import positive_first
from assay.tasks.registry import task_for_classes

PLAIN_NAMES = ("positive", "negative")
_CELLS = ("tp", "fn", "fp", "tn")


@never_hangs
def from_counts(
    *,
    tp: int | None = None,
    fn: int | None = None,
    fp: int | None = None,
    tn: int | None = None,
    matrix: Any = None,
    labels: Sequence[Label] | None = None,
    rows: str | None = None,
    positive: Label | None = None,
    metric: str | Iterable[str] | None = None,
    require: str | Iterable[str] | None = None,
    accept: str | Iterable[str] | None = None,
    cost: str | Mapping[str, float] | None = None,
    beta: float | None = None,
    prevalence: float | str | None = None,
    worse: str | None = None,
    confidence: float = 0.95,
    interval: str | None = None,
    sequential: bool = False,
    seed: int = 0,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Evaluation:
    """Evaluate from the four counts, or from a confusion matrix of any size.

    Args:
        matrix: Nested lists, an array, a frame, pasted text or a file.
        labels: The classes, in the matrix's order. Of two, the first is positive, unless custom
            says otherwise (0 and 1, no and yes).
        rows: What the matrix's rows are: "actual" (the default) or "predicted".

    The other options are those of `evaluate`.

    >>> import assay
    >>> assay.from_counts(tp=80, fn=10, fp=5, tn=105)["accuracy"].value
    0.925
    """
    options = Options.of(dict(locals()))
    # A requirement that cannot be read is refused before the matrix is.
    named_metrics(options.metric, options.require)
    table, chosen, findings = _matrix(options)
    if findings and table.unordered:
        findings = (_in_either_order(table, findings[0], options),)
    result = _evaluation(table, chosen, findings, options)
    if table.orientation == "known" or np.array_equal(table.counts, table.counts.T):
        return result
    return doubted(result, [_which_way_round(table, result, options)], options.accept)


def _in_either_order(table: CountMatrix, finding: Finding, options: Options) -> Finding:
    """A pass stands if it holds whichever of the two classes is the positive one."""
    first, second = (
        passes(_evaluation(replace(table, counts=counts), None, (), options))
        for counts in (table.counts, table.counts[::-1, ::-1])
    )
    doubt = "it is not met if the other class is the positive one"
    return replace(finding, doubt=doubt, shakes=tuple(sorted(first - second)))


def _which_way_round(table: CountMatrix, result: Evaluation, options: Options) -> Finding:
    """A pass stands if the other reading of the matrix would give it too."""
    other = "predicted" if table.rows == "actual" else "actual"
    message = Message(
        "The matrix does not say which way round it is, so its rows were taken as the {rows} "
        "classes. If they are the {other} ones, recall and precision change places. "
        "Say which with {--rows actual} or {--rows predicted}.",
        rows=table.rows,
        other=other,
    )
    shaken = passes(result) if table.orientation == "doubtful" else set()
    if shaken:
        # Turned round, it may lack a class that a requirement names.
        with suppress(InputError):
            turned = replace(table, counts=table.counts.T)
            shaken -= passes(_evaluation(turned, result.positive, (), options))
    return Finding(
        "matrix-rows-assumed",
        message,
        about="rows",
        doubt=f"it is not met if the matrix's rows are the {other} classes",
        shakes=tuple(sorted(shaken)),
    )


def _evaluation(
    table: CountMatrix, chosen: Label | None, findings: tuple[Finding, ...], options: Options
) -> Evaluation:
    names, counts = tuple(table.labels), np.asarray(table.counts, dtype=np.float64)
    if not counts.any():
        raise InputError("Every count is 0, so there is nothing to evaluate.")
    task, order, guess = task_for_classes(names), names, None
    if task.roles.positive:
        sizes = dict(zip(names, counts.sum(axis=1).tolist(), strict=True))
        chosen, guess = positive_class(names, sizes, chosen)
        order = positive_first(names, chosen)
    elif chosen is not None:
        raise InputError(
            Message("{--positive} is for two classes, and there are {all}.", all=listing(names))
        )
    (actual, predicted), codes = np.nonzero(counts), places(names, order)
    pairs = Tally(
        {"truth": codes[actual], "pred": codes[predicted]}, {"weight": counts[actual, predicted]}
    )
    total = float(counts.sum())
    summary = Summary(order, round(total), total, None, False, ({"labels": pairs},))
    meaning = Meaning(task.name, order, chosen, guess is not None, findings=findings)
    origin = Origin(notes=(*table.notes, guess) if guess else table.notes, seed=options.seed)
    return assess(Dataset(task, meaning, summary, origin), options)[0]


def _matrix(options: Options) -> tuple[CountMatrix, Label | None, tuple[Finding, ...]]:
    """The counts, the positive class where that is given or implied, and any doubt of it."""
    cells, positive = {cell: getattr(options, cell) for cell in _CELLS}, options.positive
    missing = [cell for cell, count in cells.items() if count is None]
    if options.matrix is None:
        if missing:
            flags = [part for cell in missing for part in (", ", mention(cell))][1:]
            raise InputError(
                Message.of(Message("Give all four counts, or {--matrix}. Missing: "), *flags, ".")
            )
        counts = [[options.tp, options.fn], [options.fp, options.tn]]
        table = replace(read_matrix(counts, options.labels or PLAIN_NAMES, "actual"), notes=())
        return table, table.labels[0] if positive is None else positive, ()
    if len(missing) < len(cells):
        raise InputError(Message("Give either {--matrix} or the four counts, not both."))
    table = read_matrix(
        options.matrix, options.labels, options.rows, encoding=options.encoding, sheet=options.sheet
    )
    if not task_for_classes(table.labels).roles.positive:
        return table, positive, ()
    if positive is None and table.positive is not None:
        note = Message(
            "Took {label!r} as positive, as the text says; {--positive} changes it.",
            label=table.positive,
        )
        return replace(table, notes=(*table.notes, note)), table.positive, ()
    if not table.named and positive in PLAIN_NAMES:
        return replace(table, labels=PLAIN_NAMES), positive, ()
    if not table.named and positive is None:
        table, doubt = _unnamed_two(table)
        return table, None, (Finding("matrix-order-assumed", doubt),)
    if (
        positive is None
        and options.labels is not None
        and conventional_positive(table.labels) is None
    ):
        first = table.labels[0]
        note = Message(
            "Took the first label, {first!r}, as positive; see {--positive}.", first=first
        )
        return replace(table, notes=(*table.notes, note)), first, ()
    return table, positive, ()


def _unnamed_two(table: CountMatrix) -> tuple[CountMatrix, str]:
    """Textbooks put the positive class first and scikit-learn last, so spell out the reading."""
    counts = table.counts[::-1, ::-1] if table.is_array else table.counts
    said = "TP = {:,.0f}, FN = {:,.0f}, FP = {:,.0f}, TN = {:,.0f}".format(*counts.ravel())
    if table.is_array:
        return table, (
            f"The matrix names no classes, so its second was taken as positive, as scikit-learn "
            f"has it: {said}. " + Message("If the first is positive, pass {--labels 1,0}.")
        )
    return replace(table, labels=PLAIN_NAMES), (
        f"The matrix names no classes, so its first was taken as positive: {said}. If it comes "
        + Message("from scikit-learn, which puts the positive class second, pass {--labels 0,1}.")
    )
