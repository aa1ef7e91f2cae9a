"""A progress bar on stderr, shown only on a terminal and only once work proves slow."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from assay.base.text import one_line

_QUIET_SECONDS = 0.7


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar by an amount. Call it from one thread."""
    started, done = time.monotonic(), 0.0
    show: Callable[[float], None] | None = None
    with ExitStack() as stack:

        def advance(amount: float) -> None:
            nonlocal done, show
            done += amount
            slow = time.monotonic() - started > _QUIET_SECONDS
            if show is None and slow and sys.stderr is not None and sys.stderr.isatty():
                show = stack.enter_context(_bar(description, total))
            if show is not None:
                show(done)

        yield advance


@contextmanager
def _bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(one_line(description)), total=total)
        yield lambda done: bar.update(task, completed=done)
