"""The standard streams, which may be closed, full or a terminal."""

import errno
import io
import os
import sys
from contextlib import suppress
from typing import Any, BinaryIO, TextIO, cast


def prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(text: str) -> None:
    """Print on stderr. That no one can hear changes neither the work nor the exit status."""
    with suppress(OSError, MemoryError):
        print(text, file=sys.stderr, flush=True)


def settle(stream: TextIO) -> None:
    """Flush, or drop what cannot be written, over which Python would change the exit status."""
    try:
        stream.flush()
    except OSError:
        with suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def is_closed_pipe(error: BaseException | None) -> bool:
    if isinstance(error, BrokenPipeError):
        return True
    # Windows calls a write to one an invalid argument.
    invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return invalid and sys.platform == "win32"


def rows_output() -> BinaryIO:
    """Stdout, for UTF-8 rows. A terminal is shown their escape codes, and a program gets them."""
    return cast(BinaryIO, _PrintableOutput()) if sys.stdout.isatty() else sys.stdout.buffer


class _PrintableOutput(io.RawIOBase):
    def write(self, rows: Any) -> int:
        from assay.base.text import printable

        sys.stdout.write(printable(bytes(rows).decode()))
        return len(rows)
