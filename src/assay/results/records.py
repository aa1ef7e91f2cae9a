"""The plain records that an evaluation is made of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from assay.base.arrays import Floats, Hashes, Ints
from assay.base.labels import Label
from assay.base.records import private
from assay.statistics.estimate import Estimate
from assay.statistics.gate import Verdict as Verdict
from assay.summaries.losses import Bounded
from assay.tables import RankedLists, SetPair


@dataclass(frozen=True)
class RowCounts:
    read: int
    used: int
    dropped: int = 0
    # The sum of the weights, and the number of clusters, where there are any.
    weight: float | None = None
    clusters: int | None = None
    # Those whose labels have not arrived.
    pending: int = 0


@dataclass(frozen=True)
class Time:
    """The subgroups of `column` are periods, in order. A week goes by the date of its Monday."""

    column: str
    # None where each value is a period as it stands.
    every: str | None
    # By period, the rows whose labels have not arrived.
    pending: Mapping[str, int]


@dataclass(frozen=True)
class Origin:
    """Where a result came from, so that a reader can repeat it."""

    source: str | None = None
    sha256: str | None = None
    command: str | None = None
    # The column taken for each role, such as {"truth": "ill", "score": "risk"}.
    columns: Mapping[str, str] = field(default_factory=dict)
    # Sentences on how the input was read and what was assumed.
    notes: tuple[str, ...] = ()
    seed: int = 0
    # The choices in reading it that could have gone another way, and changed the result.
    guesses: tuple[str, ...] = ()


@dataclass(frozen=True)
class RequirementResult:
    requirement: str
    metric: str
    operator: str
    target: float
    value: float | None
    # The one-sided bound that decided: the far one for a fail, else the near one.
    bound: float | None
    verdict: Verdict
    reason: str
    # Roughly how many more rows would settle an unproven requirement.
    more_rows: int | None = None
    # The codes of the findings that made it unproven, where its bound meets the target.
    withheld_by: tuple[str, ...] = field(default=(), kw_only=True)
    # The class and subgroup that it names, such as "spam, sex=f".
    scope: str = private("")
    # Whether it is of one model's metric minus another's.
    is_difference: bool = private(False)
    # The value with its interval, which says how many digits to write.
    estimate: Estimate | None = private()
    # Whether it passed too narrowly for how few rows decide it.
    rests_on_few: bool = private(False)
    # Whether its bound holds however often it is checked.
    sequential: bool = private(False)


@dataclass(frozen=True)
class ClassResult:
    label: Label
    support: float
    metrics: Mapping[str, Estimate]

    def __getitem__(self, metric: str) -> Estimate:
        return self.metrics[metric]


@dataclass(frozen=True)
class Slice:
    """A subgroup. `value` is a label, a range such as "30 to under 50", or None for blanks."""

    column: str
    value: Label | None
    support: int
    metrics: Mapping[str, Estimate]
    # Too few cases to conclude much.
    thin: bool = False


@dataclass(frozen=True)
class WeakSegment:
    """Rows whose mean loss (`measure`, in words) is really above that of the rest."""

    description: str
    columns: tuple[str, ...]
    support: int
    measure: str
    inside: float
    outside: float
    # Already corrected for the number of segments searched.
    p_value: float


@dataclass(frozen=True)
class ConfusedPair:
    actual: Label
    predicted: Label
    count: float
    # Of the rows of the actual class.
    share: float


@dataclass(frozen=True)
class WorstRow:
    """`predicted` is a class, a number or a score; `loss` is what ranked the row."""

    row: int
    id: Label | None
    # None where the task has no truth.
    actual: Label | None
    predicted: Label
    loss: float
    # The file, where there are several.
    part: str | None = None


@dataclass(frozen=True)
class ThresholdChoice:
    """How `--threshold auto` chose, and what it gained over the default threshold."""

    rule: Literal["requirements", "cost", "metric"]
    explanation: str
    at_default: Mapping[str, Estimate]
    # Value at the chosen threshold minus value at the default, by metric.
    gain: Mapping[str, float]
    # The matrix and label metrics are then of rows held out from the choice, and so differ a
    # little from what the threshold gives on these same rows (in the sweep and the workbook).
    cross_fitted: bool = False


@dataclass(frozen=True)
class Restated:
    """Metrics as they would be at another base rate."""

    prevalence: float
    metrics: Mapping[str, Estimate]
    # The do-nothing model at that rate.
    baseline_description: str = ""
    baseline: Mapping[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Bin:
    """Rows with similar predictions: their mean prediction, and what was observed for them.

    For calibration `observed` is the share of positives; for regression it is the bias, or the
    coverage.
    """

    low: float
    high: float
    predicted: float
    support: float
    observed: Estimate


@dataclass(frozen=True)
class Calibration:
    bins: tuple[Bin, ...]
    # The mean gap between predicted and observed, over the rows.
    error: float
    # The class whose probability is checked; None for the top class of each row.
    label: Label | None
    # The range of probabilities that is most surely off, if any is.
    off: Bin | None = private()


@dataclass(frozen=True, eq=False)
class Curve:
    """ROC (x: false alarm rate, y: recall) or precision-recall (x: recall, y: precision)."""

    label: Label
    x: Floats
    y: Floats
    thresholds: Floats


@dataclass(frozen=True, eq=False)
class Sweep:
    """The counts (tp, fn, fp, tn) and label metrics at each of some rising thresholds.

    The threshold in use is among them. NaN is undefined.
    """

    thresholds: Floats
    counts: Mapping[str, Floats]
    metrics: Mapping[str, Floats]
    # Given prices: the cost per row at any stated base rate, and the threshold where it is least.
    costs: Floats | None = None
    cheapest: float | None = None


@dataclass(frozen=True, eq=False)
class DecisionCurve:
    """Net benefit when acting from each probability. That of treating no one is 0."""

    thresholds: Floats
    model: Floats
    treat_all: Floats


@dataclass(frozen=True)
class ErrorShare:
    """The worst `rows` cause this share of the squared error."""

    rows: int
    share: float


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The rows themselves, for the workbook, the error table and scatter plots.

    `actual` and `predicted` are numbers, or for classes indexes into the result's labels. Past a
    worksheet's worth of rows this is an even sample, and `complete` is false.
    """

    row_numbers: Ints
    ids: Sequence[Label] | None
    actual: Floats | Ints
    predicted: Floats | Ints | None
    # By class; for two classes, the positive one only.
    scores: Mapping[Label, Floats]
    weights: Floats | None
    complete: bool
    # What else the task kept of each row and of the model, by name.
    further: Mapping[str, Floats] = field(default_factory=dict)
    # Where each row is a query.
    lists: RankedLists | None = None
    # Where each row has a set of labels, in place of `actual` and `predicted`.
    sets: SetPair | None = None
    clusters: Hashes | None = field(default=None, kw_only=True)
    # Where they are of several files: which each is of, and the names that are known.
    parts: Ints | None = private()
    part_names: Mapping[int, str] | None = private()

    def file_of(self, at: int) -> str | None:
        if self.parts is None or self.part_names is None:
            return None
        return self.part_names.get(int(self.parts[at]), "a file")

    def row_name(self, at: int) -> str:
        file = self.file_of(at)
        return f"{self.row_numbers[at]} of {file}" if file else str(self.row_numbers[at])

    @property
    def bounded(self) -> Bounded:
        """For regression with bounds."""
        columns = (self.actual, self.further["lower"], self.further["upper"])
        return Bounded(*(np.asarray(each, np.float64) for each in columns))
