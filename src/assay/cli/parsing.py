"""What is checked of every command line, before any work is done."""

import os
import shlex
from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperGroup, TyperOption

from assay.base.errors import InputError
from assay.cli.paths import check_paths, update_lock


class _PlainHelp:
    def get_help_option(self, ctx: Any) -> Any:
        option = super().get_help_option(ctx)  # type: ignore[misc]
        # Without a metavar, Typer prints `<bool>` beside it.
        option.metavar = ""
        return option


class Group(_PlainHelp, TyperGroup):
    pass


class Command(_PlainHelp, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["typed"] = f"{ctx.command_path} {shlex.join(args)}"
        # The parser keeps the last of a repeated flag, and would drop the others unseen.
        for option, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times > 1 and isinstance(option, TyperOption) and not _repeats(option):
                raise InputError(_repeated(option.opts[0], ctx.command_path))
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        # A flag typed for one run must not switch off the requirements kept in the file.
        if kept := ctx.lookup_default("require"):
            ctx.params["require"] = list(dict.fromkeys([*kept, *ctx.params["require"]]))
        check_paths(ctx.params)
        with update_lock(ctx.params):
            return super().invoke(ctx)


def check_reports(paths: list[str] | None) -> list[str]:
    for path in paths or ():
        from assay.reports import check_output

        check_output(path)
        if os.path.isdir(os.path.expanduser(path)):
            raise InputError(f"Cannot write {path!r}: it is a folder. Choose a file name.")
    return paths or []


def _repeats(option: TyperOption) -> bool:
    return bool(option.multiple or option.is_flag)


def _repeated(flag: str, command: str) -> str:
    hint = "For several models, use assay compare." if flag == "--pred" else "Give it once."
    return f"{flag} is given more than once, but {command} takes one. {hint}"
