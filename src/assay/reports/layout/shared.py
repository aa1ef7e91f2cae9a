"""The parts that several kinds of report have in common."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from assay.base.findings import Conclusion, Finding
from assay.base.messages import Mention, Message, for_shell
from assay.base.numbers import SHARE, Notation, count, counted, plain, plural, threshold_text
from assay.base.text import columns_text, quoted, sentence
from assay.base.version import __version__
from assay.catalogue.label_metrics import FLAGGED
from assay.catalogue.metric import Metric
from assay.reports.blocks import (
    Block,
    Facts,
    Findings,
    Gauge,
    Row,
    Section,
    Span,
    Table,
    TableCell,
    Text,
)
from assay.reports.sheet_limits import has_every_row
from assay.results.evaluation import (
    Comparison,
    Evaluation,
    Judged,
    notation,
    written,
)
from assay.results.records import Origin, RequirementResult, RowCounts
from assay.statistics.estimate import Estimate
from assay.tasks.registry import TASKS
from assay.tasks.task import WORST_ROWS

_MOST_GAUGES = 6
# Between the names of columns, but not inside one such as "score[:, 0]".
_COMMA = re.compile(r", (?![^\[]*\])")
_GRAVEST_FIRST = ("fail", "unproven", "pass")
NOT_DECIDING = Text(
    "These intervals are two-sided, and decide nothing. A verdict rests on its one-sided bound.",
    quiet=True,
)
_OPERATORS = {">=": "at least", ">": "above", "<=": "at most", "<": "below"}


def estimate_cell(estimate: Estimate, written: Notation) -> TableCell:
    return TableCell(written.value(estimate), written.interval(estimate, units=False))


def badness(estimate: Estimate, metric: Metric, undefined: float = -math.inf) -> float:
    """A sort key that rises as a metric gets worse."""
    if (value := estimate.value) is None:
        return undefined
    return value if metric.better == "neither" else float(-metric.merit(value))


def interval_title(confidence: float) -> str:
    return f"{SHARE.exact(confidence)} interval"


def interval_note(confidence: float) -> Text:
    note = f"In brackets, and drawn as a bar, is the {interval_title(confidence)}."
    return Text(note, quiet=True, brief=False)


def axis_for(
    estimates: Iterable[Estimate], *marks: float | None, limits: tuple[float, float] | None = None
) -> tuple[float, float]:
    """An axis with a margin around some intervals and marks."""
    ends = [*marks, *(end for item in estimates for end in (item.value, item.low, item.high))]
    finite = [end for end in ends if end is not None and math.isfinite(end)] or [0.0]
    margin = 0.08 * (max(finite) - min(finite)) or 0.05 * abs(finite[0]) or 0.05
    floor, ceiling = limits or (-math.inf, math.inf)
    return max(floor, min(finite) - margin), min(ceiling, max(finite) + margin)


def span(estimate: Estimate, axis: tuple[float, float], mark: float | None = None) -> Span | None:
    if estimate.value is None or not math.isfinite(estimate.value):
        return None
    if estimate.low is None and estimate.high is None:
        return Span(estimate.value, estimate.value, estimate.value, axis, mark)
    return Span(estimate.value, estimate.low, estimate.high, axis, mark)


def requirements_section(result: Judged) -> Section:
    """The one that the conclusion explains is not explained again."""
    needs = sorted(result.requirements, key=lambda need: _GRAVEST_FIRST.index(need.verdict))
    gauges: list[Block] = []
    for need in needs[:_MOST_GAUGES]:
        gauge = replace(_gauge(result, need), alone=len(needs) == 1)
        said_above = result.conclusion.reason.startswith(need.reason)
        gauges.append(replace(gauge, reason="") if said_above else gauge)
    if rest := needs[_MOST_GAUGES:]:
        gauges.append(_other_requirements(result, rest))
    if any(isinstance(gauge, Gauge) and gauge.span for gauge in gauges):
        reading = (
            "The dot is what was measured. The bar reaches to the bound that decides: as far as "
            f"the true value plausibly lies on that side, at {SHARE.exact(result.confidence)} "
            "confidence. To pass, it must lie wholly in the green zone."
        )
        if any(need.withheld_by for need in needs):
            reading += " A doubt withholds the pass even then."
        gauges.append(Text(reading, quiet=True, brief=False))
    return Section("Against the target" if len(needs) == 1 else "Requirements", gauges)


def _other_requirements(result: Judged, needs: Sequence[RequirementResult]) -> Table:
    gauges = (_gauge(result, need) for need in needs)
    rows = [Row.of(each.requirement, each.verdict, each.value, each.bound) for each in gauges]
    return Table(
        ["The others", "Verdict", "Measured", "Bound"],
        "llrr",
        rows,
        5,
        whole=whole_in(result.origin),
    )


def _gauge(result: Judged, need: RequirementResult) -> Gauge:
    subject, numbers = result.catalogue[need.metric].title, notation(result, need.metric)
    if need.is_difference:
        subject, numbers = "The difference", difference_notation(result, need.metric)
    if need.scope:
        subject += f" for {need.scope}"
    drawn = None
    if need.value is not None:
        ends = sorted((need.value, need.value if need.bound is None else need.bound))
        start, end = axis_for([Estimate(need.value, need.bound)], need.target)
        room = 0.2 * (end - start)
        drawn = Span(need.value, ends[0], ends[1], (start - room, end + room), need.target)
    return Gauge(
        requirement=need.requirement,
        in_words=f"{subject} must be {_OPERATORS[need.operator]} {numbers.exact(need.target)}",
        verdict=need.verdict,
        reason=need.reason,
        value=numbers.number(need.value, need.estimate),
        bound=numbers.number(need.bound, need.estimate),
        target=numbers.exact(need.target),
        above=need.operator.startswith(">"),
        span=drawn,
        bound_at=need.bound,
    )


def difference_notation(result: Judged, name: str) -> Notation:
    targets = (need.target for need in result.requirements if need.is_difference)
    return result.catalogue[name].notation().difference(*targets)


def findings_section(findings: Sequence[Finding], above: Conclusion | None = None) -> Section:
    """Without those that the conclusion has given in full."""
    on_top = f"{above.reason} {above.next_step}" if above else ""
    said = [
        replace(each, message=_standing(each) + each.message)
        for each in findings
        if each.message not in on_top
        if not (above and each.conclusion and each.conclusion.headline == above.headline)
    ]
    return Section("What to watch", [Findings(list(_advice_once(said)))] if said else [])


def _advice_once(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Findings of one kind, about several models, end in the same sentence."""
    given = set()
    for each in findings:
        fact, stop, advice = each.message.rpartition(". ")
        yield replace(each, message=f"{fact}.") if stop and (each.code, advice) in given else each
        given.add((each.code, advice))


def _standing(finding: Finding) -> str:
    if finding.accepted:
        return f"Accepted ({finding.code}). "
    return f"Withheld by this ({finding.code}). " if finding.withholds else ""


def a_few(notes: Sequence[Text], most: int = 3) -> list[Text]:
    if len(notes) <= most:
        return list(notes)
    more = f"{count(len(notes) - most + 1)} more such notes are in the JSON output."
    return [*notes[: most - 1], Text(more, quiet=True)]


def rows_text(rows: RowCounts) -> str:
    text = count(rows.used)
    left = {"dropped": rows.dropped, "pending": rows.pending}
    if said := ", ".join(f"{count(number)} {how}" for how, number in left.items() if number):
        text += f" used of {count(rows.read)} read; {said}"
    if rows.clusters is not None:
        text += f", in {counted(rows.clusters, 'cluster')}"
    return text if rows.weight is None else f"{text}, total weight {count(rows.weight)}"


def file_name(origin: Origin) -> str | None:
    """Data that came from memory has no checksum, and no name worth a page's heading."""
    return origin.source if origin.sha256 else None


def guesses_on_top(result: Judged) -> tuple[str, ...]:
    """Those that a verdict or a winner rests on."""
    decided = result.verdict or (isinstance(result, Comparison) and result.ruled_out)
    return tuple(dict.fromkeys(result.origin.guesses)) if decided else ()


def reading_facts(origin: Origin, said_above: Sequence[str] = ()) -> list[tuple[str, str]]:
    origin = replace(origin, notes=tuple(n for n in origin.notes if n not in said_above))
    taken = "; ".join(
        f"{role} = {columns_text(_COMMA.split(name))}" for role, name in origin.columns.items()
    )
    return [("Columns", taken), *note_facts(origin)] if taken else note_facts(origin)


def class_facts(result: Evaluation) -> list[tuple[str, str]]:
    facts = []
    if result.positive is not None:
        facts.append(("Positive class", quoted(result.positive)))
    elif result.labels:
        facts.append((sentence(plural(TASKS[result.task].class_noun)), count(len(result.labels))))
    if result.costs:
        prices = (f"{cell.upper()} {plain(price)}" for cell, price in result.costs.items() if price)
        facts.append(("Prices", ", ".join(prices) or "none"))
    return facts


def required_facts(result: Judged) -> list[tuple[str, str]]:
    """Several requirements have a section of their own."""
    return (
        [("Required", result.requirements[0].requirement)] if len(result.requirements) == 1 else []
    )


def threshold_facts(result: Evaluation, said_above: bool = False) -> list[tuple[str, str]]:
    facts = []
    if result.threshold is not None and not said_above:
        chosen = ", chosen on these rows" if result.threshold_choice else ""
        facts.append(("Threshold", f"score >= {threshold_text(result.threshold)}{chosen}"))
    if result.level is not None:
        facts.append(("Level", f"the bounds are meant to hold {SHARE.exact(result.level)}"))
    if FLAGGED.name in result.metrics:
        facts.append((FLAGGED.title, f"{written(result, FLAGGED.name)} of cases"))
    return facts


def note_facts(origin: Origin, *first: str) -> list[tuple[str, str]]:
    notes = " ".join(dict.fromkeys((*first, *origin.notes)))
    return [("Notes", notes)] if notes else []


def worded(message: Message, origin: Origin) -> str:
    """With flags, if it was the command that made the result."""
    return for_shell(message) if origin.command else message


def origin_section(origin: Origin, *more: tuple[str, str]) -> Section:
    pairs = [
        ("Input", origin.source),
        ("SHA-256", origin.sha256),
        *more,
        ("Command", origin.command),
        ("Seed", str(origin.seed)),
        ("Made by", f"Assay {__version__}"),
    ]
    known = Facts([(name, value) for name, value in pairs if value])
    return Section("Where this came from", [known], "folded")


def rows_title(result: Evaluation) -> str:
    return sentence(plural(TASKS[result.task].row_noun))


def row_accounting(result: Evaluation) -> list[tuple[str, str]]:
    rows, title = result.rows, rows_title(result)
    return [
        (f"{title} read", count(rows.read)),
        (f"{title} dropped", count(rows.dropped)),
        *([(f"{title} pending", count(rows.pending))] if rows.pending else []),
        (f"{title} used", count(rows.used)),
    ]


def naming_rows(content: Iterable[Block], heading: str) -> list[Block]:
    """With `heading` over each column of row numbers, to say what they are rows of."""

    def named(block: Block) -> Block:
        if isinstance(block, Table) and block.head[0] == "Row":
            return replace(block, head=[heading, *block.head[1:]])
        return block

    return list(map(named, content))


def row_heading(result: Evaluation) -> str:
    """Among several files, each row names its own."""
    name, rows = file_name(result.origin), result.scored_rows
    return f"Row of {PurePath(name).name}" if name and rows and rows.parts is None else "Row"


def whole_in(origin: Origin, ending: str = "json", what: str = "them all") -> str:
    """Where a list that is cut short can be had whole."""
    how = Mention(f'save("report.{ending}")', f"-o report.{ending}")
    return worded(Message("{how} has {what}", how=how, what=what), origin)


def worst_table(result: Evaluation, table: Table, total: int | None = None) -> Table:
    """The worst few of `total` rows, with the way to the others."""
    if total is None:
        total = result.rows.used if len(table.rows) >= WORST_ROWS else 0
    noun = TASKS[result.task].row_noun
    whole = f"only the worst {WORST_ROWS} were kept"
    if has_every_row(result):
        whole = whole_in(result.origin, "xlsx", f"every {noun}")
    return replace(table, brief_rows=3, unlisted=max(0, total - len(table.rows)), whole=whole)
