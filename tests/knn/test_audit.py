import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from assay import KNN, InputError
from assay.knn.encoding.hashing import first_duplicates
from tests.knn.conftest import plain


def blobs(sizes, apart):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(0).standard_normal((len(y), 2)) + apart * y[:, None], y


def test_flipped_labels_are_found_in_either_class():
    X, y = blobs([300, 30], apart=8)
    y[[4, 70, 310]] ^= 1
    audit = plain(1).fit(X, y).audit()
    assert {(s.row, s.label, s.suggested) for s in audit.suspects} == {
        (5, 1, 0),
        (71, 1, 0),
        (311, 0, 1),
    }
    for suspect in audit.suspects:
        assert suspect.row not in [near.row for near in suspect.neighbors]
        assert sum(near.label == suspect.suggested for near in suspect.neighbors) >= 8
    json.dumps(audit.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("sizes", "apart"), [([950, 50], 0), ([950, 50], 1), ([200, 3], 9)])
def test_a_rare_class_is_not_suspect_for_being_rare(sizes, apart):
    X, y = blobs(sizes, apart)
    assert [s for s in plain(1).fit(X, y).audit().suspects if s.label == 1] == []


def test_a_mistyped_number_is_suspect():
    x = np.linspace(0, 10, 200)
    y = 50 + x + np.random.default_rng(0).standard_normal(200)
    y[99] *= 10
    (suspect,) = plain(5).fit(x, y).audit().suspects
    assert (suspect.row, suspect.suggested) == (100, pytest.approx(55, abs=1))


def test_clean_leaves_the_suspects_out_but_is_judged_on_them(tmp_path):
    X, y = blobs([60, 60], apart=8)
    y[[3, 80]] ^= 1
    model = plain(1, clean=True).fit(X, y)
    fit = model.report()
    assert (fit.cleaned, fit.rows, model.predict(X[3]).tolist()) == ((4, 81), 118, [0])
    assert fit.evaluation["accuracy"].value == pytest.approx(118 / 120)
    model.save(tmp_path / "m.knn")
    with pytest.raises(InputError, match="would flatter"):
        KNN.load(tmp_path / "m.knn").evaluate()


def test_duplicates_with_conflicting_labels_come_first_and_leaks_ignore_ids():
    table = {
        "id": range(6),
        "x": [1, 1, 1, None, None, 3],
        "c": list("aaabbc"),
        "y": list("pppqrp"),
    }
    test = {"id": [9, 8, 7], "x": [3, None, 1], "c": list("cbz"), "y": list("qqp")}
    audit = plain(1).fit(table, "y").audit(test)
    assert [(d.rows, d.conflicting) for d in audit.duplicates] == [
        ((4, 5), True),
        ((1, 2, 3), False),
    ]
    assert [(k.row, k.training_row, k.same_label) for k in audit.leaks] == [
        (1, 6, False),
        (2, 4, True),
    ]


def test_rows_whose_hashes_collide_are_still_told_apart(monkeypatch):
    monkeypatch.setattr(
        "assay.knn.encoding.hashing.row_hashes", lambda values, _: np.zeros(len(values))
    )
    assert first_duplicates(np.array([[1.0], [0.0], [1.0], [-0.0], [2.0]])).tolist() == [
        0,
        1,
        0,
        1,
        4,
    ]


def test_the_outlier_score_is_mean_distance_over_its_median():
    X, _ = blobs([100], apart=0)
    X[41] = [0.1, 30]
    model = plain(1).fit(X)
    remoteness = np.sort(cdist(X, X))[:, 1:11].mean(axis=1)
    assert_allclose(model.outlier_score(), remoteness / np.median(remoteness))
    new = np.sort(cdist([[9, 9]], X))[:, :10].mean(axis=1)
    assert_allclose(model.outlier_score([[9, 9]]), new / np.median(remoteness))
    top = model.audit().outliers[0]
    assert (top.row, top.column, top.value) == (42, "x1", 30)


def test_a_row_is_no_outlier_for_its_blanks():
    random = np.random.default_rng(0)
    x = np.linspace(-3, 3, 120)
    table = {"x": x, "twin": x + random.normal(size=120) / 50, "kind": ["a", "b"] * 60}
    table["twin"][[0, 119]], table["kind"][60], table["x"][119] = np.nan, None, 40
    outliers = KNN().fit(table).audit().outliers
    assert [(one.row, one.column, one.value) for one in outliers] == [(120, "x", 40)]
