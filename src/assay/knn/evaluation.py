"""Judging a model's predictions with the same report as any other model's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.text import listing
from assay.catalogue.registry import METRICS
from assay.evaluation.doubts import doubted, passes
from assay.evaluation.evaluate import evaluate_batch
from assay.evaluation.rejudging import LeakedRows
from assay.knn.audit.copies import Copies, CopyFinder
from assay.knn.audit.leakage import target_leaks
from assay.knn.encoding.input import KnnInput
from assay.knn.encoding.new_rows import NO_VALUES, QueryReader
from assay.knn.encoding.rows import Schema, TrainingRows
from assay.knn.entities import Entity, entities, entity_finding, held_out_by
from assay.knn.leaks import repeated_rows, rows_in_training, shared_clusters, shared_entities
from assay.knn.results import Validation
from assay.knn.training import FittedModel, is_scored
from assay.knn.voting.predictor import Predictor
from assay.options.declaration import checked_keywords
from assay.options.evaluation import Options
from assay.options.knn import keywords_of
from assay.results.evaluation import Evaluation
from assay.results.records import Origin
from assay.streaming.request import request_of
from assay.tables import (
    MAX_CLASSES,
    Batch,
    Chunk,
    Columns,
    InputTable,
    ModelColumns,
    Output,
    Request,
    Tie,
    TieColumn,
    Values,
    find_column,
    label_number,
    make_batch,
    named_positive,
    stable_hashes,
    tie_columns,
    with_basic_type,
)

# The command offers no threshold, but a vote's shares can be cut at one like any score.
_OPTIONS = keywords_of("report") | {"threshold": Options.declared()["threshold"]}
del _OPTIONS["test"]


@dataclass(frozen=True)
class Assessment:
    evaluation: Evaluation
    validation: Validation
    findings: tuple[Finding, ...]


def check_judging(keywords: Mapping[str, Any]) -> list[str]:
    """Refuse bad options before any work is done. Returns the subgroup columns they name."""
    checked = checked_keywords(keywords, _OPTIONS)
    return list(request_of(checked | {"by": _names(checked.get("by"))}).edges)


def _names(by: Any) -> list[str]:
    listed = by if isinstance(by, Iterable) and not isinstance(by, str) else [by]
    return list(dict.fromkeys(str(name) for name in listed if name is not None))


def assess_model(
    fitted: FittedModel, test: KnnInput | None, target: Any, given: Mapping[str, Any]
) -> Assessment | None:
    """On the test rows, or else on held-out training rows. None for a model with no target."""
    model, options = fitted.predictor, fitted.options
    keywords = {"positive": options.positive, "cost": options.cost, "seed": options.seed}
    keywords |= checked_keywords(given, _OPTIONS)
    keywords["by"] = _names(keywords.get("by"))
    if model.schema.task is None:
        if test is not None or keywords.get("require") or keywords["by"]:
            fault = Message("{--test}, {--require} and {--by} judge predictions. Give {--target}.")
            raise InputError(fault)
        return None
    curve, labels = fitted.tuning.curve, model.schema.labels
    if len(labels) > 2 and curve and METRICS[curve.metric].per_class:
        # One class was set against the rest for tuning. The report speaks of every class.
        if named_positive(keywords["positive"], labels) == options.positive:
            keywords["positive"] = None
        if options.cost and keywords["cost"] == options.cost:
            keywords["cost"] = None
    by = check_judging(keywords)
    if test is None:
        return _on_training_rows(fitted, by, keywords)
    return _on_test_rows(model, test, target, by, keywords)


def _on_test_rows(
    model: Predictor, source: KnnInput, target: Any, by: list[str], keywords: Mapping[str, Any]
) -> Assessment:
    schema, reader = model.schema, QueryReader(model.schema, source)
    assert schema.target is not None
    id, cluster = reader.find(schema.id), reader.find(schema.cluster)
    groups = tuple(filter(None, dict.fromkeys(reader.find(name, "by") for name in by)))
    if isinstance(target, str):
        truth, target = reader.find(target, "target"), None
    else:
        truth = reader.require(schema.target, "target") if target is None else None
    judged = bool(keywords.get("require"))
    ties = _ties(source.table, id, [truth, cluster], judged)
    known = {reader.find(each.name): each for each in entities(model, model.rows, judged)}
    weight = reader.find(schema.weight)
    named = [truth, id, cluster, weight, *groups, *known, *(tie.name for tie in ties)]
    wanted = list(filter(None, dict.fromkeys(named)))
    request = request_of({**keywords, "task": schema.judged_as().name})
    frame, predicted, shares, copies = _predict(model, reader, wanted, request.drop_missing)
    count, truth = len(predicted), truth or schema.target
    if target is not None:
        beside = source.column_beside(truth, target, count).frame
        frame = pl.DataFrame(frame.to_dict() | beside.to_dict())
    chunk = Chunk(frame, np.arange(1, count + 1), part_name=source.name)
    findings, leaks = [*reader.findings(model.space.scale)], [*rows_in_training(model, copies)]
    copied = any(len(leak.rows) for leak in leaks)
    for name, entity in known.items():
        leaks += shared_entities(entity, chunk, name) if name else ()
    if cluster is not None:
        leaks += shared_clusters(model, chunk, cluster)
    elif schema.cluster:
        message = f"The test rows have no {schema.cluster!r}, so each counts as independent."
        findings.append(Finding("cluster-missing", message))
    if schema.weight and weight is None:
        message = f"The test rows have no {schema.weight!r}, so each weighs the same."
        findings.append(Finding("weight-missing", message))
    seen = chunk.values(truth).labels if schema.has_classes else ()
    if unseen := [label for label in seen if label is not None and label not in set(schema.labels)]:
        message = f"No training row is {listing(unseen)}, so the model can never predict it."
        findings.append(Finding("unseen-class", message))
    if id and (frame[id].has_nulls() or frame[id].is_duplicated().any()):
        id = None
    # The predictions stand in as a column of numbers, so that a row with none is dropped too.
    stand_in = ModelColumns("pred", None, ("pred",))
    columns = Columns(
        truth, (stand_in,), weight=weight, cluster=cluster, id=id, by=groups, ties=ties
    )
    answers = replace(chunk, frame=pl.DataFrame({"pred": predicted}))
    batch = make_batch(chunk, columns, request, models=[answers])
    kept = batch.row_numbers - 1 if batch.dropped_rows else slice(None)
    outputs = (predicted[kept], shares[kept])
    evaluation = _evaluate(
        schema, batch, columns, outputs, keywords, source.origin(), leaks, unseen
    )
    description = f"The {count:,} test rows played no part in scaling or tuning"
    description += ", but for their copies among the training rows." if copied else "."
    return _assessment(
        model, evaluation, Validation("test", description), findings, leaks, keywords
    )


def _predict(
    model: Predictor, reader: QueryReader, wanted: list[str], drop_missing: bool
) -> tuple[pl.DataFrame, Floats, Floats, Copies]:
    """The `wanted` columns, the predictions, their shares, and the copies of training rows."""
    answers, frames, finder = [], [], CopyFinder(model, model.rows)
    for batch in reader.batches(wanted, len(model.schema.labels)):
        if batch.empty.any() and not drop_missing:
            raise InputError(
                f"Row {batch.numbers[batch.empty][0]:,} of {reader.source.name} has no prediction: "
                f"{NO_VALUES}. "
                + Message("Fill it in, or leave it out with {--drop-missing True}.")
            )
        outputs = model.predict(batch.answerable, is_scored(model.schema))
        answers.append([batch.spread(output) for output in outputs])
        finder.look(batch.values, batch.empty)
        # As text, since the type of a column may differ from one file to the next.
        cells = [with_basic_type(batch.chunk.frame[name]) for name in wanted] if batch.chunk else []
        frames.append(pl.DataFrame(cells).cast(pl.String))
    predicted, shares = (np.concatenate(parts) for parts in zip(*answers, strict=True))
    return pl.concat(frames), predicted, shares, finder.copies()


def _on_training_rows(
    fitted: FittedModel, by: list[str], keywords: Mapping[str, Any]
) -> Assessment:
    """A pass must also hold with each entity that the table names held out whole."""
    model, findings = fitted.predictor, list(fitted.tuning_findings())
    known = list(entities(model, fitted.every_row, bool(keywords.get("require"))))
    evaluation, leaks = _of_held_out_rows(fitted, by, keywords, known)
    claims = passes(evaluation)
    for entity in known:
        lost = set[str]()
        if claims:
            again, _ = _of_held_out_rows(held_out_by(fitted, entity), by, keywords, known)
            unshaken = {each.requirement for each in again.requirements if each.verdict == "pass"}
            withheld = {each.requirement for each in evaluation.requirements if each.withheld_by}
            lost = claims - unshaken - (withheld & passes(again))
        if lost or entity.certain:
            findings.append(entity_finding(entity, bool(claims), tuple(sorted(lost))))
    evaluation = doubted(evaluation, findings, keywords.get("accept", ()))
    return _assessment(model, evaluation, fitted.held_out.validation, [], leaks, keywords)


def _of_held_out_rows(
    fitted: FittedModel, by: list[str], keywords: Mapping[str, Any], known: Sequence[Entity]
) -> tuple[Evaluation, list[LeakedRows]]:
    schema, table = fitted.predictor.schema, fitted.table
    assert schema.target is not None
    found = (
        table.find(name, "by") if table else find_column(name, schema.names, "the model", "by")
        for name in by
    )
    columns = Columns("", (), by=tuple(dict.fromkeys(found)))
    held, rows = fitted.held_out, fitted.held_out.rows
    if table and by:
        groups = make_batch(table.read(columns.by).take(rows.numbers - 1), columns, Request()).by
    else:
        groups = tuple(_stored_column(schema, rows, name) for name in columns.by)
    # Hashed once more, as any column of clusters is, so that a seed always draws the same ones.
    clusters = None if rows.clusters is None else stable_hashes(pl.Series(rows.clusters))
    truth, ids = _targets(schema.target, schema, rows.truth), _distinct_ids(rows)
    batch = Batch(
        truth, (), rows.numbers, weights=rows.weights, clusters=clusters, ids=ids, by=groups
    )
    id = schema.id if ids else None
    columns = replace(
        columns, truth=schema.target, weight=schema.weight, cluster=schema.cluster, id=id
    )
    judged = bool(keywords.get("require"))
    taken = [schema.target, schema.cluster, *(entity.name for entity in known)]
    if table and (ties := _ties(table, schema.id, taken, judged)):
        cells = table.read([tie.name for tie in ties]).take(rows.numbers - 1).frame
        batch = replace(batch, ties=tuple(Tie(*tie, cells[tie.name]) for tie in ties))
    leaks = list(repeated_rows(fitted.predictor, fitted.every_row, rows, judged))
    return _evaluate(schema, batch, columns, held.outputs, keywords, fitted.origin, leaks), leaks


def _ties(
    table: InputTable | None, id: str | None, taken: list[str | None], judged: bool
) -> tuple[TieColumn, ...]:
    """With nothing required, only the id is worth reading."""
    if table is None or not (judged or id):
        return ()
    found = tie_columns(table.parts, [name for name in taken if name], id)
    return tuple(tie for tie in found if judged or tie.name == id)


def _assessment(
    model: Predictor,
    evaluation: Evaluation,
    validation: Validation,
    findings: Sequence[Finding],
    leaks: Sequence[LeakedRows],
    keywords: Mapping[str, Any],
) -> Assessment:
    """With the findings on the table and the fit set apart, once they have had their say."""
    given_away = target_leaks(model.schema, model.rows)
    evaluation = doubted(evaluation, given_away, keywords.get("accept", ()))
    codes = {each.code for each in (*given_away, *(leak.finding for leak in leaks))}
    of_fit = [each for each in evaluation.findings if each.code in codes]
    # One that bears on the verdict is the evaluation's too.
    own = (f for f in evaluation.findings if f.code not in codes or f.withholds or f.accepted)
    return Assessment(replace(evaluation, findings=tuple(own)), validation, (*of_fit, *findings))


def _evaluate(
    schema: Schema,
    batch: Batch,
    columns: Columns,
    outputs: tuple[Floats, Floats],
    keywords: Mapping[str, Any],
    origin: Origin,
    leaks: Sequence[LeakedRows],
    unseen: Sequence[Label] = (),
) -> Evaluation:
    """With the model's outputs put in. `unseen` classes are in the truth, and get no share."""
    (predicted, shares), labels, scores = outputs, (*schema.labels, *unseen), {}
    if shares.shape[1] and len(unseen) <= len(schema.labels):
        padded = [*shares.T, *(np.zeros(len(shares)) for _ in unseen)]
        scores = {f"score {label}": own for label, own in zip(labels, padded, strict=True)}
    batch = replace(batch, outputs=(Output("pred", _targets("pred", schema, predicted), scores),))
    columns = replace(
        columns,
        models=(ModelColumns("pred", "pred", tuple(scores)),),
        score_classes=tuple(zip(scores, labels, strict=False)),
    )
    task = schema.judged_as(unseen).name
    evaluation = evaluate_batch(batch, columns, {**keywords, "task": task}, origin, tuple(leaks))
    # The outputs are no columns of the user's.
    roles = evaluation.origin.columns
    taken = {role: roles[role] for role in roles if role not in ("pred", "score")}
    return replace(evaluation, origin=replace(evaluation.origin, columns=taken))


def _targets(name: str, schema: Schema, targets: Floats) -> Values:
    if schema.has_classes:
        return _labelled(name, targets, schema.label)
    return Values(name, (), None, targets)


def _stored_column(schema: Schema, rows: TrainingRows, name: str) -> Values:
    """A subgroup column from the model's own rows, where their table is no longer at hand."""
    at = schema.names.index(name)
    stored = rows.values[:, at].astype(np.float64)
    if schema.columns[at].kind == "number":
        return Chunk(pl.DataFrame({name: stored}), rows.numbers).values(name)
    values = _labelled(name, stored, schema.columns[at].cell)
    if len(values.labels) > MAX_CLASSES:
        fault = Message("{name!r} has too many distinct values for {--by}", name=name)
        raise InputError(fault + f" (the limit is {MAX_CLASSES:,}). Choose a column of groups.")
    return values


def _labelled(name: str, stored: Floats, label_of: Callable[[float], Label | None]) -> Values:
    distinct, codes = np.unique(stored, return_inverse=True)
    labels = tuple(map(label_of, distinct.tolist()))
    numbers = [label_number(label) for label in labels]
    return Values(name, labels, codes, None if None in numbers else np.array(numbers)[codes])


def _distinct_ids(rows: TrainingRows) -> Sequence[Label] | None:
    if rows.ids is None:
        return None
    ids = [rows.ids[number - 1] for number in rows.numbers.tolist()]
    if not all(ids) or len(set(ids)) < len(ids):
        return None
    return Chunk(pl.DataFrame({"id": ids}), rows.numbers).ids("id")
