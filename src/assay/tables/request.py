"""What the user asked to have read, and which columns that came to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from assay.base.errors import InputError
from assay.tables.batch import Label


@dataclass(frozen=True, eq=False)
class Request:
    """The keywords of `assay.evaluate` that bear on reading. Columns are names or arrays."""

    truth: Any = None
    pred: Any = None
    score: Any = None
    weight: Any = None
    weight_kind: str | None = "sampling"
    cluster: Any = None
    by: Any = None
    id: Any = None
    truth_file: Any = None
    task: str | None = None
    positive: Any = None
    drop_missing: bool = False
    encoding: str | None = "utf-8"
    sheet: str | int | None = None
    other_columns: bool = False
    several_models: bool = False

    def __post_init__(self) -> None:
        if self.task not in (None, "binary", "multiclass", "regression"):
            raise InputError(f"--task takes binary, multiclass or regression, not {self.task!r}.")
        if self.weight_kind not in (None, "sampling", "counts"):
            raise InputError(f"--weight-kind takes sampling or counts, not {self.weight_kind!r}.")
        if self.weight_kind == "counts" and self.weight is None:
            raise InputError("--weight-kind counts needs --weight, the column of counts.")


class ModelColumns(NamedTuple):
    name: str
    pred: str | None
    scores: tuple[str, ...] = ()


@dataclass(frozen=True)
class Columns:
    """The columns that were taken, under the names that the table gives them."""

    truth: str
    models: tuple[ModelColumns, ...]
    weight: str | None = None
    cluster: str | None = None
    id: str | None = None
    by: tuple[str, ...] = ()
    # The score columns whose class was given by hand.
    score_classes: tuple[tuple[str, Label], ...] = ()
    # The score columns that came as one array, whose order is that of the sorted classes.
    positional: tuple[str, ...] = ()
    # Whether the scores were found by their names, and so may be set aside if they do not fit.
    scores_found: bool = False
    others: tuple[str, ...] = ()
    # The truth and predictions in which --drop-missing takes any text for a slip.
    measured: tuple[str, ...] = ()

    def shared(self) -> list[str]:
        """The columns that belong to no one model."""
        named = (self.truth, self.weight, self.cluster, self.id, *self.by, *self.others)
        return list(dict.fromkeys(name for name in named if name is not None))

    def needed(self) -> list[str]:
        own = (name for model in self.models for name in (model.pred, *model.scores))
        return list(dict.fromkeys([*self.shared(), *(name for name in own if name is not None)]))

    def numeric(self) -> set[str]:
        """The columns that are read only as numbers."""
        numbers = {self.weight or "", *(name for model in self.models for name in model.scores)}
        preds = (model.pred for model in self.models)
        return numbers - {"", self.truth, self.cluster, self.id, *self.by, *preds}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Columns:
        """Undo `dataclasses.asdict` and a trip through JSON."""
        lists = {key: tuple(saved[key]) for key in ("by", "positional", "others", "measured")}
        models = tuple(ModelColumns(name, pred, tuple(s)) for name, pred, s in saved["models"])
        classes = tuple((name, label) for name, label in saved["score_classes"])
        return cls(**{**saved, **lists, "models": models, "score_classes": classes})
