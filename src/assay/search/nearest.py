"""The k nearest rows seen so far, ordered by (distance, row number).

Slot 0 always holds the worst of them. A short list is kept in order, a long one as a heap.
Empty slots hold the search radius and NO_ROW, so that rows at the radius itself get in.
"""

from typing import Any

from assay.search.decorators import inlined, outlined

_LONGEST_ORDERED = 32


@inlined
def _before(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@inlined
def offer(distances: Any, rows: Any, k: int, distance: float, row: int) -> bool:
    """Let the row replace the worst one if it is nearer, and say whether it did."""
    if not _before(distance, row, distances[0], rows[0]):
        return False
    if k > _LONGEST_ORDERED:
        _sink(distances, rows, k, distance, row)
        return True
    slot = 1
    while slot < k and _before(distance, row, distances[slot], rows[slot]):
        distances[slot - 1], rows[slot - 1] = distances[slot], rows[slot]
        slot += 1
    distances[slot - 1], rows[slot - 1] = distance, row
    return True


@outlined
def _sink(distances: Any, rows: Any, size: int, distance: float, row: int) -> None:
    slot, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += _before(distances[child], rows[child], distances[child + 1], rows[child + 1])
        if not _before(distance, row, distances[child], rows[child]):
            break
        distances[slot], rows[slot] = distances[child], rows[child]
        slot, child = child, 2 * child + 1
    distances[slot], rows[slot] = distance, row


@outlined
def finish(distances: Any, rows: Any, k: int) -> None:
    """Put the nearest first."""
    if k > _LONGEST_ORDERED:
        for last in range(k - 1, 0, -1):
            distance, row = distances[last], rows[last]
            distances[last], rows[last] = distances[0], rows[0]
            _sink(distances, rows, last, distance, row)
        return
    for low in range(k // 2):
        high = k - 1 - low
        distances[low], distances[high] = distances[high], distances[low]
        rows[low], rows[high] = rows[high], rows[low]
