"""Evidence on the largest difference in a metric between subgroups.

Each pair's bound joins the two subgroups' own (Newcombe, 1998; Zou and Donner, 2008). The gap is
below a figure only if every pair is, so that side needs no allowance for their number (Berger,
1982). It is above one if any pair is, so on that side the pairs share the risk.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from math import inf, nan
from typing import Any

import numpy as np

from assay.base.arrays import Floats
from assay.base.labels import Label
from assay.catalogue.formula import Terms
from assay.catalogue.metric import Gap, Metric
from assay.statistics.bounds import Tail
from assay.statistics.constants import FEW_WITNESSES, MOST_PAIRING_CREDIT
from assay.statistics.evidence import Dropped, Evidence
from assay.summaries.grouping import sum_at

# Subgroups times clusters, past which clusters are pooled to save memory.
_MOST_PULLS = 2**22


class GapEvidence(Evidence[Gap]):
    """`whole` and `parts` are the evidence on the metric `of`, for the class in `focus`."""

    is_smooth = False

    def __init__(
        self,
        of: Metric,
        focus: int,
        whole: Evidence[Any],
        parts: Mapping[Label | None, Evidence[Any]],
    ) -> None:
        super().__init__(whole.summary, whole.settings)
        self.of, self.focus, self.whole, self.parts = of, focus, whole, parts
        values = {name: part.value(of, focus) for name, part in parts.items()}
        self.names = [name for name, value in values.items() if np.isfinite(value)]
        # Nothing is known of these, so nothing limits the gap.
        self.undefined = [name for name, value in values.items() if not np.isfinite(value)]
        self.values = np.array([values[name] for name in self.names])

    @property
    def extremes(self) -> tuple[Label | None, Label | None]:
        """The subgroups with the highest value and the lowest."""
        order = np.argsort(self.values, kind="stable")
        return self.names[order[-1]], self.names[order[0]]

    def vaguest(self, risk: float) -> Label | None:
        """The subgroup whose own bounds are furthest apart."""
        return self.names[int(np.argmax(sum(self._margins(risk))))]

    def value(self, metric: Gap, focus: int = 0) -> float:
        return float(np.ptp(self.values)) if len(self.values) > 1 else nan

    def known_terms(self) -> Terms:
        high, low = (self.values.max(), self.values.min()) if self.names else (nan, nan)
        return Terms({"highest": high, "lowest": low})

    def residuals(self, metric: Gap, focus: int = 0) -> Floats:
        """A gap has no slope where subgroups tie, so these are the pulls on the metric itself."""
        return self.whole.residuals(self.of, self.focus)

    def reach(self, metric: Gap, side: int) -> float:
        return max(self.parts[name].reach(self.of, way) for name in self.names for way in (-1, 1))

    def method(self, metric: Gap, focus: int = 0) -> str:
        return self.qualified("all pairs")

    def has_heavy_tails(self, metric: Gap, few: float = FEW_WITNESSES) -> bool:
        return any(self.parts[name].has_heavy_tails(self.of, few) for name in self.names)

    def nominal(self, tail: Tail) -> Tail:
        """The subgroups' own bounds allow for every look, and for uneven units."""
        return tail

    def _bound(self, metric: Gap, tail: Tail, focus: int) -> float:
        count, risk = len(self.names), tail.risk
        if tail.side > 0 and self.undefined:
            return inf
        if tail.side < 0:
            # Where the gap is 0 an interval cannot miss from below, so this end has all its risk.
            risk *= (1 if tail.gate else 2) / (count * (count - 1))
        below, above = self._margins(risk)
        first, second = (above, below) if tail.side > 0 else (below, above)
        first, second = first[:, None], second[None, :]
        variance = first**2 + second**2 - 2 * self._correlations * first * second
        margins = np.nan_to_num(np.sqrt(variance), nan=inf, posinf=inf)
        ends = self.values[:, None] - self.values[None, :] + tail.side * margins
        return float(ends[~np.eye(count, dtype=bool)].max())

    def _published_bound(self, metric: Gap, tail: Tail, focus: int) -> float:
        return self._bound(metric, tail, focus)

    def _bound_with_dropped(self, metric: Gap, tail: Tail, focus: int, dropped: Dropped) -> float:
        """A whole subgroup may have been dropped."""
        return tail.end_of(metric.range)

    def _margins(self, risk: float) -> tuple[Floats, Floats]:
        """How far each subgroup's bounds lie below its value, and above."""
        tail, parts = Tail(-1, risk), [self.parts[name] for name in self.names]
        below, above = (
            np.abs([part.bound(self.of, each, self.focus) for part in parts] - self.values)
            for each in (tail, replace(tail, side=1))
        )
        return below, above

    @cached_property
    def _correlations(self) -> Floats | float:
        """Between subgroups that share clusters, less a standard error of Fisher's z."""
        if not self.whole.is_smooth:
            # Margins that hold a bias add up.
            return -1.0
        if not self.summary.clustered:
            return 0.0
        parts = [self.parts[name] for name in self.names]
        units = [part.summary.units for part in parts if part.summary.units is not None]
        mask = np.uint64(2 ** min(each.bits for each in units) - 1)
        keys = np.unique(np.concatenate([each.keys & mask for each in units]))
        room = min(len(keys), _MOST_PULLS // len(parts))
        pulls = np.zeros((len(parts), room))
        for at, (part, own) in enumerate(zip(parts, units, strict=True)):
            # With very many classes, a label metric pools the units that it gives.
            if len(each := part.residuals(self.of, self.focus)) == len(own):
                pulls[at] = sum_at(np.searchsorted(keys, own.keys & mask) % room, each, room)
        sizes, present = np.linalg.norm(pulls, axis=1).clip(min=1e-150), (pulls != 0) * 1.0
        seen, shared = pulls @ pulls.T / np.outer(sizes, sizes), present @ present.T
        fisher = np.arctanh(seen.clip(-0.999, 0.999))
        wary = np.tanh(fisher - 1 / np.sqrt((shared - 3).clip(min=1)))
        return np.asarray(np.where(seen > 0, wary.clip(0, MOST_PAIRING_CREDIT), seen))
