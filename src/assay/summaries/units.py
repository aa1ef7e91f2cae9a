"""Independent units (clusters, or else rows), and folding many of them into buckets.

A unit is known by a hash of its cluster or its position, never of its values, so buckets are
random groups of whole units and are independent just as the units are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from assay.base.arrays import Hashes, Ints
from assay.summaries.grouping import distinct_codes

UNFOLDED = 64
MOST_UNITS = 4096
BUCKET_BITS = 11


def mix(numbers: Ints | Hashes, salt: int = 0) -> Hashes:
    """SplitMix64: a one-to-one scramble. Saved summaries depend on it staying the same."""
    mixed = numbers.astype(np.uint64) + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


@dataclass(frozen=True, eq=False)
class Units:
    """Distinct keys, of which the low `bits` are kept."""

    keys: Hashes
    bits: int = UNFOLDED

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
