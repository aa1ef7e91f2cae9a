"""The error that users are meant to see."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad input or usage. The message says where the fault is and how to fix it.

    >>> import assay
    >>> issubclass(assay.InputError, ValueError)
    True
    """


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote a few of the user's values for a message; `repr` disarms control characters.

    >>> listing("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    values = list(items)
    shown = ", ".join(_shortened(repr(value)) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def _shortened(text: str, width: int = 60) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."
