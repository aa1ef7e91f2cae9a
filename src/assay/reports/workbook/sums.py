"""Live sums over the rows: the errors of predicted numbers, and the losses of probabilities."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from assay.base.text import sentence
from assay.catalogue.metric import ErrorQuantile, Metric
from assay.reports.layout.rankings import query_term_title
from assay.reports.workbook import formulas, styles
from assay.reports.workbook.data import Column, DataSheet
from assay.reports.workbook.grid import Cell
from assay.reports.workbook.styles import Style
from assay.reports.workbook.workings import Workings
from assay.summaries.losses import LEAST_PROBABILITY, Probabilities
from assay.tables import RankedLists
from assay.tasks.ranking import RANKING
from assay.tasks.registry import TASKS

_LOSS = styles.digits(4)


def add_errors(work: Workings, data: DataSheet) -> Column:
    """Returns the column of predictions."""
    rows, actual, weights = work.rows, data.actual, data.weights
    predicted = work.add_input_column("Predicted", rows.predicted)
    work.check_numbers(actual)
    work.check_numbers(predicted)
    with np.errstate(over="ignore"):
        errors = np.asarray(rows.predicted) - rows.actual
        squares = errors**2
        centre = float(np.average(rows.actual, weights=rows.weights))
    look = suited_to(errors)
    error = work.add_column("Error", errors, lambda: f"{predicted.here}-{actual.here}", look)
    squared = work.add_column(
        "Squared error", squares, lambda: f"{error.here}^2", suited_to(squares)
    )
    size = work.add_column("Absolute error", abs(errors), lambda: f"ABS({error.here})", look)

    n = add_total(work, "n", lambda: f"SUM({weights})" if weights else f"ROWS({actual})")
    add_total(work, "error", lambda: data.total(error))
    add_total(work, "squared_error", lambda: data.total(squared))
    add_total(work, "absolute_error", lambda: data.total(size))
    mean = work.guarded(centre, lambda: f"{data.total(actual)}/{n}", suited_to(centre))
    work.totals["mean of actual"] = mean

    def weighted(expression: str) -> str:
        return f"SUM({data.counted(f'{weights}*{expression}' if weights else expression)})"

    def variation() -> str:
        # The mean of equal numbers can differ from them by a rounding, which is no variation.
        constant = f"MAX({data.counted(actual)})=MIN({data.counted(actual)})"
        return f"IF({constant},0,{weighted(f'({actual}-{mean})^2')})"

    add_total(work, "variation", variation, over_ranges=True)
    add_total(work, "relative_error", lambda: weighted(f"{size}/ABS({actual})"), over_ranges=True)
    work.sizes = size
    return predicted


def add_output(work: Workings, data: DataSheet, title: str) -> Column:
    """With no truth to hold it against, the task's usual metric is of the output's own total."""
    result, weights = work.result, data.weights
    output = work.add_input_column(sentence(title), work.rows.predicted)
    work.check_numbers(output)
    add_total(work, "n", lambda: f"SUM({weights})" if weights else f"ROWS({output})")
    (total,) = result.catalogue[TASKS[result.task].usual_metric.name].terms.keys() - {"n"}
    add_total(work, total, lambda: data.total(output))
    return output


def add_queries(work: Workings, data: DataSheet, lists: RankedLists) -> None:
    """A column of what each query adds to each metric."""
    result, weights = work.result, data.weights
    terms = zip(result.metrics, RANKING.row_terms(result, lists).items(), strict=True)
    columns = {
        term: work.add_input_column(query_term_title(result.catalogue[name]), values.round(14), 0)
        for name, (term, values) in terms
    }
    first = next(iter(columns.values()))
    add_total(work, "n", lambda: f"SUM({weights})" if weights else f"ROWS({first})")
    for term, column in columns.items():
        work.check_numbers(column, 0)
        add_total(work, term, partial(data.total, column))


def over_rows(work: Workings, metric: Metric) -> Callable[[], str] | None:
    """An array expression for a quantile of the errors. Only the largest ignores their weights."""
    data, sizes = work.data, work.sizes
    if not (isinstance(metric, ErrorQuantile) and metric.spreadsheet_function and data and sizes):
        return None
    if data.weights and metric.share < 1:
        return None
    return lambda: f"{metric.spreadsheet_function}({data.counted(sizes)})"


def add_losses(work: Workings, data: DataSheet, scores: Sequence[Column]) -> None:
    """`scores` has the positive class's probability, or one for every class in order."""
    number, actual, first, last = data.actual_number, work.rows.actual, scores[0], scores[-1]
    assert number is not None
    work.checks.append(lambda: formulas.not_numbers(first.through(last), 0, 1))
    given = Probabilities(actual.astype(np.int64), dict(enumerate(each.values for each in scores)))

    def of_truth() -> str:
        if len(scores) == 1:
            return f"IF({number.here}=1,{first.here},1-{first.here})"
        return f"INDEX({first.here}:{last.here},{number.here})"

    def squared_gap() -> str:
        if len(scores) == 1:
            return f"(1-{chance.here})^2"
        return f"SUMSQ({first.here}:{last.here})-{chance.here}^2+(1-{chance.here})^2"

    def clipped_log() -> str:
        least = f"2^{np.log2(LEAST_PROBABILITY):.0f}"
        return f"-LN(MIN(MAX({chance.here},{least}),1-{least}))"

    chance = work.add_column("Chance given to the truth", given.of_truth, of_truth, _LOSS)
    surprise = work.add_column("Log loss", given.surprise, clipped_log, _LOSS)
    gap = work.add_column("Brier loss", given.squared_gap, squared_gap, _LOSS)
    add_total(work, "surprise", lambda: data.total(surprise))
    add_total(work, "squared_gap", lambda: data.total(gap))


def add_total(
    work: Workings, name: str, expression: Callable[[], str], over_ranges: bool = False
) -> Cell:
    value = work.saved(name)
    cell = work.guarded(value, expression, suited_to(value, most=1e15), over_ranges)
    work.cells[name] = work.totals[name] = cell
    return cell


def suited_to(values: object, most: float = 1e9) -> Style:
    """Four digits of a typical value; whole or extreme numbers are left to the spreadsheet."""
    sizes = np.abs(np.asarray(values, dtype=np.float64))
    typical = sizes.mean()
    if not 1e-4 <= typical < most or (typical < 1e3 and (sizes % 1 == 0).all()):
        return styles.RIGHT
    return styles.digits(max(0, 3 - int(np.floor(np.log10(typical)))))
