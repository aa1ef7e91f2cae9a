"""Where the answer is meant to differ from scikit-learn's, or to cost less."""

import pickle
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import exceptions
from sklearn import metrics as theirs
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from assay import InputError, metrics
from assay.metrics import UndefinedMetricWarning


@pytest.mark.parametrize("pred", [[0.0, 1.0, 1.0], [False, True, True], np.array([0, 1, 1], "O")])
def test_equal_numbers_are_one_class(pred):
    assert metrics.accuracy_score([0, 1, 1], pred) == 1


@pytest.mark.parametrize(
    "holder", [np.array, list, pl.Series, lambda labels: pd.Series(labels, dtype="Int64")]
)
def test_large_integer_labels_stay_distinct(holder):
    labels = [2**53, 2**53 + 1]
    assert metrics.accuracy_score(holder(labels), holder(labels[::-1])) == 0
    assert metrics.accuracy_score(holder(labels), [2.0**53, 2.0**53]) == 0.5


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u4", "u8", ">i4", "f2", "f4"])
def test_labels_of_any_type_up_to_its_limits(dtype):
    limits = np.iinfo(dtype) if "f" not in dtype else np.finfo(dtype)
    truth = np.array([limits.min, limits.max, limits.max, 1], dtype)
    assert metrics.confusion_matrix(truth, truth[::-1]).tolist() == [
        [0, 1, 0],
        [1, 0, 0],
        [0, 0, 2],
    ]


@pytest.mark.parametrize(
    "labels",
    [
        ["a", float("nan"), "b"],
        ["a", None, "b"],
        [1, None, 2],
        np.array(["a", pd.NA, "b"], object),
        pd.Series(["a", None, "b"]),
        pd.Series(["a", None, "b"], dtype="category"),
        pd.Series([1, None, 2], dtype="Int64"),
        pl.Series(["a", None, "b"]),
        pl.Series(["a", None, "b"], dtype=pl.Categorical),
        pl.Series(["a", None, "b"], dtype=pl.Enum(["c", "b", "a"])),
        pl.Series([1, None, 2]),
    ],
)
def test_a_missing_label_is_an_error_that_names_the_row(labels):
    with pytest.raises(InputError, match=r"y_true has .* in row 2 \(index 1\)"):
        metrics.accuracy_score(labels, labels)


@pytest.mark.parametrize("metric", [metrics.roc_auc_score, metrics.log_loss, metrics.r2_score])
@pytest.mark.parametrize(
    "values", [[0.5, np.nan], [0.5, None], [0.5, pd.NA], [0.5, "high"], pl.Series([0.5, None])]
)
def test_a_missing_number_is_an_error_that_names_the_row(metric, values):
    with pytest.raises(InputError, match="row 2"):
        metric([0, 1], values)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(pd.Categorical(["b", "a", "a"], ["c", "b", "a"])),
        pl.Series(["b", "a", "a"], dtype=pl.Enum(["c", "b", "a"])),
        pl.Series(["b", "a", "a"], dtype=pl.Categorical),
        np.array(["b", "a", "a"], getattr(np.dtypes, "StringDType", str)),
        np.array(["2021", "2020", "2020"], "M8[D]"),
    ],
)
def test_classes_are_those_that_occur_in_sorted_order(labels):
    assert metrics.confusion_matrix(labels, labels).tolist() == [[2, 0], [0, 1]]


def test_arithmetic_is_in_float64():
    assert metrics.max_error(np.uint8([10]), np.uint8([30])) == 20
    assert metrics.r2_score(np.float32([2**24, 2**24 + 2]), np.float32([2**24, 2**24])) == -1
    assert metrics.mean_squared_error(np.float16([0]), np.float16([300])) == 90000
    each = metrics.mean_absolute_error(np.float32([0]), np.float32([1]), multioutput="raw_values")
    assert each.dtype == np.float64


@pytest.mark.parametrize("metric", [metrics.r2_score, metrics.d2_tweedie_score])
def test_a_constant_truth_is_seen_to_be_constant(metric):
    assert metric([0.1] * 3, [0.2] * 3) == 0
    assert metric([0.1] * 3, [0.1] * 3) == 1
    assert metric([5, 0.1, 0.1], [0.2] * 3, sample_weight=[0, 0.3, 0.7]) == 0


@pytest.mark.parametrize("metric", [metrics.d2_brier_score, metrics.d2_log_loss_score])
def test_d2_of_one_class_is_undefined(metric):
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(metric([1, 1], [0.5, 0.2], labels=[0, 1]))


def test_hinge_loss_takes_the_positive_class_from_labels():
    assert metrics.hinge_loss([1, 1], [0.5, 2], labels=[0, 1]) == 0.25


def test_counts_stay_whole_when_nothing_is_right():
    assert metrics.multilabel_confusion_matrix([0, 1], [1, 0]).dtype == np.int64
    assert metrics.classification_report([0, 1], [1, 0]).endswith(" 2\n")


def test_tables_of_labels():
    truth, pred = np.array([[1, 0], [1, 1]]), np.array([[1, 1], [0, 1]])
    assert metrics.f1_score(2 * truth - 1, 2 * pred - 1, average="micro") == 2 / 3
    assert metrics.roc_auc_score(sparse.csr_array(truth), pred, average="micro") == 1 / 3


def test_ignored_ties_go_to_the_later_column():
    assert metrics.dcg_score([[1, 2, 3]], [[1, 1, 1]], k=1, ignore_ties=True) == 3


def test_f_beta_at_its_limits_warns_as_precision_and_recall_do():
    with pytest.warns(UndefinedMetricWarning, match="Precision"):
        assert metrics.fbeta_score([0, 1], [0, 0], beta=0) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.accuracy_score([1, "a"], [1, "a"]), "mixed types"),
        (lambda: metrics.f1_score([0, 1], [0, 1], labels=["0"], average=None), "mixed types"),
        (lambda: metrics.accuracy_score([[1, 2]], [[2, 2]]), "only 0 and 1"),
        (lambda: metrics.accuracy_score([0, 1], [0.2, 0.9]), "continuous"),
        (lambda: metrics.accuracy_score([0, 1], [0, 1], sample_weight=[1, -1]), "add up to 0"),
        (lambda: metrics.ndcg_score([[0, 1]], [[0, 1]], sample_weight=[0]), "is 0"),
        (lambda: metrics.roc_auc_score([1, 1], [[0.5, 0.5]] * 2), "one column"),
        (lambda: metrics.max_error(np.array([1], "m8[s]"), [1]), "real numbers"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("classes", [3, 500])
def test_negative_weights_count_as_they_do_in_scikit_learn(classes):
    rng = np.random.default_rng(0)
    truth, pred = rng.integers(classes, size=(2, 300))
    weights = rng.integers(-2, 9, 300)
    np.testing.assert_array_equal(
        metrics.confusion_matrix(truth, pred, sample_weight=weights),
        theirs.confusion_matrix(truth, pred, sample_weight=weights),
    )


@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
def test_memory_is_linear_in_classes(weights):
    truth = np.arange(8000) % 4000
    tracemalloc.start()
    try:
        assert metrics.cohen_kappa_score(truth, truth, weights=weights) == 1
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_warnings_point_at_the_caller_and_obey_either_filter():
    with pytest.warns(UndefinedMetricWarning) as caught:
        metrics.precision_score([0, 1], [0, 0])
    assert caught[0].filename == __file__
    assert isinstance(pickle.loads(pickle.dumps(caught[0].message)), UndefinedMetricWarning)
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", exceptions.UndefinedMetricWarning)
        metrics.precision_score([0, 1], [0, 0])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("f1_score", {"pos_label": 0}),
        ("roc_auc_score", {"response_method": "predict_proba"}),
        ("average_precision_score", {"response_method": "predict_proba", "pos_label": 0}),
        ("log_loss", {"response_method": "predict_proba", "greater_is_better": False}),
    ],
)
def test_as_a_scorer(name, options):
    X, y = load_breast_cancer(return_X_y=True)
    scorers = [theirs.make_scorer(getattr(lib, name), **options) for lib in (metrics, theirs)]
    scorers = pickle.loads(pickle.dumps(scorers))
    np.testing.assert_allclose(*(cross_val_score(GaussianNB(), X, y, scoring=s) for s in scorers))


def test_small_calls_load_nothing_heavy():
    script = """
import sys
from assay.metrics import *
y = [0, 1] * 5000
f1_score(y, y), roc_auc_score(y, y), r2_score(y, y), log_loss(y, y), precision_score([1], [0])
print({"numba", "sklearn", "scipy.stats", "pandas"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr
    assert "UndefinedMetricWarning" in done.stderr
