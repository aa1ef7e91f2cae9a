"""Is this model good enough to use?"""

from typing import TYPE_CHECKING

from assay.base.errors import InputError
from assay.base.version import __version__
from assay.evaluation.compare import compare
from assay.evaluation.counts import from_counts
from assay.evaluation.evaluate import evaluate
from assay.evaluation.results import Comparison, Evaluation
from assay.inference.estimate import Estimate

if TYPE_CHECKING:
    from assay.knn.model import KNN

__all__ = [
    "KNN",
    "Comparison",
    "Estimate",
    "Evaluation",
    "InputError",
    "__version__",
    "compare",
    "evaluate",
    "from_counts",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, since it brings Polars with it.
    if name == "KNN":
        from assay.knn.model import KNN

        return KNN
    raise AttributeError(f"module 'assay' has no attribute {name!r}")
