import csv
import io
import json
import re
import shutil
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from assay.cli import main
from tests.knn.conftest import EXAMPLES

FIXED = "-k 5 --scale standard --vote uniform"


@pytest.fixture
def assay(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "penguins.csv", "p.csv")

    def run(line, status=0):
        found = main(line.split())
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run


def test_fit_reports_saves_and_exits_by_the_verdict(assay):
    fit = f"knn fit p.csv --target species {FIXED}"
    result = json.loads(assay(f"{fit} --save m.knn --json --require accuracy>=0.9").out)
    assert [result["model"][key] for key in ("k", "distance", "vote", "scale", "ties")] == [
        *(5, "euclidean", "uniform", "standard", "share")
    ]
    assert result["evaluation"]["verdict"] == "pass"
    assay(f"{fit} --require accuracy<=0.5", status=1)
    assay(f"{fit} --test p.csv --require accuracy>=0.99", status=3)
    assert "no column 'kind'" in assay("knn fit p.csv --target kind", status=2).err
    assert "Cannot write" in assay(f"{fit} --save nowhere/m.knn", status=2).err
    assert json.loads(assay("knn explain m.knn p.csv --row 1 --json").out)["actual"] == "Adelie"
    assert len(json.loads(assay("knn audit m.knn --test p.csv --json").out)["leaks"]) == 344
    assert "688 rows, 344 of them new" in assay("knn add m.knn p.csv").err
    assert json.loads(assay("knn audit m.knn --json").out)["rows"] == 688


@pytest.mark.parametrize("target", ["species", "sex", "body_mass_g", "year"])
def test_report_reads_the_predictions_with_no_flags(assay, target):
    table = pl.read_csv("p.csv", null_values=["NA", ""]).drop_nulls().with_row_index("bird_id")
    table.gather_every(2).write_csv("train.csv")
    table.gather_every(2, offset=1).write_csv("test.csv")
    fit = assay(f"knn fit train.csv --target {target} {FIXED} --test test.csv --save m.knn --json")
    assay("knn predict m.knn test.csv -o out.csv")
    assert pl.read_csv("out.csv").columns[:3] == ["bird_id", "truth", "pred"]
    report = json.loads(assay("report out.csv --json").out)
    expected = json.loads(fit.out)["evaluation"]["metrics"]
    assert {name: m["value"] for name, m in report["metrics"].items()} == pytest.approx(
        {name: m["value"] for name, m in expected.items()}
    )


def test_labels_and_ids_stay_text_in_the_csv_and_read_back(assay):
    labels = ["=1+1", "-1", "@a,b", "C", "c", "'=x"]
    ids = ["=cmd", "007", "+x", "-5", "e", "f"]
    spelled = [*labels[:-1], "''=x"]
    pl.DataFrame({"id": ids, "x": [0.5 * at for at in range(6)], "y": spelled}).write_csv("t.csv")
    fit = assay("knn fit t.csv --target y -k 1 --scale none --test t.csv --save m.knn --json")
    assert json.loads(fit.out)["evaluation"]["metrics"]["accuracy"]["value"] == 1
    assay("knn predict m.knn t.csv -o out.csv")
    with open("out.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["pred"] for row in rows] == ["'=1+1", "-1", "'@a,b", "C", "c", "''=x"]
    assert [row["id"] for row in rows] == ["'=cmd", "007", "'+x", "-5", "e", "f"]
    report = json.loads(assay("report out.csv --json").out)
    assert (set(map(str, report["labels"])), report["metrics"]["brier"]["value"]) == (
        set(labels),
        0,
    )


def test_predict_streams_and_a_late_fault_leaves_no_file(assay, monkeypatch, tmp_path):
    assay(f"knn fit p.csv --target species {FIXED} --save m.knn")
    whole = assay("knn predict m.knn p.csv").out
    monkeypatch.setattr("assay.knn.encoding.new_rows._BATCH_CELLS", 800)
    assert assay("knn predict m.knn p.csv --memory 0.2").out == whole
    rows = json.loads(assay("knn predict m.knn p.csv --json").out)["rows"]
    assert rows == pl.read_csv(whole.encode()).to_dicts()
    with open("p.csv", "a") as file:
        file.write("Adelie,Dream,long,1,1,1,male,2007\n")
    assert "row 345" in assay("knn predict m.knn p.csv -o out.csv", status=2).err
    assert not (tmp_path / "out.csv").exists()


def test_a_blank_query_is_written_with_no_prediction_and_the_reason(assay, tmp_path):
    (tmp_path / "t.csv").write_text("a,b,y\n1,2,u\n3,4,v\n")
    (tmp_path / "q.csv").write_text("id,a,b,y\n7,,,u\n8,3,4,v\n")
    assay("knn fit t.csv --target y -k 1 --save m.knn")
    printed = assay("knn predict m.knn q.csv")
    assert printed.out.splitlines()[1:] == ["7,u,,,", "8,v,v,0.0,1.0"]
    assert "every feature is blank" in printed.err
    assert "--drop-missing" in assay("knn fit t.csv --target y --test q.csv", status=2).err


def test_a_model_with_no_target_recommends_and_scores_outliers(assay, tmp_path):
    (tmp_path / "t.csv").write_text("sku,sweet,sour\njam,9,1\nhoney,5,0\nlime,1,9\n")
    (tmp_path / "q.csv").write_text("sku,sour,sweet\nlemon,20,1\n")
    assay("knn fit t.csv --id sku --distance cosine --save m.knn")

    def pairs(line):
        return [
            (row["sku"], row["neighbor_id"]) for row in csv.DictReader(io.StringIO(assay(line).out))
        ]

    assert pairs("knn neighbors m.knn q.csv --id sku -k 2") == [("lemon", "lime"), ("lemon", "jam")]
    assert pairs("knn neighbors m.knn --radius 0.1") == [("jam", "honey"), ("honey", "jam")]
    assert assay("knn predict m.knn q.csv").out.startswith("sku,outlier\nlemon,")
    assert "Give --target" in assay("knn fit t.csv --test q.csv", status=2).err


def test_naming_the_class_lets_three_classes_be_tuned_by_recall(assay):
    fit = "knn fit p.csv --target species --scale standard --vote uniform --max-k 3 --json"
    assert "Name it with --positive" in assay(f"{fit} --metric recall", 2).err
    result = json.loads(assay(f"{fit} --metric recall --positive chinstrap").out)
    assert (result["curve"]["metric"], result["evaluation"]["task"]) == ("recall", "multiclass")
    assert "Name it with --positive" in assay(f"{fit} --cost fp=1,fn=5", 2).err
    result = json.loads(assay(f"{fit} --cost fp=1,fn=5 --positive Gentoo").out)
    assert (result["curve"]["metric"], result["evaluation"]["task"]) == ("cost", "multiclass")


def test_json_is_strict_where_a_score_or_a_distance_is_infinite(assay, tmp_path):
    def strict(line):
        return json.loads(assay(f"knn {line} --json").out, parse_constant=pytest.fail)

    near = "".join(f"{at}e-100,{at % 2}\n" for at in range(12))
    (tmp_path / "far.csv").write_text(f"x,y\n{near}1.5e308,1\n")
    (tmp_path / "new.csv").write_text("x\n-1.5e308\n")
    assay("knn fit far.csv --target y -k 13 --scale none --vote uniform --save m.knn")
    assert [(one["row"], one["score"]) for one in strict("audit m.knn")["outliers"]] == [(13, None)]
    assert strict("predict m.knn new.csv --outliers")["rows"][0]["outlier"] is None
    assert strict("neighbors m.knn new.csv")["rows"][-1]["distance"] is None
    assert strict("explain m.knn new.csv")["neighbors"][-1]["distance"] is None


def test_each_row_number_names_its_file_and_a_cut_list_can_be_saved_whole(assay):
    pl.read_csv("p.csv").tail(150).write_csv("t.csv")
    fit = "knn fit p.csv --target body_mass_g --drop-missing -k 3 --scale standard --vote uniform"
    fitted = assay(f"{fit} --test t.csv --save m.knn -o fit.md").out
    assert "Row of t.csv" in fitted
    assert "tuning, but for their copies" in " ".join(fitted.split())
    assert "**Test input:** t.csv" in Path("fit.md").read_text()
    audited = assay("knn audit m.knn --test t.csv -o audit.xlsx").out
    assert re.search(r"Row of t.csv +Row of p.csv", audited)
    assert "-o audit.xlsx has every list whole" in audited
    _, *leaks = openpyxl.load_workbook("audit.xlsx")["Leaks"].values
    assert [leak[:2] for leak in leaks] == [(n, n + 194) for n in range(1, 151) if n != 78]
    assay("knn add m.knn t.csv --drop-missing")
    why = " ".join(assay("knn explain m.knn t.csv --row 2 --set year=2000").out.split())
    assert "2 of t.csv, with 'year' changed" in why
    assert "Rows 345 to 494 are rows 1 to 150 of t.csv." in why
