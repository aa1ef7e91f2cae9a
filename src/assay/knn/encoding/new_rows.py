"""Reading new rows as a model's columns, a batch at a time, so that any number can pass."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from assay.base.arrays import Array, Bools, Ints
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.messages import Message, mention
from assay.base.numbers import counted
from assay.base.text import listing
from assay.knn.encoding.features import categories_of, read_column, read_vectors
from assay.knn.encoding.input import KnnInput
from assay.knn.encoding.rows import UNSEEN, Feature, Schema, blocks
from assay.options.knn import LEARNED
from assay.tables import Chunk, InputTable

_BATCH_CELLS = 1 << 22
# A column with more categories holds codes, and is not searched for other spellings.
_MOST_SPELLINGS = 1000
NO_VALUES = "every feature is blank"

# What becomes of an unseen category, and of a blank number.
_PLAIN_RULES = ("Each differs from every category.", "Each took its column's training median.")
_LEARNED_RULES = (
    "Each was placed at the average of its column's categories.",
    "Each was placed with its column's training blanks, or at the median if it had none.",
)


@dataclass(frozen=True, eq=False)
class QueryBatch:
    values: Array
    # Data rows, counted from 1 through all the files.
    numbers: Ints
    blank: Bools
    # The rows in which every feature is blank. They get no answer.
    empty: Bools
    # The same rows of the table, for its other columns. None for an array.
    chunk: Chunk | None = None

    @property
    def answerable(self) -> Array:
        return self.values[~self.empty] if self.empty.any() else self.values

    def spread(self, answers: Array) -> Array:
        """Answers for the answerable rows, laid out over all of them."""
        if not self.empty.any():
            return answers
        laid_out = np.full((len(self.empty), *answers.shape[1:]), np.nan, answers.dtype)
        laid_out[~self.empty] = answers
        return laid_out


class QueryReader:
    """Matches a source's columns to a model's, and counts what the stated rules had to decide."""

    def __init__(self, schema: Schema, source: KnnInput, partial: bool = False) -> None:
        """With `partial`, a column that the source lacks is blank and not an error."""
        plain = all(column.kind == "number" for column in schema.columns)
        if source.array is not None and not (plain and source.array.shape[1] == len(schema.names)):
            source = source.tabular()
        self.schema, self.source = schema, source
        self.names = _match(schema, source, partial)
        # For each of the source's columns, the model's that it holds: several, if it is a vector.
        self.places: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            if name is not None:
                self.places.setdefault(name, []).append(at)
        self._unseen: Counter[str] = Counter()
        self._filled: Counter[str] = Counter()
        self._empty, self._first_empty = 0, 0
        # By column, the first unseen category that is a known one spelt another way.
        self._respelt: dict[str, str] = {}

    def find(self, name: str | None, option: str = "") -> str | None:
        """The source's column of this name, which must be there only if `option` names it."""
        table = self.source.table
        if name is None or not (option or (table and self.source.named and table.has(name))):
            return None
        if table is None:
            fault = f" names the column {name!r}, but a bare array has no names."
            raise InputError(Message.of(mention(option), fault))
        return table.find(name, option)

    def require(self, name: str, role: str) -> str:
        """The source's column for the model's "target", "cluster" or "weight"."""
        if self.source.named:
            return self.source.as_table().find(name, f"the model's {role}")
        raise InputError(f"A bare array has no column {name!r}. Pass its values as {role}=.")

    def batches(self, others: Sequence[str | None] = (), outputs: int = 0) -> Iterator[QueryBatch]:
        """`others` are further columns to read; `outputs` is how many values each row will get."""
        width, done = max(len(self.names), outputs, 16), 0
        if (array := self.source.array) is not None:
            for part in blocks(len(array), width, _BATCH_CELLS) or [slice(0, 0)]:
                values = array[part]
                yield self._batch(values, values != values, part.start, None)
            return
        for chunk in self._chunks(self.source.as_table(), others):
            for part in blocks(len(chunk), width, _BATCH_CELLS):
                whole = part.stop - part.start == len(chunk)
                piece = chunk if whole else chunk.take(np.arange(part.start, part.stop))
                yield self.batch_of(piece, done)
                done += len(piece)
        self.source.require_rows(done)

    def batch_of(self, chunk: Chunk, before: int = 0) -> QueryBatch:
        values = np.empty((len(self.names), len(chunk)))
        blank = np.ones(values.shape, bool)
        for at in (at for at, name in enumerate(self.names) if name is None):
            values[at] = self.schema.columns[at].blank
        for name, places in self.places.items():
            if len(places) > 1:
                values[places] = read_vectors(chunk, name, len(places)).T
                blank[places] = np.isnan(values[places])
            else:
                at = places[0]
                values[at], blank[at] = read_column(chunk, name, self.schema.columns[at])
                if self.schema.categorical[at] and (values[at] == UNSEEN).any():
                    self._note_respelling(chunk, name, self.schema.columns[at])
        return self._batch(np.ascontiguousarray(values.T), blank.T, before, chunk)

    def findings(
        self, scale: str | None = None, but_for: Sequence[str] = ()
    ) -> tuple[Finding, ...]:
        """What the rows read so far call for in a model with this `scale`, but for some columns."""
        unseen, filled = _LEARNED_RULES if scale == LEARNED else _PLAIN_RULES
        findings = []
        if self._empty:
            message = (
                f"No answer for {counted(self._empty, 'row')} (the first is row "
                f"{self._first_empty:,}): {NO_VALUES}."
            )
            findings.append(Finding("no-prediction", message))
        if self._respelt:
            message = (
                f"Spelling makes a new category: {'; '.join(list(self._respelt.values())[:3])}. "
                "If they are the same, spell them alike."
            )
            findings.append(Finding("look-alike-category", message))
        for code, every, what, rule in (
            ("unseen-category", self._unseen, "unseen", unseen),
            ("blanks-filled", self._filled, "blank", filled),
        ):
            if counts := Counter({name: n for name, n in every.items() if name not in but_for}):
                message = f"{counted(counts.total(), f'{what} value')} in {listing(counts, 5)}."
                findings.append(Finding(code, f"{message} {rule}", "note"))
        return tuple(findings)

    def _note_respelling(self, chunk: Chunk, name: str, column: Feature) -> None:
        if name in self._respelt or not column.used or len(column.categories) > _MOST_SPELLINGS:
            return
        known = {_spelling(each): each for each in column.categories if isinstance(each, str)}
        for label in categories_of(chunk, name)[0]:
            twin = known.get(_spelling(label)) if isinstance(label, str) else None
            if twin is not None and label not in column.categories:
                pair = f"{listing([label])} in {name!r} is not the training rows' {listing([twin])}"
                self._respelt[name] = pair
                return

    def _chunks(self, table: InputTable, others: Sequence[str | None]) -> Iterator[Chunk]:
        kinds = {
            n: self.schema.columns[at[0]].kind for n, at in self.places.items() if len(at) == 1
        }
        numeric = [name for name, kind in kinds.items() if kind == "number" and name not in others]
        wanted = [name for name in dict.fromkeys([*others, *self.names]) if name is not None]
        return table.chunks(wanted, numeric, doing="Reading rows")

    def _batch(self, values: Array, blank: Bools, before: int, chunk: Chunk | None) -> QueryBatch:
        schema, empty = self.schema, np.zeros(len(values), bool)
        numbers = np.arange(before + 1, before + len(values) + 1)
        if blank.any():
            empty[:] = (blank | ~schema.used).all(axis=1)
            filled = blank[~empty].sum(axis=0) * (schema.used & ~schema.categorical)
            for at in filled.nonzero()[0]:
                self._filled[schema.columns[at].vector or schema.names[at]] += int(filled[at])
        for at in np.flatnonzero(schema.categorical):
            if unseen := int(np.count_nonzero((values[:, at] == UNSEEN) & ~empty)):
                self._unseen[schema.names[at]] += unseen
        if empty.any():
            self._first_empty = self._first_empty or int(numbers[empty.argmax()])
            self._empty += int(empty.sum())
        return QueryBatch(values, numbers, blank, empty, chunk)


def _spelling(text: str) -> str:
    """Without case, spaces or underscores. Other signs may matter, as in 'A+' and 'A-'."""
    return "".join(text.casefold().replace("_", " ").split())


def _match(schema: Schema, source: KnnInput, partial: bool) -> list[str | None]:
    """The source's name for each of the model's columns."""
    table = source.table
    if table and source.named and (schema.named or any(map(table.has, schema.names))):
        vectors = {name: table.find(name) for name in schema.vectors if table.has(name)}
        names = [
            vectors.get(c.vector or "") or (table.find(c.name) if table.has(c.name) else None)
            for c in schema.columns
        ]
        pairs = zip(schema.columns, names, strict=True)
        absent = dict.fromkeys(c.vector or c.name for c, name in pairs if c.used and not name)
        if absent and not partial:
            raise InputError(
                f"The model needs {listing(absent)}, which {table.name} lacks. "
                f"Its columns are {listing(table.columns, 30)}."
            )
        return names
    # An array is given as it was for fitting, with any columns that were not features.
    fitted = {*schema.names, *(column.name for column in schema.left_out)}
    if not schema.named and fitted <= set(source.columns) <= fitted | {
        schema.target,
        schema.id,
        schema.weight,
    }:
        return list(schema.names)
    if len(source.columns) != len(schema.columns):
        raise InputError(
            f"The rows have {counted(len(source.columns), 'column')}, but the model has "
            f"{len(schema.columns):,}: {listing(schema.names)}. Give those, in that order."
        )
    return list(source.columns)
