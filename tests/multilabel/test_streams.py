"""Batches, saved summaries and reports of sets of labels."""

import json

import numpy as np
import openpyxl
import pytest

import assay
from assay.streaming import run
from assay.streaming.summary_file import read_run
from tests.multilabel.worlds import NAMES, codes, drawn, frame, judge, values


@pytest.fixture
def folded_early(monkeypatch):
    monkeypatch.setattr(run, "HELD_ROWS", 50)


def test_batches_that_bring_new_labels_give_the_values_of_the_whole(tmp_path, folded_early):
    truth, pred, _ = drawn(300)
    truth[:200, 0] = pred[:200, 0] = False
    table = frame(truth, pred, side=np.arange(300) % 2)
    evaluator = assay.Evaluator(task="multilabel", by="side")
    for part in table.iter_slices(100):
        evaluator.update(part)
        evaluator.save(path := tmp_path / "tags.assay")
        evaluator = assay.Evaluator.load(path)
    streamed, whole = evaluator.result(), judge(table, by="side")
    assert read_run(path).accumulated.totals is not None
    assert values(streamed) == pytest.approx(values(whole))
    for name in ("f1_macro", "f1_micro[side=1]", "subset_accuracy", "recall[art]"):
        assert streamed[name].low == pytest.approx(whole[name].low)


def test_summarised_scores_keep_their_threshold(tmp_path, folded_early):
    truth, _, scores = drawn(200)
    evaluator = assay.Evaluator(task="multilabel", labels=NAMES.tolist())
    for rows in (slice(100), slice(100, None)):
        evaluator.update(truth=truth[rows], score=scores[rows])
    evaluator.save(path := tmp_path / "tags.assay")
    whole = judge(truth=truth, score=scores, labels=NAMES)
    assert values(assay.Evaluator.load(path).result()) == pytest.approx(values(whole))
    with pytest.raises(assay.InputError, match="threshold"):
        assay.Evaluator.load(path).result(threshold=0.3)


def test_a_batch_given_twice_is_noticed():
    table, evaluator = frame(*drawn()[:2]), assay.Evaluator(task="multilabel")
    evaluator.update(table)
    evaluator.update(table)
    assert "rows-counted-twice" in codes(evaluator.result())


def test_a_pass_must_hold_for_rows_that_repeat_a_patient():
    truth, pred, _ = drawn(20)
    table = frame(truth.repeat(20, 0), pred.repeat(20, 0), patient_id=np.arange(400) // 20)
    bar = judge(table)["f1_micro"].value - 0.04
    assert judge(table, require=f"f1_micro>={bar}").requirements[0].withheld_by == ("rows-repeat",)


def test_a_weak_segment_is_found():
    truth, pred, _ = drawn(300)
    site = np.array(["a", "b", "c"])[np.arange(300) % 3]
    pred[site == "c", :3] ^= True
    result = judge(frame(truth, pred, site=site), find_weak=True)
    assert result.weak_segments[0].description == "site = c"


def test_every_format_lists_the_weakest_label_first(tmp_path):
    truth, _, scores = drawn()
    result = judge(truth=truth, score=scores, labels=NAMES)
    weakest = min(result.classes, key=lambda each: each["f1"].value).label
    for ending in ("html", "md", "json", "xlsx"):
        result.save(tmp_path / f"report.{ending}")
    for text in (str(result), (tmp_path / "report.md").read_text()):
        table = text.partition("By label, weakest first")[2]
        assert min(NAMES, key=table.index) == weakest
    assert "Precision and recall of each label" in (tmp_path / "report.html").read_text()
    data = json.loads((tmp_path / "report.json").read_text())
    assert [each["support"] for each in data["classes"]] == truth.sum(0).tolist()
    assert openpyxl.load_workbook(tmp_path / "report.xlsx")["Data"].max_row == 121
