"""float32 at a threshold: 0.7 is stored as 0.69999999, yet reaches 0.7, as it does in NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from assay.base.arrays import Floats
from assay.base.lazy import pl
from assay.tables.chunk import Chunk
from assay.tables.request import Columns, Request

# A threshold that is given after the rows were read is foreseen if it has this few decimals.
_DECIMALS = 4
_EPSILON = float(np.finfo(np.float64).eps)


def at_thresholds(chunk: Chunk, columns: Columns, request: Request) -> Chunk:
    """With each float32 that stands for a threshold, or for the edge of a range, raised to it."""
    narrow = {column.name: column for column in chunk.frame if _is_float32(column.dtype)}
    if not narrow:
        return chunk
    threshold = [request.threshold] if isinstance(request.threshold, float) else []
    scores = {name for model in columns.models for name in model.scores}
    marks = {name: list(threshold) for name in scores | {model.pred for model in columns.models}}
    for name, edges in zip(columns.by, request.edges.values(), strict=False):
        marks.setdefault(name, []).extend(edges if isinstance(edges, tuple) else ())
    later = bool(request.kept or request.save_summary)
    raised = [
        _raised(column, marks[name], later and name in scores, threshold if name in scores else [])
        for name, column in narrow.items()
        if marks.get(name) or (later and name in scores)
    ]
    return replace(chunk, frame=chunk.frame.with_columns(raised))


def complement(probabilities: Floats) -> Floats:
    """1 minus each. In floats 1 - 0.9 falls short of a threshold of 0.1, and is raised to it.

    >>> complement(np.array([0.9])).tolist()
    [0.1]
    """
    rest = 1 - probabilities
    short = rest.round(_DECIMALS)
    return np.where((short > rest) & (short - rest < _EPSILON) & (short < 1), short, rest)


def _is_float32(dtype: pl.DataType) -> bool:
    return pl.Float32 in (dtype, getattr(dtype, "inner", None))


def _raised_lists(
    series: pl.Series, marks: Sequence[float], round_ones: bool, thresholds: Sequence[float]
) -> pl.Series:
    lists = series.cast(pl.List(pl.Float32))
    lengths = lists.list.len().drop_nulls()
    # Lists of several lengths are refused later.
    if lengths.n_unique() != 1 or not lengths[0]:
        return series
    raised = _raised(lists.drop_nulls().explode(), marks, round_ones, thresholds).reshape(
        (-1, lengths[0])
    )
    places = lists.is_not_null().cum_sum().cast(pl.Int64) - 1
    return raised.gather(places.set(lists.is_null(), None))


def _raised(
    series: pl.Series, marks: Sequence[float], round_ones: bool, thresholds: Sequence[float]
) -> pl.Series:
    """Never lowered at a threshold, which may be one of the scores, just as it is stored."""
    if series.dtype != pl.Float32:
        return _raised_lists(series, marks, round_ones, thresholds)
    stored = series.to_numpy()
    numbers = stored.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        typed: list[Any] = [*map(np.float64, marks)]
        for mark in [*typed, numbers.round(_DECIMALS)] if round_ones else typed:
            np.maximum(numbers, mark, out=numbers, where=stored == mark.astype(np.float32))
        # The score may be the other class's, and is then taken from 1.
        for mark in (np.float64(1 - each) for each in thresholds):
            np.minimum(numbers, mark, out=numbers, where=stored == mark.astype(np.float32))
    return pl.Series(series.name, numbers, nan_to_null=True)
