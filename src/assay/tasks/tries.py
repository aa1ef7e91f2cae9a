"""What the value task adds where each question was tried several times."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from assay.base.arrays import Floats
from assay.base.findings import Finding
from assay.base.lazy import pl
from assay.base.messages import Message, mention
from assay.base.numbers import count, counted
from assay.catalogue.metric import Gap, Metric, PassRate
from assay.catalogue.registry import find_metric
from assay.catalogue.value_metrics import MEAN, PASS_AT
from assay.results.evaluation import Comparison, Evaluation, Judged
from assay.results.records import Curve
from assay.statistics.model import ModelEvidence
from assay.summaries.grouping import sum_at
from assay.summaries.parts import ModelSummary
from assay.summaries.rows import Rows
from assay.summaries.summarise import Tallier
from assay.summaries.summary import Summary
from assay.summaries.tries import Questions, Tries, pass_chance
from assay.tables import BY_CLUSTER, BY_ID, ID

NEEDS = dict.fromkeys(
    (BY_CLUSTER, BY_ID),
    Message(
        "values that are all 0 or 1, and the column that names each question as {--cluster}. "
        "With one try at each, ask for the mean"
    ),
)
_MOST_DRAWN = 200
# By chance this many questions would hardly all look as if their tries had ended at a pass.
_FEWEST_STOPPED = 5


def any_named(metrics: Iterable[Metric]) -> bool:
    return any(isinstance(metric, PassRate) for metric in metrics)


def tallies(tallier: Tallier, passed: Floats) -> ModelSummary:
    rows, design = tallier.rows, tallier.design
    asked = any_named(map(find_metric, design.named))
    return {
        way: Tries.of(rows, rows.further[way], passed, design.counts, asked)
        for way in (BY_CLUSTER, BY_ID)
        if way in rows.further
    }


def pass_rate(summary: Summary) -> Metric:
    """Ids that repeat within a cluster name its questions. Otherwise it is one question."""
    by_id: Tries | None = next((model[BY_ID] for model in summary.models if BY_ID in model), None)
    if by_id is None or (by_id.questions and (by_id.questions.rows == 1).all()):
        return PASS_AT
    return replace(PASS_AT, reads=BY_ID)


def rates_in(result: Evaluation) -> list[Metric]:
    return [m for name in result.metrics if isinstance(m := result.catalogue[name], PassRate)]


def questions_of(model: ModelEvidence) -> Questions:
    questions: Questions = model.parts[model.metrics[PASS_AT.name].reads].questions
    return questions


def detailed(result: Evaluation, model: ModelEvidence) -> Evaluation:
    """With the curve over K, one try as the baseline, and what was taken for a question."""
    if not (rates := rates_in(result)):
        return result
    questions = questions_of(model)
    tries, passes, kind = questions.kinds()
    shares = sum_at(kind, questions.weight, len(tries)) / questions.weight.sum()
    fewest, most = tries.min(), tries.max()
    k = np.unique(np.linspace(1, fewest, int(min(fewest, _MOST_DRAWN))).round())
    curve = Curve("model", k, pass_chance(tries, passes, k[:, None]) @ shares, k)
    column = result.origin.columns["id" if rates[0].reads == BY_ID else "cluster"]
    each = f"{count(fewest)} to {count(most)} tries" if fewest < most else counted(most, "try")
    note = f"Each {column!r} is a question: there are {count(len(kind))}, with {each} at each."
    result = replace(
        result,
        curves={PASS_AT.name: (curve,)} if len(k) > 1 else {},
        origin=replace(result.origin, notes=(*result.origin.notes, note)),
    )
    baseline = {rate.name: float(curve.y[0]) for rate in rates if rate.argument != 1}
    # A comparison gives one baseline for all, and this one is each model's own.
    if not baseline or model.summary.models[1:]:
        return result
    return replace(result, baseline=baseline, baseline_description="a single try at each question")


def findings(result: Evaluation, model: ModelEvidence) -> Iterator[Finding]:
    if not rates_in(result):
        return
    questions = questions_of(model)
    tries, passes = questions.tries, questions.passes
    if not (fewer := tries < tries.max()).any():
        return
    if fewer.sum() >= _FEWEST_STOPPED and passes.max() == 1 == passes[fewer].min():
        metrics = ((r.requirement, result.catalogue[r.metric]) for r in result.requirements)
        yield Finding(
            "stopped-at-a-pass",
            "The tries at a question seem to have ended at its first pass, which flatters pass@K. "
            "Make the same number of tries at every question.",
            doubt="the tries seem to have ended at the first pass",
            shakes=tuple(
                text for text, m in metrics if any_named([m.of if isinstance(m, Gap) else m])
            ),
        )
    else:
        yield Finding(
            "uneven-tries",
            f"Questions have from {count(tries.min())} to {count(tries.max())} tries. Each "
            f"question counts once in pass@K, but each try in the {MEAN.in_sentence}. If tries "
            "that crashed or timed out were left out, put them back as 0.",
            "note",
            about="rows",
        )


def pooled_questions(result: Judged, rows: Rows) -> Iterator[Finding]:
    """An id that parts what was taken for one question into several, each with several rows."""
    one = result.models[0].evaluation if isinstance(result, Comparison) else result
    if not isinstance(one, Evaluation) or not (rates := rates_in(one)):
        return
    taken = rows.further.get(rates[0].reads)
    for tie in (each for each in rows.ties if each.kind == ID and taken is not None):
        pairs = pl.DataFrame({"id": tie.numbers, "taken": taken})
        ids, questions = (each.n_unique() for each in pairs)
        if questions < ids == pairs.n_unique() <= len(rows) / 2:
            fix = mention("id", tie.name, quoted=True)
            yield Finding(
                "questions-pooled",
                Message.of(
                    f"The rows of several {tie.name!r} were taken as tries at one question, which "
                    "flatters pass@K. If that column names the question, add ",
                    fix,
                    ".",
                ),
                about="rows",
                doubt=f"the tries at several {tie.name!r} were pooled",
                shakes=True,
            )
