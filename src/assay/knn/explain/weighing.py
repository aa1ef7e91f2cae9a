"""The vote or the mean, as sums of the numbers in the table of neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from assay.base.arrays import Floats
from assay.base.labels import Label
from assay.base.numbers import cell_text
from assay.knn.explain.wording import added, figure
from assay.knn.results import Neighbor, Vote, WorkedCalibration, WorkedVote
from assay.knn.voting.predictor import Predictor
from assay.options.knn import KERNEL

# Of more rows than the first number, only the second are spelt out, and the rest make one term.
_MOST_ROWS, _LEADING_ROWS = 15, 10
MOST_CLASSES = 8
# From here on exp(-distance) is too small to read, so distances count from the nearest.
_FAR = 10.0

_Sum = tuple[str, tuple[str, ...]]


def spelt_rows(voters: int) -> int:
    return voters if voters <= _MOST_ROWS else _LEADING_ROWS


class Weighing:
    """`count` rows vote, of which `neighbors`, at these `indexes`, are listed."""

    def __init__(
        self, model: Predictor, neighbors: Sequence[Neighbor], indexes: list[int], count: int
    ) -> None:
        self._model, self._neighbors, self._count = model, neighbors, count
        self._factors = dict(self._each_factor(indexes))
        self._weights: Floats = np.prod([self._nearness(), *self._factors.values()], axis=0)
        heaviest = int(self._weights.argmax())
        self._total = float(self._weights[heaviest] / neighbors[heaviest].share)
        self._even = model.vote == "uniform" and not self._factors
        self._spelt = spelt_rows(count)

    @property
    def formula(self) -> str:
        """Of what a row's distance makes it weigh."""
        nearest = self._neighbors[0].distance
        if self._model.vote == KERNEL:
            return "exp(-distance)" if abs(nearest) < _FAR else "exp(nearest distance - distance)"
        if self._model.vote == "uniform":
            return "1"
        return "1 / distance" if nearest > 0 else "1 at distance 0, and otherwise 0"

    def weighed(self, votes: Sequence[Vote]) -> tuple[Vote, ...]:
        return tuple(replace(vote, weight=vote.share * self._total) for vote in votes)

    def worked(self, votes: Sequence[Vote], prediction: Label) -> WorkedVote:
        sums = self._shares(votes) if votes else [self._mean(float(prediction))]
        notes = []
        if self._count > self._spelt and not (votes and self._even):
            notes.append(f"The rows past the nearest {self._spelt} make the last term of a sum.")
        return WorkedVote(
            {name: tuple(values.tolist()) for name, values in self._factors.items()},
            () if self._even else tuple(self._weights.tolist()),
            tuple(sums),
            tuple(notes),
        )

    def _nearness(self) -> Floats:
        distances, vote = np.array([near.distance for near in self._neighbors]), self._model.vote
        # As in the vote itself, rows that are all infinitely far weigh the same.
        if vote == "uniform" or np.isinf(distances[0]):
            return np.ones(len(distances))
        if vote == KERNEL:
            return np.asarray(np.exp((0 if abs(distances[0]) < _FAR else distances[0]) - distances))
        return np.asarray(1 / distances if distances[0] > 0 else distances == 0, np.float64)

    def _each_factor(self, indexes: list[int]) -> Iterator[tuple[str, Floats]]:
        model, tied = self._model, np.array([near.tied for near in self._neighbors])
        if tied.any():
            inside = int((~tied).sum())
            yield "Part", np.where(tied, (model.k - inside) / (self._count - inside), 1.0)
        if model.rows.weights is not None:
            yield "Row weight", model.rows.masses[indexes]
        if model.rule.balance:
            yield "Class weight", model.rule.weights[model.rows.truth[indexes].astype(np.int64)]

    def _shares(self, votes: Sequence[Vote]) -> Iterator[_Sum]:
        spelt = list(zip(self._neighbors[: self._spelt], self._weights.tolist(), strict=False))
        for vote in () if self._even else votes[:MOST_CLASSES]:
            own = [weight for near, weight in spelt if near.label == vote.label]
            if vote.neighbors > len(own) > 0:
                own.append(max(vote.weight - sum(own), 0))
            if len(own) > 1:
                lines = (added(map(figure, own)), figure(vote.weight))
                yield f"Weight of {cell_text(vote.label)}", lines
        weights, what = [vote.weight for vote in votes], "neighbours" if self._even else "weight"
        total = _bracketed(list(map(figure, _gathered(weights))))
        lines = (f"{figure(weights[0])} / {total}", figure(votes[0].share))
        yield f"Share of {cell_text(votes[0].label)}", (f"its {what} / all the {what}", *lines)

    def _mean(self, prediction: float) -> _Sum:
        weights, spelt = self._weights[: self._spelt].tolist(), self._neighbors[: self._spelt]
        targets, whole = [float(near.label or 0) for near in spelt], prediction * self._total
        products, masses = list(map(cell_text, targets)), list(map(figure, weights))
        if not self._even:
            products = [f"{mass} × {text}" for mass, text in zip(masses, products, strict=True)]
        if self._count > self._spelt:
            products.append(figure(whole - float(np.dot(weights, targets))))
            masses.append(figure(max(self._total - sum(weights), 0)))
        if self._even:
            lines = ["sum of targets / k", f"({added(products)}) / {self._count:,}"]
        else:
            lines = [
                "sum of weight × target / sum of weights",
                f"({added(products)}) / {_bracketed(masses)}",
                f"{figure(whole)} / {figure(self._total)}",
            ]
        return f"Predicted {self._model.schema.target}", (*lines, figure(prediction))


def worked_calibration(model: Predictor, votes: Sequence[Vote]) -> WorkedCalibration | None:
    if (calibration := model.calibration) is None:
        return None
    floor, power = calibration.floor, calibration.power
    *raised, unmet = calibration.raised(np.array([*(vote.share for vote in votes), 0.0])).tolist()
    terms = list(map(figure, _gathered(raised)))
    if absent := len(model.schema.labels) - len(votes):
        terms.append(f"{absent:,} × {figure(unmet)}" if absent > 1 else figure(unmet))
    steps = (
        f"({figure(votes[0].share)} + {figure(floor)})^{figure(power)} / ({added(terms)})",
        f"{terms[0]} / {figure(sum(raised) + absent * unmet)}",
        figure(votes[0].probability),
    )
    formula = "(share + floor)^power / the same summed over the classes"
    return WorkedCalibration(floor, power, formula, " = ".join(steps), absent)


def _gathered(by_class: list[float]) -> list[float]:
    rest = by_class[MOST_CLASSES:]
    return [*by_class[:MOST_CLASSES], sum(rest)] if rest else by_class


def _bracketed(terms: Sequence[str]) -> str:
    return f"({added(terms)})" if len(terms) > 1 else terms[0]
