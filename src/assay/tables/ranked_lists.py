"""All that the metrics need of a ranked list: where each relevant item stands in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from assay.base.arrays import Floats, Hashes, Ints


@dataclass(frozen=True, eq=False)
class RankedLists:
    """One model's lists for some queries."""

    # For each query: the length of its list, and how many items are relevant, retrieved or not.
    results: Ints
    relevant: Ints
    # For each relevant item, query after query and the most relevant first. A rank of 0 is of
    # one that was not retrieved.
    gains: Floats
    ranks: Ints
    # With ties in score broken the other way.
    other_ranks: Ints
    # None where the items have no ids.
    items: Hashes | None

    def __len__(self) -> int:
        return len(self.results)

    @cached_property
    def owners(self) -> Ints:
        """The query of each relevant item."""
        return np.repeat(np.arange(len(self)), self.relevant)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.relevant) - self.relevant

    def take(self, index: Ints) -> RankedLists:
        sizes = self.relevant[index]
        within = np.repeat(self.starts[index] - (np.cumsum(sizes) - sizes), sizes)
        within += np.arange(len(within))
        return RankedLists(
            self.results[index],
            sizes,
            self.gains[within],
            self.ranks[within],
            self.other_ranks[within],
            None if self.items is None else self.items[within],
        )

    @classmethod
    def joined(cls, parts: Sequence[RankedLists]) -> RankedLists:
        items = [part.items for part in parts if part.items is not None]
        return cls(
            np.concatenate([part.results for part in parts]),
            np.concatenate([part.relevant for part in parts]),
            np.concatenate([part.gains for part in parts]),
            np.concatenate([part.ranks for part in parts]),
            np.concatenate([part.other_ranks for part in parts]),
            np.concatenate(items) if len(items) == len(parts) else None,
        )
