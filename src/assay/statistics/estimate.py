"""A value with what is known of its uncertainty."""

from __future__ import annotations

from dataclasses import astuple, dataclass, field
from typing import Any

from assay.base.numbers import plain
from assay.base.records import OPTIONAL


@dataclass(frozen=True, repr=False, eq=False)
class Estimate:
    """A metric's value and interval, or the reason that it has none.

    >>> import assay
    >>> recall = assay.from_counts(tp=80, fn=10, fp=5, tn=105)["recall"]
    >>> round(recall.value, 4), round(recall.low, 4), round(recall.high, 4), recall.method
    (0.8889, 0.8074, 0.9385, 'wilson')
    >>> f"{recall:.1%}"
    '88.9%'

    It compares as its value does, and an undefined one as NaN does. That is no verdict, since it
    ignores the interval.

    >>> recall, recall > 0.8, recall.low > 0.85
    (0.8889 (0.8074 to 0.9385), True, False)
    """

    value: float | None
    # None where there is no interval, or where the data puts no limit on that side.
    low: float | None = None
    high: float | None = None
    method: str | None = None
    undefined: str | None = None
    # Where the method has one, such as DeLong's.
    standard_error: float | None = field(default=None, metadata=OPTIONAL)
    # Set when the value was read from binned data: it is within this much of the exact one.
    error_bound: float | None = field(default=None, metadata=OPTIONAL)

    def __format__(self, spec: str) -> str:
        """With a format such as ".1%", the value alone."""
        if not spec:
            return repr(self)
        return "undefined" if self.value is None else format(self.value, spec)

    def __float__(self) -> float:
        return float("nan") if self.value is None else self.value

    def __repr__(self) -> str:
        if self.value is None:
            return f"undefined ({self.undefined})" if self.undefined else "undefined"
        # As many digits as it takes to tell the three numbers apart.
        known = {each for each in (self.value, self.low, self.high) if each is not None}
        apart = (d for d in range(4, 17) if len({plain(each, d) for each in known}) == len(known))
        digits = next(apart, 17)
        value, low, high = (
            "" if each is None else plain(each, digits)
            for each in (self.value, self.low, self.high)
        )
        if low and high:
            return f"{value} ({low} to {high})"
        if low or high:
            return f"{value} ({low or high} or {'more' if low else 'less'})"
        return value

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def __eq__(self, other: Any) -> Any:
        return (
            astuple(self) == astuple(other) if isinstance(other, Estimate) else float(self) == other
        )

    def __hash__(self) -> int:
        return hash(self.value)

    def __lt__(self, other: Estimate | float) -> bool:
        return float(self) < _number(other)

    def __le__(self, other: Estimate | float) -> bool:
        return float(self) <= _number(other)

    def __gt__(self, other: Estimate | float) -> bool:
        return float(self) > _number(other)

    def __ge__(self, other: Estimate | float) -> bool:
        return float(self) >= _number(other)


def _number(other: Estimate | float) -> float:
    return float(other) if isinstance(other, Estimate) else other
