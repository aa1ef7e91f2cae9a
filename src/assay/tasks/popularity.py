"""The lists that need no model: the items that are relevant to the most other queries."""

from dataclasses import replace

import numpy as np

from assay.tables import RankedLists


def most_popular(lists: RankedLists) -> RankedLists:
    """As long as the longest of these. A query's own relevant items do not vote for it.

    Items that are equally popular come in the order of their hashes.
    """
    assert lists.items is not None
    distinct, item, votes = np.unique(lists.items, return_inverse=True, return_counts=True)
    size, owners = len(distinct), lists.owners
    depth, most = int(lists.results.max(initial=0)), int(votes.max(initial=0))
    # The lower its key, the earlier an item comes. One vote less adds `size` to it.
    keys = (most - votes) * size + np.arange(size)
    rising = np.sort(keys)
    place = np.empty(size, np.int64)
    place[rising % max(size, 1)] = np.arange(size)
    # Only the query's own items can make room, so most are out of reach whatever those do.
    near = np.flatnonzero(place[item] - lists.relevant[owners] < depth)
    own = keys[item[near]]
    levels, level = np.unique(np.append(own, own + size), return_inverse=True)
    with_vote, without = (owners[near] * len(levels) + each for each in np.split(level, 2))
    # Of the query's own items, those that were counted as ahead, and those that truly are.
    counted, truly = (np.searchsorted(np.sort(each), without) for each in (with_vote, without))
    ranks = np.zeros(len(item), np.int64)
    ranks[near] = np.searchsorted(rising, own + size) - counted + truly + 1
    ranks[(ranks > depth) | (votes[item] < 2)] = 0
    return replace(lists, ranks=ranks, other_ranks=ranks)
