"""One file of a JSON header and named arrays: versioned, checksummed, and mapped, not read.

    bytes 0-7     the signature
    bytes 8-15    the length of the JSON text, little-endian
    then          the JSON text: {"kind", "format", "header", "arrays"}
    then          each array in C order, little-endian, from a multiple of 64 bytes
    last 32       SHA-256 of all that comes before

An entry of "arrays" has a dtype, a shape and an offset from the start of the first array.
Only booleans and numbers are stored, so loading a file runs none of its content.
"""

import hashlib
import json
import math
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from assay.base.arrays import Array
from assay.base.errors import InputError
from assay.base.files import atomic_write
from assay.base.progress import progress

# The high byte and the line ending show up a transfer that treated the file as text.
_SIGNATURE = b"\x89ASSAY\r\n"
_PREAMBLE = len(_SIGNATURE) + 8
_DIGEST = 32
_ALIGNMENT = 64
_BLOCK = 1 << 22
_PLAIN_KINDS = "biuf"
_MAPPING_PINS_FILE = os.name == "nt"


@dataclass(frozen=True, eq=False)
class Container:
    """A loaded file. The arrays are read-only views of it."""

    version: int
    header: dict[str, Any]
    arrays: dict[str, Array]


def write_container(
    path: str | os.PathLike[str],
    *,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, Array | Sequence[Array]],
) -> None:
    """Write the file atomically. `kind` says in words what it is, such as "k-NN model".

    A sequence of arrays is stored as their concatenation, which is never held in memory.
    """
    pieces = {
        name: [value] if isinstance(value, np.ndarray) else list(value)
        for name, value in arrays.items()
    }
    layout, size = _lay_out(pieces)
    described = {"kind": kind, "format": version, "header": header, "arrays": layout}
    text = json.dumps(described, allow_nan=False).encode()
    digest = hashlib.sha256()
    with atomic_write(path) as file, progress("Saving", size) as advance:
        for block in _blocks(text, pieces, layout):
            digest.update(block)
            file.write(block)
            advance(len(block))
        file.write(digest.digest())


def read_container(
    path: str | os.PathLike[str], *, kind: str, version: int, mapped: bool = True
) -> Container:
    """Check and open a file of this `kind`, of format `version` or older.

    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path, arrays = Path(folder, "file"), {"x": np.arange(3)}
    ...     write_container(path, kind="demo", version=1, header={"a": 1}, arrays=arrays)
    ...     loaded = read_container(path, kind="demo", version=1, mapped=False)
    >>> loaded.header, loaded.arrays["x"].tolist()
    ({'a': 1}, [0, 1, 2])
    """
    name = repr(os.fspath(path))
    try:
        with Path(path).expanduser().open("rb") as file:
            if file.read(len(_SIGNATURE)) != _SIGNATURE:
                raise InputError(f"{name} is not a {kind} saved by Assay.")
            if not _is_intact(file):
                raise InputError(
                    f"{name} is damaged: it was cut short or altered, and its checksum does not "
                    "match. Copy it again from its source, or make it again."
                )
            file.seek(0)
            content = _mapped(file) if mapped else np.frombuffer(file.read(), np.uint8)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error
    try:
        return _unpack(np.asarray(content)[:-_DIGEST], name, kind, version)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} is not laid out as a {kind} is. Make it again.") from error


def is_container(start: bytes) -> bool:
    return start.startswith(_SIGNATURE)


def stored_checksum(path: str | os.PathLike[str]) -> bytes | None:
    """What tells one version of a file from another. None where there is no such file."""
    if not os.path.isfile(name := os.path.expanduser(path)):
        return None
    try:
        with open(name, "rb") as file:
            file.seek(-_DIGEST, os.SEEK_END)
            return file.read()
    except OSError:
        return None


def _mapped(file: BinaryIO) -> Array:
    if not _MAPPING_PINS_FILE:
        return np.memmap(file, mode="r")
    # Windows cannot replace a mapped file. The copy is deleted with the last array that views it.
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        return np.memmap(copy, mode="r")


def _aligned(offset: int) -> int:
    return -(-offset // _ALIGNMENT) * _ALIGNMENT


def _lay_out(pieces: Mapping[str, list[Array]]) -> tuple[dict[str, Any], int]:
    layout, end = {}, 0
    for name, parts in pieces.items():
        dtype = np.result_type(*parts).newbyteorder("<")
        if dtype.kind not in _PLAIN_KINDS:
            raise TypeError(f"Array {name!r} holds {dtype}, not numbers.")
        shape = list(parts[0].shape)
        if len(parts) > 1:
            shape[0] = sum(len(part) for part in parts)
        layout[name] = {"dtype": dtype.str, "shape": shape, "offset": _aligned(end)}
        end = _aligned(end) + math.prod(shape) * dtype.itemsize
    return layout, end


def _blocks(
    text: bytes, pieces: Mapping[str, list[Array]], layout: Mapping[str, Any]
) -> Iterator[bytes]:
    opening = _SIGNATURE + len(text).to_bytes(8, "little") + text
    yield opening.ljust(_aligned(len(opening)), b"\0")
    written = 0
    for name, parts in pieces.items():
        yield bytes(layout[name]["offset"] - written)
        written = layout[name]["offset"]
        for part in map(np.atleast_1d, parts):
            step = max(1, _BLOCK * len(part) // max(1, part.nbytes))
            for start in range(0, len(part), step):
                block = part[start : start + step].astype(layout[name]["dtype"]).tobytes()
                written += len(block)
                yield block


def _is_intact(file: BinaryIO) -> bool:
    # Read, not mapped, so that checking a file larger than memory holds none of it.
    remaining = file.seek(0, os.SEEK_END) - _DIGEST
    file.seek(0)
    digest = hashlib.sha256()
    with progress("Checking the file", remaining) as advance:
        while remaining > 0 and (block := file.read(min(_BLOCK, remaining))):
            digest.update(block)
            remaining -= len(block)
            advance(len(block))
    return file.read() == digest.digest()


def _unpack(content: Array, name: str, kind: str, version: int) -> Container:
    length = int.from_bytes(content[len(_SIGNATURE) : _PREAMBLE].tobytes(), "little")
    described = json.loads(content[_PREAMBLE : _PREAMBLE + length].tobytes())
    if described["kind"] != kind:
        raise InputError(f"{name} holds a {described['kind']!r}, not a {kind}.")
    if described["format"] > version:
        raise InputError(
            f"{name} has format {described['format']}, and this Assay reads up to format "
            f"{version}. Upgrade it: pip install --upgrade assay-ml"
        )
    body = content[_aligned(_PREAMBLE + length) :]
    arrays = {key: _view(body, **entry) for key, entry in described["arrays"].items()}
    return Container(described["format"], dict(described["header"]), arrays)


def _view(body: Array, dtype: str, shape: list[int], offset: int) -> Array:
    element = np.dtype(dtype)
    if element.kind not in _PLAIN_KINDS or min([offset, *shape]) < 0:
        raise ValueError("not a plain array")
    return body[offset : offset + math.prod(shape) * element.itemsize].view(element).reshape(shape)
