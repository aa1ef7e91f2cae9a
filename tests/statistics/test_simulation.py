"""A quick, seeded part of the simulation. Limits are 3 standard errors past the promise."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import assay
from benchmarks.simulation import decisions, gates, grid, groups, named, product, samples, standard
from benchmarks.simulation.coverage import interval_trials
from benchmarks.simulation.product import ASSAY
from benchmarks.simulation.running import Rate, best_standard, excess, power_gap, rates_of
from benchmarks.simulation.worlds import Cell


def measured(world, trials):
    return rates_of(world.outcomes(trials, np.random.default_rng(0)))


def world_named(text):
    (world,) = (world for world in named.WORLDS if text in world.name)
    return world


@pytest.mark.parametrize(
    "text",
    [
        "unflagged verified",
        "Accuracy, 100 clusters of 30",
        "AUC, 50 clusters",
        "AUC 0.99",
        "MAE, 100 normal",
        "AR(1)",
        "two bars in reach",
        "20 sites",
        "Risk of 1%",
        "two bars at the limit",
    ],
)
def test_a_named_world_keeps_its_risk_and_its_power(text, monkeypatch):
    monkeypatch.setattr(gates, "ORACLE_DRAWS", 300)
    rates = measured(world_named(text), 24)
    assert not {k: r for (k, name), r in rates.items() if name == ASSAY and excess(k, r) > 3}
    # Ten points are allowed, and the rest is for so few trials.
    if text == "AR(1)":
        # No standard method keeps 5% here, which so few trials cannot show.
        assert rates["power", ASSAY].share > 0.2
    else:
        assert (power_gap(rates) or 0) >= -0.3


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        (Cell(2, 100, "plain", "near-perfect", 0.1), ("accuracy", "recall", "roc_auc", "mcc")),
        (Cell(2, 300, "weights", "ordinary", 0.1), ("specificity", "f1", "average_precision")),
        (Cell(2, 15, "clusters", "ordinary", 0.5), ("accuracy", "roc_auc", "f1_macro", "brier")),
        (Cell(0, 100, "plain", "laplace"), ("rmse", "mae", "r2", "median_ae")),
        (Cell(0, 60, "clusters", "normal"), ("rmse", "mae", "bias")),
    ],
    ids=str,
)
def test_intervals_cover_and_the_gate_holds(cell, names):
    rates = measured(grid.Study(cell, interval_trials, names), 60)
    assert not {key: rate for key, rate in rates.items() if excess(key[0], rate) > 3}
    assert max(rates["true pass", name].share for name in names) > 0.2


@pytest.mark.parametrize(
    ("trials", "names", "count"),
    [
        (decisions.threshold_trials, ("recall",), 15),
        (decisions.comparison_trials, ("f1", "roc_auc"), 30),
        (decisions.segment_trials, ("any",), 60),
    ],
)
def test_decisions_are_rarely_wrong_and_not_for_want_of_deciding(trials, names, count):
    study = grid.Study(Cell(2, 300, "clusters", "near-perfect", 0.5), trials, names)
    for (kind, _), rate in measured(study, count).items():
        assert excess(kind, rate) <= 3 if kind.startswith("false") else rate.share > 0.5


def test_sparing_unread_intervals_changes_no_result():
    sample = samples.clustered_scores(20, 10, 0.85, 0.2).draw(np.random.default_rng(0))
    options = {"threshold": 0.5, "require": ["mcc>=0.1", "roc_auc>=0.9"]}
    spared, plain = product.evaluate(sample, **options), assay.evaluate(**sample, **options)
    assert [f.code for f in spared.findings] == [f.code for f in plain.findings]
    for ours, theirs in zip(spared.requirements, plain.requirements, strict=True):
        assert (ours.verdict, ours.bound) == (theirs.verdict, theirs.bound)
    assert (spared["kappa"].low, spared["kappa"].high) == (plain["kappa"].low, plain["kappa"].high)


def test_the_standard_methods_agree_with_scipy_and_scikit_learn():
    rng = np.random.default_rng(0)
    numbers = samples.normal_errors(50).draw(rng)
    ends = stats.ttest_1samp(abs(numbers["pred"] - numbers["truth"]), 0).confidence_interval()
    assert standard.student_t("mae", numbers)[[0, -1]] == pytest.approx(ends)
    assert standard.binomial(46, 50)[[0, -1]] == pytest.approx(
        stats.binomtest(46, 50).proportion_ci()
    )
    scores = samples.binormal(20, 30, 0.8).draw(rng)
    area = metrics.roc_auc_score(scores["truth"], scores["score"])
    assert standard.estimate("roc_auc", scores) == pytest.approx(area)
    labels = samples.many_classes(5, 200, 0.8).draw(rng)
    macro = metrics.f1_score(labels["truth"], labels["pred"], average="macro")
    assert standard.estimate("f1_macro", labels) == pytest.approx(macro)


def test_a_powerful_method_that_passes_falsely_is_not_the_one_to_match():
    shares = {ASSAY: (0.02, 0.6), "rash": (0.12, 0.9), "sound": (0.06, 0.7), "timid": (0.01, 0.3)}
    rates = {
        (kind, name): Rate(share, 1000)
        for name, both in shares.items()
        for kind, share in zip(("false pass", "power"), both, strict=True)
    }
    assert best_standard(rates) == ("sound", True)
    assert power_gap(rates) == pytest.approx(-0.1)


@pytest.mark.parametrize(
    ("group", "text"),
    [("values", "Pass@5"), ("clinical", "Slope of 0.7"), ("clinical", "gap, two")],
)
def test_a_world_of_an_estimand_keeps_its_risk_and_its_power(group, text, monkeypatch):
    monkeypatch.setattr(gates, "ORACLE_DRAWS", 200)
    (world,) = (each for each in groups.group(group).WORLDS if text in each.name)
    rates = measured(world, 20)
    assert not {k: r for (k, name), r in rates.items() if name == ASSAY and excess(k, r) > 3}
    assert rates["power", ASSAY].share >= 0.4
