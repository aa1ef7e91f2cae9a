"""From a dataset to an evaluation: the steps that every task shares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from assay.base.errors import InputError
from assay.base.findings import Conclusion
from assay.base.labels import Label, natural_order
from assay.base.messages import Message, mention
from assay.catalogue.metric import Gap, Metric, Shown
from assay.catalogue.registry import METRICS, find_metric
from assay.catalogue.selectors import Requirement
from assay.evaluation.conclusions import described, verdict_conclusion
from assay.evaluation.doubts import settled
from assay.evaluation.findings import findings
from assay.evaluation.findings.context import Context
from assay.evaluation.ranges import claims_within_ranges
from assay.evaluation.requirements import Claim, claims, hidden_by_dropping, judged, requirements_of
from assay.evaluation.segments import weak_segments
from assay.evaluation.thresholds import choose
from assay.evaluation.uneven import widened
from assay.options.declaration import AUTO
from assay.options.evaluation import Options, saved_as
from assay.results.evaluation import Evaluation
from assay.results.records import RequirementResult, RowCounts, ScoredRows, Slice, Time, WorstRow
from assay.statistics.constants import CROSS_FIT_CANDIDATES
from assay.statistics.estimate import Estimate
from assay.statistics.evidence import finite
from assay.statistics.model import ModelEvidence
from assay.statistics.scopes import Subgroups, with_gaps
from assay.streaming.run import Dataset
from assay.streaming.subgroups import range_names
from assay.summaries.parts import held
from assay.summaries.summary import EXACT_ENTRIES, Summary
from assay.summaries.tally import Tally
from assay.tasks.task import KeptRows

_MOST_LEADING = 6
_MOST_KEPT_ENTRIES = 2**18


def assess(
    dataset: Dataset, options: Options, model: int = 0, training: Summary | None = None
) -> tuple[Evaluation, ModelEvidence]:
    task, dropped = dataset.task, dataset.unscored
    kept = _kept_rows(dataset, model)
    whole = widened(task.evidence(dataset.summary, options, model), task, kept)
    whole = _across_folds(whole, dataset)
    requirements = requirements_of(options, whole)
    _check_options(dataset, options, requirements)
    named = [*map(find_metric, options.metric)]
    for metric in named:
        check_metric(metric, dataset, whole)
    threshold, choice, label_risk = task.threshold(whole, options), None, options.risk
    held_out = None
    if options.threshold == AUTO:
        asked = claims(options, whole, subgroups_of(dataset, whole))
        chosen, choice = choose(whole, asked, options, dropped)
        threshold, held_out = chosen.threshold, chosen.held_out
        label_risk /= chosen.candidates
    elif options.calibrate and dataset.plan and dataset.plan.score_map:
        # An isotonic curve crosses a threshold where these very rows are best parted.
        label_risk /= CROSS_FIT_CANDIDATES if dataset.plan.score_map.scores else 1
    fixed = whole.at(threshold)
    groups = subgroups_of(dataset, fixed)
    whole = fixed.at(threshold if held_out is None else held_out)
    if label_risk < options.risk:
        # Labels at a threshold picked from several get intervals that hold for all of those.
        whole = replace(whole, label_confidence=1 - label_risk)
    whole = with_gaps(whole, groups)
    required = [each.metric for each in requirements if each.metric]
    required += [each.of for each in (*named, *required) if isinstance(each, Gap)]
    preferred = task.leading(whole, options, required)
    for metric in named:
        whole.needed_for(whole.metrics[metric.name])
    offered, names = {m.name for m in whole.offered}, (m.name for m in (*named, *preferred))
    leading = [name for name in dict.fromkeys(names) if name in offered]
    leading = leading[: max(_MOST_LEADING, len(named))]
    plainest = [each.name for each in task.plainest if each.name in leading]
    baseline = task.baseline(whole, kept)
    result = Evaluation(
        task=task.name,
        conclusion=Conclusion("", "", ""),
        origin=dataset.origin,
        confidence=options.confidence,
        catalogue={**METRICS, **whole.metrics},
        evidence=_for_lookups(whole, groups),
        rows=_row_counts(dataset),
        metrics=whole.estimates(whole.offered),
        leading=tuple(leading),
        measure=(leading if named or required else [*plainest, *leading])[0],
        baseline_description=baseline.description,
        baseline={name: finite(value) for name, value in baseline.values.items()},
        baseline_p_value=baseline.p_value,
        training=_estimates(replace(fixed, summary=training), leading) if training else None,
        terms=whole.known_terms(),
        own_terms={
            m.name: whole.needed_for(m).known_terms() for m in whole.offered if m.on_request
        },
        slices=tuple(
            Slice(column, name, part.summary.size, _of_subgroup(part, leading), task.is_thin(part))
            for column, found in groups.items()
            for name, part in found.items()
        ),
        threshold=threshold,
        threshold_choice=choice,
        recalibration=dataset.plan.score_map if dataset.plan else None,
        score_column=dataset.score_column,
        time=_time(dataset),
    )
    result = task.detailed(result, whole, options, kept)
    asked = claims(options, whole, groups)
    within = list(claims_within_ranges(dataset, options, fixed))

    def verdict(claim: Claim) -> RequirementResult:
        risk = label_risk if claim.follows_threshold else options.risk
        targets = (each.target for each in requirements if each.metric is claim.metric)
        notation = claim.metric.notation(*targets)
        return judged(claim, task, risk, dropped, notation, len(asked) + len(within))

    verdicts = [*map(verdict, asked)]
    verdicts += [each for each in map(verdict, within) if each.verdict == "fail"]
    verdicts += hidden_by_dropping(requirements, dataset.summary.labels, dropped)
    result = replace(result, requirements=tuple(verdicts))
    if kept is not None:
        result = _with_rows(result, dataset, kept, options)
    found = findings(Context(dataset, result, whole, options, requirements))
    result = settled(replace(result, findings=found), options.accept)
    return replace(
        result, conclusion=verdict_conclusion(result, result.findings) or described(result)
    ), whole


def needs_positive(what: str, labels: Sequence[Label]) -> InputError:
    question = f" depends on which class is positive, {labels[0]!r} or {labels[1]!r}. "
    example = mention("positive", labels[0], quoted=True)
    return InputError(Message.of(what, question, "Say which, as in ", example, "."))


def check_metric(metric: Metric, dataset: Dataset, model: ModelEvidence) -> None:
    """Refuse one to lead with, or to compare by, that does not speak of these rows as a whole."""
    task, labels = dataset.task, dataset.summary.labels
    if metric.name not in model.metrics:
        usual = mention("metric", task.usual_metric.name)
        raise InputError(
            f"{metric.name} does not measure {task.noun}. "
            + Message("Try {usual}, or set {--task}.", usual=usual)
        )
    if metric.per_class and not model.has_positive:
        raise InputError(
            f"{metric.name} is of one class. With {len(labels)}, use an average such as f1_macro."
        )
    if _is_of_positive(metric) and dataset.meaning.positive_guessed:
        raise needs_positive(Message.of(mention("metric", metric.name)), labels)


def _is_of_positive(metric: Metric | None) -> bool:
    if isinstance(metric, Gap):
        return metric.of.per_class and metric.label is None
    return metric is not None and metric.per_class


def _check_options(dataset: Dataset, options: Options, requirements: Sequence[Requirement]) -> None:
    labels = dataset.summary.labels
    dataset.task.check_options(options, saved_as("decision"), labels)
    stated = {"cost": options.cost, "prevalence": options.prevalence}
    of_positive: list[str] = [Message.of(mention(name)) for name in stated if stated[name]]
    of_positive += [r.text for r in requirements if _is_of_positive(r.metric) and not r.label]
    if of_positive and dataset.meaning.positive_guessed:
        raise needs_positive(of_positive[0], labels)


def _across_folds(model: ModelEvidence, dataset: Dataset) -> ModelEvidence:
    if dataset.folds == 1:
        raise InputError(
            f"Every row has the same {dataset.fold!r}. "
            + Message("For predictions on one held-out set, leave out {--fold}.")
        )
    return replace(model, settings=replace(model.settings, folds=dataset.folds))


def subgroups_of(dataset: Dataset, whole: ModelEvidence) -> Subgroups:
    # These have no subgroups, and are listed so that their names find no other column.
    groups: dict[str, dict[Label | None, ModelEvidence]] = {c: {} for c in dataset.look_alikes}
    summaries = dataset.totals.groups if dataset.totals else {}
    for (column, found), edges in zip(summaries.items(), dataset.edges, strict=True):
        order = [*range_names(edges), None] if edges else natural_order(found)
        groups[column] = {
            name: replace(whole, summary=found[name]) for name in order if name in found
        }
    return groups


def _for_lookups(whole: ModelEvidence, groups: Subgroups) -> tuple[ModelEvidence, Subgroups]:
    """As much evidence as a result may hold on to, which does not grow with the rows."""
    summary = replace(whole.summary, models=(whole.parts,))
    if summary.rows > EXACT_ENTRIES:
        # The result lists what the other parts give for the whole, and by class.
        sizes = {name: sum(map(len, held(part, Tally))) for name, part in whole.parts.items()}
        kept = [name for name in sizes if name == "labels" or sizes[name] <= _MOST_KEPT_ENTRIES]
        summary = replace(summary, models=({name: whole.parts[name] for name in kept},))

    def small(part: ModelEvidence, among: int) -> ModelEvidence:
        large = summary.rows > EXACT_ENTRIES
        return replace(
            part, summary=part.summary.compact(EXACT_ENTRIES // among) if large else part.summary
        )

    return replace(whole, summary=summary, model=0, threshold=None, compared={}), {
        column: {name: small(part, len(found)) for name, part in found.items()}
        for column, found in groups.items()
    }


def _kept_rows(dataset: Dataset, model: int) -> KeptRows | None:
    if (totals := dataset.totals) is None:
        return None
    sample, worst = (
        replace(rows, models=(rows.models[model],)) for rows in (totals.sample, totals.worst[model])
    )
    return KeptRows(sample, totals.complete, worst, dataset.design)


def _time(dataset: Dataset) -> Time | None:
    if (periods := dataset.periods) is None:
        return None
    pending = dataset.dropped.pending.rows
    in_order = {str(name): pending[name] for name in natural_order(pending)}
    return Time(periods.column, periods.every, in_order)


def _row_counts(dataset: Dataset) -> RowCounts:
    summary, dropped = dataset.summary, dataset.dropped.rows
    weighted = dataset.totals is not None and dataset.totals.sample.weights is not None
    units = summary.units if summary.clustered else None
    clusters = len(units) if units and not units.folded else None
    weight = summary.weight if weighted else None
    pending = sum(dataset.dropped.pending.rows.values())
    read = summary.rows + dropped + pending
    return RowCounts(read, summary.rows, dropped, weight, clusters, pending)


def _estimates(model: ModelEvidence, names: Sequence[str]) -> dict[str, Estimate]:
    offered = {metric.name: metric for metric in model.offered}
    return model.estimates(offered[name] for name in dict.fromkeys(names) if name in offered)


def _of_subgroup(model: ModelEvidence, leading: Sequence[str]) -> dict[str, Estimate]:
    usual = (metric.name for metric in model.offered if Shown.SUBGROUPS in metric.shown)
    apart = (metric.of.name for metric in model.metrics.values() if isinstance(metric, Gap))
    return _estimates(model, [*leading, *usual, *apart])


def _with_rows(
    result: Evaluation, dataset: Dataset, kept: KeptRows, options: Options
) -> Evaluation:
    """The parts that are read from rows and not from summaries."""
    assert dataset.totals is not None
    task, threshold, rows, worst = dataset.task, result.threshold, kept.sample, kept.worst
    files = dataset.totals.part_names
    several_files = len(set(files.values())) > 1
    worst_rows = tuple(
        WorstRow(
            int(worst.row_numbers[at]),
            None if worst.ids is None else worst.ids[at],
            actual,
            predicted,
            loss,
            files[int(worst.parts[at])] if several_files else None,
        )
        for at, actual, predicted, loss in task.worst_rows(worst, threshold, options)
        if worst.weights is None or worst.weights[at]
    )
    outputs = (task.predicted(rows, threshold), rows.models[0].scores)
    further = {**rows.further, **rows.models[0].further}
    scored = ScoredRows(
        rows.row_numbers,
        rows.ids,
        rows.truth,
        *outputs,
        rows.weights,
        kept.complete,
        further,
        rows.models[0].lists,
        rows.models[0].sets,
        clusters=rows.clusters,
        parts=rows.parts if several_files else None,
        part_names=files if several_files else None,
    )
    segments = None
    if options.find_weak:
        measure = task.row_measure(rows, threshold, options)
        segments = weak_segments(rows, measure, kept.design, options.risk)
    return replace(result, worst_rows=worst_rows, scored_rows=scored, weak_segments=segments)
