"""Where files are kept: on this machine, or in object storage, which fsspec reaches.

A path is plain text, so that it can be sent to a worker that runs another operating system.
"""

import glob
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from assay.base.errors import InputError

_SCHEME = re.compile(r"([a-z][a-z0-9]+)://")
# For each scheme, the extra that reads it and that extra's package.
_EXTRAS = {
    **dict.fromkeys(("s3", "s3a"), ("s3", "s3fs")),
    **dict.fromkeys(("gs", "gcs"), ("gcs", "gcsfs")),
    **dict.fromkeys(("az", "abfs", "abfss"), ("azure", "adlfs")),
}


class LocalStore:
    def absolute(self, name: str) -> str:
        return str(Path(name).absolute())

    def real(self, path: str) -> str:
        """One spelling for all the paths that lead to one place."""
        return os.path.realpath(path)

    def open(self, path: str) -> io.RawIOBase:
        return io.FileIO(path)

    def size(self, path: str) -> int | None:
        """None unless it is a file."""
        return os.path.getsize(path) if os.path.isfile(path) else None

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def inside(self, folder: str) -> dict[str, int]:
        """The size of each file at any depth. A link to a folder or to nothing counts as a file."""
        found = (p for p in Path(folder).rglob("*") if p.is_symlink() or not p.is_dir())
        return {str(path): self.size(str(path)) or 0 for path in found}

    def matching(self, folder: str, pattern: str) -> dict[str, int]:
        found = glob.glob(os.path.join(glob.escape(folder), pattern), recursive=True)
        return {path: size for path in found if (size := self.size(path)) is not None}


@dataclass(frozen=True)
class ObjectStore:
    system: Any

    def absolute(self, name: str) -> str:
        return name

    def real(self, path: str) -> str:
        return path

    def open(self, path: str) -> io.RawIOBase:
        with _as_os_error():
            return _Ranges(self.system.open(path, "rb", cache_type="none"))

    def size(self, path: str) -> int | None:
        try:
            with _as_os_error():
                entry = self.system.info(path)
        except FileNotFoundError:
            return None
        return int(entry["size"]) if entry["type"] == "file" else None

    def is_folder(self, path: str) -> bool:
        try:
            with _as_os_error():
                return bool(self.system.isdir(path))
        except PermissionError:
            # Access is often granted to one folder, and not to those above it.
            return False

    def inside(self, folder: str) -> dict[str, int]:
        with _as_os_error():
            return self._sizes(self.system.find(folder, detail=True), folder)

    def matching(self, folder: str, pattern: str) -> dict[str, int]:
        with _as_os_error():
            return self._sizes(self.system.glob(f"{folder}/{pattern}", detail=True), folder)

    def _sizes(self, entries: dict[str, Any], folder: str) -> dict[str, int]:
        """fsspec lists a file without its scheme, and for Azure without its account."""
        bucket = "/".join(folder.split("/")[:3])
        return {
            f"{bucket}/{path.partition('/')[2]}": int(entry["size"])
            for path, entry in entries.items()
            if entry["type"] == "file" and not path.endswith("/")
        }


class _Ranges(io.RawIOBase):
    """An object, of which each read fetches just the bytes asked for."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._stream.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        with _as_os_error():
            return int(self._stream.readinto(buffer))

    def readall(self) -> bytes:
        with _as_os_error():
            return bytes(self._stream.read())


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Each provider has errors of its own, for missing credentials or a server that is down."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(str(error)) from error


def is_remote(path: str) -> bool:
    return (scheme := _SCHEME.match(path)) is not None and scheme[1] in _EXTRAS


def store_of(path: str, afresh: bool = False) -> LocalStore | ObjectStore:
    """Credentials and the endpoint come from the environment, as for the provider's own tools."""
    if not is_remote(path):
        return LocalStore()
    extra, package = _EXTRAS[scheme := path.partition(":")[0]]
    if not all(map(find_spec, ("fsspec", package, "pyarrow"))):
        raise InputError(
            f"Reading {scheme}:// needs {package} and pyarrow, which are not both installed. "
            f'Run: pip install ".[{extra}]"'
        )
    import fsspec

    with _as_os_error():
        system = fsspec.core.url_to_fs(path)[0]
    if afresh:
        system.invalidate_cache()
    return ObjectStore(system)
