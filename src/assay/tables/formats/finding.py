"""Finding the files that the user means by a path, a folder, a glob or a stream."""

import atexit
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from assay.base.errors import InputError
from assay.base.labels import natural_order
from assay.tables.formats.files import File
from assay.tables.formats.lakes import current_files
from assay.tables.formats.packing import PACKED_ENDING
from assay.tables.formats.stores import is_remote, store_of

_TABLE = re.compile(rf"\.(csv|tsv|parquet|pq|arrow|feather|ipc|jsonl|ndjson|xlsx){PACKED_ENDING}$")
# Hive and Hadoop give their files no ending.
_MAYBE_TABLE = re.compile(
    rf"(^[^.]*|\.(json|txt|tab|psv|dat|data|arff|xls|xlsm|ods|parq|c?\d+)){PACKED_ENDING}$"
)
# Spark, Jupyter and Excel keep their own files under these prefixes.
_HIDDEN = (".", "_", "~$")
_SLASH = r"[/\\]" if os.sep == "\\" else "/"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class FoundFile:
    file: File
    # Whether it is part of the table, judging by its name alone.
    standing: Literal["part", "maybe", "other", "hidden"] = "part"
    # Its folders and its own name, below the folder that was asked for.
    steps: tuple[str, ...] = ()

    @property
    def partition(self) -> dict[str, str | None]:
        """The columns that folders such as site=north stand for."""
        pairs = (step.partition("=") for step in self.steps[:-1])
        return {
            unquote(name): None if value == _NO_VALUE else unquote(value)
            for name, equals, value in pairs
            if name and equals
        }


def is_location(data: object) -> bool:
    return isinstance(data, str | os.PathLike | io.IOBase)


def find_files(location: Any) -> list[File]:
    """The files there that are surely tables."""
    return _parts_among(_found_at(location), location)


def find_distinct_files(locations: Sequence[Any]) -> list[File]:
    return _parts_among(find_all(locations), locations[0])


def _parts_among(found: Iterable[FoundFile], location: Any) -> list[File]:
    if files := [each.file for each in found if each.standing == "part"]:
        return files
    raise no_table_in(location)


def no_table_in(folder: Any) -> InputError:
    name = os.fspath(folder)
    return InputError(f"The folder {name!r} holds no CSV, Parquet or other table file.")


def find_all(locations: Sequence[Any]) -> list[FoundFile]:
    """Every file at these, whose rows are to be added up."""
    found = [each for location in locations for each in _found_at(location)]
    if len(locations) > 1:
        found = _with_steps(found)
    # One file that is named outright is read as it stands.
    if len(found) > 1 or found[0].steps:
        found = _without_replaced(found)
    seen = set()
    for file in (each.file for each in found if each.standing == "part"):
        if (path := store_of(file.path).real(file.path)) in seen:
            raise InputError(f"{file.name} is named twice, so its rows would count twice.")
        seen.add(path)
    return found


def _with_steps(found: Sequence[FoundFile]) -> list[FoundFile]:
    """The files of a list are partitioned as if the folder that holds them all had been named."""
    steps = [tuple(re.split(_SLASH, each.file.path)) for each in found]
    levels = enumerate(zip(*steps, strict=False))
    shared = next((at for at, level in levels if len(set(level)) > 1), len(steps[0]))
    return [
        replace(each, steps=max(each.steps, own[shared:], key=len))
        for each, own in zip(found, steps, strict=True)
    ]


def _without_replaced(found: Sequence[FoundFile]) -> list[FoundFile]:
    is_current = current_files()
    try:
        judged = [
            each
            if each.standing == "hidden" or is_current(each.file.path)
            else replace(each, standing="hidden")
            for each in found
        ]
    except OSError as error:
        raise InputError(f"Cannot read the folders of {found[0].file.name}: {error}.") from error
    parts = [each.file.name for each in found if each.standing == "part"]
    if parts and not any(each.standing == "part" for each in judged):
        raise InputError(f"No file such as {parts[0]!r} is still part of its Delta Lake table.")
    return judged


def _found_at(location: Any) -> list[FoundFile]:
    """A stream is copied, so that it can be read twice."""
    if isinstance(location, io.IOBase):
        return [FoundFile(_spooled(location, "the data"))]
    name = os.fspath(location)
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("'-' reads standard input, but nothing is piped in. Name a file.")
        return [FoundFile(_spooled(getattr(sys.stdin, "buffer", sys.stdin), "standard input"))]
    if not name:
        raise InputError("The file name is empty.")
    try:
        return _files_at(name)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        advice = " Check the credentials and the endpoint." if is_remote(name) else ""
        raise InputError(f"Cannot read {name[:200]!r}: {error}.{advice}") from error


def _files_at(name: str) -> list[FoundFile]:
    store = store_of(name, afresh=True)
    path = name.rstrip("/") if is_remote(name) else str(Path(os.path.expanduser(name)))
    if (size := store.size(path)) is not None:
        return [FoundFile(File(store.absolute(path), name, size))]
    if is_folder := store.is_folder(path):
        folder, sizes = path, store.inside(path)
        if not sizes:
            raise no_table_in(name)
    elif not is_remote(name) and os.path.exists(path):
        with open(path, "rb") as pipe:
            return [FoundFile(_spooled(pipe, name))]
    else:
        folder = os.path.dirname(re.split(r"[*?[]", path)[0])
        if not (sizes := store.matching(folder, path[len(folder) :].lstrip("/" + os.sep))):
            elsewhere = "://" in name and not is_remote(name)
            hint = " Download it first." if elsewhere else " Check the name and the folder."
            raise InputError(f"There is no file {name!r}.{hint}")
    found = []
    for each in map(str, natural_order(sizes)):
        below = each if folder == "." else each[len(folder) :]
        steps = tuple(filter(None, re.split(_SLASH, below)))
        file = File(store.absolute(each), each, sizes[each])
        found.append(FoundFile(file, _standing(steps, is_folder), steps))
    return found


def _standing(steps: Sequence[str], in_folder: bool) -> Literal["part", "maybe", "other", "hidden"]:
    """A glob asks for all that it matches, but for markers such as _SUCCESS."""
    name = steps[-1].lower()
    if not in_folder:
        return "hidden" if name.startswith(_HIDDEN) and "." not in name[1:] else "part"
    if name.startswith(_HIDDEN) or any(
        step.startswith(_HIDDEN) and "=" not in step for step in steps
    ):
        return "hidden"
    if _TABLE.search(name):
        return "part"
    return "maybe" if _MAYBE_TABLE.search(name) else "other"


def _spooled(stream: Any, name: str) -> File:
    handle, spelled = tempfile.mkstemp(prefix="assay-")
    path = Path(spelled)
    atexit.register(path.unlink, missing_ok=True)
    with os.fdopen(handle, "wb") as copy:
        if isinstance(stream, io.TextIOBase):
            copy.writelines(line.encode() for line in stream)
        else:
            shutil.copyfileobj(stream, copy)
    return File(spelled, name, path.stat().st_size)
