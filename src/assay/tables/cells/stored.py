"""Stored types that no rule for cells knows, as the text or the numbers that they stand for."""

from __future__ import annotations

import json
from typing import Any

from assay.base.lazy import pl

_UUID = r"^(.{8})(.{4})(.{4})(.{4})"
# For pandas' periods: how one step is written for Polars, and how a period is shown.
_PERIODS = {
    "Y": ("y", "%Y"),
    "A": ("y", "%Y"),
    "M": ("mo", "%Y-%m"),
    "D": ("d", "%Y-%m-%d"),
    "h": ("h", "%Y-%m-%d %H:%M"),
    "min": ("m", "%Y-%m-%d %H:%M"),
    "s": ("s", "%Y-%m-%d %H:%M:%S"),
}
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


def plain_columns(frame: pl.DataFrame) -> pl.DataFrame:
    if not any(map(_is_unusual, frame.dtypes)):
        return frame
    return pl.DataFrame([_plain(column).alias(column.name) for column in frame])


def _is_unusual(dtype: pl.DataType) -> bool:
    return dtype == pl.Binary or hasattr(dtype, "ext_name") or str(dtype).endswith("Int128")


def _plain(series: pl.Series) -> pl.Series:
    if not _is_unusual(series.dtype):
        return series
    if series.dtype == pl.Binary:
        return _from_bytes(series)
    if series.dtype.is_integer():
        narrow = series.cast(pl.Int64, strict=False)
        return narrow if narrow.null_count() == series.null_count() else series.cast(pl.String)
    # Only newer releases of Polars keep Arrow's extension types, and so come here.
    extended: Any = series
    stored, kind = extended.ext.storage(), extended.dtype.ext_name()
    if kind == "pandas.period":
        return _periods(stored, json.loads(extended.dtype.ext_metadata())["freq"])
    if kind == "pandas.interval":
        closed = json.loads(extended.dtype.ext_metadata())["closed"]
        opening = "[" if closed in ("left", "both") else "("
        closing = "]" if closed in ("right", "both") else ")"
        shown = pl.format(f"{opening}{{}}, {{}}{closing}", "left", "right")
        return stored.struct.unnest().select(shown).to_series()  # type: ignore[no-any-return]
    return _plain(stored)


def _from_bytes(series: pl.Series) -> pl.Series:
    """UUIDs as they are written, text as text, and any other bytes in hexadecimal."""
    digits = series.bin.encode("hex")
    if (digits.str.len_bytes() == 32).all() and not digits.str.contains("^(?:[2-7].)*$").all():
        return digits.str.replace(_UUID, "${1}-${2}-${3}-${4}-")
    try:
        return series.cast(pl.String)
    except pl.exceptions.PolarsError:
        return "0x" + digits


def _periods(counts: pl.Series, frequency: str) -> pl.Series:
    """As pandas shows them, from how many have passed since 1970."""
    unit, _, anchor = frequency.partition("-")
    count = pl.first()
    if unit == "Q":
        shown = pl.format("{}Q{}", count // 4 + 1970, count % 4 + 1)
    elif unit == "W":
        last = count * 7 - 4 + _WEEKDAYS.index(anchor)
        shown = pl.format("{}/{}", (last - 6).cast(pl.Date), last.cast(pl.Date))
    elif unit in _PERIODS:
        step, form = _PERIODS[unit]
        start = pl.datetime(1970, 1, 1).dt.offset_by(count.cast(pl.String) + step)
        shown = start.dt.to_string(form)
    else:
        shown = count
    return counts.to_frame().select(shown).to_series()
