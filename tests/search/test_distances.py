import numpy as np
import pytest
from scipy.spatial.distance import cdist

from assay.options.knn import SEARCHED_DISTANCES
from assay.search import Index
from tests.search.support import SHAPES, assert_same, naive_distance, rows_and_queries


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("distance", SEARCHED_DISTANCES)
def test_distances_and_order_equal_a_naive_search(distance, shape):
    X, Q = rows_and_queries(shape, 0, rows=37, columns=19, queries=10)
    naive = np.array(
        [[naive_distance(x, q, distance, 2.5) for x in X.tolist()] for q in Q.tolist()]
    )
    distances, indices = Index(X, distance, p=2.5, engine="scan").query(Q, len(X))
    expected = np.take_along_axis(naive, indices, 1)
    floor = 1e-14 if distance == "cosine" else 2e-323
    np.testing.assert_allclose(distances, expected, rtol=1e-13, atol=floor)
    for near, rows in zip(distances.tolist(), indices.tolist(), strict=True):
        pairs = list(zip(near, rows, strict=True))
        assert pairs == sorted(pairs)
        assert sorted(rows) == list(range(len(X)))


@pytest.mark.parametrize("engine", ["scan", "screen", "tree"])
@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "chebyshev", "hamming"])
@pytest.mark.parametrize("k", [1, 32, 33, 200])
def test_whole_numbers_give_scipys_answer_to_the_bit_with_ties_by_row(engine, distance, k):
    values = np.random.default_rng(1).integers(4, size=(1240, 11))
    X, Q = values[:1200], values[1200:]
    true = cdist(Q, X, distance.replace("manhattan", "cityblock"))
    order = np.argsort(true, axis=1, kind="stable")[:, :k]
    expected = np.take_along_axis(true, order, 1), order
    assert_same(Index(X, distance, engine=engine).query(Q, k), expected)


@pytest.mark.parametrize("p", [0.5, 1, 2, 3, 4, 700])
def test_mismatch_columns_differ_by_their_amount(p):
    random = np.random.default_rng(2)
    X, mismatch = random.integers(3, size=(30, 11)) * 1000, [0, 2.5, 0, 7, 0, 0, 0, 0, 0, 1e4, 0]
    distances, indices = Index(X, "minkowski", p=p, mismatch=mismatch).query(X[:1], 30)
    expected = [naive_distance(X[i], X[0], "minkowski", p, mismatch) for i in indices[0]]
    np.testing.assert_allclose(distances[0], expected, rtol=1e-13)


def test_timestamps_keep_their_last_digit():
    t = 1.7e9
    assert_same(Index([[t], [t + 3], [t + 10]]).query([[t + 9]], 1), ([[1.0]], [[2]]))


@pytest.mark.parametrize("distance", SEARCHED_DISTANCES)
def test_a_row_is_at_distance_zero_from_itself(distance):
    X = np.random.default_rng(3).normal(1000, 1, (1100, 30))
    distances, indices = Index(X, distance, p=3).query(X[:100], 1)
    assert_same((distances[:, 0], indices[:, 0]), (np.zeros(100), np.arange(100)))


def test_cosine_of_zero_parallel_perpendicular_and_opposite_rows():
    index = Index([[0, 0, 0], [7, 21, 0], [-3, 1, 5], [-1, -3, 0]], "cosine")
    expected = [[0.0, 1, 1, 2], [1, 1, 1, 1]], [[1, 0, 2, 3], [0, 1, 2, 3]]
    assert_same(index.query([[1, 3, 0], [0, 0, 0]], 4), expected)


def test_cosine_resolves_tiny_angles():
    distances, indices = Index([[1, 2e-10], [1, 1e-10]], "cosine").query([[1, 0]], 2)
    np.testing.assert_allclose(distances, [[5e-21, 2e-20]], rtol=1e-12)
    assert indices.tolist() == [[1, 0]]


@pytest.mark.parametrize("engine", ["scan", "screen", "tree"])
def test_a_distance_beyond_float64_is_inf_and_still_names_a_row(engine):
    found = Index([[1.5e308], [-1.5e308], [1e308]], engine=engine).query([[-1.5e308]], 3)
    assert_same(found, ([[0, np.inf, np.inf]], [[1, 0, 2]]))
