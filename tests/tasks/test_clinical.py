"""Calibration, error rates, net benefit and gaps, against statsmodels and scikit-learn."""

import json

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import special
from sklearn import calibration, metrics
from statsmodels.stats.proportion import confint_proportions_2indep

import assay

NAMES = ("calibration_error", "calibration_slope", "observed_expected", "fpr", "fnr", "net_benefit")


def patients(seed=0, size=600, slope=0.7):
    rng = np.random.default_rng(seed)
    logit = rng.normal(-1, 1.5, size)
    return pl.DataFrame(
        {
            "truth": (rng.random(size) < special.expit(slope * logit)) * 1,
            "score": special.expit(logit).round(2).clip(0.01, 0.99),
            "sex": rng.choice(["f", "m"], size),
            "site": rng.choice(list("abcd"), size),
            "w": rng.uniform(0.5, 2, size),
            "ward": rng.integers(0, 60, size),
        }
    )


def references(truth, score, weight):
    design = sm.add_constant(special.logit(score))
    fit = sm.GLM(truth, design, sm.families.Binomial(), var_weights=weight).fit(tol=1e-13)
    place = np.searchsorted(np.linspace(0, 1, 11)[1:-1], score)

    def cells(threshold):
        return metrics.confusion_matrix(
            truth, score >= threshold, sample_weight=weight, normalize="all"
        ).ravel()

    (tn, fp, fn, tp), (_, alarms, _, caught) = cells(0.5), cells(0.2)
    return {
        "calibration_error": abs(np.bincount(place, weight * (truth - score))).sum() / weight.sum(),
        "calibration_slope": fit.params[1],
        "observed_expected": weight @ truth / (weight @ score),
        "fpr": fp / (fp + tn),
        "fnr": fn / (fn + tp),
        "net_benefit": tp - fp,
        "net_benefit@0.2": caught - alarms / 4,
    }


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "ward"}])
def test_values(design):
    table = patients()
    weight = table["w"].to_numpy() if "weight" in design else np.ones(len(table))
    result = assay.evaluate(table, **design)
    for name, expected in references(*table[:, :2].to_numpy().T, weight).items():
        assert result[name].value == pytest.approx(expected, rel=1e-9), name
        assert result[name].low < expected < result[name].high, name


def test_calibration_error_has_scikit_learns_bins():
    truth, score = patients(1)[:, :2].to_numpy().T
    seen, said = calibration.calibration_curve(truth, score, n_bins=10)
    sizes = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], score))
    found = assay.evaluate(truth=truth, score=score)["ece"].value
    assert found == pytest.approx(np.average(abs(seen - said), weights=sizes))


def test_with_more_classes_it_is_of_the_highest_probability():
    chances = [[0.75, 0.2, 0.05]] * 4 + [[0.1, 0.45, 0.45]] * 2 + [[0.0, 0.05, 0.95]] * 2
    result = assay.evaluate(truth=[0, 0, 1, 2, 1, 1, 2, 2], score=np.array(chances))
    assert result["calibration_error"].value == pytest.approx((1 + 1.1 + 0.1) / 8)


def test_the_published_slope_is_walds():
    truth, score = patients()[:, :2].to_numpy().T
    fit = sm.Logit(truth, sm.add_constant(special.logit(score))).fit(disp=0)
    slope = assay.evaluate(truth=truth, score=score, interval="published")["calibration_slope"]
    assert [slope.low, slope.high] == pytest.approx(fit.conf_int()[1])


def test_with_weights_that_follow_the_outcome_the_slope_has_the_sandwich_error():
    truth, score = patients()[:, :2].to_numpy().T
    weight, design = np.where(truth, 1, 5.0), sm.add_constant(special.logit(score))
    fit = sm.GLM(truth, design, sm.families.Binomial(), var_weights=weight).fit(cov_type="HC0")
    slope = assay.evaluate(truth=truth, score=score, weight=weight)["calibration_slope"]
    assert slope.standard_error == pytest.approx(fit.bse[1], rel=0.01)


def test_a_gap_of_two_subgroups_ends_where_newcombes_interval_does():
    pred, sex = np.repeat([1, 0, 1, 0], [56, 14, 48, 32]), np.repeat(["f", "m"], [70, 80])
    table = pl.DataFrame({"truth": [*[1] * 150, 0], "pred": [*pred, 0], "sex": [*sex, "f"]})
    gap = assay.evaluate(table, by="sex", interval="published")["recall_gap[sex]"]
    low, high = confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    assert (gap.value, gap.low, gap.high) == pytest.approx((0.2, low, high))


@pytest.mark.parametrize("name", ["recall", "fpr", "roc_auc", "brier", "observed_expected"])
def test_a_gap_is_the_range_of_the_subgroups(name):
    table = patients()
    each = [assay.evaluate(part)[name].value for part in table.partition_by("site")]
    gap = assay.evaluate(table, metric=f"{name}_gap[site]")[f"{name}_gap[site]"]
    assert gap.value == pytest.approx(np.ptp(each))
    assert 0 <= gap.low < gap.value < gap.high


def test_the_extremes_of_many_equal_subgroups_are_not_taken_for_a_gap():
    result = assay.evaluate(patients(size=1200), require="accuracy_gap[ward]<=0.1")
    gap = result["accuracy_gap[ward]"]
    assert (gap.value > 0.3, gap.low, result.verdict) == (True, 0, "unproven")


def test_the_subgroups_show_the_metric_whose_gap_is_required():
    result = assay.evaluate(patients(), metric=NAMES[:4], require="fnr_gap[SEX]<=0.1")
    table = repr(result).partition("By sex")[2]
    assert "False negative rate" in table.splitlines()[1]


def test_a_subgroup_without_cases_leaves_a_gap_unproven():
    table, bar = patients(size=4000), "recall_gap[sex]<=0.2"
    assert assay.evaluate(table, require=bar).verdict == "pass"
    other = table.filter(truth=0).head(40).with_columns(sex=pl.lit("x"))
    result = assay.evaluate(pl.concat([table, other]), require=bar)
    assert result.verdict == "unproven"
    assert "undefined for 'x'" in result.requirements[0].reason


def test_a_slope_is_gated_from_both_sides():
    bars = ["calibration_slope>=0.85", "calibration_slope<=1.15"]
    assert assay.evaluate(patients(size=4000, slope=1), require=bars).verdict == "pass"
    assert assay.evaluate(patients(size=4000, slope=0.6), require=bars).verdict == "fail"


def test_the_decision_curve():
    table = patients()
    truth, score = table[:, :2].to_numpy().T
    curve = assay.evaluate(table).decision_curve
    for threshold, model, everyone in zip(
        curve.thresholds, curve.model, curve.treat_all, strict=True
    ):
        worth = np.where(truth, 1, -threshold / (1 - threshold))
        assert (model, everyone) == pytest.approx(
            (np.mean(worth * (score >= threshold)), worth.mean())
        )


def test_the_report_has_them_only_when_named():
    table, named = patients(), [*NAMES, "net_benefit@0.2", "recall_gap[sex]"]
    plain, full = assay.evaluate(table), assay.evaluate(table, metric=named)
    assert not set(NAMES) & set(plain.metrics)
    assert "Treat all" not in repr(plain)
    assert "Treat all" in repr(full)
    assert set(named) <= set(json.loads(json.dumps(full.to_dict(), allow_nan=False))["metrics"])


def test_streams_and_saved_summaries_agree(tmp_path):
    table, named = patients(), [*NAMES, "net_benefit@0.2", "recall_gap[sex]"]
    evaluator = assay.Evaluator(metric=named)
    for part in table.iter_slices(250):
        evaluator.update(part)
    evaluator.save(tmp_path / "part.assay")
    whole, merged = (
        assay.evaluate(table, metric=named),
        assay.Evaluator.load(tmp_path / "part.assay").result(),
    )
    for name in named:
        ours, theirs = ((e.value, e.low, e.high) for e in (whole[name], merged[name]))
        assert ours == pytest.approx(theirs), name


def test_the_slope_nearer_to_1_is_better():
    truth, score = patients(size=3000, slope=1)[:, :2].to_numpy().T
    timid = special.expit(special.logit(score) / 2)
    result = assay.compare(
        truth=truth, score={"timid": timid, "right": score}, metric="calibration_slope"
    )
    assert result.winner == "right"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("recall_gap", r"recall_gap\[COLUMN\]"),
        ("recall_gap[sex=f]", "all the subgroups"),
        ("net_benefit@2", "net_benefit"),
    ],
)
def test_a_name_that_cannot_be_read(name, said):
    with pytest.raises(assay.InputError, match=said):
        assay.evaluate(patients(), metric=name)


def test_a_model_with_no_false_alarm_can_prove_its_likelihood_ratio():
    def judged(negatives, bar):
        truth = np.repeat([1, 0], [100, negatives])
        return assay.evaluate(truth=truth, pred=np.arange(len(truth)) < 80, require=bar)

    (need,) = judged(300, "lr_positive>=10").requirements
    # 80% over the exact bound on 0 false alarms in 300, which is about 1%.
    assert need.verdict == "pass"
    assert 60 < need.bound < 130
    assert judged(5, "lr_positive>=10").verdict == "unproven"
    assert judged(300, "lr_positive<=10").verdict == "fail"
    json.dumps(judged(300, "lr_positive>=10").to_dict(), allow_nan=False)
