"""Marks on each file or batch, by which rows that were taken in twice are known."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from math import lgamma, log
from secrets import randbits
from typing import NamedTuple

import numpy as np

from assay.base.arrays import Bools, Floats, Hashes, Ints
from assay.base.hashing import mix
from assay.tables import Batch, LabelSets, Values

# Columns of the marks, which have a row for each part. Parts share a READING if one is a copy of
# the other, and a CONTENT if they were read apart and hold the same rows. 0 is no mark.
READING, CONTENT = 0, 1
NO_MARKS: Hashes = np.zeros((0, 2), np.uint64)
# Files with fewer rows are often the same by chance.
FEW_ROWS = 20
_HEAD_ROWS, _HEAD_TIES = 1024, 16
# Rows this hard to guess recur by chance in no run of any likely length.
_TELLING = 40 * log(2)


class Head(NamedTuple):
    """Of a part's first rows: how many, and their hash if they are too varied to recur."""

    part: int
    rows: int
    content: int


def heads_of(batch: Batch) -> tuple[Head, ...]:
    count = int(np.searchsorted(batch.row_numbers, _HEAD_ROWS, side="right"))
    if not count:
        return ()
    outputs = (column for each in batch.outputs for column in (each.pred, *each.scores.values()))
    # Beside a prediction they tell no more, and summaries saved without them must be known too.
    alone = (each.further for each in batch.outputs if each.pred is None and not each.scores)
    further = (column for each in (batch.further, *alone) for column in each.values())
    sets = (
        side for each in batch.outputs if each.sets for side in (each.sets.truth, each.sets.pred)
    )
    rows = np.zeros(count, np.uint64)
    for column in (batch.truth, *outputs, *further, *sets, batch.weights):
        if (bits := _bits(column, count)) is not None:
            rows = mix(rows ^ bits)
    changes, distinct = np.count_nonzero(rows[1:] != rows[:-1]), len(np.unique(rows))
    # The ways to place so many changes, and to order so many values.
    ways = lgamma(count) - lgamma(changes + 1) - lgamma(count - changes) + lgamma(distinct + 1)
    if ways < _TELLING:
        return (Head(batch.part, count, 0),)
    if batch.clusters is not None:
        rows ^= batch.clusters[:count]
    first = np.flatnonzero(batch.row_numbers[:count] <= _HEAD_TIES)
    for tie in batch.ties:
        rows[first] = mix(rows[first] ^ np.nan_to_num(tie.take(first).numbers).view(np.uint64))
    return (Head(batch.part, count, int(mix(rows ^ mix(batch.row_numbers[:count])).sum())),)


def marks_of(heads: Sequence[Head], parts: int, originals: Sequence[int]) -> Hashes:
    """For one reading. `originals` are the places of the files that its files are copies of."""
    places, rows, content = np.arange(parts), np.zeros(parts), np.zeros(parts, np.uint64)
    for head in heads:
        rows[head.part] += head.rows
        content[head.part] ^= np.uint64(head.content)
    if len(originals) == parts:
        places = np.where((rows >= FEW_ROWS) | (content != 0), originals, places)
    return np.stack([mix(places, salt=randbits(63)) * (rows > 0), content], axis=1)


def with_checksum(marks: Hashes, rows: int, sha256: str | None) -> Hashes:
    """A lone file whose rows are too plain to tell it by is told by its bytes."""
    if sha256 is None or len(marks) != 1 or marks[0, CONTENT] or rows < FEW_ROWS:
        return marks
    return np.array([[marks[0, READING], int(sha256[:16], 16)]], np.uint64)


def seen_before(marks: Hashes) -> Bools:
    """The parts whose mark an earlier one has."""
    again = marks != 0
    again[np.unique(marks, return_index=True)[1]] = False
    return np.asarray(again)


def _bits(column: Values | LabelSets | Floats | None, count: int) -> Hashes | None:
    if isinstance(column, LabelSets):
        sizes, sums = column.sizes[:count], np.zeros(count, np.uint64)
        codes = column.codes[: sizes.sum()]
        np.add.at(sums, np.repeat(np.arange(count), sizes), _label_hashes(column.labels, codes))
        return sums
    numbers = column.numbers if isinstance(column, Values) else column
    if numbers is not None:
        bits = np.add(numbers[:count], 0.0, dtype=np.float64).view(np.uint64)
        if bits.ndim == 1:
            return bits
        return np.asarray(mix(bits ^ mix(np.arange(bits.shape[1]))).sum(axis=1))
    if not isinstance(column, Values) or column.codes is None:
        return None
    return _label_hashes(column.labels, column.codes[:count])


def _label_hashes(labels: Sequence[object], of_rows: Ints) -> Hashes:
    codes, index = np.unique(of_rows, return_inverse=True)
    names = (str(labels[code]).encode(errors="replace") for code in codes.tolist())
    digests = b"".join(hashlib.blake2b(name, digest_size=8).digest() for name in names)
    return np.frombuffer(digests, "<u8")[index]
