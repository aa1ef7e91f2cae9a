"""The error and the warnings that users are meant to see."""

import sys
import warnings
from types import FrameType


class InputError(ValueError):
    """Bad input or usage. The message says where the fault is and how to fix it.

    >>> import assay
    >>> issubclass(assay.InputError, ValueError)
    True
    """


def message_of(error: InputError) -> str:
    """What the error says, still a `Message` if it was one, which `str` would not keep."""
    return error.args[0] if error.args else ""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into Assay."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("assay."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
