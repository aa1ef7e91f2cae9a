"""What is measured in which cell of the grid."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, islice

from benchmarks.simulation.coverage import interval_trials
from benchmarks.simulation.decisions import (
    BARS,
    COMPARED,
    comparison_trials,
    segment_trials,
    threshold_trials,
)
from benchmarks.simulation.worlds import Cell, World, cells, metric_names

_world = lru_cache(1)(World)
_METRICS_A_CELL = 3


@dataclass(frozen=True)
class Study:
    cell: Cell
    trials: Callable
    names: tuple[str, ...]

    @property
    def name(self):
        what = self.trials.__name__.removesuffix("_trials")
        return f"grid: {self.cell}: {what} of {', '.join(self.names)}"

    def outcomes(self, trials, rng, only=None):
        """By (what is measured, metric). A decision's power needs no fresh look."""
        names = [name for name in self.names if only is None or name in only]
        return self.trials(_world(self.cell), trials, rng, names, power=only is None)


def _every_study(cell):
    yield Study(cell, interval_trials, metric_names(cell.classes))
    yield Study(cell, comparison_trials, COMPARED[cell.classes])
    yield Study(cell, segment_trials, ("any",))
    if cell.classes == 2:
        yield Study(cell, threshold_trials, tuple(BARS))


_DECISIONS = (
    Study(Cell(2, 60, "clusters", "ordinary", 0.5), threshold_trials, ("recall",)),
    Study(Cell(2, 300, "weights", "ordinary", 0.5), threshold_trials, ("precision",)),
    Study(Cell(2, 1000, "plain", "ordinary", 0.1), comparison_trials, ("accuracy", "roc_auc")),
    Study(Cell(2, 15, "clusters", "ordinary", 0.5), comparison_trials, ("f1", "log_loss")),
    Study(Cell(2, 300, "weights", "ordinary", 0.1), comparison_trials, ("average_precision",)),
    Study(Cell(10, 100, "plain", "ordinary", 0.1), comparison_trials, ("f1_macro",)),
    Study(Cell(0, 100, "plain", "laplace"), comparison_trials, ("rmse", "median_ae")),
    Study(Cell(0, 15, "clusters", "normal"), comparison_trials, ("mae",)),
    Study(Cell(2, 60, "clusters", "ordinary", 0.5), segment_trials, ("any",)),
    Study(Cell(2, 10_000, "plain", "ordinary", 0.5), segment_trials, ("any",)),
    Study(Cell(0, 300, "weights", "laplace"), segment_trials, ("any",)),
)


def studies(full=False):
    if full:
        return [study for cell in cells() for study in _every_study(cell)]
    # Seven shares no factor with the ten designs, so each kind of population meets other ones.
    # The cells of classes take the metrics in turn.
    turns = {classes: cycle(metric_names(classes)) for classes in (2, 10)}
    thinned = [
        Study(cell, interval_trials, tuple(islice(turns[cell.classes], _METRICS_A_CELL)))
        for cell in cells()[1::7]
        if cell.classes
    ]
    numbers = [cell for cell in cells() if not cell.classes][1::7]
    return [*thinned, *(Study(c, interval_trials, metric_names(0)) for c in numbers), *_DECISIONS]
