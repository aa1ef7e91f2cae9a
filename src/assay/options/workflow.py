"""The options of `plan`, `apply` and `monitor`. Each also takes some of those of `report`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from assay.options.declaration import Check, Option, OptionTable, number, option
from assay.options.evaluation import Options

MOST_IN_A_CLUSTER = 1000
_SHARE = "a share such as {} or {:.0%}"


def _expected(given: Any) -> dict[str, float]:
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = [given] if isinstance(given, str) else list(given)
        pairs = [item.partition("=")[::2] for text in texts for item in re.split("[,;]", text)]
    values = {str.strip(name).lower(): number("").read(value) for name, value in pairs}
    if len(values) < len(pairs) or not values:
        raise ValueError
    return values


def _share(example: float, above: float = 0, below: float = 1) -> Check:
    return number(_SHARE.format(example, example), above, below, kind=str)


@dataclass(frozen=True, eq=False)
class Planning(OptionTable):
    expect: Mapping[str, float] | None = option(
        ["plan"],
        "Planning",
        "METRIC=X",
        "How good you believe the model is, as in recall=0.95. Repeatable.",
        Check("values such as recall=0.95, each named once", _expected),
        repeatable=True,
    )
    power: float = option(
        ["plan"],
        "Planning",
        "SHARE",
        "The chance that such a model should pass. Default 0.8.",
        number("a chance from 0.5 to 0.99, such as 0.8", 0.4999, 0.9901, kind=str),
        default=0.8,
    )
    cluster_size: float | None = option(
        ["plan"],
        "Planning",
        "N",
        "The mean number of rows in a cluster, where rows will come in clusters.",
        number(f"a number of rows from 1 to {MOST_IN_A_CLUSTER:,}", 0.9999, MOST_IN_A_CLUSTER + 1),
    )
    icc: float | None = option(
        ["plan"],
        "Planning",
        "X",
        "How alike the errors in a cluster are: their intraclass correlation, from 0 to 1.",
        number("a correlation from 0 to 1, such as 0.1", -1e-12, 1 + 1e-12),
    )


@dataclass(frozen=True, eq=False)
class Watching(OptionTable):
    reference: Any = option(
        ["monitor"],
        "Watching",
        "FILE",
        "The predictions or summary that it was signed off on. Default: the first period.",
    )
    tolerance: float = option(
        ["monitor"],
        "Watching",
        "X",
        "A change that is too small to matter, in the metric's units: 0.02 or 2%.",
        number("a number from 0 up", -1e-300, kind=str),
        default=0.0,
    )
    false_alarms: float = option(
        ["monitor"],
        "Watching",
        "SHARE",
        "The chance of an alarm in a year with no change. Default 0.05.",
        _share(0.05, 1e-9, 0.5001),
        default=0.05,
    )


_READING = "drop_missing encoding sheet no_header missing"
_COLUMNS = "truth pred score logits labels score_of value lower upper level query item task "
_COLUMNS += "positive truth_file id weight weight_kind cluster"
_SHARED = {
    "plan": f"require prevalence metric {_COLUMNS} threshold cost beta better confidence interval "
    f"sequential seed {_READING}",
    "apply": f"score accept {_READING}",
    "monitor": f"time every metric {_COLUMNS} threshold rule cost beta better seed {_READING}",
}
_OF_PILOT = {"repeatable": True, "help": "In the pilot file. Give two to plan a comparison."}
_REWORDED: dict[str, dict[str, dict[str, Any]]] = {
    "plan": {
        "require": {"panel": "Planning", "help": "What it must pass, as in 'recall>=0.9'."},
        "prevalence": {"panel": "Planning", "help": "The share of the rows that will be positive."},
        "metric": {"panel": "Planning", "help": "What a required difference is in."},
        "threshold": {"metavar": "X", "help": "The pilot's scores at or above it are positive."},
        **dict.fromkeys(("pred", "score", "value"), _OF_PILOT),
    },
    "apply": {
        "score": {"repeatable": False, "help": "The scores, if they now have another name."},
        "accept": {"help": "scores-unlike, to go on though the scores are spread another way."},
        "drop_missing": {"help": "Give a row with no score no decision, and count such rows."},
    },
    "monitor": {
        "time": {
            "panel": "Watching",
            "help": "When each row arose. Without it, a file is a period.",
        },
        "every": {
            "panel": "Watching",
            "help": "hour, day, week (default), month, quarter or year.",
        },
        "metric": {"panel": "Watching", "help": "What to watch, as in recall[spam]. Repeatable."},
        "threshold": {"metavar": "X", "help": "Scores at or above it are positive."},
        "rule": {"help": "Take the calibration and the threshold from this rule."},
    },
}


def options_of(command: str) -> dict[str, Option]:
    declared, reworded = Options.declared(), _REWORDED[command]
    shared = {n: replace(declared[n], **reworded.get(n, {})) for n in _SHARED[command].split()}
    return Planning.for_command(command) | Watching.for_command(command) | shared
