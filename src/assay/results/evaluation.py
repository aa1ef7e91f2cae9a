"""The results of `evaluate` and `compare`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError
from assay.base.findings import Conclusion, Finding
from assay.base.labels import Label
from assay.base.lazy import pl
from assay.base.messages import Message
from assay.base.numbers import Notation
from assay.base.records import PRIVATE, json_data, json_fields, private
from assay.base.score_map import UNCHANGED, ScoreMap
from assay.base.version import __version__
from assay.catalogue.formula import Terms
from assay.catalogue.metric import Metric, NetBenefit
from assay.catalogue.registry import METRICS
from assay.catalogue.score_metrics import BRIER
from assay.catalogue.selectors import DIFFERENCE, Selector, parse_selector
from assay.results.records import (
    Bin,
    Calibration,
    ClassResult,
    ConfusedPair,
    Curve,
    DecisionCurve,
    ErrorShare,
    Origin,
    RequirementResult,
    Restated,
    RowCounts,
    ScoredRows,
    Slice,
    Sweep,
    ThresholdChoice,
    Time,
    WeakSegment,
    WorstRow,
)
from assay.results.reportable import Reportable
from assay.results.rule import Rule
from assay.statistics.estimate import Estimate
from assay.statistics.gate import Verdict
from assay.statistics.model import ModelEvidence
from assay.statistics.scopes import Subgroups, select, with_gaps
from assay.statistics.usual_scores import UsualScores
from assay.summaries.confusion import Confusion
from assay.summaries.summary import EXACT_ENTRIES
from assay.tables import ScoreColumn

# The keys of the JSON are public, and stay as they are.
JSON_FORMAT = 1
# As many as one would work through by hand.
EXERCISE_ROWS = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Judged(Reportable):
    """A result that requirements can be put to."""

    conclusion: Conclusion
    origin: Origin
    confidence: float
    findings: tuple[Finding, ...] = ()
    requirements: tuple[RequirementResult, ...] = ()
    # Every metric as it was declared for these rows, since an option may turn one round.
    catalogue: Mapping[str, Metric] = field(default_factory=METRICS.copy, metadata=PRIVATE)
    # From `cross_validate`: each row's fold, its truth, and what the other folds' models said.
    predictions: pl.DataFrame | None = field(default=None, compare=False)

    @property
    def verdict(self) -> Verdict | None:
        """The worst of the requirements' verdicts, or None if nothing was required."""
        verdicts = {requirement.verdict for requirement in self.requirements}
        order: tuple[Verdict, ...] = ("fail", "unproven", "pass")
        return next((verdict for verdict in order if verdict in verdicts), None)

    def __getitem__(self, metric: str) -> Estimate:
        raise KeyError(metric)

    # Else Python would try to iterate by looking up 0, 1, 2 and so on.
    __iter__ = None

    def __contains__(self, metric: str) -> bool:
        try:
            self[metric]
        except KeyError:
            return False
        return True

    def assert_passed(self) -> None:
        """Raise AssertionError unless there are requirements and every one passed."""
        __tracebackhide__ = True
        if not self.requirements:
            raise AssertionError("Nothing was required. Add one, such as require='recall>=0.9'.")
        unmet = [
            f"{item.requirement}: {item.verdict}. {item.reason}"
            for item in self.requirements
            if item.verdict != "pass"
        ]
        unmet += [f"{each.code}: {each.message}" for each in self.findings if each.withholds]
        if self.verdict != "pass":
            raise AssertionError("\n".join(unmet))

    def _judgement(self) -> dict[str, Any]:
        named = json_fields(
            self, "findings", "requirements", "verdict", "conclusion", "confidence", "origin"
        )
        return {**named, "version": __version__}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Judged):
    """How good one model's predictions are. Index it by a metric's name for an `Estimate`.

    >>> import assay
    >>> result = assay.evaluate(truth=[1, 1, 0, 0], pred=[1, 0, 0, 0])
    >>> result["recall"].value, result.confusion.tolist()
    (0.5, [[1, 1], [0, 2]])
    """

    task: str
    rows: RowCounts
    metrics: Mapping[str, Estimate]
    # The few metrics that matter here, the most important first.
    leading: tuple[str, ...]
    # The one of those that its headline and its subgroups speak of.
    measure: str = private("")
    # The do-nothing model in words ("always predicting 'ham'"), and its values by metric.
    baseline_description: str
    baseline: Mapping[str, float | None]
    # The chance of this much accuracy from a model only as accurate as the baseline.
    baseline_p_value: float | None = None
    # The leading metrics on the training rows, where their predictions were given.
    training: Mapping[str, Estimate] | None = None
    # What the formulas were given, for the worked steps and the workbook.
    terms: Terms = field(metadata=PRIVATE)
    # The same by name, for each metric on request, whose terms may be its own.
    own_terms: Mapping[str, Terms] = field(default_factory=dict, metadata=PRIVATE)
    # What an estimate is worked out from when it is looked up, if no field holds it.
    evidence: tuple[ModelEvidence, Subgroups] = field(metadata=PRIVATE)
    slices: tuple[Slice, ...] = ()
    time: Time | None = None
    # None where none were looked for.
    weak_segments: tuple[WeakSegment, ...] | None = None
    worst_rows: tuple[WorstRow, ...] = ()
    scored_rows: ScoredRows | None = private()

    # A task fills in those of the fields below that it has. Every result has them all.
    labels: tuple[Label, ...] = ()
    positive: Label | None = None
    # None for regression, and for scores that only rank when no threshold is given.
    cells: Confusion | None = private()
    classes: tuple[ClassResult, ...] = ()
    confused_pairs: tuple[ConfusedPair, ...] = ()
    # The price of one row by cell: "fp", "fn", "tp", "tn".
    costs: Mapping[str, float] | None = None
    restated: Restated | None = None

    threshold: float | None = None
    threshold_choice: ThresholdChoice | None = None
    # What the scores went through first, under `calibrate` or `rule`.
    recalibration: ScoreMap | None = None
    # Where two classes have scores, how a rule would read new ones.
    score_column: ScoreColumn | None = private()
    # Under "roc" and "precision_recall": one curve, or one a class. Long curves are thinned.
    curves: Mapping[str, tuple[Curve, ...]] = field(default_factory=dict)
    sweep: Sweep | None = None
    calibration: Calibration | None = None
    decision_curve: DecisionCurve | None = None

    bias_by_prediction: tuple[Bin, ...] = ()
    error_share: ErrorShare | None = None
    # The share of values that the predicted bounds are meant to hold.
    level: float | None = None
    coverage_by_prediction: tuple[Bin, ...] = ()

    @property
    def confusion(self) -> Floats | Ints | None:
        """The confusion matrix: actual classes as rows, in the order of `labels`."""
        return None if self.cells is None else self.cells.dense()

    def rule(self) -> Rule:
        """The calibration and threshold that were judged here, to save and put to new scores."""
        rows = self.scored_rows
        if self.score_column is None or rows is None or self.positive is None:
            raise InputError(Message("A rule needs two classes, and each row's {--score}."))
        if self.threshold is None:
            raise InputError(
                Message(
                    "No threshold was judged, so there is no rule. Give {--threshold} a number, or "
                    "choose one with {--threshold auto}."
                )
            )
        rate = self.restated.prevalence if self.restated else None
        judged = json_fields(self, "verdict", "requirements", "confidence", "rows")
        evidence = {
            **judged,
            "headline": str(self.conclusion.headline),
            "accepted": [each.code for each in self.findings if each.accepted],
            "prevalence": rate,
            "costs": json_data(self.costs),
            "metrics": {name: json_data(self.metrics[name]) for name in self.leading},
            **json_fields(self.origin, "source", "sha256"),
            "version": __version__,
        }
        return Rule(
            self.positive,
            self.labels[1],
            self.threshold,
            self.recalibration or ScoreMap(UNCHANGED, BRIER.name in self.metrics),
            self.score_column,
            UsualScores.of(rows.scores[self.positive], rows.actual == 0, rows.weights, rate),
            evidence,
        )

    def __getitem__(self, metric: str) -> Estimate:
        """The estimate of whatever a requirement can name, such as "recall[spam][sex=f]"."""
        if metric in self.metrics:
            return self.metrics[metric]
        try:
            return self._estimate(parse_selector(metric))
        except InputError as error:
            raise KeyError(str(error)) from None

    def _estimate(self, selector: Selector) -> Estimate:
        listed = self._listed.get(selector.scopes, {}) if selector.scopes else self.metrics
        name = selector.metric.name if selector.metric else ""
        if name in listed:
            return listed[name]
        whole, groups = self.evidence
        metric = selector.metric and whole.own(selector.metric)
        unlisted = metric is not None and (metric.on_request or metric.argument is not None)
        if metric is None or not (selector.scopes or unlisted):
            raise InputError(f"No {selector.text!r} here. There are: {', '.join(self.metrics)}.")
        if selector.names_every:
            raise InputError(f"{selector.text!r} names several. Name one, or use to_frame().")
        selector.check()
        (scope,) = select(selector, with_gaps(whole.naming([metric]), groups), groups)
        # Else net benefit would be read from the labels, which are kept, at another threshold.
        lost_scores = self.decision_curve is not None and not (whole.ranks and whole.losses)
        lost = not scope.rows.about(metric) or (lost_scores and isinstance(metric, NetBenefit))
        if lost and whole.summary.rows > EXACT_ENTRIES and scope.rows.summary is whole.summary:
            raise InputError(
                f"There were too many rows to keep what {selector.text!r} needs. "
                + Message("Name it with {--metric} when they are read.")
            )
        return scope.rows.estimate(metric, scope.focus)

    @cached_property
    def unasked(self) -> dict[str, Estimate]:
        """The metrics on request that these rows give, though none named them."""
        whole = self.evidence[0]
        names = (m.name for m in whole.metrics.values() if m.on_request and not m.needs_argument)
        found = {}
        for name in (name for name in names if name not in self.metrics):
            with suppress(KeyError):
                found[name] = self[name]
        return found

    @cached_property
    def _listed(self) -> dict[tuple[str, ...], Mapping[str, Estimate]]:
        """The estimates of each class and subgroup, by its name exactly as it is spelled."""
        named = {str(each.label): each.metrics for each in self.classes}
        named |= {f"{each.column}={each.value}": each.metrics for each in self.slices}
        return {tuple(name.split("][")): metrics for name, metrics in named.items()}

    def to_dict(self) -> dict[str, Any]:
        data = {
            "format": JSON_FORMAT,
            "task": self.task,
            "rows": {key: value for key, value in json_data(self.rows).items() if value},
            **json_fields(
                self,
                "labels",
                "positive",
                "threshold",
                "confusion",
                "metrics",
                "leading",
                "classes",
                "slices",
            ),
            "baseline": {
                "description": self.baseline_description,
                "metrics": json_data(self.baseline),
                "p_value": self.baseline_p_value,
            },
            **json_fields(
                self, "costs", "threshold_choice", "restated", "training", "calibration", "curves"
            ),
            **json_fields(
                self,
                "confused_pairs",
                "worst_rows",
                "weak_segments",
                "bias_by_prediction",
                "error_share",
            ),
            **self._judgement(),
        }
        if self.coverage_by_prediction or self.level is not None:
            data |= json_fields(self, "level", "coverage_by_prediction")
        if self.recalibration:
            data |= json_fields(self, "recalibration")
        if self.time:
            data |= json_fields(self, "time")
        data["metrics"] |= json_data(self.unasked)
        if any(isinstance(self.catalogue[name], NetBenefit) for name in self.metrics):
            data |= json_fields(self, "decision_curve")
        for each in data["classes"]:
            if each["support"].is_integer():
                each["support"] = int(each["support"])
        return data

    def to_frame(self) -> pl.DataFrame:
        """A Polars frame with a row for each metric: overall, by class and by subgroup."""
        scopes: list[tuple[tuple[Any, ...], Mapping[str, Estimate]]] = [
            ((None, None, None), self.metrics),
            *(((each.label, None, None), each.metrics) for each in self.classes),
            *(((None, each.column, each.value), each.metrics) for each in self.slices),
        ]
        rows = [
            (name, *(None if part is None else str(part) for part in scope), estimate)
            for scope, metrics in scopes
            for name, estimate in metrics.items()
        ]
        return estimates_frame(rows, {"metric": str, "class": str, "by": str, "subgroup": str})


@dataclass(frozen=True)
class ComparedModel:
    name: str
    evaluation: Evaluation


@dataclass(frozen=True)
class Pair:
    """`difference` is a minus b. It and `p_value` allow for the other pairs.

    A `winner` of None is "cannot tell".
    """

    a: str
    b: str
    difference: Estimate
    p_value: float | None
    winner: str | None
    test: str
    statistic: float | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Judged):
    """Which of several models is better on the same rows, or that the data cannot tell.

    >>> import assay
    >>> truth = [1, 0] * 20
    >>> assay.compare(truth=truth, pred={"a": truth, "b": [1] * 40}, metric="accuracy").winner
    'a'
    """

    metric: str
    models: tuple[ComparedModel, ...]
    pairs: tuple[Pair, ...]
    # The only contender, if there is just one.
    winner: str | None
    # The models that may be the best, and those that another is shown to beat.
    contenders: tuple[str, ...] = ()
    ruled_out: tuple[str, ...] = ()

    def __getitem__(self, metric: str) -> Estimate:
        """As for a requirement: "difference" is of the first two models, all else of the first."""
        if metric.strip().lower() == DIFFERENCE:
            return self.pairs[0].difference
        return self.models[0].evaluation[metric]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": JSON_FORMAT,
            "metric": self.metric,
            "models": [{"name": m.name, "evaluation": m.evaluation.to_dict()} for m in self.models],
            **json_fields(self, "pairs", "winner", "contenders", "ruled_out"),
            **self._judgement(),
        }

    def to_frame(self) -> pl.DataFrame:
        """A Polars frame with a row for each pair of models."""
        rows = [(pair.a, pair.b, pair.winner, pair.p_value, pair.difference) for pair in self.pairs]
        frame = estimates_frame(rows, {"a": str, "b": str, "winner": str, "p_value": float})
        return frame.rename({"value": "difference"})


def is_exercise(result: Evaluation) -> bool:
    """Whether it is of a handful of rows with no verdict asked, and so is about the arithmetic."""
    return (
        not result.requirements and max(result.rows.used, result.rows.weight or 0) <= EXERCISE_ROWS
    )


def is_cross_fitted(result: Evaluation) -> bool:
    """Whether each row is counted at a threshold chosen without it, and not at the one in use."""
    return result.threshold_choice is not None and result.threshold_choice.cross_fitted


def notation(result: Judged, name: str) -> Notation:
    """A metric's notation, in which no value rounds across a target set for it."""
    own = (need for need in result.requirements if need.metric == name and not need.is_difference)
    return result.catalogue[name].notation(*(need.target for need in own))


def written(result: Evaluation, name: str) -> str:
    """A metric's value, as it stands everywhere in the result's report."""
    return notation(result, name).value(result.metrics[name])


def estimates_frame(rows: Sequence[tuple[Any, ...]], keys: dict[str, type]) -> pl.DataFrame:
    """Each row has a value for each of the keys, and then an estimate."""
    columns = {"value": float, "low": float, "high": float, "method": str, "undefined": str}
    cells = [(*row, *attrgetter(*columns)(estimate)) for *row, estimate in rows]
    return pl.DataFrame(cells, schema={**keys, **columns}, orient="row")
