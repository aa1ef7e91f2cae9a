"""Files as other tools save them. The values are from NumPy and scikit-learn."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import assay
from assay.cli import main

CASES = Path(__file__).resolve().parents[1] / "cases"
TEXTBOOK = "-k 1 --scale none --vote uniform"


@pytest.fixture
def run(capsys, monkeypatch):
    """The evaluation as JSON, or else the question."""
    monkeypatch.chdir(CASES)

    def command(line):
        status, (out, err) = main([*shlex.split(line), "--json"]), capsys.readouterr()
        return " ".join(err.split()) if status == 2 else json.loads(out)

    return command


def figures(result, metric):
    result = result.get("evaluation", result)
    value = round(result["metrics"][metric]["value"], 6)
    return result["rows"]["used"], len(result["labels"] or ()), value


def test_orange_header(run):
    result = run("knn fit orange-header-a.tab --target ripe -k 5")
    assert figures(result, "accuracy")[:2] == (60, 2)


def test_headerless_swallowed(run):
    question = run(f"knn fit headerless-swallowed-a.csv --target R {TEXTBOOK}")
    flag, last = re.search(r"pass (\S+), and call the columns c1 to (c\d)", question).groups()
    result = run(f"knn fit headerless-swallowed-a.csv {flag} --target {last} {TEXTBOOK}")
    assert figures(result, "accuracy") == (40, 2, 0.725)


def test_r_row_names(run):
    assert figures(run("report r-row-names-a.tsv"), "rmse") == (60, 0, 0.923219)


def test_space_separated(run):
    assert figures(run("report space-separated-a.txt"), "rmse") == (60, 0, 1.038027)


def test_arff(run):
    result = run(f"knn fit arff-a.arff --target class {TEXTBOOK}")
    assert figures(result, "accuracy") == (40, 2, 0.925)


def test_libsvm(run):
    from sklearn.datasets import load_svmlight_file

    assert re.search("LIBSVM.*load_svmlight_file", run(f"knn fit libsvm-a.txt {TEXTBOOK}"))
    rows, classes = load_svmlight_file("libsvm-a.txt")
    model = assay.KNN(k=1, scale="none", vote="uniform").fit(rows.toarray(), classes)
    assert model.evaluate()["accuracy"].value == 0.65


@pytest.mark.parametrize("flags", ["", "--encoding cp1252"])
def test_stata(run, flags):
    reader = re.search(r"a Stata file.* pandas\.(\w+)", run(f"report stata-a.dta {flags}"))[1]
    result = assay.evaluate(getattr(pd, reader)("stata-a.dta")).to_dict()
    assert figures(result, "roc_auc") == (60, 2, 0.853333)


@pytest.mark.parametrize("flags", ["", "--drop-missing"])
def test_class_spelled_na(run, flags):
    line = f"report class-spelled-na-a.csv {flags}"
    answer = re.search(r"For a class, pass (.*?)\.", run(line))[1]
    assert figures(run(f"{line} {answer}"), "accuracy") == (90, 3, 0.722222)
