"""Every way of writing sets of labels gives one result, or an error that names the cause."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, special

import assay
from tests.multilabel.worlds import NAMES, codes, drawn, frame, judge, listed, values

TRUTH, PRED, SCORES = drawn(40)
CLEAN = values(judge(frame(TRUTH, PRED)))
SCORED = values(judge(truth=TRUTH, score=SCORES, labels=NAMES))


def wide(pattern, matrix):
    return {pattern.format(name): matrix[:, at] for at, name in enumerate(NAMES)}


def saved(path, columns):
    pd.DataFrame(columns).to_csv(path := path / "tags.csv", index=False)
    return path


@pytest.mark.parametrize(
    "spell",
    [
        str,
        json.dumps,
        "|".join,
        "; ".join,
        ", ".join,
        " ".join,
        lambda x: str(set(x)),
        lambda x: str(np.array(x)),
        lambda x: str(x[::-1] + x),
    ],
)
def test_lists_as_text(tmp_path, spell):
    sides = {"labels": TRUTH, "predicted": PRED}
    columns = {name: list(map(spell, listed(matrix))) for name, matrix in sides.items()}
    assert values(judge(saved(tmp_path, {"id": range(40), **columns}))) == CLEAN


@pytest.mark.parametrize(
    "form",
    [
        listed,
        lambda x: list(map(set, listed(x))),
        lambda x: pd.Series(listed(x)),
        lambda x: x.astype(float),
        lambda x: x.astype(int).tolist(),
        lambda x: [np.flatnonzero(row) for row in x],
        sparse.csr_matrix,
        lambda x: pd.DataFrame(x, columns=NAMES),
    ],
)
def test_arrays(form):
    assert values(judge(truth=form(TRUTH), pred=form(PRED), labels=NAMES)) == CLEAN


def test_columns_are_paired_by_label_and_not_by_order(tmp_path):
    said = dict(reversed(wide("{}_pred", PRED * 1).items()))
    assert values(judge(saved(tmp_path, wide("{}", TRUTH * 1) | said))) == CLEAN
    path = saved(tmp_path, wide("a.{}", TRUTH) | dict(reversed(wide("b.{}", SCORES).items())))
    assert values(judge(path, truth="a.*", score="b.*")) == SCORED


def test_scores_as_mappings_and_as_logits():
    mappings = [dict(zip(NAMES.tolist(), row.tolist(), strict=True)) for row in SCORES]
    assert values(judge(truth=listed(TRUTH), score=mappings)) == SCORED
    logits = special.logit(SCORES * 0.98 + 0.011)
    assert values(judge(truth=TRUTH, logits=logits, labels=NAMES)) == SCORED


def test_a_truth_file_and_long_form():
    table = frame(TRUTH, PRED, id=np.arange(40))
    joined = judge(table.drop("labels"), truth_file=table.drop("predicted").reverse(), id="id")
    assert values(joined) == CLEAN
    other = frame(TRUTH, ~PRED, id=np.arange(40)).reverse()
    long = pl.concat([table.with_columns(model=pl.lit("a")), other.with_columns(model=pl.lit("b"))])
    result = assay.compare(long, model="model", id="id", task="multilabel")
    assert (result.winner, values(result.models[0].evaluation)) == ("a", CLEAN)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"truth": [["a"], ["b"]], "pred": [["a"], None]}, "row 2.*write \\[\\]"),
        ({"truth": [["a"], ["b"]], "pred": [[0], [1]]}, "labels"),
        ({"truth": TRUTH, "pred": PRED[:, :4]}, "5 labels, but 4"),
        ({"truth": TRUTH, "pred": np.where(np.eye(40, 5), 2, PRED)}, "row 1.*0 or 1"),
        ({"truth": listed(TRUTH), "score": SCORES}, "labels="),
        ({"truth": listed(TRUTH), "pred": listed(PRED), "labels": NAMES[:4]}, "'travel'"),
        ({"truth": [[], []], "pred": [[], []]}, "No row has any label"),
        ({"truth": TRUTH, "pred": PRED, "threshold": 0.3}, "needs a score"),
        ({"truth": TRUTH, "score": SCORES, "threshold": "auto"}, "one number for all"),
        ({"truth": TRUTH, "pred": PRED, "require": "recall>=0.5"}, r"recall\[\*\]"),
        ({"truth": TRUTH, "pred": PRED, "positive": 1}, "sets of labels"),
    ],
)
def test_bad_input(given, said):
    with pytest.raises(assay.InputError, match=said):
        judge(**given)


def test_labels_that_differ_only_in_case_are_named():
    assert "look-alike-labels" in codes(judge(truth=[["Art"], ["Law"]], pred=[["art"], ["Law"]]))


def test_lists_with_no_task_name_the_task(tmp_path):
    frame(TRUTH, PRED).write_ndjson(path := tmp_path / "tags.jsonl")
    with pytest.raises(assay.InputError, match="multilabel"):
        assay.evaluate(path)
    texts = saved(tmp_path, {"truth": listed(TRUTH), "pred": listed(PRED)})
    assert any("multilabel" in note for note in assay.evaluate(texts).origin.notes)


@pytest.mark.parametrize(
    "options",
    [
        {"truth": "truth", "score": "scores"},
        {"truth": "truth", "score": "scores", "labels": NAMES},
        {"task": "multilabel"},
        {"task": "multilabel", "truth": "truth"},
        {"task": "multilabel", "truth": "truth", "pred": "labels"},
        {"task": "multilabel", "truth": "truth", "score": "scores", "labels": NAMES},
    ],
)
def test_the_ranked_lists_of_a_zero_shot_classifier_are_refused(tmp_path, options):
    order = np.argsort(-SCORES, axis=1)
    truth = listed(TRUTH) if "task" in options else NAMES[TRUTH.argmax(1)].tolist()
    columns = {"labels": NAMES[order].tolist(), "scores": np.sort(SCORES)[:, ::-1].tolist()}
    pl.DataFrame({"truth": truth, **columns}).write_ndjson(path := tmp_path / "out.jsonl")
    with pytest.raises(assay.InputError, match="another order in each row"):
        assay.evaluate(path, **options)


@pytest.mark.parametrize(
    ("truth", "pred"),
    [
        (["big cat|big dog", "old cat", "old dog"], ["big cat", "old dog", "old cat"]),
        (["Law, Art|Sea", "Sky", "Sun"], ["Law, Art", "Sun", "Sky"]),
        (["['big cat', 'x']", "['cat']", "['big']"], ["big cat", "big", "cat"]),
    ],
)
def test_a_mark_within_the_true_labels_does_not_part_the_predicted_ones(truth, pred):
    result = judge(truth=truth, pred=pred)
    assert (len(result.labels), result["recall_micro"].value) == (4, 0.25)


def test_mixed_marks_are_named():
    assert "look-alike-labels" in codes(judge(truth=["a;b", "a, b"], pred=["a", "b"]))


def test_yes_and_no_are_read_and_a_mark_for_unknown_is_not(tmp_path):
    said = wide("pred_{}", np.where(PRED, "Yes", "no"))
    assert values(judge(saved(tmp_path, wide("{}", np.where(TRUTH, "Y", "N")) | said))) == CLEAN
    with pytest.raises(assay.InputError, match=r"row 1, column 'art'.*-1"):
        judge(saved(tmp_path, wide("{}", np.where(np.eye(40, 5), -1, TRUTH)) | said))


@pytest.mark.parametrize("rows", [[[0, 2, -1], [1, -1, -1]], [[1, -1, 1], [-1, -1, 1]]])
def test_padding_is_no_label(rows):
    with pytest.raises(assay.InputError, match="Take out any padding"):
        judge({"truth": rows, "pred": rows})


def test_a_negative_number_is_a_label_once_listed():
    rows = {"truth": [[-1, 5], [5], [-1]], "pred": [[-1], [5], [5]]}
    assert judge(rows, labels=[-1, 5])["recall[-1]"].value == 0.5


def test_a_threshold_serves_every_model_of_a_comparison():
    scores = {"sharp": SCORES, "flat": SCORES**2}
    both = assay.compare(truth=TRUTH, score=scores, task="multilabel", threshold=0.3, by=None)
    for model in both.models:
        alone = judge(truth=TRUTH, pred=scores[model.name] >= 0.3)
        assert model.evaluation["f1_micro"].value == alone["f1_micro"].value
