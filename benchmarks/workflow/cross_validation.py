"""Two copies of a learner each see one of two equally useful halves of the columns."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_absolute_error, roc_auc_score

import assay

PAGE, TRIALS = "cross-validation.md", 200
HEAD = ("Learner", "Covered", "False winners", "Pooled: covered", "Pooled: false winners")
_HALF, _FRESH = 8, 20_000
_FOREST = {"n_estimators": 15, "min_samples_leaf": 2}


class Half(BaseEstimator):
    def __init__(self, learner, start):
        self.learner, self.start = learner, start

    def fit(self, rows, target):
        self.learner.fit(self._own(rows), target)
        if hasattr(self.learner, "classes_"):
            self.classes_ = self.learner.classes_
        return self

    def predict(self, rows):
        return self.learner.predict(self._own(rows))

    def predict_proba(self, rows):
        return self.learner.predict_proba(self._own(rows))

    def _own(self, rows):
        return rows[:, self.start : self.start + _HALF]


def _draw(rng, rows, classes):
    columns = rng.normal(size=(rows, 2 * _HALF))
    halves = (columns[:, at] + 0.6 * columns[:, at + 1] for at in (0, _HALF))
    target = sum(halves) + rng.normal(size=rows)
    return columns, target > 0 if classes else target


def _world(learner, rows, classes):
    metric, column = ("roc_auc", "score") if classes else ("mae", "pred")

    def trial(rng, fresh):
        seeds = rng.integers(2**31, size=2).tolist()
        models = {n: Half(learner(s), at) for n, s, at in zip("ab", seeds, (0, _HALF), strict=True)}
        table = _draw(rng, rows, classes)
        ours = assay.cross_validate(models, *table, metric=metric)
        said = {name: f"{name}_score_True" if classes else f"{name}_pred" for name in models}
        bare = ours.predictions.select("truth", **said)
        pooled = assay.compare(bare, truth="truth", metric=metric, **{column: list(said)})
        final = models["a"].fit(*table)
        if classes:
            true = roc_auc_score(fresh[1], final.predict_proba(fresh[0])[:, 1])
        else:
            true = mean_absolute_error(fresh[1], final.predict(fresh[0]))
        return [
            outcome
            for each in (ours, pooled)
            for outcome in (each[metric].low <= true <= each[metric].high, bool(each.winner))
        ]

    def run(rng, trials):
        fresh = _draw(rng, _FRESH, classes)
        return np.mean([trial(rng, fresh) for _ in range(trials)], axis=0).tolist()

    return run


_LEARNERS = {
    "Logistic regression, AUC": (lambda _: LogisticRegression(), True),
    "Forest, AUC": (lambda seed: RandomForestClassifier(**_FOREST, random_state=seed), True),
    "Linear regression, MAE": (lambda _: LinearRegression(), False),
    "Forest, MAE": (
        lambda seed: RandomForestRegressor(**_FOREST, max_features=3, random_state=seed),
        False,
    ),
}
WORLDS = {
    f"{name}, {rows:,} rows": _world(learner, rows, classes)
    for name, (learner, classes) in _LEARNERS.items()
    for rows in ((100, 1000) if classes else (100,))
}
