"""Values against scikit-learn, publications and hand arithmetic."""

import json
import tracemalloc
from functools import partial

import numpy as np
import pytest
from sklearn import metrics

import assay
from assay.catalogue.registry import METRICS
from tests.multilabel.test_values import reference as reference_of_sets
from tests.ranking.worlds import TREC_NAMES
from tests.tasks import test_bounds, test_clinical

AVERAGED = {
    f"{name}_{average}": partial(function, average=average)
    for name, function in {
        "precision": metrics.precision_score,
        "recall": metrics.recall_score,
        "f1": metrics.f1_score,
    }.items()
    for average in ("macro", "micro", "weighted")
}
ANY_LABELS = AVERAGED | {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
    "kappa": metrics.cohen_kappa_score,
}


def bill(truth, pred, sample_weight):
    cells = metrics.confusion_matrix(truth, pred, sample_weight=sample_weight)
    return 2 * cells[0, 1] + 7 * cells[1, 0]


TWO_LABELS = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "fbeta": partial(metrics.fbeta_score, beta=2),
    "specificity": partial(metrics.recall_score, pos_label=0),
    "npv": partial(metrics.precision_score, pos_label=0),
    "flagged": lambda truth, pred, sample_weight: np.average(pred, weights=sample_weight),
    "lr_positive": lambda *given, **weight: metrics.class_likelihood_ratios(*given, **weight)[0],
    "lr_negative": lambda *given, **weight: metrics.class_likelihood_ratios(*given, **weight)[1],
    "cost_total": bill,
    "cost": lambda truth, pred, sample_weight: np.average(
        2 * (pred > truth) + 7 * (pred < truth), weights=sample_weight
    ),
}
LOSSES = {"log_loss": metrics.log_loss, "brier": metrics.brier_score_loss}
TWO_SCORES = LOSSES | {
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
}
MANY_SCORES = LOSSES | {"roc_auc_ovr": partial(metrics.roc_auc_score, multi_class="ovr")}
ERRORS = {
    "mse": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
    "mape": metrics.mean_absolute_percentage_error,
    "median_ae": metrics.median_absolute_error,
    "max_error": lambda truth, pred, sample_weight: metrics.max_error(truth, pred),
    "bias": lambda truth, pred, sample_weight: np.average(pred - truth, weights=sample_weight),
}
VALUES = {"mean": lambda _, values, sample_weight: np.average(values, weights=sample_weight)}
draws = pytest.mark.parametrize("seed", range(6))


def weights_for(seed, rng, size):
    """None, sampling weights and counts, in turn."""
    kinds = [(None, "sampling"), (rng.uniform(0.1, 3, size), "sampling")]
    weight, kind = [*kinds, (rng.integers(1, 5, size), "counts")][seed % 3]
    return weight, {"weight": weight, "weight_kind": kind}


def check(result, references, truth, said, weight):
    for name, reference in references.items():
        expected, estimate = reference(truth, said, sample_weight=weight), result[name]
        assert estimate.value == pytest.approx(expected, rel=1e-12, abs=1e-12), name
        if METRICS[name].estimates:
            least, most = METRICS[name].range
            assert least <= estimate.low <= estimate.value <= estimate.high <= most, name
            assert estimate.low < estimate.high, name
            assert estimate.method


def test_every_metric_has_a_reference():
    covered = {*ANY_LABELS, *TWO_LABELS, *TWO_SCORES, *MANY_SCORES, *ERRORS, *VALUES, "roc_auc_ovo"}
    covered |= {name.replace("@10", "@K") for name in TREC_NAMES} & set(METRICS)
    # tests/tasks/test_tries.py has its reference.
    covered.add("pass@K")
    covered |= reference_of_sets(np.eye(2), np.eye(2)).keys()
    assert covered | {*test_bounds.NAMES, *test_clinical.NAMES} == set(METRICS)


@draws
def test_a_value_for_each_row(seed):
    rng = np.random.default_rng(seed)
    values = rng.gamma(2, size=40) - 2
    weight, options = weights_for(seed, rng, 40)
    check(assay.evaluate(value=values, **options), VALUES, None, values, weight)


@draws
def test_two_classes(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 2, 150)
    score = np.round(1 / (1 + np.exp(0.5 - truth + rng.normal(size=150))), 2)
    pred, (weight, options) = (score >= 0.5) * 1, weights_for(seed, rng, 150)
    result = assay.evaluate(truth=truth, score=score, beta=2, cost="fp=2,fn=7", **options)
    check(result, ANY_LABELS | TWO_LABELS, truth, pred, weight)
    check(result, TWO_SCORES, truth, score, weight)
    cells = metrics.confusion_matrix(truth, pred, labels=[1, 0], sample_weight=weight)
    np.testing.assert_allclose(result.confusion, cells)
    rate, recall, _ = metrics.roc_curve(truth, score, sample_weight=weight, drop_intermediate=False)
    (roc,), (precision_recall,) = result.curves["roc"], result.curves["precision_recall"]
    np.testing.assert_allclose([roc.x, roc.y], [rate, recall], atol=1e-12)
    precision, recall, _ = metrics.precision_recall_curve(truth, score, sample_weight=weight)
    np.testing.assert_allclose(
        [precision_recall.x, precision_recall.y], [recall[::-1], precision[::-1]]
    )


@draws
@pytest.mark.parametrize("classes", [4, 20])
def test_many_classes(seed, classes):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, classes, 400)
    chances = rng.dirichlet(np.ones(classes), 400) + 0.2 * np.eye(classes)[truth]
    chances /= chances.sum(axis=1, keepdims=True)
    pred, (weight, options) = chances.argmax(axis=1), weights_for(seed, rng, 400)
    result = assay.evaluate(truth=truth, score=chances, **options)
    check(result, ANY_LABELS, truth, pred, weight)
    check(result, MANY_SCORES, truth, chances, weight)
    expected = metrics.precision_recall_fscore_support(truth, pred, sample_weight=weight)
    found = [
        [each[name].value for each in result.classes] for name in ("precision", "recall", "f1")
    ]
    np.testing.assert_allclose(found, expected[:3], rtol=1e-12)
    if weight is None:
        one_vs_one = {"roc_auc_ovo": partial(metrics.roc_auc_score, multi_class="ovo")}
        check(result, one_vs_one, truth, chances, None)


@draws
def test_numbers(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(1e6 * (seed % 2), 10, 200)
    pred, (weight, options) = truth + rng.laplace(size=200), weights_for(seed, rng, 200)
    result = assay.evaluate(truth=truth, pred=pred, **options)
    check(result, ERRORS, truth, pred, weight)
    mean = np.full(200, np.average(truth, weights=weight))
    for name in ("rmse", "mae"):
        assert result.baseline[name] == pytest.approx(
            ERRORS[name](truth, mean, sample_weight=weight)
        )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ((80, 10, 5, 105), (185 / 200, 80 / 85, 80 / 90, 160 / 175)),
        ((45, 5, 10, 40), (85 / 100, 45 / 55, 45 / 50, 90 / 105)),
    ],
)
def test_textbook_counts(cells, expected):
    result = assay.from_counts(**dict(zip(("tp", "fn", "fp", "tn"), cells, strict=True)))
    found = [result[name].value for name in ("accuracy", "precision", "recall", "f1")]
    assert found == pytest.approx(expected)
    assert result.confusion.ravel().tolist() == list(cells)


@pytest.mark.parametrize(
    ("file", "options", "published"),
    [
        (
            "two_class_example.csv",
            {"positive": "Class1"},
            {"accuracy": "0.838", "kappa": "0.675", "mcc": "0.677", "f1": "0.849"}
            | {"log_loss": "0.328", "brier": "0.10561859", "roc_auc": "0.939313857389967"},
        ),
        (
            "solubility_test.csv",
            {"truth": "solubility"},
            {"rmse": "0.722", "mae": "0.545", "mse": "0.521"},
        ),
        ("house_predictions.csv", {"truth": "price"}, {"mae": "20684.64", "rmse": "34161.18"}),
    ],
)
def test_published_values(shared_data, file, options, published):
    result = assay.evaluate(shared_data / file, **options)
    for name, text in published.items():
        assert f"{result[name].value:.{len(text.partition('.')[2])}f}" == text


@pytest.mark.parametrize(
    ("truth", "pred", "name", "expected"),
    [
        ([0, 1, 1], [0.0, 1.0, 1.0], "accuracy", 1),
        ([0, 1, 1], [False, True, True], "accuracy", 1),
        ([0, 0, 1], [0, 2, 1], "recall_macro", 0.75),
        ([0] * 97 + [1, 2, 3], [0] * 100, "precision_macro", 0.97 / 4),
        (np.uint8([10]), np.uint8([30]), "max_error", 20),
        (np.float32([2**24, 2**24 + 2]), np.float32([2**24, 2**24]), "r2", -1),
        (np.float16([0]), np.float16([300]), "mse", 90_000),
    ],
)
def test_arithmetic_that_goes_wrong_elsewhere(truth, pred, name, expected):
    task = "regression" if METRICS[name].reads == "errors" else None
    assert assay.evaluate(truth=truth, pred=pred, task=task)[name].value == expected


@pytest.mark.parametrize(
    ("truth", "pred", "name", "reason"),
    [
        ([0.1] * 3, [0.2] * 3, "r2", "constant"),
        ([0, 10], [1, 10], "mape", "is 0"),
        ([1e200, 0.5], [-1e200, 0.5], "mse", "too large"),
        ([1, 0, 0], [0, 0, 0], "precision", "no row was predicted 1"),
        ([1, 1, 1], [1, 1, 1], "mcc", "one class"),
    ],
)
def test_undefined_values_say_why(truth, pred, name, reason):
    task = "regression" if METRICS[name].reads == "errors" else None
    result = assay.evaluate(truth=truth, pred=pred, task=task)
    assert result[name].value is None
    assert reason in result[name].undefined
    assert (
        json.loads(json.dumps(result.to_dict(), allow_nan=False))["metrics"][name]["value"] is None
    )


def test_scores_belong_to_the_class_that_is_named():
    with pytest.raises(assay.InputError, match="positive=CLASS"):
        assay.evaluate(truth=["fraud", "ok"], score=[0.9, 0.1])
    assert (
        assay.evaluate(truth=["fraud", "ok"], score=[0.9, 0.1], positive="fraud")["auc"].value == 1
    )
    by_name = assay.evaluate(truth=["yes", "no"], score={"yes": [0.9, 0.2], "no": [0.1, 0.8]})
    assert by_name["log_loss"].value == pytest.approx(-np.log(0.9 * 0.8) / 2)


def test_memory_is_linear_in_classes():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(4000), 2)
    pred = np.where(rng.random(8000) < 0.7, truth, rng.permutation(truth))
    tracemalloc.start()
    result = assay.evaluate(truth=truth, pred=pred, task="multiclass")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result["accuracy"].value == np.mean(truth == pred)
    # One dense matrix of these classes would take 128 MB.
    assert peak < 120e6


def test_counts_as_weights_equal_repeated_rows():
    truth, pred, counts = [1, 1, 0, 0], [1, 0, 1, 0], [80, 10, 5, 105]
    weighted = assay.evaluate(truth=truth, pred=pred, weight=counts, weight_kind="counts")
    repeated = assay.evaluate(truth=np.repeat(truth, counts), pred=np.repeat(pred, counts))
    assert weighted.metrics == repeated.metrics


def test_the_scale_of_sampling_weights_changes_nothing():
    rng = np.random.default_rng(0)
    truth, score, weight = rng.integers(0, 2, 80), rng.random(80), rng.uniform(1, 3, 80)
    small, large = (
        assay.evaluate(truth=truth, score=score, weight=weight * w) for w in (1e-4, 1e4)
    )
    for name, estimate in small.metrics.items():
        assert (estimate.low, estimate.high) == pytest.approx((large[name].low, large[name].high))
