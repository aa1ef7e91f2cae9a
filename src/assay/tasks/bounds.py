"""What regression does with a lower and an upper bound for each row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from assay.base.arrays import Floats
from assay.base.findings import ASKS_TOO_LITTLE, Finding
from assay.base.messages import Message
from assay.base.numbers import SHARE, counted
from assay.base.text import label_text
from assay.catalogue.bounds_metrics import COVERAGE, INTERVAL_SCORE, INTERVAL_WIDTH
from assay.catalogue.registry import row_sums
from assay.options.evaluation import Options
from assay.results.evaluation import Evaluation, notation, written
from assay.statistics.bounds import Tail
from assay.statistics.model import ModelEvidence
from assay.summaries.losses import Bounded
from assay.summaries.parts import ModelSummary
from assay.summaries.rows import Predictions, Rows
from assay.summaries.summarise import Tallier


def bounded(rows: Rows, model: Predictions) -> Bounded:
    return Bounded(
        rows.truth, np.asarray(model.further["lower"]), np.asarray(model.further["upper"])
    )


def tallies(tallier: Tallier, model: Predictions) -> ModelSummary:
    rows = bounded(tallier.rows, model)
    missed = rows.nearest != rows.actual
    sums = {**row_sums("bounds", rows), "endless": rows.endless.astype(np.float64)}
    return {"bounds": tallier.sums(sums), "covered": tallier.share(missed)}


def fixed_range(rows: Rows, level: float) -> tuple[float, float]:
    """The bounds for every row that have the best interval score: two quantiles of the truth."""
    order = np.argsort(rows.truth)
    below = np.cumsum(np.ones(len(rows)) if rows.weights is None else rows.weights[order])
    shares: Floats = np.array([1 - level, 1 + level]) / 2
    places = np.searchsorted(below, shares * below[-1] * (1 - 1e-12))
    low, high = rows.truth[order[places]].tolist()
    return low, high


def headline(result: Evaluation) -> str:
    said = f"The bounds hold {written(result, COVERAGE.name)} of the actual values"
    if result.level is not None:
        said += f", where {SHARE.exact(result.level)} is intended"
    if result[INTERVAL_WIDTH.name].value is None:
        return said + "."
    return f"{said}, and are {written(result, INTERVAL_WIDTH.name)} wide on average."


def findings(result: Evaluation, model: ModelEvidence, options: Options) -> Iterator[Finding]:
    if endless := float(model.parts["bounds"].sums["endless"].sum()):
        yield Finding(
            "infinite-bounds",
            f"A bound is infinite in {SHARE.number(endless / model.summary.weight)} of the rows. "
            "No value can fall beyond it, so it counts toward the coverage, and the mean width "
            "and interval score are undefined.",
            doubt="it rests on rows whose bounds are both infinite, and so say nothing",
            shakes=_met_by_endless_rows(result),
            caution="Check that bounds so wide are of use before signing it off.",
        )
    yield from _one_sided_bars(result)
    if options.level is not None:
        yield from _against_level(result, model, options.level, options.risk)
    elif result.leading[0] == COVERAGE.name:
        advice = "For the interval score, and to hold the coverage against what was intended, pass "
        yield Finding("level-not-given", advice + Message("{--level}."), "note", about="rows")


def _met_by_endless_rows(result: Evaluation) -> tuple[str, ...]:
    """The floors on coverage that the other rows alone would not bear out."""
    if (rows := result.scored_rows) is None:
        return ()
    endless = np.isinf(rows.further["lower"]) & np.isinf(rows.further["upper"])
    share = float(np.average(endless, weights=rows.weights))
    return tuple(
        need.requirement
        for need in result.requirements
        if need.metric == COVERAGE.name and need.operator.startswith(">") and need.bound
        if need.bound - share < need.target * (1 - share)
    )


def _one_sided_bars(result: Evaluation) -> Iterator[Finding]:
    """Narrow bounds buy width, and wide ones buy coverage."""
    asked = {need.metric for need in result.requirements}
    if asked == {INTERVAL_WIDTH.name} and result.level is None:
        yield Finding(
            "coverage-not-required",
            f"Any bounds can be narrow, and these hold {written(result, COVERAGE.name)} of the "
            + Message("values. Require a coverage too, or give {--level}."),
            caution=ASKS_TOO_LITTLE,
        )
    metric = INTERVAL_WIDTH if result.level is None else INTERVAL_SCORE
    estimate, idle = result[metric.name], result.baseline.get(metric.name)
    if idle is not None and estimate.low is not None and estimate.low > idle:
        numbers = notation(result, metric.name)
        yield Finding(
            "no-better-than-baseline",
            f"One fixed range for every row would do better than these bounds: its "
            f"{metric.in_sentence} is {numbers.number(idle, estimate)}, against "
            f"{numbers.value(estimate)}.",
            caution=ASKS_TOO_LITTLE,
        )


def _against_level(
    result: Evaluation, model: ModelEvidence, level: float, risk: float
) -> Iterator[Finding]:
    coverage, numbers = result[COVERAGE.name], notation(result, COVERAGE.name)
    holds = (
        f"The bounds hold {numbers.value(coverage)} of the values (likely "
        f"{numbers.interval(coverage)}), where {SHARE.exact(level)} is intended."
    )
    if coverage.high is not None and coverage.high < level:
        finding = Finding(
            "coverage-below-level",
            f"{holds} They are too narrow or off centre. Widen or recalibrate them.",
            caution="Check that this coverage is enough before signing it off.",
        )
        # Whoever requires a coverage has said how much is enough.
        asked = {each.metric for each in result.requirements}
        if COVERAGE.name not in asked:
            widths = (r.requirement for r in result.requirements if r.metric == INTERVAL_WIDTH.name)
            doubt = "the bounds are narrow at the cost of their coverage"
            finding = replace(finding, doubt=doubt, shakes=tuple(widths))
        yield finding
        return
    if coverage.low is not None and coverage.low > level:
        yield Finding("coverage-above-level", f"{holds} They could be narrower.", "note")
    groups = [
        (f"{column}={label_text(name)}", part)
        for column, parts in result.evidence[1].items()
        for name, part in parts.items()
        if part.about(COVERAGE)
    ]
    # Of many subgroups, one would fall short by chance.
    tail = Tail(1, risk / max(len(groups), 1), gate=True)
    short = sorted(
        (part.needed_for(COVERAGE).value(COVERAGE), at)
        for at, (_, part) in enumerate(groups)
        if part.needed_for(COVERAGE).bound(COVERAGE, tail) < level
    )
    if short:
        name, part = groups[short[0][1]]
        more = f" So too in {counted(len(short) - 1, 'other subgroup')}." if short[1:] else ""
        yield Finding(
            "coverage-uneven",
            f"Where {name} the bounds hold {numbers.value(part.estimate(COVERAGE))} of the values, "
            f"short of {SHARE.exact(level)} by more than chance.{more} Calibrate them by subgroup.",
            caution="Check the subgroups before signing it off.",
        )
