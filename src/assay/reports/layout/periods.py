"""Metrics period by period, in a report and in a monitor's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from assay.base.labels import natural_order
from assay.base.numbers import count
from assay.base.text import label_text, sentence
from assay.catalogue.metric import Metric
from assay.reports.blocks import Block, Figure, Figures, Row, Section, Table, TableCell, Text, Trend
from assay.reports.layout import shared
from assay.results.evaluation import Evaluation
from assay.results.records import Origin, Slice
from assay.statistics.estimate import Estimate

_LATEST = 8


class PeriodRow(NamedTuple):
    name: str
    rows: int
    pending: int
    estimates: Mapping[str, Estimate]
    # Such as "alarm".
    remark: str = ""


def periods_section(result: Evaluation, parts: Sequence[Slice], names: Sequence[str]) -> Section:
    assert result.time is not None
    known, pending = {label_text(part.value): part for part in parts}, result.time.pending
    periods = [
        PeriodRow(
            name, part.support if part else 0, pending.get(name, 0), part.metrics if part else {}
        )
        for name in natural_order({*known, *pending})
        for part in [known.get(name)]
    ]
    metrics = {name: result.catalogue[name] for name in names}
    overall = result.metrics[names[0]].value if names[0] in result.metrics else None
    every = result.time.every or result.time.column
    drawn = trend(periods, names[0], metrics[names[0]], overall, "All rows")
    caption = "Each dot is one period, and its bar the range that chance allows."
    blocks: list[Block] = [
        Figures([Figure("periods", drawn, f"{drawn.title} by {every}", caption)]),
        periods_table(every, periods, metrics, result.origin),
        Text(f"In brackets is the {shared.interval_title(result.confidence)}.", quiet=True),
    ]
    return Section(f"By {every}", blocks)


def periods_table(
    every: str, periods: Sequence[PeriodRow], metrics: Mapping[str, Metric], origin: Origin
) -> Table:
    waiting = any(each.pending for each in periods)

    def cell(period: PeriodRow, name: str) -> TableCell:
        if name not in period.estimates:
            return TableCell("pending" if period.pending else "")
        both = shared.estimate_cell(period.estimates[name], metrics[name].notation())
        return TableCell(both.text) if metrics[name].better == "neither" else both

    rows = [
        Row.of(
            f"{each.name} ({each.remark})" if each.remark else each.name,
            count(each.rows),
            *[count(each.pending)] * waiting,
            *(cell(each, name) for name in metrics),
            tone="strong" if each.remark else "plain",
        )
        for each in periods
    ]
    counts = ["Labelled", "Pending"] if waiting else ["Rows"]
    head = [sentence(every), *counts, *(metric.title for metric in metrics.values())]
    align = "l".ljust(len(head), "r")
    return Table(
        head,
        align,
        rows,
        _LATEST,
        spare_columns=len(metrics) - 1,
        keeps_last=True,
        whole=shared.whole_in(origin),
    )


def trend(
    periods: Sequence[PeriodRow], name: str, metric: Metric, mark: float | None, mark_title: str
) -> Trend:
    return Trend(
        metric.title,
        metric.unit == "share",
        [each.name for each in periods],
        [each.estimates.get(name, Estimate(None)) for each in periods],
        [each.pending > 0 for each in periods],
        mark,
        mark_title,
    )
