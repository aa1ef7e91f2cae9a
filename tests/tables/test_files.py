"""Separators, compressions, ARFF, formats that are not read, folders and partitions."""

import bz2
import gzip
import io
import lzma
import pickle
import sqlite3
import sys
import tarfile
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import assay
from assay import InputError
from assay.options.reading import ReadOptions
from assay.tables import limits
from assay.tables.table import open_table

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FRAME = pd.DataFrame({"obs": [26.3, 3.5, 124.8], "pred": [27.5, -4.25, 120.5]})
CSV = FRAME.to_csv(index=False).encode()


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def written(write):
    write(content := io.BytesIO())
    return content.getvalue()


def opened(content, **options):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return open_table(stream, ReadOptions(**options))


def numbers(table):
    chunk = table.read()
    return {name: chunk.numbers(name).tolist() for name in table.columns}


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(sep=" ", index=False),
        FRAME.to_csv(sep=" ", index=False, decimal=","),
        FRAME.to_csv(sep="\x01", index=False),
        FRAME.to_string(index=False),
        FRAME.set_axis([7, 3, 12]).to_string().replace("\n", " \r\n"),
        "Results of the first run\n\n" + FRAME.to_string(index=False),
        '"obs" "pred"\n"a,  b" 26.3 27.5\n"c, d" 3.5 -4.25\n"e, f" 124.8 120.5\n',
        written(lambda to: np.savetxt(to, FRAME, header="run 3\nobs pred")),
    ],
    ids=range(8),
)
def test_spaces_part_values(content, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 32)
    assert numbers(opened(content)) == FRAME.to_dict("list")


def test_spaces_with_no_header_or_no_numbers():
    bare = opened(written(lambda to: np.savetxt(to, FRAME)), no_header=True)
    assert list(numbers(bare).values()) == list(FRAME.to_dict("list").values())
    assert opened("truth pred\ncat dog\ndog dog\n").columns == ("truth", "pred")


@pytest.mark.parametrize(
    "content",
    [
        "full name\nAnn Lee\nBo Chen\n",
        "true label\nclass 1\nclass 2\n",
        "predicted class\nbig cat\nsmall dog\n",
        "truth, pred\n1, 0\n0, 0\n",
        "the truth,the pred\nsize 1,size 2\nsize 2,size 2\n",
        "Model 3 results\ntruth, score, id\n1, 0.5, 7\n0, 0.25, 8\n",
    ],
)
def test_spaces_between_words_part_nothing(content):
    header = content.splitlines()[-3]
    assert opened(content).columns == tuple(name.strip() for name in header.split(","))


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress, lambda t: zipped(table=t)]


@pytest.mark.parametrize("pack", PACKERS)
def test_any_format_may_be_compressed(pack):
    writers = (FRAME.to_parquet, FRAME.to_feather, lambda to: FRAME.to_excel(to, index=False))
    for content in (CSV, FRAME.to_json(orient="records").encode(), *map(written, writers)):
        assert numbers(opened(pack(content))) == FRAME.to_dict("list")
    with pytest.raises(InputError, match="cut short or damaged"):
        opened(pack(CSV)[:-12]).read()


ARFF = """% A comment, with commas
@RELATION 'two words'
@ATTRIBUTE\t'leaf width'\tREAL
@attribute seeds integer [0, 9]
@attribute picked date "yyyy-MM-dd"
@attribute note string
@attribute grade {1, 2, 3}
@attribute kind { 'fève, large', runner }

@data
1.5, 2, 2024-01-02, "it's", 1, runner
% Another
?,2.5,'2024-01-03',?,3,'fève, large'
{0 4, 2 2024-01-04, 3 x, 5 runner}
"""


def test_arff():
    table = opened(ARFF.replace("\n", "\r\n"))
    assert table.read().frame.rows() == [
        ("1.5", "2", "2024-01-02", "it's", "1", "runner"),
        (None, "2.5", "2024-01-03", None, "3", "fève, large"),
        ("4", "0", "2024-01-04", "x", "1", "runner"),
    ]
    assert (table.columns[0], table.parts[0].categorical) == ("leaf width", ("grade", "kind"))
    with pytest.raises(InputError, match="line 15 is not valid ARFF"):
        opened(ARFF + "1,2,2024-01-02,x,1,runner,7\n")


def tarred(to):
    with tarfile.open(fileobj=to, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table predictions (truth, pred)")
    content = connection.serialize()
    connection.close()
    return content


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (lambda: written(lambda to: FRAME.to_stata(to, version=114)), "Stata"),
        (lambda: written(lambda to: FRAME.to_stata(to, version=118)), "Stata"),
        (lambda: b"$FL2@(#) IBM SPSS STATISTICS 64-bit \x02\0\0\0", "SPSS"),
        (lambda: bytes(12) + b"\xc2\xea\x81\x60\xb3\x14\x11\xcf", "SAS"),
        (lambda: b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "SAS"),
        (lambda: gzip.compress(b"X\n\0\0\0\x03\0\x04\x03\x01"), "RDS"),
        (lambda: lzma.compress(b"RDX3\nX\n\0\0\0\x03"), "RData"),
        (lambda: pickle.dumps(FRAME), "pickle"),
        (lambda: zipped(**{"a/version": "3", "a/data.pkl": pickle.dumps([1])}), "pickle"),
        (lambda: b"\x89HDF\r\n\x1a\n\0", "HDF5"),
        (lambda: written(lambda to: np.save(to, FRAME)), "NumPy"),
        (lambda: written(lambda to: np.savez(to, a=[1], b=[2])), "NumPy"),
        (lambda: written(pl.from_pandas(FRAME).write_avro), "Avro"),
        (lambda: b"ORC\n\x0b\n\x03\0\0\0", "ORC"),
        (database, "SQLite"),
        (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "old Excel"),
        (lambda: b"# made by a tool\n2 qid:1 1:0.5 3:-2e-3 # doc\n", "LIBSVM"),
        (lambda: b"1,3 7:1\n2 1:1\n", "LIBSVM"),
        (lambda: FRAME.to_html().encode(), "HTML"),
        (lambda: written(tarred), "tar"),
        (lambda: zipped(a=CSV, b=CSV), "zip of 2 files"),
        (lambda: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither text"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, kind):
    for encoding in ("utf-8", "cp1252"):
        with pytest.raises(InputError, match=kind):
            opened(content(), encoding=encoding)


@pytest.mark.parametrize("name", ["ORCID", "BZh", "Obj", "X", "%done", "@user", "<5", "PAR1"])
def test_a_header_that_begins_as_a_format_does_is_text(name):
    assert opened(f"{name},pred\n1,0\n").columns == (name, "pred")


def test_a_new_kind_of_spreadsheet_error_is_a_blank():
    book = openpyxl.Workbook()
    for row in (["truth", "pred", "note"], ["a", "a", "#SPILL!"], ["b", "#CALC!", "x"], ["b"] * 3):
        book.active.append(row)
    book.active["C2"].data_type = book.active["B3"].data_type = "e"
    for content in (written(book.save), b"truth,pred\na,a\nb,#SPILL!\nb,b\n"):
        result = assay.evaluate(io.BytesIO(content), drop_missing=True)
        assert (result.rows.used, result["accuracy"].value) == (2, 1)


def test_every_file_in_a_folder_is_read_or_named(tmp_path):
    read = {"a.csv": CSV, "b.csv.bz2": bz2.compress(CSV), "000000_0": CSV}
    read["c.json"] = FRAME.to_json(orient="records", lines=True).encode()
    left = {"a.csv.bak": CSV, "_temporary/d.csv": CSV, "e.sav": b"$FL2@", "_SUCCESS": b""}
    left |= {"config.json": b'{"seed": 1}', "README": b"Three runs\n"}
    (tmp_path / "_temporary").mkdir()
    for name, content in (read | left).items():
        (tmp_path / name).write_bytes(content)
    table = open_table(tmp_path)
    assert len(table.read()) == 3 * len(read)
    assert [name for name in read | left if repr(name) in " ".join(table.notes)] == list(left)


def test_a_folder_with_no_usual_ending(tmp_path):
    (tmp_path / "e.sav").write_bytes(b"$FL2@")
    with pytest.raises(InputError, match="SPSS"):
        open_table(tmp_path)
    for name in ("part-00000", "part-00001"):
        (tmp_path / name).write_text("1\t0\n1\t1\n")
    assert len(open_table(tmp_path, ReadOptions(no_header=True)).read()) == 4


SITES = pd.DataFrame(
    {
        "truth": [1, 1, 0, 1, 0, 1],
        "pred": [1, 0, 0, 1, 1, 1],
        "site": ["a/b c", "a/b c", "x", "x", "x", "y=z"],
        "year": [2024, 2025, 2024, 2024, 2025, 2025],
    }
)


def test_folders_of_partitions_are_columns(tmp_path):
    SITES.to_parquet(folder := tmp_path / "run=3", partition_cols=["site", "year"])
    for (site, year), rows in SITES.groupby(["site", "year"]):
        own = tmp_path / "csv" / f"site={site.replace('/', '%2F')}" / f"year={year}"
        own.mkdir(parents=True)
        rows[["truth", "pred"]].to_csv(own / "part-0.csv", index=False)
    listed = sorted(folder.rglob("*.parquet"))
    for data in (folder, str(folder / "site=*" / "*" / "*"), listed, tmp_path / "csv"):
        assert open_table(data).columns == tuple(SITES)
        result = assay.evaluate(data, by=["site", "year:*"])
        assert result["accuracy[site=a/b c]"].value == 1 / 2
        assert result["accuracy[year=2025]"].value == 1 / 3
    assert open_table(listed[0]).columns == ("truth", "pred")


def test_a_partition_may_be_blank_or_held_in_the_file_too(tmp_path):
    frame = pl.DataFrame({"x": [1, 2], "site": ["a", None]})
    frame.write_parquet(tmp_path / "polars", partition_by="site")
    frame.to_pandas().to_parquet(tmp_path / "pandas", partition_cols=["site"])
    for folder in ("polars", "pandas"):
        assert open_table(tmp_path / folder).read().frame.sort("x").equals(frame)
