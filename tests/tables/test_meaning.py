"""Inputs that are easy to misread, through the public functions."""

import io
import math

import numpy as np
import pandas as pd
import pytest

import assay

BIG = [2**53, 2**53 + 1]


def report(text, **keywords):
    return assay.evaluate(io.StringIO(text), **keywords).to_dict()


@pytest.mark.parametrize(
    ("truth", "pred", "accuracy"),
    [
        ([0, 1, 1], [0.0, 1.0, 1.0], 1),
        ([0, 1, 1], [False, True, True], 1),
        (pd.Series(BIG, dtype="Int64"), pd.Series(BIG[::-1], dtype="Int64"), 0),
        (np.array([0, 1, 2, 2], dtype=object), np.array([0, 1, 2, 1], dtype=object), 0.75),
    ],
)
def test_labels_are_compared_by_value(truth, pred, accuracy):
    assert assay.evaluate(truth=truth, pred=pred)["accuracy"].value == accuracy


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"truth": ["a", np.nan, "b"], "pred": list("abb")}, "row 2, column 'truth'"),
        ({"truth": list("abb"), "pred": ["a", "b", None]}, "row 3, column 'pred'"),
        ({"truth": [0, 1], "score": [0.1, np.nan]}, "row 2, column 'score'"),
        ({"truth": [1.5, 2], "pred": pd.Series([1, None], dtype="Float64")}, "row 2"),
        ({"truth": pd.Series([1.0, 2, 3]), "pred": pd.Series([1.0, 2, 3])[::-1]}, "indexes"),
        ({"truth": ["fraud", "ok"], "score": [0.9, 0.1]}, "positive="),
        ({"truth": [1, 1, 0], "score": [0.9, None, 0.1], "require": "recall>=0.5"}, "row 2"),
        ({"truth": [1, 0, 1, 0], "pred": [1, "?", "?", 0]}, "row 2, column 'pred'"),
    ],
)
def test_blanks_and_doubt_stop_the_report(keywords, message):
    with pytest.raises(assay.InputError, match=message):
        assay.evaluate(**keywords)


def test_dropping_the_missed_cases_never_passes():
    truth, score = [1] * 300 + [0] * 100, [0.9] * 200 + [None] * 100 + [0.1] * 100
    result = assay.evaluate(truth=truth, score=score, require="recall>=0.95", drop_missing=True)
    assert result.verdict in ("fail", "unproven")


def test_scores_follow_their_class():
    fraud = assay.evaluate(truth=["fraud", "ok"], score=[0.9, 0.1], positive="fraud")
    assert fraud["roc_auc"].value == 1
    named = assay.evaluate({"truth": ["yes", "no"], "yes": [0.9, 0.2], "no": [0.1, 0.8]})
    assert named["log_loss"].value == pytest.approx(-math.log(0.9 * 0.8) / 2)


@pytest.mark.parametrize(
    ("truth", "pred", "task"),
    [
        ([50, 60, 70, 80, 90], [48, 62, 69, 82, 88], "regression"),
        (np.uint8([10]), np.uint8([30]), "regression"),
        ([0, 10], [1, 10], "regression"),
        ([3, 5, 2, 7], [2, 5, 4, 8], "regression"),
        ([100, 200, 300], [100, 200, 310], "regression"),
        (np.float32([2**24, 2**24 + 2]), np.float32([2**24] * 2), "regression"),
        ([0, 0, 1], [0, 2, 1], "multiclass"),
        ([200, 404, 500, 200], [200, 500, 500, 404], "multiclass"),
    ],
)
def test_the_task_of_a_few_whole_numbers(truth, pred, task):
    assert assay.evaluate(truth=truth, pred=pred).to_dict()["task"] == task


@pytest.mark.parametrize(
    ("classes", "rows", "right"), [(100, 2000, 0.4), (100, 2000, 0.05), (1200, 2400, 0.3)]
)
def test_many_integer_classes_need_no_flag(classes, rows, right):
    draw = np.random.default_rng(0)
    truth, guess = draw.integers(classes, size=(2, rows))
    pred = np.where(draw.random(rows) < right, truth, guess)
    assert assay.evaluate(truth=truth, pred=pred)["accuracy"].value == np.mean(truth == pred)


@pytest.mark.parametrize(("most", "error"), [(100, 9), (18, 2), (5000, 900)])
def test_whole_quantities_need_no_flag(most, error):
    draw = np.random.default_rng(0)
    truth = draw.integers(most, size=500)
    pred = np.clip(truth + draw.integers(-error, error + 1, 500), 0, most)
    mae = assay.evaluate(truth=truth, pred=pred)["mae"].value
    assert mae == pytest.approx(np.abs(truth - pred).mean())


ROWS = "1,1.5,2\n2,3,4\n3,5,5.5\n4,1,2\n"


@pytest.mark.parametrize(
    ("rows", "row"),
    [
        (ROWS + "Total,10.5,13.5\nMean,2.6,3.4\n", 5),
        (ROWS + "Total,10.5,13.5\nSource: the lab,,\n", 5),
        ("Total,10.5,13.5\n" + ROWS, 1),
        (ROWS + ",2.625,3.375\n", 5),
        (ROWS + "\n,RMSE,0.75\n", 5),
        ("a,1.5,2\na,3,4\na Total,4.5,6\nb,5,5.5\nb,1,2\nb Total,6,7.5\n", 3),
    ],
    ids=range(6),
)
def test_summary_rows_are_never_scored(rows, row):
    with pytest.raises(assay.InputError, match=f"row {row} looks like a totals"):
        report("name,truth,pred\n" + rows, drop_missing=True)


def test_totals_in_a_frame():
    frame = pd.DataFrame({"truth": [1.5, 3, 5, 1], "pred": [2, 4, 5.5, 2]})
    frame.loc["Total"] = frame.sum()
    with pytest.raises(assay.InputError, match="row 5 looks like a totals"):
        assay.evaluate(frame)


@pytest.mark.parametrize(
    "rows",
    ["a,total,total\nb,tax,tax\nc,tax,total\nd,total,total\n", "a,1,1\nb,2,2\nc,0,0\nAll in,3,3\n"],
)
def test_rows_that_only_resemble_totals_are_scored(rows):
    assert report("name,truth,pred\n" + rows)["rows"]["used"] == 4


def test_points_that_may_be_thousands():
    with pytest.raises(assay.InputError, match=r"row 1, column 'truth'.*thousands"):
        report("truth;pred\n1.200;1.300\n900;950\n")
    assert "not thousands" in report("truth;pred\n1.200;1.300\n")["origin"]["notes"][0]


def test_files_from_other_tools():
    assert report('"truth"\t"pred"\n"1"\t1\t1\n"2"\t0\t1\n')["confusion"] == [[1, 0], [1, 0]]
    vectors = 'label,probability,prediction\n1,"[.2,.8]",1\n0,"[.7,.3]",0\n'
    assert report(vectors)["confusion"] == [[1, 0], [0, 1]]
    assert report("actual_score,predicted_score\n50.5,52\n70,66\n")["task"] == "regression"
    with pytest.raises(assay.InputError, match="no header"):
        report("cat,cat\ndog,cat\ncat,dog\ndog,cat\ncat,dog\n")


def test_a_confidence_is_not_taken_for_a_score():
    text = "label,prediction,score\ncat,cat,.9\ndog,dog,.8\ndog,cat,.6\n"
    found = report(text)
    assert "roc_auc" not in found["metrics"]
    assert "not used" in found["origin"]["notes"][0]


def test_unreadable_measurements_are_dropped_on_request():
    found = report("truth,pred\n1.5,1\n2.5,failed\n1,0.5\n?,3\n3,3.5\n", drop_missing=True)
    assert (found["rows"]["dropped"], found["metrics"]["mae"]["value"]) == (2, 0.5)


def test_notes_name_only_what_was_guessed():
    assert report("actual,predicted\n1.5,2\n3,4\n")["origin"]["notes"] == []
    assert report("age,actual\n61,2.5\n35,4\n")["origin"]["notes"] == [
        "Guessed that 'age' is the column for the prediction."
    ]


@pytest.mark.parametrize(
    ("matrix", "keywords", "positive", "warned"),
    [
        ("80 10; 5 105", {}, "positive", True),
        ([[80, 10], [5, 105]], {}, "positive", True),
        (np.array([[105, 5], [10, 80]]), {}, 1, True),
        ("[[105   5]\n [ 10  80]]", {}, 1, True),
        (np.array([[80, 10], [5, 105]]), {"labels": [1, 0]}, 1, False),
        ("105 5; 10 80", {"labels": [0, 1]}, 1, False),
        ("105 5; 10 80", {"positive": 1}, 1, False),
        ("80 10; 5 105", {"positive": "positive"}, "positive", False),
        ("105 5; 10 80", {"labels": ["ham", "spam"]}, "spam", False),
        ("80 10; 5 105", {"labels": ["ill", "well"]}, "ill", False),
    ],
)
def test_the_positive_class_of_a_matrix(matrix, keywords, positive, warned):
    found = assay.from_counts(matrix=matrix, **keywords).to_dict()
    assert (found["positive"], found["confusion"]) == (positive, [[80, 10], [5, 105]])
    said = " ".join(finding["message"] for finding in found["findings"])
    assert ("TP = 80, FN = 10, FP = 5, TN = 105" in said) == warned


def test_the_first_label_given_is_positive_even_if_common():
    found = assay.from_counts(matrix="90 10; 1 9", labels=["ill", "well"], require="recall>0.5")
    assert (found["recall"].value, found.verdict) == (0.9, "pass")
