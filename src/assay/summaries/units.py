"""Independent units (clusters, or else rows), and folding many of them into buckets.

A unit is known by a hash of its cluster or its position, never of its values, so buckets are
random groups of whole units and are independent just as the units are.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from assay.base.arrays import Hashes, Ints
from assay.summaries.grouping import distinct_codes

UNFOLDED = 64
MOST_UNITS = 4096
BUCKET_BITS = 11
# These give the number of clusters within about 6%.
_LEAST = 256


@dataclass(frozen=True, eq=False)
class Units:
    """Distinct keys, of which the low `bits` are kept."""

    keys: Hashes
    bits: int = UNFOLDED
    # Of clusters that are folded: their least hashes, which show how many there are.
    least: Hashes | None = None

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def folded(self) -> bool:
        return self.bits < UNFOLDED

    @classmethod
    def of(cls, hashes: Hashes, bits: int = UNFOLDED) -> tuple[Units, Ints]:
        """The units that these hashes fall in, and the index of each hash's unit."""
        if bits == UNFOLDED:
            keys, index = np.unique(hashes, return_inverse=True)
            return cls(keys), index
        buckets, place = distinct_codes((hashes & np.uint64(2**bits - 1)).view(np.int64), 2**bits)
        return cls(buckets.astype(np.uint64), bits), place

    def index(self, hashes: Hashes) -> Ints:
        """Of the cluster, or the bucket of clusters, that each of these hashes is in."""
        return np.searchsorted(self.keys, hashes & np.uint64(2**self.bits - 1))

    @property
    def witnesses(self) -> Hashes:
        """The whole hashes that are known."""
        return self.keys if self.least is None else self.least

    def counting(self, hashes: Hashes) -> Units:
        """Able, though folded, to estimate how many distinct ones these hashes hold."""
        if not self.folded:
            return self
        rising = np.sort(hashes)
        distinct = np.append(rising[:1], rising[1:][rising[1:] != rising[:-1]])
        return replace(self, least=distinct[:_LEAST].copy())

    def estimated_count(self) -> float:
        if self.least is None or len(self.least) < _LEAST:
            return len(self.witnesses)
        return (_LEAST - 1) * 2.0**64 / float(self.least[-1])
