"""Is this model good enough to use?"""

from assay.base.errors import InputError
from assay.base.version import __version__
from assay.evaluation.compare import compare
from assay.evaluation.counts import from_counts
from assay.evaluation.evaluate import evaluate
from assay.evaluation.results import Comparison, Evaluation
from assay.inference.estimate import Estimate

__all__ = [
    "Comparison",
    "Estimate",
    "Evaluation",
    "InputError",
    "__version__",
    "compare",
    "evaluate",
    "from_counts",
]
