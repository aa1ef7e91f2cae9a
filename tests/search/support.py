"""Awkward data, and a naive search to compare with."""

import math

import numpy as np

from assay.search import Index


def normal(random, rows, columns):
    return random.standard_normal((rows, columns))


def clusters(random, rows, columns):
    return normal(random, rows, columns) + 1e7 * normal(random, 3, columns)[np.arange(rows) % 3]


def duplicates(random, rows, columns):
    return normal(random, 3, columns)[random.integers(3, size=rows)]


def any_size(random, rows, columns):
    return normal(random, rows, columns) * 10.0 ** random.integers(-280, 280, (rows, 1))


SHAPES = {
    "normal": normal,
    "offset": lambda *size: normal(*size) + 1e9,
    "unequal columns": lambda *size: normal(*size) * np.logspace(-9, 9, size[2]),
    "tiny": lambda *size: normal(*size) * 1e-200,
    "subnormal": lambda *size: normal(*size) * 1e-320,
    "huge": lambda *size: normal(*size) * 1e200,
    "any size": any_size,
    "heavy tails": lambda *size: np.exp(3 * normal(*size)),
    "binary": lambda *size: (normal(*size) > 0.5).astype(float),
    "whole": lambda *size: normal(*size).round(),
    "corners": lambda *size: np.sign(normal(*size)),
    "duplicates": duplicates,
    "clusters": clusters,
}


def rows_and_queries(shape, seed, rows, columns, queries=23):
    """The queries are like the rows, or are rows, or lie far outside them."""
    values = SHAPES[shape](np.random.default_rng(seed), rows + queries, columns)
    X, Q = values[:rows], values[rows:].copy()
    Q[:2] = X[0], X[-1]
    Q[2:8] *= np.array([0, -1, 3, 100, 1e5, 1e12])[:, None]
    return X, Q


def naive_distance(x, q, distance, p=2.0, mismatch=None):
    """In plain Python, scaled so that no power leaves the range of float64."""
    if distance == "inner_product":
        return -math.fsum(a * b for a, b in zip(x, q, strict=True))
    if distance == "cosine":
        if not (any(x) and any(q)):
            return 1.0
        x, q = ([v / max(map(abs, row)) for v in row] for row in (x, q))
        dot = math.fsum(a * b for a, b in zip(x, q, strict=True))
        return 1 - dot / math.hypot(*x) / math.hypot(*q)
    gaps = [abs(a - b) for a, b in zip(x, q, strict=True)]
    if mismatch is not None:
        gaps = [m if m and gap else gap for m, gap in zip(mismatch, gaps, strict=True)]
    if distance == "hamming":
        return sum(gap > 0 for gap in gaps) / len(gaps)
    if distance == "minkowski" and max(gaps):
        return max(gaps) * math.fsum((gap / max(gaps)) ** p for gap in gaps) ** (1 / p)
    return {"euclidean": math.hypot(*gaps), "manhattan": math.fsum(gaps)}.get(distance, max(gaps))


def assert_same(ours, expected):
    for a, b in zip(ours, expected, strict=True):
        np.testing.assert_array_equal(a, b, strict=True)


def assert_like_scan(engine, X, Q, k, distance="euclidean", **options):
    index, scan = (Index(X, distance, engine=name, **options) for name in (engine, "scan"))
    assert index.engine == engine
    expected = scan.query(Q, k)
    assert_same(index.query(Q, k), expected)
    radii = expected[0][:, -1]  # Exactly on a row, where a bound that is too tight shows.
    assert_same(index.query_radius(Q, radii), scan.query_radius(Q, radii))
    return index
