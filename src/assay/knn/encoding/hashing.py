"""Hashes of rows: for finding duplicates, and for samples and folds that ignore row order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from assay.base.arrays import Array, Hashes, Ints
from assay.base.jit import kernel
from assay.knn.encoding.rows import Schema, TrainingRows, blocks
from assay.knn.small_jobs import unless_small


def first_duplicates(values: Array, columns: Ints | None = None) -> Ints:
    """For each row, the index of the first row with the same values in `columns`.

    >>> first_duplicates(np.array([[1, 2], [3, 4], [1, 2]])).tolist()
    [0, 1, 0]
    """
    hashes = row_hashes(values, columns)
    first = np.arange(len(values))
    pending = first.copy()
    # A hash only proposes a duplicate. Rows that prove different go round again.
    while len(pending):
        _, leaders, groups = np.unique(hashes[pending], return_index=True, return_inverse=True)
        first[pending] = pending[leaders][groups]
        pending = pending[first[pending] != pending]
        pending = pending[~_same(values, pending, first[pending], columns)]
    return first


def row_hashes(values: Array, columns: Ints | None = None, salts: Hashes | None = None) -> Hashes:
    width = values.shape[1] if columns is None else len(columns)
    if salts is None:
        salts = np.arange(1, width + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashes = np.empty(len(values), np.uint64)
    for part in blocks(len(values), width, 1 << 16):
        _hash(_bits(values[part], columns), salts, hashes[part])
    return hashes


def column_hashes(values: Array, seed: int) -> Hashes:
    """Of each column's values, taken in no order."""
    return row_hashes(values.T, salts=np.full(len(values), seed % 2**64, np.uint64))


def canonical_order(schema: Schema, rows: TrainingRows, seed: int) -> Ints:
    """A shuffle that the order of the rows and columns, and the classes' names, do not change."""
    hashes = row_hashes(rows.values, salts=column_hashes(rows.values, seed + 1))
    targets: Array = rows.truth
    if schema.has_classes:
        of_class = np.zeros(len(schema.labels), np.uint64)
        np.add.at(of_class, targets.astype(np.int64), hashes)
        targets = of_class[targets.astype(np.int64)]
    clusters = () if rows.clusters is None else (rows.clusters,)
    return np.lexsort((*clusters, rows.masses, targets, hashes))


def _shuffled_places(rows: TrainingRows, by_class: bool, seed: int) -> Ints:
    """Consecutive numbers for a shuffle of each class, for dealing rows out evenly.

    The order of the rows and columns, and the names of the classes, change nothing.
    """
    hashes, truth = row_hashes(rows.values, salts=column_hashes(rows.values, seed)), rows.truth
    strata = truth if by_class else np.zeros(len(rows))
    # Rows that are equal in all else may differ in weight or cluster.
    last = (each for each in (rows.clusters, rows.weights) if each is not None)
    order = np.lexsort((*last, truth, row_hashes(rows.values), hashes, strata))
    opening = np.searchsorted(strata[order], strata[order])
    start = np.searchsorted(np.sort(hashes), hashes[order[opening]])
    place = np.empty(len(rows), np.int64)
    place[order] = start + np.arange(len(rows)) - opening
    return place


def _bits(values: Array, columns: Ints | None) -> Hashes:
    chosen = values if columns is None else values[:, columns]
    # Adding zero turns -0.0 into 0.0.
    numbers = np.add(chosen, 0.0, dtype=np.float64, order="C")
    numbers[numbers != numbers] = np.nan
    return numbers.view(np.uint64)


def _same(values: Array, these: Ints, those: Ints, columns: Ints | None) -> NDArray[Any]:
    same = np.empty(len(these), bool)
    for part in blocks(len(these), values.shape[1]):
        left, right = (_bits(values[rows[part]], columns) for rows in (these, those))
        same[part] = (left == right).all(axis=1)
    return same


def _hash_in_numpy(bits: Hashes, salts: Hashes, hashes: Hashes) -> None:
    mixed = bits + salts
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
    hashes[:] = (mixed ^ (mixed >> np.uint64(32))).sum(axis=1)


@unless_small(_hash_in_numpy, lambda bits, *_: 6 * bits.size)
@kernel
def _hash(bits: Hashes, salts: Hashes, hashes: Hashes) -> None:
    for row in range(bits.shape[0]):
        total = np.uint64(0)
        for column in range(bits.shape[1]):
            mixed = bits[row, column] + salts[column]
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
            total += mixed ^ (mixed >> np.uint64(32))
        hashes[row] = total


def sample_rows(schema: Schema, rows: TrainingRows, most: int, seed: int) -> TrainingRows:
    """All the rows, or about `most` of them."""
    if len(rows) <= most:
        return rows
    place = _shuffled_places(rows, schema.has_classes, seed)
    return rows.take((place + 1) * most // len(rows) != place * most // len(rows))


def assign_folds(schema: Schema, rows: TrainingRows, count: int, seed: int) -> Ints:
    """Each row's fold. A cluster stays whole, and two or more units make two or more folds."""
    if rows.clusters is not None:
        clusters, which = np.unique(rows.clusters, return_inverse=True)
        return (np.random.default_rng(seed).permutation(len(clusters)) % count)[which]
    dealt = _shuffled_places(rows, schema.has_classes, seed) % count
    return dealt if np.ptp(dealt) else np.arange(len(rows)) % count


def rows_beside_largest_unit(rows: TrainingRows) -> int:
    """The fewest rows that a held-out row, or its cluster, leaves to learn from."""
    if rows.clusters is None:
        return len(rows) - 1
    return len(rows) - int(np.unique(rows.clusters, return_counts=True)[1].max())
