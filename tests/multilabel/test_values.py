"""Values against scikit-learn, and bounds against two classes and naive resampling."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import assay
from tests.multilabel.worlds import NAMES, codes, drawn, frame, judge, values

AVERAGES = ("micro", "macro", "weighted", "samples")


def reference(truth, pred, weights=None):
    found = {
        "subset_accuracy": metrics.accuracy_score(truth, pred, sample_weight=weights),
        "hamming_loss": metrics.hamming_loss(truth, pred, sample_weight=weights),
    }
    for average in AVERAGES:
        three = metrics.precision_recall_fscore_support(
            truth, pred, average=average, sample_weight=weights, zero_division=0
        )
        names = (f"{name}_{average}" for name in ("precision", "recall", "f1"))
        found |= zip(names, three, strict=False)
    return found


@pytest.mark.parametrize(("rows", "weighted"), [(30, False), (120, True), (5000, False)])
def test_values_are_those_of_scikit_learn(rows, weighted):
    truth, pred, scores = drawn(rows, seed=rows)
    weights = np.random.default_rng(1).lognormal(size=rows) if weighted else None
    expected, given = reference(truth, pred, weights), {"sample_weight": weights}
    expected["roc_auc_ovr"] = metrics.roc_auc_score(truth, scores, **given)
    by_label = {
        "precision": metrics.precision_score(truth, pred, average=None, **given),
        "recall": metrics.recall_score(truth, pred, average=None, **given),
        "f1": metrics.f1_score(truth, pred, average=None, **given),
        "roc_auc": metrics.roc_auc_score(truth, scores, average=None, **given),
        "average_precision": metrics.average_precision_score(truth, scores, average=None, **given),
    }
    expected |= {f"{name}[{at}]": x for name, xs in by_label.items() for at, x in enumerate(xs)}
    result = judge(truth=truth, score=scores, weight=weights)
    assert values(result) == pytest.approx(expected, abs=1e-12)
    assert result["roc_auc_macro"] == result["roc_auc_ovr"]
    assert result.threshold == 0.5


def test_a_label_that_is_never_true_is_left_out_of_macro_averages_and_named():
    truth, pred, _ = drawn()
    truth[:, 4] = False
    result = judge(truth=truth, pred=pred)
    kept = metrics.f1_score(truth, pred, average="macro", labels=range(4))
    every = metrics.f1_score(truth, pred, average="macro", zero_division=0)
    assert result["f1_macro"].value == pytest.approx(kept)
    assert result["f1_macro"].low < every
    assert result["recall[4]"].undefined == "no row is actually 4"
    (finding,) = (each for each in result.findings if each.code == "labels-absent")
    assert f"{every:.1%}" in finding.message


def test_a_model_that_predicts_nothing():
    truth, pred, _ = drawn()
    result = judge(truth=truth, pred=0 * pred, require="hamming_loss<=0.4")
    assert result["precision_micro"].value is None
    assert result["precision_macro"].value == result["f1_micro"].value == 0
    assert {"accuracy-misleads", "no-better-than-baseline"} <= set(codes(result))


def test_the_baseline_is_the_best_fixed_set():
    truth, pred, _ = drawn()
    sets = (np.array([bits >> at & 1 for at in range(5)], bool) for bits in range(1, 32))
    fixed = [np.tile(each, (len(truth), 1)) for each in sets]
    best = max(fixed, key=lambda said: (said & truth).sum() / (said.sum() + truth.sum()))
    assert judge(truth=truth, pred=pred).baseline == pytest.approx(reference(truth, best))


@pytest.mark.parametrize("design", ["plain", "weight", "cluster"])
def test_one_label_is_judged_as_two_classes_are(design):
    (truth, _, scores), rng = drawn(), np.random.default_rng(2)
    more = {"weight": rng.uniform(1, 2, 120), "cluster": np.arange(120) // 3}
    more = {design: more[design]} if design in more else {}
    several = judge(truth=truth, score=scores, **more)
    two = assay.evaluate(truth=truth[:, 2], score=scores[:, 2], **more)
    for name in ("precision", "recall", "f1", "specificity", "roc_auc", "average_precision"):
        ours, theirs = several[f"{name}[2]"], two[name]
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high)), name


def test_copies_of_one_label_are_worth_no_more_than_it():
    truth, pred, _ = drawn(400)
    one = assay.evaluate(truth=truth[:, 0], pred=pred[:, 0])["recall"]
    copies = judge(truth=truth[:, [0] * 10], pred=pred[:, [0] * 10])
    for name in ("recall_micro", "recall_macro", "recall_weighted"):
        assert (copies[name].low, copies[name].high) == pytest.approx(
            (one.low, one.high), abs=0.012
        )


def test_the_published_macro_interval_is_the_jackknife_over_rows():
    truth, pred, _ = drawn(60)
    hits, sizes = 2 * (truth & pred), truth * 1 + pred
    value = (hits.sum(0) / sizes.sum(0)).mean()
    without = ((hits.sum(0) - hits) / (sizes.sum(0) - sizes)).mean(1)
    margin = stats.t.ppf(0.975, sizes.any(1).sum() - 1) * np.sqrt(
        59 / 60 * ((without - value) ** 2).sum()
    )
    found = judge(truth=truth, pred=pred, interval="published")["f1_macro"]
    assert (found.low, found.high) == pytest.approx((value - margin, value + margin))


def test_no_errors_in_few_rows_prove_little_and_in_many_rows_much():
    asked = ["f1_micro>=0.999", "recall_macro>=0.995", "hamming_loss<=0.0003"]
    for rows, verdict in ((100, "unproven"), (20_000, "pass")):
        truth = drawn(rows)[0]
        result = judge(truth=truth, pred=truth.copy(), require=asked)
        assert [each.verdict for each in result.requirements] == [verdict] * 3


def test_a_few_cases_among_many_empty_rows_prove_little():
    truth = np.zeros((20_000, 2), bool)
    truth[:10] = True
    # Ten of ten bound a share at 74%.
    (need,) = judge(truth=truth, pred=truth.copy(), require="recall_micro>=0.8").requirements
    assert need.bound == pytest.approx(0.05**0.1, abs=0.005)


def test_counts_are_that_many_rows():
    truth, pred, _ = drawn(60)
    counts = np.arange(60) % 4
    counted = judge(truth=truth, pred=pred, weight=counts, weight_kind="counts")
    repeated = judge(truth=truth.repeat(counts, 0), pred=pred.repeat(counts, 0))
    for name, estimate in repeated.metrics.items():
        assert (counted[name].low, counted[name].high) == pytest.approx(
            (estimate.low, estimate.high)
        )


@pytest.mark.parametrize(
    "need",
    ["recall_micro>=0.6", "precision_macro>=0.45", "recall[art]>=0.65", "hamming_loss<=0.25"],
)
def test_a_pass_must_survive_the_dropped_rows(need):
    table = frame(*drawn(200)[:2])
    assert judge(table.head(150), require=need).verdict == "pass"
    pred = [*table["predicted"].to_list()[:150], *[None] * 50]
    result = judge(truth=table["labels"], pred=pred, require=need, drop_missing=True)
    assert result.verdict == "unproven"


def test_subgroups_and_their_gap():
    truth, pred, _ = drawn(200)
    side = np.arange(200) % 2 == 0
    table = frame(truth, pred, side=np.where(side, "a", "b"))
    result = judge(table, require=["f1_micro[side=*]>=0.5", "recall_gap[art][side]<=0.5"])
    a, b = (reference(truth[rows], pred[rows]) for rows in (side, ~side))
    assert result["f1_samples[side=a]"].value == pytest.approx(a["f1_samples"])
    assert result["f1_macro_gap[side]"].value == pytest.approx(abs(a["f1_macro"] - b["f1_macro"]))
    assert result.verdict == "pass"


def test_models_are_compared_row_by_row():
    truth, good, _ = drawn(200)
    bad = good ^ (np.random.default_rng(3).random(good.shape) < 0.08)
    models = {"truth": truth, "pred": {"bad": bad, "good": good}, "task": "multilabel"}
    assert assay.compare(**models).winner == "good"
    right = [(each == truth).all(1) for each in (bad, good)]
    gains, losses = (right[0] & ~right[1]).sum(), (right[1] & ~right[0]).sum()
    (pair,) = assay.compare(**models, metric="subset_accuracy").pairs
    assert pair.p_value == pytest.approx(stats.binomtest(gains, gains + losses).pvalue)


def test_scores_that_only_rank_give_areas_until_there_is_a_threshold():
    truth, pred, scores = drawn()
    ranked = judge(truth=truth, score=10 * scores)
    assert list(ranked.metrics) == ["roc_auc_ovr"]
    with pytest.raises(assay.InputError, match="threshold"):
        judge(truth=truth, score=10 * scores, require="f1_micro>=0.5")
    cut = judge(truth=truth, score=10 * scores, threshold=5)
    assert cut["f1_macro"].value == pytest.approx(metrics.f1_score(truth, pred, average="macro"))


def test_a_true_label_with_no_scores_withholds_a_pass_of_the_mean_area():
    truth, pred, scores = drawn()
    table = frame(truth, pred, **{f"score_{n}": scores[:, at] for at, n in enumerate(NAMES[:4])})
    result = judge(table.drop("predicted"), require="roc_auc_macro>=0.6")
    assert result.requirements[0].withheld_by == ("labels-unscored",)
    assert result["recall[travel]"].value == 0
