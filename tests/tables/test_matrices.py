"""Confusion matrices as other programs print them."""

import io
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import assay
from assay.tables.formats.matrix import read_matrix

CASES = Path(__file__).parents[1] / "cases"
_, *PARTS = re.split(
    r"(?m)^==> (.*): (\w+)\n", Path(__file__).with_name("printed_matrices.txt").read_text("utf-8")
)
PRINTED = dict(zip(PARTS[::3], zip(PARTS[1::3], PARTS[2::3], strict=True), strict=True))
FINDINGS = {"known": [], "doubtful": ["matrix-rows-assumed"]}
UNNAMED = "\n       no yes\n  no  500  10\n  yes 100 400"


def about_the_matrix(result):
    return [each.code for each in result.findings if each.code.startswith("matrix")]


@pytest.mark.parametrize("route", ["typed", "piped", "file"])
@pytest.mark.parametrize(
    ("case", "recall", "accuracy"),
    [
        ("numpy-matrix-file", 20 / 50, 500 / 550),
        ("yhat-table", 20 / 45, 90 / 120),
        ("r-matrix-paste", 40 / 52, 101 / 120),
        ("tool-matrix-paste", 63 / 85, 203 / 240),
    ],
)
def test_typed_piped_or_in_a_file(monkeypatch, route, case, recall, accuracy):
    path = CASES / f"{case}-a.txt"
    monkeypatch.setattr("sys.stdin", io.StringIO(path.read_text()))
    matrix = {"typed": path.read_text(), "piped": "-", "file": path}[route]
    result = assay.from_counts(matrix=matrix, require="recall>=0.9")
    assert (result["recall"].value, result["accuracy"].value) == (recall, accuracy)
    assert result.verdict == "fail"
    assert "matrix-rows-assumed" not in about_the_matrix(result)


@pytest.mark.parametrize("name", PRINTED)
def test_what_programs_print(name):
    settled, text = PRINTED[name]
    result = assay.from_counts(matrix=text)
    assert result.to_dict()["confusion"] == [[63, 22], [15, 140]]
    assert about_the_matrix(result) == FINDINGS.get(settled, ["matrix-order-assumed"])
    # As a shell's quotes or Windows may leave it.
    for copy in (text.strip(), text.replace("\n", "\r\n")):
        assert read_matrix(copy).counts.tolist() == read_matrix(text).counts.tolist()


@pytest.mark.parametrize("name", PRINTED)
def test_a_damaged_count_is_never_read_round(name):
    text = PRINTED[name][1]
    for count in ("140", "15", "22", "63"):
        for damage in ("x", "-4", "1.5"):
            damaged = re.sub(rf"(?<![\d.=(/]){count}(\.0?)?(?![\d./]| /)", damage, text)
            if damaged != text:
                with pytest.raises(assay.InputError):
                    read_matrix(damaged)


@pytest.mark.parametrize("seed", range(40))
def test_any_crosstab_that_pandas_prints_or_saves(seed):
    draw = random.Random(seed)
    names = draw.choice([[0, 1, 2, 10], [1.0, 2.0, 3.0], ["cat", "big cat", "dog", "error"]])
    # The last class may be never predicted, or only predicted.
    truth, pred = (
        pd.Series(draw.choices(names[: len(names) - short], k=200), name=name)
        for short, name in zip(draw.choice([(0, 0), (0, 1), (1, 0)]), ["y", "y_pred"], strict=True)
    )
    table = pd.crosstab(*draw.sample([truth, pred], 2), margins=draw.random() < 0.5)
    for matrix in (table, table.to_string()):
        found = read_matrix(matrix)
        assert (set(found.labels), found.orientation) == (set(names), "known"), matrix
        assert found.counts.tolist() == [
            [((truth == a) & (pred == b)).sum() for b in found.labels] for a in found.labels
        ]


def test_a_pass_must_hold_either_way_round_until_the_rows_are_named():
    def verdict(require, **more):
        return assay.from_counts(matrix=UNNAMED, require=require, **more).verdict

    # As it stands precision is 400 / 410, and the other way round 400 / 500.
    assert verdict("precision>=0.9") == "unproven"
    assert verdict("precision>=0.9", rows="actual") == "pass"
    assert verdict("precision>=0.9", rows="predicted") == "fail"
    assert verdict("precision>=0.9", accept="matrix-rows-assumed") == "pass"
    assert verdict(["precision>=0.7", "accuracy>=0.8"]) == "pass"


def test_a_saved_table_follows_the_manual_and_says_so():
    result = assay.from_counts(matrix=",no,yes\nno,500,10\nyes,100,400", require="precision>=0.9")
    assert (result.verdict, about_the_matrix(result)) == ("pass", ["matrix-rows-assumed"])


def test_the_positive_class_that_the_text_names_is_taken_unless_another_is_given():
    text = PRINTED["caret"][1].replace("Class : yes", "Class : no")
    assert assay.from_counts(matrix=text)["recall"].value == 140 / 155
    assert assay.from_counts(matrix=text, positive="yes")["recall"].value == 63 / 85


def test_statistics_by_class_are_no_second_matrix():
    text = """          Reference
Prediction     1  2  3
         1 1,050  0  0
         2     0 47  4
         3     0  3 46

Statistics by Class:

                     Class: 1 Class: 2 Class: 3
Sensitivity                 1   0.9400   0.9200
Specificity                 1        1        1"""
    assert read_matrix(text).counts.tolist() == [[1050, 0, 0], [0, 47, 3], [0, 4, 46]]


def test_a_frame_whose_columns_alone_are_named():
    frame = pd.DataFrame([[8, 1], [2, 9]], [*"ab"], pd.Index([*"ab"], name="predicted"))
    assert read_matrix(frame).counts.tolist() == [[8, 1], [2, 9]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (UNNAMED * 2, "more than one"),
        (PRINTED["Weka"][1] * 2, "more than one"),
        (PRINTED["pandas"][1] * 2, "more than one"),
        ("[[1 2]\n [3 4]]\n[[5 6]\n [7 8]]", "more than one"),
        ("  y\npred a b\n a 1 2\n b 3 4\n c 5 6\n  y\npred c\n a 7\n b 8\n c 9", "wrapped"),
        (str(np.eye(40, dtype=int)), "cut short"),
        (PRINTED["addmargins"][1].replace("162", "163"), "totals that do not add up"),
    ],
    ids=range(7),
)
def test_what_is_not_one_whole_matrix_is_refused(text, message):
    with pytest.raises(assay.InputError, match=message):
        read_matrix(text)
