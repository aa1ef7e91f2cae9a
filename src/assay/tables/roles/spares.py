"""Columns that were not taken, though their first rows hold the same classes as the truth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from assay.base.labels import Label
from assay.tables.cells.labels import fold
from assay.tables.limits import SAMPLE_ROWS
from assay.tables.names import usual_role
from assay.tables.request import ModelColumns
from assay.tables.roles.confidence import PERCENT, certainty
from assay.tables.roles.decisions import Decisions
from assay.tables.roles.glance import Glance

# Of a wider table only the first and last columns are looked at, where tools put their own.
_COLUMNS_AT_EACH_END = 100
_MOST_SPARES = 3
# Any feature may hold these, as it may 0 and 1.
_COMMON_WORDS = {"yes", "no", "y", "n", "t", "f"}
# Cohen's kappa, and the same in standard errors, from which a column follows another.
_FOLLOWS, _PLAINLY = 0.3, 3.0
_MOSTLY = 0.75
_NO_MODEL = ModelColumns("", None)
# In a larger file a column that shows nothing in the first rows is not worth reading.
_SMALL_FILE_BYTES = 8 << 20


@dataclass(frozen=True)
class SameClasses:
    """`known` is the column whose classes are sought, and `holder` the first rows of its table."""

    glance: Glance
    free: Sequence[str]
    holder: Glance
    known: str
    model: ModelColumns = _NO_MODEL

    def notable(self) -> list[str]:
        """Those that could be a prediction or the truth, the likeliest first, and no feature."""
        return [name for name in self._sharing if self._is_notable(name)]

    def spares(self, may_be_cut: bool, is_confidence: bool) -> tuple[str, ...]:
        """Those that all the rows may show to be the predictions behind the model's scores."""
        model = self.model
        if model.pred or not 0 < len(model.score_names) <= 2:
            return ()
        if is_confidence or self._may_be_confidence():
            found = [*self.notable(), *self._sharing]
        else:
            found = [name for name in self._sharing if may_be_cut and self._may_be_cut(name)]
        return tuple(dict.fromkeys(found))[:_MOST_SPARES]

    @cached_property
    def _classes(self) -> set[Label]:
        said = self.glance.labels(self.model.pred) if self.model.pred else set()
        labels = self.holder.labels(self.known)
        return labels | {label for label in said if not isinstance(label, float)}

    @cached_property
    def _sharing(self) -> list[str]:
        classes = self._classes
        if not self.free or any(isinstance(label, float) for label in classes):
            return []
        names = at_each_end(self.free)
        self.glance.read(names)
        found = []
        for name in names:
            labels = self.glance.labels(name)
            new = len(labels - classes)
            # The first rows of a sorted truth hold one class, and any first rows may lack some.
            room = len(labels) // 2 if len(classes) != 2 else 0
            if labels and (new <= room or (len(classes) == 1 and self._is_hinted(name))):
                found.append(name)
        return sorted(found, key=lambda name: (not usual_role(name), -_kappa(*self._pair(name))[0]))

    def _is_hinted(self, name: str) -> bool:
        """By its name, or by classes that a feature would hardly have."""
        labels = self.glance.labels(name)
        if any(isinstance(label, float) for label in labels):
            return False
        words = (label for label in labels & self._classes if isinstance(label, str))
        return bool(usual_role(name)) or any(fold(word) not in _COMMON_WORDS for word in words)

    def _is_notable(self, name: str) -> bool:
        labels = self.glance.column(name)
        if self.glance is self.holder and len(set(labels)) > 1:
            copied = [self.known, *filter(None, [self.model.pred])]
            if any(labels == self.glance.column(other) for other in copied):
                return False
        return self.is_cut(name) or follows(*self._pair(name)) or self._is_hinted(name)

    def is_cut(self, name: str) -> bool:
        """Whether it is a threshold on the model's scores."""
        decisions = self._decisions(name)
        return decisions is not None and decisions.are_cut()

    def _pair(self, name: str) -> tuple[list[Label | None], list[Label | None]]:
        """Its rows beside the known column's, or else beside the prediction's."""
        other = self.known if self.glance is self.holder else self.model.pred
        return self.glance.column(name), self.glance.column(other) if other else []

    def _decisions(self, name: str) -> Decisions | None:
        said, model = self.glance.values(name), self.model
        if said is None or said.codes is None or not 0 < len(model.score_names) <= 2:
            return None
        if model.width:
            scores = list(self.glance.lists(model.scores[0]).T)
        else:
            scores = [x for each in model.scores if (x := self.glance.numbers(each)) is not None]
        if not scores or any(len(x) != len(said.codes) or not np.isfinite(x).all() for x in scores):
            return None
        return Decisions.of(said, said, scores)

    def _may_be_cut(self, name: str) -> bool:
        if (decisions := self._decisions(name)) is None:
            return False
        if len(sides := decisions.sides()) != 1:
            return len(sides) == 2 and decisions.lie_apart()
        # The file may be sorted, or the class rare.
        table = self.glance.table
        more_rows = next(iter(sides.values())).rows >= SAMPLE_ROWS or len(table.parts) > 1
        return more_rows and (table.size < _SMALL_FILE_BYTES or self._is_hinted(name))

    def _may_be_confidence(self) -> bool:
        if len(self.model.score_names) > 1 or self.model.logits:
            return False
        if (numbers := self.glance.numbers(self.model.scores[0])) is None:
            return False
        numbers = numbers[np.isfinite(numbers)]
        if not len(numbers) or numbers.min() < 0 or numbers.max() > PERCENT:
            return False
        half = certainty(numbers.max()) / 2
        # Under another threshold than a half, a confidence falls as low as that.
        high = np.mean(numbers >= half) >= _MOSTLY or numbers.min() >= half / 2
        return len(self._classes) > 2 or bool(high)


def at_each_end(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*names[:_COLUMNS_AT_EACH_END], *names[-_COLUMNS_AT_EACH_END:]]))


def follows(ours: Sequence[Label | None], theirs: Sequence[Label | None]) -> bool:
    """Whether two columns agree more than a feature usually does with the truth."""
    kappa, sigmas = _kappa(ours, theirs)
    return kappa >= _FOLLOWS and sigmas >= _PLAINLY


def _kappa(ours: Sequence[Label | None], theirs: Sequence[Label | None]) -> tuple[float, float]:
    rows, counts = len(ours), Counter(theirs)
    if not rows or rows != len(theirs):
        return 0.0, 0.0
    chance = sum(n * counts[label] for label, n in Counter(ours).items()) / rows**2
    if not 0 < chance < 1:
        return 0.0, 0.0
    gain = sum(a == b for a, b in zip(ours, theirs, strict=True)) / rows - chance
    return gain / (1 - chance), gain / sqrt(chance * (1 - chance) / rows)
