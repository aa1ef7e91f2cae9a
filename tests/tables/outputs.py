"""Invented models, and their metrics worked out the plain way."""

import numpy as np
import pytest


def two_classes(rows=300, seed=0, shift=0.0, digits=3):
    """A truth, and a calibrated probability of 1."""
    draw = np.random.default_rng(seed)
    chance = (1 / (1 + np.exp(-draw.normal(shift, 2, rows)))).clip(0.01, 0.99).round(digits)
    return (draw.random(rows) < chance).astype(int), chance


def three_classes(rows=300, seed=0):
    draw = np.random.default_rng(seed)
    chances = draw.dirichlet([0.6] * 3, rows)
    return (draw.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1), chances


def confidence(said, chance):
    return np.where(said == 1, chance, 1 - chance).round(6)


def auc(truth, score):
    gaps = score[truth == 1, None] - score[truth == 0]
    return np.mean((gaps > 0) + (gaps == 0) / 2)


def assert_binary(result, truth, said, chance):
    found = [result[name].value for name in ("accuracy", "recall", "roc_auc", "log_loss")]
    loss = -np.log(np.where(truth == 1, chance, 1 - chance)).mean()
    expected = [np.mean(truth == said), said[truth == 1].mean(), auc(truth, chance), loss]
    assert found == pytest.approx(expected, abs=1e-9)


def assert_multiclass(result, truth, chances):
    loss = -np.log(chances[np.arange(len(truth)), truth]).mean()
    found = [result[name].value for name in ("accuracy", "log_loss")]
    assert found == pytest.approx([np.mean(chances.argmax(axis=1) == truth), loss])


def codes(result):
    return [finding.code for finding in result.findings]
