"""What an option's declaration holds, and the checks on its value."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from math import inf
from numbers import Integral
from typing import Any, Literal, Self

from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.base.text import listing


@dataclass(frozen=True)
class Check:
    """`read` gives the value in its one form, or raises ValueError or TypeError."""

    # As it follows "takes", such as "a number above 0".
    wanted: str
    read: Callable[[Any], Any]
    # What the command line parses it as.
    kind: type = str
    # A sentence that follows a refusal.
    advice: str = ""


@dataclass(frozen=True)
class Option:
    commands: Collection[str]
    # Where `--help` lists it, what stands for its value there, and what it says.
    panel: str
    metavar: str
    help: str
    check: Check | None = None
    repeatable: bool = False
    # Whether None stands for the default. If not, it is checked like any other value.
    nullable: bool = True
    # How a saved summary keeps it. Only a decision can be changed once the rows are in.
    saved_as: Literal["column", "reading", "decision"] | None = None
    # The predictions that it is for, where only some tasks take it.
    only_for: str = ""
    # By command, those of the fields above that differ there.
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def on(self, command: str) -> Option:
        return replace(self, **self.variants.get(command, {}))


def option(*declared: Any, default: Any = None, **more: Any) -> Any:
    """A field of an `OptionTable`. The other arguments are those of `Option`."""
    return field(default=default, metadata={"option": Option(*declared, **more)})


class OptionTable:
    """A dataclass whose fields declare options, and whose instances hold checked values."""

    @classmethod
    def declared(cls) -> dict[str, Option]:
        table: Any = cls
        return {each.name: each.metadata["option"] for each in fields(table) if each.metadata}

    @classmethod
    def for_command(cls, command: str) -> dict[str, Option]:
        declared = cls.declared().items()
        return {name: each.on(command) for name, each in declared if command in each.commands}

    @classmethod
    def shared(cls, name: str) -> Any:
        """A field for another table, with the declaration and the default that it has here."""
        table: Any = cls
        ours = next(each for each in fields(table) if each.name == name)
        return field(default=ours.default, metadata=ours.metadata)

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From keywords as users give them."""
        return cls(**checked_keywords(keywords, cls.declared()))


def checked_keywords(keywords: Mapping[str, Any], offered: Mapping[str, Option]) -> dict[str, Any]:
    """Each value in its one form, without those that None leaves at their defaults."""
    checked = {}
    for name, given in keywords.items():
        if name not in offered:
            raise InputError(f"{name!r} is not an option here. Choose from {listing(offered, 40)}.")
        if given is not None or not offered[name].nullable:
            check = offered[name].check
            checked[name] = given if check is None else checked_value(name, given, check)
    return checked


def checked_value(name: str, given: Any, check: Check) -> Any:
    try:
        return check.read(given)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        raise refusal(name, check.wanted, given, check.advice) from None


def refusal(name: str, wanted: str, given: Any, advice: str = "") -> InputError:
    said = Message.of(mention(name), f" takes {wanted}, not {listing([given])}.")
    return InputError(said + " " + advice if advice else said)


def choice(*offered: str) -> Check:
    """One of some words, in any letter case."""

    def read(given: Any) -> str:
        spellings = [each.replace("_", "-") for each in offered]
        return offered[spellings.index(str.strip(given).lower().replace("_", "-"))]

    return Check(f"one of {listing(offered, len(offered))}", read)


def check_choice(name: str, value: object, *choices: str | None) -> None:
    """For scikit-learn's interface, which takes only the exact spelling."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices, 40)}, not {listing([value])}.")


def number(wanted: str, above: float = -inf, below: float = inf, kind: type = float) -> Check:
    """A finite number between two limits, which may be typed as a percentage."""

    def read(given: Any) -> float:
        percent = isinstance(given, str) and given.strip().endswith("%")
        value = float(given.strip()[:-1]) / 100 if percent else float(given)
        if not above < value < below:
            raise ValueError
        return value

    return Check(wanted, read, kind)


def whole_number(least: int) -> Check:
    def read(given: Any) -> int:
        value = int(given) if isinstance(given, str) else given
        # True is no count, though it serves as a seed.
        if not isinstance(value, Integral) or (isinstance(value, bool) and least) or value < least:
            raise ValueError
        return int(value)

    return Check(f"a whole number from {least} up", read, int)


def or_auto(check: Check) -> Check:
    def read(given: Any) -> Any:
        is_auto = isinstance(given, str) and given.strip().lower() == AUTO
        return AUTO if is_auto else check.read(given)

    return Check(f"{check.wanted} or {AUTO!r}", read)


AUTO = "auto"
SWITCH = Check("True or False", bool, bool)
NAME = Check("a name", str.strip)
