"""The `assay` command: parse, call, print."""

from assay.cli.entry import main, run

__all__ = ["main", "run"]
