"""Polars' threads do not survive a fork, and a child that hands them work waits for ever.

Much of Assay needs none of them, and only trying tells which calls do. So in such a child a call
runs on another thread, and the caller raises an error if it comes to rest inside Polars.
"""

import contextvars
import functools
import inspect
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import Any, TypeVar, cast

from assay.base import IMPORTED_BY
from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.threads import started

Entry = TypeVar("Entry", bound=Callable[..., Any])

_PROBE_SECONDS = 0.1
_STUCK_SECONDS = 1.5
# A process that uses less of a core than this is only waiting.
_IDLE_SHARE = 0.02
_watched = contextvars.ContextVar("watched", default=False)


def never_hangs(entry: Entry) -> Entry:
    """Guard a public function, or each public method of a class."""
    if inspect.isclass(entry):
        for name in dir(entry):
            method = inspect.getattr_static(entry, name)
            if inspect.isfunction(method) and not name.startswith("_"):
                setattr(entry, name, never_hangs(method))
        return entry

    @functools.wraps(entry)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        if _watched.get() or not _threads_are_lost():
            return entry(*arguments, **keywords)
        result = _watch(functools.partial(entry, *arguments, **keywords))
        return _watch_each(result) if inspect.isgenerator(result) else result

    vars(guarded)["__signature__"] = inspect.signature(entry)
    return cast(Entry, guarded)


def _threads_are_lost() -> bool:
    if "polars" not in sys.modules:
        return False
    pools = sys.modules.get("multiprocessing")
    is_child = os.getpid() != IMPORTED_BY or (pools is not None and pools.parent_process())
    return bool(is_child) and not _probe(os.getpid()).done()


@functools.cache
def _probe(process: int) -> Future[Any]:
    """A query that needs Polars' threads. It never ends in a process that has lost them."""
    probe = started(lambda: pl.LazyFrame({"a": [1, 2]}).select(b="a", c=-pl.col("a")).collect())
    wait([probe], _PROBE_SECONDS)
    return probe


def _watch(call: Callable[[], Any]) -> Any:
    others = {thread.ident for thread in threading.enumerate()}
    context = contextvars.copy_context()
    context.run(_watched.set, True)
    running = started(lambda: context.run(call))
    while True:
        before = time.process_time()
        if wait([running], _STUCK_SECONDS).done:
            return running.result()
        idle = time.process_time() - before < _IDLE_SHARE * _STUCK_SECONDS
        in_polars = any(
            thread not in others and frame.f_globals.get("__name__", "").startswith("polars.")
            for thread, frame in sys._current_frames().items()
        )
        if idle and in_polars and _threads_are_lost():
            raise InputError(
                "This process was forked from one that had used Polars, which cannot read tables "
                'after a fork. Start it with spawn: multiprocessing.get_context("spawn").'
            )


def _watch_each(items: Iterator[Any]) -> Iterator[Any]:
    while (item := _watch(lambda: next(items, None))) is not None:
        yield item
