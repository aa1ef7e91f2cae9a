"""All the evidence about one model on one group of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Message
from assay.catalogue.bounds_metrics import BoundsLoss, CoveredShare
from assay.catalogue.formula import Terms
from assay.catalogue.gaps import gap_of
from assay.catalogue.metric import (
    CalibrationGap,
    CalibrationMetric,
    CalibrationRatio,
    CalibrationSlope,
    ErrorLoss,
    ErrorQuantile,
    ExactShare,
    Gap,
    HitShare,
    LabelMetric,
    MeanMetric,
    Metric,
    NetBenefit,
    PassRate,
    ProbabilityLoss,
    QueryMean,
    RankMetric,
    RowMean,
)
from assay.statistics.benefit import BenefitEvidence
from assay.statistics.coverage import BoundsEvidence, CoverageEvidence
from assay.statistics.estimate import Estimate
from assay.statistics.evidence import Evidence, Settings
from assay.statistics.gaps import GapEvidence
from assay.statistics.label_scores import LabelScoreEvidence
from assay.statistics.label_sets import SetEvidence, exact_evidence
from assay.statistics.labels import LabelEvidence, decided
from assay.statistics.means import (
    MADE_WITHOUT,
    ErrorEvidence,
    LossEvidence,
    QuantileEvidence,
    ValueEvidence,
)
from assay.statistics.prevalence import at_base_rate
from assay.statistics.queries import HitEvidence, QueryEvidence
from assay.statistics.reliability.binned import BinnedEvidence
from assay.statistics.reliability.ratio import RatioEvidence
from assay.statistics.reliability.slope import SlopeEvidence
from assay.statistics.scores import RankEvidence
from assay.statistics.tries import TriesEvidence
from assay.summaries.parts import ModelSummary, Parametric
from assay.summaries.rows import HELD_OUT
from assay.summaries.summary import Summary

NEEDS_THRESHOLD = Message("a threshold, since the scores are not probabilities. Add {--threshold}")

# The first that fits a metric is its kind.
_EVIDENCE: dict[type[Metric], Callable[[Summary, Any, Settings], Evidence[Any]]] = {
    CoveredShare: CoverageEvidence,
    BoundsLoss: BoundsEvidence,
    HitShare: HitEvidence,
    ExactShare: exact_evidence,
    LabelMetric: LabelEvidence,
    RankMetric: RankEvidence,
    CalibrationGap: BinnedEvidence,
    CalibrationSlope: SlopeEvidence,
    CalibrationRatio: RatioEvidence,
    ProbabilityLoss: LossEvidence,
    ErrorLoss: ErrorEvidence,
    ErrorQuantile: QuantileEvidence,
    QueryMean: QueryEvidence,
    PassRate: TriesEvidence,
    RowMean: QueryEvidence,
    MeanMetric: ValueEvidence,
}
# Parts that have an evidence of their own, whatever the kind of metric that is read from them.
_OF_PART: dict[str, Callable[[Summary, Any, Settings], Evidence[Any]]] = {
    "by label": SetEvidence,
    "label ranks": LabelScoreEvidence,
}


class Compared(NamedTuple):
    """What a gap is between: one class in each subgroup."""

    focus: int
    subgroups: Mapping[Label | None, ModelEvidence]


@dataclass(frozen=True, eq=False)
class ModelEvidence:
    summary: Summary
    settings: Settings
    # The task's metrics by name, and whether the first class is the positive one.
    metrics: Mapping[str, Metric]
    has_positive: bool = False
    model: int = 0
    # Turns the scores into labels, in place of any predicted ones. One, or one for each entry.
    threshold: float | Floats | None = None
    # Of the intervals of label metrics, where those must allow for a choice of threshold.
    label_confidence: float | None = None
    # The names of the metrics that were asked for.
    named: frozenset[str] = frozenset()
    # By part, what the rows must have for it, where the task has its own words for that.
    needs: Mapping[str, str] = field(default_factory=dict)
    # By the name of each gap.
    compared: Mapping[str, Compared] = field(default_factory=dict)
    _made: dict[tuple[type, str, float | None], Any] = field(default_factory=dict, init=False)

    def at(self, threshold: float | Floats | None) -> ModelEvidence:
        """Only two classes are decided here. Sets of labels were, as their rows were read."""
        return replace(self, threshold=threshold if self.has_positive else None)

    def own(self, metric: Metric) -> Metric | None:
        """The metric as this task declares it, for any argument. None if it is another task's."""
        if isinstance(metric, Gap) and metric.name not in self.metrics:
            of = self.own(metric.of)
            return of and gap_of(of, metric.column, metric.label)
        if metric.name in self.metrics or metric.family is None or metric.argument is None:
            return self.metrics.get(metric.name)
        family = self.metrics.get(metric.family)
        return family and family.at(metric.argument)

    def naming(self, metrics: Iterable[Metric]) -> ModelEvidence:
        """With those of these metrics that are the task's among the ones that it offers."""
        own = {each.name: each for each in map(self.own, metrics) if each}
        return replace(self, metrics={**self.metrics, **own}, named=self.named | own.keys())

    @cached_property
    def parts(self) -> ModelSummary:
        own = self.summary.models[self.model]
        if self.threshold is None:
            return own
        ranks = own["ranks"].by_class[self.summary.labels[0]]
        return {**own, "labels": decided(ranks, self.threshold)}

    @property
    def labels(self) -> LabelEvidence | None:
        return cast("LabelEvidence | None", self._evidence(LabelMetric, "labels"))

    @property
    def ranks(self) -> RankEvidence | None:
        return cast("RankEvidence | None", self._evidence(RankMetric, "ranks"))

    @property
    def losses(self) -> LossEvidence | None:
        return cast("LossEvidence | None", self._evidence(ProbabilityLoss, "losses"))

    @property
    def errors(self) -> ErrorEvidence | None:
        return cast("ErrorEvidence | None", self._evidence(ErrorLoss, "errors"))

    def about(self, metric: Metric) -> Evidence[Any] | None:
        """The evidence that the metric is read from, if these predictions give it."""
        evidence = self._for(metric)
        return evidence if evidence and evidence.lacks(metric) is None else None

    def needed_for(self, metric: Metric, prevalence: float | None = None) -> Evidence[Any]:
        """As `about`, at a base rate if one is given, or an error that says what is lacking."""
        if isinstance(metric, Gap):
            return self._gap(metric, prevalence)
        if evidence := self.about(metric):
            moved = prevalence is not None and metric.moves_with_base_rate
            return at_base_rate(evidence, prevalence or 0) if moved else evidence
        if evidence := self._for(metric):
            lacking = evidence.lacks(metric)
        elif metric.reads in self.needs:
            lacking = self.needs[metric.reads]
        elif isinstance(metric, CalibrationMetric) and self.losses:
            lacking = MADE_WITHOUT
        elif isinstance(metric, LabelMetric):
            lacking = NEEDS_THRESHOLD
        elif self.ranks:
            lacking = Message(
                "probabilities from 0 to 1, and these scores are not. Divide percentages by 100, "
                "or name raw outputs with {--logits}"
            )
        else:
            lacking = Message("scores. Name their column with {--score}")
        raise InputError(Message("{name} needs {lacking}.", name=metric.name, lacking=lacking))

    @cached_property
    def offered(self) -> list[Metric]:
        """The metrics that speak of the whole: with no positive class, none that needs one."""
        suited = (m for m in self.metrics.values() if self.has_positive or not m.per_class)
        wanted = (m for m in suited if m.name in self.named or not m.on_request)
        return [metric for metric in wanted if not metric.needs_argument and self.about(metric)]

    def estimate(self, metric: Metric, focus: int = 0) -> Estimate:
        return self.needed_for(metric).estimate(metric, focus)

    def estimates(self, metrics: Iterable[Metric]) -> dict[str, Estimate]:
        return {metric.name: self.estimate(metric) for metric in metrics}

    def known_terms(self) -> Terms:
        """What the formulas of all the offered metrics are given."""
        values: dict[str, Any] = {}
        per_class: dict[str, Any] = {}
        for evidence in dict.fromkeys(map(self.needed_for, reversed(self.offered))):
            terms = evidence.known_terms()
            values.update(terms.values)
            per_class.update(terms.per_class)
        return Terms(values, per_class)

    def _for(self, metric: Metric) -> Evidence[Any] | None:
        if isinstance(metric, Gap):
            found = self.compared.get(metric.name)
            parts = (self, *found.subgroups.values()) if found else ()
            return self._gap(metric) if parts and all(p.about(metric.of) for p in parts) else None
        if isinstance(metric, CalibrationMetric) and "losses" not in self.parts:
            return None
        if isinstance(metric, CalibrationMetric) and HELD_OUT in self.parts:
            return self._evidence(_kind_of(metric), HELD_OUT)
        if isinstance(metric, NetBenefit) and metric.argument and self.has_positive and self.losses:
            if (key := (NetBenefit, metric.reads, metric.argument)) not in self._made:
                ranks = self.parts["ranks"].by_class[self.summary.labels[0]]
                self._made[key] = BenefitEvidence(self.summary, ranks, self.settings, key[2])
            return self._made.get(key)
        return self._evidence(_kind_of(metric), metric.reads, metric.argument)

    def _gap(self, metric: Gap, prevalence: float | None = None) -> GapEvidence:
        if (key := (Gap, metric.name, prevalence)) not in self._made:
            of, (focus, subgroups) = metric.of, self.compared[metric.name]
            whole = self.needed_for(of, prevalence)
            parts = {name: part.needed_for(of, prevalence) for name, part in subgroups.items()}
            self._made[key] = GapEvidence(of, focus, whole, parts)
        return cast("GapEvidence", self._made[key])

    def _evidence(
        self, kind: type[Metric], reads: str, argument: float | None = None
    ) -> Evidence[Any] | None:
        part = self.parts.get(reads)
        key = kind, reads, argument if isinstance(part, Parametric) else None
        if part is not None and key not in self._made:
            if isinstance(part, Parametric):
                part = part.at(argument)
            settings = self.settings
            if kind is LabelMetric and self.label_confidence:
                settings = replace(settings, confidence=self.label_confidence)
            self._made[key] = _OF_PART.get(reads, _EVIDENCE[kind])(self.summary, part, settings)
        return self._made.get(key)


def _kind_of(metric: Metric) -> type[Metric]:
    return next(kind for kind in _EVIDENCE if isinstance(metric, kind))
