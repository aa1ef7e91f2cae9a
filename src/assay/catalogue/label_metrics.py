"""Metrics of predicted classes."""

from dataclasses import replace
from math import inf
from typing import Any

from assay.base.arrays import Floats
from assay.base.messages import Message
from assay.catalogue.formula import Formula, Terms, n, named, or_zero, sqrt, term, total
from assay.catalogue.metric import LabelMetric, Proportion, Shown

TOPIC = "Metrics of predicted classes"

tp, fn, fp, tn = (term(cell, cell.upper()) for cell in ("tp", "fn", "fp", "tn"))
# 1 for a class that occurs in the truth, else 0.
present = term("present")
beta = term("beta")
# The price of one row in each cell.
cost_tp, cost_fn, cost_fp, cost_tn = (
    term(f"cost_{cell.symbol}", f"price of {cell.words}") for cell in (tp, fn, fp, tn)
)


def label_terms(
    tp: Floats, fn: Floats, fp: Floats, present: Floats, focus: int | slice, **constants: float
) -> Terms:
    """Terms from per-class counts (classes on the last axis), with one class or all in focus."""
    rows = (tp + fn).sum(axis=-1, keepdims=True)
    # With two classes TN is known outright; subtraction would leave rounding dust in it.
    tn = tp[..., ::-1] if tp.shape[-1] == 2 else (rows - tp - fn - fp).clip(min=0)
    counts = {"tp": tp, "fn": fn, "fp": fp, "tn": tn}
    values = {name: count[..., focus] for name, count in counts.items()}
    size = rows if isinstance(focus, slice) else rows[..., 0]
    return Terms(
        {**values, "n": size, **constants}, {**counts, "n": rows, "present": present, **constants}
    )


def _f1_of_jaccard(share: Any) -> Any:
    return 2 * share / (1 + share)


_AT_THRESHOLDS = Shown.GAINS | Shown.SLIDER
_EVERYWHERE = Shown.MAIN | Shown.SUBGROUPS | Shown.CLASSES | _AT_THRESHOLDS

_recall, _specificity = named("recall", tp / (tp + fn)), named("specificity", tn / (tn + fp))

ACCURACY = Proportion(
    "accuracy",
    "Accuracy",
    answers="What share of all predictions are right?",
    use_when="Classes are of similar size and errors cost about the same. "
    "With a rare class it misleads.",
    formula=total(tp) / n,
    two_class_formula=(tp + tn) / (tp + tn + fp + fn),
    shown=_EVERYWHERE | Shown.RESTATED,
)
BALANCED_ACCURACY = LabelMetric(
    "balanced_accuracy",
    "Balanced accuracy",
    answers="What share of each class is recognised, on average over the classes?",
    use_when="Classes differ in size and the rare ones matter as much as the common.",
    formula=total(present * or_zero(tp / (tp + fn))) / total(present),
    two_class_textbook=(_recall + _specificity) / 2,
    shown=Shown.MAIN | Shown.ASIDE,
    averaging="macro",
    moves_with_base_rate=False,
)
PRECISION = Proportion(
    "precision",
    "Precision",
    answers="Of the cases flagged as positive, what share really are?",
    use_when="False alarms are the costly error, as when good mail is sent to the spam folder.",
    formula=tp / (tp + fp),
    undefined_when="no row was predicted {label}",
    per_class=True,
    shown=_EVERYWHERE | Shown.RESTATED,
    threshold_trend=1,
    aliases=("ppv", "positive predictive value"),
)
RECALL = Proportion(
    "recall",
    "Recall",
    answers="Of the cases that really are positive, what share were caught?",
    use_when="Misses are the costly error, as when a disease goes undiagnosed.",
    formula=tp / (tp + fn),
    undefined_when="no row is actually {label}",
    per_class=True,
    shown=_EVERYWHERE,
    moves_with_base_rate=False,
    threshold_slope=-1,
    aliases=("sensitivity", "tpr", "true positive rate", "hit rate"),
)
SPECIFICITY = Proportion(
    "specificity",
    "Specificity",
    answers="Of the cases that really are negative, what share were left alone?",
    use_when="You need the false alarm rate (its complement), which no base rate affects.",
    formula=tn / (tn + fp),
    undefined_when="every row is actually {label}",
    per_class=True,
    shown=_EVERYWHERE,
    moves_with_base_rate=False,
    threshold_slope=1,
    aliases=("tnr", "true negative rate", "selectivity"),
)
FPR = replace(
    SPECIFICITY,
    name="fpr",
    title="False positive rate",
    answers="Of the cases that really are negative, what share were flagged?",
    use_when="You limit false alarms, or compare them between groups. It is 1 minus specificity.",
    formula=fp / (fp + tn),
    better="lower",
    shown=Shown(0),
    on_request=True,
    threshold_slope=-1,
    aliases=("false alarm rate", "fall-out"),
)
FNR = replace(
    RECALL,
    name="fnr",
    title="False negative rate",
    answers="Of the cases that really are positive, what share were missed?",
    use_when="You limit misses, or compare them between groups. It is 1 minus recall.",
    formula=fn / (tp + fn),
    better="lower",
    shown=Shown(0),
    on_request=True,
    threshold_slope=1,
    aliases=("miss rate",),
)
NPV = Proportion(
    "npv",
    "NPV",
    answers="Of the cases cleared as negative, what share really are?",
    use_when="People act on an all-clear, as after a screening test.",
    formula=tn / (tn + fn),
    undefined_when="every row was predicted {label}",
    per_class=True,
    shown=Shown.ASIDE | Shown.SUBGROUPS | Shown.CLASSES | Shown.RESTATED,
    threshold_trend=-1,
    aliases=("negative predictive value",),
)
F1 = LabelMetric(
    "f1",
    "F1",
    answers="How good are precision and recall together? It is their harmonic mean.",
    use_when="Misses and false alarms both matter, and true negatives are of little interest.",
    # The harmonic form is 0/0 when TP is 0; this one is then 0.
    formula=2 * tp / (2 * tp + fp + fn),
    also=2 * term("precision") * term("recall") / (term("precision") + term("recall")),
    undefined_when="no row is, or was predicted, {label}",
    per_class=True,
    shown=_EVERYWHERE | Shown.RESTATED,
    follows=(replace(RECALL, formula=tp / (tp + fp + fn)), _f1_of_jaccard),
    aliases=("f1 score", "f score", "f measure", "dice"),
)
FBETA = LabelMetric(
    "fbeta",
    "F-beta",
    answers="How good are precision and recall together, with recall beta times as important?",
    use_when="One error is worse than the other but has no price. Set it with --beta.",
    formula=(1 + beta * beta) * tp / ((1 + beta * beta) * tp + beta * beta * fn + fp),
    undefined_when=F1.undefined_when,
    needs=Message("{--beta}"),
    per_class=True,
    shown=Shown.MAIN | Shown.CLASSES | Shown.RESTATED,
)
_chance = total((tp + fn) * (tp + fp))
MCC = LabelMetric(
    "mcc",
    "MCC",
    answers="How well do predictions correlate with the truth? 0 is chance and 1 is perfect.",
    use_when="You want one number that uses the whole confusion matrix and resists imbalance.",
    formula=(total(tp) * n - _chance)
    / sqrt(total((tp + fp) * (tn + fn)) * total((tp + fn) * (tn + fp))),
    two_class_formula=(tp * tn - fp * fn) / sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
    range=(-1.0, 1.0),
    unit="number",
    undefined_when="the truth or the predictions hold only one class",
    shown=Shown.ASIDE,
    aliases=("matthews_corrcoef", "matthews correlation", "phi"),
)


def _beyond_chance(right: Formula, by_chance: Formula) -> Formula:
    chance = named("chance agreement", by_chance / (n * n))
    return (named("accuracy", right / n) - chance) / (1 - chance)


KAPPA = LabelMetric(
    "kappa",
    "Kappa",
    answers="How much of the agreement that chance leaves open does the model reach?",
    use_when="You compare with guessing at the same class frequencies.",
    formula=(total(tp) * n - _chance) / total((tp + fn) * (tn + fn)),
    two_class_formula=2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
    textbook=_beyond_chance(total(tp), _chance),
    two_class_textbook=_beyond_chance(tp + tn, (tp + fn) * (tp + fp) + (tn + fp) * (tn + fn)),
    range=(-1.0, 1.0),
    unit="number",
    undefined_when="the truth and the predictions are all one class",
    shown=Shown.ASIDE,
    measures_skill=True,
    aliases=("cohen_kappa", "cohen's kappa"),
)
_caught, _alarms, _missed, _cleared = tp / (tp + fn), fp / (fp + tn), fn / (tp + fn), tn / (fp + tn)
LR_POSITIVE = LabelMetric(
    "lr_positive",
    "LR+",
    answers="By what factor does a positive prediction raise the odds that a case is positive?",
    use_when="You report a diagnostic test in a form that no base rate affects.",
    formula=_caught / _alarms,
    textbook=_recall / (1 - _specificity),
    ratio_of=(_caught, _alarms),
    range=(0.0, inf),
    unit="number",
    undefined_when="no row is actually {label}, or none is wrongly predicted so",
    per_class=True,
    shown=Shown(0),
    moves_with_base_rate=False,
    threshold_trend=1,
    aliases=("positive likelihood ratio",),
)
LR_NEGATIVE = replace(
    LR_POSITIVE,
    name="lr_negative",
    title="LR−",
    answers="By what factor does a negative prediction lower the odds that a case is positive?",
    formula=_missed / _cleared,
    textbook=(1 - _recall) / _specificity,
    ratio_of=(_missed, _cleared),
    better="lower",
    undefined_when="no row is actually {label}, or none is rightly cleared",
    aliases=("negative likelihood ratio", "LR-"),
)
FLAGGED = Proportion(
    "flagged",
    "Flagged",
    answers="What share of all cases is predicted positive?",
    use_when="Each flagged case makes work for someone.",
    formula=(tp + fp) / n,
    better="neither",
    per_class=True,
    shown=Shown.SUBGROUPS | Shown.RESTATED | _AT_THRESHOLDS,
    threshold_slope=-1,
)
_bill = cost_fp * fp + cost_fn * fn + cost_tp * tp + cost_tn * tn
COST = LabelMetric(
    "cost",
    "Cost per row",
    answers="What do the errors cost per row, at the prices given?",
    use_when="You can put a price on a miss and on a false alarm. Set them with --cost.",
    formula=_bill / n,
    better="lower",
    range=(-inf, inf),
    unit="number",
    needs=Message("{--cost}, such as fp=5,fn=100"),
    per_class=True,
    shown=Shown.MAIN | Shown.SUBGROUPS | Shown.RESTATED | _AT_THRESHOLDS,
)
COST_TOTAL = replace(
    COST,
    name="cost_total",
    title="Total cost",
    answers="What do the errors cost over this many rows, at the prices given?",
    formula=_bill,
    shown=Shown.ASIDE | Shown.SLIDER,
    total_of=COST.name,
)


def _averages(metric: LabelMetric, macro_shown: Shown = Shown.ASIDE) -> list[LabelMetric]:
    """Its macro, micro and weighted averages."""
    formula = metric.formula
    assert formula is not None

    def average(kind: type[LabelMetric], averaging: Any, answers: str, **more: Any) -> LabelMetric:
        return kind(
            f"{metric.name}_{averaging}",
            f"{metric.title} ({averaging})",
            answers=f"{metric.title} {answers}",
            averaging=averaging,
            average_of=metric.name,
            **more,
        )

    return [
        average(
            LabelMetric,
            "macro",
            "averaged over the classes in the truth. A class never predicted counts as 0.",
            use_when="Every class matters equally, however rare.",
            formula=total(present * or_zero(formula)) / total(present),
            shown=macro_shown,
            moves_with_base_rate=metric.moves_with_base_rate,
        ),
        average(
            Proportion,
            "micro",
            "with the counts of all classes pooled. With one class a row, it equals accuracy.",
            use_when="Every row counts the same, whatever its class.",
            formula=formula.rewrite(lambda node: total(node) if node.operator == "term" else None),
            shown=Shown.ASIDE,
        ),
        average(
            LabelMetric,
            "weighted",
            "averaged over the classes, each weighted by its number of rows.",
            use_when="Classes matter in proportion to their size.",
            formula=total((tp + fn) * or_zero(formula)) / n,
            shown=Shown(0),
        ),
    ]


PRECISION_MACRO, PRECISION_MICRO, PRECISION_WEIGHTED = _averages(PRECISION)
RECALL_MACRO, RECALL_MICRO, RECALL_WEIGHTED = _averages(RECALL)
F1_MACRO, F1_MICRO, F1_WEIGHTED = _averages(F1, Shown.MAIN | Shown.ASIDE)
