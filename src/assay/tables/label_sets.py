"""A set of labels for each row, kept sparse so that memory is linear in the labels given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from assay.base.arrays import Bools, Ints
from assay.base.labels import Label
from assay.base.threads import run_on_threads

# Up to this many cells for each entry, a table of them all is quicker than sorting.
_CELLS_AN_ENTRY = 256
_BLOCK_CELLS = 1 << 18
Answer = TypeVar("Answer")


@dataclass(frozen=True, eq=False)
class LabelSets:
    """Each row has its `sizes` of the `codes`, which index `labels`. None is in a row twice."""

    labels: tuple[Label, ...]
    sizes: Ints
    codes: Ints

    @classmethod
    def of_matrix(cls, labels: tuple[Label, ...], matrix: NDArray[Any]) -> LabelSets:
        """From a column for each label, which a row has where that is 1."""
        width = len(labels)

        def of_block(rows: slice) -> LabelSets:
            cells = np.flatnonzero(block := matrix[rows] == 1)
            owners = cells // width
            codes = (cells - owners * width).astype(np.int32)
            return cls(labels, np.bincount(owners, minlength=len(block)), codes)

        return cls.joined(in_blocks(of_block, len(matrix), width))

    @classmethod
    def of_entries(
        cls, labels: tuple[Label, ...], rows: int, owners: Ints, codes: Ints
    ) -> LabelSets:
        """From the row and the code of each entry, which may come more than once."""
        width = max(len(labels), 1)
        cells = owners * width + codes
        if (cells[1:] <= cells[:-1]).any():
            cells.sort()
            owners, codes = np.divmod(cells[np.diff(cells, prepend=-1) > 0], width)
        return cls(labels, np.bincount(owners, minlength=rows), codes.astype(np.int32))

    @classmethod
    def joined(cls, parts: Sequence[LabelSets]) -> LabelSets:
        if len(parts) == 1:
            return parts[0]
        labels = tuple(dict.fromkeys(label for part in parts for label in part.labels))
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(labels, sizes, np.concatenate([part.under(labels).codes for part in parts]))

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def owners(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def starts(self) -> Ints:
        """Where each row's entries begin, and where the last one's end."""
        starts = np.zeros(len(self) + 1, np.int64)
        np.cumsum(self.sizes, out=starts[1:])
        return starts

    def of_rows(self, rows: slice) -> LabelSets:
        first, last, _ = rows.indices(len(self))
        return LabelSets(
            self.labels, self.sizes[rows], self.codes[self.starts[first] : self.starts[last]]
        )

    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.labels))

    def under(self, labels: tuple[Label, ...]) -> LabelSets:
        """With codes that index these labels, which include every one that a row has."""
        if labels == self.labels:
            return self
        place = {label: code for code, label in enumerate(labels)}
        codes = np.array([place.get(label, -1) for label in self.labels], np.int32)
        return LabelSets(labels, self.sizes, codes[self.codes])

    def take(self, index: Ints) -> LabelSets:
        sizes = self.sizes[index]
        shift = self.starts[1:][index] - np.cumsum(sizes)
        entries = np.repeat(shift, sizes) + np.arange(sizes.sum())
        return LabelSets(self.labels, sizes, self.codes[entries])

    def matrix(self) -> Bools:
        cells = np.zeros((len(self), len(self.labels)), np.bool_)
        cells[self.owners, self.codes] = True
        return cells

    def of_row(self, row: int) -> list[Label]:
        return [self.labels[code] for code in np.sort(self.take(np.array([row])).codes).tolist()]


class Matches(NamedTuple):
    # For each true entry, whether it was predicted, and for each predicted one, whether it is true.
    found: Bools
    right: Bools
    # How many labels of each row are both.
    hits: Ints


@dataclass(frozen=True, eq=False)
class SetPair:
    """Each row's true labels, and those of one model, unless it only scores them."""

    truth: LabelSets
    pred: LabelSets | None = None
    # Where the predicted labels were made from scores: the least score that counted.
    threshold: float | None = None

    @classmethod
    def joined(cls, parts: Sequence[SetPair]) -> SetPair:
        said = [part.pred for part in parts if part.pred is not None]
        pred = LabelSets.joined(said) if len(said) == len(parts) else None
        return cls(LabelSets.joined([part.truth for part in parts]), pred, parts[0].threshold)

    def take(self, index: Ints) -> SetPair:
        pred = None if self.pred is None else self.pred.take(index)
        return SetPair(self.truth.take(index), pred, self.threshold)

    def under(self, labels: tuple[Label, ...]) -> SetPair:
        truth, pred = self.truth.under(labels), self.pred
        pred = None if pred is None else pred.under(labels)
        same = truth is self.truth and pred is self.pred
        return self if same else SetPair(truth, pred, self.threshold)

    @cached_property
    def matches(self) -> Matches:
        """The two are `under` the same labels."""
        truth, pred, width = self.truth, self.pred, len(self.truth.labels)
        assert pred is not None
        if len(truth) * width > _CELLS_AN_ENTRY * (len(truth.codes) + len(pred.codes)):
            return _matches(truth, pred, by_table=False)
        blocks = in_blocks(
            lambda rows: _matches(truth.of_rows(rows), pred.of_rows(rows)), len(truth), width
        )
        return Matches(*map(np.concatenate, zip(*blocks, strict=True)))


def in_blocks(work: Callable[[slice], Answer], rows: int, width: int) -> list[Answer]:
    """On stretches of rows whose table of labels stays in the processor's cache."""
    step = max(_BLOCK_CELLS // max(width, 1), 1)
    return run_on_threads(work, [slice(at, at + step) for at in range(0, max(rows, 1), step)])


def _matches(truth: LabelSets, pred: LabelSets, by_table: bool = True) -> Matches:
    width = len(truth.labels)
    true, said = (each.owners * width + each.codes for each in (truth, pred))
    if by_table:
        table = np.zeros(len(truth) * width, np.bool_)
        table[true] = True
        right = table[said]
        table[said] = False
        found = ~table[true]
    else:
        found, right = np.zeros(len(true), np.bool_), np.zeros(len(said), np.bool_)
        _, ours, theirs = np.intersect1d(true, said, assume_unique=True, return_indices=True)
        found[ours] = right[theirs] = True
    return Matches(found, right, np.bincount(truth.owners.compress(found), minlength=len(truth)))
