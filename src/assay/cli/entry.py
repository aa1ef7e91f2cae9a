"""One run of the command, from its arguments to its exit status.

Only a failed requirement may give status 1, so no library is imported before `main` can catch.
"""

import atexit
import errno
import gc
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from assay.base.errors import InputError, message_of
from assay.base.lazy import defer_numpy_extras
from assay.base.text import printable
from assay.cli.streams import is_closed_pipe, prepare_streams, say, settle

BAD_INPUT = 2
# Python's own status for a crash is 1, which a pipeline would read as a failed requirement.
CRASHED = 70
# What a shell reports for a process ended by SIGINT and by SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# For a command and the words of its usage error, what the user most likely wanted.
_HINTS = {
    ("assay", "No such command"): "For predictions, use assay report FILE; for k-NN, assay knn.",
    ("assay report", "extra argument"): "Give one file, and quote a name that has spaces or a *. "
    "For several models, use assay compare; for the truth, --truth-file.",
    ("assay counts", "extra argument"): "Name each count: --tp 40 --fn 10 --fp 5 --tn 45.",
    ("assay report", "option: --group"): "Use --by for subgroups, or --cluster for related rows.",
    ("assay knn predict", "option: --set"): "To predict one typed row, use assay knn explain.",
}


def run() -> NoReturn:
    """The whole life of an `assay` process."""
    status = CRASHED
    # Most of a short run is imports, whose objects all live on. To search them for garbage, or to
    # take them apart at the end, is time lost. Every other exit handler runs before this one.
    gc.set_threshold(300_000)
    atexit.register(lambda: _leave(status))
    _set_native_status(status)
    status = main(whole_process=True)
    _set_native_status(status)
    sys.exit(status)


def main(args: Sequence[str] | None = None, whole_process: bool = False) -> int:
    """Run the command with these arguments, or the process's, and return the exit status.

    >>> main(["--version"])  # doctest: +ELLIPSIS
    assay ...
    0
    """
    try:
        prepare_streams()
        words = list(sys.argv[1:] if args is None else args)
        if whole_process and words[1:] and "--help" not in words:
            defer_numpy_extras()
        status = _run(words)
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BaseException as error:  # A Polars panic is no Exception.
        status = _stopped_by(error)
    settle(sys.stdout)
    settle(sys.stderr)
    return status


def _stopped_by(error: BaseException) -> int:
    # Rich answers a closed pipe with SystemExit(1).
    if is_closed_pipe(error.__context__ if isinstance(error, SystemExit) else error):
        return PIPE_CLOSED
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        say(f"Error: Cannot write the output, or a temporary file: {error.strerror}.")
        return BAD_INPUT
    with suppress(MemoryError):
        say(printable(traceback.format_exc()))
    if isinstance(error, MemoryError):
        say("Assay ran out of memory.")
    else:
        say("Assay stopped on an unexpected error, shown above.")
    return CRASHED


def _set_native_status(status: int) -> None:
    """End with this status whenever C's `exit` is called, as OpenBLAS does with 1 for memory.

    The handler that was registered last runs first, and Python has finished its own by then.
    """
    if os.name == "posix":
        with suppress(ImportError, AttributeError, OSError, MemoryError):
            import ctypes

            libc = ctypes.CDLL(None)
            libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(status), None)


def _leave(status: int) -> None:
    settle(sys.stdout)
    settle(sys.stderr)
    os._exit(status)


def _hint(command: str, message: str) -> str:
    hints = (hint for (of, words), hint in _HINTS.items() if of == command and words in message)
    return "".join(f"\n{hint}" for hint in hints)


def _run(args: list[str]) -> int:
    # Typer's own runner exits with 1 on a closed pipe, and on Windows expands `*` in any value.
    import typer

    from assay.cli.commands import build_app
    from assay.cli.notices import notify

    # Click's UsageError, whose home differs between releases of Typer.
    usage_error: type[typer.BadParameter] = typer.BadParameter.__bases__[0]
    command = typer.main.get_command(build_app(args))
    try:
        with command.make_context("assay", args) as context:
            command.invoke(context)
    except InputError as error:
        notify("Error: " + message_of(error))
        return BAD_INPUT
    except typer.Exit as ending:
        return ending.exit_code
    except usage_error as error:
        # With no arguments the help has been printed, and there is no message.
        if message := error.format_message():
            path = getattr(getattr(error, "ctx", None), "command_path", "assay")
            notify(f"Error: {message}{_hint(path, message)}\nSee: {path} --help")
        return BAD_INPUT
    return 0
