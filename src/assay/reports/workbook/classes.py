"""The live confusion matrix, and each class's counts and metrics."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from assay.base.arrays import Floats
from assay.catalogue.formula import Terms
from assay.catalogue.label_metrics import F1, PRECISION, RECALL, SPECIFICITY, label_terms
from assay.catalogue.metric import Metric
from assay.reports.blocks import CELL_NAMES
from assay.reports.workbook import formulas, styles
from assay.reports.workbook.data import Column, DataSheet, class_names
from assay.reports.workbook.grid import Book, Cell, Sheet, number_from, spanning
from assay.reports.workbook.workings import Workings, live
from assay.summaries.confusion import Confusion

# With more classes there is no matrix, and each class is counted straight from the rows.
MOST_IN_MATRIX = 100
_CLASS_METRICS = (PRECISION, RECALL, SPECIFICITY, F1)


class Classes:
    """Rows are counted by their classes' numbers, which EXACT finds.

    COUNTIFS on the labels would take `c` for `C`, `a*` for a pattern and `>5` for a test.
    """

    def __init__(self, work: Workings, scores: Sequence[Column]) -> None:
        self.work, self.names = work, class_names(work.result.labels)
        self.labels = [Cell(name, styles.RULED | styles.TEXT) for name in self.names]
        places = range(len(self.names))
        self.numbers = [Cell(place + 1, styles.RULED | styles.QUIET) for place in places]
        confusion = self._add_columns(work.data, scores) if work.data else work.result.cells
        assert confusion is not None
        whole = np.all(confusion.weight % 1 == 0)
        self.look = styles.digits(0 if whole else 2)
        self.matrix: list[list[Cell]] = []
        if len(places) <= MOST_IN_MATRIX:
            counts = confusion.dense().tolist()
            self.matrix = [[self._pair(a, p, counts[a][p]) for p in places] for a in places]
            if not work.data:
                self._check_matrix()
        self._add_terms(*confusion.class_counts())

    def _add_columns(self, data: DataSheet, scores: Sequence[Column]) -> Confusion:
        work, rows = self.work, self.work.rows
        assert rows.predicted is not None
        actual, said = rows.actual.astype(np.int64), rows.predicted.astype(np.int64)
        predicted = self._add_predicted(data, scores)
        data.actual.accepts = predicted.accepts = lambda: {
            "validate": "list",
            "source": f"={spanning(self.labels)}",
            "error_message": "Choose one of the classes.",
        }
        data.actual_number = data.actual_number or self._add_number(data, data.actual)
        self.actual, self.predicted = data.actual_number, self._add_number(data, predicted)
        for column in (self.actual, self.predicted):
            work.checks.append(partial('ROWS({0})-COUNTIF({0},">0")'.format, column))
        words: tuple[str, ...]
        if len(self.names) == 2:
            words, which = ("TP", "FN", "FP", "TN"), 2 * actual + said
            choice = 'CHOOSE(2*{0}+{1}-2,"TP","FN","FP","TN")'
        else:
            words, which = ("right", "wrong"), (actual != said).astype(np.int64)
            choice = 'IF({0}={1},"right","wrong")'
        work.add_column(
            "Result",
            which,
            lambda: ('IF({0}*{1}=0,"?",' + choice + ")").format(
                self.actual.here, self.predicted.here
            ),
            styles.CENTRED,
            texts=words,
            alarms=(*words[1:3], "?"),
        )
        return Confusion.count(len(self.names), actual, said, rows.weights)

    def _add_predicted(self, data: DataSheet, scores: Sequence[Column]) -> Column:
        work, (positive, negative, *_) = self.work, self.labels
        if work.result.threshold is None:
            return data.add(data.outcome(f"{work.prefix}Predicted", work.rows.predicted))
        hint = f"A score at or above it is predicted {self.names[0]!r}."
        threshold = work.add_input("Threshold", work.result.threshold, hint)
        work.check_numbers(scores[0])
        return work.add_column(
            "Predicted",
            work.rows.predicted,
            lambda: f"IF({scores[0].here}>={threshold},{positive},{negative})",
            styles.CENTRED,
            texts=self.names,
        )

    def _add_number(self, data: DataSheet, named: Column) -> Column:
        def formula() -> str:
            return (
                f"SUMPRODUCT(EXACT({named.here},{spanning(self.labels)})*{spanning(self.numbers)})"
            )

        column = Column(f"{named.title} class no.", named.values + 1, styles.QUIET, formula)
        return data.add(column, helper=True)

    def _pair(self, actual: int, predicted: int, count: float) -> Cell:
        if (data := self.work.data) is None:
            return Cell(count, self.look | styles.INPUT, accepts=number_from(0))
        tint = styles.RIGHT_ANSWER if actual == predicted else styles.WRONG_ANSWER
        return live(
            count,
            lambda: data.count(self.actual, actual + 1, self.predicted, predicted + 1),
            self.look | (tint if len(self.names) == 2 or actual == predicted else styles.PLAIN),
        )

    def _check_matrix(self) -> None:
        (top_left, *_, top_right), *_, (bottom_left, *_, bottom_right) = self.matrix
        blocks = [(top_left, bottom_right)]
        if len(self.names) == 2:
            # The cells' names stand between the two columns.
            blocks = [(top_left, bottom_left), (top_right, bottom_right)]
        self.work.checks.append(
            lambda: "+".join(formulas.not_numbers(spanning(block), 0) for block in blocks)
        )

    def _add_terms(self, tp: Floats, fn: Floats, fp: Floats) -> None:
        work, by_class = self.work, self.work.per_class
        self.terms = label_terms(tp, fn, fp, (tp + fn > 0).astype(np.float64), slice(None))
        for name in (*CELL_NAMES, "present"):
            values = np.asarray(self.terms.per_class[name]).tolist()
            look = styles.PLAIN if name == "present" else self.look
            by_class[name] = [self._count(name, code, v, look) for code, v in enumerate(values)]
        n = work.cells["n"] = live(
            float((tp + fn).sum()),
            lambda: f"SUM({spanning(by_class['tp'])},{spanning(by_class['fn'])})",
            self.look,
        )
        work.totals["n"] = n
        if len(self.names) == 2:
            work.cells |= dict(zip(CELL_NAMES, (*self.matrix[0], *self.matrix[1]), strict=True))

    def _count(self, name: str, code: int, value: float, look: styles.Style) -> Cell:
        if name in ("tp", "fn", "fp") and not (self.matrix or self.work.data):
            cell = Cell(value, look | styles.INPUT, accepts=number_from(0))
            self.work.check_numbers(cell, 0)
            return cell
        return live(value, lambda: self._count_formulas(code)[name](), look)

    def _count_formulas(self, code: int) -> dict[str, Callable[[], str]]:
        tp, fn, fp = (self.work.per_class[name][code] for name in ("tp", "fn", "fp"))
        matrix, data, own, other = self.matrix, self.work.data, code + 1, f'"<>{code + 1}"'
        found = {
            "tn": lambda: f"MAX(0,{self.work.cells['n']}-{tp}-{fn}-{fp})",
            "present": lambda: f"IF({tp}+{fn}>0,1,0)",
        }
        if len(matrix) == 2:
            found["tn"] = lambda: str(matrix[1 - code][1 - code])
        if matrix:
            found["tp"] = lambda: str(matrix[code][code])
            found["fn"] = lambda: f"SUM({spanning(matrix[code])})-{tp}"
            found["fp"] = lambda: f"SUM({spanning([row[code] for row in matrix])})-{tp}"
        elif data:
            found["tp"] = lambda: data.count(self.actual, own, self.predicted, own)
            found["fn"] = lambda: data.count(self.actual, own, self.predicted, other)
            found["fp"] = lambda: data.count(self.actual, other, self.predicted, own)
        return found

    def place_matrix(self, sheet: Sheet) -> None:
        sheet.heading("Confusion matrix")
        if not self.matrix:
            sheet.say(f"A matrix is drawn for up to {MOST_IN_MATRIX} classes.", styles.QUIET)
        elif len(self.names) > 2:
            sheet.head("Actual ↓   Predicted →", *self.names)
            for name, cells in zip(self.names, self.matrix, strict=True):
                sheet.add(Cell(name, styles.RULED | styles.STRONG), *cells)
            sheet.overlays.append(self._tint_errors)
        else:
            self._place_named_cells(sheet)

    def _tint_errors(self, book: Book, page: Any) -> None:
        (_, top, left), (_, bottom, right) = self.matrix[0][0].place, self.matrix[-1][-1].place
        corner = str(self.matrix[0][0]).partition("!")[2]
        here = corner.replace("$", "")
        off_diagonal = f"ROW({here})-ROW({corner})<>COLUMN({here})-COLUMN({corner})"
        rule = {"type": "formula", "criteria": f"=AND({here}>0,{off_diagonal})"}
        look = book.workbook.add_format(styles.WRONG_ANSWER)
        page.conditional_format(top, left, bottom, right, rule | {"format": look})

    def _place_named_cells(self, sheet: Sheet) -> None:
        centred = styles.HEAD | styles.CENTRED
        sheet.head("", *(Cell(f"Predicted {name}", centred, span=3) for name in self.names))
        for name, keys in zip(self.names, (("tp", "fn"), ("fp", "tn")), strict=True):
            row = [Cell(f"Actually {name}", styles.RULED | styles.STRONG | styles.WRAPPED)]
            for key in keys:
                tint = styles.RIGHT_ANSWER if key in ("tp", "tn") else styles.WRONG_ANSWER
                count, words = self.work.cells[key], f"{CELL_NAMES[key]} ({key.upper()})"
                count.style = count.style | styles.HEADING
                row += [count, Cell(words, styles.RULED | styles.INSET | tint, span=2)]
            sheet.add(*row)

    def place_table(self, sheet: Sheet) -> None:
        work, metrics = self.work, _CLASS_METRICS
        sheet.heading("Each class against the rest")
        titles = (metric.title for metric in metrics)
        sheet.head("Class", *map(str.upper, CELL_NAMES), *titles, "In truth", "Class no.")
        for code, (label, number) in enumerate(zip(self.labels, self.numbers, strict=True)):
            counts = {name: work.per_class[name][code] for name in CELL_NAMES}
            shares = shares_of(work, counts, metrics)
            sheet.add(label, *counts.values(), *shares, work.per_class["present"][code], number)


def shares_of(work: Workings, counts: dict[str, Cell], metrics: Sequence[Metric]) -> list[Cell]:
    """Live metrics of one class, from the cells of its counts."""
    terms = Terms({name: float(cell.value or 0) for name, cell in counts.items()})
    return [
        work.guarded(
            float(metric.formula(terms)),
            partial(formulas.spelled, metric.formula, counts),
            styles.digits(1, percent=True),
        )
        for metric in metrics
        if metric.formula
    ]
