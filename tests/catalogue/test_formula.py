"""Formula trees: their values, their text and their worked steps."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.catalogue.formula import Formula, Terms, or_zero, sqrt, term, total
from assay.catalogue.label_metrics import label_terms
from assay.catalogue.registry import METRICS
from assay.catalogue.steps import formula_text, work_out

a, b, c = map(term, "abc")
VALUES = {"a": 1.7, "b": -3.1, "c": 11.3}
TREES = st.recursive(
    st.sampled_from([a, b, c]),
    lambda inner: st.builds(Formula, st.sampled_from("+-*/"), st.tuples(inner, inner)),
    max_leaves=8,
)


def arithmetic(text, **names):
    return eval(text.replace("×", "*"), {"sqrt": math.sqrt, **names})


def terms_of(matrix, **constants):
    tp = np.diag(matrix).astype(float)
    fn, fp = np.sum(matrix, axis=1) - tp, np.sum(matrix, axis=0) - tp
    return label_terms(tp, fn, fp, np.ones(len(tp)), 0, **constants)


@given(TREES)
def test_python_reads_the_text_as_the_same_value(tree):
    try:
        expected = arithmetic(formula_text(tree), **VALUES)
    except ZeroDivisionError:
        expected = math.nan
    assert tree(Terms(VALUES)) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("tree", "text"),
    [
        (a - (b - c), "a - (b - c)"),
        (a - b - c, "a - b - c"),
        (a + (b - c), "a + b - c"),
        (a / (b * c), "a / (b × c)"),
        ((a + b) * c, "(a + b) × c"),
        (1 - 2 * a, "1 - 2 × a"),
        (sqrt(a + b) / total(c), "sqrt(a + b) / sum(c)"),
        (term("tp", "hits") + 1, "hits + 1"),
    ],
)
def test_only_the_needed_brackets_are_written(tree, text):
    assert formula_text(tree) == text


def test_dividing_by_zero_is_undefined_unless_it_is_to_count_as_zero():
    terms = Terms({"a": [1, 0, 6], "b": [0, 0, 3]})
    np.testing.assert_array_equal((a / b)(terms), [np.nan, np.nan, 2])
    np.testing.assert_array_equal(or_zero(a / b)(terms), [0, 0, 2])


def test_a_term_is_of_each_class_inside_a_total_and_of_one_outside():
    terms = Terms({"a": [2, 5]}, {"a": [[2, 3, 5], [5, 5, 10]]})
    np.testing.assert_allclose((a / total(a))(terms), [0.2, 0.25])


def test_products_of_large_counts_do_not_overflow():
    assert (a * a * a)(Terms({"a": np.int64(2**40)})) == 2.0**120


def test_rewriting_replaces_the_outermost_match_once():
    swapped = (a + b * a).rewrite(lambda node: a - c if node == a else None)
    assert formula_text(swapped) == "a - c + b × (a - c)"


def test_the_steps_of_f1_show_both_forms_and_end_in_numbers():
    terms = terms_of([[80, 10], [5, 105]])
    lines = work_out(METRICS["f1"], terms, {"precision": 0.5, "recall": 0.25})
    assert lines == [
        "2 × TP / (2 × TP + FP + FN)",
        "2 × 80 / (2 × 80 + 5 + 10)",
        "160 / 175",
        "2 × precision × recall / (precision + recall)",
        "2 × 0.5 × 0.25 / (0.5 + 0.25)",
    ]
    assert work_out(METRICS["f1"], terms, {"precision": None, "recall": 0.0}) == lines[:3]


@pytest.mark.parametrize("matrix", [[[8, 30], [50, 15]], [[5, 3, 2], [4, 40, 6], [1, 5, 39]]])
@pytest.mark.parametrize("name", [n for n, metric in METRICS.items() if metric.reads == "labels"])
def test_every_line_of_numbers_comes_to_the_value(name, matrix):
    prices = {"cost_fp": 5, "cost_fn": 100, "cost_tp": -2, "cost_tn": 0}
    terms, metric = terms_of(matrix, beta=2, T=0.2, **prices), METRICS[name]
    _, *lines = work_out(metric, terms, {"precision": None, "recall": None})
    assert lines
    for line in lines:
        assert arithmetic(line) == pytest.approx(metric.formula(terms), rel=2e-4)


def test_a_long_sum_is_cut_short():
    lines = work_out(METRICS["accuracy"], terms_of(np.diag(np.arange(1, 31))), {})
    assert lines[1:] == ["(1 + 2 + 3 + 4 + ... + 30) / 465", "465 / 465"]
