"""The spreadsheet's own chart of predicted against actual, which follows edits."""

from typing import Any

from assay.reports.palette import LIGHT
from assay.reports.workbook.data import Column
from assay.reports.workbook.grid import Book, Cell, Sheet

# More points than this make a workbook slow to open and to scroll.
_MOST_POINTS = 20_000
_PLAIN = {"bold": False, "color": LIGHT["muted"]}


def add_scatter(sheet: Sheet, actual: Column, predicted: Column, beside: Cell) -> None:
    def draw(book: Book, page: Any) -> None:
        chart = book.workbook.add_chart({"type": "scatter"})
        dot = {"fill": {"color": LIGHT["blue"], "transparency": 40}, "border": {"none": True}}
        chart.add_series(
            _series(actual, predicted)
            | {"name": "Rows", "marker": {"type": "circle", "size": 4} | dot}
        )
        line = {"line": {"color": LIGHT["muted"], "width": 1}, "marker": {"type": "none"}}
        chart.add_series(_series(actual, actual) | {"name": "Perfect"} | line)
        chart.set_title(
            {"name": "A perfect model lies on the line", "name_font": _PLAIN | {"size": 11}}
        )
        chart.set_x_axis(_axis("Actual"))
        chart.set_y_axis(_axis("Predicted"))
        chart.set_legend({"none": True})
        chart.set_chartarea({"border": {"none": True}})
        chart.set_size({"width": 560, "height": 380})
        _, row, column = beside.place
        page.insert_chart(row - 1, column + 3, chart, {"description": "Predicted against actual"})

    if len(actual.values) <= _MOST_POINTS:
        sheet.overlays.append(draw)


def _series(x: Column, y: Column) -> dict[str, Any]:
    # The points are stored with the chart too, for viewers that do not calculate.
    stored = {"categories_data": x.values.tolist(), "values_data": y.values.tolist()}
    return {"categories": f"={x}", "values": f"={y}", **stored}


def _axis(name: str) -> dict[str, Any]:
    rule = {"color": LIGHT["rule"]}
    fonts = {"name_font": _PLAIN, "num_font": _PLAIN}
    grid = {"line": rule, "major_gridlines": {"visible": True, "line": rule}}
    return {"name": name, "label_position": "low", **fonts, **grid}
