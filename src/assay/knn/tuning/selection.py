"""Choosing k, the vote and the way rows are compared, from held-out predictions."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from assay.base.errors import InputError
from assay.base.messages import Message
from assay.base.threads import in_background, thread_count
from assay.knn.encoding.hashing import rows_beside_largest_unit, sample_rows
from assay.knn.encoding.learned import LearnedSpace
from assay.knn.encoding.rows import Schema, TrainingRows
from assay.knn.encoding.space import ColumnStatistics, FeatureSpace
from assay.knn.learning.crossfit import FOLDS, CrossFit
from assay.knn.results import Candidate, KCurve
from assay.knn.small_jobs import expect_tuning
from assay.knn.tuning.scoring import Scorer
from assay.knn.tuning.trials import EVERY_K, Trial, Tuner, best_of, plain_spec
from assay.knn.voting.finder import NeighborFinder
from assay.knn.voting.predictor import Predictor, voting_rule
from assay.options.declaration import AUTO
from assay.options.knn import LEARNED, VOTES, Method, Resources

# Plain ways of comparing rows are tried on this many rows; k is then tuned against all of them.
_TRIAL_ROWS = 4000
# How many rows are held out to tune k: as many as this many multiplications allow, within limits,
# and as memory for their neighbours allows.
_SWEEP_WORK, _SWEEP_ROWS, _SWEEP_NEIGHBORS = 4e11, (4000, 30_000), 1_800_000
# A plain distance's k is tried past `EVERY_K` if the best up to there is this large.
_LARGE_K = 20
# A mean of 30 rows adds a thirtieth to the squared error, so more rows can gain little over that.
_MOST_GAIN_OF_LARGE_K = 0.05
# A distance can be learned from this many rows. `auto` tries it above the second number, and on
# tables no wider than the third.
_LEAST_ROWS, _AUTO_ROWS, _AUTO_COLUMNS = 30, 400, 1000
# If it leads the likeliest plain ways by this share of its value, the others are not tried.
_CLEAR_LEAD = 0.25


@dataclass(frozen=True, eq=False)
class Tuning:
    """The record of a choice. `held_out` rows were predicted to draw the curve."""

    # How many rows it was made on, and the k that it gave, whatever rows the model holds later.
    rows: int
    k: int
    # Whether a learned distance was among the choices.
    learns: bool = False
    curve: KCurve | None = None
    candidates: tuple[Candidate, ...] = ()
    held_out: int = 0


def check_learnable(rows: TrainingRows) -> None:
    if len(rows) < _LEAST_ROWS:
        fault = f" needs at least {_LEAST_ROWS} rows, and there are {len(rows)}. "
    elif not _fills_folds(rows):
        fault = f" needs at least {FOLDS} clusters, to hold some out. "
    else:
        return
    raise InputError(Message("{--scale learned}") + fault + Message("Leave {--scale} out."))


def tune(
    schema: Schema, rows: TrainingRows, options: Method, resources: Resources, learns: bool
) -> tuple[Predictor, Tuning, CrossFit[FeatureSpace]]:
    statistics, spec = ColumnStatistics.of(rows.values, resources.threads), plain_spec(options)
    weights = schema.even_weights
    space = FeatureSpace(schema, statistics, spec.distance, options.p, spec.scale, weights)
    plain = NeighborFinder(space, rows, resources)
    rule = voting_rule(schema, rows, options)
    if schema.task is None or not options.tunes or not rows_beside_largest_unit(rows):
        k = min(options.k or 10, len(rows)) if options.k or schema.task is None else 1
        name = VOTES[0] if options.vote == AUTO else options.vote
        return Predictor(plain, rule, k, name), Tuning(len(rows), options.k or k), CrossFit(space)

    expect_tuning(len(rows))
    scorer = Scorer.of(schema, rows, options)
    whole = Tuner(plain, options, scorer)
    affordable = np.clip(_SWEEP_WORK / rows.values.size, *_SWEEP_ROWS)
    most = int(min(affordable, max(_SWEEP_NEIGHBORS // whole.ks(options.max_k)[-1], _TRIAL_ROWS)))
    comparing = _comparing(plain, whole, scorer, options)
    learned = _learned(plain, whole, comparing, options.seed) if learns else None
    pool = rows if learned is None else learned.unseen(rows, most)
    asked = sample_rows(schema, pool, most, options.seed)
    rival = None if learned is None else whole.learned_trial(learned, asked)
    trials: list[Trial] = []
    best_plain = None
    if rival is not None and options.scale == LEARNED:
        chosen = rival
    else:
        trials, chosen = _plain_trials(plain, whole, comparing, asked, options, rival)
        if chosen.k >= _LARGE_K and not _leads(rival, chosen, _MOST_GAIN_OF_LARGE_K):
            chosen = whole.deepened(chosen, asked)
        best_plain = chosen
        trials = [chosen if trial.spec == chosen.spec else trial for trial in trials]
        if rival is not None:
            trials.append(rival)
            chosen = rival if _leads(rival, chosen, 0) else chosen
    candidates = [each.candidate(options.distance == AUTO, each is chosen) for each in trials]
    if comparing is not None and comparing is not whole:
        candidates = [
            each if trial is rival or trial is best_plain else replace(each, sample=_TRIAL_ROWS)
            for each, trial in zip(candidates, trials, strict=True)
        ]
    metric, by_vote = scorer.metric, dict(zip(chosen.votes, chosen.values, strict=True))
    curve = KCurve(metric.name, metric.better == "higher", np.array(chosen.ks), by_vote)
    predictor = Predictor(replace(plain, space=chosen.fit.space), rule, chosen.k, chosen.vote)
    record = Tuning(len(rows), options.k or chosen.k, learns, curve, tuple(candidates), len(asked))
    return predictor, record, chosen.fit


def _comparing(
    plain: NeighborFinder, whole: Tuner, scorer: Scorer, options: Method
) -> Tuner | None:
    """Of the rows on which plain ways are compared, if any are."""
    if options.scale == LEARNED or not (options.tunes_scale or options.distance == AUTO):
        return None
    some = sample_rows(plain.space.schema, plain.rows, _TRIAL_ROWS, options.seed)
    if some is plain.rows or not rows_beside_largest_unit(some):
        return whole
    return Tuner(replace(plain, rows=some), options, scorer)


def _learned(
    plain: NeighborFinder, whole: Tuner, comparing: Tuner | None, seed: int
) -> CrossFit[LearnedSpace]:
    """Learning leaves Python idle, so plain ways are tried meanwhile. A tuner keeps its trials."""
    from assay.knn.learning.ensemble import learn  # This loads Numba, before two threads race to.

    threads, wait = plain.resources.threads, None
    if comparing is not None and thread_count(threads) > 1:
        wait = in_background(comparing.try_likeliest_specs)
    learned = learn(plain.space, plain.rows, whole.rule, seed, threads)
    if wait is not None:
        wait()
    return learned


def _plain_trials(
    plain: NeighborFinder,
    whole: Tuner,
    tuner: Tuner | None,
    asked: TrainingRows,
    options: Method,
    rival: Trial | None,
) -> tuple[list[Trial], Trial]:
    """Every plain way that was tried, and the best of them judged on `asked` among all the rows."""
    if tuner is None:
        return [], whole.plain_trial(plain_spec(options), CrossFit(plain.space), asked, EVERY_K)

    @cache
    def judged(trial: Trial) -> Trial:
        if tuner is whole and asked is plain.rows:
            return trial
        return whole.plain_trial(trial.spec, trial.fit, asked, EVERY_K)

    if rival is not None:
        trials = tuner.try_likeliest_specs()
        if _leads(rival, best := judged(best_of(trials)), _CLEAR_LEAD):
            return trials, best
    trials = tuner.try_plain_specs()
    return trials, judged(best_of(trials))


def _leads(rival: Trial | None, plain: Trial, share: float) -> bool:
    return rival is not None and rival.merit - plain.merit > share * abs(rival.merit)


def tries_learning(schema: Schema, rows: TrainingRows, options: Method) -> bool:
    if options.scale != AUTO:
        return options.scale == LEARNED
    suits = len(rows) > _AUTO_ROWS and 1 < schema.used.sum() <= _AUTO_COLUMNS
    return bool(suits and options.distance in (AUTO, "euclidean") and _fills_folds(rows))


def _fills_folds(rows: TrainingRows) -> bool:
    return rows.clusters is None or len(np.unique(rows.clusters)) >= FOLDS
