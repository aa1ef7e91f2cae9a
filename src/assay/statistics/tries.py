"""Evidence on pass@K, a mean over questions in which each counts once however often it is tried."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from assay.base.arrays import Ints
from assay.base.messages import Message
from assay.base.numbers import count
from assay.catalogue.formula import Terms
from assay.catalogue.metric import MeanMetric
from assay.catalogue.value_metrics import QUESTIONS, solved
from assay.statistics.bounds import Tail
from assay.statistics.evidence import Dropped, Settings
from assay.statistics.labels import bound_of_count
from assay.statistics.queries import QueryEvidence
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally
from assay.summaries.tries import MOST_UNASKED, Questions, pass_chance


class TriesEvidence(QueryEvidence):
    def __init__(
        self, summary: Summary, part: tuple[Questions | None, int], settings: Settings
    ) -> None:
        self.questions, self.tries = part
        unit: Ints = np.zeros(0, np.int64)
        weight = chance = np.zeros(unit.shape)
        if self.questions is not None and summary.units is not None:
            tries, passes, kind = self.questions.kinds()
            unit, weight = summary.units.index(self.questions.cluster), self.questions.weight
            chance = pass_chance(tries, passes, self.tries)[kind]
        sums = {"weight": weight, QUESTIONS: weight, solved(self.tries): weight * chance}
        super().__init__(summary, Tally({"unit": unit}, sums), settings)

    def known_terms(self) -> Terms:
        return Terms({name: self.totals[name] for name in (QUESTIONS, solved(self.tries))})

    def lacks(self, metric: MeanMetric) -> str | None:
        if (each := self.questions) is None:
            return Message(
                "to be named with {--metric} when the rows are first read, since there are over "
                "{most:,} questions or ids",
                most=MOST_UNASKED,
            )
        if (short := np.flatnonzero(each.tries < self.tries)).size:
            fewest = short[np.lexsort((each.first_row[short], each.tries[short]))[0]]
            return (
                f"{count(self.tries)} or more tries at every question, but there are fewer at "
                f"{count(len(short))} of the {count(len(each.tries))}: that of row "
                f"{each.first_row[fewest]} has {count(each.tries[fewest])}. Add the tries that "
                f"are missing, or ask for pass@{each.tries[fewest]:.0f}"
            )
        if (uneven := ~np.isclose(each.lightest, each.weight, rtol=1e-9, atol=0)).any():
            return Message(
                "one weight for all the tries at a question, but that of row {row} has several. "
                "If they are numbers of tries, pass {--weight-kind counts}",
                row=each.first_row[uneven].min(),
            )
        return None

    @cached_property
    def _is_count(self) -> bool:
        """With just K tries each, independent questions of one weight are solved or not."""
        assert self.questions is not None
        tries, weight = self.questions.tries, self.questions.weight
        alike = (tries == self.tries).all() and (weight == weight[0]).all()
        return bool(alike and len(np.unique(self.questions.cluster)) == len(tries))

    def method(self, metric: MeanMetric, focus: int = 0) -> str:
        if not self._is_count:
            return super().method(metric)
        return self.qualified("clopper-pearson" if self.settings.interval == "exact" else "wilson")

    def _bound(self, metric: MeanMetric, tail: Tail, focus: int) -> float:
        return (
            self._of_count(metric, tail) if self._is_count else super()._bound(metric, tail, focus)
        )

    def _published_bound(self, metric: MeanMetric, tail: Tail, focus: int) -> float:
        if self._is_count:
            return self._of_count(metric, tail)
        return super()._published_bound(metric, tail, focus)

    def _of_count(self, metric: MeanMetric, tail: Tail) -> float:
        share, questions = np.asarray(self.value(metric)), np.asarray(len(self.tally), np.float64)
        return float(bound_of_count(share, questions, tail, self.settings))

    def _bound_with_dropped(
        self, metric: MeanMetric, tail: Tail, focus: int, dropped: Dropped
    ) -> float:
        """One more try after n moves its question by K / (n + 1) at most, and K make a new one."""
        assert self.questions is not None
        most = max(self.tries / (self.questions.tries.min() + 1), 1 / self.tries)
        moved = most * sum(dropped.values()) / self.totals["weight"]
        return float(np.clip(self.bound(metric, tail, focus) + tail.side * moved, 0, 1))
