"""Live sums over the rows' prediction intervals."""

import numpy as np

from assay.reports.workbook import styles
from assay.reports.workbook.data import DataSheet
from assay.reports.workbook.sums import add_total, suited_to
from assay.reports.workbook.workings import Workings

# A spreadsheet has no infinity, so this stands for it.
_ENDLESS = 1e300


def add_bounds(work: Workings, data: DataSheet) -> None:
    rows, actual, weights = work.rows.bounded, data.actual, data.weights
    lower = work.add_input_column("Lower", rows.lower.clip(min=-_ENDLESS))
    upper = work.add_input_column("Upper", rows.upper.clip(max=_ENDLESS))
    for column in (lower, upper) if "n" in work.cells else (actual, lower, upper):
        work.check_numbers(column)
    work.checks.append(lambda: f"SUMPRODUCT(--({lower}>{upper}))")
    if "n" not in work.cells:
        add_total(work, "n", lambda: f"SUM({weights})" if weights else f"ROWS({actual})")
    outside = work.add_column(
        "Outside by",
        rows.outside,
        lambda: f"MAX({lower.here}-{actual.here},{actual.here}-{upper.here},0)",
        suited_to(rows.outside),
    )
    within = work.add_column(
        "Within",
        (rows.outside == 0).astype(np.int8),
        lambda: f"IF({outside.here}>0,0,1)",
        styles.RIGHT,
    )
    add_total(work, "tp", lambda: data.total(within))
    if rows.endless.any():
        return
    width = work.add_column(
        "Width", rows.width, lambda: f"{upper.here}-{lower.here}", suited_to(rows.width)
    )
    add_total(work, "width", lambda: data.total(width))
    add_total(work, "outside", lambda: data.total(outside))
    if work.result.level is not None:
        hint = "The share of values that the bounds are meant to hold."
        work.cells["level"] = work.add_input("Level", work.result.level, hint, 0, 1)
