"""What the named worlds draw. A population has a `draw` and its metric's true value."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import special
from sklearn import metrics

_DATA = os.environ.get("ASSAY_TEST_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data"
HOUSES = Path(_DATA) / "house_predictions.csv"
_LARGE = 1_000_000


@dataclass(frozen=True)
class Population:
    metric: str
    draw: Callable
    # Called when first needed, since some take a large sample.
    truth: Callable


def _labels(rng, chance):
    """Two even classes, and predictions that are right with each row's chance."""
    truth = rng.random(len(chance)) < 0.5
    return {"truth": truth, "pred": truth ^ (rng.random(len(chance)) >= chance)}


def verified(cases, prevalence, recall, false_alarms, weight):
    """Every flagged case is labelled, and one in `weight` of the rest."""
    ill = prevalence * np.array([recall, (1 - recall) / weight])
    well = (1 - prevalence) * np.array([false_alarms, (1 - false_alarms) / weight])

    def draw(rng):
        # The last cell takes the rest: the cases that nobody labels.
        counts = rng.multinomial(cases, [*ill, *well, 0])[:4]
        cell = rng.permutation(np.repeat(np.arange(4), counts))
        flagged = cell % 2 == 0
        return {"truth": cell < 2, "pred": flagged, "weight": np.where(flagged, 1.0, weight)}

    return Population("recall", draw, lambda: recall)


def uneven_weights(rows, sigma, level=1.5, slope=0.3):
    def draw(rng):
        z = rng.normal(size=rows)
        return _labels(rng, special.ndtr(level - slope * z)) | {"weight": np.exp(sigma * z)}

    # Weighting by exp(sigma z) moves the mean of z to sigma.
    truth = special.ndtr((level - slope * sigma) / np.hypot(1, slope))
    return Population("accuracy", draw, lambda: truth)


def even_clusters(clusters, size, accuracy, correlation):
    cluster, strength = np.repeat(np.arange(clusters), size), 1 / correlation - 1

    def draw(rng):
        chance = rng.beta(accuracy * strength, (1 - accuracy) * strength, clusters)
        return _labels(rng, chance[cluster]) | {"cluster": cluster}

    return Population("accuracy", draw, lambda: accuracy)


def larger_worse(clusters):
    def sizes_and_chances(rng, count):
        z = rng.normal(size=count)
        return np.ceil(np.exp(1.5 + 1.3 * z)).astype(int), special.ndtr(1.6 - 0.4 * z)

    def draw(rng):
        sizes, chances = sizes_and_chances(rng, clusters)
        cluster = np.repeat(np.arange(clusters), sizes)
        return _labels(rng, chances[cluster]) | {"cluster": cluster}

    def truth():
        sizes, chances = sizes_and_chances(np.random.default_rng(0), 4 * _LARGE)
        return np.average(chances, weights=sizes)

    return Population("accuracy", draw, truth)


def many_classes(classes, rows, accuracy):
    """The commonest class is ten times the rarest, and a wrong answer is any class at all."""
    shares = np.geomspace(1, 10, classes)

    def draw(rng):
        truth = rng.choice(classes, rows, p=shares / shares.sum())
        other = (truth + rng.integers(1, classes, rows)) % classes
        return {"truth": truth, "pred": np.where(rng.random(rows) < accuracy, truth, other)}

    def truth():
        predicted = accuracy * shares + (1 - accuracy) * (shares.sum() - shares) / (classes - 1)
        return np.mean(2 * accuracy * shares / (shares + predicted))

    return Population("f1_macro", draw, truth)


def binormal(positives, negatives, area):
    truth, gap = np.arange(positives + negatives) < positives, np.sqrt(2) * special.ndtri(area)

    def draw(rng):
        shuffled = rng.permutation(truth)
        return {"truth": shuffled, "score": gap * shuffled + rng.normal(size=len(truth))}

    return Population("roc_auc", draw, lambda: area)


def even_classes(metric, each, gap, rate):
    """Normal evidence, turned into the true probability at the base rate."""

    def draw(rng, each=each):
        truth = rng.permutation(2 * each) < each
        evidence = gap * (rng.normal(size=2 * each) + gap * (truth - 0.5))
        return {"truth": truth, "score": special.expit(evidence + special.logit(rate))}

    def truth():
        large = draw(np.random.default_rng(0), 2 * _LARGE)
        measure = metrics.brier_score_loss if metric == "brier" else metrics.average_precision_score
        return measure(*large.values(), sample_weight=np.where(large["truth"], rate, 1 - rate))

    return Population(metric, draw, truth)


def clustered_scores(clusters, size, area, shared):
    cluster, gap = np.repeat(np.arange(clusters), size), np.sqrt(2) * special.ndtri(area)

    def draw(rng):
        truth = rng.random(len(cluster)) < rng.beta(3, 7, clusters)[cluster]
        noise = np.sqrt(shared) * rng.normal(size=clusters)[cluster]
        noise += np.sqrt(1 - shared) * rng.normal(size=len(cluster))
        return {"truth": truth, "score": gap * truth + noise, "cluster": cluster}

    return Population("roc_auc", draw, lambda: area)


def normal_errors(rows, carried=0.0):
    """Where each error carries a share of the last one, the rows have dates."""
    days = np.arange(rows)
    dated = {"date": np.datetime64("2021-01-01") + days} if carried else {}

    def draw(rng):
        errors, truth = rng.normal(size=rows), rng.normal(50, 5, rows)
        for day in range(1, rows) if carried else ():
            errors[day] = carried * errors[day - 1] + (1 - carried**2) ** 0.5 * errors[day]
        return {"truth": truth, "pred": truth + errors, **dated}

    return Population("mae", draw, lambda: np.sqrt(2 / np.pi))


def claims(rows, zeros):
    """Log-normal claims in proportion to an exposure, predicted by their true mean."""
    mean, square = (1 - zeros) * np.exp(0.5), (1 - zeros) * np.exp(2)

    def draw(rng):
        exposure = rng.uniform(0.5, 1.5, rows)
        claim = (rng.random(rows) >= zeros) * rng.lognormal(size=rows)
        return {"truth": exposure * claim, "pred": exposure * mean}

    return Population("rmse", draw, lambda: np.sqrt(13 / 12 * (square - mean**2)))


def houses(rows):
    @cache
    def table():
        return np.genfromtxt(HOUSES, delimiter=",", names=True, usecols=("price", "pred"))

    def draw(rng):
        drawn = rng.choice(table(), rows)
        return {"truth": drawn["price"].copy(), "pred": drawn["pred"].copy()}

    return Population("r2", draw, lambda: metrics.r2_score(table()["price"], table()["pred"]))


def out_of_fold(rows, features=10, folds=5, gap=0.35):
    """A nearest-mean classifier. The truth is its mean AUC over training sets of a fold's size."""
    fold = np.arange(rows) % folds

    def draw(rng, truth=None):
        truth = rng.random(rows) < 0.5 if truth is None else truth
        x, score = rng.normal(size=(rows, features)) + gap * truth[:, None], np.empty(rows)
        for held in (fold == each for each in range(folds)):
            ones, zeros = x[~held & truth].mean(0), x[~held & ~truth].mean(0)
            score[held] = (x[held] - (ones + zeros) / 2) @ (ones - zeros)
        return {"truth": truth, "score": score, "fold": fold}

    def truth():
        rng, seen = np.random.default_rng(0), rows - rows // folds
        ones = rng.binomial(seen, 0.5, (_LARGE // 10, 1))
        learnt = gap + np.sqrt(1 / ones + 1 / (seen - ones)) * rng.normal(
            size=(len(ones), features)
        )
        return special.ndtr(gap * learnt.sum(1) / np.linalg.norm(learnt, axis=1) / 2**0.5).mean()

    return Population("roc_auc", draw, truth)


# The draws below are of several models: the truth, each model's output, and any other columns.


def classifiers(rows, accuracies):
    """They share half of their noise, as models of the same rows do."""

    def draw(rng):
        truth = rng.random(rows) < 0.5
        noise = (rng.normal(size=rows) + rng.normal(size=(len(accuracies), rows))) / np.sqrt(2)
        wrong = noise > special.ndtri(accuracies)[:, None]
        return truth, {f"m{place}": truth ^ each for place, each in enumerate(wrong)}, {}

    return draw


def equal_learners(rows):
    """Each is cross-validated on features of its own."""
    learner = out_of_fold(rows)

    def draw(rng):
        first = learner.draw(rng)
        said = {"m0": first["score"], "m1": learner.draw(rng, first["truth"])["score"]}
        return first["truth"], said, {"fold": first["fold"]}

    return draw


def clustered_errors(cluster, scales, shared=0.4):
    def draw(rng):
        truth, said = rng.normal(50, 5, len(cluster)), {}
        for place, scale in enumerate(scales):
            errors = np.sqrt(shared) * rng.normal(size=cluster.max() + 1)[cluster]
            errors += np.sqrt(1 - shared) * rng.normal(size=len(cluster))
            said[f"m{place}"] = truth + scale * errors
        return truth, said, {"cluster": cluster}

    return draw


def equal_rmse(rows, outliers):
    """Half of the second model's squared error comes from its outliers."""

    def draw(rng):
        truth, wild = rng.normal(50, 5, rows), rng.random(rows) < outliers
        scale = np.sqrt(0.5 / np.where(wild, outliers, 1 - outliers))
        return truth, {"m0": rng.normal(truth, 1), "m1": rng.normal(truth, scale)}, {}

    return draw
