"""Is this model good enough to use?

>>> import assay
>>> assay.from_counts(tp=80, fn=20, fp=5, tn=95, require="recall>=0.95").verdict
'fail'
"""

from importlib import import_module
from typing import TYPE_CHECKING

from assay.base.errors import InputError
from assay.base.version import __version__

if TYPE_CHECKING:
    from assay import search
    from assay.evaluation.compare import compare
    from assay.evaluation.counts import from_counts
    from assay.evaluation.cross_validation import cross_validate
    from assay.evaluation.evaluate import evaluate
    from assay.evaluation.evaluator import Evaluator
    from assay.evaluation.monitoring.monitor import monitor
    from assay.evaluation.planning.plan import plan
    from assay.knn.model import KNN
    from assay.results.evaluation import Comparison, Evaluation
    from assay.results.monitoring import Monitoring
    from assay.results.rule import Rule
    from assay.results.sample_plan import SamplePlan
    from assay.statistics.estimate import Estimate

__all__ = [
    "KNN",
    "Comparison",
    "Estimate",
    "Evaluation",
    "Evaluator",
    "InputError",
    "Monitoring",
    "Rule",
    "SamplePlan",
    "__version__",
    "compare",
    "cross_validate",
    "evaluate",
    "from_counts",
    "monitor",
    "plan",
    "search",
]

# Each is imported on first use, so that no one waits for a part that they do not need.
_HOMES = {
    "KNN": "knn.model",
    "Comparison": "results.evaluation",
    "Estimate": "statistics.estimate",
    "Evaluation": "results.evaluation",
    "Evaluator": "evaluation.evaluator",
    "compare": "evaluation.compare",
    "evaluate": "evaluation.evaluate",
    "from_counts": "evaluation.counts",
    "Monitoring": "results.monitoring",
    "Rule": "results.rule",
    "SamplePlan": "results.sample_plan",
    "cross_validate": "evaluation.cross_validation",
    "monitor": "evaluation.monitoring.monitor",
    "plan": "evaluation.planning.plan",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("search", "metrics", "neighbors"):
            return import_module(f"assay.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'assay' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"assay.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
