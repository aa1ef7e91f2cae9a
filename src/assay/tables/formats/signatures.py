"""Formats that are not read, each known by how its files begin."""

import re

from assay.base.errors import InputError

_NUMBER = rb"[+-]?[0-9.][0-9.eE+-]*"
_SPARSE_ROW = rb"(?:#.*\n)*%b(?:,\d+)*(?: qid:\d+)?[ \t]+\d+:%b(?:[ \t]+\d+:|[ \t]*[\r\n#])"
_UNPACK = "Unpack it, and name one of its files or their folder"
_EXPORT = "Export the table as CSV or Parquet"
# In UTF-16 or UTF-32, Latin letters come with zero bytes between them.
_WIDE_TEXT = re.compile(rb"\xff\xfe|(?:\0\0)?\xfe\xff|(?:\0{0,3}[\t\r\n -~]\0{1,3}){3}")


def _frame(reader: str) -> str:
    return f"{_EXPORT}, or read it with {reader} and pass the frame"


_SIGNATURES = (
    (rb"<stata_dta>|[h-s][\x01\x02]\x01\0", "a Stata file", _frame("pandas.read_stata")),
    (rb"\$FL[23]@|(?s:.*)SPSS PORT FILE", "an SPSS file", _frame("pandas.read_spss")),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "a SAS file", _frame("pandas.read_sas")),
    (rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]", "R data (RDS or RData)", "Save it with write.csv"),
    (rb"\x80[\x02-\x05]", "a Python pickle, whose loading could run code", _EXPORT),
    (rb"\x89HDF\r\n", "an HDF5 file", _frame("pandas.read_hdf")),
    (rb"\x93NUMPY", "a NumPy file", f"{_EXPORT}, or pass the arrays that numpy.load gives"),
    (rb"Obj\x01", "an Avro file", _frame("polars.read_avro")),
    (rb"ORC[^\t\r\n -~]|ORC(?s:.*)\0", "an ORC file", _frame("pandas.read_orc")),
    (rb"SQLite format 3\0", "an SQLite database", _frame("pandas.read_sql")),
    (rb"(?s:.{8})DUCK(?s:.)\0", "a DuckDB database", _EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", "Save it with writetable"),
    (rb"CDF[\x01\x02\x05]", "a NetCDF file", _EXPORT),
    (rb"FEA1\0", "a Feather file of version 1", _frame("pandas.read_feather")),
    (
        _SPARSE_ROW % (_NUMBER, _NUMBER),
        "in the LIBSVM (SVMlight) format",
        f"{_EXPORT}, or read it with sklearn.datasets.load_svmlight_file and pass dense arrays",
    ),
    (rb"(?:\xef\xbb\xbf)?\s*<(?i:\?xml|!doctype|html|table[ >])", "XML or HTML", _EXPORT),
    (rb"%PDF-\d", "a PDF", _EXPORT),
    (rb"(?s:.{257})ustar[\0 ]", "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7-Zip or RAR archive", _UNPACK),
    (rb"\x04\x22\x4d\x18|\xff\x06\0\0sNaPpY", "packed with LZ4 or Snappy", "Unpack it first"),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the file with git lfs pull"),
    (rb"\x89ASSAY\r\n", "a saved model or summary", "Name a file of rows in its place"),
)


def refuse_other_formats(start: bytes, name: str, encoding: str) -> None:
    """For a file that would otherwise be read as text."""
    for signature, kind, advice in _SIGNATURES:
        if re.match(signature, start):
            raise InputError(
                f"{name} is {kind}, and Assay does not read that as a table. {advice}."
            )
    if b"\0" in start and not _WIDE_TEXT.match(start) and not re.search("16|32", encoding):
        raise InputError(f"{name} is neither text nor in a format that Assay reads. {_EXPORT}.")
