"""What can be watched with no labels: the share flagged, the mean score, the mean prediction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.base.labels import Label
from assay.catalogue.metric import Metric
from assay.catalogue.value_metrics import MEAN
from assay.evaluation.monitoring.log import Arrivals, LoggedPeriod
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation
from assay.statistics.constants import LEAST_DRIFT
from assay.statistics.evidence import Dropped
from assay.statistics.measured import Measured
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summarise import Design
from assay.tasks.value import VALUE

_MOST_CLASSES = 10


@dataclass(frozen=True)
class WatchedOutputs:
    """The outputs of a model like the reference's."""

    reference: Evaluation

    @property
    def of_reference(self) -> tuple[Arrivals, ...]:
        rows = self.reference.scored_rows
        if rows is None or rows.actual.ndim > 1 or rows.sets or rows.lists:
            return ()
        weights = np.ones(len(rows.actual)) if rows.weights is None else rows.weights
        said = Predictions(rows.predicted, rows.scores)
        return (Arrivals(said, self.reference.labels, weights, rows.clusters, True),)

    def metrics(self) -> dict[str, Metric]:
        titles = {
            "flagged": "Share flagged",
            "score": "Mean score",
            "prediction": "Mean prediction",
        }
        names = self._numbers(self.of_reference[0]) if self.of_reference else ()
        return {
            name: replace(
                MEAN,
                name=name,
                title=titles.get(name, f"Share {name}"),
                unit="number" if name in ("score", "prediction") else "share",
                better="neither",
            )
            for name in names
        }

    def measured(self, name: str, arrivals: Sequence[Arrivals]) -> Measured | None:
        numbers = [own[name] for own in map(self._numbers, arrivals) if name in own]
        if not numbers or len(numbers) < len(arrivals):
            return None
        values, weights = np.concatenate(numbers), np.concatenate([a.weights for a in arrivals])
        hashes = [each.clusters for each in arrivals if each.clusters is not None]
        places = np.arange(len(values))
        rows = Rows(
            (),
            np.empty((len(values), 0)),
            (Predictions(values),),
            places,
            0 * places,
            weights if np.ptp(weights) else None,
            np.concatenate(hashes) if len(hashes) == len(arrivals) else None,
        )
        if not weights.any():
            return None
        model = VALUE.evidence(VALUE.summarise(rows, Design()), Options())
        metric = model.metrics[MEAN.name]
        return Measured(model.needed_for(metric), metric)

    def tolerance(self, name: str) -> float:
        values = self._numbers(self.of_reference[0])[name]
        if self.metrics()[name].unit == "share":
            return LEAST_DRIFT * float(min(values.mean(), 1 - values.mean()))
        return LEAST_DRIFT * float(values.std())

    def pending(self, period: LoggedPeriod) -> Dropped:
        """The weight of the rows with no label, by the class that would make each one right."""
        found: Counter[Label | None] = Counter()
        waiting = [each for each in period.arrivals if not each.labelled]
        for each in waiting:
            codes = self._classes(each)
            sums = [each.weights.sum()] if codes is None else np.bincount(codes, each.weights)
            labels = (None,) if codes is None else each.labels
            found.update(dict(zip(labels, map(float, sums), strict=False)))
        found.update({None: period.dropped + (0 if waiting else period.pending)})
        return {label: weight for label, weight in found.items() if weight}

    def _classes(self, rows: Arrivals) -> Ints | None:
        threshold, scores = self.reference.threshold, rows.said.scores
        if threshold is not None and scores:
            return (next(iter(scores.values())) < threshold).astype(np.int64)
        if rows.said.pred is None or not rows.labels:
            return None
        return rows.said.pred.astype(np.int64) % len(rows.labels)

    def _numbers(self, rows: Arrivals) -> dict[str, Floats]:
        reference, codes, found = self.reference, self._classes(rows), {}
        if not reference.labels and rows.said.pred is not None:
            found["prediction"] = rows.said.pred.astype(np.float64)
        if reference.positive is not None and codes is not None:
            found["flagged"] = (codes == 0).astype(np.float64)
        elif codes is not None and len(reference.labels) <= _MOST_CLASSES:
            said = np.array(rows.labels, object)[codes]
            found |= {f"predicted {x}": (said == x).astype(np.float64) for x in reference.labels}
        if rows.said.scores:
            found["score"] = np.max(list(rows.said.scores.values()), axis=0)
        return found
