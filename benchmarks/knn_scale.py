"""Time and memory of `assay.KNN().fit` as rows grow: `python -m benchmarks.knn_scale [ROWS ...]`.

Each fit runs in a process of its own, after a small one that loads the kernels.
"""

import json
import sys
import time

import numpy as np
import polars as pl

from benchmarks.scale import run

TEST_ROWS = 10_000


def table(rows, seed):
    """Friedman's first function of 5 numbers, and a category's effect. The other 18 are noise."""
    random = np.random.default_rng(seed)
    x, kinds = random.random((20, rows)), random.integers(12, size=(4, rows))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    columns = {f"x{at}": own for at, own in enumerate(x)}
    columns |= {f"kind{at}": np.array(list("abcdefghijkl"))[own] for at, own in enumerate(kinds)}
    return pl.DataFrame(columns | {"y": y + kinds[0] % 4 + random.normal(size=rows)})


def fit(rows):
    import assay

    assay.KNN().fit(table(2000, 0), "y")
    train, test = table(rows, 1), table(TEST_ROWS, 2)
    start = time.perf_counter()
    model = assay.KNN().fit(train, "y")
    fitted = time.perf_counter()
    errors = model.predict(test) - test["y"].to_numpy()
    seconds = {"fit": fitted - start, "predict": time.perf_counter() - fitted}
    return seconds | {"r2": 1 - np.mean(errors**2) / test["y"].var()}


def main(sizes):
    print(f"| Rows | Fit | Predict {TEST_ROWS:,} rows | Peak memory | R2 |\n|--:|--:|--:|--:|--:|")
    for rows in sizes:
        done = run("-m", "benchmarks.knn_scale", "--one", rows)
        took = " | ".join(f"{done.printed[step]:.1f} s" for step in ("fit", "predict"))
        print(f"| {rows:,} | {took} | {done.peak / 1e6:,.0f} MB | {done.printed['r2']:.3f} |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(json.dumps(fit(int(sys.argv[2]))))
    else:
        main([int(rows) for rows in sys.argv[1:]] or [10_000, 100_000, 1_000_000])
