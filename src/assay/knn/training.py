"""From training rows to a model, and to predictions of those rows that flatter nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label
from assay.base.messages import Mention, Message, mention
from assay.base.progress import progress
from assay.base.text import listing
from assay.knn.audit.outliers import Outliers
from assay.knn.audit.suspects import find_doubts
from assay.knn.encoding.hashing import assign_folds, rows_beside_largest_unit, sample_rows
from assay.knn.encoding.input import KnnInput
from assay.knn.encoding.rows import Schema, TrainingRows
from assay.knn.encoding.space import FeatureSpace
from assay.knn.encoding.training_rows import read_training
from assay.knn.learning.crossfit import CrossFit
from assay.knn.results import Validation
from assay.knn.tuning.selection import Tuning, check_learnable, tries_learning, tune
from assay.knn.tuning.uncertainty import measure_uncertainty
from assay.knn.voting.conformal import Conformal, Disagreement, rows_needed
from assay.knn.voting.predictor import Predictor
from assay.options.declaration import AUTO
from assay.options.knn import INNER_PRODUCT, LEARNED, ColumnRoles, Method, Resources
from assay.results.records import Origin
from assay.tables import InputTable, conventional_positive, named_positive

# Folds are held out in turn until this many rows have been predicted.
_ENOUGH_HELD_OUT = 20_000
_MOST_OF_A_FOLD = 100_000
_SMALL_TABLE_CELLS = 20_000
_MOST_SCORED_CLASSES = 100
# Removing this share of the rows takes about a point off the coverage of a 90% interval.
_NOTABLE_CHANGE = 0.25
_MOST_NAMED_FILES = 10


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Training rows, each predicted by a model that had no sight of it."""

    rows: TrainingRows
    # The predictions, and each class's probability.
    outputs: tuple[Floats, Floats]
    validation: Validation


@dataclass(frozen=True, eq=False)
class FittedModel:
    """What a model file holds, and what is worked out from that on demand."""

    predictor: Predictor
    options: Method
    tuning: Tuning
    # How many rows have been read in all, so that added rows are numbered after them.
    rows_read: int
    cleaned: tuple[int, ...] = ()
    # By column.
    blanks: tuple[int, ...] = ()
    findings: tuple[Finding, ...] = ()
    origin: Origin = Origin()  # noqa: RUF009 (frozen)
    # None where nothing was tuned, and in format 1.
    held_out_scores: Conformal | None = None
    # How many rows have been added or removed since the fit.
    changed_rows: int = 0
    # Each run of added rows: how many had been read before it, and its file if it had one.
    additions: tuple[tuple[int, str | None], ...] = ()
    # Known only where the model was fitted: its table, and its rows before any cleaning.
    table: InputTable | None = None
    uncleaned: TrainingRows | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"table": None}

    @property
    def every_row(self) -> TrainingRows:
        """The training rows, with any that cleaning took out where those are still known."""
        return self.predictor.rows if self.uncleaned is None else self.uncleaned

    @property
    def numbered_origin(self) -> Origin:
        """With a note on the row numbers that are not those of its source."""
        if not self.additions:
            return self.origin
        ends = [before for before, _ in self.additions[1:]] + [self.rows_read]
        files = [
            f" Rows {before + 1} to {end} are rows 1 to {end - before} of {name}."
            for (before, name), end in zip(self.additions, ends, strict=True)
            if name
        ]
        note = f"Training rows from {self.additions[0][0] + 1} on were added after the fit."
        notes = (*self.origin.notes, note + "".join(files[-_MOST_NAMED_FILES:]))
        return replace(self.origin, notes=notes)

    def holding(self, rows: TrainingRows, space: FeatureSpace | None = None) -> "FittedModel":
        """With rows added or removed, and the settings of the fit."""
        before = self.predictor
        predictor = replace(before, k=self.tuning.k).holding(rows, self.options, space)
        return replace(
            self,
            predictor=predictor,
            held_out_scores=self.held_out_scores if self._knows_its_targets else None,
            changed_rows=self.changed_rows + abs(len(rows) - len(before.rows)),
            table=None,
            uncleaned=None,
        )

    @property
    def _knows_its_targets(self) -> bool:
        """Whether leaving one row out would flatter it, as its distance or rows go by them all."""
        settings = self.predictor.settings
        return bool(settings.weighted or settings.scale == LEARNED or self.cleaned)

    def coverage_findings(self, level: float) -> Iterator[Finding]:
        """Why intervals or sets may hold the truth less often than this."""
        rows = self.predictor.rows
        if self.held_out_scores and self.changed_rows > _NOTABLE_CHANGE * self.tuning.rows:
            yield Finding(
                "level-not-assured",
                f"The model's errors were measured on {self.tuning.rows:,} rows, and "
                f"{self.changed_rows:,} have been added or removed since, so the level may not "
                "hold. Fit it again.",
            )
        if rows.clusters is not None:
            count, needed = len(np.unique(rows.clusters)), rows_needed(level)
            if count < needed:
                yield Finding(
                    "level-not-assured",
                    f"The model has {count:,} clusters, and it takes {needed:,} to vouch for this "
                    "level in a new cluster, where it may not hold.",
                )

    def tuning_findings(self) -> Iterator[Finding]:
        """Why held-out rows may flatter it: their models are tuned on the rows that are left."""
        if self.tuning.curve and len(self.every_row) < (1 - _NOTABLE_CHANGE) * self.tuning.rows:
            message = Message(
                "The model was tuned on {before:,} rows and now has {now:,}. The held-out rows "
                "judge a model tuned on those, which may be better. Fit it again, or give test "
                "rows.",
                before=self.tuning.rows,
                now=len(self.every_row),
            )
            doubt = "the model was tuned on many rows that have since been removed"
            yield Finding("tuning-stale", message, doubt=doubt, shakes=True)

    @cached_property
    def outliers(self) -> Outliers:
        return Outliers(self.predictor)

    def bounds(self, values: Floats, means: Floats, level: float) -> Floats:
        """The low and high end (rows x 2) of the interval around each prediction."""
        half = self.conformal.half_widths(self._disagreement(values, means), level)
        return np.column_stack([means - half, means + half])

    @cached_property
    def _disagreement(self) -> Disagreement:
        return Disagreement(self.predictor)

    @cached_property
    def conformal(self) -> Conformal:
        """The scores that fitting stored, or else those of leaving one out."""
        if self.held_out_scores is not None:
            return self.held_out_scores
        model = self.predictor
        if self._knows_its_targets:
            raise InputError(
                "This model was saved with no record of its errors on held-out rows, which "
                "intervals and sets need. Fit it again."
            )
        if not rows_beside_largest_unit(model.rows):
            raise InputError("Intervals and sets need rows to hold out. Fit on more rows.")
        unlearnt = CrossFit(model.space)
        return measure_uncertainty(model, unlearnt, model.rows, False, self.options.seed)[1]

    @cached_property
    def held_out(self) -> HeldOut:
        """Predictions of the training rows, including any that cleaning took out."""
        if self.uncleaned is None and self.cleaned:
            raise InputError(
                Message(
                    "This model no longer has the rows that {--clean True} left out, and the rest "
                    "would flatter it. Give test rows."
                )
            )
        rows = self.every_row
        if not rows_beside_largest_unit(rows):
            raise InputError(
                Message("One training row cannot be held out from itself. Give {--test}.")
            )
        if self.options.tunes or self.options.clean:
            return _nested(self, rows)
        return _leave_one_out(self, rows)


def is_scored(schema: Schema) -> bool:
    """Whether a report judges the probabilities too, which takes memory for every class."""
    return 0 < len(schema.labels) <= _MOST_SCORED_CLASSES


def fit_model(
    source: KnnInput, roles: ColumnRoles, options: Method, resources: Resources
) -> FittedModel:
    # A product depends on constant columns too, as does the textbook's distance to a new row.
    textbook = (options.scale, options.vote, options.ties) == ("none", "uniform", "first")
    is_product = options.distance in ("cosine", INNER_PRODUCT)
    read = read_training(source, roles, keep_constants=textbook or is_product)
    is_one_vector = read.schema.vectors and len(read.schema.feature_names) == 1
    if is_one_vector and read.schema.task is None and options.tunes_scale:
        # There is nothing to weigh it against, so its distances stay in its own units.
        options = replace(options, scale="none")
    check_k(options.k, 1, len(read.rows))
    _refuse_idle_options(options, roles, read.schema)
    if options.scale == LEARNED:
        check_learnable(read.rows)
    options = replace(options, positive=_positive(options, read.schema.labels))
    with progress("Fitting", None):
        fitted = _train(read.schema, read.rows, options, resources)
    return replace(
        fitted,
        rows_read=len(read.empty),
        blanks=read.blanks,
        findings=read.findings,
        origin=source.origin(),
        table=source.table,
    )


def check_k(asked: int | None, default: int, rows: int) -> int:
    k = asked or min(default, max(rows, 1))
    if k > rows:
        raise InputError(
            Message(
                "{given} is {k:,}, but there are only {rows:,} rows to choose from. Lower {given}.",
                given=Mention("k", "-k"),
                k=k,
                rows=rows,
            )
        )
    return k


def _positive(options: Method, labels: tuple[Label, ...]) -> Label | None:
    """The class as the table spells it. Prices decide predictions, so they allow no guess."""
    if options.positive is not None:
        return named_positive(options.positive, labels)
    if options.cost is None or len(labels) != 2:
        return None
    if (positive := conventional_positive(labels)) is None:
        need = Message("{--cost} needs {--positive}, to tell fp from fn: one of ")
        raise InputError(need + f"{listing(labels)}.")
    return positive


def _refuse_idle_options(options: Method, roles: ColumnRoles, schema: Schema) -> None:
    if schema.has_classes:
        return
    idle = {"balance": options.balance, "positive": options.positive, "cost": options.cost}
    fault = " is for classes, and the target is a number."
    if schema.task is None:
        if options.scale == LEARNED:
            raise InputError(Message("{--scale learned} needs {--target} to learn from."))
        idle |= {"clean": options.clean, "metric": options.metric, "task": roles.task}
        idle["weight"] = roles.weight
        fault = Message(" needs {--target}.")
    for name, value in idle.items():
        if value is not None and value is not False:
            raise InputError(Message.of(mention(name), fault))


def _train(
    schema: Schema,
    rows: TrainingRows,
    options: Method,
    resources: Resources,
    like: FittedModel | None = None,
) -> FittedModel:
    """One that stands in for `like` tries just what that did, and only predicts."""
    learns = tries_learning(schema, rows, options) if like is None else like.tuning.learns
    if like is not None and like.tuning.curve is not None:
        options = replace(options, metric=like.tuning.curve.metric)
    predictor, tuning, fit = tune(schema, rows, options, resources, learns)
    fitted = FittedModel(predictor, options, tuning, int(rows.numbers[-1]))
    if options.clean:
        doubted = find_doubts(predictor).indexes
        trusted = rows.take(np.setdiff1d(np.arange(len(rows)), doubted))
        cleaned = tuple(sorted(rows.numbers[doubted].tolist()))
        predictor = predictor.holding(trusted, options)
        fitted = replace(fitted, predictor=predictor, cleaned=cleaned, uncleaned=rows)
    # A vote that was asked for by name is left as it is.
    calibrates = schema.has_classes and options.vote == AUTO
    if like is not None:
        calibrates = like.predictor.calibration is not None
    wanted = (tuning.curve or options.clean) and (like is None or calibrates)
    if wanted and rows_beside_largest_unit(predictor.rows):
        predictor, scores = measure_uncertainty(predictor, fit, rows, calibrates, options.seed)
        return replace(fitted, predictor=predictor, held_out_scores=scores)
    return fitted


def _leave_one_out(fitted: FittedModel, rows: TrainingRows) -> HeldOut:
    model, options = fitted.predictor, fitted.options
    some = sample_rows(model.schema, rows, _ENOUGH_HELD_OUT, options.seed)
    outputs = model.predict(some.values, is_scored(model.schema), some.units)
    which = "Each training row" if some is rows else f"Each of {len(some):,} sampled training rows"
    others = "the other rows" if rows.clusters is None else "the rows of the other clusters"
    description = f"{which} was predicted from {others}. Nothing was tuned."
    if model.space.scale != "none" or any(fitted.blanks):
        description += " Scaling and medians, which use no labels, are those of all the rows."
    if options.balance:
        description += Message(
            " The class sizes that {--balance True} goes by are those of all the rows."
        )
    description += _shortfall(options, rows_beside_largest_unit(rows))
    return HeldOut(some, outputs, Validation("leave-one-out", description))


def _shortfall(options: Method, fewest: int) -> str:
    if options.k is None or options.k <= fewest:
        return ""
    return f" Holding rows out left as few as {fewest:,} to vote, where k is {options.k:,}."


def _made_alike(fitted: FittedModel, rows: TrainingRows) -> Predictor:
    """A model of some of its rows. Those that were added after its fit play no part in tuning."""
    model, options, every = fitted.predictor, fitted.options, fitted.every_row
    early = rows.numbers <= every.numbers[: fitted.tuning.rows][-1]
    tuned_on = rows.take(early) if 0 < early.sum() < len(rows) else rows
    inner = _train(model.schema, tuned_on, options, model.finder.resources, like=fitted)
    return (inner if tuned_on is rows else inner.holding(rows)).predictor


def _nested(fitted: FittedModel, rows: TrainingRows) -> HeldOut:
    model, options = fitted.predictor, fitted.options
    count = 10 if rows.values.size <= _SMALL_TABLE_CELLS else 5
    folds = assign_folds(model.schema, rows, count, options.seed)
    present, indexes, answers = np.unique(folds), [], []
    last = np.searchsorted(np.cumsum(np.bincount(folds)[present]), _ENOUGH_HELD_OUT)
    wanted = present[: last + 1]
    with progress("Checking on held-out rows", len(wanted)) as advance:
        for fold in wanted:
            inner = _made_alike(fitted, rows.take(folds != fold))
            # Not the first rows, which in a sorted table are of few classes. Nor by the seed
            # that dealt the folds, whose pattern the sample might follow.
            asked = rows.take(folds == fold)
            asked = sample_rows(model.schema, asked, _MOST_OF_A_FOLD, options.seed + 1)
            indexes.append(np.searchsorted(rows.numbers, asked.numbers))
            answers.append(inner.predict(asked.values, is_scored(model.schema)))
            advance(1)
    held_out = np.concatenate(indexes)
    order = np.argsort(held_out)
    predictions, shares = (np.concatenate(parts)[order] for parts in zip(*answers, strict=True))
    share = "each" if len(wanted) == len(present) else f"each of the first {len(wanted)}"
    sizes = np.bincount(folds)[wanted]
    share = f"a sample of {share}" if len(held_out) < sizes.sum() else share
    steps = "tuned and cleaned" if options.clean else "tuned"
    description = (
        f"The training rows were split into {len(present)} folds"
        f"{'' if rows.clusters is None else ' of whole clusters'}, and {share} was predicted by "
        f"a model scaled and {steps} afresh on the others, so tuning does not flatter it."
        f"{_shortfall(options, len(rows) - int(sizes.max()))}"
    )
    validation = Validation("nested", description)
    return HeldOut(rows.take(held_out[order]), (predictions, shares), validation)
