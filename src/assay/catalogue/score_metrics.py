"""Metrics of scores and probabilities."""

from dataclasses import replace
from operator import attrgetter, itemgetter

from assay.base.arrays import Floats
from assay.catalogue import areas
from assay.catalogue.formula import n, row_sum, term, total
from assay.catalogue.metric import ProbabilityLoss, RankMetric, Shown

TOPIC = "Metrics of scores"

_BOTH_CLASSES = "it needs rows that are {label} and rows that are not"


def _half(shares: Floats) -> float:
    return 0.5


positives, negatives = term("positives"), term("negatives")
ordered_pairs = term("ordered_pairs", "pairs in the right order")
precision_total = term("precision_total", "total precision at the positives")
class_auc, classes = term("class_auc", "ROC AUC"), term("classes", "their number")

ROC_AUC = RankMetric(
    "roc_auc",
    "ROC AUC",
    answers="How often does a positive case get a higher score than a negative one?",
    use_when="You judge the ranking before choosing a threshold. 0.5 is chance.",
    function=areas.roc_auc,
    definition="pairs of a positive and a negative row in the right order, ties counting "
    "half, over all such pairs",
    textbook=ordered_pairs / (positives * negatives),
    chance=_half,
    of_pairs=True,
    moves_with_base_rate=False,
    undefined_when=_BOTH_CLASSES,
    per_class=True,
    shown=Shown.MAIN | Shown.SUBGROUPS | Shown.CLASSES,
    measures_skill=True,
    aliases=("auc", "auroc", "c statistic", "area under the curve"),
)
ROC_AUC_OVR = RankMetric(
    "roc_auc_ovr",
    "ROC AUC (one vs rest)",
    answers="How well does each class's score set it apart from all the rest, on average?",
    use_when="You judge the ranking with more than two classes.",
    function=areas.roc_auc_ovr,
    definition="the mean of each class's ROC AUC against the rest",
    textbook=total(class_auc) / classes,
    chance=_half,
    of_pairs=True,
    moves_with_base_rate=False,
    undefined_when="the truth holds only one class",
    shown=Shown.MAIN | Shown.ASIDE,
    averaging="macro",
    aliases=("roc_auc_macro",),
)
ROC_AUC_OVO = replace(
    ROC_AUC_OVR,
    name="roc_auc_ovo",
    title="ROC AUC (one vs one)",
    answers="How well is each pair of classes told apart, on average?",
    use_when="You want a ranking measure that the classes' sizes do not affect.",
    function=areas.roc_auc_ovo,
    definition="the mean ROC AUC over every ordered pair of classes",
    textbook=None,
    shown=Shown.ASIDE,
    aliases=(),
)
AVERAGE_PRECISION = RankMetric(
    "average_precision",
    "Average precision",
    answers="How precise is the model, on average, on the way to catching every positive?",
    use_when="Positives are rare and the top of the ranking matters. Chance is their share.",
    function=areas.average_precision,
    definition="the mean, over the positive rows, of the precision at that row's score",
    textbook=precision_total / positives,
    chance=itemgetter(0),
    worst_case=areas.least_average_precision,
    undefined_when=_BOTH_CLASSES,
    per_class=True,
    shown=Shown.ASIDE | Shown.CLASSES | Shown.RESTATED,
    aliases=("ap", "pr auc", "auprc"),
)

surprise = row_sum(
    "surprise", "total of -ln(probability of the true class)", attrgetter("surprise")
)
squared_gap = row_sum("squared_gap", "total of (probability - outcome)²", attrgetter("squared_gap"))

LOG_LOSS = ProbabilityLoss(
    "log_loss",
    "Log loss",
    answers="How surprised is the model by the truth, on average?",
    use_when="The probabilities themselves are used, and a confident error is very bad.",
    formula=surprise / n,
    shown=Shown.ASIDE | Shown.RESTATED,
    aliases=("cross entropy",),
)
BRIER = ProbabilityLoss(
    "brier",
    "Brier score",
    noun="Brier score",
    answers="How far are the probabilities from what happened, squared and averaged?",
    use_when="The probabilities are used, and no single row should decide. "
    "It is at most 1 for two classes, and 2 for more.",
    formula=squared_gap / n,
    range=(0.0, 2.0),
    two_class_top=1.0,
    shown=Shown.ASIDE | Shown.RESTATED,
    robust=True,
    aliases=("brier_score", "brier_score_loss"),
)
