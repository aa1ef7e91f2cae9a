"""Whether a lone score is that of one class, or the confidence in whichever was predicted."""

from __future__ import annotations

from enum import Enum, auto

from assay.base.labels import Label
from assay.tables.roles.decisions import Decisions
from assay.tables.roles.survey import ColumnFacts

FEW_ROWS = 20
PERCENT = 100.0
# A share may have been rounded to two decimals.
_ROUNDING = 0.0051
# In standard errors: a slope that is plain, and two slopes that are plain together.
_PLAINLY, _RISE_TOGETHER = 2.0, 4.0
_FEW_PREDICTED = 10


class ScoreKind(Enum):
    OF_A_CLASS = auto()
    CONFIDENCE = auto()
    # It looks like a confidence, but not so surely that it can be turned into a class's score.
    DOUBTFUL = auto()


def unit_of(score: ColumnFacts) -> float | None:
    """What certainty is on its scale: 1, or 100 for percentages. None if it is neither."""
    if score.low < 0 or score.high > PERCENT:
        return None
    return certainty(score.high)


def certainty(highest: float) -> float:
    """1, or 100 for percentages. A share that was summed in float32 may end just over 1."""
    return 1.0 if highest <= 1 + _ROUNDING else PERCENT


def stays_above_half(score: ColumnFacts) -> bool:
    unit = unit_of(score)
    return unit is not None and score.low >= unit * (0.5 - _ROUNDING)


def score_kind(score: ColumnFacts, decisions: Decisions, positive: Label | None) -> ScoreKind:
    """For two classes. `positive` is the class that a high score would point to, if known.

    A class's score falls as the other class gets likelier, so the predictions cut it in two. A
    confidence rises on both sides of the decision, and stays above the threshold on each.
    """
    sides, rises, unit = decisions.sides(), decisions.rises(), unit_of(score)
    if not 0 < len(sides) <= 2 or min(rises) < -_PLAINLY or list(sides) == [positive]:
        return ScoreKind.OF_A_CLASS
    rows, apart = sum(side.rows for side in sides.values()), decisions.lie_apart()
    if rows < FEW_ROWS or len(sides) == 1:
        if not stays_above_half(score) or (len(sides) == 1 and positive is None):
            return ScoreKind.OF_A_CLASS
        sure = rows >= FEW_ROWS and rises[0] > _PLAINLY
        return ScoreKind.CONFIDENCE if sure else ScoreKind.DOUBTFUL
    (_, low), (upper, high) = sides.items()
    # Under a threshold t, one class is predicted with at least t, and the other with 1 - t.
    floor = unit is not None and low.low + high.low >= unit * (1 - 2 * _ROUNDING)
    as_expected = positive in (None, upper)
    if apart:
        cut_at_half = unit is not None and low.high <= unit / 2 <= high.low
        if not floor or (cut_at_half and not stays_above_half(score)):
            return ScoreKind.OF_A_CLASS
        # A rare class is often predicted with less confidence than any of the other.
        if rises[0] > _PLAINLY or (stays_above_half(score) and not as_expected):
            return ScoreKind.CONFIDENCE
        many = min(low.rows, high.rows) >= _FEW_PREDICTED
        return (
            ScoreKind.OF_A_CLASS if as_expected and many and rises[0] <= 0 else ScoreKind.DOUBTFUL
        )
    # As far apart as the two halves of a bell, where a few predictions were overruled.
    nearly_cut = abs(high.mean - low.mean) > low.deviation + high.deviation
    if nearly_cut and as_expected and min(rises) < 0 and sum(rises) < _PLAINLY and not floor:
        return ScoreKind.OF_A_CLASS
    rising = sum(rises) > (_PLAINLY if nearly_cut and as_expected else 0)
    if floor and (rising or (stays_above_half(score) and min(rises) > -1)):
        return ScoreKind.CONFIDENCE
    mostly_above = unit and all(side.mean - side.deviation >= unit / 2 for side in (low, high))
    if floor or mostly_above or (min(rises) > 1 and sum(rises) > _RISE_TOGETHER):
        return ScoreKind.DOUBTFUL
    return ScoreKind.OF_A_CLASS


def rises_plainly(decisions: Decisions) -> bool:
    """Whether the score is higher where this column is right, as only its own confidence is."""
    rises = decisions.rises()
    return bool(rises) and sum(rises) / len(rises) ** 0.5 > _PLAINLY
