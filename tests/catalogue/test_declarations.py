"""What each declaration claims of its metric is true."""

from itertools import product

import numpy as np
import pytest

import assay
from assay.catalogue.formula import Terms
from assay.catalogue.label_metrics import label_terms
from assay.catalogue.metric import ErrorMetric, LabelMetric, Proportion, RankMetric, TruthSpread
from assay.catalogue.registry import BY_TOPIC, METRICS, find_metric

CONSTANTS = {"beta": 2, "level": 0.9, "T": 0.2}
CONSTANTS |= {"cost_fp": 5, "cost_fn": 9, "cost_tp": 1, "cost_tn": -1}
# TP, FN, FP and TN of every small table, and of those with no empty cell.
TABLES = np.array(list(product(range(5), repeat=4)), dtype=float)[1:]
FULL = TABLES[TABLES.all(axis=1)]
RNG = np.random.default_rng(0)
ACTUAL = RNG.gamma(2, 3, 50)


def each(test):
    chosen = [metric for metric in METRICS.values() if test(metric)]
    assert chosen
    return pytest.mark.parametrize("metric", chosen, ids=lambda metric: metric.name)


def of_labels(metric):
    return isinstance(metric, LabelMetric) and metric.reads == "labels"


def value(formula, tables):
    tp, fn, fp, tn = tables.T
    counts = [np.stack(pair, axis=-1) for pair in ((tp, tn), (fn, fp), (fp, fn))]
    return formula(label_terms(*counts, (counts[0] + counts[1] > 0) * 1.0, 0, **CONSTANTS))


def test_every_spelling_leads_to_its_own_metric():
    declared = [metric for metrics in BY_TOPIC.values() for metric in metrics]
    assert len(declared) == len(METRICS)
    for metric in declared:
        for spelling in (metric.name, metric.title, *metric.aliases):
            if metric.parameter:
                example = metric.parameter.example
                found = find_metric(f"{spelling.partition('@')[0]}@{example}".upper())
                assert (found.family, found.argument) == (metric.name, example)
            if not metric.needs_argument:
                assert find_metric(spelling.upper()) is metric


def test_a_row_sum_has_one_meaning_and_no_name_that_a_summary_uses():
    sums = {pair for metric in METRICS.values() for pair in metric.row_sums.items()}
    names = {name for name, _ in sums}
    assert len(names) == len(sums) > 5
    assert not names & {"n", "weight", "squares", "offset", "offset_squared", "certain_errors"}


@each(lambda metric: True)
def test_it_says_how_it_is_worked_out_and_names_only_metrics_that_exist(metric):
    assert (metric.formula is None) == bool(metric.definition)
    assert {metric.average_of, metric.total_of} <= {None, *METRICS}
    assert bool(metric.needs) == bool(metric.terms.keys() & CONSTANTS.keys())


@each(lambda metric: metric.two_class_formula)
def test_the_formula_for_two_classes_is_the_general_one(metric):
    found, general = (value(form, TABLES) for form in (metric.two_class_formula, metric.formula))
    np.testing.assert_allclose(found, general, atol=1e-12)


@each(lambda metric: metric.also or metric.follows)
def test_other_forms_give_the_same_value(metric):
    result = assay.from_counts(tp=7, fn=3, fp=5, tn=11)
    if not of_labels(metric):
        result = assay.evaluate(truth=ACTUAL, pred=ACTUAL[::-1])
    values = {name: estimate.value for name, estimate in result.metrics.items()}
    if metric.also:
        assert metric.also(Terms(values)) == pytest.approx(values[metric.name])
    if metric.follows:
        source, follow = metric.follows
        assert follow(source.formula(result.terms)) == pytest.approx(values[metric.name])
        assert (np.diff(follow(np.linspace(0, 1, 50))) > 0).all()


@each(of_labels)
def test_it_keeps_to_its_range_and_a_corrected_error_never_hurts(metric):
    values = value(metric.formula, TABLES)
    assert metric.range[0] - 1e-12 <= np.nanmin(values) < np.nanmax(values) <= metric.range[1]
    before = metric.merit(value(metric.formula, FULL + 1))
    for corrected in ([1, -1, 0, 0], [0, 0, -1, 1]):
        assert (metric.merit(value(metric.formula, FULL + 1 + corrected)) >= before - 1e-12).all()


@each(lambda metric: of_labels(metric) and isinstance(metric, Proportion))
def test_a_proportion_counts_each_row_once_at_most(metric):
    formula = metric.formula_for(2)
    assert formula.operator == "/"
    hits, trials = (value(part, np.eye(4)) for part in formula.operands)
    if metric.name == "f1_micro":
        hits, trials = hits / 2, trials / 2
    assert set(zip(hits, trials, strict=True)) <= {(0, 0), (0, 1), (1, 1)}


@each(lambda metric: of_labels(metric) and metric.per_class)
def test_the_slope_is_how_raising_the_threshold_moves_it(metric):
    unflagged = ([-1, 1, 0, 0], [0, 0, -1, 1])
    moves = np.array([value(metric.formula, FULL + step) for step in unflagged])
    moves -= value(metric.formula, FULL)
    assert int(np.nanmax(moves) > 1e-12) - int(np.nanmin(moves) < -1e-12) == metric.threshold_slope


@each(of_labels)
def test_whether_it_moves_with_the_base_rate(metric):
    before, after = (value(metric.formula, FULL * [times, times, 1, 1]) for times in (1, 7))
    assert np.allclose(before, after) != metric.moves_with_base_rate


@each(lambda metric: isinstance(metric, RankMetric))
def test_chance_is_its_value_when_every_score_is_the_same(metric):
    truth, score = [1] * 3 + [0] * 7, np.full(10, 0.4)
    if not metric.per_class:
        truth, score = [0] * 3 + [1] * 2 + [2] * 5, np.tile([0.2, 0.3, 0.5], (10, 1))
    found = assay.evaluate(truth=truth, score=score)[metric.name].value
    assert metric.chance(np.array([0.3, 0.7])) == pytest.approx(found)


@each(lambda metric: isinstance(metric, ErrorMetric) and metric.at_mean)
def test_at_mean_is_its_value_for_predicting_the_mean(metric):
    spread = TruthSpread(ACTUAL.var(), np.abs(ACTUAL - ACTUAL.mean()).max())
    found = assay.evaluate(truth=ACTUAL, pred=np.full(50, ACTUAL.mean()))[metric.name].value
    assert metric.at_mean(spread) == pytest.approx(found, abs=1e-12)


@each(lambda metric: isinstance(metric, ErrorMetric))
def test_its_unit_is_how_it_scales_with_the_data(metric):
    small, large = (
        assay.evaluate(truth=ACTUAL * scale, pred=ACTUAL[::-1] * 1.1 * scale)[metric.name].value
        for scale in (1, 10)
    )
    assert large == pytest.approx(small * {"data": 10, "squared data": 100}.get(metric.unit, 1))
