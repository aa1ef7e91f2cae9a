"""Tables that their names would have read another way. Each has its honest twin."""

import io

import numpy as np
import polars as pl
import pytest

import assay
from assay import InputError
from tests.tables.outputs import assert_binary, auc, codes, confidence, three_classes, two_classes

TRUTH, CHANCE = two_classes()
SAID = (CHANCE >= 0.5).astype(int)
SURE = confidence(SAID, CHANCE)
KIND, CHANCES = three_classes()
WORDS, KINDS = np.array(["no", "yes"]), np.array(["ant", "bee", "cow"])
DRAW = np.random.default_rng(5)


def test_a_coded_prediction_is_not_the_truth():
    clear = np.where(SAID, 0.7 + CHANCE / 4, CHANCE / 2)
    table = {"deposit": WORDS[TRUTH], "Label": SAID, "Score": clear}
    with pytest.raises(InputError, match="truth='deposit'"):
        assay.evaluate(table)
    assert assay.evaluate(table, truth="deposit")["accuracy"].value == np.mean(TRUTH == SAID)
    # A perfect model is believed where the words only spell its truth out.
    assert assay.evaluate(table | {"deposit": WORDS[SAID]})["accuracy"].value == 1


def test_a_coded_prediction_with_its_confidence():
    table = {"deposit": WORDS[TRUTH], "Label": SAID, "Score": SURE}
    advice = "truth='deposit' and pred='Label' and score='Score' and labels='no,yes'"
    with pytest.raises(InputError, match=advice):
        assay.evaluate(table)
    result = assay.evaluate(table, truth="deposit", pred="Label", score="Score", labels="no,yes")
    assert_binary(result, TRUTH, SAID, CHANCE)


def test_the_truth_that_is_suggested_is_not_the_one_that_the_scores_decide():
    for truth, pred in (("Class", "Label"), ("Label", "Class")):
        table = {"Probability": CHANCE} | dict(sorted({truth: TRUTH, pred: SAID}.items()))
        with pytest.raises(InputError, match=f"as in truth='{truth}'"):
            assay.evaluate(table)
    with pytest.raises(InputError, match=r"Choose with truth=COLUMN\.$"):
        assay.evaluate({"Class": SAID, "Label": TRUTH})
    one_hot = {f"y_true_{kind}": (kind == KIND).astype(int) for kind in range(3)}
    with pytest.raises(InputError, match="one-hot"):
        assay.evaluate(one_hot | {"pred": CHANCES.argmax(axis=1)}, task="multiclass")


def test_a_pass_must_hold_with_guessed_sides_swapped():
    timid = (CHANCE >= 0.85).astype(int)
    table = {"PassengerId": np.arange(300), "Survived": TRUTH, "Label": timid}
    assert timid[TRUTH == 1].mean() < 0.5 < 0.8 < TRUTH[timid == 1].mean()
    result = assay.evaluate(table, require=["recall>=0.7", "accuracy>=0.55"])
    assert [each.verdict for each in result.requirements] == ["unproven", "pass"]
    assert "truth-guessed" in codes(result)
    assert assay.evaluate(table, truth="Label", require="recall>=0.7").verdict == "pass"
    assert assay.evaluate({"label": timid, "bert": TRUTH}, require="recall>=0.7").verdict == "pass"


def test_expected_may_be_a_forecast():
    with pytest.raises(InputError, match="truth='died'"):
        assay.evaluate({"died": TRUTH, "expected": SAID, "prob": CHANCE})
    assert assay.evaluate({"expected": TRUTH, "pred": TRUTH})["accuracy"].value == 1


@pytest.mark.parametrize("order", ["C", "F"])
def test_stacked_models_show_in_the_truth(order):
    preds = np.array([TRUTH, TRUTH, SAID])
    table = {"truth": np.array([TRUTH] * 3).ravel(order), "pred": preds.ravel(order)}
    result = assay.evaluate(table, require="accuracy>=0.88")
    assert (result.verdict, codes(result)[0]) == ("unproven", "stacked-models")
    mixed = DRAW.permutation(900)
    shuffled = {name: column[mixed] for name, column in table.items()}
    assert assay.evaluate(shuffled, require="accuracy>=0.88").verdict == "pass"


@pytest.mark.parametrize("truth", [np.arange(900) % 3, np.arange(900) // 30, np.arange(900) % 30])
def test_a_design_is_no_stack(truth):
    pred = np.where(DRAW.random(900) < 0.97, truth, 0)
    result = assay.evaluate(truth=truth, pred=pred, task="multiclass", require="accuracy>=0.9")
    assert result.verdict == "pass"


def test_a_feature_called_model_stacks_nothing():
    table = {"model": np.repeat(["coupe", "estate", "van"], 100), "truth": TRUTH, "pred": SAID}
    assert len(set(TRUTH.reshape(3, 100).sum(axis=1))) == 3
    assert assay.evaluate(table, require="accuracy>=0.6").verdict == "pass"


def test_ranked_scores_are_of_no_one_class():
    order = np.argsort(-CHANCES, axis=1)
    ranked = np.take_along_axis(CHANCES, order, axis=1)
    table = {"truth": KINDS[KIND], "scores": ranked.tolist()}
    with pytest.raises(InputError, match="fall from first to last"):
        assay.evaluate(table)
    for listed in (KINDS[order].tolist(), list(map(str, KINDS[order].tolist()))):
        with pytest.raises(InputError, match="another order in each row"):
            assay.evaluate(pl.DataFrame(table | {"choices": listed}), score="scores")
    top = {f"prob_{place + 1}": ranked[:, place] for place in range(3)}
    result = assay.evaluate({"truth": KIND + 1, "pred": order[:, 0] + 1, **top})
    assert result["accuracy"].value == np.mean(order[:, 0] == KIND)
    assert "log_loss" not in result.metrics
    # A model that knows only how common the classes are gives such scores too.
    priors = {"truth": KINDS[KIND], "scores": [[0.5, 0.3, 0.2]] * 300}
    result = assay.evaluate(priors, labels=list(KINDS))
    assert result["log_loss"].value == pytest.approx(-np.log([0.5, 0.3, 0.2])[KIND].mean())


def test_a_confidence_just_over_one_is_not_in_percent():
    chance = np.where(CHANCE == 0.99, 1.0, CHANCE)
    sure = np.where(chance == 1, 1.00001, confidence(SAID, chance))
    result = assay.evaluate({"actual": TRUTH, "predicted": SAID, "probability": sure})
    assert result["roc_auc"].value == pytest.approx(auc(TRUTH, chance))


@pytest.mark.parametrize(
    "scores",
    [
        {"prob_1": SURE},
        {"model_prob_0": CHANCE},
        {"prob_1": CHANCE},
        {"prob_0": (1 - CHANCE).round(6)},
    ],
)
def test_a_digit_in_a_name_must_be_borne_out(scores):
    result = assay.evaluate({"actual": TRUTH, "predicted": SAID, **scores})
    assert_binary(result, TRUTH, SAID, CHANCE)


def test_scores_counted_from_one_are_not_matched_by_their_digits():
    scores = {"PredictedProbability_1": (1 - CHANCE).round(6), "PredictedProbability_2": CHANCE}
    table = {"actual": TRUTH, "PredictedValue": SAID, **scores}
    with pytest.raises(InputError, match=r"score=\{0: 'PredictedProbability_1'"):
        assay.evaluate(table)
    result = assay.evaluate(table, pred="PredictedValue", score=dict(enumerate(scores)))
    assert_binary(result, TRUTH, SAID, CHANCE)


def test_a_matrix_in_long_form_is_not_four_cases():
    table = {"Prediction": [0, 1, 0, 1], "Reference": [0, 0, 1, 1], "Freq": [105, 5, 10, 80]}
    with pytest.raises(InputError, match="weight='Freq' and weight_kind='counts'"):
        assay.evaluate(table)
    assert assay.evaluate(table, weight="Freq", weight_kind="counts")["accuracy"].value == 0.925
    assert assay.evaluate({"truth": TRUTH, "pred": SAID, "n": KIND + 1}).rows.used == 300


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("tenths", [1, 2, 3, 6, 7, 9])
def test_the_other_class_reaches_a_threshold(kind, tenths):
    table = {"truth": ["yes", "yes", "no"], "prob_no": np.array([(10 - tenths) / 10, 1, 1], kind)}
    assert assay.evaluate(table, threshold=tenths / 10)["recall"].value == 0.5


def test_none_is_a_grade():
    truth = np.array(["none", "mild", "severe"])[KIND]
    result = assay.evaluate(truth=truth, pred=np.where(KIND, truth, "mild"))
    assert result["accuracy"].value == np.mean(KIND > 0)
    assert "unlabelled-truth" in codes(result)


def test_rows_that_may_have_been_left_out_are_a_guess(tmp_path):
    (tmp_path / "part.csv").write_text("truth,pred\n1,1\n0,0\n")
    (tmp_path / "README.md").write_text("Scores.")
    assert not assay.evaluate(tmp_path).origin.guesses
    (tmp_path / "more.txt").write_text("actual,said\n1,0\n")
    assert "more.txt" in assay.evaluate(tmp_path).origin.guesses[0]
    pred, truth = (io.BytesIO(text) for text in (b"0\n1\n0\n1\n", b"0\n1\n0\n0\n"))
    result = assay.evaluate(pred, truth_file=truth, by_position=True)
    assert "If it is data" in result.origin.guesses[0]


def test_a_matrix_that_numpy_saved_has_its_positive_class_second():
    np.savetxt(text := io.StringIO(), [[135, 5], [10, 80]])
    assert assay.from_counts(matrix=text.getvalue())["recall"].value == 80 / 90


@pytest.mark.parametrize(
    "text",
    ["     [,1] [,2]\n[1,]  900   10\n[2,]   40   50\n", "C =\n\n   900    10\n    40    50\n"],
)
def test_a_pass_on_a_printed_matrix_must_hold_for_either_class(text):
    result = assay.from_counts(matrix=text, require=["recall>=0.9", "accuracy>=0.9"])
    assert [each.verdict for each in result.requirements] == ["unproven", "pass"]
    assert assay.from_counts(matrix=text, labels="0,1")["recall"].value == 50 / 90
    assert assay.from_counts(matrix="900 10; 40 50", require="recall>=0.9").verdict == "pass"
