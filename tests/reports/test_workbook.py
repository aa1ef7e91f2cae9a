"""What a workbook holds as saved, for a viewer that does not calculate."""

import io
from dataclasses import replace

import numpy as np
import openpyxl
import pytest

import assay
from assay.reports.workbook import write_workbook
from assay.reports.workbook.data import class_names

HOSTILE = [
    "=1+1",
    "+SUM(A1)",
    "{=1+1}",
    "@cmd",
    "<script>",
    "[red]",
    "$x$",
    "a|b",
    "http://a.example",
]
MARKS = {"truth": [50, 60, 70, 80, 90], "pred": [48, 62, 69, 82, 88], "task": "regression"}


def opened(result, stored=True):
    write_workbook(result, file := io.BytesIO())
    return openpyxl.load_workbook(file, data_only=stored)


def beside(sheet):
    """The cells after each row's first, by that first."""
    rows = ([value for value in row if value is not None] for row in sheet.values)
    return {row[0]: row[1:] for row in rows if row}


def all_text(sheet):
    return " ".join(str(value) for row in sheet.values for value in row if value is not None)


def test_the_textbook_regression_has_its_table_and_formulas():
    result = assay.evaluate(**MARKS)
    book, formulas = opened(result), opened(result, stored=False)
    assert book.sheetnames == ["Summary", "Data", "Report"]
    assert [row[1:5] for row in book["Data"].values][:3] == [
        ("Actual", "Predicted", "Error", "Squared error"),
        (50, 48, -2, 4),
        (60, 62, 2, 4),
    ]
    summary = beside(book["Summary"])
    assert (summary["Total squared error"], summary["MSE"][0]) == ([17], 3.4)
    assert summary["R2"][0] == pytest.approx(1 - 17 / 1000)
    assert (formulas["Data"]["D2"].value, formulas["Data"]["E2"].value) == ("=C2-B2", "=D2^2")
    assert "SQRT(" in beside(formulas["Summary"])["RMSE"][0]


def test_counts_are_the_cells_to_edit_and_intervals_are_marked_not_live():
    book = opened(assay.from_counts(tp=80, fn=10, fp=5, tn=105), stored=False)
    summary = beside(book["Summary"])
    assert book.sheetnames == ["Summary", "Report"]
    assert summary["Actually positive"] == [80, "true positives (TP)", 10, "false negatives (FN)"]
    assert summary["Recall"][1:4] == pytest.approx([80 / 90, 0.8074, 0.9385], abs=1e-4)
    assert "As saved, not live" in summary
    assert "Nothing on it is live" in all_text(book["Report"])


def test_an_undefined_value_is_stored_as_such_with_its_reason():
    sheet = opened(assay.from_counts(tp=0, fn=10, fp=0, tn=90))["Summary"]
    assert beside(sheet)["Precision"][:2] == ["undefined", "undefined"]
    assert "no row was predicted" in all_text(sheet)


def test_users_text_is_never_a_formula_or_a_link():
    labels = [*HOSTILE, "\x1b[31m"] * 3
    ids = [f"={row}+1" for row in range(len(labels))]
    table = {"=A1+1": labels, "=A2+1": labels[1:] + labels[:1], "id": ids, "=A3+1": labels}
    result = assay.evaluate(table, truth="=A1+1", pred="=A2+1", id="id", by="=A3+1")
    book = opened(result, stored=False)
    cells = [cell for sheet in book for row in sheet for cell in row]
    formulas = [
        str(getattr(cell.value, "text", cell.value)) for cell in cells if cell.data_type == "f"
    ]
    assert not [text for text in formulas if any(part in text for part in (*HOSTILE, *ids))]
    assert not [cell for cell in cells if cell.hyperlink]
    assert [cell.value for cell in book["Data"]["C"][1:11]] == [*HOSTILE, "\\x1b[31m"]
    assert [cell.value for cell in book["Data"]["B"][1:]] == ids


def test_classes_that_would_be_shown_alike_stay_apart():
    labels = ["\x1b", "\\x1b", 1, "1", "x" * 300, "x" * 301]
    assert len(set(class_names(labels))) == len(labels)


@pytest.mark.parametrize(
    "arguments", [MARKS, {"truth": [1, 1, 0, 0], "score": [0.9, 0.4, 0.2, 0.1]}]
)
def test_past_the_row_limit_it_holds_the_summary_and_says_so(arguments):
    result = assay.evaluate(**arguments)
    sample = replace(result.scored_rows, complete=False)
    book = opened(replace(result, scored_rows=sample, rows=replace(result.rows, used=2**20)))
    assert book.sheetnames == ["Summary", "Report"]
    assert "1,048,576 rows are more than the 1,048,575" in all_text(book["Summary"])
    title, shown = ("MSE", ["not live", 3.4]) if "pred" in arguments else ("Recall", [0.5, 0.5])
    assert beside(book["Summary"])[title][:2] == shown


def test_scores_that_only_rank_have_no_matrix_and_say_why():
    sheet = opened(assay.evaluate(truth=[1, 0, 1, 0], score=[7, -2, 1, 3]))["Summary"]
    assert beside(sheet)["ROC AUC"][:2] == ["not live", 0.75]
    assert "Give threshold=" in all_text(sheet)


def test_the_reports_tables_hold_numbers_as_numbers():
    site = np.resize(["north", "007"], 40).tolist()
    table = {"truth": [1, 1, 0, 0] * 10, "pred": [1, 0, 0, 0] * 10, "site": site}
    report = beside(opened(assay.evaluate(table, by="site"))["Report"])
    assert report["007"][0] == 20
    assert 0.5 in report["007"]


def test_its_rows_read_back_to_the_same_result(tmp_path):
    result = assay.evaluate(truth=list("CcCcxxC"), pred=list("CCCcxcx"))
    result.save(tmp_path / "book.xlsx")
    again = assay.evaluate(tmp_path / "book.xlsx", sheet="Data")
    assert (again.labels, again.confusion.tolist()) == (result.labels, result.confusion.tolist())


def test_every_knn_result_is_a_workbook():
    table = {
        "height": [150, 152, 155, 158, 161, 176, 178, 181, 184, 184],
        "=size": ["=S"] * 4 + ["L", "L", "L", "=S", "L", "L"],
    }
    model = assay.KNN(k=3, scale="none", vote="uniform").fit(table, target="=size")
    fit = opened(model.report())
    assert fit.sheetnames == ["Report", "Summary", "Data"]
    # Left out in turn, only the rows of 161 and 181 are outvoted.
    assert beside(fit["Summary"])["Accuracy"][:2] == [0.8, 0.8]
    lists = ["Suspects", "Duplicates"]
    for result, more in ((model.explain({"height": 151}), []), (model.audit(), lists)):
        book = opened(result, stored=False)
        assert book.sheetnames == ["Report", *more]
        assert result.conclusion.headline in all_text(book["Report"])
        assert "=S" in all_text(book["Report"])
        assert not [cell for row in book["Report"] for cell in row if cell.data_type == "f"]
