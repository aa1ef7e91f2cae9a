"""Which columns hold each row's true labels, and which each model's labels or scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from assay.base.arrays import is_sparse
from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.lazy import pl
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables import names
from assay.tables.cells.label_lists import (
    BRACKETS,
    MARKS,
    entries_of,
    is_list_type,
    marks_in,
    separator_of,
)
from assay.tables.cells.verdicts import YES_OR_NO
from assay.tables.request import Columns, ModelColumns, SetColumns
from assay.tables.roles import label_names
from assay.tables.roles.arguments import Named, NamedModel
from assay.tables.roles.chooser import Chooser, design_columns, file_stems
from assay.tables.roles.further import check_one_or_each
from assay.tables.roles.glance import Glance, holds_cells
from assay.tables.roles.pairing import id_column
from assay.tables.roles.rivals import is_sorted_in_each_row, reordered_labels
from assay.tables.roles.spares import at_each_end
from assay.tables.set_reading import by_label
from assay.tables.table import InputTable

_OUTPUTS = ("pred", "score", "logits")
_SURE_FIRST = (BRACKETS, *MARKS, " ", "")
_EMPTY_CELLS = "An empty cell is a row with no labels."
_FORMS = "a column of lists, or a pattern such as 'true_*' for a column for each label"


class _Side(NamedTuple):
    """The truth, or one output of a model, as its first rows show it."""

    names: tuple[str, ...]
    # How many labels it has a place for; 0 for lists of labels.
    width: int = 0
    # What those labels may be, the likeliest first. Empty where only their order is known.
    readings: Sequence[tuple[Label, ...]] = ()
    separator: str = ""
    # Whether it holds other numbers than 0 and 1.
    graded: bool = False
    sparse: bool = False
    # The marks, and the space, that stand within its labels.
    within: frozenset[str] = frozenset()


class SetChooser(Chooser):
    def columns(self) -> Columns:
        single, given = self.given.single, self.given
        weight, cluster, by = design_columns(self.all, given)
        id = id_column(self.all, single.get("id"), self.request)
        self.taken = {weight, cluster, id, *by, self.model_column}
        if self.tables[1:]:
            check_one_or_each(given.sets, len(self.tables))
        named = given.sets * (len(self.tables) if len(given.sets) == 1 else 1)
        sides = [self._named_model(self._table(at), each) for at, each in enumerate(named)]
        truth = self._truth_side([side for model in sides for side in model.values()])
        if not sides:
            sides = [found for table in self.tables for found in self._found_models(table, truth)]
        every = [truth, *(side for model in sides for side in model.values())]
        self._refuse_ranked_lists(every)
        if self.request.earlier is None:
            truth = _split_alike(truth, every)
            sides = [{role: _split_alike(s, every) for role, s in own.items()} for own in sides]
        titles = file_stems(self.tables) if self.tables[1:] else [each.name for each in named]
        self.score_classes: dict[str, Label] = {}
        labels = self._labels(truth, sides)
        models = [
            self._model(titles[at] if titles else "", own, truth, labels)
            for at, own in enumerate(sides)
        ]
        self._check_count(models)
        columns = Columns(
            "",
            tuple(models),
            weight,
            cluster,
            id,
            by,
            tuple(self.score_classes.items()),
            look_alikes=names.look_alikes(by, [c for table in self.all for c in table.columns]),
            labels=given.labels,
            weight_scale=self._weight_scale(weight),
            truth_sets=self._set_columns(truth, labels),
        )
        if self.all[1:]:
            how = "position" if self.request.by_position else repr(id)
            self.notes.append(f"Paired the rows of {listing(t.name for t in self.all)} by {how}.")
        return replace(columns, others=self._others(columns), guesses=tuple(self.guesses))

    def _check_count(self, models: Sequence[ModelColumns]) -> None:
        if self.side_by_side and len(models) < 2:
            raise InputError(
                Message(
                    "A comparison needs two or more models: repeat {--pred} or {--score}, or give "
                    "one file for each."
                )
            )
        self._check("the truth", models)

    def _refuse_ranked_lists(self, sides: Sequence[_Side]) -> None:
        """A zero-shot classifier lists every label, in the order of each row's scores."""
        for table in self.tables:
            glance, free = self.glances[table], self._free(table)
            read = [side.names[0] for side in sides if len(side.names) == 1]
            for name in at_each_end(free):
                size = len(reordered_labels(glance, name))
                beside = (c for c in read if c in free and glance.width(c) == size)
                if size and (name in read or any(is_sorted_in_each_row(glance, c) for c in beside)):
                    raise InputError(
                        f"{name!r} lists all the labels, in another order in each row, so it is "
                        "no set of them and a place in the scores is no one label's. Save each "
                        "row's scores by label, as with dict(zip(labels, scores)), in its place."
                    )

    # Finding the columns.

    def _free(self, table: InputTable) -> list[str]:
        free = [c for c in table.columns if c not in self.taken and not names.is_counter(c)]
        self.glances[table].read(free)
        return free

    def _named_model(self, table: InputTable, model: NamedModel) -> dict[str, _Side]:
        return {role: self._named(table, each, role) for role, each in model.outputs.items()}

    def _named(self, table: InputTable, named: Named, option: str) -> _Side:
        first, *more = named.columns
        if (not more and not table.has(first)) or ("*" in first and first not in table.columns):
            free = [name for name in table.columns if name not in self.taken]
            if len(fitting := label_names.matching(first, free)) > 1:
                side = self._side(table, list(fitting))
                labels = label_names.as_labels(list(fitting.values()))
                return side._replace(readings=[labels, *side.readings])
            if "," in first:
                first, *more = first.split(",")
        side = self._side(table, [table.find(name, option) for name in (first, *more)])
        if len(set(side.names)) < len(side.names):
            raise InputError(Message.of(mention(option), " names a column twice."))
        if named.labels and more:
            return side._replace(readings=label_names.readings(list(map(str, named.labels))))
        return side._replace(readings=()) if named.by_place else side

    def _side(self, table: InputTable, columns: Sequence[str]) -> _Side:
        glance = self.glances[table]
        glance.read(columns)
        if len(columns) > 1:
            graded = any(_is_graded(glance.numbers(name)) for name in columns)
            return _Side((*columns,), len(columns), label_names.readings(columns), graded=graded)
        (name,) = columns
        stored: Any = getattr(table.parts[0], "data", {}).get(name)
        if is_sparse(stored):
            return _Side((name,), stored.shape[1], separator=BRACKETS, sparse=True)
        if (cells := glance.cells(name)) is None:
            # Whatever is wrong with it comes up when it is read.
            return _Side((name,))
        readings = []
        if isinstance(cells.dtype, pl.Struct):
            readings = [label_names.as_labels(cells.struct.fields)]
            cells = by_label(cells, readings[0])
        earlier = self._earlier(name)
        separator = (earlier and earlier.separator) or separator_of(cells)
        entries = entries_of(cells, separator)
        numbers, sizes = entries.numbers(), entries.sizes[entries.sizes > 0]
        width = int(np.bincount(sizes).argmax()) if len(sizes) else 0
        even = width > 1 and bool((entries.sizes[~entries.faulty] == width).all())
        # A list of the labels 0 and 1 has at most two entries, and not always both.
        ones = 2 * np.isin(numbers, (0, 1)).sum() > len(numbers) and width > 2
        ones |= even and bool(np.isin(numbers, (0, 1)).all())
        ones &= not (width > 2 and _are_distinct(numbers, entries.owners))
        graded = bool((np.floor(numbers) < numbers).any())
        placed = earlier.by_place if earlier else ones or graded or bool(readings)
        within = marks_in(entries.values)
        return _Side((name,), width if placed else 0, readings, separator, graded, within=within)

    def _earlier(self, name: str) -> SetColumns | None:
        """How the column was read before, since a small batch shows too little."""
        if (earlier := self.request.earlier) is None:
            return None
        known = (earlier.truth_sets, *(model.sets for model in earlier.models))
        return next((each for each in known if each and each.names == (name,)), None)

    def _truth_side(self, outputs: Sequence[_Side]) -> _Side:
        table = self.truth_holder
        said = set() if self.truth_table else {name for side in outputs for name in side.names}
        if self.given.truths:
            truth = self._named(table, self.given.truths, "truth")
            if both := [name for name in truth.names if name in said]:
                raise InputError(f"The column {both[0]!r} cannot be both truth and prediction.")
            return truth
        free = [name for name in self._free(table) if name not in said]
        glance, main = self.glances[table], self.tables[0]
        listed = [
            c for c in free if _may_list(glance, c) and label_names.role_in(c) not in _OUTPUTS
        ]
        flags = [name for name in free if _holds_flags(glance, name)]
        found = label_names.families(self._free(main))
        scored = [text for role in _OUTPUTS for text in found.get(role, {}).values()]
        scored += [str(label) for side in outputs for each in side.readings for label in each]
        scored += main.columns if self.truth_table else ()
        stems = {names.without_role_words(c) for c in main.columns if names.role_of(c) == "pred"}
        ones = [
            names.usual("truth", listed),
            [name for name in listed if names.without_role_words(name) in stems],
        ]
        several = [
            list(label_names.families(flags).get("truth", ())),
            [name for name in flags if name in scored],
            flags if self.truth_table and flags == free else [],
        ]
        sure = [*(c for c in ones if len(c) == 1), *(c for c in several if len(c) > 1)]
        if sure:
            return self._side(table, sure[0])
        lists = free if len(free) == 1 else [name for name in listed if _has_lists(glance, name)]
        if len(lists) != 1:
            raise _cannot_tell(table, "true labels", Message("{--truth}"))
        self._guess(f"Guessed that {lists[0]!r} is the column for the truth.")
        return self._side(table, lists)

    def _found_models(self, table: InputTable, truth: _Side) -> list[dict[str, _Side]]:
        glance, shares = self.glances[table], self.truth_table is None
        free = [name for name in self._free(table) if not (shares and name in truth.names)]
        listed = [name for name in free if _may_list(glance, name)]
        if self.in_one_table:
            called = [name for name in listed if label_names.role_in(name) in _OUTPUTS]
            called = called if len(called) > 1 else [c for c in listed if _has_lists(glance, c)]
            return [{_output_of(name): self._side(table, [name])} for name in called]
        numeric = [
            name for name in free if glance.holds_numbers(name) or _holds_flags(glance, name)
        ]
        groups = label_names.families(numeric)
        found = {role: list(groups[role]) for role in _OUTPUTS if role in groups}
        for role in _OUTPUTS:
            called = [name for name in listed if label_names.role_in(name) == role]
            if len(called) > 1:
                raise _cannot_tell(table, "predictions", Message.of(mention(role)))
            found |= {role: called} if called else {}
        if found:
            return [{role: self._side(table, columns) for role, columns in found.items()}]
        spelled = {*truth.names, *(str(label) for each in truth.readings for label in each)}
        alike = [name for name in (numeric if truth.width else listed) if name in spelled]
        lists = free if len(free) == 1 else [name for name in listed if _has_lists(glance, name)]
        if not alike and len(lists) != 1:
            raise _cannot_tell(table, "predictions", Message("{--pred} or {--score}"))
        if not alike:
            self._guess(f"Guessed that {lists[0]!r} is the column for the prediction.")
        return [{"pred": self._side(table, alike or lists)}]

    # Saying which label each place stands for.

    def _labels(self, truth: _Side, models: Sequence[dict[str, _Side]]) -> tuple[Label, ...]:
        """Those of the truth's places, or else any that were given."""
        given = self.given.labels
        if not truth.width:
            return given
        if given and len(given) != truth.width:
            raise _miscounted(truth, len(given))
        if given:
            return next((each for each in truth.readings if set(each) == set(given)), given)
        sides = [side for model in models for side in model.values() if side.width == truth.width]
        theirs = [each for side in sides for each in side.readings]
        shared = [each for each in truth.readings if set(each) in map(set, theirs)]
        return next(iter([*shared, *truth.readings, *theirs]), tuple(range(truth.width)))

    def _placed(self, side: _Side, truth: _Side, labels: tuple[Label, ...]) -> tuple[Label, ...]:
        """The label of each of an output's places."""
        if not labels:
            return side.readings[0] if side.readings else tuple(range(side.width))
        if same := [each for each in side.readings if set(each) == set(labels)]:
            return same[0]
        if overlapping := [each for each in side.readings if set(each) & set(labels)]:
            odd = [each for each in (*labels, *overlapping[0]) if each not in overlapping[0]]
            odd += [each for each in overlapping[0] if each not in labels]
            raise InputError(
                f"The truth and {listing(side.names, 3)} do not both have {listing(odd)}. Give "
                "them the same labels, or name the columns to read."
            )
        if side.width != len(labels):
            raise _miscounted(side, len(labels))
        if side.readings and not self.given.labels:
            self._guess(f"Paired {listing(side.names, 3)} with {listing(labels, 3)} in order.")
        return self.given.labels or labels

    def _set_columns(self, side: _Side, labels: tuple[Label, ...]) -> SetColumns:
        if side.separator == " ":
            self._guess(f"Took each word in {side.names[0]!r} for a label.")
        plain = not side.width and side.separator != BRACKETS and self.request.missing is None
        if plain and _EMPTY_CELLS not in self.notes:
            self.notes.append(_EMPTY_CELLS)
        numbered = labels == tuple(range(len(labels)))
        if side.sparse and not (numbered or all(isinstance(label, str) for label in labels)):
            raise InputError("The columns of a sparse matrix can be named only by text.")
        by_place = bool(side.width) and not side.sparse
        return SetColumns(side.names, labels, by_place, side.separator)

    def _model(
        self, name: str, sides: dict[str, _Side], truth: _Side, labels: tuple[Label, ...]
    ) -> ModelColumns:
        pred, scores = sides.get("pred"), sides.get("score") or sides.get("logits")
        if pred and not scores and pred.graded and pred.width:
            pred, scores = None, pred
        if scores and len(scores.names) == 1 and not scores.sparse:
            table = next(each for each in self.tables if each.has(scores.names[0]))
            scores = scores._replace(width=scores.width or self.glances[table].width(*scores.names))
        if scores and pred and not self.given.sets and not _surely_by_label(scores, labels):
            self.notes.append(f"Did not use {scores.names[0]!r}: its labels are not known.")
            scores = None
        model = ModelColumns(name or _title(pred or scores), None)
        if pred:
            own = self._placed(pred, truth, labels) if pred.width else self.given.labels
            model = model._replace(sets=self._set_columns(pred, own))
        if scores is None:
            return model
        if scores.width < 2 or scores.sparse:
            raise InputError(
                f"{scores.names[0]!r} must have a score for each label in every row: a list of "
                "them, or a column for each. Give all the columns, as in 'score_*'."
            )
        logits = "logits" in sides and "score" not in sides
        if logits and not self.given.sets:
            self._guess(f"Put {listing(scores.names, 3)} through a sigmoid, going by the name.")
        width = scores.width if len(scores.names) == 1 else 0
        model = model._replace(scores=scores.names, width=width, logits=logits)
        placed = self._placed(scores, truth, labels)
        self.score_classes |= zip(model.score_names, placed, strict=True)
        return model


def _split_alike(side: _Side, every: Sequence[_Side]) -> _Side:
    """One column may show too little of how labels are parted: 'big cat' beside 'big cat|dog'."""
    if side.width or side.separator == BRACKETS:
        return side
    others = [
        each for each in every if each.separator not in ("", side.separator) and not each.width
    ]
    surer = [
        each
        for each in others
        if _SURE_FIRST.index(each.separator) < _SURE_FIRST.index(side.separator)
    ]
    marks = [each.separator for each in surer if each.separator != BRACKETS]
    if any(side.separator in each.within for each in surer):
        return side._replace(separator=next(iter(marks), MARKS[0]))
    return side._replace(separator=side.separator or next(iter(marks), ""))


def _is_graded(numbers: np.ndarray | None) -> bool:
    return numbers is not None and bool((np.floor(numbers) < numbers).any())


def _are_distinct(numbers: np.ndarray, owners: np.ndarray) -> bool:
    """Whether no row has a number twice, as none has a label twice."""
    return len({*zip(owners.tolist(), numbers.tolist(), strict=True)}) == len(owners)


def _holds_flags(glance: Glance, name: str) -> bool:
    """A -1 for 'unknown' is among them, so that reading it gives an error that names it."""
    labels = {each.lower() if isinstance(each, str) else each for each in glance.labels(name)}
    return bool(labels) and labels <= {-1, 0, 1, *YES_OR_NO}


def _may_list(glance: Glance, name: str) -> bool:
    cells = glance.cells(name)
    if cells is None or _holds_flags(glance, name):
        return False
    return not (holds_cells(cells.dtype) and cells.count() and _plain(cells))


def _plain(cells: pl.Series) -> bool:
    """Whether every cell is one number."""
    numbers = cells.cast(pl.String).str.to_lowercase().replace({"true": "1", "false": "0"})
    return numbers.cast(pl.Float64, strict=False).null_count() == cells.null_count()


def _has_lists(glance: Glance, name: str) -> bool:
    """Commas and spaces are in any prose, so they show nothing."""
    cells = glance.cells(name)
    if cells is None or cells.dtype.is_nested():
        return cells is not None and is_list_type(cells.dtype)
    return holds_cells(cells.dtype) and separator_of(cells) in (BRACKETS, "|")


def _output_of(name: str) -> str:
    role = label_names.role_in(name)
    return role if role in _OUTPUTS else "pred"


def _surely_by_label(scores: _Side, labels: tuple[Label, ...]) -> bool:
    """A list beside the predicted labels may hold the scores of those alone."""
    return bool(scores.readings) or 0 < scores.width == len(labels)


def _title(side: _Side | None) -> str:
    assert side is not None
    return side.names[0] if len(side.names) == 1 else "predictions"


def _cannot_tell(table: InputTable, what: str, options: Message) -> InputError:
    return InputError(
        f"Cannot tell which columns of {table.name} hold the {what}. Name them with "
        + options
        + f": {_FORMS}. Its columns are {listing(table.columns, 30)}."
    )


def _miscounted(side: _Side, labels: int) -> InputError:
    return InputError(
        f"There are {labels:,} labels, but {side.width:,} in {listing(side.names, 3)}. Give the "
        + Message("truth, the predictions and any {--labels} the same ones.")
    )
