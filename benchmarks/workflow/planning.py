"""Each plan's size is put to `evaluate` or `compare`, on rows that are drawn here afresh."""

import numpy as np
from scipy import special

import assay

PAGE, TRIALS = "planning.md", 1000
HEAD = ("Plan", "Rows", "Stated", "Reached")


def _world(draw, judge=assay.evaluate, **asked):
    def run(rng, trials):
        plan = assay.plan(**asked)
        verdicts = [
            judge(**draw(rng, plan), require=asked["require"]).verdict for _ in range(trials)
        ]
        return f"{plan.rows:,}", plan.power, verdicts.count("pass") / trials

    return run


def _labels(truth, rng, recall=0.95, specificity=0.95):
    right = rng.random(len(truth)) < np.where(truth, recall, specificity)
    return {"truth": truth, "pred": truth == right}


def _scores(rng, plan):
    truth = rng.random(plan.rows) < 0.2
    return {
        "truth": truth,
        "score": rng.normal(size=plan.rows) + truth * 2**0.5 * special.ndtri(0.85),
    }


def _errors(errors, rng):
    truth = rng.normal(500, 200, len(errors))
    return {"truth": truth, "pred": truth + errors}


def _clustered(rng, plan):
    """Beta-binomial: each cluster has its own accuracy, with a mean of 0.9 and an ICC of 0.1."""
    own = np.repeat(rng.beta(8.1, 0.9, plan.clusters), 20)
    rows = _labels(rng.random(plan.rows) < 0.5, rng, own, own)
    return rows | {"cluster": np.arange(plan.rows) // 20}


def _paired(rng, plan):
    truth = rng.random(plan.rows) < 0.5
    # Both right, the first alone, the second alone, neither.
    cell = rng.choice(4, plan.rows, p=[0.85, 0.05, 0.03, 0.07])
    pred = {"new": truth == (cell < 2), "old": truth == (cell % 2 == 0)}
    return {"truth": truth, "pred": pred, "metric": "accuracy"}


_RECALL = {"require": "recall>=0.9", "expect": "recall=0.95", "prevalence": 0.05}
WORLDS = {
    "Recall 0.95 against 0.9, base rate 5%": _world(
        lambda rng, plan: _labels(rng.random(plan.rows) < 0.05, rng), **_RECALL
    ),
    "The same, labelling until there are the planned cases": _world(
        lambda rng, plan: _labels(np.arange(plan.rows) < plan.cases, rng), **_RECALL
    ),
    "Recall 0.9 against 0.8 and precision 0.69 against 0.6, power 0.9": _world(
        lambda rng, plan: _labels(rng.random(plan.rows) < 0.2, rng, 0.9, 0.9),
        require=["recall>=0.8", "precision>=0.6"],
        expect={"recall": 0.9, "precision": 9 / 13},
        prevalence=0.2,
        power=0.9,
    ),
    "AUC 0.85 against 0.8, base rate 20%": _world(
        _scores, require="roc_auc>=0.8", expect="roc_auc=0.85", prevalence=0.2
    ),
    "MAE 45 against 50, normal errors": _world(
        lambda rng, plan: _errors(rng.normal(0, 45 * (np.pi / 2) ** 0.5, plan.rows), rng),
        require="mae<=50",
        expect="mae=45",
    ),
    "The same with Laplace errors, and their RMSE expected too": _world(
        lambda rng, plan: _errors(rng.laplace(0, 45, plan.rows), rng),
        require="mae<=50",
        expect="mae=45,rmse=63.6",
    ),
    "Accuracy 0.9 against 0.85, clusters of 20, ICC 0.1": _world(
        _clustered, require="accuracy>=0.85", expect="accuracy=0.9", cluster_size=20, icc=0.1
    ),
    "Accuracy 0.9 beats 0.88, where the two disagree on 8%": _world(
        _paired,
        assay.compare,
        require="difference>0",
        expect="accuracy=0.9,difference=0.02,disagreement=0.08",
    ),
}
