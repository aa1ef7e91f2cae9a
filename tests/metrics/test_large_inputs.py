"""The compiled paths, brought down to sizes at which the answer is quick to get elsewhere."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from sklearn import metrics as theirs

from assay import InputError, metrics
from assay.summaries import bulk

ROWS = 7001


@pytest.fixture(autouse=True)
def kernels_for_every_size(monkeypatch):
    monkeypatch.setattr(bulk, "MANY_NUMBERS", 1)
    monkeypatch.setattr(bulk, "MANY_TEXTS", 1)
    monkeypatch.setattr(bulk, "_PIECE", 2500)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("classes", [2, 10, 256])
@pytest.mark.parametrize("last", [0, 2, 255, 256, -1, 2**40])
def test_label_pairs(rng, classes, last):
    truth, pred = rng.integers(classes, size=(ROWS, 2)).T
    pred[-1] = last
    expected = theirs.confusion_matrix(truth, pred)
    np.testing.assert_array_equal(metrics.confusion_matrix(truth, pred), expected)


def test_boolean_labels(rng):
    truth, pred = rng.random((2, ROWS)) < 0.3
    assert metrics.classification_report(truth, pred) == theirs.classification_report(truth, pred)


@pytest.mark.parametrize("room", [4, 64, 1024])
def test_text_labels(rng, monkeypatch, room):
    monkeypatch.setattr(bulk, "_MOST_TEXTS", room)
    names = ["", "a", "aa", "é", "猫", *(f"class {n}" for n in range(59))]
    truth, pred = rng.choice(names, (2, ROWS))
    assert metrics.classification_report(truth, pred) == theirs.classification_report(truth, pred)


@pytest.mark.parametrize("share", [0.001, 0.5, 0.99])
@pytest.mark.parametrize("digits", [0, 3, 17])
@pytest.mark.parametrize("gap", [-99, 0, 1, 99])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_auc(rng, share, digits, gap, dtype):
    truth = rng.random(ROWS) < share
    scores = (rng.normal(size=ROWS) + gap * truth).round(digits).astype(dtype)
    expected = theirs.roc_auc_score(truth, scores)
    assert metrics.roc_auc_score(truth, scores) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize(("offset", "dtype"), [(0, "f8"), (1e12, "f8"), (2**20, "f4")])
def test_squared_errors_against_exact_fractions(rng, offset, dtype):
    actual = (np.sort(rng.normal(size=ROWS)) + offset).astype(dtype)
    predicted = (actual + rng.normal(size=ROWS)).astype(dtype)
    exact, guess = ([Fraction(v) for v in side.tolist()] for side in (actual, predicted))
    centre = sum(exact) / ROWS
    error = sum((a - p) ** 2 for a, p in zip(exact, guess, strict=True))
    r2 = 1 - error / sum((a - centre) ** 2 for a in exact)
    assert metrics.mean_squared_error(actual, predicted) == pytest.approx(error / ROWS, rel=1e-13)
    assert metrics.r2_score(actual, predicted) == pytest.approx(r2, abs=1e-12)


def test_a_constant_truth():
    assert metrics.r2_score(np.full(ROWS, 0.1), np.full(ROWS, 0.2)) == 0


@pytest.mark.parametrize("metric", [metrics.mean_squared_error, metrics.roc_auc_score])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_bad_value_deep_inside(metric, bad):
    truth, values = np.arange(ROWS) % 2.0, np.ones(ROWS)
    values[6000] = bad
    with pytest.raises(InputError, match="row 6001"):
        metric(truth, values)


def three_metrics(seed):
    rng = np.random.default_rng(seed)
    (truth, pred), scores = rng.integers(2, size=(2, ROWS)), rng.random(ROWS)
    return (
        metrics.f1_score(truth, pred),
        metrics.roc_auc_score(truth, scores),
        metrics.r2_score(scores, scores**2),
    )


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_from_threads_and_after_a_fork():
    expected = list(map(three_metrics, range(8)))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(three_metrics, range(8))) == expected
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.map_async(three_metrics, range(8)).get(30) == expected
