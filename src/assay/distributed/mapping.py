"""Sending an array to a worker: as its place in a saved file, where it is large and has one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assay.base.errors import InputError

# A smaller file travels, so that workers need not see it.
SHARED_BYTES = 32 << 20
# A saved file ends in its checksum.
_CHECKSUM = 32


@dataclass(frozen=True)
class _Place:
    path: str
    checksum: bytes
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def __call__(self) -> NDArray[Any]:
        try:
            file = np.memmap(self.path, mode="r")
        except (OSError, ValueError):
            file = None
        if file is None or file[-_CHECKSUM:].tobytes() != self.checksum:
            raise InputError(
                f"A worker finds no file at {self.path!r}, or another model there. Put a model of "
                "this size on storage that every worker sees under the same path."
            )
        return np.ndarray(self.shape, self.dtype, file, self.offset)


def portable(array: NDArray[Any] | None) -> Callable[[], NDArray[Any] | None]:
    """A function that gives the array in any process."""
    file: Any = array
    while isinstance(file, np.ndarray) and not isinstance(file, np.memmap):
        file = file.base
    mapped = isinstance(file, np.memmap) and file.nbytes > SHARED_BYTES
    if array is None or not mapped or not array.flags.c_contiguous:
        return partial(_itself, array)
    offset = array.ctypes.data - file.ctypes.data
    checksum = file[-_CHECKSUM:].tobytes()
    return _Place(str(file.filename), checksum, offset, array.dtype.str, array.shape)


def _itself(array: NDArray[Any] | None) -> NDArray[Any] | None:
    return array
