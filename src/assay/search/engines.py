"""What an engine does, and which one suits the data."""

from typing import Protocol

from assay.base.arrays import Array, Floats
from assay.search.codes import WIDEST
from assay.search.rows import Distance, is_large_map
from assay.search.scan import Scan
from assay.search.screen import Screen
from assay.search.tree import Tree

_LARGEST = 1e290  # Beyond this, sums of the rows' differences may overflow.
_FEW_ROWS = 1000  # A scan of these takes less time than loading a cleverer engine.
_FEW_COLUMNS = 4


class Engine(Protocol):
    """An engine decides which rows get measured, and nothing else."""

    batch: int
    """The most queries for one call of `search`, which Ctrl-C cannot interrupt."""

    def locality(self, queries: Array) -> Array:
        """A number for each query, which is close for queries that will read the same rows."""

    def search(self, queries: Floats, distances: Floats, rows: Array, among: int) -> None:
        """Fill each query's empty list of nearest rows (see `assay.search.nearest`).

        `among` is as in `MetricSpace`.
        """


def build(
    name: str, rows: Array, distance: Distance, size: float, threads: int | None
) -> tuple[str, Engine]:
    """The engine to use, and its name. The caller keeps `rows` and `distance` alive.

    `size` bounds the size of the rows' values.
    """
    if name == "auto":
        name = _suited(rows, distance)
    if distance.of_products:
        size = 1.0
    elif distance.mismatch is not None:
        size = max(size, distance.mismatch.max())
    if name == "scan" or distance.name == "hamming" or size > _LARGEST or rows.shape[1] > WIDEST:
        return "scan", Scan(rows, distance)
    if name == "tree":
        return name, Tree(rows, distance, threads)
    return name, Screen(rows, distance, size, threads)


def _suited(rows: Array, distance: Distance) -> str:
    count, columns = rows.shape
    if count <= _FEW_ROWS:
        return "scan"
    screens_well = distance.p <= 4
    if columns <= (_FEW_COLUMNS if screens_well else 16) and not is_large_map(rows):
        return "tree"
    return "screen" if screens_well else "scan"
