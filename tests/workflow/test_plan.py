"""A plan's size has the power that it states, by exact sums and textbook formulas."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import assay as library
from assay import InputError
from assay.evaluation.planning import plan as planning
from assay.evaluation.planning import power
from tests.workflow.worlds import labelled

# The normal scores of 95% confidence and 80% power, added and squared.
BOTH = (1.645 + 0.842) ** 2


@pytest.fixture(autouse=True)
def fewer_trials(monkeypatch):
    monkeypatch.setattr(power, "TRIALS", 240)
    monkeypatch.setattr(power, "_ENOUGH_ROWS", 800)
    monkeypatch.setattr(power, "_ENOUGH_CASES", 100)
    monkeypatch.setattr(power, "_ENOUGH_CLUSTERS", 80)
    monkeypatch.setattr(planning, "_FULL_REPORTS", 1)
    # So few trials cannot tell sizes that are nearer than this.
    monkeypatch.setattr(power, "_WASTEFUL", 0.05)
    monkeypatch.setattr(power, "_NEAR_ENOUGH", 1.1)


def exact_power(cases, true, bar):
    caught = np.arange(1, cases + 1)
    passes = stats.beta.ppf(0.05, caught, cases - caught + 1) >= bar
    return stats.binom.pmf(caught, cases, true) @ passes


def test_recall_has_the_exact_binomial_power(assay):
    plan = assay(
        "plan --require recall>=0.9 --expect recall=0.95 --prevalence 5% --json -o p.html"
    ).json
    assert exact_power(plan["cases"], 0.95, 0.9) == pytest.approx(plan["power"], abs=0.05)
    assert plan["power"] == pytest.approx(0.8, abs=0.05)
    assert plan["rows"] == 20 * plan["cases"]


def test_specificity_counts_the_negative_cases():
    plan = library.plan(require="specificity>=0.9", expect="specificity=0.95", prevalence=0.2)
    assert plan.cases == int(0.8 * plan.rows)
    assert f"{plan.cases} negative cases" in plan.conclusion.headline
    assert exact_power(plan.cases, 0.95, 0.9) == pytest.approx(0.82, abs=0.04)


def test_with_no_base_rate_the_cases_lead_and_none_are_wasted():
    plan = library.plan(require="recall>=0.9", expect="recall=0.999")
    assert plan.conclusion.headline.startswith(f"Label {plan.cases} positive cases: ")
    # It takes 29 with none missed, and a few more where their number is left to chance.
    assert exact_power(28, 0.999, 0.9) == 0
    assert 29 <= plan.cases <= 35


def test_a_pilot_below_the_bar_is_not_told_to_add_expectations():
    with pytest.raises(InputError, match="leave out the pilot"):
        library.plan(labelled(30, 40, 4), require="recall>=0.9")


@pytest.mark.parametrize(
    ("asked", "rows"),
    [
        # The absolute value of a normal has a variance of pi/2 - 1 times its mean squared.
        ({"require": "mae<=50", "expect": "mae=49"}, BOTH * (np.pi / 2 - 1) * 49**2),
        (
            {"require": "mean>=0.7", "expect": "mean=0.72", "cluster_size": 10, "icc": 0.2},
            BOTH * 0.71 * 0.29 / 0.02**2 * (1 + 9 * 0.2),
        ),
        (
            {"require": "difference>0", "expect": "accuracy=0.9,difference=0.01,disagreement=0.06"},
            BOTH * 0.06 / 0.01**2,
        ),
    ],
)
def test_the_textbook_size_has_the_textbook_power(asked, rows, monkeypatch):
    def no_search(simulation, _):
        return simulation.run(round(rows / simulation.population.rows_a_unit), 400)

    monkeypatch.setattr(power.Simulation, "size_for", no_search)
    monkeypatch.setattr(power.Simulation, "beside", lambda *_: [])
    assert library.plan(**asked).power == pytest.approx(0.78, abs=0.06)


def test_a_pilot_stands_for_its_values_and_clusters():
    pilot = labelled(38, 40, 4)
    plan = library.plan(pilot, require=["recall>=0.9", "specificity>=0.5"], prevalence=0.1)
    assert exact_power(plan.cases, 0.95, 0.9) == pytest.approx(0.8, abs=0.06)
    assert "hardest to prove is recall" in plan.conclusion.reason
    assert [each.code for each in plan.findings] == ["pilot-is-rough"]
    copied = pl.concat([pilot.with_row_index("patient")] * 3)
    tied = library.plan(copied, require="accuracy>=0.85", cluster="patient")
    assert tied.rows == 3 * tied.clusters
    assert exact_power(tied.clusters, 0.925, 0.85) == pytest.approx(0.82, abs=0.1)


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"require": None}, "must pass"),
        ({"expect": None}, "either"),
        ({"expect": "recall=0.9"}, "no number of rows"),
        ({"expect": "recall=95"}, "outside the range"),
        ({"expect": "precision=0.9"}, "what recall you expect"),
        ({"expect": "recall=0.95,precision=0.9,accuracy=0.5"}, "No model has"),
        ({"require": "recall[sex=f]>=0.9"}, "subgroup"),
        ({"require": "f1_macro>=0.5", "expect": "f1_macro=0.6"}, "pilot"),
        ({"require": "difference>0"}, "difference"),
        ({"require": "mean>=3", "expect": "mean=4"}, "sd="),
        ({"cluster_size": 5}, "together"),
        ({"power": 80}, "power="),
    ],
)
def test_what_is_refused(asked, said):
    with pytest.raises(InputError, match=said):
        library.plan(**{"require": "recall>=0.9", "expect": "recall=0.95"} | asked)
