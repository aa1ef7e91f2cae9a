"""The model file. It holds the rows as they were read; points are worked out from them."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from assay.base.arrays import Array
from assay.base.container import read_container, write_container
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.messages import Mention, Message, for_shell
from assay.base.records import json_data
from assay.base.text import listing
from assay.knn.encoding.learned import ColumnMap, LearnedSpace
from assay.knn.encoding.rows import Feature, OtherColumn, PackedStrings, Schema, TrainingRows
from assay.knn.encoding.space import ColumnStatistics, FeatureSpace
from assay.knn.results import Candidate, KCurve, LeftOutColumn
from assay.knn.training import FittedModel
from assay.knn.tuning.selection import Tuning
from assay.knn.voting.calibration import VoteCalibration
from assay.knn.voting.conformal import Conformal
from assay.knn.voting.finder import NeighborFinder
from assay.knn.voting.predictor import Predictor, voting_rule
from assay.options.knn import DISTANCES, LEARNED, SCALES, VOTES, Method, Resources
from assay.options.reading import ReadOptions
from assay.results.records import Origin

KIND, FORMAT = "k-NN model", 2


def save(fitted: FittedModel, path: str | os.PathLike[str]) -> None:
    model, tuning = fitted.predictor, fitted.tuning
    space, rows, curve, scores = model.space, model.rows, tuning.curve, fitted.held_out_scores
    header: dict[str, Any] = {
        "schema": for_shell(model.schema),
        "options": fitted.options,
        "settings": model.settings,
        "tuning": {
            "rows": tuning.rows,
            "k": tuning.k,
            "learns": tuning.learns,
            "metric": curve and curve.metric,
            "higher_is_better": curve and curve.higher_is_better,
            "votes": list(curve.values) if curve else [],
            "candidates": tuning.candidates,
            "held_out": tuning.held_out,
        },
        "calibration": model.calibration,
        "cushion": scores and scores.cushion,
        "rows_read": fitted.rows_read,
        "changed_rows": fitted.changed_rows,
        "additions": fitted.additions,
        "cleaned": fitted.cleaned,
        "blanks": fitted.blanks,
        "findings": for_shell(fitted.findings),
        "origin": for_shell(fitted.origin),
    }
    # Sentences are stored as the command prints them. This has them in parts, for Python's wording.
    reasons = [column.reason for column in model.schema.left_out]
    sentences = [*reasons, *(finding.message for finding in fitted.findings), *fitted.origin.notes]
    if messages := [each.parts for each in sentences if isinstance(each, Message)]:
        header["messages"] = messages
    arrays = {
        "values": rows.values,
        "row_numbers": rows.numbers,
        "targets": rows.targets,
        "clusters": rows.clusters,
        "row_weights": rows.weights,
        "id_bytes": rows.ids and rows.ids.data,
        "id_ends": rows.ids and rows.ids.ends,
        "class_sizes": model.rule.sizes,
        "weights": space.weights,
        "projection": space.projection,
        "curve_k": curve and curve.ks,
        "curve_values": curve and np.array(list(curve.values.values())),
        "held_out_scores": scores and scores.scores,
        "held_out_weights": scores and scores.weights,
        **space.statistics._asdict(),
    }
    if isinstance(space, LearnedSpace):
        arrays["knots"] = np.concatenate([each.knots for each in space.maps])
        arrays["knot_counts"] = np.array([len(each.knots) for each in space.maps])
        arrays["knot_vectors"] = np.concatenate([each.vectors for each in space.maps])
    header["other_columns"] = list(rows.others)
    for at, other in enumerate(rows.others.values()):
        held = {"bytes": other.spellings.data, "ends": other.spellings.ends, "codes": other.codes}
        arrays |= {f"other_{at}_{part}": array for part, array in held.items()}
    present = {name: array for name, array in arrays.items() if isinstance(array, np.ndarray)}
    header = json_data(header)
    write_container(_file_name(path), kind=KIND, version=FORMAT, header=header, arrays=present)


def load(path: str | os.PathLike[str], resources: Resources) -> FittedModel:
    file = read_container(_file_name(path), kind=KIND, version=FORMAT)
    try:
        return _model(file.header, file.arrays, resources)
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(
            f"{os.fspath(path)!r} does not hold what a {KIND} holds. Fit the model again."
        ) from error


def _file_name(path: Any) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path takes the name of a file, not {listing([path])}.")
    return str(os.fspath(path))


def _model(header: dict[str, Any], arrays: dict[str, Array], resources: Resources) -> FittedModel:
    worded = {}
    for parts in header.get("messages", ()):
        message = Message.of(*(one if isinstance(one, str) else Mention(**one) for one in parts))
        worded[str(for_shell(message))] = message

    def said(sentence: str) -> str:
        return worded.get(sentence, sentence)

    saved, settings, origin = header["schema"], header["settings"], header["origin"]
    schema = replace(
        Schema(**saved),
        columns=tuple(
            Feature(**c | {"categories": tuple(c["categories"])}) for c in saved["columns"]
        ),
        labels=tuple(saved["labels"]),
        missing=ReadOptions.of({"missing": saved.get("missing")}).missing,
        left_out=tuple(LeftOutColumn(c["name"], said(c["reason"])) for c in saved["left_out"]),
    )
    ids = PackedStrings(arrays["id_bytes"], arrays["id_ends"]) if "id_ends" in arrays else None
    targets, clusters = arrays.get("targets"), arrays.get("clusters")
    others = {
        name: OtherColumn(
            PackedStrings(arrays[f"other_{at}_bytes"], arrays[f"other_{at}_ends"]),
            arrays[f"other_{at}_codes"],
        )
        for at, name in enumerate(header.get("other_columns", ()))
    }
    rows = TrainingRows(
        arrays["values"],
        arrays["row_numbers"],
        targets,
        ids,
        clusters,
        others,
        arrays.get("row_weights"),
    )
    # The small arrays are copied, so that a model that has grown no longer holds its file open.
    space = FeatureSpace(
        schema,
        ColumnStatistics(*(np.array(arrays[name]) for name in ColumnStatistics._fields)),
        settings["distance"],
        settings["p"],
        settings["scale"],
        np.array(arrays["weights"]),
        np.array(arrays["projection"]) if "projection" in arrays else None,
    )
    if space.scale == LEARNED:
        space = LearnedSpace(**vars(space), maps=_column_maps(schema, arrays))
    options = Method(**header["options"])
    rule = voting_rule(schema, rows, options, np.array(arrays["class_sizes"]))
    model = Predictor(NeighborFinder(space, rows, resources), rule, settings["k"], settings["vote"])
    if calibration := header.get("calibration"):
        model = replace(model, calibration=VoteCalibration(**calibration))
    scores = None
    if "held_out_scores" in arrays:
        weights = np.array(arrays["held_out_weights"])
        scores = Conformal(np.array(arrays["held_out_scores"]), weights, header["cushion"])
    if not _is_consistent(model):
        raise ValueError("the parts do not fit together")
    return FittedModel(
        model,
        options,
        _tuning(header["tuning"], arrays, model),
        header["rows_read"],
        tuple(header["cleaned"]),
        tuple(header["blanks"]),
        tuple(Finding(**one | {"message": said(one["message"])}) for one in header["findings"]),
        Origin(**origin | {"notes": tuple(map(said, origin["notes"]))}),
        scores,
        int(header.get("changed_rows", 0)),
        tuple((int(before), name) for before, name in header.get("additions", ())),
    )


def _column_maps(schema: Schema, arrays: dict[str, Array]) -> tuple[ColumnMap, ...]:
    counts = arrays["knot_counts"]
    knots, vectors = np.array(arrays["knots"]), np.array(arrays["knot_vectors"])
    if (counts.sum(), (counts + 1).sum(), 2) != (len(knots), len(vectors), vectors.ndim):
        raise ValueError("the knots and their vectors do not fit together")
    by_column = zip(
        np.split(knots, np.cumsum(counts)[:-1]),
        np.split(vectors, np.cumsum(counts + 1)[:-1]),
        schema.categorical.tolist(),
        strict=True,
    )
    return tuple(ColumnMap(*each) for each in by_column)


def _tuning(saved: dict[str, Any], arrays: dict[str, Array], model: Predictor) -> Tuning:
    curve = None
    if saved["metric"]:
        values = dict(zip(saved["votes"], np.array(arrays["curve_values"]), strict=True))
        ks = np.array(arrays["curve_k"])
        curve = KCurve(saved["metric"], saved["higher_is_better"], ks, values)
    return Tuning(
        int(saved.get("rows", len(model.rows))),
        int(saved.get("k", model.k)),
        saved.get("learns", model.space.scale == LEARNED),
        curve,
        tuple(Candidate(**one) for one in saved["candidates"]),
        saved["held_out"],
    )


def _is_consistent(model: Predictor) -> bool:
    """Compiled code checks no bounds, so whatever it indexes by is checked here."""
    rows, space, schema = model.rows, model.space, model.schema
    by_row = (rows.numbers, rows.targets, rows.clusters, rows.weights)
    codes = rows.targets if schema.has_classes else None
    return bool(
        rows.values.shape[1:] == space.weights.shape == (len(schema.columns),)
        and all(array is None or array.shape == (len(rows),) for array in by_row)
        and all(len(array) == len(schema.columns) for array in space.statistics)
        and (space.projection is None or len(space.projection) == len(space.numeric))
        and (rows.targets is None) == (schema.task is None)
        and model.rule.sizes.shape == (len(schema.labels),)
        and (codes is None or 0 <= codes.min() <= codes.max() < len(schema.labels))
        and 1 <= model.k <= len(rows)
        and (space.distance in DISTANCES and space.scale in SCALES and model.vote in VOTES)
    )
