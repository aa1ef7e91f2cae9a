"""What a monitor's result comes to, in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from assay.base.findings import Conclusion, Finding
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.numbers import count, counted
from assay.evaluation.monitoring.log import LogPart
from assay.results.monitoring import Monitoring, Shift
from assay.streaming.marks import CONTENT, seen_before

# For saying how small a change would be seen.
PERIODS_AHEAD = 4


def conclusion_of(result: Monitoring, least_seen: float | None) -> Conclusion:
    if result.alarms:
        first, *others = result.alarms
        metric = result.catalogue[first.of]
        moved = "changed" if metric.better == "neither" else "got worse"
        also = (
            f", and so {'has' if len(others) == 1 else 'have'} {len(others)} more" if others else ""
        )
        return Conclusion(
            f"Alarm: {metric.in_sentence} has {moved} since {_period(result, first.since)}{also}.",
            f"{_moved(result, first)} The alarm rang in {_period(result, first.alarm)}.",
            Message(
                "Find what changed then, in the data or the model. It will go on ringing until you "
                "give a new {--reference} and the rows since."
            ),
        )
    if result.drifts:
        first = result.drifts[0]
        return Conclusion(
            f"Not known yet: its outputs have shifted since {_period(result, first.since)}.",
            f"{_moved(result, first)} Labels there are pending, so the cases may have changed.",
            "Check the model's inputs, or label a random sample of those rows.",
        )
    name, reference = next(iter(result.reference.metrics.items()))
    metric = result.catalogue[name]
    written, judged = metric.notation(), [p for p in result.periods if name in p.metrics]
    if not (judged := [each for each in judged if each[name].value is not None]):
        return Conclusion(
            f"No alarm, but {metric.in_sentence} cannot be measured yet.",
            f"No {result.every} has the labels that it needs.",
            "Run this again when they have arrived.",
        )
    reason = (
        f"{metric.title} is {written.value(judged[-1][name])} in "
        f"{_period(result, judged[-1].name)}, against {written.value(reference)} in the reference."
    )
    if least_seen is not None:
        size = written.difference().number(float(f"{least_seen:.2g}")).removeprefix("+")
        ahead = counted(PERIODS_AHEAD, result.every)
        reason += f" A change of about {size} would usually ring within {ahead}."
    return Conclusion(
        f"No alarm: {metric.in_sentence} is not shown to be worse in "
        f"{counted(len(judged), result.every)}.",
        reason,
        "Run this again as rows arrive, as often as you like.",
    )


def findings_of(result: Monitoring, readings: Sequence[LogPart]) -> Iterator[Finding]:
    for each in result.drifts:
        yield Finding("outputs-drifted", _moved(result, each))
    if waiting := [each for each in result.periods if each.pending]:
        yield Finding(
            "labels-pending",
            f"{counted(result.pending, 'row')} in {counted(len(waiting), result.every)} have no "
            "label yet. An alarm must hold however they turn out, so it may ring only once they "
            "are in.",
            "note",
        )
    for name in dict.fromkeys(name for each in readings for name in each.run.repeating):
        fix = mention("cluster", name, quoted=True)
        said = (
            f"Several rows have the same {name!r}. Unless they are independent, false alarms will "
        )
        yield Finding(
            "rows-repeat", Message.of(said, "be more frequent than stated. Add ", fix, ".")
        )
    if dropped := sum(each.run.accumulated.dropped.rows for each in readings):
        yield Finding("rows-dropped", f"{count(dropped)} rows were dropped for a missing value.")
    if any(seen_before(each.run.marks[:, CONTENT]).any() for each in readings):
        said = "Some files repeat the rows of others, which then count twice. Leave out each copy."
        yield Finding("rows-counted-twice", said)
    for dataset in (each.dataset for each in readings if each.dataset):
        yield from dataset.meaning.findings


def _moved(result: Monitoring, shift: Shift) -> str:
    metric = result.catalogue[shift.of]
    written, unit = metric.notation(), "" if isinstance(shift.since, str) else f"{result.every} "
    when = f"from {unit}{shift.since} to {shift.until}"
    if shift.since == shift.until:
        when = f"in {_period(result, shift.since)}"
    return (
        f"{metric.title} was {written.value(shift.value)} {when}, against "
        f"{written.value(shift.reference)} in the reference."
    )


def _period(result: Monitoring, name: Label) -> str:
    if not isinstance(name, str):
        return f"{result.every} {name}"
    is_monday = result.every == "week" and name.count("-") == 2 and name.replace("-", "").isdigit()
    return f"the week of {name}" if is_monday else name
