"""Tables of worked steps: a few rows' arithmetic, over the totals of them all."""

from collections.abc import Callable, Sequence

import numpy as np

from assay.reports.blocks import Row, Table
from assay.results.evaluation import EXERCISE_ROWS, Evaluation
from assay.tasks.registry import TASKS


def shortened(rows: int) -> Sequence[int | None]:
    """Every index, or the first and last few with None between."""
    return range(rows) if rows <= EXERCISE_ROWS else [*range(6), None, *range(rows - 3, rows)]


def worked_table(
    head: Sequence[str],
    size: int,
    row: Callable[[int], Sequence[str]],
    totals: Sequence[str] = (),
    align: str = "",
) -> Table:
    """The first and last of `size` rows, over the totals of them all."""
    rows = [Row.of(*(["..."] * len(head) if at is None else row(at))) for at in shortened(size)]
    if totals:
        rows.append(Row.of("Total", *totals, tone="strong"))
    return Table(head, align.ljust(len(head), "r"), rows)


def term_of(result: Evaluation, name: str) -> float:
    return float(np.asarray(result.terms.values[name]))


def weights_note(result: Evaluation) -> str:
    weighted = result.scored_rows is not None and result.scored_rows.weights is not None
    noun = TASKS[result.task].row_noun
    return f" In the totals each {noun} counts by its weight." if weighted else ""
