"""The parts of a report that only values have."""

from __future__ import annotations

import numpy as np

from assay.base.numbers import count, plain
from assay.catalogue.metric import Proportion
from assay.catalogue.value_metrics import MEAN, PASS_AT
from assay.reports.blocks import Block, Figure, Figures, Section, Text
from assay.reports.layout.worked import term_of, weights_note, worked_table
from assay.results.evaluation import Comparison, Evaluation
from assay.summaries.grouping import sum_at
from assay.summaries.tries import pass_chance
from assay.tasks.tries import questions_of, rates_in

# Larger numbers overflow an axis.
_MOST_DRAWN = 1e150


def values_section(result: Evaluation) -> Section:
    rows = result.scored_rows
    if rows is None or np.abs(np.asarray(rows.predicted)).max() > _MOST_DRAWN or rates_in(result):
        return Section("", [])
    how = f"{result.catalogue[MEAN.name].better.capitalize()} is better."
    if not rows.complete:
        how += f" The bars are of an even sample of {count(len(rows.actual))} rows."
    figure = Figure("values", result, "The values, and their mean", how)
    return Section("How the values spread", [Figures([figure])], "page")


def tries_section(result: Evaluation | Comparison) -> Section:
    one = result if isinstance(result, Evaluation) else result.models[0].evaluation
    models = [m.evaluation for m in result.models] if isinstance(result, Comparison) else [one]
    figures = []
    if all(PASS_AT.name in each.curves for each in models):
        how = "The share of the questions that would get at least one 1 in so many tries."
        figures.append(Figure("pass_at_k", result, "What more tries bring", how))
    if result is one and rates_in(one):
        how = "More tries help only the questions between the two ends."
        figures.append(Figure("questions", one, "How often each question passes", how))
    return Section("Several tries", [Figures(figures)] if figures else [], "page")


def value_workings(result: Evaluation) -> list[Block]:
    if rates_in(result) or (scored := result.scored_rows) is None:
        return _tries_workings(result)
    columns = {"Value": np.asarray(scored.predicted)}
    # The mean of 0s and 1s is a share, whose sum is the number of 1s.
    summed = "tp" if isinstance(result.catalogue[MEAN.name], Proportion) else "value"
    totals = [plain(term_of(result, summed))]
    if scored.weights is not None:
        columns["Weight"] = scored.weights
        totals.append(plain(term_of(result, "n")))
    table = worked_table(
        ["Row", *columns],
        len(scored.row_numbers),
        lambda at: [scored.row_name(at), *(plain(each[at]) for each in columns.values())],
        totals,
    )
    return [table, Text(f"n is {count(term_of(result, 'n'))}.{weights_note(result)}", quiet=True)]


def _tries_workings(result: Evaluation) -> list[Block]:
    """Questions with the same tries and passes have the same chance, and share a row."""
    if not (rates := rates_in(result)):
        return []
    questions = questions_of(result.evidence[0])
    tries, passes, kind = questions.kinds()
    weights = sum_at(kind, questions.weight, len(tries))
    chances = [pass_chance(tries, passes, rate.argument) for rate in rates]
    head = ["Tries (n)", "Passes (c)", "Questions"]
    head += [f"Chance in {rate.argument}" for rate in rates]

    def row(at: int) -> list[str]:
        given = (count(each[at]) for each in (tries, passes, weights))
        return [*given, *(plain(float(each[at]), 4) for each in chances)]

    totals = (plain(float(weights @ each), 5) for each in chances)
    table = worked_table(head, len(tries), row, ["", count(weights.sum()), *totals])
    note = (
        "A question's chance of a pass in K tries is 1 - C(n - c, K) / C(n, K), where C(n, K) is "
        "the number of ways to choose K of n. The total adds that over the questions."
    )
    if (questions.weight != 1).any():
        note += " Each question counts by its weight."
    return [table, Text(note, quiet=True)]
