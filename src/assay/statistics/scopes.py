"""Which rows and class a selector speaks of, for a requirement and for a lookup alike."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.text import label_text, listing
from assay.catalogue.metric import CalibrationMetric, Gap, NetBenefit, RankMetric
from assay.catalogue.selectors import EVERY, Selector
from assay.statistics.model import Compared, ModelEvidence
from assay.tables import matches, parse_label

Subgroups: TypeAlias = Mapping[str, Mapping[Label | None, ModelEvidence]]


@dataclass(frozen=True)
class Scope:
    """One class in one group of rows."""

    rows: ModelEvidence
    focus: int = 0
    # As a selector would name them, where it named any: "spam" and "sex=f".
    label: str | None = None
    subgroup: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in (self.label, self.subgroup) if name is not None)


def select(selector: Selector, whole: ModelEvidence, groups: Subgroups) -> list[Scope]:
    return [
        Scope(rows, focus, label, subgroup)
        for subgroup, rows in _subgroups(selector, whole, groups)
        for focus, label in _classes(selector, whole).items()
    ]


def with_gaps(whole: ModelEvidence, groups: Subgroups) -> ModelEvidence:
    """Able to measure the gaps that it names."""
    compared = {}
    for gap in (each for each in whole.metrics.values() if isinstance(each, Gap)):
        if gap.of.per_class and gap.label is None and not whole.has_positive:
            example = f"{gap.of.name}_gap[{whole.summary.labels[0]}][{gap.column}]"
            raise InputError(
                f"{gap.name!r} must name a class, as in {example!r}, or be of an average."
            )
        of = Selector(gap.name, gap.of, () if gap.label is None else (gap.label,))
        (focus,) = _classes(of, whole.naming([gap.of]))
        compared[gap.name] = Compared(focus, groups[_column(gap.name, gap.column, groups)])
    return replace(whole, compared=compared) if compared else whole


def _classes(selector: Selector, whole: ModelEvidence) -> Mapping[int, str | None]:
    metric, wanted, labels = selector.metric, selector.label, whole.summary.labels
    assert metric is not None
    if metric.name not in whole.metrics or not metric.per_class:
        return {0: None}
    if wanted is None:
        if whole.has_positive:
            return {0: None}
        averages = [each.name for each in whole.metrics.values() if each.average_of == metric.name]
        raise InputError(
            f"With {len(labels)} classes, {selector.text!r} must name one, as in "
            f"'{metric.name}[{labels[0]}]', or each, as in '{metric.name}[*]'"
            + (f", or an average such as {averages[0]}." if averages else ".")
        )
    if wanted == EVERY:
        codes = list(range(len(labels)))
    elif (label := parse_label(wanted)) in labels:
        codes = [labels.index(label)]
    else:
        raise InputError(
            f"{selector.text!r} names no class. There are {listing(labels)}. "
            f"For a subgroup, write {metric.name}[COLUMN=VALUE]."
        )
    of_scores = isinstance(metric, RankMetric | CalibrationMetric | NetBenefit)
    if of_scores and whole.has_positive and any(codes):
        raise InputError(
            metric.name + Message(" is of the positive class. Choose that with {--positive}.")
        )
    return {code: str(labels[code]) for code in codes}


def _subgroups(
    selector: Selector, whole: ModelEvidence, groups: Subgroups
) -> list[tuple[str | None, ModelEvidence]]:
    if selector.subgroup is None:
        return [(None, whole)]
    named, wanted = selector.subgroup
    column = _column(selector.text, named, groups)
    found = groups[column]
    # The name of a range, or of the blanks, is no label.
    chosen = [value for value in found if wanted in (EVERY, label_text(value))]
    chosen = chosen or [value for value in found if value == parse_label(wanted)]
    if not chosen:
        raise InputError(f"{selector.text!r} names no subgroup. There are {listing(found)}.")
    return [(f"{column}={label_text(value)}", found[value]) for value in chosen]


def _column(text: str, named: str, groups: Subgroups) -> str:
    columns = matches(named, list(groups))
    if len(columns) > 1:
        raise InputError(
            f"In {text!r}, {named!r} could mean {listing(columns)}. Spell it as the header does."
        )
    if not columns or not groups[columns[0]]:
        raise InputError(f"{text!r} needs the subgroups of {named!r}. " + Message("Add {--by}."))
    return columns[0]
