"""Class labels, checked and encoded once: a column of labels, or a matrix of indicators."""

import datetime
import math
import sys
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import Array, Bools, Ints, is_sparse
from assay.base.errors import InputError
from assay.base.text import listing
from assay.metrics._checks import as_array, as_column, as_numbers, refuse_any, refuse_row
from assay.summaries.bulk import distinct_text
from assay.summaries.grouping import distinct_codes

_ONE_LABEL = (int, str, type(None), Real, np.bool_)
_FILL_IN = "Give the row a label, or drop it."


class Coded(NamedTuple):
    """The distinct labels of a column, in any order, and each row's place among them."""

    labels: list[Any]
    codes: Ints

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    @property
    def ndim(self) -> int:
        return 1

    def among(self, classes: Sequence[Any]) -> Ints:
        return places(self.labels, classes)[self.codes]

    def equals(self, label: object) -> Bools:
        if label not in self.labels:
            return np.zeros(self.shape, np.bool_)
        same: Bools = self.codes == self.labels.index(label)
        return same


def as_target(values: Any, name: str) -> Any:
    """A column (`ndim` 1) for `encode`, or else a boolean matrix, dense or sparse."""
    if type(values) is not np.ndarray:
        if is_sparse(values):
            return _sparse_indicators(values, name)
        if coded := _by_its_library(values):
            labels, codes = coded
            refuse_any(name, np.broadcast_to(np.nan, len(codes)), codes < 0, _FILL_IN)
            return _checked(labels, as_array(codes, name), name)
        if isinstance(values, list | tuple):
            values = _from_sequence(values, name)
    array = as_array(values, name)
    if array.ndim == 1 or array.shape[1] == 1:
        return as_column(array, name)
    return as_indicators(array, name)


def _by_its_library(values: Any) -> Coded | None:
    """As an array, a Series of text is slow, and nullable integers may be rounded."""
    if hasattr(values, "factorize") and not isinstance(values.dtype, np.dtype):
        codes, distinct = values.factorize()
        return Coded(distinct.tolist(), codes)
    pl = sys.modules.get("polars")
    if (
        pl
        and isinstance(values, pl.Series)
        and values.dtype in (pl.String, pl.Categorical, pl.Enum)
    ):
        labels = values.unique().drop_nulls().to_list()
        codes = values.cast(pl.Enum(labels)).to_physical().cast(pl.Int64).fill_null(-1)
        return Coded(labels, codes.to_numpy())
    return None


def _from_sequence(values: Sequence[Any], name: str) -> Array:
    # Left to itself, NumPy would turn a NaN among text into the text "nan".
    if not (values and isinstance(values[0], str)):
        array = as_array(values, name)
        if array.dtype.kind != "U":
            return array
    return as_array(values, name, object)


def as_indicators(values: Any, name: str) -> Bools:
    array = as_numbers(values, name)
    if array.dtype.kind == "b":
        return array
    present: Bools = array == 1
    remedy = "A table of labels must hold only 0 and 1, with a column for each label."
    refuse_any(name, array, ~present & (array != (-1 if array.min() == -1 else 0)), remedy)
    return present


def _sparse_indicators(values: Any, name: str) -> Any:
    from scipy.sparse import csr_array

    matrix = csr_array(values, copy=True)
    matrix.sum_duplicates()
    if matrix.ndim != 2 or matrix.shape[1] < 2 or not np.isin(matrix.data, (0, 1)).all():
        raise InputError(f"A sparse {name} must hold only 0 and 1, in two or more columns.")
    if not matrix.shape[0]:
        raise InputError(f"{name} is empty. A metric needs at least one row.")
    return matrix.astype(np.bool_)


def as_coded(values: Any, name: str) -> Coded:
    return encode(as_target(values, name), name)


def encode(column: Any, name: str) -> Coded:
    if isinstance(column, Coded):
        return column
    if column.ndim != 1:
        raise InputError(f"{name} must be one column of labels here, not {column.shape[1]:,}.")
    kind = column.dtype.kind
    if kind in "biu":
        return _encode_integers(column)
    if kind == "f":
        with np.errstate(invalid="ignore"):
            whole = column.astype(np.int64)
        if (whole == column).all():
            labels, codes = _encode_integers(whole)
            return Coded([float(label) for label in labels], codes)
        row = int((~np.isfinite(column) | (column != np.floor(column))).argmax())
        if fault := _fault(float(column[row])):
            refuse_row(name, row, column[row], fault)
    if kind in "OT":
        return _encode_objects(column.tolist(), name)
    distinct, codes = (
        distinct_text(column) if kind == "U" else np.unique(column, return_inverse=True)
    )
    return _checked(distinct.tolist(), codes, name)


def _encode_integers(column: Array) -> Coded:
    low, high = int(column.min()), int(column.max())
    kind = bool if column.dtype.kind == "b" else int
    column = column.view(np.uint8) if kind is bool else column
    if low == 0 and high <= 1 and column.dtype != np.uint64:
        return Coded([kind(label) for label in range(high + 1)], column)
    if max(-low, high) >= 2**62:
        values, places = np.unique(column, return_inverse=True)
        return Coded(values.tolist(), places)
    distinct, codes = distinct_codes(np.subtract(column, low, dtype=np.int64), high - low + 1)
    return Coded([kind(label + low) for label in distinct.tolist()], codes)


class _Numbering(dict[Any, int]):
    def __missing__(self, label: Any) -> int:
        self[label] = code = len(self)
        return code


def _encode_objects(values: list[Any], name: str) -> Coded:
    numbering = _Numbering()
    try:
        codes = np.fromiter(map(numbering.__getitem__, values), np.intp, len(values))
    except TypeError as error:
        raise InputError(
            f"{name} must hold one label in each row. For several labels a row, pass a table of "
            "0 and 1 with a column for each label."
        ) from error
    return _checked(list(numbering), codes, name)


def _checked(distinct: list[Any], codes: Ints, name: str) -> Coded:
    labels = []
    for code, value in enumerate(distinct):
        label = value.item() if isinstance(value, np.generic) else value
        if fault := _fault(label):
            refuse_row(name, int((codes == code).argmax()), label, fault)
        labels.append(label)
    return Coded(labels, codes)


def _fault(label: object) -> str:
    if isinstance(label, str | int):
        return ""
    if isinstance(label, Real) and math.isfinite(label):
        whole = label == math.floor(label)
        return "" if whole else "A class label cannot be continuous: turn scores into classes."
    if isinstance(label, datetime.date | datetime.timedelta):
        return ""
    return "Labels must be text or whole numbers. " + _FILL_IN


def classes_of(*groups: Iterable[Any]) -> list[Any]:
    """The sorted union. Equal numbers are one class, named in the widest of their types."""
    labels = [label for group in groups for label in group]
    kinds = set(map(type, labels))
    if kinds <= {bool, int, float} and len(kinds) > 1:
        widest = float if float in kinds else int
        labels = [widest(label) if widest(label) == label else label for label in labels]
    try:
        return sorted(set(labels))
    except TypeError as error:
        examples = {type(label): label for label in labels}.values()
        raise InputError(
            f"The labels are of mixed types, such as {listing(examples)}. "
            "Make them all text or all numbers."
        ) from error


def as_labels(labels: Any, classes: Sequence[Any]) -> list[Any]:
    """The `labels` option, in its own order."""
    if np.ndim(labels) != 1:
        raise InputError(f"labels must be a list of class labels, not {listing([labels])}.")
    if not len(labels):
        return []
    coded = as_coded(labels, "labels")
    classes_of(coded.labels, classes[:1])
    return [coded.labels[code] for code in coded.codes.tolist()]


def places(labels: Iterable[Any], among: Sequence[Any]) -> Ints:
    """Where each label stands among the others, or -1."""
    place = {label: index for index, label in enumerate(among)}
    return np.array([place.get(label, -1) for label in labels], dtype=np.intp)


def column_classes(truth: Coded, labels: Any, *, must_be_sorted: bool = False) -> list[Any]:
    """The class of each column of scores: the sorted `labels`, or else those of the truth."""
    classes = classes_of(truth.labels)
    if labels is None:
        return classes
    given = as_labels(labels, classes)
    if missing := sorted(set(classes) - set(given)):
        raise InputError(f"y_true has {listing(missing)}, which labels lacks. List every class.")
    if must_be_sorted and given != classes_of(given):
        raise InputError("labels must be sorted and distinct, as the columns of scores must be.")
    return classes_of(given)


def check_columns(scores: Array, classes: Sequence[Any], name: str) -> None:
    columns = scores.shape[1] if scores.ndim == 2 else 1
    if columns != len(classes):
        raise InputError(
            f"{name} needs a column for each of the classes {listing(classes)}, but it has "
            f"{columns:,}. If y_true lacks some classes, list them all in labels."
        )


def check_pos_label(pos_label: object, classes: Sequence[Any] = ()) -> None:
    """With a single class in sight, the positive one may be the other."""
    if not isinstance(pos_label, _ONE_LABEL):
        raise InputError(f"pos_label must be one label, not {listing([pos_label])}.")
    if len(classes) > 1 and pos_label not in classes:
        raise InputError(
            f"pos_label={pos_label!r} is not one of the classes, {listing(classes)}. "
            "Set pos_label to the positive class."
        )


def is_signed_or_binary(classes: Sequence[Any]) -> bool:
    return set(classes) <= {0, 1} or set(classes) <= {-1, 1}
