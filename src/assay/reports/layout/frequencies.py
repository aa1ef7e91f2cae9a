"""Natural frequencies: "of 100 who are ill, 97 are caught"."""

import math

from assay.base.labels import Label
from assay.base.numbers import SHARE
from assay.base.text import quoted
from assay.catalogue.bounds_metrics import COVERAGE, INTERVAL_WIDTH
from assay.catalogue.error_metrics import LARGEST_ERROR, MEDIAN_ERROR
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
from assay.results.evaluation import Evaluation, is_exercise, notation, written
from assay.tasks.registry import TASKS


def frequencies_section(result: Evaluation) -> Section:
    overview = TASKS[result.task].overview
    content = _OVERVIEWS[overview](result) if overview and not is_exercise(result) else []
    # Under a verdict, the first screen has said this.
    return Section("In plain numbers", content, "folded" if result.verdict else "page")


def in_practice(result: Evaluation) -> str:
    """What using the model comes to, in a sentence or three."""
    task = TASKS[result.task]
    if task.overview in _IN_PRACTICE and (said := _IN_PRACTICE[task.overview](result)):
        return said
    return task.headline(result) if task.overview else ""


def _errors_in_practice(result: Evaluation) -> str:
    positive, negative = (cases_of(result, label) for label in result.labels)
    errors = {RECALL.name: ("misses", positive), SPECIFICITY.name: ("falsely flags", negative)}
    said = [
        f"{verb} {_wrong_of(share)} {group}"
        for name, (verb, group) in errors.items()
        if name in result.metrics and (share := result[name].value) is not None
    ]
    flags = _shares(result, {PRECISION.name: _rate_words(result)[PRECISION.name]})
    alarms = "".join(f" {each.group}, {each.wrong}." for each in flags)
    return f"It {', and '.join(said)}.{alarms}" if said else ""


def _wrong_of(share: float) -> str:
    base, good = _out_of(share)
    return f"{base - good:,} of {base:,}"


def _classes_in_practice(result: Evaluation) -> str:
    return " ".join(f"{each.group}, {each.wrong}." for each in _class_shares(result)[:2])


def _distances_in_practice(result: Evaluation) -> str:
    names = (MEDIAN_ERROR.name, LARGEST_ERROR.name)
    known = all(name in result.metrics and result[name].value is not None for name in names)
    width = result.metrics.get(INTERVAL_WIDTH.name)
    if result.conclusion.metric == COVERAGE.name and width and width.value is not None:
        return f"The bounds are {written(result, INTERVAL_WIDTH.name)} wide on average."
    if COVERAGE.name in result.leading or not known:
        return ""
    usual, worst = (written(result, name) for name in names)
    return (
        f"Half of the predictions are within {usual} of the actual value, and the worst is off by "
        f"{worst}."
    )


def _rate_words(result: Evaluation) -> dict[str, tuple[str, str, str]]:
    positive, negative = (cases_of(result, label) for label in result.labels)
    rate = (
        f" at a base rate of {SHARE.exact(result.restated.prevalence)}" if result.restated else ""
    )
    return {
        RECALL.name: (positive, "caught", "missed"),
        SPECIFICITY.name: (negative, "rightly cleared", "falsely flagged"),
        PRECISION.name: (f"cases that it flags{rate}", "rightly flagged", "false alarms"),
    }


def _rates(result: Evaluation) -> list[blocks.Block]:
    return _shares_in_words(result, _rate_words(result))


def _shares(result: Evaluation, words: dict[str, tuple[str, str, str]]) -> list[blocks.Frequency]:
    judged = result.restated or result
    estimates, idle = {**result.metrics, **judged.metrics}, {**result.baseline, **judged.baseline}
    return [
        _frequency(share, idle.get(name), *words[name])
        for name in words
        if name in estimates and (share := estimates[name].value) is not None
    ]


def _shares_in_words(
    result: Evaluation, words: dict[str, tuple[str, str, str]]
) -> list[blocks.Block]:
    return _with_note(result, items) if (items := _shares(result, words)) else []


def _class_rates(result: Evaluation) -> list[blocks.Block]:
    return _with_note(result, _class_shares(result))


def _class_shares(result: Evaluation) -> list[blocks.Frequency]:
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
    return items


def _label_rates(result: Evaluation) -> list[blocks.Block]:
    words = {
        RECALL_MICRO.name: ("true labels", "found", "missed"),
        PRECISION_MICRO.name: ("labels that it gives", "right", "wrong"),
        SUBSET_ACCURACY.name: ("rows", "exactly right", "not"),
    }
    return _shares_in_words(result, words)


def _with_note(result: Evaluation, items: list[blocks.Frequency]) -> list[blocks.Block]:
    note = f"Doing nothing means {result.baseline_description}."
    return [blocks.Frequencies(items), blocks.Text(note, quiet=True)]


def _typical_error(result: Evaluation) -> list[blocks.Block]:
    if COVERAGE.name in result.leading:
        outcomes = ("within their bounds", "outside them")
        item = _frequency(float(result[COVERAGE.name]), None, "actual values", *outcomes)
        return [blocks.Frequencies([item])]
    if (median := result.metrics.get(MEDIAN_ERROR.name)) is None or median.value is None:
        return []
    if result.verdict:
        return []
    numbers = notation(result, MEDIAN_ERROR.name)
    text = f"Of 100 predictions, about 50 are within {numbers.value(median)} of the actual value."
    if (idle := result.baseline.get(MEDIAN_ERROR.name)) is not None:
        text += f" Doing nothing, 50 would be within {numbers.number(idle, median)}."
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
# For any other overview, the task's headline says it.
_IN_PRACTICE = {
    "rates": _errors_in_practice,
    "class rates": _classes_in_practice,
    "typical error": _distances_in_practice,
}


def cases_of(result: Evaluation, label: Label) -> str:
    column = result.origin.columns.get("truth")
    if column and not isinstance(label, str):
        return f"cases where {column} is {label}"
    return f"cases that are {quoted(label)}"


def _out_of(share: float) -> tuple[int, int]:
    """Enough cases that neither the right nor the wrong ones round away, and the right ones."""
    rarer = min(share, 1 - share)
    base = 100 if rarer < 1e-12 else max(100, 10 ** math.ceil(math.log10(0.51 / rarer)))
    return base, math.floor(share * base + 0.5)


def _frequency(
    share: float, baseline: float | None, group: str, right: str, wrong: str
) -> blocks.Frequency:
    base, good = _out_of(share)
    dots = good if base == 100 else min(99, max(1, round(share * 100)))

    def said(number: int, what: str) -> str:
        if number != 1:
            return f"{number:,} are {what}"
        return "1 is a false alarm" if what == "false alarms" else f"1 is {what}"

    idle = "" if baseline is None else said(math.floor(baseline * base + 0.5), right)
    return blocks.Frequency(
        f"Of {base:,} {group}", said(good, right), said(base - good, wrong), dots, idle
    )
