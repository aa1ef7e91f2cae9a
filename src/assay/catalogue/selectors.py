"""The one grammar for naming a metric, `recall[spam][sex=f]`, and for a requirement on it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite
from typing import Literal

from assay.base.errors import InputError
from assay.catalogue.gaps import GAP_NAME
from assay.catalogue.metric import Gap, Metric
from assay.catalogue.registry import find_metric

EVERY = "*"
# In a comparison: the first model's metric minus the second's.
DIFFERENCE = "difference"

_SELECTOR = r"(?P<name>[^\[\]<>=]+?)\s*(?:\[(?P<scope>.*)\])?"
_REQUIREMENT = re.compile(
    rf"(?P<selector>{_SELECTOR})\s*(?P<operator>[<>]=?)"
    r"\s*(?P<target>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?P<percent>%?)",
    re.DOTALL,
)
# The class `<=50K` is not a subgroup.
_SUBGROUP = re.compile(r"(?P<column>[^<>=!]+)=(?P<value>.*)", re.DOTALL)
_DRESSED_TARGET = re.compile(r"[<>]=?\s*([$€£¥]\s*\d[\d,.]*|[\d.]+,\d[\d,.]*)\s*%?$")


@dataclass(frozen=True)
class Selector:
    """A metric, perhaps of one class or each, perhaps in one subgroup or each."""

    # As it was typed, for messages.
    text: str
    # None for `DIFFERENCE`.
    metric: Metric | None
    # What stands in the brackets, in their order.
    scopes: tuple[str, ...] = ()

    @property
    def label(self) -> str | None:
        return next((each.strip() for each in self.scopes if not _SUBGROUP.fullmatch(each)), None)

    @property
    def subgroup(self) -> tuple[str, str] | None:
        """A column and a value."""
        found = next(filter(None, map(_SUBGROUP.fullmatch, self.scopes)), None)
        return None if found is None else (found["column"].strip(), found["value"].strip())

    @property
    def splits(self) -> tuple[str, str] | None:
        """The column whose subgroups it needs, and which of them. A gap needs every one."""
        return (self.metric.column, EVERY) if isinstance(self.metric, Gap) else self.subgroup

    @property
    def names_every(self) -> bool:
        return self.label == EVERY or (self.subgroup is not None and self.subgroup[1] == EVERY)

    def check(self) -> None:
        """Refuse brackets that no data could give a meaning to."""
        named = [each for each in (self.label, self.subgroup) if each is not None]
        if len(self.scopes) > (len(named) if self.metric else 0):
            raise InputError(
                f"{self.text!r} may name one class and one subgroup, and a difference neither."
            )
        if self.label is not None and self.metric and not self.metric.per_class:
            raise InputError(
                f"{self.metric.name} speaks of all classes at once. "
                f"Drop the class in {self.text!r}."
            )


@dataclass(frozen=True, kw_only=True)
class Requirement(Selector):
    operator: str
    target: float

    @property
    def side(self) -> Literal[-1, 1]:
        """The side from which the metric could disappoint."""
        return -1 if self.operator.startswith(">") else 1

    def is_easier_for_worse(self, metric: Metric) -> bool:
        one_way = metric.better in ("higher", "lower") and not metric.may_be_capped
        return bool(one_way and metric.merit(self.side) > 0)

    def check_can_fail(self, of: str, extent: tuple[float, float], hint: str = "") -> None:
        if all(map(self.met_by, extent)):
            low, high = extent
            raise InputError(
                f"{self.text!r} cannot fail, since {of} is always from {low:g} to {high:g}. "
                f"Set a target that a bad model would miss.{hint}"
            )

    def met_by(self, value: float) -> bool:
        margin = self.side * (self.target - value)
        return margin >= 0 if self.operator.endswith("=") else margin > 0


def parse_selector(text: str) -> Selector:
    """
    >>> selector = parse_selector("Sensitivity[spam][sex=f]")
    >>> selector.metric.name, selector.label, selector.subgroup
    ('recall', 'spam', ('sex', 'f'))
    """
    found = re.fullmatch(_SELECTOR, text.strip(), re.DOTALL)
    if found is None:
        raise InputError(f"Cannot read {text!r}. Write it as 'recall' or 'recall[spam][sex=f]'.")
    if GAP_NAME.fullmatch(found["name"]):
        return Selector(text.strip(), find_metric(text))
    metric = None if found["name"].lower() == DIFFERENCE else find_metric(found["name"])
    scopes = () if found["scope"] is None else tuple(found["scope"].split("]["))
    return Selector(text.strip(), metric, scopes)


def parse_requirement(text: str) -> Requirement:
    if _DRESSED_TARGET.search(text):
        raise InputError(
            f"Write the target in {text!r} as a plain number, such as 20000 or 0.9: "
            "no comma and no currency sign."
        )
    found = _REQUIREMENT.fullmatch(text.strip().replace("≥", ">=").replace("≤", "<="))
    if found is None or not isfinite(target := float(found["target"])):
        raise InputError(
            f"Cannot read the requirement {text!r}. Write it as 'recall>=0.9', 'mae<=250', "
            "'recall[spam]>=0.9' or 'recall[sex=f]>=0.9', in quotes so that the shell keeps the >."
        )
    selector = parse_selector(found["selector"])
    metric, target = selector.metric, target / 100 if found["percent"] else target
    if metric is not None:
        check_target(text, metric, target)
    requirement = Requirement(
        text.strip(), metric, selector.scopes, operator=found["operator"], target=target
    )
    requirement.check()
    if metric is not None:
        requirement.check_can_fail(metric.name, metric.range)
    return requirement


def named_metrics(metrics: Iterable[str], requirements: Iterable[str]) -> list[Metric]:
    """Those that the options `metric` and `require` name, and those that any gaps are of."""
    named = [*map(find_metric, metrics), *(parse_requirement(r).metric for r in requirements)]
    named += [each.of for each in named if isinstance(each, Gap)]
    return list({metric.name: metric for metric in named if metric}.values())


def named_subgroups(metrics: Iterable[str], requirements: Iterable[str]) -> list[tuple[str, str]]:
    """The columns, and the values of them, that those options need."""
    selectors = [Selector(name, find_metric(name)) for name in metrics]
    selectors += map(parse_requirement, requirements)
    return [each.splits for each in selectors if each.splits]


def check_target(text: str, metric: Metric, target: float) -> None:
    (low, high), hint = metric.range, ""
    if metric.unit == "share" and target > 1:
        hint = f" For a percentage, write {target:g}%."
    if not low <= target <= high:
        raise InputError(
            f"The target in {text!r} is outside the range of {metric.name}, "
            f"{low:g} to {high:g}.{hint}"
        )
    # MAPE has no upper end, so `mape<=10` would pass nearly any model.
    if hint and not text.rstrip().endswith("%"):
        raise InputError(f"{text!r} would set a target of {target:,.0%}.{hint}")
