"""The summary file. Its layout is the table below, described in docs/formats.md."""

from __future__ import annotations

import ast
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assay.base.container import read_container, write_container
from assay.base.errors import InputError
from assay.base.hashing import mix
from assay.base.messages import Mention, Message
from assay.base.score_map import ScoreMap
from assay.streaming.accumulator import Accumulator
from assay.streaming.marks import FEW_ROWS, READING
from assay.streaming.pending import Pending
from assay.streaming.plan import InputFacts, Plan
from assay.streaming.run import Run
from assay.streaming.totals import DroppedRows, Totals
from assay.summaries.cutoffs import FirstHits, SumsByRank
from assay.summaries.label_counts import LabelCounts
from assay.summaries.parts import ClassRanks, Errors
from assay.summaries.ranks import Ranks
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summarise import Design
from assay.summaries.summary import Summary
from assay.summaries.tally import Tally
from assay.summaries.tries import Tries
from assay.summaries.units import Units
from assay.tables import (
    Batch,
    ColumnFacts,
    Columns,
    Decisions,
    Echo,
    Further,
    LabelSets,
    Meaning,
    ModelColumns,
    ModelFacts,
    Moments,
    Output,
    Periods,
    Place,
    QueryLog,
    RankedLists,
    RankingColumns,
    Reading,
    SetColumns,
    SetPair,
    Survey,
    Tie,
    TieColumn,
    Values,
)

KIND = "summary"
FORMAT = 2


# Each record's name in the file, and its keys there. The file's side is fixed by FORMAT: where an
# attribute is named otherwise, write "key:attribute".
_LAYOUT: dict[str, tuple[type, str]] = {
    "run": (
        Run,
        "settings columns output edges rows:accumulated parts sources notes repeating marks "
        "queries",
    ),
    "columns": (
        Columns,
        "truth models weight cluster id by score_classes positional scores_found others "
        "measured ties truth_guessed look_alikes labels score_of weight_scale wrapped "
        "same_classes spares guesses further_found ranking recoded sides_guessed truth_sets "
        "periods fold",
    ),
    "ranking columns": (RankingColumns, "item lower_first"),
    "query log": (QueryLog, "hashes unjudged blanks"),
    "ranked lists": (RankedLists, "results relevant gains ranks other_ranks items"),
    "tie column": (TieColumn, "name kind"),
    "tie": (Tie, "name kind numbers:cells"),
    "model columns": (ModelColumns, "name pred scores width logits further sets"),
    "set columns": (SetColumns, "names labels by_place separator"),
    "label sets": (LabelSets, "labels sizes codes"),
    "set pair": (SetPair, "truth pred threshold"),
    "label counts": (LabelCounts, "rows cells"),
    "further column": (Further, "option endless at_most column"),
    "rows": (Accumulator, "facts dropped raw:held plan totals"),
    "facts": (InputFacts, "scored:survey subgroups:sketches"),
    "scored facts": (Survey, "rows truth models any_weight echoes"),
    "echo": (Echo, "kind columns spans close_calls"),
    "model facts": (
        ModelFacts,
        "pred scores hits off_one gaps score_sums:sums spares decisions further descending",
    ),
    "decisions": (Decisions, "cells"),
    "moments": (Moments, "rows total squares low high"),
    "column facts": (ColumnFacts, "name counts numeric whole low high first_text"),
    "cell": (Place, "part row part_name column text"),
    "dropped": (DroppedRows, "rows weights pending"),
    "pending": (Pending, "rows weights sample share"),
    "periods": (Periods, "column every form"),
    "batch": (
        Batch,
        "truth outputs row_numbers part part_name weights clusters ids by others ties further",
    ),
    "output": (Output, "name pred scores spares further lists sets"),
    "column": (Values, "name labels codes numbers"),
    "plan": (Plan, "meaning edges design find_weak:searched tied by_value score_map"),
    "score map": (ScoreMap, "method probabilities coefficients floor scores values"),
    "meaning": (Meaning, "task labels positive positive_guessed models"),
    "reading": (
        Reading,
        "pred_is_score score_classes probabilities pred_from form unit further threshold",
    ),
    "design": (Design, "counts by_unit threshold named"),
    "totals": (Totals, "whole subgroups:groups sample draws worst part_names"),
    "group": (Summary, "labels rows weight units clustered models"),
    "units": (Units, "keys bits least"),
    "class ranks": (ClassRanks, "by_class"),
    "option": (Mention, "python shell"),
    "errors": (Errors, "tally centre truth_range largest sizes"),
    "sums by rank": (SumsByRank, "by_query:queries steps reversal"),
    "first hits": (FirstHits, "tally"),
    "tries": (Tries, "tables asked"),
    "ranks": (Ranks, "values tally cut pin"),
    "tally": (Tally, "keys sums"),
    "kept rows": (
        Rows,
        "labels truth models row_numbers parts weights clusters ids by others ties further",
    ),
    "kept output": (Predictions, "pred scores probabilities further lists sets"),
}
# The keys that a file may lack.
_OPTIONAL = {"marks", "ties", "tied", "truth_guessed", "look_alikes", "echoes", "by_value"}
# Those that are written only where they hold something.
_IF_ANY = {"further", "further_found", "queries", "ranking", "lists", "sets", "truth_sets"}
_IF_ANY |= {"pending", "periods", "fold", "score_map"}
_LATER = {
    "columns": "labels score_of weight_scale wrapped same_classes spares guesses recoded "
    "sides_guessed",
    "model columns": "width logits",
    "model facts": "score_sums spares decisions descending",
    "design": "named",
    "output": "spares",
    "reading": "pred_from form unit threshold",
}
_NAMES = {kind: name for name, (kind, _) in _LAYOUT.items()}
_KEYS = {
    name: {key.partition(":")[0]: key.rpartition(":")[2] for key in keys.split()}
    for name, (_, keys) in _LAYOUT.items()
}


def write_run(path: str | os.PathLike[str], run: Run) -> None:
    arrays: dict[str, NDArray[Any]] = {}
    write_container(path, kind=KIND, version=FORMAT, header=_encoded(run, arrays), arrays=arrays)


def read_run(path: str | os.PathLike[str]) -> Run:
    file = read_container(path, kind=KIND, version=FORMAT, mapped=False)
    try:
        header = _from_format_1(file.header) if file.version == 1 else file.header
        run = _decoded(header, file.arrays)
    except (AttributeError, KeyError, SyntaxError, TypeError, ValueError, RecursionError):
        run = None
    if not isinstance(run, Run):
        raise InputError(f"{os.fspath(path)!r} is not laid out as a summary is. Make it again.")
    return run if len(run.marks) == run.parts else replace(run, marks=_marks(run, path))


def _marks(run: Run, path: str | os.PathLike[str]) -> NDArray[np.uint64]:
    """For a file that has none. The checksum at its end tells a copy of it."""
    with open(os.path.expanduser(path), "rb") as file:
        file.seek(-8, os.SEEK_END)
        salt = int.from_bytes(file.read())
    marks = np.zeros((run.parts, 2), np.uint64)
    if run.accumulated.rows >= FEW_ROWS:
        marks[:, READING] = mix(np.arange(run.parts), salt)
    return marks


def _encoded(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    """The value as JSON, with its arrays set aside."""
    if isinstance(value, Tie):
        value = replace(value, cells=value.numbers)
    if name := _NAMES.get(type(value)):
        own = {key: getattr(value, attribute) for key, attribute in _KEYS[name].items()}
        own = {key: item for key, item in own.items() if key not in _IF_ANY or item}
        return {"is": name} | {key: _encoded(item, arrays) for key, item in own.items()}
    if isinstance(value, Message):
        return {"is": "message", "parts": _encoded(value.parts, arrays)}
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = _narrowed(value)
        return {"is": "array", "name": name, "dtype": value.dtype.name}
    if isinstance(value, Mapping):
        return {"is": "map", "items": _encoded(list(value.items()), arrays)}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [_encoded(item, arrays) for item in value]
    if isinstance(value, float) and not isfinite(value):
        return {"is": "number", "text": str(value)}
    return value.item() if isinstance(value, np.generic) else value


def _decoded(value: Any, arrays: Mapping[str, NDArray[Any]]) -> Any:
    if isinstance(value, list):
        return tuple(_decoded(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    match value["is"]:
        case "array":
            return arrays[value["name"]].astype(value["dtype"])
        case "map":
            return dict(_decoded(value["items"], arrays))
        case "message":
            return Message.of(*_decoded(value["parts"], arrays))
        case "number":
            return float(value["text"])
        case name:
            optional = {*_OPTIONAL, *_IF_ANY, *_LATER.get(name, "").split()}
            keys = [(k, own) for k, own in _KEYS[name].items() if k in value or k not in optional]
            return _LAYOUT[name][0](**{own: _decoded(value[key], arrays) for key, own in keys})


def _from_format_1(value: Any) -> Any:
    """A header of format 1 as format 2 has it."""
    if isinstance(value, list):
        return [_from_format_1(item) for item in value]
    if not isinstance(value, dict):
        return value
    record = {key: _from_format_1(item) for key, item in value.items()}
    if record["is"] == "run":
        # Only a note's words said which column repeats, quoted as Python quotes it.
        ending = " repeats, but each row was counted as independent."
        quoted = [note.removesuffix(ending) for note in record["notes"] if note.endswith(ending)]
        record["notes"] = [note for note in record["notes"] if not note.endswith(ending)]
        return record | {"output": "pred", "repeating": list(map(ast.literal_eval, quoted))}
    if record["is"] == "model":
        ranks = (
            {"is": "class ranks", "by_class": record["ranks"]} if record["ranks"]["items"] else None
        )
        parts = {"labels": record["pairs"], "ranks": ranks}
        parts |= {name: record[name] for name in ("losses", "errors")}
        return {"is": "map", "items": [[name, part] for name, part in parts.items() if part]}
    return record


def _narrowed(array: NDArray[Any]) -> NDArray[Any]:
    """In the smallest type that changes no value."""
    for dtype in (np.uint8, np.int16, np.int32, np.float32):
        if np.dtype(dtype).itemsize < array.itemsize:
            with np.errstate(all="ignore"):
                narrow = array.astype(dtype)
                if np.array_equal(narrow.astype(array.dtype), array):
                    return narrow
    return array
