"""Metrics of prediction intervals: a lower and an upper bound for each predicted number."""

from dataclasses import dataclass
from math import inf
from operator import attrgetter

from assay.base.messages import Message
from assay.catalogue.formula import n, row_sum, term
from assay.catalogue.metric import Direction, MeanMetric, Proportion, Shown, Unit

TOPIC = "Metrics of prediction intervals"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CoveredShare(Proportion):
    """A share of the rows, counted as if one within its bounds were a case caught."""

    reads: str = "covered"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BoundsLoss(MeanMetric):
    """Its row sums are given `Bounded`."""

    reads: str = "bounds"
    better: Direction = "lower"
    range: tuple[float, float] = (0.0, inf)
    unit: Unit = "data"
    undefined_when: str = "a bound is infinite"
    shown: Shown = Shown.MAIN | Shown.SUBGROUPS


width = row_sum("width", "total width", attrgetter("width"))
outside = row_sum("outside", "total distance outside the bounds", attrgetter("outside"))
level = term("level")

COVERAGE = CoveredShare(
    "coverage",
    "Coverage",
    answers="What share of the actual values lie within their bounds?",
    use_when="Each prediction comes with bounds, named with --lower and --upper. It should be "
    "near their --level. A value on a bound is within it.",
    formula=term("tp", "rows within their bounds") / n,
    shown=Shown.MAIN | Shown.SUBGROUPS,
    may_be_capped=True,
    aliases=("picp", "interval coverage"),
)
INTERVAL_WIDTH = BoundsLoss(
    "interval_width",
    "Interval width",
    answers="How far apart are the bounds, on average?",
    use_when="The coverage is right, and you want to know how much the bounds tell you.",
    formula=width / n,
    aliases=("mpiw", "sharpness"),
)
# Gneiting and Raftery (2007), equation 43.
INTERVAL_SCORE = BoundsLoss(
    "interval_score",
    "Interval score",
    answers="How wide are the bounds, with a penalty for how far values fall outside them?",
    use_when="You compare bounds of one --level. Neither widening nor narrowing them games it.",
    formula=(width + 2 * outside / (1 - level)) / n,
    needs=Message("{--level}, the share of values that the bounds are meant to hold"),
    aliases=("winkler score", "winkler"),
)
