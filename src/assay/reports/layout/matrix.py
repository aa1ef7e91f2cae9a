"""Counts of actual against predicted classes, as a block."""

from collections.abc import Sequence

import numpy as np

from assay.base.arrays import Floats
from assay.base.numbers import count
from assay.base.text import label_text
from assay.reports import blocks
from assay.reports.blocks import Matrix, MatrixCell
from assay.results.evaluation import Evaluation, is_exercise

# More classes than this are drawn as a picture.
MOST_IN_MATRIX = 12


def own_matrix(result: Evaluation) -> Matrix | None:
    if result.cells is None or result.cells.classes > MOST_IN_MATRIX:
        return None
    labels = [label_text(label) for label in result.labels]
    return matrix_of(result.cells.dense().astype(np.float64), labels, result.positive is not None)


def exercise_matrix(result: Evaluation) -> Matrix | None:
    """The arithmetic of an exercise starts from its matrix."""
    return own_matrix(result) if is_exercise(result) else None


def matrix_of(counts: Floats, labels: Sequence[str], named: bool) -> Matrix:
    names = iter(blocks.CELL_NAMES.items() if named else ())
    cells = [
        [
            MatrixCell(count(value), actual == predicted, share, *next(names, ("", "")))
            for predicted, (value, share) in enumerate(zip(row, row_shares(row), strict=True))
        ]
        for actual, row in enumerate(counts)
    ]
    return Matrix(labels, cells)


def row_shares(counts: Floats) -> list[float]:
    """Each count as a share of its row, to set the depth of a colour."""
    total = counts.sum(axis=0)
    shares: list[float] = (counts / np.where(total > 0, total, 1)).tolist()
    return shares
