"""scikit-learn's estimators that spend their time searching."""

from importlib import import_module

import numpy as np

from benchmarks.speed import Case, Target


def gappy(quick):
    random = np.random.default_rng(0)
    rows = random.normal(size=(1_000 if quick else 20_000, 30))
    rows[random.random(rows.shape) < 0.1] = np.nan
    return rows


def gaussian(quick):
    return np.random.default_rng(0).normal(size=(3_000 if quick else 50_000, 32))


def impute(module):
    return lambda rows: import_module(module).KNNImputer().fit_transform(rows)


def outlier_factors(module):
    def run(rows):
        return import_module(module).LocalOutlierFactor().fit(rows).negative_outlier_factor_

    return run


def agree(data, ours, theirs):
    return np.allclose(ours, theirs, atol=1e-6)


CASES = [
    Case(
        "KNNImputer: 20,000 x 30, 10% blank",
        gappy,
        impute("assay.neighbors"),
        {"scikit-learn": impute("sklearn.impute")},
        [Target(10)],
        agree,
    ),
    Case(
        "LocalOutlierFactor: 50,000 x 32",
        gaussian,
        outlier_factors("assay.neighbors"),
        {"scikit-learn": outlier_factors("sklearn.neighbors")},
        [Target(5)],
        agree,
    ),
]
