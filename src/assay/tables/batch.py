"""Batches of predictions: every scored cell is checked, and every dropped row is counted."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy import special

from assay.base.arrays import Bools, Floats, Hashes, Ints
from assay.base.errors import InputError
from assay.base.hashing import mix
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables.cells.blanks import code_among
from assay.tables.cells.columns import stable_hashes
from assay.tables.cells.labels import cell_label, label_number
from assay.tables.cells.lists import as_matrix, unwrapped
from assay.tables.cells.verdicts import RIGHT_OR_WRONG
from assay.tables.chunk import Chunk, Place, Values, not_a_number
from assay.tables.formats.parts import Part
from assay.tables.label_sets import LabelSets, SetPair
from assay.tables.limits import MAX_CLASSES
from assay.tables.precision import at_thresholds
from assay.tables.ranked_lists import RankedLists
from assay.tables.request import Columns, Further, ModelColumns, Request, SetColumns
from assay.tables.set_reading import by_label, read_sets
from assay.tables.ties import Tie

_NO_TRUTH = Values("", (), None, None)
# The fourth power of a weight must fit in a float.
_HEAVIEST = 1e60
# In `Batch.further`: which question a row is a try at, going by its cluster, or by its id too.
# They outlast a change of cluster, as when a verdict is judged again.
BY_CLUSTER, BY_ID = "tries", "tries by id"


@dataclass(frozen=True)
class Output:
    """What one model said: a prediction, scores by column name, or both."""

    name: str
    pred: Values | None
    scores: Mapping[str, Floats] = field(default_factory=dict)
    # Columns of classes that may prove to be its predictions.
    spares: Mapping[str, Values] = field(default_factory=dict)
    # Whatever else a task reads of it, by name. Each has one number for each row, or several.
    further: Mapping[str, Floats] = field(default_factory=dict)
    # Where each row is a query.
    lists: RankedLists | None = None
    # Where each row has a set of labels.
    sets: SetPair | None = None


@dataclass(frozen=True)
class Batch:
    """Rows with no blank, NaN or infinity in any column that is scored. Arrays are one length."""

    truth: Values
    outputs: tuple[Output, ...]
    # Data rows of the part, counted from 1, before any was dropped.
    row_numbers: Ints
    # Which file or partition the rows are from: its place among the parts, and its name.
    part: int = 0
    part_name: str = ""
    weights: Floats | None = None
    # A hash of each row's cluster that is the same in every process, format and release.
    clusters: Hashes | None = None
    ids: Sequence[Label] | None = None
    by: tuple[Values, ...] = ()
    # The remaining columns, read only when weak segments are looked for.
    others: tuple[Values, ...] = ()
    # The weight of the dropped rows by true label (None where that is blank or not a label).
    dropped: Mapping[Label | None, float] = field(default_factory=dict)
    dropped_rows: int = 0
    ties: tuple[Tie, ...] = ()
    # As an output's, for what belongs to no one model.
    further: Mapping[str, Floats] = field(default_factory=dict)
    # The rows whose truth has not arrived. Their only subgroup column is the period, if any.
    pending: "Batch | None" = None


def read_part(part: Part, columns: Columns, request: Request) -> Iterator[Batch]:
    for chunk in part.chunks(columns.needed(), columns.numeric()):
        if len(chunk):
            yield make_batch(chunk, columns, request)


def make_batch(
    chunk: Chunk,
    columns: Columns,
    request: Request,
    shared: Mapping[str, Chunk] | None = None,
    models: Sequence[Chunk] = (),
) -> Batch:
    """Check the chunk's rows. In a join the same cases stand in other tables too: `shared` has
    the chunk of each column that is read from one, and `models` that of each model's own file.
    """
    chunk, *models = (at_thresholds(each, columns, request) for each in (chunk, *models))
    cases = _Cases(chunk, shared or {}, models)
    waiting = (
        _without_truth(cases, columns) if request.awaits_labels and columns.may_be_pending else None
    )
    if waiting is None:
        return _checked(cases, columns, request)
    by = (columns.periods.column,) if columns.periods else ()
    bare = replace(columns, truth="", id=None, by=by, others=(), ties=())
    pending, known = (
        _checked(cases.take(waiting), bare, request),
        _checked(cases.take(~waiting), columns, request),
    )
    dropped = {**known.dropped, None: known.dropped.get(None, 0) + sum(pending.dropped.values())}
    rows = known.dropped_rows + pending.dropped_rows
    return replace(known, pending=pending, dropped=dropped if rows else {}, dropped_rows=rows)


class _Cases(NamedTuple):
    main: Chunk
    shared: Mapping[str, Chunk]
    models: Sequence[Chunk]

    def take(self, rows: Bools) -> "_Cases":
        index = np.flatnonzero(rows)
        shared = {name: each.take(index) for name, each in self.shared.items()}
        return _Cases(self.main.take(index), shared, [each.take(index) for each in self.models])


def _checked(cases: _Cases, columns: Columns, request: Request) -> Batch:
    reader = _BatchReader(columns, request)
    batch = reader.batch(*cases)
    if reader.unusable is None:
        return batch
    kept = _BatchReader(columns, request).batch(*cases.take(~reader.unusable))
    dropped = _dropped(batch, reader.unusable)
    return replace(kept, dropped=dropped, dropped_rows=int(reader.unusable.sum()))


def _without_truth(cases: _Cases, columns: Columns) -> Bools | None:
    chunk = cases.shared.get(columns.truth, cases.main)
    cells = chunk.frame[columns.truth]
    blank = cells.is_null().to_numpy()
    if not cells.dtype.is_nested() and (values := chunk.values(columns.truth)).missing is not None:
        # A code that may be a class is left to be asked about.
        if code_among(cells, values.labels):
            return None
        blank = values.missing & ~np.isinf(0 if values.numbers is None else values.numbers)
    return blank if blank.any() else None


def _dropped(batch: Batch, rows: Bools) -> dict[Label | None, float]:
    """A row whose weight is itself missing counts as 1."""
    weights = np.ones(rows.sum()) if batch.weights is None else batch.weights[rows]
    weights = np.where(np.isfinite(weights), weights, 1.0)
    truth = batch.truth
    if truth.codes is None:
        sets = [each.sets.truth.take(np.flatnonzero(rows)) for each in batch.outputs if each.sets]
        # A row's weight is not split among its labels, which are named in case no other has them.
        named = {each.labels[code]: 0.0 for each in sets[:1] for code in np.unique(each.codes)}
        return {None: float(weights.sum()), **named}
    totals: dict[Label | None, float] = {}
    for code, weight in enumerate(np.bincount(truth.codes[rows], weights).tolist()):
        label = None if truth.labels[code] in (np.inf, -np.inf) else truth.labels[code]
        if weight:
            totals[label] = totals.get(label, 0.0) + weight
    return totals


@dataclass
class _BatchReader:
    columns: Columns
    request: Request
    unusable: Bools | None = None
    # A blank that an earlier column spells as it does its classes.
    blank_code: str | None = None

    def batch(self, main: Chunk, shared: Mapping[str, Chunk], models: Sequence[Chunk]) -> Batch:
        columns = self.columns
        holding = dict.fromkeys(columns.shared(), main) | dict(shared)
        truth = self._truth(holding[columns.truth], columns.truth) if columns.truth else _NO_TRUTH
        true_sets = None
        if columns.truth_sets:
            true_sets = self._sets(holding[columns.truths[0]], columns.truth_sets)
        outputs = tuple(
            Output(
                model.name,
                None if model.pred is None else self._scored(chunk, model.pred),
                self._scores(chunk, model),
                self._spares(chunk, columns.spares_of(at)),
                self._further(chunk, model.further),
                sets=None
                if true_sets is None
                else SetPair(true_sets, self._sets(chunk, model.sets) if model.sets else None),
            )
            for (at, model), chunk in zip(
                enumerate(columns.models), models or repeat(main), strict=False
            )
        )
        weight, cluster, id = columns.weight, columns.cluster, columns.id
        clusters = None if cluster is None else self._clusters(holding[cluster], cluster)
        return Batch(
            truth,
            outputs,
            main.row_numbers,
            main.part,
            main.part_name,
            None if weight is None else self._weights(holding[weight], weight),
            clusters,
            None if id is None else holding[id].ids(id),
            tuple(self._subgroups(holding[name], name) for name in columns.by),
            tuple(_descriptive(holding[name], name) for name in columns.others),
            ties=tuple(Tie(*tie, holding[tie.name].frame[tie.name]) for tie in columns.ties),
            further=self._questions(holding, clusters),
        )

    def _questions(
        self, holding: Mapping[str, Chunk], clusters: Hashes | None
    ) -> dict[str, Floats]:
        if clusters is None or not self.request.roles.tries:
            return {}
        ways, id = {BY_CLUSTER: clusters}, self.columns.id
        named = self.request.id is not None or self.request.several_models
        if id and named and id != self.columns.cluster:
            ids = self._clusters(holding[id], id)
            ways |= {} if ids is None else {BY_ID: mix(clusters ^ mix(ids, salt=1))}
        # A float holds 53 bits of a hash.
        return {way: (hashes >> np.uint64(11)).astype(np.float64) for way, hashes in ways.items()}

    def _sets(self, chunk: Chunk, columns: SetColumns) -> LabelSets:
        return read_sets(chunk, columns, self._reject, self.request.missing is not None)

    def _subgroups(self, chunk: Chunk, name: str) -> Values:
        periods = self.columns.periods
        if periods is None or name != periods.column:
            return _subgroups(chunk, name)
        if (values := periods.of(chunk)).missing is not None:
            self._reject(chunk, name, values.missing)
        return values

    def _clusters(self, chunk: Chunk, name: str) -> Hashes | None:
        keys = chunk.keys(name)
        if not keys.has_nulls():
            return stable_hashes(keys)
        self._reject(chunk, name, keys.is_null().to_numpy())
        return None

    def _bare(self, chunk: Chunk, name: str) -> Chunk:
        if name not in self.columns.wrapped:
            return chunk
        return replace(chunk, frame=unwrapped(chunk.frame[name]).to_frame())

    def _truth(self, chunk: Chunk, name: str) -> Values:
        values, marks = self._scored(chunk, name), self.columns.unlabelled
        if not marks:
            return values
        labels = tuple(None if label in marks else label for label in values.labels)
        if values.codes is not None:
            marked = np.array([label is None for label in labels], np.bool_)[values.codes]
        else:
            numbers = self._bare(chunk, name).readable_numbers(name)[0]
            marked = np.isin(numbers, [mark for mark in marks if isinstance(mark, int)])
        if marked.any():
            self._reject(chunk, name, marked)
        return replace(values, labels=labels)

    def _scores(self, chunk: Chunk, model: ModelColumns) -> dict[str, Floats]:
        if model.width and self.columns.truth_sets:
            labels = tuple(map(dict(self.columns.score_classes).__getitem__, model.score_names))
            (name,) = model.scores
            chunk = replace(chunk, frame=by_label(chunk.frame[name], labels).to_frame(name))
        if model.width:
            scores = list(np.ascontiguousarray(self._lists(chunk, model.scores[0], model.width).T))
        else:
            scores = [self._numbers(self._bare(chunk, name), name) for name in model.scores]
        if model.logits and self.unusable is None:
            scores = _probabilities(scores, apart=self.columns.truth_sets is not None)
        return dict(zip(model.score_names, scores, strict=True))

    def _lists(self, chunk: Chunk, name: str, width: int) -> Floats:
        matrix = as_matrix(chunk.frame[name], width)[0]
        if (faulty := np.asarray(~np.isfinite(matrix).all(axis=1))).any():
            row = chunk.row_numbers[faulty.argmax()]
            place = f"{chunk.part_name}, row {row}, column {name!r}"
            self._reject(chunk, name, faulty, f"{place} is not a list of {width:,} finite numbers.")
        return matrix

    def _further(self, chunk: Chunk, columns: Sequence[Further]) -> dict[str, Floats]:
        if self.columns.further_found:
            strict = replace(self.request, drop_missing=False)
            try:
                return _BatchReader(self.columns.as_asked(), strict)._checked(chunk, columns)
            except InputError:
                return {}
        return self._checked(chunk, columns)

    def _checked(self, chunk: Chunk, columns: Sequence[Further]) -> dict[str, Floats]:
        read, names = {}, {each.option: each.column for each in columns}
        for each in columns:
            numbers = self._bare(chunk, each.column).readable_numbers(each.column)[0]
            if (unusable := ~np.isfinite(numbers) & (numbers != each.endless)).any():
                self._reject(chunk, each.column, unusable)
            read[each.option] = numbers
        for each in (each for each in columns if each.at_most):
            if (above := read[each.option] > read[each.at_most]).any():
                raise _out_of_order(chunk, each, names[each.at_most], above)
        return read

    def _spares(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Values]:
        """Nobody asked for these, so one that is not a class in every row is just left out."""
        spares = {}
        for name in names:
            with suppress(InputError):
                values = self._bare(chunk, name).values(name)
                if values.codes is not None and values.missing is None:
                    spares[name] = _named(values, self.columns.labels)
        return spares

    def _scored(self, chunk: Chunk, name: str) -> Values:
        chunk = self._bare(chunk, name)
        values = chunk.values(name)
        if values.numbers is None and self.request.roles.tries:
            chunk = chunk.with_words_as_numbers(name, RIGHT_OR_WRONG)
            values = chunk.values(name)
        measured = self.request.roles.numeric or name in self.columns.measured
        if measured and values.numbers is None:
            self._numbers(chunk, name)
        elif values.missing is not None:
            self._refuse_class_as_blank(chunk, values)
            self._reject(chunk, name, values.missing)
        return _named(values, self.columns.labels)

    def _refuse_class_as_blank(self, chunk: Chunk, values: Values) -> None:
        """A code that is both true and predicted is no gap, so its rows are not to be dropped."""
        code = None if self.request.missing else code_among(chunk.frame[values.name], values.labels)
        if code and (code == self.blank_code or not self.request.drop_missing):
            raise InputError(
                f"{chunk.part_name}, column {values.name!r}: {code!r} could be a class or a blank. "
                + Message(
                    "For a class, pass {none}. "
                    "For a blank, pass {blank} and {--drop-missing True}.",
                    none=mention("missing", ""),
                    blank=mention("missing", code),
                )
            )
        self.blank_code = self.blank_code or code

    def _numbers(self, chunk: Chunk, name: str) -> Floats:
        numbers = chunk.readable_numbers(name)[0]
        if not (finite := np.isfinite(numbers)).all():
            self._reject(chunk, name, ~finite)
        return numbers

    def _weights(self, chunk: Chunk, name: str) -> Floats:
        weights = self._numbers(chunk, name)
        wrong, rule = weights < 0, "A weight cannot be negative."
        if self.request.weight_kind == "counts" and not wrong.any():
            wrong = np.floor(weights) < weights
            rule = Message(
                "A count is a whole number; other weights take {--weight-kind sampling}."
            )
        if (wrong := wrong & np.isfinite(weights)).any():
            place = chunk.place(name, int(wrong.argmax()))
            raise InputError(f"{place} holds {place.text}. " + rule)
        if (scale := self.columns.weight_scale) == 1:
            return weights
        if (huge := np.isfinite(weights) & (weights > _HEAVIEST / scale)).any():
            raise InputError(
                f"{chunk.place(name, int(huge.argmax()))} is vastly larger than the earlier "
                "weights. Put all the weights on one scale."
            )
        return weights * scale

    def _reject(self, chunk: Chunk, name: str, rows: Bools, fault: str = "") -> None:
        if self.request.drop_missing:
            self.unusable = rows if self.unusable is None else self.unusable | rows
            return
        spelled_blank = False
        if not fault:
            place = chunk.place(name, int(rows.argmax()))
            fault, spelled_blank = (
                cell_fault(place),
                bool(place.text) and cell_label(place.text) is None,
            )
        fault += other_faults(rows)
        fault += Message(" Correct it, or leave out such rows with {--drop-missing True}.")
        if spelled_blank and chunk.values(name).numbers is None:
            fault += Message(" If it is a class, pass {none}.", none=mention("missing", ""))
        raise InputError(fault)


def other_faults(rows: Bools) -> str:
    more = int(rows.sum()) - 1
    return f" At least {more:,} more row(s) cannot be scored either." if more else ""


def cell_fault(place: Place) -> str:
    label = cell_label(place.text)
    if label is None:
        spelled = f" ({listing([place.text])})" if place.text else ""
        return f"{place} has no value{spelled}."
    return not_a_number(place) if label_number(label) is None else f"{place} is infinite."


def _out_of_order(chunk: Chunk, low: Further, high: str, rows: Bools) -> InputError:
    first, second = (chunk.place(name, int(rows.argmax())) for name in (low.column, high))
    fault = f"{first} holds {first.text}, which is above the {second.text} in {high!r}. "
    if more := int(rows.sum()) - 1:
        fault += f"So it is in at least {more:,} more row(s). "
    return InputError(
        fault
        + Message(
            "Check that {low} and {high} are the right way round, or put each row's two in order.",
            low=mention(low.option),
            high=mention(low.at_most),
        )
    )


def _probabilities(logits: Sequence[Floats], apart: bool) -> list[Floats]:
    """`apart` says that any number of the classes may hold at once."""
    if apart or len(logits) == 1:
        return list(map(special.expit, logits))
    return list(special.softmax(logits, axis=0)) if len(logits[0]) else list(logits)


def _named(values: Values, names: Sequence[Label]) -> Values:
    """With the codes 0, 1, 2 and so on under the names that the user gave them."""
    if not names or not all(isinstance(name, str) for name in names) or values.codes is None:
        return values
    by_code: dict[Label | None, Label] = dict(enumerate(names))
    fractions = any(isinstance(label, float) for label in values.labels)
    if fractions or by_code.keys().isdisjoint(values.labels):
        return values
    labels = tuple(by_code.get(label, label) for label in values.labels)
    return replace(values, labels=labels, numbers=None)


def _descriptive(chunk: Chunk, name: str) -> Values:
    """A column that is not scored, in which an infinite number counts as a blank."""
    values = chunk.values(name)
    if values.missing is None or values.numbers is None:
        return values
    return replace(values, numbers=np.where(values.missing, np.nan, values.numbers))


def _subgroups(chunk: Chunk, name: str) -> Values:
    values = _descriptive(chunk, name)
    if values.codes is None and values.first_text is not None:
        raise InputError(
            f"{not_a_number(values.first_text)} As text the column has too many distinct values "
            + Message("for {--by} (the limit is {most:,}). ", most=MAX_CLASSES)
            + "Choose a column of groups."
        )
    return values
