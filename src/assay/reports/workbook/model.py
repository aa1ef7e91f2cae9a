"""One model's live sheet: inputs, matrix, metrics, and the totals that they are made of."""

import math
import re

import numpy as np

from assay.base.arrays import Floats
from assay.base.messages import Message
from assay.base.numbers import UNDEFINED, plural
from assay.base.text import label_text, sentence
from assay.reports.layout.metrics import caveats, main_names, relevant_names
from assay.reports.layout.shared import interval_title, worded
from assay.reports.workbook import styles, sums
from assay.reports.workbook.bounds import add_bounds
from assay.reports.workbook.chart import add_scatter
from assay.reports.workbook.classes import Classes
from assay.reports.workbook.data import Column, DataSheet
from assay.reports.workbook.grid import PAGE, Cell, Sheet
from assay.reports.workbook.label_sets import Labels
from assay.reports.workbook.styles import Style
from assay.reports.workbook.tries import add_tries
from assay.reports.workbook.workings import Workings
from assay.results.evaluation import Evaluation, notation
from assay.tasks.registry import TASKS

NOT_LIVE = "not live"
# Of a model's scores, over all rows and classes. More are left out of the sheet of rows.
_MOST_SCORES, _MOST_SCORE_COLUMNS = 10_000_000, 1000
# Spreadsheets take numbers that agree to 15 digits as equal.
_LEAST_GAP = 2e-14
_CONSTANTS = {
    "cost_fp": "What one false alarm costs.",
    "cost_fn": "What one miss costs.",
    "cost_tp": "What one catch costs.",
    "cost_tn": "What one rightly cleared case costs.",
    "beta": "For F-beta: how many times as much recall matters as precision.",
}
_ALARM = "Some inputs are blank, out of range, or not one of the classes. Correct them, or undo."


class LiveModel:
    """Adds the model's columns to `data`, and then places its cells on a sheet."""

    def __init__(self, result: Evaluation, data: DataSheet | None, prefix: str = "") -> None:
        self.result, self.classes = result, None
        self.work = work = Workings(result, data, prefix)
        if data and data.weights:
            work.check_numbers(data.weights, 0)
        task = TASKS[result.task]
        parts = {result.catalogue[name].reads for name in result.metrics}
        self.predicted = sums.add_errors(work, data) if data and "errors" in parts else None
        if data and "bounds" in parts:
            add_bounds(work, data)
        if data and not task.roles.truth:
            add_tries(work, data, sums.add_output(work, data, task.roles.output))
        if data and (lists := work.rows.lists) is not None:
            sums.add_queries(work, data, lists)
        self.labels = Labels(work) if "by label" in parts else None
        scores = self._add_scores() if data and not self.labels else []
        if result.cells is not None:
            self.classes = Classes(work, scores)
            if data and scores and self._has_every_probability(scores):
                sums.add_losses(work, data, scores)
            for name in (each for each in _CONSTANTS if each in result.terms.values):
                work.cells[name] = work.add_input(
                    self._title(name), work.saved(name), _CONSTANTS[name]
                )
        names = dict.fromkeys((*main_names(result), *relevant_names(result)))
        self.metrics = {name: self._live_metric(name) for name in names}

    def _add_scores(self) -> list[Column]:
        result, rows = self.result, self.work.rows
        many = len(rows.scores)
        if many > _MOST_SCORE_COLUMNS or many * len(rows.actual) > _MOST_SCORES:
            return []
        return [
            self.work.add_input_column(
                f"Score {label_text(label)}" if result.positive is None else "Score",
                _apart_from(rows.scores[label], result.threshold),
                *((0, 1) if result.calibration else ()),
            )
            for label in result.labels
            if label in rows.scores
        ]

    def _has_every_probability(self, scores: list[Column]) -> bool:
        needed = len(self.result.labels) if self.result.positive is None else 1
        return self.result.calibration is not None and len(scores) == needed

    def _live_metric(self, name: str) -> Cell | None:
        work, metric = self.work, self.result.catalogue[name]
        value, look = float(self.result.metrics[name]), self.look(name) | styles.STRONG
        if over_rows := sums.over_rows(work, metric):
            return work.guarded(value, over_rows, look, over_ranges=True)
        if (formula := metric.formula_for(len(self.result.labels))) is None:
            return None
        own, shared = self.result.own_terms.get(name, self.result.terms), self.result.terms
        if own is not shared and not np.array_equal(formula(own), formula(shared), equal_nan=True):
            # Its terms are not those in the sheet, as when it has a threshold of its own.
            return None
        cell = work.metric(formula, value, look)
        if cell and metric.reads == "labels":
            # After an automatic threshold the reported value is of held-out rows, and differs.
            cell.value = float(formula(work.terms()))
        return cell

    def look(self, name: str) -> Style:
        """The digits that the report shows, and enough to see an edit in."""
        estimate = self.result.metrics[name]
        shown = notation(self.result, name).value(estimate)
        places = len(found[1]) if (found := re.search(r"\.(\d+)", shown)) else 0
        if self.result.catalogue[name].unit == "share":
            return styles.digits(max(1, places), percent=True)
        size = abs(estimate.value or 0.5)
        if not 1e-6 <= size < 1e10:
            return styles.RIGHT | {"num_format": "0.000E+00"}
        return styles.digits(max(places, 2 - math.floor(math.log10(size))))

    def place(self, sheet: Sheet) -> None:
        work, binary = self.work, self.result.positive is not None
        if work.checks:
            sheet.add(Cell("", styles.ALARM, lambda: f'IF({work.faults}>0,"{_ALARM}","")', PAGE))
        if work.inputs:
            sheet.say("Inputs", styles.HEADING)
        for title, cell, hint in work.inputs:
            sheet.add(Cell(title), cell, Cell(hint, styles.QUIET | styles.INSET, span=PAGE - 2))
        if self.classes and binary:
            self.classes.place_matrix(sheet)
        self._place_metrics(sheet)
        if self.classes and not binary:
            self.classes.place_matrix(sheet)
        if self.classes:
            self.classes.place_table(sheet)
        if self.labels:
            self.labels.place_table(sheet)
        if work.checks:
            sheet.heading("Totals that the formulas use")
            for name, cell in (*work.totals.items(), ("inputs that cannot be read", work.faults)):
                cell.span = 2
                sheet.add(Cell(self._title(name), styles.RULED), cell)
        if self.predicted and work.data:
            add_scatter(sheet, work.data.actual, self.predicted, beside=work.totals["n"])

    def _place_metrics(self, sheet: Sheet) -> None:
        result, interval = self.result, interval_title(self.result.confidence)
        sheet.heading("Metrics")
        band = styles.HEAD | styles.QUIET | {"align": "center", "bold": False, "bottom": 0}
        saved = Cell(f"As saved, {NOT_LIVE}", band, span=4)
        sheet.add(Cell(None, band), Cell(None, band), saved, Cell(None, band, span=5))
        question = Cell("What it answers", styles.HEAD | styles.INSET, span=5)
        bounds = Cell(interval, styles.HEAD | styles.CENTRED, span=2)
        sheet.head("Metric", "Live", "Reported", bounds, "Baseline", question)
        aside = styles.RULED | styles.QUIET
        for name, cell in self.metrics.items():
            metric, estimate, look = result.catalogue[name], result.metrics[name], self.look(name)
            baseline = result.baseline.get(name, "")
            sheet.add(
                Cell(metric.title, styles.RULED | {"bold": name in result.leading}),
                cell or not_live(),
                Cell(float(estimate), styles.RULED | look),
                Cell(estimate.low, aside | look),
                Cell(estimate.high, aside | look),
                Cell(UNDEFINED if baseline is None else baseline, aside | look),
                Cell(metric.answers, aside | styles.INSET | styles.WRAPPED, span=5),
            )
        for note in self._notes():
            sheet.say(note, styles.QUIET)

    def _notes(self) -> list[str]:
        result, choice = self.result, self.result.threshold_choice
        notes = [f"The baseline is {result.baseline_description}."] if result.baseline else []
        if choice and choice.cross_fitted and self.work.data:
            notes.append(
                "Reported values judge each row at a threshold chosen without it. Live values "
                "count every row at the one threshold above, which flatters it a little."
            )
        if result.labels and result.cells is None and not self.labels:
            advice = Message(
                "These scores only rank. Give {--threshold} for a live confusion matrix."
            )
            notes.append(worded(advice, result.origin))
        return [*notes, *(note.text for note in caveats(result, result.metrics, self.metrics))]

    def _title(self, name: str) -> str:
        if name == "n":
            return f"Number of {plural(TASKS[self.result.task].row_noun)} (n)"
        terms = (self.result.catalogue[each].terms.get(name) for each in self.result.metrics)
        return sentence(next((each.words for each in terms if each), name))


def not_live() -> Cell:
    return Cell(NOT_LIVE, styles.RULED | styles.RIGHT | styles.QUIET)


def _apart_from(scores: Floats, threshold: float | None) -> Floats:
    """A score just under the threshold is rounded down, so that it stays under."""
    if threshold is None:
        return scores
    under = threshold - _LEAST_GAP * abs(threshold)
    return np.where((under < scores) & (scores < threshold), under, scores)
