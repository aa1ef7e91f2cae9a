"""Metrics of a set of labels for each row, and how those of classes are read for such sets."""

from dataclasses import replace
from operator import attrgetter

from assay.catalogue import label_metrics, score_metrics
from assay.catalogue.formula import n, or_zero, row_sum, term, total
from assay.catalogue.label_metrics import fn, fp, tp
from assay.catalogue.metric import ExactShare, LabelMetric, Metric, Proportion, RowMean, Shown

TOPIC = "Metrics of sets of labels"

SUBSET_ACCURACY = ExactShare(
    "subset_accuracy",
    "Subset accuracy",
    answers="What share of the rows get exactly the right set of labels?",
    use_when="A row is of use only if all of it is right. It falls fast as labels are added.",
    formula=row_sum("exact", "rows with exactly the right labels", attrgetter("exact")) / n,
    shown=Shown.MAIN | Shown.SUBGROUPS,
    aliases=("exact match", "exact match ratio"),
)
HAMMING_LOSS = Proportion(
    "hamming_loss",
    "Hamming loss",
    noun="Hamming loss",
    answers="Of all the decisions, one for each row and label, what share are wrong?",
    use_when="A missed label and a wrong one cost the same. With many rare labels it misleads, "
    "since predicting none looks good.",
    reads="by label",
    formula=total(fp + fn) / (n * term("labels", "number of labels")),
    better="lower",
    moves_with_base_rate=False,
    shown=Shown.MAIN | Shown.SUBGROUPS,
)
PRECISION_SAMPLES = RowMean(
    "precision_samples",
    "Precision (samples)",
    answers="What share of a row's predicted labels are right, on average over the rows?",
    use_when="Every row matters equally, however many labels it has. A row with no predicted "
    "label scores 0.",
    formula=row_sum("row_precision", "total of the rows' precision", attrgetter("precision")) / n,
    averaging="samples",
    average_of="precision",
)
RECALL_SAMPLES = RowMean(
    "recall_samples",
    "Recall (samples)",
    answers="What share of a row's true labels are found, on average over the rows?",
    use_when="Every row matters equally, however many labels it has. A row with no true label "
    "scores 0.",
    formula=row_sum("row_recall", "total of the rows' recall", attrgetter("recall")) / n,
    averaging="samples",
    average_of="recall",
)
F1_SAMPLES = RowMean(
    "f1_samples",
    "F1 (samples)",
    answers="How well do a row's predicted labels match its true ones, on average over the rows?",
    use_when="Every row matters equally, however many labels it has. A row with no label, true "
    "or predicted, scores 0.",
    formula=row_sum("row_f1", "total of the rows' F1", attrgetter("f1")) / n,
    averaging="samples",
    average_of="f1",
    shown=Shown.MAIN,
)

_POOLED = {
    "precision": ("Of all the labels predicted, what share are right?", "no label was predicted"),
    "recall": ("Of all the true labels, what share were found?", "no row has a true label"),
    "f1": (
        "How good are precision and recall together, with the counts of all labels pooled?",
        "no row has a label, true or predicted",
    ),
}


def _by_label(metric: LabelMetric) -> LabelMetric:
    own = replace(metric, reads="by label", moves_with_base_rate=False)
    if metric.average_of is None:
        return own
    one, is_f1 = getattr(label_metrics, metric.average_of.upper()), metric.average_of == "f1"
    if metric.averaging == "micro":
        answers, undefined = _POOLED[one.name]
        own = replace(own, answers=answers, undefined_when=undefined, measures_skill=is_f1)
        own = replace(own, shown=Shown.MAIN | Shown.SUBGROUPS)
        if not is_f1:
            return own
        jaccard = replace(own, formula=total(tp) / total(tp + fp + fn))
        return replace(own, follows=(jaccard, one.follows[1]))
    own = replace(own, undefined_when=_POOLED["recall"][1])
    if metric.averaging == "macro":
        answers = f"{one.title} averaged over the labels in the truth, each counting the same."
        return replace(
            own, answers=answers, shown=own.shown | (Shown.SUBGROUPS if is_f1 else own.shown)
        )
    answers = f"{one.title} averaged over the labels, each weighted by its number of rows."
    formula = total((tp + fn) * or_zero(one.formula)) / total(tp + fn)
    return replace(own, answers=answers, formula=formula)


def shared_with_classes() -> list[Metric]:
    """Each label is a class against the rest, but a row is no longer one case of one class."""
    counted = [each for each in vars(label_metrics).values() if isinstance(each, LabelMetric)]
    of_one = [each for each in counted if each.per_class and isinstance(each, Proportion)]
    averages = [each for each in counted if each.average_of]
    ranked = [score_metrics.ROC_AUC, score_metrics.AVERAGE_PRECISION]
    mean_area = replace(
        score_metrics.ROC_AUC_OVR,
        title="ROC AUC (macro)",
        answers="How well does each label's score set its rows apart, on average over the labels?",
        definition="the mean of each label's ROC AUC",
        undefined_when="no label is in some rows and not in others",
        average_of=score_metrics.ROC_AUC.name,
    )
    return [
        *map(_by_label, (*of_one, label_metrics.F1, *averages)),
        *(replace(each, reads="label ranks") for each in (*ranked, mean_area)),
    ]
