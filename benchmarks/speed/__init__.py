"""Speed against other tools: `python -m benchmarks.speed [--only TEXT] [--quick]`.

Each module here named `cases_*.py` lists its cases in `CASES`. Import peers inside the functions
that use them, so that listing the cases loads none.
"""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

OURS = "Assay"


@dataclass(frozen=True)
class Target:
    """Be `ratio` times as fast as the fastest of the peers named, or of all if none is."""

    ratio: float
    against: Sequence[str] = ()


@dataclass(frozen=True)
class Case:
    """One piece of work, done by Assay and by its peers.

    prepare(quick)                makes the data, untimed; small when `quick`
    ours(data), peers[name](data) are timed, and return their answers; they may start processes
    check(data, ours, theirs)     raises, or returns False, if the answers disagree
    environment                   is set for the process that runs the case
    floor(data)                   the seconds that the hardware needs at the least
    """

    name: str
    prepare: Callable[[bool], Any]
    ours: Callable[[Any], Any]
    peers: Mapping[str, Callable[[Any], Any]]
    targets: Sequence[Target]
    check: Callable[[Any, Any, Any], bool | None]
    environment: Mapping[str, str] = field(default_factory=dict)
    floor: Callable[[Any], float] | None = None


def all_cases() -> list[Case]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    modules = [f"{__name__}.{name}" for name in names if name.startswith("cases_")]
    return [case for module in modules for case in importlib.import_module(module).CASES]
