"""A small search runs in NumPy, and gives the bits of the compiled scan."""

import math
import subprocess
import sys

import numpy as np
import pytest

from assay.options.knn import SEARCHED_DISTANCES
from assay.search import Index, small
from tests.search.support import SHAPES, assert_same, rows_and_queries

EVERY_KIND = """
import pickle, sys
import numpy as np
from assay.search import Index
from assay.options.knn import SEARCHED_DISTANCES
X = np.random.default_rng(0).normal(size=(1100, 5))
for distance in (*SEARCHED_DISTANCES, "inner_product"):
    index = pickle.loads(pickle.dumps(Index(X, distance, p=3)))
    index.query(X[:9], 3), index.query(X[:9], 3, among=X[:, 0] > 2), index.pairwise(X[:9])
    index.query_radius(X[:9], 2), index.query_radius(X[:9], 2, among=X[:, 0] > 0)
    index.query_self(3)
sys.exit("numba" in sys.modules)
"""


def in_numpy(monkeypatch, *arguments, **options):
    monkeypatch.setattr(small, "allowance", small.Allowance(math.inf, math.inf))
    return Index(*arguments, **options)


def assert_like_kernel(monkeypatch, X, Q, distance, **options):
    def answers(index):
        near, among = index.query(Q, 7), np.arange(len(X)) % 3 > 0
        radii = near[0][:, -1]
        return [
            index.pairwise(Q).view(np.int64),
            *near,
            *index.query(Q, 4, among=among),
            *index.query_radius(Q, radii, among=among),
            *index.query_self(5),
        ]

    expected = answers(Index(X, distance, engine="scan", **options))
    index = in_numpy(monkeypatch, X, distance, **options)
    assert_same(answers(index), expected)
    assert isinstance(index._built, small.SmallScan)


@pytest.mark.parametrize("distance", [*SEARCHED_DISTANCES, "inner_product"])
def test_awkward_data(distance, monkeypatch):
    for number, shape in enumerate(SHAPES):
        if distance == "inner_product" and shape in ("huge", "any size"):
            continue
        for columns in (1 + number % 8, 16 + number):
            X, Q = rows_and_queries(shape, number, 40, columns, queries=10)
            p = [0.5, 1.5, 3, 4, 700][(number + columns // 16) % 5]
            assert_like_kernel(monkeypatch, X, Q, distance, p=p)


@pytest.mark.parametrize("distance", [*SEARCHED_DISTANCES, "inner_product"])
@pytest.mark.parametrize("dtype", ["f4", "i1", "u8"])
def test_category_codes_and_number_types(distance, dtype, monkeypatch):
    random = np.random.default_rng(0)
    X = (random.random((60, 11)) * np.tile([3, 100], 6)[:11]).astype(dtype)
    X[:, ::2] = X[:, ::2].round()
    mismatch = np.tile([0.3, 0], 6)[:11]
    assert_like_kernel(monkeypatch, X, X[:9], distance, p=2.5, mismatch=mismatch)


def test_no_small_search_loads_numba():
    assert subprocess.run([sys.executable, "-c", EVERY_KIND]).returncode == 0


def test_the_kernels_take_over_when_the_allowance_is_spent(monkeypatch):
    monkeypatch.setattr(small, "allowance", small.Allowance(in_all=3e5))
    X, Q = rows_and_queries("normal", 0, 200, 9)
    index, engines = Index(X), []
    expected = index.query(Q, 3)
    for _ in range(3):
        engines.append(type(index._built).__name__)
        assert_same(index.query(Q, 3), expected)
    assert (engines[0], engines[-1]) == ("SmallScan", "Scan")
