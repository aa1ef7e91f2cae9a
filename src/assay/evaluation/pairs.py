"""What the pairs of a comparison show: who beats whom, and the conclusion to draw."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from assay.base.findings import Conclusion
from assay.base.messages import Message
from assay.base.numbers import SHARE, p_equals
from assay.base.text import joined
from assay.catalogue.metric import Metric
from assay.evaluation.requirements import base_rate
from assay.options.evaluation import Options
from assay.results.evaluation import Pair
from assay.statistics.estimate import Estimate
from assay.statistics.paired import Difference, adjusted


def pairs_of(
    differences: Mapping[tuple[int, int], Difference],
    names: Sequence[str],
    leader: int | None,
    risk: float,
) -> tuple[Pair, ...]:
    tests = {pair: difference.test() for pair, difference in differences.items()}
    alone = {pair: test.p_value if test else 1.0 for pair, test in tests.items()}
    pairs = []
    for ((a, b), difference), p_value in zip(
        differences.items(), adjusted(alone, leader), strict=True
    ):
        # The interval is corrected as the p-value is, so that the two agree.
        correction = p_value / alone[a, b] if alone[a, b] else 1.0
        estimate, lead, test = (
            difference.estimate(risk / correction),
            difference.lead(),
            tests[a, b],
        )
        winner = names[a if lead > 0 else b] if lead and p_value <= risk else None
        found = (p_value, winner, test.name, test.statistic) if test else (None, None, "none", None)
        pairs.append(Pair(names[a], names[b], estimate, *found))
    return tuple(pairs)


def beaten(pairs: Sequence[Pair]) -> set[str]:
    return {each.b if each.winner == each.a else each.a for each in pairs if each.winner}


def conclusion_of(
    ranked: Mapping[str, Estimate], pairs: Sequence[Pair], metric: Metric, options: Options
) -> Conclusion:
    """`ranked` has the best value first."""
    title = metric.in_sentence
    if rate := base_rate(metric, options):
        title += f" at a base rate of {SHARE.exact(rate)}"
    if undefined := next((each.undefined for each in ranked.values() if each.undefined), None):
        reason = f"{metric.title} is undefined: {undefined}."
        step = Message("Choose another {--metric}.")
        return Conclusion("Cannot tell which is better.", reason, step)
    (best, *rest), out = ranked, beaten(pairs)
    against = {p.a if p.b == best else p.b: p for p in pairs if best in (p.a, p.b)}
    rivals = [name for name in rest if name not in out]
    second = (rivals or [name for name in rest if against[name].winner != best] or rest)[0]
    p_value, notation = against[second].p_value, metric.notation()
    if notation.value(ranked[best]) == notation.value(ranked[second]):
        # The digits that it takes to tell them apart.
        notation = metric.notation(float(ranked[best]), float(ranked[second]))
    reason = (
        f"{metric.title} is {notation.value(ranked[best])} for {best!r} "
        f"and {notation.value(ranked[second])} for {second!r}"
    )
    chance = "" if p_value is None else f" ({p_equals(p_value, options.confidence)})"
    if not rivals:
        why = f"a wider gap than chance{chance}"
        if against[second].winner != best:
            why = "which another model is shown to beat"
        return Conclusion(
            f"{best!r} is {'the best' if len(rest) > 1 else 'better'} by {title}.",
            f"{reason}, {why}.",
            f"Choose {best!r}, once it also meets your requirements.",
            metric=metric.name,
        )
    why = f"a gap that chance could explain{chance}"
    if p_value is None or metric.better == "neither":
        why = "but this metric cannot show that one is better"
    ruled_out = [repr(name) for name in rest if name in out]
    if ruled_out:
        why += f". {joined(ruled_out)} {'are' if len(ruled_out) > 1 else 'is'} ruled out"
    return Conclusion(
        f"Cannot tell {best!r} from {' or '.join(map(repr, rivals))} by {title}.",
        f"{reason}, {why}.",
        f"Choose {'among these ' if ruled_out else ''}on other grounds, such as simplicity or "
        "speed, or compare on more rows.",
        metric=metric.name,
    )
