"""scikit-learn's neighbour estimators, by the same names and parameters, on exact search.

>>> from assay.neighbors import KNeighborsClassifier
>>> KNeighborsClassifier(1).fit([[0], [10]], ["low", "high"]).predict([[8]]).tolist()
['high']
"""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'assay.neighbors needs scikit-learn. In your clone of Assay, run: pip install ".[sklearn]"',
        name=error.name,
    ) from error

from assay.neighbors._classifiers import KNeighborsClassifier, RadiusNeighborsClassifier
from assay.neighbors._graphs import kneighbors_graph, radius_neighbors_graph
from assay.neighbors._imputer import KNNImputer
from assay.neighbors._outliers import LocalOutlierFactor
from assay.neighbors._regressors import KNeighborsRegressor, RadiusNeighborsRegressor
from assay.neighbors._unsupervised import (
    KNeighborsTransformer,
    NearestNeighbors,
    RadiusNeighborsTransformer,
)

__all__ = [
    "KNNImputer",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "kneighbors_graph",
    "radius_neighbors_graph",
]
