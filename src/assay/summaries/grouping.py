"""Adding up rows that share a key."""

import math
from collections.abc import Sequence

import numpy as np

from assay.base.arrays import Floats, Ints


def sum_at(index: Ints, weights: Floats | None, size: int) -> Floats:
    """The total weight (or the count) at each of `size` places."""
    return np.bincount(index, weights, size).astype(np.float64, copy=False)


def sum_by_key(
    keys: Sequence[Ints], sizes: Sequence[int], weights: Floats | None
) -> tuple[tuple[Ints, ...], Floats]:
    """The distinct keys that have weight, in sorted order, and the total weight of each."""
    flat, space = _flattened(keys, sizes), math.prod(sizes)
    if _fits_a_table(space, len(flat)):
        sums = sum_at(flat, weights, space)
        distinct = np.flatnonzero(sums)
        sums = sums[distinct]
    else:
        distinct, index = np.unique(flat, return_inverse=True)
        sums = sum_at(index, weights, len(distinct))
        distinct, sums = distinct[sums != 0], sums[sums != 0]
    return np.unravel_index(distinct, [max(size, 1) for size in sizes]), sums


def sums_by_code(
    codes: Ints, space: int, columns: Sequence[Floats | None]
) -> tuple[Ints, list[Floats]]:
    """The codes below `space` that occur, and each column's totals. The first is never 0."""
    if _fits_a_table(space, len(codes)):
        tables = [sum_at(codes, column, space) for column in columns]
        used = np.flatnonzero(tables[0])
        return used, [table[used] for table in tables]
    used, index = np.unique(codes, return_inverse=True)
    return used, [sum_at(index, column, len(used)) for column in columns]


def distinct_keys(keys: Sequence[Ints]) -> tuple[tuple[Ints, ...], Ints]:
    """The distinct keys in sorted order, and each row's place among them."""
    sizes = [int(key.max(initial=0)) + 1 for key in keys]
    distinct, index = distinct_codes(_flattened(keys, sizes), math.prod(sizes))
    return np.unravel_index(distinct, sizes), index


def distinct_codes(codes: Ints, space: int) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse for codes below `space`, with no sort where that is small."""
    if not _fits_a_table(space, len(codes)):
        return np.unique(codes, return_inverse=True)
    seen = np.zeros(space, np.bool_)
    seen[codes] = True
    return np.flatnonzero(seen), (np.cumsum(seen) - 1)[codes]


def _fits_a_table(space: int, rows: int) -> bool:
    return space <= 4 * rows + 4096


def _flattened(keys: Sequence[Ints], sizes: Sequence[int]) -> Ints:
    flat = np.array(keys[0], dtype=np.int64)
    for key, size in zip(keys[1:], sizes[1:], strict=True):
        if size > 1:
            flat *= size
            np.add(flat, key, out=flat, casting="unsafe")
    return flat
