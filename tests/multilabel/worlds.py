"""Seeded sets of labels, with empty rows, tied scores and labels that go wrong together."""

import numpy as np
import polars as pl

import assay

NAMES = np.array(["art", "law", "sport", "tech", "travel"])


def drawn(rows=120, seed=0):
    """The truth, the predictions and the scores that those were cut from, as matrices."""
    rng = np.random.default_rng(seed)
    truth = rng.random((rows, len(NAMES))) < [0.4, 0.1, 0.3, 0.25, 0.08]
    truth[: len(NAMES)] |= np.eye(len(NAMES), dtype=bool)
    noise = rng.normal(size=truth.shape) * rng.uniform(0.1, 0.4, (rows, 1))
    scores = (0.25 + 0.5 * truth + noise).clip(0, 1).round(1)
    return truth, scores >= 0.5, scores


def listed(matrix):
    return [NAMES[row].tolist() for row in matrix]


def frame(truth, pred, **more):
    lists = {"labels": listed(truth), "predicted": listed(pred)}
    return pl.DataFrame(lists, dict.fromkeys(lists, pl.List(pl.String))).with_columns(
        pl.Series(name, column) for name, column in more.items()
    )


def judge(data=None, **options):
    return assay.evaluate(data, task="multilabel", **options)


def values(result):
    found = {name: estimate.value for name, estimate in result.metrics.items()}
    return found | {
        f"{name}[{each.label}]": estimate.value
        for each in result.classes
        for name, estimate in each.metrics.items()
    }


def codes(result):
    return [finding.code for finding in result.findings]
