import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from assay import KNN
from tests.knn.conftest import plain

# Alpaydin and Kaynak's test accuracy for k = 1 to 11, as given with the data.
OPTDIGITS = [98.00, 97.38, 97.83, 97.61, 97.89, 97.77, 97.66, 97.66, 97.72, 97.55, 97.89]


def arrays(path, target):
    table = pl.read_csv(path)
    return table.drop(target).to_numpy(), table[target].to_numpy().copy()


def test_textbook_settings_give_the_published_accuracies(shared_data):
    train = arrays(shared_data / "optdigits_train.csv", "digit")
    X, y = arrays(shared_data / "optdigits_test.csv", "digit")
    right = [plain(k, ties="first").fit(*train).predict(X) == y for k in range(1, 12)]
    assert [round(100 * each.mean(), 2) for each in right] == OPTDIGITS


@pytest.mark.parametrize(("k", "scale"), [(1, "none"), (4, "standard")])
def test_letter_is_untouched_by_order_names_and_threads(shared_data, k, scale):
    X, y = arrays(shared_data / "letter_train.csv", "lettr")
    queries, _ = arrays(shared_data / "letter_test.csv", "lettr")
    codes, random = np.unique(y, return_inverse=True)[1], np.random.default_rng(0)
    rows, columns = random.permutation(len(X)), random.permutation(16)
    expected = plain(k, scale=scale).fit(X, codes, task="classification").predict(queries)
    moved = plain(k, scale=scale, threads=1)
    moved.fit(X[rows][:, columns], 25 - codes[rows], task="classification")
    assert_array_equal(25 - moved.predict(queries[:, columns]), expected)


def test_flipped_digits_top_the_suspects(shared_data):
    X, y = arrays(shared_data / "optdigits_train.csv", "digit")
    random = np.random.default_rng(0)
    flipped = random.choice(len(y), len(y) // 20, replace=False)
    y[flipped] = (y[flipped] + random.integers(1, 10, len(flipped))) % 10
    top = [suspect.row - 1 for suspect in KNN().fit(X, y).audit().suspects[: len(flipped)]]
    assert np.isin(top, flipped).sum() >= 0.9 * len(flipped)


def test_credits_leaked_rows_and_daviss_swapped_row_are_found(shared_data):
    credit = plain(5, scale="standard").fit(shared_data / "credit_train.csv", "Status")
    assert len(credit.audit(shared_data / "credit_test.csv").leaks) == 21
    assert KNN().fit(shared_data / "davis.csv", "sex").audit().outliers[0].row == 12


def test_breast_cancer_needs_only_its_target(shared_data):
    fit = KNN().fit(shared_data / "breast_cancer_wisconsin_original.csv", "class").report()
    assert [column.name for column in fit.left_out] == ["id"]
    assert fit.evaluation["accuracy"].value > 0.95
