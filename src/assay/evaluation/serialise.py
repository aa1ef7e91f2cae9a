"""Results as JSON data and as frames. The keys here are public and stay as they are."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from assay.base.version import __version__
from assay.inference.estimate import Estimate

if TYPE_CHECKING:
    import polars as pl

    from assay.evaluation.results import Comparison, Evaluation, Judged

FORMAT = 1
_ESTIMATE_KEYS = ("value", "low", "high", "method", "undefined")


def plain(value: Any) -> Any:
    """Records, tuples and arrays as dicts and lists, with None for NaN and infinity."""
    if is_dataclass(value):
        record = {field.name: plain(getattr(value, field.name)) for field in fields(value)}
        if isinstance(value, Estimate):
            return {k: v for k, v in record.items() if k in _ESTIMATE_KEYS or v is not None}
        return record
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def evaluation_dict(result: Evaluation) -> dict[str, Any]:
    rows = {key: value for key, value in plain(result.rows).items() if value}
    data = {
        "format": FORMAT,
        "task": result.task,
        "rows": rows,
        **_fields(result, "labels positive threshold confusion metrics leading classes slices"),
        "baseline": {
            "description": result.baseline_description,
            "metrics": plain(result.baseline),
            "p_value": result.baseline_p_value,
        },
        **_fields(result, "costs threshold_choice restated training calibration curves"),
        **_fields(result, "confused_pairs worst_rows weak_segments bias_by_prediction error_share"),
        **_judgement(result),
    }
    for each in data["classes"]:
        each["support"] = int(each["support"]) if each["support"].is_integer() else each["support"]
    return data


def comparison_dict(result: Comparison) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "metric": result.metric,
        "models": [{"name": m.name, "evaluation": m.evaluation.to_dict()} for m in result.models],
        **_fields(result, "pairs winner"),
        **_judgement(result),
    }


def _judgement(result: Judged) -> dict[str, Any]:
    named = _fields(result, "findings requirements verdict conclusion confidence origin")
    return {**named, "version": __version__}


def _fields(result: Judged, names: str) -> dict[str, Any]:
    return {name: plain(getattr(result, name)) for name in names.split()}


def evaluation_frame(result: Evaluation) -> pl.DataFrame:
    scopes: list[tuple[tuple[str | None, ...], Mapping[str, Estimate]]] = [
        ((None, None, None), result.metrics),
        *(((str(each.label), None, None), each.metrics) for each in result.classes),
        *(
            ((None, each.column, None if each.value is None else str(each.value)), each.metrics)
            for each in result.slices
        ),
    ]
    rows = [
        (name, *scope, *_cells(estimate))
        for scope, metrics in scopes
        for name, estimate in metrics.items()
    ]
    return _frame(rows, {"metric": str, "class": str, "by": str, "subgroup": str})


def comparison_frame(result: Comparison) -> pl.DataFrame:
    rows = [(p.a, p.b, p.winner, p.p_value, *_cells(p.difference)) for p in result.pairs]
    frame = _frame(rows, {"a": str, "b": str, "winner": str, "p_value": float})
    return frame.rename({"value": "difference"})


def _cells(estimate: Estimate) -> tuple[Any, ...]:
    return tuple(getattr(estimate, key) for key in _ESTIMATE_KEYS)


def _frame(rows: list[Any], keys: dict[str, type]) -> pl.DataFrame:
    import polars as pl

    kinds = dict(zip(_ESTIMATE_KEYS, (float, float, float, str, str), strict=True))
    return pl.DataFrame(rows, schema={**keys, **kinds}, orient="row")
