"""Rows that are copies of others, told by scores or numbers that chance would not repeat."""

from __future__ import annotations

import numpy as np

from assay.base.arrays import Bools, Floats, Hashes
from assay.base.hashing import mix
from assay.base.lazy import pl
from assay.streaming.marks import seen_before
from assay.summaries.rows import Rows
from assay.tables import CASE, MODEL

_FEWEST_COPIED = 30
_EVENLY_COPIED = 0.9
# Rows that come more often are a score with few levels, or a design that cycles.
_COPIES = (2, 3)
# Chance repeats no stretch of this many such rare rows.
_RUN = 16


def copied_rows(rows: Rows) -> Bools | None:
    """Each copy but the first, if there are any. Ids and clusters have doubts of their own."""
    if rows.ids is not None or rows.clusters is not None:
        return None
    outputs = [each for m in rows.models for each in (m.pred, *list(m.scores.values())[:1])]
    measured = [each for each in outputs if each is not None and each.dtype.kind == "f"]
    if not measured or not all(tie.is_time or tie.kind in (MODEL, CASE) for tie in rows.ties):
        return None
    if pl.Series(measured[0]).n_unique() > len(rows) - _RUN:
        return None
    keys = _keys(rows, measured)
    _, first, kind, copies = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    # Rows that coincide by chance do so unevenly. Copies in any order come in twos or threes.
    evenness = max(np.mean(copies == each) for each in _COPIES)
    if len(first) >= _FEWEST_COPIED and evenness >= _EVENLY_COPIED:
        return np.asarray(first[kind] != np.arange(len(rows)))
    in_runs = _in_repeated_runs(keys, np.isin(copies, _COPIES)[kind])
    return in_runs if in_runs.any() else None


def _keys(rows: Rows, measured: list[Floats]) -> Hashes:
    subgroups = [by.codes if by.numbers is None else by.numbers for by in rows.by]
    keys = np.zeros(len(rows), np.uint64)
    for column in (
        rows.truth,
        *measured,
        rows.weights,
        *subgroups,
        *(t.numbers for t in rows.ties if t.kind != CASE),
    ):
        if column is not None and column.ndim == 1:
            keys = mix(keys ^ column.astype(np.float64).view(np.uint64))
    return keys


def _in_repeated_runs(keys: Hashes, suspect: Bools) -> Bools:
    """Rows of a stretch that came before, either way round, as where two exports overlap."""
    before = np.concatenate([[0], np.cumsum(suspect)])
    starts = np.flatnonzero(before[_RUN:] - before[:-_RUN] == _RUN)
    forward, backward = np.zeros((2, len(starts)), np.uint64)
    for offset in range(_RUN):
        forward = mix(forward ^ keys[starts + offset])
        backward = mix(backward ^ keys[starts + _RUN - 1 - offset])
    again = starts[seen_before(np.minimum(forward, backward))]
    copied = np.zeros(len(keys), np.bool_)
    copied[again[:, None] + np.arange(_RUN)] = True
    return copied
