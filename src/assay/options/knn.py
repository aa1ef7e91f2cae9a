"""The options of k-NN, and which call takes each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from typing import Any, Self

from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.options.declaration import (
    AUTO,
    NAME,
    SWITCH,
    Check,
    Option,
    OptionTable,
    choice,
    number,
    option,
    or_auto,
    whole_number,
)
from assay.options.evaluation import Options

# Minus the product of two rows: no metric, since it may be negative and a row not its own nearest.
INNER_PRODUCT = "inner_product"
# Those that a search computes, besides the product. Gower's is a scaled Manhattan distance.
SEARCHED_DISTANCES = ("euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "hamming")
DISTANCES = (*SEARCHED_DISTANCES, "gower", INNER_PRODUCT)
KERNEL, LEARNED = "kernel", "learned"
PLAIN_VOTES = ("uniform", "distance")
PLAIN_SCALES = ("standard", "range", "rank", "none")
VOTES, SCALES = (*PLAIN_VOTES, KERNEL), (*PLAIN_SCALES, LEARNED)
# These distances are defined on one scaling.
OWN_SCALE = {"gower": "range", "hamming": "none", INNER_PRODUCT: "none"}
MOST_K = 1000
LEVEL = number("a level above 0 and below 1, such as 0.9", 0, 1)

_FIT = ("knn fit",)
_SEARCHING = ("knn fit", "knn predict", "knn neighbors", "knn audit")
_COUNT = whole_number(1)


def _real(wanted: str, holds: Callable[[float], bool], advice: str = "") -> Check:
    def read(given: Any) -> float:
        if not (isinstance(given, Real) and holds(float(given))):
            raise ValueError
        return float(given)

    return Check(wanted, read, float, advice)


def _task(given: Any) -> str:
    task = choice("classification", "binary", "multiclass", "regression").read(given)
    return "regression" if task == "regression" else "classification"


def _names(given: Any) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given))


_VALUES = Check(
    "columns with their values",
    lambda given: given if isinstance(given, Mapping) else _names(given),
)


def _columns(help: str) -> Any:
    check = Check("the names of columns", _names)
    return option(_FIT, "Columns", "COL", f"{help} Repeatable.", check, default=(), repeatable=True)


def _method(metavar: str, help: str, check: Check, default: Any = None) -> Any:
    # None must not pass for the default where it reads as a choice, as in scale=None.
    return option(_FIT, "Method", metavar, help, check, default=default, nullable=default is None)


@dataclass(frozen=True, eq=False)
class ColumnRoles(OptionTable):
    """What each training column is for. The first four are names or values."""

    target: Any = option(
        _FIT, "Columns", "COL", "What to predict. Without it the model only finds neighbours."
    )
    id: Any = Options.shared("id")
    cluster: Any = Options.shared("cluster")
    weight: Any = Options.shared("weight")
    ignore: tuple[str, ...] = _columns("Leave it out.")
    keep: tuple[str, ...] = _columns("Use it though it looks like an id or text.")
    categorical: tuple[str, ...] = _columns("Its numbers are names, not amounts.")
    task: str | None = option(
        _FIT,
        "Columns",
        "TASK",
        "classification or regression, if the inferred one is wrong.",
        Check("'classification' or 'regression'", _task),
    )
    drop_missing: bool = Options.shared("drop_missing")


@dataclass(frozen=True)
class Method(OptionTable):
    """How a model predicts, as its file keeps it. `k` is None where it is to be tuned."""

    k: int | None = option(
        _FIT,
        "Method",
        "N|auto",
        "How many neighbours. Default auto.",
        or_auto(_COUNT),
        nullable=False,
    )
    distance: str = _method(
        "NAME",
        "euclidean (default), manhattan, chebyshev, minkowski, cosine, hamming, gower, "
        "inner_product, or auto for the better of the first two.",
        choice(AUTO, *DISTANCES),
        "euclidean",
    )
    p: float | None = _method(
        "X",
        "The power of the minkowski distance.",
        _real(
            "a finite number from 1 up",
            lambda power: 1 <= power < inf,
            Message("Infinity is {--distance chebyshev}."),
        ),
    )
    vote: str = _method(
        "RULE",
        "uniform, distance, kernel, or auto (default), which also calibrates the probabilities.",
        choice(AUTO, *VOTES),
        AUTO,
    )
    scale: str = _method(
        "RULE",
        "standard, range, rank, none, learned, or auto (default): also weights and PCA.",
        choice(AUTO, *SCALES),
        AUTO,
    )
    ties: str = _method(
        "RULE", "share (default), or first: the textbook's.", choice("share", "first"), "share"
    )
    metric: str | None = _method(
        "NAME", "What to tune by. Default brier, or rmse for numbers.", NAME
    )
    balance: bool = _method("", "Give every class the same total vote.", SWITCH, False)
    clean: bool = _method("", "Leave out the rows whose label the audit doubts.", SWITCH, False)
    max_k: int = _method("N", "The largest k to try. Default 300.", _COUNT, 300)
    positive: Any = Options.shared("positive")
    cost: Mapping[str, float] | None = Options.shared("cost")
    seed: int = Options.shared("seed")

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """`metric` stays as it was spelt, for the catalogue to look up."""
        method = super().of(keywords)
        distance, power = method.distance, method.p
        if method.max_k > MOST_K:
            limit = Message(
                "{--max-k} is at most {most:,}. For a larger k, give it with {-k}.", most=MOST_K
            )
            raise InputError(limit)
        if method.scale not in (AUTO, OWN_SCALE.get(distance, method.scale)):
            chosen = mention("distance", distance)
            raise InputError(
                Message("{chosen} does its own scaling. Leave {--scale} out.", chosen=chosen)
            )
        if method.scale == LEARNED and distance not in (AUTO, "euclidean"):
            raise InputError(Message("{--scale learned} is Euclidean. Leave {--distance} out."))
        if distance == INNER_PRODUCT and method.vote == "distance":
            raise InputError(
                Message(
                    "{--vote distance} weighs by 1 / distance, and minus a product may be below 0. "
                    "Use {--vote uniform} or {--vote kernel}."
                )
            )
        if distance == "minkowski":
            power = power or 2.0
        elif power is not None:
            raise InputError(
                Message("{--p} is the power of {--distance minkowski}. Give both, or neither.")
            )
        return replace(
            method,
            k=method.k if isinstance(method.k, int) else None,
            p=power,
        )

    @property
    def tunes_scale(self) -> bool:
        return self.scale == AUTO and self.distance not in OWN_SCALE

    @property
    def tunes(self) -> bool:
        learns = self.tunes_scale or self.scale == LEARNED
        return self.k is None or learns or AUTO in (self.vote, self.distance)


@dataclass(frozen=True)
class Resources(OptionTable):
    """How to search, which never changes an answer."""

    engine: str = option(
        _SEARCHING,
        "Search",
        "NAME",
        "auto, screen, tree or scan. It never changes an answer.",
        choice(AUTO, "screen", "tree", "scan"),
        default=AUTO,
        nullable=False,
    )
    threads: int | None = option(
        (*_SEARCHING, "knn impute"), "Search", "N", "Default: every core.", _COUNT
    )
    memory: float = option(
        (*_SEARCHING, "knn explain"),
        "Search",
        "MB",
        "A larger model is searched a shard at a time. Default 512.",
        _real("a number of megabytes above 0", lambda megabytes: megabytes > 0),
        default=512,
        nullable=False,
    )
    # Dask's workers, which then hold the shards and search them.
    workers: Any = None


@dataclass(frozen=True, eq=False)
class Query(OptionTable):
    """What is asked of a fitted model."""

    test: Any = option(
        ("knn fit", "knn audit"),
        "Columns",
        "FILE",
        "Rows to judge the model on. Default: held-out training rows.",
        variants={"knn audit": {"help": "Test rows, to look for among the training rows."}},
    )
    row: int | None = option(
        ["knn explain"], "The row", "N", "Which data row of FILE, counted from 1.", _COUNT
    )
    set: Any = option(
        ["knn explain"],
        "The row",
        "COL=VALUE",
        "A value of the row, or a change to it. Repeatable.",
        _VALUES,
        repeatable=True,
    )
    k: int | None = option(
        ("knn neighbors", "knn impute"),
        "Method",
        "N",
        "How many. Default: the model's k.",
        _COUNT,
        variants={"knn impute": {"help": "How many rows to fill from. Default: fit's -k, or 10."}},
    )
    where: Any = option(
        ["knn neighbors"],
        "Method",
        "COL=VALUE",
        "List only training rows with this value; also !=, <, <=, > and >=. Repeatable.",
        _VALUES,
        repeatable=True,
    )
    replace: bool = option(
        ["knn add"],
        "Method",
        "",
        "Take out the rows that have the new rows' ids.",
        SWITCH,
        default=False,
    )
    radius: float | None = option(
        ["knn neighbors"],
        "Method",
        "X",
        "List every row this near, not k rows.",
        # Minus an inner product may be below 0.
        _real("a distance", lambda radius: radius > -inf),
    )
    within: float | None = option(
        ["knn audit"],
        "Method",
        "X",
        "Rows this near each other are copies. Default: those far nearer than chance.",
        _real("a distance from 0 up", lambda within: 0 <= within < inf),
    )
    level: float | None = option(
        ["knn predict"],
        "Output",
        "LEVEL",
        "Add an interval, or a set of classes, that holds the truth this often.",
        LEVEL,
    )
    outliers: bool = option(
        ["knn predict"], "Output", "", "Add each row's outlier score.", SWITCH, default=False
    )
    image: Any = option(
        ("knn explain", "knn audit"),
        "Output",
        "HxW",
        "The columns are pixels: show rows as pictures.",
    )


def options_of(command: str) -> dict[str, Option]:
    """Every option of a command, such as "report" or "knn fit"."""
    offered: dict[str, Option] = {}
    for table in (ColumnRoles, Query, Method, Resources, Options):
        offered |= table.for_command(command)
    return offered


def keywords_of(call: str) -> dict[str, Option]:
    """The options that a call takes, for `checked_keywords` and for the command to hand on.

    The call is "KNN", "load", "fit", "report", or else the command that it does the work of:
    "predict", "explain", "neighbors", "impute", "audit", "add" or "remove".

    >>> list(keywords_of("neighbors"))
    ['id', 'k', 'where', 'radius', 'encoding', 'sheet', 'no_header', 'missing']
    """
    if call == "KNN":
        return Method.declared() | Resources.declared()
    loading = Resources.declared() | {"scheduler": Options.declared()["scheduler"]}
    if call == "load":
        return loading
    if call not in ("fit", "report"):
        return {name: one for name, one in options_of(f"knn {call}").items() if name not in loading}
    shared, roles = Options.for_command("knn fit"), ColumnRoles.declared()
    reading = {name: one for name, one in shared.items() if one.saved_as == "reading"}
    if call == "fit":
        return roles | reading
    judging = {name: one for name, one in shared.items() if name not in roles}
    return Query.for_command("knn fit") | judging | reading
