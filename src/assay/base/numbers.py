"""Numbers as a reader should see them: no more digits than are known, and none that mislead."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Protocol

from assay.base.text import label_text

UNDEFINED = "undefined"
# Wide enough for any float64 at any place.
_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)
# Closer than this to a landmark is the rounding of floats, not a difference.
_DUST = 1e-13


class Interval(Protocol):
    @property
    def value(self) -> float | None: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


@dataclass(frozen=True)
class Notation:
    """How one quantity is written.

    No value is rounded onto or across a landmark, such as perfection or a requirement's target.

    >>> SHARE.number(0.8889), SHARE.number(0.99996)
    ('88.9%', '99.996%')
    """

    percent: bool = False
    landmarks: tuple[float, ...] = ()
    # A difference: it has a sign, and one between percentages is in points.
    signed: bool = False
    # A total that a reader can add up keeps every whole digit.
    total: bool = False

    def difference(self, *targets: float) -> Notation:
        return replace(self, landmarks=(0.0, *targets), signed=True)

    def number(self, value: float | None, like: Interval | None = None) -> str:
        """A number, to the digits that the interval of `like` supports."""
        if value is None or math.isnan(value):
            return UNDEFINED
        return self.digits(value, _margin(like)) + self.unit

    def exact(self, value: float) -> str:
        """A number that the user chose, such as a target."""
        return f"{self._scaled(value).normalize():{self._sign(value)},f}{self.unit}"

    def value(self, estimate: Interval) -> str:
        return self.number(estimate.value, estimate)

    def interval(self, estimate: Interval, units: bool = True) -> str:
        unit = self.unit if units else ""
        low, high = (
            "" if end is None or not math.isfinite(end) else self.digits(end, _margin(estimate))
            for end in (estimate.low, estimate.high)
        )
        if low and high:
            return f"{low}{'' if self.signed else unit} to {high}{unit}"
        if low:
            return f"{low}{unit} or more"
        return f"{high}{unit} or less" if high else ""

    @property
    def unit(self) -> str:
        return (" points" if self.signed else "%") if self.percent else ""

    def _scaled(self, value: float) -> Decimal:
        return Decimal(repr(float(value))).scaleb(2 if self.percent else 0)

    def _sign(self, value: float | Decimal) -> str:
        return "+" if self.signed and value else ""

    def digits(self, value: float, margin: float | None) -> str:
        """A number that is known to within `margin`, with no unit."""
        if math.isinf(value):
            return "infinite" if value > 0 else "-infinite"
        places = self._places(value, margin)
        places = max(places, 0) if self.total else places
        while self._misleads(value, shown := _rounded(self._scaled(value), places)):
            places += 1
        if not value or (self.percent and shown == 100):
            shown = _rounded(shown, 0)
        return _written(shown, self._sign(shown))

    def _misleads(self, value: float, shown: Decimal) -> bool:
        return any(
            shown.compare(self._scaled(mark)) != (1 if value > mark else -1)
            for mark in self.landmarks
            if abs(value - mark) > _DUST * max(1.0, abs(mark))
        )

    def _places(self, value: float, margin: float | None) -> int:
        """The place of the second digit of the interval's half-width."""
        if self.percent:
            if margin is None:
                return 1
            # Percentages keep to one decimal over a wide band, so that a column of them lines up.
            return 0 if margin >= 0.15 else max(1, -_magnitude(50 * margin))
        if margin is None:
            return 0 if float(value).is_integer() and abs(value) < 1e15 else _three_digits(value)
        # A huge interval still leaves the value two digits of its own.
        return max(1 - _magnitude(margin), min(1, 1 - _magnitude(value)) if value else -400)


SHARE = Notation(percent=True, landmarks=(0.0, 1.0))


def count(value: float) -> str:
    """A number of rows, or a sum of weights."""
    return f"{value:,.0f}" if float(value).is_integer() else plain(value, 4)


def counted(value: float, noun: str) -> str:
    return f"{count(value)} {noun if value == 1 else plural(noun)}"


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith("s") else "s")


def plain(value: float, digits: int = 6) -> str:
    """A number from the data, with every whole digit and no trailing zeros.

    >>> plain(1234567.8), plain(0.1 + 0.2), plain(1.84391, 3)
    ('1,234,568', '0.3', '1.84')
    """
    if not math.isfinite(value):
        return Notation().number(value)
    places = digits - 1 - _magnitude(value)
    shown = _rounded(Decimal(repr(float(value))), places if abs(value) >= 1e15 else max(0, places))
    return _written(shown.normalize())


def at_most(bound: float) -> str:
    """A bound in two digits, raised a little so that what is printed is still a bound."""
    return plain(bound * 1.05, 2)


def alike(values: Sequence[float], detail: float) -> list[str]:
    """Numbers with as many decimals each as show three digits of `detail`, unless all are whole.

    >>> alike([1.5, -0.777739], 1.577), alike([50.0, 48.0], 2)
    (['1.50', '-0.78'], ['50', '48'])
    """
    if not 1e-6 < detail < 1e12 or max(map(abs, values)) >= 1e15:
        return [plain(value) for value in values]
    places = 0 if all(value.is_integer() for value in values) else _three_digits(detail)
    return [f"{_rounded(Decimal(repr(value)), places):z,f}" for value in map(float, values)]


def cell_text(value: object) -> str:
    """A value from the user's table. Whole numbers may be years or codes, so get no commas."""
    if not isinstance(value, float):
        return label_text(value)
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else plain(value)


def threshold_text(value: float) -> str:
    """Every digit, so that typing it back flags the same rows."""
    return repr(float(value)).removesuffix(".0")


def p_value_text(value: float | None, confidence: float) -> str:
    if value is None:
        return UNDEFINED
    if value < 0.001:
        return "<0.001"
    return Notation(landmarks=(round(1 - confidence, 12), 1.0)).digits(value, margin=value)


def p_equals(value: float, confidence: float) -> str:
    """A p-value as a sentence has it."""
    text = p_value_text(value, confidence)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def _margin(estimate: Interval | None) -> float | None:
    if estimate is None or estimate.value is None:
        return None
    sides = [abs(end - estimate.value) for end in (estimate.low, estimate.high) if end is not None]
    sides = [side for side in sides if math.isfinite(side)]
    margin = sum(side / len(sides) for side in sides)
    return margin if margin > _DUST * abs(estimate.value) else None


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value else 0


def _three_digits(value: float) -> int:
    places = 2 - _magnitude(value)
    return places if abs(value) >= 1e15 else max(0, places)


def _rounded(value: Decimal, places: int) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-places), context=_EXACT)


def _written(value: Decimal, sign: str = "") -> str:
    if not value:
        return f"{abs(value):f}" if value.adjusted() > -7 else "0"
    return f"{value:{sign},f}" if -7 < value.adjusted() < 15 else f"{value:{sign}e}"
