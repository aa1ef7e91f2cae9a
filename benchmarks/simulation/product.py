"""Assay's public functions, spared the intervals that a trial never reads.

Most of a small evaluation's time goes on its other metrics. Here each is worked out when it is
first read, by a finding or by the trial, which changes no result.
"""

from contextlib import contextmanager
from functools import cached_property, partial
from unittest.mock import patch

import numpy as np
import polars as pl

import assay
from assay.statistics.estimate import Estimate
from assay.statistics.evidence import Evidence
from assay.statistics.paired import Difference

ASSAY = "Assay"
_ROLES = ("truth", "pred", "score", "weight", "cluster")
_of_metric, _of_difference = Evidence.estimate, Difference.estimate


class _WhenRead:
    """Stands for an `Estimate`, even to `isinstance` and `dataclasses.replace`."""

    __class__ = Estimate
    __dataclass_fields__ = Estimate.__dataclass_fields__

    def __init__(self, work_out, *given, **options):
        self._work_out = partial(work_out, *given, **options)

    @cached_property
    def _estimate(self):
        return self._work_out()

    def __getattr__(self, name):
        return getattr(self._estimate, name)

    def __float__(self):
        return float(self._estimate)

    def __format__(self, spec):
        return format(self._estimate, spec)


def _metric_when_read(evidence, metric, focus=0):
    estimate = _WhenRead(_of_metric, evidence, metric, focus)
    if not evidence.slack(metric, focus):
        # A finding asks this of every metric.
        estimate.error_bound = None
    return estimate


@contextmanager
def _sparing():
    with (
        patch.object(Evidence, "estimate", _metric_when_read),
        patch.object(Difference, "estimate", lambda *a, **k: _WhenRead(_of_difference, *a, **k)),
    ):
        yield


def evaluate(sample, **options):
    """A column with no role, such as a date, is there for Assay to notice."""
    with _sparing():
        roles = {role: role for role in _ROLES if role in sample}
        return assay.evaluate(pl.DataFrame(sample), **roles, **options)


def compare(truth, role, said, others, **options):
    with _sparing():
        frame = pl.DataFrame({"truth": truth, **said, **others})
        roles = {role: list(said)} | {name: name for name in _ROLES if name in others}
        return assay.compare(frame, truth="truth", **roles, **options)


def compare_table(table, **options):
    with _sparing():
        return assay.compare(table, **options)


def tallied(hits, rows, **options):
    """Of so many rows, so many right. Counts stand for the rows, of which there may be millions."""
    right, wrong = hits // 2, (rows - hits) // 2
    sample = {
        "truth": np.array([True, False, True, False]),
        "pred": np.array([True, False, False, True]),
        "weight": np.array([right, hits - right, wrong, rows - hits - wrong]),
    }
    return evaluate(sample, weight_kind="counts", **options)


def covers(estimate, truth):
    """An end that the data cannot limit leaves nothing out."""
    low, high = estimate.low, estimate.high
    return (low is None or low <= truth) and (high is None or truth <= high)


def warns(result):
    """A finding that withholds a pass is a warning too."""
    return any(finding.severity == "warning" for finding in result.findings)
