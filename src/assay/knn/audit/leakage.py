"""Leakage: columns that give the target away, and test rows that are also training rows."""

import numpy as np

from assay.base.arrays import Floats
from assay.base.findings import Finding
from assay.base.messages import Message
from assay.knn.audit.copies import CopyFinder
from assay.knn.encoding.features import categories_of
from assay.knn.encoding.new_rows import QueryReader
from assay.knn.encoding.rows import Schema, TrainingRows
from assay.knn.results import CellValue, Leak
from assay.knn.tuning.relevance import midranks
from assay.knn.voting.predictor import Predictor

_LEAST_ROWS, _MOST_ROWS = 20, 2000
# Of the target's changes from row to row in a random order, at most this share may remain.
_REMAINING_FOR_CLASSES, _REMAINING_FOR_NUMBERS = 0.02, 0.002
_MOST_WARNINGS = 5


def target_leaks(schema: Schema, rows: TrainingRows) -> tuple[Finding, ...]:
    """Sorted by such a column, the target hardly changes from one row to the next."""
    if schema.task is None or len(rows) < _LEAST_ROWS:
        return ()
    order = np.random.default_rng(0).permutation(len(rows))
    if schema.has_classes:
        # As many of each class as can be had, so that a rare class is not missed.
        truth = rows.truth[order]
        by_class = np.argsort(truth, kind="stable")
        place = np.arange(len(order)) - np.searchsorted(truth[by_class], truth[by_class])
        order = order[np.sort(by_class[np.argsort(place, kind="stable")[:_MOST_ROWS]])]
    some = rows.take(order[:_MOST_ROWS])
    truth = some.truth if schema.has_classes else midranks(some.truth)
    names = [
        column.name
        for at, column in enumerate(schema.columns)
        if column.used
        and _determines_target(schema, some.values[:, at], truth, column.kind == "category")
    ]
    advice = Message(
        "If it would not be known at the time of a prediction, leave it out with {--ignore}."
    )
    # Where every one of several columns tells the target, it is the task that is easy.
    easy = 1 < len(names) == schema.used.sum()
    return tuple(
        Finding(
            "target-leak",
            f"Column {name!r} gives {schema.target!r} away. " + advice,
            doubt=f"column {name!r} gives the target away",
            shakes=not easy,
        )
        for name in names[:_MOST_WARNINGS]
    )


def _determines_target(schema: Schema, values: Floats, truth: Floats, categorical: bool) -> bool:
    order = np.argsort(values, kind="stable")
    values, steps = values[order], np.diff(truth[order])
    alike = values[1:] == values[:-1]
    if categorical:
        steps = steps[alike]
    if len(steps) < len(truth) / 2:
        return False
    if schema.has_classes:
        shares = np.bincount(truth.astype(np.int64)) / len(truth)
        chance, change = len(steps) * (1 - np.square(shares).sum()), np.count_nonzero(steps)
        least, remaining = np.count_nonzero(shares) - 1, _REMAINING_FOR_CLASSES
    else:
        chance, change = len(steps) * 2 * truth.var(), np.square(steps).sum()
        least, remaining = np.square(np.diff(np.unique(truth))).sum(), _REMAINING_FOR_NUMBERS
    if not categorical:
        # Sorted by a number, even a perfect column must pass from one target to the next.
        change -= least
    return bool(chance >= 8 and change <= remaining * chance)


def find_leaks(
    model: Predictor, reader: QueryReader, within: float | None
) -> tuple[tuple[Leak, ...], int]:
    """The test rows that are copies of training rows, and how many test rows there are."""
    schema, rows, truth = model.schema, model.rows, reader.find(model.schema.target)
    finder, labels = CopyFinder(model, rows, within), list[CellValue]()
    for batch in reader.batches([truth]):
        finder.look(batch.values, batch.empty)
        if truth and batch.chunk:
            spellings, codes = categories_of(batch.chunk, truth)
            labels += [spellings[code] for code in codes.tolist()]
    copies, leaks = finder.copies(), []
    for at in np.flatnonzero(copies.found).tolist():
        original, same = copies.originals[at], None
        if labels and labels[at] is not None and rows.targets is not None:
            same = labels[at] == schema.label(rows.targets[original])
        leaks.append(Leak(at + 1, int(rows.numbers[original]), same, bool(copies.exact[at])))
    return tuple(leaks), len(copies.originals)
