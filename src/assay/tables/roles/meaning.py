"""What the columns were found to mean."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.base.findings import Finding
from assay.base.labels import Label

# The forms in which scores of two classes come, other than as the scores of their classes.
CONFIDENCE, MARGIN = "confidence", "margin"


@dataclass(frozen=True)
class Reading:
    """How to read one model. Score columns that `score_classes` lacks are not used."""

    pred_is_score: bool = False
    score_classes: dict[str, Label] = field(default_factory=dict)
    probabilities: bool = False
    # The spare column that proved to be its predictions.
    pred_from: str | None = None
    form: str = ""
    # What certainty is, for a confidence.
    unit: float = 1.0
    # The further columns that are used, by their options.
    further: tuple[str, ...] = ()
    # Where scores become a set of labels as they are read: the least that is predicted.
    threshold: float | None = None

    def converted(
        self, pred: Ints | None, columns: Mapping[str, Floats], labels: Sequence[Label]
    ) -> tuple[Ints | None, dict[Label, Floats]]:
        """The predictions, and the scores by class. Of two `labels` the first is positive."""
        scores = {label: columns[name] for name, label in self.score_classes.items()}
        if self.form == CONFIDENCE:
            confidence = np.minimum(scores[labels[0]] / self.unit, 1.0)
            # Unrounded, 1 - 0.9 would fall short of a threshold of 0.1.
            return pred, {labels[0]: np.where(pred == 0, confidence, 1 - confidence).round(15)}
        if self.form == MARGIN:
            with np.errstate(over="ignore"):
                margin = np.nan_to_num(scores[labels[0]] - scores[labels[1]])
            return (margin < 0).astype(np.intp) if pred is None else pred, {labels[0]: margin}
        return pred, scores


@dataclass(frozen=True)
class Meaning:
    task: str
    labels: tuple[Label, ...] = ()
    positive: Label | None = None
    # True when only its rarity made it the positive class.
    positive_guessed: bool = False
    models: tuple[Reading, ...] = ()
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    # Those of the notes that tell of a choice which could have gone another way.
    guesses: tuple[str, ...] = ()


@dataclass
class Remarks:
    """What there is to tell the user of a reading, as it is worked out."""

    notes: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def guess(self, note: str) -> None:
        self.notes.append(note)
        self.guesses.append(note)

    def warn(self, code: str, message: str) -> None:
        self.findings.append(Finding(code, message, about="rows"))
