"""Natural frequencies: "of 100 who are ill, 97 are caught"."""

import math

from assay.base.labels import Label
from assay.base.text import quoted
from assay.catalogue.bounds_metrics import COVERAGE
from assay.catalogue.error_metrics import MEDIAN_ERROR
from assay.catalogue.label_metrics import (
    ACCURACY,
    PRECISION,
    PRECISION_MICRO,
    RECALL,
    RECALL_MICRO,
    SPECIFICITY,
)
from assay.catalogue.metric import HitShare
from assay.catalogue.set_metrics import SUBSET_ACCURACY
from assay.reports import blocks
from assay.reports.blocks import Section
from assay.results.evaluation import Evaluation, notation
from assay.tasks.registry import TASKS


def frequencies_section(result: Evaluation) -> Section:
    overview = TASKS[result.task].overview
    return Section("In plain numbers", _OVERVIEWS[overview](result) if overview else [], "page")


def _rates(result: Evaluation) -> list[blocks.Block]:
    positive, negative = (_cases(result, label) for label in result.labels)
    words = {
        RECALL.name: (positive, "caught", "missed"),
        SPECIFICITY.name: (negative, "rightly cleared", "falsely flagged"),
        PRECISION.name: ("cases that it flags", "rightly flagged", "false alarms"),
    }
    return _shares_in_words(result, words)


def _shares_in_words(
    result: Evaluation, words: dict[str, tuple[str, str, str]]
) -> list[blocks.Block]:
    items = [
        _frequency(share, result.baseline.get(name), *words[name])
        for name in words
        if name in result.metrics and (share := result[name].value) is not None
    ]
    return _with_note(result, items) if items else []


def _class_rates(result: Evaluation) -> list[blocks.Block]:
    outcomes, idle = ("recognised", "mistaken"), result.baseline[ACCURACY.name]
    items = [_frequency(float(result[ACCURACY.name]), idle, "cases in all", *outcomes)]
    recalls = {
        item.label: recall
        for item in result.classes
        if (recall := item[RECALL.name].value) is not None
    }
    if len(set(recalls.values())) > 1:
        for which, pick in (("weakest", min), ("strongest", max)):
            label = pick(recalls, key=recalls.__getitem__)
            group = f"cases of {quoted(label)}, its {which} class"
            items.append(_frequency(recalls[label], None, group, *outcomes))
    return _with_note(result, items)


def _label_rates(result: Evaluation) -> list[blocks.Block]:
    words = {
        RECALL_MICRO.name: ("true labels", "found", "missed"),
        PRECISION_MICRO.name: ("labels that it gives", "right", "wrong"),
        SUBSET_ACCURACY.name: ("rows", "exactly right", "not"),
    }
    return _shares_in_words(result, words)


def _with_note(result: Evaluation, items: list[blocks.Frequency]) -> list[blocks.Block]:
    note = (
        f"Doing nothing means {result.baseline_description}. "
        "These are the rates seen in this data; the intervals below say how sure they are."
    )
    return [blocks.Frequencies(items), blocks.Text(note, quiet=True)]


def _typical_error(result: Evaluation) -> list[blocks.Block]:
    if COVERAGE.name in result.leading:
        outcomes = ("within their bounds", "outside them")
        item = _frequency(float(result[COVERAGE.name]), None, "actual values", *outcomes)
        return [blocks.Frequencies([item])]
    if (median := result.metrics.get(MEDIAN_ERROR.name)) is None or median.value is None:
        return []
    written = notation(result, MEDIAN_ERROR.name)
    text = f"Of 100 predictions, about 50 are within {written.value(median)} of the actual value."
    if (idle := result.baseline.get(MEDIAN_ERROR.name)) is not None:
        text += f" Doing nothing, 50 would be within {written.number(idle, median)}."
    note = f"Doing nothing means {result.baseline_description}."
    return [blocks.Text(text), blocks.Text(note, quiet=True)]


def _hits(result: Evaluation) -> list[blocks.Block]:
    items = [
        _frequency(
            float(estimate),
            result.baseline.get(name),
            "queries",
            f"answered in the top {metric.argument}",
            "not",
        )
        for name, estimate in result.metrics.items()
        if isinstance(metric := result.catalogue[name], HitShare)
    ]
    return _with_note(result, items) if result.baseline else [blocks.Frequencies(items)]


_OVERVIEWS = {
    "hits": _hits,
    "rates": _rates,
    "class rates": _class_rates,
    "label rates": _label_rates,
    "typical error": _typical_error,
}


def _cases(result: Evaluation, label: Label) -> str:
    column = result.origin.columns.get("truth")
    if column and not isinstance(label, str):
        return f"cases where {column} is {label}"
    return f"cases that are {quoted(label)}"


def _frequency(
    share: float, baseline: float | None, group: str, right: str, wrong: str
) -> blocks.Frequency:
    # Out of enough cases that neither the right nor the wrong ones round away.
    rarer = min(share, 1 - share)
    base = 100 if rarer < 1e-12 else max(100, 10 ** math.ceil(math.log10(0.51 / rarer)))
    good = math.floor(share * base + 0.5)
    dots = good if base == 100 else min(99, max(1, round(share * 100)))

    def said(number: int, what: str) -> str:
        if number != 1:
            return f"{number:,} are {what}"
        return "1 is a false alarm" if what == "false alarms" else f"1 is {what}"

    idle = "" if baseline is None else said(math.floor(baseline * base + 0.5), right)
    return blocks.Frequency(
        f"Of {base:,} {group}", said(good, right), said(base - good, wrong), dots, idle
    )
