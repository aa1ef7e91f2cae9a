"""Reading a rule's JSON, which people may edit. docs/formats.md has the keys."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import isfinite
from pathlib import Path
from typing import Any

from assay.base.errors import InputError
from assay.base.messages import Message
from assay.base.score_map import UNCHANGED, ScoreMap
from assay.options.evaluation import CALIBRATIONS
from assay.statistics.usual_scores import UsualScores
from assay.tables import ScoreColumn

KIND = "assay rule"
FORMAT = 1
_MOST_BYTES = 16 << 20


def read_rule(path: str | os.PathLike[str]) -> dict[str, Any]:
    name = repr(os.fspath(path))
    try:
        with Path(path).expanduser().open("rb") as file:
            data = json.loads(file.read(_MOST_BYTES))
    except OSError as error:
        raise InputError(f"Cannot read the rule {name}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(_not_a_rule(name, f" ({error})")) from error
    return rule_fields(data, name)


def rule_fields(data: Any, name: str) -> dict[str, Any]:
    if not isinstance(data, Mapping) or data.get("kind") != KIND:
        raise InputError(_not_a_rule(name, ""))
    if isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise InputError(
            f"{name} has format {data['format']}, and this Assay reads up to format {FORMAT}. "
            "Upgrade it: pip install --upgrade assay-ml"
        )
    fields = {}
    for key, read in _READERS.items():
        try:
            fields[key] = read(data[key])
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            raise InputError(
                f"{name} has no sound {key!r}. Restore it, or make it again."
            ) from None
    return fields


def _not_a_rule(name: str, why: str) -> str:
    return f"{name} is not a rule{why}. " + Message("Save one with {--save-rule}.")


def _need(sound: object) -> None:
    if not sound:
        raise ValueError


def _label(value: Any) -> Any:
    _need(isinstance(value, str | int | float))
    return value


def _number(value: Any) -> float:
    _need(type(value) in (int, float) and isfinite(value))
    return float(value)


def _numbers(values: Sequence[Any], rising: bool = False) -> tuple[float, ...]:
    _need(values and not (rising and any(a > b for a, b in pairwise(values))))
    return tuple(map(_number, values))


def _calibration(data: Mapping[str, Any]) -> ScoreMap:
    method, probabilities = data["method"], data["probabilities"]
    _need(method in (*CALIBRATIONS, UNCHANGED) and isinstance(probabilities, bool))
    if method == UNCHANGED:
        return ScoreMap(method, probabilities)
    if method == "isotonic":
        scores, values = (_numbers(data[key], rising=True) for key in ("scores", "values"))
        _need(len(scores) == len(values) and values[0] >= 0 and values[-1] <= 1)
        return ScoreMap(method, probabilities, scores=scores, values=values)
    coefficients = _numbers(data["coefficients"])
    floor = _number(data["floor"]) if probabilities else None
    _need(len(coefficients) == (3 if method == "beta" and probabilities else 2))
    _need(min(coefficients[1:]) >= 0 and (floor is None or 0 < floor < 0.5))
    return ScoreMap(method, probabilities, coefficients, floor)


def _score(data: Mapping[str, Any]) -> ScoreColumn:
    score = ScoreColumn(**{**data, "columns": tuple(data["columns"])})
    _need(not isinstance(data["columns"], str) and all(isinstance(n, str) for n in score.columns))
    _need(type(score.width) is int and type(score.place) is int)
    _need(isinstance(score.logits, bool) and isinstance(score.of_negative, bool))
    _need(0 <= score.place < (score.width or len(score.columns) or 1))
    return score


def _usual_scores(data: Mapping[str, Any]) -> UsualScores:
    at, least, most = (_numbers(data[key], rising=True) for key in ("at", "least", "most"))
    _need(len(at) == len(least) == len(most) and _number(data["rows"]) >= 1)
    return UsualScores(int(data["rows"]), at, least, most)


def _evidence(data: Mapping[str, Any]) -> dict[str, Any]:
    _need(all(isinstance(each["requirement"], str) for each in data["requirements"]))
    return dict(json.loads(json.dumps(data)))


_READERS: dict[str, Any] = {
    "positive": _label,
    "negative": _label,
    "threshold": _number,
    "calibration": _calibration,
    "score": _score,
    "usual_scores": _usual_scores,
    "evidence": _evidence,
}
