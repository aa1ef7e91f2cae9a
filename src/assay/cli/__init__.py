"""The `assay` command: parse, call, print."""

from assay.cli.running import main

__all__ = ["main"]
