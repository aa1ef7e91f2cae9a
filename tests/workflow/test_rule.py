"""A calibration is judged on held-out rows, and a rule decides as the report did."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import special
from sklearn.calibration import _sigmoid_calibration
from sklearn.metrics import confusion_matrix, log_loss, roc_auc_score

import assay as library
from assay import InputError, Rule
from tests.workflow.worlds import scored

ROWS, NEW = scored(3000), scored(3000, 1)
LOGITS = special.logit(ROWS["score"].to_numpy())
PROMISE = {"threshold": "auto", "require": "recall>=0.9"}


@pytest.fixture(scope="module")
def rule():
    return library.evaluate(ROWS, calibrate="auto", **PROMISE).rule()


def test_platt_is_that_of_scikit_learn():
    slope, intercept = _sigmoid_calibration(LOGITS, ROWS["truth"].to_numpy())
    result = library.evaluate(truth=ROWS["truth"], score=LOGITS, calibrate="platt")
    assert result.recalibration.coefficients == pytest.approx((-intercept, -slope), rel=1e-4)


@pytest.mark.parametrize("method", ["auto", "platt", "beta", "isotonic"])
def test_it_finds_the_true_chances_and_keeps_the_ranking(method):
    result = library.evaluate(ROWS, calibrate=method)
    true = special.expit(0.4 * special.logit(NEW["score"].to_numpy()) + special.logit(0.2))
    assert np.abs(result.rule().apply(NEW)["probability"].to_numpy() - true).mean() < 0.025
    assert result["roc_auc"].value == pytest.approx(roc_auc_score(*ROWS), abs=1e-6)
    assert "poor-calibration" not in [each.code for each in result.findings]


def test_probabilities_are_judged_on_rows_that_the_curve_did_not_see():
    rows = scored(300)
    result = library.evaluate(rows, calibrate="isotonic", metric="ece")
    own = result.rule().apply(rows)["probability"]
    assert result["log_loss"].value > log_loss(rows["truth"], own) + 0.01
    assert result["ece"].value != library.evaluate(truth=rows["truth"], score=own)["ece"].value


def test_good_probabilities_are_left_alone_and_a_base_rate_is_met():
    true = special.expit(0.4 * LOGITS + special.logit(0.2))
    kept = library.evaluate(truth=ROWS["truth"], score=true, calibrate="auto")
    assert kept.recalibration.method == "none"
    rare = library.evaluate(ROWS, calibrate="platt", prevalence=0.02).rule()
    assert rare.apply(scored(20_000, 2, 0.02))["probability"].mean() == pytest.approx(
        0.02, rel=0.15
    )


NAMED = ROWS.with_columns(truth=pl.col("truth").replace_strict({1: "ill", 0: "well"}))


@pytest.mark.parametrize("calibrate", [None, "auto", "isotonic"])
@pytest.mark.parametrize(
    ("table", "options"),
    [
        (ROWS, {}),
        (ROWS.with_columns(pl.col("score").round(2).cast(pl.Float32)), {}),
        (ROWS.with_columns(score=LOGITS), {}),
        (ROWS.with_columns(score=LOGITS), {"logits": "score"}),
        (NAMED.select("truth", p_well=1 - pl.col("score")), {"positive": "ill"}),
        (ROWS.select("truth", p=pl.concat_list(1 - pl.col("score"), "score")), {"score": "p"}),
    ],
)
def test_a_saved_rule_repeats_the_report(table, options, calibrate, tmp_path):
    path = tmp_path / "rule.json"
    result = library.evaluate(table, calibrate=calibrate, save_rule=path, **PROMISE, **options)
    assert Rule.load(path) == result.rule()
    decided = Rule.load(path).apply(table.drop("truth"))["decision"]
    counts = confusion_matrix(table["truth"], decided, labels=list(result.labels)).tolist()
    assert counts == result.confusion.tolist()
    assert counts == library.evaluate(table, rule=path).confusion.tolist()


def test_it_takes_arrays(rule):
    scores = NEW["score"].to_numpy()
    expected = rule.apply(NEW)["decision"].to_list()
    for given in (scores, scores.tolist(), NEW["score"], np.c_[1 - scores, scores]):
        assert rule.apply(given)["decision"].to_list() == expected


@pytest.mark.parametrize(
    ("scores", "said"),
    [
        (LOGITS, "not between 0 and 1"),
        (ROWS["score"] * 100, "not between 0 and 1"),
        (ROWS["score"] / 100, "unlike"),
        (ROWS["score"].round(), "unlike"),
        ([0.3, None], "row 2.*no value"),
        ({"a": [0.1], "b": [0.2]}, "Name the scores"),
    ],
)
def test_other_scores_are_refused(rule, scores, said):
    with pytest.raises(InputError, match=said):
        rule.apply(scores)


def test_the_other_class_is_refused_and_another_base_rate_is_not():
    rows = scored(5000, rate=0.05)
    rule = library.evaluate(rows, threshold=0.5).rule()
    with pytest.raises(InputError, match="unlike"):
        rule.apply(1 - rows["score"])
    with pytest.warns(UserWarning, match="accepted"):
        rule.apply(1 - rows["score"], accept="scores-unlike")
    for rate in (0.001, 0.3):
        assert rule.apply(scored(5000, 3, rate)).height == 5000
    raw = library.evaluate(truth=ROWS["truth"], score=LOGITS, threshold=0).rule()
    with pytest.raises(InputError, match="unlike"):
        raw.apply(ROWS["score"])
    with pytest.raises(InputError, match="only rank"):
        library.evaluate(ROWS, rule=raw)


def test_from_the_command_line(assay):
    ROWS.rename({"score": "probability"}).write_csv("val.csv")
    Path("new.csv").write_text("id,note,probability\n007,=1+1,0.99\n008,,\n009,x,0.001\n")
    made = assay(
        "report val.csv --calibrate auto --threshold auto --require recall>=0.9 --save-rule r.json"
    )
    assert made.status == 0
    assert (assay("apply r.json new.csv -o d.csv").status, Path("d.csv").exists()) == (2, False)
    run = assay("apply r.json new.csv --drop-missing")
    out = pl.read_csv(run.out.encode(), infer_schema=False)
    assert out.columns == ["id", "note", "probability_given", "probability", "decision"]
    assert out.select("id", "note", "decision").rows() == [
        ("007", "'=1+1", "1"),
        ("008", None, None),
        ("009", "x", "0"),
    ]
    assert "1 row got no decision" in run.err
    assert assay("report val.csv --rule r.json").status == 0
    assert "rule-made-here" in assay("report val.csv --rule r.json --require f1>=0.3").out
    assert "--threshold" in assay("report val.csv --rule r.json --threshold 0.5").err
    assert assay("report val.csv --save-rule val.csv").status == 2


def test_summaries_under_one_rule_merge(rule, tmp_path):
    for name, part in (("a", NEW[:1000]), ("b", NEW[1000:])):
        library.evaluate(part, rule=rule, save_summary=tmp_path / name)
    first, second = (library.Evaluator.load(tmp_path / name) for name in "ab")
    whole = library.evaluate(NEW, rule=rule)
    merged = first.merge(second).result()
    assert (merged.confusion.tolist(), merged.verdict) == (whole.confusion.tolist(), whole.verdict)
    with pytest.raises(InputError, match="rule="):
        first.merge(library.Evaluator().update(NEW))


def test_format_1_opens():
    rule = Rule.load(Path(__file__).with_name("format_1.json"))
    intercept, slope = rule.calibration.coefficients
    by_hand = special.expit(intercept + slope * special.logit([0.01, 0.9]))
    decided = rule.apply([0.01, 0.9])
    assert decided["probability"].to_list() == pytest.approx(by_hand)
    assert (decided["decision"].to_list(), rule.evidence["verdict"]) == ([0, 1], "pass")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"format": 2}, "Upgrade"),
        ({"kind": "x"}, "not a rule"),
        ({"threshold": "0.5"}, "'threshold'"),
        ({"calibration": {"method": "platt", "probabilities": False}}, "'calibration'"),
        ({"score": {"columns": ["a"], "place": 3}}, "'score'"),
        ({"usual_scores": None}, "'usual_scores'"),
        ({"evidence": []}, "'evidence'"),
    ],
)
def test_a_spoilt_file_is_refused(rule, change, said, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(rule.to_dict() | change))
    with pytest.raises(InputError, match=said):
        Rule.load(tmp_path / "r.json")


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (ROWS[:20], "at least 10 rows"),
        (ROWS.with_columns(score=1 - pl.col("score")), "do not rise"),
        (ROWS.select("truth", pred="truth"), "needs two classes"),
    ],
)
def test_what_cannot_be_calibrated(table, said):
    with pytest.raises(InputError, match=said):
        library.evaluate(table, calibrate="platt")
