"""Threads that last for one call. Numba's own pools survive neither a fork nor two callers."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache, partial
from numbers import Integral
from threading import RLock, Thread
from typing import Any, TypeVar, cast

from assay.base.cores import usable_cores
from assay.base.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None = None) -> int:
    """The number asked for or, for None, the number of cores this process may use.

    >>> thread_count(3)
    3
    """
    if threads is None:
        return usable_cores()
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number from 1 up, not {threads!r}.")
    return int(threads)


def run_on_threads(
    work: Callable[[Item], Result], tasks: Iterable[Item], threads: int | None = None
) -> list[Result]:
    """Return `work(task)` for each task, in order, using the caller's thread and some more.

    After an error or Ctrl-C no further task starts, so keep each task well under a second.

    >>> run_on_threads(abs, [-1, 2, -3])
    [1, 2, 3]
    """
    waiting = list(enumerate(tasks))[::-1]
    results: list[Result | None] = [None] * len(waiting)
    errors: list[BaseException] = []

    def drain() -> None:
        while True:
            try:
                position, task = waiting.pop()
            except IndexError:
                return
            try:
                results[position] = work(task)
            except BaseException as error:
                waiting.clear()
                errors.append(error)

    extra = min(thread_count(threads), len(waiting)) - 1
    pool = [Thread(target=drain) for _ in range(extra)]
    try:
        for thread in pool:
            thread.start()
        drain()
    finally:
        waiting.clear()
        for thread in pool:
            if thread.is_alive():
                thread.join()
    if errors:
        raise errors[0]
    return cast(list[Result], results)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is the whole process's, so callers take turns."""
    with _blas_turn(os.getpid()), _blas_libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _blas_turn(process: int) -> RLock:
    """One for each process, since a fork may copy a lock that is held."""
    return RLock()


@cache
def _blas_libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def started(work: Callable[[], Result]) -> Future[Result]:
    """Start the work on a thread that does not keep the process from ending."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def in_background(work: Callable[[], Result]) -> Callable[[], Result]:
    """Start the work, and return a function that waits for its result."""
    return started(work).result


def one_ahead(items: Iterator[Result]) -> Iterator[Result]:
    """The same items, each made while the caller works on the one before."""
    following: Callable[[], Result | None] = partial(next, items, None)
    try:
        while (item := following()) is not None:
            following = in_background(partial(next, items, None))
            yield item
    finally:
        # Left to a dying thread, the items' progress bar would never give the cursor back.
        with suppress(Exception):
            following()
