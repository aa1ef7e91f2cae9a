"""For each metric function: how to draw its inputs, and the values to try for each option."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

ALPHABETS = [
    [0, 1, 2, 3],
    [0, 1, 2, 3],
    [1, 0, 7, 300],
    [-1, 1, 5, 10**12],
    [0.0, 1.0, 2.0, 3.0],
    ["b", "a", "cc", "é"],
]


class Draw:
    """One random case. Few rows and coarse values make ties and empty classes common."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.rows = self.pick([1, 2, 3, 5, 8, 8, 20, 20])
        self.classes = self.pick(ALPHABETS)[: self.pick([1, 2, 2, 2, 3, 3, 4])]
        if self.classes == [0, 1] and self.chance(0.3):
            self.classes = [False, True]
        self.width = self.pick([2, 3, 4])

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def chance(self, share):
        return self.rng.random() < share

    def held(self, array):
        """In one of the containers that users have."""
        if array.ndim == 2:
            return self.pick([np.asarray, np.asfortranarray, np.ndarray.tolist, pd.DataFrame])(
                array
            )
        return self.pick([np.asarray, np.asarray, np.ndarray.tolist, pd.Series, pl.Series])(array)

    def column(self):
        return self.held(self.rng.choice(self.classes, self.rows))

    def indicators(self):
        ones = self.rng.random((self.rows, self.width)) < 0.5
        return ones.astype(self.pick([int, bool, float]))

    def numbers(self, *shape, low=-2):
        if self.chance(0.5):
            return self.rng.integers(low * 2, 8, (self.rows, *shape)) / 2
        return self.rng.uniform(low, 4, (self.rows, *shape))

    def shares(self, width):
        amounts = self.numbers(width, low=0)
        amounts[:, 0] += amounts.sum(axis=1) == 0
        return amounts / (amounts.sum(axis=1, keepdims=True) * self.pick([1] * 9 + [2]))

    def labels(self):
        if self.chance(0.25):
            holder = self.pick([np.asarray, sparse.csr_array, sparse.csc_matrix, self.held])
            self.classes = list(range(self.width))
            return holder(self.indicators()), self.pick([holder, np.asarray])(self.indicators())
        return self.column(), self.column()

    def scores(self):
        return self.column(), self.held(self.numbers().astype(self.pick([float, float, int])))

    def probabilities(self):
        if self.chance(0.15):
            self.classes = list(range(self.width))
            return self.held(self.indicators()), self.held(self.shares(self.width))
        if len(self.classes) < 3 and self.chance(0.8):
            return self.column(), self.held(self.shares(2)[:, 0])
        return self.column(), self.held(self.shares(len(self.classes)))

    def any_scores(self):
        return self.scores() if self.chance(0.3) else self.probabilities()

    def ranked_labels(self):
        return self.held(self.indicators()), self.held(self.numbers(self.width))

    def relevances(self):
        truth = self.numbers(self.width, low=self.pick([0, 0, 0, -1]))
        return self.held(truth), self.held(self.numbers(self.width))

    def amounts(self):
        shape, low = self.pick([(), (), (1,), (self.width,)]), self.pick([-2, 0, 1, 1])
        self.outputs = shape[0] if shape else 1
        return self.held(self.numbers(*shape, low=low)), self.held(self.numbers(*shape, low=low))

    def curve(self):
        x = self.pick([np.sort, lambda x: -np.sort(x), np.asarray])(self.numbers())
        return self.held(x), self.held(self.numbers())


def weights(draw):
    # Quarters add up exactly, in any order.
    whole = draw.rng.integers(draw.pick([0, 1]), 6, draw.rows)
    return draw.held(draw.pick([whole, whole / 4]))


def some_labels(draw):
    absent = "zz" if isinstance(draw.classes[0], str) else 9
    pool = draw.pick([draw.classes, [*draw.classes, absent]])
    return draw.rng.permutation(pool)[: draw.rng.integers(1, len(pool) + 1)].tolist()


def all_labels(draw):
    return sorted(draw.classes, reverse=draw.chance(0.2))


def a_label(draw):
    return draw.pick(draw.classes)


def names(draw):
    return [f"the class numbered {n}" for n in range(len(draw.classes))]


def output_weights(draw):
    return draw.rng.integers(1, 4, draw.outputs) if draw.outputs > 1 else "raw_values"


def hits(y_true, y_pred, sample_weight=None, times=1):
    return np.average(y_true == y_pred, weights=sample_weight) * times, y_pred.sum()


FLAG = [True, False]
AVERAGES = [None, "micro", "macro", "weighted", "samples"]
MULTIOUTPUT = ["raw_values", "uniform_average", output_weights]

# Values for an option, unless the function's row has its own.
OPTIONS = {
    "adjusted": FLAG,
    "alpha": [0, 0.1, 0.5, 0.75, 1],
    "average": AVERAGES,
    "beta": [0, 0.5, 1, 2, np.inf],
    "digits": [0, 4, 14],
    "drop_intermediate": FLAG,
    "force_finite": FLAG,
    "ignore_ties": FLAG,
    "k": [1, 1, 2, 3, 9],
    "labels": [all_labels, some_labels],
    "log_base": [2, 10, 0.5],
    "max_fpr": [None, None, 0.25, 0.7, 1],
    "metric_func": [lambda draw: hits],
    "metric_params": [{"times": 2}],
    "multi_class": ["ovr", "ovo"],
    "multioutput": MULTIOUTPUT,
    "normalize": FLAG,
    "output_dict": FLAG,
    "pos_label": [a_label, a_label, 1],
    "power": [-1, 0, 1, 1.5, 2, 3],
    "sample_weight": [weights],
    "samplewise": FLAG,
    "scale_by_half": [True, False, "auto"],
    "target_names": [names],
    "warn_for": [(), ["recall"], {"precision", "f-score"}],
    "weights": [None, "linear", "quadratic"],
    "y_pred": ["deprecated"],
    "zero_division": ["warn", 0, 1.0, np.nan],
}

# Values that both libraries must refuse.
BAD_OPTIONS = {
    "adjusted": ["yes"],
    "alpha": [-0.1, 1.1, "half", np.nan],
    "average": ["mean", 1],
    "beta": [-1, "1"],
    "digits": [-1, 1.5],
    "drop_intermediate": ["no"],
    "force_finite": [None],
    "ignore_ties": ["no"],
    "k": [0, 1.5],
    "labels": [3],
    "log_base": [0, -2],
    "max_fpr": [0, 1.5],
    "metric_func": ["f1"],
    "metric_params": [[1]],
    "multi_class": ["all", None],
    "multioutput": ["mean", [1] * 7],
    "normalize": ["rows", 1],
    "output_dict": ["yes"],
    "pos_label": [[1]],
    "power": [0.5, "1", np.inf],
    "replace_undefined_by": [2, "nan", {"LR+": 1}, {"LR+": 1, "LR-": 2}],
    "sample_weight": [
        2,
        lambda draw: np.ones(draw.rows + 1),
        lambda draw: np.ones((draw.rows, 2)),
        lambda draw: np.full(draw.rows, np.nan),
        lambda draw: np.zeros(draw.rows),
    ],
    "samplewise": ["yes"],
    "scale_by_half": ["half"],
    "target_names": [3],
    "warn_for": ["recall"],
    "weights": ["cubic"],
    "y_pred": [[0.5]],
    "zero_division": [2, "ignore"],
}

BY_CLASS = {"average": ["binary", *AVERAGES]}
BY_VARIANCE = {"multioutput": [*MULTIOUTPUT, "variance_weighted"]}
RATIO_STAND_INS = [np.nan, 1.0, {"LR+": np.inf, "LR-": 0.0}]

TABLE = {
    "accuracy_score": (Draw.labels, {}),
    "auc": (Draw.curve, {}),
    "average_precision_score": (Draw.any_scores, {}),
    "balanced_accuracy_score": (Draw.labels, {}),
    "brier_score_loss": (Draw.probabilities, {}),
    "class_likelihood_ratios": (Draw.labels, {"replace_undefined_by": RATIO_STAND_INS}),
    "classification_report": (Draw.labels, {}),
    "cohen_kappa_score": (Draw.labels, {"replace_undefined_by": [np.nan, 0.0, -1.0]}),
    "confusion_matrix": (Draw.labels, {"normalize": [None, "true", "pred", "all"]}),
    "confusion_matrix_at_thresholds": (Draw.scores, {}),
    "coverage_error": (Draw.ranked_labels, {}),
    "d2_absolute_error_score": (Draw.amounts, {}),
    "d2_brier_score": (Draw.probabilities, {}),
    "d2_log_loss_score": (Draw.probabilities, {}),
    "d2_pinball_score": (Draw.amounts, {}),
    "d2_tweedie_score": (Draw.amounts, {}),
    "dcg_score": (Draw.relevances, {}),
    "det_curve": (Draw.scores, {}),
    "explained_variance_score": (Draw.amounts, BY_VARIANCE),
    "f1_score": (Draw.labels, BY_CLASS),
    "fbeta_score": (Draw.labels, BY_CLASS),
    "hamming_loss": (Draw.labels, {}),
    "hinge_loss": (Draw.any_scores, {"labels": [all_labels]}),
    "jaccard_score": (Draw.labels, BY_CLASS | {"zero_division": ["warn", 0, 1]}),
    "label_ranking_average_precision_score": (Draw.ranked_labels, {}),
    "label_ranking_loss": (Draw.ranked_labels, {}),
    "log_loss": (Draw.probabilities, {}),
    "matthews_corrcoef": (Draw.labels, {}),
    "max_error": (Draw.amounts, {}),
    "mean_absolute_error": (Draw.amounts, {}),
    "mean_absolute_percentage_error": (Draw.amounts, {}),
    "mean_gamma_deviance": (Draw.amounts, {}),
    "mean_pinball_loss": (Draw.amounts, {}),
    "mean_poisson_deviance": (Draw.amounts, {}),
    "mean_squared_error": (Draw.amounts, {}),
    "mean_squared_log_error": (Draw.amounts, {}),
    "mean_tweedie_deviance": (Draw.amounts, {}),
    "median_absolute_error": (Draw.amounts, {}),
    "metric_at_thresholds": (Draw.scores, {}),
    "multilabel_confusion_matrix": (Draw.labels, {}),
    "ndcg_score": (Draw.relevances, {}),
    "precision_recall_curve": (Draw.scores, {}),
    "precision_recall_fscore_support": (Draw.labels, BY_CLASS),
    "precision_score": (Draw.labels, BY_CLASS),
    "r2_score": (Draw.amounts, {"multioutput": [*BY_VARIANCE["multioutput"], None]}),
    "recall_score": (Draw.labels, BY_CLASS),
    "roc_auc_score": (Draw.any_scores, {}),
    "roc_curve": (Draw.scores, {}),
    "root_mean_squared_error": (Draw.amounts, {}),
    "root_mean_squared_log_error": (Draw.amounts, {}),
    "top_k_accuracy_score": (Draw.any_scores, {}),
    "zero_one_loss": (Draw.labels, {}),
}
