"""The rows that a planned test will be drawn from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from assay.base.arrays import Floats, Ints
from assay.base.hashing import mix
from assay.statistics.bounds import solve
from assay.streaming.run import Dataset
from assay.summaries.rows import Rows

_PAIRS = 40_000


@dataclass(frozen=True, eq=False)
class Population:
    """Each of its kept rows is drawn in proportion to its weight, or each cluster as a whole."""

    dataset: Dataset
    metric: str | None = None
    threshold: float | None = None
    assumptions: tuple[str, ...] = ()
    # For rows that are to be drawn in clusters, though they are in none.
    cluster_size: float | None = None
    icc: float = 0.0

    @cached_property
    def rows(self) -> Rows:
        assert self.dataset.totals is not None
        return replace(self.dataset.totals.sample, ids=None, others=(), ties=())

    @cached_property
    def shares(self) -> Floats:
        weights = np.ones(len(self.rows)) if self.rows.weights is None else self.rows.weights
        return np.asarray(weights / weights.sum())

    @cached_property
    def positives(self) -> float | None:
        has_any = self.dataset.task.roles.positive
        return float(self.shares[self.rows.truth == 0].sum()) if has_any else None

    @cached_property
    def rows_a_unit(self) -> float:
        if self.rows.clusters is not None:
            return len(self.rows) / len(self._members)
        return self.cluster_size or 1.0

    @property
    def clustered(self) -> bool:
        return self.rows.clusters is not None or self.cluster_size is not None

    @cached_property
    def as_counts(self) -> bool:
        """Whether a sample of any size costs no more than counting these rows."""
        task, rows = self.dataset.task, self.rows
        by_row = self.dataset.design.by_unit or task.has_sums(rows) or task.ranked_columns(rows) > 1
        return not (self.clustered or by_row)

    def sample(self, units: int, rng: np.random.Generator, cases: int | None = None) -> Dataset:
        """So many rows or clusters. With `cases`, exactly that many of the rows are positive."""
        if self.rows.clusters is not None:
            chosen = [self._members[at] for at in rng.integers(len(self._members), size=units)]
            index, sizes = np.concatenate(chosen), list(map(len, chosen))
            weights = None if self.rows.weights is None else self.rows.weights[index]
            return self._dataset(index, weights, np.repeat(np.arange(units), sizes))
        if self.cluster_size is not None:
            clusters = (np.arange(round(units * self.cluster_size)) // self.cluster_size).astype(
                int
            )
            return self._dataset(self._alike(clusters, self._sharing, rng), None, clusters)
        if cases is None:
            counts = rng.multinomial(units, self.shares)
        else:
            sides = (self.shares * (self.rows.truth == code) for code in (0, 1))
            sizes = [cases, max(units - cases, 0)]
            drawn = [rng.multinomial(n, x / x.sum()) for n, x in zip(sizes, sides, strict=True)]
            counts = drawn[0] + drawn[1]
        if self.as_counts:
            return self._dataset(np.flatnonzero(counts), counts[counts > 0].astype(float), None)
        return self._dataset(np.repeat(np.arange(len(counts)), counts), None, None)

    def _dataset(self, index: Ints, weights: Floats | None, clusters: Ints | None) -> Dataset:
        rows = replace(
            self.rows.take(index),
            row_numbers=np.arange(1, len(index) + 1),
            parts=np.zeros(len(index), np.int64),
            weights=weights,
            clusters=None if clusters is None else mix(clusters),
        )
        return self._drawn.of_rows(rows)

    @cached_property
    def _drawn(self) -> Dataset:
        dataset = self.dataset
        assert dataset.plan is not None
        counts = dataset.design.counts if self.rows.clusters is not None else self.as_counts
        design = replace(dataset.design, counts=counts)
        return replace(dataset, design=design, plan=replace(dataset.plan, design=design))

    @cached_property
    def _members(self) -> list[Ints]:
        assert self.rows.clusters is not None
        order = np.argsort(self.rows.clusters, kind="stable")
        hashes = self.rows.clusters[order]
        return np.split(order, np.flatnonzero(hashes[1:] != hashes[:-1]) + 1)

    def _alike(self, clusters: Ints, sharing: float, rng: np.random.Generator) -> Ints:
        """A row's class is drawn by itself, and its place by loss in part from its cluster."""
        common, own = rng.normal(size=clusters[-1] + 1), rng.normal(size=len(clusters))
        within = special.ndtr(np.sqrt(sharing) * common[clusters] + np.sqrt(1 - sharing) * own)
        order, ends = self._by_loss, self.shares[self._by_loss].cumsum()
        sizes = np.bincount(self._strata, self.shares)
        stratum = rng.choice(len(sizes), len(clusters), p=sizes / sizes.sum())
        place = (sizes.cumsum() - sizes)[stratum] + within * sizes[stratum]
        return np.asarray(order[np.searchsorted(ends, place).clip(max=len(order) - 1)])

    @cached_property
    def _strata(self) -> Ints:
        rows = self.rows
        return (
            rows.truth.astype(np.int64)
            if rows.labels and rows.truth.ndim == 1
            else 0 * rows.row_numbers
        )

    @cached_property
    def _losses(self) -> Floats:
        """Of the first model, less the second's if there is one."""
        rows, task = self.rows, self.dataset.task
        losses = []
        for model in rows.models[:2]:
            said = (
                None
                if self.threshold is None
                else task.predicted(replace(rows, models=(model,)), self.threshold)
            )
            losses.append(
                task.row_losses(rows, model) if said is None else (said != rows.truth) * 1.0
            )
        return losses[0] - sum(losses[1:])

    @cached_property
    def _by_loss(self) -> Ints:
        # Where labels tie, the scores go on to order the rows.
        scores = next(iter(self.rows.models[0].scores.values()), self._losses)
        return np.lexsort((np.where(self._strata, scores, -scores), self._losses, self._strata))

    @cached_property
    def _sharing(self) -> float:
        """The part of that place which a cluster must set, for losses to have the stated ICC."""
        strata, losses = self._strata, self._losses
        sizes = np.bincount(strata, self.shares).clip(min=1e-300)
        centred = losses - (np.bincount(strata, self.shares * losses) / sizes)[strata]

        def is_enough(sharing: float) -> bool:
            pairs = np.arange(2 * _PAIRS) // 2
            drawn = centred[self._alike(pairs, sharing, np.random.default_rng(0))]
            return bool(2 * drawn[::2] @ drawn[1::2] >= self.icc * (drawn @ drawn))

        return solve(is_enough, 0.0, 1.0, steps=10) if self.icc else 0.0
