"""Weights, products and crowds of ties, against a vote that is counted row by row."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import accuracy_score

from assay import KNN, InputError
from assay.cli import main
from assay.search import Index
from tests.knn.conftest import crowded, plain


def says(table, k, weights, ties="share"):
    """Each row's part in each query's vote."""
    if ties == "first":
        places = table.argsort(kind="stable").argsort() < k
    else:
        edge = np.sort(table)[:, [k - 1]]
        room = k - (table < edge).sum(axis=1, keepdims=True)
        places = (table < edge) + (table == edge) * room / (table == edge).sum(1, keepdims=True)
    return places * weights / (places * weights).sum(axis=1, keepdims=True)


def reloaded(model, folder, **options):
    model.save(folder / "m.knn")
    return KNN.load(folder / "m.knn", **options)


@pytest.mark.parametrize("ties", ["share", "first"])
@pytest.mark.parametrize("memory", [512, 0.005])
def test_weights_multiply_votes(ties, memory, tmp_path):
    X, y, Q = crowded(0)
    weights = np.random.default_rng(0).random(60) + 0.1
    shares = says(cdist(Q, X), 5, weights, ties)
    model = reloaded(plain(5, ties=ties).fit(X, y, weight=weights), tmp_path, memory=memory)
    assert_allclose(model.predict_proba(Q), shares @ np.eye(3)[y])
    voters = model.explain(Q[0]).neighbors
    assert_allclose([each.share for each in voters], [shares[0, each.row - 1] for each in voters])
    model = reloaded(plain(5, ties=ties).fit(X, y / 7, weight=weights), tmp_path, memory=memory)
    assert_allclose(model.predict(Q), shares @ (y / 7))


def test_weights_weigh_tuning_and_held_out_scores():
    X, y = np.random.default_rng(0).normal(size=(80, 2)), np.arange(80) % 2
    weights, table = np.arange(1, 81) / 3, cdist(X, X) + np.diag([np.inf] * 80)
    held_out = [says(table, k, weights) @ y > 0.5 for k in (1, 2, 3)]
    expected = [accuracy_score(y, each, sample_weight=weights) for each in held_out]
    model = plain("auto", metric="accuracy", max_k=3).fit(X, y, weight=weights)
    assert_allclose(model.curve.values["uniform"], expected)
    rows = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y, "w": weights})
    model = plain(3).fit(rows, "y", weight="w")
    assert model.evaluate()["accuracy"].value == pytest.approx(expected[2])
    test = rows.with_columns(pl.col("a") + 1)
    on_test = accuracy_score(y, model.predict(test), sample_weight=weights)
    assert model.evaluate(test)["accuracy"].value == pytest.approx(on_test)
    assert "weight-missing" in [each.code for each in model.evaluate(test.drop("w")).findings]


def test_balance_evens_out_the_classes_total_weights():
    model = plain(3, balance=True).fit([[0], [1], [2]], list("aab"), weight=[0.1, 0.2, 5])
    assert_allclose(model.predict_proba([[1]]), [[0.5, 0.5]])


def test_weights_of_added_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain(3).fit({"x": [0, 1, 9], "y": list("aba")}, "y").save("m.knn")
    pl.DataFrame({"x": [2, 1], "y": ["b", "a"], "w": [6, 0]}).write_csv("more.csv")
    assert main(["knn", "add", "m.knn", "more.csv", "--weight", "w"]) == 0
    model = KNN.load("m.knn")
    assert model.predict_proba({"x": 1}).tolist() == [[1 / 8, 7 / 8]]
    with pytest.raises(InputError, match="weight"):
        model.add({"x": 3, "y": "a"})


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "row 2.* from 0 up"),
        ([1, None], "row 2.*no usable"),
        ([0, 0], "Every weight is 0"),
    ],
)
def test_weights_that_cannot_be(weights, message):
    with pytest.raises(InputError, match=message):
        plain(1).fit([[0], [1]], ["a", "b"], weight=weights)


@pytest.mark.parametrize("memory", [512, 0.005])
def test_the_largest_products_vote(memory, tmp_path):
    X, y, Q = crowded(1)
    table, model = -(Q @ X.T), KNN(4, distance="inner_product", vote="uniform").fit(X, y)
    model = reloaded(model, tmp_path, memory=memory)
    assert_array_equal(model.neighbors(Q).indices, table.argsort(kind="stable")[:, :4])
    assert_array_equal(model.neighbors(Q).distances, np.sort(table)[:, :4])
    assert_allclose(model.predict_proba(Q), says(table, 4, 1) @ np.eye(3)[y])
    assert len(pl.concat(model.neighbor_batches(Q, radius=-3))) == (table <= -3).sum()
    worked = model.explain(Q[0]).worked
    assert [term.term for term in worked.terms] == (-Q[0] * X[worked.row - 1]).tolist()


def test_a_product_is_tuned_reported_and_audited():
    X = np.random.default_rng(0).normal(size=(60, 4))
    model = KNN(distance="inner_product").fit(X, X[:, 0] > 0)
    assert model.evaluate()["accuracy"].value > 0.65
    assert model.audit().duplicates == ()
    assert model.outlier_score().min() > 0
    with pytest.raises(InputError, match="below 0"):
        KNN(distance="inner_product", vote="distance")


def test_a_vector_is_one_column_of_a_report_and_one_term_of_a_distance():
    X = np.random.default_rng(0).normal(size=(30, 4))
    model = plain(2).fit({"x": X[:, 0], "v": X[:, 1:], "y": X[:, 0] > 0}, "y")
    assert [(c.name, c.kind) for c in model.report().columns] == [("x", "number"), ("v", "vector")]
    for why in (model.explain({"x": 0, "v": [0, 0, 0]}), model.explain(set=["x=0", "v=[0, 0, 0]"])):
        squares = X[why.worked.row - 1] ** 2
        terms = {term.column: term.term for term in why.worked.terms}
        assert terms == pytest.approx({"x": squares[0], "v": squares[1:].sum()})
        assert {each.column for each in why.influences} == {"x", "v"}
        assert "v" in str(why)


def categories(rows=400, values=150):
    codes = np.random.default_rng(0).integers(values, size=(rows, 2))
    return codes, pl.DataFrame({"a": codes[:, 0], "b": codes[:, 1]})


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("ties", ["share", "first"])
def test_a_crowd_of_ties_is_tallied_and_not_searched_for(distance, ties, monkeypatch):
    (codes, table), searches, query = categories(), [], Index.query
    monkeypatch.setattr(Index, "query", lambda *given: searches.append(given[2]) or query(*given))
    y, weights = np.arange(400) % 3, np.arange(400) % 5 + 1.0
    apart = cdist(codes, codes, "hamming")
    shares, model = says(apart, 15, weights, ties), plain(15, distance=distance, ties=ties)
    assert_allclose(
        model.fit(table, y / 3, categorical=["a", "b"], weight=weights).predict(table),
        shares @ y / 3,
    )
    assert searches == []
    clusters = np.arange(400) // 4
    model.fit(table, y / 3, categorical=["a", "b"], cluster=clusters)
    held_out = says(np.where(clusters[:, None] == clusters, np.inf, apart), 15, 1, ties) @ y / 3
    assert model.evaluate()["mae"].value == pytest.approx(np.abs(held_out - y / 3).mean())
    model.fit(table, y, categorical=["a", "b"], weight=weights)
    assert_allclose(model.predict_proba(table), shares @ np.eye(3)[y])


@pytest.mark.parametrize("weight", [1e-200, 1e200])
def test_the_unit_of_the_weights_changes_nothing(weight):
    X, y, new = crowded(0)
    weighted = KNN(scale="none").fit(X, y, sample_weight=np.full(len(y), weight))
    assert_allclose(weighted.predict_proba(new), KNN(scale="none").fit(X, y).predict_proba(new))


def test_equal_rows_of_unequal_weight_are_held_out_alike_in_any_order():
    (X, y, _), random = crowded(1, columns=2), np.random.default_rng(0)
    weights, order = random.lognormal(size=len(y)), random.permutation(len(y))
    first, second = (
        KNN(scale="none").fit(X[at], y[at], weight=weights[at]).evaluate()["brier"].value
        for at in (slice(None), order)
    )
    assert first == pytest.approx(second, rel=1e-9)
