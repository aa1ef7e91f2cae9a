"""The ranks of a few rows, found without putting every row in its place."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from assay.base.arrays import Bools, Floats, Hashes, Ints
from assay.base.lazy import pl


def ranks_of(
    rows: Ints, queries: Ints, scores: Floats, precedence: Callable[[Ints], Ints]
) -> tuple[Ints, Ints]:
    """Where `rows` stand in their queries' lists, from 1; then with ties broken the other way.

    Of rows with equal scores, that with the least `precedence` is first.

    >>> queries, scores = np.array([0, 0, 0, 1]), np.array([0.2, 0.9, 0.2, 0.1])
    >>> ranks_of(np.array([0, 3]), queries, scores, lambda rows: rows)
    (array([2, 1]), array([3, 1]))
    """
    room = max(int(queries.max(initial=0)).bit_length(), 1)
    keys = _keys(queries, scores, room)
    rising, own = np.sort(keys), keys[rows]
    ahead = np.searchsorted(rising, own)
    ranks = ahead - np.searchsorted(rising, own & ~np.uint64(2 ** (64 - room) - 1)) + 1
    follower = rising[np.minimum(ahead + 1, len(rising) - 1)]
    close = np.flatnonzero((follower == own) & (ahead + 1 < len(rising)))
    if not len(close):
        return ranks, ranks
    # Rows that share a key are tied, or differ only in the bits that the key has no room for.
    rivals = pl.DataFrame({"key": keys}).with_row_index("row")
    rivals = rivals.join(pl.DataFrame({"key": np.unique(own[close])}), on="key", how="semi")
    among = rivals["row"].to_numpy().astype(np.int64)
    order = rivals.with_columns(score=0.0 - scores[among], then=precedence(among))
    among = order.sort("key", "score", "then")["row"].to_numpy()
    new_key = _changes(keys[among])
    new_score = new_key | _changes(scores[among])
    place = np.empty(len(keys), np.int64)
    place[among] = np.arange(len(among))
    at = place[rows[close]]
    start = np.flatnonzero(new_key)[np.cumsum(new_key)[at] - 1]
    edges, tie = np.append(np.flatnonzero(new_score), len(among)), np.cumsum(new_score)[at]
    other_ranks = ranks.copy()
    ranks[close] += at - start
    other_ranks[close] += edges[tie - 1] + edges[tie] - 1 - at - start
    return ranks, other_ranks


def _keys(queries: Ints, scores: Floats, room: int) -> Hashes:
    """Integers that rise by query and then as the score falls, of which they hold the top bits."""
    # Subtracting from 0 also makes -0 into 0.
    bits = (0.0 - scores).view(np.int64)
    flip = bits >> 63
    flip |= np.int64(-(2**63))
    bits ^= flip
    keys = bits.view(np.uint64)
    keys >>= np.uint64(room)
    keys |= np.left_shift(queries, 64 - room, out=flip).view(np.uint64)
    return keys


def _changes(values: Floats | Hashes) -> Bools:
    return np.append(True, values[1:] != values[:-1])
