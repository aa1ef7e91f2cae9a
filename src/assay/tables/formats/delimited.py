"""CSV and its kin, read in blocks of whole rows so that memory stays bounded."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np

from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.messages import Message
from assay.base.text import listing
from assay.options.reading import ReadOptions
from assay.tables import limits
from assay.tables.chunk import Chunk
from assay.tables.formats.decimals import with_decimal_points
from assay.tables.formats.files import File, decoding
from assay.tables.formats.first_rows import names_a_role
from assay.tables.formats.header import TableLayout, find_layout, not_data
from assay.tables.formats.packing import unpacked
from assay.tables.formats.parts import Part
from assay.tables.formats.separators import SPACE, find_separator, split_rows, squeezed
from assay.tables.formats.totals import refuse_totals

_SEP_LINE = re.compile(r'"?sep=([\t -~])"?[\t;, ]*\n', re.IGNORECASE)
_INTEGER = re.compile("-?[0-9]{1,18}")
# Integers that begin this small are likely to be classes, and to stay within a byte.
_SMALL_INTEGER = 20
_SAMPLE_BYTES = 1 << 17
_CACHED_BYTES = 1 << 17
_OVERFLOW = " beyond the header"


@dataclass(frozen=True, eq=False, kw_only=True)
class TextPart(Part):
    file: File
    encoding: str
    separator: str
    layout: TableLayout
    # The lines above the data, and the first rows after them.
    skip: int
    first: Sequence[Sequence[str]] = field(repr=False)

    def _first_rows(self, columns: Sequence[str]) -> pl.DataFrame:
        frame = self._frame(self.first, columns)
        return with_decimal_points(self._chunk(frame, 0), self.layout.marks).frame

    def _read(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[Chunk, float]]:
        for count, (chunk, done) in enumerate(self._parsed(columns, numeric)):
            if done == 1:
                earlier = partial(self._first_chunks, count) if count else None
                refuse_totals(chunk, earlier)
            yield replace(chunk, frame=pl.DataFrame([chunk.frame[name] for name in columns])), done

    def _first_chunks(self, count: int, columns: Sequence[str]) -> Iterator[Chunk]:
        return (chunk for chunk, _ in islice(self._parsed(columns, columns), count))

    def _parsed(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[Chunk, float]]:
        """The last chunk has every column, since a totals row may say so in any."""
        before = 0
        marks = self.layout.marks
        numeric = () if marks.decimal_comma else set(numeric) - marks.thousands
        size = min(limits.CHUNK_BYTES, max(limits.NARROW_CHUNK_BYTES, len(self.names) << 17))
        for block, done in _row_blocks(self.file, self.encoding, self.skip, size):
            block = squeezed(block) if self.separator == SPACE else block
            frame = self._parse(block, self.names if done == 1 else columns, numeric, before)
            if self._may_hold_other_rows(frame):
                frame = self._parse(block, self.names, (), before)
                frame = frame.filter(~not_data(self.layout, frame))
            wanted = self._chunk(pl.DataFrame([frame[name] for name in columns]), before)
            wanted = with_decimal_points(wanted, self.layout.marks)
            yield replace(wanted, frame=frame.with_columns(wanted.frame)), done
            before += frame.height

    def _may_hold_other_rows(self, frame: pl.DataFrame) -> bool:
        """Whether some row may be empty or a header. One clean column rules both out."""
        if any(column.dtype != pl.String and not column.has_nulls() for column in frame):
            return False
        name = next((name for name in reversed(frame.columns) if name not in self.unnamed), None)
        if name is None:
            return True
        column = frame[name]
        if column.has_nulls() or not len(column):
            return bool(len(column))
        # Blank text sorts before every visible character.
        return str(column.min()) < "!" or column[-1] == "```" or bool((column == name).any())

    def _parse(
        self, block: bytes, columns: Sequence[str], numeric: Collection[str], before: int
    ) -> pl.DataFrame:
        if _quotes_are_regular(block, self.separator):
            floats = dict.fromkeys(numeric, pl.Float64)
            whole = [name for name in columns if name in self._whole and name not in floats]
            tries: list[Mapping[str, type[pl.DataType]]] = [floats, {}] if floats else [{}]
            if whole and not _has_padded_digits(block):
                wide = floats | dict.fromkeys(whole, pl.Int64)
                narrow = wide | {
                    name: pl.Int8 for name in whole if self._whole[name] <= _SMALL_INTEGER
                }
                tries[:0] = [narrow, wide] if narrow != wide else [wide]
            for types in tries:
                if (frame := self._parse_quickly(block, columns, types)) is not None:
                    return frame
        return self._frame(self._checked_rows(block, before), columns)

    @cached_property
    def _whole(self) -> dict[str, int]:
        """In a large file, the columns that begin with integers, which are quicker not as text.

        Each has the size of the largest that it begins with.
        """
        if self.size < limits.LARGE_FILE_BYTES:
            return {}
        cells = zip(self.names, zip(*self.first, strict=False), strict=False)
        whole = ((name, column) for name, column in cells if all(map(_INTEGER.fullmatch, column)))
        return {name: max(abs(int(cell)) for cell in column) for name, column in whole}

    def _parse_quickly(
        self, block: bytes, columns: Sequence[str], types: Mapping[str, type[pl.DataType]]
    ) -> pl.DataFrame | None:
        """None for anything unusual, which the slower parser then reads or explains."""
        names, wanted = [*self.names, _OVERFLOW], {*columns, _OVERFLOW}
        # Any value past the header is a fault, and a column of null booleans costs the least.
        types = {**types, _OVERFLOW: pl.Boolean}
        schema = {f"c{at}": types.get(name, pl.String) for at, name in enumerate(names)}
        try:
            frame = pl.read_csv(
                (self.separator.join(schema) + "\n").encode() + block,
                separator=self.separator,
                schema=schema,
                columns=[at for at, name in enumerate(names) if name in wanted],
            )
        except pl.exceptions.PolarsError:
            return None
        frame.columns = [name for name in names if name in wanted]
        if frame.drop_in_place(_OVERFLOW).count():
            return None
        lengths = (column.str.len_bytes() for column in frame if column.dtype == pl.String)
        return None if any((n > limits.MAX_CELL_CHARACTERS).any() for n in lengths) else frame

    def _checked_rows(self, block: bytes, before: int) -> list[list[str]]:
        rows: list[list[str]] = []
        width = len(self.names)
        try:
            for row in filter(any, split_rows(block.decode(), self.separator, strict=True)):
                if any(row[width:]):
                    raise InputError(
                        f"{self.name}, row {before + len(rows) + 1} has {len(row)} values, but the "
                        f"header names {width}: {listing(row)}. Name every column, and put "
                        f"quotes around any value that holds {self.separator!r}."
                    )
                rows.append(row)
        except csv.Error as error:
            raise InputError(
                f'{self.name}, row {before + len(rows) + 1} has a quote (") that is not closed '
                f"where its value ends, or a cell of over {limits.MAX_CELL_CHARACTERS:,} "
                "characters, which is the limit."
            ) from error
        return rows

    def _frame(self, rows: Sequence[Sequence[str]], columns: Sequence[str]) -> pl.DataFrame:
        place = {name: at for at, name in enumerate(self.names)}
        cells = {
            name: [row[place[name]] or None if place[name] < len(row) else None for row in rows]
            for name in columns
        }
        return pl.DataFrame(cells, schema=dict.fromkeys(columns, pl.String))


def text_part(file: File, options: ReadOptions) -> TextPart:
    encoding = options.encoding
    text = opening_text(file, encoding)
    if "\0" in text:
        raise InputError(
            f"{file.name} is not {encoding} text. If it is UTF-16, pass "
            + Message("{--encoding utf-16}; otherwise save it as CSV, Parquet or xlsx.")
        )
    stated = _SEP_LINE.match(text)
    text = text[stated.end() :] if stated else text
    try:
        separator = stated[1] if stated else find_separator(text)
        if separator == SPACE:
            text = _without_hash(squeezed(text.encode()).decode(), options)
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        lines = [(row, reader.line_num) for row in islice(reader, limits.SAMPLE_ROWS)]
    except (csv.Error, ValueError) as error:
        raise InputError(
            f'{file.name} has a quote (") that is never closed, or a cell of over '
            f"{limits.MAX_CELL_CHARACTERS:,} characters, which is the limit."
        ) from error
    grid = [[cell.strip() for cell in row] for row, _ in lines]
    quoted = all(line.startswith('"') for line in text.split("\n")[:-1] if line)
    layout = find_layout(grid, file.name, options, separator, quoted)
    return TextPart(
        name=file.name,
        names=layout.names,
        unnamed=layout.unnamed,
        notes=layout.notes,
        guesses=layout.guesses,
        size=file.size,
        file=file,
        encoding=encoding,
        separator=separator,
        layout=layout,
        skip=(lines[layout.start - 1][1] if layout.start else 0) + (1 if stated else 0),
        first=list(filter(any, grid[layout.start :])),
    )


def _without_hash(text: str, options: ReadOptions) -> str:
    """NumPy's savetxt writes the header as the last comment. The other comments are emptied."""
    comments = re.match(r"(?:#.*\n)+", text)
    if not comments or options.no_header:
        return text
    lines, rest = comments[0].split("\n")[:-1], text[comments.end() :]
    names, first = lines[-1].lstrip("# "), next(split_rows(rest, SPACE), [])
    is_header = len(names.split()) == len(first) and not names_a_role(first)
    return "\n" * (len(lines) - 1) + (names if is_header else "") + "\n" + rest


def opening_text(file: File, encoding: str) -> str:
    text, lines = "", 0
    for block, _ in _row_blocks(file, encoding, 0, _SAMPLE_BYTES):
        text, lines = text + block.decode(), lines + block.count(b"\n")
        if lines > 20 or len(text) > limits.MAX_LINE_BYTES:
            break
    return text.lstrip("\ufeff")


def _quotes_are_regular(block: bytes, separator: str) -> bool:
    """Whether quotes only wrap whole values. Polars reads no others reliably."""
    if b'"' not in block:
        return True
    data = np.frombuffer(block, dtype=np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    edge = np.zeros(256, dtype=np.bool_)
    edge[list(f'"\n{separator}'.encode())] = True
    # A block ends in a line end, which index -1 finds for a quote at its start.
    opened, closed = data[quotes[::2] - 1], data[quotes[1::2] + 1]
    return len(opened) == len(closed) and bool(edge[opened].all() and edge[closed].all())


def _has_padded_digits(block: bytes) -> bool:
    """Whether some number begins as 01 does, which is another label than 1."""
    data = np.frombuffer(block, dtype=np.uint8)
    for start in range(0, len(data), _CACHED_BYTES):
        piece = data[start : start + _CACHED_BYTES + 2]
        digit = piece - np.uint8(ord("0")) < 10
        opening = ~digit[:-2] & (piece[:-2] != ord("."))
        if (opening & (piece[1:-1] == ord("0")) & digit[2:]).any():
            return True
    return re.match(b"0[0-9]", block) is not None


def _row_blocks(file: File, encoding: str, skip: int, size: int) -> Iterator[tuple[bytes, float]]:
    """Whole rows as UTF-8, each ending in a line feed, with the share of the file read so far."""
    with decoding(file.name, encoding), file.stored() as raw, unpacked(raw, file.name) as stream:
        total = max(1, file.size)
        pieces = _utf8_pieces(stream, encoding, size)
        held, piece, first = b"", next(pieces, b""), True
        while True:
            following = next(pieces, b"")
            block, held = held + piece, b""
            if following:
                end = _end_of_rows(block)
                block, held = block[:end], block[end:]
                if len(held) > limits.MAX_LINE_BYTES:
                    raise InputError(
                        f"{file.name} has a row longer than {limits.MAX_LINE_BYTES >> 20} MB, "
                        "which is the limit. Is it a table?"
                    )
            elif not block.endswith(b"\n"):
                block += b"\n"
            if not block.isascii():
                block.decode()
            if first:
                block, first = block.removeprefix(codecs.BOM_UTF8), not block
            while skip and block:
                block, skip = block.partition(b"\n")[2], skip - 1
            if not following:
                yield block, 1.0
                return
            if block:
                yield block, min(0.99, raw.tell() / total)
            piece = following


def _utf8_pieces(stream: io.BufferedIOBase, encoding: str, size: int) -> Iterator[bytes]:
    if codecs.lookup(encoding).name != "utf-8":
        text = io.TextIOWrapper(stream, encoding=encoding)  # type: ignore[type-var]
        yield from (piece.encode() for piece in iter(lambda: text.read(size), ""))
        text.detach()
        return
    # A piece that ends with its line is passed on whole, which saves copying it twice.
    while piece := stream.read(size) + stream.readline(size):
        while piece.endswith(b"\r") and len(piece) < 3 * size and (more := stream.read(1)):
            piece += more
        yield piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in piece else piece


def _end_of_rows(block: bytes) -> int:
    """After the last line end that is outside quotes."""
    last = end = block.rfind(b"\n") + 1
    if b'"' not in block:
        return last
    quotes = block.count(b'"', 0, end)
    while quotes % 2 and last - end <= limits.MAX_CELL_CHARACTERS:
        start = block.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - block.count(b'"', start, end), start
    # No cell is that long, so a quote still open there was a stray one, such as an inch mark.
    return last if quotes % 2 else end
