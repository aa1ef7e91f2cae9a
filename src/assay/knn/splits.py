"""Samples and folds that keep the classes in proportion and do not depend on row order."""

import numpy as np

from assay.base.arrays import Ints
from assay.knn.rows import Rows, Schema
from assay.knn.twins import places


def sample(schema: Schema, rows: Rows, most: int, seed: int) -> Rows:
    """All the rows, or about `most` of them."""
    if len(rows) <= most:
        return rows
    place = places(rows, schema.task == "classification", seed)
    return rows.take((place + 1) * most // len(rows) != place * most // len(rows))


def folds(schema: Schema, rows: Rows, count: int, seed: int) -> Ints:
    """Each row's fold. A cluster stays whole, and two or more units make two or more folds."""
    if rows.clusters is not None:
        clusters, which = np.unique(rows.clusters, return_inverse=True)
        return (np.random.default_rng(seed).permutation(len(clusters)) % count)[which]
    dealt = places(rows, schema.task == "classification", seed) % count
    return dealt if np.ptp(dealt) else np.arange(len(rows)) % count


def rows_beside_largest_unit(rows: Rows) -> int:
    """The fewest rows that a held-out row, or its cluster, leaves to learn from."""
    if rows.clusters is None:
        return len(rows) - 1
    return len(rows) - int(np.unique(rows.clusters, return_counts=True)[1].max())
