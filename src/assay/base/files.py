"""Writing a file whole or not at all, and one process at a time."""

import hashlib
import os
import secrets
import shutil
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from assay.base.errors import InputError

FileName = str | os.PathLike[str]

_POLL_SECONDS = 0.05
# The locks that are held, each with its process and thread.
_held: set[tuple[Path, int, int]] = set()


def real_path(path: FileName) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def file_identity(path: FileName) -> Hashable:
    """Equal for all names of one file, whether or not it exists yet."""
    with suppress(OSError):
        if (status := os.stat(os.path.expanduser(path))).st_ino:
            return status.st_dev, status.st_ino
    return os.path.normcase(real_path(path))


def is_stream(path: FileName) -> bool:
    """Whether it is a pipe or a device, which is written to and never replaced."""
    name = os.path.expanduser(path)
    return os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name))


def file_names(value: object) -> Iterator[str]:
    """Whatever in an option's value could name a file."""
    if isinstance(value, str | os.PathLike):
        yield os.path.expanduser(value)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from file_names(item)


@contextmanager
def atomic_write(path: FileName) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block finishes."""
    try:
        with open(os.path.expanduser(path), "wb") if is_stream(path) else _draft(path) as file:
            yield file
    except OSError as error:
        raise InputError(
            f"Cannot write {os.fspath(path)!r}: {error.strerror or error}. "
            "Choose a file name in a folder that exists and is writable."
        ) from error


@contextmanager
def _draft(path: FileName) -> Iterator[BinaryIO]:
    target = real_path(path)
    draft = target.with_name(f".assay-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with locked(target):
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def locked(path: FileName, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Keep Assay's other processes and threads from replacing the file. Readers never wait.

    Hold it from reading a file until writing it back. It may be nested, it ends with its process,
    and it leaves no file behind, as the `filelock` package would beside every report.
    """
    target = real_path(path)
    holder = target, os.getpid(), threading.get_ident()
    if holder in _held or is_stream(path):
        yield
        return
    name = hashlib.sha256(os.fsencode(target.name.casefold())).hexdigest()[:12]
    lock = target.parent / f".assay-{name}.lock"
    release = None
    # Where there can be no lock, the write says why it fails, or `updates` guards it.
    with suppress(OSError):
        if (release := _try_lock(lock)) is None:
            on_wait()
        while release is None:
            time.sleep(_POLL_SECONDS)
            release = _try_lock(lock)
    _held.add(holder)
    try:
        yield
    finally:
        _held.discard(holder)
        if release is not None:
            release()


if sys.platform == "win32":

    def _try_lock(lock: Path) -> Callable[[], None] | None:
        """Windows deletes a temporary file as its handle closes, even if the process is killed."""
        try:
            handle = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            # One that a power cut left is open nowhere, and only then can it be removed.
            with suppress(OSError):
                lock.open("rb").close()
                lock.unlink()
            return None
        return lambda: os.close(handle)

else:
    import fcntl

    def _try_lock(lock: Path) -> Callable[[], None] | None:
        """What releases the lock, or None if another has it."""
        handle = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)

        def release() -> None:
            with suppress(OSError):
                lock.unlink()
            os.close(handle)

        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have removed the file since it was opened here.
            if os.path.samestat(os.fstat(handle), lock.stat()):
                return release
        except (BlockingIOError, FileNotFoundError):
            pass
        except OSError:
            release()
            raise
        os.close(handle)
        return None
