"""How much weight lies at each value: the summary behind AUC, thresholds and medians."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from assay.base.arrays import Bools, Floats
from assay.summaries.grouping import sum_at
from assay.summaries.tally import Tally


@dataclass(frozen=True, eq=False)
class Ranks:
    """A tally whose key `level` indexes the rising, distinct `values`.

    It is exact until it is binned, by clearing the last `cut` bits of each float. Such bins need
    no range to be known beforehand and nest, so the order of merging does not matter. No value
    crosses `pin`, the decision threshold, which keeps the confusion matrix exact.
    """

    values: Floats
    tally: Tally
    cut: int = 0
    pin: float | None = None

    @classmethod
    def of(cls, values: Floats, tally: Tally, cut: int = 0, pin: float | None = None) -> Ranks:
        """`values` has one value for each of the tally's entries."""
        distinct, level = np.unique(_binned(values, cut, pin), return_inverse=True)
        return cls(distinct, Tally({"level": level, **tally.keys}, tally.sums), cut, pin)

    @classmethod
    def joined(cls, parts: Sequence[Ranks]) -> Ranks:
        cut, pin = max(part.cut for part in parts), parts[0].pin
        binned = [_binned(part.values, cut, pin) for part in parts]
        values = np.unique(np.concatenate(binned))
        tallies = [
            part.tally.recoded(level=np.searchsorted(values, own))
            for part, own in zip(parts, binned, strict=True)
        ]
        return cls(values, Tally.joined(tallies), cut, pin)

    def binned(self, most_levels: int) -> Ranks:
        """The finest bins, no finer than now, that number at most `most_levels`."""
        finest, coarsest = max(self.cut, 1), 62
        while finest < coarsest:
            cut = (finest + coarsest) // 2
            edges = _binned(self.values, cut, self.pin)
            fits = np.count_nonzero(edges[1:] != edges[:-1]) < most_levels
            finest, coarsest = (finest, cut) if fits else (cut + 1, coarsest)
        return Ranks.joined([replace(self, cut=finest)])

    def at_levels(self, chosen: Bools | None = None) -> Floats:
        """The weight at each value, of all the entries or of the chosen ones."""
        weight = self.tally.weight if chosen is None else self.tally.weight * chosen
        return sum_at(self.tally.keys["level"], weight, len(self.values))

    def quantile(self, share: float) -> float:
        """The value with `share` of the weight below it; midway where that falls in a gap."""
        below = np.cumsum(self.at_levels())
        wanted, slack = share * below[-1], 1e-13 * below[-1]
        places = np.searchsorted(below, [wanted - slack, wanted + slack])
        return float(self.values[places.clip(max=len(below) - 1)].mean())

    def bin_width(self, value: float) -> float:
        return float(np.spacing(abs(value)) * 2.0**self.cut) if self.cut else 0.0


def _binned(values: Floats, cut: int, pin: float | None) -> Floats:
    if not cut:
        return values
    edges = (np.ascontiguousarray(values).view(np.int64) & -(1 << cut)).view(np.float64)
    if pin is None:
        return edges
    under = np.nextafter(pin, -np.inf)
    return np.where(values >= pin, np.maximum(edges, pin), np.minimum(edges, under))
