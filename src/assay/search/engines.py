"""What an engine does, and which one suits the data."""

from typing import Protocol

from assay.base.arrays import Floats
from assay.search.rows import Array, Distance
from assay.search.scan import Scan


class Engine(Protocol):
    """An engine decides which rows get measured, and nothing else."""

    batch: int
    """The most queries for one call of `search`, which Ctrl-C cannot interrupt."""

    def arrange(self, queries: Array) -> Array | None:
        """An order of the queries that puts similar ones together, if that helps."""

    def search(self, queries: Floats, distances: Floats, rows: Array) -> None:
        """Fill each query's empty list of nearest rows (see `assay.search.nearest`)."""


def build(name: str, rows: Array, distance: Distance, threads: int | None) -> tuple[str, Engine]:
    """The engine to use, and its name. The caller keeps `rows` and `distance` alive."""
    return "scan", Scan(rows, distance, threads)
