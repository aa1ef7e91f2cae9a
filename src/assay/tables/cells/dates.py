"""Dates and times, written as text, as days since 1970."""

from __future__ import annotations

from datetime import datetime, timedelta

import numpy as np

from assay.base.arrays import Bools, Floats
from assay.base.lazy import pl

_YEAR_FIRST = r"^(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?:[T ]|$)"
_YEAR_LAST = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})(?:[T ]|$)"
SHORT_YEAR = r"^\d{1,2}[-/](?:\d{1,2}|[A-Za-z]{3})[-/]\d{2}(?: |$)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY_THEN_MONTH = rf"(?i)^(\d{{1,2}})[- ]{_MONTH},?[- ](\d{{4}})(?:,? |$)"
_MONTH_THEN_DAY = rf"(?i)^{_MONTH} (\d{{1,2}}),? (\d{{4}})(?:,? |$)"
_MONTH_NAMED = f"{_DAY_THEN_MONTH}|{_MONTH_THEN_DAY}"
_REORDERED = {"day first": "${3}-${2}-${1} ", "month first": "${3}-${1}-${2} "}
_DATE_FORMATS = (
    *("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", " %H:%M:%S%.f UTC"),
    *(" %I:%M:%S %p", " %I:%M %p"),
)


def date_orders(text: pl.Series) -> tuple[str | None, ...]:
    """The orders of day and month that `as_days` could read it in; none unless most is dates."""
    year_last = text.str.contains(_YEAR_LAST)
    unambiguous = text.str.contains(_YEAR_FIRST) | text.str.contains(_MONTH_NAMED)
    if 2 * (year_last | unambiguous).sum() <= text.count():
        return ()
    return tuple(_REORDERED) if year_last.any() else (None,)


def as_days(text: pl.Series, order: str | None) -> tuple[Floats, Bools]:
    """Days since 1970, in UTC where a zone is given, and the rows that hold no date."""
    spelled = text.str.replace(_YEAR_FIRST, "${1}-${2}-${3} ")
    if text.str.contains(_MONTH_NAMED).any():
        spelled = spelled.str.replace(_DAY_THEN_MONTH, _REORDERED["day first"])
        spelled = spelled.str.replace(_MONTH_THEN_DAY, _REORDERED["month first"])
        for number, month in enumerate(_MONTHS, 1):
            spelled = spelled.str.replace(f"(?i)-{month}-", f"-{number}-")
    if order is not None:
        spelled = spelled.str.replace(_YEAR_LAST, _REORDERED[order])
    spelled = spelled.str.strip_chars()
    days = np.full(len(text), np.nan)
    waiting = spelled.str.contains(r"^\d{4}-").fill_null(False).to_numpy().copy()
    for time in _DATE_FORMATS:
        if waiting.any():
            moments = spelled.filter(waiting).str.to_datetime(
                f"%Y-%m-%d{time}", time_unit="us", strict=False
            )
            days[waiting] = moments.dt.epoch("us").cast(pl.Float64).to_numpy() / 86_400e6
            waiting &= np.isnan(days)
    return days, np.isnan(days) & text.is_not_null().to_numpy()


def date_text(days: float) -> str:
    moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(days * 86_400_000))
    return moment.isoformat(" ").removesuffix(" 00:00:00")
