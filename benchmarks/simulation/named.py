"""The named worlds: each is hard for some method, in its error rate or in its power."""

import numpy as np

from benchmarks.simulation import samples, standard
from benchmarks.simulation.choices import (
    BestF1,
    BothRequired,
    Contest,
    Overstated,
    Sites,
    TopOfEquals,
)
from benchmarks.simulation.gates import HAIR, AtBaseRate, Gate, Looks, ManyClasses, MoreRows

WEIGHTED = {"Wald, Kish's size": standard.wald_kish, "Korn-Graubard": standard.korn_graubard}
CLUSTERED = {"Cluster-robust t": standard.cluster_t, "Korn-Graubard": standard.korn_graubard}
RANKED = {"DeLong": standard.delong, "Logit DeLong": standard.logit_delong}
PERCENTILE = {"Percentile bootstrap": standard.percentile_bootstrap}
MEANS = {"Student's t": standard.student_t, "Bootstrap-t": standard.bootstrap_t, **PERCENTILE}
STRATIFIED = {"Stratified bootstrap": standard.stratified_bootstrap}
FEW_CLUSTERS = np.repeat(np.arange(15), 10)
PAIRED = {"Paired cluster-robust t": standard.paired_cluster_t(FEW_CLUSTERS)}

AMES = Gate("R2, 1,000 Ames prices", samples.houses(1000), MEANS)
WORLDS = (
    Gate(
        "Recall 0.8, 1% of the unflagged verified; bar 0.95",
        samples.verified(100_000, prevalence=0.002, recall=0.8, false_alarms=0.01, weight=100),
        WEIGHTED,
        bar=0.95,
    ),
    Gate("Accuracy, 300 log-normal(2) weights", samples.uneven_weights(300, sigma=2), WEIGHTED),
    Gate("Accuracy, 100 clusters, the larger worse", samples.larger_worse(100), CLUSTERED),
    Gate("Accuracy, 100 clusters of 30", samples.even_clusters(100, 30, 0.9, 0.02), CLUSTERED),
    Gate("Accuracy, 10 sites of 200", samples.even_clusters(10, 200, 0.9, 0.02), CLUSTERED),
    ManyClasses(
        "Macro F1, 100 classes, 1,000 rows",
        samples.many_classes(100, 1000, accuracy=0.8),
        PERCENTILE,
    ),
    Gate(
        "AUC, 50 clusters of 30",
        samples.clustered_scores(50, 30, area=0.85, shared=0.2),
        {"Clustered DeLong": standard.delong, "Clustered logit DeLong": standard.logit_delong},
    ),
    Gate("AUC 0.99, 200 positives", samples.binormal(200, 800, 0.99), RANKED),
    Gate("AUC 0.95, 25 positives", samples.binormal(25, 475, 0.95), RANKED),
    Gate("AUC, 100 out-of-fold scores", samples.out_of_fold(100), RANKED),
    Gate("MAE, 100 normal errors", samples.normal_errors(100), MEANS),
    Gate(
        "MAE, 730 days of AR(1) errors",
        samples.normal_errors(730, carried=0.9),
        {"Student's t": standard.student_t, "Cluster-robust t by month": standard.monthly_t},
    ),
    AMES,
    Gate("RMSE, 500 claims, 94% zeros", samples.claims(500, zeros=0.94), MEANS),
    AtBaseRate(
        "Average precision at 2%, from 300 of each class",
        samples.even_classes("average_precision", 300, gap=2, rate=0.02),
        STRATIFIED,
        rate=0.02,
    ),
    AtBaseRate(
        "Brier score at 2%, from 300 of each class",
        samples.even_classes("brier", 300, gap=2, rate=0.02),
        STRATIFIED,
        rate=0.02,
    ),
    Looks("50 looks, `--sequential`", 0.9, looks=50, batch=100, sequential=True),
    Looks("20 looks, no `--sequential`", 0.9, 20, 100, sequential=False, promised=False),
    MoreRows(
        "More rows five times, `--sequential`",
        accuracy=0.9,
        bar=0.9 + HAIR,
        rows=200,
        times=5,
        sequential=True,
    ),
    MoreRows("More rows once, from 46 of 50", accuracy=0.92, bar=0.9, rows=50, times=1, hits=46),
    TopOfEquals(
        "The top one of 10 equal models",
        samples.classifiers(500, [0.8] * 10),
        "accuracy",
        {},
        accuracy=0.8,
    ),
    Contest(
        "One of 10 models 4 points ahead",
        samples.classifiers(1000, [0.8] * 4 + [0.84] + [0.8] * 5),
        "accuracy",
        {"The best against each other one": standard.best_against_each},
        best="m4",
    ),
    Contest(
        "Equal AUC, 100 out-of-fold scores",
        samples.equal_learners(100),
        "roc_auc",
        {"DeLong": standard.paired_delong},
    ),
    Contest(
        "Equal RMSE, 200 rows, one with 2% outliers",
        samples.equal_rmse(200, outliers=0.02),
        "rmse",
        {name: standard.paired_squares(method) for name, method in MEANS.items()},
    ),
    Contest(
        "Equal MAE, 15 clusters", samples.clustered_errors(FEW_CLUSTERS, (1, 1)), "mae", PAIRED
    ),
    Contest(
        "The same, with one model 40% worse",
        samples.clustered_errors(FEW_CLUSTERS, (1, 1.4)),
        "mae",
        PAIRED,
        best="m0",
    ),
    BestF1("Recall at the best-F1 threshold, 25 positives", 25, 225, area=0.9),
    BothRequired("Automatic threshold, two bars in reach", 1000, 0.3, room=0.06),
    BothRequired("Automatic threshold, two bars at the limit", 1000, 0.3, room=-HAIR),
    Sites("20 sites at recall 0.86; bar 0.85", (0.86,) * 20, 100, bar=0.85),
    Sites("The same, with one site at 0.7", (0.7,) + (0.86,) * 19, 100, bar=0.85),
    Overstated("Risk of 1% given as 2%, 10,000 rows", 10_000, risk=0.01, factor=2),
)


def available():
    return [world for world in WORLDS if world is not AMES or samples.HOUSES.exists()]
