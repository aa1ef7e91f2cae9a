"""The result of `plan`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from assay.base.findings import Conclusion, Finding
from assay.base.numbers import Notation
from assay.base.records import PRIVATE, json_fields
from assay.base.version import __version__
from assay.results.evaluation import JSON_FORMAT
from assay.results.records import Origin
from assay.results.reportable import Reportable


@dataclass(frozen=True)
class PlannedRequirement:
    requirement: str
    # The value that the model is taken to have, and its chance of passing this one alone.
    expected: float
    power: float
    notation: Notation = field(metadata=PRIVATE, repr=False)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SamplePlan(Reportable):
    """How many rows to label, for a model as good as expected to pass every requirement."""

    conclusion: Conclusion
    origin: Origin
    findings: tuple[Finding, ...]
    rows: int
    # The rows of the class that the requirements turn on, as a rule the positive. Else all rows.
    cases: int
    clusters: int | None
    # The share of `trials` simulated tests of this size that passed.
    power: float
    trials: int
    requirements: tuple[PlannedRequirement, ...]
    # The chance of passing, by the number of rows.
    power_by_rows: Mapping[int, float]
    assumptions: tuple[str, ...]
    confidence: float

    def to_dict(self) -> dict[str, Any]:
        size = json_fields(self, "rows", "cases", "clusters", "power", "trials", "requirements")
        curve = [{"rows": rows, "power": power} for rows, power in self.power_by_rows.items()]
        said = json_fields(self, "assumptions", "findings", "conclusion", "confidence", "origin")
        return {
            "format": JSON_FORMAT,
            **size,
            "power_by_rows": curve,
            **said,
            "version": __version__,
        }
