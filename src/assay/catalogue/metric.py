"""The kinds of metric. A kind fixes what a metric is read from, and how it is bounded."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from enum import Flag, auto
from functools import cached_property
from math import inf, isfinite
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from assay.base.arrays import Floats
from assay.base.numbers import Notation
from assay.catalogue.areas import Ranked, Scored
from assay.catalogue.formula import Formula, PerRow
from assay.summaries.ranks import Ranks

Direction: TypeAlias = Literal["higher", "lower", "zero", "one", "neither"]
Unit: TypeAlias = Literal["share", "number", "data", "squared data"]


class Shown(Flag):
    """Where a report has a metric unasked. All are in its full table, its steps and its JSON."""

    MAIN = auto()
    # In a line under the main table, unless it is in the table.
    ASIDE = auto()
    SUBGROUPS = auto()
    CLASSES = auto()
    # At the base rate of `prevalence`.
    RESTATED = auto()
    # Before and after an automatic threshold.
    GAINS = auto()
    SLIDER = auto()


@dataclass(frozen=True)
class Parameter:
    """What follows the @ in a name such as `pass@5`.

    A metric declared as `name@K` must be given one. Declared as `name`, it may be.
    """

    symbol: str
    # As it follows "K is".
    means: str
    example: float
    # A share lies between 0 and 1. Anything else is a whole number from 1 up.
    is_share: bool = False
    # Given the metric with its `argument` set, it sets what depends on that, such as the formula.
    complete: Callable[[Any], Any] | None = None

    @property
    def wanted(self) -> str:
        return "a share between 0 and 1" if self.is_share else "a whole number from 1 up"

    def allows(self, argument: float) -> bool:
        return 0 < argument < 1 if self.is_share else 1 <= argument < 1e9 and argument % 1 == 0


@dataclass(frozen=True)
class Metric:
    """What every kind declares. The kinds inherit its `==` and `repr`, which are slow to make."""

    name: str
    title: str
    _: KW_ONLY
    answers: str
    use_when: str
    aliases: tuple[str, ...] = ()
    # The title in the middle of a sentence, where that is not just the title in lower case.
    noun: str = ""
    # The part of a summary that it is read from.
    reads: str
    formula: Formula | None = None
    # The textbook spelling of `formula` for two classes.
    two_class_formula: Formula | None = None
    # Equal forms that a student would know, which the steps use in place of those where they can.
    textbook: Formula | None = None
    two_class_textbook: Formula | None = None
    # An equal form over other metrics, shown in the steps where it is defined.
    also: Formula | None = None
    # How a metric with no formula is worked out, in words, and as a function of a spreadsheet.
    definition: str = ""
    spreadsheet_function: str = ""
    better: Direction = "higher"
    range: tuple[float, float] = (0.0, 1.0)
    # A share is shown as a percentage; "data" is in the units of the truth.
    unit: Unit = "share"
    # Why it can have no value; `{label}` is the class in focus.
    undefined_when: str = "there are no rows"
    # What to add, where its formula has a constant that was not given.
    needs: str = ""
    shown: Shown = Shown.ASIDE | Shown.SUBGROUPS | Shown.CLASSES
    # It speaks of one class against the rest, so the choice of positive class matters.
    per_class: bool = False
    # How it averages over the classes, and the metric of one class that it is named after.
    averaging: Literal["macro", "micro", "weighted", "samples"] | None = None
    average_of: str | None = None
    # The metric for each row that this one adds up.
    total_of: str | None = None
    # It is a rising function of another metric of its kind, whose interval it borrows.
    follows: tuple[Metric, Callable[[Any], Any]] | None = None
    # False for a fact about these rows alone, which has no interval.
    estimates: bool = True
    # It allows for chance, so it is what tells a model from one that does nothing.
    measures_skill: bool = False
    # No single row can move it far, so it is offered where a few rows decide the others.
    robust: bool = False
    # Too much of it is a fault too, so a requirement on that side is not backward.
    may_be_capped: bool = False
    moves_with_base_rate: bool = False
    # A result has it only where it is named, in a requirement, as `metric` or in a lookup.
    on_request: bool = False
    parameter: Parameter | None = None
    # Set by `at`: the parameter's value, and the name of the declaration that it was given to.
    argument: float | None = None
    family: str | None = None

    @property
    def needs_argument(self) -> bool:
        return self.argument is None and "@" in self.name

    def at(self, argument: float) -> Self:
        """The metric for one value of its parameter, which stands for the symbol in its words."""
        assert self.parameter is not None
        symbol, text = self.parameter.symbol, f"{argument:.12g}"

        def named(name: str) -> str:
            return name and f"{name.removesuffix(f'@{symbol}')}@{text}"

        def worded(words: str) -> str:
            return re.sub(rf"\b{symbol}\b", text, words)

        metric = replace(
            self,
            name=named(self.name),
            title=named(self.title),
            noun=named(self.noun),
            aliases=tuple(map(named, self.aliases)),
            answers=worded(self.answers),
            definition=worded(self.definition),
            undefined_when=worded(self.undefined_when),
            argument=argument if self.parameter.is_share else int(argument),
            family=self.name,
        )
        return self.parameter.complete(metric) if self.parameter.complete else metric

    @property
    def in_sentence(self) -> str:
        is_word = self.title[1:2].islower()
        return self.noun or (self.title[0].lower() + self.title[1:] if is_word else self.title)

    @cached_property
    def terms(self) -> dict[str, Formula]:
        """The terms of its formula, by name."""
        nodes = self.formula.nodes() if self.formula else ()
        return {node.symbol: node for node in nodes if node.operator == "term"}

    @property
    def row_sums(self) -> dict[str, PerRow]:
        """The terms that a summary must add up for it."""
        return {name: term.per_row for name, term in self.terms.items() if term.per_row}

    def formula_for(self, classes: int) -> Formula | None:
        return (self.two_class_formula if classes == 2 else None) or self.formula

    def notation(self, *targets: float) -> Notation:
        """How its values are written, so that none rounds across a target."""
        landmarks = (*filter(isfinite, self.range), *targets)
        return Notation(self.unit == "share", landmarks, total=self.total_of is not None)

    @property
    def ideal(self) -> float | None:
        """The best value, where that is at neither end."""
        return {"zero": 0.0, "one": 1.0}.get(self.better)

    def merit(self, value: Any) -> Any:
        """The value turned so that more is better."""
        if self.ideal is not None:
            return -abs(value - self.ideal)
        return value * {"higher": 1, "lower": -1, "neither": 0}[self.better]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LabelMetric(Metric):
    """A formula over the confusion matrix, bounded by the Bayesian bootstrap."""

    reads: str = "labels"
    moves_with_base_rate: bool = True
    # For the positive class: 1 if raising the threshold can only raise it, -1 only lower it.
    threshold_slope: Literal[-1, 0, 1] = 0
    # The same for one that only tends to, given scores that rank well.
    threshold_trend: Literal[-1, 0, 1] = 0
    # The two proportions, of different rows, that it is the ratio of.
    ratio_of: tuple[Formula, Formula] | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Proportion(LabelMetric):
    """A count over a count that includes it, which has binomial bounds."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NetBenefit(LabelMetric):
    """Probabilities are flagged from its `argument`, whichever threshold is in use."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CalibrationMetric(Metric):
    """A function of probabilities and their outcomes. Each subclass has its own evidence."""

    reads: str = "ranks"
    moves_with_base_rate: bool = True
    unit: Unit = "number"
    shown: Shown = Shown.RESTATED
    on_request: bool = True


class CalibrationGap(CalibrationMetric):
    pass


class CalibrationSlope(CalibrationMetric):
    pass


class CalibrationRatio(CalibrationMetric):
    pass


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Gap(Metric):
    """The largest difference in another metric between the subgroups of a column."""

    of: Metric
    column: str
    # The class, as it was typed.
    label: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RankMetric(Metric):
    """A function of the order of scores, bounded by each row's influence on it."""

    function: Callable[[Scored], Ranked]
    # Its value when every row has one score, given the classes' shares.
    chance: Callable[[Floats], float]
    # Whether it is a share of pairs in the right order, whose variance is DeLong's.
    of_pairs: bool = False
    # Its least value with some positives and negatives unscored, if not `of_pairs`.
    worst_case: Callable[[Ranks, int, float, float], float] | None = None
    reads: str = "ranks"
    moves_with_base_rate: bool = True
    unit: Unit = "number"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MeanMetric(Metric):
    """A formula over sums of rows (see `row_sum`), bounded by Student's t with skew."""

    # The top of its range with two classes, where that is lower than with more.
    two_class_top: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ProbabilityLoss(MeanMetric):
    """Its row sums are given `Probabilities`. With a finite range it has beta bounds."""

    reads: str = "losses"
    moves_with_base_rate: bool = True
    better: Direction = "lower"
    range: tuple[float, float] = (0.0, inf)
    unit: Unit = "number"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class QueryMean(MeanMetric):
    """The mean of a score from 0 to 1 for each query. Its row sum is given `Steps`."""

    reads: str = "by rank"
    unit: Unit = "number"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PassRate(MeanMetric):
    """The mean, over questions, of the chance that one of `argument` tries passes."""

    reads: str = "tries"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HitShare(Proportion):
    """The share of queries that have a relevant result by some rank."""

    reads: str = "first hits"
    moves_with_base_rate: bool = False


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RowMean(MeanMetric):
    """The mean of a score from 0 to 1 for each row's labels. Its row sum is given `SetSizes`."""

    reads: str = "by row"
    shown: Shown = Shown.ASIDE


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExactShare(Proportion):
    """The share of rows whose set of labels is exactly right."""

    reads: str = "exact"
    moves_with_base_rate: bool = False


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ErrorMetric(Metric):
    """What the metrics of predicted numbers share."""

    # Its value for always predicting the mean, where the truth's spread alone gives that.
    # Otherwise that is worked out from the rows, while all are kept.
    at_mean: Callable[[TruthSpread], float] | None = None
    reads: str = "errors"
    better: Direction = "lower"
    range: tuple[float, float] = (0.0, inf)
    unit: Unit = "data"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ErrorLoss(ErrorMetric, MeanMetric):
    """Its row sums are given `Residuals`."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ErrorQuantile(ErrorMetric):
    """The size of error that this `share` of the rows are within, with Woodruff's bounds."""

    share: float


class TruthSpread(NamedTuple):
    variance: float
    # How far the furthest actual value is from the mean.
    furthest: float
