"""Each watched metric and output as a series over the periods."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Message
from assay.base.numbers import plain
from assay.catalogue.metric import Gap, Metric
from assay.catalogue.selectors import Selector, parse_selector
from assay.evaluation.monitoring.log import LoggedPeriod
from assay.evaluation.monitoring.outputs import WatchedOutputs
from assay.evaluation.uneven import widened
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation
from assay.statistics.changes import Series, Side
from assay.statistics.measured import Measured
from assay.statistics.model import ModelEvidence
from assay.statistics.scopes import select
from assay.tasks.registry import TASKS


def selector_of(text: str) -> Selector:
    selector = parse_selector(text)
    selector.check()
    metric = selector.metric
    if metric is None or isinstance(metric, Gap) or selector.subgroup or selector.names_every:
        raise InputError(
            f"{text!r} cannot be watched. "
            + Message("Give {--metric} one metric of all the rows, as in recall or recall[spam].")
        )
    return selector


def sides_of(metric: Metric) -> tuple[Side, ...]:
    """The ways in which it can get worse."""
    if metric.better in ("higher", "lower"):
        return (-1,) if metric.better == "higher" else (1,)
    return (-1, 1)


@dataclass(frozen=True)
class Watcher:
    reference: Evaluation
    periods: Sequence[LoggedPeriod]
    options: Options

    def metric(self, selector: Selector, tolerance: float, in_percent: bool) -> Series:
        reference = _measured(selector, self.reference.evidence[0])
        metric, estimate = reference.metric, reference.estimate()
        if not (metric.estimates and reference.evidence.is_smooth):
            usual = TASKS[self.reference.task].usual_metric.name
            raise InputError(
                f"{metric.name} moves with the number of rows, so periods cannot be held against "
                f"each other by it. Watch another, such as {usual}."
            )
        if estimate.value is None:
            raise InputError(
                f"{selector.text} is undefined in the reference: {estimate.undefined}."
            )
        if tolerance >= metric.range[1] - metric.range[0] or (
            metric.unit == "share" and tolerance >= 1
        ):
            raise InputError(
                Message("No alarm could ring under that {--tolerance}. For points, write 2%.")
            )
        if in_percent and tolerance and metric.unit != "share" and metric.range[1] > 1:
            raise InputError(
                Message(
                    "Give {--tolerance} in the units of {name}, not as a percentage. That share "
                    "of the reference's is {size}.",
                    name=metric.in_sentence,
                    size=plain(tolerance * abs(estimate.value), 3),
                )
            )
        return _series(reference, partial(self._pooled, selector), len(self.periods), tolerance)

    def output(self, name: str) -> Series | None:
        outputs = WatchedOutputs(self.reference)

        def pooled(places: Sequence[int]) -> Measured | None:
            return outputs.measured(name, [a for at in places for a in self.periods[at].arrivals])

        reference = outputs.measured(name, outputs.of_reference)
        return reference and _series(reference, pooled, len(self.periods), outputs.tolerance(name))

    def _pooled(self, selector: Selector, places: Sequence[int]) -> Measured | None:
        """A period with no label at all is left out, since no choice was made among its rows."""
        begun = [self.periods[at] for at in places if self.periods[at].summary]
        if not (summaries := [each.summary for each in begun if each.summary]):
            return None
        first, *others = summaries
        summary = first.merge(*others).compact() if others else first
        task = TASKS[self.reference.task].judged_as(summary.labels)
        model = widened(task.evidence(summary, self.options), task, None)
        if (
            (threshold := self.reference.threshold) is not None
            and model.has_positive
            and model.ranks
        ):
            model = model.at(threshold)
        pending: Counter[Label | None] = Counter()
        for each in begun:
            pending.update(WatchedOutputs(self.reference).pending(each))
        # Only the class that it names may be absent from these rows.
        with suppress(*[InputError] * bool(selector.label)):
            return _measured(selector, model)._replace(pending=dict(pending))
        return None


def _measured(selector: Selector, model: ModelEvidence) -> Measured:
    assert selector.metric is not None
    model = model.naming([selector.metric])
    if (metric := model.own(selector.metric)) is None:
        offered = ", ".join(each.name for each in model.offered[:6])
        raise InputError(f"{selector.text} does not measure these predictions. Try {offered}.")
    (scope,) = select(replace(selector, metric=metric), model, {})
    return Measured(scope.rows.needed_for(metric), metric, scope.focus)


def _series(
    reference: Measured,
    pooled: Callable[[Sequence[int]], Measured | None],
    periods: int,
    tolerance: float,
) -> Series:
    own = [pooled([at]) for at in range(periods)]
    return Series(reference, own, [each and each.estimate() for each in own], pooled, tolerance)
