"""A table's rows in blocks of whole queries, each of which is worked on within the cache."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from assay.base.arrays import Ints
from assay.base.threads import run_on_threads

BLOCK_ROWS = 2**16


@dataclass(frozen=True, eq=False)
class QueryBlocks:
    """One block holds all the rows, unless those of each query stand together."""

    rows: list[slice]
    # For each query: its block, and its number of rows.
    of_query: Ints
    sizes: Ints

    @classmethod
    def of(cls, queries: Ints, count: int) -> QueryBlocks:
        opens = queries[1:] != queries[:-1]
        of_query, sizes = np.zeros((2, count), np.int64)
        if len(queries) > BLOCK_ROWS and np.count_nonzero(opens) < count:
            starts = np.append(0, np.flatnonzero(opens) + 1)
            sizes[queries[starts]] = np.diff(starts, append=len(queries))
            if sizes.sum() == len(queries):
                first = np.diff(starts // BLOCK_ROWS, prepend=-1) > 0
                of_query[queries[starts]] = np.cumsum(first) - 1
                edges = pairwise([*starts[first].tolist(), len(queries)])
                return cls([slice(*each) for each in edges], of_query, sizes)
        return cls([slice(0, len(queries))], of_query, np.bincount(queries, minlength=count))

    def answers(self, work: Callable[[slice, Ints], Ints], asking: Ints) -> Ints:
        """For a few things, each of a query in `asking`: what its block says of it.

        `work` takes a block's rows and the places of its own things, and answers on its last axis.
        """
        blocks = self.of_query[asking]
        order = np.argsort(blocks, kind="stable")
        shares = np.split(order, np.searchsorted(blocks[order], np.arange(1, len(self.rows))))
        found = run_on_threads(lambda each: work(*each), zip(self.rows, shares, strict=True))
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return np.concatenate(found, axis=-1).take(places, axis=-1)
