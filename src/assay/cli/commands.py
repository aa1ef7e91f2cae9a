"""The `assay` app: its commands and their help."""

from collections.abc import Collection
from typing import Annotated

import typer

from assay.base.version import __version__
from assay.cli import evaluation, knn, workflow
from assay.cli.flags import examples, with_flags
from assay.cli.parsing import Command, Group


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"assay {__version__}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", metavar="", help="Print the version.", callback=_print_version, is_eager=True
)


@examples(
    "assay report predictions.csv --require 'recall>=0.95' -o report.html",
    "assay counts --tp 80 --fn 10 --fp 5 --tn 105 --steps",
    "assay knn fit train.csv --target species --test test.csv",
)
def _assay(version: Annotated[bool, _VERSION] = False) -> None:
    """Is this model good enough to use? Metrics with honest intervals, a verdict, and exact k-NN.

    Exit status: 0 done and every requirement passed, 1 a requirement failed,
    2 bad input or usage, 3 a requirement is unproven.
    """


def build_app(words: Collection[str] | None = None) -> typer.Typer:
    """Given the words of a command line, only the commands that they name get their flags."""
    app = typer.Typer(
        cls=Group,
        callback=_assay,
        epilog=vars(_assay)["epilog"],
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode="rich",
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    knn_app = typer.Typer(
        cls=Group,
        help="Nearest neighbours on a raw table: fit, predict, explain and audit.",
        no_args_is_help=True,
    )
    app.add_typer(knn_app, name="knn")
    modules = ((app, "", evaluation), (app, "", workflow), (knn_app, "knn ", knn))
    for group, prefix, module in modules:
        for function in module.COMMANDS:
            name, epilog = function.__name__, vars(function)["epilog"]
            register = group.command(name, cls=Command, help=function.__doc__, epilog=epilog)
            may_run = words is None or name in words
            register(with_flags(prefix + name, function, words) if may_run else lambda: None)
    return app
