import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from assay import KNN, InputError
from assay.catalogue.formula import n, row_sum, total
from assay.catalogue.label_metrics import fn
from assay.catalogue.metric import ErrorLoss, LabelMetric, ProbabilityLoss
from assay.catalogue.registry import METRICS
from assay.knn.tuning.selection import tune
from tests.knn.conftest import plain

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((90, 3))
SIGNAL = X[:, 0] + RANDOM.standard_normal(90)


@pytest.mark.parametrize(
    ("metric", "theirs"),
    [
        ("f1_macro", lambda y, p: metrics.f1_score(y, p[:, 1] > 0.5, average="macro")),
        ("recall", lambda y, p: metrics.recall_score(y, p[:, 1] > 0.5)),
        ("roc_auc", lambda y, p: metrics.roc_auc_score(y, p[:, 1].round(12))),
        (None, lambda y, p: metrics.brier_score_loss(y, p[:, 1])),
        ("log_loss", metrics.log_loss),
        ("cost", lambda y, p: np.mean(np.where(y, 5, 1) * (y != (p[:, 1] > 1 / 6)))),
    ],
)
def test_the_curve_is_scikit_learns_leave_one_out(metric, theirs):
    y, cost = (SIGNAL > 0.5).astype(int), "fp=1,fn=5" if metric == "cost" else None
    model = KNN(scale="none", metric=metric, cost=cost, max_k=9).fit(X, y)
    curve = model.curve
    for vote, values in curve.values.items():
        for k in (1, 5, 9):
            shares = KNeighborsClassifier(k, weights=vote).fit(X, y).predict_proba(None)
            assert values[k - 1] == pytest.approx(theirs(y, shares))
    best = (np.max if curve.higher_is_better else np.min)(list(curve.values.values()))
    assert curve.values[model.settings.vote][model.k - 1] == pytest.approx(best)


def test_regression_is_tuned_by_rmse():
    curve = KNN(scale="none", vote="distance").fit(X, SIGNAL).curve
    held_out = [
        KNeighborsRegressor(k, weights="distance").fit(X, SIGNAL).predict(None) for k in (1, 30)
    ]
    expected = [metrics.root_mean_squared_error(SIGNAL, each) for each in held_out]
    assert_allclose(curve.values["distance"][[0, 29]], expected)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"metric": "rmse"}, SIGNAL > 0, "cannot tune this classification"),
        ({"metric": "recall"}, np.arange(90) % 3, "positive="),
        ({"metric": "cost"}, SIGNAL > 0, "cost="),
        ({"cost": "fp=1,fn=2"}, np.where(SIGNAL > 0, "cat", "dog"), "cost= needs positive="),
        ({"balance": True}, SIGNAL, "balance= is for classes"),
        ({"clean": True}, None, "clean= needs target="),
        ({"positive": "x"}, SIGNAL > 0, "not a class"),
    ],
)
def test_options_that_do_not_suit_the_target_are_refused(options, y, message):
    with pytest.raises(InputError, match=message):
        KNN(**options).fit(X, y)


def test_noise_columns_are_weighted_away():
    rows = RANDOM.standard_normal((700, 42))
    y = rows[:, 0] ** 2 + rows[:, 1] > 0.7
    model = KNN().fit(rows[:400], y[:400])
    fit = model.report(rows[400:], y[400:])
    assert {c.name for c in fit.columns if c.weight > 0.6} == {"x0", "x1"}
    assert fit.evaluation["accuracy"].value > 0.92
    assert (plain(9).fit(rows[:400], y[:400]).predict(rows[400:]) == y[400:]).mean() < 0.75
    assert sum(candidate.chosen for candidate in fit.candidates) == 1


def test_components_are_a_projection_that_the_explanation_adds_up_to():
    rows = RANDOM.standard_normal((80, 2)) @ RANDOM.standard_normal((2, 12))
    model = plain(1).fit(rows + 0.01 * RANDOM.standard_normal((80, 12)))._model
    space = model.space.with_components(model.rows.values, 0.999)
    assert space.projection.shape == (12, 2)
    points = space.points(model.rows.values)
    apart = np.linalg.norm(points - points[0], axis=1)
    assert_allclose(apart, np.linalg.norm(rows - rows[0], axis=1), atol=0.05)
    assert_allclose(
        np.linalg.norm(space.gaps(model.rows.values[0], model.rows.values), axis=1), apart
    )


def test_no_row_is_judged_by_a_model_that_saw_it(monkeypatch):
    seen = []

    def spy(schema, rows, *others):
        seen.append(set(rows.numbers.tolist()))
        return tune(schema, rows, *others)

    model = KNN(scale="none", vote="distance").fit(
        X, np.arange(90) + 0.5, cluster=np.arange(90) // 3
    )
    monkeypatch.setattr("assay.knn.training.tune", spy)
    fit = model.report()
    held_out = [set(range(1, 91)) - rows for rows in seen]
    assert sorted(row for fold in held_out for row in fold) == list(range(1, 91))
    assert all(len({(row - 1) // 3 for row in fold}) * 3 == len(fold) for fold in held_out)
    # A row that saw itself would have taken its whole vote.
    assert (fit.evaluation.scored_rows.predicted != fit.evaluation.scored_rows.actual).all()
    assert (fit.validation.method, fit.evaluation.rows.clusters) == ("nested", 30)


def test_tuning_on_pure_noise_flatters_the_curve_but_not_the_report():
    best, reported = [], []
    for seed in range(3):
        random = np.random.default_rng(seed)
        fit = KNN(metric="accuracy").fit(random.random((120, 9)), np.arange(120) % 2).report()
        best.append(max(candidate.value for candidate in fit.candidates))
        reported.append(fit.evaluation["accuracy"].value)
    assert np.mean(reported) < 0.55
    assert np.mean(best) > np.mean(reported) + 0.04


def test_repeat_visits_flatter_unless_they_are_a_cluster():
    patient = np.repeat(np.arange(60), 4)
    rows = RANDOM.random((60, 4))[patient] + RANDOM.random((240, 4)) / 1000
    assert plain(1).fit(rows, patient % 2).evaluate()["accuracy"].value == 1
    assert plain(1).fit(rows, patient % 2, cluster=patient).evaluate()["accuracy"].value < 0.7
    assert (
        KNN(scale="none").fit(rows, patient % 2, cluster=patient).curve.values["uniform"][0] < 0.7
    )


def test_balancing_lets_a_rare_class_win():
    rows = RANDOM.standard_normal((1000, 1))
    y = np.arange(1000) < 50
    rows[y] += 1.5
    recalls = [
        plain(25, balance=on).fit(rows, y).evaluate()["recall"].value for on in (False, True)
    ]
    assert recalls[0] < 0.3 < 0.55 < recalls[1]


def test_two_rows_can_be_tuned_and_reported():
    model = KNN().fit([[0], [1]], ["a", "b"])
    assert (model.k, model.evaluate()["accuracy"].value) == (1, 0)


def test_subgroups_and_requirements_reach_the_report(penguins):
    model = plain(3, scale="standard").fit(penguins, "species", ignore="sex")
    for test in (None, penguins):
        fit = model.report(test, by="island", require="accuracy[sex=male]>=0.5")
        supports = {(one.column, one.value): one.support for one in fit.evaluation.slices}
        assert (supports["island", "Dream"], supports["sex", "male"]) == (124, 168)
        # Its own training rows prove nothing.
        assert fit.verdict == ("pass" if test is None else "unproven")


def test_a_class_seen_only_in_the_test_rows_counts_as_missed():
    fit = plain(1).fit([[0], [5]], ["a", "b"]).report([[0], [5], [6]], ["a", "b", "c"])
    assert fit.evaluation["accuracy"].value == pytest.approx(2 / 3)
    assert {"unseen-class", "test-rows-in-training"} <= {one.code for one in fit.findings}


def test_regions_are_in_the_columns_own_units():
    table = {"x": [0, 0, 100, 100], "z": [0, 1, 0, 1], "y": ["l", "l", "r", "r"]}
    regions = plain(1, scale="range").fit(table, "y").report().regions
    assert (regions.columns, regions.labels) == (("x", "z"), ("l", "r"))
    assert (regions.predicted == (regions.x > 50)).all()


def test_a_cluster_on_both_sides_of_the_split_gets_a_warning():
    train = {"x": [0, 1, 5, 6], "y": list("aabb"), "patient": [1, 1, 2, 3]}
    model = plain(1).fit(train, "y", cluster="patient")
    for patients, shared in (([2, 9], True), ([8, 9], False)):
        fit = model.report({"x": [2, 7], "y": ["a", "b"], "patient": patients})
        assert ("test-clusters-in-training" in [one.code for one in fit.findings]) == shared


def test_prices_move_the_decision_but_not_the_probabilities(tmp_path):
    plain(4, cost="fp=1,fn=4", positive="ILL").fit(range(5), ["ill", *["ok"] * 4]).save(
        tmp_path / "m"
    )
    model = KNN.load(tmp_path / "m")
    assert model.predict([[0], [4]]).tolist() == ["ill", "ok"]
    assert model.predict_proba([[0]]).tolist() == [[0.25, 0.75]]
    assert "'ill' wins with over 20.0%" in model.explain([0]).narration[3]


def test_a_newly_declared_metric_of_any_kind_can_tune(monkeypatch):
    told = {"answers": "", "use_when": ""}
    cubes = row_sum("cubes", "", lambda rows: rows.size**3)
    doubts = row_sum("doubts", "", lambda rows: 1 - rows.of_truth)
    for metric in (
        ErrorLoss("cubic", "Cubic", formula=cubes / n, **told),
        ProbabilityLoss("doubt", "Doubt", formula=doubts / n, **told),
        LabelMetric("misses", "Misses", formula=total(fn), better="lower", **told),
    ):
        monkeypatch.setitem(METRICS, metric.name, metric)

    def curve(metric, y):
        model = plain("auto", max_k=2, metric=metric, ties="first")
        return model.fit([[0], [1], [3], [7]], y).curve.values["uniform"]

    # The two nearest to rows 0, 1, 2 and 3 are rows (1, 2), (0, 2), (1, 0) and (2, 1).
    assert curve("cubic", [0.5, 2.5, 4.5, 6.5]).tolist() == [8, 3 * 27 / 4]
    assert curve("doubt", list("aabb")).tolist() == [1 / 4, (0.5 + 0.5 + 1 + 0.5) / 4]
    assert curve("misses", list("aabb")).tolist() == [1, 2]


def test_a_report_gives_one_k_and_marks_those_found_on_a_sample(monkeypatch, tmp_path):
    monkeypatch.setattr("assay.knn.tuning.selection._TRIAL_ROWS", 60)
    X = np.random.default_rng(0).normal(size=(240, 2))
    y = X[:, 0] + np.random.default_rng(1).normal(size=240)
    fit = KNN().fit(X[:200], y[:200]).report(X[200:], y[200:])
    assert [(one.k, one.chosen) for one in fit.candidates if not one.sample] == [
        (fit.settings.k, True)
    ]
    fit.save(tmp_path / "fit.html")
    assert "Tried among 60 of the rows" in (tmp_path / "fit.html").read_text()
