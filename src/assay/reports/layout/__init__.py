"""Each kind of result, laid out as blocks."""

from assay.reports.blocks import Report
from assay.reports.layout.evaluation import evaluation_report
from assay.results.evaluation import Comparison, Evaluation
from assay.results.reportable import Reportable


def lay_out(result: Reportable) -> Report:
    if isinstance(result, Evaluation):
        return evaluation_report(result)
    # Late, so that a report on predictions loads no other layout, and never the k-NN package.
    from assay.reports.layout import comparison, monitoring, sample_plan
    from assay.results.monitoring import Monitoring
    from assay.results.sample_plan import SamplePlan

    if isinstance(result, Comparison):
        return comparison.comparison_report(result)
    if isinstance(result, Monitoring):
        return monitoring.monitoring_report(result)
    if isinstance(result, SamplePlan):
        return sample_plan.plan_report(result)
    from assay.knn.results import Audit, Explanation, Fit
    from assay.reports.layout import audit, explanation, fit

    if isinstance(result, Fit):
        return fit.fit_report(result)
    if isinstance(result, Explanation):
        return explanation.explanation_report(result)
    if isinstance(result, Audit):
        return audit.audit_report(result)
    raise TypeError(f"There is no report for a {type(result).__name__}.")
