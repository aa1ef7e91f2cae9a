"""Doing a kernel's work in NumPy, for as long as that is quicker than loading Numba."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from assay.search import small

Function = TypeVar("Function", bound=Callable[..., Any])
_MOST_TUNED_ROWS = 1500


@dataclass(frozen=True)
class _Either:
    compiled: Callable[..., Any]
    in_numpy: Callable[..., Any]
    nanoseconds: Callable[..., float]

    def __call__(self, *arguments: Any) -> Any:
        fits = small.allowance.take(self.nanoseconds(*arguments))
        return (self.in_numpy if fits else self.compiled)(*arguments)


def unless_small(
    in_numpy: Callable[..., Any], nanoseconds: Callable[..., float]
) -> Callable[[Function], Function]:
    """Put this above a kernel. `in_numpy` takes the same arguments and gives the same bits.

    `nanoseconds` takes them too, and estimates its time. Searches draw on the same allowance.
    """

    def either(compiled: Function) -> Function:
        return cast(Function, _Either(compiled, in_numpy, nanoseconds))

    return either


def expect_tuning(rows: int) -> None:
    """Tuning on many rows would outrun the allowance, so none of that is spent on it first."""
    if rows > _MOST_TUNED_ROWS:
        small.allowance.end()
