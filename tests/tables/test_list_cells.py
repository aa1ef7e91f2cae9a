"""Lists of numbers and wrapped numbers, as libraries store and print them."""

import numpy as np
import polars as pl
import pytest

from assay.tables.cells.lists import as_matrix, is_wrapped, list_width, unwrapped
from assay.tables.formats.frames import to_series

ROWS = [[0.25, -1.5], [3.0, 1e-5]]
PRINTED = [
    "[{},{}]",
    "[ {}  {} ]",
    "[{}\n {}]",
    "({}, {})",
    "{{{},{}}}",
    "[[{}, {}]]",
    "c({}, {})",
    "DenseVector([{}, {}])",
    "array([{}, {}], dtype=float32)",
    "tensor([{}, {}], device='cuda:0', grad_fn=<SoftmaxBackward0>)",
    "[np.float32({}), np.float32({})]",
]
STORED = [
    ROWS,
    np.array(ROWS),
    [np.array(row) for row in ROWS],
    [{"type": 1, "values": row} for row in ROWS],
    pl.Series(ROWS, dtype=pl.Array(pl.Float64, 2)),
    pl.Series([{"type": 1, "size": None, "indices": None, "values": row} for row in ROWS]),
]


@pytest.mark.parametrize("cells", [*([form.format(*r) for r in ROWS] for form in PRINTED), *STORED])
def test_a_list_is_read_however_it_is_kept(cells):
    series = to_series("x", cells)
    matrix, unreadable = as_matrix(series, list_width(series))
    assert (matrix.tolist(), unreadable) == (ROWS, None)


def test_blanks_are_told_from_cells_that_are_no_such_list():
    cells = ["[1,2]", "", "[1,2,3]", "[1,x]", "3", "[1, ..., 2]", "[nan, 2]", "(2,[0],[1.0])"]
    matrix, unreadable = as_matrix(pl.Series(cells), 2)
    assert np.flatnonzero(unreadable).tolist() == [2, 3, 4, 5, 7]
    assert np.flatnonzero(np.isfinite(matrix).all(axis=1)).tolist() == [0]


@pytest.mark.parametrize("cells", [["[a, b]"], ["1, 2"], ["[1]"], [["a", "b"]], [1.5], [None]])
def test_other_columns_are_not_lists_of_numbers(cells):
    assert list_width(pl.Series(cells)) == 0


@pytest.mark.parametrize(
    "cell",
    [
        *("[1.5]", "[[1.5]]", "tensor(1.5)", "tensor([1.5], grad_fn=<AddBackward0>)"),
        *("np.float64(1.5)", "array([1.5], dtype=float32)", "Decimal('1.5')", "[np.float32(1.5)]"),
        *("tf.Tensor(1.5, shape=(), dtype=float32)", [1.5]),
    ],
)
def test_a_wrapper_comes_off(cell):
    series = pl.Series([cell, None])
    assert is_wrapped(series)
    assert unwrapped(series).cast(float).to_list() == [1.5, None]


@pytest.mark.parametrize("cell", ["(2)", "grade(2)", "[1, 2]", "[a]", "2", "[0,5)"])
def test_what_only_looks_wrapped(cell):
    assert not is_wrapped(pl.Series(["[1]", cell]))
