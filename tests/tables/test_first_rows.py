"""Headers that are data, and data that is a header."""

import polars as pl
import pytest

from assay import InputError
from assay.options.reading import ReadOptions
from assay.tables.table import open_table

FRUIT = "red,small,no\nred,big,yes\ngreen,small,no\ngreen,big,yes\n" * 8
SIZES = "0.63,1.2,R\n0.66,0.8,R\n0.37,1.5,M\n0.33,0.6,R\n0.92,0.3,M\n"


@pytest.fixture
def opened(tmp_path):
    def open_text(text, **options):
        (tmp_path / "t.txt").write_text(text, encoding="utf-8")
        return open_table(tmp_path / "t.txt", ReadOptions(**options))

    return open_text


@pytest.mark.parametrize(
    "text",
    [
        SIZES,
        "\ufeff" + SIZES,
        SIZES.replace(",", ";").replace(".", ","),
        SIZES.replace("0.63", "?"),
        "".join(f"p{n},{row}\n" for n, row in enumerate(SIZES.split(), 8)),
        "39,State-gov,77516\n50,Private,83311\n38,Private,215646\n53,State-gov,234721\n",
        "5.1,3.5,1.4,rare\n" + "4.9,3.0,1.4,a\n5.7,3.6,1.3,b\n" * 5,
        FRUIT,
        "cat\ndog\ncat\ncat\n",
        "cat,cat\ndog,dog\ncat,cat\n",
        "22.7\n21.9\n",
    ],
    ids=range(11),
)
def test_a_first_row_of_data_is_asked_about_and_then_read(opened, text):
    with pytest.raises(InputError, match=r"has no header.*no_header=True"):
        opened(text)
    frame = opened(text, no_header=True).read().frame
    assert frame.height == text.count("\n")
    assert frame.columns == [f"c{n + 1}" for n in range(frame.width)]
    first = text.lstrip("\ufeff").split()[0]
    assert ",".join(frame.row(0)) == (SIZES.split()[0] if ";" in first else first)


@pytest.mark.parametrize(
    "text",
    [
        "0,1,kind\n" + SIZES,
        "2019,2020,kind\n" + SIZES,
        "0.5,0.9,kind\n" + SIZES,
        "q1,q2,q3\n" + FRUIT,
        "truth,pred\nc,d\n" + "a,a\nb,b\n" * 10,
        "truth,pred\ntext,date\n" + "integer,float\nfloat,float\n" * 10,
        "truth,pred\nzebra,horse\n" + "cat,dog\ndog,dog\n" * 20,
    ],
    ids=range(7),
)
def test_odd_names_and_rare_classes_are_what_they_seem(opened, text):
    table = opened(text)
    assert table.columns == tuple(text.split()[0].split(","))
    assert (len(table.read()), table.notes) == (text.count("\n") - 1, ())


def test_a_header_that_may_be_data_gets_a_note(opened):
    assert "no_header=True" in opened("0,1\n1,1\n0,0\n").notes[0]
    assert not opened("0,1\n0.2,0.8\n0.7,0.3\n").notes


def test_a_header_is_not_read_as_data(opened):
    with pytest.raises(InputError, match="looks like a header"):
        opened("truth,pred\ncat,dog\ndog,dog\n", no_header=True)
    assert len(opened("# truth,pred\ncat,dog\ndog,dog\n", no_header=True).read()) == 2


def test_a_sheet_without_a_header(tmp_path):
    pl.DataFrame({"a": [1.5, 2.5], "b": ["x", "y"]}).write_excel(
        tmp_path / "t.xlsx", include_header=False
    )
    frame = open_table(tmp_path / "t.xlsx", ReadOptions(no_header=True)).read().frame
    assert frame.to_dict(as_series=False) == {"c1": ["1.5", "2.5"], "c2": ["x", "y"]}


@pytest.mark.parametrize(
    ("under", "rows"),
    [
        ("d,d,d\n,,class\n", FRUIT),
        ("d,d,d\n,,\n", FRUIT),
        ("red green,small big,discrete\nmeta,,class\n", FRUIT),
        ("string,string,boolean\n", FRUIT),
        ("c,c,d\n,,class\n", SIZES),
        ("<dbl>,<dbl>,<chr>\n", SIZES),
        ("float64,float64,object\ninput,input,target\n", SIZES),
    ],
    ids=range(7),
)
def test_types_and_roles_under_the_header_are_skipped(opened, under, rows):
    table = opened("one,two,kind\n" + under + rows)
    assert table.read().frame.rows() == [tuple(row.split(",")) for row in rows.split()]
    assert "types or roles" in table.notes[0]


def test_a_second_header_over_classes_is_refused(opened):
    with pytest.raises(InputError, match="second header"):
        opened("q1,q2,q3\nWhich colour?,How large?,Is it ripe?\n" + FRUIT)


@pytest.mark.parametrize(
    "text",
    [
        '"obs"\t"pred"\n"7"\t1\t0\n"3"\t0\t0\n',
        '"obs","pred"\n"7",1,0\n"3",0,0\n',
        "obs\tpred\nMazda RX4\t1\t0\nValiant\t0\t0\n",
    ],
)
def test_row_names_are_left_out(opened, text):
    assert opened(text).read().frame.to_dict(as_series=False) == {
        "obs": ["1", "0"],
        "pred": ["0", "0"],
    }


@pytest.mark.parametrize(
    "text", ["obs,pred\n12,12,5\n20,19,5\n", "id\tobs\n7\t1\t0\n3\t0\t0\n", "a;b\n.5;1;0\n.7;0;0\n"]
)
def test_other_rows_that_are_too_long_are_refused(opened, text):
    with pytest.raises(InputError, match="has 3 values"):
        opened(text).read()
