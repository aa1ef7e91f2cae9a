"""Work that runs beside the caller's, in threads that never hold up an error or Ctrl-C."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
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
    item = next(items, None)
    while item is not None:
        following = in_background(lambda: next(items, None))
        yield item
        item = following()
