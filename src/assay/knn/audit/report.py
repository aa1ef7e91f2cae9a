"""What looks wrong in the training rows: labels, duplicates, leaks and outliers."""

from collections.abc import Iterator

import numpy as np

from assay.base.findings import Conclusion, Finding
from assay.base.messages import Mention, Message
from assay.base.numbers import counted, plain
from assay.base.text import listing
from assay.knn.audit.copies import CopyFinder
from assay.knn.audit.leakage import find_leaks
from assay.knn.audit.outliers import Outliers
from assay.knn.audit.suspects import find_doubts
from assay.knn.encoding.hashing import first_duplicates
from assay.knn.encoding.new_rows import QueryReader
from assay.knn.results import Audit, Duplicates, Suspect
from assay.knn.voting.predictor import Predictor
from assay.results.records import Origin

# The rows' own values are given for this many suspects, which is more than a page shows.
_ILLUSTRATED = 100
_CLEAN = Mention("KNN(clean=True)", "assay knn fit --clean")


def audit(
    model: Predictor,
    outliers: Outliers,
    test: QueryReader | None,
    image: tuple[int, int] | None,
    origin: Origin,
    within: float | None,
) -> Audit:
    leaks, test_rows = ((), None) if test is None else find_leaks(model, test, within)
    schema, suspects = model.schema, tuple(_suspects(model))
    duplicates, remote = _duplicates(model, within), outliers.listed()
    conflicts = sum(group.conflicting for group in duplicates)
    found = [
        (len(leaks), "test row", "also in the training rows", "Take the leaked rows out of the "
         "test set, or its score will flatter."),
        (len(suspects), "doubtful label", "", Message("Check the suspects against their "
         "source, from the top. `{clean}` leaves them out.", clean=_CLEAN)),
        (len(duplicates), "group", f"of duplicates ({conflicts:,} with conflicting labels)"
         if schema.task else "of duplicates", "Check whether the duplicates are one case entered "
         "twice."),
        (len(remote), "outlier", "", "Check the outliers for slips of entry or of units."),
    ]  # fmt: skip
    faults = [f"{counted(count, noun)} {rest}".strip() for count, noun, rest, _ in found if count]
    reason = f"Each of the {len(model.rows):,} training rows was compared with its nearest rows."
    if test_rows is None:
        reason += Message(" Give {--test} to look for leaks too.")
    caveat = (
        "A suspect is a row that its neighbours contradict. Where the columns do not decide "
        f"{schema.target!r}, some of those are simply unusual and rightly labelled."
    )
    return Audit(
        conclusion=Conclusion(
            f"Found {', '.join(faults)}." if faults else "Nothing looks wrong.",
            reason,
            next((step for count, *_, step in found if count), "Use the rows as they are."),
        ),
        origin=origin,
        findings=(Finding("suspects-are-leads", caveat, "note"),) if suspects else (),
        target=schema.target,
        task=schema.task,
        rows=len(model.rows),
        test_rows=test_rows,
        test_source=None if test is None else test.source.file_name,
        columns=schema.names,
        suspects=suspects,
        duplicates=duplicates,
        leaks=leaks,
        outliers=remote,
        image=image,
    )


def _duplicates(model: Predictor, within: float | None) -> tuple[Duplicates, ...]:
    """Groups of rows that are copies of each other: the conflicting first, then the largest."""
    schema, rows = model.schema, model.rows
    first, truth = CopyFinder(model, model.by_row.rows, within).groups(), rows.truth
    equal = first_duplicates(rows.values, np.flatnonzero(schema.used)) == first
    repeated = np.flatnonzero(np.bincount(first)[first] > 1)
    repeated = repeated[np.argsort(first[repeated], kind="stable")]
    groups = []
    for members in np.split(repeated, np.flatnonzero(np.diff(first[repeated])) + 1):
        if len(members):
            labels = tuple(map(schema.label, np.unique(truth[members]))) if schema.task else ()
            numbers = tuple(rows.numbers[members].tolist())
            groups.append(Duplicates(numbers, labels, len(labels) > 1, bool(equal[members].all())))
    return tuple(sorted(groups, key=lambda group: (not group.conflicting, -len(group.rows))))


def _suspects(model: Predictor) -> Iterator[Suspect]:
    doubts, schema, rows = find_doubts(model), model.schema, model.by_row.rows
    doubted, truth, k = rows.take(doubts.indexes), rows.truth, doubts.k
    distances, nearest = model.by_row.nearest(doubted.values, k, doubted.units)
    for rank, index in enumerate(doubts.indexes.tolist()):
        own, *evidence = (
            model.neighbor(other, distance, 1 / k, with_values=rank < _ILLUSTRATED)
            for other, distance in zip([index, *nearest[rank]], [0, *distances[rank]], strict=True)
        )
        label, suggested = schema.label(truth[index]), schema.label(doubts.suggested[rank])
        if schema.has_classes:
            agreeing = sum(near.label == suggested for near in evidence)
            reason = f"{agreeing} of its {k} nearest rows are {listing([suggested])}"
        else:
            low, high = truth[nearest[rank]].min(), truth[nearest[rank]].max()
            reason = f"its {k} nearest rows run from {plain(low, 4)} to {plain(high, 4)}"
        score = float(doubts.scores[rank])
        yield Suspect(own.row, own.id, label, suggested, score, reason, tuple(evidence), own.values)
