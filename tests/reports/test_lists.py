"""Every row number names its file, and a list that is cut short says where the rest is."""

import re

import numpy as np
import openpyxl
import polars as pl

import assay
from assay.reports.blocks import Table
from assay.reports.layout import lay_out
from tests.reports.samples import EXAMPLES, diagnosis, result_of


def test_the_worst_rows_name_their_file_and_count_the_others():
    text, table = repr(result_of("regression")), pl.read_csv(EXAMPLES / "progression.csv")
    row = int(re.search(r"Row of progression\.csv .*\n +(\d+)", text)[1])
    assert row - 1 == (table["predicted"] - table["actual"]).abs().arg_max()
    assert f'and {len(table) - 3} more; save("report.xlsx") has every row' in text


def test_the_mistakes_that_a_page_leaves_out_are_counted():
    result = diagnosis(threshold=0.05)
    section = next(each for each in lay_out(result).sections if "mistakes" in each.title)
    (table,) = section.blocks
    assert len(table.rows) + table.unlisted == np.fliplr(result.confusion).trace() > 10


def test_rows_that_are_right_are_not_counted_among_the_worst():
    truth, pred = [["a", "b"]] * 40, [["a"]] * 25 + [["a", "b"]] * 15
    for wrong, result in (
        (25, assay.evaluate(truth=truth, pred=pred, task="multilabel")),
        (25, assay.evaluate(truth=truth, pred=pred, task="multilabel", weight=[1, 2.5] * 20)),
        (50, result_of("ones")),
    ):
        (table,) = next(
            s.blocks for s in lay_out(result).sections if s.blocks and " rows" in s.title
        )
        assert len(table.rows) + table.unlisted == wrong


def test_each_row_of_several_files_names_its_own(tmp_path):
    for name, truth in (("a.csv", [1.5, 2.5]), ("b.csv", [3.5, 9.5])):
        pl.DataFrame({"truth": truth, "pred": [1.0, 2.0]}).write_csv(tmp_path / name)
    result = assay.evaluate(tmp_path / "*.csv")
    steps = next(block for block in lay_out(result).steps if isinstance(block, Table))
    assert re.fullmatch(r"2 of .*b\.csv", steps.rows[3].cells[0].text)
    result.save(tmp_path / "rows.xlsx")
    head, *rows = openpyxl.load_workbook(tmp_path / "rows.xlsx")["Data"].values
    assert (head[:3], rows[3][0], rows[3][1][-5:]) == (("Row", "File", "Actual"), 2, "b.csv")


def test_cut_classes_and_pairs_are_whole_in_the_json():
    result = result_of("many classes")
    text, data = repr(result), result.to_dict()
    pairs = np.count_nonzero(data["confusion"]) - np.count_nonzero(np.diag(data["confusion"]))
    assert f'and {pairs - 3} more; save("report.json") has the whole matrix' in text
    assert f'and {len(data["classes"]) - 5} more; save("report.json") has them all' in text


def test_a_column_with_no_room_is_owned_up_to():
    assert "no room for Precision and F1" in repr(result_of("long names"))
