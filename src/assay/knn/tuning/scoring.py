"""The metric that tuning goes by, read from the catalogue."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.labels import natural_order
from assay.base.messages import Message, mention
from assay.catalogue.areas import Scored
from assay.catalogue.error_metrics import MAE, RMSE, variation
from assay.catalogue.formula import Terms
from assay.catalogue.label_metrics import BALANCED_ACCURACY, COST, F1_MACRO, cost_fp, label_terms
from assay.catalogue.metric import LabelMetric, Metric, ProbabilityLoss, RankMetric
from assay.catalogue.registry import METRICS
from assay.catalogue.score_metrics import BRIER, ROC_AUC_OVR
from assay.knn.encoding.rows import Schema, TrainingRows
from assay.knn.voting.predictor import EVERY, DepthSearch, decide
from assay.knn.voting.votes import VotingRule, vote
from assay.options.evaluation import Options
from assay.options.knn import Method
from assay.statistics.evidence import Settings
from assay.summaries.grouping import sum_at
from assay.summaries.losses import Probabilities, Residuals
from assay.summaries.ranks import Ranks
from assay.summaries.tally import Tally
from assay.tables import positive_class


@dataclass(frozen=True, eq=False)
class _Shares(Probabilities):
    """With every class's share in one array, the true class's takes no pass over the classes."""

    shares: Floats

    @cached_property
    def of_truth(self) -> Floats:
        return self.shares[np.arange(len(self.truth)), self.truth]


@dataclass(frozen=True)
class Scorer:
    metric: Metric
    classes: int
    # The class that a one-class metric speaks of.
    focus: int
    prices: dict[str, float]

    @classmethod
    def of(cls, schema: Schema, rows: TrainingRows, options: Method) -> Scorer:
        metric = METRICS[options.metric] if options.metric else _default_metric(schema, options)
        _check_can_tune(metric, schema, options)
        focus = _positive(schema, rows, options, metric) if metric.per_class else 0
        return cls(
            metric, len(schema.labels), focus, Settings.of(Options(cost=options.cost)).constants
        )

    @property
    def needs_shares(self) -> bool:
        return isinstance(self.metric, RankMetric | ProbabilityLoss)

    def merit(self, values: Floats) -> Floats:
        """Higher is better and undefined is worst. Rounded, so that dust decides nothing."""
        mantissa, exponent = np.frexp(self.metric.merit(values))
        return np.asarray(np.nan_to_num(np.ldexp(mantissa.round(10), exponent), nan=-np.inf))

    def sweep(
        self,
        find: DepthSearch,
        rule: VotingRule,
        ks: Sequence[int],
        votes: Sequence[str],
        asked: TrainingRows,
    ) -> Floats:
        """The metric of the held-out rows, by vote and k."""
        truth, weights, shape = asked.truth, asked.masses, (len(votes), len(ks))
        if not self.needs_shares:
            predictions = decide(find, rule, ks, votes).predictions.reshape(len(truth), -1)
            return self._of_predictions(truth, predictions, weights).reshape(shape)
        near = find(EVERY, ks[-1])
        if self.metric is BRIER:
            # The vote works this out as it goes, which takes no memory for every class.
            gaps = vote(near, rule, ks, votes, truth=truth).squared_gaps
            return np.asarray(np.average(gaps, 0, weights) / (2 if self.classes == 2 else 1))
        values = [
            self._of_shares(truth, vote(near, rule, [k], [name], True).shares, weights)
            for name in votes
            for k in ks
        ]
        return np.reshape(values, shape)

    def _of_predictions(self, truth: Floats, predictions: Floats, weights: Floats) -> Floats:
        """The metric of each column of `predictions`."""
        assert self.metric.formula is not None
        if isinstance(self.metric, LabelMetric):
            return self.metric.formula(self._labels(truth, predictions, weights))
        with np.errstate(over="ignore"):
            spread = (weights * np.square(truth - np.average(truth, weights=weights))).sum()
        rows = Residuals(truth[:, None], predictions)
        return self._of_rows(rows, weights[:, None], **{variation.symbol: spread})

    def _of_shares(self, truth: Floats, shares: Floats, weights: Floats) -> float:
        codes = truth.astype(np.int64)
        if not isinstance(self.metric, RankMetric):
            # Of two classes one stands for both, as in a report.
            scored = [1] if self.classes == 2 else range(self.classes)
            rows = _Shares(codes, {code: shares[:, code] for code in scored}, shares)
            return float(self._of_rows(rows, weights))
        tally = Tally({"truth": codes}, {"weight": weights})
        wanted = [self.focus] if self.metric.per_class else range(self.classes)
        ranks = {code: Ranks.of(shares[:, code].round(12), tally) for code in wanted}
        support = tally.by("truth", self.classes)
        return float(self.metric.function(Scored(ranks, support, self.focus)).value)

    def _of_rows(self, rows: Residuals | Probabilities, weights: Floats, **known: float) -> Floats:
        assert self.metric.formula is not None
        with np.errstate(all="ignore"):
            sums = {
                name: (each(rows) * weights).sum(axis=0)
                for name, each in self.metric.row_sums.items()
            }
        return self.metric.formula(Terms({**sums, **known, "n": weights.sum()}))

    def _labels(self, truth: Floats, predictions: Floats, weights: Floats) -> Terms:
        codes, width = truth.astype(np.int64), predictions.shape[1]
        # Each prediction is counted in its column's slot for its class: as wrong, or as right.
        slots = 2 * (predictions.astype(np.int64) + self.classes * np.arange(width))
        slots += predictions == truth[:, None]
        counts = sum_at(slots.ravel(), np.repeat(weights, width), 2 * width * self.classes)
        fp, tp = np.moveaxis(counts.reshape(width, self.classes, 2), -1, 0)
        support = sum_at(codes, weights, self.classes)
        return label_terms(
            tp, support - tp, fp, np.sign(support, dtype=np.float64), self.focus, **self.prices
        )


def _default_metric(schema: Schema, options: Method) -> Metric:
    if not schema.has_classes:
        return RMSE
    if options.cost is not None:
        return COST
    return BALANCED_ACCURACY if options.balance else BRIER


def _check_can_tune(metric: Metric, schema: Schema, options: Method) -> None:
    """It must rise or fall with quality, and need no constant but the prices."""
    priced = cost_fp.symbol in metric.terms
    if (
        metric.reads not in schema.judged_as().parts
        or metric.better not in ("higher", "lower")
        or not (metric.formula or isinstance(metric, RankMetric))
        or (metric.needs and not priced)
    ):
        one, other = (F1_MACRO, ROC_AUC_OVR) if schema.has_classes else (RMSE, MAE)
        fault = f" cannot tune this {schema.task}. Try {one.name} or {other.name}."
        raise InputError(Message.of(mention("metric", metric.name), fault))
    if priced and options.cost is None:
        raise InputError(Message("{--metric cost} needs the prices, such as {--cost fp=5,fn=100}."))


def _positive(schema: Schema, rows: TrainingRows, options: Method, metric: Metric) -> int:
    """The class that is named, or else that a report on these rows would take as positive."""
    labels = schema.labels
    if len(labels) > 2 and options.positive is None:
        raise InputError(
            Message(
                "{metric} speaks of one class, and there are {count}. Name it with {--positive}, "
                "or use an average such as {one} or {other}.",
                metric=mention("metric", metric.name),
                count=len(labels),
                one=F1_MACRO.name,
                other=ROC_AUC_OVR.name,
            )
        )
    codes, sizes = np.unique(rows.truth, return_counts=True)
    counts = dict(zip(map(schema.label, codes), sizes.tolist(), strict=True))
    return labels.index(positive_class(natural_order(labels), counts, options.positive)[0])
