"""Folds never leak, predictions are scikit-learn's, and intervals allow for the folds."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier
from statsmodels.stats.proportion import proportion_confint

import assay as library
from assay import InputError, cross_validate

DRAW = np.random.default_rng(0)
X = DRAW.normal(size=(240, 3))
Y = np.where(X[:, 0] + DRAW.normal(size=240) > 0.5, "yes", "no")
TABLE = pd.DataFrame(X, columns=list("abc")).assign(y=Y)
CUSTOMERS = np.arange(240) // 6


class Spy:
    """Predicts 1 for a row that it should never have been able to know of."""

    def __init__(self, leaks):
        self.leaks = leaks

    def fit(self, rows, target):
        self.seen = np.asarray(rows)[:, 0]

    def predict(self, rows):
        return self.leaks(np.asarray(rows)[:, 0], self.seen) * 1.0


def test_predictions_and_intervals_are_as_worked_by_hand():
    result = cross_validate(LogisticRegression(), TABLE, target="y", seed=3)
    splitter = StratifiedKFold(5, shuffle=True, random_state=3)
    theirs = cross_val_predict(LogisticRegression(), X, Y, cv=splitter, method="predict_proba")
    assert result.predictions["score_yes"].to_list() == pytest.approx(theirs[:, 1])
    right = int(((theirs[:, 1] > 0.5) == (Y == "yes")).sum())
    # Nadeau and Bengio: (1/5 + 1/4) over 1/5 is 2.25 times the variance.
    risk = 2 * NormalDist().cdf(1.5 * NormalDist().inv_cdf(0.025))
    accuracy = result["accuracy"]
    ends = proportion_confint(right, 240, risk, "wilson")
    assert (accuracy.low, accuracy.high) == pytest.approx(ends, abs=1e-3)
    assert library.evaluate(result.predictions, fold="fold")["accuracy"] == accuracy


def test_every_kind_of_table_gives_one_result(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    tables = (TABLE.set_index(TABLE.index[::-1]), pl.from_pandas(TABLE), tmp_path / "t.csv")
    results = [cross_validate(LogisticRegression(), each, target="y") for each in tables]
    results.append(cross_validate(LogisticRegression(), X.tolist(), list(Y)))
    assert len({round(each["log_loss"].value, 9) for each in results}) == 1


def test_no_cluster_or_later_row_is_fitted_on():
    target = X[:, 0]
    together = Spy(np.isin)
    assert cross_validate(together, CUSTOMERS[:, None], target).predictions["pred"].mean() > 0.9
    kept = cross_validate(together, CUSTOMERS[:, None], target, cluster=CUSTOMERS)
    assert (kept.predictions["pred"].sum(), kept.rows.clusters) == (0, 40)
    days = DRAW.integers(1, 29, 240)
    dates = [f"{day}/02/2024" for day in days]
    ahead = Spy(lambda days, seen: days <= seen.max())
    forward = cross_validate(ahead, days[:, None], target, time=dates).predictions
    assert forward["pred"].sum() == 0
    assert days[forward["row"].to_numpy() - 1].min() > days.min()


def test_a_leak_withholds_the_pass_and_copies_stay_together():
    customers = pd.DataFrame(X[CUSTOMERS] + X / 1e3, columns=list("abc"))
    table = customers.assign(customer_id=CUSTOMERS, y=CUSTOMERS * 7 % 11 % 2)
    asked = {"target": "y", "require": "accuracy>=0.7"}
    leaky = cross_validate(DecisionTreeClassifier(), table, **asked)
    assert "test-clusters-in-training" in leaky.requirements[0].withheld_by
    noise = pd.concat([TABLE.assign(y=DRAW.integers(2, size=240))] * 4)
    assert cross_validate(DecisionTreeClassifier(), noise, **asked)["accuracy"].value < 0.62


def test_a_comparison_shows_training_against_unseen():
    models = {"linear": LogisticRegression(), "tree": DecisionTreeClassifier(random_state=0)}
    result = cross_validate(models, X, Y, metric="accuracy")
    tree = result.models[1].evaluation
    assert tree.training["accuracy"].value == 1
    assert "overfitting" in [each.code for each in tree.findings]
    assert "Training against unseen" in repr(result)
    assert not hasattr(models["linear"], "coef_")
    plain = library.compare(
        result.predictions, pred=["linear_pred", "tree_pred"], metric="accuracy"
    )
    assert result.pairs[0].p_value > plain.pairs[0].p_value


def test_a_named_fold_replaces_the_doubt(assay):
    cross_validate(LogisticRegression(), X, Y).predictions.write_csv("oof.csv")
    codes = [
        [
            each["code"]
            for each in assay(f"report oof.csv --require f1>=0.3 --json {flag}").json["findings"]
        ]
        for flag in ("", "--fold fold")
    ]
    assert ["pooled-folds" in each for each in codes] == [True, False]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"estimator": LinearRegression}, "not an estimator"),
        ({"estimator": [LinearRegression(), LogisticRegression()]}, "one kind"),
        ({"target": None}, "what to predict"),
        ({"target": "z"}, "'z'"),
        ({"folds": 1}, "folds="),
        ({"folds": 500}, "too few"),
        ({"folds": ShuffleSplit(5, test_size=0.5)}, "twice"),
        ({"folds": KFold(3, shuffle=True), "cluster": CUSTOMERS}, "also predicts"),
        ({"cluster": [1, 2]}, "240 rows"),
        ({"data": TABLE.assign(y=[None, *Y[1:]])}, "row 1, column 'y' has no value"),
        ({"requires": "x"}, "not an option"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_what_is_refused(options, said):
    given = {"estimator": LogisticRegression(), "data": TABLE, "target": "y"} | options
    with pytest.raises(InputError, match=said):
        cross_validate(**given)
