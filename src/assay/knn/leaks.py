"""Rows that a model had seen before it was judged on them."""

from __future__ import annotations

from collections.abc import Iterator
from math import sqrt

import numpy as np

from assay.base.arrays import Array, Bools, Ints
from assay.base.findings import Finding
from assay.base.messages import Mention, Message
from assay.base.numbers import counted
from assay.evaluation.rejudging import LeakedRows
from assay.knn.audit.copies import Copies, CopyFinder
from assay.knn.encoding.hashing import first_duplicates
from assay.knn.encoding.rows import Schema, TrainingRows
from assay.knn.entities import Entity
from assay.knn.voting.predictor import Predictor
from assay.tables import ID, Chunk, Tie, stable_hashes

_NOTABLE_REPEATS = 0.05


def rows_in_training(model: Predictor, copies: Copies) -> Iterator[LeakedRows]:
    """`copies` are those among the test rows."""
    if not (leaked := copies.found).any():
        return
    message = Message(
        "{count:,} of the {rows:,} test rows have {same} values as a training row. If they are "
        "the same cases, the result is flattered: test on rows that were not trained on. "
        "`{audit}` lists them.",
        count=int(leaked.sum()),
        rows=len(leaked),
        same=_same(copies),
        audit=Mention("KNN.audit(test)", "assay knn audit --test"),
    )
    doubt = "it does not hold without the test rows that are also training rows"
    finding = Finding("test-rows-in-training", message, about="rows", doubt=doubt)
    rows, matches = model.rows, copies.originals
    # Chance does not deal each training row out exactly once.
    itself = len(matches) == len(rows) and np.array_equal(
        np.sort(matches), np.sort(first_duplicates(rows.values, np.flatnonzero(model.schema.used)))
    )
    chance = not itself and _by_chance(model.schema, rows, leaked)
    yield LeakedRows(finding, np.flatnonzero(leaked & (not chance)) + 1)


def _same(copies: Copies) -> str:
    return "the same" if copies.exact[copies.found].all() else "the same or nearly the same"


def shared_clusters(model: Predictor, test: Chunk, name: str) -> Iterator[LeakedRows]:
    keys = test.keys(name)
    clusters = stable_hashes(keys.drop_nulls()).view(np.int64)
    shared = np.isin(clusters, model.rows.units)
    return _shared(name, clusters[shared], test.row_numbers[keys.is_not_null().to_numpy()][shared])


def shared_entities(entity: Entity, test: Chunk, name: str) -> Iterator[LeakedRows]:
    keys = Tie(name, ID, test.frame[name]).numbers
    shared = np.isin(keys, entity.keys)
    return _shared(name, keys[shared], test.row_numbers[shared])


def _shared(name: str, keys: Array, rows: Ints) -> Iterator[LeakedRows]:
    if len(rows):
        message = (
            f"The test rows share {counted(len(np.unique(keys)), 'value')} of {name!r} "
            "with the training rows, so the result is flattered as a guide to new ones. Split the "
            f"rows by {name!r}."
        )
        doubt = f"it does not hold without the test rows whose {name!r} was trained on"
        finding = Finding("test-clusters-in-training", message, about="rows", doubt=doubt)
        yield LeakedRows(finding, rows)


def repeated_rows(
    model: Predictor, rows: TrainingRows, held_out: TrainingRows, judged: bool
) -> Iterator[LeakedRows]:
    """A row that is held out is predicted from its copy, unless a cluster takes both out."""
    places = np.searchsorted(rows.numbers, held_out.numbers)
    copies = CopyFinder(model, rows).among_themselves(places)
    count = int(copies.found.sum())
    # Each of a pair is the other's copy.
    if count > (0 if judged else 2 * max(1, _NOTABLE_REPEATS * len(held_out))):
        message = Message(
            "{count:,} of the {rows:,} held-out rows have {same} values as another training row. "
            "If they are the same cases, the result is flattered: remove them, or tie them "
            "together with {--cluster}.",
            count=count,
            rows=len(held_out),
            same=_same(copies),
        )
        doubt = "it does not hold without the rows that were predicted from their own copies"
        finding = Finding("repeated-rows", message, "note", about="rows", doubt=doubt)
        chance = _by_chance(model.schema, rows, copies.found)
        yield LeakedRows(finding, held_out.numbers[copies.found & (not chance)])


def _by_chance(schema: Schema, rows: TrainingRows, matched: Bools) -> bool:
    """Whether as many would match among few possible rows, were the columns independent."""
    twins = np.full(len(rows), float(len(rows)))
    for column in np.flatnonzero(schema.used):
        _, place, counts = np.unique(
            rows.values[:, column], return_inverse=True, return_counts=True
        )
        twins *= (counts[place] - 1) / len(rows)
        if twins.sum() < 1:
            return False
    rate = float(-np.expm1(-twins).mean())
    # Twins come in pairs, which doubles the variance.
    return bool(matched.mean() <= rate + 3 * sqrt(2 * rate * (1 - rate) / len(matched)))
