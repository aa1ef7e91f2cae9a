"""Where a model's score for the positive class stood, so that new rows are read the same way."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from assay.base.arrays import Floats
from assay.base.labels import Label
from assay.tables.batch import make_batch
from assay.tables.chunk import Chunk
from assay.tables.precision import complement
from assay.tables.request import Columns, ModelColumns, Request
from assay.tables.roles.meaning import Reading


@dataclass(frozen=True)
class ScoreColumn:
    # Empty where it had no name, or was worked out from other columns.
    columns: tuple[str, ...] = ()
    # Where the one column holds lists, their length.
    width: int = 0
    # Whether they first go through a sigmoid, or a softmax if there are several.
    logits: bool = False
    # Which of the several is taken, and whether that is the other class's score.
    place: int = 0
    of_negative: bool = False

    @classmethod
    def of(cls, model: ModelColumns, reading: Reading, positive: Label) -> ScoreColumn:
        if reading.form or not reading.score_classes:
            return cls()
        classes = reading.score_classes
        name = min(classes, key=lambda each: classes[each] != positive)
        turned = classes[name] != positive
        if name in model.score_names and (model.width or model.logits):
            return cls(
                model.scores, model.width, model.logits, model.score_names.index(name), turned
            )
        return cls((name,), of_negative=turned)

    def named(self, column: str) -> ScoreColumn:
        """Under another name. In place of several columns, it is the positive class's own."""
        return replace(self if len(self.columns) <= 1 else ScoreColumn(), columns=(column,))

    def read(self, chunk: Chunk, request: Request, probabilities: bool) -> Floats:
        """NaN for each row that `drop_missing` lets go."""
        model = ModelColumns("", None, self.columns, self.width, self.logits)
        wrapped = () if self.width else self.columns
        batch = make_batch(chunk, Columns("", (model,), wrapped=wrapped), request)
        found = list(batch.outputs[0].scores.values())[self.place]
        if self.of_negative:
            found = complement(found) if probabilities else 0 - found
        scores = np.full(len(chunk), np.nan)
        scores[np.searchsorted(chunk.row_numbers, batch.row_numbers)] = found
        return scores
