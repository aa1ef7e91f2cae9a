"""What `evaluate` and `compare` share: from the user's arguments to a subject to assess."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from assay.evaluation.assess import Subject
from assay.evaluation.choosing import DEFAULT_THRESHOLD
from assay.evaluation.gather import Gathered, gather
from assay.evaluation.judging import same_column
from assay.evaluation.options import Options, check_options
from assay.evaluation.parts import Origin
from assay.evaluation.plan import Planner
from assay.evaluation.subgroups import Edges, split_by_flag
from assay.summaries.summarise import Design
from assay.tables import Columns, Request, open_predictions

_REQUEST_FIELDS = {field.name for field in fields(Request)}


@dataclass(frozen=True)
class Job:
    request: Request
    options: Options
    # The edges asked for with each subgroup column, in order.
    edges: tuple[Edges | str, ...]

    @classmethod
    def of(cls, arguments: Mapping[str, Any], several_models: bool = False) -> Job:
        """`arguments` are `evaluate`'s keywords; None leaves one at its default."""
        given = {name: value for name, value in arguments.items() if value is not None}
        options = check_options(**{k: v for k, v in given.items() if k not in _REQUEST_FIELDS})
        by, edges = _subgroup_columns(given.get("by"), options)
        reading = {name: value for name, value in given.items() if name in _REQUEST_FIELDS}
        request = Request(**reading, other_columns=options.find_weak, several_models=several_models)
        return cls(replace(request, by=by), options, edges)

    def planner(self, columns: Columns) -> Planner:
        threshold = self.options.threshold
        design = Design(
            counts=self.request.weight_kind == "counts",
            by_unit=self.request.several_models or threshold == "auto",
            threshold=threshold if isinstance(threshold, float) else DEFAULT_THRESHOLD,
        )
        edges = self.edges or ("",) * len(columns.by)
        return Planner(columns, self.request, edges, design)

    def read(self, data: Any) -> Subject:
        source = open_predictions(data, self.request)
        gathered = gather(source, self.planner(source.columns))
        origin = Origin(source.name, source.checksum(), notes=tuple(source.notes))
        return self.subject(gathered, source.columns, origin)

    def subject(self, gathered: Gathered, columns: Columns, origin: Origin) -> Subject:
        plan, meaning = gathered.plan, gathered.plan.meaning
        notes = (*origin.notes, *meaning.notes)
        origin = replace(
            origin, columns=_roles(columns), notes=notes, seed=self.options.settings.seed
        )
        return Subject(
            gathered.digest.whole,
            origin,
            gathered.digest,
            plan.design,
            plan.edges,
            gathered.omitted,
            meaning.warnings,
            meaning.positive_guessed,
            tuple(model.name for model in columns.models),
        )


def _subgroup_columns(by: Any, options: Options) -> tuple[Any, tuple[Edges | str, ...]]:
    """The columns of `by` without their edges, and those that only a requirement names."""
    given = [] if by is None else [by] if isinstance(by, str) else by
    # A list of text is of column names, unless it repeats itself as a column of values would.
    if not (isinstance(given, list | tuple) and all(isinstance(each, str) for each in given)):
        return by, ()
    if len(set(given)) < len(given):
        return by, ()
    required = [(r.subgroup[0], "") for r in options.requirements if r.subgroup]
    found: dict[str, Edges | str] = {}
    for column, edges in [*map(split_by_flag, given), *required]:
        if not any(same_column(column, other) for other in found):
            found[column] = edges
    return list(found) or None, tuple(found.values())


def _roles(columns: Columns) -> dict[str, str]:
    taken: dict[str, list[str | None]] = {
        "truth": [columns.truth],
        "pred": [model.pred for model in columns.models],
        "score": [name for model in columns.models for name in model.scores],
        "weight": [columns.weight],
        "cluster": [columns.cluster],
        "id": [columns.id],
        "by": list(columns.by),
    }
    named = {role: dict.fromkeys(filter(None, names)) for role, names in taken.items()}
    return {role: ", ".join(names) for role, names in named.items() if names}
