"""What each metric and term means, for `assay describe` and the manual."""

import difflib
import re
from dataclasses import dataclass
from math import inf

from assay.base.errors import InputError
from assay.catalogue.gaps import GAP_NAME
from assay.catalogue.metric import HitShare, Metric, QueryMean
from assay.catalogue.registry import BY_TOPIC, find_metric
from assay.catalogue.steps import formula_text


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    topic: str
    meaning: str
    aliases: tuple[str, ...] = ()
    # Such as ("Formula", "TP / (TP + FN)").
    facts: tuple[tuple[str, str], ...] = ()


_DIRECTIONS = {
    "higher": "higher is better",
    "lower": "lower is better",
    "zero": "0 is best",
    "one": "1 is best",
    "neither": "neither end is better",
}


def _metric_entry(metric: Metric, topic: str) -> Entry:
    facts = [*_formulas(metric), ("Range", f"{_range(metric)}; {_DIRECTIONS[metric.better]}")]
    if (parameter := metric.parameter) and metric.argument is None:
        example = metric.at(parameter.example).name
        facts.append((f"@{parameter.symbol}", f"{parameter.means}, as in {example}"))
    facts.append(("Use when", metric.use_when))
    if metric.undefined_when != Metric.undefined_when:
        facts.append(("Undefined when", metric.undefined_when.format(label="positive")))
    return Entry(metric.name, metric.title, topic, metric.answers, metric.aliases, tuple(facts))


def _formulas(metric: Metric) -> list[tuple[str, str]]:
    if metric.formula is None:
        return [("Formula", metric.definition)]
    forms = {"Formula": metric.formula, "Equal to": metric.also}
    if two := metric.two_class_formula or metric.two_class_textbook:
        forms = {"Formula": two, "More classes": metric.formula}
    lines = [(title, formula_text(form)) for title, form in forms.items() if form]
    text = formula_text(metric.formula)
    counted = "queries" if metric.reads in (QueryMean.reads, HitShare.reads) else "rows"
    keys = {
        "sum() adds over the classes, each in turn the positive one": "sum(" in text,
        "mean() is over the classes in the truth, each in turn the positive one": "mean(" in text,
        f"n is the number of {counted}": "n" in metric.terms,
    }
    where = "; ".join(key for key, needed in keys.items() if needed)
    return [*lines, ("Where", where)] if where else lines


def _range(metric: Metric) -> str:
    low, high = metric.range
    if high == inf:
        return "any number" if low == -inf else f"{low:g} or more"
    return f"{high:g} or less" if low == -inf else f"{low:g} to {high:g}"


def _terms(topic: str, meanings: dict[str, str]) -> list[Entry]:
    """Each key is a term's name, and then its other names, parted by commas."""
    entries = []
    for names, meaning in meanings.items():
        name, *aliases = names.split(", ")
        entries.append(Entry(name, name, topic, meaning, tuple(aliases)))
    return entries


_EVALUATION = {
    "TP, true positive, hit": "A positive case that the model called positive: an ill patient who "
    "was diagnosed.",
    "FP, false positive, false alarm, type I error, type 1 error": "A negative case that the model "
    "called positive: good mail sent to the spam folder. Precision falls with each one.",
    "FN, false negative, miss, type II error, type 2 error": "A positive case that the model "
    "called negative: an ill patient sent home. Recall falls with each one.",
    "TN, true negative": "A negative case that the model called negative: a healthy patient who "
    "was cleared.",
    "confusion matrix, error matrix": "A table that counts the cases for each pair of an actual "
    "class (rows) and a predicted class (columns). Right answers lie on the diagonal. With two "
    "classes the first row is TP and FN, and the second is FP and TN.",
    "positive class, positive": "The class that you are looking for, such as fraud or disease. "
    "Precision, recall and F1 speak of it, and change if you pick the other. Set it with "
    "--positive.",
    "threshold, cutoff": "The score at or above which a case is called positive. Lowering it "
    "catches more positives and raises more false alarms. --threshold auto picks one that meets "
    "--require, or that has the least --cost.",
    "prevalence, base rate": "The share of cases that are positive. When positives are rarer in "
    "use than in the test data, precision is lower there, even with the same recall and "
    "specificity. --prevalence restates precision and NPV for another rate.",
    "baseline, no information rate": "What doing nothing would score: always predicting the "
    "commonest class, the mean, or the most popular items. A model is worth only as much as it "
    "beats this.",
    "interval, confidence interval, confidence": "The range in which a metric's true value "
    "plausibly lies, given how many cases were tested. Of many 95% intervals, about 95 in 100 "
    "hold the true value. It allows for chance, but not for test data that is unlike real use.",
    "requirement, require, gate, verdict, pass, fail": "A rule such as recall>=0.95. It passes "
    "when the data shows, with confidence, that the true value meets it, and fails when the data "
    "shows that it does not. Otherwise it is unproven. The exit status is 0, 1 or 3.",
    "unproven": "The data cannot show whether a requirement is met. 58 caught of 58 is a recall of "
    "100%, yet a model with a true recall of 95% does that more than one time in twenty. Test on "
    "more cases; the report says roughly how many.",
    "p-value, significance": "How often chance alone would make a gap this large between two "
    "equally good models. A large one means that the rows cannot tell, not that the models are "
    "equal.",
    "calibration, reliability": "Whether probabilities mean what they say: of the cases given 0.8, "
    "about 80% should be positive. A model can rank well and still be badly calibrated. "
    "calibration_error, calibration_slope and observed_expected measure it.",
    "ROC curve, roc": "Recall against the false alarm rate, at every threshold. Nearer the top "
    "left is better, and the diagonal is chance. The area under it is roc_auc.",
    "precision-recall curve, pr curve": "Precision against recall, at every threshold. When "
    "positives are rare it shows false alarms that the ROC curve hides. average_precision sums "
    "it up.",
    "gap, fairness, disparity, equal opportunity, demographic parity": "The largest difference in "
    "a metric between subgroups, as in recall_gap[sex] (equal opportunity) or flagged_gap[sex] "
    "(demographic parity). Chance alone opens some gap, which its interval allows for.",
    "ranking, query, relevance": "A list of items for each query, such as a search or a user, in "
    "the order of their scores. An item is relevant if its relevance is above 0, whether or not "
    "it was retrieved. Each query counts once, however long its list.",
    "error, residual": "In regression, predicted minus actual, so above 0 is too high. Squaring "
    "errors stops them cancelling and makes the large ones count most.",
    "cluster": "Rows that are not independent, such as the visits of one patient. They hold less "
    "evidence than their number suggests, so intervals must be wider. Name the column with "
    "--cluster.",
    "weight, sample weight": "How much a row counts. A sampling weight corrects for how rows were "
    "drawn and adds no evidence; with --weight-kind counts it is a number of identical rows.",
    "subgroup, slice, segment": "The rows that share a value, such as one site or age band. A good "
    "average can hide a bad subgroup. --by reports each one, and --find-weak searches for them.",
    "support": "The number of rows that really belong to a class or subgroup. With little support "
    "a metric is uncertain, however large the whole file is.",
    "macro, macro average": "A metric worked out for each class, then averaged with every class "
    "counting the same. Rare classes weigh as much as common ones.",
    "micro, micro average": "A metric worked out once from the counts of all classes pooled. With "
    "one class a row, micro precision, recall and F1 all equal accuracy.",
    "multilabel, multi-label": "Each row has any number of labels, such as the topics of an "
    "article. Pass --task multilabel. Each label is then judged as a class against the rest.",
    "weighted average, weighted": "A metric worked out for each class, then averaged in "
    "proportion to the classes' sizes. Common classes decide it.",
    "imbalance, class imbalance, imbalanced data, accuracy paradox": "One class is much rarer than "
    "another. If 1% are ill, calling everyone healthy is 99% accurate and finds nobody. Look at "
    "recall, precision and average precision instead.",
    "overfitting, overfit, generalisation": "The model has learned the quirks of its training "
    "rows, and does worse on new ones. Judge it on rows that it never saw; --train-predictions "
    "measures the gap.",
    "underfitting, underfit": "The model is too simple for the pattern, and does poorly on "
    "training rows and new rows alike. In k-NN, too large a k causes it.",
    "test set, unseen data, holdout": "Rows kept out of training and tuning, and so a fair trial "
    "of how the model will do in use.",
    "leakage, leak": "The model had access to the answer: a test row is also a training row, or a "
    "column gives the target away. Metrics are then too good. assay knn audit looks for shared "
    "rows.",
    "classification": "Predicting a class, such as spam or not. It is measured from the confusion "
    "matrix: accuracy, precision, recall and F1.",
    "regression": "Predicting a number, such as a price. It is measured by the size of the errors: "
    "MAE, MSE, RMSE and R2. Accuracy does not apply, as a prediction is rarely exact.",
}
_NEIGHBORS = {
    "k-NN, k nearest neighbors, nearest neighbors, neighbors": "Predicting a row from the training "
    "rows most like it, in four steps: choose k, measure the distance to every training row, take "
    "the k nearest, then let them vote on the class or average their numbers.",
    "k, choosing k": "How many neighbours decide. A small k follows noise; a large k blurs the "
    "borders and favours the commonest class. -k auto tries each by leave-one-out.",
    "lazy learning, lazy learner, instance-based learning": "Learning by keeping the training rows "
    "and doing the work at prediction time. No formula is fitted, so new rows count at once, but "
    "every prediction needs a search and the model is as large as the data.",
    "distance": "How unlike two rows are; 0 is identical. It decides who the neighbours are, so "
    "it and the scaling matter more than k. Set it with --distance.",
    "Euclidean": "The straight-line distance: the square root of the sum of squared differences. "
    "From (0, 0) to (3, 4) it is 5. The usual choice for measurements.",
    "Manhattan, city block, taxicab": "The sum of the absolute differences. From (0, 0) to (3, 4) "
    "it is 7. One wild column sways it less than it does the Euclidean distance.",
    "Chebyshev": "The largest difference in any one column. From (0, 0) to (3, 4) it is 4. Rows "
    "are near only if they are near in every column.",
    "Minkowski": "The p-th root of the sum of absolute differences to the power p. p = 1 is "
    "Manhattan, p = 2 is Euclidean, and a very large p approaches Chebyshev.",
    "cosine, cosine similarity": "1 minus the cosine of the angle between two rows: 0 for the same "
    "direction, 1 at right angles, 2 for opposite. It ignores size, which suits text, embeddings "
    "and ratings.",
    "Hamming": "The share of columns in which two rows differ. It suits categories and yes/no "
    "columns, where values are only equal or not.",
    "Gower": "The mean gap over the columns: for a number, the difference as a share of the "
    "column's range; for a category, 0 if equal and 1 if not. It suits mixed tables.",
    "scaling, scale, standardisation, normalisation": "Putting columns on a common footing before "
    "measuring distance. Without it, income in the thousands drowns age in the tens. It is fitted "
    "on the training rows alone. Set it with --scale.",
    "voting, vote, majority vote": "How neighbours become a prediction: the class with the most "
    "votes, or for numbers the mean. --vote uniform counts all alike; --vote distance gives nearer "
    "rows more say.",
    "ties": "Rows equally far away for the last place, or classes with equal votes. By default "
    "tied rows share the place and the nearer class wins, so row order does not matter. "
    "--ties first is the textbook rule: the earlier row, then the lowest label.",
    "leave-one-out, loo, cross-validation": "Predicting each training row from all the others. It "
    "tests on unseen rows without setting any aside, and in k-NN one search gives it for every k.",
    "decision boundary, decision region": "The line at which the predicted class changes. In k-NN "
    "it can take any shape: jagged for a small k, smoother for a large one.",
    "outlier, outlier score": "A row that is far from its nearest neighbours, compared with most "
    "rows. It may be a typing error or a rare case. assay knn audit lists them.",
    "curse of dimensionality, many columns": "With many columns, all rows lie about equally far "
    "apart, and the nearest are hardly alike. Columns of noise make it worse. --scale auto tries "
    "weighting columns and fewer dimensions.",
    "strengths, advantages": "k-NN is simple, needs no training, assumes no shape for the pattern, "
    "serves classes and numbers alike, takes new rows at once, and can show the cases behind "
    "each prediction.",
    "weaknesses, disadvantages, limitations": "k-NN keeps every row and searches them for each "
    "prediction, so it needs memory and time on large data. Unscaled or irrelevant columns, wrong "
    "labels and imbalance mislead it, and it cannot predict beyond the values that it has seen.",
    "applications, uses": "k-NN suits tasks where like cases have like answers: handwriting and "
    "image recognition, diagnosis from similar patients, recommendation, assigning customers to "
    "segments, and spotting fraud as outliers.",
}

METRIC_ENTRIES = tuple(_metric_entry(each, topic) for topic in BY_TOPIC for each in BY_TOPIC[topic])
ENTRIES = (*METRIC_ENTRIES, *_terms("Evaluation", _EVALUATION), *_terms("k-NN", _NEIGHBORS))


def search_key(name: str) -> str:
    """The same for a name in any case or spacing, singular or plural, British or American."""
    key = re.sub(r"[^\w+]+|_", "", name.casefold()).replace("bour", "bor").replace("iz", "is")
    return re.sub(r"(?<=ss)es$|(?<=..[^s])s$", "", key)


_SPELLED = {name: each for each in ENTRIES for name in (each.name, each.title, *each.aliases)}
# `name@K` is also found without its parameter, where that is no other entry's name.
_BY_KEY = {search_key(name.partition("@")[0]): each for name, each in _SPELLED.items()}
_BY_KEY |= {search_key(name): each for name, each in _SPELLED.items()}
# Words that people add to a name, as in "Euclidean distance" and "strengths of k-NN".
_PADDING = re.compile(r"^(the|k-?nn) |[ _](distance|score|metric|(of|in) k-?nn)$", re.IGNORECASE)


def look_up(name: str) -> Entry:
    """The entry for any name of a metric or term.

    >>> look_up("Sensitivity").name, look_up("false positives").name
    ('recall', 'FP')
    """
    for spelling in (name, _PADDING.sub("", name)):
        if entry := _BY_KEY.get(search_key(spelling)):
            return entry
    if gap := GAP_NAME.fullmatch(name.strip()):
        metric = find_metric(name if gap["scope"] else f"{name}[COLUMN]")
        return _metric_entry(metric, "Evaluation")
    if "@" in name:
        metric = find_metric(name)
        return _metric_entry(metric, _BY_KEY[search_key(metric.family or metric.name)].topic)
    key = search_key(name)
    close = [known for known in _BY_KEY if len(key) > 2 and known.startswith(key)]
    close = close or difflib.get_close_matches(key, _BY_KEY, cutoff=0.75)
    names = list(dict.fromkeys(_BY_KEY[known].name for known in close))[:3]
    hint = f"Did you mean {' or '.join(names)}? " if names else ""
    raise InputError(f"There is no metric or term {name!r}. {hint}`assay describe` lists them all.")
