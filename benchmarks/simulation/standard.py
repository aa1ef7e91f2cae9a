"""The standard methods, in plain NumPy and SciPy. Nothing here calls Assay.

A sample maps `truth`, `pred` or `score`, and perhaps `weight` and `cluster`, to arrays. A method
takes a metric's name and a sample, and gives its confidence limits at `LEVELS`.
"""

from functools import cache

import numpy as np
from scipy import special

RISK = 0.05
# The ends of the interval, with the two one-sided bounds between them.
LEVELS = np.array([RISK / 2, RISK, 1 - RISK, 1 - RISK / 2])
RESAMPLES = 199

# Of each metric that is a mean: a value for every row, and the rows that count.
_MEANS = {
    "accuracy": lambda truth, pred: (truth == pred, True),
    "recall": lambda truth, pred: (pred, truth),
    "precision": lambda truth, pred: (truth, pred),
    "specificity": lambda truth, pred: (~pred, ~truth),
    "npv": lambda truth, pred: (~truth, ~pred),
    "mae": lambda truth, pred: (np.abs(pred - truth), True),
    "mse": lambda truth, pred: ((pred - truth) ** 2, True),
    "bias": lambda truth, pred: (pred - truth, True),
}


def _terms(metric, sample):
    values, counted = _MEANS[metric](sample["truth"], sample["pred"])
    return values, np.broadcast_to(sample.get("weight", 1.0) * counted, values.shape)


def _linearised(metric, sample):
    """The estimate and each row's pull on it. Rows lie on the last axis."""
    if metric == "roc_auc":
        return _placements(sample)
    if metric == "r2":
        truth = sample["truth"]
        values = (sample["pred"] - truth) ** 2
        spread = (truth - truth.mean(-1, keepdims=True)) ** 2
        total = spread.sum(-1, keepdims=True)
        ratio = values.sum(-1, keepdims=True) / total
        return 1 - ratio[..., 0], (ratio * spread - values) / total
    values, weights = _terms(metric, sample)
    shares = weights / weights.sum(-1, keepdims=True)
    mean = (shares * values).sum(-1, keepdims=True)
    return mean[..., 0], shares * (values - mean)


def _placements(sample):
    truth = sample["truth"]
    level = np.unique(sample["score"], return_inverse=True)[1]
    ones, zeros = (sample.get("weight", 1.0) * each for each in (truth, ~truth))
    ones, zeros = ones / ones.sum(), zeros / zeros.sum()
    at_ones, at_zeros = np.bincount(level, ones), np.bincount(level, zeros)
    beaten = (at_zeros.cumsum() - at_zeros / 2)[level]
    beating = 1 - (at_ones.cumsum() - at_ones / 2)[level]
    area = ones @ beaten
    return area, ones * (beaten - area) + zeros * (beating - area)


def _macro_f1(sample):
    truth, pred = np.atleast_2d(sample["truth"], sample["pred"])
    classes = max(truth.max(), pred.max()) + 1
    starts = classes * np.arange(len(truth))[:, None]

    def count(labels, weights=None):
        found = np.bincount((starts + labels).ravel(), weights, classes * len(truth))
        return found.reshape(-1, classes)

    actual, hits = count(truth), count(truth, (truth == pred).ravel())
    each = 2 * hits / np.maximum(actual + count(pred), 1)
    return (each.sum(1) / (actual > 0).sum(1)).reshape(sample["truth"].shape[:-1])


def estimate(metric, sample):
    if metric == "rmse":
        return np.sqrt(estimate("mse", sample))
    return _macro_f1(sample) if metric == "f1_macro" else _linearised(metric, sample)[0]


def limits(method, metric, sample):
    """By one of the methods below. RMSE takes the root of MSE's."""
    if metric == "rmse":
        return np.sqrt(limits(method, "mse", sample).clip(0))
    with np.errstate(all="ignore"):
        return method(metric, sample)


def error_between(pulls, cluster=None):
    """The standard error between units, and its degrees of freedom."""
    if cluster is not None:
        pulls = np.bincount(np.unique(cluster, return_inverse=True)[1], pulls)
    units = pulls.shape[-1]
    return np.sqrt((pulls**2).sum(-1) * units / (units - 1)), units - 1


def student_t(metric, sample, cluster=None):
    value, pulls = _linearised(metric, sample)
    error, freedom = error_between(pulls, cluster)
    return value + special.stdtrit(freedom, LEVELS) * error


def cluster_t(metric, sample):
    """The sandwich variance, on one degree of freedom fewer than there are clusters."""
    return student_t(metric, sample, sample.get("cluster"))


def monthly_t(metric, sample):
    return student_t(metric, sample, sample["date"].astype("datetime64[M]"))


def binomial(hits, trials, levels=LEVELS):
    """Clopper and Pearson (1934)."""
    low = np.where(hits > 0, special.betaincinv(hits, trials - hits + 1, levels), 0.0)
    high = np.where(hits < trials, special.betaincinv(hits + 1, trials - hits, levels), 1.0)
    return np.where(levels < 0.5, low, high)


def shared_among(count):
    """`LEVELS`, with the risk split by Bonferroni's rule."""
    return np.where(LEVELS < 0.5, LEVELS / count, 1 - (1 - LEVELS) / count)


def clopper_pearson(metric, sample, levels=LEVELS):
    values, counted = _terms(metric, sample)
    return binomial(values @ counted, counted.sum(), levels)


def _kish(weights):
    return weights.sum() ** 2 / (weights**2).sum()


def wald_kish(metric, sample):
    """Wald's interval at the effective sample size of Kish (1965)."""
    share, size = estimate(metric, sample), _kish(_terms(metric, sample)[1])
    return share + special.ndtri(LEVELS) * np.sqrt(max(share * (1 - share), 0) / size)


def korn_graubard(metric, sample):
    """Korn and Graubard (1998): Clopper-Pearson at the size that the design's variance implies."""
    if "weight" not in sample and "cluster" not in sample:
        return clopper_pearson(metric, sample)
    share, pulls = _linearised(metric, sample)
    share, rows = np.clip(share, 0, 1), np.count_nonzero(_terms(metric, sample)[1])
    error, freedom = error_between(pulls, sample.get("cluster"))
    size = share * (1 - share) / error**2 if error > 1e-12 else rows
    few = special.stdtrit(max(rows - 1, freedom), LEVELS) / special.stdtrit(freedom, LEVELS)
    size = np.minimum(size * few**2, rows)
    return binomial(share * size, size)


def _delong(sample):
    area, pulls = _placements(sample)
    if "cluster" in sample:
        return area, error_between(pulls, sample["cluster"])[0]
    truth = sample["truth"]
    return area, np.hypot(error_between(pulls[truth])[0], error_between(pulls[~truth])[0])


def delong(metric, sample):
    """DeLong, DeLong and Clarke-Pearson (1988).

    With clusters it is Obuchowski's (1997), exactly so where each cluster has both classes.
    """
    area, error = _delong(sample)
    return area + special.ndtri(LEVELS) * error


def logit_delong(metric, sample):
    area, error = _delong(sample)
    if not 1e-12 < area < 1 - 1e-12:
        return np.full(len(LEVELS), area)
    return special.expit(special.logit(area) + special.ndtri(LEVELS) * error / area / (1 - area))


def _resampled(sample):
    # Rows are in random order, so one fixed set of resamples serves every sample.
    rows = len(sample["truth"])
    index = np.random.default_rng(0).integers(rows, size=(RESAMPLES, rows))
    return {role: column[index] for role, column in sample.items()}


@cache
def resampled_counts(units):
    """How often each unit is drawn, in each resample."""
    return np.random.default_rng(0).multinomial(units, np.ones(units) / units, RESAMPLES)


def percentile_bootstrap(metric, sample):
    """Efron and Tibshirani (1993), chapter 13."""
    return np.quantile(estimate(metric, _resampled(sample)), LEVELS, method="weibull")


def bootstrap_t(metric, sample):
    """Efron and Tibshirani (1993), chapter 12."""
    value, pulls = _linearised(metric, sample)
    values, redrawn = _linearised(metric, _resampled(sample))
    pivots = (values - value) / error_between(redrawn)[0]
    return value - np.quantile(pivots, 1 - LEVELS, method="weibull") * error_between(pulls)[0]


def restated(metric, sample, rate, counts=1):
    """Average precision or the Brier score at a base rate, with each row taken `counts` times."""
    truth, score = sample["truth"], sample["score"]
    weights = counts * np.where(truth, rate / truth.sum(), (1 - rate) / (~truth).sum())
    if metric == "brier":
        return weights @ (score - truth) ** 2
    order = np.argsort(-score)
    found, flagged = (weights * truth)[..., order], weights[..., order].cumsum(-1)
    return (found * found.cumsum(-1) / np.maximum(flagged, 1e-300)).sum(-1) / rate


def stratified_bootstrap(metric, sample, rate):
    """The percentile bootstrap, redrawing each class alone."""
    rng, counts = np.random.default_rng(0), np.zeros((RESAMPLES, len(sample["truth"])))
    for own in (sample["truth"], ~sample["truth"]):
        counts[:, own] = rng.multinomial(own.sum(), np.ones(own.sum()) / own.sum(), RESAMPLES)
    return np.quantile(restated(metric, sample, rate, counts), LEVELS, method="weibull")


def best_against_each(truth, said):
    """The top model by accuracy, if exact McNemar tests at 5% part it from each other one."""
    right = {name: pred == truth for name, pred in said.items()}
    best = max(right, key=lambda name: right[name].sum())
    own = right.pop(best)
    tails = [special.bdtr((r & ~own).sum(), (r != own).sum(), 0.5) for r in right.values()]
    return best if 2 * np.max(tails) <= RISK else None


def _clear(said, ends):
    """Of two models, by the limits of the first one's lead."""
    first, second = said
    return first if ends[0] > 0 else second if ends[-1] < 0 else None


def paired_squares(method):
    """The model whose squared errors are the smaller, by a method for a mean."""

    def winner(truth, said):
        first, second = ((pred - truth) ** 2 for pred in said.values())
        return _clear(said, method("bias", {"truth": first, "pred": second}))

    return winner


def paired_cluster_t(cluster):
    """The model whose absolute errors are the smaller."""

    def winner(truth, said):
        first, second = (np.abs(pred - truth) for pred in said.values())
        return _clear(said, student_t("bias", {"truth": first, "pred": second}, cluster))

    return winner


def paired_delong(truth, said):
    (a, pulls_a), (b, pulls_b) = (_placements({"truth": truth, "score": s}) for s in said.values())
    error = np.hypot(*(error_between((pulls_a - pulls_b)[rows])[0] for rows in (truth, ~truth)))
    return _clear(said, a - b + special.ndtri(LEVELS) * error)


def best_f1_threshold(truth, score):
    order = np.argsort(-score)
    f1 = truth[order].cumsum() / (np.arange(1, len(truth) + 1) + truth.sum())
    return score[order[f1.argmax()]]


def miscalibrated(truth, risk):
    """A z-test of the events observed against those expected."""
    z = (truth.sum() - risk.sum()) / np.sqrt(risk @ (1 - risk))
    return 2 * special.ndtr(-abs(z)) <= RISK
