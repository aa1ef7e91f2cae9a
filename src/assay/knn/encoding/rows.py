"""A table as k-NN holds it: one matrix of raw values, and what its columns mean."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.base.labels import Label
from assay.knn.results import CellValue, FeatureKind, LeftOutColumn, TargetType
from assay.tables import date_text
from assay.tasks.registry import task_for_classes
from assay.tasks.regression import REGRESSION
from assay.tasks.task import Task

UNSEEN = -1

_NARROW_TYPES = ("u1", "i1", "u2", "i2", "f4", "i4")
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Feature:
    name: str
    kind: FeatureKind
    categories: tuple[CellValue, ...] = ()
    # A constant column is held, so that pictures stay whole, but takes no part in distances.
    used: bool = True
    # "day first" or "month first", for dates that the training rows wrote with the year last.
    date_order: str | None = None
    # The column of vectors that this is one coordinate of.
    vector: str | None = None

    @property
    def blank(self) -> float:
        """The stored value of a blank."""
        if self.kind != "category":
            return np.nan
        return self.categories.index(None) if None in self.categories else UNSEEN

    def cell(self, value: float) -> CellValue:
        """A stored value as the user's table had it."""
        if self.kind == "category":
            return None if value == UNSEEN else self.categories[int(value)]
        if value != value:
            return None
        if self.kind == "date":
            return date_text(value)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value


@dataclass(frozen=True)
class Schema:
    columns: tuple[Feature, ...]
    target: str | None = None
    task: TargetType | None = None
    # The classes, lowest first.
    labels: tuple[Label, ...] = ()
    id: str | None = None
    cluster: str | None = None
    weight: str | None = None
    left_out: tuple[LeftOutColumn, ...] = ()
    # False for a model fitted on a bare array, whose columns go by position.
    named: bool = True
    # How the training rows spelled a blank, if not in the usual ways.
    missing: tuple[str, ...] | None = None

    @property
    def has_classes(self) -> bool:
        return self.task == "classification"

    def judged_as(self, unseen: Sequence[Label] = ()) -> Task:
        """The task of its predictions, where the truth holds the `unseen` classes too."""
        return task_for_classes([*self.labels, *unseen]) if self.has_classes else REGRESSION

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """As the table has them, in which a vector is one column."""
        return tuple(dict.fromkeys(column.vector or column.name for column in self.columns))

    @cached_property
    def used(self) -> Bools:
        return np.array([column.used for column in self.columns])

    @property
    def even_weights(self) -> Floats:
        return self.used.astype(np.float64)

    @cached_property
    def categorical(self) -> Bools:
        return np.array([column.kind == "category" for column in self.columns])

    @cached_property
    def vectors(self) -> dict[str, Ints]:
        """The coordinates of each column of vectors."""
        parents = np.array([column.vector for column in self.columns], object)
        return {name: np.flatnonzero(parents == name) for name in dict.fromkeys(parents) if name}

    def blanks(self, values: Array) -> Bools:
        """Which of these stored values stand for a blank."""
        return np.asarray(np.isnan(values) | (values == [each.blank for each in self.columns]))

    def cells(self, row: Array) -> tuple[CellValue, ...]:
        values = row.astype(np.float64).tolist()
        return tuple(column.cell(value) for column, value in zip(self.columns, values, strict=True))

    def class_sizes(self, rows: TrainingRows) -> Ints:
        codes = rows.truth.astype(np.int64) if self.has_classes else np.empty(0, np.int64)
        return np.bincount(codes, minlength=len(self.labels))

    def label(self, target: float) -> Label:
        """The class or number that a stored target stands for."""
        return self.labels[int(target)] if self.has_classes else float(target)


@dataclass(frozen=True, eq=False)
class PackedStrings:
    """Strings as UTF-8 bytes and where each ends, which a file can map without reading."""

    data: NDArray[np.uint8]
    ends: Ints

    @classmethod
    def of(cls, texts: Iterable[str]) -> PackedStrings:
        encoded = [text.encode() for text in texts]
        ends = np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)))
        return cls(np.frombuffer(b"".join(encoded), np.uint8), ends)

    def __getitem__(self, index: int) -> str:
        start = self.ends[index - 1] if index else 0
        return self.data[start : self.ends[index]].tobytes().decode(errors="replace")

    def series(self, name: str = "") -> pl.Series:
        """All the strings; null for an empty one."""
        data, edges = self.data.tobytes(), pairwise([0, *self.ends.tolist()])
        texts = [data[start:end].decode(errors="replace") or None for start, end in edges]
        return pl.Series(name, texts, dtype=pl.String)

    def __add__(self, other: PackedStrings) -> PackedStrings:
        ends = np.concatenate([self.ends, other.ends + len(self.data)])
        return PackedStrings(np.concatenate([self.data, other.data]), ends)


@dataclass(frozen=True, eq=False)
class OtherColumn:
    """A column that is no feature, held for filters: its spellings, and each row's among them."""

    spellings: PackedStrings
    codes: Array

    @classmethod
    def of(cls, text: pl.Series) -> OtherColumn:
        text = text.fill_null("")
        spellings = text.unique().sort()
        codes = text.cast(pl.Enum(spellings)).to_physical().to_numpy()
        return cls(PackedStrings.of(spellings.to_list()), codes)

    def series(self, name: str = "") -> pl.Series:
        return self.spellings.series(name).gather(self.codes)


@dataclass(frozen=True, eq=False)
class TrainingRows:
    # Numbers, days since 1970 and category codes, in the narrowest type that loses nothing.
    # A blank number is NaN, a blank category is a category, and an unseen one is UNSEEN.
    values: Array
    # Data rows of the user's table, from 1. They rise, and skip rows that were left out.
    numbers: Ints
    # Indexes into the schema's labels, or numbers.
    targets: Array | None = None
    # By row number less 1, so that taking some rows need not touch them.
    ids: PackedStrings | None = None
    # A hash of each row's cluster.
    clusters: NDArray[np.int64] | None = None
    # By name, and like the ids by row number less 1.
    others: Mapping[str, OtherColumn] = field(default_factory=dict)
    # What each row's vote is multiplied by, above 0.
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, which: Ints | Bools | slice) -> TrainingRows:
        return replace(
            self,
            values=self.values[which],
            numbers=self.numbers[which],
            targets=None if self.targets is None else self.targets[which],
            clusters=None if self.clusters is None else self.clusters[which],
            weights=None if self.weights is None else self.weights[which],
        )

    def id(self, index: int) -> Label | None:
        return None if self.ids is None else id_of(self.ids[int(self.numbers[index]) - 1])

    @property
    def truth(self) -> Floats:
        """The targets as float64; zeros where there are none."""
        return np.zeros(len(self)) if self.targets is None else self.targets.astype(np.float64)

    @property
    def masses(self) -> Floats:
        """The weights; ones where there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def units(self) -> NDArray[np.int64]:
        """What is left out together when a row is held out: its cluster, or the row alone."""
        return self.numbers.astype(np.int64) if self.clusters is None else self.clusters


def id_of(text: str | None) -> Label | None:
    """An id as a whole number where that loses nothing, so "7" is 7 and "007" stays text."""
    if text and text.isascii() and text.isdigit() and len(text) < 16 and str(int(text)) == text:
        return int(text)
    return text or None


def labelled(schema: Schema, targets: Floats) -> NDArray[Any]:
    """Classes or numbers from their stored form. A NaN among classes becomes None."""
    if not schema.has_classes:
        return targets
    unanswered = np.isnan(targets)
    if len(set(map(type, schema.labels))) == 1 and not unanswered.any():
        return np.array(schema.labels)[targets.astype(np.int64)]
    codes = np.where(unanswered, -1, targets).astype(np.int64)
    return np.array([*schema.labels, None], object)[codes]


def blocks(rows: int, width: int, cells: int = _BLOCK_CELLS) -> Sequence[slice]:
    """Runs of rows that hold about this many cells each."""
    step = max(1, cells // max(1, width))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def narrowed(values: Array) -> Array:
    """A C-ordered copy in the narrowest type that holds every value exactly.

    >>> narrowed(np.array([[0.0, 255.0]])).dtype.name, narrowed(np.array([[0.1]])).dtype.name
    ('uint8', 'float64')
    """
    parts = blocks(len(values), values[:1].size)
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in _NARROW_TYPES:
            if values.dtype == dtype or all(_survives(values[part], dtype) for part in parts):
                return values.astype(dtype, order="C")
    return values.astype(np.float64, order="C")


def _survives(values: Array, dtype: str) -> bool:
    narrow = values.astype(dtype)
    return bool(((narrow == values) | (narrow != narrow)).all())
