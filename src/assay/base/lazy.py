"""Imports that wait until first used, such as Polars, which work on bare counts never needs."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["defer_numpy_extras", "pl"]


class _Polars:
    def __getattr__(self, name: str) -> object:
        value = getattr(import_module("polars"), name)
        setattr(self, name, value)
        return value


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _Polars()


class _Submodule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> object:
        # Importing it also puts the real module in this one's place.
        return getattr(import_module(self._name), name)


def defer_numpy_extras() -> None:
    """SciPy's `from numpy import *` would load them all. Only for a process that is Assay's own."""
    numpy = import_module("numpy")
    for name in ("f2py", "testing", "ma", "polynomial", "fft", "ctypeslib", "char", "strings"):
        if name not in vars(numpy) and name in numpy.__all__:
            setattr(numpy, name, _Submodule(f"numpy.{name}"))
