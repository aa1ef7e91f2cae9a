"""From the files that were found to the parts of one table, whatever the format of each."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.numbers import counted
from assay.base.text import listing
from assay.options.reading import ReadOptions
from assay.tables.formats.arff import arff_part, is_arff
from assay.tables.formats.delimited import text_part
from assay.tables.formats.excel import is_workbook, workbook_part
from assay.tables.formats.files import File, decoding
from assay.tables.formats.finding import FoundFile, find_all, no_table_in
from assay.tables.formats.frames import frame_columns
from assay.tables.formats.packing import PACKED_ENDING
from assay.tables.formats.parquet import is_parquet, parquet_parts
from assay.tables.formats.parts import Part, in_partition, memory_part, reading_as
from assay.tables.formats.signatures import refuse_other_formats
from assay.tables.formats.trec import trec_part
from assay.tables.names import matches

_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')
_JSON_ENDING = re.compile(rf"\.(jsonl?|ndjson){PACKED_ENDING}$")


@dataclass(frozen=True)
class OpenedFiles:
    files: tuple[File, ...]
    parts: tuple[Part, ...]


def open_files(locations: Sequence[Any], options: ReadOptions) -> OpenedFiles:
    """A file in a folder whose name leaves it in doubt is read if it has the table's columns."""
    found = find_all(locations)
    sure = [each for each in found if each.standing == "part"] or _likeliest(found, locations[0])
    opened = {each: _parts(each.file, options) for each in sure}
    columns = opened[sure[0]][0].columns
    for each in found:
        in_doubt = each.standing in ("maybe", sure[0].standing) and each not in opened
        if in_doubt and (parts := _parts_if_alike(each.file, columns, options)):
            opened[each] = parts
    taken = [each for each in found if each in opened]
    parts = [
        in_partition(replace(part, index=index, missing=options.missing), each.partition)
        for index, each in enumerate(taken)
        for part in opened[each]
    ]
    if left := [each for each in found if each not in opened]:
        first, note = parts[0], _left_out(left)
        doubt = [note] if any(each.standing == "maybe" for each in left) else []
        parts[0] = replace(first, notes=(note, *first.notes), guesses=(*doubt, *first.guesses))
    return OpenedFiles(tuple(each.file for each in taken), tuple(parts))


def _likeliest(found: Sequence[FoundFile], folder: Any) -> list[FoundFile]:
    for standing in ("maybe", "other"):
        if some := [each for each in found if each.standing == standing]:
            return [max(some, key=lambda each: each.file.size)]
    raise no_table_in(folder)


def _parts_if_alike(file: File, columns: Sequence[str], options: ReadOptions) -> list[Part]:
    try:
        parts = _parts(file, options)
    except InputError:
        return []
    return parts if all(matches(name, parts[0].names) for name in columns) else []


def _left_out(left: Sequence[FoundFile]) -> str:
    """Those that may hold rows are named first."""
    ordered = sorted(left, key=lambda each: (each.standing == "hidden", -each.file.size))
    names = listing(("/".join(each.steps) for each in ordered), 10)
    return f"Did not read {counted(len(left), 'file')}, taken to be no part of the table: {names}."


def _parts(file: File, options: ReadOptions) -> list[Part]:
    """The format is told from the content, so a wrong or absent ending does no harm."""
    start = file.start()
    if is_workbook(start):
        return [workbook_part(file, options)]
    if is_parquet(start):
        return parquet_parts(file)
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        read = pl.read_ipc if start[:1] == b"A" else pl.read_ipc_stream
        with reading_as(file.name, "Arrow", ValueError):
            # Polars' own reader refuses the blanks in pandas' categories.
            frame = read(io.BytesIO(file.read()), use_pyarrow=bool(find_spec("pyarrow")))
        return [memory_part(list(frame.to_dict().items()), file.name)]
    if is_arff(file, start):
        return [arff_part(file, options.encoding)]
    refuse_other_formats(start, file.name, options.encoding)
    if _JSON.match(start) or _JSON_ENDING.search(file.name.lower()):
        return [memory_part(_json_columns(file, options.encoding), file.name)]
    trec = trec_part(file, options) if options.trec and not options.no_header else None
    return [trec or text_part(file, options)]


def _json_columns(file: File, encoding: str) -> list[tuple[object, Any]]:
    with decoding(file.name, encoding), file.open() as stream:
        text = stream.read().decode(encoding).lstrip("\ufeff")
    whole = text.lstrip().startswith("[")
    records: list[Any] = []
    for number, piece in enumerate([text] if whole else io.StringIO(text, newline=None), 1):
        try:
            if piece.strip():
                records += json.loads(piece) if whole else [json.loads(piece)]
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1) if whole else number
            raise InputError(
                f"{file.name}, line {line} is not valid JSON. "
                "JSON Lines has one whole object on each line."
            ) from error
    # As the knn commands write their rows.
    if len(records) == 1 and isinstance(only := records[0], dict) and [*only] == ["format", "rows"]:
        records = only["rows"] if isinstance(only["rows"], list) else records
    columns = frame_columns(records)
    if columns is None:
        raise InputError(f"{file.name} must hold one JSON object for each row.")
    return columns
