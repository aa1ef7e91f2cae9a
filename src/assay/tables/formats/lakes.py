"""Delta Lake, Iceberg and Hudi folders, which keep the files of rows that were since replaced."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from functools import cache
from os.path import basename, dirname
from typing import Any
from urllib.parse import unquote

from assay.base.errors import InputError
from assay.tables.formats.stores import is_remote, store_of

# The reader features that leave a data file's rows and names as they stand. Deletion vectors and
# column mapping do so until they are used, which is checked apart.
_HARMLESS = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "typeWidening"}
_HARMLESS |= {"deletionVectors", "columnMapping"}
_OWN_FOLDERS = {"_delta_log", "_change_data", ".hoodie"}


def current_files() -> Callable[[str], bool]:
    """A test of whether a file is still part of its table, which reads each log once."""

    @cache
    def live(folder: str) -> set[str] | None:
        store = store_of(folder)
        if store.is_folder(f"{folder}/_delta_log"):
            return _replayed(folder)
        if store.is_folder(f"{folder}/.hoodie"):
            raise _refusal(folder, "a Hudi table")
        metadata = f"{folder}/metadata"
        if store.is_folder(metadata) and store.matching(metadata, "*.metadata.json*"):
            raise _refusal(folder, "an Iceberg table")
        above = dirname(folder)
        return None if above == folder or is_remote(above) != is_remote(folder) else live(above)

    def is_current(path: str) -> bool:
        steps = _with_slashes(path).split("/")
        if not path.lower().endswith(".parquet") and _OWN_FOLDERS.isdisjoint(steps):
            return True
        folder = _with_slashes(store_of(path).real(dirname(path)))
        files = live(folder)
        return files is None or f"{folder}/{steps[-1]}" in files

    return is_current


def _with_slashes(path: str) -> str:
    return path.replace(os.sep, "/")


def _replayed(folder: str) -> set[str]:
    """The files that a Delta log's commits have added and not removed."""
    store = store_of(folder)
    commits = sorted(store.matching(f"{folder}/_delta_log", "[0-9]" * 20 + ".json"))
    if not commits or int(basename(commits[-1]).removesuffix(".json")) != len(commits) - 1:
        raise _refusal(folder, "a Delta Lake table whose log lacks some commits")
    added: dict[str, Any] = {}
    latest: dict[str, Any] = {"protocol": {}, "metaData": {}}
    try:
        for commit in commits:
            with store.open(commit) as log:
                actions = [json.loads(line) for line in log.readall().splitlines() if line.strip()]
            # A commit's actions have no order, and may remove a file to add it anew.
            for removed in filter(None, (each.get("remove") for each in actions)):
                added.pop(unquote(removed["path"]), None)
            for each in actions:
                if each.get("add"):
                    added[unquote(each["add"]["path"])] = each["add"]
                latest |= {kind: each[kind] for kind in latest if each.get(kind)}
        unread = _unread_feature(added, latest["protocol"], latest["metaData"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        unread = "a log that cannot be read"
    files = {f"{folder}/{name}" for name in added}
    if not unread and not files <= set(map(_with_slashes, store.inside(folder))):
        unread = "files that are missing or kept elsewhere"
    if unread:
        raise _refusal(folder, f"a Delta Lake table with {unread}")
    return files


def _unread_feature(added: dict[str, Any], protocol: Any, metadata: Any) -> str | None:
    if any(each.get("deletionVector") for each in added.values()):
        return "deletion vectors"
    if (metadata.get("configuration") or {}).get("delta.columnMapping.mode", "none") != "none":
        return "column mapping"
    unknown = sorted(set(protocol.get("readerFeatures") or ()) - _HARMLESS)
    return f"the feature {unknown[0]!r}" if unknown else None


def _refusal(folder: str, what: str) -> InputError:
    return InputError(
        f"{folder!r} is {what}, so its files may hold rows that were replaced or deleted. "
        "Export its current rows to Parquet or CSV, or read it with its own library and pass "
        "the frame."
    )
