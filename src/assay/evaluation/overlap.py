"""Work that runs beside the caller's, in threads that do not keep the process alive."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")


def in_background(work: Callable[[], Result]) -> Callable[[], Result]:
    """Start the work, and return a function that waits for its result."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future.result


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
