import numpy as np
import pytest
from scipy import stats

import assay


def disagreeing(only_a, only_b, both=100):
    truth = np.arange(only_a + only_b + both) % 2
    a, b = truth.copy(), truth.copy()
    b[:only_a] ^= 1
    a[only_a : only_a + only_b] ^= 1
    return {"truth": truth, "pred": {"a": a, "b": b}}


@pytest.mark.parametrize(
    ("only_a", "only_b", "winner"),
    [(15, 3, "a"), (3, 15, "b"), (5, 0, None), (6, 0, "a"), (9, 7, None)],
)
def test_accuracy_gets_exact_mcnemar(only_a, only_b, winner):
    (pair,) = assay.compare(**disagreeing(only_a, only_b), metric="accuracy").pairs
    assert pair.p_value == pytest.approx(stats.binomtest(only_a, only_a + only_b).pvalue)
    assert pair.difference.value == pytest.approx((only_a - only_b) / (only_a + only_b + 100))
    assert (pair.test, pair.winner) == ("exact mcnemar", winner)


def test_identical_models_are_not_proven_equal_by_few_rows():
    few = assay.compare(**disagreeing(0, 0, 30), require="difference>=-0.01")
    many = assay.compare(**disagreeing(0, 0, 3000), require="difference>=-0.01")
    assert few.pairs[0].p_value == 1
    assert few.pairs[0].difference.low < 0 < few.pairs[0].difference.high
    assert (few.verdict, many.verdict) == ("unproven", "pass")
    assert assay.compare(**disagreeing(0, 40), require="difference>=-0.01").verdict == "fail"


def test_errors_get_a_permutation_test_and_holm():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=14)
    pred = {name: truth + rng.normal(0, sd, 14) for name, sd in (("a", 1), ("b", 1.5), ("c", 4))}
    losses = {name: np.abs(values - truth) for name, values in pred.items()}
    result = assay.compare(truth=truth, pred=pred, metric="mae")
    exact = [
        stats.permutation_test(
            [losses[pair.a] - losses[pair.b]],
            np.mean,
            permutation_type="samples",
            n_resamples=np.inf,
        ).pvalue
        for pair in result.pairs
    ]
    order = np.argsort(exact)
    expected = np.maximum.accumulate(np.sort(exact) * [3, 2, 1]).clip(max=1)
    np.testing.assert_allclose(
        [result.pairs[place].p_value for place in order], expected, atol=0.012
    )


def test_repeating_rows_within_clusters_adds_no_evidence():
    rows = disagreeing(4, 1, 20)
    repeated = {"truth": np.repeat(rows["truth"], 10)}
    repeated["pred"] = {name: np.repeat(pred, 10) for name, pred in rows["pred"].items()}
    assert assay.compare(**repeated).winner == "a"
    clustered = assay.compare(**repeated, cluster=np.arange(250) // 10)
    assert clustered.pairs[0].p_value == pytest.approx(stats.binomtest(4, 5).pvalue)


def test_asah_as_published(shared_data):
    result = assay.compare(
        shared_data / "asah.csv",
        truth="outcome",
        score=["wfns", "s100b"],
        positive="Poor",
        metric="roc_auc",
    )
    auc, (pair,) = result.models[0].evaluation["roc_auc"], result.pairs
    assert (auc.value, auc.standard_error**2) == pytest.approx(
        (0.823678861788618, 0.00146991470882363), rel=1e-12
    )
    assert (pair.statistic, pair.p_value) == pytest.approx(
        (2.20898359144091, 0.0271757822291882), rel=1e-12
    )
    assert result.winner == "wfns"


def test_default_models_differ_in_ranking_and_not_in_cost(shared_data):
    files = [shared_data / f"default_model_{name}.csv" for name in "ab"]
    joined = {"truth_file": shared_data / "default_truth.csv", "id": "id"}
    assert assay.compare(files, **joined, metric="average_precision").pairs[0].difference.value > 0
    by_cost = assay.compare(files, **joined, cost="fp=5,fn=100", threshold=5 / 105)
    assert [model.evaluation["cost_total"].value for model in by_cost.models] == [3875, 3895]
    assert (by_cost.metric, by_cost.winner) == ("cost", None)


def test_five_models_in_one_file(shared_data):
    result = assay.compare(shared_data / "wild" / "five_models_wide.csv")
    best = min(result.models, key=lambda model: model.evaluation["rmse"].value)
    assert (best.name, round(best.evaluation["rmse"].value, 3)) == ("Decision Tree", 11.756)
    assert len(result.pairs) == len(result.to_frame()) == 10


def test_opposite_biases_of_one_size_have_no_winner():
    truth, noise = np.random.default_rng(0).normal(size=(2, 500))
    noise -= noise.mean()
    pred = {"high": truth + noise + 1, "low": truth + noise - 1.01, "fair": truth - noise}
    winners = [pair.winner for pair in assay.compare(truth=truth, pred=pred, metric="bias").pairs]
    assert winners == [None, "fair", "fair"]


def test_the_base_rate_can_change_the_winner():
    truth = np.arange(2000) % 2
    eager, shy = truth | (np.arange(2000) % 10 == 0), truth & (np.arange(2000) % 10 != 1)
    rows = {"truth": truth, "pred": {"eager": eager, "shy": shy}, "cost": "fp=1,fn=5"}
    assert assay.compare(**rows).winner == "eager"
    rare = assay.compare(**rows, prevalence=0.01)
    assert rare.winner == "shy"
    assert rare.pairs[0].difference.value == pytest.approx(0.99 * 0.2 - 0.01 * 0.2 * 5)
