"""A file, wherever it is kept, opened as bytes."""

import hashlib
import io
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from assay.base.errors import InputError
from assay.base.messages import Mention, Message, flag_of
from assay.tables.formats.packing import unpacked
from assay.tables.formats.stores import is_remote, store_of

# Each read from object storage is a request, so they should not be small.
_REMOTE_BUFFER = 1 << 20


@dataclass(frozen=True)
class File:
    # Absolute, or a URL.
    path: str
    name: str
    size: int

    @property
    def is_remote(self) -> bool:
        return is_remote(self.path)

    @contextmanager
    def unbuffered(self) -> Iterator[io.RawIOBase]:
        try:
            with store_of(self.path).open(self.path) as stream:
                yield stream
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror or error}.") from error

    @contextmanager
    def stored(self) -> Iterator[io.BufferedReader]:
        """The bytes as they are kept."""
        size = _REMOTE_BUFFER if self.is_remote else io.DEFAULT_BUFFER_SIZE
        with self.unbuffered() as stream:
            yield io.BufferedReader(stream, size)

    @contextmanager
    def open(self) -> Iterator[io.BufferedIOBase]:
        """The bytes, unpacked if they are compressed."""
        with self.stored() as raw, unpacked(raw, self.name) as stream:
            yield stream

    def start(self) -> bytes:
        with self.open() as stream:
            return stream.read(512)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def is_packed(self) -> bool:
        with self.stored() as raw, unpacked(raw, self.name) as stream:
            return stream is not raw


def first_copies(files: Sequence[File]) -> tuple[int, ...]:
    """For each file, the place of the first with the same bytes. Few need reading to the end."""

    def start(file: File) -> Hashable:
        with file.stored() as stream:
            return hashlib.sha256(stream.read(1 << 16)).digest()

    def whole(file: File) -> Hashable:
        with file.stored() as stream:
            return hashlib.file_digest(stream, "sha256").digest()

    keys: list[Hashable] = [file.size for file in files]
    for look in (start, whole):
        alike = Counter(keys)
        keys = [(k, alike[k] > 1 and look(f)) for k, f in zip(keys, files, strict=True)]
    first: dict[Hashable, int] = {}
    return tuple(first.setdefault(key, place) for place, key in enumerate(keys))


def checksum(files: Sequence[File]) -> str | None:
    """SHA-256 of the files' bytes, end to end. None if it would take a second download."""
    if not files or any(file.is_remote for file in files):
        return None
    digest = hashlib.sha256()
    for file in files:
        with file.stored() as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


@contextmanager
def decoding(name: str, encoding: str) -> Iterator[None]:
    """Turn a failure to decode into a message that names the option."""
    try:
        "".encode(encoding)
    except LookupError as error:
        given = Mention(f"encoding={encoding!r}", f"{flag_of('encoding')} {encoding!r}")
        raise InputError(Message.of(given, " is not known. Try cp1252 or utf-16.")) from error
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {encoding} text. Name its encoding, such as "
            + Message("{--encoding cp1252} (Excel's CSV on Windows) or {--encoding utf-16} ")
            + "(its Unicode text), or save it as UTF-8."
        ) from error
