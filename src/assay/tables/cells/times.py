"""Instants and durations, which are the same whatever their unit and whoever wrote them."""

from __future__ import annotations

import re

from assay.base.lazy import pl

INSTANT = r"^(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:\.\d+)?(?: ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?$"
# Each keeps its two groups, with the given text between them.
_SHORTENINGS = (
    (r"(\d)T(\d)", " "),
    (r"(\d) ?(?:Z|UTC|\+00(?::?00)?)()$", ""),
    (r"(\.\d*[1-9])0+(\D|$)", ""),
    (r"(\d)\.0+(\D|$)", ""),
    (r"(\d) ([+-])", ""),
    (r"(:.*[+-]\d\d)(\d\d)$", ":"),
    (r"(:.*[+-]\d\d)()$", ":00"),
    (r"(\d) 00:00:00()$", ""),
)
_ZONED = r"^\d{4}-.* .*[+-]\d\d:\d\d$"
# As pandas writes one in a CSV, and as ISO 8601 has it, which JSON gets.
_PANDAS_DURATION = r"^(?<d>-?\d+) days?(?:,? \+?(?<h>\d+):(?<m>\d\d):(?<s>\d\d(?:\.\d+)?))?$"
_ISO_DURATION = r"^-?P(?:(?<d>-?\d+)D)?(?:T(?:(?<h>\d+)H)?(?:(?<m>\d+)M)?(?:(?<s>[\d.]+)S)?)?$"
# A bare "3 days" or "P1D" may be a class, so only a spelling with seconds shows a duration.
_WITH_SECONDS = r"^(?:-?\d+ days?,? \+?\d+:\d\d:\d\d|-?P(?:-?\d+D)?T[\dHM.]+S$)"
_FIRST_ROWS = 200


def shortest_instant(text: str) -> str:
    """One spelling for an instant or a time of day, in the zone that it was given in.

    >>> shortest_instant("2024-03-01T10:30:00.500000Z"), shortest_instant("2024-03-01 00:00:00.0")
    ('2024-03-01 10:30:00.5', '2024-03-01')
    """
    for pattern, between in _SHORTENINGS:
        text = re.sub(pattern, rf"\g<1>{between}\g<2>", text, count=1)
    return text


def instant_keys(text: pl.Series) -> pl.Series:
    """With each instant in its shortest spelling, in UTC if it has a zone."""
    is_instant = text.str.contains(INSTANT)
    if not is_instant.any():
        return text
    spellings = text.filter(is_instant).unique()
    keys = _shortest(spellings)
    if (zoned := keys.str.contains(_ZONED)).any():
        utc = keys.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%:z", time_unit="us", strict=False)
        keys = _shortest(utc.cast(pl.String)).zip_with(zoned & utc.is_not_null(), keys)
    return text.replace(spellings, keys)


def _shortest(text: pl.Series) -> pl.Series:
    for pattern, between in _SHORTENINGS:
        text = text.str.replace(pattern, f"${{1}}{between}${{2}}")
    return text


def in_seconds(series: pl.Series) -> pl.Series | None:
    """A column of durations, stored or written, as seconds; None for any other column.

    >>> in_seconds(pl.Series(["0 days 00:01:30.5", "-PT2S", "-1 days +23:00:00"])).to_list()
    [90.5, -2.0, -3600.0]
    """
    if isinstance(series.dtype, pl.Duration):
        ticks = {"ms": 1e3, "us": 1e6, "ns": 1e9}[series.dtype.time_unit]
        # NumPy divides exactly, where Polars multiplies by the inverse.
        return pl.Series(series.name, series.to_physical().to_numpy() / ticks, nan_to_null=True)
    if series.dtype != pl.String or not series.head(_FIRST_ROWS).str.contains(_WITH_SECONDS).any():
        return None
    text = series.str.strip_chars()
    seconds = _seconds(text, _PANDAS_DURATION).fill_null(_seconds(text, _ISO_DURATION))
    seconds = (-seconds).zip_with(text.str.starts_with("-P").fill_null(False), seconds)
    if seconds.null_count() == series.null_count():
        return seconds.alias(series.name)
    # The other cells stay, to be read as blanks or refused as slips.
    return seconds.cast(pl.String).fill_null(series).alias(series.name)


def _seconds(text: pl.Series, pattern: str) -> pl.Series:
    parts = text.str.extract_groups(pattern).struct.unnest().cast(pl.Float64, strict=False)
    days, hours, minutes, seconds = (pl.col(unit).fill_null(0) for unit in "dhms")
    total = (((days * 24 + hours) * 60 + minutes) * 60 + seconds).round(9)
    return parts.select(pl.when(pl.any_horizontal(pl.all().is_not_null())).then(total)).to_series()
