"""Passes that are earned stand, and those that rest on too little do not."""

import numpy as np
import pytest
from scipy import signal, stats

import assay


def clustered_rows(seed, clusters=40, size=15):
    rng = np.random.default_rng(seed)
    cluster = np.repeat(np.arange(clusters), size)
    truth = rng.random(len(cluster)) < 0.4
    noise = 0.3 * rng.normal(size=clusters)[cluster] + rng.normal(size=len(cluster))
    return {"truth": truth, "score": stats.norm.cdf(2.5 * (truth - 0.5) + noise)}, cluster


def withheld_by(result):
    return [each.code for each in result.findings if each.withholds]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("design", ["plain", "cluster", "weight", "sequential", "published"])
def test_an_interval_that_clears_the_bar_passes(design, seed):
    rows, cluster = clustered_rows(seed)
    options = {
        "plain": {},
        "cluster": {"cluster": cluster},
        "weight": {"weight": 1 + cluster % 3},
        "sequential": {"sequential": True},
        "published": {"interval": "published"},
    }[design]
    printed = assay.evaluate(**rows, **options)
    higher = ("accuracy", "recall", "f1", "mcc", "roc_auc", "average_precision")
    require = [f"{name}>={printed[name].low}" for name in higher]
    require += [f"{name}<={printed[name].high}" for name in ("brier", "log_loss")]
    assay.evaluate(**rows, **options, require=require).assert_passed()


def test_many_clusters_are_judged_about_as_a_cluster_robust_t_judges_them():
    rows, cluster = clustered_rows(0, clusters=100, size=30)
    means = ((rows["score"] >= 0.5) == rows["truth"]).reshape(100, 30).mean(axis=1)
    (need,) = assay.evaluate(**rows, cluster=cluster, require="accuracy>=0.5").requirements
    robust = stats.sem(means) * stats.t.ppf(0.95, 99)
    assert robust < means.mean() - need.bound < 1.25 * robust


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "specificity", "accuracy"])
def test_a_flawless_model_on_few_clusters_proves_little(metric):
    truth, weight = np.arange(600) % 2, np.random.default_rng(0).uniform(0.1, 1, 600)
    score = 0.6 * truth + np.linspace(0.01, 0.39, 600)
    result = assay.evaluate(truth=truth, score=score, weight=weight, cluster=np.arange(600) // 60)
    assert result[metric].value == pytest.approx(1)
    assert result[metric].low < 0.85


def test_an_unseen_miss_weighs_what_the_unflagged_rows_do():
    """All that were flagged are labelled, and one in a hundred of the rest."""
    truth, pred = [1] * 160 + [0] * 1300, [1] * 460 + [0] * 1000
    asked = {"truth": truth, "pred": pred, "require": "recall>=0.95"}
    assert assay.evaluate(**asked, weight=[1] * 460 + [100] * 1000).verdict == "unproven"
    # Where it is the negatives that were sampled, a miss would weigh what a catch does.
    assert assay.evaluate(**asked, weight=[1] * 160 + [100] * 1300).verdict == "pass"


def test_heavy_rows_that_fare_worse_widen_the_margins():
    rng = np.random.default_rng(1)
    size, truth = rng.normal(size=300), np.arange(300) % 2

    def codes(chance_of_error):
        pred = truth ^ (rng.random(300) < chance_of_error)
        result = assay.evaluate(truth=truth, pred=pred, weight=np.exp(2 * size))
        return [each.code for each in result.findings]

    assert "uneven-weights" in codes(stats.norm.cdf(size - 1))
    assert "uneven-weights" not in codes(0.2)


def test_a_narrow_pass_on_heavy_tails_is_withheld():
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(500) < 0.06, rng.lognormal(7, 1.3, 500), 0.0)
    rows = {"truth": truth, "pred": rng.uniform(100, 200, 500), "task": "regression"}
    high = assay.evaluate(**rows)["rmse"].high
    narrow = assay.evaluate(**rows, require=f"rmse<={high}")
    assert (narrow.verdict, withheld_by(narrow)) == ("unproven", ["heavy-tails"])
    assert assay.evaluate(**rows, require=f"rmse<={high}", accept="heavy-tails").verdict == "pass"
    assert assay.evaluate(**rows, require=f"rmse<={4 * high}").verdict == "pass"


def test_more_rows_come_with_their_assumption():
    result = assay.from_counts(tp=46, fn=4, fp=1, tn=49, require="recall>=0.9")
    (need,) = result.requirements
    assert "80% of the time, if 92.0% is its true value" in need.reason
    assert "sequential=True" in result.conclusion.next_step


def test_a_sequential_gate_asks_for_more():
    asked = {"tp": 940, "fn": 60, "fp": 10, "tn": 90, "sequential": True}
    assert assay.from_counts(**asked, require="recall>=0.92").verdict == "unproven"
    assert assay.from_counts(**asked, require="recall>=0.9").verdict == "pass"
    asked["sequential"] = False
    assert assay.from_counts(**asked, require="recall>=0.92").verdict == "pass"


@pytest.mark.parametrize(
    ("require", "options"),
    [("recall>=0", {}), ("mcc<=1", {}), ("brier<=1", {}), ("cost<=500", {"cost": "fp=5,fn=100"})],
)
def test_a_requirement_that_cannot_fail_is_refused(require, options):
    with pytest.raises(assay.InputError, match="cannot fail"):
        assay.evaluate(**clustered_rows(0)[0], require=require, **options)


def test_grades_near_the_top_may_hide_a_zero():
    grades = np.linspace(0.96, 1, 40)
    assert assay.evaluate(value=grades, require="mean>=0.95").verdict == "unproven"
    assert assay.evaluate(value=[1] * 19 + [0.99], require="mean>=0.99").verdict == "unproven"
    assert assay.evaluate(value=np.tile(grades, 10), require="mean>=0.95").verdict == "pass"
    assert assay.evaluate(value=300 + grades, require="mean>=300.95").verdict == "pass"


def test_a_model_fails_only_if_no_threshold_could_serve():
    """At a threshold of 1, recall is 0.841 and precision 0.694."""
    truth = np.arange(1000) < 300
    score = np.r_[
        2 + stats.norm.ppf(np.arange(0.5, 300) / 300), stats.norm.ppf(np.arange(0.5, 700) / 700)
    ]

    def verdict(precision):
        require = ["recall>=0.84", f"precision>={precision}"]
        return assay.evaluate(truth=truth, score=score, threshold="auto", require=require).verdict

    assert [verdict(each) for each in (0.55, 0.71, 0.85)] == ["pass", "unproven", "fail"]


def test_a_close_pass_on_pooled_folds_is_withheld():
    table = {**clustered_rows(0)[0], "fold": np.arange(600) % 5}
    low = assay.evaluate(table)["roc_auc"].low
    assert withheld_by(assay.evaluate(table, require=f"roc_auc>={low}")) == ["pooled-folds"]
    assert assay.evaluate(table, require=f"roc_auc>={low - 0.02}").verdict == "pass"
    del table["fold"]
    assert assay.evaluate(table, require=f"roc_auc>={low}").verdict == "pass"


def test_a_narrow_lead_in_squared_error_on_few_rows_is_warned_of():
    truth, one, other = np.random.default_rng(0).normal(size=(3, 200))

    def warned(spread):
        result = assay.compare(truth=truth, pred={"a": truth + one, "b": truth + spread * other})
        assert result.winner == "a"
        return "heavy-tails" in [each.code for each in result.findings]

    assert (warned(1.5), warned(9)) == (True, False)


def test_errors_that_run_in_time_widen_the_intervals_and_excuse_a_narrow_fail():
    rng = np.random.default_rng(0)
    errors = signal.lfilter([1], [1, -0.9], rng.normal(size=730))
    rows = {"truth": rng.normal(0, 9, 730)}
    rows["pred"] = rows["truth"] + errors
    plain = assay.evaluate(rows)["mae"]
    assert assay.evaluate(rows, require=f"mae<={plain.low}").verdict == "fail"
    rows["date"] = np.datetime64("2020-01-01") + np.arange(730)
    dated = assay.evaluate(rows, require=f"mae<={plain.low}")
    assert dated.verdict == "unproven"
    assert dated["mae"].high - dated["mae"].low > 2 * (plain.high - plain.low)
    assert assay.evaluate(rows, require="mae<=1").verdict == "fail"


def test_rows_copied_within_one_table_count_once():
    truth, errors = np.random.default_rng(0).normal(size=(2, 150))
    twice = {
        "truth": np.r_[truth, truth[::-1]],
        "pred": np.r_[truth + errors, (truth + errors)[::-1]],
    }
    high = assay.evaluate(**twice)["mae"].high
    assert withheld_by(assay.evaluate(**twice, require=f"mae<={high}")) == ["rows-counted-twice"]
    assert assay.evaluate(**twice, require="mae<=1").verdict == "pass"


@pytest.mark.parametrize("name", ["mrn", "speaker", "document"])
def test_an_entity_that_repeats_under_an_ordinary_name(name):
    group = np.repeat(np.arange(60), 12)
    table = {name: group, "truth": group < 30, "pred": (group < 30) & (group >= 2)}
    assert withheld_by(assay.evaluate(table, require="recall>=0.88")) == ["rows-repeat"]
    assert assay.evaluate(table, require="recall>=0.7").verdict == "pass"


def test_a_signed_difference_does_not_pass_the_more_biased_model():
    truth, errors = np.random.default_rng(0).normal(size=(2, 100))

    def verdict(first, second):
        pred = {"a": truth + errors + first, "b": truth + errors[::-1] + second}
        return assay.compare(
            truth=truth, pred=pred, metric="bias", require="difference<=0.1"
        ).verdict

    assert (verdict(-20, 0), verdict(0, 20)) == ("unproven", "pass")


def test_uneven_weights_widen_a_saved_summary_as_they_do_the_rows(tmp_path):
    rng = np.random.default_rng(1)
    z, truth = rng.normal(size=3000), rng.random(3000) < 0.5
    pred = truth ^ (rng.normal(size=3000) > 1.5 - 0.6 * z)
    rows = {"truth": truth, "pred": pred, "weight": np.exp(2 * z)}
    direct = assay.evaluate(rows, weight="weight", save_summary=tmp_path / "saved")
    assert "uneven-weights" in [finding.code for finding in direct.findings]
    saved = assay.Evaluator.load(tmp_path / "saved").result()
    assert saved["accuracy"].low == pytest.approx(direct["accuracy"].low)


def test_misses_that_were_seen_show_what_a_miss_weighs():
    """Negatives are downsampled. Clopper and Pearson's bound for 297 of 300 is 0.974."""
    truth = np.arange(2300) < 300
    pred, weight = truth & (np.arange(2300) >= 3), np.where(truth, 1.0, 100.0)
    result = assay.evaluate(truth=truth, pred=pred, weight=weight, require="recall>=0.97")
    assert result.verdict == "pass"


def test_a_large_error_that_both_models_make_does_not_withhold_their_difference():
    rng = np.random.default_rng(5)
    truth, shared = rng.normal(50, 9, 1000), rng.normal(size=1000)
    said = {name: truth + shared + 0.3 * rng.normal(size=1000) for name in "ab"}
    truth[0] += 30
    result = assay.compare(truth=truth, pred=said, metric="mae", require="difference<=0.05")
    assert result.verdict == "pass"
