"""Evidence from sets of labels. A row's labels go right or wrong together, so it is the unit."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from assay.base.arrays import Bools, Floats, Ints
from assay.catalogue.formula import Formula, Terms, term
from assay.catalogue.label_metrics import F1, PRECISION, RECALL
from assay.catalogue.metric import LabelMetric, Proportion
from assay.statistics import bounds
from assay.statistics.bounds import Tail
from assay.statistics.constants import (
    CASES_OF_A_RARE_LABEL,
    ROWS_TO_RULE_OUT_A_CLASS,
    TRUE_TO_JACKKNIFED_BIAS,
    TYPICAL_ERRORS_OF_CLUSTERS,
)
from assay.statistics.estimate import Estimate
from assay.statistics.evidence import Dropped, Evidence, Settings, followed, jackknife
from assay.statistics.labels import LabelEvidence, bound_of_count
from assay.statistics.queries import HitEvidence
from assay.statistics.weights import typical_weights
from assay.summaries.grouping import distinct_keys, sum_at
from assay.summaries.label_counts import FN, FP, TP, LabelCounts
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally

# What is left of a sum of weights by a subtraction is rounding, below this share of it.
_DUST = 1e-11
# The actual and the predicted class of TP, FN, FP and TN, where 0 is having the label.
_TRUTH, _PRED = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
# What each is a share of: the name of a row's squared number of those, and their cells.
_OUT_OF = {
    PRECISION.name: ("predicted", [TP, FP]),
    RECALL.name: ("actual", [TP, FN]),
    F1.name: ("either", [TP, FN, FP]),
}


def exact_evidence(summary: Summary, rows: Tally, settings: Settings) -> HitEvidence:
    """A row that is exactly right is a case caught, and any other one missed."""
    keys = dict(rows.keys)
    wrong = keys.pop("wrong")
    sums = {**rows.sums, "exact": rows.weight * (wrong == 0)}
    pairs = Tally({"pred": wrong, "truth": 0 * wrong, **keys}, sums)
    return HitEvidence(replace(summary, labels=()), pairs, settings)


def two_classes(summary: Summary, code: int) -> Summary:
    """The rows as those that have one label, and those that do not."""
    return replace(summary, labels=(summary.labels[code], f"not {summary.labels[code]}"))


class SetEvidence(Evidence[LabelMetric]):
    """One label's metrics are those of two classes. Others are functions of sums over labels."""

    def __init__(self, summary: Summary, counts: LabelCounts, settings: Settings) -> None:
        super().__init__(summary, settings)
        self.rows, self.cells, self.width = counts.rows, counts.cells, len(summary.labels)
        place = self.cells.keys["cell"] * self.width + self.cells.keys["label"]
        self.counts, self._squares = (
            sum_at(place, each, 3 * self.width).reshape(3, -1)
            for each in (self.cells.weight, self.cells.squares)
        )
        self.support: Floats = self.counts[TP] + self.counts[FN]
        self._unit_weights = self.rows.by("unit", self.unit_count)
        self._weighted = "squares" in self.rows.sums
        self._one: tuple[Any, LabelEvidence] | None = None
        self._left_out: dict[Formula, Floats] = {}

    def terms(self, counts: Floats, weight: float | None = None) -> Terms:
        """From TP, FN and FP by label, in rows of this much weight."""
        n = self.summary.weight if weight is None else weight
        per_label = {**_named(counts), "tn": _less(n, counts.sum(axis=0))}
        return Terms({"n": n, "labels": counts.shape[-1]}, per_label)

    def known_terms(self) -> Terms:
        return self._terms

    @cached_property
    def _terms(self) -> Terms:
        return self.terms(self.counts)

    def value(self, metric: LabelMetric, focus: int = 0) -> float:
        if metric.per_class:
            return self.of_label(focus).value(metric)
        return float(np.clip(_formula(metric)(self.known_terms()), 0, 1))

    def residuals(self, metric: LabelMetric, focus: int = 0) -> Floats:
        if metric.per_class:
            pulls = self.of_label(focus, by_unit=True).residuals(metric)
            return np.pad(pulls, (0, self.unit_count - len(pulls)))
        without_each = self._without_each(_formula(metric))
        pulls = jackknife(self.value(metric), without_each, self.unit_count)
        return np.where(np.abs(pulls) > 1e-14, pulls, 0.0)

    def reach(self, metric: LabelMetric, side: int) -> float:
        end = 1 if side > 0 else 0
        whole = abs(end - self.value(metric)) / (self.cases(metric) + 1)
        return float(max(whole, self._rarest_step(metric, side)))

    def cases(self, metric: LabelMetric) -> float:
        """A row counts by its number of labels, if the metric pools them."""
        if self.summary.clustered:
            return float(bounds.effective_count(self._trials(metric)))
        if metric.average_of is None:
            return float(self.summary.weight**2 / self.rows.squares.sum())
        squares = self.rows.sums[_OUT_OF[metric.average_of][0]].sum()
        return float(self._trials(metric).sum() ** 2 / squares) if squares else 0.0

    def method(self, metric: LabelMetric, focus: int = 0) -> str:
        if metric.per_class:
            return self.of_label(focus).method(metric)
        if not self.settings.published:
            return self.qualified("beta")
        return self.qualified("korn-graubard" if isinstance(metric, Proportion) else "jackknife t")

    def estimate(self, metric: LabelMetric, focus: int = 0) -> Estimate:
        return (
            self.of_label(focus).estimate(metric) if metric.per_class else super().estimate(metric)
        )

    def label_estimates(self, metrics: list[LabelMetric]) -> list[dict[str, Estimate]]:
        """Of metrics that are proportions, or follow one."""
        labels = range(self.width)
        if self.summary.clustered or self._weighted:
            return [{each.name: self.estimate(each, code) for each in metrics} for code in labels]
        found = {metric.name: self._of_plain_counts(metric) for metric in metrics}
        return [{name: each[code] for name, each in found.items()} for code in labels]

    def _of_plain_counts(self, metric: LabelMetric) -> list[Estimate]:
        """`estimate` for all the labels at once."""
        (source, follow), terms = followed(metric), Terms(self.known_terms().per_class)
        share, trials = _formula(source)(terms), _formula(source).operands[1](terms)
        values, method = _formula(metric)(terms), self.method(source)
        with np.errstate(all="ignore"):
            low, high = (
                follow(bound_of_count(share, trials, self.nominal(tail), self.settings))
                for tail in bounds.both_tails(self.settings.confidence)
            )
        ends = np.stack([values, np.fmin(low, values), np.fmax(high, values)], axis=1).tolist()
        return [
            Estimate(value, below, above, method)
            if counted
            else Estimate(None, undefined=self.why_undefined(metric, code))
            for code, (counted, (value, below, above)) in enumerate(zip(trials, ends, strict=True))
        ]

    def of_label(self, code: int, by_unit: bool = False) -> LabelEvidence:
        """The evidence of the two classes: having this label, and not."""
        by_unit |= self.summary.clustered
        if self._one is None or self._one[0] != (code, by_unit):
            names = ("weight", "squares") if self._weighted else ("weight",)
            tables = {name: self._table(code, name, by_unit) for name in names}
            cell, unit = np.nonzero(tables["weight"])
            keys = {"truth": _TRUTH[cell], "pred": _PRED[cell]} | (
                {"unit": unit} if by_unit else {}
            )
            pairs = Tally(keys, {name: table[cell, unit] for name, table in tables.items()})
            one = LabelEvidence(two_classes(self.summary, code), pairs, self.settings)
            self._one = (code, by_unit), one
        return self._one[1]

    def absent_by_chance(self) -> int:
        """How many of the labels that the truth lacks may well occur in other rows.

        Those too rare to be seen are about as many as those that were barely seen (Good, 1953).
        """
        absent = self.width - np.count_nonzero(self.support)
        if self.summary.weight**2 / self.rows.squares.sum() <= ROWS_TO_RULE_OUT_A_CLASS:
            return int(absent)
        return int(min(absent, np.count_nonzero(self._rare)))

    def _bound(self, metric: LabelMetric, tail: Tail, focus: int) -> float:
        if metric.per_class:
            return self.of_label(focus).nominal_bound(metric, tail)
        share, residuals, units = self.value(metric), self.residuals(metric), self.cases(metric)
        variance = residuals @ residuals * (tail.t(units - 1) / tail.z) ** 2
        sizes = self._trials(metric) / self._trials(metric).sum()
        lost = sizes * share + residuals if tail.side > 0 else sizes * (1 - share) - residuals
        witnesses = bounds.effective_count(lost.clip(min=0) ** 2) if residuals.any() else 0.0
        units /= self._hamming_phantom() if metric.average_of is None and tail.side > 0 else 1
        among = bounds.phantom_units(share, variance, units, witnesses, TYPICAL_ERRORS_OF_CLUSTERS)
        if isinstance(metric, Proportion):
            return float(bounds.beta_bound(share, variance, among, tail))
        if step := self._rarest_step(metric, tail.side):
            room = 1 - share if tail.side > 0 else share
            among = min(among, max(room / step - 1, 1.0))
        # A ratio of a few rows is biased, which the jackknife estimates (Quenouille, 1956).
        without_each = self._without_each(_formula(metric))
        bias = TRUE_TO_JACKKNIFED_BIAS * float(np.nansum(without_each - share))
        if tail.side > 0:
            share = min(share - min(bias, 0.0), 1.0)
        else:
            share = max(min(share - max(bias, 0.0), self._with_absent(metric, tail)), 0.0)
        return float(bounds.beta_bound(share, variance, among, tail))

    def _hamming_phantom(self) -> float:
        """The share of its decisions that a row gets wrong by swapping its labels for others."""
        if not (entries := self.counts.sum()):
            return 1.0
        if self.summary.clustered:
            per_row = entries / self.summary.weight
        else:
            typical_weight = self.rows.squares.sum() / self.summary.weight
            per_row = self.rows.sums["either"].sum() / (typical_weight * entries)
        return float(min(2 * max(per_row, 1.0) / self.width, 1.0))

    def _with_absent(self, metric: LabelMetric, tail: Tail) -> float:
        """A macro average with the labels that are absent by chance, as bad as rare ones may be.

        A rare label is seen only where it happened to be true, which flatters its precision. So
        the rare ones are also judged together with the absent ones' false alarms.
        """
        if metric.averaging != "macro" or not (absent := self.absent_by_chance()):
            return 1.0
        of_label, rare = _formula(metric).operands[0].operands[0], self._rare
        values, seen = of_label(Terms(_named(self.counts))), np.count_nonzero(rare)
        total = values[~rare].sum()
        if seen:
            pooled = self.counts[:, rare | (self.support == 0)].sum(axis=1)
            typical = min(values[rare].mean(), of_label(Terms(_named(pooled))))
            total += seen * typical + absent * bounds.clopper_pearson(typical, seen, tail)
        return float(total / (np.count_nonzero(self.support) + absent))

    @cached_property
    def _rare(self) -> Bools:
        cases = self.support / self._case_weights
        return (cases > 0) & (cases < CASES_OF_A_RARE_LABEL + 0.5)

    def _published_bound(self, metric: LabelMetric, tail: Tail, focus: int) -> float:
        if metric.per_class:
            return self.of_label(focus).nominal_bound(metric, tail)
        value, error = self.value(metric), np.linalg.norm(self.residuals(metric))
        units = np.count_nonzero(self._trials(metric))
        if isinstance(metric, Proportion):
            return float(bounds.korn_graubard(value, error**2, self.summary.size, units, tail))
        return float(value + tail.side * error * tail.t(units - 1)) if error else np.nan

    def _bound_with_dropped(
        self, metric: LabelMetric, tail: Tail, focus: int, dropped: Dropped
    ) -> float:
        """A dropped row may have had any labels, and have gone the wrong way in each."""
        weight = sum(dropped.values())
        if metric.per_class:
            return self.of_label(focus).bound_with_dropped(metric, tail, 0, {None: weight})
        gone = len(dropped.keys() - {None, *self.summary.labels})
        counts, n = np.pad(self.counts, ((0, 0), (0, gone))), self.summary.weight + weight
        formula, outcomes = _formula(metric), np.eye(4, 3)[:, :, None] * weight
        values = [float(formula(self.terms(counts + each, n))) for each in outcomes]
        worst = np.nanmax(values) if tail.side > 0 else np.nanmin(values)
        shift = max(tail.side * (worst - self.value(metric)), 0.0)
        return float(np.clip(self.bound(metric, tail) + tail.side * shift, 0, 1))

    def _rarest_step(self, metric: LabelMetric, side: int) -> float:
        """How far one more unit could move an average, in the label where it counts most."""
        if isinstance(metric, Proportion):
            return 0.0
        above, below = (each.operands[0] for each in _formula(metric).operands)
        present, value = _named(self.counts)["present"], self.value(metric)

        def parts(counts: Floats) -> tuple[Floats, Floats]:
            terms = Terms({**_named(counts), "present": present})
            return above(terms), below(terms)

        top, bottom = parts(self.counts)
        steps = []
        for cell in np.eye(3)[:, :, None]:
            new_top, new_bottom = parts(self.counts + cell * self._case_weights * present)
            moved = (top.sum() - top + new_top) / (bottom.sum() - bottom + new_bottom)
            steps.append((side * (moved - value)).max())
        return float(max(*steps, 0.0))

    @cached_property
    def _case_weights(self) -> Floats:
        """By label, the weight of one more row or cluster that has it."""
        if not self.support.any():
            return np.ones(self.width)
        if not self.summary.clustered:
            return typical_weights(self.support, self._squares[TP] + self._squares[FN])
        _, label, counts = self._entries
        return typical_weights(self.support, sum_at(label, counts[:FP].sum(0) ** 2, self.width))

    def _trials(self, metric: LabelMetric) -> Floats:
        """How much each unit has of what the metric is a share of."""
        if metric.average_of is None:
            return self._unit_weights
        return np.asarray(self._unit_counts[_OUT_OF[metric.average_of][1]].sum(axis=0))

    @cached_property
    def _unit_counts(self) -> Floats:
        place = self.cells.keys["cell"] * self.unit_count + self.cells.keys["unit"]
        return sum_at(place, self.cells.weight, 3 * self.unit_count).reshape(3, -1)

    @cached_property
    def _entries(self) -> tuple[Ints, Ints, Floats]:
        """Each unit and label that occur together, with their TP, FN and FP."""
        keys = self.cells.keys
        (unit, label), index = distinct_keys((keys["unit"], keys["label"]))
        counts = sum_at(keys["cell"] * len(unit) + index, self.cells.weight, 3 * len(unit))
        return unit, label, counts.reshape(3, -1)

    def _without_each(self, formula: Formula) -> Floats:
        """The value with each unit left out, which changes only the labels that it has."""
        values: dict[str, Any] = {"n": _less(self.summary.weight, self._unit_weights)}

        def summed(node: Formula) -> Formula | None:
            if node.operator != "total":
                return None
            values[name := str(len(values))] = self._total_without_each(node.operands[0])
            return term(name)

        return formula.rewrite(summed)(Terms({**values, "labels": self.width}))

    def _total_without_each(self, of_label: Formula) -> Floats:
        if of_label not in self._left_out:
            unit, label, _ = self._entries
            before = of_label(Terms(_named(self.counts)))
            change = sum_at(unit, before[label] - of_label(self._rest), self.unit_count)
            self._left_out[of_label] = _less(before.sum(), change)
        return self._left_out[of_label]

    @cached_property
    def _rest(self) -> Terms:
        """For each entry, its label's counts in all the other units."""
        _, label, own = self._entries
        return Terms(_named(_less(self.counts.take(label, axis=1), own)))

    def _table(self, code: int, name: str, by_unit: bool) -> Floats:
        """A sum in one label's TP, FN, FP and TN, with a column for each unit or one for all."""
        if by_unit:
            order, starts = self._by_label
            own, units = order[starts[code] : starts[code + 1]], self.unit_count
            place = self.cells.keys["cell"][own] * units + self.cells.keys["unit"][own]
            cells = sum_at(place, self.cells.sums[name][own], 3 * units).reshape(3, -1)
        else:
            cells = (self.counts if name == "weight" else self._squares)[:, code, None]
        totals = self._totals[name]
        return np.vstack([cells, _less(totals if by_unit else totals.sum(), cells.sum(axis=0))])

    @cached_property
    def _totals(self) -> dict[str, Floats]:
        return {name: self.rows.by("unit", self.unit_count, name) for name in self.rows.sums}

    @cached_property
    def _by_label(self) -> tuple[Ints, Ints]:
        label = self.cells.keys["label"]
        return np.argsort(label), np.append(0, np.cumsum(np.bincount(label, minlength=self.width)))


def _named(counts: Floats) -> dict[str, Floats]:
    tp, fn, fp = counts
    return {"tp": tp, "fn": fn, "fp": fp, "present": (tp + fn > 0).astype(np.float64)}


def _less(whole: Any, part: Any) -> Floats:
    rest = whole - part
    return np.where(rest > _DUST * whole, rest, 0.0)


def _formula(metric: LabelMetric) -> Formula:
    assert metric.formula is not None
    return metric.formula
