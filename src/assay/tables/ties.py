"""Columns that may tie rows together, though none was named as the cluster: ids and times."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import length_hint
from typing import NamedTuple

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.tables.cells.blanks import with_blanks
from assay.tables.cells.columns import as_keys, as_text, stable_hashes, with_basic_type
from assay.tables.cells.dates import as_days, date_orders
from assay.tables.cells.labels import fold
from assay.tables.formats.parts import MemoryPart, Part
from assay.tables.limits import SAMPLE_ROWS
from assay.tables.names import ID_WORDS, ROW_NUMBERS, is_model_name, name_words, names_rows

# What a column holds. A time's kind is TIME, or else the order of its day and month.
# A UNIT is a person, an ID is named as one, and a CODE may as well be a category.
UNIT, ID, CODE, TIME, FOLD = "unit", "id", "code", "time", "fold"
# A MODEL may say which of several stacked models a row is of, a CASE which case, and an OCCASION
# when one model met the case again. None is a cluster.
MODEL, CASE, OCCASION = "model", "case", "occasion"

_ID_WORDS = ID_WORDS | {"session", "question", "prompt", "query"}
_CODE_WORDS = {
    *("key", "no", "nr", "number", "code", "name", "group", "cluster", "case", "email", "account"),
    *("speaker", "author", "student", "client", "member", "household", "document", "doc"),
    *("file", "filename", "filepath", "path", "image", "img"),
}
_UNIT_WORDS = {"patient", "subject", "participant", "person", "user", "customer", "mrn"}
_FOLD_WORDS = {"fold", "kfold", "resample"}
_COUNTER_WORDS = {"cv", "k", "id", "idx", "index", "no", "number", "test", "val"}
# One model meets a case again on these, so they stack no models.
_OCCASIONS = {
    *("visit", "try", "attempt", "trial", "sample", "repeat", "rep", "repetition", "replicate"),
    *("rater", "reader", "side", "eye", "view", "frame", "slice", "turn", "step", "wave", "round"),
}
_MOST_MODEL_COLUMNS = 8
# Up to here, one more column costs too little time to notice.
_SMALL_FILE_BYTES, _SMALL_FRAME_ROWS = 32 << 20, 1_000_000
_TIME_WORDS = {"date", "time", "timestamp", "datetime", "ts", "day", "week", "month", "year"}
# A stem and a serial number, or a hash.
_ID_CELL = r"^(?:[A-Za-z]+[-_ #]?[0-9]+|[0-9a-fA-F-]{16,})$"
_MONTH_CELL = r"^\d{4}-\d{2}$"
_FEWEST_IDS = 10
# In a wider table a column is looked at only if its name suggests it.
_MOST_COLUMNS = 200


class TieColumn(NamedTuple):
    name: str
    kind: str


@dataclass(frozen=True, eq=False)
class Tie:
    """Such a column's rows. They stay as they were read until some are wanted, as few are."""

    name: str
    kind: str
    cells: pl.Series | Floats

    @property
    def is_time(self) -> bool:
        return self.kind not in (UNIT, ID, CODE, FOLD, MODEL, CASE, OCCASION)

    @property
    def numbers(self) -> Floats:
        """A hash of each id, or each time as a number. NaN for a blank."""
        if isinstance(self.cells, np.ndarray):
            return self.cells
        if self.cells.dtype.is_nested():
            return np.full(len(self.cells), np.nan)
        if self.is_time:
            return _days(self.cells, None if self.kind == TIME else self.kind)
        keys = as_keys(with_basic_type(self.cells))
        numbers = np.full(len(keys), np.nan)
        numbers[keys.is_not_null().to_numpy()] = stable_hashes(keys.drop_nulls()) >> np.uint64(11)
        return numbers

    def repeats(self) -> bool:
        """Without hashing, since most ids never do."""
        if isinstance(self.cells, np.ndarray):
            known = pl.Series(self.cells[~np.isnan(self.cells)])
        else:
            known = self.cells.drop_nulls()
        return known.n_unique() < len(known)

    def take(self, index: Ints) -> Tie:
        return replace(self, cells=replace(self, cells=self.cells[index]).numbers)


def join_ties(parts: Sequence[Sequence[Tie]], sizes: Sequence[int]) -> tuple[Tie, ...]:
    """End to end, by name. A part that lacks one is blank there."""
    named, joined = [{tie.name: tie for tie in part} for part in parts], []
    for name, tie in {name: tie for part in named for name, tie in part.items()}.items():
        own = [part.get(name) for part in named]
        raw = [t.cells for t in own if t and t.kind == tie.kind and isinstance(t.cells, pl.Series)]
        if len(raw) == len(own) and len({each.dtype for each in raw}) == 1:
            joined.append(replace(tie, cells=pl.concat(raw)))
        else:
            coded = (
                t.numbers if t else np.full(n, np.nan) for t, n in zip(own, sizes, strict=True)
            )
            joined.append(replace(tie, cells=np.concatenate(list(coded))))
    return tuple(joined)


def tie_columns(parts: Sequence[Part], scored: Collection[str], id: str | None) -> list[TieColumn]:
    """By their names and their first rows. Whether one repeats, only all the rows can tell."""
    names = [name for name in parts[0].names if name not in scored]
    if len(names) > _MOST_COLUMNS:
        names = [name for name in names if name == id or _named_kind(name) or _named_time(name)]
    names = [name for name in names[:_MOST_COLUMNS] if all(name in part.names for part in parts)]
    kinds = ((cells.name, _kind(cells, cells.name == id)) for cells in _first_rows(parts[0], names))
    return [TieColumn(name, kind) for name, kind in kinds if kind]


def names_cases(name: str) -> bool:
    return names_rows(name) or _named_kind(name) in (ID, UNIT)


def names_person(name: str) -> bool:
    return _named_kind(name) == UNIT


def numbers_rows(name: str) -> bool:
    """As a tool does, for the rows of the table that it was given."""
    return names_rows(name) and "row" in fold(name)


def stack_columns(
    parts: Sequence[Part], scored: Collection[str], keys: Collection[str], judged: bool
) -> list[TieColumn]:
    """The columns that may stack several models, and those that name the cases and occasions.

    `keys` were named as the id or the cluster.
    """
    names = [name for name in parts[0].names if all(name in part.names for part in parts[1:])]
    cases = [name for name in names if name in keys or names_cases(name)]
    cases = [name for name in cases if not is_model_name(name)][:_MOST_MODEL_COLUMNS]
    rest = [name for name in names if name not in scored and name not in cases]
    models = [cells.name for cells in _first_rows(parts[0], list(filter(is_model_name, rest)))]
    # The larger the table, the more it takes to have a column read on suspicion.
    if _is_small(parts):
        ids = [name for name in cases if not names_person(name)]
    else:
        ids = [n for n in cases if numbers_rows(n) or (judged and (n in keys or names_rows(n)))]
    occasions = list(filter(_is_occasion, rest))[:_MOST_MODEL_COLUMNS] if ids else []
    rest = [name for name in rest if not (_is_occasion(name) or name in models)]
    if ids and rest:
        models += _may_stack(parts[0], rest[:_MOST_COLUMNS], ids)
    found = [TieColumn(name, MODEL) for name in models[:_MOST_MODEL_COLUMNS]]
    readable = _first_rows(parts[0], [name for name in cases if found and name not in scored])
    found += [TieColumn(cells.name, CASE) for cells in readable]
    return found + [TieColumn(cells.name, OCCASION) for cells in _first_rows(parts[0], occasions)]


def _is_small(parts: Sequence[Part]) -> bool:
    held = next(iter(parts[0].data.values())) if isinstance(parts[0], MemoryPart) else ()
    on_disk = sum(part.size for part in parts)
    return on_disk < _SMALL_FILE_BYTES and length_hint(held) < _SMALL_FRAME_ROWS


def _may_stack(part: Part, names: Sequence[str], ids: Sequence[str]) -> list[str]:
    """In the first rows a model's column is one block, or has few values that cases recur under."""
    repeating = [cells for cells in _first_rows(part, ids) if cells.n_unique() < len(cells)]
    crossed, constant = [], []
    for cells in _first_rows(part, names):
        if cells.n_unique() == 1:
            constant.append(cells)
        elif 2 * cells.n_unique() <= len(cells):
            pairs = ((pl.DataFrame([id, cells]).n_unique(), id.n_unique()) for id in repeating)
            crossed += [cells] if any(both > alone for both, alone in pairs) else []
    return [cells.name for cells in (*crossed, *constant) if _kind(cells, False) != TIME]


def _is_occasion(name: str) -> bool:
    return bool(set(name_words(name)) & (_OCCASIONS | _TIME_WORDS)) or _named_kind(name) == FOLD


def repeating_units(parts: Sequence[Part], scored: Collection[str] = ()) -> tuple[str, ...]:
    """The ids that plainly repeat in the first rows, for a report that reads no more of them."""
    names = [name for name in parts[0].names if name not in scored and _named_kind(name)]
    names = [name for name in names if _named_kind(name) != FOLD]
    found = []
    for cells in _first_rows(parts[0], names[:_MOST_COLUMNS]):
        distinct, known = cells.drop_nulls().n_unique(), cells.count()
        if 1 < distinct < known and (_named_kind(cells.name) == UNIT or distinct**2 >= known):
            found.append(cells.name)
    return tuple(found)


def first_cells(part: Part, names: Sequence[str]) -> list[pl.Series]:
    """The first rows of each of these columns that can be read."""
    if not isinstance(part, MemoryPart):
        try:
            return part.sample(names).frame.get_columns() if names else []
        except InputError:
            # Whatever is wrong with a column that is needed comes up when it is read.
            return [cells for name in names if names[1:] for cells in first_cells(part, [name])]
    columns = []
    for name in names:
        try:
            column = part.data[name]
            if len(column) == len(next(iter(part.data.values()))):
                columns.append(part.series(name, getattr(column, "iloc", column)[:SAMPLE_ROWS]))
        except (InputError, TypeError, KeyError):
            # Nobody may have asked for this column, so it may hold anything.
            continue
    return columns if part.missing is None else [with_blanks(c, part.missing) for c in columns]


def _first_rows(part: Part, names: Sequence[str]) -> Iterator[pl.Series]:
    odd, columns = (pl.Binary, pl.Object, pl.Boolean), first_cells(part, names)
    return (cells for cells in columns if not cells.dtype.is_nested() and cells.dtype not in odd)


def _kind(cells: pl.Series, is_id: bool) -> str | None:
    if cells.dtype in (pl.Date, pl.Datetime):
        return TIME
    text = as_text(with_basic_type(cells)).drop_nulls()
    if len(text) and not cells.dtype.is_numeric():
        if orders := date_orders(text):
            # The order that reads every cell, or else that which spans less time.
            days = {order: as_days(text, order)[0] for order in orders}
            gaps = {o: np.nan_to_num(np.ptp(each), nan=np.inf) for o, each in days.items()}
            return min(orders, key=gaps.__getitem__) or TIME
        if text.str.contains(_MONTH_CELL).all():
            return TIME
    if (kind := _named_kind(cells.name)) or is_id:
        return ID if is_id and kind != UNIT else kind
    if _named_time(cells.name) and len(text) and not text.cast(float, strict=False).has_nulls():
        return TIME
    return CODE if text.n_unique() >= _FEWEST_IDS and text.str.contains(_ID_CELL).all() else None


def _named_kind(name: str) -> str | None:
    words = name_words(name) or [""]
    if set(words) & _FOLD_WORDS and set(words) <= _FOLD_WORDS | _COUNTER_WORDS:
        return FOLD
    stems = {word.removesuffix("id") for word in words} - {"", "no", "number", "name"}
    if len(stems) == 1 and stems <= _UNIT_WORDS:
        return UNIT
    if words[-1] in _ID_WORDS or words[0] == "id" or fold(name) in ROW_NUMBERS:
        return ID
    return CODE if words[-1] in _UNIT_WORDS | _CODE_WORDS or words[-1].endswith("id") else None


def _named_time(name: str) -> bool:
    """Not `response_time` or `day_of_week`, which place no row in time."""
    words = name_words(name) or [""]
    return set(words) <= _TIME_WORDS or words[-1] in ("date", "timestamp", "datetime", "at")


def _days(cells: pl.Series, order: str | None) -> Floats:
    if cells.dtype in (pl.Date, pl.Datetime):
        return (cells.dt.epoch("us") / 86_400e6).to_numpy()
    text = as_text(with_basic_type(cells))
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers.to_numpy()
    distinct = text.drop_nulls().unique()
    days = as_days(distinct.str.replace(_MONTH_CELL, "${0}-01"), order)[0]
    return text.replace_strict(distinct, days, default=None, return_dtype=pl.Float64).to_numpy()
