"""What an engine does, and which one suits the data."""

from typing import Protocol, runtime_checkable

from assay.base.arrays import Array, Bools, Floats
from assay.search.rows import Distance, is_large_map

_WIDEST = 1 << 17  # Columns. The screen's margins for rounding hold up to here.
_LARGEST = 1e290  # Beyond this, sums of the rows' differences may overflow.
_FEW_ROWS = 1000  # A scan of these takes less time than loading a cleverer engine.
_FEW_COLUMNS = 4


class Engine(Protocol):
    """An engine decides which rows get measured, and nothing else."""

    batch: int
    """The most queries for one call of `search`, which Ctrl-C cannot interrupt."""

    def locality(self, queries: Array) -> Array:
        """A number for each query, which is close for queries that will read the same rows."""

    def search(self, queries: Floats, distances: Floats, rows: Array, among: Bools | None) -> None:
        """Fill each query's empty list of nearest rows (see `assay.search.nearest`)."""


@runtime_checkable
class Mutual(Protocol):
    """An engine that can use one comparison of two rows for both of them."""

    def mutual_search(self, rows: Array, k: int, threads: int) -> tuple[Floats, Array] | None:
        """The k nearest rows to each row, itself included; or None if that would save nothing."""


def engine_name(wanted: str, rows: Array, distance: Distance, size: float) -> str:
    """The engine to use. `size` bounds the size of the rows' values."""
    too_large = _coordinate_size(distance, size) > _LARGEST or rows.shape[1] > _WIDEST
    if distance.name == "hamming" or too_large:
        return "scan"
    return _suited(rows, distance) if wanted == "auto" else wanted


def build(name: str, rows: Array, distance: Distance, size: float, threads: int | None) -> Engine:
    """This loads Numba. The caller keeps `rows` and `distance` alive."""
    from assay.search.scan import Scan
    from assay.search.screen import Screen
    from assay.search.tree import Tree

    if name == "scan":
        return Scan(rows, distance)
    if name == "tree":
        return Tree(rows, distance, threads)
    return Screen(rows, distance, _coordinate_size(distance, size), threads)


def _coordinate_size(distance: Distance, size: float) -> float:
    if distance.of_products:
        return 1.0
    return size if distance.mismatch is None else max(size, distance.mismatch.max())


def _suited(rows: Array, distance: Distance) -> str:
    count, columns = rows.shape
    if count <= _FEW_ROWS:
        return "scan"
    screens_well = distance.p <= 4
    if columns <= (_FEW_COLUMNS if screens_well else 16) and not is_large_map(rows):
        return "tree"
    return "screen" if screens_well else "scan"
