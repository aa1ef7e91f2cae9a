"""Live counts of each label, from a column of 0s and 1s for its truth and for its prediction."""

from collections.abc import Callable
from functools import partial

import numpy as np

from assay.base.arrays import Bools
from assay.catalogue.label_metrics import F1, PRECISION, RECALL
from assay.reports.layout.label_sets import ROW_TERMS, row_sums_of
from assay.reports.workbook import formulas, styles
from assay.reports.workbook.classes import shares_of
from assay.reports.workbook.data import Column, DataSheet, class_names, input_column
from assay.reports.workbook.grid import Cell, Sheet, number_from, spanning
from assay.reports.workbook.sums import add_total
from assay.reports.workbook.workings import Workings, live
from assay.summaries.label_counts import SetSizes

_COUNTS = ("tp", "fn", "fp")
_OF_A_LABEL = (PRECISION, RECALL, F1)


class Labels:
    def __init__(self, work: Workings) -> None:
        self.work, self.names = work, class_names(work.result.labels)
        saved = {name: np.asarray(each) for name, each in work.result.terms.per_class.items()}
        self.look = styles.digits(0 if all((saved[c] % 1 == 0).all() for c in _COUNTS) else 2)
        if data := work.data:
            self._add_columns(data)
        else:
            work.cells["n"] = work.add_input("Number of rows (n)", work.saved("n"), "", 0)
        for name in (*_COUNTS, "tn", "present"):
            values = enumerate(saved[name].tolist())
            work.per_class[name] = [self._count(name, code, value) for code, value in values]
        if not data:
            corners = (work.per_class["tp"][0], work.per_class["fp"][-1])
            work.checks.append(lambda: formulas.not_numbers(spanning(corners), 0))
        work.cells["labels"] = work.totals["labels"] = Cell(len(self.names), styles.RULED)

    def _add_columns(self, data: DataSheet) -> None:
        work, sets, weights = self.work, self.work.rows.sets, data.weights
        assert sets is not None
        assert sets.pred is not None

        def columns(title: str, matrix: Bools) -> list[Column]:
            named = zip(self.names, matrix.T.astype(np.int8), strict=True)
            return [data.add(input_column(f"{title} {name}", each, 0, 1)) for name, each in named]

        data.actual_labels = data.actual_labels or columns("Actual", sets.truth.matrix())
        self.actual = data.actual_labels
        self.predicted = columns(f"{work.prefix}Predicted", sets.pred.matrix())
        sizes, sides = SetSizes.of(sets), (self.actual, self.predicted)
        work.checks += [partial(_not_ones_or_zeros, side[0], side[-1]) for side in sides]

        def across(function: str, *of: list[Column]) -> Callable[[], str]:
            return lambda: f"{function}({','.join(f'{c[0].here}:{c[-1].here}' for c in of)})"

        whole = styles.digits(0)
        true = work.add_column("True labels", sizes.actual, across("SUM", sides[0]), whole)
        said = work.add_column("Labels given", sizes.predicted, across("SUM", sides[1]), whole)
        hits = work.add_column("Right labels", sizes.hits, across("SUMPRODUCT", *sides), whole)
        spelled = {
            "exact": lambda: f"IF({true.here}+{said.here}=2*{hits.here},1,0)",
            "row_precision": lambda: f"{hits.here}/MAX({said.here},1)",
            "row_recall": lambda: f"{hits.here}/MAX({true.here},1)",
            "row_f1": lambda: f"2*{hits.here}/MAX({true.here}+{said.here},1)",
        }
        add_total(work, "n", lambda: f"SUM({weights})" if weights else f"ROWS({hits})")
        for name, each in row_sums_of(work.result).items():
            look = whole if name == "exact" else styles.digits(3)
            column = work.add_column(ROW_TERMS[name], each(sizes), spelled[name], look)
            add_total(work, name, partial(data.total, column))

    def _count(self, name: str, code: int, value: float) -> Cell:
        work, data = self.work, self.work.data
        if name in _COUNTS and not data:
            return Cell(value, self.look | styles.INPUT, accepts=number_from(0))

        def formula() -> str:
            tp, fn, fp = (work.per_class[each][code] for each in _COUNTS)
            if name == "tn":
                return f"MAX(0,{work.cells['n']}-{tp}-{fn}-{fp})"
            if name == "present":
                return f"IF({tp}+{fn}>0,1,0)"
            assert data is not None
            actual, predicted = int(name != "fp"), int(name != "fn")
            return data.count(self.actual[code], actual, self.predicted[code], predicted)

        return live(value, formula, styles.PLAIN if name == "present" else self.look)

    def place_table(self, sheet: Sheet) -> None:
        work, cells = self.work, (*_COUNTS, "tn")
        sheet.heading("Each label")
        sheet.head("Label", *map(str.upper, cells), *(m.title for m in _OF_A_LABEL), "In truth")
        for code, name in enumerate(self.names):
            counts = {cell: work.per_class[cell][code] for cell in cells}
            shares = shares_of(work, counts, _OF_A_LABEL)
            label = Cell(name, styles.RULED | styles.TEXT)
            sheet.add(label, *counts.values(), *shares, work.per_class["present"][code])


def _not_ones_or_zeros(first: Column, last: Column) -> str:
    cells = first.through(last)
    return f"ROWS({cells})*COLUMNS({cells})-COUNTIF({cells},0)-COUNTIF({cells},1)"
