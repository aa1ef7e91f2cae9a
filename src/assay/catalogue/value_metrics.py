"""Metrics of a number that each row is given, such as a grade or a latency."""

from dataclasses import replace
from math import inf

import numpy as np

from assay.catalogue.formula import Formula, n, row_sum, term
from assay.catalogue.metric import MeanMetric, Parameter, PassRate, Shown

TOPIC = "Metrics of a value for each row"

value = row_sum("value", "total of the values", np.asarray)

MEAN = MeanMetric(
    "mean",
    "Mean",
    answers="What is the value of a row, on average?",
    use_when="Each row has a number of its own: right or wrong, a grade, a latency or your own "
    "loss. Name its column with --value; --better lower turns it round.",
    reads="values",
    formula=value / n,
    range=(-inf, inf),
    unit="data",
    undefined_when="the values are too large to add up in 64 bits",
    shown=Shown.MAIN | Shown.SUBGROUPS,
    measures_skill=True,
)

QUESTIONS = "questions"


def solved(tries: object) -> str:
    """The name of the total over the questions, for so many tries."""
    return f"solved@{tries}"


def _share_solved(tries: object) -> Formula:
    return term(solved(tries), f"total chance of a pass in {tries}") / term(QUESTIONS)


def _for_tries(metric: PassRate) -> PassRate:
    answers = metric.answers.replace(" 1 tries", " 1 try")
    return replace(metric, formula=_share_solved(metric.argument), answers=answers)


PASS_AT = PassRate(
    "pass@K",
    "Pass@K",
    answers="What share of the questions would get at least one 1 in K tries?",
    use_when="Each question was tried K times or more, and one good try is enough, as when tests "
    "pick the program that works. Name the question with --cluster. With n tries of which c "
    "pass, a question scores 1 - C(n - c, K) / C(n, K), which has no bias.",
    formula=_share_solved("K"),
    parameter=Parameter("K", "how many tries a question gets", 5, complete=_for_tries),
    shown=Shown.MAIN | Shown.SUBGROUPS,
    on_request=True,
)
