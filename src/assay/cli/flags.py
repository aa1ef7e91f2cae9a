"""A command's flags, made from the tables of options.

Values stay as typed: the library checks them, so a flag and its keyword give the same message.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from inspect import Parameter, Signature, signature
from typing import Any

import typer
from rich.markup import escape

from assay.base.messages import flag_of
from assay.cli.config import load_config
from assay.cli.parsing import check_reports
from assay.options.declaration import SWITCH, Option, OptionTable, option

# By name, the options that the user set for the library.
Given = dict[str, Any]

# The order in `--help`. Any other panel comes where the blank is.
_PANELS = (
    *("Planning", "Watching"),
    *("Counts", "Models", "Columns", "The row", "Method", "Decisions", "Weak spots", "Intervals"),
    *("", "Search", "Reading", "Output"),
)
_JUDGING = ("report", "counts", "compare", "merge", "knn fit")
_WORKFLOW = ("plan", "apply", "monitor")
_LISTING = ("apply", "knn predict", "knn neighbors", "knn impute")
_PRINTING = (*_JUDGING, *_WORKFLOW, *_LISTING, "knn explain", "knn audit")


@dataclass(frozen=True, eq=False)
class OwnFlags(OptionTable):
    """What the command line acts on itself, and keeps from the library."""

    # The running command, as it could be typed again.
    typed: str
    config: str | None = option(
        (*_JUDGING, "plan", "monitor"),
        "Reading",
        "FILE",
        "Take flags from a TOML file. Typed flags win; --require adds to the file's.",
    )
    save: str | None = option(
        ("knn fit", "knn add", "knn remove"),
        "Output",
        "FILE",
        "Save the model, such as model.knn.",
        variants={
            key: {"help": "Save here, and leave MODEL as it is."}
            for key in ("knn add", "knn remove")
        },
    )
    steps: bool = option(
        (*_JUDGING, "knn explain"),
        "Output",
        "",
        "Show each formula with its numbers put in.",
        SWITCH,
        default=False,
    )
    json: bool = option(
        _PRINTING,
        "Output",
        "",
        "Print JSON in place of the report.",
        SWITCH,
        default=False,
        variants={key: {"help": "Write JSON in place of CSV."} for key in _LISTING},
    )
    output: Any = option(  # noqa: RUF009
        _PRINTING,
        "Output",
        "FILE",
        "Save as .html, .xlsx, .md or .json. Repeatable.",
        repeatable=True,
        variants={
            key: {"help": "Write the CSV here, not to stdout.", "repeatable": False}
            for key in _LISTING
        },
    )


def with_flags(
    command: str, function: Callable[..., None], words: Collection[str] | None
) -> Callable[..., None]:
    """`function(given, own, *arguments)`, under the signature that Typer reads flags from."""
    ours = OwnFlags.for_command(command)
    arguments = list(signature(function).parameters.values())[2:]

    def run(context: typer.Context, **values: Any) -> None:
        own = OwnFlags(context.meta["typed"], **{name: values.pop(name) for name in ours})
        positional = [values.pop(argument.name) for argument in arguments]
        given = {name: one for name, one in values.items() if one is not None and one is not False}
        function(given, own, *positional)

    declared = sorted((ours | _typed(_library_options(command), words)).items(), key=_place)
    context = Parameter("context", Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)
    parameters = [context, *arguments, *(_flag(name, each) for name, each in declared)]
    vars(run)["__signature__"] = Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def examples(*lines: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the end of its `--help`."""

    def attach(function: Callable[..., None]) -> Callable[..., None]:
        vars(function)["epilog"] = "[bold]Examples[/bold]\n\n" + escape("\n".join(lines))
        return function

    return attach


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=escape(text), show_default=False)


def _library_options(command: str) -> dict[str, Option]:
    from assay.options.evaluation import Options

    if command in _WORKFLOW:
        from assay.options import workflow

        return workflow.options_of(command)
    shared = Options.for_command(command)
    if not command.startswith("knn"):
        return shared
    from assay.options.knn import options_of

    # Those that k-NN shares come last, in the order that they have on every other command.
    return {name: each for name, each in options_of(command).items() if name not in shared} | shared


def _typed(offered: dict[str, Option], words: Collection[str] | None) -> dict[str, Option]:
    """Each flag takes time to make. Help, a TOML file and a slip in a name need them all."""
    typed = {word.partition("=")[0] for word in words or () if word.startswith("-")}
    known = {*map(flag_of, offered), "--json", "--steps", "--output", "-o"}
    if words is None or not typed <= known:
        return offered
    return {name: each for name, each in offered.items() if flag_of(name) in typed}


def _place(declared: tuple[str, Option]) -> tuple[int, bool]:
    name, each = declared
    return _PANELS.index(each.panel if each.panel in _PANELS else ""), name == "config"


def _flag(name: str, declared: Option) -> Parameter:
    kind: Any = declared.check.kind if declared.check else str
    spellings, callback = [flag_of(name)], None
    if len(name) == 1:
        spellings = list(dict.fromkeys([*spellings, f"--{name}", f"-{name}"]))
    elif name == "output":
        spellings.append("-o")
        callback = check_reports if declared.repeatable else None
    flag = typer.Option(
        False if kind is bool else None,
        *spellings,
        metavar=declared.metavar,
        help=escape(declared.help),
        rich_help_panel=declared.panel,
        show_default=False,
        callback=load_config if name == "config" else callback,
        is_eager=name == "config",
    )
    annotation = list[kind] if declared.repeatable else kind
    return Parameter(name, Parameter.KEYWORD_ONLY, default=flag, annotation=annotation)
