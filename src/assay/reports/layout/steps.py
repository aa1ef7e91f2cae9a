"""The arithmetic behind an evaluation, for someone who wants to follow it by hand."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from math import isclose

import numpy as np

from assay.base.numbers import SHARE, count, plain, plural
from assay.base.text import label_text, quoted, sentence
from assay.catalogue.formula import Terms
from assay.catalogue.label_metrics import label_terms
from assay.catalogue.metric import (
    ErrorQuantile,
    LabelMetric,
    NetBenefit,
    ProbabilityLoss,
    RankMetric,
)
from assay.catalogue.steps import formula_lines, work_out, worked_formula
from assay.reports.blocks import CELL_NAMES, Block, Row, Step, Table, Text
from assay.reports.layout.bounds import bounds_table
from assay.reports.layout.error_steps import error_tables, quantile_lines
from assay.reports.layout.label_sets import row_workings
from assay.reports.layout.matrix import exercise_matrix
from assay.reports.layout.metrics import main_names, relevant_names, restated_estimates
from assay.reports.layout.rankings import query_workings
from assay.reports.layout.score_steps import rank_terms, score_tables
from assay.reports.layout.values import value_workings
from assay.reports.layout.worked import term_of, worked_table
from assay.results.evaluation import Evaluation, is_cross_fitted, notation
from assay.statistics.estimate import Estimate
from assay.tasks.binary import four_counts
from assay.tasks.registry import TASKS

_PART_DIGITS = 5


def worked_steps(result: Evaluation) -> list[Block]:
    first, rest = split_steps(result)
    return [*first, *rest]


def split_steps(result: Evaluation) -> tuple[list[Block], list[Block]]:
    """The tables and the main metrics that they give, and then the rest."""
    workings, names = TASKS[result.task].workings, relevant_names(result)
    of_scores = [n for n in names if isinstance(result.catalogue[n], RankMetric | ProbabilityLoss)]
    # A textbook form is written in other metrics, and so follows them.
    others = sorted(
        (name for name in names if name not in of_scores),
        key=lambda name: result.catalogue[name].two_class_textbook is not None,
    )
    scores = [*score_tables(result), *_steps(result, of_scores)] if of_scores else []
    main = set(main_names(result))
    leading, later = ([n for n in others if (n in main) == first] for first in (True, False))
    if not leading:
        return scores, [*_steps(result, later), *_restated(result)]
    tables = _WORKINGS[workings](result) if workings else []
    rest = [*_steps(result, later), *scores, *_restated(result)]
    return [*tables, *_steps(result, leading)], rest


def _steps(result: Evaluation, names: Iterable[str]) -> Iterator[Block]:
    for name in names:
        metric, terms = result.catalogue[name], _terms(result, name)
        if isinstance(metric, NetBenefit) and metric.argument is not None:
            tp, fp = (count(float(np.asarray(terms.values[cell]))) for cell in ("tp", "fp"))
            own = f"Flagging from {SHARE.exact(metric.argument)}, TP is {tp} and FP is {fp}."
            yield Text(own)
        formula = worked_formula(metric, terms)
        parts = (node for node in (formula.nodes() if formula else ()) if node.operator == "named")
        for part in dict.fromkeys(each for each in parts if each.words not in result.metrics):
            written = partial(plain, digits=_PART_DIGITS)
            lines = formula_lines(part.operands[0], terms, written)
            yield Step(sentence(part.words), [*lines, written(float(part(terms)))])
        yield metric_step(result, name)


def _terms(result: Evaluation, name: str) -> Terms:
    if isinstance(result.catalogue[name], RankMetric):
        return rank_terms(result)
    return result.own_terms.get(name, result.terms)


def metric_step(result: Evaluation, name: str, title: str | None = None) -> Step:
    metric = result.catalogue[name]
    values = {known: estimate.value for known, estimate in result.metrics.items()}
    lines = work_out(metric, _terms(result, name), values, notation(result, name).number)
    if isinstance(metric, ErrorQuantile):
        lines += quantile_lines(result, metric)
    answer = _answer(result, name, result.metrics[name])
    return Step(title or metric.title, list(dict.fromkeys((*lines, answer))))


def _answer(result: Evaluation, name: str, estimate: Estimate) -> str:
    if estimate.value is None:
        return f"undefined: {estimate.undefined}"
    answer = notation(result, name).number(estimate.value)
    # A result that is exact in fewer digits is written in those: 3.4, not 3.40.
    if answer[-1] == "0" and abs(float(answer.replace(",", "")) - estimate.value) < 1e-12:
        return plain(estimate.value, 9)
    return answer


def _restated(result: Evaluation) -> list[Block]:
    """Bayes' rule, as the shares of all cases that fall in each cell."""
    if result.restated is None or (counts := four_counts(result)) is None:
        return []
    rate, classes = result.restated.prevalence, np.reshape(counts, (2, 2))
    if not (sizes := classes.sum(axis=1)).all():
        return []
    shares = classes / sizes[:, None] * [[rate], [1 - rate]]
    factors = (plain(rate, 15), f"(1 - {plain(rate, 15)})")
    rows = [
        Row.of(
            cell.upper(),
            plain(shares.flat[at], _PART_DIGITS),
            f"{factors[at // 2]} × {count(counts[at])} / {count(sizes[at // 2])}",
        )
        for at, cell in enumerate(CELL_NAMES)
    ]
    right, wrong = np.diag(shares), np.diag(shares[:, ::-1])
    own = label_terms(right, wrong, wrong[::-1], np.ones(2), 0)
    terms = Terms({**result.terms.values, **own.values}, own.per_class)
    at_rate, steps = f"at a base rate of {SHARE.exact(rate)}", []
    for name, estimate in restated_estimates(result).items():
        metric = result.catalogue[name]
        if not isinstance(metric, LabelMetric) or name in result.own_terms:
            continue
        formula = metric.formula_for(2)
        if formula and isclose(float(formula(terms)), float(estimate)):
            lines = formula_lines(formula, terms, notation(result, name).number)
            answer = _answer(result, name, estimate)
            steps.append(Step(f"{metric.title} {at_rate}", [*lines, answer]))
    intro = Text(f"From here on, each term is its share of all cases {at_rate}, and n is 1.")
    return [intro, Table(["Term", "Share", "From"], "lrl", rows), *steps] if steps else []


def _four_counts(result: Evaluation) -> list[Block]:
    if (counts := four_counts(result)) is None:
        return []
    if matrix := exercise_matrix(result):
        return [matrix, Text(f"n is the number of cases, {count(sum(counts))}.", quiet=True)]
    positive, negative = map(quoted, result.labels)
    meanings = [
        f"{sentence(name)}: actually {actual}, predicted {predicted}"
        for name, (actual, predicted) in zip(
            CELL_NAMES.values(), product((positive, negative), repeat=2), strict=True
        )
    ]
    rows = list(map(Row.of, map(str.upper, CELL_NAMES), map(count, counts), meanings))
    rows.append(Row.of("n", count(sum(counts)), "All cases"))
    honest = [Text("These are the counts of the honest estimate.", quiet=True)]
    return [Table(["Term", "Cases", "Meaning"], "lrl", rows), *honest * is_cross_fitted(result)]


def _class_counts(result: Evaluation) -> list[Block]:
    counts = [np.asarray(result.terms.per_class[cell], np.float64) for cell in CELL_NAMES]
    noun = TASKS[result.task].class_noun
    table = worked_table(
        [sentence(noun), "TP", "FN", "FP", "TN"],
        len(result.labels),
        lambda at: [label_text(result.labels[at]), *(count(each[at]) for each in counts)],
        align="l",
    )
    note = (
        f"Each {noun} in turn is the positive one. sum() adds over the {plural(noun)}, and mean() "
        "averages over those in the truth; in both, 0 / 0 counts as 0. n is the number of cases, "
        f"{count(term_of(result, 'n'))}."
    )
    matrix = exercise_matrix(result)
    return [*([matrix] if matrix else []), table, Text(note, quiet=True)]


def _label_counts(result: Evaluation) -> list[Block]:
    return [*_class_counts(result), *row_workings(result)] if result.terms.per_class else []


def _number_tables(result: Evaluation) -> list[Block]:
    return [*error_tables(result), *bounds_table(result)]


_WORKINGS = {
    "queries": query_workings,
    "values": value_workings,
    "four counts": _four_counts,
    "class counts": _class_counts,
    "label counts": _label_counts,
    "errors": _number_tables,
}
