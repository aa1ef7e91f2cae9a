"""A model whose rows changed after its fit must not be taken for one that was fitted on them."""

import numpy as np
import pytest

from assay import KNN, InputError


def wavy(rows, seed, noise=0.3):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return X, 2 * np.sin(2 * X[:, 0]) + X[:, 1] + noise * random.normal(size=rows)


def coverage(model):
    new, truth = wavy(600, 9)
    low, high = model.predict_interval(new)
    return np.mean((low <= truth) & (truth <= high))


def test_intervals_widen_when_most_rows_are_removed():
    model = KNN(scale="standard", max_k=30).fit(*wavy(400, 0), id=np.arange(400))
    assert coverage(model.remove(np.arange(60, 400))) > 0.85


def test_scores_that_cannot_be_measured_again_warn_once_they_are_stale(tmp_path):
    X, y = wavy(200, 0)
    X[:, 2] *= 9
    y[0] = 90
    model = KNN(3, scale="none", clean=True).fit(X, y, id=np.arange(200))
    model.remove(np.arange(190, 200)).predict_interval(X[:1])
    model.remove(np.arange(130, 190)).save(tmp_path / "m.knn")
    with pytest.warns(UserWarning, match="measured on 200 rows, and 70 have been"):
        KNN.load(tmp_path / "m.knn").predict_interval(X[:1])


def test_k_comes_back_when_there_are_rows_enough_again():
    X, y = wavy(30, 0)
    model = KNN(5, scale="none", vote="uniform").fit(X, y, id=np.arange(30))
    assert model.remove(np.arange(2, 30)).k == 2
    assert model.add(X[2:], y[2:], id=np.arange(2, 30)).k == 5


def test_added_rows_play_no_part_in_the_tuning_that_a_report_repeats():
    # Four rows allow a k of 3 at most, which cannot average this noise away as 30 rows would.
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 2)), random.normal(size=300)
    model = KNN(scale="none", task="regression").fit(X[:4], y[:4]).add(X[4:], y[4:])
    assert model.evaluate()["rmse"].value > 1.12 * y.std()


def test_a_report_says_when_the_model_was_tuned_on_rows_that_have_gone():
    model = KNN(scale="none").fit(*wavy(100, 0), id=np.arange(100)).remove(np.arange(30, 100))
    result = model.evaluate(require="mae<=100")
    assert (result.verdict, result.requirements[0].withheld_by) == ("unproven", ("tuning-stale",))


def test_a_bad_added_row_is_numbered_as_in_its_own_table():
    X, y = wavy(30, 0)
    model = KNN(3, scale="none", vote="uniform").fit(X, y)
    with pytest.warns(UserWarning, match=r": 2\."):
        model.add(X[:3], [1.0, None, 2.0], drop_missing=True)
    with pytest.raises(InputError, match=r"\b2\b"):
        model.add(X[:3], [1.0, None, 2.0])
