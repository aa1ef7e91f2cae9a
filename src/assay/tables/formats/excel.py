"""One sheet of an Excel workbook as a grid of text, read by the same rules as a CSV."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from dataclasses import replace

import numpy as np

from assay.base.errors import InputError
from assay.base.lazy import pl
from assay.base.messages import Message
from assay.base.text import listing
from assay.options.reading import ReadOptions
from assay.tables import limits
from assay.tables.chunk import Chunk
from assay.tables.formats.decimals import with_decimal_points
from assay.tables.formats.files import File
from assay.tables.formats.header import find_layout, not_data
from assay.tables.formats.parts import Part, memory_part
from assay.tables.formats.totals import refuse_totals
from assay.tables.names import matches

_EXTENT = re.compile(rb'<dimension ref="(?:[A-Z]+[0-9]+:)?([A-Z]{1,3})([0-9]{1,9})"')
# The workbook reader fails at the errors that Excel has gained since 2018, such as #SPILL!.
_NEW_ERROR = re.compile(rb"<v>#(?!N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)[A-Z_]+!?</v>")
# The date that it gives to a time of day.
_DAY_OF_TIMES = "1899-12-31 "


def is_workbook(start: bytes) -> bool:
    """Whether a file begins as xlsx (a zip) or xls does."""
    return start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def workbook_part(file: File, options: ReadOptions) -> Part:
    grid, notes = read_sheet(file, options.sheet)
    layout = find_layout(grid_rows(grid.head(limits.SAMPLE_ROWS)), file.name, options)
    frame = grid.slice(layout.start)
    frame.columns = list(layout.names)
    frame = frame.filter(~not_data(layout, frame))
    chunk = Chunk(frame, np.arange(1, frame.height + 1), 0, file.name)
    chunk = with_decimal_points(chunk, layout.marks)
    refuse_totals(chunk)
    part = memory_part(list(chunk.frame.to_dict().items()), file.name)
    return replace(
        part, unnamed=layout.unnamed, notes=(*notes, *layout.notes), guesses=layout.guesses
    )


def grid_rows(grid: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in grid.rows()]


def read_sheet(file: File, sheet: str | int | None) -> tuple[pl.DataFrame, list[str]]:
    """The sheet's cells as text, and a note of which sheet it was if there was a choice."""
    import fastexcel

    with file.open() as stream:
        content = stream.read(limits.MAX_WORKBOOK_BYTES)
    try:
        book = fastexcel.read_excel(_readable(content, file.name))
        names = book.sheet_names
        offered = names if sheet is None else [_sheet_named(sheet, names, file.name)]
        sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in offered]
        shown = [each for each in sheets if each.visible == "visible"] or sheets
        tables = [each for each in shown if each.width > 1 and each.height > 1]
        if len(tables) > 1:
            raise InputError(
                f"{file.name} has tables on the sheets {listing(each.name for each in tables)}. "
                + Message("Choose one with {--sheet}.")
            )
        chosen = tables[0] if tables else max(shown, key=lambda each: each.height)
        text = chosen.to_polars()
        numbers = book.load_sheet(chosen.name, header_row=None, dtypes="float").to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, OSError) as error:
        old = "an old Excel workbook (xls), or one with a password, and "
        raise InputError(
            f"{file.name} {'' if content.startswith(b'PK') else 'is ' + old}cannot be read as a "
            "workbook. Open it in Excel, and save the table again as xlsx or CSV."
        ) from error
    grid = pl.DataFrame([_in_full(*pair) for pair in zip(text, numbers, strict=True)])
    return grid, [f"Read the sheet {chosen.name!r}."] if len(offered) > 1 else []


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Put back the digits that the workbook reader rounds away when it spells a number."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    text = text.str.strip_prefix(_DAY_OF_TIMES)
    return numbers.cast(pl.String).zip_with(rounded, text).alias(text.name)


def _sheet_named(sheet: str | int, names: list[str], where: str) -> str:
    if found := matches(str(sheet), names):
        return found[0]
    if str(sheet) in map(str, range(1, len(names) + 1)):
        return names[int(sheet) - 1]
    offer = Message("{--sheet} takes one of {names}.", names=listing(names, 30))
    raise InputError(f"{where} has no sheet {sheet!r}. " + offer)


def _readable(content: bytes, where: str) -> bytes:
    """The workbook, if it is within the limits, with #N/A for every newer kind of error."""
    if not content.startswith(b"PK"):
        return content
    archive, mended = zipfile.ZipFile(io.BytesIO(content)), {}
    if sum(entry.file_size for entry in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
        raise InputError(
            f"{where} unpacks to more than {limits.MAX_WORKBOOK_BYTES >> 20:,} MB, which "
            "is the limit for a workbook. Save the sheet as CSV or Parquet."
        )
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            _check_extent((cells := archive.read(name))[:4096], where)
            if _NEW_ERROR.search(cells):
                mended[name] = _NEW_ERROR.sub(b"<v>#N/A</v>", cells)
    if not mended:
        return content
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
        for name in archive.namelist():
            rewritten.writestr(name, mended.get(name) or archive.read(name))
    return copy.getvalue()


def _check_extent(opening: bytes, where: str) -> None:
    if extent := _EXTENT.search(opening):
        columns = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(extent[1])))
        if columns * int(extent[2]) > limits.MAX_SHEET_CELLS:
            raise InputError(
                f"A sheet of {where} reaches cell {extent[1].decode()}{int(extent[2])}, past the "
                f"limit of {limits.MAX_SHEET_CELLS:,} cells. Delete stray cells, or save as CSV."
            )
