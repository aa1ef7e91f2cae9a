"""Evidence from a confusion matrix."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from assay.base.arrays import Floats
from assay.catalogue.formula import Formula, Terms
from assay.catalogue.label_metrics import COST, label_terms
from assay.catalogue.metric import LabelMetric, NetBenefit, Proportion
from assay.statistics import bootstrap, bounds
from assay.statistics.bootstrap import Counts, Statistic
from assay.statistics.bounds import Tail
from assay.statistics.constants import (
    BOOTSTRAP_SHORTFALL,
    PHANTOMS_OF_THIN_CLASSES,
    ROWS_TO_RULE_OUT_A_CLASS,
    TRUE_TO_REDRAWN_BIAS,
    TYPICAL_ERRORS_OF_CLUSTERS,
)
from assay.statistics.estimate import Estimate
from assay.statistics.evidence import Dropped, Evidence, Settings, followed, jackknife
from assay.statistics.weights import typical_weights, unseen_miss_weights
from assay.summaries.confusion import Confusion
from assay.summaries.grouping import sum_at
from assay.summaries.ranks import Ranks
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally

_MOST_UNIT_COUNTS = 2**21
_EVERY_CLASS = slice(None)
_COUNTED_TERMS = ("tp", "fn", "fp", "tn", "n", "present")


@lru_cache(maxsize=32)
def _phantom_sizes(seed: int, which: int, part: float, count: int) -> Floats:
    return np.random.default_rng([seed, 1 + which]).gamma(part, 1, count)


class LabelEvidence(Evidence[LabelMetric]):
    """With `prevalence`, the two classes are first reweighted to that base rate."""

    def __init__(
        self, summary: Summary, pairs: Tally, settings: Settings, prevalence: float | None = None
    ) -> None:
        super().__init__(summary, settings)
        # With no classes, the pairs count ones and zeros.
        self.labels = summary.labels or (1, 0)
        self.pairs, self.prevalence, self.classes = pairs, prevalence, len(self.labels)
        self.cells = self._confusion(pairs.weight)
        self.counts: Counts = np.stack(self.cells.class_counts())
        self.support: Floats = self.counts[0] + self.counts[1]
        self.weighted = "squares" in pairs.sums
        self._present = (self.support > 0).astype(np.float64)
        self._redrawn: dict[int, Counts] = {}
        self._values: dict[tuple[Formula, int], float] = {}

    def terms(self, counts: Counts, focus: int | slice = 0) -> Terms:
        tp, fn, fp = counts
        if self.prevalence is not None:
            sizes = np.where(tp + fn > 0, tp + fn, np.nan)
            scale = np.array([self.prevalence, 1 - self.prevalence]) * self.support.sum() / sizes
            tp, fn, fp = tp * scale, fn * scale, (fn * scale)[..., ::-1]
        return label_terms(tp, fn, fp, self._present, focus, **self.settings.constants)

    def known_terms(self) -> Terms:
        return self.terms(self.counts)

    def lacks(self, metric: LabelMetric) -> str | None:
        if isinstance(metric, NetBenefit) and self.classes > 2:
            return "two classes"
        known = {*_COUNTED_TERMS, *self.settings.constants}
        return None if metric.terms.keys() <= known else metric.needs

    def extent(self, metric: LabelMetric) -> tuple[float, float]:
        if metric.name != COST.name:
            return metric.range
        prices = [
            self.settings.constants.get(f"cost_{cell}", 0.0) for cell in ("tp", "fp", "fn", "tn")
        ]
        return min(prices), max(prices)

    def statistic(self, metric: LabelMetric, focus: int | slice = 0) -> Statistic:
        formula = self._formula(metric)
        return lambda counts: formula(self.terms(counts, focus))

    def value(self, metric: LabelMetric, focus: int = 0) -> float:
        key = self._formula(metric), focus
        if key not in self._values:
            with np.errstate(all="ignore"):
                value = self.statistic(metric, focus)(self.counts)
            self._values[key] = float(np.clip(value, *metric.range))
        return self._values[key]

    def is_infinite(self, metric: LabelMetric, focus: int = 0) -> bool:
        if metric.ratio_of is None:
            return False
        top, bottom = (side(self.terms(self.counts, focus)) for side in metric.ratio_of)
        return bool(top > 0 and bottom == 0)

    def residuals(self, metric: LabelMetric, focus: int = 0) -> Floats:
        without_each = self.statistic(metric, focus)(self.counts[:, None] - self.unit_counts)
        return jackknife(self.value(metric, focus), without_each, len(without_each))

    def reach(self, metric: LabelMetric, side: int) -> float:
        statistic, weights = self.statistic(metric), self._unit_weights
        weights = np.maximum(self._cell_weights, weights)
        phantom = bootstrap.phantom(statistic, self.counts, weights, side, 0)
        return float(np.nan_to_num(abs(statistic(self.counts + phantom) - self.value(metric))))

    def method(self, metric: LabelMetric, focus: int = 0) -> str:
        published = self.settings.published
        if not self._is_binomial(metric):
            name = "bayesian bootstrap" if published else "dirichlet"
            if published and self._has_log_interval(metric):
                name = "log method"
        elif self.summary.clustered or self.weighted:
            name = "korn-graubard" if published else "beta"
        else:
            name = "clopper-pearson" if self.settings.interval == "exact" else "wilson"
        return self.qualified(name) + (", weighted" if self.weighted else "")

    def class_estimates(self, metric: LabelMetric) -> dict[int, Estimate]:
        source, follow = followed(metric)
        if not self._is_binomial(source):
            return {code: self._against_rest(code).estimate(metric) for code in range(self.classes)}
        values, method = self.statistic(metric, _EVERY_CLASS)(self.counts), self.method(source)
        with np.errstate(all="ignore"):
            low, high = (
                follow(self._binomial_bound(source, self.nominal(tail), _EVERY_CLASS))
                for tail in bounds.both_tails(self.settings.confidence)
            )
        ends = zip(values.tolist(), np.fmin(low, values), np.fmax(high, values), strict=True)
        return {
            code: Estimate(None, undefined=self.why_undefined(metric, code))
            if np.isnan(value)
            else Estimate(value, float(below), float(above), method)
            for code, (value, below, above) in enumerate(ends)
        }

    def effective_support(self) -> Floats:
        """How many independent, equal cases each class is worth, at the least."""
        return self.support / self._unit_weights

    def at_prevalence(self, prevalence: float) -> LabelEvidence:
        return LabelEvidence(self.summary, self.pairs, self.settings, prevalence)

    def swap_effects(self, other: Self, metric: LabelMetric) -> Floats:
        statistic, moved = self.statistic(metric), other.unit_counts - self.unit_counts
        swapped = statistic(self.counts[:, None] + moved) - statistic(other.counts[:, None] - moved)
        effects = np.nan_to_num(self.value(metric) - other.value(metric) - swapped) / 2
        return np.where(moved.any(axis=(0, 2)), effects, 0.0)

    def cases(self, metric: LabelMetric) -> float:
        if not self.summary.clustered:
            return float(self.effective_support().sum())
        return float(bounds.effective_count(self.unit_counts[:2].sum(axis=(0, 2))))

    def sign_test_name(self) -> str:
        return super().sign_test_name() if self.summary.clustered else "exact mcnemar"

    def _bound_with_dropped(
        self, metric: LabelMetric, tail: Tail, focus: int, dropped: Dropped
    ) -> float:
        worst, labels = self, self.labels
        for label, weight in dropped.items():
            could_be = [label not in labels or own == label for own in labels]
            weights, statistic = np.where(could_be, weight, 0.0), worst.statistic(metric, focus)
            actual, said = bootstrap.extreme_cell(
                statistic, worst.counts, np.stack([weights, weights]), tail.side, focus
            )
            if weights[actual]:
                worst = worst._with_rows(actual, said, weight)
        bound = worst.bound(metric, tail, focus)
        if metric.per_class or isinstance(metric, Proportion) or tail.side > 0:
            return bound
        # A class that was dropped whole would have joined an average with nothing right.
        gone = sum(label is not None and label not in labels for label in dropped)
        return min(bound, bound * len(labels) / (len(labels) + gone))

    def _with_rows(self, actual: int, predicted: int, weight: float) -> LabelEvidence:
        """The evidence had there also been rows of this much weight in one cell."""
        keys = {"truth": actual, "pred": predicted, "unit": self.unit_count}
        sums = {"weight": weight, "squares": weight * self._row_weights[actual]}
        extra = Tally(
            {name: np.array([keys[name]]) for name in self.pairs.keys},
            {name: np.array([sums.get(name, 0.0)]) for name in self.pairs.sums},
        )
        pairs = Tally.joined([self.pairs, extra])
        return type(self)(self.summary, pairs, self.settings, self.prevalence)

    @cached_property
    def unit_counts(self) -> Counts:
        """The counts of each unit. With very many classes, units are pooled to save memory."""
        unit, truth, pred = (self.pairs.keys[name] for name in ("unit", "truth", "pred"))
        units = min(int(unit.max()) + 1, max(_MOST_UNIT_COUNTS // self.classes, 32))
        start, right, weight = unit % units * self.classes, truth == pred, self.pairs.weight
        places = ((truth, right), (truth, ~right), (pred, ~right))
        counts = [sum_at(start + code, weight * own, units * self.classes) for code, own in places]
        return np.reshape(counts, (3, units, self.classes))

    def _bound(self, metric: LabelMetric, tail: Tail, focus: int) -> float:
        if self._is_binomial(metric):
            return float(self._binomial_bound(metric, tail, focus))
        bound = self._drawn_bound(metric, tail, focus)
        if tail.side < 0 and self._is_average(metric) and self._with_absent_classes is not None:
            return min(bound, self._with_absent_classes._drawn_bound(metric, tail, focus))
        return bound

    @cached_property
    def _with_absent_classes(self) -> LabelEvidence | None:
        """Averages over every known class, where the truth may lack one by chance alone."""
        if self._present.all() or (
            self.classes > 2 and self.effective_support().sum() > ROWS_TO_RULE_OUT_A_CLASS
        ):
            return None
        every_class = LabelEvidence(self.summary, self.pairs, self.settings, self.prevalence)
        every_class._present = np.ones(self.classes)
        return every_class

    def _published_bound(self, metric: LabelMetric, tail: Tail, focus: int) -> float:
        if self._is_binomial(metric):
            return float(self._binomial_bound(metric, tail, focus))
        if self._has_log_interval(metric):
            return self._log_bound(metric, tail, focus)
        # Rubin (1981), over whole clusters where there are any.
        rng = np.random.default_rng(self.settings.seed)
        if self.summary.clustered:
            draws = bootstrap.redraw_units(self.unit_counts, rng)
        else:
            draws = bootstrap.redraw(self.cells, self._seen_weights, 0 * self._present, rng)
        values = self.statistic(metric, focus)(draws)
        # With no spread in the rows it would claim certainty, so it claims nothing.
        return bootstrap.percentile(values, tail) if np.nanstd(values) > 1e-12 else np.nan

    def _has_log_interval(self, metric: LabelMetric) -> bool:
        return metric.ratio_of is not None and not (self.summary.clustered or self.weighted)

    def _log_bound(self, metric: LabelMetric, tail: Tail, focus: int) -> float:
        """For a ratio of two independent proportions (Simel, Samsa and Matchar, 1991)."""
        terms = self.terms(self.counts, focus)
        counts = [[side(terms) for side in each.operands] for each in metric.ratio_of or ()]
        variance = sum(1 / hits - 1 / trials for hits, trials in counts)
        return float(self.value(metric, focus) * np.exp(tail.side * tail.z * np.sqrt(variance)))

    def _drawn_bound(self, metric: LabelMetric, tail: Tail, focus: int) -> float:
        statistic, sizes = self.statistic(metric, focus), self.support / self._row_weights
        thin = 0.0
        if self.classes > 2 and self._is_average(metric):
            thin = float(np.mean(1 / (sizes[self._present > 0] + 1)))
        least = 1 + BOOTSTRAP_SHORTFALL * max(thin, 1 / sizes.sum())
        draws, weights = self._redraw(least), self._cell_weights
        if self.summary.clustered:
            residuals = self.residuals(metric, focus)
            variance = residuals @ residuals * (tail.t(self.cases(metric) - 1) / tail.z) ** 2
            effect = float(np.clip(np.nan_to_num(variance / np.nanvar(statistic(draws))), 1, 1e12))
            draws = self._redraw(least * effect)
            # Each class's phantom fades with the clusters in which it was missed, or was caught.
            witnesses = bounds.effective_count(self.unit_counts[:2].swapaxes(0, 1))
            whole = self._unit_weights * bounds.faded(witnesses)
            weights = np.maximum(whole, weights * effect * TYPICAL_ERRORS_OF_CLUSTERS)
        # A ratio in a class of few rows is biased low, and redrawing it adds to that.
        bias = 0.0
        if self.classes > 2:
            bias = min(float(np.nanmean(statistic(draws))) - self.value(metric, focus), 0.0)
        counts = self.counts
        for each in range(1 + int(PHANTOMS_OF_THIN_CLASSES * thin)):
            phantom = bootstrap.phantom(statistic, counts, weights, tail.side, focus)
            counts = counts + phantom
            sizes = _phantom_sizes(self.settings.seed, each, tail.phantom, len(draws[0]))
            draws = draws + (phantom[..., None] * sizes).swapaxes(-1, -2)
        return bootstrap.percentile(statistic(draws), tail) - bias * (
            TRUE_TO_REDRAWN_BIAS if tail.side > 0 else 1
        )

    def _binomial_bound(self, metric: LabelMetric, tail: Tail, focus: int | slice) -> Floats:
        hits, trials = self._formula(metric).operands
        terms, settings = self.terms(self.counts, focus), self.settings
        total = trials(terms)
        share = np.clip(hits(terms) / total, 0, 1)
        if not (self.summary.clustered or self.weighted):
            return bound_of_count(share, total, tail, settings)
        # The count that the phantom would add to.
        against = trials - hits if tail.side < 0 else hits
        squares = self.terms(self._square_counts, focus)
        rows = total**2 / trials(squares)
        variance = (hits(squares) * (1 - 2 * share) + trials(squares) * share**2) / total**2
        if settings.published and not self.summary.clustered:
            count = self.summary.rows
            return bounds.korn_graubard(
                share, variance * count / max(count - 1, 1), rows, rows, tail
            )
        variance = variance * rows / (rows + 1) * (tail.t(rows + 1) / tail.z) ** 2
        units, witnesses, typical = rows, 0.0, 1.0
        if self.summary.clustered:
            of_units = self.terms(self.unit_counts, focus)
            sizes = trials(of_units) + np.zeros_like(share)
            residuals = (hits(of_units) - share * sizes) / total
            if settings.published:
                units = np.count_nonzero(sizes, axis=0)
                between = (residuals**2).sum(axis=0) * units / np.maximum(units - 1, 1)
                return bounds.korn_graubard(share, between, rows, units, tail)
            # Bell and McCaffrey (2002): a large cluster draws the share toward its own.
            residuals = residuals / np.sqrt(1 - np.minimum(sizes / total, 0.99))
            units, typical = bounds.effective_count(sizes), TYPICAL_ERRORS_OF_CLUSTERS
            # Korn and Graubard (1998): few clusters give only a rough idea of their own spread.
            between = (residuals**2).sum(axis=0) * (tail.t(units - 1) / tail.z) ** 2
            variance = np.maximum(variance, between)
            wrong = against(of_units) + np.zeros_like(share)
            witnesses = bounds.effective_count(np.where(wrong > 1e-9 * sizes, wrong, 0.0))
        right, missed = self._cell_weights
        each = np.stack([right, missed, missed[::-1] if self.classes == 2 else missed])
        weight = against(self.terms(each * each, focus)) / against(self.terms(each, focus))
        rows = total / np.where(weight > 0, weight, total / rows)
        among = bounds.phantom_units(
            share, variance, units if self.summary.clustered else rows, witnesses, typical
        )
        tail = replace(tail, gate=True) if settings.interval == "exact" else tail
        return bounds.beta_bound(share, variance, np.minimum(among, rows), tail)

    def _redraw(self, effect: float) -> Counts:
        # Design effects within 8% of each other share their draws.
        step = round(np.log(effect) / 0.08)
        if step not in self._redrawn:
            rng = np.random.default_rng(self.settings.seed)
            weights = self._seen_weights * np.exp(step * 0.08)
            self._redrawn[step] = bootstrap.redraw(self.cells, weights, self._present, rng)
        return self._redrawn[step]

    def _is_average(self, metric: LabelMetric) -> bool:
        return "present" in metric.terms

    def _against_rest(self, code: int) -> LabelEvidence:
        sides = (np.arange(self.classes) != code).astype(np.int64)
        summary = replace(self.summary, labels=(self.summary.labels[code], "the rest"))
        return LabelEvidence(summary, self.pairs.recoded(truth=sides, pred=sides), self.settings)

    def _formula(self, metric: LabelMetric) -> Formula:
        formula = metric.formula_for(self.classes)
        assert formula is not None
        return formula

    def _is_binomial(self, metric: LabelMetric) -> bool:
        return isinstance(metric, Proportion) and self.prevalence is None

    def _confusion(self, weights: Floats) -> Confusion:
        keys = self.pairs.keys
        return Confusion.count(self.classes, keys["truth"], keys["pred"], weights)

    @cached_property
    def _square_counts(self) -> Counts:
        return np.stack(self._confusion(self.pairs.squares).class_counts())

    @cached_property
    def _row_weights(self) -> Floats:
        return typical_weights(self.support, self._square_counts[:2].sum(axis=0))

    @cached_property
    def _seen_weights(self) -> Floats:
        """By class, the typical weight of a row that is right, and of one that is missed."""
        seen, squares = self.counts[:2], self._square_counts[:2]
        return np.divide(squares, seen, out=np.stack([self._row_weights] * 2), where=seen > 0)

    @cached_property
    def _cell_weights(self) -> Floats:
        """The same for one more such row, which may be unlike the few that were seen."""
        right, missed = self._seen_weights
        unseen = unseen_miss_weights(self.counts[:2], self._square_counts[:2], right)
        return np.stack([right, np.maximum(missed, unseen)])

    @cached_property
    def _unit_weights(self) -> Floats:
        if not self.summary.clustered:
            return self._row_weights
        return typical_weights(self.support, (self.unit_counts[:2].sum(axis=0) ** 2).sum(axis=0))


def bound_of_count(share: Floats, trials: Floats, tail: Tail, settings: Settings) -> Floats:
    """For a share of rows that are independent and weigh the same."""
    if tail.gate or settings.interval == "exact":
        return bounds.clopper_pearson(share, trials, tail)
    return (bounds.wilson if settings.published else bounds.modified_wilson)(share, trials, tail)


def decided(ranks: Ranks, threshold: float | Floats) -> Tally:
    """The label pairs of two classes, flagging scores at or above one threshold or one an entry."""
    keys = dict(ranks.tally.keys)
    cleared = ranks.values[keys.pop("level")] < threshold
    return Tally({"pred": cleared.view(np.int8), **keys}, ranks.tally.sums).grouped()
