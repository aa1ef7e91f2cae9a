"""What held-out rows say about how far a model's votes can be trusted."""

from dataclasses import replace

import numpy as np

from assay.knn.encoding.hashing import sample_rows
from assay.knn.encoding.rows import TrainingRows
from assay.knn.encoding.space import FeatureSpace
from assay.knn.learning.crossfit import CrossFit
from assay.knn.voting.calibration import VoteCalibration
from assay.knn.voting.conformal import Conformal, Disagreement
from assay.knn.voting.predictor import Predictor

# Enough to hold 90% coverage to about half a point, as memory for their shares allows.
_MOST_ROWS, _MOST_SHARES = 5000, 1 << 23
# Fewer say too little about probabilities to overrule the vote.
_LEAST_ROWS = 20


def measure_uncertainty(
    model: Predictor, fit: CrossFit[FeatureSpace], rows: TrainingRows, calibrates: bool, seed: int
) -> tuple[Predictor, Conformal]:
    """The model, calibrated if that is wanted, and the conformal scores of some of `rows`."""
    schema = model.schema
    most = min(_MOST_ROWS, _MOST_SHARES // max(len(schema.labels), 1))
    asked = sample_rows(schema, fit.unseen(rows, most), most, seed)
    predictions, shares = fit.predict(model, asked)
    if not schema.has_classes:
        disagreement = Disagreement(model)
        spreads = disagreement.spreads(predictions, fit.predict(disagreement.of_squares, asked)[0])
        return model, Conformal.of_numbers(asked.truth - predictions, spreads, asked.masses)
    if calibrates and len(asked) >= _LEAST_ROWS:
        some = sample_rows(schema, asked, VoteCalibration.most_rows(len(schema.labels)), seed + 1)
        theirs = shares[np.searchsorted(asked.numbers, some.numbers)]
        truth, weights = some.truth.astype(np.int64), model.rule.row_weights(some)
        calibration = VoteCalibration.of(theirs, truth, weights)
        model, shares = replace(model, calibration=calibration), calibration(shares)
    return model, Conformal.of_classes(shares, asked.truth.astype(np.int64), asked.masses)
