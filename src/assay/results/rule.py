"""`assay.Rule`: the calibration and threshold that were judged, ready to be put to new scores."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.files import atomic_write
from assay.base.forks import never_hangs
from assay.base.labels import Label, sorted_order
from assay.base.lazy import pl
from assay.base.messages import Message, mention
from assay.base.numbers import SHARE, counted, plain, threshold_text
from assay.base.records import json_data
from assay.base.score_map import UNCHANGED, ScoreMap
from assay.base.text import listing
from assay.options.reading import ReadOptions
from assay.results.rule_file import FORMAT, KIND, read_rule, rule_fields
from assay.statistics.usual_scores import UsualScores
from assay.tables import (
    Chunk,
    InputTable,
    Request,
    ScoreColumn,
    as_locations,
    frame_columns,
    open_table,
    to_array,
)

UNLIKE = "scores-unlike"
_ADDED = ("probability", "decision")
# So many scores between 0 and 1, and no other, are no chance run of raw ones.
_ROWS_TO_TELL_A_SCALE = 30


@never_hangs
@dataclass(frozen=True, repr=False)
class Rule:
    """A case is `positive` where its calibrated score is at or above the `threshold`.

    >>> import assay
    >>> result = assay.evaluate(truth=[0, 0, 1, 1], score=[0.1, 0.4, 0.35, 0.8], threshold=0.3)
    >>> result.rule().apply([0.2, 0.3])["decision"].to_list()
    [0, 1]
    """

    positive: Label
    negative: Label
    threshold: float
    calibration: ScoreMap
    score: ScoreColumn
    usual_scores: UsualScores
    # What was judged, on which rows, and with what verdict, as JSON data.
    evidence: Mapping[str, Any]

    def __repr__(self) -> str:
        what = "score" if self.calibration.method == UNCHANGED else "calibrated probability"
        return (
            f"<assay.Rule: {self.positive!r} where the {what} >= {threshold_text(self.threshold)}>"
        )

    def to_dict(self) -> dict[str, Any]:
        return {"kind": KIND, "format": FORMAT, **json_data(self)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON."""
        with atomic_write(path) as file:
            file.write(f"{json.dumps(self.to_dict(), indent=2, allow_nan=False)}\n".encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Rule:
        return cls(**read_rule(path))

    @classmethod
    def _of(cls, given: Any) -> Rule:
        """From a rule, its file or its `to_dict`."""
        if isinstance(given, Mapping):
            return cls(**rule_fields(given, "The rule"))
        if not isinstance(given, Rule | str | os.PathLike):
            raise InputError(Message("{--rule} takes a rule, or the name of its file."))
        return given if isinstance(given, Rule) else cls.load(given)

    def apply(
        self,
        data: Any,
        *,
        score: str | None = None,
        accept: str | Iterable[str] | None = None,
        drop_missing: bool = False,
        encoding: str = "utf-8",
        sheet: str | None = None,
        no_header: bool = False,
        missing: str | float | Iterable[str | float] | None = None,
    ) -> pl.DataFrame:
        """A Polars frame of the rows, with each one's `probability` and `decision`.

        Args:
            data: Scores like those that it was made from, or a file or frame that holds them.
            score: Their column, if it now has another name.
            accept: "scores-unlike", to go on though they are spread unlike those.
            drop_missing: Give a row with no score no decision. It is otherwise an error.

        The other options are those of `evaluate`.
        """
        keywords = dict(locals())
        del keywords["self"], keywords["data"]
        return pl.concat(self._batches(data, keywords), how="vertical_relaxed")

    def _batches(self, data: Any, keywords: Mapping[str, Any]) -> Iterator[pl.DataFrame]:
        """Every score is checked before the first decision is given."""
        unchanged = self.calibration.method == UNCHANGED
        request = Request.of({**keywords, "threshold": self.threshold if unchanged else None})
        table, column = self._opened(data, request)
        self._check(table, column, request)
        if (verdict := self.evidence.get("verdict")) in ("fail", "unproven"):
            warnings.warn(f"This rule's verdict was {verdict}, not pass.", stacklevel=3)
        names = _kept_names(table.columns)
        for chunk in table.chunks(doing=f"Deciding {table.name}"):
            scores = column.read(chunk, request, self.calibration.probabilities)
            yield chunk.frame.rename(names).hstack(self._decided(self.calibration(scores)))

    def _decided(self, scores: Floats) -> list[pl.Series]:
        flagged = pl.Series(np.where(np.isnan(scores), np.nan, scores >= self.threshold))
        classes = pl.Series("decision", [self.negative, self.positive], strict=False)
        known = scores if self.calibration.gives_probabilities else np.full(len(scores), np.nan)
        return [
            pl.Series("probability", known, nan_to_null=True),
            classes.gather(flagged.fill_nan(None).cast(pl.UInt32)),
        ]

    def _opened(self, data: Any, request: Request) -> tuple[InputTable, ScoreColumn]:
        column = self.score
        if not as_locations(data) and frame_columns(data) is None:
            array = to_array("score", data)
            if array.ndim == 2 and array.shape[1] == 2:
                place = sorted_order([self.negative, self.positive]).index(self.positive)
                column = ScoreColumn(("score",), 2, column.logits, place)
            data, request = {"score": array}, replace(request, score="score")
        table = open_table(data, ReadOptions.within(request))
        if request.score is not None:
            return table, column.named(table.find(request.score, "score"))
        if column.columns and all(map(table.has, column.columns)):
            return table, replace(column, columns=tuple(map(table.find, column.columns)))
        if len(table.columns) == 1 and not column.columns:
            return table, column.named(table.columns[0])
        made = f"The rule was made from {listing(column.columns)}. " if column.columns else ""
        raise InputError(
            made
            + Message("Name the scores of {table} with {--score}. ", table=table.name)
            + f"Its columns are {listing(table.columns, 30)}."
        )

    def _check(self, table: InputTable, column: ScoreColumn, request: Request) -> None:
        usual, probabilities = self.usual_scores, self.calibration.probabilities
        counts, rows, blanks, any_outside = np.zeros(len(usual.at), np.int64), 0, 0, False
        for chunk in table.chunks(column.columns, doing=f"Checking {table.name}"):
            scores = column.read(chunk, request, probabilities)
            outside = (scores < 0) | (scores > 1)
            if probabilities and outside.any():
                raise _no_probability(chunk, column, int(outside.argmax()))
            known = scores[~np.isnan(scores)]
            counts += usual.counts(self.calibration(known))
            rows, blanks = rows + len(known), blanks + len(scores) - len(known)
            any_outside |= bool(outside.any())
        if not rows + blanks:
            raise InputError(f"There are no rows of data in {table.name}.")
        fault = ""
        if unlike := usual.most_unlike(counts, rows):
            at, share, expected = unlike
            fault = (
                f"{SHARE.number(share)} of them come to {plain(at, 3)} or less, where "
                f"{'at most' if share > expected else 'at least'} {SHARE.number(expected)} should"
            )
        elif not (probabilities or any_outside) and rows >= _ROWS_TO_TELL_A_SCALE:
            fault = "all lie between 0 and 1, and those were not probabilities"
        if fault:
            _unlike(f"The scores in {table.name} are unlike the rule's own: {fault}. ", request)
        if blanks:
            warnings.warn(f"With no score, {counted(blanks, 'row')} got no decision.", stacklevel=4)


def _unlike(said: str, request: Request) -> None:
    if UNLIKE not in request.accept:
        raise InputError(
            said
            + Message(
                "Check that they are from the same model, class and scale. If the cases have "
                "changed, judge the rule on them with {--rule}, or go on with {how}.",
                how=mention("accept", UNLIKE),
            )
        )
    warnings.warn(f"{said}That was accepted.", stacklevel=5)


def _no_probability(chunk: Chunk, column: ScoreColumn, at: int) -> InputError:
    where = f"{chunk.part_name}, row {chunk.row_numbers[at]}, column {column.columns[0]!r}"
    return InputError(
        f"{where} is not between 0 and 1, and the rule was made for probabilities. Give it the "
        "same model's scores, on the same scale."
    )


def _kept_names(columns: Iterable[str]) -> dict[str, str]:
    """New names for the input's columns that are called as the added ones are."""
    names, taken = {}, set(columns)
    for name in filter(taken.__contains__, _ADDED):
        names[name] = f"{name}_given"
        while names[name] in taken:
            names[name] += "_"
        warnings.warn(f"The input's {name!r} is kept as {names[name]!r}.", stacklevel=4)
    return names
