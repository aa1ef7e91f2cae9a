"""Compiled kernels, and the threads that run them.

Numba is loaded when a kernel is first called. The threads are ours and last for one call, since
Numba's own thread pools survive neither a fork nor two callers at once.
"""

import functools
import numbers
import os
import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast, overload

from assay.base.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Task = TypeVar("Task")
Result = TypeVar("Result")


class _Kernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self._function, self._options = function, options

    @functools.cached_property
    def dispatcher(self) -> Any:
        from assay.base.compiling import dispatcher

        return dispatcher(self._function, self._options)

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self.dispatcher._numba_type_

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.dispatcher(*arguments, **keywords)

    def __reduce__(self) -> str:
        return self._function.__qualname__


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function on first use, without the GIL, and keep the code on disk.

    Use it as `@kernel`, or with Numba's options as `@kernel(inline="always")`. Kernels may call
    each other. Division follows NumPy: by zero it gives inf or NaN.

    >>> kernel(lambda x: x + 1)(2)
    3
    """
    if function is None:
        return lambda function: _Kernel(function, options)
    return _Kernel(function, options)


def thread_count(threads: int | None = None) -> int:
    """The number asked for or, for None, the number of cores this process may use.

    >>> thread_count(3)
    3
    """
    if threads is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not isinstance(threads, numbers.Integral) or threads < 1:
        raise InputError(f"threads must be a whole number from 1 up, not {threads!r}.")
    return int(threads)


def run_on_threads(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int | None = None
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
    pool = [threading.Thread(target=drain) for _ in range(extra)]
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
