"""A search of the rows among themselves, which scores each pair once, gives the scan's bits."""

import numpy as np
import pytest

from assay import KNN
from assay.knn.voting import finder
from assay.search import Index, screen, small
from tests.search.support import SHAPES, assert_same


@pytest.fixture
def shared(monkeypatch):
    """Whether each search shared its scores. Here it does so even where blocks could be skipped."""
    search, calls = screen.Screen.mutual_search, []

    def watched(*arguments):
        found = search(*arguments)
        calls.append(found is not None)
        return found

    monkeypatch.setattr(screen.Screen, "mutual_search", watched)
    monkeypatch.setattr(screen, "_LEAST_SCORED", 0)
    monkeypatch.setattr(screen, "_BATCHES_A_THREAD", 1)
    return calls


def assert_like_scan(X, k, distance, **options):
    expected = Index(X, distance, engine="scan", **options).query_self(k)
    assert_same(Index(X, distance, engine="screen", threads=3, **options).query_self(k), expected)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "cosine"])
def test_awkward_data(shape, distance, shared):
    assert_like_scan(SHAPES[shape](np.random.default_rng(0), 620, 9), 4, distance)
    assert shared == [shape != "duplicates"]


@pytest.mark.parametrize(("columns", "k", "p"), [(140, 3, 2), (140, 3, 1), (6, 300, 2), (6, 5, 3)])
def test_wide_rows_long_lists_and_loose_bounds(columns, k, p, shared):
    X = np.random.default_rng(1).standard_normal((700, columns))
    X[:, 0], X[5] = (3 * X[:, 0]).round(), 1e6
    assert_like_scan(X, k, "minkowski", p=p, mismatch=[0.7] + [0] * (columns - 1))
    assert shared == [True]


def test_projected_rows(shared, few_rows_are_projected):
    random = np.random.default_rng(2)
    X = random.standard_normal((900, 9)) @ random.standard_normal((9, 200))
    X = (X + 0.3 * random.random(X.shape)).astype("f4")
    X[-20:] = X[:20]
    assert_like_scan(X, 5, "cosine")
    assert Index(X, "cosine", engine="screen")._built._coordinates.width < 200
    assert shared == [True]


def test_scores_are_shared_only_where_few_blocks_could_be_skipped():
    random = np.random.default_rng(3)
    for shape, is_shared in (("normal", True), ("clusters", False)):
        X = SHAPES[shape](random, 1200, 24)
        assert (Index(X, engine="screen")._built.mutual_search(X, 3, 1) is not None) == is_shared


def test_queries_that_are_the_rows_are_noticed(shared):
    X = np.random.default_rng(4).standard_normal((600, 9))
    index, scan, Q = Index(X, engine="screen"), Index(X, engine="scan"), X.copy()
    assert_same(index.query(Q, 3), scan.query(Q, 3))
    Q[-1, -1] += 1e-9
    assert_same(index.query(Q, 3), scan.query(Q, 3))
    assert shared == [True]


def test_a_models_rows_are_searched_once_for_all_their_batches(shared, monkeypatch):
    monkeypatch.setattr(small, "allowance", small.Allowance(0, 0))
    X = np.random.default_rng(5).standard_normal((1300, 9))
    X[-40:] = X[:40]
    model = KNN(3, scale="none").fit(X)
    monkeypatch.setattr(finder, "_LEAST_BATCH", 500)
    monkeypatch.setattr(finder, "_BATCH_WORK", 1)
    shared.clear()
    assert_same(model.neighbors(k=3), Index(X, engine="scan").query_self(3))
    assert shared == [True]
