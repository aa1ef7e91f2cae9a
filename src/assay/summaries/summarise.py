"""One pass over rows makes their summary."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.summaries.errors import Errors
from assay.summaries.ranks import Ranks
from assay.summaries.rows import Rows, Said, places
from assay.summaries.summary import ModelSummary, Summary
from assay.summaries.tally import Tally
from assay.summaries.units import BUCKET_BITS, UNFOLDED, Units, mix

# A probability of 0 for what happened would make log loss infinite.
LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
_MOST_OWN_UNITS = 2**20


@dataclass(frozen=True)
class Design:
    """How the rows were drawn, and what will be asked of their summary."""

    # A weight is a number of identical rows, not a sampling weight.
    counts: bool = False
    # Comparing models and cross-fitting a threshold need every tally by unit.
    by_unit: bool = False
    threshold: float | None = None


def summarise(rows: Rows, design: Design, cut: int = 0, bits: int = UNFOLDED) -> Summary:
    """`cut` and `bits` start the summary as coarse as the one it will be merged into."""
    count, clustered = len(rows), rows.clusters is not None
    rows = rows.scored_only()
    if rows.weights is not None and not rows.weights.all():
        rows = rows.take(np.flatnonzero(rows.weights))
    # A mean over classes' rankings needs to know which scores are the same row's.
    by_unit = design.by_unit or clustered or any(len(m.scores) > 1 for m in rows.models)
    units, keys = None, {}
    if by_unit or not rows.labels or any(model.probabilities for model in rows.models):
        rows, units, keys["unit"] = _into_units(rows, design, bits)
    sums = {"weight": np.ones(len(rows)) if rows.weights is None else rows.weights}
    if rows.weights is not None and not design.counts:
        sums["squares"] = rows.weights**2
    per_unit, plain = Tally(keys, sums), Tally(keys if by_unit else {}, sums)
    models = tuple(
        _classes(rows, model, per_unit, plain, cut, design.threshold)
        if rows.labels
        else _numbers(rows, model, per_unit, plain, cut)
        for model in rows.models
    )
    return Summary(rows.labels, count, float(sums["weight"].sum()), units, clustered, models)


def _into_units(rows: Rows, design: Design, bits: int) -> tuple[Rows, Units, Ints]:
    if rows.clusters is not None:
        return rows, *Units.of(rows.clusters, bits)
    hashes = rows.positions()
    if design.counts and rows.weights is not None:
        # A row that stands for many is spread over as many units as there is room for.
        pieces = rows.weights.clip(max=max(_MOST_OWN_UNITS // len(rows), 1)).astype(np.int64)
        index = np.repeat(np.arange(len(rows)), pieces)
        rows = replace(rows, weights=rows.weights / pieces).take(index)
        hashes = hashes[index] ^ mix(np.arange(len(index)), salt=1)
    if len(rows) > _MOST_OWN_UNITS:
        bits = min(bits, BUCKET_BITS)
    if bits < UNFOLDED:
        return rows, *Units.of(hashes, bits)
    return rows, Units(hashes), np.arange(len(rows))


def _numbers(rows: Rows, model: Said, per_unit: Tally, plain: Tally, cut: int) -> ModelSummary:
    assert model.pred is not None
    return ModelSummary(errors=Errors.of(rows.truth, model.pred, per_unit, plain, cut))


def _classes(
    rows: Rows, model: Said, per_unit: Tally, plain: Tally, cut: int, threshold: float | None
) -> ModelSummary:
    by_truth = Tally({"truth": rows.truth, **plain.keys}, plain.sums)
    pairs = losses = None
    if model.pred is not None:
        pairs = Tally({"pred": model.pred, **by_truth.keys}, by_truth.sums).grouped()
    ranks = {c: Ranks.of(scores, by_truth, cut, threshold) for c, scores in model.scores.items()}
    if model.probabilities:
        given, gap = probability_losses(rows, model)
        surprise = -np.log(given.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
        per_row = {"surprise": surprise, "squared_gap": gap, "certain_errors": given == 0}
        sums = {name: per_unit.weight * value for name, value in per_row.items()}
        losses = Tally(per_unit.keys, {**per_unit.sums, **sums})
    return ModelSummary(pairs, ranks, losses)


def probability_losses(rows: Rows, model: Said) -> tuple[Floats, Floats]:
    """The probability that each row gave its true class, and its Brier loss."""
    given, gap = np.zeros(len(rows)), np.zeros(len(rows))
    codes = places(list(model.scores), rows.labels)
    for code, scores in zip(codes, model.scores.values(), strict=True):
        happened = rows.truth == code
        given = np.where(happened, scores, 1 - scores if len(codes) == 1 else given)
        gap += (scores - happened) ** 2
    return given, gap
