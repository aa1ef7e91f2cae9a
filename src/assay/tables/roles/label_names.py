"""The labels that columns are named after: 'cat' and 'dog' in 'pred_cat' and 'pred_dog'."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from assay.base.labels import Label
from assay.base.text import shared_start
from assay.tables.cells.labels import cell_label
from assay.tables.names import LONGEST_NAME, WORD_BREAK, name_words

# Where a name has words of several, the first role is meant: 'pred_label_score' is a score.
_ROLE_WORDS = {
    "logits": {"logit", "logits"},
    "score": {"score", "scores", "p", "prob", "probs", "proba", "probability", "probabilities"}
    | {"confidence", "conf"},
    "pred": {"pred", "preds", "predict", "predicted", "prediction", "predictions", "hat", "yhat"},
    "truth": {"true", "truth", "actual", "gold", "gt", "observed", "expected", "reference", "y"}
    | {"label", "labels", "target", "targets", "is", "has"},
}
_ANY_ROLE = set().union(*_ROLE_WORDS.values())


def role_in(text: str) -> str | None:
    words = set(name_words(text))
    return next((role for role, own in _ROLE_WORDS.items() if words & own), None)


def families(columns: Sequence[str]) -> dict[str, dict[str, str]]:
    """By role, the most columns that have the same words of it around a label, and those labels.

    >>> families(["id", "cat_true", "dog_true", "P(cat)", "P(dog)"])["score"]
    {'P(cat)': 'cat', 'P(dog)': 'dog'}
    """
    groups: dict[tuple[str, str], dict[str, str]] = {}
    for name in columns:
        for start, stop in _middles(name):
            groups.setdefault((name[:start], name[stop:]), {})[name] = name[start:stop]
    ranked = sorted(groups.items(), key=lambda item: (len(item[1]), len("".join(item[0]))))
    found = {role_in(" ".join(around)): group for around, group in ranked if len(group) > 1}
    return {role: group for role, group in found.items() if role}


def readings(columns: Sequence[str]) -> list[tuple[Label, ...]]:
    """The labels that these columns may stand for, the likeliest first."""
    whole = [list(group.values()) for group in families(columns).values()]
    texts = [*(each for each in whole if len(each) == len(columns)), columns, _bare(columns)]
    found = (as_labels(each) for each in texts)
    return list(dict.fromkeys(each for each in found if len(set(each)) == len(columns)))


def as_labels(texts: Sequence[str]) -> tuple[Label, ...]:
    return tuple(text if (label := cell_label(text)) is None else label for text in texts)


def matching(pattern: str, columns: Sequence[str]) -> dict[str, str]:
    """The columns that fit a pattern with one *, and what it stands for in each."""
    before, star, after = map(re.escape, pattern.partition("*"))
    found = (re.fullmatch(f"{before}(.+){after}", name) for name in columns if star)
    return {each[0]: each[1] for each in found if each}


def _middles(name: str) -> Iterator[tuple[int, int]]:
    if len(name) > LONGEST_NAME:
        return
    cuts = [(0, 0), *(each.span() for each in re.finditer(WORD_BREAK, name)), (len(name),) * 2]
    starts = [end for start, end in cuts if set(name_words(name[:start])) <= _ANY_ROLE]
    stops = [start for start, end in cuts if set(name_words(name[end:])) <= _ANY_ROLE]
    yield from ((start, stop) for start in starts for stop in stops if start < stop)


def _bare(columns: Sequence[str]) -> list[str]:
    """Without whatever whole words they all begin and end with."""
    before = re.sub(r"[^\W_]+$", "", "".join(shared_start(columns)))
    after = re.sub(r"[^\W_]+$", "", "".join(shared_start(name[::-1] for name in columns)))
    return [name[len(before) : len(name) - len(after)] or name for name in columns]
