"""The files that a command reads and writes: none is lost to another, or to another process."""

import os
from collections.abc import Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from assay.base.errors import InputError
from assay.base.files import file_identity, file_names, is_stream, locked
from assay.base.messages import flag_of
from assay.cli.notices import notify

# The parameters that name files to write, each with the inputs that it is meant to replace.
_WRITTEN = {"output": (), "save": ("model",), "save_summary": ("summaries",), "save_rule": ()}


def check_paths(params: Mapping[str, Any]) -> None:
    for name, replaceable in _WRITTEN.items():
        if params.get(name):
            from assay.streaming.outputs import check_not_input

            spared = (*_WRITTEN, *replaceable)
            check_not_input(name, params[name], [v for k, v in params.items() if k not in spared])
    _keep_outputs_apart(params)


def update_lock(params: Mapping[str, Any]) -> AbstractContextManager[None]:
    """Held while a command that may write back to its input runs, so that two take turns."""
    for name, replaceable in _WRITTEN.items():
        # A model is saved where it was unless the flag says otherwise.
        path = params.get(name) or params.get("model")
        if path and name in params and any(each in params for each in replaceable):
            return locked(path, partial(notify, f"Waiting for another process to write {path}."))
    return nullcontext()


def _keep_outputs_apart(params: Mapping[str, Any]) -> None:
    first: dict[Hashable, tuple[str, str]] = {}
    for name in _WRITTEN:
        for path in file_names(params.get(name)):
            other, other_path = first.setdefault(file_identity(path), (name, path))
            # One report under two spellings of its name loses nothing.
            endings = {os.path.splitext(each)[1].lower() for each in (path, other_path)}
            if (other != name or len(endings) > 1) and not is_stream(path):
                raise InputError(
                    f"{flag_of(other)} {other_path!r} and {flag_of(name)} {path!r} are one file, "
                    "so one would overwrite the other. Give each its own name."
                )
