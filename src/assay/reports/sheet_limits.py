"""Whether a workbook can hold a result's rows. A report asks this too, to say where they are."""

from assay.results.evaluation import Evaluation

MOST_ROWS = 2**20 - 1
# Past either of these, sets of labels are left out, and each label's counts are the inputs.
_MOST_LABELS, _MOST_CELLS = 1000, 2_000_000


def has_every_row(result: Evaluation) -> bool:
    rows, width = result.scored_rows, len(result.labels)
    if rows is None or not rows.complete or len(rows.actual) > MOST_ROWS:
        return False
    return rows.sets is None or (width <= _MOST_LABELS and width * result.rows.used <= _MOST_CELLS)
