"""From the names that the user gave, and the usual ones, to the columns that are read."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables import names
from assay.tables.cells.labels import fold
from assay.tables.request import Columns, ModelColumns, Request
from assay.tables.roles.arguments import Arguments
from assay.tables.roles.bounds import unmistakable_bounds
from assay.tables.roles.further import (
    bounds_for_level,
    check_one_or_each,
    named_further,
    with_further,
    with_own_pred,
)
from assay.tables.roles.glance import Glance, holds_cells, rows_sum_to_one
from assay.tables.roles.guessing import (
    Truth,
    guess_confidence,
    guess_model,
    guess_models,
    guess_only_output,
    guess_truth,
    long_form_hint,
    measurements,
)
from assay.tables.roles.pairing import id_column
from assay.tables.roles.rivals import (
    recodings,
    refuse_coded_prediction,
    refuse_counts,
    refuse_ranked_lists,
)
from assay.tables.roles.spares import SameClasses
from assay.tables.roles.weights import weight_scale
from assay.tables.table import InputTable


class Chooser:
    """Finds the named columns in the tables, and chooses the rest."""

    def __init__(
        self,
        tables: list[InputTable],
        truth_table: InputTable | None,
        given: Arguments,
        request: Request,
    ) -> None:
        self.tables, self.truth_table = tables, truth_table
        self.all = tables if truth_table is None else [*tables, truth_table]
        self.given, self.request = given, request
        self.truth_holder = truth_table or tables[0]
        self.glances = {table: Glance(table) for table in self.all}
        model = given.single.get("model")
        self.model_column = None if model is None else tables[0].find(model, "model")
        # Whether each model has columns of its own, and whether those are all in one table.
        self.side_by_side = request.several_models and model is None
        self.in_one_table = self.side_by_side and len(tables) == 1
        self.notes: list[str] = []
        self.guesses: list[str] = []
        self.further_found = False

    def columns(self) -> Columns:
        single = self.given.single
        weight, cluster, by = design_columns(self.all, self.given)
        id = id_column(self.all, single.get("id"), self.request, cluster)
        taken = {weight, cluster, id, *by, self.model_column}
        truth, models = self._truth_and_models(taken)
        classes = tuple(
            (table.find(name), label)
            for name, label in self.given.classes.items()
            for table in self.tables
            if table.has(name)
        )
        listed = (name for model in models if model.width for name in model.score_names)
        columns = Columns(
            truth,
            tuple(models),
            weight,
            cluster,
            id,
            by,
            tuple(dict.fromkeys(classes)),
            (*self.given.positional, *dict.fromkeys(listed)),
            scores_found=not self.given.models,
            truth_guessed=self._is_guessed(truth) and not _is_sure(truth, models),
            look_alikes=names.look_alikes(by, [c for table in self.all for c in table.columns]),
            labels=self.given.labels,
            score_of=self.request.score_of,
            further_found=self.further_found,
        )
        if self.all[1:] and not self.request.by_position:
            self.notes.append(f"Joined {listing(t.name for t in self.all)} by {id!r}.")
        elif self.all[1:]:
            self.notes.append(
                f"Paired the rows of {listing(t.name for t in self.all)} by position."
            )
        columns = self._with_rivals(self._with_spares(columns, taken))
        return replace(
            columns,
            others=self._others(columns),
            measured=self._measured(columns),
            wrapped=self._wrapped(columns),
            weight_scale=self._weight_scale(weight),
            guesses=self._guesses(columns),
        )

    def _truth_and_models(self, taken: set[str | None]) -> tuple[str, list[ModelColumns]]:
        main, given = self.tables[0], [] if self.tables[1:] else self.given.models
        models = [self._found(main, model) for model in given]
        said = {*taken, *(name for model in models for name in (model.pred, *model.scores))}
        glances = [self.glances[table] for table in self.tables]
        further = named_further(self.tables, self.given.further)
        if not further and (level := self.request.level) is not None:
            further = bounds_for_level(level, self.tables, glances, said, self.in_one_table)
        unasked = [] if further else self._unasked_bounds(said)
        beside = {each.column for model in further or unasked for each in model.further}
        truth = self._truth(taken | beside, models) if self.request.roles.truth else ""
        if unasked and not models:
            models = self._guessed_beside(unasked[0], {*taken, truth}, truth)
            further, unasked = ([], unasked) if models else (unasked, [])
        taken = taken | (beside if further else set())
        taken = taken | {truth}
        if self.tables[1:]:
            models = self._model_per_file(taken, truth, further)
        elif further and not models:
            models = [with_own_pred(main, taken, each, self.side_by_side) for each in further]
        elif further:
            models = with_further(models, further)
        elif not models:
            free = [name for name in main.columns if name not in taken]
            if not self.side_by_side:
                models = [self._guessed(main, free, truth)]
            elif truth:
                models = guess_models(self.glances[main], free, self._truth_of(truth))
        if unasked and beside.isdisjoint([models[0].pred, *models[0].scores]):
            models, self.further_found = with_further(models, unasked), True
        models = [self._completed(self._table(at), m, taken, truth) for at, m in enumerate(models)]
        self._check(truth, models)
        return truth, models

    def _unasked_bounds(self, taken: set[str | None]) -> list[ModelColumns]:
        roles, main = self.request.roles, self.tables[0]
        if self.request.several_models or (self.request.task and not roles.further):
            return []
        free = main.columns_except([*taken, self.given.single.get("truth")])
        return unmistakable_bounds(self.glances[main], free)

    def _guessed_beside(
        self, bounds: ModelColumns, taken: set[str | None], truth: str
    ) -> list[ModelColumns]:
        """The model that stands beside bounds which nobody asked for, if there is any."""
        main, free = self.tables[0], self.tables[0].columns_except(taken)
        try:
            return [self._guessed(main, free, truth)]
        except InputError:
            rest = main.columns_except([*taken, *(each.column for each in bounds.further)])
            if names.usual("pred", rest) or names.usual("score", rest):
                return [self._guessed(main, rest, truth)]
            return []

    def _table(self, model: int) -> InputTable:
        return self.tables[model % len(self.tables)]

    def _is_guessed(self, truth: str) -> bool:
        return bool(truth) and not (self.truth_table or "truth" in self.given.single)

    def _truth_of(self, name: str) -> Truth:
        shaky = self._is_guessed(name) and names.may_name_output(name)
        return Truth(self.glances[self.truth_holder], name, shaky)

    def _completed(
        self, table: InputTable, model: ModelColumns, taken: set[str | None], truth: str
    ) -> ModelColumns:
        """With a list taken as several scores, and whatever a confidence needs beside it."""
        glance = self.glances[table]
        # Where the truth holds lists too, they are its classes.
        listed = truth and model.pred and not model.scores and glance.width(model.pred)
        if listed and model.pred and not self.glances[self.truth_holder].width(truth):
            model = model._replace(pred=None, scores=(model.pred,))
        if self.request.score_of == "predicted" and not self.in_one_table:
            free = table.columns_except([*taken, model.pred, *model.scores])
            if not model.scores:
                model = model._replace(scores=(guess_confidence(glance, free),))
            called = [name for name in names.usual("pred", free) if name not in model.scores]
            model = model._replace(pred=called[0]) if not model.pred and len(called) == 1 else model
        if len(model.scores) != 1 or not (width := glance.width(name := model.scores[0])):
            return model
        called_logits = not self.given.models and {"logit", "logits"} & {*names.name_words(name)}
        if called_logits and not rows_sum_to_one(glance.lists(name)):
            self._guess(f"Put {name!r} through a softmax, going by its name.")
            model = model._replace(logits=True)
        return model._replace(width=width)

    def _with_spares(self, columns: Columns, taken: set[str | None]) -> Columns:
        """With the other columns of the same classes, unless the user has named both sides."""
        if not columns.truth or self.in_one_table or self.request.roles.numeric:
            return columns
        alike: list[str] = []
        spares, holder = [], self.glances[self.truth_holder]
        for at, model in enumerate(columns.models):
            free = self._table(at).columns_except(
                [*taken, columns.truth, model.pred, *model.scores]
            )
            free = [name for name in free if not names.is_counter(name)]
            search = SameClasses(self.glances[self._table(at)], free, holder, columns.truth, model)
            if columns.truth_guessed or columns.scores_found or not model.pred:
                alike += search.notable()
            spares.append(search.spares(columns.scores_found, columns.score_of == "predicted"))
            if columns.scores_found and not model.scores:
                self._note_unread_scores(free)
        if (earlier := self.request.earlier) and earlier.models == columns.models:
            # A small batch shows too little to choose for itself.
            spares = [
                tuple(name for name in earlier.spares_of(at) if name in self._table(at).columns)
                for at in range(len(spares))
            ]
        return replace(columns, same_classes=tuple(dict.fromkeys(alike)), spares=tuple(spares))

    def _with_rivals(self, columns: Columns) -> Columns:
        """With the other ways to read one model's table, unless one of them is the likelier."""
        if not columns.truth or self.all[1:] or self.in_one_table or self.request.roles.numeric:
            return columns
        (table,), truth, model = self.tables, columns.truth, columns.models[0]
        glance, free = self.glances[table], table.columns_except(columns.needed())
        if not self.request.earlier:
            refuse_counts(glance, free, columns)
        refuse_ranked_lists(glance, free, columns)
        if not self._truth_of(truth).shaky:
            return columns
        rivals = recodings(glance, free, truth)
        refuse_coded_prediction(glance, truth, model, rivals)
        # Tools append their predictions, so the column before one called Label may be the truth.
        pred = model.pred if columns.scores_found and not model.scores else None
        earlier = pred in table.columns[: table.columns.index(truth)]
        swappable = earlier and not names.usual_role(pred or "")
        return replace(columns, recoded=tuple(rivals), sides_guessed=swappable)

    def _note_unread_scores(self, free: Sequence[str]) -> None:
        if unused := list(filter(names.is_confidence_name, free)):
            advice = Message("; {--score-of predicted} reads it as the prediction's confidence.")
            self.notes.append(f"Did not use {unused[0]!r}" + advice)
        elif unused := names.usual("score", free):
            self.notes.append(f"Did not use {listing(unused)}: no numbers, nor lists of them.")

    def _guess(self, note: str) -> None:
        self.notes.append(note)
        self.guesses.append(note)

    def _guesses(self, columns: Columns) -> tuple[str, ...]:
        """Every report lists its columns, so only a choice that no usual name backs is noted."""
        output, truth = self.request.roles.output, columns.truth
        if truth and "truth" not in self.given.single:
            named = names.usual_role(truth) is not None
            # With no column called a prediction, one called `label` might have been it.
            backed = named and all(names.usual_role(m.pred or "") for m in columns.models)
            among = self.truth_table and _has_choice(self.truth_table, columns.id) and not named
            self._tell(
                "truth", truth, not named, bool(among or (columns.truth_guessed and not backed))
            )
        for at, model in enumerate(columns.models):
            unnamed = model.pred and names.role_of(model.pred) in (None, "truth")
            if model.pred and unnamed and not (self.given.models or self.in_one_table):
                self._tell(output, model.pred, True, _has_choice(self._table(at), columns.id))
        of_files = (guess for table in self.all for guess in table.guesses)
        return tuple(dict.fromkeys([*of_files, *self.guesses]))

    def _tell(self, role: str, name: str, noted: bool, matters: bool) -> None:
        what = "prediction" if role == "pred" else role
        said = f"Guessed that {name!r} is the column for the {what}."
        self.notes += [said] if noted and said not in self.notes else []
        self.guesses += [said] if matters else []

    def _wrapped(self, columns: Columns) -> tuple[str, ...]:
        read = [(self.truth_holder, columns.truth)] if columns.truth else []
        read += [
            (self._table(at), n) for at in range(len(columns.models)) for n in columns.of_model(at)
        ]
        for table in self.all:
            self.glances[table].read(name for holder, name in read if holder is table)
        wrapped = tuple(dict.fromkeys(n for table, n in read if self.glances[table].is_wrapped(n)))
        if wrapped:
            self.notes.append(f"Took the numbers in {listing(wrapped)} out of their brackets.")
        return wrapped

    def _weight_scale(self, name: str | None) -> float:
        if name is None or self.request.weight_kind == "counts":
            return 1.0
        table = next(table for table in self.all if name in table.parts[0].names)
        earlier = self.request.earlier
        scale = earlier.weight_scale if earlier else weight_scale(self.glances[table], name)
        if scale != 1:
            self.notes.append(f"Multiplied the weights by {scale:g}, which changes no metric.")
        return scale

    def _measured(self, columns: Columns) -> tuple[str, ...]:
        if not self.request.drop_missing or self.request.task is not None:
            return ()
        tables = {model.pred: self._table(at) for at, model in enumerate(columns.models)}
        tables[columns.truth] = self.truth_holder
        samples = {name: self.glances[table].chunk(name) for name, table in tables.items() if name}
        return measurements({name: rows for name, rows in samples.items() if rows is not None})

    def _truth(self, taken: set[str | None], models: Sequence[ModelColumns]) -> str:
        table = self.truth_holder
        if "truth" in self.given.single:
            return table.find(self.given.single["truth"], "truth")
        said = [name for m in models for name in (m.pred, *m.scores) if name is not None]
        said = [] if self.truth_table else said
        ids = names.matches(self.given.single.get("id", "id"), table.columns)
        free = [name for name in table.columns if name not in (*said, *ids, self.model_column)]
        # A subgroup may be the truth itself, but only a usual name says so.
        free = [name for name in free if name not in taken or names.usual_role(name)]
        submission = self.tables[0] if self.truth_table else None
        return guess_truth(self.glances[table], free, said, submission)

    def _model_per_file(
        self, taken: set[str | None], truth: str, further: Sequence[ModelColumns]
    ) -> list[ModelColumns]:
        given, count = self.given.models, len(self.tables)
        check_one_or_each(given, count)
        stems = file_stems(self.tables)
        models = []
        for at, (table, stem) in enumerate(zip(self.tables, stems, strict=True)):
            if given:
                model = self._found(table, given[at % len(given)])
            elif further:
                model = with_own_pred(table, taken, further[at])
            else:
                model = self._guessed(table, table.columns_except(taken), truth)
            models.append(model._replace(name=stem, further=further[at].further if further else ()))
        return models

    def _found(self, table: InputTable, model: ModelColumns) -> ModelColumns:
        pred = None if model.pred is None else table.find(model.pred, self.request.roles.output)
        scores = tuple(
            table.find(name, "logits" if model.logits else "score") for name in model.scores
        )
        spelled = dict(zip((model.pred, *model.scores), (pred, *scores), strict=True))
        return model._replace(name=spelled.get(model.name) or model.name, pred=pred, scores=scores)

    def _guessed(self, table: InputTable, free: Sequence[str], truth: str) -> ModelColumns:
        if not truth:
            return guess_only_output(self.glances[table], free, self.request.roles)
        model = guess_model(self.glances[table], free, self._truth_of(truth))
        earlier = self.request.earlier.models[0] if self.request.earlier else model
        # Scores under no usual name were known by their values, which a small batch may not show.
        differing = {*model.scores} ^ {*earlier.scores}
        unnamed = differing and all(name in free and not names.role_of(name) for name in differing)
        return earlier if unnamed and earlier.pred == model.pred else model

    def _check(self, truth: str, models: Sequence[ModelColumns]) -> None:
        if self.side_by_side and len(models) < 2:
            scores = Message(" or {--score}") if truth else ""
            needs = "A comparison needs two or more models: repeat "
            output = mention(self.request.roles.output)
            stacked = long_form_hint(self.tables[0])
            raise InputError(
                Message.of(needs, output, scores, ", or give one file for each.", stacked)
            )
        if len({model.name for model in models}) < len(models):
            raise InputError(f"A model is named twice in {listing(m.name for m in models)}.")
        for model in models:
            further = [each.column for each in model.further]
            if len(set(further)) < len(further):
                options = listing(each.option for each in model.further)
                raise InputError(f"{options} each need a column of their own, not {further[0]!r}.")
            if self.truth_table is None and truth in (model.pred, *model.scores, *further):
                raise InputError(f"The column {truth!r} cannot be both the truth and a prediction.")
            if len(set(model.scores)) < len(model.scores):
                twice = f" names a column twice in {listing(model.scores)}."
                raise InputError(Message.of(mention("score"), twice))

    def _others(self, columns: Columns) -> tuple[str, ...]:
        if not self.request.find_weak:
            return ()
        others: list[str] = []
        for table in self.all:
            rest = table.columns_except([*replace(columns.as_asked(), spares=()).needed(), *others])
            glance = self.glances[table]
            glance.read(rest)
            others += [
                name
                for name in rest
                if (cells := glance.cells(name)) is not None and holds_cells(cells.dtype)
            ]
        return tuple(others)


def design_columns(
    tables: Sequence[InputTable], given: Arguments
) -> tuple[str | None, str | None, tuple[str, ...]]:
    """The weight, the cluster and the subgroups, each from whichever table has it."""

    def find(name: str, option: str) -> str:
        return next((table for table in tables if table.has(name)), tables[0]).find(name, option)

    weight, cluster = (
        find(given.single[role], role) if role in given.single else None
        for role in ("weight", "cluster")
    )
    return weight, cluster, tuple(dict.fromkeys(find(name, "by") for name in given.by))


def file_stems(tables: Sequence[InputTable]) -> list[str]:
    """What to call the model of each file."""
    stems = [Path(table.name).name.removesuffix(".gz") for table in tables]
    stems = [os.path.splitext(stem)[0] for stem in stems]
    return stems if len(set(stems)) == len(tables) else [table.name for table in tables]


def _has_choice(table: InputTable, id: str | None) -> bool:
    return len(table.columns_except([id])) > 1


def _is_sure(truth: str, models: Sequence[ModelColumns]) -> bool:
    """By its own name, or as `price` is beside `predicted_price`."""
    role = names.usual_role(truth)
    if role is None:
        return fold(truth) in {names.without_role_words(model.pred or "") for model in models}
    # What was expected may be the right answer, or what a model forecast.
    return role != ("truth", 1) and fold(truth) != "expected"
