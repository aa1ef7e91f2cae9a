"""A population in which a model has the values that are expected of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import inf, log, sqrt

import numpy as np
from scipy import special

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.base.numbers import SHARE, plain
from assay.base.text import joined
from assay.catalogue.error_metrics import MAE, MEDIAN_ERROR, MSE, R2, RMSE
from assay.catalogue.label_metrics import RECALL, SPECIFICITY
from assay.catalogue.metric import LabelMetric, Metric, RankMetric
from assay.catalogue.registry import find_metric
from assay.catalogue.selectors import DIFFERENCE, check_target
from assay.catalogue.value_metrics import MEAN
from assay.evaluation.planning.population import Population
from assay.options.evaluation import Options
from assay.results.records import Origin
from assay.statistics.bounds import solve
from assay.streaming.plan import Plan
from assay.streaming.run import Dataset
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summarise import Design
from assay.tables import Meaning, Reading
from assay.tasks.binary import BINARY
from assay.tasks.regression import REGRESSION
from assay.tasks.task import Task
from assay.tasks.value import VALUE

_NOT_METRICS = (DIFFERENCE, "disagreement", "correlation", "sd")
_ERRORS = (MAE, RMSE, MSE, MEDIAN_ERROR, R2)
_USUAL_CORRELATION = 0.5
_POINTS, _POINTS_A_SIDE = 1000, 60
# How far a fitted value may miss, and how hard a free parameter is held, on the logit or log scale.
_NEAR, _HELD = 0.02, 0.002


@dataclass(frozen=True)
class Latents:
    """For each row: its class, its share of the rows, and each model's luck as a normal score."""

    classes: Ints
    shares: Floats
    luck: Sequence[Floats]


def expected_population(
    expect: Mapping[str, float], asked: Sequence[Metric], options: Options, paired: bool
) -> Population:
    """`asked` are the metrics that are required of the first model."""
    wanted = {find_metric(name): x for name, x in expect.items() if name not in _NOT_METRICS}
    for metric, value in wanted.items():
        check_target(f"{metric.name}={value:g}", metric, value)
    compared = _compared(options, wanted, expect) if paired else None
    for metric in [*asked, *filter(None, [compared])]:
        if _task_of(metric) and metric not in wanted and not _is_implied(metric, wanted):
            example = mention("expect", f"{metric.name}=X")
            raise InputError(Message.of(f"Say what {metric.name} you expect, with ", example, "."))
    tasks = {_task_of(metric) for metric in (*wanted, *asked)}
    if len(tasks) != 1 or (task := tasks.pop()) is None:
        names = joined(dict.fromkeys(metric.name for metric in (*wanted, *asked)))
        raise InputError(f"A test of {names} cannot be planned from values. Give a pilot's rows.")
    world = _World(task, wanted, expect, options)
    first = world.fitted(wanted)
    if compared is None:
        return world.population([first], world.latents([first], 0.0))
    if len({isinstance(metric, RankMetric) for metric in wanted}) > 1:
        raise InputError("To plan a comparison of both labels and scores, give a pilot's rows.")
    rival = wanted[compared] - expect[DIFFERENCE]
    check_target(f"the other model's {compared.name} of {rival:g}", compared, rival)
    both = [first, world.fitted({compared: rival}, first)]
    correlation, said = world.correlation(both)
    population = world.population(both, world.latents(both, correlation))
    return replace(population, metric=compared.name, assumptions=(*population.assumptions, said))


def _task_of(metric: Metric) -> Task | None:
    if metric.reads == "labels" and metric.averaging is None and metric.estimates:
        return BINARY
    if isinstance(metric, RankMetric) and metric.averaging is None:
        return BINARY
    return REGRESSION if metric in _ERRORS else VALUE if metric is MEAN else None


def _is_implied(metric: Metric, wanted: Mapping[Metric, float]) -> bool:
    """Two label metrics fix the rest."""
    known = sum(isinstance(each, LabelMetric) for each in wanted)
    return isinstance(metric, LabelMetric) and known >= 2


def _compared(
    options: Options, wanted: Mapping[Metric, float], expect: Mapping[str, float]
) -> Metric:
    named = [*map(find_metric, options.metric)] or list(wanted)
    if len(named) != 1 or named[0] not in wanted or DIFFERENCE not in expect:
        raise InputError(
            Message(
                "Say what you expect of the first model and of the difference, as in {example}, "
                "and which metric that is in with {--metric}.",
                example=mention("expect", "accuracy=0.9,difference=0.02"),
            )
        )
    return named[0]


@dataclass(frozen=True)
class _World:
    """A model is three numbers, each free to take any value.

    For classes: the logits of recall and of specificity, and the gap between the classes' scores.
    For numbers: the logarithms of the errors' scale, of their tails' power, and of the truth's
    spread. For values: the mean, or its logit.
    """

    task: Task
    wanted: Mapping[Metric, float]
    expect: Mapping[str, float]
    options: Options

    @property
    def has_scores(self) -> bool:
        return any(isinstance(metric, RankMetric) for metric in self.wanted)

    @property
    def is_right_or_wrong(self) -> bool:
        if self.task is VALUE:
            return "sd" not in self.expect
        return any(isinstance(metric, LabelMetric) for metric in self.wanted)

    def fitted(self, wanted: Mapping[Metric, float], start: Floats | None = None) -> Floats:
        from scipy import optimize

        if self.task is VALUE:
            return self._of_mean(wanted[MEAN])
        usual = self._usual() if start is None else start

        def misses(model: Floats) -> Floats:
            values = self._values(model, list(wanted))
            gaps = [_stretched(m, values[m]) - _stretched(m, x) for m, x in wanted.items()]
            return np.append(np.nan_to_num(gaps), _HELD * (model - usual))

        found = optimize.least_squares(
            misses, usual, lambda at: optimize.approx_fprime(at, misses, 0.01), max_nfev=60
        )
        if np.abs(found.fun[: len(wanted)]).max() > _NEAR:
            rate = self.options.prevalence or 0.5
            at = f" at a base rate of {SHARE.exact(rate)}" if self.task is BINARY else ""
            values = joined(f"{metric.name} {value:g}" for metric, value in wanted.items())
            raise InputError(f"No model has {values}{at}. " + Message("Check {--expect}."))
        return np.asarray(found.x)

    def latents(self, models: Sequence[Floats], correlation: float) -> Latents:
        rate = self.options.prevalence or 0.5
        classes = [rate, 1 - rate] if self.task is BINARY else [1.0]
        parts = [self._within(code, models, correlation) for code in range(len(classes))]
        return Latents(
            np.repeat(np.arange(len(parts)), [len(shares) for shares, _ in parts]),
            np.concatenate(
                [size * shares for size, (shares, _) in zip(classes, parts, strict=True)]
            ),
            list(np.concatenate([luck for _, luck in parts], axis=1)),
        )

    def correlation(self, models: Sequence[Floats]) -> tuple[float, str]:
        stated = self.expect.get("correlation", _USUAL_CORRELATION)
        if not -1 < stated < 1:
            raise InputError(Message("In {--expect}, a correlation lies between -1 and 1."))
        if not self.is_right_or_wrong:
            what = "scores within a class" if self.has_scores else "errors"
            what = "values" if self.task is VALUE else what
            return stated, f"The two models' {what} have a correlation of {stated:g}."

        def disagreement(correlation: float) -> float:
            rows = self._rows(models, self.latents(models, correlation))
            first, second = (model.pred for model in rows.models)
            return float(np.average(first != second, weights=rows.weights))

        if (share := self.expect.get("disagreement")) is not None:
            least, most = disagreement(1.0), disagreement(-1.0)
            if not least - 1e-3 <= share <= most + 1e-3:
                raise InputError(
                    f"Two such models disagree on {SHARE.number(least)} to {SHARE.number(most)} of "
                    + Message("the rows. Check {--expect}.")
                )
            stated = solve(lambda each: disagreement(each) <= share, -1.0, 1.0, steps=24)
        return (
            stated,
            f"The two models disagree on {SHARE.number(disagreement(stated))} of the rows.",
        )

    def population(self, models: Sequence[Floats], latents: Latents) -> Population:
        rows = self._rows(models, latents)
        readings = tuple(Reading() for _ in models)
        meaning = Meaning(
            self.task.name, rows.labels, next(iter(rows.labels), None), models=readings
        )
        plan = Plan(meaning, (), Design(by_unit=len(models) > 1))
        names = ("the model", "the other")[: len(models)]
        empty = Dataset(
            self.task, meaning, self.task.summarise(rows, Design()), Origin(), None, plan.design
        )
        dataset = replace(empty, plan=plan, model_names=names).of_rows(rows)
        return Population(dataset, assumptions=tuple(self._assumptions(models[0])))

    def _within(
        self, code: int, models: Sequence[Floats], correlation: float
    ) -> tuple[Floats, Floats]:
        """The shares of one class's rows, and each model's luck on them."""
        errors = [float(special.expit(-model[code])) for model in models]
        if len(models) == 1:
            continuous = self.has_scores or not self.is_right_or_wrong
            edges = np.linspace(0, 1, _POINTS + 1 if continuous else 2)
            edges = np.union1d(edges, errors if self.is_right_or_wrong else [])
            return np.diff(edges), special.ndtri((edges[1:] + edges[:-1]) / 2)[None]
        if self.is_right_or_wrong:
            a, b = errors
            both = a * b + correlation * sqrt(a * (1 - a) * b * (1 - b))
            both = float(np.clip(both, max(a + b - 1, 0), min(a, b)))
            shares = np.array([both, a - both, b - both, 1 - a - b + both]).clip(min=0)
            return shares, np.array(list(product((-inf, inf), repeat=2))).T
        # Each model has the very scores of a lone one, dealt out by a correlated pair of normals.
        side = special.ndtri((np.arange(_POINTS_A_SIDE) + 0.5) / _POINTS_A_SIDE)
        common = sqrt((1 + correlation) / 2) * np.repeat(side, len(side))
        apart = sqrt((1 - correlation) / 2) * np.tile(side, len(side))
        ranks = np.argsort(np.argsort([common + apart, common - apart], axis=1), axis=1)
        return np.full(len(common), 1 / len(common)), special.ndtri((ranks + 0.5) / len(common))

    def _rows(self, models: Sequence[Floats], latents: Latents) -> Rows:
        places, classes = np.arange(len(latents.shares)), latents.classes
        truth: Floats = np.empty((len(places), 0))
        if self.task is REGRESSION:
            # Golden-ratio steps deal the truth out with no bearing on the errors.
            truth = np.exp(models[0][2]) * special.ndtri((places * 0.6180339887 + 0.0005) % 1)
        said = (
            self._predictions(model, luck, classes, truth)
            for model, luck in zip(models, latents.luck, strict=True)
        )
        labels = (1, 0) if self.task is BINARY else ()
        known = classes if labels else truth
        return Rows(labels, known, tuple(said), places + 1, 0 * places, latents.shares)

    def _predictions(
        self, model: Floats, luck: Floats, classes: Ints, truth: Floats
    ) -> Predictions:
        if self.task is REGRESSION:
            sizes = np.exp(model[0]) * np.abs(luck) ** np.exp(model[1].clip(-3, 2))
            return Predictions(truth + np.sign(luck) * sizes)
        right = special.ndtr(luck) > special.expit(-model[classes])
        if self.task is VALUE:
            values = right * 1.0 if self.is_right_or_wrong else model[0] + self.expect["sd"] * luck
            return Predictions(values)
        pred = np.where(right, classes, 1 - classes) if self.is_right_or_wrong else None
        return Predictions(
            pred, {1: (1 - 2 * classes) * (luck + model[2] / 2)} if self.has_scores else {}
        )

    def _values(self, model: Floats, metrics: Sequence[Metric]) -> dict[Metric, float]:
        rows = self._rows([model], self.latents([model], 0.0))
        evidence = self.task.evidence(self.task.summarise(rows, Design()), self.options)
        return {metric: evidence.needed_for(metric).value(metric) for metric in metrics}

    def _usual(self) -> Floats:
        """Where the values leave a choice: errors of both kinds alike, and normal errors."""
        if self.task is BINARY:
            shares = [
                x for m, x in self.wanted.items() if m.unit == "share" and m.better == "higher"
            ]
            rate = special.logit(np.clip(np.mean(shares or [0.9]), 0.5, 0.999))
            return np.array([rate, rate, 1.5])
        sizes = [sqrt(x) if m is MSE else x for m, x in self.wanted.items() if m is not R2]
        scale = log(max(sizes[0], 1e-150)) if sizes else 0.0
        return np.array([scale, 0.0, scale + 1])

    def _of_mean(self, mean: float) -> Floats:
        if not self.is_right_or_wrong and self.expect["sd"] > 0:
            return np.array([mean, 0.0, 0.0])
        if not (self.is_right_or_wrong and 0 < mean < 1):
            example = mention("expect", f"mean={mean:g},sd=1")
            raise InputError(Message.of("Say how widely the values spread, as in ", example, "."))
        return np.array([special.logit(mean), 0.0, 0.0])

    def _assumptions(self, model: Floats) -> Iterator[str]:
        if self.task is VALUE:
            yield "Each value is 0 or 1." if self.is_right_or_wrong else "The values are normal."
        elif self.task is REGRESSION:
            values = self._values(model, [MAE, RMSE])
            ratio = plain(values[RMSE] / values[MAE], 3)
            like = ", as for normal errors" if abs(model[1]) < 0.05 else ""
            yield (
                f"RMSE is {ratio} times MAE{like}. "
                "Heavier tails need more rows; to say so, expect both."
            )
        if self.task is not BINARY:
            return
        if self.options.prevalence is None:
            yield Message("Half of the rows are positive. If not, give {--prevalence}.")
        if self.has_scores:
            yield "The scores are normal in each class, with one spread."
        if self.is_right_or_wrong:
            rates = self._values(model, [RECALL, SPECIFICITY])
            said = (f"{m.in_sentence} is {SHARE.number(x)}" for m, x in rates.items())
            yield f"The model's {joined(said)}."


def _stretched(metric: Metric, value: float) -> float:
    """On a scale with no ends, so that a miss counts by how near an end it is."""
    low, high = metric.range
    near = 1e-7 if high - low < inf else 1e-300
    return sum(
        sign * log(max(gap, near))
        for sign, gap in ((1, value - low), (-1, high - value))
        if gap < inf
    )
