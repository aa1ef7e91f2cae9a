"""The report of a monitor."""

from dataclasses import replace

from assay.base.numbers import SHARE, count, counted
from assay.base.text import label_text
from assay.reports.blocks import Block, Briefing, Figure, Figures, Report, Section, Text
from assay.reports.layout import shared
from assay.reports.layout.briefing import asks
from assay.reports.layout.periods import PeriodRow, periods_table, trend
from assay.results.monitoring import Monitoring, Period

_MOST_OUTPUTS = 2


def monitoring_report(result: Monitoring) -> Report:
    remarks = {each.since: "began" for each in result.alarms[:1]}
    remarks |= {each.alarm: "alarm" for each in result.alarms}
    periods = [_row(each, remarks.get(each.name, "")) for each in result.periods]
    reference = result.reference
    outputs = [*dict.fromkeys([*(each.of for each in result.drifts), *reference.outputs])]
    shown = {
        name: result.catalogue[name] for name in (*reference.metrics, *outputs[:_MOST_OUTPUTS])
    }
    leading = result.alarms[0].of if result.alarms else next(iter(reference.metrics))
    blocks: list[Block] = [
        Figures([_figure(result, periods, name, at) for at, name in enumerate(shown)]),
        periods_table(result.every, periods, shown, result.origin),
        Text(
            f"In brackets is the {shared.interval_title(result.confidence)}. Some periods will lie "
            "off by chance; the alarm allows for that.",
            quiet=True,
        ),
    ]
    return Report(
        kind="Model monitor",
        source=shared.file_name(result.origin),
        conclusion=result.conclusion,
        verdict=result.verdict,
        facts=_facts(result),
        briefing=Briefing(asks(result.catalogue[leading])),
        sections=[
            Section(f"By {result.every}", blocks),
            shared.findings_section(result.findings),
            shared.origin_section(result.origin),
        ],
        main_figures=("periods",),
    )


def _row(period: Period, remark: str) -> PeriodRow:
    estimates = {**period.outputs, **period.metrics}
    return PeriodRow(label_text(period.name), period.rows, period.pending, estimates, remark)


def _figure(result: Monitoring, periods: list[PeriodRow], name: str, place: int) -> Figure:
    metric = result.catalogue[name]
    drawn = trend(periods, name, metric, result.reference[name].value, "Reference")
    caption = "Each dot is one period, and its bar the range that chance allows."
    if name in result.reference.outputs:
        drawn = replace(drawn, pending=[False] * len(periods))
        caption = "Of all the rows, with labels or without."
    if shift := next((each for each in (*result.alarms, *result.drifts) if each.of == name), None):
        since, alarm = (drawn.periods.index(label_text(x)) for x in (shift.since, shift.alarm))
        drawn = replace(drawn, since=since, alarm=alarm)
    key = f"periods[{name}]" if place else "periods"
    return Figure(key, drawn, f"{metric.title} by {result.every}", caption)


def _facts(result: Monitoring) -> list[tuple[str, str]]:
    reference, rows = result.reference, sum(each.rows for each in result.periods)
    values = (
        f"{result.catalogue[name].in_sentence} {written.value(each)} ({written.interval(each)})"
        for name, each in reference.metrics.items()
        for written in [result.catalogue[name].notation()]
    )
    watched = f"{counted(rows, 'row')} in {counted(len(result.periods), result.every)}"
    facts = [
        (
            "Watched",
            watched + (f"; {count(result.pending)} more pending" if result.pending else ""),
        ),
        ("Reference", f"{counted(reference.rows, 'row')}: {', '.join(values)}"),
        ("False alarms", f"in {SHARE.exact(result.false_alarms)} of years with no change, at most"),
    ]
    if result.tolerance:
        first = result.catalogue[next(iter(reference.metrics))].notation()
        facts.append(("Tolerance", first.difference().exact(result.tolerance).removeprefix("+")))
    return [*facts, *shared.reading_facts(result.origin)]
