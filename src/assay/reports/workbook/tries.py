"""Live pass@K: each row holds its question's counts, and its part of that question's chance."""

from functools import partial

import numpy as np

from assay.catalogue.value_metrics import QUESTIONS, solved
from assay.reports.workbook import styles
from assay.reports.workbook.data import Column, DataSheet
from assay.reports.workbook.sums import add_total
from assay.reports.workbook.workings import Workings
from assay.summaries.tries import pass_chance
from assay.tasks.tries import rates_in

# Each row counts through all the others, which a spreadsheet cannot do for many more.
_MOST_ROWS = 20_000


def add_tries(work: Workings, data: DataSheet, passed: Column) -> None:
    rates, rows = rates_in(work.result), work.rows
    if not rates or data.weights or len(rows.actual) > _MOST_ROWS:
        return
    _, first, place = np.unique(
        rows.further[rates[0].reads], return_index=True, return_inverse=True
    )
    numbers = np.argsort(np.argsort(first))[place] + 1
    question = data.add(Column(f"{work.prefix}Question", numbers, styles.QUIET))
    work.checks.append(lambda: f"ROWS({passed})-COUNTIF({passed},0)-COUNTIF({passed},1)")
    n, c = (np.bincount(place, each)[place].astype(np.float64) for each in (None, passed.values))
    tries = work.add_column(
        "Tries", n, lambda: f"COUNTIF({question},{question.here})", styles.RIGHT
    )
    passes = work.add_column(
        "Passes", c, lambda: f"SUMIF({question},{question.here},{passed})", styles.RIGHT
    )

    def chance(k: float) -> str:
        n, c = tries.here, passes.here
        return f"IF({c}=0,0,IF({n}-{c}<{k},1,1-HYPGEOMDIST(0,{k},{c},{n})))"

    def once_a_question(each: object) -> str:
        return f"SUMPRODUCT({each}/{tries})"

    add_total(work, QUESTIONS, partial(once_a_question, 1))
    for k in (rate.argument or 1 for rate in rates):
        title, look = f"Chance of a pass in {k}", styles.digits(4)
        column = work.add_column(title, pass_chance(n, c, k), partial(chance, k), look)
        add_total(work, solved(k), partial(once_a_question, column))
