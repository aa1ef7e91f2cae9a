"""Sums of regression errors, for each independent unit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from assay.base.arrays import Floats
from assay.summaries.ranks import Ranks
from assay.summaries.tally import Tally


@dataclass(frozen=True, eq=False)
class Errors:
    """The truth's moments, `offset` and `offset_squared`, are about `centre`, its mean."""

    tally: Tally
    centre: float
    truth_range: tuple[float, float]
    largest: float
    sizes: Ranks

    @classmethod
    def of(
        cls, actual: Floats, predicted: Floats, rows: Tally, ranked: Callable[[Floats], Ranks]
    ) -> Errors:
        """`rows` holds each row's weight and unit."""
        weight = rows.weight
        with np.errstate(all="ignore"):
            centre = float(np.average(actual, weights=weight)) if len(actual) else 0.0
            error, offset = predicted - actual, actual - centre
            size = np.abs(error)
            per_row = {
                "error": error,
                "squared_error": error * error,
                "absolute_error": size,
                "relative_error": np.where(actual == 0, np.nan, size / np.abs(actual)),
                "offset": offset,
                "offset_squared": offset * offset,
            }
            sums = {"weight": weight} | {name: weight * value for name, value in per_row.items()}
        extent = (float(actual.min(initial=np.inf)), float(actual.max(initial=-np.inf)))
        return cls(Tally(rows.keys, sums), centre, extent, float(size.max(initial=0)), ranked(size))

    @classmethod
    def joined(cls, parts: Sequence[Errors]) -> Errors:
        weights = [part.tally.weight.sum() for part in parts]
        centres = np.array([part.centre for part in parts])
        # About one of them, so that a constant truth keeps its centre to the last digit.
        centre = float(centres[np.argmax(weights)])
        centre += float(np.average(centres - centre, weights=weights)) if any(weights) else 0
        lows, highs = zip(*(part.truth_range for part in parts), strict=True)
        return cls(
            Tally.joined([part._about(centre) for part in parts]),
            centre,
            (min(lows), max(highs)),
            max(part.largest for part in parts),
            Ranks.joined([part.sizes for part in parts]),
        )

    def _about(self, centre: float) -> Tally:
        sums, shift = self.tally.sums, self.centre - centre
        offset = sums["offset"] + shift * sums["weight"]
        squared = sums["offset_squared"] + shift * (sums["offset"] + offset)
        return Tally(self.tally.keys, {**sums, "offset": offset, "offset_squared": squared})
