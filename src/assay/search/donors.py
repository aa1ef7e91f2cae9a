"""For each blank cell, the nearest rows that have a value in its column.

Two rows are compared on the columns that both have. Their distance is the root of the mean squared
gap in those, which is scikit-learn's `nan_euclidean` but for a constant factor. Which columns count
differs from pair to pair, so no index helps, and every pair is measured.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from assay.base.arrays import Array, Bools, Floats, Ints
from assay.base.threads import run_on_threads
from assay.search.decorators import bare_kernel, inlined
from assay.search.nearest import offer
from assay.search.rows import NO_ROW, round_up
from assay.search.screening import aligned
from assay.search.vectors import at, larger, largest, load, multiply_add, smaller, splat, store

# Rows that are measured at once.
_PANEL = 32
# Queries in a task, for which a panel stays in the cache; and cells of the rows in one.
_BATCH, _BLOCK_CELLS = 256, 1 << 20
_HUGE = 1e300


class Donors(NamedTuple):
    """A line for each wanted cell, row by row, with its donors by distance and then row number.

    Where there are too few, the rest have distance inf and row -1.
    """

    distances: Floats
    rows: Ints


class _Cells(NamedTuple):
    """Those of query i are in the columns from `columns[starts[i]]` to `columns[starts[i + 1]]`."""

    starts: Ints
    columns: Ints

    @classmethod
    def of(cls, chosen: Bools) -> "_Cells":
        starts = np.concatenate([[0], np.cumsum(chosen.sum(axis=1))])
        return cls(starts, np.ascontiguousarray(np.nonzero(chosen)[1]))


def nearest_donors(
    blocks: Iterable[Array],
    queries: Array,
    wanted: Bools,
    k: int,
    widest: Floats | None = None,
    threads: int | None = None,
) -> Donors:
    """`blocks` are the rows, a run at a time, with NaN for a blank as in `queries`.

    A squared gap counts at most as its column's `widest`, which makes a category of a code.
    """
    queries, width = np.array(queries, np.float64, order="C"), queries.shape[1]
    known, cells = _Cells.of(~np.isnan(queries)), _Cells.of(wanted)
    squares = np.full((len(cells.columns), k), np.inf)
    rows, first = np.full(squares.shape, NO_ROW), 0
    caps = np.empty(0) if widest is None else widest
    task = queries, caps, known, cells, squares, rows

    def search(panels: Floats, offset: int, start: int) -> None:
        span = start, min(start + _BATCH, len(queries))
        _search(panels, offset, span, *task, np.empty(2 * _PANEL))

    step = round_up(_BLOCK_CELLS // width + 1, _PANEL)
    for block in blocks:
        for part in np.split(block, range(step, len(block), step)):
            starts = range(0, len(queries), _BATCH)
            run_on_threads(partial(search, _panels(part), first), starts, threads)
            first += len(part)
    order = np.lexsort((rows, squares))
    squares, rows = (np.take_along_axis(each, order, axis=1) for each in (squares, rows))
    return Donors(np.sqrt(squares), np.where(rows == NO_ROW, -1, rows))


def _panels(rows: Array) -> Floats:
    """By panel and column: the rows' values, 0 for a blank, then 1 for each that is no blank."""
    padded = np.full((round_up(len(rows), _PANEL), rows.shape[1]), np.nan)
    padded[: len(rows)] = rows
    values = padded.reshape(-1, _PANEL, rows.shape[1]).swapaxes(1, 2)
    blank = np.isnan(values)
    panels = aligned(2 * values.size, np.float64).reshape(*values.shape[:2], 2 * _PANEL)
    panels[..., :_PANEL], panels[..., _PANEL:] = np.where(blank, 0.0, values), ~blank
    return panels


@bare_kernel
def _search(
    panels: Floats,
    first: int,
    span: tuple[int, int],
    queries: Floats,
    caps: Floats,
    known: _Cells,
    wanted: _Cells,
    squares: Floats,
    rows: Ints,
    room: Floats,
) -> None:
    width, k = queries.shape[1], squares.shape[1]
    for number in range(panels.shape[0]):
        panel = at(panels, number * width * 2 * _PANEL)
        for i in range(span[0], span[1]):
            sums = counts = splat(0.0, _PANEL)
            for place in range(known.starts[i], known.starts[i + 1]):
                j = known.columns[place]
                present = load(panel, (2 * j + 1) * _PANEL, _PANEL)
                # The product is by 0 or 1, so fusing it changes no bit.
                values = load(panel, 2 * j * _PANEL, _PANEL)
                gaps = multiply_add(splat(-queries[i, j], _PANEL), present, values)
                if caps.size:
                    sums += smaller(gaps * gaps, splat(caps[j], _PANEL))
                else:
                    sums += gaps * gaps
                counts += present
            limit = _limit(wanted, squares, i)
            if largest(counts * splat(limit, _PANEL) - sums) < 0:
                continue
            store(room, 0, sums)
            store(room, _PANEL, counts)
            for lane in range(_PANEL):
                count = room[_PANEL + lane]
                if count == 0 or room[lane] > count * limit:
                    continue
                for cell in range(wanted.starts[i], wanted.starts[i + 1]):
                    if panel[(2 * wanted.columns[cell] + 1) * _PANEL + lane]:
                        best, best_rows = at(squares, cell * k), at(rows, cell * k)
                        row = first + number * _PANEL + lane
                        offer(best, best_rows, k, room[lane] / count, row)


@inlined
def _limit(wanted: _Cells, squares: Floats, query: int) -> float:
    """A mean squared gap above this is too far for every cell of the query."""
    limit = 0.0
    for cell in range(wanted.starts[query], wanted.starts[query + 1]):
        limit = larger(limit, squares[cell, 0])
    return float(smaller(limit * (1 + 2.0**-40), _HUGE))
