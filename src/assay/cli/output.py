"""How a command ends: its result, worded with flags, is printed and saved."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import typer

from assay.base.errors import InputError, message_of
from assay.base.messages import Message, for_shell
from assay.cli.flags import OwnFlags
from assay.cli.notices import notify

_STATUS = {"fail": 1, "unproven": 3}


def finish(result: Any, own: OwnFlags) -> None:
    """Print and save the result, and exit with its verdict's status."""
    from assay import reports

    result = for_shell(replace(result, origin=replace(result.origin, command=own.typed)))
    paths = dict.fromkeys(own.output or ())
    try:
        if own.json:
            print(reports.json_text(result), flush=True)
            if own.steps:
                notify(reports.steps_text(result))
        else:
            reports.show(result, steps=own.steps)
    except KeyboardInterrupt:
        paths.clear()
        raise
    finally:
        # The files are wanted even if the reader of the pipe has left.
        _save_each(result, paths)
    if status := _STATUS.get(getattr(result, "verdict", None) or ""):
        raise typer.Exit(status)


def _save_each(result: Any, paths: Iterable[str]) -> None:
    """One file that cannot be written does not cost the others."""
    from assay import reports

    failures: list[str] = []
    for path in paths:
        try:
            reports.save(result, path)
        except InputError as error:
            failures += ["\n", message_of(error)]
        else:
            notify(f"Saved {path}")
    if failures:
        raise InputError(Message.of(*failures[1:]))
