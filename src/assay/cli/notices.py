"""What a command says on stderr, worded with flags."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from assay.base.messages import Message, for_shell
from assay.base.text import printable
from assay.cli.streams import say


def notify(message: str) -> None:
    """Print on stderr, with any escape code in the user's text made visible."""
    say(printable(for_shell(message)))


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for warning in caught:
        # `str` would keep only the Python wording of a message.
        said = next(iter(getattr(warning.message, "args", ())), None)
        notify("Note: " + (said if isinstance(said, Message) else str(warning.message)))
