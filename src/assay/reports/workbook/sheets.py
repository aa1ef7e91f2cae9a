"""Which sheets each kind of result gets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from assay.reports.blocks import Report
from assay.reports.layout import lay_out
from assay.reports.sheet_limits import MOST_ROWS, has_every_row
from assay.reports.workbook import styles
from assay.reports.workbook.data import DataSheet
from assay.reports.workbook.fixed import place_conclusion, report_sheet
from assay.reports.workbook.grid import Cell, Sheet
from assay.reports.workbook.model import LiveModel, not_live
from assay.reports.workbook.workings import live
from assay.results.evaluation import Comparison, Evaluation
from assay.results.reportable import Reportable

if TYPE_CHECKING:
    from assay.knn.results import Audit


def sheets_of(result: Reportable) -> Sequence[Sheet | DataSheet]:
    report = lay_out(result)
    sheets: list[Sheet | DataSheet | None]
    if isinstance(result, Evaluation):
        sheets = [*_of_evaluation(result, _opening(report)), report_sheet(report)]
    elif isinstance(result, Comparison):
        sheets = [*_of_comparison(result, _opening(report)), report_sheet(report)]
    else:
        sheets = [report_sheet(report)]
        if evaluation := getattr(result, "evaluation", None):
            summary = Sheet("Summary")
            summary.say("How well it predicts", styles.TITLE)
            sheets += _of_evaluation(evaluation, summary)
        elif hasattr(result, "suspects"):
            # Late, as it loads the k-NN package.
            from assay.reports.workbook.audit import audit_sheets

            sheets += audit_sheets(cast("Audit", result))
    return [sheet for sheet in sheets if sheet]


def _opening(report: Report) -> Sheet:
    sheet = Sheet("Summary")
    place_conclusion(sheet, report)
    return sheet


def _data_sheet(result: Evaluation) -> DataSheet | None:
    rows = result.scored_rows
    return DataSheet(rows, result.labels) if rows and has_every_row(result) else None


def _guide(result: Evaluation, data: DataSheet | None) -> str:
    live_note = (
        f"Edit the yellow cells{', here and on the Data sheet,' if data else ''} and the blue "
        "numbers follow. All else, the conclusion and the intervals too, is as saved and not live."
    )
    if data or result.scored_rows is None:
        return live_note
    reason = (
        f"The {result.rows.used:,} rows are more than the {MOST_ROWS:,} that a worksheet holds"
        if result.rows.used > MOST_ROWS
        else "The rows were summarised as they were read"
    )
    if result.scored_rows.complete and result.scored_rows.sets:
        reason = "A column for each label would make too many cells"
    rest = live_note if result.terms.per_class else "Nothing in it is live."
    return f"{reason}, so this workbook has the summary of them all, and no rows. {rest}"


def _of_evaluation(result: Evaluation, sheet: Sheet) -> list[Sheet | DataSheet | None]:
    data = _data_sheet(result)
    sheet.say(_guide(result, data), styles.QUIET)
    LiveModel(result, data).place(sheet)
    if data:
        data.settle()
    return [sheet, data]


def _of_comparison(result: Comparison, summary: Sheet) -> list[Sheet | DataSheet | None]:
    first = result.models[0].evaluation
    data = _data_sheet(first)
    summary.say(
        _guide(first, data).replace("here and on the Data sheet", "on the other sheets"),
        styles.QUIET,
    )
    models, sheets = {}, {}
    for place, compared in enumerate(result.models, 1):
        sheet = sheets[compared.name] = Sheet(f"Model {place}")
        sheet.say(compared.name, styles.TITLE)
        sheet.say(_guide(first, data), styles.QUIET)
        models[compared.name] = LiveModel(compared.evaluation, data, f"{compared.name}: ")
        models[compared.name].place(sheet)
    if data:
        data.settle()
    _place_models(summary, result, models, sheets)
    _place_pairs(summary, result, models)
    return [summary, *sheets.values(), data]


def _place_models(
    summary: Sheet, result: Comparison, models: dict[str, LiveModel], sheets: dict[str, Sheet]
) -> None:
    summary.heading(f"{result.catalogue[result.metric].title} of each model")
    summary.head("Model", "Live", "Reported", "Interval from", "to", "Sheet")
    for name, model in models.items():
        estimate, look = model.result.metrics[result.metric], model.look(result.metric)
        own = model.metrics[result.metric]
        summary.add(
            Cell(name, styles.RULED | styles.WRAPPED | {"bold": name == result.winner}),
            live(own.value or 0, own.__str__, look | styles.STRONG) if own else not_live(),
            *_saved(look, float(estimate), estimate.low, estimate.high, sheets[name].name),
        )


def _place_pairs(summary: Sheet, result: Comparison, models: dict[str, LiveModel]) -> None:
    summary.heading("Paired differences")
    summary.head("Pair", "Live", "Reported", "Interval from", "to", "p-value", "Better")
    for pair in result.pairs:
        look, gap = models[pair.a].look(result.metric), pair.difference
        a, b = (models[name].metrics[result.metric] for name in (pair.a, pair.b))
        summary.add(
            Cell(f"{pair.a} minus {pair.b}", styles.RULED | styles.WRAPPED),
            _difference(a, b, look) if a and b else not_live(),
            *_saved(look, float(gap), gap.low, gap.high),
            *_saved({"num_format": '[<0.001]"<0.001";0.000'}, pair.p_value),
            *_saved(styles.WRAPPED, pair.winner or "cannot tell"),
        )


def _difference(a: Cell, b: Cell, look: styles.Style) -> Cell:
    value = float(a.value or 0) - float(b.value or 0)
    # Where either is a word and no number, that word is passed on.
    return live(
        value, lambda: f"IF(ISTEXT({a}),{a},IF(ISTEXT({b}),{b},{a}-{b}))", look | styles.STRONG
    )


def _saved(look: styles.Style, *values: str | float | None) -> list[Cell]:
    return [Cell(value, styles.RULED | styles.RIGHT | look) for value in values]
