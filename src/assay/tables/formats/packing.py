"""Compressed files, which are told by their first bytes and unpacked as they are read."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from assay.base.errors import InputError
from assay.base.text import listing

PACKED_ENDING = r"(?:\.(?:gz|gzip|bz2|xz|zst|zstd|zip))?"
_BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P)")
# A workbook is a zip with one of these in it.
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}


@contextmanager
def unpacked(raw: io.BufferedReader, name: str) -> Iterator[io.BufferedIOBase]:
    """The stream itself, unless it is compressed."""
    start = raw.peek(10)[:10]
    damage: tuple[type[Exception], ...] = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
    stream: Any = raw
    try:
        if start.startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=raw)
        elif _BZIP2.match(start):
            stream = bz2.BZ2File(raw)
        elif start.startswith(b"\xfd7zXZ\0"):
            stream = lzma.LZMAFile(raw)  # noqa: SIM115
        elif start.startswith(b"\x28\xb5\x2f\xfd"):
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd
            stream, damage = zstd.ZstdFile(raw), (*damage, zstd.ZstdError)
        elif start.startswith(b"PK\x03\x04"):
            stream = _only_member(raw, name)
        yield stream
    except damage as error:
        raise InputError(f"{name} is cut short or damaged: {error}.") from error


def _only_member(raw: io.BufferedReader, name: str) -> Any:
    archive = zipfile.ZipFile(raw)
    names = [
        each for each in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store", each)
    ]
    if not _WORKBOOK_MEMBERS.isdisjoint(names):
        raw.seek(0)
        return raw
    # NumPy and PyTorch save in zips, and any such member tells the format.
    telling = [each for each in names if each.endswith((".npy", "/data.pkl"))]
    if len(names) != 1 and not telling:
        raise InputError(
            f"{name} is a zip of {len(names):,} files: {listing(names, 5)}. Unpack it, and name "
            "one of them or their folder."
        )
    try:
        return archive.open((telling or names)[0])
    except RuntimeError as error:
        raise InputError(
            f"{name} is a zip with a password, or packed in an unusual way. Unpack it first."
        ) from error
