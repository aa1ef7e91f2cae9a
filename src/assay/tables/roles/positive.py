"""Which of two classes is the positive one."""

import re
from collections.abc import Mapping, Sequence

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables.cells.labels import cell_label, fold, parse_label

_PAIRS: tuple[tuple[Label, Label], ...] = (
    (1, 0),
    (1, -1),
    ("yes", "no"),
    ("y", "n"),
    ("t", "f"),
    ("positive", "negative"),
    ("pos", "neg"),
    ("+", "-"),
    ("present", "absent"),
    ("abnormal", "normal"),
    ("anomaly", "normal"),
    ("malignant", "benign"),
    ("spam", "ham"),
    ("ja", "nein"),
    ("oui", "non"),
    ("sí", "no"),
    ("si", "no"),
    ("wahr", "falsch"),
    ("vrai", "faux"),
)
_NEGATIONS = ("not", "non", "no")
_NUMBERED = re.compile(r"([1-9][0-9]{0,4}):(.+)")


def _plain(label: Label) -> Label:
    return label.casefold() if isinstance(label, str) else label


def unnumbered(labels: Sequence[Label]) -> list[Label]:
    """Without their places, where each is written after its own: '1:no' and '2:yes'."""
    found = [match for label in labels if (match := _NUMBERED.fullmatch(str(label)))]
    places = {int(match[1]) for match in found}
    if len(places) < len(labels) or max(places, default=0) > 2 * len(labels):
        return list(labels)
    bare = [cell_label(match[2]) for match in found]
    return [label if read is None else read for label, read in zip(labels, bare, strict=True)]


def conventional_positive(labels: Sequence[Label]) -> Label | None:
    """The class that custom calls positive, if there is one.

    >>> conventional_positive(["No", "Yes"]), conventional_positive(["fraud", "ok"])
    ('Yes', None)
    """
    bare = unnumbered(labels)
    for label, (one, other) in zip(labels, (bare, bare[::-1]), strict=True):
        negated = fold(other) in (word + fold(one) for word in _NEGATIONS)
        if (_plain(one), _plain(other)) in _PAIRS or negated:
            return label
    return None


def other_class(label: Label) -> Label:
    """A name for the class that was never seen."""
    if isinstance(label, bool):
        return not label
    for pair in _PAIRS:
        if _plain(label) in pair:
            other = pair[1] if _plain(label) == pair[0] else pair[0]
            if not (isinstance(label, str) and isinstance(other, str)) or label.islower():
                return other
            return other.upper() if label.isupper() else other.capitalize()
    return f"not {label}"


def find_class(given: object, labels: Sequence[Label]) -> Label | None:
    """The class that the user means, in the data's spelling; letter case may differ."""
    wanted = parse_label(given)
    if wanted in labels:
        return labels[labels.index(wanted)]
    spellings = zip(labels, unnumbered(labels), strict=True)
    alike = [each for each, bare in spellings if _plain(wanted) in (_plain(each), _plain(bare))]
    return alike[0] if len(alike) == 1 else None


def named_positive(given: object, labels: Sequence[Label]) -> Label:
    found = find_class(given, labels)
    if found is None:
        raise InputError(
            Message.of(
                mention("positive", given, quoted=True),
                f" is not a class. The classes are {listing(labels)}.",
            )
        )
    return found


def positive_class(
    labels: Sequence[Label], counts: Mapping[Label, float], given: object = None
) -> tuple[Label, Message | None]:
    """Of two classes: the one named, else the customary one, else a guess with a note of it."""
    if given is not None:
        return named_positive(given, labels), None
    customary = conventional_positive(labels)
    return rarer_class(labels, counts) if customary is None else (customary, None)


def rarer_class(labels: Sequence[Label], counts: Mapping[Label, float]) -> tuple[Label, Message]:
    rarer = min((label for label in labels if label in counts), key=counts.__getitem__)
    which = "the rarer" if len(set(counts.values())) > 1 else "the first"
    note = Message(
        "Took {which} class, {rarer!r}, as positive; {--positive} changes it.",
        which=which,
        rarer=rarer,
    )
    return rarer, note
