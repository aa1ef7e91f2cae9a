"""A name only suggests a role. Each check has its honest twin, which is read as its names say."""

import numpy as np
import polars as pl
import pytest

import assay
from assay import Evaluator, InputError
from tests.tables.outputs import (
    assert_binary,
    assert_multiclass,
    auc,
    codes,
    confidence,
    three_classes,
    two_classes,
)

TRUTH, CHANCE = two_classes()
SAID = (CHANCE >= 0.5).astype(int)
SURE = confidence(SAID, CHANCE)
KIND, CHANCES = three_classes()
TOP = CHANCES.argmax(axis=1)
WORDS, KINDS = np.array(["no", "yes"]), np.array(["ant", "bee", "cow"])
COIN = np.random.default_rng(1).integers(2, size=300)


@pytest.mark.parametrize(
    ("shift", "threshold", "digits", "unit"),
    [(0, 0.5, 3, 1), (0, 0.5, 2, 100), (-3, 0.5, 3, 1), (2, 0.5, 2, 1), (0, 0.3, 3, 1)],
)
def test_a_confidence_and_a_score_give_one_result(shift, threshold, digits, unit):
    truth, chance = two_classes(250, 1, shift, digits)
    said = (chance >= threshold).astype(int)
    for score in (unit * confidence(said, chance), chance, (1 - chance).round(6)):
        result = assay.evaluate({"actual": truth, "predicted": said, "probability": score})
        assert_binary(result, truth, said, chance)
        assert bool(result.origin.guesses) == (score is not chance)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ({"gold": TRUTH, "smoker": COIN, "answer": SAID, "score": SURE}, {}),
        ({"prob": SURE, "I_BAD": SAID, "F_BAD": TRUTH, "BAD": TRUTH}, {"truth": "BAD"}),
        ({"target": TRUTH, "smoker": COIN, "verdict": SAID, "Score": SURE}, {}),
        ({"truth": TRUTH, "pred": SAID, "confidence": SURE}, {"score_of": "predicted"}),
        ({"truth": TRUTH, "out": SAID, "how sure": SURE}, {"score": "how sure"}),
        (None, {"truth": TRUTH, "pred": SAID, "score": SURE}),
    ],
)
def test_a_confidence_finds_its_prediction(table, options):
    assert_binary(assay.evaluate(table, **options), TRUTH, SAID, CHANCE)


@pytest.mark.parametrize("threshold", [0.3, 0.7])
def test_a_confidence_that_another_threshold_parts_in_two(threshold):
    draw = np.random.default_rng(0)
    chance = (threshold + draw.uniform(-0.29, 0.29, 1000)).round(3)
    truth, said = (draw.random(1000) < chance).astype(int), (chance >= threshold).astype(int)
    for score in (confidence(said, chance), chance):
        assert_binary(
            assay.evaluate({"truth": truth, "pred": said, "score": score}), truth, said, chance
        )


def test_a_confidence_in_classes_with_no_usual_positive():
    names = np.array(["dog", "cat"])
    table = {"truth": names[TRUTH], "label": names[SAID], "score": SURE}
    assert assay.evaluate(table)["roc_auc"].value == pytest.approx(auc(TRUTH, CHANCE))


@pytest.mark.parametrize(
    ("truth", "said", "score"),
    [(TRUTH, SAID, SURE), (KINDS[KIND], KINDS[TOP], CHANCES.max(axis=1))],
)
def test_beside_a_confidence_a_label_may_be_either(truth, said, score):
    table = {"smoker": COIN, "Kind": truth, "Label": said, "Score": score}
    with pytest.raises(InputError, match=r"Which is the truth. Pass truth='Kind'"):
        assay.evaluate(table)
    assert assay.evaluate(table, truth="Kind")["accuracy"].value == np.mean(truth == said)


@pytest.mark.parametrize(
    "score", [2 * SURE - 1, np.abs(np.log(CHANCE / (1 - CHANCE))), [0, *SURE[1:]]]
)
def test_what_only_resembles_a_confidence_is_never_ranked(score):
    table = {"truth": TRUTH, "pred": SAID, "score": score}
    result = assay.evaluate(table)
    assert "roc_auc" not in result.metrics
    assert "'score'" in result.origin.guesses[0]
    with pytest.raises(InputError, match="like a confidence"):
        assay.evaluate(table, pred="pred", score="score")
    overruled = assay.evaluate(table, score_of="positive")
    assert overruled["roc_auc"].value == pytest.approx(auc(TRUTH, np.array(score)))


@pytest.mark.parametrize(
    ("said", "score"),
    [
        (SAID, 0.5 + CHANCE / 2),
        (np.where(np.arange(300) % 25, SAID, 1 - SAID), 0.5 + CHANCE / 2),
        (np.where(np.arange(300) % 4, TRUTH, 1 - TRUTH), 50 + 50 * CHANCE),
        (np.where(np.arange(300) % 4, TRUTH, 1 - TRUTH), CHANCE),
        (np.zeros(300, int), 0.5 + CHANCE / 4),
    ],
)
def test_a_high_score_of_one_class_is_no_confidence(said, score):
    result = assay.evaluate({"truth": TRUTH, "pred": said, "score": score})
    assert result["roc_auc"].value == pytest.approx(auc(TRUTH, CHANCE))


def test_a_column_that_the_confidence_does_not_point_to_is_asked_about():
    rater = KINDS[np.where(np.arange(300) % 9, KIND, TOP[::-1])]
    with pytest.raises(InputError, match="could be 'rater'"):
        assay.evaluate({"truth": KINDS[KIND], "rater": rater, "score": CHANCE})


def test_a_perfect_model_with_a_confidence_is_judged_once_it_is_named():
    table = {"true_label": TRUTH, "label": TRUTH, "score": SURE}
    with pytest.raises(InputError, match="pred='label', score='score'"):
        assay.evaluate(table)
    for options in ({"pred": "label", "score": "score"}, {"score_of": "predicted"}):
        assert assay.evaluate(table, **options, require="roc_auc>=0.9").verdict == "pass"


def test_a_blank_prediction_does_not_leave_its_confidence_as_a_score():
    with pytest.raises(InputError, match="pred='label', score='score'"):
        assay.evaluate({"truth": TRUTH, "label": [None, *SAID[1:]], "score": SURE})


def test_a_named_confidence_among_three_classes_leaves_the_predictions_judged():
    result = assay.evaluate(truth=KIND, pred=TOP, score=CHANCES.max(axis=1))
    assert result["accuracy"].value == np.mean(KIND == TOP)
    assert "Did not use 'score'" in " ".join(result.origin.notes)


def test_the_question_for_the_truth_offers_the_likely_column():
    for outputs in ({"predict": SAID}, {"I_BAD": SAID, "P_BAD1": CHANCE, "P_BAD0": 1 - CHANCE}):
        with pytest.raises(InputError, match="pass truth='BAD'"):
            assay.evaluate({"smoker": COIN, "BAD": TRUTH, **outputs})


def test_a_confidence_alone_cannot_pass():
    result = assay.evaluate({"truth": TRUTH, "score": SURE}, require="recall>=0.9")
    assert result.requirements[0].withheld_by == ("score-is-confidence",)
    honest = assay.evaluate({"truth": TRUTH, "score": 0.5 + CHANCE / 2}, require="roc_auc>=0.7")
    assert honest.verdict == "pass"


def test_a_label_that_the_scores_decide_yields_to_another_column():
    apart = np.where(SAID, 0.9, 0.1)
    with pytest.raises(InputError, match="truth='Bought'"):
        assay.evaluate({"Bought": TRUTH, "Label": SAID, "Score": apart})
    perfect = {"smoker": COIN, "flag": SAID, "label": SAID, "score": apart}
    assert assay.evaluate(perfect, require="accuracy>=0.95").verdict == "pass"


def test_predictions_at_another_threshold_are_used_and_nothing_else_is():
    low = (CHANCE >= 0.3).astype(int)
    table = {"truth": TRUTH, "smoker": COIN, "score": CHANCE}
    assert_binary(assay.evaluate(table | {"decision": low}), TRUTH, low, CHANCE)
    assert_binary(assay.evaluate(table | {"decision": low}, threshold=0.5), TRUTH, SAID, CHANCE)
    assert assay.evaluate(table).origin.guesses == ()
    for more, options in [
        ({"decision": low}, {"score": "score"}),
        ({"decision": 1 - low}, {}),
        ({"decision": low, "strict": CHANCE >= 0.8}, {}),
        ({"decision": np.where(np.arange(300) % 9, low, 1 - low)}, {}),
    ]:
        result = assay.evaluate(table | more, **options)
        assert_binary(result, TRUTH, SAID, CHANCE)
        assert "'decision'" in result.origin.guesses[0]


def test_a_copy_of_the_truth_is_no_prediction():
    truth = (CHANCE >= 0.3).astype(int)
    result = assay.evaluate({"actual": truth, "copy": truth, "score": CHANCE})
    assert result["accuracy"].value == np.mean(truth == SAID)


@pytest.mark.parametrize(
    "form",
    [
        *("P_Kind{}", "confidence({})", "Kind_{}_PREDICTION"),
        *('Scored Probabilities for Class "{}"', "Random Forest ({})"),
    ],
)
def test_score_columns_that_name_their_class(form):
    two = {form.format(c): p for c, p in ((1, CHANCE), (0, 1 - CHANCE))}
    assert_binary(assay.evaluate({"Kind": TRUTH, **two}, truth="Kind"), TRUTH, SAID, CHANCE)
    three = {form.format(KINDS[at]): CHANCES[:, at] for at in (2, 0, 1)}
    assert_multiclass(assay.evaluate({"Kind": KINDS[KIND], **three}, truth="Kind"), KIND, CHANCES)


@pytest.mark.parametrize("name", ["confidence(no)", "P (Churn=no)", "P_ChurnNo", "forest_prob_no"])
def test_a_lone_score_of_the_other_class(name):
    result = assay.evaluate({"Churn": WORDS[TRUTH], name: 1 - CHANCE}, truth="Churn", score=name)
    assert result["roc_auc"].value == pytest.approx(auc(TRUTH, CHANCE))


def test_features_that_add_up_to_one_are_no_scores():
    share = np.random.default_rng(2).random(300)
    table = {"truth": TRUTH, "pred": SAID, "topic_0": share, "topic_1": 1 - share}
    assert "roc_auc" not in assay.evaluate(table).metrics


@pytest.mark.parametrize("mark", ["?", "\\N", -100, -1, 255, "unknown"])
def test_marks_for_no_label(mark):
    marked = np.arange(300) % 5 == 0
    truth = [mark if gone else int(kind) for kind, gone in zip(KIND, marked, strict=True)]
    for output in ({"pred": TOP}, {"score": CHANCES}):
        with pytest.raises(InputError, match=r"in 60 rows.*no label"):
            assay.evaluate(truth=truth, **output)
        result = assay.evaluate(truth=truth, **output, drop_missing=True)
        assert result["accuracy"].value == np.mean((KIND == TOP)[~marked])
        assert (result.rows.dropped, result.labels) == (60, (0, 1, 2))
    kept = assay.evaluate(truth=truth, pred=TOP, task="multiclass", missing="")
    assert kept.rows.used == 300


def test_a_mark_among_quantities():
    truth = np.where(np.arange(300) % 50, 10 * CHANCE, -999)
    with pytest.raises(InputError, match="-999"):
        assay.evaluate(truth=truth, pred=10 * CHANCE + 1)
    result = assay.evaluate(truth=truth, pred=10 * CHANCE + 1, drop_missing=True)
    assert result["mae"].value == pytest.approx(1)


@pytest.mark.parametrize(
    ("truth", "pred"),
    [
        (np.array(["?", "a", "b"])[KIND], np.array(["?", "a", "b"])[TOP]),
        (np.array(["?", "!", "O"])[KIND], np.array(["O", "!", "O"])[TOP]),
        (KIND - 1, TOP - 1),
        (2 * TRUTH - 1, np.ones(300, int)),
        (np.array(["none", "mild", "bad"])[KIND], ["mild"] * 300),
        (np.arange(-100, 200), np.arange(-99, 201)),
    ],
)
def test_values_that_only_look_like_marks(truth, pred):
    assert assay.evaluate(truth=truth, pred=pred, drop_missing=True).rows.used == 300


def test_a_rare_doubtful_mark_is_only_warned_of():
    result = assay.evaluate(truth=["unknown", *KINDS[KIND[1:]]], pred=KINDS[TOP])
    assert "unlabelled-truth" in codes(result)


@pytest.mark.parametrize("order", ["truth", "score"])
def test_all_the_rows_decide_though_the_first_mislead(order, shrink, tmp_path):
    truth, chance = two_classes(1500, 3)
    said = (chance >= 0.35).astype(int)
    shrink()
    for score in (chance, confidence(said, chance)):
        frame = pl.DataFrame({"truth": truth, "answer": said, "score": score})
        frame = frame.sort(order, descending=True)
        for at, piece in enumerate(frame.iter_slices(500)):
            piece.write_csv(tmp_path / f"{at}.csv")
        assert_binary(assay.evaluate(tmp_path / "*.csv"), truth, said, chance)


def test_a_reading_survives_batches_and_a_saved_summary(shrink, tmp_path):
    shrink()
    frame, running = pl.DataFrame({"truth": TRUTH, "answer": SAID, "score": SURE}), Evaluator()
    running.update(frame[:150]).save(tmp_path / "saved")
    running = Evaluator.load(tmp_path / "saved")
    for piece in frame[150:].iter_slices(15):
        running.update(piece)
    result = running.result()
    assert_binary(result, TRUTH, SAID, CHANCE)
    assert "'answer'" in result.origin.guesses[0]


def test_summaries_that_were_read_unlike_are_not_merged():
    table = {"truth": TRUTH, "pred": SAID, "score": SURE}
    first, second = (Evaluator(score_of=each).update(table) for each in ("predicted", "positive"))
    with pytest.raises(InputError, match="differ in score_of="):
        first.merge(second)
