"""The learned distance: its loss, when it is chosen, and that it stays a vote of real rows."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from assay import KNN, InputError
from assay.knn.learning.basis import Basis
from assay.knn.learning.descent import Descent
from assay.knn.learning.examples import Examples
from assay.knn.tuning.selection import tune
from assay.options.knn import Method
from tests.knn.conftest import plain
from tests.knn.test_explain_arithmetic import check


def mixed(rows, seed=0, classes=False):
    """A bend in one number, a gap between two, and two of eight categories decide the target."""
    random = np.random.default_rng(seed)
    table = {f"x{at}": random.normal(size=rows).round(2) for at in range(6)}
    kind = random.integers(8, size=rows)
    signal = 3 * np.abs(table["x0"]) + 4 * (kind < 2) + table["x2"] - table["x3"]
    y = signal + random.normal(size=rows) / 2
    table["x1"][random.random(rows) < 0.1] = np.nan
    table["kind"] = np.array(list("abcdefgh"))[kind]
    return pl.DataFrame(table | {"y": np.where(y > 3, "high", "low") if classes else y}), signal


@pytest.fixture(scope="module")
def numbers():
    return KNN().fit(mixed(410)[0], "y")


@pytest.mark.parametrize("classes", [False, True])
def test_the_kernels_slope_is_that_of_the_loss_written_plainly(classes):
    random = np.random.default_rng(1)
    table, weights = mixed(44, classes=classes)[0], random.uniform(0.5, 2, 44)
    model = plain(1).fit(table, "y", cluster=np.arange(44) // 2, weight=weights)._model
    basis = Basis.of(model.space, model.rows.values)
    examples, held_out = Examples.of(basis, model.rows, model.rule), np.arange(44) >= 38
    targets, weights = examples.targets.astype(float), weights / weights.mean()

    def total_loss(matrix, asked, voters):
        points = basis.space(matrix).points(model.rows.values)
        distances = np.linalg.norm(points[asked, None] - points[voters], axis=-1)
        distances[asked[:, None] // 2 == voters // 2] = np.inf
        says = softmax(np.log(weights[voters]) - distances, axis=1)
        if not classes:
            return np.square(says @ targets[voters] - targets[asked]) @ weights[asked]
        support = (says * (targets[asked, None] == targets[voters])).sum(axis=1)
        return -np.log((support + 0.01) / 1.01) @ weights[asked]

    descent, among = Descent(examples, held_out, random), np.arange(38)
    start = descent.matrix.astype(float)
    expected = total_loss(start, np.arange(38, 44), among)
    assert descent.advance_to(0)[1] == pytest.approx(expected, rel=1e-3)
    descent.advance_to(1)
    seen = start * descent._adam.kept[:, None]
    for step in 1e-5 * random.normal(size=(4, *start.shape)):
        change = total_loss(seen + step, among, among) - total_loss(seen - step, among, among)
        assert 2 * (descent._adam.slopes * step).sum() == pytest.approx(change, rel=0.01, abs=1e-7)


def test_auto_learns_where_that_wins_and_lets_k_past_30(numbers):
    test, signal = mixed(500, seed=1)
    usual = KNN(scale="standard").fit(mixed(410)[0], "y")
    ours, theirs = (np.mean((model.predict(test) - signal) ** 2) for model in (numbers, usual))
    assert (numbers.settings.scale, numbers.settings.vote) == ("learned", "kernel")
    assert ours < theirs / 4
    assert max(numbers.curve.ks) > 100


def test_folds_too_small_for_auto_to_learn_still_try_what_the_whole_table_does(monkeypatch):
    tried = []

    def spy(schema, rows, options, resources, learns):
        tried.append((len(rows), learns))
        quick = Method(k=3, vote="uniform", scale="none")
        predictor, tuning, fit = tune(schema, rows, quick, resources, False)
        return predictor, replace(tuning, learns=learns), fit

    monkeypatch.setattr("assay.knn.training.tune", spy)
    KNN().fit(mixed(410)[0], "y").report()
    assert set(tried) == {(410, True), (369, True)}


@pytest.mark.parametrize("balance", [False, True])
def test_a_rare_class_is_drawn_more_often(balance):
    y = np.arange(2000) % 25 == 0
    model = plain(1, balance=balance).fit(np.arange(2000)[:, None] / 7, y)._model
    examples = Examples.of(Basis.of(model.space, model.rows.values), model.rows, model.rule)
    drawn = examples.drawn(np.ones(2000, bool))
    assert set(drawn) == set(range(2000))
    assert (y[drawn].mean(), y[drawn[:300]].mean()) == pytest.approx((0.2, 0.2), abs=0.01)
    share = np.average(y[drawn], weights=examples.weights[drawn])
    assert share == pytest.approx(0.5 if balance else 0.2, abs=0.01)


def test_auto_keeps_a_plain_distance_for_pixels_and_tiny_tables(penguins):
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    pixels = KNN().fit(X[:450], y[:450])
    assert "learned" in pixels._fitted.tuning.candidates[-1].description
    assert pixels.settings.scale != "learned"
    assert KNN().fit(penguins, "species").settings.scale != "learned"


def test_no_order_name_or_thread_count_changes_what_is_learnt():
    table, test = mixed(150, classes=True)[0], mixed(40, seed=1)[0].drop("y")
    renamed = table.with_columns(pl.col("y").replace({"high": "z", "low": "a"}))
    shuffled = renamed.sample(fraction=1, shuffle=True, seed=1).select(table.columns[::-1])
    first, again = (KNN(scale="learned", threads=n).fit(table, "y") for n in (1, 3))
    assert_array_equal(first.predict_proba(test), again.predict_proba(test))
    other = KNN(scale="learned").fit(shuffled, "y")
    assert_allclose(other.predict_proba(test)[:, ::-1], first.predict_proba(test), atol=1e-9)


def test_a_folds_own_targets_do_not_reach_what_is_reported_of_it():
    table, clusters = mixed(90)[0], np.arange(90) % 6

    def reported(y):
        model = KNN(scale="learned").fit(table.drop("y"), y, cluster=clusters)
        return model._fitted.held_out.outputs[0]

    y = table["y"].to_numpy()
    before, after = reported(y), reported(np.where(clusters == 0, -y, y))
    assert_array_equal(after[clusters == 0], before[clusters == 0])
    assert (after != before).any()


def test_learning_from_pure_noise_flatters_neither_the_curve_nor_the_intervals():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1200, 30)), random.normal(size=1200)
    model = KNN(scale="learned").fit(X[:200], y[:200])
    assert model.curve.values["kernel"].min() > 0.95 * y[:200].std()
    low, high = model.predict_interval(X[200:])
    assert np.mean((low <= y[200:]) & (y[200:] <= high)) > 0.85


def test_a_prediction_is_the_kernel_vote_of_the_listed_rows(numbers):
    test, y = mixed(20, seed=2)[0], mixed(410)[0]["y"].to_numpy()
    distances, rows = numbers.neighbors(test)
    assert_allclose(numbers.predict(test), (softmax(-distances, axis=1) * y[rows]).sum(axis=1))


@pytest.mark.parametrize("changes", [{}, {"x0": 1e6, "x1": None, "kind": "new"}])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_columns_terms_add_up_to_the_distance_in_the_users_own_values(
    numbers, changes, tmp_path
):
    table = mixed(410)[0].drop("y").fill_nan(None)
    row = mixed(1, seed=3)[0].drop("y").fill_nan(0).row(0, named=True) | changes
    why = numbers.explain(row)
    check(why, tmp_path)
    assert ("beyond-range" in [one.code for one in why.findings]) == bool(changes)
    worked, nearest = why.worked, table.row(why.neighbors[0].row - 1, named=True)
    assert sum(term.term for term in worked.terms) == pytest.approx(worked.distance**2)
    assert sum(term.share for term in worked.terms) == pytest.approx(1)
    assert worked.distance == pytest.approx(numbers.neighbors(row, k=1).distances[0, 0])
    assert {term.column: (term.query, term.neighbor) for term in worked.terms} == {
        name: (row[name], nearest[name]) for name in row
    }
    assert any("average" in each.message for each in why.findings) == bool(changes)
    assert why.influences[0].column == "x0"


def test_a_learned_model_is_saved_whole_and_takes_new_rows(numbers, tmp_path):
    test = mixed(30, seed=4)[0]
    numbers.save(tmp_path / "m.knn")
    loaded = KNN.load(tmp_path / "m.knn", memory=0.05)
    assert_array_equal(loaded.predict_interval(test), numbers.predict_interval(test))
    assert_array_equal(loaded.add(test).neighbors(test, k=1).distances, 0)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ({"name": [f"n{at}" for at in range(40)]}, np.arange(40) % 2),
        ({"x": np.arange(40) * 1e300}, np.arange(40) * 1e150 + 0.5),
        ({"x": np.arange(40) % 2 + 0.5}, np.arange(40) % 2 + 0.25),
        ({"x": np.arange(40) + 0.5}, np.arange(40) == 0),
    ],
    ids=["nothing to learn from", "huge numbers", "no error", "one case"],
)
def test_degenerate_tables_are_still_predicted(X, y):
    model = KNN(scale="learned").fit(X, y, keep=list(X))
    assert np.isfinite(model.predict_proba(X) if model.labels else model.predict(X)).all()


@pytest.mark.parametrize(
    ("rows", "keywords", "message"),
    [
        (20, {"target": "y"}, "at least 30 rows"),
        (60, {"target": "y", "cluster": np.arange(60) % 3}, "at least 5 clusters"),
        (60, {}, "needs target"),
    ],
)
def test_too_little_to_learn_from_is_refused(rows, keywords, message):
    with pytest.raises(InputError, match=message):
        KNN(scale="learned").fit(mixed(rows)[0], **keywords)
