"""What a model of two numeric columns predicts across their plane."""

import numpy as np

from assay.knn import splits
from assay.knn.predictor import Predictor
from assay.knn.results import Regions

_GRID, _POINTS, _MARGIN = 160, 2000, 0.06


def has_regions(model: Predictor) -> bool:
    kinds = [column.kind for column in model.schema.columns if column.used]
    return model.schema.task is not None and kinds == ["number", "number"]


def map_regions(model: Predictor) -> Regions:
    schema, profile = model.schema, model.space.profile
    pair = np.flatnonzero(schema.used)
    low, high = profile.quantiles[pair, 0], profile.quantiles[pair, -1]
    margin = _MARGIN * np.where(high > low, high - low, 1)
    x, y = np.linspace(low - margin, high + margin, _GRID).T
    grid = np.tile(profile.median, (_GRID * _GRID, 1))
    grid[:, pair] = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    some = splits.sample(schema, model.rows, _POINTS, seed=0)
    some = some.take(np.isfinite(some.values[:, pair[0]]) & np.isfinite(some.values[:, pair[1]]))
    kind: type = np.int64 if schema.labels else np.float64
    return Regions(
        (schema.names[pair[0]], schema.names[pair[1]]),
        x,
        y,
        model.predict(grid)[0].reshape(_GRID, _GRID).astype(kind),
        schema.labels,
        some.values[:, pair].astype(np.float64),
        some.truth.astype(kind),
    )
