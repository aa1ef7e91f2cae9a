"""From the user's keywords to a request, checked before any row is read, and back for saving."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.catalogue.selectors import named_subgroups
from assay.options.declaration import checked_keywords
from assay.options.evaluation import Options, saved_as
from assay.results.rule import Rule
from assay.streaming.subgroups import split_by_flag
from assay.tables import Request, parse_label
from assay.tasks.registry import asked_task


def request_of(
    keywords: Mapping[str, Any], several_models: bool = False, data: Any = None
) -> Request:
    request = Request.of(keywords)
    if request.rule is not None:
        request = _under_rule(request, Rule._of(request.rule))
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
    if request.every is not None and request.time is None:
        raise InputError(Message("{--every} needs {--time}, the column of dates."))
    by = [request.by] if isinstance(request.by, str) else request.by
    if by is None or _are_names(by):
        # A requirement on a subgroup brings in its column.
        edges: dict[str, Any] = {}
        for column, asked in [*map(split_by_flag, by or ()), *((r[0], "") for r in required)]:
            edges.setdefault(column, asked)
        request = replace(request, by=list(edges) or None, edges=edges)
    return replace(request, several_models=several_models, awaits_labels=request.time is not None)


def _under_rule(request: Request, rule: Rule) -> Request:
    """The rule's own columns, requirements and base rate apply unless others are given."""
    own: dict[str, Any] = {
        "threshold": rule.threshold,
        "positive": rule.positive,
        "calibrate": None,
    }
    for name, value in own.items():
        given = getattr(request, name)
        if given is not None and parse_label(given) != value:
            raise InputError(
                Message("A {--rule} has settled {it}. Leave it out.", it=mention(name))
            )
    usual: dict[str, Any] = {}
    if not request.require:
        usual["require"] = [each["requirement"] for each in rule.evidence["requirements"]]
    if request.prevalence is None and not request.require:
        usual["prevalence"] = rule.evidence.get("prevalence")
    usual["cost"] = request.cost or rule.evidence.get("costs")
    score = rule.score
    if score.columns and all(x is None for x in (request.pred, request.score, request.logits)):
        of = rule.negative if score.of_negative else rule.positive
        lone = not (score.width or score.columns[1:])
        usual["logits" if score.logits else "score"] = (
            {of: score.columns[0]} if lone else list(score.columns)
        )
    checked = checked_keywords(usual, Options.declared())
    return replace(request, **own | checked, rule=rule, task="binary", score_map=rule.calibration)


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
    if "rule" in settings:
        settings["rule"] = Rule._of(keywords["rule"]).to_dict()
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
