"""k-NN as its rules are written, in exact fractions, for whole-number rows."""

from collections import Counter
from fractions import Fraction

LOOKAHEAD = 10


def manhattan(a, b):
    return sum(abs(int(x) - int(y)) for x, y in zip(a, b, strict=True))


def weights(distances, k, vote, ties):
    last = sorted(distances)[k - 1]
    room, tied = k - sum(d < last for d in distances), distances.count(last)
    parts = []
    for at, d in enumerate(distances):
        if d != last:
            parts.append(Fraction(d < last))
        elif ties == "share":
            parts.append(Fraction(room, tied))
        else:
            parts.append(Fraction(distances[:at].count(last) < room))
    if vote == "distance":
        pairs = zip(parts, distances, strict=True)
        parts = [part * (d == 0) if 0 in distances else part / d for part, d in pairs]
    return [part / sum(parts) for part in parts]


def mean(X, y, query, k, vote, ties):
    parts = weights([manhattan(row, query) for row in X], k, vote, ties)
    return float(sum(part * int(target) for part, target in zip(parts, y, strict=True)))


def elect(X, y, query, k, vote, ties, sizes=None, balance=False):
    """The winner, and each class's share."""
    distances, sizes = [manhattan(row, query) for row in X], sizes or Counter(y)
    totals = dict.fromkeys(sorted(sizes), Fraction(0))
    for part, label in zip(weights(distances, k, vote, ties), y, strict=True):
        totals[label] += part / sizes[label] if balance else part
    leaders = [label for label, total in totals.items() if total == max(totals.values())]
    if ties == "share":
        for level in sorted(set(sorted(distances)[: k + LOOKAHEAD])):
            there = Counter(label for label, d in zip(y, distances, strict=True) if d == level)
            leaders = [one for one in leaders if there[one] == max(there[l2] for l2 in leaders)]
        leaders = [one for one in leaders if sizes[one] == max(sizes[l2] for l2 in leaders)]
    return leaders[0], [float(total / sum(totals.values())) for total in totals.values()]
