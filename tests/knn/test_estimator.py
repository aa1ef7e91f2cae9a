"""`assay.KNN` inside scikit-learn's machinery, with its own k-NN as the reference."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.ensemble import VotingRegressor
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from assay import KNN, InputError
from tests.knn.conftest import plain

RANDOM = np.random.default_rng(0)
# Sorted by class, so that only stratified folds can score well.
CODES = np.repeat([0, 1, 2], 30)
X = RANDOM.normal(size=(90, 3)) + CODES[:, None]
NUMBERS = X.sum(axis=1) + RANDOM.normal(size=90)


def textbook(k=5, **options):
    return plain(k, ties="first", **options)


@pytest.mark.parametrize(
    ("y", "scoring"),
    [
        (CODES, None),
        (CODES > 0, "roc_auc"),
        (CODES * 1.0, "roc_auc_ovr"),
        (np.array(["b", "a", "C"])[CODES], "neg_log_loss"),
        (np.array(["10", "2", "3"], object)[CODES], "neg_log_loss"),
        (np.array(["1", "2", "3"])[CODES], "accuracy"),
        (NUMBERS, None),
        (NUMBERS, "neg_mean_absolute_error"),
    ],
)
def test_cross_validation_scores(y, scoring):
    peer = KNeighborsRegressor() if y is NUMBERS else KNeighborsClassifier()
    ours, theirs = (
        cross_val_score(make_pipeline(StandardScaler(), model), X, y, scoring=scoring, cv=3)
        for model in (textbook(), peer)
    )
    assert_allclose(ours, theirs)


def test_cross_validated_probabilities_of_a_frame():
    frame, y = pd.DataFrame(X, columns=list("abc")), pd.Series(CODES).map("xyz".__getitem__)
    ours, theirs = (
        cross_val_predict(model, frame, y, cv=3, method="predict_proba")
        for model in (textbook(), KNeighborsClassifier())
    )
    assert_allclose(ours, theirs)


def test_a_grid_search():
    ours = GridSearchCV(textbook(), {"k": [1, 9], "distance": ["manhattan"]}, cv=3).fit(X, CODES)
    theirs = GridSearchCV(KNeighborsClassifier(p=1), {"n_neighbors": [1, 9]}, cv=3).fit(X, CODES)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(X), theirs.predict(X))
    assert (ours.classes_.tolist(), ours.n_features_in_) == ([0, 1, 2], 3)
    assert "KNN" in ours._repr_html_()


def test_the_task_can_be_told_before_the_fit():
    assert is_classifier(KNN())
    assert is_regressor(KNN(metric="mae"))
    assert is_regressor(textbook().fit(X, NUMBERS))
    assert not hasattr(textbook().fit(X, NUMBERS), "classes_")
    ensemble = VotingRegressor([("ours", textbook(task="regression"))]).fit(X, CODES)
    assert_allclose(ensemble.predict(X), KNeighborsRegressor().fit(X, CODES).predict(X))


@pytest.mark.parametrize("y", [CODES, NUMBERS])
def test_a_weighted_score(y):
    peer, weights = KNeighborsRegressor() if y is NUMBERS else KNeighborsClassifier(), CODES + 1
    ours, theirs = (model.fit(X, y).score(X + 0.3, y, weights) for model in (textbook(), peer))
    assert ours == pytest.approx(theirs)


def test_parameters(tmp_path):
    model = textbook(3, cost={"fp": 1, "fn": 4}).fit(X, CODES > 0)
    model.save(tmp_path / "m.knn")
    for each in (model, KNN.load(tmp_path / "m.knn")):
        again = clone(each)
        assert (len(again), again.get_params()["k"]) == (0, 3)
        assert_array_equal(again.fit(X, CODES > 0).predict(X), model.predict(X))
    for wrong in ({"k": 0}, {"n_neighbors": 3}):
        with pytest.raises(InputError):
            model.set_params(**wrong)
    assert model.get_params()["k"] == 3


def test_scikit_learn_is_not_imported_unless_it_calls():
    script = "import assay, sys; assay.KNN().set_params(k=1); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_clone_that_takes_amounts_for_classes_says_so():
    amounts = np.repeat(np.arange(7), [3, 12, 20, 20, 20, 12, 3])
    with pytest.warns(UserWarning, match="taken as classes.*task='regression'"):
        cross_val_score(plain(3), X, amounts, cv=3, scoring="r2")


def test_a_target_of_several_columns_is_refused():
    with pytest.raises(InputError, match="The target has 3 columns"):
        plain(3).fit(X, X)
