"""Progress bars on stderr, shown only on a terminal and only once work proves slow."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from assay.base.text import one_line

_QUIET_SECONDS = 0.7


@dataclass(eq=False)
class _Work:
    description: str
    total: float | None
    started: float = field(default_factory=time.monotonic)
    done: float = 0.0
    task: Any = None


class _Display:
    """A bar for some work and, under it, one for each slow part of it that is in hand."""

    def __init__(self) -> None:
        self.works: list[_Work] = []
        self._bars: Any = None
        # A generator's work may go on in another thread than it began in.
        self._stack, self._lock = ExitStack(), threading.RLock()

    def show(self) -> None:
        with self._lock:
            for work in self.works:
                slow = time.monotonic() - work.started > _QUIET_SECONDS
                if work.task is None and slow and work.description:
                    work.task = self._add(work)
                if work.task is not None:
                    self._bars.update(work.task, completed=work.done)

    def finish(self, work: _Work) -> None:
        with self._lock:
            self.works.remove(work)
            if all(other.task is None for other in self.works):
                self._stack.close()
                self._bars = None
            elif work.task is not None:
                self._bars.remove_task(work.task)

    def _add(self, work: _Work) -> Any:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        if self._bars is None:
            bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bars = self._stack.enter_context(bars)
        return self._bars.add_task(escape(one_line(work.description)), total=work.total)


_in_thread = threading.local()


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar by an amount. Call it from one thread."""
    display = vars(_in_thread).setdefault("display", _Display())
    display.works.append(work := _Work(description, total))

    def advance(amount: float) -> None:
        work.done += amount
        if sys.stderr is not None and sys.stderr.isatty():
            display.show()

    try:
        yield advance
    finally:
        display.finish(work)
