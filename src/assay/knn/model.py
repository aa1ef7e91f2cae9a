"""`assay.KNN`: the public face of the steps in this package."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl
from numpy.typing import NDArray

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.findings import gravest_first
from assay.base.forks import never_hangs
from assay.base.labels import Label
from assay.base.updates import FileVersion, file_version, keeping_updates
from assay.knn import output, storage
from assay.knn.adding import add_rows
from assay.knn.encoding.input import open_dataset
from assay.knn.estimator import Estimator
from assay.knn.evaluation import assess_model
from assay.knn.explain.query import image_shape, query_row
from assay.knn.explain.steps import explain
from assay.knn.handle import READING, warn_of
from assay.knn.removing import remove_rows
from assay.knn.report import report_fit
from assay.knn.results import Explanation, Fit, KCurve, ModelSettings
from assay.knn.similar import SimilarRows
from assay.knn.training import fit_model
from assay.options.declaration import AUTO, checked_keywords, checked_value
from assay.options.knn import LEVEL, ColumnRoles, Query
from assay.options.reading import ReadOptions
from assay.results.evaluation import Evaluation


class PredictionIntervals(NamedTuple):
    """A bound for each row; NaN for a row with no values."""

    low: Floats
    high: Floats


@never_hangs
class KNN(SimilarRows, Estimator):
    """k nearest neighbours on a raw table, for classes, for numbers, or with no target at all.

    Wherever rows are wanted, give a file, a frame, a dict of columns, one row as a dict, or a
    two-dimensional array. `encoding`, `sheet`, `no_header` and `missing` say how to read them.
    New rows are read with the `missing` of the training rows, unless they are given their own.

    Args:
        k: How many neighbours, or "auto" for the best up to `max_k`.
        distance: "euclidean", "manhattan", "chebyshev", "minkowski" (with `p`), "cosine",
            "hamming", "gower", "inner_product", or "auto" for the better of the first two.
        vote: "uniform", "distance" (each weighs 1 / distance), "kernel" (exp(-distance)), or
            "auto", which also calibrates the probabilities.
        scale: "standard", "range", "rank", "none", "learned" (from the target), or "auto" to try
            those, weights and PCA.
        ties: "share", which no order of rows affects, or "first", the textbook's rule.
        metric: What to tune by; `positive` and `cost` are for metrics that need them.
        balance: Give every class the same total vote.
        clean: Leave out the rows whose label the audit doubts.
        seed: For samples and folds.
        engine, threads, memory: How to search, which never changes an answer. A model that
            needs more than `memory` megabytes is searched a shard at a time.
        task: As for `fit`, for callers such as scikit-learn that give it no more than rows.

    >>> import assay
    >>> table = {"height": [150, 158, 165, 180, 185], "size": ["S", "S", "S", "L", "L"]}
    >>> model = assay.KNN(k=3).fit(table, target="size")
    >>> model.predict({"height": [155, 190]}).tolist()
    ['S', 'L']
    """

    _loaded: FileVersion | None = None

    def __init__(
        self,
        k: int | str = "auto",
        *,
        distance: str = "euclidean",
        p: float | None = None,
        vote: str = "auto",
        scale: str = "auto",
        ties: str = "share",
        metric: str | None = None,
        max_k: int = 300,
        balance: bool = False,
        clean: bool = False,
        positive: Label | None = None,
        cost: str | Mapping[str, float] | None = None,
        seed: int = 0,
        engine: str = "auto",
        threads: int | None = None,
        memory: float = 512,
        task: str | None = None,
    ) -> None:
        self._configure({name: value for name, value in locals().items() if name != "self"})

    def fit(
        self,
        data: Any,
        target: Any = None,
        *,
        id: Any = None,
        cluster: Any = None,
        weight: Any = None,
        ignore: str | Iterable[str] | None = None,
        keep: str | Iterable[str] | None = None,
        categorical: str | Iterable[str] | None = None,
        task: str | None = None,
        drop_missing: bool = False,
        encoding: str = "utf-8",
        sheet: str | None = None,
        no_header: bool = False,
        missing: str | float | Iterable[str | float] | None = None,
        sample_weight: Any = None,
    ) -> KNN:
        """Store the rows and tune whatever is "auto".

        `target`, `id`, `cluster` and `weight` are column names, or the values themselves. A weight
        multiplies its row's vote, and its part in tuning and in held-out scores. `ignore` leaves
        columns out, `keep` uses them though they look like ids, and `categorical` reads their
        numbers as names. `task` is "classification" or "regression", if the inferred one is wrong.
        `sample_weight` is scikit-learn's name for `weight`.
        """
        if sample_weight is not None:
            if weight is not None:
                raise InputError("sample_weight= is another name for weight=. Give one of them.")
            weight = sample_weight
        given = dict(locals()) | {"task": task or self._task}
        roles = ColumnRoles.of({name: given[name] for name in ColumnRoles.declared()})
        source = open_dataset(data, ReadOptions.of({name: given[name] for name in READING}))
        self._state = fit_model(source, roles, self._options, self._resources)
        self._loaded = None
        self._note_spellings(target)
        self._warn_of_guessed_classes()
        return self

    @property
    def settings(self) -> ModelSettings:
        """The settings in force: k, distance, vote, scale, ties and more."""
        return self._model.settings

    @property
    def k(self) -> int:
        return self._model.k

    @property
    def curve(self) -> KCurve | None:
        """The held-out value of the tuning metric at each k and vote; None if nothing was tuned."""
        return self._fitted.tuning.curve

    @property
    def labels(self) -> tuple[Label, ...]:
        """The classes, in the order of `predict_proba`'s columns."""
        return self._model.schema.labels

    def __len__(self) -> int:
        return 0 if self._state is None else len(self._model.rows)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        if self._state is None:
            return "<KNN, not fitted>"
        said, target = self.settings, self._model.schema.target
        return (
            f"<KNN of {len(self):,} rows, target {target!r}: k={said.k}, {said.distance} distance, "
            f"{said.vote} vote, scale {said.scale}>"
        )

    def predict(self, rows: Any, **reading: Any) -> NDArray[Any]:
        """Each row's class or number. A row with no values gets None or NaN, and a warning."""
        model = self._with_target()
        predicted = self._each(rows, reading, lambda values: model.predict(values)[0])
        return self._as_given(predicted)

    def predict_proba(self, rows: Any, **reading: Any) -> Floats:
        """Each class's probability, in the order of `labels`: with a named `vote`, its share."""
        if not (model := self._with_target()).schema.labels:
            raise InputError(f"{model.schema.target!r} is a number, so it has no probabilities.")
        chances = self._each(rows, reading, lambda values: model.predict(values, shares=True)[1])
        return chances[:, self._class_order]

    def predict_interval(
        self, rows: Any, level: float = 0.9, **reading: Any
    ) -> PredictionIntervals:
        """Bounds that hold this share of new rows' targets, wider where neighbours disagree."""
        if (model := self._with_target()).schema.labels:
            raise InputError(f"{model.schema.target!r} holds classes. Call predict_set.")
        level = self._level(level)

        def bounds(values: Floats) -> Floats:
            return self._fitted.bounds(values, model.predict(values)[0], level)

        return PredictionIntervals(*self._each(rows, reading, bounds).T)

    def predict_set(
        self, rows: Any, level: float = 0.9, **reading: Any
    ) -> list[list[Label] | None]:
        """For each row, classes among which its own is for this share of new rows.

        The likeliest comes first. A set is empty where no class is likely enough, and None for a
        row with no values.
        """
        if not (model := self._with_target()).schema.labels:
            raise InputError(f"{model.schema.target!r} is a number. Call predict_interval.")
        level = self._level(level)
        chances = self._each(rows, reading, lambda values: model.predict(values, shares=True)[1])
        sets = self._fitted.conformal.sets(chances, level)
        return [None if own is None else [self.labels[at] for at in own] for own in sets]

    def _level(self, given: float) -> float:
        level: float = checked_value("level", given, LEVEL)
        warn_of(self._fitted.coverage_findings(level))
        return level

    def predict_batches(
        self,
        rows: Any,
        *,
        id: str | None = None,
        outliers: bool = False,
        level: float | None = None,
        **reading: Any,
    ) -> Iterator[pl.DataFrame]:
        """What `assay knn predict` writes, as Polars frames, for more rows than memory holds."""
        reader, asked = (
            self._reader(rows, reading),
            Query.of({"outliers": outliers, "level": level}),
        )
        model = self._model if asked.level is None else self._with_target()
        scores = self._fitted.outliers.scores if asked.outliers or not model.schema.task else None
        id_column = self._id_column(reader, id)
        level = None if asked.level is None else self._level(asked.level)
        yield from output.predictions(self._fitted, reader, id_column, scores, level)
        warn_of(reader.findings(model.space.scale))

    def evaluate(self, test: Any = None, target: Any = None, **options: Any) -> Evaluation:
        """How good the predictions are: on `test`, or else on held-out training rows.

        `target` is the true values, where they are no column of `test`. The options are
        `assay.evaluate`'s require, accept, by, positive, threshold, cost, worse, beta,
        prevalence, confidence, interval, sequential, seed, drop_missing, and those for reading.
        """
        self._with_target()
        fit = self.report(test, target, **options)
        assert fit.evaluation is not None
        warned = [finding for finding in fit.findings if finding.severity == "warning"]
        return replace(fit.evaluation, findings=gravest_first([*warned, *fit.evaluation.findings]))

    def report(self, test: Any = None, target: Any = None, **options: Any) -> Fit:
        """What `assay knn fit` prints: what was chosen and why, with `evaluate`'s result."""
        reading = {name: options.pop(name) for name in READING if name in options}
        source = None if test is None else self._source(test, reading)
        return report_fit(self._fitted, assess_model(self._fitted, source, target, options))

    def explain(
        self,
        data: Any = None,
        row: int | None = None,
        *,
        set: Mapping[str, Any] | Iterable[str] | None = None,
        image: str | tuple[int, int] | None = None,
        **reading: Any,
    ) -> Explanation:
        """Work through the prediction for one row, or for row number `row` (from 1) of a table.

        `set` gives or changes values. `image`, such as "8x8", says that the columns are pixels.
        """
        model = self._model
        shape = image_shape(image, model.schema)
        checked_keywords(reading, READING)
        source = None if data is None else self._source(data, reading)
        asked, typed = Query.of({"row": row, "set": set}), isinstance(data, Mapping) and row is None
        query = query_row(model.space, source, asked.row, asked.set, typed)
        return explain(model, query, shape, self._fitted.numbered_origin)

    def add(
        self,
        rows: Any,
        target: Any = None,
        *,
        id: Any = None,
        cluster: Any = None,
        weight: Any = None,
        drop_missing: bool = False,
        replace: bool = False,
        **reading: Any,
    ) -> KNN:
        """Add training rows. The settings, scaling and weights stay as they are.

        `target`, `id`, `cluster` and `weight` are as for `fit`: by default, the same columns.
        With `replace`, the rows that have the new rows' ids are taken out.
        """
        roles = ColumnRoles(target, id, cluster, weight, drop_missing=drop_missing)
        source, replacing = self._source(rows, reading), Query.of({"replace": replace}).replace
        self._state, findings = add_rows(self._fitted, source, roles, replacing)
        self._spellings = None
        warn_of(findings)
        return self

    def remove(self, ids: Any, **reading: Any) -> KNN:
        """Take out the training rows with these ids: one, several, or a table with the id column.

        The other rows keep their numbers. The settings, scaling and weights stay as they are.
        """
        self._state = remove_rows(self._fitted, ids, self._reading(reading))
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, whole or not at all."""
        with keeping_updates(self._loaded, path):
            storage.save(self._fitted, path)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        engine: str = "auto",
        threads: int | None = None,
        memory: float = 512,
        scheduler: Any = None,
    ) -> KNN:
        """Check a saved model and map it into memory. Nothing in the file is run.

        With `scheduler` (an address, a `Client` or "local"), Dask's workers do the searching,
        in shards of `memory` megabytes.
        """
        model = cls(engine=engine, threads=threads, memory=memory)
        if scheduler is not None:
            from assay.knn.voting.workers import Workers

            model._resources = replace(model._resources, workers=Workers(scheduler))
        model._loaded = file_version(path)
        model._state = storage.load(path, model._resources)
        model._options = options = model._state.options
        model._given |= vars(options) | {"k": options.k or AUTO}
        return model
