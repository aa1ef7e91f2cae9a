"""Small jobs run in NumPy, and get the bits that the kernels give."""

import math
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from assay import KNN
from assay.search import small
from tests.knn.conftest import EXAMPLES


def answers(seed):
    """Of a random model on a grid, so that ties, near ties and identical rows are everywhere."""
    random = np.random.default_rng(seed)
    count, values = random.choice([12, 60, 200]), random.choice([2, 4, 50])
    X, asked = (random.integers(values, size=(rows, 3)) / 10 for rows in (count, 130))
    classes = seed % 2 == 0
    y = random.permutation(np.arange(count) % 3) if classes else random.normal(size=count)
    model = KNN(
        scale=random.choice(["none", "standard"]),
        vote=random.choice(["auto", "uniform", "distance", "kernel"]),
        ties=random.choice(["share", "share", "first"]),
        metric=random.choice(["brier", "accuracy"]) if classes else None,
        balance=classes and bool(random.random() < 0.3),
        memory=random.choice([512, 512, 512, 0.02]),
        max_k=9,
    )
    model.fit(
        X,
        y,
        task="classification" if classes else "regression",
        weight=random.uniform(0.1, 3, count) if random.random() < 0.4 else None,
        cluster=random.permutation(np.arange(count) % 7) if random.random() < 0.4 else None,
        categorical=["x0", "x1", "x2"][: random.choice([0, 0, 1, 3])],
    )
    return [
        *model.curve.values.values(),
        model.predict(asked),
        model.predict_proba(asked) if classes else model.predict_interval(asked, 0.7),
        *model.neighbors(asked, k=5),
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(16))
def test_numpy_gives_the_bits_of_the_kernels(seed, monkeypatch):
    monkeypatch.setattr(small, "allowance", small.Allowance(math.inf, math.inf))
    in_numpy = answers(seed)
    # Searches stay in NumPy. They have their own test, and would take long to compile.
    monkeypatch.setattr(small.allowance, "take", lambda cost: False)
    monkeypatch.setattr(small.allowance, "spend", lambda *search: True)
    for ours, theirs in zip(in_numpy, answers(seed), strict=True):
        assert_array_equal(ours, theirs)


def test_the_fit_of_a_small_table_loads_no_numba():
    command = ["-X", "importtime", "-m", "assay", "knn", "fit", str(EXAMPLES / "penguins.csv")]
    done = subprocess.run(
        [sys.executable, *command, "--target", "species"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    # A package that importlib loads is listed only by its parts.
    imported |= {name.rpartition(".")[0] for name in imported}
    assert "numpy" in imported
    assert not imported & {"numba", "sklearn", "pandas", "matplotlib", "scipy.stats"}
