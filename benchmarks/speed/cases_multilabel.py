"""A whole multilabel evaluation, with intervals, against scikit-learn's report without them."""

import numpy as np

import assay
from benchmarks.speed import Case, Target

LABELS = 50
_AVERAGES = ("micro", "macro", "weighted", "samples")


def label_matrices(rows, dtype=np.int64, seed=0):
    """About three labels a row, from common to rare. A fifth are missed, and as many added."""
    random, shares = np.random.default_rng(seed), 0.4 / np.arange(1, LABELS + 1) ** 0.75
    truth, wrong = (random.random((rows, LABELS), np.float32) for _ in range(2))
    truth = truth < shares
    return truth.astype(dtype), np.where(truth, wrong > 0.2, wrong < shares / 5).astype(dtype)


def dense(quick):
    return label_matrices(5_000 if quick else 1_000_000)


def sparse(quick):
    from scipy.sparse import csr_matrix

    return [csr_matrix(each) for each in label_matrices(5_000 if quick else 1_000_000, np.int8)]


def evaluation(data):
    result = assay.evaluate(truth=data[0], pred=data[1], task="multilabel")
    averages = (result[f"f1_{average}"].value for average in _AVERAGES)
    return [*(each["f1"].value for each in result.classes), *averages]


def report(data):
    from sklearn.metrics import classification_report

    found = classification_report(*data, output_dict=True, zero_division=0)
    names = [*map(str, range(LABELS)), *(f"{average} avg" for average in _AVERAGES)]
    return [found[name]["f1-score"] for name in names]


def _case(form, prepare, ratio):
    return Case(
        f"Multilabel with intervals, 1M x 50, {form}",
        prepare,
        evaluation,
        {"scikit-learn's report": report},
        [Target(ratio)],
        lambda data, ours, theirs: np.allclose(ours, theirs, rtol=1e-9, atol=0),
    )


CASES = [_case("arrays", dense, 10), _case("sparse", sparse, 10)]
