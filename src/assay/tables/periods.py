"""A column of times, cut into periods whose names sort in the order of time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import numpy as np

from assay.base.arrays import Bools, Floats
from assay.base.errors import InputError
from assay.base.labels import Label, natural_order
from assay.base.lazy import pl
from assay.base.messages import Message
from assay.base.text import listing
from assay.tables.cells.dates import as_days, date_orders
from assay.tables.chunk import Chunk, Values

USUAL_PERIOD = "month"
_UNDER_A_MONTH = ("hour", "day", "week")
# How the times are written. Day and month in either order go by the names of `date_orders`.
_DATES, _DIGITS, _MONTHS, _UNIX, _OWN = "dates", "digits", "months", "unix", "own"
_ZONED = "zoned"
_OFFSET = r":\d\d(?:\.\d+)? ?[+-]\d\d(?::?\d\d)?$"
_YEAR_AND_MONTH = r"^(\d{4}[-/]\d{1,2})$"
_EIGHT_DIGITS = r"^((?:19|20)\d\d)(\d\d)(\d\d)$"
# The same with the hour, and perhaps minutes and seconds. No run of Unix times all fits it.
_WITH_HOUR = (
    r"^((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])T?([01]\d|2[0-3])(?:[0-5]\d){0,2}$"
)
# Names whose natural order is that of time, such as "week 3" and "2024-W09".
_ORDERED_NAME = r"^(?:\D*\d+|\d{4}\D{1,2}\d{1,2})$"
# Unix times from 1973 to 2096 have these sizes in seconds, and a thousand times them in each of
# the finer units, so that a time's size tells its unit.
_UNIX_SECONDS = (1e8, 4e9)
_FIRST_MONDAY = 4
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Periods:
    column: str
    # None where each value is a period as it stands.
    every: str | None
    # Batches need not agree on it.
    form: str = field(default=_DATES, compare=False)

    @property
    def note(self) -> str | None:
        if self.form == _OWN:
            return f"Each value of {self.column!r} is one period."
        if self.form == _MONTHS:
            return f"Read {self.column!r} as months."
        if self.form == _ZONED:
            return f"The times in {self.column!r} have a zone, so periods begin and end in UTC."
        return f"Read {self.column!r} as Unix time." if self.form == _UNIX else None

    def of(self, chunk: Chunk) -> Values:
        """Each row's period. A row with no time is `missing`."""
        if self.form == _OWN:
            return self._as_written(chunk)
        days = _days(chunk, self.column, self.form)
        unread = np.isnan(days) & chunk.frame[self.column].is_not_null().to_numpy()
        if unread.any() and (unread := unread & _is_filled(chunk, self.column)).any():
            place = chunk.place(self.column, int(unread.argmax()))
            raise InputError(
                f"{place} holds {listing([place.text])}, which is not a time written as the others "
                "are. Write it as they are, or all of them as in 2024-03-31 14:30."
            )
        # In whole microseconds, since a float may hold a full hour as just less.
        ticks = np.rint(days * 86_400e6) // (3600e6 if self.every == "hour" else 86_400e6)
        distinct, places = np.unique(ticks, return_inverse=True)
        names = [None if np.isnan(tick) else self._name(int(tick)) for tick in distinct]
        labels = {name: code for code, name in enumerate(dict.fromkeys(names))}
        codes = np.array([labels[name] for name in names], np.int64)[places]
        blank = np.isnan(days)
        return Values(self.column, tuple(labels), codes, None, None, blank if blank.any() else None)

    def _as_written(self, chunk: Chunk) -> Values:
        values = chunk.values(self.column)
        if values.codes is None or any(isinstance(label, float) for label in values.labels):
            raise _not_times(self.column, chunk)
        return Values(self.column, values.labels, values.codes, None, None, values.missing)

    def _name(self, tick: int) -> Label:
        if self.every == "hour":
            return (_EPOCH + timedelta(hours=tick)).isoformat(" ", "minutes")
        day: date = _EPOCH.date() + timedelta(tick)
        if self.every == "week":
            day -= timedelta((tick - _FIRST_MONDAY) % 7)
        if self.every == "quarter":
            return f"{day.year}-Q{(day.month + 2) // 3}"
        return day.isoformat()[: {"month": 7, "year": 4}.get(self.every or "")]


def periods_of(
    name: str, every: str | None, first_rows: Chunk, all_rows: Callable[[], Chunk]
) -> Periods:
    """The other rows are read only where the first cannot tell the day from the month."""
    forms = _forms(first_rows, name)
    if len(forms) > 1:
        forms = _forms(all_rows(), name)
    if len(forms) > 1:
        place = first_rows.place(name, int(_is_filled(first_rows, name).argmax()))
        raise InputError(
            f"{place} holds {place.text}, and no row shows whether the day or the month comes "
            "first. Write the dates with the year first, as in 2024-03-31."
        )
    if forms[0] == _MONTHS and every in _UNDER_A_MONTH:
        every = "month"
    return Periods(name, None if forms[0] == _OWN else every or USUAL_PERIOD, forms[0])


def moments(chunk: Chunk, name: str) -> Floats:
    """Numbers in the order of the rows' times. NaN for a blank."""
    periods = periods_of(name, None, chunk, lambda: chunk)
    if periods.form == _OWN and (numbers := chunk.values(name).numbers) is not None:
        return numbers
    values = periods.of(chunk)
    if periods.form != _OWN:
        return _days(chunk, name, periods.form)
    place = {label: float(at) for at, label in enumerate(natural_order(values.labels))}
    return np.array([np.nan if x is None else place[x] for x in values.labels])[values.codes]


def _forms(chunk: Chunk, name: str) -> list[str]:
    if (dtype := chunk.frame[name].dtype) in (pl.Date, pl.Datetime):
        return [_DATES if getattr(dtype, "time_zone", None) in (None, "UTC") else _ZONED]
    text = chunk.text(name).drop_nulls()
    if len(text) and any(text.str.contains(each).all() for each in (_EIGHT_DIGITS, _WITH_HOUR)):
        return [_DIGITS]
    if len(text) and text.str.contains(_YEAR_AND_MONTH).all():
        return [_MONTHS]
    numbers, other_text = chunk.readable_numbers(name)
    if other_text is None and len(text):
        return [_UNIX if np.nanmedian(numbers) >= _UNIX_SECONDS[0] else _OWN]
    if orders := date_orders(_with_day(text)):
        unread = {order: as_days(_with_day(text), order)[1].sum() for order in orders}
        best = [order for order in orders if unread[order] == min(unread.values())]
        return [order or (_ZONED if text.str.contains(_OFFSET).any() else _DATES) for order in best]
    stems = text.str.replace_all(r"\d+", "")
    if text.str.contains(_ORDERED_NAME).all() and stems.n_unique() == 1:
        return [_OWN]
    raise _not_times(name, chunk)


def _days(chunk: Chunk, name: str, form: str) -> Floats:
    cells = chunk.frame[name]
    if cells.dtype in (pl.Date, pl.Datetime):
        return np.asarray((cells.dt.epoch("us") / 86_400e6).to_numpy(), np.float64)
    if form != _UNIX:
        text = _with_day(chunk.text(name).str.replace(_EIGHT_DIGITS, "${1}-${2}-${3}"))
        if form == _DIGITS:
            # No period is shorter than an hour.
            text = text.str.replace(_WITH_HOUR, "${1}-${2}-${3} ${4}:00")
        return as_days(text, None if form in (_DATES, _DIGITS, _MONTHS, _ZONED) else form)[0]
    numbers, (least, most) = chunk.readable_numbers(name)[0], _UNIX_SECONDS
    with np.errstate(all="ignore"):
        seconds = numbers / 1000 ** np.floor(np.log10(numbers / least) / 3).clip(0, 3)
    return np.where((seconds >= least) & (seconds < most), seconds / 86_400, np.nan)


def _with_day(text: pl.Series) -> pl.Series:
    return text.str.replace(_YEAR_AND_MONTH, "${1}-01")


def _is_filled(chunk: Chunk, name: str) -> Bools:
    return chunk.text(name).is_not_null().to_numpy()


def _not_times(name: str, chunk: Chunk) -> InputError:
    seen = listing(chunk.text(name).drop_nulls().unique(maintain_order=True).head(3)) or "nothing"
    return InputError(
        f"{chunk.part_name}, column {name!r} holds {seen}. "
        + Message(
            "{--time} takes dates such as 2024-03-31 14:30, Unix times, or the periods' own "
            "numbers, such as 1, 2 and 3."
        )
    )
