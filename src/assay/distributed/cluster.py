"""Reaching a scheduler, and the two shapes of graph that are sent to it."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from importlib.util import find_spec
from types import ModuleType
from typing import Any
from uuid import uuid4

from assay.base.errors import InputError
from assay.options.declaration import refusal

if not all(map(find_spec, ("dask", "distributed", "pandas"))):
    raise InputError('This needs Dask, which is not installed. Run: pip install ".[dask]"')

import dask
from distributed import Client, LocalCluster

# A task in Dask's graph, whose result is not computed yet.
Delayed = Any
_FAN_IN = 4
# Rows in memory go in the graph on purpose: scattered ones would be lost with their worker.
_QUIET = {"distributed.admin.large-graph-warning-threshold": "1 TB"}


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for the scheduler, closed afterwards if it was opened here.

    None stays None, which leaves the choice to Dask: the current client, or else threads.
    """
    if scheduler is None:
        yield None
        return
    if isinstance(scheduler, Client):
        yield scheduler
    elif scheduler == "local":
        with _local_cluster() as cluster, Client(cluster, set_as_default=False) as client:
            yield client
    else:
        with _client(scheduler) as client:
            yield client


def _local_cluster() -> Any:
    """A new process first runs the main script again, unless it is shown an empty one.

    The workers need nothing from the user's script, which so needs no `__main__` guard.
    """
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        return LocalCluster(
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            # Bad input is reported once, by us.
            silence_logs=logging.CRITICAL,
        )
    finally:
        sys.modules["__main__"] = script


def _client(scheduler: Any) -> Any:
    address = getattr(scheduler, "scheduler_address", scheduler)
    wanted = "a Dask scheduler's address, such as tcp://HOST:8786, or local"
    if not isinstance(address, str) or ":" not in address:
        raise refusal("scheduler", wanted, scheduler)
    try:
        return Client(scheduler, set_as_default=False)
    except ValueError as error:
        raise refusal("scheduler", wanted, scheduler) from error
    except OSError as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Check that it is running, and the address."
        ) from error


def compute(client: Any, *tasks: Delayed) -> tuple[Any, ...]:
    with dask.config.set(_QUIET):
        return tuple(dask.compute(*tasks, scheduler=client))


def persist(client: Any, *tasks: Delayed) -> tuple[Delayed, ...]:
    """Tasks whose results stay on the workers, and are made again if a worker is lost."""
    with dask.config.set(_QUIET):
        return tuple(client.persist(list(tasks)))


def task(function: Callable[..., Any], *constants: Any, after: Sequence[Delayed] = ()) -> Delayed:
    """`function(*constants, *results of after)`. Dask does not look inside the constants."""
    name = function.__name__.strip("_")
    call = dask.delayed(partial(function, *constants), pure=False)
    return call(*after, dask_key_name=f"{name}-{uuid4().hex}")


def _merge(*parts: Any) -> Any:
    return reduce(lambda first, second: first.merge(second), parts)


def merged(tasks: Sequence[Delayed], join: Callable[..., Any] = _merge) -> Delayed:
    """The results joined up a tree, so that no worker holds many at once."""
    while len(tasks) > 1:
        starts = range(0, len(tasks), _FAN_IN)
        tasks = [task(join, after=tasks[start : start + _FAN_IN]) for start in starts]
    return tasks[0]
