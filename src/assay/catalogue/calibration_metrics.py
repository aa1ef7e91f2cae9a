"""Metrics of whether probabilities mean what they say, and are worth acting on."""

from dataclasses import replace
from math import inf

from assay.base.messages import Message
from assay.catalogue.formula import Formula, n, number, term
from assay.catalogue.label_metrics import fp, tp
from assay.catalogue.metric import (
    CalibrationGap,
    CalibrationRatio,
    CalibrationSlope,
    NetBenefit,
    Parameter,
    Shown,
)

TOPIC = "Metrics of calibration and usefulness"

CALIBRATION_ERROR = CalibrationGap(
    "calibration_error",
    "Calibration error",
    answers="How far is a probability from how often it comes true, on average?",
    use_when="The probabilities are read as chances. It is taken over ten bins of equal width: of "
    "the positive class's probability, or with more classes of each row's highest. Chance alone "
    "keeps it above 0, which its interval allows for.",
    formula=term("binned_gap", "total over the bins of |observed - expected|") / n,
    better="lower",
    aliases=("ece", "expected calibration error"),
)
CALIBRATION_SLOPE = CalibrationSlope(
    "calibration_slope",
    "Calibration slope",
    answers="Are the probabilities too extreme (below 1) or too timid (above 1)?",
    use_when="You validate a risk model, or suspect overfitting. Require it from both sides.",
    definition="the slope of a logistic regression of the outcome on the logit of the probability",
    better="one",
    range=(-inf, inf),
    undefined_when="no probability of a row that is {label} lies among those of the other rows",
    per_class=True,
)
OBSERVED_EXPECTED = CalibrationRatio(
    "observed_expected",
    "Observed/expected",
    answers="Are there more cases than the probabilities add up to (above 1), or fewer (below 1)?",
    use_when="You check the overall level of risk. Require it from both sides.",
    formula=term("observed", "observed cases") / term("expected", "total of the probabilities"),
    better="one",
    range=(0.0, inf),
    undefined_when="every probability of {label} is 0",
    per_class=True,
    aliases=("o/e", "o:e", "oe ratio", "observed to expected ratio"),
)


def _net_benefit(threshold: Formula) -> Formula:
    """Vickers and Elkin (2006)."""
    return tp / n - fp / n * (threshold / (1 - threshold))


def _at_threshold(metric: NetBenefit) -> NetBenefit:
    assert metric.argument is not None
    return replace(metric, formula=_net_benefit(number(metric.argument)))


NET_BENEFIT = NetBenefit(
    "net_benefit",
    "Net benefit",
    answers="How many cases are caught per row, less the false alarms at the odds that make "
    "acting worthwhile?",
    use_when="You ask whether acting on the model beats treating everyone, and treating no one.",
    parameter=Parameter(
        "T",
        "the probability from which you would act; left out, it is the threshold in use",
        0.1,
        is_share=True,
        complete=_at_threshold,
    ),
    formula=_net_benefit(term("T")),
    needs=Message(
        "the probability from which you would act, as in net_benefit@0.1, or probabilities and a "
        "number for {--threshold}"
    ),
    range=(-inf, 1.0),
    unit="number",
    per_class=True,
    shown=Shown.RESTATED,
    on_request=True,
    aliases=("decision curve",),
)
