"""The options of `report`, `compare`, `counts` and `merge`, some of which `knn` shares."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Real
from typing import Any

from assay.base.findings import CODES
from assay.options.declaration import (
    AUTO,
    NAME,
    SWITCH,
    Check,
    OptionTable,
    choice,
    number,
    option,
    or_auto,
    refusal,
    whole_number,
)

CELLS = ("fp", "fn", "tp", "tn")
CALIBRATIONS = ("platt", "beta", "isotonic")
PERIODS_A_YEAR = {"hour": 8766, "day": 365, "week": 52, "month": 12, "quarter": 4, "year": 1}

_ON_ROWS = ("report", "compare")
_WITH_FIT = (*_ON_ROWS, "knn fit")
_JUDGING = (*_WITH_FIT, "counts", "merge")
_READING = (
    *_WITH_FIT,
    "counts",
    "knn predict",
    "knn explain",
    "knn neighbors",
    "knn audit",
    "knn add",
    "knn remove",
    "knn impute",
)
_READING_ROWS = tuple(command for command in _READING if command != "counts")
_WITH_TRUTH = "predictions that are held against a truth"


def _texts(given: Any) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given))


def _spellings(given: Any) -> tuple[str, ...]:
    each = [given] if isinstance(given, str | Real) else list(given)
    if not all(isinstance(one, str | Real) for one in each):
        raise TypeError
    return tuple(sorted({str(one).strip() for one in each}))


def _codes(given: Any) -> tuple[str, ...]:
    codes = tuple(text.strip().lower().replace("_", "-") for text in _texts(given))
    for code in codes:
        if code not in CODES:
            near = get_close_matches(code, CODES, 1, 0.5)
            advice = f"Did you mean {near[0]!r}?" if near else "A withheld pass names its own."
            raise refusal("accept", "the code of a finding", code, advice)
    return codes


def _prices(given: Any) -> dict[str, float]:
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [item.partition("=")[::2] for item in re.split("[,;]", str(given))]
    prices = {str(cell).strip().lower(): number("").read(price) for cell, price in pairs}
    if len(prices) < len(pairs) or not {"fp", "fn"} <= prices.keys() <= set(CELLS):
        raise ValueError
    return dict.fromkeys(CELLS, 0.0) | prices


def _classes(given: Any) -> str | list[Any]:
    """A mapping is from each code to its name."""
    if isinstance(given, Mapping):
        by_code = {int(code): name for code, name in given.items()}
        if by_code.keys() != set(range(len(by_code))):
            raise ValueError
        return [by_code[code] for code in sorted(by_code)]
    return given if isinstance(given, str) else list(given)


def _one_value(given: Any) -> Any:
    return given.item() if hasattr(given, "item") else given


def _row_count(given: Any) -> int:
    if not (isinstance(given, Real) and 0 <= float(given) < 2**53 and given % 1 == 0):
        raise ValueError
    return int(float(given))


def _count(help: str) -> Any:
    check = Check("a number of rows: a whole number from 0 up", _row_count, int)
    return option(["counts"], "Counts", "N", help, check)


def _column(help: str, commands: Collection[str] = _ON_ROWS, **more: Any) -> Any:
    return option(commands, more.pop("panel", "Columns"), "COL", help, saved_as="column", **more)


def _decision(metavar: str, help: str, check: Check | None, **more: Any) -> Any:
    commands, panel = more.pop("commands", _JUDGING), more.pop("panel", "Decisions")
    return option(commands, panel, metavar, help, check, saved_as="decision", **more)


def _of_each_model(help: str) -> dict[str, dict[str, Any]]:
    return {"compare": {"panel": "Models", "help": f"{help} Repeatable.", "repeatable": True}}


@dataclass(frozen=True, eq=False)
class Options(OptionTable):
    """A column is given by its name, or in Python as its values."""

    tp: int | None = _count("True positives: positive, and caught.")
    fn: int | None = _count("False negatives: positive, but missed.")
    fp: int | None = _count("False positives: negative, but flagged.")
    tn: int | None = _count("True negatives: negative, and cleared.")
    matrix: Any = option(
        ["counts"], "Counts", "TEXT", "A matrix of any size: pasted, a file, or - for stdin."
    )
    labels: Any = option(
        ("counts", *_ON_ROWS),
        "Counts",
        "A,B",
        "The classes in order. Repeat the flag if a name holds a comma.",
        Check("a list of classes", _classes),
        repeatable=True,
        saved_as="reading",
        only_for="classes",
        variants={
            command: {
                "panel": "Columns",
                "help": "The classes in the order of the model's scores. They also name the "
                "codes 0, 1, 2 and so on.",
            }
            for command in _ON_ROWS
        },
    )
    rows: str | None = option(
        ["counts"],
        "Counts",
        "AXIS",
        "What the matrix's rows are: actual (default) or predicted.",
        choice("actual", "predicted"),
    )

    truth: Any = _column("The true values. Found by its name if left out.", only_for=_WITH_TRUTH)
    pred: Any = _column(
        "The predicted classes or numbers.",
        only_for=_WITH_TRUTH,
        variants=_of_each_model("A model's predicted classes or numbers."),
    )
    score: Any = _column(
        "Scores or probabilities. Repeat for one a class; CLASS=COL maps them by hand.",
        only_for=_WITH_TRUTH,
        repeatable=True,
        variants=_of_each_model("A model's scores."),
    )
    logits: Any = _column(
        "Raw outputs, put through a softmax, or a sigmoid if there is one. Repeatable.",
        only_for="classes",
        repeatable=True,
        variants=_of_each_model("A model's raw outputs, put through a softmax or a sigmoid."),
    )
    score_of: str | None = option(
        _ON_ROWS,
        "Columns",
        "CLASS",
        "Which class a lone score is of: predicted, for a confidence, or positive.",
        choice("predicted", "positive"),
        saved_as="reading",
        only_for="classes",
    )
    value: Any = _column(
        "A number for each row, such as a grade or a latency, whose mean is judged.",
        only_for="the value task",
        variants=_of_each_model("A model's values."),
    )
    lower: Any = _column(
        "The lower bound of each prediction interval.",
        only_for="regression",
        variants=_of_each_model("A model's lower bounds."),
    )
    upper: Any = _column(
        "The upper bound of each prediction interval.",
        only_for="regression",
        variants=_of_each_model("A model's upper bounds."),
    )
    level: float | None = _decision(
        "SHARE",
        "The share of values that --lower and --upper are meant to hold: 0.9 or 90%.",
        number("a share such as 0.9 or 90%", 0, 1, kind=str),
        commands=(*_ON_ROWS, "merge"),
        panel="Columns",
        only_for="regression",
    )
    query: Any = _column(
        "For rankings: what each row is a result for, such as a search or a user.",
        only_for="rankings",
    )
    item: Any = _column(
        "What was ranked. --score orders a query's items, and --truth is their relevance.",
        only_for="rankings",
    )
    model: Any = option(
        ["compare"],
        "Models",
        "COL",
        "For a row for each model and case: the column that names the model. Rows pair by --id.",
    )
    metric: tuple[str, ...] = _decision(
        "NAME",
        "Measure this too, and lead with it, as in pass@5 or calibration_slope. Repeatable.",
        Check("the names of metrics", lambda given: tuple(map(str.strip, _texts(given)))),
        commands=(*_ON_ROWS, "counts", "merge"),
        default=(),
        repeatable=True,
        variants={
            "compare": {
                "panel": "Models",
                "help": "What to compare by. --require 'difference>=-0.01' is about this metric: "
                "the first model's minus the second's.",
                "repeatable": False,
            }
        },
    )
    task: str | None = _decision(
        "TASK",
        "binary, multiclass, multilabel, regression, value or ranking, if not the inferred one.",
        NAME,
        commands=(*_ON_ROWS, "merge"),
        panel="Columns",
    )
    positive: Any = _decision(
        "CLASS",
        "The class that precision and recall speak of.",
        Check("one class", _one_value),
        panel="Columns",
        only_for="two classes",
    )
    truth_file: Any = option(
        _ON_ROWS,
        "Columns",
        "FILE",
        "Take the truth from this file, joined by --id.",
        only_for=_WITH_TRUTH,
    )
    by_position: bool = option(
        _ON_ROWS,
        "Columns",
        "",
        "Pair the rows of several files by their order, and not by --id.",
        SWITCH,
        default=False,
        saved_as="reading",
    )
    id: Any = _column(
        "The column that names each row.", (*_WITH_FIT, "knn predict", "knn neighbors")
    )
    weight: Any = _column("Row weights.", (*_WITH_FIT, "knn add"))
    weight_kind: str = option(
        _ON_ROWS,
        "Columns",
        "KIND",
        "sampling (default), or counts of identical rows.",
        choice("sampling", "counts"),
        default="sampling",
        saved_as="reading",
    )
    cluster: Any = _column(
        "What ties rows that are not independent, such as the patient.", _WITH_FIT
    )
    fold: Any = _column(
        "For predictions from a cross-validation: each row's fold. Intervals allow for it."
    )

    require: tuple[str, ...] = _decision(
        "RULE",
        "A rule that sets the exit status: 'recall>=0.9', 'recall[spam]>=0.9' or "
        "'recall[sex=*]>=0.9'. Quote it. Repeatable.",
        Check("rules such as 'recall>=0.9'", _texts),
        default=(),
        repeatable=True,
    )
    accept: tuple[str, ...] = _decision(
        "CODE",
        "Overrule the finding with this code, on the record. Repeatable.",
        Check("the codes of findings", _codes),
        default=(),
        repeatable=True,
    )
    threshold: float | str | None = _decision(
        "X|auto",
        "Scores at or above it are positive. auto follows --require or --cost.",
        or_auto(number("a number")),
        only_for="two classes",
        commands=(*_ON_ROWS, "merge"),
    )
    calibrate: str | None = option(
        ["report"],
        "Decisions",
        "METHOD",
        "Turn the scores into honest probabilities first: auto, platt, beta or isotonic.",
        choice(AUTO, *CALIBRATIONS),
    )
    rule: Any = option(
        ["report"],
        "Decisions",
        "FILE",
        "Judge a saved rule: its calibration, its threshold and, by default, its requirements.",
        saved_as="reading",
    )
    cost: Mapping[str, float] | None = _decision(
        "PRICES",
        "The price of each error, as in fp=5,fn=100.",
        Check("the price of each error once, such as fp=5,fn=100 (and tp, tn if not 0)", _prices),
        only_for="two classes",
    )
    worse: str | None = _decision(
        "ERROR",
        "misses, false-alarms or both. Picks the metric that leads.",
        choice("misses", "false-alarms", "both"),
        only_for="classes",
    )
    better: str | None = _decision(
        "WAY",
        "Whether a higher or a lower --value, or --score in a ranking, is better. By default "
        "higher, unless its name is like latency, loss or rank.",
        choice("higher", "lower"),
        commands=(*_ON_ROWS, "merge"),
        only_for="the value task and rankings",
    )
    baseline: float | None = _decision(
        "X",
        "The mean --value to beat, such as 0.25 for guessing among four answers.",
        number("a number such as 0.25 or 25%", kind=str),
        commands=(*_ON_ROWS, "merge"),
        only_for="the value task",
    )
    beta: float | None = _decision(
        "X",
        "Add F-beta: recall matters this many times as much as precision.",
        number("a number above 0", 0, 1e6),
        only_for="classes",
    )
    prevalence: float | None = _decision(
        "SHARE",
        "Restate precision and NPV at this base rate: 0.01 or 1%.",
        number("a share such as 0.01 or 1%", 0, 1, kind=str),
        only_for="two classes",
    )

    by: Any = _column(
        "Report each subgroup; age:30,50,70 sets the ranges. Repeatable.",
        _WITH_FIT,
        panel="Weak spots",
        repeatable=True,
    )
    time: Any = _column(
        "When each row arose. Each period is reported, and a blank truth counts as pending.",
        panel="Weak spots",
    )
    every: str | None = option(
        _ON_ROWS,
        "Weak spots",
        "PERIOD",
        "The periods of --time: hour, day, week, month (default), quarter or year.",
        choice(*PERIODS_A_YEAR),
        saved_as="reading",
    )
    find_weak: bool = _decision(
        "",
        "Search the other columns for really worse segments.",
        SWITCH,
        commands=["report"],
        panel="Weak spots",
        default=False,
    )
    train_predictions: Any = option(
        ["report"],
        "Weak spots",
        "FILE",
        "Predictions on the training rows, to check for overfitting.",
    )

    confidence: float = _decision(
        "LEVEL",
        "Of intervals and of requirements' bounds. Default 0.95.",
        number("a level above 0.5 and below 1, such as 0.95", 0.5, 1),
        panel="Intervals",
        default=0.95,
    )
    interval: str = _decision(
        "METHOD",
        "exact: Clopper-Pearson for proportions. published: only methods as published.",
        choice(AUTO, "wilson", "exact", "published"),
        panel="Intervals",
        default=AUTO,
    )
    sequential: bool = _decision(
        "",
        "Bounds that hold however often the gate is run as rows arrive.",
        SWITCH,
        panel="Intervals",
        default=False,
    )
    seed: int = _decision(
        "N",
        "For whatever is drawn at random. Default 0.",
        whole_number(0),
        panel="Intervals",
        default=0,
    )

    drop_missing: bool = option(
        (*_WITH_FIT, "knn add"),
        "Reading",
        "",
        "Drop and count rows with a missing value.",
        SWITCH,
        default=False,
        saved_as="reading",
    )
    encoding: str = option(
        _READING,
        "Reading",
        "NAME",
        "Of text files, such as cp1252. Default UTF-8.",
        Check("a name such as cp1252", lambda given: str.strip(given) or "utf-8"),
        default="utf-8",
        saved_as="reading",
    )
    sheet: str | int | None = option(
        _READING, "Reading", "NAME", "The sheet of a workbook to read.", saved_as="reading"
    )
    no_header: bool = option(
        _READING_ROWS,
        "Reading",
        "",
        "The first row is data. The columns are c1, c2 and so on.",
        SWITCH,
        default=False,
        saved_as="reading",
    )
    missing: tuple[str, ...] | None = option(
        _READING_ROWS,
        "Reading",
        "TEXT",
        "How a blank is spelled, in place of NA, NULL and the like. An empty cell is always one. "
        "Repeatable.",
        Check("the spellings of a blank, such as '?' or -999", _spellings),
        repeatable=True,
        saved_as="reading",
    )
    scheduler: Any = option(
        (*_ON_ROWS, "knn predict", "knn neighbors"),
        "Reading",
        "ADDRESS",
        "Work on a Dask cluster; local starts one on this machine.",
    )
    save_summary: Any = option(
        ["report", "merge"],
        "Output",
        "FILE",
        "Save a summary of the rows, which assay merge can add to others.",
        Check("a file name", os.fspath),
    )
    save_rule: Any = option(
        ["report", "merge"],
        "Output",
        "FILE",
        "Save the calibration and threshold that were judged, for assay apply.",
        Check("a file name", os.fspath),
    )

    @property
    def risk(self) -> float:
        """The chance that a bound is wrong."""
        return 1 - self.confidence


def saved_as(*kinds: str) -> list[str]:
    """The names of the options that a summary keeps as any of these kinds."""
    return [name for name, each in Options.declared().items() if each.saved_as in kinds]
