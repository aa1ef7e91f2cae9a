"""A model or summary that is saved back to its file must not undo another process's update."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from assay.base.container import stored_checksum
from assay.base.errors import InputError
from assay.base.files import locked, real_path

# For each file, its versions since another process last wrote it. A program may order its own
# saves as it likes, as when it puts an earlier model back.
_own_versions: dict[Path, set[bytes | None]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_own_versions.clear)


@dataclass(frozen=True)
class FileVersion:
    path: Path
    checksum: bytes | None


def file_version(path: Any) -> FileVersion | None:
    """Take it before the file is read, so that no update can fall between the two."""
    if not isinstance(path, str | os.PathLike):
        return None
    return FileVersion(real_path(path), stored_checksum(path))


@contextmanager
def keeping_updates(loaded: FileVersion | None, path: Any) -> Iterator[None]:
    """Around the saving at `path` of something that came from the file `loaded`, or from none."""
    if not isinstance(path, str | os.PathLike):
        yield
        return
    target = real_path(path)
    with locked(path):
        current = stored_checksum(path)
        own = _own_versions.get(target, set())
        if current not in own:
            own = {current}
        if loaded and loaded.path == target and current and loaded.checksum not in own:
            raise InputError(
                f"Another process has changed {os.fspath(path)!r} since it was loaded, and saving "
                "would undo that. Load it again and repeat your change, or save under another name."
            )
        yield
        own.add(stored_checksum(path))
        _own_versions[target] = own
