"""What the user asked to have read, and which columns that came to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Mention, Message, mention
from assay.base.score_map import ScoreMap
from assay.options.evaluation import Options
from assay.tables.periods import Periods
from assay.tables.ties import TieColumn


class Further(NamedTuple):
    """A further column of numbers that each model has. A task declares it by its option."""

    option: str
    # The infinity that it may hold, if any, and the option whose column it may not exceed.
    endless: float = 0.0
    at_most: str = ""
    # Its name in the table, once that is known.
    column: str = ""


@dataclass(frozen=True)
class Roles:
    """The columns that a task reads."""

    # The option that names each model's column.
    output: str = "pred"
    truth: bool = True
    # Whether those two hold numbers, whatever they look like.
    numeric: bool = False
    # Whether there is a positive class, which one column of numbers is then a score of.
    positive: bool = False
    # Given all together or not at all. With them a model need have no `output`.
    further: tuple[Further, ...] = ()
    # Whether rows that share a cluster or an id may be several tries at one question.
    tries: bool = False
    # Whether the truth and the output are each a set of labels, in one column or in several.
    sets: bool = False


@dataclass(frozen=True, eq=False)
class Request(Options):
    """The options, with what follows from them for reading."""

    roles: Roles = Roles()
    several_models: bool = False
    # Whether the rows are kept, so that a verdict may be asked of them later.
    kept: bool = False
    # For a column of `by`: the edges of its ranges, None for each value, or "" to choose.
    edges: Mapping[str, tuple[float, ...] | str | None] = field(default_factory=dict)
    # The columns of the rows that these are to join, which are then read alike.
    earlier: Columns | None = None
    # Whether a blank truth is a label that has not arrived yet.
    awaits_labels: bool = False
    # Whether `better` was taken from a column's name.
    better_by_name: bool = False
    # What the scores of two classes go through as they are read.
    score_map: ScoreMap | None = None

    @property
    def judged(self) -> bool:
        """Whether a pass or a winner may rest on these rows, and so be open to doubt."""
        return bool(self.require or self.several_models or self.kept or self.save_summary)

    def refuse_on_dask(self) -> None:
        if self.by_position:
            raise InputError(
                Message(
                    "{--by-position} needs the rows in one order, which Dask does not keep across "
                    "tables. Join them by {--id}, or read them without Dask."
                )
            )
        if self.model is not None:
            raise InputError(
                Message(
                    "{--model} does not work on Dask. Read the table without it, or give a column "
                    "or a file for each model."
                )
            )


@dataclass(frozen=True)
class SetColumns:
    """Where each row's set of labels stands."""

    names: tuple[str, ...]
    # All the labels in order; none where only the rows can tell.
    labels: tuple[Label, ...] = ()
    # Whether each label has a place that holds 0 or 1, and is not listed.
    by_place: bool = False
    # What parts the entries of a cell that is text. Batches need not agree on it.
    separator: str = field(default="", compare=False)


class ModelColumns(NamedTuple):
    name: str
    pred: str | None
    scores: tuple[str, ...] = ()
    # Where its one column of scores holds lists, their length.
    width: int = 0
    # Whether the scores are still to be put through a softmax or a sigmoid.
    logits: bool = False
    further: tuple[Further, ...] = ()
    # In place of `pred`, where it predicts a set of labels.
    sets: SetColumns | None = None

    @property
    def score_names(self) -> tuple[str, ...]:
        """With a name for each place in a list."""
        return tuple(f"{self.scores[0]}[{at}]" for at in range(self.width)) or self.scores


class RankingColumns(NamedTuple):
    """What a ranking reads besides. Its query is the `id`, since each query becomes a row."""

    item: str | None
    # The scores, such as distances, whose lowest comes first.
    lower_first: tuple[str, ...] = ()


@dataclass(frozen=True)
class Columns:
    """The columns that were taken, under the names that the table gives them."""

    # "" where the task reads none.
    truth: str
    models: tuple[ModelColumns, ...]
    weight: str | None = None
    cluster: str | None = None
    id: str | None = None
    by: tuple[str, ...] = ()
    # The score columns whose class was given by hand.
    score_classes: tuple[tuple[str, Label], ...] = ()
    # The score columns that came as one array, whose order is that of the sorted classes.
    positional: tuple[str, ...] = ()
    # Whether the scores were found by their names, and so may be set aside if they do not fit.
    scores_found: bool = False
    others: tuple[str, ...] = ()
    # The truth and predictions in which --drop-missing takes any text for a slip.
    measured: tuple[str, ...] = ()
    # The ids and times that are read beside the rows. Batches need not agree on them.
    ties: tuple[TieColumn, ...] = field(default=(), compare=False)
    # Whether neither the user nor an unmistakable name said which is the truth.
    truth_guessed: bool = field(default=False, compare=False)
    # Columns that were not read, whose names could be taken for one of `by`.
    look_alikes: tuple[str, ...] = field(default=(), compare=False)
    # As the options of these names say.
    labels: tuple[Label, ...] = ()
    score_of: str | None = None
    # What the weights are multiplied by, where their squares would not fit in a float.
    weight_scale: float = 1.0
    # The columns whose numbers stand in a wrapper, such as tensor(1.5).
    wrapped: tuple[str, ...] = field(default=(), compare=False)
    # Columns that were not taken, but hold the same classes.
    same_classes: tuple[str, ...] = field(default=(), compare=False)
    # Those that follow the guessed truth, under other names for its classes.
    recoded: tuple[str, ...] = field(default=(), compare=False)
    # Whether the truth and the prediction could as well be the other way round.
    sides_guessed: bool = field(default=False, compare=False)
    # For each model, the columns that are read because they may prove to be its predictions.
    spares: tuple[tuple[str, ...], ...] = field(default=(), compare=False)
    # The true values that mean "no label", whose rows are dropped.
    unlabelled: tuple[Label, ...] = field(default=(), compare=False)
    # In sentences, the choices among these columns that could have gone another way.
    guesses: tuple[str, ...] = field(default=(), compare=False)
    # Whether nobody asked for the further columns, which are then left out if they do not fit.
    further_found: bool = field(default=False, compare=False)
    ranking: RankingColumns | None = None
    # Those of `by` that hold each row's time, and the fold that it was predicted in.
    periods: Periods | None = None
    fold: str | None = None
    # In place of `truth`, where that is a set of labels.
    truth_sets: SetColumns | None = None

    @property
    def truths(self) -> tuple[str, ...]:
        """Every column of the truth."""
        return self.truth_sets.names if self.truth_sets else (*filter(None, [self.truth]),)

    @property
    def may_be_pending(self) -> bool:
        """A blank among sets of labels, or in a ranking, has a meaning of its own."""
        return bool(self.truth) and not (self.truth_sets or self.ranking)

    def as_asked(self) -> Columns:
        """Without further columns that nobody asked for."""
        if not self.further_found:
            return self
        return replace(self, models=tuple(model._replace(further=()) for model in self.models))

    def read_unlike(self, other: Columns) -> str | Mention | None:
        """What sets the two apart, other than the names of their columns."""
        if self.periods != other.periods:
            return mention("every" if self.periods and other.periods else "time")
        for name in ("labels", "score_of", "fold"):
            if getattr(self, name) != getattr(other, name):
                return mention(name)
        orders = {bool(each.ranking.lower_first) for each in (self, other) if each.ranking}
        if len(orders) > 1:
            return mention("better")
        for ours, theirs in zip(self.models, other.models, strict=False):
            if ours.logits != theirs.logits:
                return mention("logits")
            if ours.width != theirs.width:
                return "the length of their lists of scores"
            for one, another in ((self.truth_sets, other.truth_sets), (ours.sets, theirs.sets)):
                if one and another and one.names == another.names and one != another:
                    return "the labels that their columns stand for"
        return None if self.weight_scale == other.weight_scale else "the scale of their weights"

    def spares_of(self, model: int) -> tuple[str, ...]:
        return self.spares[model] if self.spares else ()

    def of_model(self, model: int) -> list[str]:
        """The columns that are read for the model at this place."""
        own = self.models[model]
        further = [each.column for each in own.further] + [*(own.sets.names if own.sets else ())]
        return [name for name in (own.pred, *own.scores, *further, *self.spares_of(model)) if name]

    def shared(self) -> list[str]:
        """The columns that belong to no one model."""
        named = (*self.truths, self.weight, self.cluster, self.id, *self.by, *self.others)
        named += tuple(tie.name for tie in self.ties)
        return list(dict.fromkeys(name for name in named if name))

    def needed(self) -> list[str]:
        own = (name for model in range(len(self.models)) for name in self.of_model(model))
        return list(dict.fromkeys([*self.shared(), *own]))

    def numeric(self) -> set[str]:
        """The columns that are read only as numbers."""
        numbers = {self.weight or "", *(name for model in self.models for name in model.scores)}
        numbers |= {each.column for model in self.models for each in model.further}
        sets = filter(None, (self.truth_sets, *(model.sets for model in self.models)))
        numbers |= {name for each in sets if each.names[1:] for name in each.names}
        preds = (model.pred for model in self.models)
        text = (*self.wrapped, *(model.scores[0] for model in self.models if model.width))
        return numbers - {"", self.truth, self.cluster, self.id, *self.by, *preds, *text}
