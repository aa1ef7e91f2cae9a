"""What a summary says about a metric: its value, its bounds, and each unit's pull on it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import Any, Generic, Self, TypeAlias, TypeVar, cast

import numpy as np
from scipy import special

from assay.base.arrays import Floats
from assay.base.labels import Label
from assay.catalogue.formula import Terms
from assay.catalogue.metric import Metric
from assay.options.evaluation import Options
from assay.statistics.bounds import (
    Tail,
    both_tails,
    effective_count,
    sequential_risk,
    shared_training,
)
from assay.statistics.constants import (
    FEW_WITNESSES,
    FEW_WITNESSES_SHARE,
    SEQUENTIAL_CLUSTERS,
    SEQUENTIAL_ROWS,
)
from assay.statistics.estimate import Estimate
from assay.summaries.summary import Summary

_LEAST_RISK = 1e-100
Kind = TypeVar("Kind", bound=Metric)
# The weight of the dropped rows by true class; None where that is unknown.
Dropped: TypeAlias = Mapping[Label | None, float]


@dataclass(frozen=True)
class Settings:
    confidence: float = 0.95
    # "exact" for Clopper-Pearson intervals of proportions; "published" for no method of our own.
    interval: str = "auto"
    seed: int = 0
    # The formulas' constants: beta and the prices of errors.
    constants: dict[str, float] = field(default_factory=dict)
    sequential: bool = False
    # How many times the usual margin every bound keeps, where a few heavy units decide.
    widening: float = 1.0
    # Of the cross-validation that the predictions are from, if they are.
    folds: int = 0

    @property
    def published(self) -> bool:
        return self.interval == "published"

    @classmethod
    def of(cls, options: Options) -> Settings:
        constants = {f"cost_{cell}": price for cell, price in (options.cost or {}).items()}
        if options.beta is not None:
            constants["beta"] = options.beta
        if options.level is not None:
            constants["level"] = options.level
        return cls(
            options.confidence, options.interval, options.seed, constants, options.sequential
        )


class Evidence(ABC, Generic[Kind]):
    """There is one for each kind of metric. `focus` is the class taken as positive."""

    # False where noise biases the value, as with a maximum. Its residuals then give no variance.
    is_smooth = True

    def __init__(self, summary: Summary, settings: Settings) -> None:
        self.summary, self.settings = summary, settings
        self.unit_count = len(summary.units) if summary.units else 0

    @abstractmethod
    def value(self, metric: Kind, focus: int = 0) -> float:
        """NaN where the metric is undefined."""

    @abstractmethod
    def residuals(self, metric: Kind, focus: int = 0) -> Floats:
        """How far each unit pulls the value. Their squares add up to its variance."""

    @abstractmethod
    def reach(self, metric: Kind, side: int) -> float:
        """How far one more unit could move the value to this side."""

    @abstractmethod
    def method(self, metric: Kind, focus: int = 0) -> str: ...

    @abstractmethod
    def _bound(self, metric: Kind, tail: Tail, focus: int) -> float: ...

    @abstractmethod
    def _published_bound(self, metric: Kind, tail: Tail, focus: int) -> float: ...

    def nominal(self, tail: Tail) -> Tail:
        """What to work with, for the tail asked for to hold at every look and on uneven units."""
        settings, summary = self.settings, self.summary
        if (widening := settings.widening * shared_training(settings.folds)) > 1:
            tail = replace(tail, risk=float(special.ndtr(-widening * tail.z)))
        if settings.sequential:
            units, tuned_for = float(summary.size), SEQUENTIAL_ROWS
            if summary.clustered:
                units, tuned_for = self.unit_count * summary.units_per_bucket, SEQUENTIAL_CLUSTERS
            tail = replace(
                tail, risk=sequential_risk(max(tail.risk, _LEAST_RISK), units, tuned_for)
            )
        return replace(tail, risk=max(tail.risk, _LEAST_RISK))

    def lacks(self, metric: Kind) -> str | None:
        """What the metric needs and these rows do not give, if anything."""
        return None

    def extent(self, metric: Kind) -> tuple[float, float]:
        """The metric's range, or the part of it that these classes and prices allow."""
        return metric.range

    def is_infinite(self, metric: Kind, focus: int = 0) -> bool:
        """Whether it is a ratio of something to nothing, which has no value but a lower bound."""
        return False

    def known_terms(self) -> Terms:
        """What the metrics' formulas are given, for the worked steps."""
        return Terms({})

    def at_prevalence(self, prevalence: float) -> Evidence[Kind]:
        """With the two classes reweighted to this base rate, where that changes anything."""
        return self

    def swap_effects(self, other: Self, metric: Kind) -> Floats | None:
        """The difference from the other model, with each unit's predictions exchanged in turn.

        Each is given as half of how far it lies from the actual difference. None where the
        summary cannot say.
        """
        return None

    def sign_test_name(self) -> str:
        return "exact sign"

    def has_heavy_tails(self, metric: Kind, few: float = FEW_WITNESSES) -> bool:
        """Whether so few units decide the metric that its bound cannot be relied on."""
        return False

    def few_decide(self, pulls: Floats, few: float = FEW_WITNESSES) -> bool:
        """A bound is as good as the number of units that its variance rests on."""
        if not pulls.any():
            return False
        witnesses = effective_count((pulls / np.abs(pulls).max()) ** 2)
        return bool(witnesses < min(few, FEW_WITNESSES_SHARE * len(pulls)))

    def cases(self, metric: Kind) -> float:
        """How many independent units the metric rests on, at the most."""
        return self.unit_count

    def standard_error(self, metric: Kind, focus: int = 0) -> float | None:
        return None

    def slack(self, metric: Kind, focus: int = 0) -> float:
        """How far binning may have moved the value."""
        return 0.0

    def why_undefined(self, metric: Kind, focus: int) -> str:
        label = self.summary.labels[focus] if self.summary.labels else None
        return metric.undefined_when.format(label=repr(label))

    def bound(self, metric: Kind, tail: Tail, focus: int = 0) -> float:
        """Within the metric's range and on the tail's side of the value; NaN if that is NaN."""
        return self.nominal_bound(metric, self.nominal(tail), focus)

    def nominal_bound(self, metric: Kind, tail: Tail, focus: int = 0) -> float:
        value = self.value(metric, focus)
        if not isfinite(value):
            if not self.is_infinite(metric, focus):
                return np.nan
            value = np.inf
        if not metric.estimates:
            return value
        with np.errstate(all="ignore"):
            source, follow = followed(metric)
            method = self._published_bound if self.settings.published else self._bound
            bound = method(source, tail, focus) + tail.side * self.slack(source, focus)
            end = tail.end_of(source.range)
            bound = float(follow(np.clip(end if np.isnan(bound) else bound, *source.range)))
        return min(bound, value) if tail.side < 0 else max(bound, value)

    def bound_with_dropped(self, metric: Kind, tail: Tail, focus: int, dropped: Dropped) -> float:
        """The bound had every dropped row gone the wrong way."""
        if not any(dropped.values()):
            return self.bound(metric, tail, focus)
        return self._bound_with_dropped(metric, tail, focus, dropped)

    def _bound_with_dropped(self, metric: Kind, tail: Tail, focus: int, dropped: Dropped) -> float:
        end = tail.end_of(metric.range)
        if not isfinite(end) or not metric.estimates:
            return end
        return end + self._share_seen(metric, dropped) * (self.bound(metric, tail, focus) - end)

    def _share_seen(self, metric: Kind, dropped: Dropped) -> float:
        """Of whatever the metric is a mean over, the least share that was not dropped."""
        return self.summary.weight / (self.summary.weight + sum(dropped.values()))

    def qualified(self, method: str) -> str:
        method += ", clustered" if self.summary.clustered else ""
        method += ", across folds" if self.settings.folds else ""
        return f"{method}, sequential" if self.settings.sequential else method

    def class_estimates(self, metric: Kind) -> dict[int, Estimate]:
        """`estimate` for each class against the rest, by the class's index."""
        return {}

    def estimate(self, metric: Kind, focus: int = 0) -> Estimate:
        value = self.value(metric, focus)
        if not isfinite(value):
            return Estimate(None, undefined=self.why_undefined(metric, focus))
        if not metric.estimates:
            return Estimate(value)
        low, high = (self.bound(metric, t, focus) for t in both_tails(self.settings.confidence))
        return Estimate(
            value,
            finite(low),
            finite(high),
            self.method(followed(metric)[0], focus),
            standard_error=self.standard_error(metric, focus),
            error_bound=self.slack(metric, focus) or None,
        )


def followed(metric: Kind) -> tuple[Kind, Callable[[Any], Any]]:
    """The metric whose bounds serve this one, and what turns them into its own."""
    return cast("tuple[Kind, Callable[[Any], Any]]", metric.follows or (metric, np.asarray))


def finite(number: float) -> float | None:
    return float(number) if isfinite(number) else None


def jackknife(value: Any, without_each: Floats, units: Any) -> Floats:
    """Residuals from the value with each unit left out in turn (first axis)."""
    with np.errstate(invalid="ignore"):
        pulls = np.nan_to_num(value - without_each, nan=0.0, posinf=0.0, neginf=0.0)
    return np.asarray(pulls * np.sqrt(np.maximum(units - 1, 0) / np.maximum(units, 1)))
