"""`recall_gap[sex]`: of any metric, the largest difference between subgroups."""

from __future__ import annotations

import re
from collections.abc import Sequence

from assay.base.errors import InputError
from assay.catalogue.formula import term
from assay.catalogue.metric import Gap, Metric, Shown

GAP_NAME = re.compile(r"(?P<of>[^\[\]]+?)[\s_-]gap\s*(?:\[(?P<scope>.*)\])?", re.DOTALL | re.I)


def gap_named(of: Metric, scopes: Sequence[str]) -> Gap:
    """From what stands in its brackets: a column, perhaps after a class."""
    if isinstance(of, Gap):
        raise InputError("A gap is of a metric such as recall, and not of another gap.")
    *labels, column = [each.strip() for each in scopes] or [""]
    column = re.sub(r"\s*=\s*\*$", "", column)
    if not column or "=" in column or len(labels) > of.per_class or labels == ["*"]:
        of_class = f", or for one class {of.name}_gap[CLASS][COLUMN]" if of.per_class else ""
        raise InputError(
            f"A gap is between all the subgroups of one column. Write {of.name}_gap[COLUMN]"
            f"{of_class}."
        )
    return gap_of(of, column, *labels)


def gap_of(of: Metric, column: str, label: str | None = None) -> Gap:
    scopes, whose = (
        (f"[{column}]", "") if label is None else (f"[{label}][{column}]", f" of {label}")
    )
    return Gap(
        f"{of.name}_gap{scopes}",
        f"{of.title} gap{whose} by {column}",
        noun=f"{of.in_sentence} gap{whose} by {column}",
        answers=f"How far apart are the two subgroups that differ most in {of.in_sentence}?",
        use_when="No group should be served much worse than another. Its interval allows for "
        "picking the extremes, and a pass needs every subgroup to be large enough to show it.",
        of=of,
        column=column,
        label=label,
        reads=of.reads,
        formula=term("highest", "highest subgroup") - term("lowest", "lowest subgroup"),
        better="lower",
        range=(0.0, of.range[1] - of.range[0]),
        unit=of.unit,
        undefined_when="fewer than two subgroups have a value",
        shown=Shown.RESTATED,
        estimates=of.estimates,
        moves_with_base_rate=of.moves_with_base_rate,
        on_request=True,
    )
