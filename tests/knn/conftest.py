from pathlib import Path

import numpy as np
import polars as pl
import pytest

from assay import KNN

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "data"


def plain(k, **options):
    """A model with nothing to tune."""
    return KNN(k, **{"scale": "none", "vote": "uniform", **options})


def crowded(seed, rows=60, columns=3, values=3, classes=3):
    """Rows on a small grid, so that ties and identical rows are everywhere."""
    random = np.random.default_rng(seed)
    y = np.concatenate([np.arange(classes), random.integers(classes, size=rows - classes)])
    return (
        random.integers(values, size=(rows, columns)),
        y,
        random.integers(-1, values, (12, columns)),
    )


@pytest.fixture(scope="session")
def penguins():
    return pl.read_csv(EXAMPLES / "penguins.csv", null_values=["NA", ""])


@pytest.fixture(scope="session")
def penguin_model(penguins):
    return KNN(5, scale="standard", vote="distance").fit(penguins, "species")
