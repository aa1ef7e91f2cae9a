"""Lists, logits, files in one order, submissions, and several models in one table."""

import numpy as np
import pandas as pd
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
KIND, CHANCES = three_classes()
TOP = CHANCES.argmax(axis=1)
UNSORTED = np.array(["neg", "pos", "mixed"])
LOGITS = np.log(CHANCES) + np.random.default_rng(0).normal(size=(300, 1))


@pytest.mark.parametrize(
    "table",
    [
        {"label": KIND, "probs": CHANCES},
        {"label": KIND, "prediction": CHANCES.tolist()},
        {"label": KIND, "logits": LOGITS.tolist()},
        {"label": KIND, "logits": LOGITS.tolist(), "probs": list(map(str, CHANCES.tolist()))},
        pd.DataFrame({"label": KIND, "scores": list(CHANCES)}),
        pl.DataFrame(
            {"label": KIND, "rawPrediction": LOGITS, "probability": CHANCES, "prediction": TOP}
        ),
        {"truth": UNSORTED[KIND], "pred": UNSORTED[TOP], "probs": CHANCES},
    ],
)
def test_a_column_of_lists_is_a_score_for_each_class(table):
    assert_multiclass(assay.evaluate(table), KIND, CHANCES)


def test_lists_that_do_not_fit():
    table = {"truth": [0, 1, 1], "pred": [0, 1, 0], "probs": ["[.6,.4]", "[.1,.9]", "[1]"]}
    with pytest.raises(InputError, match="row 3, column 'probs' is not a list of 2"):
        assay.evaluate(table)
    assert assay.evaluate(table, drop_missing=True).rows.used == 2
    table = {"truth": list("aba"), "pred": list("abb"), "scores": [[1, 2, 3]] * 3}
    assert "Did not use" in assay.evaluate(table).origin.notes[0]
    with pytest.raises(InputError, match=r"3 columns, but there are 2 classes.*labels="):
        assay.evaluate(table, score="scores")


def test_lists_in_the_truth_too_are_classes():
    sets = ["[0, 1]", "[1, 2]", "[0, 1]", "[0, 1]"]
    assert assay.evaluate({"truth": sets, "pred": sets[::-1]})["accuracy"].value == 0.5


@pytest.mark.parametrize(
    ("truth", "labels"), [(KIND, "neg,pos,mixed"), (UNSORTED[KIND], dict(enumerate(UNSORTED)))]
)
def test_logits_with_the_names_of_their_classes(truth, labels):
    table = {"truth": truth, "out": LOGITS, **{f"logit_{at}": LOGITS[:, at] for at in range(3)}}
    for logits in ("out", LOGITS, ["logit_2", "logit_0", "logit_1"]):
        result = assay.evaluate(table, logits=logits, labels=labels)
        assert_multiclass(result, KIND, CHANCES)
        assert result["recall[mixed]"].value == np.mean(TOP[KIND == 2] == 2)


def test_one_logit_goes_through_a_sigmoid():
    logit = np.log(CHANCE / (1 - CHANCE))
    assert_binary(assay.evaluate(truth=TRUTH, logits=logit), TRUTH, SAID, CHANCE)
    named = assay.evaluate(truth=TRUTH, logits=logit, labels=["ok", "fraud"])
    assert_binary(named, TRUTH, SAID, CHANCE)
    both = assay.compare(truth=TRUTH, logits={"a": logit}, score={"b": CHANCE}, metric="log_loss")
    assert both["difference"].value == pytest.approx(0)


def test_logits_and_labels_survive_a_saved_summary(shrink, tmp_path):
    shrink()
    frame = pl.DataFrame({"truth": KIND, "out": LOGITS})
    Evaluator(logits="out", labels=UNSORTED).update(frame[:200]).save(tmp_path / "saved")
    assert_multiclass(
        Evaluator.load(tmp_path / "saved").update(frame[200:]).result(), KIND, CHANCES
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "a,b"}, "holds 2, which labels= does not list"),
        ({"labels": "a,b,c,d"}, "names 4 classes, but each row has 3"),
        ({"labels": "a,a,b"}, "each once"),
        ({"score": CHANCES}, "not both"),
        ({"task": "regression"}, "logits= is for classes"),
        ({"score_of": "predicted"}, "for one score"),
        ({"by_position": True}, "several files"),
    ],
)
def test_options_that_do_not_fit(options, message):
    with pytest.raises(InputError, match=message):
        assay.evaluate(truth=KIND, logits=LOGITS, **options)


def test_two_raw_scores_are_weighed_against_each_other():
    result = assay.evaluate(truth=[0, 0, 1, 1], score=[[9, 5], [8, 4], [-3, 1], [-2, 2]])
    assert (result["roc_auc"].value, result["accuracy"].value) == (1, 1)
    percent = assay.evaluate(truth=TRUTH, score=100 * np.c_[1 - CHANCE, CHANCE], threshold=50)
    assert percent["accuracy"].value == np.mean(TRUTH == SAID)


@pytest.mark.parametrize("form", ["[{}]", "tensor({}, device='cuda:0')", "np.float64({})"])
def test_wrapped_classes_scores_and_values(form):
    truth, score = ([form.format(x) for x in column] for column in (TRUTH, CHANCE))
    assert_binary(assay.evaluate({"truth": truth, "score": score}), TRUTH, SAID, CHANCE)
    assert assay.evaluate(value=score)["mean"].value == pytest.approx(CHANCE.mean())


def test_a_few_whole_numbers_that_never_recur_are_asked_about():
    with pytest.raises(InputError, match="classes or quantities"):
        assay.evaluate(truth=[1, 2, 3, 4, 5], pred=[2, 2, 3, 5, 4])
    assert assay.evaluate(truth=[0, 1, 2, 3], pred=[0, 2, 1, 3])["accuracy"].value == 0.5


def test_too_many_text_classes_name_the_limit():
    names = [f"c{at}" for at in range(50_001)]
    with pytest.raises(InputError, match=r"^'truth' has more than 50,000"):
        assay.evaluate(truth=names, pred=names)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_sampling_weights_is_ignored(scale):
    weights = np.r_[np.zeros(200), 1 + np.arange(100) % 3]
    plain, scaled = (
        assay.evaluate(truth=TRUTH, score=CHANCE, weight=weights * each) for each in (1, scale)
    )
    for name in ("accuracy", "roc_auc", "log_loss"):
        ours, theirs = ((r[name].value, r[name].low, r[name].high) for r in (plain, scaled))
        assert ours == pytest.approx(theirs)


def test_zeros_alone_are_no_share():
    assert "%" not in assay.evaluate(value=[0] * 50).conclusion.headline


@pytest.fixture
def saved(tmp_path):
    def save(name, header=True, **columns):
        pl.DataFrame(columns).write_csv(tmp_path / name, include_header=header)
        return tmp_path / name

    return save


def test_files_paired_by_position(saved):
    truth = saved("truth.txt", False, y=UNSORTED[KIND])
    a, b = saved("a.txt", False, y=UNSORTED[TOP]), saved("b.csv", guess=UNSORTED[TOP[::-1]])
    result = assay.compare([a, b], truth_file=truth, by_position=True)
    found = [model.evaluation["accuracy"].value for model in result.models]
    assert found == [np.mean(KIND == TOP), np.mean(TOP[::-1] == KIND)]
    with pytest.raises(InputError, match="same order, pass by_position=True"):
        assay.evaluate(b, truth_file=saved("named.csv", truth=UNSORTED[KIND]))
    for rows in (299, 301):
        other = saved("other.csv", pred=np.resize(UNSORTED[TOP], rows))
        with pytest.raises(InputError, match=f"has {rows} rows and .*truth.txt has 300"):
            assay.evaluate(other, truth_file=truth, by_position=True)


def test_position_does_not_overrule_ids(saved):
    ids, truth = np.arange(300), saved("truth.csv", id=np.arange(300), truth=TRUTH)
    with pytest.raises(InputError, match="same ids in another order"):
        assay.evaluate(saved("a.csv", id=ids[::-1], pred=SAID), truth_file=truth, by_position=True)
    result = assay.evaluate(
        saved("a.csv", id=ids + 1, pred=SAID), truth_file=truth, by_position=True
    )
    assert result["accuracy"].value == np.mean(TRUTH == SAID)


@pytest.mark.parametrize("name", ["Survived", "target"])
def test_a_submission_beside_its_solution(name, saved):
    ids = np.arange(300)
    solution = saved(
        "truth.csv", PassengerId=ids[::-1], **{name: TRUTH[::-1]}, Usage=["Public"] * 300
    )
    result = assay.evaluate(saved("a.csv", PassengerId=ids, **{name: CHANCE}), truth_file=solution)
    assert_binary(result, TRUTH, SAID, CHANCE)
    with_copy = saved("b.csv", PassengerId=ids, **{name: TRUTH}, mine=SAID)
    assert assay.evaluate(with_copy, truth_file=solution)["accuracy"].value == np.mean(
        TRUTH == SAID
    )


def stack(models, **shared):
    frames = (
        pl.DataFrame({"model": [name] * 300, **shared, **own}) for name, own in models.items()
    )
    return pl.concat(frames)


OTHER = two_classes(seed=1)[1]
LONG = stack({"new": {"score": CHANCE}, "old": {"score": OTHER}}, id=np.arange(300), truth=TRUTH)


@pytest.mark.parametrize(
    ("role", "truth", "new", "old"),
    [
        ("score", TRUTH, CHANCE, OTHER),
        ("pred", KIND, TOP, TOP[::-1]),
        ("score", KIND, CHANCES, CHANCES[::-1]),
        ("pred", CHANCE, CHANCE.round(1), OTHER),
        ("value", None, CHANCE, OTHER),
    ],
)
def test_long_form_is_compared_as_wide_form_is(role, truth, new, old):
    shared = {} if truth is None else {"truth": truth}
    long = stack({"new": {"out": new}, "old": {"out": old}}, case=np.arange(300), **shared)
    shuffled = pl.concat([long[:300], long[300:].reverse()])
    wide = assay.compare(**shared, **{role: {"new": new, "old": old}})
    for table, pairing in ((shuffled, {"id": "case"}), (long, {"by_position": True})):
        found = assay.compare(table, model="model", **pairing, **{role: "out"})
        assert (found.winner, found["difference"]) == (wide.winner, wide["difference"])


def test_each_stacked_model_may_give_a_confidence():
    chances = {"new": CHANCE, "old": OTHER}
    models = {n: {"label": p >= 0.5, "score": confidence(p >= 0.5, p)} for n, p in chances.items()}
    result = assay.compare(stack(models, id=np.arange(300), gold=TRUTH), model="model")
    found = [model.evaluation["roc_auc"].value for model in result.models]
    assert found == pytest.approx([auc(TRUTH, each) for each in chances.values()])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (LONG[:-1], "of the rows of 'new' .* are not in the rows of 'old' .*: 299"),
        (LONG[1:], "of the rows of 'old' .* are not in the rows of 'new' .*: 0"),
        (pl.concat([LONG, LONG[-1]]), "more than once in the rows of 'old' .*: 299"),
        (pl.concat([LONG, LONG[5]]), "more than once in the rows of 'new' .*: 5"),
        (LONG.with_columns(truth=np.r_[TRUTH, 1 - TRUTH]), "models disagree .* row 301"),
        (LONG[:300], "holds 'new'"),
        (LONG.drop("id"), "which case a row is of with id="),
    ],
)
def test_stacked_models_must_have_the_same_cases(table, message):
    with pytest.raises(InputError, match=message):
        assay.compare(table, model="model")


@pytest.mark.parametrize(
    "table",
    [
        LONG,
        LONG.sort("id"),
        LONG.drop("id"),
        LONG.drop("model"),
        LONG.drop("id").sample(fraction=1, shuffle=True, seed=0),
        LONG.rename({"model": "depth"}),
        LONG.rename({"model": "run", "id": "example_id"}).sort("example_id"),
        LONG.rename({"model": ".config", "id": ".row"}),
        LONG.rename({"model": "model_id", "id": "patient"})[:-20],
    ],
)
def test_pooled_models_are_warned_of_and_never_pass(table):
    assert "stacked-models" in codes(assay.evaluate(table))
    result = assay.evaluate(table, require="accuracy>=0.3")
    assert result.requirements[0].withheld_by == ("stacked-models",)


def test_models_are_seen_to_be_pooled_across_batches_and_among_values():
    running = Evaluator(require="accuracy>=0.3").update(LONG[:300]).update(LONG[300:])
    assert running.result().requirements[0].withheld_by == ("stacked-models",)
    graded = LONG.drop("truth").rename({"id": "question"})
    result = assay.evaluate(graded, value="score", cluster="question", require="mean>=0.3")
    assert result.requirements[0].withheld_by == ("stacked-models",)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (LONG[:300], {}),
        (LONG.with_columns(id=np.arange(600)), {}),
        (LONG.rename({"model": "visit"}), {}),
        (LONG.rename({"model": "scanner", "id": "patient"}), {}),
        (LONG.rename({"model": "scanner"}), {"cluster": "id"}),
        (LONG.rename({"model": "site"}).with_columns(truth=np.r_[TRUTH, TRUTH[::-1]]), {}),
        (
            LONG[:300]
            .drop("id")
            .with_columns(model=np.random.default_rng(0).integers(3, size=300)),
            {},
        ),
    ],
)
def test_rows_that_only_look_stacked_pass(table, options):
    assert assay.evaluate(table, require="accuracy>=0.3", **options).verdict == "pass"
