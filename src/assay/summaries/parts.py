"""The parts that a model's summary can have, beside plain tallies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import chain
from typing import Any, TypeAlias, TypeVar

import numpy as np

from assay.base.labels import Label
from assay.summaries.ranks import Ranks
from assay.summaries.tally import Tally


class Parametric(ABC):
    """A part that can answer for any value of a metric's parameter."""

    @abstractmethod
    def at(self, argument: float | None) -> Any:
        """What the metric's kind of evidence is made from."""


@dataclass(frozen=True, eq=False)
class ClassRanks:
    """The order of each scored class's scores."""

    by_class: Mapping[Label, Ranks]

    @classmethod
    def joined(cls, parts: Sequence[ClassRanks]) -> ClassRanks:
        labels = parts[0].by_class
        return cls({c: Ranks.joined([part.by_class[c] for part in parts]) for c in labels})


@dataclass(frozen=True, eq=False)
class Errors:
    """Sums of regression errors for each independent unit, and the order of their sizes.

    Among the sums are the truth's moments, `offset` and `offset_squared`, about `centre`, its mean.
    """

    tally: Tally
    centre: float
    truth_range: tuple[float, float]
    largest: float
    sizes: Ranks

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


# One model's parts by name, which is what a metric `reads`. Each is a `Tally`, or a dataclass
# with a `joined` class method whose fields hold tallies.
ModelSummary: TypeAlias = Mapping[str, Any]
Held = TypeVar("Held", Tally, Ranks)


def held(part: Any, kind: type[Held]) -> list[Held]:
    """Every tally, or every `Ranks`, in some parts."""
    if isinstance(part, kind):
        return [part]
    return [each for inner in _fields(part).values() for each in held(inner, kind)]


def changed(part: Any, kind: type[Held], change: Callable[[Held], Held]) -> Any:
    """The same parts, with every tally, or every `Ranks`, changed."""
    if isinstance(part, kind):
        return change(part)
    inner = {name: changed(each, kind, change) for name, each in _fields(part).items()}
    if isinstance(part, dict):
        return inner
    return replace(part, **inner) if inner else part


def alike(ours: ModelSummary, theirs: ModelSummary) -> bool:
    """Whether two models' parts show no difference in any unit."""

    def arrays(parts: ModelSummary) -> list[Any]:
        columns = [{**tally.keys, **tally.sums}.values() for tally in held(parts, Tally)]
        return [*chain(*columns), *(ranks.values for ranks in held(parts, Ranks))]

    first, second = arrays(ours), arrays(theirs)
    return len(first) == len(second) and all(map(np.array_equal, first, second))


def _fields(part: Any) -> Mapping[Any, Any]:
    if isinstance(part, dict):
        return part
    if not is_dataclass(part) or isinstance(part, Tally):
        return {}
    return {each.name: getattr(part, each.name) for each in fields(part)}
