"""What k-NN reports: a fit, an explanation and an audit, as plain data.

Every `row` counts the data rows of the user's table from 1.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

from assay.base.arrays import Floats, Ints
from assay.base.findings import Conclusion, Finding
from assay.base.labels import Label
from assay.base.records import PRIVATE, json_data, json_fields, private
from assay.results.evaluation import Evaluation, Judged
from assay.results.records import Origin
from assay.results.reportable import Reportable

# A value as the user's table had it: dates are ISO text, and a blank is None.
CellValue: TypeAlias = Label | None
TargetType: TypeAlias = Literal["classification", "regression"]
FeatureKind: TypeAlias = Literal["number", "date", "category"]


@dataclass(frozen=True)
class ModelSettings:
    """The settings in force, with nothing left at "auto"."""

    k: int
    distance: str
    vote: str
    scale: str
    ties: str
    # The power of the Minkowski distance.
    p: float | None = None
    balance: bool = False
    # Whether columns count by how much they say about the target.
    weighted: bool = False
    # The number of principal components that stand in for the numeric columns.
    components: int | None = None
    # Whether probabilities are calibrated, or are the plain shares of the vote.
    calibrated: bool = False


@dataclass(frozen=True)
class Choice:
    """One setting for a reader: `name` "k", `value` "7", and a sentence on why."""

    name: str
    value: str
    reason: str
    tuned: bool


@dataclass(frozen=True)
class UsedColumn:
    name: str
    kind: FeatureKind | Literal["vector"]
    # 1 for the column that counts most; 0 for one that tuning switched off.
    weight: float
    blanks: int
    categories: int | None = None


@dataclass(frozen=True)
class LeftOutColumn:
    name: str
    # A phrase, such as "it has the same value in every row".
    reason: str


@dataclass(frozen=True, eq=False)
class KCurve:
    """The leave-one-out value of `metric` at each k, by vote. NaN is undefined."""

    metric: str
    higher_is_better: bool
    ks: Ints
    values: Mapping[str, Floats]


@dataclass(frozen=True)
class Candidate:
    """One way of measuring nearness that was tried, at its best k and vote."""

    description: str
    k: int
    vote: str
    value: float | None
    chosen: bool
    # Where it was tried on only a sample of the rows, how many those were.
    sample: int | None = None


@dataclass(frozen=True)
class Validation:
    """Which rows the evaluation is of, and in a sentence why it is not flattered."""

    method: Literal["test", "leave-one-out", "nested"]
    description: str


@dataclass(frozen=True, eq=False)
class Regions:
    """What a model of two numeric columns predicts over a grid, in the columns' own units.

    `predicted[i, j]` is at `(x[j], y[i])`. It and `targets` are numbers, or for classes indexes
    into `labels`. `points` (n x 2) are training rows: an even sample where there are many.
    """

    columns: tuple[str, str]
    x: Floats
    y: Floats
    predicted: Floats | Ints
    labels: tuple[Label, ...]
    points: Floats
    targets: Floats | Ints


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Judged):
    """What was fitted, why, and how well it predicts. With no target there is no evaluation.

    `findings` are about the table and the fit; the evaluation has its own. `requirements` and
    the verdict are the evaluation's.

    >>> import assay
    >>> model = assay.KNN(k=1).fit([[0], [1], [8], [9]], ["low", "low", "high", "high"])
    >>> fit = model.report()
    >>> fit.settings.k, fit.evaluation["accuracy"].value
    (1, 1.0)
    """

    target: str | None
    task: TargetType | None
    # The training rows that the model holds.
    rows: int
    settings: ModelSettings
    choices: tuple[Choice, ...]
    columns: tuple[UsedColumn, ...]
    left_out: tuple[LeftOutColumn, ...] = ()
    curve: KCurve | None = None
    # Their values are of the curve's metric. Empty when nothing but k and the vote was tuned.
    candidates: tuple[Candidate, ...] = ()
    evaluation: Evaluation | None = None
    validation: Validation | None = None
    # The rows that `clean` left out.
    cleaned: tuple[int, ...] = ()
    map_regions: Callable[[], Regions] | None = field(default=None, metadata=PRIVATE)

    @cached_property
    def regions(self) -> Regions | None:
        """The decision regions of a model of two numeric columns, worked out on first use."""
        return None if self.map_regions is None else self.map_regions()

    def to_dict(self) -> dict[str, Any]:
        curve = self.curve and {
            "metric": self.curve.metric,
            "k": self.curve.ks,
            "values": self.curve.values,
        }
        return {
            "format": 1,
            "model": json_data(self.settings),
            **json_fields(
                self, "target", "task", "rows", "choices", "columns", "left_out", "cleaned"
            ),
            "curve": json_data(curve),
            **json_fields(self, "candidates", "findings", "validation"),
            "evaluation": None if self.evaluation is None else self.evaluation.to_dict(),
            "verdict": self.verdict,
        }


@dataclass(frozen=True)
class Neighbor:
    """A training row near another row. `values` follow the result's `columns`."""

    row: int
    id: Label | None
    # Its class or number; None in a model with no target.
    label: Label | None
    distance: float
    # Its part of the whole vote, from 0 to 1.
    share: float
    values: tuple[CellValue, ...] = ()
    # It shares the last place with other rows.
    tied: bool = False


@dataclass(frozen=True)
class DistanceTerm:
    """One column's part in a distance: `gap` = difference / `unit`, and `term` is what it adds.

    `unit` is the difference, in the column's own units (days for dates), that counts as 1. It is
    None for categories and for scalings that are not a plain division.

    In a learned distance, `gap` is how far apart the column alone would put the rows, and `term`
    is negative where the column offsets what the others do.
    """

    column: str
    query: CellValue
    neighbor: CellValue
    difference: float | None
    unit: float | None
    gap: float
    term: float
    # `term` over the total; None where that is 0 or no sum.
    share: float | None = None
    # The column's weight, by which `unit` has been divided.
    weight: float = 1.0
    # How each value is shown where the median stands in for a blank, or a rank for a number.
    stand_ins: tuple[str, str] = private(("", ""))
    # The numbers that lead from the two values to the term, by name and in order.
    working: Mapping[str, float] = private()


@dataclass(frozen=True)
class WorkedDistance:
    """The distance to the nearest row: `total` gathers the terms and gives `distance`."""

    row: int
    # Such as "sqrt(sum of gap^2)", and what the `term` of a column is, such as "gap^2".
    formula: str
    term_name: str
    terms: tuple[DistanceTerm, ...]
    total: float
    distance: float
    # The last step with its numbers, such as "sqrt(0.25 + 1.44) = 1.3".
    arithmetic: str
    # The terms that `arithmetic` spells out, and what any others come to.
    leading: tuple[DistanceTerm, ...] = private(())
    rest: float = private(0.0)
    # Sentences on how a term comes from the two values.
    notes: tuple[str, ...] = private(())


@dataclass(frozen=True)
class WorkedVote:
    """From the neighbours' distances to the answer."""

    # By name, what each listed neighbour's weight is the product of, besides its nearness.
    factors: Mapping[str, tuple[float, ...]]
    # Empty where each weighs 1.
    weights: tuple[float, ...]
    # Each has a title, and lines that are equal.
    sums: tuple[tuple[str, tuple[str, ...]], ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Vote:
    label: Label
    # How many of the neighbours have this class, and their part of the vote.
    neighbors: int
    share: float
    # The same as `share`, unless the model is calibrated.
    probability: float
    # The sum of its neighbours' weights.
    weight: float = 0.0


@dataclass(frozen=True)
class WorkedCalibration:
    """How the predicted class's share of the vote became its probability."""

    floor: float
    power: float
    formula: str
    # Such as "(0.8 + 0.1)^2 / (0.81 + 0.09) = 0.81 / 0.9 = 0.9".
    arithmetic: str
    # How many classes no neighbour has.
    absent: int = private(0)


@dataclass(frozen=True)
class Influence:
    """How much a column did to single out the neighbours; the shares add up to 1.

    The gaps are mean scaled gaps from the query: to its neighbours, and to training rows at large.
    """

    column: str
    share: float
    neighbor_gap: float
    typical_gap: float
    # The two means of the gaps to the `power`, whose difference sets the share.
    terms: tuple[float, float] = private((0.0, 0.0))
    power: float = private(2.0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation(Reportable):
    """One prediction in four steps: choose k, measure distances, sort, then vote or average.

    >>> import assay
    >>> table = {"height": [150, 160, 180], "size": ["S", "S", "L"]}
    >>> why = assay.KNN(k=1, scale="none").fit(table, target="size").explain({"height": 178})
    >>> why.prediction, why.neighbors[0].row, why.worked.distance
    ('L', 3, 2.0)
    """

    conclusion: Conclusion
    origin: Origin
    findings: tuple[Finding, ...] = ()
    target: str | None
    task: TargetType | None
    settings: ModelSettings
    # One or two sentences for each of the four steps.
    narration: tuple[str, str, str, str]
    columns: tuple[str, ...]
    query: tuple[CellValue, ...]
    # Where the query came from a table: its row, id and true target.
    row: int | None = None
    id: Label | None = None
    actual: Label | None = None
    # That table's name, and the columns whose values were changed from its.
    row_source: str | None = None
    changed: tuple[str, ...] = ()
    worked: WorkedDistance
    worked_vote: WorkedVote | None = private()
    # Nearest first. Of a great many tied rows only some are listed; `unlisted` counts the rest.
    neighbors: tuple[Neighbor, ...]
    unlisted: int = 0
    # The winner first. Empty for regression.
    votes: tuple[Vote, ...] = ()
    prediction: Label | None
    # The vote or the mean with its numbers, such as "(50 + 60 + 70) / 3 = 60".
    arithmetic: str
    calibration: WorkedCalibration | None = None
    # The strongest first.
    influences: tuple[Influence, ...] = ()
    # (height, width), where `query` and each neighbour's `values` are pixels, row by row.
    image: tuple[int, int] | None = None

    def to_dict(self) -> dict[str, Any]:
        def by_column(cells: tuple[CellValue, ...]) -> Any:
            return json_data(dict(zip(self.columns, cells, strict=True)))

        return {
            "format": 1,
            "model": json_data(self.settings),
            **json_fields(self, "target", "row", "id", "row_source", "changed"),
            "query": by_column(self.query),
            **json_fields(self, "actual", "prediction"),
            "steps": json_data(self.narration),
            "distance": json_data(self.worked),
            "neighbors": [
                json_data(one) | {"values": by_column(one.values)} for one in self.neighbors
            ],
            **json_fields(self, "unlisted", "votes", "calibration", "influences", "findings"),
        }


@dataclass(frozen=True)
class Suspect:
    """A row whose label its neighbours contradict. `score` runs from 0 to 1."""

    row: int
    id: Label | None
    label: Label
    suggested: Label
    score: float
    # Such as "9 of its 10 nearest rows are '7'".
    reason: str
    neighbors: tuple[Neighbor, ...]
    values: tuple[CellValue, ...] = ()


@dataclass(frozen=True)
class Duplicates:
    """Training rows with the same features. `labels` are the different ones among them."""

    rows: tuple[int, ...]
    labels: tuple[Label, ...]
    conflicting: bool
    # False where some are only near copies.
    exact: bool = field(default=True, repr=False)


@dataclass(frozen=True)
class Leak:
    """A test row (`row`) with the same features as a training row."""

    row: int
    training_row: int
    # None where either has no label.
    same_label: bool | None
    # False for a near copy.
    exact: bool = field(default=True, repr=False)


@dataclass(frozen=True)
class Outlier:
    """`score` is its distance to its neighbours over the usual such distance.

    `column` is where it differs most from them, and `value` is what it has there.
    """

    row: int
    id: Label | None
    score: float
    column: str
    value: CellValue


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit(Reportable):
    """What looks wrong in the training rows. Each list is whole and has the gravest first.

    >>> import assay
    >>> model = assay.KNN(k=1).fit([[0], [0], [5], [6]], ["a", "b", "b", "b"])
    >>> model.audit().duplicates
    (Duplicates(rows=(1, 2), labels=('a', 'b'), conflicting=True),)
    """

    conclusion: Conclusion
    origin: Origin
    findings: tuple[Finding, ...] = ()
    target: str | None
    task: TargetType | None
    rows: int
    # None where no test rows were given, and so no leaks were looked for.
    test_rows: int | None = None
    # The name of their file. `origin.source` is that of the training rows.
    test_source: str | None = None
    columns: tuple[str, ...]
    suspects: tuple[Suspect, ...] = ()
    duplicates: tuple[Duplicates, ...] = ()
    leaks: tuple[Leak, ...] = ()
    outliers: tuple[Outlier, ...] = ()
    # As in an explanation.
    image: tuple[int, int] | None = None

    def to_dict(self) -> dict[str, Any]:
        def suspect(one: Suspect) -> dict[str, Any]:
            own = json_fields(one, "row", "id", "label", "suggested", "score", "reason")
            near = [json_fields(each, "row", "id", "label", "distance") for each in one.neighbors]
            return own | {"neighbors": near}

        return {
            "format": 1,
            "source": self.origin.source,
            **json_fields(self, "rows", "test_rows", "test_source"),
            "suspects": list(map(suspect, self.suspects)),
            **json_fields(self, "duplicates", "leaks", "outliers", "findings"),
        }
