import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from assay import InputError
from assay.search import Index, rows
from tests.search.support import assert_same

X = np.random.default_rng(0).integers(9, size=(3000, 12)).astype("f4")
Q = X[:200] + 0.5


@pytest.mark.parametrize("radius", [0, 7, 10.5, np.inf, np.linspace(5, 14, 200)])
def test_radius_is_inclusive_and_ordered(radius):
    distances, indices, offsets = Index(X, engine="screen").query_radius(Q, radius)
    true = cdist(Q, X)
    query, row = np.nonzero(true <= np.reshape(radius, (-1, 1)))
    order = np.lexsort((row, true[query, row], query))
    expected = true[query, row][order], row[order], np.searchsorted(query, np.arange(201))
    assert_same((distances, indices, offsets), expected)


def test_no_queries():
    assert Index(X).query(Q[:0], 3)[1].shape == (0, 3)
    assert [part.tolist() for part in Index(X).query_radius(Q[:0], 1)] == [[], [], [0]]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Index([[1, 2], [3, np.nan]]), r"X\[1, 1\] is nan"),
        (lambda: Index([[1, None]]), r"X\[0, 1\] is nan"),
        (lambda: Index([[1]]).query([[0], [-np.inf]], 1), r"Q\[1, 0\] is -inf"),
        (lambda: Index([[1, 2]]).query([[1]], 1), "Q has 1 columns, but the index has 2"),
        (lambda: Index([[1], [2]]).query([[1]], 3), "k is 3, but there are only 2 rows"),
        (lambda: Index([[1]]).query([[1]], 0), "k must be a whole number"),
        (lambda: Index([[1]]).query([[1]], 1.0), "k must be a whole number"),
        (lambda: Index([[1]]).query_radius([[1]], -1), "radius must be 0 or more"),
        (lambda: Index([[1]]).query_radius([[1]], np.nan), "radius must be 0 or more"),
        (lambda: Index([[1]]).query_radius([[1]], [1, 2]), "each of the 1 queries"),
        (lambda: Index([1, 2]), "reshape"),
        (lambda: Index(np.zeros((0, 3))), "at least one row"),
        (lambda: Index([[1, 2], [3]]), "rows of equal length"),
        (lambda: Index([["1"]]), "real numbers"),
        (lambda: Index(np.array([["1"]], object)), "real numbers"),
        (lambda: Index([[1j]]), "real numbers"),
        (lambda: Index(sparse.eye_array(2)), "toarray"),
        (lambda: Index(np.ma.masked_equal([[1, 2]], 2)), "masked"),
        (lambda: Index([[1]], "l3"), "distance=? takes one of 'euclidean'"),
        (lambda: Index([[1]], "minkowski", p=0), "p must be a number above 0"),
        (lambda: Index([[1]], engine="ball"), "engine=? takes one of 'auto', .* not 'ball'"),
        (lambda: Index([[1]], threads=0), "threads must be"),
        (lambda: Index([[1]], mismatch=[1, 1]), "each of the 1 columns"),
        (lambda: Index([[1]], mismatch=[-1]), "0 or more"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_names_are_read_in_any_letter_case():
    index = Index([[0, 0], [3, 4]], "Manhattan", engine="Scan")
    assert (index.engine, index.query([[0, 0]], 2)[0].tolist()) == ("scan", [[0, 7]])


def test_the_rows_are_copied_by_default():
    mine = X.copy()
    index = Index(mine)
    mine[:] = 0
    assert_same(index.query(Q, 3), Index(X).query(Q, 3))


def test_column_order_and_strides_do_not_matter():
    index = Index(np.asfortranarray(X), copy=False)
    assert_same(index.query(np.asfortranarray(Q)[::-1], 3), Index(X).query(Q[::-1].copy(), 3))


@pytest.mark.parametrize("large", [False, True])
def test_a_read_only_map_is_searched_where_it_lies(large, tmp_path, monkeypatch):
    if large:
        monkeypatch.setattr(rows, "_LARGE_MAP", 100)
    np.save(tmp_path / "rows.npy", X.astype("u1"))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    index = Index(mapped, copy=False, engine="screen")
    assert np.shares_memory(index._rows, mapped)
    assert rows.is_large_map(index._built._blocks.codes) == large
    assert_same(index.query(Q, 3), Index(X, engine="scan").query(Q, 3))


def test_an_index_of_wide_rows_adds_little_memory_and_so_do_queries():
    wide = np.random.default_rng(1).random((40_000, 256), "f4")
    Index(X, engine="screen").query(Q, 1)
    tracemalloc.start()
    try:
        index = Index(wide, copy=False, threads=1)
        kept, building = tracemalloc.get_traced_memory()
        index.query(wide[:1500], 5)
        searching = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert kept < 0.3 * wide.nbytes
    assert max(building, searching) < 0.3 * wide.nbytes + 10e6


def test_pickle():
    index = Index(X, "minkowski", p=3, mismatch=[2] + [0] * 11)
    assert_same(pickle.loads(pickle.dumps(index)).query(Q, 3), index.query(Q, 3))


def test_several_callers_at_once():
    index, expected = Index(X, engine="screen", threads=2), Index(X, engine="scan").query(Q, 5)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: index.query(Q, 5), range(12)):
            assert_same(found, expected)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork():
    index = Index(X, engine="screen", threads=2)
    expected = index.query(Q, 5)

    def search_again():
        assert_same(index.query(Q, 5), expected)
        assert_same(Index(X, engine="screen", threads=2).query(Q, 5), expected)

    child = multiprocessing.get_context("fork").Process(target=search_again, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
