"""From the user's keywords to a request, checked before any row is read, and back for saving."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from assay.base.errors import InputError
from assay.base.messages import Message
from assay.catalogue.selectors import named_subgroups
from assay.options.evaluation import Options, saved_as
from assay.streaming.subgroups import split_by_flag
from assay.tables import Request, parse_label
from assay.tasks.registry import asked_task


def request_of(
    keywords: Mapping[str, Any], several_models: bool = False, data: Any = None
) -> Request:
    request = Request.of(keywords)
    required = named_subgroups(request.metric, request.require)
    if task := asked_task(request, data):
        task.check_options(
            request, [*saved_as("column"), "truth_file", "labels", "score_of", "level"], ()
        )
        request = task.completed(replace(request, task=task.name, roles=task.roles))
    if request.weight_kind == "counts" and request.weight is None:
        raise InputError(Message("{--weight-kind counts} needs {--weight}, the column of counts."))
    if request.score is not None and request.logits is not None and not several_models:
        raise InputError(Message("Give {--score} or {--logits}, not both."))
    by = [request.by] if isinstance(request.by, str) else request.by
    if by is None or _are_names(by):
        # A requirement on a subgroup brings in its column.
        edges: dict[str, Any] = {}
        for column, asked in [*map(split_by_flag, by or ()), *((r[0], "") for r in required)]:
            edges.setdefault(column, asked)
        request = replace(request, by=list(edges) or None, edges=edges)
    return replace(request, several_models=several_models)


def is_named(role: str, value: Any) -> bool:
    """Whether a column is given by name, and not as its values."""
    if Options.declared()[role].repeatable and isinstance(value, list | tuple | Mapping):
        return _are_names(list(value.values()) if isinstance(value, Mapping) else value)
    return isinstance(value, str | int)


def plain_settings(keywords: Mapping[str, Any], named: bool = True) -> dict[str, Any]:
    """The keywords that a summary keeps. Columns are among them only where they are `named`."""
    columns = [role for role in saved_as("column") if named and is_named(role, keywords.get(role))]
    kept = {*saved_as("decision", "reading"), *columns}
    settings = {k: _plain(v) for k, v in keywords.items() if k in kept and v is not None}
    if "positive" in settings:
        settings["positive"] = parse_label(keywords["positive"])
    return settings


def _are_names(value: Any) -> bool:
    """A list of text is of column names, unless it repeats itself as a column of values would."""
    text = isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)
    return text and len(set(value)) == len(value)


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and getattr(value, "shape", None) != ():
        return tuple(map(_plain, value))
    return value.item() if hasattr(value, "item") else str(value)
