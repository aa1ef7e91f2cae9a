"""Calibrated probabilities, intervals and sets, in worlds where the truth is known."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier

from assay import KNN, InputError
from assay.cli import main
from assay.knn.voting.calibration import VoteCalibration
from assay.knn.voting.conformal import Conformal


def rare(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    chances = expit(1.5 * X[:, 0] - 3.5)
    return X, (random.random(rows) < chances).astype(int), chances


def fanning(rows, seed):
    """The noise is ten times as large on the right as on the left."""
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, rows)
    return x[:, None], x + random.normal(size=rows) * np.where(x > 0, 1, 0.1)


def test_default_probabilities_beat_the_base_rate_and_rule_no_rare_case_out():
    (X, y, _), (new, truth, chances) = rare(1000, 0), rare(2000, 1)
    model = KNN().fit(X, y)
    ours = model.predict_proba(new)[:, 1]
    best, base = log_loss(truth, chances), log_loss(truth, np.full(2000, y.mean()))
    assert log_loss(truth, ours) < (best + base) / 2
    assert ours.min() > 0
    assert ours.mean() == pytest.approx(truth.mean(), abs=0.02)
    assert (model.curve.metric, model.settings.calibrated) == ("brier", True)


@pytest.mark.parametrize("vote", ["uniform", "distance"])
def test_a_named_vote_keeps_its_plain_shares(vote):
    (X, y, _), new = rare(200, 0), rare(50, 1)[0]
    model = KNN(scale="none", vote=vote, ties="first").fit(X, y)
    theirs = KNeighborsClassifier(model.k, weights=vote).fit(X, y)
    assert_allclose(model.predict_proba(new), theirs.predict_proba(new))


def test_calibration_finds_the_power_that_undoes_an_overconfident_vote():
    random = np.random.default_rng(0)
    logits = random.normal(size=(4000, 3))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    shares = softmax(2 * logits, axis=1)
    calibration = VoteCalibration.of(shares, truth, np.ones(4000))
    assert np.abs(calibration(shares) - softmax(logits, axis=1)).mean() < 0.015


def test_intervals_cover_widen_with_disagreement_and_beat_a_constant_width():
    model, (new, truth) = KNN().fit(*fanning(1000, 0)), fanning(3000, 1)
    low, high = model.predict_interval(new, level=0.9)
    covered, widths, noisy = (low <= truth) & (truth <= high), high - low, new[:, 0] > 0
    assert 0.88 <= covered.mean() <= 0.93
    # A constant width would cover 80% of these.
    assert covered[noisy].mean() > 0.83
    assert widths[noisy].mean() > 4 * widths[~noisy].mean()
    assert widths.mean() < 2 * np.quantile(np.abs(truth - model.predict(new)), covered.mean())


@pytest.mark.parametrize(
    "options", [{"scale": "standard"}, {"k": 25, "scale": "none", "vote": "distance"}]
)
def test_sets_cover_and_list_the_likeliest_class_first(options):
    random = np.random.default_rng(1)
    X = random.normal(size=(4000, 3))
    y = np.array(list("abc"))[(2 * X + random.gumbel(size=X.shape)).argmax(axis=1)]
    model = KNN(**options).fit(X[:1000], y[:1000])
    sets = model.predict_set(X[1000:], level=0.9)
    likeliest = model.predict_proba(X[1000:]).argmax(axis=1)
    assert 0.88 <= np.mean([own in each for own, each in zip(y[1000:], sets, strict=True)]) <= 0.93
    assert [each[0] for each in sets] == [model.labels[at] for at in likeliest]
    assert {len(each) for each in sets} == {1, 2, 3}


def test_the_limit_is_the_textbooks_order_statistic():
    # Of 19 scores, level 0.9 takes the ceil(0.9 x 20) = 18th, and 0.95 the last.
    scores = Conformal(np.arange(1.0, 20), np.ones(19), cushion=1)
    assert [scores.half_widths(np.zeros(1), level)[0] for level in (0.9, 0.91, 0.95)] == [
        18,
        19,
        19,
    ]
    with pytest.raises(InputError, match="at least 24 held-out rows"):
        scores.half_widths(np.zeros(1), 0.96)


def test_the_commands_intervals_are_pythons_and_a_report_judges_them(tmp_path, capsys):
    X, y = fanning(300, 0)
    rows, saved, out = (str(tmp_path / name) for name in ("rows.csv", "m.knn", "out.csv"))
    pl.DataFrame({"x": X[:, 0], "y": y}).write_csv(rows)
    model = KNN().fit(rows, "y")
    model.save(saved)
    assert main(["knn", "predict", saved, rows, "--level", "0.8", "-o", out]) == 0
    written = pl.read_csv(out)
    assert_allclose(written["lower", "upper"].to_numpy().T, model.predict_interval(rows, 0.8))
    assert main(["report", out, "--level", "0.8"]) == 0
    assert "Coverage" in capsys.readouterr().out


def test_intervals_and_sets_point_to_each_other():
    with pytest.raises(InputError, match="predict_interval"):
        KNN().fit(*fanning(50, 0)).predict_set([[0.0]])
    with pytest.raises(InputError, match="predict_set"):
        KNN().fit(*rare(50, 0)[:2]).predict_interval([[0.0] * 3])


def test_a_few_heavy_rows_vouch_for_no_more_than_a_few_rows():
    # Kish's effective size is 5.095^2 / 5.000095, or about 5.
    scores = Conformal(np.arange(100.0), np.repeat([0.001, 1], [95, 5]), cushion=1)
    assert scores.half_widths(np.zeros(1), 0.8)[0] == 99
    with pytest.raises(InputError, match="count as 5\\."):
        scores.half_widths(np.zeros(1), 0.9)


def test_few_clusters_cannot_vouch_for_a_new_one():
    X, y = fanning(100, 0)
    model = KNN(3, scale="none", vote="uniform").fit(X, y, cluster=np.arange(100) % 5)
    model.predict_interval(X[:1], 0.8)
    with pytest.warns(UserWarning, match="5 clusters, and it takes 9"):
        model.predict_interval(X[:1], 0.9)
