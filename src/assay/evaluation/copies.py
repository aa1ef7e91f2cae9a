"""Rows that are copies of others, told by scores or numbers that chance would not repeat."""

from __future__ import annotations

import numpy as np

from assay.base.arrays import Bools, Floats, Hashes
from assay.base.hashing import mix
from assay.base.lazy import pl
from assay.streaming.marks import seen_before
from assay.summaries.rows import Rows
from assay.tables import MODEL

# A row is rare if it is at most one in this many.
_FEWEST_KINDS = 30
_EVENLY_COPIED = 0.9
# Chance repeats no stretch of this many rare rows. It is a power of two.
_RUN = 16
# Scores that move by fewer sizes of step than this are a grid or a design, which may well cycle.
_FEWEST_STEPS, _GLANCE = 20, 1000


def copied_rows(rows: Rows) -> Bools | None:
    """Each copy but the first, if there are any."""
    outputs = [each for m in rows.models for each in (m.pred, *list(m.scores.values())[:1])]
    measured = [each for each in outputs if each is not None and each.dtype.kind == "f"]
    if not rows.labels:
        measured = measured or [x for m in rows.models for x in m.further.values() if x.ndim == 1]
    if not measured or pl.Series(scores := measured[0]).n_unique() > len(rows) - _RUN:
        return None
    keys = _keys(rows, measured)
    _, first, kind, copies = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) < _FEWEST_KINDS or _is_grid(scores[np.sort(first)[:_GLANCE]]):
        return None
    # Rows that coincide by chance do so unevenly. Whole copies, in any order, come equally often.
    if np.bincount(copies)[2:].max(initial=0) >= _EVENLY_COPIED * len(first):
        return np.asarray(first[kind] != np.arange(len(rows)))
    suspect = ((copies > 1) & (copies * _FEWEST_KINDS <= len(rows)))[kind]
    # Sorting puts equal scores side by side.
    suspect[1:] &= scores[1:] != scores[:-1]
    in_runs = _in_repeated_runs(keys, suspect)
    return in_runs if in_runs.any() else None


def _keys(rows: Rows, measured: list[Floats]) -> Hashes:
    """Ids are left out, since a copy often gets new ones."""
    subgroups = [by.codes if by.numbers is None else by.numbers for by in rows.by]
    apart = [tie.numbers for tie in rows.ties if tie.is_time or tie.kind == MODEL]
    keys = np.zeros(len(rows), np.uint64)
    for column in (rows.truth, *measured, rows.weights, *subgroups, *apart):
        if column is not None and column.ndim == 1:
            keys = mix(keys ^ column.astype(np.float64).view(np.uint64))
    return keys


def _is_grid(scores: Floats) -> bool:
    scores = scores[np.isfinite(scores)]
    steps = np.abs(np.diff(scores / (np.abs(scores).max(initial=0) or 1.0)))
    return len(np.unique(steps.round(9))) < _FEWEST_STEPS


def _in_repeated_runs(keys: Hashes, suspect: Bools) -> Bools:
    """Rows of a stretch that came before, either way round, as where two exports overlap."""
    forward, backward, width = keys, keys, 1
    while width < _RUN:
        forward = mix(3 * forward[:-width] + forward[width:])
        backward = mix(3 * backward[width:] + backward[:-width])
        suspect, width = suspect[:-width] & suspect[width:], 2 * width
    starts = np.flatnonzero(suspect)
    again = starts[seen_before(np.minimum(forward, backward)[starts])]
    copied = np.zeros(len(keys), np.bool_)
    for offset in range(_RUN):
        copied[again + offset] = True
    return copied
