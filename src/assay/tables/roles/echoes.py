"""A column that was guessed to be the truth, and that a model's output decides, is a prediction."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import inf, isclose

import numpy as np

from assay.base.arrays import Floats, Ints
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables.batch import Batch, Output
from assay.tables.chunk import Values
from assay.tables.names import role_of, usual_role
from assay.tables.request import Columns

# A real truth shows itself in the first rows, and the rest are then not looked at.
_GLANCE = 512
# A real model may well be right on every one of fewer rows.
_TINY = 20
# A score is cut into a few bands at most. More values in its order are a quantity.
_MOST_BANDS = 10
# The top two scores of a close call differ by under this part of their sum.
_CLOSE, _MANY_CLOSE_CALLS = 0.1, 5


@dataclass(frozen=True)
class Echo:
    """One way in which the truth follows from some columns, in every row so far."""

    # "copy", "cut" for a threshold, or "top" for the highest of several scores.
    kind: str
    columns: tuple[str, ...]
    # For each class, the least and greatest score, or place of the top score. None overlap.
    spans: Mapping[Label | None, tuple[float, float]] = field(default_factory=dict)
    close_calls: int = 0

    def holds(self) -> bool:
        spans = sorted(self.spans.values())
        if self.kind == "top":
            return len({span for span in spans if span[0] == span[1]}) == len(spans)
        # Scores that were rounded after the cut may share the threshold itself.
        return all(below[1] <= above[0] for below, above in pairwise(spans))

    def merge(self, other: Echo) -> Echo:
        spans = dict(self.spans)
        for label, (low, high) in other.spans.items():
            least, greatest = spans.get(label, (low, high))
            spans[label] = min(least, low), max(greatest, high)
        return replace(self, spans=spans, close_calls=self.close_calls + other.close_calls)


def echoes_in(batch: Batch) -> tuple[Echo, ...]:
    if not batch.truth.name:
        return ()
    return tuple(
        echo
        for output in batch.outputs
        if any(_echoes(batch.truth, output, slice(_GLANCE)))
        for echo in _echoes(batch.truth, output, slice(None))
    )


def shared_echoes(ours: Iterable[Echo], theirs: Iterable[Echo]) -> tuple[Echo, ...]:
    twins = {(each.kind, each.columns): each for each in theirs}
    both = (each.merge(twins[key]) for each in ours if (key := (each.kind, each.columns)) in twins)
    return tuple(filter(Echo.holds, both))


def _echoes(truth: Values, output: Output, rows: slice) -> Iterator[Echo]:
    pred, scores = output.pred, output.scores
    if pred and _is_copy(truth, pred, rows):
        yield Echo("copy", (pred.name,))
    if truth.codes is None:
        return
    codes, single = truth.codes[rows], dict(scores) if len(scores) <= 2 else {}
    if pred and pred.numbers is not None:
        single[pred.name] = pred.numbers
    found = [Echo("cut", (name,), _spans(truth, codes, x[rows])) for name, x in single.items()]
    if len(scores) > 1:
        top, first, second = _top_two([x[rows] for x in scores.values()])
        clear = first > second
        close = clear & (first - second < _CLOSE * (np.abs(first) + np.abs(second)))
        spans = _spans(truth, codes[clear], top[clear])
        found.append(Echo("top", tuple(scores), spans, int(close.sum())))
    yield from filter(Echo.holds, found)


def _is_copy(truth: Values, pred: Values, rows: slice) -> bool:
    if truth.numbers is not None and pred.numbers is not None:
        return np.array_equal(truth.numbers[rows], pred.numbers[rows])
    if truth.codes is None or pred.codes is None:
        return False
    place = {label: at for at, label in enumerate(truth.labels)}
    as_truth = np.array([place.get(label, -1) for label in pred.labels], np.int64)
    return np.array_equal(truth.codes[rows], as_truth[pred.codes[rows]])


def _top_two(scores: list[Floats]) -> tuple[Floats, Floats, Floats]:
    """The place of each row's highest score, that score, and the next."""
    top, first, second = (np.full(len(scores[0]), start) for start in (0.0, -inf, -inf))
    for place, each in enumerate(scores):
        top[each > first] = place
        first, second = np.maximum(first, each), np.maximum(second, np.minimum(first, each))
    return top, first, second


def _spans(truth: Values, codes: Ints, numbers: Floats) -> dict[Label | None, tuple[float, float]]:
    low, high = (np.full(len(truth.labels), start) for start in (inf, -inf))
    np.minimum.at(low, codes, numbers)
    np.maximum.at(high, codes, numbers)
    seen = np.flatnonzero(low <= high).tolist()
    return {truth.labels[code]: (float(low[code]), float(high[code])) for code in seen}


def check_guessed_truth(
    columns: Columns, echoes: Iterable[Echo], rows: int, fractional: bool
) -> tuple[Finding, ...]:
    """Refuse one that looks like a prediction. On very few rows, only doubt a pass."""
    truth, usual = columns.truth, usual_role(columns.truth) is not None
    rivals = [name for name in (*columns.same_classes, *columns.recoded) if role_of(name) != "pred"]
    other = mention("truth", rivals[0], quoted=True) if rivals else Message("{--truth COLUMN}")
    for echo in echoes if columns.truth_guessed else ():
        # Under a name such as `label`, a perfect result is believed, unless no model could get it
        # or another column could be the truth.
        believed = usual and not rivals and not _is_uncanny(echo, rows, fractional)
        if believed or not _decides(echo, rows):
            continue
        how = {"copy": "a copy of", "cut": "a threshold on", "top": "the highest of"}[echo.kind]
        message = Message(
            "{truth!r} was guessed to be the truth, but in every row it is just {how} {columns}, "
            "as a prediction would be. Name the truth with {other}, or its file with "
            "{--truth-file}. If {truth!r} really is the truth, pass {named}.",
            truth=truth,
            how=how,
            other=other,
            columns=listing(echo.columns),
            named=mention("truth", truth, quoted=True),
        )
        if rows >= _TINY:
            raise InputError(message)
        if rivals or not usual:
            doubt = f"{truth!r} may be a prediction and not the truth"
            return (Finding("truth-guessed", message, about="rows", doubt=doubt, shakes=True),)
    return ()


def _decides(echo: Echo, rows: int) -> bool:
    spans = sorted(echo.spans.values())
    if echo.kind != "cut":
        return echo.kind == "copy" or bool(spans)
    if len(spans) == 1:
        low, high = spans[0]
        return 0 <= low < high < 0.5 or 0.5 <= low < high <= 1
    return len(set(spans)) == len(spans) <= min(_MOST_BANDS, rows / 2)


def _is_uncanny(echo: Echo, rows: int, fractional: bool) -> bool:
    """Whether it is right even where a real model would be guessing."""
    if echo.kind != "cut":
        return fractional if echo.kind == "copy" else echo.close_calls >= _MANY_CLOSE_CALLS
    spans = sorted(echo.spans.values())
    if len(spans) < 2 or all(low == high for low, high in spans):
        return False
    # Evenly spread scores leave a gap of over 8 spacings at a cut 3 times in 1,000.
    narrow = float(np.clip(8 / rows, 0.03, 0.15)) * (spans[-1][1] - spans[0][0])
    return any(
        above - below <= narrow or (isclose(above - below, 0.1) and round(below, 1) == below)
        for (_, below), (above, _) in pairwise(spans)
    )
