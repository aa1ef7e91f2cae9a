"""One-sided bounds, against SciPy, published values and the binomial itself."""

import numpy as np
import pytest
from scipy import stats

from assay.statistics import bounds
from assay.statistics.bounds import Tail, both_tails
from assay.statistics.evidence import jackknife


def interval(bound, hits, trials, confidence=0.95):
    with np.errstate(all="ignore"):
        return [bound(hits / trials, trials, tail) for tail in both_tails(confidence)]


@pytest.mark.parametrize(
    ("hits", "trials", "wilson", "exact"),
    [
        (81, 263, (0.2553, 0.3662), (0.2527, 0.3676)),
        (15, 148, (0.0624, 0.1605), (0.0578, 0.1617)),
        (0, 20, (0, 0.1611), (0, 0.1684)),
    ],
)
def test_newcombes_examples(hits, trials, wilson, exact):
    """Statistics in Medicine 17 (1998), 857-872, table II."""
    assert interval(bounds.wilson, hits, trials) == pytest.approx(wilson, abs=5e-5)
    assert interval(bounds.clopper_pearson, hits, trials) == pytest.approx(exact, abs=5e-5)


@pytest.mark.parametrize("confidence", [0.8, 0.99])
@pytest.mark.parametrize("trials", [1, 12, 70])
def test_every_count_against_scipy(trials, confidence):
    for hits in range(trials + 1):
        test = stats.binomtest(hits, trials)
        exact = interval(bounds.clopper_pearson, hits, trials, confidence)
        assert exact == pytest.approx(test.proportion_ci(confidence), abs=1e-9)
        low, high = interval(bounds.modified_wilson, hits, trials, confidence)
        plain = test.proportion_ci(confidence, "wilson")
        assert interval(bounds.wilson, hits, trials, confidence) == pytest.approx(plain, abs=1e-9)
        assert low <= plain.low + 1e-12
        assert high >= plain.high - 1e-12
        if 3 < hits < trials - 3 and confidence < 0.99:
            assert (low, high) == pytest.approx(plain)


def test_wilsons_bound_is_poissons_at_a_count_of_one():
    """Brown, Cai and DasGupta (2001), section 4.1.1."""
    assert interval(bounds.modified_wilson, 1, 100)[0] == pytest.approx(
        -np.log(0.95) / 100, rel=1e-3
    )


@pytest.mark.parametrize("trials", [10, 50, 200])
def test_exact_coverage(trials):
    hits, shares = np.arange(trials + 1), np.linspace(0.001, 0.999, 400)[:, None]

    def coverage(bound):
        low, high = interval(bound, hits, trials)
        return (stats.binom.pmf(hits, trials, shares) * (low <= shares) * (shares <= high)).sum(1)

    assert coverage(bounds.clopper_pearson).min() >= 0.95
    assert coverage(bounds.modified_wilson).min() >= 0.91
    assert 0.945 < coverage(bounds.modified_wilson).mean() < 0.97


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("hits", [1, 17, 39])
def test_a_whole_phantom_makes_the_beta_bound_clopper_and_pearsons(hits, side):
    share, tail = hits / 40, Tail(side, 0.05, gate=True)
    found = bounds.beta_bound(share, share * (1 - share) / 41, 40, tail)
    exact = stats.binomtest(hits, 40).proportion_ci(0.9)
    assert found == pytest.approx(exact.low if side < 0 else exact.high)


def test_on_many_rows_the_margin_is_students_with_terms_for_skew_on_the_skewed_side_alone():
    values, rows = np.random.default_rng(0).beta(1, 3, size=4000), 4000
    pulls = (values - values.mean()) / np.sqrt(rows * (rows - 1))
    low, high = (
        bounds.SkewedSpread.of(pulls * tail.side, rows - 1).margin(tail) / stats.sem(values)
        for tail in both_tails(0.95)
    )
    assert low == pytest.approx(stats.t.ppf(0.975, rows - 1), abs=1e-4)
    skew = stats.skew(values) / np.sqrt(rows)
    johnson = skew * (2 * stats.norm.ppf(0.975) ** 2 + 1) / 6
    assert high - low == pytest.approx(johnson + skew, abs=1e-4)


def test_the_phantom_fades_as_more_units_show_the_spread():
    def beyond_students(rows):
        pulls = np.resize([-1.0, 1.0], rows)
        margin = bounds.SkewedSpread.of(pulls, rows - 1).margin(Tail(1, 0.05))
        return margin / (np.sqrt(rows) * stats.t.ppf(0.95, rows - 1)) - 1

    assert beyond_students(4) > 0.25
    assert 0 < beyond_students(100) < 0.001


def test_a_sequential_risk_holds_at_every_step_of_a_random_walk():
    steps = np.arange(1, 5001)
    walks = np.random.default_rng(0).normal(size=(1000, len(steps))).cumsum(axis=1)
    limits = stats.norm.isf([bounds.sequential_risk(0.05, n, 100) for n in steps])
    assert 0.01 < (walks / np.sqrt(steps) > limits).any(axis=1).mean() <= 0.05
    assert (walks / np.sqrt(steps) > stats.norm.isf(0.05)).any(axis=1).mean() > 0.4


def test_the_jackknife_of_a_mean_is_its_standard_error():
    values = np.random.default_rng(0).normal(size=25)
    pulls = jackknife(values.mean(), (values.sum() - values) / 24, 25)
    assert np.linalg.norm(pulls) == pytest.approx(stats.sem(values))


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_kishs_count_at_any_scale(scale):
    assert bounds.effective_count(np.array([1, 1, 2, 0]) * scale) == pytest.approx(16 / 6)
    assert bounds.effective_count(np.zeros(3)) == 0
