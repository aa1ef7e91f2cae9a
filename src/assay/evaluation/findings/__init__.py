"""The advice that a result can carry. Each check yields a finding only where it applies."""

from assay.base.findings import Finding, gravest_first
from assay.evaluation.findings import of_evidence, of_model, of_reading, of_request
from assay.evaluation.findings.context import Context

# The gravest first.
_CHECKS = (
    of_reading.stacked_models,
    of_reading.lone_confidence,
    of_model.inverted,
    of_model.finds_nothing,
    of_evidence.wrong_kind_of_metric,
    of_evidence.backward_requirements,
    of_request.weightless_subgroups,
    of_request.rule_on_its_own_rows,
    of_request.of_the_task,
    of_model.accuracy_misleads,
    of_model.no_better_than_nothing,
    of_model.no_better_than_treating_all,
    of_model.flags_nearly_all,
    of_model.overfitting,
    of_evidence.dropped_rows,
    of_evidence.pending_rows,
    of_evidence.too_few,
    of_evidence.uneven_weights,
    of_model.weak_segment,
    of_model.miscalibrated,
    of_model.one_error_dominates,
    of_model.biased,
    of_evidence.heavy_tails,
    of_evidence.certain_errors,
    of_evidence.binned,
    of_evidence.application,
)


def findings(context: Context) -> tuple[Finding, ...]:
    found = [finding for check in _CHECKS for finding in check(context)]
    return gravest_first([*found, *context.dataset.meaning.findings])
