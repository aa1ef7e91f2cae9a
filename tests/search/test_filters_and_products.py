"""Filters, each row's nearest others, and distances that multiply."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from assay import InputError
from assay.search import Index
from tests.search.support import SHAPES, assert_like_scan, assert_same, rows_and_queries

ENGINES = ("scan", "tree", "screen")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("shape", ["normal", "duplicates", "whole"])
@pytest.mark.parametrize("share", [0.01, 0.3, 0.99])
def test_a_filter_gives_the_answer_of_the_chosen_rows_alone(engine, shape, share):
    X, Q = rows_and_queries(shape, 0, 1500, 6)
    mask = np.random.default_rng(1).random(len(X)) < share
    mask[:200] = False
    chosen, index, alone = (
        np.flatnonzero(mask),
        Index(X, engine=engine),
        Index(X[mask], engine="scan"),
    )
    distances, rows = alone.query(Q, 5)
    assert_same(index.query(Q, 5, among=mask), (distances, chosen[rows]))
    near, rows, offsets = alone.query_radius(Q, distances[:, -1])
    assert_same(index.query_radius(Q, distances[:, -1], among=mask), (near, chosen[rows], offsets))


def test_filters_that_cannot_be_met():
    index = Index([[0], [1], [2]])
    with pytest.raises(InputError, match="k is 2, but there are only 1 rows for which among"):
        index.query([[0]], 2, among=[True, False, False])
    for wrong in ([0, 1, 2], [True]):
        with pytest.raises(InputError, match="True or False for each of the 3 rows"):
            index.query([[0]], 1, among=wrong)
    assert index.query_radius([[0]], 9, among=[False] * 3)[2].tolist() == [0, 0]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("distance", ["euclidean", "inner_product"])
def test_each_row_among_the_others(engine, distance):
    X = np.random.default_rng(0).integers(3, size=(400, 3))
    table = cdist(X, X) if distance == "euclidean" else -(X @ X.T) + 0.0
    np.fill_diagonal(table, np.inf)
    order = table.argsort(kind="stable")[:, :4]
    expected = np.take_along_axis(table, order, 1), order
    assert_same(Index(X, distance, engine=engine).query_self(4), expected)
    with pytest.raises(InputError, match="only 399 other rows"):
        Index(X).query_self(400)


@pytest.mark.parametrize("engine", ["tree", "screen"])
@pytest.mark.parametrize("shape", [name for name in SHAPES if name not in ("huge", "any size")])
def test_no_engine_loses_a_large_product(engine, shape):
    for columns in (3, 8, 130):
        assert_like_scan(engine, *rows_and_queries(shape, 0, 600, columns), 5, "inner_product")


def test_the_distance_is_minus_the_product():
    X, Q = rows_and_queries("normal", 0, 50, 19)
    assert_allclose(Index(X, "inner_product").pairwise(Q), -Q @ X.T, rtol=1e-10)
    assert Index([[1, 2], [3, 4]], "inner-product").query_radius([[1, 1]], -5)[1].tolist() == [1]
    with pytest.raises(InputError, match="overflow"):
        Index(X * 1e200, "inner_product")


@pytest.mark.parametrize("distance", ["cosine", "inner_product"])
def test_a_category_code_is_an_axis_of_its_own(distance):
    random = np.random.default_rng(0)
    X = np.c_[random.normal(size=(700, 9)).round(), random.integers(5, size=700)]
    X[1] = X[0] * ([1 + 1e-6] * 9 + [1])
    spread = np.c_[X[:, :9], 2.0 * (X[:, 9:] == np.arange(5))]
    table = (
        cdist(spread[:30], spread, "cosine") if distance == "cosine" else -spread[:30] @ spread.T
    )
    for engine in ("tree", "screen"):
        index = assert_like_scan(engine, X, X[:30], 5, distance, mismatch=[0] * 9 + [2])
    assert_allclose(index.pairwise(X[:30]), table, atol=1e-14)
