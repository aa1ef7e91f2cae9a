"""The result of `monitor`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from assay.base.findings import Conclusion, Finding
from assay.base.labels import Label
from assay.base.lazy import pl
from assay.base.records import PRIVATE, json_fields
from assay.base.version import __version__
from assay.catalogue.metric import Metric
from assay.results.evaluation import JSON_FORMAT, estimates_frame
from assay.results.records import Origin
from assay.results.reportable import Reportable
from assay.statistics.estimate import Estimate
from assay.statistics.gate import Verdict


@dataclass(frozen=True)
class Period:
    # A week goes by the date of its Monday.
    name: Label
    # Those that have labels, and those that wait for them.
    rows: int
    pending: int
    # Of the rows that have labels. A metric is absent where there is none.
    metrics: Mapping[str, Estimate]
    # Of all the rows: the share flagged, the mean score and the like.
    outputs: Mapping[str, Estimate]

    def __getitem__(self, name: str) -> Estimate:
        return {**self.outputs, **self.metrics}[name]


@dataclass(frozen=True)
class Shift:
    """A metric or an output that moved. `value` is of the periods from `since` to `until`."""

    of: str
    alarm: Label
    since: Label
    until: Label
    reference: Estimate
    value: Estimate


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Monitoring(Reportable):
    """Whether a model has got worse than its reference, and since when."""

    conclusion: Conclusion
    origin: Origin
    findings: tuple[Finding, ...]
    reference: Period
    periods: tuple[Period, ...]
    # The metrics that got worse, the first to ring first.
    alarms: tuple[Shift, ...]
    # The outputs that moved where labels are pending. That is no proof of a worse model.
    drifts: tuple[Shift, ...]
    every: str
    tolerance: float
    false_alarms: float
    confidence: float
    # What each of a period's metrics and outputs is, by its name.
    catalogue: Mapping[str, Metric] = field(metadata=PRIVATE)

    @property
    def alarm(self) -> Label | None:
        """The first period at which it rang."""
        return self.alarms[0].alarm if self.alarms else None

    @property
    def since(self) -> Label | None:
        """The period in which that change most likely began."""
        return self.alarms[0].since if self.alarms else None

    @property
    def pending(self) -> int:
        return sum(each.pending for each in self.periods)

    @property
    def verdict(self) -> Verdict | None:
        """Never a pass, since no alarm is no proof that the model is as good."""
        return "fail" if self.alarms else "unproven" if self.drifts else None

    def to_dict(self) -> dict[str, Any]:
        found = json_fields(self, "alarm", "since", "alarms", "drifts", "pending", "reference")
        how = json_fields(self, "every", "tolerance", "false_alarms", "confidence")
        said = json_fields(self, "periods", "findings", "verdict", "conclusion", "origin")
        return {"format": JSON_FORMAT, **found, **how, **said, "version": __version__}

    def to_frame(self) -> pl.DataFrame:
        """A Polars frame with a row for each metric and output of each period."""
        rows = [
            (str(each.name), each.rows, each.pending, name, estimate)
            for each in self.periods
            for name, estimate in {**each.metrics, **each.outputs}.items()
        ]
        return estimates_frame(rows, {"period": str, "rows": int, "pending": int, "metric": str})
