"""Which queries were read, so that none is judged in two pieces."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from assay.base.arrays import Hashes
from assay.base.errors import InputError
from assay.base.findings import Finding
from assay.base.messages import Message
from assay.base.numbers import counted


@dataclass(frozen=True, eq=False)
class QueryLog:
    # Of their ids, in rising order.
    hashes: Hashes
    # The queries that the truth does not speak of, and the rows whose blank was given a meaning.
    unjudged: int = 0
    blanks: int = 0

    def joined(self, other: QueryLog) -> QueryLog:
        places = np.searchsorted(self.hashes, other.hashes)
        known = self.hashes[np.minimum(places, len(self.hashes) - 1)]
        if again := int(np.count_nonzero(known == other.hashes)):
            raise InputError(
                f"{counted(again, 'query')} of these rows also came with the earlier ones, and a "
                "query cannot be judged in pieces. Give all of its results and relevant items in "
                + Message(
                    "one batch, and each batch only its own queries' part of {--truth-file}; or "
                    "evaluate the files together, as a glob. If it was asked anew, give it a new "
                    "id, and tie the two with {--cluster}."
                )
            )
        hashes = np.insert(self.hashes, places, other.hashes)
        return QueryLog(hashes, self.unjudged + other.unjudged, self.blanks + other.blanks)

    def findings(self) -> Iterator[Finding]:
        if self.unjudged:
            yield Finding(
                "queries-unjudged",
                f"Left out {self.unjudged:,} of {counted(len(self.hashes), 'query')}, for having "
                "no row in the truth file. To count one as 0, give it a row of relevance 0 there.",
                about="rows",
                caution="It holds only for queries like those in the truth file.",
            )
        if self.blanks:
            yield Finding(
                "blanks-in-ranking",
                f"In {counted(self.blanks, 'cell')}, a relevant item's blank score was taken for "
                "not retrieved, or a result's blank relevance for not relevant.",
                "note",
                about="rows",
            )
