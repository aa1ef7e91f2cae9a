"""`assay.plan`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import isnan
from typing import Any

from assay.base.errors import InputError
from assay.base.findings import Conclusion, Finding
from assay.base.forks import never_hangs
from assay.base.messages import Message, mention
from assay.base.numbers import Notation, counted, plain
from assay.base.progress import progress
from assay.catalogue.registry import find_metric
from assay.catalogue.selectors import parse_requirement
from assay.evaluation.compare import compared
from assay.evaluation.evaluate import evaluation_of
from assay.evaluation.planning.expected import expected_population
from assay.evaluation.planning.pilot import pilot_population
from assay.evaluation.planning.population import Population
from assay.evaluation.planning.power import PlannedCheck, Simulation, Size
from assay.options.declaration import checked_keywords
from assay.options.evaluation import saved_as
from assay.options.workflow import Planning, options_of
from assay.results.sample_plan import PlannedRequirement, SamplePlan
from assay.streaming.request import request_of
from assay.tables import Request

_FULL_REPORTS = 8


@never_hangs
def plan(
    data: Any = None,
    *,
    require: str | Iterable[str] | None = None,
    expect: str | Mapping[str, float] | None = None,
    prevalence: float | str | None = None,
    power: float | str = 0.8,
    cluster_size: float | None = None,
    icc: float | None = None,
    **options: Any,
) -> SamplePlan:
    """Say how many rows to label, for a model as good as expected to pass its requirements.

    Args:
        data: A pilot's predictions, in place of `expect`.
        require: What it must pass, such as "recall>=0.9" or, against another model, "difference>0".
        expect: How good it is believed to be, such as {"recall": 0.95}. For a comparison add
            "difference", and "disagreement" or "correlation". For a mean of numbers add "sd".
        prevalence: The share of the rows that will be positive.
        power: The chance that such a model should pass.
        cluster_size: The mean number of rows in a cluster, where rows will come in clusters.
        icc: How alike the errors in a cluster are, as an intraclass correlation.
        options: Those of `evaluate` that set the gate, such as `confidence` and `sequential`, or
            that read the pilot, such as `truth` and `cluster`.

    >>> import assay
    >>> 150 < assay.plan(require="recall>=0.9", expect={"recall": 0.95}).cases < 220
    True
    """
    own = {"expect": expect, "power": power, "cluster_size": cluster_size, "icc": icc}
    planning = Planning.of(own)
    given = {**options, "require": require, "prevalence": prevalence}
    keywords = checked_keywords(given, options_of("plan"))
    if not (asked := list(map(parse_requirement, keywords.get("require", ())))):
        raise InputError(Message("Say what the model must pass, as in {--require 'recall>=0.9'}."))
    paired = any(each.metric is None for each in asked)
    request = request_of(keywords, several_models=paired, data=data)
    population, findings = _population(data, request, planning)
    has_base_rate = planning.expect is None or request.prevalence is not None
    # The rows are drawn at that base rate, so nothing is left to restate.
    request = replace(request, prevalence=None, threshold=population.threshold)
    if population.metric:
        request = replace(request, metric=(population.metric,))
    with progress("Simulating tests", None) as advance:
        simulation = Simulation(population, request, advance)
        for check in simulation.true:
            _check_within_reach(check, of_pilot=planning.expect is None)
        size = simulation.size_for(planning.power)
        findings += _withheld(simulation, size)
        return _plan(simulation, size, has_base_rate, findings)


def _population(
    data: Any, request: Request, planning: Planning
) -> tuple[Population, list[Finding]]:
    roles = (name for name in saved_as("column") if name != "by")
    is_pilot = data is not None or any(getattr(request, name) is not None for name in roles)
    if is_pilot == (planning.expect is not None):
        example = mention("expect", "recall=0.95")
        raise InputError(Message("Give either a pilot's rows or values such as {x}.", x=example))
    if (planning.cluster_size is None) != (planning.icc is None):
        raise InputError(Message("Give {--cluster-size} and {--icc} together."))
    if planning.cluster_size and request.cluster is not None:
        raise InputError(
            Message("A pilot's {--cluster} sets the size. Leave out {--cluster-size}.")
        )
    findings: list[Finding] = []
    if planning.expect is None:
        population, findings = pilot_population(data, request)
    else:
        asked = list(map(parse_requirement, request.require))
        if scoped := next((each.text for each in asked if each.scopes or each.splits), None):
            raise InputError(
                f"{scoped!r} names a class or a subgroup. Plan for its rows alone with the "
                "brackets left out, or give a pilot's rows."
            )
        metrics = [each.metric for each in asked if each.metric]
        population = expected_population(planning.expect, metrics, request, request.several_models)
        population.dataset.task.check_options(request, ["prevalence", "cost", "beta", "better"], ())
    if planning.cluster_size is None:
        return population, findings
    said = (
        f"The size of each cluster is {plain(planning.cluster_size)}, and the errors of two rows "
        f"in one have a correlation of {planning.icc:g}."
    )
    clustered = replace(population, cluster_size=planning.cluster_size, icc=planning.icc or 0.0)
    return replace(clustered, assumptions=(*population.assumptions, said)), findings


def _notation(check: PlannedCheck) -> Notation:
    target = check.requirement.target
    is_difference = check.requirement.metric is None
    return (
        check.metric.notation().difference(target)
        if is_difference
        else check.metric.notation(target)
    )


def _check_within_reach(check: PlannedCheck, of_pilot: bool) -> None:
    requirement, value = check.requirement, check.value
    # A fitted value is only so near the one that was expected.
    clear = requirement.side * (requirement.target - value) > 1e-4 * abs(requirement.target) + 1e-9
    if isnan(value) or not clear:
        step = Message("Lower the bar, or say with {--expect} that the model is better than that.")
        if of_pilot:
            step = Message("Lower the bar, or leave out the pilot and {--expect} more.")
        whose = "The pilot's value" if of_pilot else "The expected value"
        raise InputError(
            f"{whose} for {check.name} is {_notation(check).number(value)}, so no number of rows "
            "would prove it. " + step
        )


def _withheld(simulation: Simulation, size: Size) -> Iterator[Finding]:
    """What a whole report on such a sample would hold against its pass."""
    options, seen = simulation.options, list[Finding]()
    for _ in range(_FULL_REPORTS):
        if (sample := simulation.typical(size.units)) is not None:
            name = simulation.population.metric
            result = (
                compared(sample, options, find_metric(name))
                if name
                else evaluation_of(sample, options)
            )
            seen += {each.code: each for each in result.findings if each.withholds}.values()
    for code, times in Counter(each.code for each in seen).items():
        if 2 * times >= _FULL_REPORTS:
            doubt = next(each.doubt for each in seen if each.code == code)
            yield Finding(code, f"Such a test would often have its pass withheld, since {doubt}.")


def _plan(
    simulation: Simulation, size: Size, has_base_rate: bool, findings: list[Finding]
) -> SamplePlan:
    population = simulation.population
    beside = simulation.beside(size)
    curve = {round(each.units * population.rows_a_unit): each.power for each in (size, *beside)}
    rows = round(size.units * population.rows_a_unit)
    cases = simulation.cases(size.units)
    what = counted(rows, "row")
    what += f" in {counted(size.units, 'cluster')}" if population.clustered else ""
    if simulation.counted_class is None:
        cases = rows
    else:
        kind = counted(cases, "negative case" if simulation.counted_class else "positive case")
        guess = f"{kind}: {what} if half are positive"
        what = f"{what}, to have {kind}" if has_base_rate else guess
    powers = size.passed.mean(axis=0).tolist()
    reason = f"A model as good as expected then passes {size.power:.0%} of the time."
    if len(powers) > 1:
        reason += f" The hardest to prove is {simulation.true[powers.index(min(powers))].name}."
    step = Message(
        "Draw them at random, and judge them once with {assay report}. To look as they arrive, "
        "plan and judge with {--sequential True}."
    )
    return SamplePlan(
        conclusion=Conclusion(
            f"Label {what}.",
            reason,
            "Draw them at random, and judge them as they arrive."
            if simulation.options.sequential
            else step,
        ),
        origin=replace(population.dataset.origin, seed=simulation.options.seed),
        findings=tuple(findings),
        rows=rows,
        cases=cases,
        clusters=size.units if population.clustered else None,
        power=size.power,
        trials=len(size.passed),
        requirements=tuple(
            PlannedRequirement(each.name, each.value, power, _notation(each))
            for each, power in zip(simulation.true, powers, strict=True)
        ),
        power_by_rows=dict(sorted(curve.items())),
        assumptions=population.assumptions,
        confidence=simulation.options.confidence,
    )
