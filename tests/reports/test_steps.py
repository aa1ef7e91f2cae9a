"""Worked steps, recomputed from nothing but their printed text."""

import math
import re
import statistics

import numpy as np
import polars as pl
import pytest

import assay
from assay import reports
from tests.reports.samples import EXAMPLES, diagnosis, result_of

FUNCTIONS = {
    "sqrt": math.sqrt,
    "log2": math.log2,
    "median": lambda *values: statistics.median(values),
    "max": lambda *values: max(values),
}
# These have no arithmetic to show on many rows.
IN_WORDS = {"Median error", "Largest error", "ROC AUC (one vs one)"}


def steps_in(text):
    found = re.findall(r"^(\S.*)\n((?:  =.*\n(?:    .*\n)*)+)", text + "\n", re.MULTILINE)
    return {title: " ".join(f" {lines}".split())[2:].split(" = ") for title, lines in found}


def table_in(text, column):
    """The rows, as numbers, of the table with that column."""
    head, *lines = re.search(rf"^.*  {re.escape(column)}.*\n(?:.+\n)+", text + "\n", re.M)[0].split(
        "\n"
    )
    width = len(re.split(r"  +", head.strip()))
    rows = (line.replace(",", "").split() for line in lines)
    return np.array(
        [r[1:] for r in rows if len(r) == width and r[0] != "Total" and r[1][-1].isdigit()], float
    )


def worked(line, **terms):
    return eval(line.replace("×", "*"), FUNCTIONS | terms)


def assert_gives(value, answer):
    number = re.match(r"[-+]?[\d,]+(?:\.(\d+))?", answer)
    value *= 100 if answer.endswith(("%", "points")) else 1
    half_a_digit = 0.50001 * 10.0 ** -len(number[1] or "")
    assert value == pytest.approx(float(number[0].replace(",", "")), abs=half_a_digit), answer


def assert_each_line_gives_its_result(text):
    for title, (*lines, answer) in steps_in(text).items():
        numeric = [
            x for x in lines if not re.search("[a-df-zA-Z]", re.sub("|".join(FUNCTIONS), "", x))
        ]
        if not answer.startswith("undefined"):
            assert numeric or title in IN_WORDS, title
            for line in numeric:
                assert_gives(worked(line), answer)


def assert_formulas_give_their_results(text, least, **terms):
    """Each first line, with the terms of the tables and the results of the steps above it."""
    done = 0
    for title, (formula, *_, answer) in steps_in(text).items():
        for words in sorted(terms, key=len, reverse=True):
            formula = re.sub(
                rf"(?<![\w']){re.escape(words)}(?![\w'])", f"T[{list(terms).index(words)}]", formula
            )
        if not answer.startswith("undefined") and title not in IN_WORDS:
            with np.errstate(all="ignore"):
                terms[title.lower()] = value = worked(
                    formula,
                    T=list(terms.values()),
                    sum=np.nansum,
                    mean=lambda each: np.nan_to_num(each)[terms["TP"] + terms["FN"] > 0].mean(),
                )
            assert_gives(value, answer)
            done += 1
    assert done >= least


@pytest.mark.parametrize("seed", range(20))
def test_classes(seed):
    random = np.random.default_rng(seed)
    classes = 3 + seed % 5
    matrix = random.integers(1, 10 ** (1 + seed % 4), (classes, classes)) + 9 * np.eye(
        classes, dtype=int
    )
    # One class is never predicted, and another never occurs.
    matrix[:, 0] *= seed % 3 > 0
    matrix[1] *= seed % 4 > 0
    text = assay.from_counts(matrix=matrix.tolist()).steps()
    tp, fn, fp, tn = table_in(text, "TP  ").T
    assert tp.tolist() == np.diag(matrix).tolist()
    assert_each_line_gives_its_result(text)
    assert_formulas_give_their_results(text, 11, TP=tp, FN=fn, FP=fp, TN=tn, n=(tp + fn).sum())


@pytest.mark.parametrize("seed", range(20))
def test_two_classes(seed):
    tp, fn, fp, tn = np.random.default_rng(seed).integers(6, [90, 30, 30, 10 ** (2 + seed % 6)])
    text = assay.from_counts(tp=tp, fn=fn, fp=fp, tn=tn).steps()
    listed = re.findall(r"^(TP|FN|FP|TN|n) +([\d,]+)", text, re.MULTILINE)
    assert_each_line_gives_its_result(text)
    terms = {name: int(cases.replace(",", "")) for name, cases in listed}
    assert_formulas_give_their_results(text, 13, **terms)


@pytest.mark.parametrize("seed", range(10))
def test_numbers(seed):
    actual, noise = np.random.default_rng(seed).normal(size=(2, 4 + seed)).round(1)
    actual = 10 * actual + 50.5
    text = assay.evaluate(truth=actual, pred=actual + noise * 10.0 ** (seed % 3 - 1)).steps()
    actual, predicted, error, squared = table_in(text, "Predicted").T
    size, relative, spread = table_in(text, "|Error|").T
    expected = [
        predicted - actual,
        error**2,
        abs(error),
        size / actual,
        (actual - actual.mean()) ** 2,
    ]
    np.testing.assert_allclose([error, squared, size, relative, spread], expected, 1e-5, 1e-9)
    assert_each_line_gives_its_result(text)
    totals = {
        "total error": error,
        "total squared error": squared,
        "total absolute error": size,
        "total of |error / actual|": relative,
        "total of (actual - mean)²": spread,
    }
    terms = {words: column.sum() for words, column in totals.items()}
    assert_formulas_give_their_results(text, 6, n=len(actual), **terms)


def test_scores():
    truth, score = [1, 1, 0, 0, 1, 0, 1], [0.9, 0.4, 0.6, 0.2, 0.6, 0.1, 0.7]
    text = assay.evaluate(truth=truth, score=score).steps()
    below, precision = table_in(text, "Negatives below").T[2:]
    assert below.tolist() == [3, 3, 2.5, 2]
    assert precision.tolist() == [1, 1, 0.75, 0.8]
    _, given, surprise, squared = table_in(text, "Its probability").T
    np.testing.assert_allclose([surprise, squared], [-np.log(given), (1 - given) ** 2], 1e-4)
    steps = steps_in(text)
    assert steps["ROC AUC"][1] == f"{below.sum()} / (4 × 3)"
    assert worked(steps["Average precision"][1]) == pytest.approx(precision.mean())
    assert worked(steps["Log loss"][1]) == pytest.approx(surprise.mean(), 1e-4)
    assert worked(steps["Brier score"][1]) == pytest.approx(squared.mean(), 1e-4)


def test_another_base_rate_is_worked_by_bayes_rule():
    text = assay.from_counts(tp=90, fn=10, fp=9, tn=91, prevalence=0.01).steps()
    cells = re.findall(r"^[TF][PN] +(0\.\d+)  (.*)", text, re.MULTILINE)
    assert [float(share) for share, _ in cells] == [0.009, 0.001, 0.0891, 0.9009]
    assert [worked(line) for _, line in cells] == pytest.approx([0.009, 0.001, 0.0891, 0.9009])
    assert steps_in(text)["Precision at a base rate of 1%"][-2:] == ["0.009 / 0.0981", "9.2%"]


def two_models(**options):
    return assay.compare(EXAMPLES / "two_models.csv", score=["logistic", "tree"], **options)


RUN = {"query": [1, 1, 1, 2, 2], "item": [1, 2, 3, 1, 2], "score": [3, 2, 1, 2, 1]}
OTHERS = {
    "costs": lambda: diagnosis(cost="fp=5,fn=100", threshold="auto", prevalence=0.02),
    "net benefit": lambda: diagnosis(metric="net_benefit@0.1"),
    "digits": lambda: result_of("classes"),
    "long names": lambda: result_of("long names"),
    "regression": lambda: result_of("regression"),
    "comparison": lambda: result_of("comparison"),
    "restated comparison": lambda: two_models(metric="precision", prevalence=0.01),
    "weights": lambda: assay.evaluate(truth=[1, 0, 1], score=[0.3, 0.4, 0.8], weight=[1, 2.5, 3]),
    "values": lambda: assay.evaluate(value=[0.25, 1.5, 7.125]),
    "ones": lambda: result_of("ones"),
    "bounds": lambda: assay.evaluate(truth=[1.5, 9], lower=[1, 2], upper=[3, 7], level=0.8),
    "ranking": lambda: assay.evaluate(
        pl.DataFrame({**RUN, "truth": [0, 2, 1, 1, 0]}), query="query", item="item"
    ),
    "labels": lambda: assay.evaluate(
        truth=[["a"], ["a", "b"], ["c"]], pred=[["a"], ["b"], ["a"]], task="multilabel"
    ),
}


@pytest.mark.parametrize("kind", OTHERS)
def test_each_line_of_every_task_gives_its_result(kind):
    text = OTHERS[kind]().steps()
    assert steps_in(text)
    assert_each_line_gives_its_result(text)


@pytest.mark.parametrize("asked", [False, True])
def test_an_exercise_leads_with_its_arithmetic_and_gives_it_once(asked, capsys):
    reports.show(assay.evaluate(truth=[1, 1, 0, 0], pred=[0, 0, 0, 1]), steps=asked)
    text = capsys.readouterr().out
    assert "Do not use" not in text
    assert text.count("= TP / (TP + FN)") == text.count("true positives (TP)") == 1
    assert text.index("= TP / (TP + FN)") < text.index("How good it is")
