"""The screen and the tree give the bits of the scan, which test_distances.py checks."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.search import Index, directions, screen, tiles
from assay.search.projection import Projection
from tests.search.support import SHAPES, assert_like_scan, assert_same, rows_and_queries

ENGINES = ["screen", "tree"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(("engine", "columns"), [("tree", 3), ("screen", 2), ("screen", 21)])
def test_awkward_data(engine, columns, distance, shape):
    assert_like_scan(engine, *rows_and_queries(shape, 0, 900, columns), 5, distance)


@pytest.mark.parametrize("engine", ENGINES)
@given(
    shape=st.sampled_from(sorted(SHAPES)),
    seed=st.integers(0, 2**32),
    rows=st.integers(1, 700),
    columns=st.sampled_from([1, 4, 5, 8, 9, 31, 128, 129, 263]),
    k=st.integers(1, 80),
    p=st.sampled_from([0.3, 1, 1.4, 1.5, 2, 3, 9, np.inf]),
)
def test_any_size_and_power(engine, shape, seed, rows, columns, k, p):
    X, Q = rows_and_queries(shape, seed, min(rows, 20_000 // columns), columns, queries=11)
    assert_like_scan(engine, X, Q, min(k, len(X)), "minkowski", p=p)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "chebyshev"])
def test_category_codes(engine, distance):
    random = np.random.default_rng(1)
    values = np.column_stack([random.random((2050, 2)), random.integers(-1, 40, (2050, 2))])
    assert_like_scan(engine, values[50:], values[:50], 7, distance, mismatch=[0, 0, 0.2, 3])


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "cosine"])
def test_very_wide_rows(distance):
    assert_like_scan("screen", *rows_and_queries("corners", 2, 9, 70_001, queries=9), 2, distance)


@pytest.mark.parametrize("engine", ENGINES)
def test_queries_at_the_end_of_the_range(engine):
    X = np.random.default_rng(3).standard_normal((600, 9))
    Q = np.array([[1.7e308] * 9, [-1e308] + [0] * 8, [1e160] * 9, [5e-324] * 9])
    for distance in ("euclidean", "manhattan", "cosine"):
        assert_like_scan(engine, X, Q, 3, distance)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_crowd_of_near_ties(engine):
    """Far more survivors than can wait."""
    random = np.random.default_rng(4)
    X = random.standard_normal((9000, 16))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    assert_like_scan(engine, X, random.standard_normal((30, 16)) * 0.004, 3)


@pytest.mark.parametrize(
    ("distance", "dtype", "scale"),
    [
        ("euclidean", "f4", 1),
        ("euclidean", "f8", 1e-80),
        ("cosine", "f4", 1),
        ("euclidean", "i2", 9),
    ],
)
def test_wide_rows_that_vary_in_few_directions_are_projected(
    distance, dtype, scale, few_rows_are_projected
):
    random = np.random.default_rng(5)
    values = random.standard_normal((1030, 6)) @ random.standard_normal((6, 410))
    values = ((values + 0.1 * random.random(values.shape) + 5) * scale).astype(dtype)
    Q = values[:30].astype(float)
    Q[:5] *= np.array([0, -1, 1e6, 1e14, 1e200])[:, None]
    Q[5] = values[77]
    index = assert_like_scan("screen", values[30:], Q, 4, distance)
    assert isinstance(index._built._coordinates, Projection)


def test_small_values_in_int64_are_projected_as_well_as_floats(few_rows_are_projected):
    random = np.random.default_rng(5)
    X = (random.standard_normal((900, 6)) @ random.standard_normal((6, 200)) * 9).round()
    whole, real = (
        Index(X.astype(dtype), engine="screen")._built._coordinates for dtype in ("i8", "f8")
    )
    np.testing.assert_allclose(whole.leading(X[:9])[:, :6], real.leading(X[:9])[:, :6], atol=0.1)


@pytest.mark.parametrize(("varied", "width"), [(20, 32), (90, 96), (200, 208)])
def test_a_projection_is_as_wide_as_the_data_need(varied, width, few_rows_are_projected):
    random = np.random.default_rng(5)
    turn = np.linalg.qr(random.standard_normal((200, 200)))[0]
    X = random.standard_normal((900, varied)) @ turn[:varied]
    coordinates = Index(X, engine="screen")._built._coordinates
    assert coordinates.width == width


def test_every_width_of_a_projection_is_cut_into_whole_segments():
    assert all(math.prod(screen._segments(w)) == w and w % 16 == 0 for w in directions.WIDTHS)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("k", [3, 400])
def test_large_groups_of_identical_rows(engine, k):
    X, Q = rows_and_queries("duplicates", 6, 3000, 12)
    X[::500, -1] += 1e-9
    assert_like_scan(engine, X, Q, k)


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "cosine"])
def test_a_tree_with_more_ties_than_it_can_note(distance):
    random = np.random.default_rng(6)
    X = 1 + 1e-9 * random.integers(40, size=(3000, 3))
    assert_like_scan("tree", X, random.standard_normal((9, 3)), 48, distance)


def test_rows_split_in_several_slabs(monkeypatch):
    monkeypatch.setattr(screen, "_SLAB_ROWS", 700)
    assert_like_scan("screen", *rows_and_queries("clusters", 6, 2101, 10), 6)


@pytest.mark.parametrize("engine", [*ENGINES, "scan"])
def test_batch_size_threads_and_number_type_change_no_bit(engine):
    X = np.random.default_rng(7).integers(0, 120, (1500, 13))
    Q = np.random.default_rng(8).random((600, 13)) * 120
    expected = Index(X.astype(float), engine="scan", threads=1).query(Q, 4)
    for threads, dtype in enumerate(["u1", "i1", "u2", ">i2", "u4", "i4", "u8", "i8", "f2", "f4"]):
        index = Index(X.astype(dtype), engine=engine, threads=threads % 3 + 1)
        assert_same(index.query(Q, 4), expected)
        assert_same(index.query(Q[9:10], 4), [part[9:10] for part in expected])


def test_one_query_and_a_thousand_copies_of_it_agree():
    values = np.random.default_rng(9).normal(4096, 1, (1501, 128)).astype("f4")
    index = Index(values[1:])
    once = [part.repeat(1001, axis=0) for part in index.query(values[:1], 5)]
    assert_same(index.query(values[:1].repeat(1001, axis=0), 5), once)


@pytest.mark.parametrize(
    ("shape", "distance", "engine"),
    [
        ((50, 30), "euclidean", "scan"),
        ((3000, 3), "euclidean", "tree"),
        ((3000, 30), "cosine", "screen"),
        ((3000, 30), "hamming", "scan"),
    ],
)
def test_the_engine_suits_the_data(shape, distance, engine):
    assert Index(np.random.default_rng(0).random(shape), distance).engine == engine


@pytest.mark.parametrize("name", tiles.LAYOUTS)
def test_each_layout_that_runs_here_searches_exactly(name, monkeypatch):
    norm = tiles.LAYOUTS[name].norm
    if name not in tiles.supported(norm):
        pytest.skip(f"this processor lacks {tiles.LAYOUTS[name].feature}")
    assert tiles.scores_are_right(name)
    assert tiles.scores_are_right(name, segments=1, segment=128)
    monkeypatch.setattr(screen, "best_layout", lambda norm: name)
    for columns in (13, 140):
        assert_like_scan(
            "screen", *rows_and_queries("normal", 1, 700, columns), 5, "minkowski", p=norm
        )
