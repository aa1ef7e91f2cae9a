"""Trying ways of comparing rows. One search of held-out rows scores every k and vote at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.base.progress import progress
from assay.knn.encoding.hashing import assign_folds, rows_beside_largest_unit
from assay.knn.encoding.learned import LearnedSpace
from assay.knn.encoding.rows import TrainingRows
from assay.knn.encoding.space import FeatureSpace
from assay.knn.learning.crossfit import FOLDS, CrossFit
from assay.knn.results import Candidate
from assay.knn.tuning.relevance import BinnedColumns
from assay.knn.tuning.scoring import Scorer
from assay.knn.voting.finder import NeighborFinder
from assay.knn.voting.neighborhood import Neighborhood
from assay.knn.voting.predictor import EVERY, DepthSearch, voting_rule
from assay.knn.voting.votes import entry_shares, vote
from assay.options.declaration import AUTO
from assay.options.knn import (
    INNER_PRODUCT,
    KERNEL,
    LEARNED,
    OWN_SCALE,
    PLAIN_SCALES,
    PLAIN_VOTES,
    Method,
)

# Every k is tried up to here, and past it each is this much larger than the last.
EVERY_K, _K_RATIO = 30, 1.25
# Sizes to try for a learned map, which set how fast a neighbour's say falls with its distance.
_STRETCHES = [2 ** (halves / 2) for halves in range(-5, 6)]
# No k past `EVERY_K` is tried for a kernel vote of which that row has less than this on average.
_IDLE_SHARE = 0.1 / EVERY_K
_LEAST_ROWS_TO_LEARN_FROM = 40
_PCA_COLUMNS = (10, 5000)
_PCA_SHARES = (0.95, 0.8)
# A column's weight is its strength to this power. 0 keeps or drops it.
_EMPHASES = {
    0.0: "columns unrelated to the target left out",
    0.25: "columns mildly weighted by relevance",
    0.5: "columns weighted by relevance",
}


@dataclass(frozen=True)
class DistanceSpec:
    """One way of comparing rows."""

    distance: str
    scale: str
    emphasis: float | None = None
    variance: float | None = None

    def describe(self, with_distance: bool) -> str:
        if self.scale == LEARNED:
            return "a distance learned from the target"
        parts = [self.distance] if with_distance else []
        parts.append("no scaling" if self.scale == "none" else f"{self.scale} scaling")
        if self.emphasis is not None:
            parts.append(_EMPHASES[self.emphasis])
        if self.variance is not None:
            parts.append(f"principal components keeping {self.variance:.0%} of the variance")
        return ", ".join(parts)


@dataclass(frozen=True, eq=False)
class Trial:
    spec: DistanceSpec
    fit: CrossFit[FeatureSpace]
    votes: Sequence[str]
    ks: Sequence[int]
    # By vote and k.
    values: Floats
    best: tuple[int, int]
    merit: float

    @property
    def vote(self) -> str:
        return self.votes[self.best[0]]

    @property
    def k(self) -> int:
        return self.ks[self.best[1]]

    def candidate(self, with_distance: bool, chosen: bool) -> Candidate:
        value = float(self.values[self.best])
        defined = value if np.isfinite(value) else None
        return Candidate(self.spec.describe(with_distance), self.k, self.vote, defined, chosen)


def plain_spec(options: Method) -> DistanceSpec:
    distance = "euclidean" if options.distance == AUTO else options.distance
    usual = OWN_SCALE.get(distance, "none" if distance == "cosine" else "standard")
    return DistanceSpec(distance, usual if options.scale in (AUTO, LEARNED) else options.scale)


def best_of(trials: Sequence[Trial]) -> Trial:
    # Of equals the first, which is the plainest.
    return max(trials, key=lambda trial: trial.merit)


class Tuner:
    """Some training rows, among which held-out rows find their neighbours."""

    def __init__(self, plain: NeighborFinder, options: Method, scorer: Scorer) -> None:
        self._plain, self._options, self._scorer = plain, options, scorer
        self._schema, self._rows = schema, rows = plain.space.schema, plain.rows
        self.rule = voting_rule(schema, rows, options)
        self._trials: dict[DistanceSpec, Trial] = {}

    def ks(self, most: int) -> list[int]:
        options = self._options
        if options.k:
            return [min(options.k, len(self._rows))]
        most = min(most, options.max_k, rows_beside_largest_unit(self._rows))
        ks = list(range(1, min(most, EVERY_K) + 1))
        while ks[-1] < most:
            ks.append(min(round(ks[-1] * _K_RATIO), most))
        return ks

    def try_likeliest_specs(self) -> list[Trial]:
        """The usual scaling and none, and the better of them with weighted columns."""
        trials = [self._tried(plain := plain_spec(self._options))]
        if self._has_scalings:
            trials.append(self._tried(replace(plain, scale="none")))
        if self._has_relevance:
            trials.append(self._tried(replace(best_of(trials).spec, emphasis=max(_EMPHASES))))
        return trials

    def try_plain_specs(self) -> list[Trial]:
        trials: list[Trial] = []
        with progress("Tuning", None) as advance:
            for spec in self._specs(trials):
                trials.append(self._tried(spec))
                advance(1)
        return trials

    def _tried(self, spec: DistanceSpec) -> Trial:
        if spec not in self._trials:
            self._trials[spec] = self.plain_trial(spec, self.fit(spec), self._rows, EVERY_K)
        return self._trials[spec]

    def fit(self, spec: DistanceSpec) -> CrossFit[FeatureSpace]:
        space = replace(self._plain.space, distance=spec.distance, scale=spec.scale)
        if spec.variance is not None:
            return CrossFit(space.with_components(self._rows.values, spec.variance))
        if spec.emphasis is None:
            return CrossFit(space)
        weighted = {
            fold: _weighted(space, strengths, spec.emphasis)
            for fold, strengths in self._strengths.items()
        }
        without = {fold: each for fold, each in weighted.items() if fold is not None}
        return CrossFit.of(weighted[None], self._rows, self._folds, without)

    def plain_trial(
        self, spec: DistanceSpec, fit: CrossFit[FeatureSpace], asked: TrainingRows, most_k: int
    ) -> Trial:
        find = fit.search(self._plain, asked, self._options.ties)
        votes = PLAIN_VOTES[:1] if spec.distance == INNER_PRODUCT else PLAIN_VOTES
        return self._trial(spec, fit, find, asked, self.ks(most_k), votes)

    def deepened(self, trial: Trial, asked: TrainingRows) -> Trial:
        """The plain trial again, with the larger ks if there are any."""
        if self.ks(self._options.max_k) == trial.ks:
            return trial
        return self.plain_trial(trial.spec, trial.fit, asked, self._options.max_k)

    def learned_trial(self, fit: CrossFit[LearnedSpace], asked: TrainingRows) -> Trial:
        """With the map stretched to suit the kernel vote, which leaves the neighbours the same."""
        find = fit.search(self._plain, asked, self._options.ties)
        for ks in (self.ks(EVERY_K), self.ks(self._options.max_k)):
            near = find(EVERY, ks[-1])
            stretch = self._best_stretch(near, ks[-1], asked)
            if ks == self.ks(self._options.max_k) or self._fades(_stretched(near, stretch)):
                break
        without = {fold: space.stretched(stretch) for fold, space in fit.without.items()}
        fit = replace(fit, space=fit.space.stretched(stretch), without=without)

        def stretched(which: Ints | slice, depth: int) -> Neighborhood:
            return _stretched(near if which is EVERY else find(which, depth), stretch)

        return self._trial(DistanceSpec("euclidean", LEARNED), fit, stretched, asked, ks, (KERNEL,))

    def _fades(self, near: Neighborhood) -> bool:
        """Whether the kernel leaves so little say to the last rows that more would be idle."""
        if self._options.vote not in (AUTO, KERNEL):
            return False
        near = near.settled()
        distances, shares = near.entries.distances, entry_shares(near, EVERY_K, name=KERNEL)
        is_last = distances == distances[near.offsets[1:] - 1][near.owners]
        return bool(shares[is_last].sum() < _IDLE_SHARE * len(near))

    def _best_stretch(self, near: Neighborhood, k: int, asked: TrainingRows) -> float:
        """Downhill from the size at which the map was learnt."""
        loss = cache(lambda at: self._kernel_loss(_stretched(near, _STRETCHES[at]), k, asked))
        at = len(_STRETCHES) // 2
        for step in (1, -1):
            while 0 <= at + step < len(_STRETCHES) and loss(at + step) < loss(at):
                at += step
        return _STRETCHES[at]

    def _kernel_loss(self, near: Neighborhood, k: int, asked: TrainingRows) -> float:
        truth = asked.truth
        if self._schema.has_classes:
            losses = vote(near, self.rule, [k], [KERNEL], truth=truth).squared_gaps.ravel()
        else:
            errors = vote(near, self.rule, [k], [KERNEL]).predictions.ravel() - truth
            losses = np.square(errors / (np.abs(truth).max() or 1))
        # Rounded, so that the order of the rows decides nothing.
        return float(f"{np.average(losses, weights=self.rule.row_weights(asked)):.9g}")

    def _trial(
        self,
        spec: DistanceSpec,
        fit: CrossFit[FeatureSpace],
        find: DepthSearch,
        asked: TrainingRows,
        ks: Sequence[int],
        suited: Sequence[str],
    ) -> Trial:
        votes = suited if self._options.vote == AUTO else (self._options.vote,)
        values = self._scorer.sweep(find, self.rule, ks, votes, asked)
        merit = self._scorer.merit(values)
        # Among equally good ks, the one whose own neighbours on the curve are best.
        padded = np.pad(values, ((0, 0), (2, 2)), mode="edge")
        smooth = np.lib.stride_tricks.sliding_window_view(padded, 5, axis=1).mean(axis=-1)
        best = np.lexsort((-self._scorer.merit(smooth).ravel(), -merit.ravel()))[0]
        return Trial(spec, fit, votes, ks, values, divmod(int(best), len(ks)), float(merit.max()))

    def _specs(self, trials: list[Trial]) -> Iterator[DistanceSpec]:
        """Scalings first, then refinements of the best so far; `trials` grows meanwhile."""
        plain, options, schema = plain_spec(self._options), self._options, self._schema
        numeric = np.count_nonzero(schema.used & ~schema.categorical)
        yield plain
        if self._has_scalings:
            yield from (
                replace(plain, scale=scale) for scale in PLAIN_SCALES if scale != plain.scale
            )
        if options.tunes_scale and len(self._rows) >= _LEAST_ROWS_TO_LEARN_FROM:
            scaled = best_of(trials).spec
            if self._has_relevance:
                drops = (self._strengths[None][schema.used] == 0).any()
                emphases = [emphasis for emphasis in _EMPHASES if emphasis or drops]
                yield from (replace(scaled, emphasis=emphasis) for emphasis in emphases)
                # Noise may have hidden which scaling suits the columns that matter.
                if (weighted := best_of(trials).spec).emphasis is not None:
                    others = (
                        scale for scale in PLAIN_SCALES if scale != weighted.scale and numeric
                    )
                    yield from (replace(weighted, scale=scale) for scale in others)
            if plain.distance == "euclidean" and _PCA_COLUMNS[0] <= numeric <= _PCA_COLUMNS[1]:
                yield from (replace(scaled, variance=share) for share in _PCA_SHARES)
        if options.distance == AUTO:
            whole = [trial for trial in trials if trial.spec.variance is None]
            yield replace(best_of(whole).spec, distance="manhattan")

    @property
    def _has_scalings(self) -> bool:
        used, categorical = self._schema.used, self._schema.categorical
        return bool(self._options.tunes_scale and (used & ~categorical).any() and used.sum() > 1)

    @property
    def _has_relevance(self) -> bool:
        return bool(self._schema.used.sum() > 1 and self._strengths[None].any())

    @cached_property
    def _folds(self) -> Ints:
        return assign_folds(self._schema, self._rows, FOLDS, self._options.seed)

    @cached_property
    def _strengths(self) -> dict[int | None, Floats]:
        """What each column says about the target: without each fold, and (None) in all the rows."""
        binned, used = BinnedColumns.of(self._schema, self._rows), self._schema.used
        strengths: dict[int | None, Floats] = {None: binned.strengths(EVERY) * used}
        for fold in np.unique(self._folds).tolist():
            strengths[fold] = binned.strengths(self._folds != fold) * used
        return strengths


def _weighted(space: FeatureSpace, strengths: Floats, emphasis: float) -> FeatureSpace:
    if not strengths.any():
        return space
    strengths = strengths.copy()
    for at in space.schema.vectors.values():
        strengths[at] = strengths[at].max()
    weights = np.where(strengths > 0, (strengths / strengths.max()) ** emphasis, 0.0)
    return replace(space, weights=weights)


def _stretched(near: Neighborhood, factor: float) -> Neighborhood:
    return replace(near, entries=near.entries._replace(distances=near.entries.distances * factor))
